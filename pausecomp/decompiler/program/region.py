"""Whether linear inequalities over counts can hold together: the simplex method, on integers and so exact.

Counts are relaxed to rationals. A region that is found empty therefore holds no word, which is all that is relied on.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.limits import checkpoint

Integers = NDArray[Any]  # of Python integers wherever int64 could overflow
SMALL = 2**31  # a pivot on entries below this stays within int64
GREEDY_PIVOTS = 100  # then Bland's rule takes over, which is slower but cannot cycle


@dataclass(frozen=True)
class Region:
    """A set of count vectors that is not empty, as a simplex dictionary.

    Each row of `table`, divided by `scale`, is a constant and a coefficient for each free variable. The first `forms`
    rows are the linear forms that inequalities speak of, and the others must not be negative. Setting the free
    variables to 0 gives a point of the region, its *witness*.
    """

    table: Integers
    scale: int
    forms: int
    free: tuple[int, ...]  # a number for each variable, for Bland's rule
    basic: tuple[int, ...]

    @classmethod
    def of(cls, constants: Integers, coefficients: NDArray[np.int64]) -> Self:
        """All counts from 0 up. constants: (forms,); coefficients: (counts, forms)."""
        distinct = np.unique(coefficients[coefficients.any(1)], axis=0)
        table = np.vstack([constants.astype(object), distinct.astype(object)]).T
        return cls(_compact(table), 1, len(table), tuple(range(len(distinct))), ())

    def witness(self, form: int) -> int:
        """The value of a form at the witness, times `scale`."""
        return int(self.table[form, 0])

    def keeping(self, forms: int) -> "Region":
        """The same region, with only its first forms."""
        return replace(self, table=np.delete(self.table, slice(forms, self.forms), axis=0), forms=forms)

    def require(self, weights: Mapping[int, int], constant: int, step: int = 1) -> "Region | None":
        """The part where constant + Σ weight × form ≥ 0, or None if there is none.

        `step` must divide that sum for all whole counts. Dividing by it keeps the numbers small.
        """
        row: Any = sum(weight * self.table[form].astype(object) for form, weight in weights.items())
        row[0] += constant * self.scale
        table, scale = np.concatenate([self.table, _compact(row // step)[None]]), self.scale
        free, basic = list(self.free), [*self.basic, len(self.free) + len(self.basic)]
        for pivots in count():
            checkpoint()
            values = table[self.forms :, 0].tolist()
            negative = [index for index, value in enumerate(values) if value < 0]
            if not negative:
                break
            greedy = pivots < GREEDY_PIVOTS
            leaving = min(negative, key=(values if greedy else basic).__getitem__)
            gains = table[self.forms + leaving, 1:].tolist()
            helpful = [index for index, gain in enumerate(gains) if gain > 0]
            if not helpful:
                return None
            entering = max(helpful, key=gains.__getitem__) if greedy else min(helpful, key=free.__getitem__)
            table, scale = _pivot(table, scale, self.forms + leaving, 1 + entering), gains[entering]
            basic[leaving], free[entering] = free[entering], basic[leaving]
        return Region(table, scale, self.forms, tuple(free), tuple(basic))


def _compact(numbers: Integers) -> Integers:
    return numbers.astype(np.int64) if np.abs(numbers).max(initial=0) < SMALL else numbers


def _pivot(table: Integers, scale: int, row: int, column: int) -> Integers:
    """Swap a basic and a free variable. The division leaves no remainder (Bareiss), and the pivot is the new scale."""
    if table.dtype != object and np.abs(table).max() >= SMALL:
        table = table.astype(object)
    result = (table * table[row, column] - table[:, column, None] * table[row]) // scale
    result[:, column], result[row] = table[:, column], -table[row]
    result[row, column] = scale
    return result
