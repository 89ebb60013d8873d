"""Turns a layout into the tensors of a `Transformer`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np
import torch

from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.core.transformer import Head, Layer, Norm, Transformer
from pausecomp.core.weights import Form, Real, Unit, Weights
from pausecomp.lowering.program.bound import CLEAN_UP_GAIN, Setting
from pausecomp.lowering.program.layout import ONE, UNIT, ProgramLayout, Reads, Stage, combine
from pausecomp.lowering.program.normal import Lookup
from pausecomp.lowering.program.translate import Translation
from pausecomp.models.program import BOS


def build(translation: Translation, layout: ProgramLayout, setting: Setting, channels: Sequence[str]) -> Transformer:
    builder = _Builder(Weights(setting.arithmetic, channels), setting)
    layers = []
    with progress_bar("writing weights", "stage", len(layout.stages)) as advance:
        for stage in layout.stages:
            layers += [*builder.blocks(stage), *([builder.clean_up(stage)] if layout.style.clean_up else [])]
            advance(1)
    logits = [combine([(setting.sharpness, reads)]) for reads in layout.allowed]
    return assemble(builder.weights, translation, layout.embedded, -1, layers, layout.outputs + logits)


def assemble(
    weights: Weights,
    translation: Translation,
    embedded: Mapping[int, Lookup],
    false: int,
    layers: list[Layer],
    readout: list[Reads],
) -> Transformer:
    """Puts the embeddings before the layers and the readout after them. A channel holds 1 or `false` for a Boolean."""
    period, width = math.lcm(*(bit.table.shape[1] for bit in embedded.values())), len(weights.channels)
    translation.booleans.check_period(period)
    check_limit("numbers", period * width, "the position table")
    tokens, positions = (
        torch.zeros(rows, width, dtype=weights.arithmetic.dtype) for rows in (len(translation.alphabet) + 1, period)
    )
    held = weights.vector([false, 1])
    for pair, bit in embedded.items():  # each depends on the token alone or on the position alone
        by_token = bit.table.shape[1] == 1
        holds = bit.table[:, 0] if by_token else np.resize(bit.table[0], period)
        (tokens if by_token else positions)[:, 2 * pair : 2 * pair + 2] = held[
            np.stack([holds, ~holds], -1).astype(int)
        ]
    return Transformer(
        weights.arithmetic,
        channels=weights.channels,
        tokens=(*translation.alphabet, BOS),
        embedding=tokens,
        positions=positions if period > 1 else None,
        periodic=period > 1,
        layers=layers,
        readout=weights.linear([named(weights, reads) for reads in readout]),
    )


def named(weights: Weights, reads: Mapping[int, Real]) -> Form:
    return {weights.channels[channel]: weight for channel, weight in reads.items()}


def size(layout: ProgramLayout) -> int:
    """About how many weights there will be."""
    rows = 0
    for stage in layout.stages:
        rows += 2 * layout.pairs * len({attended.offset for attended in stage.attended})
        rows += 8 * len(stage.occupied) + 4 * sum(len(result.clips) for result in stage.results)
        rows += 2 * sum(map(len, stage.additions)) + 8 * len(stage.live) * layout.style.clean_up
    return 2 * layout.pairs * rows


def _both(factors: Mapping[int, int]) -> Reads:
    """Writes to pairs, as writes to their channels."""
    return {2 * pair + half: sign * factor for pair, factor in factors.items() for half, sign in enumerate((1, -1))}


class _Builder:
    def __init__(self, weights: Weights, setting: Setting) -> None:
        self.weights, self._setting, self._pairs = weights, setting, len(weights.channels) // 2

    def blocks(self, stage: Stage) -> Iterator[Layer]:
        heads, gain = self._heads(stage), self._setting.gain
        for additions in stage.additions:
            units = [self._unit(addition.reads, _both(addition.writes)) for addition in additions]
            yield self.weights.layer(heads, units, norms=[self._norm(stage.occupied, gain) for _ in range(2)])
            heads = self._heads(Stage([]))
        norms = [self._norm(stage.occupied, gain), self._norm(stage.live)]
        yield self.weights.layer(heads, [*self._rewriting(stage), *self._clips(stage)], norms=norms)

    def clean_up(self, stage: Stage) -> Layer:
        """Clips each channel to ±1 in place. Idle pairs are filled with ±1 so that LayerNorm has nothing to do."""
        live = set(stage.live)
        units = [
            self._unit({c: sign}, {c: -sign}, bias=-1) for c in _both(dict.fromkeys(stage.live, 1)) for sign in (1, -1)
        ]
        idle = _both({pair: 1 for pair in range(self._pairs) if pair not in live})
        norms = [self._norm(stage.live, CLEAN_UP_GAIN), self._norm(stage.live)]
        return self.weights.layer(self._heads(Stage([])), units, named(self.weights, idle), norms)

    def _heads(self, stage: Stage) -> list[Head]:
        """One head for each offset. A block that needs none gets a uniform one that writes nothing."""
        values: dict[int | None, dict[str, Form]] = defaultdict(dict)
        for attended in stage.attended:
            for channel, sign in _both({attended.pair: 1}).items():
                factor = Fraction(sign, 1 if attended.offset else 2)
                row = {read: factor * weight for read, weight in attended.reads.items()}
                values[attended.offset][self.weights.channels[channel]] = named(self.weights, row)
        return [self.weights.head(rows, offset=offset) for offset, rows in values.items()] or [self.weights.head({})]

    def _rewriting(self, stage: Stage) -> Iterator[Unit]:
        """Cancels every channel on its own, and sets each pair to what it is when none of its clips is on.

        Idle pairs get +unit, so that all channels have one size and the second LayerNorm makes that size 1.
        """
        defaults = dict.fromkeys(range(self._pairs), 1) | {result.pair: -result.sign for result in stage.results}
        for pair in stage.occupied:
            for channel, positive in _both({pair: 1}).items():
                for sign in (positive,) if pair in (ONE, UNIT) else (1, -1):
                    extra = _both(defaults) if channel == 2 * stage.unit else {}
                    yield self._unit({channel: sign}, combine([(-sign, {channel: 1}), (1, extra)]))

    def _clips(self, stage: Stage) -> Iterator[Unit]:
        for result in stage.results:
            for clip in result.clips:
                for sign, offset in ((1, clip.offset), (-1, clip.offset - 2)):
                    reads = combine([(1, clip.counts), (1, clip.booleans), (offset, {2 * stage.unit: 1})])
                    yield self._unit(reads, _both({result.pair: sign * result.sign}))

    def _unit(self, reads: Reads, writes: Reads, bias: int = 0) -> Unit:
        return Unit(named(self.weights, reads), bias, named(self.weights, writes))

    def _norm(self, pairs: Sequence[int], gain: int = 1) -> Norm:
        """A gain of 0 keeps the other channels at exactly 0."""
        chosen = set(pairs)
        gains = [gain * (channel // 2 in chosen) for channel in range(2 * self._pairs)]
        return Norm(self.weights.vector(gains), self.weights.vector([0] * len(gains)))
