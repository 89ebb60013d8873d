"""A data set as JSON Lines, .npz or .vectors."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.typing import NDArray

from logic import EOS, spell
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.progress import progress_bar
from pausecomp.sources.ports import bit_strings

Arrays = dict[str, NDArray[Any]]
PADDING = -1  # after the end of a word
NO_TARGET = -100  # what the losses of torch and transformers ignore


def writer(path: files.PathLike, extras: Sequence[str]) -> Callable[[Arrays], None]:
    """Refuses a bad name now, before the work. `extras` names what there is beside inputs and labels."""
    suffix = Path(files.name_of(path)).suffix.lower()
    if suffix not in (".jsonl", ".npz", ".vectors"):
        raise InputError(f"{path}: this is no kind of data set; use a name that ends in .jsonl, .npz or .vectors")
    if extras and suffix == ".vectors":
        raise InputError(f"{path}: a vectors file has no place for {extras[0]}; use .jsonl or .npz")

    def write(arrays: Any) -> None:
        with files.replacing(path) as scratch, open(scratch, "wb") as file:
            if suffix == ".npz":
                _npz(file, arrays)
            else:
                lines = _json_lines(arrays) if suffix == ".jsonl" else _vectors(arrays)
                file.writelines(f"{line}\n".encode() for line in lines)

    return write


def _npz(file: IO[bytes], arrays: Arrays) -> None:
    """As `np.savez_compressed` does, but at zlib's lowest level, which on bits is eight times as fast."""
    with (
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        progress_bar("writing", "B", sum(array.nbytes for array in arrays.values())) as advance,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            advance(array.nbytes)


def _texts(arrays: Arrays, empty: str | None = None) -> list[str]:
    """The inputs as `run` takes them."""
    if "alphabet" not in arrays:
        return bit_strings(arrays["inputs"])
    alphabet, words = arrays["alphabet"].tolist(), zip(arrays["inputs"], arrays["lengths"], strict=True)
    return [spell(row[:length], alphabet) if length or empty is None else empty for row, length in words]


def _vectors(arrays: Arrays) -> Iterator[str]:
    for text, labels in zip(_texts(arrays), bit_strings(arrays["labels"]), strict=True):
        yield f"{text} {labels}"


def _json_lines(arrays: Arrays) -> Iterator[str]:
    about = _about_word if "alphabet" in arrays else _about_bits
    for row, text in enumerate(_texts(arrays, empty="")):
        common = _fields(arrays, row, "labels", "near_miss", "split")
        yield json.dumps({"input": text} | common | about(arrays, row))


def _fields(arrays: Arrays, place: Any, *names: str) -> dict[str, Any]:
    return {name: arrays[name][place].tolist() for name in names if name in arrays}


def _about_bits(arrays: Arrays, row: int) -> dict[str, Any]:
    return _fields(arrays, row, "gate_hints", "token_ids", "targets")


def _about_word(arrays: Arrays, row: int) -> dict[str, Any]:
    length = int(arrays["lengths"][row])
    record: dict[str, Any] = {"length": length}
    if "hints" in arrays:
        lines = arrays["hints"][row, : length + 1].T.tolist()
        record["hints"] = dict(zip(arrays["hint_names"].tolist(), lines, strict=True))
    if "next" in arrays:
        symbols = np.append(arrays["alphabet"], EOS)
        record["next"] = [symbols[allowed == 1].tolist() for allowed in arrays["next"][row, : length + 1]]
    return record | _fields(arrays, np.s_[row, : length + 1], "token_ids", "targets")
