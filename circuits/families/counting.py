"""Functions of the number of ones, in one or two levels of thresholds.

The first level holds the steps [sum ≥ s]. An interval of sums is the difference of two steps, so any set of sums is
one more threshold, with weights +1 and −1.
"""

from collections.abc import Sequence

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from circuits.families.common import finish, start
from pausecomp.basics.errors import InputError


def steps(builder: CircuitBuilder, wires: Sequence[Wire], weights: Sequence[int] | None = None) -> list[Wire]:
    """[sum ≥ s] for s = 1, 2, ... up to the largest sum."""
    largest = len(wires) if weights is None else sum(weights)
    return [builder.threshold(wires, count + 1, weights=weights) for count in range(largest)]


def odd(builder: CircuitBuilder, rising: Sequence[Wire]) -> Wire:
    """Whether an odd number of the steps, given in rising order, are 1."""
    if len(rising) == 1:
        return rising[0]
    return builder.threshold(rising, 1, weights=[-1 if index % 2 else 1 for index in range(len(rising))])


def digits(builder: CircuitBuilder, rising: Sequence[Wire]) -> list[Wire]:
    """A sum in binary, from all its steps."""
    return [odd(builder, rising[2**place - 1 :: 2**place]) for place in range(len(rising).bit_length())]


def majority(n: int) -> Circuit:
    return _one_gate(f"majority:{n}", n, n // 2 + 1)


def threshold(n: int, k: int) -> Circuit:
    return _one_gate(f"threshold:{n},{k}", n, min(k, n + 1))


def _one_gate(name: str, n: int, k: int) -> Circuit:
    builder = start(name, n + 1)
    return finish(builder, builder.threshold(builder.inputs("x", n), k))


def exact(n: int, k: int) -> Circuit:
    builder = start(f"exact:{n},{k}", 2 * n + 2)
    x, k = builder.inputs("x", n), min(k, n + 1)
    return finish(builder, builder.threshold(x, k) & ~builder.threshold(x, k + 1))


def mod(n: int, m: int = 3, r: int = 0) -> Circuit:
    if not 0 <= r < m:
        raise InputError(f"mod: the remainder r is {r}; it must be from 0 to m − 1 = {m - 1}")
    builder = start(f"mod:{n},{m},{r}", (2 * (n // m) + 2) * (n + 1))
    x = builder.inputs("x", n)
    edges = [edge for count in range(r, n + 1, m) for edge in (count, count + 1) if 0 < edge <= n]
    inside = odd(builder, [builder.threshold(x, edge) for edge in edges])
    return finish(builder, inside if r else ~inside)


def popcount(n: int) -> Circuit:
    builder = start(f"popcount:{n}", n * (n + 2))
    return finish(builder, digits(builder, steps(builder, builder.inputs("x", n))))


def sort(n: int) -> Circuit:
    builder = start(f"sort:{n}", n * max(n, 2))
    return finish(builder, reversed(steps(builder, builder.inputs("x", n))))


def inner_product(n: int) -> Circuit:
    builder = start(f"inner-product:{n}", n * (n + 3))
    products = [a & b for a, b in zip(builder.inputs("a", n), builder.inputs("b", n), strict=True)]
    return finish(builder, odd(builder, steps(builder, products)))
