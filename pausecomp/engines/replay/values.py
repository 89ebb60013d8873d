"""Numbers that depend on the input, as tables over a few variables with finitely many states.

A sum of many such numbers has no small table. Where the order of its addends cannot matter, it depends only on one
weighted count of literals, and that count becomes a variable in their place. Variables are taken to be independent,
so a table may have rows that no input reaches, but it lacks none.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, count
from math import gcd, isfinite, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic.fixed import SAFE
from pausecomp.engines.replay.budget import Budget
from pausecomp.engines.replay.calculator import Array, Calculator, FloatCalculator, with_room
from pausecomp.engines.replay.counts import LiteralCount, Samples
from pausecomp.engines.replay.gates import GateList

MOST_ROWS = 1 << 22  # of a table
MOST_STATES = 1 << 12  # values of one channel of one token
MOST_ARGUMENTS = 8  # of a lookup gate
MOST_VARIABLES = 10  # of a table: a gate's arguments, and what the channel held before
MOST_ADDENDS = 300  # that are added up table by table

_serials = count()


class LiteralChoice:
    """Is in state k > 0 where `literals[k − 1]` holds, and otherwise in state 0."""

    def __init__(self, literals: Sequence[int]) -> None:
        self.literals, self.size, self.serial = literals, len(literals) + 1, next(_serials)

    def among(self, gates: GateList, chosen: NDArray[np.bool_]) -> int:
        first, *others = chosen.tolist()
        return gates.any_of(x for x, other in zip(self.literals, others, strict=True) if other != first) ^ first


Variable = LiteralChoice | LiteralCount


class Tabulated(NamedTuple):
    variables: tuple[Variable, ...]  # in the order of their making
    table: Array  # an axis for each

    def map(self, function: Callable[[Array], Array]) -> "Tabulated":
        return Tabulated(self.variables, np.asarray(function(self.table))).checked()

    def checked(self) -> "Tabulated":
        """Every result of an operation passes through here, since a count that is only sampled must see them all."""
        for axis, variable in enumerate(self.variables):
            if isinstance(variable, LiteralCount) and variable.sampled:
                variable.require_straight(np.moveaxis(self.table, axis, 0))
        return self

    def over(self, variables: Sequence[Variable]) -> Array:
        """The table, ready to be broadcast to that of more variables."""
        return self.table.reshape([variable.size if variable in self.variables else 1 for variable in variables])

    def squeezed(self) -> "Tabulated":
        """Without the variables that do not matter."""
        table = self.table
        kept: list[Variable] = []
        for variable in self.variables:
            by_state = table.reshape(prod(table.shape[: len(kept)]), variable.size, -1)
            if (by_state[:, 1:] != by_state[:, :1]).any():
                kept.append(variable)
            else:
                table = np.asarray(table.take(0, len(kept)))
        return Tabulated(tuple(kept), table)


def variables_of(values: Sequence[Tabulated]) -> list[Variable]:
    return sorted({variable for value in values for variable in value.variables}, key=lambda v: v.serial)


def rows_of(variables: Sequence[Variable]) -> int:
    return prod(variable.size for variable in variables)


class Algebra:
    """Computes with tabulated numbers, and adds the gates that this takes to those of a plan."""

    def __init__(self, calculator: Calculator, gates: GateList, samples: Samples, budget: Budget) -> None:
        self.calculator, self.gates, self._samples, self.budget = calculator, gates, samples, budget
        self._counts: dict[tuple[tuple[int, ...], ...], LiteralCount] = {}

    def combine(self, function: Callable[..., Array], *values: Tabulated) -> Tabulated:
        variables = variables_of(values)
        if len(variables) > MOST_VARIABLES or rows_of(variables) > MOST_ROWS:
            values = tuple(map(self.as_choice, values))
            variables = variables_of(values)
            if rows_of(variables) > MOST_ROWS:
                raise Unsupported("a token's state depends on too much at once")
        self.budget.spend(rows_of(variables))
        table = np.asarray(function(*(value.over(variables) for value in values)))
        return Tabulated(tuple(variables), table).checked()

    def total(self, addends: Sequence[Tabulated], tabulated: int) -> Tabulated:
        """A sum before its last clamp. If it has more than `tabulated` variables, it becomes a count where it can."""
        if len(addends) > MOST_ADDENDS or len(variables_of(addends)) > tabulated:
            addends = [self.as_choice(addend) if len(addend.variables) > 1 else addend for addend in addends]
            if (counted := self._counted(addends)) is not None:
                return counted
        return reduce(lambda total, addend: self.combine(self.calculator.accumulate, total, addend), addends)

    def as_choice(self, value: Tabulated) -> Tabulated:
        """The same as a constant, or over one choice whose states are its values in rising order."""
        value = value.squeezed()
        if not value.variables:
            return value
        distinct = np.unique(value.table)
        if len(distinct) > MOST_STATES or distinct[-1] != distinct[-1]:
            raise Unsupported(f"a token takes more than {MOST_STATES:,} different values, or overflows")
        self.budget.spend(len(distinct) * value.table.size)
        literals = [self.literal(Tabulated(value.variables, value.table == number)) for number in distinct[1:]]
        return Tabulated((LiteralChoice(literals),), distinct)

    def literal(self, test: Tabulated) -> int:
        """For a table of Booleans."""
        variables, table = test.squeezed()
        if len(variables) < 2:
            return variables[0].among(self.gates, table) if variables else int(table)
        if len(variables) <= MOST_ARGUMENTS and table.size == 1 << len(variables):
            truth = int.from_bytes(np.packbits(table.T.ravel(), bitorder="little").tobytes(), "little")
            return self.gates.lookup([variable.among(self.gates, _SECOND) for variable in variables], truth)
        axis = int(np.argmax(table.shape))
        others, by_state = variables[:axis] + variables[axis + 1 :], np.moveaxis(table, axis, 0)
        cases, case_of = np.unique(by_state, axis=0, return_inverse=True)
        self.budget.spend(10 * table.size)
        return self.gates.any_of(
            self.gates.all_of(
                [variables[axis].among(self.gates, case_of.ravel() == k), self.literal(Tabulated(others, x))]
            )
            for k, x in enumerate(cases)
            if x.any()
        )

    def _counted(self, addends: Sequence[Tabulated]) -> Tabulated | None:
        """The sum of values of at most one variable each, or None if their order matters or the counts are too many."""
        tables = [addend.table.ravel().tolist() for addend in addends]
        calculator, denominator = self.calculator, 1
        if isinstance(calculator, FloatCalculator):
            denominator, tables = _as_integers(tables)
        elif calculator.stepwise and _order_matters(tables, calculator.largest):
            return None
        base, gains = sum(table[0] for table in tables), dict[Variable, list[int]]()
        for addend, table in zip(addends, tables, strict=True):
            for variable in addend.variables:
                before = gains.get(variable) or [0] * len(table)
                gains[variable] = [gain + number - table[0] for gain, number in zip(before, table, strict=True)]
        gains = {variable: by_state for variable, by_state in gains.items() if any(by_state)}
        reach = abs(base) + sum(max(map(abs, by_state)) * len(by_state) for by_state in gains.values())
        variables: tuple[Variable, ...] = tuple(gains)
        if len(gains) < 2:
            totals = [base + gain for gain in gains[variables[0]]] if gains else base
            sums = np.array(totals, dtype=np.int64 if reach < SAFE else object)
        else:
            variable, unit = self._count(gains)
            variables, sums = (variable,), with_room(variable.counts, reach) * unit + base
        if isinstance(calculator, FloatCalculator):
            sums = np.asarray(with_room(sums, denominator) / denominator, np.float64)
        return Tabulated(variables, sums)

    def _count(self, gains: dict[Variable, list[int]]) -> tuple[LiteralCount, int]:
        """The count of which Σ gain is a multiple, and the factor. Sums that are proportional share their count."""
        literals, weights = [], []
        for variable in sorted(gains, key=lambda variable: variable.serial):
            if isinstance(variable, LiteralChoice):
                terms = [(x, gain) for x, gain in zip(variable.literals, gains[variable][1:], strict=True) if gain]
            else:
                by_state = np.array(gains[variable])
                terms = [(variable.among(self.gates, by_state == g), g) for g in sorted(set(gains[variable]) - {0})]
            literals += [literal for literal, _ in terms]
            weights += [gain for _, gain in terms]
        unit = gcd(*weights) * (1 if weights[0] > 0 else -1)
        key = tuple(literals), tuple(weight // unit for weight in weights)
        if key not in self._counts:
            self._counts[key] = LiteralCount(*key, next(_serials), self._samples, self.budget)
        return self._counts[key], unit


_SECOND = np.array([False, True])


def _order_matters(tables: list[list[int]], largest: int) -> bool:
    """Whether a stepwise sum might be clamped and then turn back."""
    lows, highs = [min(table) for table in tables], [max(table) for table in tables]
    for place, (low, high) in enumerate(zip(accumulate(lows), accumulate(highs), strict=True)):
        if max(high, -low) > largest:
            return min(lows[place:]) < 0 < max(highs[place:])
    return False


def _as_integers(tables: list[list[float]]) -> tuple[int, list[list[int]]]:
    """Floats as whole numbers over one common denominator, exactly."""
    if not all(isfinite(number) for table in tables for number in table):
        raise Unsupported("a token's state overflows")
    ratios = [[number.as_integer_ratio() for number in table] for table in tables]
    common = max(denominator for table in ratios for _, denominator in table)
    return common, [[numerator * (common // denominator) for numerator, denominator in table] for table in ratios]
