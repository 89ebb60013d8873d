"""Count terms where a count has no magnitude: conditionals, `min` and `max` are split into cases (Theorem 4.3).

Only the sign of a linear form of counts can be read, so a comparison becomes a formula over such signs. A conditional
whose branches differ by a constant is a `Flag`, and needs no cases: the network can weigh flags as they are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from logic.rewriting import all_cases
from pausecomp.basics.limits import check_limit
from pausecomp.lowering.program.constant.booleans import ThresholdBooleans
from pausecomp.lowering.program.normal import Atom, Bit, Count, Form, Guards, Literal
from pausecomp.lowering.program.terms import Term, Terms, total

FEW_CUBES = 32  # nested cases stay one flat disjunction up to this many conjunctions; more take further blocks
_ZERO, _ONE = Term({}), Term({}, 1)
Cubes = list[Guards]  # a disjunction of conjunctions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Flag(Atom):
    """1 where the bit holds, and 0 elsewhere."""

    bit: Bit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cases(Atom):
    """The first term where the test holds and the second elsewhere; without a test, the largest term."""

    terms: tuple[Term, ...]
    test: Bit | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Addend(Bit):
    """A whole number in the place of a Boolean: what a position adds to form + constant. BOS adds the constant."""

    form: Form
    constant: int


class CaseTerms(Terms):
    _booleans: ThresholdBooleans
    _spent = 0

    def maximum(self, terms: Sequence[Term]) -> Term:
        return Term({Cases(terms=tuple(terms), level=1): 1})

    def conditional(self, test: Literal, then: Term, otherwise: Term) -> Term:
        bit, positive = test
        then, otherwise = (then, otherwise) if positive else (otherwise, then)
        if bit is self._booleans.true.bit:
            return then
        gap = then - otherwise
        if gap.coefficients:
            return Term({Cases(terms=(then, otherwise), test=bit, level=1): 1})
        flag = self._atoms.setdefault((Flag, bit), Flag(bit=bit, level=bit.level + 1, at_start=int(bit.at_start)))
        return otherwise + Term({flag: gap.constant})

    def held(self, term: Term) -> Term | None:
        if not all(isinstance(atom, Count) for atom in term.coefficients):
            return None
        form = self.form(term.coefficients)
        addend = Addend(form=form, constant=term.constant, level=form.level, at_start=False)
        return Term({Count(bit=addend, level=addend.level + 1, at_start=form.at_start + term.constant): 1})

    def compare(self, left: Term, relation: str, right: Term) -> Literal:
        gap = left - right
        if gap.coefficients and all(isinstance(atom, Count) for atom in gap.coefficients):
            return super().compare(left, relation, right)
        claims = {">=": [gap], ">": [gap - _ONE], "<=": [-gap], "<": [-gap - _ONE]}.get(relation, [gap, -gap])
        with self._booleans.parts_of((gap, relation)):
            holds = self._literal(self._all(map(self._claim, claims)))
        return ~holds if relation == "!=" else holds

    def _claim(self, goal: Term) -> Cubes:
        """Whether the term is 0 or more."""
        claims: dict[Term, Cubes] = {}
        for term, (atom, cases) in all_cases(goal, self._split).items():
            cubes = self._plain(term) if atom is None else self._join(term, atom, [claims[case] for case in cases])
            claims[term] = cubes if len(cubes) <= FEW_CUBES else [(self._literal(cubes),)]
        return claims[goal]

    def _split(self, term: Term) -> tuple[Cases | None, list[Term]]:
        """The outermost atom that has cases, and the term in each. A test also decides the conditionals it implies."""
        self._spend(1 + len(term.coefficients))
        atoms = [atom for atom in term.coefficients if isinstance(atom, Cases)]
        if not atoms:
            return None, []
        outer = max(atoms, key=lambda atom: atom.serial)
        if outer.test is None:
            return outer, [_with_cases(term, {outer: case}) for case in range(len(outer.terms))]
        cases = []
        for known in (Literal(outer.test), ~Literal(outer.test)):
            tests = {atom: self._booleans.implied(known, atom.test) for atom in atoms if atom.test}
            cases.append(
                _with_cases(term, {atom: int(not holds) for atom, holds in tests.items() if holds is not None})
            )
        return outer, cases

    def _join(self, term: Term, atom: Cases, claims: list[Cubes]) -> Cubes:
        if atom.test is None:
            # A maximum is large enough if one of its terms is, and small enough if all are.
            return [cube for claim in claims for cube in claim] if term.coefficients[atom] > 0 else self._all(claims)
        if claims[0] == claims[1]:
            return claims[0]
        sides = zip((Literal(atom.test), ~Literal(atom.test)), claims, strict=True)
        return [(test, *cube) for test, claim in sides for cube in claim if ~test not in cube]

    def _plain(self, term: Term) -> Cubes:
        """Where flags meet counts, each value of the flags is a case: they reach it, and counts make up the rest."""
        flags = Term({atom: c for atom, c in term.coefficients.items() if isinstance(atom, Flag)})
        counts = term - flags
        if not flags.coefficients or not counts.coefficients:
            return self._sign(term)
        values = {0}
        for c in flags.coefficients.values():
            self._spend(len(values))
            values |= {value + c for value in values}
        reached = (Term({}, value) for value in sorted(values))
        return [
            cube for value in reached for cube in self._all([self._sign(flags - value), self._sign(counts + value)])
        ]

    def _sign(self, term: Term) -> Cubes:
        """Of counts alone, or of flags alone."""
        weights = term.coefficients.values()
        if not any(isinstance(atom, Count) for atom in term.coefficients):
            if term.constant + sum(c for c in weights if c < 0) >= 0:
                return [()]
            if term.constant + sum(c for c in weights if c > 0) < 0:
                return []
        holds, true = super().compare(term, ">=", _ZERO), self._booleans.true
        return [()] if holds == true else [] if holds == ~true else [(holds,)]

    def _all(self, claims: Iterable[Cubes]) -> Cubes:
        guards: list[Literal] = []
        parts = [claim for claim in claims if () not in claim]
        if len(parts) == 1 or [] in parts:
            return min(parts, key=len)
        for claim in parts:
            guards += claim[0] if len(claim) == 1 else [self._literal(claim)]
        return [tuple(guards)]

    def _literal(self, cubes: Cubes) -> Literal:
        booleans = self._booleans
        if len(cubes) == 1:
            return booleans.all(cubes[0])
        return booleans.any(cube[0] if len(cube) == 1 else booleans.all(cube) for cube in cubes)

    def _spend(self, terms: int) -> None:
        self._spent += terms
        what = "splitting conditionals, min and max for constant precision"
        check_limit("cases", self._spent, what, "use another --precision, which splits none")


def _with_cases(term: Term, chosen: Mapping[Cases, int]) -> Term:
    changes = ((term.coefficients[atom], atom.terms[case] - Term({atom: 1})) for atom, case in chosen.items())
    return total([(1, term), *changes])
