"""Runs the cells that have no row yet, and saves each row as it arrives."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from numbers import Real
from typing import Any

from tqdm import tqdm

from pausecomp.basics.errors import InputError
from pausecomp.basics.files import PathLike, name_of
from pausecomp.basics.options import whole_number
from pausecomp.experiments.sweeps import executors, grid, plots, tables
from pausecomp.experiments.sweeps.cells import Cell, Effort, Row
from pausecomp.experiments.sweeps.notations import Heading, shown_columns
from pausecomp.sources import Source


def sweep(
    sources: Source | Iterable[Source],
    output: PathLike | Iterable[PathLike] | None = None,
    *,
    lengths: int | str | Iterable[int | str] | None = None,
    scan: bool = False,
    samples: int | None = None,
    seed: int = 0,
    time_limit: float = 60,
    plot: PathLike | None = None,
    panels: str | Iterable[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Row]:
    """Compile, run and prove every source under every combination of options. Gives a dictionary for each cell.

    A family's arguments, `lengths` and the options `precision`, `lowering`, `rounding` and `accumulate` may stand for
    several values, as in `sweep("parity:4..64", precision=["constant", "log"])`. Rows that an `output` already holds
    are not measured again. `jobs=0` runs the cells in this process. docs/sweeps.md has the details.
    """
    cells = grid.lay_out(_several(sources), grid.Axes.of(options, lengths), _effort(scan, samples, seed, time_limit))
    execute = executors.choose(jobs, scheduler)
    outputs = [] if output is None else _several(output)
    _check_outputs(outputs if plot is None else [*outputs, plot], cells)
    heading = Heading(cells[0].grid, shown_columns([cell.row() for cell in cells], scan))
    saving = [tables.TableFile(path, heading) for path in outputs]
    figure = plots.Request.of(plot, [] if panels is None else _several(panels))

    with tables.locked(outputs):
        saved = [] if overwrite else [row for table in saving for row in table.saved()]
        # A refusal is tried again, since a limit may have been raised or memory freed.
        rows = {row["cell"]: row for row in saved if row["verdict"] != "refused"}
        for table in saving:
            table.save([*saved, *rows.values()])
        if remaining := [cell for cell in cells if cell.number not in rows]:
            progress = tqdm(None, "sweep", len(cells), initial=len(rows), unit="cell", disable=None, leave=False)
            with progress, closing(execute(remaining)) as arriving:
                for row in arriving:
                    rows[row["cell"]] = row
                    for table in saving:
                        table.save([row])
                    progress.update()
    ordered = [rows[cell.number] for cell in cells]
    if figure is not None:
        figure.draw(ordered)
    return ordered


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _effort(scan: bool, samples: int | None, seed: int, time_limit: float) -> Effort:
    if samples is not None:
        samples = whole_number("the number of samples", samples, 1)
    if not isinstance(time_limit, Real) or not time_limit >= 0:
        raise InputError(f"--time-limit must be a number of seconds, or 0 for no proofs, not {time_limit!r}")
    return Effort(bool(scan), samples, whole_number("the seed", seed), float(time_limit))


def _check_outputs(outputs: Sequence[PathLike], cells: Sequence[Cell]) -> None:
    """Before any time is spent."""
    read = [label for label in {cell.subject.label for cell in cells} if os.path.isfile(label)]
    for output in map(name_of, outputs):
        if os.path.isdir(output) or not os.access(os.path.dirname(os.path.realpath(output)), os.W_OK):
            raise InputError(f"{output}: cannot be written; name a file in a folder that exists and is writable")
        if os.path.isfile(output) and any(os.path.samefile(output, source) for source in read):
            raise InputError(f"{output} is one of the sources, which would be lost; name another file")
