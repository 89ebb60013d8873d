"""A truth table as a sum of products. In row r of a table, variable k is bit k of r; a cube is as in `Cover`."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

Cubes = tuple[str, ...]


def irredundant_cubes(truth: NDArray[np.bool_]) -> Cubes:
    """Cubes that cover the true rows, from which no cube and no literal can be left out."""
    table = _as_integer(truth)
    return _between(table, table, len(truth).bit_length() - 1)[0]


def disjoint_cubes(truth: NDArray[np.bool_]) -> Cubes:
    """Few cubes, of which exactly one matches each true row and none a false one."""
    return _paths(_as_integer(truth), len(truth).bit_length() - 1)


def _as_integer(truth: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(truth, bitorder="little").tobytes(), "little")


def _ones(width: int) -> int:
    return (1 << (1 << width)) - 1


def _halves(table: int, width: int) -> tuple[int, int]:
    """The table where its last variable is 0, and where it is 1."""
    return table & _ones(width - 1), table >> (1 << width - 1)


@lru_cache(1 << 16)
def _between(least: int, most: int, width: int) -> tuple[Cubes, int]:
    """Minato and Morreale's cover of some function between two others, and that function."""
    if not least:
        return (), 0
    if most == _ones(width):
        return ("-" * width,), most
    (least_0, least_1), (most_0, most_1) = _halves(least, width), _halves(most, width)
    cubes_0, covered_0 = _between(least_0 & ~most_1, most_0, width - 1)
    cubes_1, covered_1 = _between(least_1 & ~most_0, most_1, width - 1)
    either, covered = _between(least_0 & ~covered_0 | least_1 & ~covered_1, most_0 & most_1, width - 1)
    cubes = [cube + symbol for symbol, part in zip("01-", (cubes_0, cubes_1, either), strict=True) for cube in part]
    return tuple(cubes), covered_0 | covered | (covered_1 | covered) << (1 << width - 1)


@lru_cache(1 << 16)
def _paths(table: int, width: int) -> Cubes:
    """The paths to 1 in a decision tree. Each variable is tried at the top, and the one with the fewest is taken."""
    if table in (0, _ones(width)):
        return ("-" * width,) if table else ()
    choices = []
    for k in range(width):
        low, high = (_cofactor(table, width, k, value) for value in (0, 1))
        parts = [("-", low)] if low == high else [("0", low), ("1", high)]
        choices.append([cube[:k] + symbol + cube[k:] for symbol, part in parts for cube in _paths(part, width - 1)])
        if low == high:
            return tuple(choices[-1])
    return min(map(tuple, choices), key=len)


def _cofactor(table: int, width: int, k: int, value: int) -> int:
    """The table of the other variables, where variable k has the value. Each later one moves down by one place."""
    table = table >> (value << k) & _rows_without(width, k)
    for place in range(k, width - 1):
        table = (table | table >> (1 << place)) & _rows_without(width, place + 1)
    return table


@cache
def _rows_without(width: int, k: int) -> int:
    """The table that is true where variable k is 0."""
    return _ones(width) // ((1 << (1 << k)) + 1)
