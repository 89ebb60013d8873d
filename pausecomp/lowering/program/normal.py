"""The normal form between a program and its weights: Booleans that one network can compute, and linear forms.

A *stage* is one round of attention with the networks that follow it. `level` is the first stage that can compute a
thing, and stage 0 is the embedding. Objects are compared by identity; `translate` makes each of them once.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.models.signals import FORCE_RANGE

_serials = count()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Part:
    serial: int = field(default_factory=lambda: next(_serials))  # orders sets, so that weights are reproducible
    level: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bit(Part):
    """A Boolean. Unless the embedding or a head supplies it, it holds when one of its `steps` does.

    At most one step holds at a time. `inverted` negates the result.
    """

    at_start: bool  # its value at BOS
    steps: tuple["Threshold", ...] = ()
    inverted: bool = False


class Literal(NamedTuple):
    bit: Bit
    positive: bool = True

    def __invert__(self) -> "Literal":
        return Literal(self.bit, not self.positive)

    @property
    def at_start(self) -> bool:
        return self.bit.at_start == self.positive


Guards = tuple[Literal, ...]


def in_order(literals: set[Literal]) -> Guards:
    return tuple(sorted(literals, key=lambda literal: (literal.bit.serial, literal.positive)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lookup(Bit):
    """A function of the token and of the position modulo a period: (tokens, period)."""

    table: NDArray[np.bool_]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Shift(Bit):
    """`prev`, as an offset head delivers it: 0 or 2, and only within the stage that reads it."""

    operand: Literal
    distance: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conjunction(Bit):
    """All the guards hold, and so does the range if there is one."""

    guards: Guards
    range: "Range | None"

    @property
    def rises(self) -> bool:
        """Whether it is a lower bound on a sum of counts, which is false at BOS and once true stays true."""
        if self.guards or self.at_start or self.range is None or self.range.high is not None:
            return False
        return all(isinstance(atom, Count) and c > 0 for atom, c in self.range.form.terms)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Atom(Part):
    """An integer between −below × (i + 1) and above × (i + 1)."""

    at_start: int = 0
    above: int = 1
    below: int = 0
    reach: int = FORCE_RANGE  # bounds it in the same way when counts are forced
    rank: int = 0  # the networks that it takes after attention


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Count(Atom):
    bit: Bit
    everywhere: bool = False  # the bit is `one`, so this is the position


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ramp(Atom):
    """max(form + constant, 0) where all the guards hold, and 0 elsewhere. If `signed`, just form + constant."""

    form: "Form"
    constant: int
    guards: Guards
    signed: bool


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """Σ coefficient × atom. Its properties mean what those of an atom do."""

    terms: tuple[tuple[Atom, int], ...]

    @cached_property
    def level(self) -> int:
        return max([atom.level for atom, _ in self.terms], default=1)

    @cached_property
    def rank(self) -> int:
        return max([atom.rank for atom, _ in self.terms], default=0)

    @cached_property
    def at_start(self) -> int:
        return sum(c * atom.at_start for atom, c in self.terms)

    @cached_property
    def reach(self) -> int:
        return sum(abs(c) * atom.reach for atom, c in self.terms)

    @cached_property
    def above(self) -> int:
        return self._bound(1)

    @cached_property
    def below(self) -> int:
        return self._bound(-1)

    @cached_property
    def extent(self) -> int:
        """Bounds its size, also while its ramps are still being added."""
        if self.rank:
            return sum(abs(c) * max(atom.above, atom.below) for atom, c in self.terms)
        return max(self.above, self.below)

    def _bound(self, sign: int) -> int:
        counted = ramped = 0
        for atom, coefficient in self.terms:
            c = sign * coefficient
            if isinstance(atom, Count):
                counted += c if atom.everywhere else max(c, 0)
            else:
                ramped += c * atom.above if c > 0 else -c * atom.below
        return max(counted, 0) + ramped


class Threshold(NamedTuple):
    """All the guards hold and sign × form ≥ threshold. With no form and a sign of −1: not all the guards hold."""

    guards: Guards
    form: Form | None = None
    sign: int = 1
    threshold: int = 0


class Range(NamedTuple):
    """Whether low ≤ form ≤ high, or the opposite. None is no bound, and only a bounded range has an outside."""

    form: Form
    low: int | None
    high: int | None
    inside: bool = True

    def __invert__(self) -> "Range":
        if self.high is None and self.low is not None:
            return Range(self.form, None, self.low - 1)
        if self.low is None and self.high is not None:
            return Range(self.form, self.high + 1, None)
        return self._replace(inside=not self.inside)

    @property
    def at_start(self) -> bool:
        value = self.form.at_start
        return ((self.low is None or self.low <= value) and (self.high is None or value <= self.high)) == self.inside

    def steps(self, guards: Guards) -> tuple[tuple[Threshold, ...], bool]:
        """The steps of this range under the guards, and whether they give its negation."""
        form, low, high = self.form, self.low, self.high
        if low is not None and high is not None:
            outside = (Threshold(guards, form, 1, high + 1), Threshold(guards, form, -1, 1 - low))
            return (*outside, *([Threshold(guards, sign=-1)] if self.inside and guards else [])), self.inside
        return (Threshold(guards, form, -1, -(high or 0)) if low is None else Threshold(guards, form, 1, low),), False
