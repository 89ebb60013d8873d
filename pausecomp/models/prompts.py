"""What pausecomp.json says of how an exported circuit is asked. A GGUF file holds the same in its metadata."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.extras import require
from pausecomp.models.protocol import PAUSE, Protocol, answers_at, only_bits
from pausecomp.sources.ports import Ports
from pausecomp.sources.sequences import read_sequences

DESCRIPTION, FORMAT, VERSION = "pausecomp.json", "pausecomp export", 3
GGUF_KEY = "pausecomp.description"
NEITHER = 2  # in place of a bit
MISFITS = (ValueError, TypeError, LookupError, OverflowError)  # what reading a damaged description raises


class Prompts:
    """A token's id is the model's own number for it, plus the offset of its position. In a GPT-2 that is 0."""

    kind: ClassVar[str] = "circuit"

    def __init__(self, about: dict[str, Any]) -> None:
        self.name, self.protocol = str(about["name"]), Protocol.read(about["protocol"])
        self.input_names, self.output_names = names_in(about["inputs"]), names_in(about["outputs"])
        self.ascending, self.doubtful_order = names_in(about.get("ascending", [])), bool(about.get("doubtful_order"))
        self.clock = str(about.get("clock", ""))
        self.cycles = about.get("cycles") and int(numbers_in(about["cycles"], (), 2**62, least=1))
        self.tokens, self._ports, protocol = names_in(about["tokens"]), Ports.into(self), self.protocol
        if (len(protocol.slots), len(protocol.answers.rows)) != (len(self.input_names), len(self.output_names)):
            raise ValueError("its ports are not those of its protocol")
        offsets = about.get("token_offsets") or [0] * min(protocol.length, len(about["positions"]))
        self.offsets = numbers_in(offsets, (protocol.length,), len(self.tokens), least=-255)
        for bit in (False, True):
            ids = self.ids(self.given(np.full((1, len(self.input_names)), bit)))
            numbers_in(ids.tolist(), (-1,), len(self.tokens))

    def ids(self, tokens: Tensor) -> Tensor:
        """Of the model's own (batch, n) tokens."""
        return tokens + self.offsets[torch.arange(tokens.shape[1]) % len(self.offsets)]

    def bits(self, ids: Tensor, positions: Tensor) -> Tensor:
        """What the ids say at these positions: 0, 1, or NEITHER if they belong elsewhere."""
        bits = ids - self.offsets[positions % len(self.offsets)]
        return bits.masked_fill((bits < 0) | (bits > 1), NEITHER)

    def asked(self, inputs: Any) -> Tensor:
        """The model's own tokens for the prompt of each input."""
        return torch.tensor(self.protocol.ask(self._ports.read(inputs))).long()

    def given(self, inputs: Any) -> Tensor:
        """The same, with any pauses."""
        return torch.nn.functional.pad(self.asked(inputs), (0, self.protocol.pause_tokens), value=PAUSE)

    def prompt(self, inputs: Any) -> list[str]:
        """One for each input, or for each cycle of each run. Only a run's first cycle is given the state."""
        if (carried := self.protocol.carried) is None:
            rows = self.ids(self.asked(inputs)).tolist()
        else:
            runs = read_sequences(self._ports, inputs, self.cycles)
            cycles = (enumerate(self.ids(self.asked(run)).tolist()) for run in runs.cut(runs.bits))
            rows = [row[carried if cycle else 0 :] for run in cycles for cycle, row in run]
        return ["".join(self.tokens[token] for token in row) for row in rows]


def of_export(path: files.PathLike) -> Prompts:
    """Of a folder or a GGUF file, without its weights being loaded."""
    if not Path(path).is_dir() and not is_gguf(path):
        raise InputError(f"{path} is not an export; give the folder or the GGUF file that pausecomp export wrote")
    about = description(path)
    if about.get("kind") == "program":
        raise InputError(f"{path} is the export of a program, whose prompt is just a word")
    try:
        return Prompts(about)
    except MISFITS as error:
        raise misfit(path, error) from None


def is_gguf(path: files.PathLike) -> bool:
    return Path(path).suffix.lower() == ".gguf" and not Path(path).is_dir()


def description(export: files.PathLike) -> dict[str, Any]:
    """In the newest version of the format."""
    path = Path(export) if is_gguf(export) else Path(export, DESCRIPTION)
    if not path.is_file():
        remedy = "name an export; if it was saved from one, copy that file over"
        raise InputError(
            f"{export} does not exist" if is_gguf(export) else f"{export} is a folder without {DESCRIPTION}; {remedy}"
        )
    source = require("gguf", "hf", "reading a GGUF file") if is_gguf(export) else files.read_text(path)
    try:
        about = json.loads(source) if isinstance(source, str) else _in_metadata(source.GGUFReader(path).fields)
        ours, newer = about["format"] == FORMAT, about["version"] > VERSION
    except (*MISFITS, RecursionError, OSError):
        ours = newer = False
    if not ours:
        raise InputError(f"{path} is damaged, or does not describe an export; export the model again")
    if newer:
        raise InputError(f"{path}: format version {about['version']} is newer than this pausecomp reads; upgrade it")
    try:
        return _with_protocol(about) if about["version"] < 3 and about["kind"] == "circuit" else about
    except MISFITS as error:
        raise misfit(export, error) from None


def _in_metadata(fields: Any) -> Any:
    return json.loads(fields[GGUF_KEY].contents()) | {"tokens": fields["tokenizer.ggml.tokens"].contents()}


def _with_protocol(about: dict[str, Any]) -> dict[str, Any]:
    """Before version 3, a prompt was the input bits, and only `wide` had ids of its own for the outputs."""
    pauses, steps = about["pause_tokens"], about.get("generated_tokens", 0)
    (prompt, slots), answers = only_bits(len(about["inputs"])), answers_at(about["output_positions"], 0)
    protocol = Protocol(prompt, slots, "decoding" if steps else "nothing", steps, answers)
    if pauses:
        protocol = Protocol(prompt[: len(slots)], slots, "pauses", pauses, answers, pending=1)
    ids = {"output_token_ids": [[0, 1]] * len(answers.rows), "pending_token_id": PAUSE if pauses else None}
    return ids | about | {"protocol": protocol.described()}


def misfit(export: files.PathLike, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{export}: {DESCRIPTION} does not fit the model ({cause}); export it again")


def names_in(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        raise ValueError(f"{given!r:.40} is not a list of names")
    return tuple(given)


def numbers_in(given: Any, shape: Sequence[int], end: int, least: int = 0) -> Tensor:
    array = np.array(given, dtype=object).reshape(shape)
    if not all(type(number) is int and least <= number < end for number in array.flat):
        raise ValueError(f"{given!r:.40} must be whole numbers below {end:,}")
    return torch.from_numpy(array.astype(np.int64))
