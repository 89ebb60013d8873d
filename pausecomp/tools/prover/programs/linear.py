"""Linear forms over Z3's terms, which write each comparison in one way.

Two programs that compare the same counts then have the very same atom, which Z3 need not reason about.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import z3

from pausecomp.tools.prover.programs.solver import Expression

Linear = dict[int, int]  # a factor for the term with each number
ONE = -1  # the number of the term 1


class Branches(NamedTuple):
    test: Expression
    then: Linear
    otherwise: Linear


class Forms:
    """Terms and atoms go by their numbers in Z3."""

    def __init__(self, context: z3.Context) -> None:
        self._context = context
        self._terms: dict[int, Expression] = {ONE: z3.IntVal(1, context)}  # also keeps each number from being reused
        self.choices: dict[int, Branches] = {}  # inner ones first
        self.atoms: dict[int, Linear] = {}  # each says that its form is 0 or more

    def of(self, term: Expression) -> Linear:
        self._terms[term.get_id()] = term
        return {term.get_id(): 1}

    def bit(self, formula: Expression) -> Linear:
        return {ONE: 1} if z3.is_true(formula) else self.of(z3.If(formula, 1, 0))

    def choice(self, test: Expression, then: Linear, otherwise: Linear) -> Linear:
        term = z3.If(test, self.expression(then), self.expression(otherwise))
        self.choices[term.get_id()] = Branches(test, then, otherwise)
        return self.of(term)

    def expression(self, form: Linear) -> Expression:
        terms = [self._terms[key] if c == 1 else c * self._terms[key] for key, c in sorted(form.items())]
        return z3.Sum(terms) if terms else z3.IntVal(0, self._context)

    def compare(self, left: Linear, relation: str, right: Linear) -> Expression:
        gap = total([(1, left), (-1, right)])
        if relation in ("=", "!="):
            holds = z3.And(self._at_least(gap, 0), z3.Not(self._at_least(gap, 1)))
        else:
            holds = self._at_least(gap, 0 if relation in (">=", "<") else 1)
        return z3.Not(holds) if relation in ("<", "<=", "!=") else holds

    def _at_least(self, form: Linear, bound: int) -> Expression:
        terms, bound = {key: c for key, c in form.items() if key != ONE}, bound - form.get(ONE, 0)
        if not terms:
            return z3.BoolVal(bound <= 0, self._context)
        if terms[min(terms)] < 0:
            return z3.Not(self._at_least(total([(-1, terms)]), 1 - bound))
        divisor = math.gcd(*terms.values())
        terms, bound = {key: c // divisor for key, c in terms.items()}, -(-bound // divisor)
        atom = self.expression(terms) >= bound
        self._terms[atom.get_id()], self.atoms[atom.get_id()] = atom, terms | {ONE: -bound}
        return atom


def total(addends: Iterable[tuple[int, Linear]]) -> Linear:
    factors: Counter[int] = Counter()
    for factor, form in addends:
        for key, c in form.items():
            factors[key] += factor * c
    return {key: c for key, c in factors.items() if c}
