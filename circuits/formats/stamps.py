r"""Read the bulk of a large netlist without visiting its statements one by one.

With its names blanked out, a large file has few different statements. These two have one *shape*:

    n7 = AND(n3, n5)          _ = AND(_, _)
    n8 = AND(n7, x)

The format's own reader reads each shape once, with stand-ins for the names. The gates that it makes are a *stamp*,
which NumPy copies for every statement of that shape. A shape that the reader refuses, or that does more than make
gates, has no stamp. Its statements are left to the reader, so every message still comes from there.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from circuits.circuit import Cover, Op
from circuits.formats import words
from circuits.formats.netlist import Ints, Netlist
from pausecomp.basics.errors import InputError

BLANK = "\0"  # in a shape, where a name was; no file that is read has this character
SHORTEST_RUN = 2000  # characters; fewer are read faster statement by statement
_STAND_IN = re.compile(r"n([0-9]+)")
_LAST = 128  # added to the last character of a statement


class Dialect(NamedTuple):
    punctuation: str  # a word is a series of the other visible ASCII characters
    end: str  # the character that ends a statement, and perhaps the one that has to follow it
    is_name: Callable[[str], object]  # other words stay in the shape
    read: Callable[[str], Netlist | None]  # one statement with stand-ins; None if it is more than gates
    pace: float  # the seconds that the reader takes for a character
    escape: str = ""  # a name's first character stays in the shape if it is this
    idle: re.Pattern[str] | None = None  # shapes that make nothing, and need not be read


@dataclass(frozen=True)
class Run:
    """Consecutive statements that all have stamps."""

    start: int  # in the text, like `end`
    end: int
    _file: "_File"
    _statements: slice

    def stamp(self, netlist: Netlist, nets_of: Callable[[list[str]], Ints]) -> None:
        """Add the gates. `nets_of` gets the names, each once and in the order in which the reader would meet them."""
        file = self._file
        shapes, stamps = file.shapes[self._statements], file.stamps
        (places,), owners, first_nets = stamps.nets.of(shapes)
        named, literals = places >= 0, np.empty(len(places), dtype=np.int64)
        names, numbers = file.distinct(file.mentions[(file.first_mentions[self._statements][owners] + places)[named]])
        literals[named] = nets_of(names)[numbers]
        unnamed = netlist.add_nets([""] * (len(places) - len(numbers)))
        literals[~named] = np.arange(unnamed.start, unnamed.stop, 2)

        (fanins,), readers, _ = stamps.wires.of(shapes)
        (targets, ops, widths, params, lines), owners, _ = stamps.drivers.of(shapes)
        used, covers = np.unique(params[ops == Op.COVER], return_inverse=True)
        numbered = [netlist.covers.setdefault(stamps.covers[cover], len(netlist.covers)) for cover in used.tolist()]
        params[ops == Op.COVER] = np.array(numbered, dtype=np.int64)[covers]
        netlist.drive_many(
            literals[first_nets[owners] + (targets >> 1)],
            ops,
            widths,
            literals[first_nets[readers] + (fanins >> 1)] + (fanins & 1),
            file.lines[self._statements][owners] + lines,
            params,
        )


def runs(text: str, dialect: Dialect) -> list[Run]:
    """In the order of the text. There are none in a file that the reader gets through before a kernel is loaded."""
    if len(text) < SHORTEST_RUN or not words.pays_off(dialect.pace * len(text)):
        return []
    file = _File(text, dialect)
    edges = np.flatnonzero(np.diff(file.stamps.exist[file.shapes], prepend=False, append=False)).reshape(-1, 2)
    edges = edges[np.diff(file.starts[edges]).ravel() >= SHORTEST_RUN].tolist()
    return [Run(int(file.starts[first]), int(file.starts[last]), file, slice(first, last)) for first, last in edges]


def parts(text: str, dialect: Dialect) -> Iterator[tuple[int, str | Run]]:
    """The runs and the text around them, each with the number of its first line."""
    line, start = 1, 0
    for run in runs(text, dialect):
        yield line, text[start : run.start]
        yield line + text.count("\n", start, run.start), run
        line, start = line + text.count("\n", start, run.end), run.end
    yield line, text[start:]


class _File:
    """A text as statements, each with its shape and the names that it mentions."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        raw = text.encode("ascii", "replace")  # which keeps every character at its place
        data = np.frombuffer(raw, dtype=np.uint8)
        starts, ends, numbers, self.words = words.split(raw, dialect.punctuation + "?")
        is_name = np.fromiter(map(dialect.is_name, self.words), dtype=bool, count=len(self.words))[numbers]
        self.mentions, starts, ends = numbers[is_name], starts[is_name], ends[is_name]
        if dialect.escape:
            starts += data[starts] == ord(dialect.escape)

        lasts = np.flatnonzero(data == ord(dialect.end[0]))
        if following := dialect.end[1:]:
            lasts = lasts[data.take(lasts + 1, mode="clip") == ord(following)]
        marked = data.copy()
        marked[lasts] += _LAST
        words.blank_out(marked, starts, ends)
        statements = (
            marked.tobytes().translate(None, bytes([words.GONE])).split(bytes([ord(dialect.end[0]) + _LAST]))[:-1]
        )
        numbering: dict[bytes, int] = defaultdict(count().__next__)
        self.shapes = np.fromiter(map(numbering.__getitem__, statements), dtype=np.int64, count=len(statements))
        shapes = [shape.decode() + dialect.end[0] for shape in numbering]

        def totals(character: str) -> Ints:
            """For each statement, how often the character occurs in those before it."""
            each = np.array([shape.count(character) for shape in shapes], dtype=np.int64)[self.shapes]
            return np.cumsum(each) - each

        self.starts, self.first_mentions, self.lines = np.append(0, lasts + 1), totals(BLANK), totals("\n")
        are_few = len(shapes) <= len(statements) // 3 + 100  # or else making the stamps would cost more than they save
        is_sure = [are_few and (text.isascii() or "?" not in shape) for shape in shapes]
        self.stamps = _Stamps([shape if sure else None for shape, sure in zip(shapes, is_sure, strict=True)], dialect)
        self._scratch = np.empty(len(self.words), dtype=np.int64)

    def distinct(self, mentions: Ints) -> tuple[list[str], Ints]:
        """Some words, each once in the order of its first mention, and the place in that list of each mention."""
        each = np.arange(len(mentions))
        self._scratch[mentions[::-1]] = each[::-1]  # the last value that is assigned to a place stays
        firsts = mentions[self._scratch[mentions] == each]
        self._scratch[firsts] = each[: len(firsts)]
        return list(map(self.words.__getitem__, firsts.data)), self._scratch[mentions]


class _Table:
    """For each shape, some rows of integers."""

    def __init__(self, rows: list[list[tuple[int, ...]]], width: int) -> None:
        self._counts = np.array(list(map(len, rows)), dtype=np.int64)
        self._firsts = np.cumsum(self._counts) - self._counts
        self._columns = np.array(list(chain.from_iterable(rows)), dtype=np.int64).reshape(-1, width).T.copy()

    def of(self, shapes: Ints) -> tuple[list[Ints], Ints, Ints]:
        """The rows of these statements, as columns; the statement of each row; and the first row of each statement."""
        counts = self._counts[shapes]
        firsts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(shapes)), counts)
        rows = (self._firsts[shapes] - firsts)[owners] + np.arange(len(owners))
        return [column[rows] for column in self._columns], owners, firsts


class _Stamps:
    """Of all shapes. A net is known by the place of its name among the statement's, or has −1 if it is unnamed."""

    def __init__(self, shapes: list[str | None], dialect: Dialect) -> None:
        covers: dict[Cover, int] = {}
        stamps = [None if shape is None else _stamp(shape, dialect, covers) for shape in shapes]
        self.exist, self.covers = np.array([stamp is not None for stamp in stamps], dtype=bool), list(covers)
        self.nets, self.drivers, self.wires = (
            _Table([stamp[part] if stamp else [] for stamp in stamps], width) for part, width in enumerate((1, 5, 1))
        )


def _stamp(shape: str, dialect: Dialect, covers: dict[Cover, int]) -> list[list[tuple[int, ...]]] | None:
    """The rows of a shape's nets, drivers and wires."""
    if dialect.idle and dialect.idle.fullmatch(shape):
        return [[], [], []]
    first, *rest = shape.split(BLANK)
    try:
        made = dialect.read(first + "".join(f"n{place}{text}" for place, text in enumerate(rest)))
    except InputError:
        return None
    if made is None or made.inputs or made.outputs or made.latches or made.weights:
        return None
    stand_ins = [_STAND_IN.fullmatch(name) for name in made.names]
    has_own_names = any(name and not match for name, match in zip(made.names, stand_ins, strict=True))
    if has_own_names or len(made.ops) + len(made.fanins) > len(shape):  # copies of more would escape the size limit
        return None
    numbers = [covers.setdefault(cover, len(covers)) for cover in made.covers]
    params = [numbers[param] if op == Op.COVER else param for op, param in zip(made.ops, made.params, strict=True)]
    return [
        [(int(match[1]) if match else -1,) for match in stand_ins],
        list(zip(made.targets, made.ops, made.widths, params, made.lines, strict=True)),
        [(literal,) for literal in made.fanins],
    ]
