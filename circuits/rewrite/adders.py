"""A large threshold as a circuit of logarithmic depth: carry-save addition, then one comparison.

A sum is held as columns of literals, those of column k being worth 2^k. Every adder preserves the sum exactly, and
the comparison is right for all values of the bits it is given, so the two can be checked apart.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

from circuits.rewrite.normal import FALSE, TRUE, Normal, NormalGate, all_of, any_of, at_least, parity_of

PartialSum = list[list[int]]
Build = Callable[[NormalGate], int]  # builds a gate and gives its literal


def carry_save(signal: Build, terms: Sequence[tuple[int, int]]) -> PartialSum:
    """Σ weight × literal over the (literal, weight) terms, with at most two bits in each column."""
    places = range(max(weight for _, weight in terms).bit_length())
    columns = [[literal for literal, weight in terms if weight >> place & 1] for place in places]
    while (height := max(map(len, columns))) > 2:
        columns = _add_once(signal, columns, last=height == 3)
    return columns


def _add_once(signal: Build, columns: PartialSum, last: bool) -> PartialSum:
    """One level of a Wallace tree. The last level uses half adders too, or its carries would ripple."""
    result: PartialSum = []
    carries: list[int] = []
    for column in columns:
        used = 2 if last and carries and len(column) == 2 else len(column) - len(column) % 3
        groups = [column[start : start + 3] for start in range(0, used, 3)]
        result.append(column[used:] + carries + [signal(parity_of(group)) for group in groups])
        carries = [signal(at_least(group, 2)) for group in groups]
    return [*result, carries] if carries else result


def reaches(signal: Build, columns: PartialSum, threshold: int) -> Normal:
    """Whether the sum is at least `threshold`: whether adding 2^places − threshold to it overflows."""
    places = max(len(columns), threshold.bit_length())
    offset = (1 << places) - threshold
    triples = [
        [*(columns[place] if place < len(columns) else ()), TRUE if offset >> place & 1 else FALSE]
        for place in range(places)
    ]
    carries = [FALSE] + [signal(at_least(triple, 2)) for triple in triples]
    overflows = [carries[places]]
    propagates: list[int] = []
    lowest = next((place for place, carry in enumerate(carries) if carry != FALSE), places)
    for place in reversed(range(lowest, places)):
        pair = [signal(parity_of(triples[place])), carries[place]]
        overflows.append(signal(all_of(propagates + pair)))
        if place > lowest:
            propagates.append(signal(any_of(pair)))
    return any_of(overflows)


def minimal_sets(gate: Normal) -> list[list[int]]:
    """The sets of literals that reach the threshold with none to spare. There can be exponentially many."""
    terms = list(zip(gate.literals, gate.weights, strict=True))
    subsets = (dict(subset) for size in range(len(terms)) for subset in combinations(terms, size + 1))
    return [list(subset) for subset in subsets if 0 <= sum(subset.values()) - gate.threshold < min(subset.values())]
