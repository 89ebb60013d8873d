"""The worst-case rounding error of a layout, which decides `max_length`. docs/programs.md has the argument.

Inside a stage everything is measured in units, at the position that sees n tokens: a Boolean is ±n and a count is
itself. LayerNorm's scale is common to all channels there, so it is no error. Between stages a Boolean is ±1.
Every bound grows with n and is convex in it, so a layout that is right at n is right at all shorter lengths.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import torch

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.lowering.program.layout import ONE, Addition, Attended, Clip, ProgramLayout, Reads, Result, Stage, mass
from pausecomp.models.signals import FORCE_RANGE

CLEAN_UP_GAIN = 16
STOCK_PADDING = 4  # a stock model may be this many times as wide
ADDRESS_ERROR = 2.0**-7  # the most that a stock head, which finds an offset by address, may meet in a Boolean
FLOAT64 = 2.0**-53


@dataclass(frozen=True)
class Setting:
    """How a layout is computed."""

    arithmetic: Arithmetic
    sharpness: int  # a forbidden symbol has the logit −2 × sharpness
    gain: int = 1  # of LayerNorm within a stage; it puts spare integer bits to use
    stock: bool = False  # softmax weights are rounded first, and LayerNorm is computed in the format itself
    forced: bool = False  # counts may be forced

    @cached_property
    def epsilon(self) -> float:
        """The relative error of one operation."""
        return 0.0 if isinstance(self.arithmetic, Fixed) else torch.finfo(self.arithmetic.dtype).eps / 2

    @cached_property
    def quantum(self) -> float:
        """The absolute error of one operation: in floats, that of underflow."""
        if isinstance(self.arithmetic, Fixed):
            return (1 if self.arithmetic.rounding == "floor" else 0.5) / self.arithmetic.one
        return torch.finfo(self.arithmetic.dtype).tiny * self.epsilon

    @cached_property
    def symmetric(self) -> bool:
        """Whether −x rounds to the negation of what x rounds to."""
        return not isinstance(self.arithmetic, Fixed) or self.arithmetic.rounding != "floor"


def is_exact(layout: ProgramLayout, setting: Setting, length: int) -> bool:
    """Whether every output is right on every word up to this length."""
    if not fits(layout, setting):
        return False
    first = last = _BooleanErrors()
    try:
        for stage in layout.stages:
            first, last = (
                _StageBound(layout, stage, setting, n, first, now).run() for n, now in ((1, first), (length + 1, last))
            )
        for rows, factor in ((layout.outputs, 1), (layout.allowed, setting.sharpness)):
            for reads in rows:
                rounding = 0 if last.exact else _gamma(len(reads), setting.epsilon) * mass(reads) * (1 + last.worst)
                _require(factor * (last.error_of(reads) + rounding) <= 0.5)
    except (_Inexact, OverflowError):
        return False
    return True


def fits(layout: ProgramLayout, setting: Setting) -> bool:
    """Whether the format holds every weight exactly, and every value without overflow."""
    arithmetic, (values, networks) = setting.arithmetic, layout.masses
    peak = max(
        values, 3 * setting.sharpness * bool(layout.allowed), setting.gain * networks * math.sqrt(2 * layout.pairs)
    )
    if isinstance(arithmetic, Fixed):
        return peak < 2**arithmetic.integer_bits and (arithmetic.fraction_bits > 0 or not layout.stages)
    if (
        layout.style.clean_up
        and CLEAN_UP_GAIN * math.sqrt(2 * layout.pairs * STOCK_PADDING**setting.stock) * setting.epsilon > 1
    ):
        return False
    return peak < arithmetic.largest and max(values, networks) * setting.epsilon <= 1


class _Inexact(Exception):
    pass


def _require(holds: bool) -> None:
    if not holds:
        raise _Inexact


def _product_rounds(weight: int) -> bool:
    """Multiplying a float by a power of two is exact."""
    return weight.bit_count() > 1


def _gamma(roundings: int, epsilon: float) -> float:
    """The relative error of that many roundings in a row."""
    _require(roundings * epsilon < 0.5)
    return roundings * epsilon / (1 - roundings * epsilon)


@dataclass(frozen=True)
class _BooleanErrors:
    """Between stages, a live channel is (1 ± scale) × (±1) + drift + error, with `scale` and `drift` common to all."""

    errors: dict[int, float] = field(default_factory=dict)  # by pair
    scale: float = 0.0
    drift: float = 0.0
    skew: float = 0.0  # bounds the sum of all channels

    @cached_property
    def worst(self) -> float:
        return max(self.errors.values(), default=0) + self.scale + self.drift

    @property
    def exact(self) -> bool:
        return not self.worst

    def error_of(self, reads: Reads) -> float:
        own = sum(abs(weight) * self.errors.get(channel // 2, 0) for channel, weight in reads.items())
        return own + abs(sum(reads.values())) * self.drift


class _StageBound:
    """Follows one stage. `first` and `now` describe its input at BOS and at the position that sees n tokens."""

    def __init__(
        self, layout: ProgramLayout, stage: Stage, setting: Setting, n: int, first: _BooleanErrors, now: _BooleanErrors
    ) -> None:
        self.layout, self.stage, self.setting, self.first, self.now = layout, stage, setting, first, now
        self.tokens, self.epsilon, self.width = n, setting.epsilon, 2 * layout.pairs
        self.n = 1.0 if stage.unit == ONE else float(n)  # a Boolean, in units
        if setting.arithmetic.stepwise and stage.attended:
            # The unit is then the rounded weight, and the counts are exact multiples of it.
            _require(
                stage.unit == ONE
                or (n * setting.quantum <= 0.25 and n * setting.arithmetic.one <= setting.arithmetic.largest)
            )
            self.n *= 4 / 3
        self.size = dict.fromkeys(stage.standing, self.n * (1 + now.worst))  # by pair
        self.error = {pair: self.n * now.errors.get(pair, 0) for pair in stage.standing}
        self.relative = 0.0  # a further error of every channel, in proportion to its own value
        self.skew = self.n * now.skew
        self.shift = 0.0  # a further error that is the same in every channel

    def run(self) -> _BooleanErrors:
        for attended in self.stage.attended:
            self._attend(attended)
        self.relative = self.epsilon  # of attention's division
        self._normalise()
        for additions in self.stage.additions:
            self._add(additions)
            self._normalise()
            self._normalise()
        booleans = self._results()
        return self._clean_up(booleans) if self.layout.style.clean_up else booleans

    def _attend(self, attended: Attended) -> None:
        setting, n, now, reads, form = self.setting, self.tokens, self.now, attended.reads, attended.form
        exact = now.exact and not setting.stock
        rounding = 0 if exact else _gamma(len(reads) + 1, self.epsilon) * mass(reads) * (1 + now.worst)
        if attended.offset is not None:
            _require(not setting.stock or now.worst <= ADDRESS_ERROR)
            # The scale at the earlier position is not the one here.
            self.size[attended.pair] = 2 * self.n * (1 + 2 * now.worst)
            self.error[attended.pair] = self.n * (now.error_of(reads) + 4 * now.scale + rounding)
            self.skew += 2 * self.n * rounding
            return
        extent = 1 if form is None else form.reach if setting.forced else form.extent
        # Errors are convex in the position, so their mean is at most that of the first and the last.
        inherited = sum(state.error_of(reads) / 2 + extent * state.scale for state in (self.first, now)) / 2
        rounding *= n / 2
        if not isinstance(setting.arithmetic, Fixed):
            epsilon = self.epsilon if setting.stock else torch.finfo(setting.arithmetic.accumulator).eps / 2
            if not exact or n * extent * epsilon > 1:
                rounding += _gamma(n + 8, epsilon) * extent * (1 + 2 * now.worst) * (n + 9) / 2
        division = 0 if setting.arithmetic.stepwise else self.n * setting.quantum
        self.error[attended.pair] = n * inherited + rounding + division
        self.size[attended.pair] = (1 if form is None else extent * self.n) + self.error[attended.pair]
        self.skew += 2 * rounding + (0 if setting.symmetric else division)
        self.skew += 0 if exact else 2 * self.epsilon * self.size[attended.pair]

    def _norm_errors(self, largest: float) -> tuple[float, float]:
        """The absolute and the relative error of LayerNorm in floats."""
        if self.setting.stock:
            return (2 * STOCK_PADDING * self.width + 8) * self.epsilon * largest, 4 * self.epsilon
        inner = FLOAT64 if self.epsilon else 0
        return (2 * self.width + 8) * inner * largest, self.epsilon + 4 * inner

    def _normalise(self) -> None:
        setting = self.setting
        absolute, relative = self._norm_errors(max(self.size.values()))
        deviation = math.sqrt(2 * sum(size * size for size in self.size.values()) / self.width)
        absolute += setting.quantum * deviation / setting.gain
        self.shift += self.skew / self.width
        self.relative += relative * (1 + self.relative)
        self.error = {pair: error * (1 + relative) + absolute for pair, error in self.error.items()}
        self.skew = 0.0
        if self.epsilon or not setting.symmetric:
            self.skew = 2 * sum(absolute + relative * size for size in self.size.values())
        for attended in self.stage.attended if setting.forced else ():
            if attended.form:
                forced = FORCE_RANGE * (self._unit_error() + self.relative + self.epsilon) + self.shift
                self.error[attended.pair] = max(self.error[attended.pair], forced)

    def _unit_error(self) -> float:
        return self.error[self.stage.unit] + self.shift + self.n * self.now.drift * (self.stage.unit == ONE)

    def _size(self, reads: Reads) -> float:
        return sum(abs(weight) * self.size[channel // 2] for channel, weight in reads.items())

    def _error(self, reads: Reads, unit: Iterable[int] = (0,)) -> float:
        """Of a hidden unit's argument, without the relative part, for the worst of some weights on the unit."""
        own = sum(abs(weight) * self.error[channel // 2] for channel, weight in reads.items())
        standing = sum(weight for channel, weight in reads.items() if channel // 2 in self._standing)
        total, on_booleans = sum(reads.values()), self.stage.unit == ONE
        return own + max(
            abs(weight) * self.error[self.stage.unit]
            + abs(total + weight) * self.shift
            + abs(standing + weight * on_booleans) * self.n * self.now.drift
            for weight in unit
        )

    @cached_property
    def _standing(self) -> set[int]:
        return set(self.stage.standing)

    def _add(self, additions: list[Addition]) -> None:
        incoming: dict[int, list[float]] = {}
        for addition in additions:
            size = self._size(addition.reads)
            error = self._error(addition.reads) + (self.relative + _gamma(len(addition.reads), self.epsilon)) * size
            _require(error + self.now.scale * size <= self.n)  # within the slack of a guard that fails
            for pair, factor in addition.writes.items():
                incoming.setdefault(pair, []).append(abs(factor) * error)
        for pair, addends in incoming.items():
            inherited = sum(addends)
            self.size[pair] += inherited
            rounding = (_gamma(len(addends) + 1, self.epsilon) + self.relative) * self.size[pair]
            self.error[pair] += inherited + rounding
            self.skew += 2 * rounding

    def _clip(self, clip: Clip) -> tuple[float, float, float]:
        """What a clip lets through of earlier errors, its own error while it is on, and its hidden units' size."""
        reads, weights = clip.counts | clip.booleans, (clip.offset, clip.offset - 2)
        counts, booleans, unit = self._size(clip.counts), self._size(clip.booleans), max(map(abs, weights))
        units, margin = unit * self.size[self.stage.unit], self.layout.style.margin
        relative = self.relative + _gamma(len(reads) + 1, self.epsilon)
        error = self._error(reads, weights)
        far = (error + relative * (counts + booleans + units)) / self.n
        if clip.compares:
            # One count is small where it is near its threshold, and further away the margin outgrows its error.
            near = units if len(clip.counts) == 1 else counts
            leak = max(0.0, error + relative * (near + booleans + units) - margin)
            _require(relative < 0.25 and (not booleans or far + self.now.scale * booleans / self.n <= 2))
            peak, partial = counts + units, counts + units + booleans / 2
        else:
            _require(far + 2 * self.now.scale <= max(margin, 0.5))
            leak = 0.0 if margin else far
            peak = partial = booleans + units
        _require(not leak or (bool(self.epsilon) and leak < 0.5))
        # In any order, the sum has one rounding at the size of its result and the others at that of a partial sum.
        products = self._size({channel: w for channel, w in reads.items() if _product_rounds(w)}) + units
        rounding = self.epsilon * (products + peak) + _gamma(max(len(reads) - 1, 0), self.epsilon) * partial
        return leak, 2 * rounding, peak

    def _result(self, result: Result) -> tuple[float, float]:
        """The error that the two channels of a pair share, and the one that each has of its own."""
        clips = [self._clip(clip) for clip in result.clips]
        leaks, roundings, peaks = zip(*clips, (0, 0, 0), strict=True)
        shared, peak, cancelled = sum(leaks) + max(roundings), max(peaks), self.size.get(result.pair, 0)
        partial_sums = 2 * bool(clips) + bool(cancelled) - 1
        own = _gamma(max(partial_sums, 0), self.epsilon) * (peak + cancelled + 1)
        return shared, own + self.epsilon * (cancelled + 2 + 8 * len(clips))

    def _results(self) -> _BooleanErrors:
        stage, pairs = self.stage, self.layout.pairs
        unit = 1 - self._unit_error() - self.relative - self.now.scale
        _require(unit >= 0.5)
        results = {result.pair: result for result in stage.results}
        parts = [self._result(results.get(pair) or Result(pair, [], 1)) for pair in range(pairs)]
        errors, skews = [(shared + own) / unit for shared, own in parts], [own / unit for _, own in parts]
        spread, drift, live = (
            math.sqrt(sum(error * error for error in errors) / pairs),
            sum(skews) / pairs,
            set(stage.live),
        )
        _require(max(errors) + drift < 1)
        growth = 1 / (1 - spread)
        absolute, relative = self._norm_errors(2)
        rounding = (absolute + 2 * relative) * growth
        dropped = sum(2 * (skews[pair] + drift) for pair in range(pairs) if pair not in live)
        return _BooleanErrors(
            {pair: errors[pair] * growth + rounding for pair in live},
            scale=spread * growth + absolute,
            drift=drift * growth,
            skew=dropped * growth + 2 * len(live) * rounding,
        )

    def _clean_up(self, booleans: _BooleanErrors) -> _BooleanErrors:
        """LayerNorm takes every Boolean beyond ±1, and y − ReLU(y − 1) is then exactly 1 in any float format."""
        absolute, relative = self._norm_errors(2)
        error = (max(booleans.errors.values()) + booleans.drift + booleans.skew / self.width) / (1 + booleans.scale)
        _require(CLEAN_UP_GAIN * (1 - error - absolute) * (1 - relative) >= 1 + error)
        if self.epsilon > FLOAT64 and not self.setting.stock:
            return _BooleanErrors()
        rounding = absolute + 2 * relative
        return _BooleanErrors(dict.fromkeys(booleans.errors, rounding), scale=absolute, skew=self.width * rounding)
