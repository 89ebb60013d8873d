"""What long work tells the user: its cost before it starts, and on a terminal its progress."""

import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pausecomp.basics.errors import Notice

MUCH_MEMORY = 10**9  # bytes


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
