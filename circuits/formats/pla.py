"""Read Espresso's .pla. Each output is one cover: its ON cubes, over the inputs that they mention."""

import re
from dataclasses import dataclass, field

import numpy as np

from circuits.circuit import Cover
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import Source, quote

_TYPES = ("f", "fd", "fr", "fdr")  # they differ only in what unlisted inputs mean, and those read as 0
_HINTS = (".p", ".model", ".name")
_CELLS_PER_GATE = 100  # how the dashes of sparse covers count against the limit on gates
_SEPARATORS = re.compile(r"[\s|]+")
_NO_INPUT_SYMBOL = re.compile(r"[^012-]")
_NO_OUTPUT_SYMBOL = re.compile(r"[^01234~-]")
_DASH = ord("-")


@dataclass
class _Table:
    counts: dict[str, int] = field(default_factory=dict)  # by .i and .o
    labels: dict[str, tuple[list[str], int]] = field(default_factory=dict)  # by .ilb and .ob: the names and the line
    rows: list[str] = field(default_factory=list)  # the symbols on each line of cubes
    lines: list[int] = field(default_factory=list)

    def line_of(self, position: int) -> int:
        return self.lines[int(np.searchsorted(np.cumsum([len(row) for row in self.rows]), position, side="right"))]


def read(text: str, source: Source) -> Netlist:
    table = _scan(text, source)
    netlist = Netlist(source)
    netlist.inputs = _ports(netlist, table, ".i", ".ilb")
    netlist.outputs = _ports(netlist, table, ".o", ".ob")
    if netlist.outputs:
        _add_covers(netlist, _symbols(table, source))
    return netlist


def _scan(text: str, source: Source) -> _Table:
    table = _Table()
    for line, written in enumerate(text.split("\n"), 1):
        statement = written.partition("#")[0].strip()
        if statement.startswith("."):
            keyword, *words = statement.split()
            if keyword.lower() in (".e", ".end"):
                break
            _keyword(table, source, keyword, words, line)
        elif statement and len(table.counts) < 2:
            raise source.error(line, f"{quote(statement)} comes before .i and .o; give both counts first")
        elif statement:
            table.rows.append(_SEPARATORS.sub("", statement))
            table.lines.append(line)
    if len(table.counts) < 2:
        raise source.error(0, "the file lacks .i or .o, so it is no PLA or is truncated; give both counts")
    return table


def _keyword(table: _Table, source: Source, spelled: str, words: list[str], line: int) -> None:
    keyword, value = spelled.lower(), " ".join(words)
    if keyword in (".i", ".o"):
        count = source.natural(line, f"the count after {spelled}", value)
        source.check_size(line, f"{spelled} {count}", count)
        if table.counts.setdefault(keyword, count) != count:
            raise source.error(line, f"{spelled} is given twice, with different counts; keep one")
    elif keyword in (".ilb", ".ob"):
        table.labels.setdefault(keyword, ([], line))[0].extend(words)
    elif keyword == ".type":
        if value.lower() not in _TYPES:
            raise source.error(line, f"{quote(f'{spelled} {value}')} lists no ON-set; use type f, fd, fr or fdr")
    elif keyword == ".phase":
        if value.strip("1 "):
            raise source.error(line, f"{quote(f'{spelled} {value}')} inverts outputs; list each output's own ON-set")
    elif keyword not in _HINTS:
        raise source.error(line, f"the keyword {quote(spelled)} is not supported; write a plain binary-valued PLA")


def _ports(netlist: Netlist, table: _Table, counted: str, labelled: str) -> list[Terminal]:
    count = table.counts[counted]
    names, line = table.labels.get(labelled) or ([f"{counted[1]}{position}" for position in range(count)], 0)
    if len(names) != count:
        raise netlist.source.error(
            line, f"{labelled} has {len(names):,} names, but {counted} is {count:,}; give one name for each"
        )
    return [Terminal(name, net, line) for name, net in zip(names, netlist.add_nets(names), strict=True)]


def _symbols(table: _Table, source: Source) -> str:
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
