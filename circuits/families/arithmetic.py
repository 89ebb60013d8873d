"""Addition and multiplication, in constant depth and in the linear depth of the school methods.

A sum is held as columns of wires, those of column k being worth 2^k.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import xor

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from circuits.families.common import finish, start
from circuits.families.counting import digits, steps
from pausecomp.basics.limits import check_limit

Columns = Sequence[Sequence[Wire]]


def adder(n: int) -> Circuit:
    builder = start(f"adder:{n}", _lookahead_size(n))
    columns = list(zip(builder.inputs("a", n), builder.inputs("b", n), strict=True))
    return finish(builder, _lookahead(builder, [*columns, ()]))


def ripple_adder(n: int) -> Circuit:
    builder = start(f"ripple-adder:{n}", 10 * n)
    return finish(builder, _ripple(builder.inputs("a", n), builder.inputs("b", n)))


def sum_(n: int, bits: int | None = None) -> Circuit:
    bits = bits or n
    name = f"sum:{n},{bits}"
    check_limit("gates", n * bits, name)
    width = ((n << bits) - n).bit_length()
    builder = start(name, bits * n * (n + 2) + _add_columns_size(n, width))
    columns = list(zip(*(builder.inputs(f"x{index}", bits) for index in range(n)), strict=True))
    return finish(builder, _add_columns(builder, [*columns, *[()] * (width - bits)]))


def multiplier(n: int) -> Circuit:
    builder = start(f"multiplier:{n}", 2 * n**3 // 3 + 5 * n**2 + _add_columns_size(n, 2 * n))
    a, b = builder.inputs("a", n), builder.inputs("b", n)
    columns = [[a[i] & b[place - i] for i in range(n) if 0 <= place - i < n] for place in range(2 * n)]
    return finish(builder, _add_columns(builder, columns))


def array_multiplier(n: int) -> Circuit:
    builder = start(f"array-multiplier:{n}", 12 * n**2)
    a, b = builder.inputs("a", n), builder.inputs("b", n)
    total = [wire & b[0] for wire in a]
    for place in range(1, n):
        total[place:] = _ripple([wire & b[place] for wire in a], total[place:])
    return finish(builder, total if n > 1 else [*total, builder.constant(False)])


def _ripple(a: Sequence[Wire], b: Sequence[Wire]) -> list[Wire]:
    """a + b, one bit longer than a. b may be one bit shorter than a."""
    result: list[Wire] = []
    carry: list[Wire] = []
    for place, wire in enumerate(a):
        other, *third = [*b[place : place + 1], *carry]
        half, both = wire ^ other, wire & other
        result.append(half ^ third[0] if third else half)
        carry = [both | (half & third[0]) if third else both]
    return result + carry


def _lookahead(builder: CircuitBuilder, columns: Columns) -> list[Wire]:
    """The sum of columns of at most two wires. A carry arrives if a column makes one and all between pass it on.

    Any run of columns is two overlapping runs whose length is a power of two. Sharing those costs one level, and
    makes the size quadratic instead of cubic.
    """

    @cache
    def passes(first: int, length: int) -> Wire:
        if length > 1:
            return builder.and_(*(passes(place, 1) for place in range(first, first + length)))
        return builder.or_(*columns[first]) if len(columns[first]) > 1 else columns[first][0]

    def passing(first: int, end: int) -> list[Wire]:
        length = 1 << (end - first).bit_length() >> 1
        return [passes(place, length) for place in sorted({first, end - length})] if length else []

    result = []
    makers: list[int] = []
    for place, column in enumerate(columns):
        terms = [builder.and_(*columns[maker], *passing(maker + 1, place)) for maker in makers]
        wires = [*column, *([builder.or_(*terms)] if len(terms) > 1 else terms)]
        result.append(reduce(xor, wires) if wires else builder.constant(False))
        makers = [*makers, place] if len(column) == 2 else makers if column else []
    return result


def _lookahead_size(width: int) -> int:
    return 7 * width**2 // 2 + 9 * width


def _add_columns(builder: CircuitBuilder, columns: Columns) -> list[Wire]:
    """The sum of columns of any height h in constant depth, cut to as many bits as there are columns.

    Counting each column leaves about log h wires in each. The sum of a block of log log h of those columns is then
    short enough to reach into the next block only, which leaves two wires in each.
    """
    if max(map(len, columns)) > 2:
        columns = _add_blocks(builder, columns, 1)
    if (height := max(map(len, columns))) > 2:
        columns = _add_blocks(builder, columns, _block(height))
    return _lookahead(builder, columns)


def _block(height: int) -> int:
    """The fewest columns k for which height × (2^k − 1) has at most 2k digits."""
    return max(height - 2, 1).bit_length()


def _add_blocks(builder: CircuitBuilder, columns: Columns, block: int) -> Columns:
    result: list[list[Wire]] = [[] for _ in columns]
    for first in range(0, len(columns), block):
        wires = [wire for column in columns[first : first + block] for wire in column]
        weights = [2**place for place, column in enumerate(columns[first : first + block]) for _ in column]
        total = digits(builder, steps(builder, wires, weights)) if len(wires) > 1 else wires
        for column, wire in zip(result[first : first + len(total)], total, strict=False):
            column.append(wire)
    return result


def _add_columns_size(height: int, width: int) -> int:
    """The wires of `_add_columns` after it has counted each column."""
    height = height.bit_length()
    block = _block(height)
    return -(-width // block) * height * (2**block - 1) * (height * block + 2) + _lookahead_size(width)
