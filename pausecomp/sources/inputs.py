"""Inputs, and vectors, which are inputs with their outputs: from a plain file, a spreadsheet or a Python list."""

import os
import re
import warnings
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, compress, count
from typing import Any

import numpy as np

from logic import read_word
from pausecomp.basics import files
from pausecomp.basics.collector import uncollected
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import counted, pieces
from pausecomp.sources.ports import Bits, Ports, TooFewBits, Where, bit_strings, by_number
from pausecomp.sources.runs import Runs, read_runs
from pausecomp.sources.sequences import Sequences
from pausecomp.sources.sheets import SEPARATORS, Block, Header, Sheet

Lines = Iterator[tuple[list[int], list[str]]]  # block by block, the numbers and the text of those that hold something

_COMMENT = re.compile(r"(?<!\S)#.*")  # inside a name, # is a letter
_PLAIN_BITS = re.compile(r"[01\s_]+|(?!sep=)[^\"=]*=[^\"]*", re.IGNORECASE)


@dataclass(frozen=True)
class Vectors:
    inputs: Any  # as `model.run` takes them
    expected: Bits  # (inputs, outputs), with no rows if only inputs were read
    where: Where
    summary: str
    runs: Runs | None = None  # if the file has a row for each cycle, so that an input is a whole run

    @property
    def is_empty(self) -> bool:
        return not len(self.runs.lines if self.runs else self.inputs)


def read_inputs(model: Any, given: Sequence[str], path: files.PathLike | None) -> Vectors:
    """Those that are given and then those of a file. A bad one is reported with its line."""
    reader = _reader(model)
    first = reader.inputs(given, by_number)
    if path is None:
        return Vectors(first, reader.outputs([], by_number), by_number, "")
    found = reader.read(path, sides=1)
    if found.is_empty:
        warnings.warn(f"{_name(path)} holds no inputs", Notice, stacklevel=2)
    if found.runs and given:
        raise InputError(f"{_name(path)} has a row for each cycle, and gets a line for each; give no INPUT beside it")
    if not given:
        return found

    def where(row: int) -> str:
        return by_number(row) if row < len(given) else found.where(row - len(given))

    return replace(found, inputs=_joined([first, found.inputs]), where=where)


def read_vectors(model: Any, vectors: Any) -> Vectors:
    """From a file, from pairs of an input and its output, or from a dictionary of them."""
    reader = _reader(model)
    if isinstance(vectors, str | os.PathLike):
        found = reader.read(vectors, sides=2)
        if found.is_empty:
            raise InputError(f"{vectors}: there are no vectors; write one INPUT OUTPUT pair on each line")
        return found

    def where(row: int) -> str:
        return f"vector number {row + 1}"

    inputs, outputs = zip(*_pairs(vectors), strict=True)
    summary = f"the {counted(len(inputs), 'vector')} given"
    return Vectors(reader.inputs(inputs, where), reader.outputs(outputs, where), where, summary)


@contextmanager
def _lost_zeros_explained(path: Any) -> Iterator[None]:
    try:
        yield
    except TooFewBits as error:
        if isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith((".csv", ".tsv")):
            raise InputError(f"{error}; a spreadsheet drops leading zeros unless the column is text") from None
        raise


def _pairs(vectors: Any) -> list[Any]:
    if isinstance(vectors, bytes) or not isinstance(vectors, Iterable):
        raise InputError(f"{vectors!r:.60} is not a path or a list of vectors; give pairs of an input and its output")
    pairs = list(vectors.items() if isinstance(vectors, Mapping) else vectors)
    if not pairs:
        raise InputError("there are no vectors; give pairs of an input and its output")
    for number, pair in enumerate(pairs, 1):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"vector number {number} is {pair!r:.60}; give a pair of an input and its output")
    return pairs


def _joined(parts: list[Any]) -> Any:
    """Arrays of bits, or lists."""
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))


class _InputReader(ABC):
    """What differs between the inputs of a circuit and those of a program."""

    def __init__(self, model: Any) -> None:
        self.model, self.output_ports = model, Ports.out_of(model)

    @abstractmethod
    def inputs(self, entries: Sequence[Any], where: Where) -> Any: ...

    @abstractmethod
    def of_sheet(self, sheet: Sheet, first: str, sides: int) -> Iterator[Block] | Runs | None:
        """None if the `first` line that holds something shows that this is a plain file."""

    def outputs(self, entries: Sequence[Any], where: Where) -> Bits:
        return _bits(self.output_ports, entries, lambda row: f"{where(row)}: output")

    def of_runs(self, side: Bits, runs: Runs) -> Any:
        """An unrolled design has the ports of cycle after cycle."""
        return side.reshape(len(side), side.shape[1] * side.shape[2])

    @uncollected()
    def read(self, path: files.PathLike, sides: int) -> Vectors:
        sheet = Sheet(_name(path), files.read_text(path), clock=getattr(self.model, "clock", ""))
        first = next((lines[0] for _, lines in self._lines(sheet.text)), "")
        found = self.of_sheet(sheet, first, sides) or self._plain(sheet, sides)
        if isinstance(found, Runs):
            read = [*(self.of_runs(side, found) for side in found.sides), self.outputs([], by_number)]
            where = sheet.where(found.lines[:, :1].ravel().tolist())
            return Vectors(read[0], read[1], where, f"the {found.summary} of {path}", found)
        lines, inputs, outputs = array("q"), [self.inputs([], by_number)], [self.outputs([], by_number)]
        with _lost_zeros_explained(path):
            for block in found:
                lines.extend(block.lines)
                inputs.append(self.inputs(block.sides[0], sheet.where(block.lines)))
                outputs += [self.outputs(side, sheet.where(block.lines)) for side in block.sides[1:]]
        summary = f"the {counted(len(lines), 'vector')} of {path}"
        return Vectors(_joined(inputs), _joined(outputs), sheet.where(lines), summary)

    def _lines(self, text: str) -> Lines:
        """Blank lines are skipped, and so is a comment from `#` on, unless that can begin a symbol."""
        has_comments = not any(symbol.startswith("#") for symbol in getattr(self.model, "alphabet", ()))
        for first, piece in pieces(text):
            content = _COMMENT.sub("", piece) if has_comments and "#" in piece else piece
            lines = list(map(str.strip, content.split("\n")))
            if any(lines):
                yield list(compress(count(first), lines)), list(filter(None, lines))

    def _plain(self, sheet: Sheet, sides: int) -> Iterator[Block]:
        for numbers, lines in self._lines(sheet.text):
            if sides == 1:
                yield Block(numbers, [lines])
                continue
            fields = [line.rsplit(None, 1) for line in lines]
            if 1 in map(len, fields):
                if getattr(self.model, "input_names", True):
                    line = numbers[list(map(len, fields)).index(1)]
                    raise InputError(f"{sheet.name}:{line}: expected INPUT OUTPUT, with a blank between them")
                fields = [["", *pair][-2:] for pair in fields]
            yield Block(numbers, list(zip(*fields, strict=True)))


class _BitsReader(_InputReader):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.ports = Ports.into(model), self.output_ports

    def inputs(self, entries: Sequence[Any], where: Where) -> Bits:
        return _bits(self.ports[0], entries, where)

    def of_sheet(self, sheet: Sheet, first: str, sides: int) -> Iterator[Block] | Runs | None:
        if _PLAIN_BITS.fullmatch(first):
            return None
        header = sheet.header(*self.ports)
        if runs := self._by_cycle(sheet, header, sides):
            return runs
        if header:
            return sheet.by_ports(header, self.ports, sides)
        if re.search(r"[,;|\"']", first) or sheet.has_titles():
            return sheet.by_columns(sides, self.ports)
        return None

    def _by_cycle(self, sheet: Sheet, header: Header | None, sides: int) -> Runs | None:
        """The runs, if the sheet has a row for each cycle. `header` is that which names the model's own ports."""
        if cycles := getattr(self.model, "cycles", None):
            inputs, outputs = (side.one_of(cycles) for side in self.ports)
            if (by_cycle := sheet.header(inputs, outputs)) and by_cycle.ports > (header.ports if header else 0):
                return read_runs(sheet, by_cycle, (inputs, outputs), sides, cycles)
        return None


class _CyclesReader(_BitsReader):
    """For a recurrent model. Unless a spreadsheet names the ports, the entries are left for `read_sequences`."""

    def inputs(self, entries: Sequence[Any], where: Where) -> Any:
        return list(entries)

    outputs = inputs

    def of_runs(self, side: Bits, runs: Runs) -> Sequences:
        return Sequences(side, np.count_nonzero(runs.lines, axis=1).tolist(), by_cycle=True)

    def _by_cycle(self, sheet: Sheet, header: Header | None, sides: int) -> Runs | None:
        return header and read_runs(sheet, header, self.ports, sides)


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

    def of_sheet(self, sheet: Sheet, first: str, sides: int) -> Iterator[Block] | None:
        letters = set("".join(self.model.alphabet))
        fields = first.rsplit(None, 1) if sides > 1 else [first]
        if first and len(fields) == sides and self._is_word(fields[0]):
            if sides == 1 and "\t" in sheet.text:
                _note_labels(sheet, self._lines(sheet.text))
            return None
        separators = "".join(mark for mark in SEPARATORS if mark not in letters)
        sheet, marked = replace(sheet, separators=separators, is_word=self._is_word), set(first) & set(',;|"') - letters
        return sheet.by_columns(sides) if "#" not in letters and (marked or sheet.has_titles()) else None

    def _is_word(self, text: str) -> bool:
        try:
            read_word(text, self.model.alphabet)
        except InputError:
            return False
        return True


def _reader(model: Any) -> _InputReader:
    if model.kind != "circuit":
        return _WordsReader(model)
    carried = getattr(getattr(model, "protocol", None), "carried", None)
    return _BitsReader(model) if carried is None else _CyclesReader(model)


def _note_labels(sheet: Sheet, blocks: Lines) -> None:
    for number, line in chain.from_iterable(zip(*block, strict=True) for block in blocks):
        word, _, label = line.partition("\t")
        if word and len(label.split()) == 1:
            message = f"{label.strip()!r:.40} after the tab is read as part of the word"
            sheet.note(number, f"{message}; if it is a label, use check --vectors")
            return


def _bits(ports: Ports, entries: Sequence[Any], where: Where) -> Bits:
    """Beside what `Ports.read` takes, an entry may be a number, if the ports form one bus."""
    if isinstance(entries, np.ndarray) or set(map(type, entries)) <= {str}:
        return ports.read(entries, where)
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
