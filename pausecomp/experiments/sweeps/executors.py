"""Where cells run. An executor takes cells and yields one row for each, in any order; closing it stops the work."""

import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from queue import LifoQueue
from threading import Lock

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
    return partial(in_processes, jobs=jobs) if jobs else in_this_process


def in_this_process(cells: Sequence[Cell]) -> Rows:
    from pausecomp.experiments.sweeps.measure import measure

    yield from map(measure, cells)


def in_processes(cells: Sequence[Cell], jobs: int) -> Rows:
    workers = [_Process() for _ in range(min(jobs, len(cells)))]
    idle: LifoQueue[_Process] = LifoQueue()
    for process in workers:
        idle.put(process)

    def run(cell: Cell) -> Row:
        process = idle.get()
        try:
            return process.run(cell)
        finally:
            idle.put(process)

    threads = ThreadPoolExecutor(len(workers))
    try:
        for future in as_completed([threads.submit(run, cell) for cell in cells]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for process in workers:
            process.retire()
        threads.shutdown()
        for process in workers:
            process.reap()


class _Process:
    """One worker, started again whenever it dies.

    The pools of the standard library lose all their cells when one worker dies, outlive a sweep that is killed, and
    run the user's script once more in every worker.
    """

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._retired, self._lock = False, Lock()

    def run(self, cell: Cell) -> Row:
        last_words = ""
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._retired:
                    break
                child = self._child = self._child or self._start()
            assert child.stdin and child.stdout
            try:
                pickle.dump(cell, child.stdin)
                child.stdin.flush()
                row: Row = pickle.load(child.stdout)
                return row
            except (OSError, EOFError, pickle.UnpicklingError):
                last_words = self.reap()
                if child.returncode == worker.BROKEN:
                    raise ImportError(f"a worker cannot start ({last_words}); install pausecomp again") from None
        return cell.refusal(f"{DIED} ({last_words})" if last_words else DIED)

    def _start(self) -> subprocess.Popen[bytes]:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - `reap` closes it
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-c", f"from {worker.__name__} import main; main()"]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, env=environment
        )

    def retire(self) -> None:
        """Safe while another thread is in `run`, which then returns at once."""
        with self._lock:
            self._retired = True
            if child := self._child:
                child.kill()

    def reap(self) -> str:
        """End the process, if there is one. Gives the last line that it printed."""
        child, self._child = self._child, None
        if child is None:
            return ""
        with suppress(OSError), child:  # closing its input fails if that still holds a cell
            child.kill()
        with self._errors as errors:
            errors.seek(0)
            return errors.read().decode(errors="replace").strip().rpartition("\n")[2]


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
