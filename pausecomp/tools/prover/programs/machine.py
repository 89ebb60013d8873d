"""The counters of two programs, cut down to finitely many states.

No count matters by itself, only the linear forms that are compared. Each form is kept exactly within a window around
its thresholds, and an end of the window stands for everything beyond. A step back from an end may or may not leave it,
and both are followed. So the machine has every run that the programs have, and perhaps more.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import z3
from numpy.typing import NDArray

from pausecomp.basics.limits import checkpoint
from pausecomp.tools.prover.programs.counters import Counters, StateVariable
from pausecomp.tools.prover.programs.linear import ONE, Linear, total
from pausecomp.tools.prover.programs.solver import Expression

LARGEST = 2**30  # of any number, so that a state fits 32 bits and a product 64
MOST_OPERATIONS = 20_000
MOST_CELLS = 2**23  # of one step
States = NDArray[np.int64]  # (states, columns)


class TooManyStates(Exception):
    """The states cannot be listed."""


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *args: reduce(function, args)


_FUNCTIONS: dict[int, Callable[..., Any]] = {
    z3.Z3_OP_TRUE: partial(np.bool_, True),
    z3.Z3_OP_FALSE: partial(np.bool_, False),
    z3.Z3_OP_NOT: np.logical_not,
    z3.Z3_OP_AND: _folded(np.logical_and),
    z3.Z3_OP_OR: _folded(np.logical_or),
    z3.Z3_OP_ITE: np.where,
    z3.Z3_OP_EQ: np.equal,
    z3.Z3_OP_GE: np.greater_equal,
    z3.Z3_OP_LE: np.less_equal,
    z3.Z3_OP_ADD: _folded(np.add),
    z3.Z3_OP_MUL: _folded(np.multiply),
}


@dataclass
class _Coordinate:
    """A form, a bit or a remainder. The last two never reach an end of their window."""

    name: Expression  # the term that reads it
    meaning: Expression
    following: Expression
    first: int = 0
    low: int = -1
    high: int = LARGEST


class Machine:
    """Has a column only for what the root depends on."""

    def __init__(self, counters: Counters) -> None:
        self._counters, self._forms = counters, counters.forms
        self._counts = {variable.term.get_id(): variable for variable in counters.counts()}
        self._finite = {variable.term.get_id(): variable for variable in counters.finite_variables()}
        self._columns: dict[int, _Coordinate] = {}  # by the number of each one's name
        self._names: dict[tuple[tuple[int, int], ...], Expression] = {}  # those terms, for the forms
        self._operations: dict[int, tuple[Callable[..., Any], list[int]]] = {}  # operands first
        self._seen = {counters.symbol.get_id(): counters.symbol}
        self._roots = [counters.holds]
        for root in self._roots:  # grows with each new column
            self._compile(root)
        self._results = [root.get_id() for root in self._roots]
        self.start = np.array([[column.first for column in self._columns.values()]], np.int64)
        ends = [(column.low, column.high) for column in self._columns.values()]
        self._low, self._high = np.array([[_small(end) for end in pair] for pair in ends], np.int64).reshape(-1, 2).T
        self._guessed, self._margin = np.zeros(len(ends), np.bool_), 1

    @property
    def batch(self) -> int:
        """How many states to step at once."""
        return max(MOST_CELLS // 16 // (len(self._operations) + len(self._columns)), 1)

    def variables(self) -> tuple[list[StateVariable], list[StateVariable]]:
        """The finite variables and the forms, as whole numbers and in terms of the counters."""
        finite: list[StateVariable] = []
        forms: list[StateVariable] = []
        for key, column in self._columns.items():
            term, following = column.meaning, z3.substitute(column.following, (column.name, column.meaning))
            if z3.is_bool(term):
                term, following = z3.If(term, 1, 0), z3.If(following, 1, 0)
            variable = StateVariable(term, z3.IntVal(column.first, term.ctx), following)
            (finite if key in self._finite else forms).append(variable)
        return finite, forms

    def step(self, states: States, symbols: NDArray[np.int64]) -> tuple[NDArray[np.bool_], States, NDArray[np.intp]]:
        """Whether the root holds for each state and its symbol; the next states; and the row that each comes from."""
        values = dict(zip(self._columns, states.T, strict=True)) | {self._counters.symbol.get_id(): symbols}
        for key, (function, operands) in self._operations.items():
            values[key] = function(*[values[operand] for operand in operands])
        results = np.empty((len(states), len(self._results)), np.int64)
        for place, key in enumerate(self._results):
            results[:, place] = values[key]
        following, origins = np.clip(results[:, 1:], self._low, self._high), np.arange(len(states))
        # From an end, a form may stop anywhere short of where its step takes that end.
        doubts = (states - following) * ((states == self._low) | (states == self._high))
        for column in np.flatnonzero(doubts.any(0)):
            self._guessed[column], doubt = True, doubts[origins, column]
            ways = abs(doubt) + 1
            if ways.sum() * states.shape[1] > MOST_CELLS:
                raise TooManyStates
            rows = np.repeat(np.arange(len(ways)), ways)
            following, origins = following[rows], origins[rows]
            following[:, column] += np.sign(doubt)[rows] * (np.arange(len(rows)) - (ways.cumsum() - ways)[rows])
        return results[:, 0] > 0, following, origins

    def is_possible(self, state: Sequence[int], symbol: int) -> bool:
        """Whether the root can hold there. Forms such as a − b, b − c and a − c cannot have just any values."""
        claims = [self._counters.holds, self._counters.symbol == symbol]
        for column, value, low, high in zip(self._columns.values(), state, self._low, self._high, strict=True):
            term = column.meaning
            exact = term == (bool(value) if z3.is_bool(term) else value)
            claims.append(term <= value if value == low else term >= value if value == high else exact)
        return self._counters.find(*claims) is not False

    def widen(self) -> None:
        """The windows of the forms that have come back from an end."""
        self._low, self._high = self._low - self._margin * self._guessed, self._high + self._margin * self._guessed
        self._margin = _small(4 * self._margin) // 2

    # From Z3's terms to operations on arrays

    def _compile(self, root: Expression) -> None:
        stack: list[tuple[Expression, tuple[Callable[..., Any], list[int]] | None]] = [(root, None)]
        while stack:
            checkpoint()
            term, operation = stack.pop()
            key = term.get_id()
            if operation:
                self._operations[key] = operation
            elif key not in self._seen and key not in self._columns:
                self._seen[key] = term
                if len(self._seen) > MOST_OPERATIONS:
                    raise TooManyStates
                stack += self._entered(term, key)

    def _entered(self, term: Expression, key: int) -> Iterator[tuple[Expression, Any]]:
        """The term with its operation, and then the operands that must come before it."""
        if variable := self._finite.get(key):
            first = 0 if z3.is_bool(term) else variable.first.as_long()
            self._add_column(_Coordinate(term, term, variable.following, first))
            return
        function: Callable[..., Any]
        if z3.is_int_value(term):
            function, operands = partial(np.int64, _small(term.as_long())), []
        elif key in self._forms.atoms and (other := self._by_columns(self._forms.atoms[key])) is not None:
            function, operands = np.asarray, [other]
        else:
            function, operands = _FUNCTIONS[term.decl().kind()], term.children()
        yield term, (function, [operand.get_id() for operand in operands])
        yield from ((operand, None) for operand in operands)

    def _by_columns(self, form: Linear) -> Expression | None:
        """form ≥ 0, with its outermost choice split, or with a column for its counts. None if it has only bits."""
        forms = self._forms
        if choices := [key for key in forms.choices if key in form]:
            test, *branches = forms.choices[choices[-1]]
            rest = {key: c for key, c in form.items() if key != choices[-1]}
            cases = (total([(1, rest), (form[choices[-1]], branch)]) for branch in branches)
            return z3.If(test, *(forms.compare(case, ">=", {}) for case in cases))
        counted = sorted((key, c) for key, c in form.items() if key in self._counts)
        if not counted:
            return None
        factor = math.gcd(*(c for _, c in counted)) * (1 if counted[0][1] > 0 else -1)
        name = self._name(tuple((key, c // factor) for key, c in counted))
        rest = {key: c for key, c in form.items() if key not in self._counts}
        bits, constant = [c for key, c in rest.items() if key != ONE], rest.get(ONE, 0)
        column = self._columns[name.get_id()]
        # Where factor × column is the first of these or more the atom holds, and from the second down it fails.
        for end in (-constant - sum(c for c in bits if c < 0), -constant - sum(c for c in bits if c > 0) - 1):
            column.low, column.high = min(column.low, end // factor), max(column.high, -(-end // factor))
        return factor * name + forms.expression(rest) >= 0

    def _name(self, counted: tuple[tuple[int, int], ...]) -> Expression:
        if counted not in self._names:
            meaning = self._forms.expression(dict(counted))
            name = self._names[counted] = z3.Int(f"form{len(self._names)}", meaning.ctx)
            steps = [c * self._counts[key].following.arg(1) for key, c in counted]  # each is count + step
            self._add_column(_Coordinate(name, meaning, z3.Sum(name, *steps), high=1))
        return self._names[counted]

    def _add_column(self, column: _Coordinate) -> None:
        self._columns[column.name.get_id()] = column
        self._roots.append(column.following)


def _small(number: int) -> int:
    if abs(number) > LARGEST:
        raise TooManyStates
    return number
