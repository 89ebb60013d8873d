"""Breaks one gate at a time into pieces that a target accepts.

`top` builds everything under a source gate and returns its last gate unbuilt, so that the caller can give it a vertex
of its own. The helper gates under it are built by `signal`, which shares equal ones.
"""

from collections.abc import Callable, Sequence
from functools import cache

from circuits.circuit import Circuit, Cover, Op
from circuits.rewrite.adders import PartialSum, carry_save, minimal_sets, reaches
from circuits.rewrite.normal import (
    FALSE,
    Normal,
    NormalGate,
    Parity,
    all_of,
    any_of,
    at_least,
    negate,
    normalize,
    parity_of,
)
from pausecomp.basics.limits import check_limit

Fits = Callable[[tuple[int, ...], int], bool]

FEW_LITERALS = 6  # up to here an OR of at most 20 ANDs beats adders
SCANNED_WIDTHS = 32  # `fits` is not monotone in the fan-in, so small ones are tried one by one


class Expander:
    """`emit` appends a gate to the target and returns a literal equal to it; ORs of two are never split.

    `xor` says what an XOR becomes: "levels" as wide as fit, a "tree" of two-input ones, or a tree of "gates" that are
    emitted as `Parity`.
    """

    def __init__(self, source: Circuit, emit: Callable[[NormalGate], int], fits: Fits | None, xor: str):
        self._source = source
        self._emit = emit
        self._fits = cache(fits) if fits else None
        self._xor = xor
        self._shared: dict[NormalGate, int] = {}
        self._sums: dict[tuple[tuple[int, int], ...], PartialSum] = {}
        self._verdicts: dict[tuple[type, int], bool] = {}

    def top(self, vertex: int, op: int, fanins: Sequence[int]) -> NormalGate:
        """The last gate of a source vertex whose fan-ins have become the given literals."""
        if op == Op.COVER:
            return self._split(self._cover(self._source.covers[self._source.params[vertex]], fanins))
        if op == Op.THRESHOLD:
            weights = self._source.weights[self._source.wires(vertex)].tolist()
            return self._split(normalize(fanins, weights, int(self._source.params[vertex])))
        combine, negated = _SIMPLE[op]
        return self._split(combine(fanins, negated))

    def signal(self, gate: NormalGate) -> int:
        """A literal equal to the gate; `FALSE` or `TRUE` if it is constant."""
        if len(gate.literals) < 2:
            return (gate.literals[0] if gate.literals else FALSE) ^ gate.negated
        plain = Parity(gate.literals, False) if isinstance(gate, Parity) else negate(gate, gate.negated)
        if plain not in self._shared:
            last = self._split(plain)
            self._shared[plain] = self._emit(plain) if last is plain else self.signal(last)
        return self._shared[plain] ^ gate.negated

    def _split(self, gate: NormalGate) -> NormalGate:
        """The gate itself if the target accepts it, else the last gate of a subcircuit equal to it."""
        while len(gate.literals) > 1:
            if isinstance(gate, Parity):
                if not self._width_fits(Parity, len(gate.literals)):
                    gate = parity_of(self._narrow(Parity, parity_of, gate.literals), gate.negated)
                elif self._xor == "gates":
                    break
                else:
                    gate = negate(self._two_levels(gate.literals), gate.negated)
            elif gate.threshold == 1:
                if self._width_fits(Normal, len(gate.literals)):
                    break
                gate = any_of(self._narrow(Normal, any_of, gate.literals), gate.negated)
            elif self._fits is None or self._fits(tuple(sorted(gate.weights)), gate.threshold):
                break
            elif len(gate.literals) <= FEW_LITERALS:
                gate = self._any_cube(minimal_sets(gate), gate.negated)
            else:
                gate = self._add_and_compare(gate)
        return gate

    def _cover(self, cover: Cover, fanins: Sequence[int]) -> Normal:
        cubes = [
            [literal ^ (symbol == "0") for literal, symbol in zip(fanins, cube, strict=True) if symbol != "-"]
            for cube in cover.cubes
        ]
        return self._any_cube(cubes, not cover.value)

    def _any_cube(self, cubes: Sequence[Sequence[int]], negated: bool) -> Normal:
        if len(cubes) == 1:
            return all_of(cubes[0], negated)
        products = [gate for gate in dict.fromkeys(map(all_of, cubes)) if gate.literals or gate.negated]
        if len(products) == 1:
            return negate(products[0], negated)
        if not all(gate.literals for gate in products):
            return all_of((), negated)
        return any_of([self.signal(gate) for gate in products], negated)

    def _two_levels(self, literals: Sequence[int]) -> Normal:
        """With s ones, "at least j" for odd j and "fewer than j" for even j hold ⌊n/2⌋ + (s mod 2) times in all."""
        if len(literals) == 2:
            return all_of([self.signal(any_of(literals)), self.signal(all_of(literals, True))])
        steps = [self.signal(at_least(literals, count + 1)) ^ (count & 1) for count in range(len(literals))]
        return at_least(steps, len(literals) // 2 + 1)

    def _add_and_compare(self, gate: Normal) -> Normal:
        # A sum and the sum of the opposite literals determine each other, so one of them serves both.
        flip = bool(min(gate.literals) & 1)
        terms = tuple(sorted(zip([literal ^ flip for literal in gate.literals], gate.weights, strict=True)))
        if terms not in self._sums:
            self._check(f"a threshold of {len(terms):,} inputs", sum(weight.bit_count() for weight in gate.weights))
            self._sums[terms] = carry_save(self.signal, terms)
        threshold = sum(gate.weights) - gate.threshold + 1 if flip else gate.threshold
        return negate(reaches(self.signal, self._sums[terms], threshold), gate.negated != flip)

    def _narrow(self, kind: type, combine: Callable[[Sequence[int]], NormalGate], literals: Sequence[int]) -> list[int]:
        """One level of a tree of ORs or XORs, each as wide as fits."""
        pieces, start, width = [], 0, self._widest(kind, len(literals))
        if kind is Parity:
            self._check(f"an XOR of {len(literals):,} inputs", (len(literals) - width) * width)
        while start < len(literals):
            if start + width > len(literals):
                width = self._widest(kind, len(literals) - start)
            pieces.append(self.signal(combine(literals[start : start + width])))
            start += width
        return pieces

    def _widest(self, kind: type, most: int) -> int:
        low = next(width for width in range(min(most, SCANNED_WIDTHS), 0, -1) if self._width_fits(kind, width))
        high = most + 1 if low == SCANNED_WIDTHS else low + 1
        while high - low > 1:
            middle = min(2 * low, (low + high) // 2)
            low, high = (middle, high) if self._width_fits(kind, middle) else (low, middle)
        return low

    def _width_fits(self, kind: type, width: int) -> bool:
        """Whether an OR (`Normal`) of this many inputs is one gate, or an XOR (`Parity`) two levels."""
        if width <= 2:
            return True
        if (kind, width) not in self._verdicts:
            fit = self._levels_fit(width) if kind is Parity else self._count_fits(width, 1)
            self._verdicts[kind, width] = fit
        return self._verdicts[kind, width]

    def _levels_fit(self, width: int) -> bool:
        largest = (width + 1) // 2
        if self._xor != "levels" or not self._count_fits(width, largest):
            return False
        self._check(f"an XOR of {width:,} inputs in two levels", width * (width + 1))
        return all(self._count_fits(width, count) for count in range(largest - 1, 0, -1))

    def _count_fits(self, width: int, count: int) -> bool:
        return self._fits is None or self._fits((1,) * width, count)

    def _check(self, what: str, size: int) -> None:
        check_limit("gates", size, f"{self._source.name}: {what}")


_SIMPLE: dict[int, tuple[Callable[[Sequence[int], bool], NormalGate], bool]] = {
    Op.FALSE: (any_of, False),
    Op.TRUE: (any_of, True),
    Op.BUF: (any_of, False),
    Op.NOT: (any_of, True),
    Op.AND: (all_of, False),
    Op.NAND: (all_of, True),
    Op.OR: (any_of, False),
    Op.NOR: (any_of, True),
    Op.XOR: (parity_of, False),
    Op.XNOR: (parity_of, True),
}
