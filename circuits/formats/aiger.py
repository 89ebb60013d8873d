"""Read AIGER, text (`aag`) and binary (`aig`). Negation stays on the edges, and the ANDs have no names.

The header's counts are checked against the limit and against the bytes that follow before anything is allocated.
"""

import codecs
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Op
from circuits.formats.netlist import Ints, Netlist, Register, Terminal
from circuits.formats.source import SourceFile, quote
from pausecomp.basics.decoding import decode

MAX_DIGITS = 18  # so that a literal fits in 64 bits
_MAX_GROUPS = 8  # 7-bit groups in one number of the binary section, for the same reason
_BINARY = re.compile(rb"(?:\xef\xbb\xbf)?\s*+aig[ \t]++[0-9]", re.IGNORECASE)
_COMMENT = re.compile(rb"(?:\A|[\r\n])[ \t]*+c(?![0-9])", re.IGNORECASE)
_SYMBOL = re.compile(r"([ilob])([0-9]{1,18})(?:\s+(.*))?", re.IGNORECASE)


@dataclass(frozen=True)
class _Header:
    binary: bool
    variables: int
    inputs: int
    latches: int
    outputs: int
    ands: int
    bad: int


@dataclass(frozen=True)
class _Section:
    literals: Ints  # (rows, columns)
    lines: Ints  # (rows,), 0 in binary data


class _AigerNetlist(Netlist):
    variables: Ints  # per net, its number in the file

    def label(self, literal: int) -> str:
        return f"the literal {2 * self.variables[literal >> 1] + (literal & 1)}"


def is_binary(data: bytes) -> bool:
    return _BINARY.match(data) is not None


def as_text(data: bytes, filename: str) -> str:
    """A text file or a symbol table, less the comment section, which may hold any bytes."""
    comment = _COMMENT.search(data)
    return decode(data[: comment.start()] if comment else data, filename)


def read(data: bytes, source: SourceFile) -> Netlist:
    reader = _AigerReader(
        data.removeprefix(codecs.BOM_UTF8) if is_binary(data) else as_text(data, source.filename).encode(), source
    )
    header = reader.header
    if header.binary:
        latches, outputs = (
            reader.section("latch", header.latches, 1, 2),
            reader.section("output", header.outputs + header.bad, 1, 1),
        )
        ands = reader.binary_ands()
        own = 2 * np.arange(1, header.inputs + header.latches + 1)[:, None]
        inputs = _Section(own[: header.inputs], np.zeros(header.inputs, dtype=np.int64))
        latches = _Section(np.hstack([own[header.inputs :], latches.literals]), latches.lines)
    else:
        inputs, latches = reader.section("input", header.inputs, 1, 1), reader.section("latch", header.latches, 2, 3)
        outputs, ands = (
            reader.section("output", header.outputs + header.bad, 1, 1),
            reader.section("AND", header.ands, 3, 3),
        )
    for section in (inputs, latches, ands):
        defined = section.literals[:, 0]
        _refuse(
            source, section, defined, (defined < 2) | (defined & 1 == 1), "cannot be defined; use an even one from 2"
        )
    resets = latches.literals[:, 2]
    _refuse(
        source,
        latches,
        resets,
        (resets > 1) & (resets != latches.literals[:, 0]),
        "is no reset value; use 0, 1 or the latch",
    )
    for section in (inputs, latches, outputs, ands):
        largest = section.literals.max(axis=1)
        _refuse(
            source, section, largest, largest >> 1 > header.variables, "is beyond the header's M; correct one of them"
        )
    return _netlist(source, header, reader.symbols(), inputs, latches, outputs, ands)


def _refuse(source: SourceFile, section: _Section, literals: Ints, wrong: NDArray[np.bool_], why: str) -> None:
    if wrong.any():
        row = np.argmax(wrong)
        raise source.error(int(section.lines[row]), f"the literal {literals[row]} {why}")


class _AigerReader:
    def __init__(self, data: bytes, source: SourceFile) -> None:
        self.data, self.source = data, source
        self.position, self.line = 0, 1
        self.header = self.read_header()

    def rows(self, count: int) -> tuple[list[bytes], list[int]]:
        """The next `count` lines that are not blank, or as many as there are, and their numbers."""
        rows: list[bytes] = []
        lines: list[int] = []
        while len(rows) < count and self.position < len(self.data):
            end = self.data.find(b"\n", self.position) + 1 or len(self.data)
            if row := self.data[self.position : end].strip():
                rows.append(row)
                lines.append(self.line)
            self.position = end
            self.line += 1
        return rows, lines

    def read_header(self) -> _Header:
        rows, lines = self.rows(1)
        line, (word, *counts) = (lines[0], rows[0].decode("latin-1").split() or [""]) if rows else (1, [""])
        if word.lower() not in ("aag", "aig") or not 5 <= len(counts) <= 9:
            raise self.source.error(line, "the AIGER header is wrong or truncated; write aag or aig, then M I L O A")
        numbers = [self.source.natural(line, "a count in the header", count) for count in counts] + [0] * 4
        header = _Header(word.lower() == "aig", *numbers[:6])
        for letter, kind, count in zip("CJF", ("constraint", "justice", "fairness"), numbers[6:], strict=False):
            if count:
                raise self.source.error(line, f"{kind} properties ({letter} = {count}) are not supported; remove them")
        defined = header.inputs + header.latches + header.ands
        self.source.check_size(line, "the header's circuit", max(defined, 2 * header.ands, header.outputs + header.bad))
        if header.binary and header.variables != defined:
            raise self.source.error(line, f"M is {header.variables}, but I + L + A is {defined}; correct the header")
        return header

    def section(self, what: str, count: int, least: int, most: int) -> _Section:
        """`count` lines of `least` to `most` literals, padded with 0."""
        rows, lines = self.rows(count)
        if len(rows) < count:
            raise self.source.error(
                self.line - 1,
                f"the file is truncated after {len(rows):,} of {count:,} {what} lines; "
                "copy it again, or correct the header",
            )
        literal = rb"[0-9]{1,%d}+" % MAX_DIGITS
        shape = re.compile(rb"%s(?:\s++%s){%d,%d}" % (literal, literal, least - 1, most - 1))
        for row, line in zip(rows, lines, strict=True):
            if not shape.fullmatch(row):
                cut_short = self.position == len(self.data) and line == lines[-1]
                raise self.source.error(
                    line,
                    f"{quote(row.decode('latin-1'))} is no {what} line{', so the file may be truncated' * cut_short}; "
                    f"write {least} {'literals' if least > 1 else 'literal'}, or correct the header",
                )
        if least < most:
            rows = [row + b" 0" * (most - len(row.split())) for row in rows]
        literals = np.fromstring(b" ".join(rows), dtype=np.int64, sep=" ")
        return _Section(literals.reshape(count, most), np.array(lines, dtype=np.int64))

    def binary_ands(self) -> _Section:
        """Two differences for each AND, in groups of 7 bits; a byte below 128 ends a number."""
        count = self.header.ands
        data = np.frombuffer(self.data, dtype=np.uint8, offset=self.position)
        ends = np.flatnonzero(data[: 2 * count * _MAX_GROUPS] < 128)[: 2 * count] + 1
        if len(ends) < 2 * count:
            raise self.source.error(
                0, f"the file is truncated after {len(ends) // 2:,} of {count:,} ANDs; copy it again"
            )
        lengths = np.diff(ends, prepend=0)
        differences = np.zeros(2 * count, dtype=np.int64)
        for group in range(min(lengths.max(initial=0), _MAX_GROUPS)):
            longer = np.flatnonzero(lengths > group)
            differences[longer] |= (data[(ends - lengths)[longer] + group] & 127).astype(np.int64) << 7 * group
        own = 2 * (self.header.inputs + self.header.latches + 1 + np.arange(count))
        first = own - differences[::2]
        ands = _Section(np.stack([own, first, first - differences[1::2]], axis=1), np.zeros(count, dtype=np.int64))
        wrong = (ands.literals[:, 2] < 0) | (lengths.reshape(count, 2) > _MAX_GROUPS).any(axis=1)
        _refuse(
            self.source, ands, own, wrong, "has an operand below 0, so the file is damaged; copy it again, as binary"
        )
        end = self.position + int(ends.max(initial=0))
        self.line += self.data.count(b"\n", self.position, end)
        self.position = end
        return ands

    def symbols(self) -> dict[str, str]:
        """Names by kind and position, such as `i0`."""
        header, names = self.header, {}
        counts = {"i": header.inputs, "l": header.latches, "o": header.outputs, "b": header.bad}
        for line, row in enumerate(as_text(self.data[self.position :], self.source.filename).split("\n"), self.line):
            symbol = _SYMBOL.fullmatch(row.strip())
            if symbol and int(symbol[2]) < counts[symbol[1].lower()]:
                names[f"{symbol[1].lower()}{int(symbol[2])}"] = symbol[3]
            elif row.strip():
                raise self.source.error(
                    line,
                    f"{quote(row)} names no port, so the header's counts are wrong or the file is truncated; "
                    "correct them, or put a line with c before comments",
                )
        return names


def _netlist(
    source: SourceFile,
    header: _Header,
    symbols: dict[str, str],
    inputs: _Section,
    latches: _Section,
    outputs: _Section,
    ands: _Section,
) -> Netlist:
    initial = [reset if reset < 2 else None for reset in latches.literals[:, 2].tolist()]
    latches = _Section(latches.literals[:, :2], latches.lines)
    sections = (inputs, latches, outputs, ands)
    mentioned = np.concatenate([section.literals.ravel() for section in sections])
    netlist = _AigerNetlist(source)
    if header.variables <= len(mentioned):
        netlist.variables, renumbered = np.arange(header.variables + 1), mentioned
    else:  # numbers with wide gaps
        netlist.variables, nets = np.unique(mentioned >> 1, return_inverse=True)
        renumbered = 2 * nets + (mentioned & 1)
    netlist.add_nets([""] * len(netlist.variables))
    bounds = np.cumsum([section.literals.size for section in sections[:-1]])
    input_nets, latch_nets, output_nets, and_nets = np.split(renumbered, bounds)

    def terminals(keys: list[str], literals: Ints, section: _Section, suffix: str = "") -> list[Terminal]:
        names = [(symbols.get(key) or key) + suffix for key in keys]
        return list(map(Terminal, names, literals.tolist(), section.lines.tolist()))

    def keys(letter: str, count: int) -> list[str]:
        return [f"{letter}{position}" for position in range(count)]

    netlist.inputs = terminals(keys("i", header.inputs), input_nets, inputs)
    netlist.outputs = terminals(keys("o", header.outputs) + keys("b", header.bad), output_nets, outputs)
    states = terminals(keys("l", header.latches), latch_nets[::2], latches)
    following = terminals(keys("l", header.latches), latch_nets[1::2], latches, "_next")
    netlist.latches = list(map(Register, states, following, initial))
    for port in netlist.inputs + states:
        netlist.names[port.literal >> 1] = port.name
    if (mentioned < 2).any():
        netlist.drive(0, Op.FALSE, (), 0)
    and_nets, ones = and_nets.reshape(-1, 3), np.ones(header.ands, dtype=np.int64)
    netlist.drive_many(and_nets[:, 0], Op.AND * ones, 2 * ones, and_nets[:, 1:], ands.lines, 0 * ones)
    return netlist
