"""Makes count terms in normal form. `min`, `max` and conditionals become ramps, so no cases are ever split."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pausecomp.lowering.program.booleans import Booleans
from pausecomp.lowering.program.normal import Atom, Count, Form, Guards, Literal, Ramp, Range, in_order
from pausecomp.models.signals import FORCE_RANGE

FEW_RAMPS = 64  # a conditional guards this many ramps one by one; more take a further network


@dataclass(frozen=True)
class Term:
    coefficients: Mapping[Atom, int]
    constant: int = 0

    def __hash__(self) -> int:
        return hash((frozenset(self.coefficients.items()), self.constant))

    def __neg__(self) -> "Term":
        return total([(-1, self)])

    def __add__(self, other: "Term") -> "Term":
        return total([(1, self), (1, other)])

    def __sub__(self, other: "Term") -> "Term":
        return total([(1, self), (-1, other)])


def total(addends: Iterable[tuple[int, Term]]) -> Term:
    coefficients: Counter[Atom] = Counter()
    constant = 0
    for factor, term in addends:
        constant += factor * term.constant
        for atom, c in term.coefficients.items():
            coefficients[atom] += factor * c
    return Term({atom: c for atom, c in coefficients.items() if c}, constant)


class Terms:
    """With `separate`, nothing is assumed about the value of a count, since it may be forced."""

    def __init__(self, booleans: Booleans, separate: bool) -> None:
        self._booleans, self._separate = booleans, separate
        self._forms: dict[object, Form] = {}
        self._atoms: dict[object, Atom] = {}

    def form(self, coefficients: Mapping[Atom, int]) -> Form:
        terms = tuple(sorted(coefficients.items(), key=lambda item: item[0].serial))
        return self._forms.setdefault(terms, Form(terms))

    def count(self, operand: Literal) -> Term:
        true = self._booleans.true
        bit, positive = self._booleans.when_counted(operand)
        atom = Count(bit=bit, level=bit.level + 1, everywhere=bit is true.bit)
        counted = Term({atom if self._separate else self._atoms.setdefault(bit, atom): 1})
        return counted if positive else self.count(true) - counted

    def compare(self, left: Term, relation: str, right: Term) -> Literal:
        difference = left - right
        terms = self.form(difference.coefficients).terms
        divisor = math.gcd(*(c for _, c in terms)) or 1
        sign = -1 if terms and terms[0][1] < 0 else 1
        form = self.form({atom: sign * c // divisor for atom, c in terms})
        # divisor × sign × form + constant is compared with 0; these bound sign × form.
        least = {">": 1, ">=": 0, "=": 0, "!=": 0}.get(relation)
        most = {"<": -1, "<=": 0, "=": 0, "!=": 0}.get(relation)
        low = None if least is None else -((difference.constant - least) // divisor)
        high = None if most is None else (most - difference.constant) // divisor
        if sign < 0:
            low, high = (None if bound is None else -bound for bound in (high, low))
        return self._booleans.within(Range(form, low, high, relation != "!="))

    def maximum(self, terms: Sequence[Term]) -> Term:
        """A tournament, so that n terms take log n networks."""
        while len(terms) > 1:
            winners = [x + self._ramp(y - x) for x, y in zip(terms[::2], terms[1::2], strict=False)]
            terms = [*winners, *terms[2 * len(winners) :]]
        return terms[0]

    def conditional(self, test: Literal, then: Term, otherwise: Term) -> Term:
        if test.bit is self._booleans.true.bit:
            return then if test.positive else otherwise
        shared = {atom: c for atom, c in then.coefficients.items() if otherwise.coefficients.get(atom) == c}
        common = Term(shared, min(then.constant, otherwise.constant))
        return common + self._guarded(then - common, test) + self._guarded(otherwise - common, ~test)

    def held(self, term: Term) -> Term | None:
        """The same value, in a pair of its own; None if no pair can hold it."""
        return Term({self._new_ramp(term, (), signed=True): 1})

    def _guarded(self, term: Term, guard: Literal) -> Term:
        """The term where the guard holds, and 0 elsewhere."""
        ramps = [(atom, c) for atom, c in term.coefficients.items() if isinstance(atom, Ramp)]
        if self._separate or len(ramps) > FEW_RAMPS:
            return self._ramp(term, (guard,)) - self._ramp(-term, (guard,))
        # No atom is negative, so the guard can go inside each part, and nested conditionals add no networks.
        addends = []
        for sign in (1, -1):
            counts: dict[Atom, int] = {
                atom: sign * c for atom, c in term.coefficients.items() if isinstance(atom, Count) and sign * c > 0
            }
            addends.append((sign, self._ramp(Term(counts, max(sign * term.constant, 0)), (guard,))))
        for ramp, c in ramps:
            if ~guard not in ramp.guards:
                inner = Term(dict(ramp.form.terms), ramp.constant)
                addends.append((c, self._ramp(inner, in_order({*ramp.guards, guard}))))
        return total(addends)

    def _ramp(self, term: Term, guards: Guards = ()) -> Term:
        form = self.form(term.coefficients)
        known = not self._separate or not form.terms
        if known and not form.above and term.constant <= 0:
            return Term({})
        if known and not form.below and term.constant >= 0 and not guards:
            return term
        return Term({self._atoms.setdefault((form, term.constant, guards), self._new_ramp(term, guards)): 1})

    def _new_ramp(self, term: Term, guards: Guards, signed: bool = False) -> Ramp:
        form, constant = self.form(term.coefficients), term.constant
        at_start = form.at_start + constant
        return Ramp(
            form=form,
            constant=constant,
            guards=guards,
            signed=signed,
            level=max([form.level, *(guard.bit.level + 1 for guard in guards)]),
            rank=form.rank + 1,
            at_start=at_start if signed else max(at_start, 0) * all(guard.at_start for guard in guards),
            above=form.above + max(constant, 0),
            below=form.below + max(-constant, 0) if signed else 0,
            reach=max(form.reach + abs(constant), FORCE_RANGE * signed),
        )
