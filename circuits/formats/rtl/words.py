"""Verilog's operators on words, as gates. Both operands have the width of the result, unless it says otherwise."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import product, zip_longest
from typing import NamedTuple

from circuits.formats.rtl.graph import FALSE, TRUE, Bits, Graph
from pausecomp.basics.limits import check_limit

Columns = list[list[int]]  # column k holds bits of the weight 2^k

MOST_TERMS = 64  # in one tree of adders, which is built anew for each term
ADDER_GATES = 3  # at least: it has five, of which some may be shared


def constant(number: int, width: int) -> list[int]:
    return [digit & 1 for digit in f"{number % (1 << width):0{width}b}".encode()[::-1]]


def number_of(bits: Bits, signed: bool = False) -> int | None:
    """None unless every bit is a constant."""
    if max(bits) > TRUE:
        return None
    return int(bytes(bits[::-1]).hex()[1::2], 2) - ((signed and bits[-1]) << len(bits))


def resized(bits: Bits, width: int, signed: bool = False) -> list[int]:
    return [*bits[:width], *[bits[-1] if signed else FALSE] * (width - len(bits))]


def inverted(bits: Bits) -> list[int]:
    return [bit ^ 1 for bit in bits]


def _weighted(bits: Bits) -> list[tuple[int, int, bool]]:
    """Each bit after its place, and whether its weight is negative: the copies of a sign count as one such bit."""
    top = len(bits) - 1
    while top and bits[top - 1] == bits[-1]:
        top -= 1
    return [(place, bit, place == top < len(bits) - 1) for place, bit in enumerate(bits[: top + 1]) if bit != FALSE]


class _Sum(NamedTuple):
    bits: list[int]
    columns: Columns  # what was added up
    terms: int


class Words(Graph):
    """A sum that only feeds the next one joins its tree of adders, so that `a * b + c` ripples once and not twice."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self._sums: dict[int, _Sum] = {}  # by their lowest bits
        self._read: set[int] = set()

    def note_read(self, lowest: int) -> None:
        """A sum that is read twice from its variable is needed as it is."""
        if lowest in self._read:
            self._sums.pop(lowest, None)
        self._read.add(lowest)

    def choice(self, select: int, then: Bits, otherwise: Bits) -> list[int]:
        return [self.mux(select, a, b) for a, b in zip_longest(then, otherwise, fillvalue=FALSE)]

    def add(self, a: Bits, b: Bits, carry: int = FALSE) -> list[int]:
        if carry <= TRUE and (x := number_of(a)) is not None and (y := number_of(b)) is not None:
            return constant(x + y + carry, len(a))
        first, second = self._as_sum(a), self._as_sum(b)
        columns = [ours + theirs for ours, theirs in zip(first.columns, second.columns, strict=False)]
        columns[0].append(carry)
        return self.sum(columns[: len(a)], first.terms + second.terms)

    def _as_sum(self, bits: Bits) -> _Sum:
        known = self._sums.pop(bits[0], None)
        if known and known.bits[: len(bits)] == bits and known.terms < MOST_TERMS:
            return known
        return _Sum([], [[bit] for bit in bits], 1)

    def sum(self, given: Columns, terms: int = 1) -> list[int]:
        """Dadda's rounds of adders cut the columns' height to ..., 6, 4, 3, 2. The lowest keeps a carry besides."""
        columns, heights = [[bit for bit in column if bit != FALSE] for column in given], [2]
        carry = columns[0].pop() if len(columns[0]) > 2 else FALSE
        while heights[-1] < max(map(len, columns)):
            heights.append(heights[-1] * 3 // 2)
        for height in reversed(heights[:-1]):
            carries: list[int] = []
            for column in columns:
                made, carries = carries, []
                while (excess := len(column) + len(made) - height) > 0:
                    a, b, c = column.pop(0), column.pop(0), column.pop(0) if excess > 1 else FALSE
                    made.append(self.xor(odd := self.xor(a, b), c))
                    carries.append(self.or_(self.and_(a, b), self.and_(odd, c)))
                column += made
        first, second = zip(*(resized(column, 2) for column in columns), strict=True)
        differ = list(map(self.xor, first, second))
        bits = list(
            map(self.xor, differ, self._carries([carry, *map(self.and_, first[:-1], second)], [FALSE, *differ[:-1]]))
        )
        self._sums[bits[0]] = _Sum(bits, given, terms)
        return bits

    def _carries(self, generates: Bits, propagates: Bits) -> list[int]:
        """The carry out of each place, by Brent and Kung's tree: solve for pairs of places, then fill in the rest."""
        carries, places = list(generates), range(1, len(generates), 2)
        if places:
            carries[1::2] = self._carries(
                [self.or_(generates[k], self.and_(propagates[k], generates[k - 1])) for k in places],
                [self.and_(propagates[k], propagates[k - 1]) for k in places],
            )
        for k in range(2, len(carries), 2):
            carries[k] = self.or_(generates[k], self.and_(propagates[k], carries[k - 1]))
        return carries

    def subtract(self, a: Bits, b: Bits) -> list[int]:
        return self.add(a, inverted(b), TRUE)

    def negated_if(self, negative: int, bits: Bits) -> list[int]:
        return self.add([self.xor(bit, negative) for bit in bits], [FALSE] * len(bits), negative)

    def less(self, a: Bits, b: Bits, signed: bool = False) -> int:
        if signed:
            a, b = [*a[:-1], b[-1]], [*b[:-1], a[-1]]
        if (x := number_of(a)) is not None and (y := number_of(b)) is not None:
            return int(x < y)
        return self._carries(list(map(self.and_, inverted(a), b)), list(map(self.or_, inverted(a), b)))[-1]

    def expect(self, gates: int) -> None:
        """Refuse what is huge before it is built."""
        check_limit("gates", len(self.nodes) + gates, self.what)

    def multiply(self, a: Bits, b: Bits) -> list[int]:
        if (x := number_of(a)) is not None and (y := number_of(b)) is not None:
            return constant(x * y, len(a))
        columns, offset = [list[int]() for _ in a], 0
        first, second = _weighted(a), _weighted(b)
        self.expect(ADDER_GATES * sum(bisect_left(second, (len(a) - place,)) for place, _, _ in first))
        for (i, x, is_x_negative), (j, y, is_y_negative) in product(first, second):
            if i + j < len(a):  # −p is the negation of p, less 1
                is_negative = is_x_negative != is_y_negative
                columns[i + j].append(self.and_(x, y) ^ is_negative)
                offset -= is_negative << i + j
        return self.sum([[bit, *column] for bit, column in zip(constant(offset, len(a)), columns, strict=True)])

    def divide(self, a: Bits, b: Bits, signed: bool) -> tuple[list[int], list[int]]:
        """The quotient, rounded toward 0, and the remainder, by long division. The divisor must not be 0."""
        if signed:
            quotient, rest = self.divide(self.negated_if(a[-1], a), self.negated_if(b[-1], b), False)
            return self.negated_if(self.xor(a[-1], b[-1]), quotient), self.negated_if(a[-1], rest)
        if (x := number_of(a)) is not None and (y := number_of(b)):
            return constant(x // y, len(a)), constant(x % y, len(a))
        width = 1 + max((place for place, bit in enumerate(b) if bit != FALSE), default=0)
        self.expect(ADDER_GATES * sum(bit != FALSE for bit in a) * width // 2)
        quotient, rest = [], [FALSE] * width
        for bit in reversed(a):
            *difference, borrow = self.subtract([bit, *rest, FALSE], resized(b, width + 2))
            quotient.append(borrow ^ 1)
            rest = self.choice(borrow, [bit, *rest[:-1]], difference[:-1])
        return quotient[::-1], resized(rest, len(a))

    def power(self, base: Bits, exponent: Bits) -> list[int]:
        """The exponent is unsigned, and has any width."""
        result = constant(1, len(base))
        for place, bit in enumerate(exponent):
            if bit != FALSE:
                result = self.choice(bit, self.multiply(result, base), result)
            if any(exponent[place + 1 :]):
                base = self.multiply(base, base)
        return result

    def shifted_down(self, bits: Bits, amount: Bits, fill: int = FALSE) -> list[int]:
        """The amount is unsigned, and has any width."""
        stages = (len(bits) - 1).bit_length()
        for stage, select in enumerate(amount[:stages]):
            if select != FALSE:
                bits = self.choice(select, [*bits[1 << stage :], *[fill] * (1 << stage)], bits)
        return self.choice(self.any(amount[stages:]), [fill] * len(bits), bits)

    def expect_port(self, index: Bits, valid: range, width: int) -> None:
        """Each bit that the index can reach takes a multiplexer, and a state or another source of its value."""
        self.expect(2 * width * min(len(valid), 1 << len({bit >> 1 for bit in index} - {0})))

    def look_up(self, index: Bits, valid: range, word: Callable[[int], Bits], low: int) -> tuple[int, Bits]:
        """Whether `low` + the unsigned index is valid, and if so, its word."""
        if low >= valid.stop or low + (1 << len(index)) <= valid.start:
            return FALSE, ()
        if (number := number_of([*index, FALSE])) is not None:
            return (TRUE, word(low + number)) if low + number in valid else (FALSE, ())
        *rest, top = index
        in_high, high = self.look_up(rest, valid, word, low + (1 << len(rest))) if top != FALSE else (FALSE, ())
        in_low, lower = self.look_up(rest, valid, word, low) if top != TRUE else (FALSE, ())
        return self.mux(top, in_high, in_low), self.choice(top, high, lower) if high and lower else high or lower

    def decode(self, index: Bits, valid: range, when: int, low: int) -> Iterator[tuple[int, int]]:
        """Each valid number that `low` + the unsigned index can be, after the condition under which it is."""
        if when == FALSE or low >= valid.stop or low + (1 << len(index)) <= valid.start:
            return
        if (number := number_of([*index, FALSE])) is not None:
            yield from [(when, low + number)] * (low + number in valid)
            return
        *rest, top = index
        yield from self.decode(rest, valid, self.and_(when, top ^ 1), low)
        yield from self.decode(rest, valid, self.and_(when, top), low + (1 << len(rest)))
