"""Loops over integer arrays, written once and run either as plain Python or compiled by numba.

Importing numba and loading its cache take most of a second, and the first compilation several. So a kernel is
interpreted until the process has spent about as long on interpreting as loading would have taken.

A kernel takes integers, flat NumPy arrays and named tuples of those. It allocates nothing, and indexes its arrays one
entry at a time. Python's integers do not wrap, so it must keep its own within 63 bits.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from pausecomp.basics.limits import untimed

PRICE = 0.5  # seconds to import numba and load a first kernel
FURTHER_PRICE = 0.01  # and to load each further one

Function = TypeVar("Function", bound=Callable[..., Any])
_helpers: list[Callable[..., Any]] = []


class Rent:
    """The time that one job has been interpreted for, and that all have."""

    total = 0.0

    def __init__(self) -> None:
        self._own = 0.0

    def is_too_high(self, seconds: float) -> bool:
        """Whether to compile a call that would take so long in Python."""
        self._own += seconds
        Rent.total += seconds
        return Rent.total >= PRICE and self._own >= min(PRICE, FURTHER_PRICE)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._rent = function, Rent()

    def for_job(self, seconds: float) -> Callable[..., Any]:
        """The form to use for a job that would take about so long in Python, at some 10^7 simple steps a second."""
        return self.compiled if self.pays_off(seconds) else self.interpreted

    def pays_off(self, seconds: float) -> bool:
        """Whether to use the compiled form for a job that would take about so long without it."""
        return self._rent.is_too_high(seconds)

    def interpreted(self, *arguments: Any) -> Any:
        return self._function(*map(plain, arguments))

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        return jit(self._function)


def kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)


def helper(function: Function) -> Function:
    """Marks a function that kernels call. Keep it in their file, since numba's cache watches only that."""
    _helpers.append(function)
    return function


@untimed()
def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba's form of a function. It runs without the interpreter lock, and compiling it uses up no time limit."""
    import numba.extending

    from pausecomp.basics.kernel_cache import KernelCache

    while _helpers:
        numba.extending.register_jitable(forceinline=True, _nrt=False)(_helpers.pop())
    # numba unpickles a cache before it sees that it is stale, so each version of a file gets a cache of its own.
    function.__qualname__ = f"{function.__name__}_{crc32(Path(function.__code__.co_filename).read_bytes()):x}"
    compiled = numba.njit(function, nogil=True, _nrt=False)
    with suppress(RuntimeError):  # neither the installation nor the user's cache folder can be written
        compiled._cache = KernelCache(function)
    compiled.compile = untimed()(compiled.compile)
    return compiled


def plain(argument: Any) -> Any:
    """Python indexes a memoryview several times faster than an array, and gets its own integers from it."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple):
        return type(argument)(*map(plain, argument))
    return int(argument) if isinstance(argument, np.integer) else argument
