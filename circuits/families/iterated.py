"""One step taken n times, where no way is known to do without the depth: the usual tests of serial computation."""

import itertools
from collections.abc import Sequence
from functools import partial, reduce
from typing import Literal

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from circuits.families.common import finish, start
from pausecomp.basics.errors import InputError

POINTS = range(5)
PERMUTATIONS = list(itertools.permutations(POINTS))  # in lexicographic order; a permutation's number is its place here
NUMBER_BITS = 7
Matrix = list[list[Wire]]  # entry [i][j] is 1 if the permutation sends i to j


def permutations(n: int, form: Literal["serial", "tree"] = "serial") -> Circuit:
    """The number of the permutation that applies p0, then p1, and so on. The numbers 120 to 127 are the identity."""
    if form not in ("serial", "tree"):
        raise InputError(f"permutations: there is no form {form!r:.40}; use serial or tree")
    builder = start(f"permutations:{n},form={form}", 1400 * n + 600)
    numbers = [builder.inputs(f"p{index}", NUMBER_BITS) for index in range(n)]
    matrices = [_matrix(builder, number) for number in numbers]
    product = reduce(partial(_then, builder), matrices) if form == "serial" else _balanced(builder, matrices)
    # Four images settle the fifth.
    is_each = [builder.and_(*(product[i][images[i]] for i in POINTS[:-1])) for images in PERMUTATIONS]
    return finish(builder, _encode(builder, is_each, range(len(PERMUTATIONS)), NUMBER_BITS))


def _matrix(builder: CircuitBuilder, number: Sequence[Wire]) -> Matrix:
    low, high = _decode(builder, number[:3]), _decode(builder, number[3:])
    is_each = [high[k // 8] & low[k % 8] for k in range(len(PERMUTATIONS))]
    cases = [*zip(is_each, PERMUTATIONS, strict=True), (high[-1], PERMUTATIONS[0])]
    return [[builder.or_(*(wire for wire, images in cases if images[i] == j)) for j in POINTS] for i in POINTS]


def _then(builder: CircuitBuilder, first: Matrix, second: Matrix) -> Matrix:
    return [[builder.or_(*(first[i][k] & second[k][j] for k in POINTS)) for j in POINTS] for i in POINTS]


def _balanced(builder: CircuitBuilder, matrices: Sequence[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    half = len(matrices) // 2
    return _then(builder, _balanced(builder, matrices[:half]), _balanced(builder, matrices[half:]))


def squaring(n: int, p: int = 59) -> Circuit:
    """x^(2^n) modulo p, by n squarings in a row, each of which is a table."""
    bits = (p - 1).bit_length()
    builder = start(f"squaring:{n},{p}", 2 * n * (bits << bits) + bits)
    x, squares = builder.inputs("x", bits), [value * value % p for value in range(1 << bits)]
    for _ in range(n):
        x = _encode(builder, _decode(builder, x), squares, bits)
    return finish(builder, x)


def _decode(builder: CircuitBuilder, number: Sequence[Wire]) -> list[Wire]:
    """[number = k] for k = 0, 1, ..."""
    return [
        builder.and_(*(wire if k >> place & 1 else ~wire for place, wire in enumerate(number)))
        for k in range(1 << len(number))
    ]


def _encode(builder: CircuitBuilder, cases: Sequence[Wire], values: Sequence[int], bits: int) -> list[Wire]:
    """In binary, the value of the one case that holds."""
    chosen = ([wire for wire, value in zip(cases, values, strict=True) if value >> place & 1] for place in range(bits))
    return [builder.or_(*wires) if wires else builder.constant(False) for wires in chosen]
