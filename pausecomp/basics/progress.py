"""Progress bars: on standard error, on a terminal only, and only for work that takes a while."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(what: str, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each amount done. A worker process shows no bar, since its parent has one."""
    if sys.stderr is None or not sys.stderr.isatty() or multiprocessing.parent_process() is not None:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=what, unit=unit, total=total, leave=False, delay=2) as bar:
        yield bar.update
