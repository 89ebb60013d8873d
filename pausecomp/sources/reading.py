"""From a path, a family or text to a `Circuit` or a `Program`. Nothing here imports torch."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import circuits
import logic
from circuits import Circuit, formats
from circuits.clocked import Stepping, without_clock
from logic import Program
from pausecomp.basics import files
from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options, Reading
from pausecomp.sources import regular
from pausecomp.sources.cycles import over_cycles
from pausecomp.sources.ports import Ports
from pausecomp.sources.sequences import read_sequences

Source = str | os.PathLike[str] | Circuit | Program
Alphabet = str | Sequence[str] | None


def read(source: Source, *, alphabet: Alphabet = None, **options: Any) -> Circuit | Program:
    """The circuit or program in a file, or the member of a family such as `parity:64`. A file comes first.

    `regex:TEXT` is the program of a regular expression. The options are those of the command line: `top`,
    `parameter`, `define`, `library`, `include`, `cycles` and `mux`.
    """
    return read_as(source, Reading.of({"alphabet": alphabet, **options}))


def read_as(source: Source, how: Reading) -> Circuit | Program:
    return read_both(source, None, how)[0]


def read_both(first: Source, second: Source | None, how: Reading) -> tuple[Circuit | Program, Circuit | Program | None]:
    """The two sides of a comparison. A `top` or a `parameter` that only one of them has applies to that one."""
    given = [first] if second is None else [first, second]
    request = formats.ReadRequest(how, shared=len(given) > 1)
    sides = _finish(given, [_read(source, request) for source in given], request)
    return sides[0], None if second is None else sides[1]


def _finish(
    given: list[Source], sides: list[Circuit | Program], request: formats.ReadRequest
) -> list[Circuit | Program]:
    if any(isinstance(side, Circuit) for side in sides):
        request.use("cycles")
    if not all(isinstance(source, Circuit | Program) for source in given):  # those have been read under the options
        request.settle()
    if request.options.is_recurrent:
        return [without_clock(side) if isinstance(side, Circuit) else side for side in sides]
    if not request.options.cycles:
        return sides
    labels = [
        os.fspath(source) if isinstance(source, str | os.PathLike) else side.name
        for source, side in zip(given, sides, strict=True)
    ]
    return over_cycles(sides, labels, request.options.cycles)


def _read(source: Source, request: formats.ReadRequest) -> Circuit | Program:
    alphabet = request.options.alphabet
    if isinstance(source, Circuit | Program):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a path, a family, a Circuit or a Program, not {type(source).__name__}")
    if (expression := regular.expression_in(source)) is not None:
        return regular.from_regex(expression, alphabet, clocked=request.options.is_recurrent)
    name = files.name_of(source)
    if "\n" in name:
        raise InputError(f"{name!r:.60} is no path; to read text, use pausecomp.parse")
    if isinstance(source, str) and not os.path.isfile(name) and re.match(r"[A-Za-z][\w-]+(:|$)", name):
        from pausecomp.sources import families  # it imports networkx, which takes a while

        if not os.path.exists(name) or families.find(name):
            return families.build(name, alphabet)
    if is_model(name):
        raise InputError(f"{name} is a compiled model; this needs the circuit or program that it came from")
    data = files.read_bytes(name)
    if formats.recognise(data, "") is None and (formats.extension_of(name) in logic.EXTENSIONS or _holds_program(data)):
        return logic.parse(decode(data, name), name.removesuffix(".gz"), alphabet)
    return formats.parse(data, name, request)


def parse(text: str, *, alphabet: Alphabet = None, **options: Any) -> Circuit | Program:
    """The circuit or program in a text: a netlist, a program, a formula, or an expression such as `a & ~b | c`."""
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}; to read a file, use pausecomp.read")
    request = formats.ReadRequest(Reading.of({"alphabet": alphabet, **options}))
    return _finish(["the text"], [_parse(text, request)], request)[0]


def _parse(text: str, request: formats.ReadRequest) -> Circuit | Program:
    data, alphabet = text.encode(errors="replace"), request.options.alphabet
    if formats.recognise(data, ""):
        return formats.parse(data, "circuit", request)
    if alphabet is not None or logic.looks_like_program(text):
        return logic.parse(text, "--expr", alphabet)
    return formats.parse_expression(text)


def evaluate(source: Source, inputs: Any, **options: Any) -> NDArray[np.bool_]:
    """Direct evaluation, with no transformer. It takes and gives what a model's `run` does: (inputs, outputs).

    An array (runs, cycles, inputs) steps a clocked design from its initial state, and gives (runs, cycles, outputs).
    """
    how = Reading.of(options)
    source = regular.undecided(source, how.alphabet)
    source = read_as(source, Options(**vars(how), layout="recurrent") if getattr(inputs, "ndim", 0) == 3 else how)
    if isinstance(source, Program):
        return logic.evaluate(source, inputs)[:, None]
    if getattr(inputs, "ndim", 0) == 3:
        bits = read_sequences(Ports(source.input_names[: source.num_inputs - len(source.latches)]), inputs, None).bits
        return Stepping(source, len(bits)).advance(bits)
    return circuits.evaluate(source, Ports.into(source).read(inputs))


def is_model(source: object) -> bool:
    """Whether this is the path of a safetensors file or an export's folder, or of what is meant to be one."""
    if not isinstance(source, str | os.PathLike):
        return False
    if os.fspath(source).lower().endswith((".safetensors", ".safetensors.gz", ".gguf")):
        return True
    if any(os.path.isfile(os.path.join(source, name)) for name in ("pausecomp.json", "config.json")):
        return True
    try:
        return os.path.isfile(source) and files.kind_by_content(source) == "model"  # reading a pipe would use it up
    except OSError:
        return False


def named_like_source(path: str) -> bool:
    """Whether the extension is that of a circuit or a program."""
    return formats.recognise(b"", path) is not None or formats.extension_of(path) in logic.EXTENSIONS


def _holds_program(data: bytes) -> bool:
    """Programs are told from damaged netlists by what no netlist has."""
    try:
        text = decode(data, "")
    except ValueError:
        return False
    return bool(re.search(r"(?im)^[ \t]*(alphabet\s*:|#\s*import\b)|^[^#`\n]*(:=|[∃∀]|\bQ_|\"[^\"\s]+\")", text))
