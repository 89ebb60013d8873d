"""Formulas as a machine that reads one symbol at a time, written for Z3.

Its state is the number of symbols read, a counter for what is counted, and a shift register for what is looked back at.
Two programs mostly count the same things under other names, so formulas are merged from the inside out: one that is a
linear combination of earlier ones, as 1 or 0 and in every state, has that combination of their counters and registers.
Z3's models of earlier questions suggest the coefficients, and Z3 then proves them or gives one more model.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import z3
from numpy.typing import NDArray

from logic import Kind, Node, syntax, walk
from logic.regular import Automaton
from pausecomp.basics.limits import checkpoint
from pausecomp.equivalence.deadline import Deadline
from pausecomp.tools.prover.programs.linear import ONE, Forms, Linear, total
from pausecomp.tools.prover.programs.solver import Expression, Z3Solver

LONGEST_REGISTERS = 1000  # bits in all, beyond which no invariant is looked for
FARTHEST_SUM = 128  # up to this k, #[prev(P, k)] is #[P] less what P's register holds
_SHARE = 4  # one question gets the remaining time divided by this


@dataclass(eq=False)
class _Tracked:
    """A formula that is no combination of earlier ones."""

    holds: Expression
    earlier: Expression  # how often it held before this position
    back: dict[int, Expression] = field(default_factory=dict)  # whether it held so many positions back
    lags: "tuple[_Tracked, int] | None" = None  # it is another one, so many positions back


class StateVariable(NamedTuple):
    term: Expression
    first: Expression
    following: Expression


_Combination = list[tuple[int, _Tracked]]


class Counters:
    """`holds` is the root at a position from 1 on, in terms of the `symbol` there and the state before it."""

    def __init__(self, alphabet: Sequence[str], root: Node, deadline: Deadline) -> None:
        self._solver, self._codes = Z3Solver(), {s: code for code, s in enumerate(alphabet)}
        self._context, self._deadline = self._solver.context, deadline
        self._read, self.symbol = z3.Ints("read symbol", self._context)
        self._tracked = [_Tracked(z3.BoolVal(True, self._context), self._read)]
        self._facts: dict[int, Expression] = {}  # true at every position of every word
        self._samples: list[tuple[z3.ModelRef, list[bool]]] = []  # a state, and which tracked formulas hold in it
        self._combinations: dict[int, _Combination] = {}  # by the number of a formula that is kept alive below
        self._remainders: dict[int, Expression] = {}
        self.automata: list[StateVariable] = []
        self._formulas: dict[Node, Expression] = {}
        self._terms: dict[Node, Linear] = {}
        self.forms, self._counted = Forms(self._context), dict.fromkeys(self._tracked)
        self._know(z3.And(self._read >= 0, self.symbol >= 0, self.symbol < len(alphabet)))
        # Counting each symbol, and the rest, tells Z3 that the counts of symbols add up to the position.
        symbols = [node for node in walk([root]) if node.kind is Kind.SYMBOL]
        others = syntax.not_(syntax.or_(*symbols))
        self._translate(syntax.weighted_sum((1, syntax.count(x)) for x in (*symbols, others)))
        self._translate(root)
        self.holds = self._formulas[root]

    def _translate(self, root: Node) -> None:
        for node in walk([root], ChainMap(self._formulas, self._terms)):
            checkpoint()
            if node.is_formula:
                self._formulas[node] = self._formula(node)
            else:
                self._terms[node] = self._term(node)

    def find(self, *claims: Expression) -> z3.ModelRef | bool:
        """A state and a symbol for which the claims hold; False if there is none, and True if Z3 cannot tell."""
        return self._solver.find(self._deadline.remaining / _SHARE, *claims)

    @property
    def has_few_bits(self) -> bool:
        return sum(max(tracked.back, default=0) for tracked in self._tracked) <= LONGEST_REGISTERS

    def horn_clauses(self) -> str:
        """In SMT-LIB: there is an invariant of the state, under which the root never holds."""
        before, starts, after = zip(*self.counts(), *self.finite_variables(), strict=True)
        invariant = z3.Function("invariant", *(term.sort() for term in before), z3.BoolSort(self._context))
        reached = z3.And(invariant(*before), *self._facts.values())
        steps = [z3.Implies(reached, invariant(*after)), z3.Implies(z3.And(reached, self.holds), False)]
        remainders = [(term, z3.Int(f"remainder{period}", self._context)) for period, term in self._remainders.items()]
        bound = [*(z3.substitute(term, *remainders) for term in before), self.symbol]
        clauses = z3.Solver(ctx=self._context)
        clauses.add(invariant(*starts), *(z3.ForAll(bound, z3.substitute(step, *remainders)) for step in steps))
        return clauses.sexpr()

    def counts(self) -> Iterator[StateVariable]:
        for tracked in self._counted:
            yield StateVariable(
                tracked.earlier, z3.IntVal(0, self._context), tracked.earlier + z3.If(tracked.holds, 1, 0)
            )

    def finite_variables(self) -> Iterator[StateVariable]:
        """The rest of the state: the states of automata, the bits of the registers, and the position's remainders."""
        yield from self.automata
        for tracked in self._tracked:
            register = [self._back(tracked, k) for k in range(1, max(tracked.back, default=0) + 1)]
            for bit, newer in zip(register, [tracked.holds, *register], strict=False):
                yield StateVariable(bit, z3.BoolVal(False, self._context), newer)
        for period, term in self._remainders.items():
            yield StateVariable(term, z3.IntVal(1 % period, self._context), z3.If(term == period - 1, 0, term + 1))

    def _formula(self, node: Node) -> Expression:
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return z3.BoolVal(node.kind is Kind.TRUE, self._context)
            case Kind.SYMBOL:
                return self.symbol == self._codes[node.value]
            case Kind.MOD:
                period, remainder = node.value
                return self._remainders.setdefault(period, (self._read + 1) % period) == remainder
            case Kind.PREV:
                shifted = [(c, *_behind(x, node.value)) for c, x in self._combination(node.args[0])]
                held = total((c, self.forms.bit(self._back(x, distance))) for c, x, distance in shifted)
                self._know_bounds(held, self.forms.bit(self._back(self._tracked[0], node.value)))
                for _, x, distance in shifted:
                    self._merged(self._back(x, distance), (x, distance))
                return self.forms.compare(held, ">", {})
            case Kind.COMPARE:
                return self.forms.compare(self._terms[node.args[0]], node.value, self._terms[node.args[1]])
            case Kind.AUTOMATON:
                return self._automaton(node.value)
            case _:
                join = {Kind.NOT: z3.Not, Kind.AND: z3.And, Kind.OR: z3.Or}[node.kind]
                return join(*(self._formulas[arg] for arg in node.args))

    def _automaton(self, automaton: Automaton) -> Expression:
        state, zero = z3.Int(f"state{len(self.automata)}", self._context), z3.IntVal(0, self._context)
        tests = [
            z3.Or([self.symbol == self._codes[symbol] for symbol in automaton.symbols([column])])
            for column in range(automaton.targets.shape[1])
        ]

        def entry(table: NDArray[Any]) -> Expression:
            return z3.Sum([zero, *(z3.If(z3.And(state == q, tests[c]), table.item(q, c), 0) for q, c in _cells(table))])

        self.automata.append(StateVariable(state, zero, entry(automaton.targets)))
        return entry(automaton.accepts.astype(int)) == 1

    def _term(self, node: Node) -> Linear:
        forms, args = self.forms, [self._terms[arg] for arg in node.args if not arg.is_formula]
        match node.kind:
            case Kind.CONSTANT:
                return {ONE: node.value}
            case Kind.COUNT:
                combination = self._combination(node.args[0])
                earlier = total((c, self._earlier(tracked)) for c, tracked in combination)
                self._know_bounds(earlier, forms.of(self._read))
                return total([(1, earlier), (1, self._now(combination))])
            case Kind.SUM:
                return total(zip(node.value, args, strict=True))
            case Kind.CONDITIONAL if (gap := total([(1, args[0]), (-1, args[1])])).keys() <= {ONE}:
                return total([(1, args[1]), (gap.get(ONE, 0), self._now(self._combination(node.args[0])))])
            case Kind.CONDITIONAL:
                return forms.choice(self._formulas[node.args[0]], *args)
            case _:
                return reduce(partial(self._extreme, ">=" if node.kind is Kind.MAX else "<="), args)

    def _extreme(self, relation: str, left: Linear, right: Linear) -> Linear:
        return self.forms.choice(self.forms.compare(left, relation, right), left, right)

    def _earlier(self, tracked: _Tracked) -> Linear:
        if tracked.lags and tracked.lags[1] <= FARTHEST_SUM:
            ahead, distance = tracked.lags
            recent = (self.forms.bit(self._back(ahead, k)) for k in range(1, distance + 1))
            return total([(1, self._earlier(ahead)), *((-1, bit) for bit in recent)])
        self._counted[tracked] = None
        return self.forms.of(tracked.earlier)

    def _now(self, combination: _Combination) -> Linear:
        """1 where the formula holds, and 0 elsewhere."""
        return total((c, self.forms.bit(tracked.holds)) for c, tracked in combination)

    def _combination(self, formula: Node) -> _Combination:
        return self._merged(self._formulas[formula])

    def _merged(self, holds: Expression, lags: tuple[_Tracked, int] | None = None) -> _Combination:
        if holds.get_id() not in self._combinations:
            found = self._combine(holds) if self._samples or self._sample() else None
            self._combinations[holds.get_id()] = self._track(holds, lags) if found is None else found
        return self._combinations[holds.get_id()]

    def _combine(self, holds: Expression) -> _Combination | None:
        while True:
            checkpoint()
            table = np.array([row for _, row in self._samples], float)
            column = np.array([_is_true(model, holds) for model, _ in self._samples], float)
            # Where the samples leave several solutions, least squares would blend them and miss a copy or a negation.
            agrees = column == table.T
            alike = np.flatnonzero(agrees.all(1) | ~agrees.any(1))
            if len(alike):
                table[:, ~np.isin(np.arange(table.shape[1]), [0, alike[0]])] = 0
            factors = np.linalg.lstsq(table, column)[0].round()
            if (table @ factors != column).any():
                return None
            guess = [(int(c), tracked) for c, tracked in zip(factors, self._tracked, strict=True) if c]
            found = self._sample(z3.If(holds, 1, 0) != self.forms.expression(self._now(guess)))
            if not found:
                return guess if found is False else None

    def _sample(self, *claims: Expression) -> bool | None:
        """Adds a sample in which the claims hold, if there is one. None if Z3 cannot tell."""
        model = self.find(*claims)
        if isinstance(model, bool):
            return None if model else False
        self._samples.append((model, [_is_true(model, tracked.holds) for tracked in self._tracked]))
        return True

    def _track(self, holds: Expression, lags: tuple[_Tracked, int] | None) -> _Combination:
        self._tracked.append(_Tracked(holds, z3.Int(f"count{len(self._tracked)}", self._context), lags=lags))
        for model, row in self._samples:
            row.append(_is_true(model, holds))
        return [(1, self._tracked[-1])]

    def _know_bounds(self, form: Linear, most: Linear) -> None:
        self._know(z3.And(self.forms.compare(form, ">=", {}), self.forms.compare(form, "<=", most)))

    def _know(self, fact: Expression) -> None:
        """A sample that breaks the fact is no state of any word. It is drawn again, with the same truth values."""
        if fact.get_id() in self._facts:
            return
        self._facts[fact.get_id()] = fact
        self._solver.add(fact)
        samples, self._samples = self._samples, []
        for model, row in samples:
            if _is_true(model, fact):
                self._samples.append((model, row))
            else:
                checkpoint()
                self._sample(*(tracked.holds == value for tracked, value in zip(self._tracked, row, strict=True)))

    def _back(self, tracked: _Tracked, distance: int) -> Expression:
        if tracked is self._tracked[0]:
            return self.forms.compare(self.forms.of(self._read), ">=", {ONE: distance})
        return tracked.back.setdefault(distance, z3.Bool(f"{tracked.earlier}back{distance}", self._context))


def _cells(table: NDArray[Any]) -> Iterator[list[int]]:
    """The row and the column of each entry that is not 0."""
    for cell in np.argwhere(table).tolist():
        checkpoint()
        yield cell


def _behind(tracked: _Tracked, distance: int) -> tuple[_Tracked, int]:
    """Looking back twice is looking back once, by the sum."""
    return (tracked.lags[0], tracked.lags[1] + distance) if tracked.lags else (tracked, distance)


def _is_true(model: z3.ModelRef, formula: Expression) -> bool:
    """A variable that is newer than the model is 0 or false in it."""
    return z3.is_true(model.eval(formula, model_completion=True))
