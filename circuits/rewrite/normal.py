"""Gates in normal form, as plain values that belong to no circuit yet.

No vertex occurs twice in a gate. A gate without literals is the constant `negated`, and a gate with one literal is
that literal, negated or not. The functions here accept `FALSE` and `TRUE` as literals and fold them away.
"""

from collections.abc import Iterable, Sequence
from math import gcd
from typing import NamedTuple

FALSE, TRUE = -2, -1  # the two literals of a vertex −1 that is always 0


class Normal(NamedTuple):
    """[Σ weight × literal ≥ threshold], or its negation. Weights lie between 1 and the threshold and are coprime."""

    literals: tuple[int, ...]
    weights: tuple[int, ...]
    threshold: int
    negated: bool


class Parity(NamedTuple):
    """The XOR of plain literals, or its negation."""

    literals: tuple[int, ...]
    negated: bool


NormalGate = Normal | Parity


def normalize(literals: Iterable[int], weights: Iterable[int], threshold: int) -> Normal:
    """[Σ weight × literal ≥ threshold], for weights of either sign, in the form with the smaller threshold.

    Negating a gate and all its literals turns θ into W − θ + 1. Where the two tie, the lowest literal is the plain
    one. Literals keep the order in which they first occur.
    """
    merged: dict[int, int] = {}
    for literal, weight in zip(literals, weights, strict=True):
        if literal & 1:  # w·¬x = w − w·x
            threshold, weight = threshold - weight, -weight
        merged[literal & -2] = merged.get(literal & -2, 0) + weight
    merged.pop(FALSE, None)
    threshold -= sum(weight for weight in merged.values() if weight < 0)
    kept = [literal ^ (weight < 0) for literal, weight in merged.items() if weight]
    sizes = [abs(weight) for weight in merged.values() if weight]
    if not 0 < threshold <= sum(sizes):
        return Normal((), (), 1, threshold <= 0)
    negated = False
    while True:
        opposite = sum(sizes) - threshold + 1
        if opposite < threshold or (opposite == threshold and (min(kept) & 1) != negated):
            threshold, negated = opposite, not negated
        if max(sizes) > threshold:
            sizes = [min(size, threshold) for size in sizes]
        elif (divisor := gcd(*sizes)) > 1:
            sizes, threshold = [size // divisor for size in sizes], -(-threshold // divisor)
        else:
            return Normal(tuple([literal ^ negated for literal in kept]), tuple(sizes), threshold, negated)


def at_least(literals: Sequence[int], count: int) -> Normal:
    return normalize(literals, [1] * len(literals), count)


def any_of(literals: Sequence[int], negated: bool = False) -> Normal:
    if len(literals) > 1 and len({literal >> 1 for literal in literals}) == len(literals) and min(literals) >= 0:
        return Normal(tuple(literals), (1,) * len(literals), 1, negated)
    return negate(at_least(list(dict.fromkeys(literals)), 1), negated)


def all_of(literals: Sequence[int], negated: bool = False) -> Normal:
    return any_of([literal ^ 1 for literal in literals], not negated)


def parity_of(literals: Iterable[int], negated: bool = False) -> Parity:
    odd: dict[int, bool] = {}
    for literal in literals:
        negated ^= bool(literal & 1)
        odd[literal & -2] = not odd.get(literal & -2)
    return Parity(tuple([literal for literal in odd if odd[literal] and literal != FALSE]), negated)


def negate(gate: Normal, negated: bool = True) -> Normal:
    return Normal(gate.literals, gate.weights, gate.threshold, not gate.negated) if negated else gate
