"""Inputs and vectors in CSV or TSV, as a spreadsheet saves them.

A sheet has *sides*: the inputs, and in a file of vectors also the outputs. Either a header names the ports of each side
and the cells hold numbers, or each side is one column that holds what a line of a plain file would.
Rows are read a block at a time, and a block column by column, which is what makes a million of them cheap.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, chain, compress, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import pieces
from pausecomp.sources.ports import Bits, Ports

_Cells = tuple[Sequence[int], list[list[str]]]  # the lines' numbers, and the cells of each

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines
LONGEST_HEADER = csv.field_size_limit()
_CLOCK = re.compile(r"(?i).*cl(oc)?k.*|ck")
_UNKNOWN = re.compile(r"(?i)\s*(x+|0[bx]\w*x\w*)\s*")  # as a simulator prints a register before its reset
_BLOCK = 2000  # rows
_TITLES = (
    re.compile(r"(?i)(input|word|vector|pattern|bit|string|(input|bit)[ _-]?(string|bit|vector))s?|in|stimulus"),
    re.compile(r"(?i)(output|label|result|answer|expected[ _-]?output)s?|out|expected|accept(ed)?"),
)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # #N/A and #REF! are cells that went wrong
_VALUE = re.compile(r"(?i)[-+−'=\"]*[0-9]\S*|true|false|\S+=\S+|#N/A|#\S+[!?]")
_AS_TEXT = re.compile(r"=\"(.*)\"|'(.*)")  # how a spreadsheet is made to keep leading zeros
_FLOAT = re.compile(r"-?[0-9]+[.,]00?|-?[0-9](\.[0-9]+)?[eE]\+?[0-9]{1,2}")  # 1.000 could be a thousand
_BLANKS_AFTER_QUOTE = re.compile(r'" ++(?=[,;\t|\n]|\Z)')
_TRUTH = {"true": "1", "false": "0"}


class Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]
    ports: int = 0  # how many of the titles name one


@dataclass(frozen=True)
class Block:
    """Some rows of a file."""

    lines: Sequence[int]
    sides: list[Any]  # each has an entry for every row: its text, or its bits
    others: dict[str, Sequence[str]] = field(default_factory=dict)  # the columns that are no port, by title
    unknown: Bits | None = None  # (rows, outputs): those that a trace gives as x


@dataclass
class Sheet:
    name: str
    text: str
    separators: str = SEPARATORS  # a symbol of a program's alphabet is none
    is_word: Callable[[str], bool] = lambda _: False
    clock: str = ""  # the name that the design has for it, if that is known
    repeated_headers: list[int] = field(default_factory=list)  # the lines of those that have been passed

    def header(self, inputs: Ports, outputs: Ports) -> Header | None:
        """The line near the top, and the separator, that give the most ports and then the fewest other cells."""
        best, found = (0, False, 0), None
        for line, text in enumerate(self._head, 1):
            for separator in self.separators + " ":
                titles = _cells(text.removeprefix("# "), separator)
                known = {title for title in titles if inputs.bus(title) or outputs.bus(title)}
                # Ports may be called 1 and 10, and a comment or a title may mention some.
                by_chance = not "".join(known).strip("01") or separator == " " or text.startswith("# ")
                timing = set() if text.startswith("#") else set(filter(self._is_timing, titles)) - known
                if by_chance and len(known) < max(len(titles) - len(timing), len(inputs.groups)):
                    continue
                if known and (score := (len(known), not text.startswith("#"), -len(titles))) > best:
                    best, found = score, Header(line, separator, titles, len(known))
        return found

    def by_ports(self, header: Header, ports: tuple[Ports, Ports], sides: int, trace: bool = False) -> Iterator[Block]:
        """The bits under a header that names ports. A `trace` may also have its timing, and x for an output."""
        titles, (inputs, outputs) = header.titles, ports
        chosen = [_columns(titles, inputs, outputs, first=True), _columns(titles, outputs, inputs, first=False)]
        names = [[titles[k] for k in side] for side in chosen]
        for side in range(sides):
            try:
                ports[side].require_all(names[side])
            except InputError as error:
                raise InputError(f"{self.name}:{header.line}: in the header, {error}") from None
        others = {titles[k]: k for k in sorted(set(range(len(titles))).difference(*chosen)) if titles[k]}
        for lines, rows in self._rows_under(header):
            columns, where = _transposed(rows, len(titles)), self.where(lines)
            if any(any(map(str.strip, column)) for column in columns[len(titles) :]):
                row = next(row for row, cells in enumerate(rows) if len(_trimmed(cells)) > len(titles))
                raise InputError(f"{where(row)}: more cells than the header has; write numbers as in 1234")
            unknown = np.zeros((len(rows), len(outputs.names)), dtype=bool) if trace and sides > 1 else None
            for k in chosen[1]:
                if unknown is not None and "x" in "".join(columns[k]).lower():
                    is_x = [bool(_UNKNOWN.fullmatch(cell)) for cell in columns[k]]
                    unknown[np.ix_(is_x, list((outputs.bus(titles[k]) or {}).values()))] = True
                    columns[k] = tuple("0" if x else cell for x, cell in zip(is_x, columns[k], strict=True))
            bits = [
                ports[side].of_columns(names[side], [columns[k] for k in chosen[side]], len(rows), where, _number)
                for side in range(sides)
            ]
            yield Block(lines, bits, {title: columns[k] for title, k in others.items()}, unknown)
        if unread := [repr(title) for title in others if not (trace and self._is_timing(title))]:
            self.note(header.line, f"no port is called {', '.join(unread):.200}, so that is not read")

    def by_columns(self, sides: int, ports: Sequence[Ports] = ()) -> Iterator[Block]:
        """The text of each side, which is one column. With `ports`, it may be a column for each bit."""
        separator = max(self.separators, key=self.text[:10_000].count)
        header, chosen = Header(int(self.text[:4].lower() == "sep="), separator, []), list(range(sides))
        for line, text in enumerate(self._head, 1):
            titles = _cells(text, separator)
            if len(found := [k for title in _TITLES[:sides] for k in _matching(title, titles)[:1]]) == sides:
                header, chosen = Header(line, separator, titles), found
                break
        for lines, rows in self._rows_under(header):
            if not header.titles and set(map(len, rows)) != {sides}:
                rows = [self._sides(line, _trimmed(row), sides, ports) for line, row in zip(lines, rows, strict=True)]
            columns = _transposed(rows, len(header.titles))
            inputs, *outputs = (columns[k] for k in chosen)
            yield Block(lines, [_numbers(inputs) if ports else list(map(str.strip, inputs)), *map(_numbers, outputs)])

    def has_titles(self) -> bool:
        """Whether a line near the top calls a column `input`, `word` or the like."""
        return any(_matching(_TITLES[0], re.split(f'[{self.separators}"]', line.strip())) for line in self._head)

    def is_clock(self, title: str) -> bool:
        return bool(_CLOCK.fullmatch(title)) or title.lower() == self.clock.lower() != ""

    def _is_timing(self, title: str) -> bool:
        """Whether this is a column that a testbench writes beside the ports."""
        return self.is_clock(title) or title.lower() in ("run", "cycle", "time")

    def where(self, lines: Sequence[int]) -> Callable[[int], str]:
        name = self.name  # and not the sheet, whose text would be kept in memory
        return lambda row: f"{name}:{lines[row]}"

    def note(self, line: int, message: str) -> None:
        warnings.warn(f"{self.name}:{line}: {message}", Notice, stacklevel=2)

    @cached_property
    def _head(self) -> list[str]:
        lines = chain.from_iterable(piece.removesuffix("\n").split("\n") for _, piece in pieces(self.text))
        return list(islice(lines, HEADER_WITHIN))

    def _sides(self, line: int, cells: list[str], sides: int, ports: Sequence[Ports]) -> list[str]:
        widths = [len(side.names) for side in ports[:sides]]
        if len(cells) == sides:
            return cells
        if widths and len(cells) == sum(widths) and set(cells) <= {"0", "1"}:
            return ["".join(bits) for bits in (cells[: widths[0]], cells[widths[0] :])[:sides]]
        wanted = "one column" if sides == 1 else "two columns, INPUT and OUTPUT"
        header = f", or put a header of {' and '.join(side.listing for side in ports[:sides])} first" if ports else ""
        raise InputError(f"{self.name}:{line}: cannot tell what the cells are; keep to {wanted}{header}")

    def _rows_under(self, header: Header) -> Iterator[_Cells]:
        """Without empty rows, comments, and repetitions of the header."""
        for line, text in enumerate(self._head[: max(header.line - 1, 0)], 1):
            cells = _cells(text, header.separator)
            if cells and not cells[0].lower().startswith(("#", "sep=")):  # sep=; tells Excel the separator
                self.note(line, "this line stands above the header, and is not read")
        title = header.titles[0] if header.titles else ""
        for lines, rows in self._records(header):
            firsts = [row[0].strip() if row else "" for row in rows]
            if title in firsts or not all(firsts) or "#" in "".join(firsts):
                kept = [True] * len(rows)
                for row, first in enumerate(firsts):
                    if first[:1] in ("", "#") or first == title:
                        kept[row] = self._is_data(header, lines[row], _trimmed(rows[row]))
                lines, rows = list(compress(lines, kept)), list(compress(rows, kept))
            if rows:
                yield lines, rows

    def _is_data(self, header: Header, line: int, cells: list[str]) -> bool:
        """A row that starts with `#` is a comment only if it holds no value, since `#2` may be a row's label."""
        if cells and cells == header.titles:
            self.repeated_headers.append(line)
            return False
        if not cells or not _COMMENT.match(cells[0]):
            return bool(cells)
        if header.separator == " " and len(cells) != len(header.titles):  # the words of a comment are no cells
            return False
        return any(_VALUE.fullmatch(cell) or self.is_word(cell) for cell in cells[1:] if cell)

    def _records(self, header: Header) -> Iterator[_Cells]:
        start = sum(len(line) + 1 for line in self._head[: header.line])
        texts = (io.StringIO(_BLANKS_AFTER_QUOTE.sub('"', piece)) for _, piece in pieces(self.text, start))
        reader = csv.reader(chain.from_iterable(texts), delimiter=header.separator, skipinitialspace=True, strict=True)
        last = header.line
        try:
            while rows := list(islice(reader, _BLOCK)):
                first, last = last + 1, header.line + reader.line_num
                if last - first + 1 == len(rows):
                    yield range(first, last + 1), rows
                else:  # a cell in quotes goes on over several lines
                    yield list(accumulate((1 + "".join(row).count("\n") for row in rows[:-1]), initial=first)), rows
        except csv.Error as error:
            message = f"this is not CSV ({error}); look for a stray quotation mark"
            raise InputError(f"{self.name}:{header.line + reader.line_num}: {message}") from None


def _cells(line: str, separator: str) -> list[str]:
    return _trimmed(next(csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), []))


def _transposed(rows: list[list[str]], least: int) -> list[tuple[str, ...]]:
    """At least so many columns, in which missing cells are empty."""
    columns = list(zip_longest(*rows, fillvalue=""))
    return columns + [("",) * len(rows)] * (least - len(columns))


def _columns(titles: Sequence[str], ports: Ports, others: Ports, first: bool) -> list[int]:
    """The columns of one side. Where an input and an output share a name, the input's column is the first."""
    ours = [
        k for k, name in enumerate(titles) if name in ports.exactly or (ports.bus(name) and name not in others.exactly)
    ]
    shared = {titles[k]: k for k in (ours[::-1] if first else ours) if titles[k] in others.exactly}
    return [k for k in ours if shared.get(titles[k], k) == k]


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _matching(title: re.Pattern[str], cells: Sequence[str]) -> list[int]:
    return [k for k, cell in enumerate(cells) if title.fullmatch(cell)]


def _numbers(cells: Sequence[str]) -> Sequence[str]:
    return cells if "".join(cells).encode(errors="replace").isdigit() else list(map(_number, cells))


def _number(cell: str) -> str:
    """A cell without what a spreadsheet or a data frame adds to a whole number."""
    if cell.isdigit():
        return cell
    cell = re.split(r"\s#", cell)[0].strip().replace("−", "-")
    if match := _AS_TEXT.fullmatch(cell):
        return match[1] or match[2] or ""
    if _FLOAT.fullmatch(cell):
        number = Decimal(cell.replace(",", "."))
        shows_every_digit = int(number.as_tuple().exponent) <= 0 and abs(number) < 2**53
        return str(int(number)) if shows_every_digit and number == int(number) else cell
    return _TRUTH.get(cell.lower(), cell)
