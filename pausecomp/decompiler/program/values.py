"""What one channel of a whole-number model holds, as a function of the word up to a position from 1 on.

A value is a number for each symbol, plus multiples of formulas (which count as 1 or 0) and of hinges ReLU(z − t). Each
z is a *quantity*: a whole number with bounds, of which "it is at least t" is a formula. So a hinge is a sum of
formulas, one for each step, but it is spelled out only when needed: most hinges cancel all but one step of another.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from logic import Kind, Node, syntax
from logic.rewriting import some
from pausecomp.basics.limits import check_limit, checkpoint
from pausecomp.decompiler.program.formulas import among, comparison, negation

Weighted = list[tuple[int, Node]]
_ONE, _ZERO = syntax.constant(1), syntax.constant(0)


class Quantity(ABC):
    low: int
    high: int

    @abstractmethod
    def at_least(self, bound: int) -> Node:
        """For low < bound ≤ high."""


class Hinge(NamedTuple):
    quantity: Quantity
    start: int


class _Slope(NamedTuple):
    """From `start` to `end`, a value rises by `rise` with each step of the quantity."""

    start: int
    end: int
    rise: int


@dataclass(frozen=True)
class Value:
    by_symbol: tuple[int, ...]
    weights: Mapping[Node | Hinge, int]

    def __hash__(self) -> int:
        return hash((self.by_symbol, frozenset(self.weights.items())))

    @cached_property
    def slopes(self) -> dict[Quantity, list[_Slope]]:
        """Its hinges, summed for each quantity."""
        bends: dict[Quantity, list[tuple[int, int]]] = defaultdict(list)
        for atom, weight in self.weights.items():
            if isinstance(atom, Hinge):
                bends[atom.quantity].append((atom.start, weight))
        slopes = {}
        for quantity, found in bends.items():
            starts, weights = zip(*sorted(found), strict=True)
            pieces = zip(pairwise([*starts, quantity.high]), accumulate(weights), strict=True)
            slopes[quantity] = [_Slope(start, end, rise) for (start, end), rise in pieces if rise]
        return slopes

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """As if the symbol, the formulas and the quantities had nothing to do with each other."""
        parts: list[Sequence[int]] = [self.by_symbol]
        parts += [(0, weight) for atom, weight in self.weights.items() if isinstance(atom, Node)]
        parts += [[0, *accumulate(s.rise * (s.end - s.start) for s in slopes)] for slopes in self.slopes.values()]
        return sum(map(min, parts)), sum(map(max, parts))


class Values:
    """The operations on values over one alphabet. `what` names the work, for a refusal."""

    def __init__(self, alphabet: Sequence[str], what: str) -> None:
        self._alphabet, self._what, self._spent = alphabet, what, 0
        self._sums: dict[Value, _Sum] = {}

    def constant(self, number: int) -> Value:
        return Value((number,) * len(self._alphabet), {})

    def of_formula(self, formula: Node) -> Value:
        if formula.kind in (Kind.TRUE, Kind.FALSE):
            return self.constant(int(formula is syntax.TRUE))
        negated = formula.kind is Kind.NOT
        return Value(self.constant(int(negated)).by_symbol, {formula.args[0]: -1} if negated else {formula: 1})

    def of_quantity(self, quantity: Quantity, low: int, high: int) -> Value:
        """The quantity, clipped to a range within its own."""
        hinges = {Hinge(quantity, low): 1, Hinge(quantity, high): -1} if low < high else {}
        return Value(
            self.constant(low).by_symbol, {hinge: w for hinge, w in hinges.items() if hinge.start < quantity.high}
        )

    def sum(self, addends: Iterable[tuple[int, Value]], constant: int = 0) -> Value:
        checkpoint()
        by_symbol, weights = self.constant(constant).by_symbol, Counter[Node | Hinge]()
        for factor, value in addends:
            by_symbol = tuple(total + factor * own for total, own in zip(by_symbol, value.by_symbol, strict=True))
            for atom, weight in value.weights.items():
                weights[atom] += factor * weight
        return Value(by_symbol, {atom: weight for atom, weight in weights.items() if weight})

    def clip(self, value: Value, low: int, high: int) -> Value:
        least, most = value.bounds
        if low <= least and most <= high:
            return value
        if most <= low or high <= least or not value.weights:
            return Value(tuple(min(max(number, low), high) for number in self._any_of(value)), {})
        quantity, sign, shift = self._as_quantity(value)
        start, end = sorted(sign * (bound - shift) for bound in (low, high))
        return self.sum([(sign, self.of_quantity(quantity, max(start, quantity.low), min(end, quantity.high)))], shift)

    def settled(self, value: Value) -> Value:
        """The same value, with a single step as its formula, and an unclipped sum as its terms."""
        addends = [(1, value)]
        for quantity, slopes in value.slopes.items():
            (start, end, rise), *others = slopes
            if others:
                continue
            if isinstance(quantity, _Sum) and (start, end) == (quantity.low, quantity.high):
                plain = self.settled(quantity.value)
            elif end == start + 1:
                plain = self.sum([(1, self.of_formula(quantity.at_least(end)))], start)
            else:
                continue
            addends += [(-rise, self.of_quantity(quantity, start, end)), (rise, plain)]
        return self.sum(addends) if len(addends) > 1 else value

    def spelled(self, value: Value, base: int) -> Weighted:
        """The value less `base`, as multiples of formulas alone."""
        weights = Counter({atom: weight for atom, weight in value.weights.items() if isinstance(atom, Node)})
        for quantity, slopes in value.slopes.items():
            for start, end, rise in slopes:
                for bound in self.steps(start, end):
                    weights[quantity.at_least(bound)] += rise
        for number in sorted(set(value.by_symbol) - {base}, reverse=True):
            weights[among(self._alphabet, [own == number for own in value.by_symbol])] += number - base
        return [(weight, formula) for formula, weight in weights.items() if weight]

    def steps(self, start: int, end: int) -> Iterator[int]:
        """The whole numbers after `start` up to `end`, each of which will be a formula."""
        self._spent += end - start
        check_limit("cases", self._spent, self._what, "use smaller weights")
        for bound in range(start + 1, end + 1):
            checkpoint()
            yield bound

    def at_least(self, value: Value, bound: int) -> Node:
        low, high = value.bounds
        if not low < bound <= high:
            return syntax.TRUE if bound <= low else syntax.FALSE
        if not value.weights:
            return among(self._alphabet, [number >= bound for number in value.by_symbol])
        parts, needed = self._positive(value, bound)
        if all(weight >= needed for weight, _ in parts):
            return some(formula for _, formula in parts) if needed > 0 else syntax.TRUE
        opposites, spare = self._positive(self.sum([(-1, value)]), 1 - bound)
        if all(weight >= spare for weight, _ in opposites):
            return negation(some(formula for _, formula in opposites), in_place=False) if spare > 0 else syntax.FALSE
        return comparison([(weight, syntax.conditional(formula, _ONE, _ZERO)) for weight, formula in parts], -needed)

    def _positive(self, value: Value, bound: int) -> tuple[Weighted, int]:
        """The claim value ≥ bound, as Σ weight × formula ≥ needed with positive weights."""
        base = min(value.by_symbol)
        parts = self.spelled(value, base)
        needed = bound - base - sum(weight for weight, _ in parts if weight < 0)
        return [(abs(w), formula if w > 0 else negation(formula, in_place=False)) for w, formula in parts], needed

    def _any_of(self, value: Value) -> Sequence[int]:
        """For each symbol, a number that clips as the value does. It must be a table, or lie beyond one end."""
        return self.constant(value.bounds[0]).by_symbol if value.weights else value.by_symbol

    def _as_quantity(self, value: Value) -> tuple[Quantity, int, int]:
        """z, a sign and a shift, with value = sign × z + shift. Values that differ only in the last two share z."""
        shift, (atom, weight) = value.by_symbol[0], next(iter(value.weights.items()))
        alone = len(value.weights) == len(set(value.by_symbol)) == abs(weight) == 1
        if alone and isinstance(atom, Hinge) and atom.start == atom.quantity.low:
            return atom.quantity, weight, shift - weight * atom.start
        if opposite := self._sums.get(self.sum([(-1, value)], shift)):
            return opposite, -1, shift
        unshifted = self.sum([(1, value)], -shift)
        return self._sums.setdefault(unshifted, _Sum(self, unshifted)), 1, shift


class _Sum(Quantity):
    def __init__(self, values: Values, value: Value) -> None:
        self._values, self.value = values, value
        self.low, self.high = value.bounds
        self._formulas: dict[int, Node] = {}

    def at_least(self, bound: int) -> Node:
        if bound not in self._formulas:
            self._formulas[bound] = self._values.at_least(self.value, bound)
        return self._formulas[bound]
