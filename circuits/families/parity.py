"""Parity in each of its shapes: one gate, two threshold levels, a tree, or ANDs and ORs of a given depth."""

from itertools import product
from typing import Literal

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from circuits.families.common import finish, power, start
from circuits.families.counting import odd, steps
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

# The parity of some inputs, not yet joined: the terms of an OR (or of an AND) for "even", and those for "odd".
Terms = tuple[list[Wire], list[Wire]]


def parity(n: int, depth: int | None = None, form: Literal["gate", "threshold", "tree"] = "gate") -> Circuit:
    if depth is not None:
        if form != "gate":
            raise InputError("parity: depth asks for a circuit of ANDs and ORs; give either depth or form")
        if depth < 2 <= n:
            raise InputError(f"parity: depth is {depth}; it must be at least 2")
        return _bounded_depth(n, depth)
    sizes = {"gate": n + 1, "threshold": n * (n + 1), "tree": 2 * n}
    if form not in sizes:
        raise InputError(f"parity: there is no form {form!r}; use gate, threshold or tree")
    builder = start(f"parity:{n}" if form == "gate" else f"parity:{n},form={form}", sizes[form])
    wires = builder.inputs("x", n)
    if form == "threshold":
        return finish(builder, odd(builder, steps(builder, wires)))
    return finish(builder, _tree(builder, wires) if form == "tree" else builder.xor(*wires))


def _tree(builder: CircuitBuilder, wires: list[Wire]) -> Wire:
    while len(wires) > 1:
        wires = [*map(builder.xor, wires[::2], wires[1::2]), *wires[len(wires) & -2 :]]
    return wires[0]


def _bounded_depth(n: int, depth: int) -> Circuit:
    """A tree of depth − 1 stages, DNFs and CNFs in turn, so that the top of each merges with the bottom of the next."""
    name = f"parity:{n},depth={depth}"
    check_limit("gates", n, name)
    counts = [n]
    size, terms = 2, 1
    for left in range(min(depth - 1, (n - 1).bit_length()), 0, -1):
        block = _root(counts[-1], left)
        size += counts[-1] * terms * power(2, block - (left == 1))
        terms = power(2, block - 1)
        counts.append(-(-counts[-1] // block))
    builder = start(name, size + terms)
    parts: list[Terms] = [([~wire], [wire]) for wire in builder.inputs("x", n)]
    for stage, count in enumerate(counts[1:]):
        blocks = [parts[index * len(parts) // count : (index + 1) * len(parts) // count] for index in range(count)]
        parts = [_stage(builder, block, dnf=stage % 2 == 0, only_odd=count == 1) for block in blocks]
    return finish(builder, (builder.and_ if len(counts) % 2 else builder.or_)(*parts[0][1]))


def _stage(builder: CircuitBuilder, block: list[Terms], dnf: bool, only_odd: bool) -> Terms:
    """A DNF has an AND for each assignment of the wanted parity; a CNF has an OR that excludes each of the others."""
    result: Terms = ([], [])
    for values in product((0, 1), repeat=len(block)):
        side = (sum(values) + (not dnf)) % 2
        if side or not only_odd:
            wires = [wire for part, value in zip(block, values, strict=True) for wire in part[value == dnf]]
            result[side].append(builder.and_(*wires) if dnf else builder.or_(*wires))
    return result


def _root(number: int, degree: int) -> int:
    """The root, rounded up."""
    low, high = 0, number
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if middle**degree >= number else (middle, high)
    return high
