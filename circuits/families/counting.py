"""Functions of the number of ones, in one or two levels of thresholds.

The first level holds the steps [sum ≥ s]. An interval of sums is the difference of two steps, so any set of sums is
one more threshold, with weights +1 and −1.
"""

from collections.abc import Sequence

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from circuits.families.common import require, start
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
    require("majority", 1, n=n)
    return _one_gate(f"majority:{n}", n, n // 2 + 1)


def threshold(n: int, k: int) -> Circuit:
    require("threshold", 1, n=n)
    require("threshold", 0, k=k)
    return _one_gate(f"threshold:{n},{k}", n, min(k, n + 1))


def _one_gate(name: str, n: int, k: int) -> Circuit:
    builder = start(name, n + 1)
    builder.output("y", builder.threshold(builder.inputs("x", n), k))
    return builder.build()


def exact(n: int, k: int) -> Circuit:
    require("exact", 1, n=n)
    require("exact", 0, k=k)
    builder = start(f"exact:{n},{k}", 2 * n + 2)
    x, k = builder.inputs("x", n), min(k, n + 1)
    builder.output("y", builder.threshold(x, k) & ~builder.threshold(x, k + 1))
    return builder.build()


def mod(n: int, m: int = 3, r: int = 0) -> Circuit:
    require("mod", 1, n=n)
    require("mod", 2, m=m)
    if not 0 <= r < m:
        raise InputError(f"mod: the remainder r is {r}; it must be from 0 to m − 1 = {m - 1}")
    builder = start(f"mod:{n},{m},{r}", (2 * (n // m) + 2) * (n + 1))
    x = builder.inputs("x", n)
    edges = [edge for count in range(r, n + 1, m) for edge in (count, count + 1) if 0 < edge <= n]
    inside = odd(builder, [builder.threshold(x, edge) for edge in edges])
    builder.output("y", inside if r else ~inside)
    return builder.build()


def popcount(n: int) -> Circuit:
    require("popcount", 1, n=n)
    builder = start(f"popcount:{n}", n * (n + 2))
    builder.outputs("y", digits(builder, steps(builder, builder.inputs("x", n))))
    return builder.build()


def sort(n: int) -> Circuit:
    require("sort", 1, n=n)
    builder = start(f"sort:{n}", n * max(n, 2))
    builder.outputs("y", reversed(steps(builder, builder.inputs("x", n))))
    return builder.build()


def inner_product(n: int) -> Circuit:
    require("inner-product", 1, n=n)
    builder = start(f"inner-product:{n}", n * (n + 3))
    products = [a & b for a, b in zip(builder.inputs("a", n), builder.inputs("b", n), strict=True)]
    builder.output("y", odd(builder, steps(builder, products)))
    return builder.build()
