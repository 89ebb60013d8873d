"""Inputs, and vectors, which are inputs with their outputs: from a plain file, a spreadsheet or a Python list."""

import os
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from logic import read_word
from pausecomp.basics import files
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import counted
from pausecomp.sources.ports import Bits, Ports, TooFewBits, Where, bit_strings, by_number
from pausecomp.sources.sheets import SEPARATORS, Sheet

Rows = list[tuple[int, list[Any]]]  # a line's number, its input, and in a vector its output

_COMMENT = re.compile(r"(?<!\S)#.*")  # inside a name, # is a letter
_PLAIN_BITS = re.compile(r"[01\s_]+|(?!sep=)[^\"=]*=[^\"]*", re.IGNORECASE)


@dataclass(frozen=True)
class Vectors:
    inputs: Any  # as `model.run` takes them
    expected: Bits
    where: Where
    summary: str


def read_inputs(model: Any, given: Sequence[str], path: files.PathLike | None) -> Any:
    """Those that are given and then those of a file, as `model.run` takes them. A bad one is reported with its line."""
    reader = _reader(model)
    rows = [] if path is None else reader.rows(path, sides=1)
    if path is not None and not rows:
        warnings.warn(f"{_name(path)} holds no inputs", Notice, stacklevel=2)

    def where(row: int) -> str:
        return by_number(row) if row < len(given) else f"{_name(path)}:{rows[row - len(given)][0]}"

    with _lost_zeros_explained(path):
        return reader.inputs([*given, *(entry for _, (entry,) in rows)], where)


def read_vectors(model: Any, vectors: Any) -> Vectors:
    """From a file, from pairs of an input and its output, or from a dictionary of them."""
    reader, outputs = _reader(model), Ports.out_of(model)
    if isinstance(vectors, str | os.PathLike):
        rows, place, origin = reader.rows(vectors, sides=2), f"{_name(vectors)}:", f"of {vectors}"
        if not rows:
            raise InputError(f"{vectors}: there are no vectors; write one INPUT OUTPUT pair on each line")
    else:
        rows, place, origin = _pairs(vectors), "vector number ", "given"

    def where(row: int) -> str:
        return f"{place}{rows[row][0]}"

    with _lost_zeros_explained(vectors):
        inputs = reader.inputs([given for _, (given, _) in rows], where)
        expected = _bits(outputs, [wanted for _, (_, wanted) in rows], lambda row: f"{where(row)}: output")
    return Vectors(inputs, expected, where, f"the {counted(len(rows), 'vector')} {origin}")


@contextmanager
def _lost_zeros_explained(path: Any) -> Iterator[None]:
    try:
        yield
    except TooFewBits as error:
        if isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith((".csv", ".tsv")):
            raise InputError(f"{error}; a spreadsheet drops leading zeros unless the column is text") from None
        raise


def _pairs(vectors: Any) -> Rows:
    if isinstance(vectors, bytes) or not isinstance(vectors, Iterable):
        raise InputError(f"{vectors!r:.60} is not a path or a list of vectors; give pairs of an input and its output")
    rows: list[Any] = list(enumerate(vectors.items() if isinstance(vectors, Mapping) else vectors, 1))
    if not rows:
        raise InputError("there are no vectors; give pairs of an input and its output")
    for number, pair in rows:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"vector number {number} is {pair!r:.60}; give a pair of an input and its output")
    return rows


class _InputReader(ABC):
    """What differs between the inputs of a circuit and those of a program."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def inputs(self, entries: Sequence[Any], where: Where) -> Any: ...

    @abstractmethod
    def of_sheet(self, name: str, text: str, lines: dict[int, str], sides: int) -> Rows | None:
        """None if the first of the `lines` shows that this is a plain file."""

    def rows(self, path: files.PathLike, sides: int) -> Rows:
        """Blank lines are skipped, and so is a comment from `#` on, unless that can begin a symbol."""
        text = content = files.read_text(path)
        if "#" in text and not any(symbol.startswith("#") for symbol in getattr(self.model, "alphabet", ())):
            content = _COMMENT.sub("", text)
        lines = {number: line for number, line in enumerate(map(str.strip, content.split("\n")), 1) if line}
        if lines and (rows := self.of_sheet(_name(path), text, lines, sides)) is not None:
            return rows
        if sides == 1:
            return [(number, [line]) for number, line in lines.items()]
        rows = [(number, ["", *line.rsplit(None, 1)]) for number, line in lines.items()]
        for number, fields in rows:
            if len(fields) < 3 and getattr(self.model, "input_names", True):
                raise InputError(f"{_name(path)}:{number}: expected INPUT OUTPUT, with a blank between them")
        return [(number, fields[-2:]) for number, fields in rows]


class _BitsReader(_InputReader):
    def inputs(self, entries: Sequence[Any], where: Where) -> Bits:
        return _bits(Ports.into(self.model), entries, where)

    def of_sheet(self, name: str, text: str, lines: dict[int, str], sides: int) -> Rows | None:
        first, sheet = next(iter(lines.values())), Sheet(name, text)
        if _PLAIN_BITS.fullmatch(first):
            return None
        inputs, outputs = Ports.into(self.model), Ports.out_of(self.model)
        if (rows := sheet.by_ports(inputs, outputs, sides)) is not None:
            return rows
        if re.search(r"[,;|\"']", first) or sheet.has_titles():
            return sheet.by_columns(sides, (inputs, outputs))
        return None


class _WordsReader(_InputReader):
    def inputs(self, entries: Sequence[Any], where: Where) -> list[Any]:
        words = []
        for row, entry in enumerate(entries):
            try:
                words.append(read_word(entry, self.model.alphabet))
            except InputError as error:
                labelled = isinstance(entry, str) and "\t" in entry
                remedy = "; if a label follows the tab, use check --vectors" if labelled else ""
                raise InputError(f"{where(row)}: {error}{remedy}") from None
        return words

    def of_sheet(self, name: str, text: str, lines: dict[int, str], sides: int) -> Rows | None:
        first, letters = next(iter(lines.values())), set("".join(self.model.alphabet))
        sheet = Sheet(name, text, "".join(mark for mark in SEPARATORS if mark not in letters))
        fields = first.rsplit(None, 1) if sides > 1 else [first]
        if len(fields) == sides and self._is_word(fields[0]):
            if sides == 1:
                _note_labels(name, lines)
            return None
        marked = (set(first) - letters) & set(',;|"')
        return sheet.by_columns(sides) if "#" not in letters and (marked or sheet.has_titles()) else None

    def _is_word(self, text: str) -> bool:
        try:
            read_word(text, self.model.alphabet)
        except InputError:
            return False
        return True


def _reader(model: Any) -> _InputReader:
    return _BitsReader(model) if model.kind == "circuit" else _WordsReader(model)


def _note_labels(name: str, lines: dict[int, str]) -> None:
    for number, line in lines.items():
        word, _, label = line.partition("\t")
        if word and len(label.split()) == 1:
            message = f"{name}:{number}: {label.strip()!r:.40} after the tab is read as part of the word"
            warnings.warn(f"{message}; if it is a label, use check --vectors", Notice, stacklevel=2)
            return


def _bits(ports: Ports, entries: Sequence[Any], where: Where) -> Bits:
    """Beside what `Ports.read` takes, an entry may be a number, if the ports form one bus."""
    rows = list(entries)
    for row, entry in enumerate(entries):
        if isinstance(entry, int | np.integer | np.bool_) and len(ports.groups) == 1:
            rows[row] = {ports.groups[0][0]: entry}
        elif not isinstance(entry, str | Mapping):
            try:
                (rows[row],) = bit_strings(ports.read([entry] if isinstance(entry, Iterable) else entry))
            except InputError as error:
                raise InputError(f"{where(row)}: {error}") from None
    return ports.read(rows, where)


def _name(path: files.PathLike | None) -> str:
    return "standard input" if path == "-" else str(path)
