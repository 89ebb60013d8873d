"""What long work tells the user: its cost before it starts, and on a terminal its progress."""

import multiprocessing
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pausecomp.basics.errors import Notice

MUCH_MEMORY = 10**9  # bytes
LONG = 10  # seconds


def announce_time(seconds: float, what: str) -> None:
    """Before `what` takes about so many seconds of one processor, say so if that is long."""
    if seconds > LONG:
        time = f"{seconds:,.0f} seconds" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
        warnings.warn(f"{what} may take about {time}", Notice, stacklevel=3)


def announce_memory(size: int, what: str) -> None:
    """Before `what` spends `size` bytes, say so if that is much."""
    if size >= MUCH_MEMORY:
        warnings.warn(f"{what} may take about {size / 1e9:,.1f} GB of memory", Notice, stacklevel=3)


@contextmanager
def progress_bar(
    what: str, unit: str, total: int | None, clock_only: bool = False
) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each amount done. A worker process shows no bar, since its parent has one."""
    if sys.stderr is None or not sys.stderr.isatty() or multiprocessing.parent_process() is not None:
        yield lambda _: None
        return
    from tqdm import tqdm

    shown = "{desc} [{elapsed}]" if clock_only else None
    with tqdm(desc=what, unit=unit, total=total, leave=False, delay=2, bar_format=shown) as bar:
        yield bar.update


@contextmanager
def time_bar(what: str, limit: float) -> Iterator[None]:
    """For a search whose end cannot be foreseen: shows the seconds that have passed, and its limit."""
    done = threading.Event()
    with progress_bar(what, "s", int(limit) if limit < 10**9 else None) as advance:

        def tick() -> None:
            while not done.wait(1):
                advance(1)

        (ticker := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
