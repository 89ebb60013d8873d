"""A table on disk: saved as its rows arrive, and resumed from its journal.

A journal has one whole row on each line, and a line that is cut short is dropped. A CSV or JSON table is its own
journal. Markdown and LaTeX show only some columns, so theirs is a JSON table beside them.
"""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock

from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.experiments.sweeps.cells import COLUMNS, VERDICTS, Row
from pausecomp.experiments.sweeps.notations import JSON, MARK, NOTATIONS, Heading

_REMEDY = "name another file, or use --overwrite"


class TableFile:
    """The rows of one grid, in the order of their cells. It is written anew, and whole, as they arrive."""

    def __init__(self, path: files.PathLike, heading: Heading) -> None:
        notation = NOTATIONS.get(Path(path).suffix.lower())
        if notation is None:
            raise InputError(f"{path}: this is no kind of table; use a name that ends in {', '.join(NOTATIONS)}")
        self._path, self._heading = Path(path), heading
        self._journal = self._path if notation.whole else Path(f"{path}.journal")
        self._notations = {self._journal: JSON, self._path: notation}
        self._lines: dict[Path, dict[int, str]] = {path: {} for path in self._notations}

    def save(self, new: Sequence[Row]) -> None:
        for path, notation in self._notations.items():
            lines = self._lines[path]
            lines |= {row["cell"]: notation.line(row, self._heading) for row in new}
            if lines:
                text = notation.frame([line for _, line in sorted(lines.items())], self._heading)
                files.write_bytes(path, "".join(f"{line}\n" for line in text).encode())

    def saved(self) -> list[Row]:
        """The rows of this grid that are already there. A file that holds anything else is refused."""
        first, *lines = _lines_in(self._path)
        frame, grid = self._notations[self._path].frame([], self._heading), self._heading.grid
        if not lines and frame[0].startswith(first):
            return []
        # Version 0.1.0 kept the journal of a Markdown or LaTeX table in its comments, so those are read too.
        lines += [] if self._journal == self._path else _lines_in(self._journal)
        read = [self._read(line) for line in lines]
        strays = any(row is None and line not in frame for row, line in zip(read[:-1], lines, strict=False))
        if MARK not in first and (first != frame[0] or strays):
            raise InputError(f"{self._path} exists, and is not a sweep's table; {_REMEDY}")
        rows = [row for row in read if row is not None]
        if {row["grid"] for row in rows} - {grid} or re.search(rf"{MARK} (?!{grid})\w{{{len(grid)}}}", first):
            raise InputError(f"{self._path} holds the rows of a different grid, or a source has changed; {_REMEDY}")
        return rows

    def _read(self, line: str) -> Row | None:
        try:
            is_csv = self._path.suffix.lower() == ".csv"
            row = _from_csv(line) if is_csv else json.loads(line[line.index("{") : line.rindex("}") + 1])
        except (ValueError, LookupError, RecursionError, csv.Error):
            return None
        whole = (
            list(row) == list(COLUMNS)
            and all(type(row[name]) in (kind, type(None)) for name, kind in COLUMNS.items())
            and row["verdict"] in VERDICTS
            and len(row["grid"] or "") == len(self._heading.grid)  # the last column, and so the one to be cut short
        )
        return row if whole else None


def _lines_in(path: Path) -> list[str]:
    return re.split("[\r\n]+", files.read_text(path).strip() if path.is_file() else "")


def _from_csv(line: str) -> Row:
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    return {name: _field(name, text) for name, text in zip(COLUMNS, next(csv.reader([line])), strict=True)}


def _field(column: str, text: str) -> Any:
    kind = COLUMNS[column]
    if not text:
        return None
    if kind is bool:
        return {"true": True, "false": False}[text.lower()]
    return text.removeprefix("'") if kind is str else kind(text)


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
