"""The plan of a program's model: its stages, the pair of channels of every value, and what reads what.

Pair p is the channels 2p, which holds a value, and 2p + 1, which holds its negation. A pair is reused once nothing
reads it. A count x is held as x × unit, where unit = 1 / (i + 1) is the attention paid to BOS.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

from pausecomp.lowering.program.normal import Bit, Form, Literal, Lookup
from pausecomp.models.signals import Site

ONE, UNIT = 0, 1  # pairs
Reads = dict[int, int]  # a weight for each channel


@dataclass(frozen=True)
class Style:
    """The choices that depend on the arithmetic."""

    clean_up: bool = False  # a clean-up block follows each stage
    firm_guards: bool = False  # for stepwise attention, whose weights may sum to more than 1

    @property
    def slope(self) -> int:
        """Of a step. 4 leaves a flat margin that absorbs errors; after a clean-up there are none, and 2 rounds less."""
        return 2 if self.clean_up else 4

    @property
    def margin(self) -> int:
        """The error, in units, that the flat part absorbs."""
        return self.slope // 2 - 1


@dataclass(frozen=True)
class Attended:
    """A head averages `reads` / 2 into the pair, or with an offset copies `reads`."""

    pair: int
    reads: Reads
    form: Form | None = None
    offset: int | None = None


@dataclass(frozen=True)
class Addition:
    """One hidden unit of a network that does not clip, and the factor with which it is added to each pair."""

    reads: Reads
    writes: dict[int, int]


@dataclass(frozen=True)
class Clip:
    """ReLU(z + offset × unit) − ReLU(z + (offset − 2) × unit) for z = counts + booleans: either 0 or 2 × unit."""

    counts: Reads
    booleans: Reads
    offset: int
    compares: bool


@dataclass(frozen=True)
class Result:
    """A pair is set to sign × (Σ clips − unit)."""

    pair: int
    clips: list[Clip]
    sign: int


@dataclass
class Stage:
    """Attention, a block for each list of `additions`, and a block that cancels everything and writes `results`."""

    standing: list[int]  # the pairs that hold Booleans when it starts
    unit: int = ONE  # the pair that results are scaled to
    attended: list[Attended] = field(default_factory=list)
    additions: list[list[Addition]] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @property
    def occupied(self) -> list[int]:
        return self.standing + [attended.pair for attended in self.attended]

    @property
    def live(self) -> list[int]:
        """The pairs that hold Booleans when it ends."""
        return [ONE, *(result.pair for result in self.results)]


@dataclass
class ProgramLayout:
    reserved: ClassVar[Mapping[int, str]] = {ONE: "one", UNIT: "unit"}  # the names of these pairs
    signed: ClassVar[bool] = True  # the second channel of a pair is minus the first
    means: ClassVar[int] = 0  # channels after the pairs

    style: Style
    pairs: int = 2
    embedded: dict[int, Lookup] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    outputs: list[Reads] = field(default_factory=list)  # each is positive where its program accepts
    allowed: list[Reads] = field(default_factory=list)  # each is 0 where its symbol may come next, and otherwise −2
    bits: dict[Bit, int] = field(default_factory=dict)  # their pairs
    forms: list[dict[Form, int]] = field(default_factory=list)  # their pairs, in each stage

    def site(self, literal: Literal) -> tuple[Site, int]:
        """Where a Boolean is, and its polarity there."""
        site = Site(self._last_layers[literal.bit.level], "output", 2 * self.bits[literal.bit], 2 * ONE)
        return site, 1 if literal.positive else -1

    def count_sites(self, form: Form) -> tuple[Site, ...]:
        return tuple(
            Site(before + max(form.rank, 1), "output" if form.rank else "attention", 2 * pairs[form], 2 * UNIT)
            for before, pairs in zip(self._last_layers, self.forms, strict=False)
            if form in pairs
        )

    @cached_property
    def _last_layers(self) -> list[int]:
        """Of each stage."""
        return [0, *accumulate(len(stage.additions) + 1 + self.style.clean_up for stage in self.stages)]

    @cached_property
    def masses(self) -> tuple[int, int]:
        """The most that a partial sum can be for inputs up to 1: in values and the readout, and in the networks."""
        values = [*self.outputs, *(attended.reads for stage in self.stages for attended in stage.attended)]
        networks = [0]
        for stage in self.stages:
            clips = [clip for result in stage.results for clip in result.clips]
            networks += [3, *(5 + mass(clip.counts) + mass(clip.booleans) + abs(clip.offset) for clip in clips)]
            for additions in stage.additions:
                written = dict.fromkeys(stage.occupied, 1)
                for addition in additions:
                    for pair, factor in addition.writes.items():
                        written[pair] += abs(factor) * mass(addition.reads)
                networks += written.values()
        return max(1, *map(mass, values)), max(networks)


def mass(reads: Reads) -> int:
    return sum(map(abs, reads.values()))


def combine(parts: Iterable[tuple[int, Reads]]) -> Reads:
    result: Reads = defaultdict(int)
    for factor, reads in parts:
        for channel, weight in reads.items():
            result[channel] += factor * weight
    return {channel: weight for channel, weight in result.items() if weight}
