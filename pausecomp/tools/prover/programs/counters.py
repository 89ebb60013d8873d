"""Formulas as a machine that reads one symbol at a time, written for Z3.

Its state is the number of symbols read, a counter for what is counted, and a shift register for what is looked back at.
Two programs mostly count the same things under other names, so formulas are merged from the inside out: one that is a
linear combination of earlier ones, as 1 or 0 and in every state, has that combination of their counters and registers.
Z3's models of earlier questions suggest the coefficients, and Z3 then proves them or gives one more model.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import z3

from logic import Kind, Node, syntax, walk
from pausecomp.basics.limits import checkpoint
from pausecomp.tools.prover.deadline import Deadline
from pausecomp.tools.prover.programs.linear import ONE, Expression, Forms, Linear, total

LONGEST_REGISTERS = 1000  # bits in all, beyond which no invariant is looked for
_SHARE = 4  # one question gets the remaining time divided by this
_MOST_MILLISECONDS = 2**32 - 2


@dataclass(eq=False)
class _Tracked:
    """A formula that is no combination of earlier ones."""

    holds: Expression
    earlier: Expression  # how often it held before this position
    back: dict[int, Expression] = field(default_factory=dict)  # whether it held so many positions back


_Combination = list[tuple[int, _Tracked]]


class Counters:
    """`value` gives a node at a position from 1 on, in terms of the symbol there and the state before it."""

    def __init__(self, alphabet: Sequence[str], root: Node, deadline: Deadline) -> None:
        self._context, self._deadline = z3.Context(), deadline
        self._solver, self._codes = z3.SimpleSolver(ctx=self._context), {s: code for code, s in enumerate(alphabet)}
        self.read, self.symbol = z3.Ints("read symbol", self._context)
        self._tracked = [_Tracked(z3.BoolVal(True, self._context), self.read)]
        self._facts: dict[int, Expression] = {}  # true at every position of every word
        self._samples: list[tuple[z3.ModelRef, list[bool]]] = []  # a state, and which tracked formulas hold in it
        self._combinations: dict[Node, _Combination] = {}
        self._remainders: dict[int, Expression] = {}
        self._formulas: dict[Node, Expression] = {}
        self._terms: dict[Node, Linear] = {}
        self._forms, self._counted = Forms(self._context), dict.fromkeys(self._tracked)
        self._know(z3.And(self.read >= 0, self.symbol >= 0, self.symbol < len(alphabet)))
        # Counting each symbol, and the rest, tells Z3 that the counts of symbols add up to the position.
        symbols = [node for node in walk([root]) if node.kind is Kind.SYMBOL]
        self.value(syntax.weighted_sum((1, syntax.count(x)) for x in (*symbols, syntax.not_(syntax.or_(*symbols)))))
        self.holds = self.value(root)

    def value(self, root: Node) -> Expression:
        for node in walk([root], ChainMap(self._formulas, self._terms)):
            checkpoint()
            if node.is_formula:
                self._formulas[node] = self._formula(node)
            else:
                self._terms[node] = self._term(node)
        return self._formulas[root] if root.is_formula else self._forms.expression(self._terms[root])

    def find(self, *claims: Expression) -> z3.ModelRef | bool:
        """A state and a symbol for which the claims hold; False if there is none, and True if Z3 cannot tell."""
        self._solver.set(timeout=int(min(max(1000 * self._deadline.remaining / _SHARE, 1), _MOST_MILLISECONDS)))
        self._solver.push()
        self._solver.add(*claims)
        answer = self._solver.check()
        if answer == z3.unknown and "keyboard" in self._solver.reason_unknown():
            raise KeyboardInterrupt  # Z3 takes the signal for itself
        found = self._solver.model() if answer == z3.sat else answer == z3.unknown
        self._solver.pop()
        return found

    def horn_clauses(self) -> str | None:
        """In SMT-LIB: there is an invariant of the state, under which the root never holds."""
        if sum(max(tracked.back, default=0) for tracked in self._tracked) > LONGEST_REGISTERS:
            return None
        before, starts, after = zip(*self._state(), strict=True)
        invariant = z3.Function("invariant", *(variable.sort() for variable in before), z3.BoolSort(self._context))
        reached = z3.And(invariant(*before), *self._facts.values())
        steps = [z3.Implies(reached, invariant(*after)), z3.Implies(z3.And(reached, self.holds), False)]
        remainders = [(term, self._remainder(period)) for period, term in self._remainders.items()]
        clauses = z3.Solver(ctx=self._context)
        clauses.add(invariant(*starts))
        clauses.add(*(z3.ForAll([*before, self.symbol], z3.substitute(step, *remainders)) for step in steps))
        return clauses.sexpr()

    def _state(self) -> Iterator[tuple[Expression, Expression, Expression]]:
        """Each variable, with its first value and its next."""
        for tracked in self._counted:
            yield tracked.earlier, z3.IntVal(0, self._context), tracked.earlier + z3.If(tracked.holds, 1, 0)
        for tracked in self._tracked:
            distances = range(1, max(tracked.back, default=0) + 1)
            register = [self._back(tracked, distance) for distance in distances]
            for bit, newer in zip(register, [tracked.holds, *register], strict=False):
                yield bit, z3.BoolVal(False, self._context), newer
        for period in self._remainders:
            remainder = self._remainder(period)
            yield remainder, z3.IntVal(1 % period, self._context), z3.If(remainder == period - 1, 0, remainder + 1)

    def _formula(self, node: Node) -> Expression:
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return z3.BoolVal(node.kind is Kind.TRUE, self._context)
            case Kind.SYMBOL:
                return self.symbol == self._codes[node.value]
            case Kind.MOD:
                period, remainder = node.value
                return self._remainders.setdefault(period, (self.read + 1) % period) == remainder
            case Kind.PREV:
                held = total(
                    (c, self._forms.bit(self._back(x, node.value))) for c, x in self._combination(node.args[0])
                )
                self._know_bounds(held, self._forms.bit(self.read >= node.value))
                return self._forms.compare(held, ">", {})
            case Kind.COMPARE:
                return self._forms.compare(self._terms[node.args[0]], node.value, self._terms[node.args[1]])
            case _:
                join = {Kind.NOT: z3.Not, Kind.AND: z3.And, Kind.OR: z3.Or}[node.kind]
                return join(*(self._formulas[arg] for arg in node.args))

    def _term(self, node: Node) -> Linear:
        forms, args = self._forms, [self._terms[arg] for arg in node.args if not arg.is_formula]
        match node.kind:
            case Kind.CONSTANT:
                return {ONE: node.value}
            case Kind.COUNT:
                combination = self._combination(node.args[0])
                self._counted.update(dict.fromkeys(tracked for _, tracked in combination))
                earlier = total((c, forms.of(tracked.earlier)) for c, tracked in combination)
                self._know_bounds(earlier, forms.of(self.read))
                return total([(1, earlier), (1, self._now(combination))])
            case Kind.SUM:
                return total(zip(node.value, args, strict=True))
            case Kind.CONDITIONAL if (gap := total([(1, args[0]), (-1, args[1])])).keys() <= {ONE}:
                return total([(1, args[1]), (gap.get(ONE, 0), self._now(self._combination(node.args[0])))])
            case Kind.CONDITIONAL:
                return forms.of(z3.If(self._formulas[node.args[0]], *map(forms.expression, args)))
            case _:
                largest = node.kind is Kind.MAX
                return forms.of(
                    reduce(lambda x, y: z3.If(x >= y if largest else x <= y, x, y), map(forms.expression, args))
                )

    def _now(self, combination: _Combination) -> Linear:
        """1 where the formula holds, and 0 elsewhere."""
        return total((c, self._forms.bit(tracked.holds)) for c, tracked in combination)

    def _combination(self, formula: Node) -> _Combination:
        if formula not in self._combinations:
            holds = self._formulas[formula]
            self._combinations[formula] = (
                self._combine(holds) if self._samples or self._sample() else self._track(holds)
            )
        return self._combinations[formula]

    def _combine(self, holds: Expression) -> _Combination:
        while True:
            checkpoint()
            table = np.array([row for _, row in self._samples], float)
            column = np.array([_is_true(model, holds) for model, _ in self._samples], float)
            factors = np.linalg.lstsq(table, column)[0].round()
            if (table @ factors != column).any():
                return self._track(holds)
            guess = [(int(c), tracked) for c, tracked in zip(factors, self._tracked, strict=True) if c]
            found = self._sample(z3.If(holds, 1, 0) != self._forms.expression(self._now(guess)))
            if not found:
                return guess if found is False else self._track(holds)

    def _sample(self, *claims: Expression) -> bool | None:
        """Adds a sample in which the claims hold, if there is one. None if Z3 cannot tell."""
        model = self.find(*claims)
        if isinstance(model, bool):
            return None if model else False
        self._samples.append((model, [_is_true(model, tracked.holds) for tracked in self._tracked]))
        return True

    def _track(self, holds: Expression) -> _Combination:
        self._tracked.append(_Tracked(holds, z3.Int(f"count{len(self._tracked)}", self._context)))
        for model, row in self._samples:
            row.append(_is_true(model, holds))
        return [(1, self._tracked[-1])]

    def _know_bounds(self, form: Linear, most: Linear) -> None:
        self._know(z3.And(self._forms.compare(form, ">=", {}), self._forms.compare(form, "<=", most)))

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
            return self.read >= distance
        return tracked.back.setdefault(distance, z3.Bool(f"{tracked.earlier}back{distance}", self._context))

    def _remainder(self, period: int) -> Expression:
        return z3.Int(f"remainder{period}", self._context)


def _is_true(model: z3.ModelRef, formula: Expression) -> bool:
    """A variable that is newer than the model is 0 or false in it."""
    return z3.is_true(model.eval(formula, model_completion=True))
