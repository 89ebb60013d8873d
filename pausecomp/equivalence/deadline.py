"""The time limit, which every long loop of the prover looks at, and Ctrl-C, which is noticed in the same places."""

import math
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import TypeVar

from pausecomp.basics.limits import clock

Result = TypeVar("Result")


class OutOfTime(Exception):
    """The time limit has passed. It becomes the verdict "undecided", with this message as the reason."""


class Deadline:
    """Where the outcome must be the same on every machine, it limits the `work` in place of the time.

    A unit of work is one propagation of the SAT solver, or what takes about as long.
    """

    def __init__(self, seconds: float = math.inf, work: int = sys.maxsize) -> None:
        self._seconds, self.work = seconds, work
        self._end = clock() + seconds

    @property
    def remaining(self) -> float:
        return self._end - clock()

    def check(self) -> None:
        _stop_if_asked()
        if self.remaining <= 0:
            raise OutOfTime(f"neither a proof nor a difference was found in {self._seconds:g} s; raise --time-limit")

    def spend(self, work: int) -> None:
        self.work -= work
        if self.work <= 0:
            raise OutOfTime("neither a proof nor a difference was found within the work allowed")
        self.check()


@dataclass
class _Task:
    must_stop: bool = False
    interrupt: Callable[[], object] | None = None  # ends the call of a library that the task is in


_task: ContextVar[_Task | None] = ContextVar("task", default=None)


def interruptible(work: Callable[[], Result]) -> Result:
    """Do the work in another thread, and stop it if this one gets Ctrl-C.

    Python loses a KeyboardInterrupt that falls into a `__del__`, and work with Z3 spends much of its time in those.
    """
    task, context = _Task(), copy_context()
    context.run(_task.set, task)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: None).result()  # Ctrl-C while the thread starts must not find it at the real work
        futures = []
        try:
            futures.append(pool.submit(context.run, work))
            while wait(futures, 0.05).not_done:
                pass
        finally:
            task.must_stop = True
            while wait(futures, 0.01).not_done:
                if interrupt := task.interrupt:
                    interrupt()
    return futures[0].result()


@contextmanager
def interrupted_by(interrupt: Callable[[], object]) -> Iterator[None]:
    """Around a long call of a library within `interruptible`: another thread can end it by calling `interrupt`."""
    task = _task.get() or _Task()
    task.interrupt = interrupt
    try:
        yield
    finally:
        task.interrupt = None
    _stop_if_asked()


def _stop_if_asked() -> None:
    if (task := _task.get()) and task.must_stop:
        raise KeyboardInterrupt
