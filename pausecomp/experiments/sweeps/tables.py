"""Rows as CSV, JSON, Markdown or LaTeX. Each can be read back, so the table is all that a resumed sweep needs.

Every row is one line, and a line that is cut short is dropped. Markdown and LaTeX show a choice of rounded columns,
and keep the whole rows in comments below the table.
"""

import csv
import io
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock

from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.experiments.sweeps.cells import COLUMNS, SCANNED, VERDICTS, Cell, Row

MARK = "pausecomp sweep"
_REMEDY = "name another file, or use --overwrite"
_FORMULA_STARTS = ("=", "+", "-", "@", "'", " ")  # and the apostrophe that guards against them, to be reversible
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*-'`"},  # these join with a neighbour, or with the \\ before them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def shown_columns(rows: Sequence[Row], scan: bool) -> list[str]:
    """The columns for people: options that vary, and what applies to these kinds of source."""
    circuits, programs = (any(row["kind"] == kind for row in rows) for kind in ("circuit", "program"))

    def varies(option: str) -> bool:
        settings = {(row["kind"], row[option]) for row in rows if row[option]}
        return len(settings) > len({kind for kind, _ in settings})

    wanted = {
        "source": True,
        "n": programs,
        **{option: varies(option) for option in ("lowering", "rounding", "accumulate")},
        "source_size": True,
        "source_depth": True,
        "tokens": True,
        "pause_tokens": circuits,
        **dict.fromkeys(("layers", "width", "precision", "bits"), True),
        **dict.fromkeys(("bound_precision", "bound_bits"), scan and any(row["requested"] in SCANNED for row in rows)),
        **dict.fromkeys(("max_length", "failing_length"), programs),
        **dict.fromkeys(("accuracy", "verdict"), True),
    }
    return [name for name, shown in wanted.items() if shown]


def shown(row: Row, column: str) -> str:
    value = row[column]
    if value is None:
        return row["requested"] if column == "precision" else ""
    if column == "accuracy":  # only a perfect score may look like one
        return f"{value if value == 1 else min(value, 0.999):.3f}"
    return f"{value:,}" if COLUMNS[column] is int else str(value)


class Table(ABC):
    """A file of one grid's rows, in the order of its cells. It is written anew, and whole, as they arrive."""

    def __init__(self, path: files.PathLike, cells: Sequence[Cell]) -> None:
        self.path, self._cells = path, cells
        self._lines: dict[int, tuple[str, ...]] = {}

    @cached_property
    def _columns(self) -> list[str]:
        return shown_columns([cell.row() for cell in self._cells], self._cells[0].effort.scan)

    def save(self, new: Iterable[Row]) -> None:
        self._lines |= {row["cell"]: self._lines_of(row) for row in new}
        if self._lines:
            parts = zip(*(lines for _, lines in sorted(self._lines.items())), strict=True)
            files.write_bytes(self.path, "".join(f"{line}\n" for line in self._text(*parts)).encode())

    def saved(self) -> list[Row]:
        """The rows of this grid that the file already holds. A file that holds anything else is refused."""
        if not Path(self.path).is_file():
            return []
        first, *lines = re.split("[\r\n]+", files.read_text(self.path).strip())
        frame = self._text()
        if not lines and frame[0].startswith(first):
            return []
        read = [self._read(line) for line in lines]
        strays = any(row is None and line not in frame for row, line in zip(read[:-1], lines, strict=False))
        if first != frame[0] or (strays and MARK not in first):
            raise InputError(f"{self.path} exists, and is not a sweep's table; {_REMEDY}")
        rows = [row for row in read if row is not None]
        if any(row["grid"] != self._cells[0].grid or row["cell"] not in range(len(self._cells)) for row in rows):
            raise InputError(f"{self.path} holds the rows of a different grid, or a source has changed; {_REMEDY}")
        return rows

    def _read(self, line: str) -> Row | None:
        try:
            row = self._parse(line)
        except (ValueError, LookupError, RecursionError, csv.Error):
            return None
        whole = (
            isinstance(row, dict)
            and list(row) == list(COLUMNS)
            and all(type(row[name]) in (kind, type(None)) for name, kind in COLUMNS.items())
            and row["verdict"] in VERDICTS
            and len(row["grid"] or "") == len(self._cells[0].grid)  # the last column, and so the one to be cut short
        )
        return row if whole else None

    def _parse(self, line: str) -> Any:
        return json.loads(line.strip().removeprefix("<!--").removesuffix("-->").removeprefix("%").removesuffix(","))

    @abstractmethod
    def _lines_of(self, row: Row) -> tuple[str, ...]:
        """The row's line in the table, and its record if the format needs one."""

    @abstractmethod
    def _text(self, rows: Sequence[str] = (), records: Sequence[str] = ()) -> list[str]:
        """The lines of the file."""


class _Csv(Table):
    def _lines_of(self, row: Row) -> tuple[str, ...]:
        guarded = (f"'{v}" if isinstance(v, str) and v.startswith(_FORMULA_STARTS) else v for v in row.values())
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(guarded)
        return (line.getvalue(),)

    def _text(self, rows: Sequence[str] = (), records: Sequence[str] = ()) -> list[str]:
        return [",".join(COLUMNS), *rows]

    def _parse(self, line: str) -> Row:
        csv.field_size_limit(max(csv.field_size_limit(), len(line)))
        return {name: _field(name, text) for name, text in zip(COLUMNS, next(csv.reader([line])), strict=True)}


def _field(column: str, text: str) -> Any:
    kind = COLUMNS[column]
    if not text:
        return None
    if kind is bool:
        return {"true": True, "false": False}[text.lower()]
    return text.removeprefix("'") if kind is str else kind(text)


class _Json(Table):
    def _lines_of(self, row: Row) -> tuple[str, ...]:
        return (json.dumps(row),)

    def _text(self, rows: Sequence[str] = (), records: Sequence[str] = ()) -> list[str]:
        return ["[", *(f"{row}," for row in rows[:-1]), *rows[-1:], "]"]


class _Markdown(Table):
    def _lines_of(self, row: Row) -> tuple[str, ...]:
        texts = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", shown(row, name)) for name in self._columns)
        record = json.dumps(row).replace(">", r"\u003e").replace("--", r"-\u002d")
        return f"| {' | '.join(texts)} |", f"<!-- {record} -->"

    def _text(self, rows: Sequence[str] = (), records: Sequence[str] = ()) -> list[str]:
        header = " | ".join(self._columns).replace("_", " ")
        rule = " | ".join("---" if COLUMNS[name] is str else "--:" for name in self._columns)
        return [f"<!-- {MARK} -->", "", f"| {header} |", f"| {rule} |", *rows, "", *records]


class _Latex(Table):
    def _lines_of(self, row: Row) -> tuple[str, ...]:
        texts = (shown(row, name).translate(str.maketrans(_LATEX)) for name in self._columns)
        return rf"{' & '.join(texts)} \\", f"% {json.dumps(row)}"

    def _text(self, rows: Sequence[str] = (), records: Sequence[str] = ()) -> list[str]:
        sides = "".join("l" if COLUMNS[name] is str else "r" for name in self._columns)
        header = " & ".join(self._columns).replace("_", " ")
        top = [f"% {MARK}", rf"\begin{{tabular}}{{{sides}}}", r"\hline", rf"{header} \\", r"\hline"]
        return [*top, *rows, r"\hline", r"\end{tabular}", *records]


_KINDS: dict[str, type[Table]] = {".csv": _Csv, ".json": _Json, ".md": _Markdown, ".tex": _Latex}


@contextmanager
def locked(paths: Iterable[files.PathLike]) -> Iterator[None]:
    """Keeps other sweeps off these tables. The system frees the lock of a sweep that is killed."""
    with ExitStack() as held:
        for real, path in {Path(path).resolve(): path for path in paths}.items():
            lock = real.with_name(f".{real.name}.lock")
            try:
                held.enter_context(filelock.FileLock(lock, blocking=False))
            except filelock.Timeout:
                raise InputError(f"another sweep is writing {path}; wait for it, or name another file") from None
            if os.name == "posix":  # on Windows, filelock removes it
                held.callback(lock.unlink, missing_ok=True)
        yield


def open_table(path: files.PathLike, cells: Sequence[Cell]) -> Table:
    kind = _KINDS.get(Path(path).suffix.lower())
    if kind is None:
        raise InputError(f"{path}: this is no kind of table; use a name that ends in {', '.join(_KINDS)}")
    return kind(path, cells)
