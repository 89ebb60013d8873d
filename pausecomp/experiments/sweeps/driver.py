"""Runs the cells that have no row yet, and saves each row as it arrives."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from pausecomp.basics.files import PathLike, check_output
from pausecomp.basics.options import Reading, check_flags, several
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.basics.text import counted
from pausecomp.experiments.sweeps import executors, grid, plots, tables
from pausecomp.experiments.sweeps.cells import COLUMNS, Cell, Effort, Row, Subject
from pausecomp.experiments.sweeps.notations import Heading, chosen, notation_of, shown_columns
from pausecomp.experiments.sweeps.panels import of_sweep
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
    columns: str | Iterable[str] | None = None,
    plot: PathLike | None = None,
    panels: str | Iterable[str] | None = None,
    axes: str | Iterable[Any] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Row]:
    """Compile, run and prove every source under every combination of options. Gives a dictionary for each cell.

    A family's arguments, `lengths`, `cycles`, a `parameter` and the options `layout`, `lut`, `radix`, `optimize`,
    `precision`, `lowering`, `rounding` and `accumulate` may stand for several values, as in
    `sweep("parity:4..64", precision=["constant", "log"])`. Rows that an `output` already holds are not measured again.
    `columns` are those of a Markdown or LaTeX table. `jobs=0` runs the cells in this process. See docs/sweeps.md.
    """
    check_flags(scan=scan, overwrite=overwrite)
    settings = grid.Axes.of(options, lengths)
    shown = chosen(columns, "a column", list(COLUMNS))
    cells = grid.lay_out(several(sources), settings, Effort.of(scan, samples, seed, time_limit))
    execute, outputs = executors.choose(jobs, scheduler), several(output)
    check_outputs(outputs, plot, [cell.subject for cell in cells], cells[0].options)
    figure = plots.Plot.of(plot, several(panels), several(axes))
    heading = Heading(cells[0].grid, list(COLUMNS), shown or shown_columns([cell.row() for cell in cells], scan))
    with tables.opened(outputs, heading, overwrite, partial(grid.carried_over, cells=cells, axes=settings)) as record:
        # A refusal is tried again, since a limit may have been raised or memory freed.
        done = {number for number, row in record.rows.items() if row["verdict"] != "refused"}
        run([cell for cell in cells if cell.number not in done], execute, lambda row: record.add([row]))
    rows = [record.rows[cell.number] for cell in cells]
    if figure is not None:
        figure.draw(of_sweep(rows, figure.panels, figure.pairs))
    return rows


def run(cells: Sequence[Cell], execute: executors.Executor, take: Callable[[Row], object]) -> None:
    """Hands each row to `take` as it arrives."""
    if cells:
        announce_time(sum(cell.seconds for cell in cells), f"measuring {counted(len(cells), 'model')}, on one core,")
        with closing(execute(cells)) as arriving, progress_bar("measuring", "model", len(cells)) as advance:
            for row in arriving:
                take(row)
                advance(1)


def check_outputs(outputs: Sequence[PathLike], plot: PathLike | None, read: Iterable[Subject], how: Reading) -> None:
    """Before any time is spent."""
    reads = [*{subject.label for subject in read}, *how.library]
    for path in [*outputs, *several(plot)]:
        check_output(path, reads)
    for path in outputs:
        notation_of(path)
