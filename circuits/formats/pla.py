"""Read Espresso's .pla. Each output is one cover: its ON cubes, over the inputs that they mention."""

import re
from dataclasses import dataclass, field

import numpy as np

from circuits.circuit import Cover
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import SourceFile, quote
from pausecomp.basics.text import counted

_TYPES = ("f", "fd", "fr", "fdr")  # they differ only in what unlisted inputs mean, and those read as 0
_HINTS = (".model", ".name")
_CELLS_PER_GATE = 100  # how the dashes of sparse covers count against the limit on gates
_COUNT_OF = {".ilb": ".i", ".ob": ".o"}
_LETTER = re.compile(r"[^\W\d]")
_NO_INPUT_SYMBOL = re.compile(r"[^012-]")
_NO_OUTPUT_SYMBOL = re.compile(r"[^01234~-]")
_INVERTED = re.compile(r"\s*+#\s*+\.phase\s++1*+0", re.IGNORECASE)  # Espresso's remark on what it has inverted
_DASH = ord("-")


@dataclass
class _Table:
    counts: dict[str, int] = field(default_factory=dict)  # by .i and .o
    labels: dict[str, tuple[list[str], int]] = field(default_factory=dict)  # by .ilb and .ob: the names and the line
    rows: list[str] = field(default_factory=list)  # the symbols on each line of cubes
    lines: list[int] = field(default_factory=list)
    promised: tuple[str, int] | None = None  # what .p says, and its line
    has_end: bool = False

    def lacks_labels(self, keyword: str) -> bool:
        """Whether `keyword` began a list of names that may go on, as Espresso lets it, on the next line."""
        return keyword in self.labels and len(self.labels[keyword][0]) < self.counts.get(_COUNT_OF[keyword], 0)

    def is_evenly_wrapped(self) -> bool:
        """Whether every cube takes the same number of lines, as when a program has written them."""
        ends = np.cumsum([0, *map(len, self.rows)]) % sum(self.counts.values()) == 0
        return len(set(np.diff(np.flatnonzero(ends)).tolist())) <= 1

    def line_of(self, position: int) -> int:
        return self.lines[int(np.searchsorted(np.cumsum([len(row) for row in self.rows]), position, side="right"))]


def read(text: str, source: SourceFile) -> Netlist:
    table = _scan(text, source)
    netlist = Netlist(source)
    netlist.inputs = _ports(netlist, table, ".ilb")
    netlist.outputs = _ports(netlist, table, ".ob")
    if netlist.outputs:
        symbols = _symbols(table, source)
        _add_covers(netlist, symbols)
        _check_count(table, source, len(symbols) // sum(table.counts.values()))
    return netlist


def _check_count(table: _Table, source: SourceFile, cubes: int) -> None:
    """A file that a program wrote counts its cubes right and has an end, so one that lacks both was cut off."""
    written, line = table.promised or (str(cubes), 0)
    promised = int(written) if re.fullmatch(r"[0-9]{1,100}", written) else -1
    mismatch = f".p is {quote(written)}, but the file has {counted(cubes, 'cube')}"
    if promised > cubes and not table.has_end and table.is_evenly_wrapped():
        raise source.error(line, f"{mismatch} and no .e, so it is truncated; if it is whole, correct .p or add .e")
    if promised != cubes:
        source.note(line, f"{mismatch}, which were read; correct .p")


def _scan(text: str, source: SourceFile) -> _Table:
    table, keyword = _Table(), ""
    for line, written in enumerate(text.split("\n"), 1):
        statement = written.partition("#")[0].strip().removesuffix(" \\")
        if _INVERTED.match(written):
            source.note(
                line,
                "Espresso has inverted each output that has a 0 in #.phase, and the cubes are read as they stand; "
                "to get the function that it was given, run it without -Dopo or .phase",
            )
        elif statement.startswith("."):
            keyword, *words = statement.split()
            if keyword.lower() in (".e", ".end"):
                table.has_end = True
                break
            _keyword(table, source, keyword, words, line)
        elif table.lacks_labels(keyword.lower()) and all(map(_LETTER.search, statement.split())):
            table.labels[keyword.lower()][0].extend(statement.split())
        elif statement and len(table.counts) == 2:
            table.rows.append("".join(statement.replace("|", "").split()))
            table.lines.append(line)
            keyword = ""
        elif statement and (table.counts or not _LETTER.search(statement)):  # Espresso skips a bare title
            raise source.error(line, f"{quote(statement)} comes before .i and .o; give both counts first")
    if len(table.counts) < 2:
        raise source.error(0, "the file lacks .i or .o, so it is no PLA or is truncated; give both counts")
    return table


def _keyword(table: _Table, source: SourceFile, spelled: str, words: list[str], line: int) -> None:
    keyword, value = spelled.lower(), " ".join(words)
    if keyword in (".i", ".o"):
        count = source.natural(line, f"the count after {spelled}", value)
        source.check_size(line, f"{spelled} {count}", count)
        if table.counts.setdefault(keyword, count) != count:
            raise source.error(line, f"{spelled} is given twice, with different counts; keep one")
    elif keyword in _COUNT_OF:
        table.labels.setdefault(keyword, ([], line))[0].extend(words)
    elif keyword == ".type":
        if value.lower() not in _TYPES:
            raise source.error(
                line, f"{quote(f'{spelled} {value}')} is not supported; list the ON-set, with type f, fd, fr or fdr"
            )
    elif keyword == ".phase":
        if value.strip("1 "):
            raise source.error(line, f"{quote(f'{spelled} {value}')} inverts outputs; list each output's own ON-set")
    elif keyword == ".p":
        table.promised = value, line
    elif keyword not in _HINTS:
        raise source.error(line, f"the keyword {quote(spelled)} is not supported; write a plain binary-valued PLA")


def _ports(netlist: Netlist, table: _Table, labelled: str) -> list[Terminal]:
    keyword = _COUNT_OF[labelled]
    count, (given, line) = table.counts[keyword], table.labels.get(labelled, ([], 0))
    mismatch = f"{labelled} has {len(given):,} names, but {keyword} is {count:,}"
    if len(given) > count:
        raise netlist.source.error(line, f"{mismatch}; give one name for each")
    if 0 < len(given) < count:
        netlist.source.note(line, f"{mismatch}, so the rest are numbered")
    names = given + [f"{keyword[1]}{position}" for position in range(len(given), count)]
    return [Terminal(name, net, line) for name, net in zip(names, netlist.add_nets(names), strict=True)]


def _symbols(table: _Table, source: SourceFile) -> str:
    """All the cubes, end to end. A cube is the next .i + .o symbols, wherever the lines break."""
    symbols, inputs = "".join(table.rows), table.counts[".i"]
    width = inputs + table.counts[".o"]
    for start in range(0, len(symbols), width):
        middle, end = start + inputs, start + width
        if wrong := _NO_INPUT_SYMBOL.search(symbols, start, middle) or _NO_OUTPUT_SYMBOL.search(symbols, middle, end):
            allowed = "an input is 0, 1, - or 2" if wrong.start() < middle else "an output is 0, 1, -, ~, 2, 3 or 4"
            raise source.error(table.line_of(wrong.start()), f"the symbol {quote(wrong[0])} is out of place; {allowed}")
    if len(symbols) % width:
        raise source.error(
            table.line_of(len(symbols) - 1),
            f"the last cube is truncated, with {len(symbols) % width} of {width} symbols; "
            "complete it, or correct .i and .o",
        )
    return symbols


def _add_covers(netlist: Netlist, symbols: str) -> None:
    inputs = len(netlist.inputs)
    matrix = np.frombuffer(symbols.replace("2", "-").replace("4", "1").encode(), dtype=np.uint8)
    matrix = matrix.reshape(-1, inputs + len(netlist.outputs))
    cubes, is_on = matrix[:, :inputs], matrix[:, inputs:] == ord("1")
    cells = int(is_on.sum()) * inputs
    netlist.source.check_size(
        0, "the table", max(int(is_on.sum(axis=1) @ (cubes != _DASH).sum(axis=1)), cells // _CELLS_PER_GATE)
    )
    for port, column in zip(netlist.outputs, is_on.T, strict=True):
        chosen = cubes[column]
        support = np.flatnonzero((chosen != _DASH).any(axis=0)) if len(chosen) else np.arange(0)
        cover = Cover(tuple(cube.tobytes().decode() for cube in chosen[:, support]))
        netlist.cover(port.literal, (2 * support).tolist(), cover, port.line)
