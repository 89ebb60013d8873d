"""What counts say about the transitions of an automaton, and short formulas that tell sets of transitions apart.

Transition t is column t % columns of state t // columns. One more, the last, stands for the empty word.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.limits import checkpoint

Transitions = NDArray[np.intp]
_Bounds = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Counter:
    """Adds a weight for each transition that the word takes. With `first`, a Boolean: it has just counted its first."""

    depth: int  # the weights follow from the symbol and from counters of smaller depth
    transitions: Transitions  # those on which they must; elsewhere any of the weights may be added
    weights: NDArray[np.int64]  # for each of those
    low: _Bounds  # for every transition, bounds on the value at a position that takes it
    high: _Bounds
    first: bool = False


class Bound(NamedTuple):
    """sign × counter ≥ least"""

    counter: Counter
    sign: int
    least: int


class Cube(NamedTuple):
    """The bounds hold, and the symbol is in a column of those `needed`, or else in none of those `barred`."""

    bounds: list[Bound]
    needed: set[int]
    barred: set[int]


class Test(NamedTuple):
    """Holds where one of the cubes does, or if not `positive`, where none does."""

    cubes: list[Cube]
    positive: bool


class Evidence:
    def __init__(self, columns: NDArray[np.intp]) -> None:
        """`columns` has the column of each transition, and one past the last for the empty word."""
        self._columns = columns
        self.counters: list[Counter] = []  # by depth
        self._low = np.zeros((0, len(columns)))  # row 2k bounds counter k from below, and row 2k + 1 its negative
        self._merit = np.zeros(0)  # of each row; a `first` takes a further layer, so it is the last resort

    def add(self, counters: list[Counter]) -> None:
        self.counters += counters
        self._low = np.vstack([self._low, *(row for each in counters for row in (each.low, -each.high))])
        self._merit = np.repeat([1e-9 if each.first else 1 for each in self.counters], 2)

    def test(self, wanted: Transitions, others: Transitions, depth: int) -> Test | None:
        """True on `wanted` and false on `others`, from counters up to that depth; None if those cannot tell."""
        low = self._low[: 2 * sum(counter.depth <= depth for counter in self.counters)]
        if (cubes := self._cubes(low, wanted, others, len(wanted))) is None:
            return None
        opposite = self._cubes(low, others, wanted, len(cubes) + 1)
        if opposite is not None and _size(opposite) < _size(cubes):
            return Test(opposite, False)
        return Test(cubes, True)

    def _cubes(self, low: _Bounds, wanted: Transitions, others: Transitions, most: int) -> list[Cube] | None:
        """Each cube starts from a transition that is not covered yet, and is as wide as the others allow."""
        found: list[tuple[Cube, NDArray[np.bool_]]] = []
        columns, covers = self._columns, np.zeros(len(wanted), np.intp)
        while not covers.all():
            seed = wanted[covers.argmin()]
            least = self._bounds(low, seed, others[columns[others] == columns[seed]])
            if least is None or len(found) == most:
                return None
            rows, floors = np.array(list(least), np.intp), np.array(list(least.values()))[:, None]
            barred = columns[others[(-low[np.ix_(rows ^ 1, others)] >= floors).all(0)]]
            covered = (low[np.ix_(rows, wanted)] >= floors).all(0) & ~np.isin(columns[wanted], barred)
            bounds = [Bound(self.counters[row // 2], -1 if row % 2 else 1, least[row]) for row in sorted(least)]
            found.append((Cube(bounds, set(columns[wanted[covered]].tolist()), set(barred.tolist())), covered))
            covers += covered
        cubes = []
        for cube, covered in found:
            if (covers[covered] > 1).all():  # later cubes have made it needless
                covers -= covered
            else:
                cubes.append(cube)
        return cubes

    def _bounds(self, low: _Bounds, seed: int, rivals: Transitions) -> dict[int, int] | None:
        """Lower bounds, by row, which the seed meets and no rival can. Each is chosen to rule out most rivals."""
        checkpoint()
        high = -low[np.ix_(np.arange(len(low)) ^ 1, rivals)]
        least: dict[int, int] = {}
        while high.shape[1]:
            below = high < low[:, seed, None]
            if not below.any():
                return None
            row = int((below.sum(1) * self._merit[: len(low)]).argmax())
            least[row] = int(high[row, below[row]].max()) + 1
            high = high[:, ~below[row]]
        return least


def _size(cubes: list[Cube]) -> int:
    return sum(1 + 2 * len(cube.bounds) + bool(cube.barred) for cube in cubes)
