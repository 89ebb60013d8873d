"""What runs in a worker process, local or on a cluster."""

import os
import signal
from multiprocessing.connection import Connection, wait
from threading import Thread

from pausecomp.experiments.sweeps.cells import Cell, Row


def work(cell: Cell) -> Row:
    """`measure` on one thread, so that workers do not fight over cores and their timings can be compared."""
    import torch

    from pausecomp.experiments.sweeps.measure import measure

    torch.set_num_threads(1)  # which the engines follow
    return measure(cell)


def start(lifeline: Connection) -> None:
    """The lifeline closes when the sweep ends, even by a kill, and this process ends with it, even within a cell."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep decides what an interrupt means
    Thread(target=watch, daemon=True).start()
