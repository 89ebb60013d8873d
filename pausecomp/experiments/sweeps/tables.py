"""A table on disk: saved as its rows arrive, and resumed from its journal.

A journal has one whole row on each line, and a line that is cut short is dropped. A CSV or JSON table is its own
journal. Markdown and LaTeX show only some columns, so theirs is a JSON table beside them.
"""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.experiments.sweeps.cells import COLUMNS, VERDICTS, Row
from pausecomp.experiments.sweeps.notations import JSON, MARK, Heading, notation_of

# From saved rows and the name of their grid to rows of the grid at hand, or None if they cannot be made such.
CarryOver = Callable[[list[Row], str], list[Row] | None]

_REMEDY = "name another file, or use --overwrite"
_ADDED_IN_0_2 = ("layout", "lut", "radix", "heads", "generated_tokens", "parameters")
_ADDED_IN_0_3 = ("cycles", "parameter", "optimize", "abc")


class TableFile:
    """The rows of one grid, in the order of their cells. It is written anew, and whole, as they arrive."""

    def __init__(self, path: files.PathLike, heading: Heading) -> None:
        notation = notation_of(path)
        self._path, self._heading = Path(path), heading
        self._journal = self._path if notation.whole else Path(f"{path}.journal")
        self._notations = {self._journal: JSON, self._path: notation}
        self._lines: dict[Path, dict[int, str]] = {path: {} for path in self._notations}

    def save(self, new: Sequence[Row], alone: bool) -> None:
        for path, notation in self._notations.items():
            kept = {} if alone else self._lines[path]
            lines = self._lines[path] = kept | {row["cell"]: notation.line(row, self._heading) for row in new}
            if lines:
                text = notation.frame([line for _, line in sorted(lines.items())], self._heading)
                files.write_bytes(path, "".join(f"{line}\n" for line in text).encode())

    def saved(self, carry_over: CarryOver) -> list[Row]:
        """The rows of this grid that are already there. A file that holds anything else is refused."""
        first, *lines = _lines_in(self._path)
        frame, grid = self._notations[self._path].frame([], self._heading), self._heading.grid
        if not any(lines) and frame[0].startswith(first):
            return []
        # Version 0.1.0 kept the journal of a Markdown or LaTeX table in its comments, so those are read too.
        lines += [] if self._journal == self._path else _lines_in(self._journal)
        header = first.split(",") if self._path.suffix.lower() == ".csv" else None
        read = {line: self._read(line, header) for line in lines[:-1] if line not in frame}
        opens_well = first == frame[0] or self._is_known(header or [])
        if MARK not in first and not (opens_well and all(read.values())):
            raise InputError(f"{self._path} exists, and is not a sweep's table, or not this one's; {_REMEDY}")
        rows = [row for row in read.values() if row is not None]
        grids = {row["grid"] for row in rows} | set(re.findall(rf"{MARK} (\w{{{len(grid)}}})", first))
        if len(grids) > 1 or (carried := carry_over(rows, next(iter(grids), grid))) is None:
            raise InputError(f"{self._path} holds the rows of a different grid, or a source has changed; {_REMEDY}")
        return carried

    def _read(self, line: str, header: Sequence[str] | None) -> Row | None:
        try:
            row = _from_csv(line, header) if header else json.loads(line[line.index("{") : line.rindex("}") + 1])
        except (ValueError, LookupError, RecursionError, csv.Error):
            return None
        if not all(type(row.get(name)) in (kind, type(None)) for name, kind in COLUMNS.items()):
            return None
        if not self._is_known(list(row)) or row["verdict"] not in VERDICTS:
            return None
        return dict.fromkeys(self._heading.columns) | row | ({} if "layout" in row else _in_wires(row))

    def _is_known(self, columns: Sequence[str]) -> bool:
        """Whether these are the table's columns, as they are now or were in some release."""
        lacking = [(), _ADDED_IN_0_3] + [_ADDED_IN_0_3 + _ADDED_IN_0_2] * ("kind" in columns)  # 0.1.0 had no frontier
        return any(columns == [name for name in self._heading.columns if name not in later] for later in lacking)


def _in_wires(row: Row) -> Row:
    """What a row of version 0.1.0 leaves unsaid, since there was one layout."""
    new = {"layout": "wires", "radix": 2} if row["kind"] == "circuit" else {}
    if row["weights"] is not None:
        new |= {"generated_tokens": 0, "parameters": row["weights"] + (row["position_parameters"] or 0)}
        new |= {"heads": 1} if row["kind"] == "circuit" else {}
    return new


def _lines_in(path: Path) -> list[str]:
    """The last is what follows the last line break."""
    return re.split(r"\s*[\r\n]", files.read_text(path).lstrip() if path.is_file() else "")


def _from_csv(line: str, header: Sequence[str]) -> Row:
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return {name: field_of(name, text) for name, text in zip(header, next(csv.reader([line])), strict=True)}


def field_of(column: str, text: str) -> Any:
    """The value that a CSV table spells so."""
    kind = COLUMNS.get(column, str)
    if not text:
        return None
    if kind is bool:
        return {"true": True, "false": False}[text.lower()]
    return text.removeprefix("'") if kind is str else kind(text)


@contextmanager
def opened(
    paths: Sequence[files.PathLike], heading: Heading, overwrite: bool, carry_over: CarryOver
) -> Iterator["Record"]:
    tables = [TableFile(path, heading) for path in paths]
    with _locked(paths):
        record = Record(tables)
        saved = [] if overwrite else [row for table in tables for row in table.saved(carry_over)]
        record.add(sorted(saved, key=lambda row: row["verdict"] != "refused"))  # so that a result wins
        yield record


@dataclass
class Record:
    """The rows so far, by cell, and the tables that they go to."""

    tables: Sequence[TableFile]
    rows: dict[int, Row] = field(default_factory=dict)

    def add(self, rows: Sequence[Row], alone: bool = False) -> None:
        """If the rows stand `alone`, the earlier ones are dropped."""
        self.rows = ({} if alone else self.rows) | {row["cell"]: row for row in rows}
        for table in self.tables:
            table.save(rows, alone)


@contextmanager
def _locked(paths: Iterable[files.PathLike]) -> Iterator[None]:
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
