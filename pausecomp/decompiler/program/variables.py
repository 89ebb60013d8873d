"""What attention can tell one query about the past (Lemma C.7), as integer variables.

For every variable, "it is at least t" is one test that a program can make: a linear inequality over counts, or a
look back. Both speak of *keys*, the groups of states that look alike to all the heads of a layer.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.core.arithmetic import Fixed
from pausecomp.decompiler.program.region import Integers, Region

Array = NDArray[np.int64]


@dataclass(frozen=True)
class Inequality:
    """constant + Σ weight × (how often the key has occurred) ≥ 0."""

    weights: tuple[int, ...]
    constant: int


@dataclass(frozen=True)
class LookBack:
    """The key `offset` positions back has the weight 1. If that position is BOS, the answer is `at_bos`."""

    weights: tuple[int, ...]
    offset: int
    at_bos: bool


Test = Inequality | LookBack


class Answer(NamedTuple):
    test: Test
    positive: bool

    def __invert__(self) -> "Answer":
        return Answer(self.test, not self.positive)


class Cut(NamedTuple):
    """constant + Σ weight × form ≥ 0. Over whole counts its left side is a multiple of `step`."""

    weights: dict[int, int]
    constant: int
    step: int


class Variable(ABC):
    """An integer from `low` to `high`."""

    low: int
    high: int
    needs: int | None = None  # the place of a `Sees` variable that must be 1 for this one's tests to be valid

    @abstractmethod
    def at_least(self, value: int) -> Answer:
        """The test, for low < value ≤ high."""

    def span(self, region: Region) -> range:
        """The values that it may take in a region."""
        return range(self.low, self.high + 1)

    def narrow(self, region: Region, value: int, span: range) -> Region | None:
        """The part of a region where it takes a value of its span."""
        return region

    def write(self, values: Array, outputs: Array) -> None:
        """Fill in its part of what the heads give. values: (cells,); outputs: (cells, heads, width)."""
        return


class Earlier(Variable):
    """Which of their outputs the heads with one offset give.

    outputs: (keys + 1, heads, width), BOS last; possible: (keys + 1,), whether the key can stand at that offset.
    """

    def __init__(self, offset: int, heads: list[int], outputs: Array, possible: NDArray[np.bool_]) -> None:
        # Before BOS there is nothing, which gives 0. One position back never lies there, so any real output will do.
        nothing = outputs[possible][-1:] * (offset == 1)
        outputs = np.where(possible[:, None, None], outputs, nothing)
        self._options, ranks = np.unique(np.concatenate([outputs, nothing]), axis=0, return_inverse=True)
        self._offset, self._heads, self._ranks = offset, heads, ranks.reshape(-1)
        self.low, self.high = 0, len(self._options) - 1

    def at_least(self, value: int) -> Answer:
        *keys, at_bos, nothing = (self._ranks >= value).tolist()
        weights = tuple(int(key != nothing) for key in keys)
        return Answer(LookBack(weights, self._offset, at_bos != nothing), not nothing)

    def write(self, values: Array, outputs: Array) -> None:
        outputs[:, self._heads] = self._options[values]


class Counted(Variable):
    """A variable that counts decide. `forms` has a column for each form that it reads: (keys + 1,), BOS last."""

    def __init__(self, forms: dict[int, Array], low: int, high: int) -> None:
        self._forms, self.low, self.high = forms, low, high
        self._cuts: dict[int, Cut] = {}

    @abstractmethod
    def _inequality(self, value: int) -> tuple[dict[int, int], int]:
        """The weights of the forms, and the constant, that say "at least `value`"."""

    @abstractmethod
    def _at_witness(self, region: Region) -> int: ...

    def at_least(self, value: int) -> Answer:
        weights, constant, step = self._cut(value)
        *keys, bos = self._by_key(weights).tolist()
        keys, constant = [weight // step for weight in keys], (constant + bos) // step
        if next(filter(None, keys), 0) < 0:  # an inequality and its negation are one test
            return Answer(Inequality(tuple(-weight for weight in keys), -constant - 1), False)
        return Answer(Inequality(tuple(keys), constant), True)

    def span(self, region: Region) -> range:
        return range(self._extreme(region, -1), self._extreme(region, 1) + 1)

    def narrow(self, region: Region, value: int, span: range) -> Region | None:
        part = region if value == span[0] else self._beyond(region, value, 1)
        return part if part is None or value == span[-1] else self._beyond(part, value, -1)

    def _extreme(self, region: Region, sign: int) -> int:
        """The highest or the lowest value, searched for in growing strides from that of the witness."""
        best, bound, stride = sign * self._at_witness(region), self.high if sign > 0 else -self.low, 1
        while best < bound:
            trial = min(best + stride, bound)
            if part := self._beyond(region, sign * trial, sign):
                best, stride = sign * self._at_witness(part), 2 * stride
            else:
                bound, stride = trial - 1, max(1, stride // 4)
        return sign * best

    def _beyond(self, region: Region, value: int, sign: int) -> Region | None:
        """Where it is at least the value, or with a negative sign at most."""
        weights, constant, step = self._cut(value + (sign < 0))
        if sign > 0:
            return region.require(weights, constant, step)
        return region.require({form: -weight for form, weight in weights.items()}, -constant - step, step)

    def _cut(self, value: int) -> Cut:
        if value not in self._cuts:
            weights, constant = self._inequality(value)
            *keys, bos = self._by_key(weights).tolist()
            step = math.gcd(*keys) or 1
            self._cuts[value] = Cut(weights, constant - (constant + bos) % step, step)
        return self._cuts[value]

    def _by_key(self, weights: dict[int, int]) -> Integers:
        return np.sum([weight * self._forms[form].astype(object) for form, weight in weights.items()], axis=0)


class Sees(Counted):
    """1 if a head's Z is positive, and 0 if every visible e has rounded to 0."""

    def __init__(self, z: int, e: Array) -> None:
        super().__init__({z: e}, 0, 1)
        self._z = z

    def narrow(self, region: Region, value: int, span: range) -> Region | None:
        # Even if there is no other value, since fractional counts could give a Z between 0 and the least true one.
        return self._beyond(region, value, 1 if value else -1)

    def _inequality(self, value: int) -> tuple[dict[int, int], int]:
        return {self._z: 1}, -1

    def _at_witness(self, region: Region) -> int:
        return int(region.witness(self._z) > 0)


@dataclass(frozen=True)
class Target:
    """Channels of one head that all receive the same number, or its negation."""

    head: int
    channels: list[int]
    signs: list[int]


class Mean(Counted):
    """One output of a head, round(Σ round(e × value) / Σ e). Its two forms are that numerator and Z."""

    def __init__(self, fixed: Fixed, forms: dict[int, Array], bounds: list[int], target: Target, needs: int | None):
        super().__init__(forms, *bounds)
        self._numerator, self._z = forms
        self._fixed, self._target, self.needs = fixed, target, needs

    def span(self, region: Region) -> range:
        # `Sees` comes first, so Z is 0 at the witness only if it is 0 in the whole region.
        return super().span(region) if region.witness(self._z) else range(1)

    def write(self, values: Array, outputs: Array) -> None:
        outputs[:, self._target.head, self._target.channels] = values[:, None] * self._target.signs

    def _inequality(self, value: int) -> tuple[dict[int, int], int]:
        fixed = self._fixed
        if fixed.rounding == "floor":
            return {self._numerator: fixed.one, self._z: -value}, 0
        tie_goes_down = fixed.round(2 * value - 1, 2) < value
        return {self._numerator: 2 * fixed.one, self._z: 1 - 2 * value}, -tie_goes_down

    def _at_witness(self, region: Region) -> int:
        return self._fixed.conclude(region.witness(self._numerator), region.witness(self._z))
