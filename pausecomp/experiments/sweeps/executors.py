"""Where cells run. An executor takes cells and yields one row for each, in any order; closing it stops the work."""

import multiprocessing
import os
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any

from pausecomp.basics import extras
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.options import whole_number
from pausecomp.experiments.sweeps import worker
from pausecomp.experiments.sweeps.cells import Cell, Row

Rows = Generator[Row, None, None]
Executor = Callable[[Sequence[Cell]], Rows]

ATTEMPTS = 2  # a worker may die through no fault of its cell
CONNECT_SECONDS = 10
DIED = "its worker process died, perhaps for want of memory"


def choose(jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        if jobs is not None:
            raise InputError("a cluster has its own number of workers; give either --jobs or --scheduler")
        if not isinstance(scheduler, str) or not scheduler.strip():
            raise InputError(f"{scheduler!r} is not a scheduler's address; write tcp://HOST:PORT")
        return partial(on_cluster, address=scheduler)
    if jobs is None:
        jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = whole_number("--jobs", jobs)
    may_fork = not multiprocessing.current_process().daemon  # which a worker of the user's own pool may not
    return partial(in_processes, jobs=jobs) if jobs and may_fork else in_this_process


def in_this_process(cells: Sequence[Cell]) -> Rows:
    from pausecomp.experiments.sweeps.measure import measure

    yield from map(measure, cells)


def in_processes(cells: Sequence[Cell], jobs: int) -> Rows:
    """A pool loses all its cells when a worker dies, so each worker is a pool of its own.

    Unlike the pools of the standard library, loky's do not run the user's script once more in every worker.
    """
    import loky

    warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")  # after a large cell
    lifeline, held = multiprocessing.Pipe(duplex=False)
    environment = {"OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1", "PYTHONFAULTHANDLER": ""}
    new_pool = partial(loky.ProcessPoolExecutor, 1, initializer=worker.start, initargs=[lifeline], env=environment)
    waiting, deaths = deque(cells), Counter[int]()
    idle: list[Any] = []
    running: dict[futures.Future[Row], tuple[Cell, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                pool = idle.pop() if idle else new_pool()
                with suppress(futures.BrokenExecutor):  # its worker died while idle
                    future = pool.submit(worker.work, waiting[0])
                    running[future] = waiting.popleft(), pool
            future = next(futures.as_completed(running))
            cell, pool = running.pop(future)
            if isinstance(error := future.exception(), futures.BrokenExecutor):
                deaths[cell.number] += 1
                if deaths[cell.number] < ATTEMPTS:
                    waiting.appendleft(cell)
                else:
                    yield cell.refusal(DIED)
                continue
            idle.append(pool)
            if isinstance(error, ImportError):
                raise ImportError(f"a worker cannot start ({error}); install pausecomp again") from None
            yield cell.refusal(f"{type(error).__name__}: {error}") if error else future.result()
    finally:
        for pool in (*idle, *(pool for _, pool in running.values())):
            pool.shutdown(kill_workers=True)
        held.close()


def on_cluster(cells: Sequence[Cell], address: str) -> Rows:
    """Dask gives the cells of a lost worker to the others, but blames all that were waiting for it.

    So a cell that it gives up on is run once more, alone, and refused only if a worker dies then too.
    """
    distributed = extras.require("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error}); check the address") from None
    with client:
        if not client.nthreads():
            warnings.warn(f"the cluster at {address} has no workers yet; waiting for one", Notice, stacklevel=2)

        def run(batch: Sequence[Cell]) -> Generator[Row, None, list[Cell]]:
            """Returns the cells that Dask gave up on. A row is released once read, or Dask may make it again."""
            cell_of = {client.submit(worker.work, cell, pure=False, priority=-cell.number): cell for cell in batch}
            blamed = []
            for future in distributed.as_completed(list(cell_of), loop=client.loop):
                cell = cell_of.pop(future)
                try:
                    rows = [future.result()]
                except distributed.KilledWorker:
                    rows = []
                    blamed.append(cell)
                except Exception as error:
                    if future.cancelled() or client.status != "running":
                        raise InputError(f"{address}: the scheduler was lost; run the sweep again to resume") from None
                    rows = [cell.refusal(f"the cluster could not run it ({type(error).__name__}: {error})")]
                future.release()
                yield from rows
            return blamed

        for suspect in (yield from run(cells)):
            if (yield from run([suspect])):
                yield suspect.refusal(DIED)
