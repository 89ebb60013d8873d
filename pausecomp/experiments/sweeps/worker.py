"""A local worker process: pickled cells arrive on standard input, and pickled rows leave on standard output."""

import os
import pickle
import signal
import sys
from queue import SimpleQueue
from threading import Thread

from pausecomp.experiments.sweeps.cells import Cell, Row

BROKEN = 78  # the exit status of a worker that can measure no cell at all


def work(cell: Cell) -> Row:
    """`measure` on one thread, so that workers do not fight over cores and their timings can be compared."""
    import torch

    from pausecomp.experiments.sweeps.measure import measure

    torch.set_num_threads(1)
    return measure(cell)


def _listen(cells: SimpleQueue[Cell]) -> None:
    """The input ends when the sweep does, even by a kill, and this process ends with it, even within a cell."""
    try:
        while True:
            cells.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep decides what an interrupt means
    rows = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nothing that a library prints may come between the rows
    cells: SimpleQueue[Cell] = SimpleQueue()
    Thread(target=_listen, args=(cells,), daemon=True).start()
    try:
        while True:
            pickle.dump(work(cells.get()), rows)
            rows.flush()
    except BaseException as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        # An orderly exit would wait for the listener's lock on the input.
        os._exit(BROKEN if isinstance(error, ImportError) else 1)
