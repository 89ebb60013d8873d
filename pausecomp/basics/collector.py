"""Python's collector of cycles, which walks all live objects again and again while many new ones are being made."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For work that makes millions of small objects and no cycles. With torch imported, that halves its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a process of our own. Importing torch makes a great many objects, and exiting would walk them all again."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
