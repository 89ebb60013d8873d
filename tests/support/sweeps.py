"""Sweeps without the cost of measuring, and rows without their timings."""

from pausecomp.experiments.sweeps import grid
from pausecomp.experiments.sweeps.cells import Effort


def cells_of(*sources, lengths=None, scan=False, **options):
    return grid.lay_out(sources, grid.Axes.of(options, lengths), Effort(scan, None, 0, 60.0))


def untimed(rows):
    return [{name: value for name, value in row.items() if not name.endswith("_seconds")} for row in rows]
