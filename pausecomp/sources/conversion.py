"""Write a circuit or a program in another form. Nothing here imports torch."""

import gzip
import os
from typing import Any

import logic
from circuits import Circuit, formats
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import check_flags, choose, whole_number
from pausecomp.sources import regular

_WRITABLE = {"circuit": formats.WRITABLE, "program": (".crasp",)}


def convert(
    source: sources.Source,
    path: files.PathLike | None = None,
    *,
    to: Any = None,
    length: int | None = None,
    alphabet: sources.Alphabet = None,
    minimize: bool = False,
    **reading: Any,
) -> str | None:
    """Write a source in the format of the path's extension. Without a path, return it as .bench or .crasp text.

    A program can become a pure `to="formula"` or `to="steps"`, or be unrolled to a circuit on words of one `length`.
    A `regex:TEXT` that is written in a format for circuits becomes a clocked one. The other keywords are those of
    `read`.
    """
    check_flags(minimize=minimize)
    if to is not None:
        choose("--to", to, ("formula", "steps"))
    if length is not None:
        length = whole_number("--length", length)
    if path is not None:
        files.check_output(path, [source, reading.get("library")])
    if (expression := regular.expression_in(source)) is not None and to is None:
        if length is not None:
            source = regular.undecided(source, alphabet)
        elif path is not None and formats.extension_of(files.name_of(path)) in formats.WRITABLE:
            source, alphabet = regular.from_regex(expression, alphabet, clocked=True), None
    match sources.read(source, alphabet=alphabet, **reading):
        case Circuit() as circuit:
            if to is not None or length is not None:
                raise InputError(f"--to and --length are for programs, but {circuit.name} is a circuit; leave them out")
            data = _netlist(circuit, path, minimize)
        case program if length is not None:
            if to is not None:
                raise InputError("--to gives a program and --length a circuit; choose one")
            from pausecomp.sources.unroll import unroll

            data = _netlist(unroll([program], length), path, minimize)
        case program:
            if path is not None:
                check_extension(path, "program")
            data = logic.format_program(program, to or "crasp").encode()
    if path is None:
        return data.decode()
    files.write_bytes(path, gzip.compress(data, mtime=0) if os.fspath(path).lower().endswith(".gz") else data)
    return None


def _netlist(circuit: Circuit, path: files.PathLike | None, minimize: bool) -> bytes:
    extension = ".bench" if path is None else check_extension(path, "circuit")
    if minimize:
        from circuits import eda

        circuit = eda.minimize(circuit)
    return formats.write(circuit, extension)


def check_extension(path: files.PathLike, kind: str) -> str:
    """The path's extension, if a source of this kind can be written with it."""
    extension = formats.extension_of(files.name_of(path))
    if extension not in _WRITABLE[kind]:
        unroll = ", or unroll it to a circuit with convert --length N" if extension in _WRITABLE["circuit"] else ""
        raise InputError(f"{path}: a {kind} is written as {', '.join(_WRITABLE[kind])}; use that ending{unroll}")
    return extension
