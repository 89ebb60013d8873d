"""Measures sizes, times and accuracy over a grid of sources and options.

`grid` lays out the cells, one of the `executors` has `measure` turn each into a row, `tables` saves the rows and reads
them back, and `plots` draws them. Only `measure` and its `trials` import torch, so only the workers do.
"""

from pausecomp.experiments.sweeps.driver import sweep
from pausecomp.experiments.sweeps.frontiers import frontier

__all__ = ["frontier", "sweep"]
