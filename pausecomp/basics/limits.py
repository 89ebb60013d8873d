"""Limits on whatever can blow up. Each is checked before the memory is spent, and `--limit NAME=N` raises it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace

from pausecomp.basics.errors import InputError, LimitError
from pausecomp.basics.options import whole_number
from pausecomp.basics.text import show_integer


@dataclass(frozen=True)
class Limits:
    bytes: int = 2**30  # a source or inputs file, after decompression
    gates: int = 20_000_000  # gates, wires or bus bits of a circuit
    cases: int = 1_000_000  # terms that a case split or a program family may grow to
    states: int = 500_000  # residual states that the decompiler may enumerate in one layer
    automaton: int = 5_000  # states of the automaton of a regular expression, before it is minimised
    scores: int = 10**11  # attention scores that dense attention may form for one input
    numbers: int = 2**31  # entries of a model, a trace, an export or a data set
    yosys_seconds: int = 60  # processor time for any one child process: the reader of RTL, ABC or Yosys
    yosys_bytes: int = 2**32  # memory for it, and for what it writes


_UNITS = {"gates": "gates or wires", "cases": "cases or terms", "automaton": "states", "yosys_bytes": "bytes"}
_DEFAULT = Limits()
_current = ContextVar("limits", default=_DEFAULT)
_watcher: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)


def current() -> Limits:
    return _current.get()


@contextmanager
def size_limits(**limits: int) -> Iterator[None]:
    """Change limits for the length of a `with` block, as in `size_limits(gates=50_000_000)`."""
    names = [field.name for field in fields(Limits)]
    for name in limits:
        if name not in names:
            raise InputError(f"there is no limit {name!r}; choose from {', '.join(names)}")
    values = {name: whole_number(f"the limit {name}", value, least=1) for name, value in limits.items()}
    token = _current.set(replace(current(), **values))
    try:
        yield
    finally:
        _current.reset(token)


def check_limit(name: str, size: int, what: str, remedy: str = "", *, limit: int | None = None) -> None:
    """Refuse if `what` needs more than the limit `name` allows. `remedy` is another way out, if there is one.

    A builder that outlives the `size_limits` block it was made in passes the `limit` that held there.
    """
    limit = limit or getattr(current(), name)
    if size > limit:
        raise LimitError(
            f"{what} needs {show_integer(size)} {_UNITS.get(name, name)}, over the limit of {limit:,}; "
            f"{remedy + ', or ' if remedy else ''}raise it with --limit {name}=N"
        )


@contextmanager
def watched(check: Callable[[], None]) -> Iterator[None]:
    """Within the block every `checkpoint` calls `check`, which stops the work by raising: a time limit, for one."""
    token = _watcher.set(check)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint() -> None:
    """For long loops that a time limit must be able to stop."""
    _watcher.get()()


class _Untimed:
    seconds = 0.0


def clock() -> float:
    """The clock of time limits, in seconds. It stands still during `untimed` blocks."""
    return time.monotonic() - _Untimed.seconds


@contextmanager
def untimed() -> Iterator[None]:
    """For work that is done once and not again, so that the first run has as much time as later ones."""
    start = clock()
    try:
        yield
    finally:
        _Untimed.seconds = time.monotonic() - start
