"""Inputs and vectors in CSV or TSV, as a spreadsheet saves them.

A sheet has *sides*: the inputs, and in a file of vectors also the outputs. Either a header names the ports of each side
and the cells hold numbers, or each side is one column that holds what a line of a plain file would.
"""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pausecomp.basics.errors import InputError, Notice
from pausecomp.sources.ports import Ports

Entry = str | dict[str, str]  # one side of a row
Row = tuple[int, list[str]]  # a line's number and its cells

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines
LONGEST_HEADER = csv.field_size_limit()
_TITLES = (
    re.compile(r"(?i)(input|word|vector|pattern|bit|string|(input|bit)[ _-]?(string|bit|vector))s?|in|stimulus"),
    re.compile(r"(?i)(output|label|result|answer|expected[ _-]?output)s?|out|expected|accept(ed)?"),
)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # #N/A and #REF! are cells that went wrong
_AS_TEXT = re.compile(r"=\"(.*)\"|'(.*)")  # how a spreadsheet is made to keep leading zeros
_FLOAT = re.compile(r"-?[0-9]+[.,]00?|-?[0-9](\.[0-9]+)?[eE]\+?[0-9]{1,2}")  # 1.000 could be a thousand
_BLANKS_AFTER_QUOTE = re.compile(r'" ++(?=[,;\t|\n]|\Z)')
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Sheet:
    name: str
    text: str
    separators: str = SEPARATORS  # a symbol of a program's alphabet is none

    def by_ports(self, inputs: Ports, outputs: Ports, sides: int) -> list[tuple[int, list[Entry]]] | None:
        """Each row's line and entries, if a header names ports."""
        found = self._header(inputs, outputs)
        if found is None:
            return None
        line, separator, titles = found
        columns = [_columns(titles, inputs, outputs, first=True), _columns(titles, outputs, inputs, first=False)]
        for ports, chosen in zip((inputs, outputs), columns[:sides], strict=False):
            try:
                ports.require_all([titles[column] for column in chosen])
            except InputError as error:
                raise InputError(f"{self.name}:{line}: in the header, {error}") from None
        rows = []
        for number, cells in self._rows(separator):
            if number < line:
                self._note(number, "this line stands above the header, and is not read")
            elif number > line and cells != titles:
                if len(cells) > len(titles):
                    raise InputError(f"{self.name}:{number}: more cells than the header has; write numbers as in 1234")
                cells += [""] * (len(titles) - len(cells))
                entries: list[Entry] = [{titles[k]: _number(cells[k]) for k in side} for side in columns[:sides]]
                rows.append((number, entries))
        if others := [title for k, title in enumerate(titles) if title and not any(k in side for side in columns)]:
            self._note(line, f"no port is called {', '.join(map(repr, others)):.200}, so that is not read")
        return rows

    def by_columns(self, sides: int, ports: Sequence[Ports] = ()) -> list[tuple[int, list[Entry]]]:
        """Each row's line and entries, where a side is one column. With `ports`, it may be a column for each bit."""
        start = self.text[:10_000]
        rows = list(self._rows(max(self.separators, key=start.count)))
        for place, (_, titles) in enumerate(rows[:HEADER_WITHIN]):
            columns = [k for title in _TITLES[:sides] for k in _matching(title, titles)[:1]]
            if len(columns) == sides:
                for number, _ in rows[:place]:
                    self._note(number, "this line stands above the header, and is not read")
                padded = ((number, cells + [""] * len(titles)) for number, cells in rows[place + 1 :])
                rows = [(number, [cells[k] for k in columns]) for number, cells in padded]
                break
        return [(number, self._sides(number, cells, sides, ports)) for number, cells in rows]

    def has_titles(self) -> bool:
        """Whether a line near the top calls a column `input`, `word` or the like."""
        lines = self.text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
        return any(_matching(_TITLES[0], re.split(f'[{self.separators}"]', line.strip())) for line in lines)

    def _sides(self, number: int, cells: list[str], sides: int, ports: Sequence[Ports]) -> list[Entry]:
        widths = [len(side.names) for side in ports[:sides]]
        if len(cells) == sides:
            return [_number(cells[0]) if ports else cells[0], *map(_number, cells[1:])]
        if widths and len(cells) == sum(widths) and set(cells) <= {"0", "1"}:
            return ["".join(bits) for bits in (cells[: widths[0]], cells[widths[0] :])[:sides]]
        wanted = "one column" if sides == 1 else "two columns, INPUT and OUTPUT"
        header = f", or put a header of {' and '.join(side.listing for side in ports[:sides])} first" if ports else ""
        raise InputError(f"{self.name}:{number}: cannot tell what the cells are; keep to {wanted}{header}")

    def _header(self, inputs: Ports, outputs: Ports) -> tuple[int, str, list[str]] | None:
        """The line near the top, and the separator, that give the most ports and then the fewest other cells."""
        best, found = (0, False, 0), None
        for line, text in enumerate(self.text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], 1):
            for separator in self.separators + " ":
                cells = csv.reader(
                    [text.removeprefix("# ")[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True
                )
                titles = _trimmed(next(cells, []))
                known = {title for title in titles if inputs.bus(title) or outputs.bus(title)}
                # Ports may be called 1 and 10, and a comment or a title may mention some.
                by_chance = not "".join(known).strip("01") or separator == " " or text.startswith("# ")
                if by_chance and len(known) < max(len(titles), len(inputs.groups)):
                    continue
                if known and (score := (len(known), not text.startswith("#"), -len(titles))) > best:
                    best, found = score, (line, separator, titles)
        return found

    def _rows(self, separator: str) -> Iterator[Row]:
        """Without empty rows, comments, and the `sep=;` by which a file can tell Excel its separator."""
        text = _BLANKS_AFTER_QUOTE.sub('"', self.text)
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in map(_trimmed, reader):
                if cells and not _COMMENT.match(cells[0]) and cells[0][:4].lower() != "sep=":
                    yield reader.line_num, cells
        except csv.Error as error:
            message = f"this is not CSV ({error}); look for a stray quotation mark"
            raise InputError(f"{self.name}:{reader.line_num}: {message}") from None

    def _note(self, line: int, message: str) -> None:
        warnings.warn(f"{self.name}:{line}: {message}", Notice, stacklevel=2)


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
