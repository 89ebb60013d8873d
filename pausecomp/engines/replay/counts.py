"""A weighted count of literals, as one variable in place of the many addends of a sum.

A count with few values has a row of every table for each. One with 2^33 values, as in a comparator of 32 bits, has rows
only for *samples*: runs of three or more neighbouring values, with gaps between the runs. Every table over it must be a
straight line across each gap, and constant there if it becomes a literal. Where one is not, the gap is sampled more
closely and the plan is worked out again, so the samples close in on the few places where a ReLU or a clamp bends.

The samples suffice to see that. Each operation of fixed point adds or scales tables that are straight, and then rounds,
clamps or compares. Its result is straight across a gap if the two steps on either side equal the mean step in the gap.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic.fixed import SAFE
from pausecomp.engines.replay.budget import Budget
from pausecomp.engines.replay.calculator import Array
from pausecomp.engines.replay.gates import GateList

FEW_COUNTS, MOST_COUNTS = 1 << 12, 1 << 20  # values that are always listed, and that can be
MOST_SAMPLES = 1 << 13  # tables that need more bend everywhere, as a rounded mean does
PIECES = 32  # into which a gap is cut
RUN = np.arange(3)

Counts = NDArray[np.int64]
Weights = tuple[int, ...]


class Samples:
    """For each count, by its weights, the values that its tables have rows for."""

    def __init__(self, allowed: bool) -> None:
        self._allowed, self._taken = allowed, dict[Weights, Counts]()
        self.too_wide: dict[Weights, set[tuple[int, int]]] = defaultdict(set)  # gaps, by their ends

    def of(self, weights: Weights, budget: Budget) -> tuple[Counts, bool]:
        """The values in rising order, and whether they are only samples."""
        low, high = sum(w for w in weights if w < 0), sum(w for w in weights if w > 0)
        if high - low >= SAFE:
            raise Unsupported("a token's attention adds up numbers that are too large")
        ways = prod(times + 1 for times in Counter(weights).values())
        if min(ways, high - low) > FEW_COUNTS:
            taken = self._taken.setdefault(weights, np.concatenate([low + RUN, high - 2 + RUN]))
            if self._allowed and len(taken) <= MOST_SAMPLES:
                return taken, True
            if high - low < min(ways, MOST_COUNTS):
                return np.arange(low, high + 1), False
        return _sums(weights, budget), False

    def refine(self) -> bool:
        """Samples the gaps that were too wide, and says whether there were any."""
        too_wide, self.too_wide = self.too_wide, defaultdict(set)
        for weights, gaps in too_wide.items():
            starts = np.array([low + (high - low) * k // PIECES for low, high in gaps for k in range(PIECES)])
            self._taken[weights] = np.union1d(self._taken[weights], starts[:, None] + RUN)
        return bool(too_wide)


class LiteralCount:
    """Σ weight × literal. In state k it is `counts[k]`."""

    def __init__(
        self, literals: Sequence[int], weights: Weights, serial: int, samples: Samples, budget: Budget
    ) -> None:
        self._literals, self._weights, self._samples = literals, weights, samples
        self.counts, self.sampled = samples.of(weights, budget)
        self.size, self.serial = len(self.counts), serial
        self._gaps = np.flatnonzero(np.diff(self.counts) > 1) if self.sampled else np.zeros(0, dtype=np.intp)

    def among(self, gates: GateList, chosen: NDArray[np.bool_]) -> int:
        """The literal that holds in the chosen states."""
        changes = chosen[1:] != chosen[:-1]
        self._refuse(changes[self._gaps])
        steps = self.counts[1:][changes].tolist()
        reached = [*(gates.at_least(self._literals, self._weights, step) for step in steps), 0]
        between = (gates.all_of([start, end ^ 1]) for start, end in zip(reached[::2], reached[1::2], strict=False))
        return gates.any_of(between) ^ bool(chosen[0])

    def require_straight(self, table: Array) -> None:
        """`table` has this variable on its first axis."""
        rises = np.diff(table.reshape(self.size, -1) * 1, axis=0)
        widths = np.diff(self.counts)[self._gaps, None]
        beside = rises[self._gaps[:, None] + np.array([-2, -1, 1, 2])]
        bent = (rises[self._gaps] % widths != 0) | (beside != (rises[self._gaps] // widths)[:, None]).any(1)
        self._refuse(bent.any(1))

    def _refuse(self, which: NDArray[np.bool_]) -> None:
        for gap in self._gaps[which].tolist():
            self._samples.too_wide[self._weights].add((int(self.counts[gap]), int(self.counts[gap + 1])))


def _sums(weights: Weights, budget: Budget) -> Counts:
    """Every value of Σ weight × bit, in rising order."""
    sums = np.zeros(1, dtype=np.int64)
    for weight, left in zip(*np.unique(weights, return_counts=True), strict=True):
        piece = 1
        while left:  # pieces of 1, 2, 4, ... bits add up to every number of them
            budget.spend(len(sums))
            taken = min(piece, left)
            both = np.sort(np.concatenate([sums, sums + weight * taken]), kind="stable")
            sums, left, piece = both[np.diff(both, prepend=both[0] - 1) > 0], left - taken, 2 * piece
            if len(sums) > MOST_COUNTS:
                raise Unsupported(f"a token's attention takes more than {MOST_COUNTS:,} different values")
    return sums
