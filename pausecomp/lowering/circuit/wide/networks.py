"""The ReLU networks of `wide`. Each clears the rails that have had their last reader, and then adds up steps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from pausecomp.core.arithmetic import Arithmetic, Float
from pausecomp.core.transformer import Linear
from pausecomp.lowering.circuit.wide.schedule import Schedule, by_layer
from pausecomp.models.layouts import NOWHERE
from pausecomp.models.layouts.wide import GATHERING
from pausecomp.models.protocol import Numbers


class _Entries(NamedTuple):
    """Of a sparse matrix, (units, channels)."""

    unit: Numbers
    channel: Numbers
    value: NDArray

    def of_units(self, chosen: NDArray[np.bool_], factor: int) -> "_Entries":
        kept = chosen[self.unit]
        return _Entries((np.cumsum(chosen) - 1)[self.unit[kept]], self.channel[kept], factor * self.value[kept])


class _Units(NamedTuple):
    layer: Numbers
    bias: NDArray
    reads: _Entries
    writes: _Entries


class Networks:
    """The channel after the rails is `value`, which holds a token's own bit.

    An input's rails start as 1 at its own position, where layer 1 turns them into its literals. The head of layer 2
    brings them to the last position at 1 / `gain` of their size, and that layer's network makes them whole again.
    """

    def __init__(self, schedule: Schedule, arithmetic: Arithmetic, gain: int) -> None:
        self._schedule, self._arithmetic = schedule, arithmetic
        inputs, channels = schedule.terms.wiring.inputs, schedule.channels
        self._literals = np.flatnonzero(channels != NOWHERE)
        self._of_inputs = self._literals[self._literals < 2 * inputs]
        self._lasting = self._of_inputs[schedule.cleared[self._of_inputs >> 1] > GATHERING]
        self._gains = np.where(np.arange(len(channels)) < 2 * (inputs - 1), gain, 1)  # the last input stays at home
        steps = [self._literals_of_inputs(), self._gathered_inputs(), self._gates()]
        self._units = _joined([*self._clearing(), *(units for step in steps for units in self._stepped(step))])

    @property
    def units(self) -> int:
        return len(self._units.layer)

    def written(self) -> Iterator[tuple[Linear, Linear]]:
        """Each layer's hidden and output parts."""
        units, depth, width = self._units, self._schedule.depth, self._schedule.width + 1
        encode, dtype = self._arithmetic.encode, self._arithmetic.dtype
        members, row = by_layer(units.layer, depth), np.zeros(self.units, dtype=np.int64)
        for unit in members:
            row[unit] = np.arange(len(unit))

        def matrices(entries: _Entries) -> Iterator[torch.Tensor]:
            values = encode(entries.value)
            for unit, chosen in zip(members, by_layer(units.layer[entries.unit], depth), strict=True):
                matrix = torch.zeros(len(unit), width, dtype=dtype)
                matrix[row[entries.unit[chosen]], entries.channel[chosen]] = values[chosen]
                yield matrix

        biases, parts = encode(units.bias), zip(matrices(units.reads), matrices(units.writes), strict=True)
        for unit, (hidden, output), ones in zip(members, parts, self._defaults(), strict=True):
            bias = torch.zeros(width, dtype=dtype)
            bias[ones] = self._arithmetic.number(1)
            yield Linear(hidden, biases[unit]), Linear(output.T.contiguous(), bias)

    def _defaults(self) -> list[Numbers]:
        """For each layer, the rails that its output bias sets to 1."""
        schedule, gates = self._schedule, self._literals[len(self._of_inputs) :]
        ones = gates[schedule.terms.default[gates >> 1] != gates & 1]
        layers = np.concatenate([schedule.written[ones >> 1], np.full(len(self._lasting), GATHERING)])
        channels = schedule.channels[np.concatenate([ones, self._lasting])]
        return [channels[chosen] for chosen in by_layer(layers, schedule.depth)]

    def _clearing(self) -> Iterator[_Units]:
        schedule = self._schedule
        ending = self._literals[schedule.cleared[self._literals >> 1] <= schedule.depth]
        layers = np.concatenate([schedule.cleared[ending >> 1], np.full(len(self._lasting), GATHERING)])
        channels = schedule.channels[np.concatenate([ending, self._lasting])]
        for sign in (1, -1) if isinstance(self._arithmetic, Float) else (1,):  # only rounding noise is ever negative
            yield _Units(layers, np.zeros_like(layers), _one_each(channels, sign), _one_each(channels, -sign))

    # Steps. Each is written as one unit, and stands for [its sum ≥ 1].

    def _literals_of_inputs(self) -> _Units:
        """Takes the 1 out of a rail where the token's bit is the other one."""
        negated, channels = self._of_inputs & 1, self._schedule.channels[self._of_inputs]
        own_bit = _one_each(np.full_like(channels, self._schedule.width), 2 * negated - 1)
        reads = _Entries(*map(np.concatenate, zip(_one_each(channels, 1), own_bit, strict=True)))
        return _Units(np.ones_like(channels), -negated, reads, _one_each(channels, -1))

    def _gathered_inputs(self) -> _Units:
        channels = self._schedule.channels[self._lasting]
        reads, ones = _one_each(channels, -self._gains[self._lasting]), np.ones_like(channels)
        return _Units(GATHERING * ones, ones, reads, _one_each(channels, -1))

    def _gates(self) -> _Units:
        """θ − Σ weight × literal. A literal without a rail is read as 1 less the opposite one."""
        schedule, terms = self._schedule, self._schedule.terms
        layers, opposite = schedule.written[terms.vertex], schedule.channels[terms.literal] == NOWHERE
        gains = np.where(layers[terms.term] == GATHERING, self._gains[terms.literal], 1)
        factors = np.where(opposite, gains, -gains) * terms.weight
        bias = terms.threshold.astype(np.int64)
        np.subtract.at(bias, terms.term[opposite], terms.weight[opposite])
        term, negated = np.nonzero(schedule.rails[terms.vertex])
        vertex = terms.vertex[term]
        signs = np.where(terms.default[vertex] == negated, 1, -1)
        reads = _Entries(terms.term, schedule.channels[terms.literal ^ opposite], factors)
        return _Units(layers, bias, reads, _Entries(term, schedule.channels[2 * vertex + negated], signs))

    def _stepped(self, steps: _Units) -> Iterator[_Units]:
        """ReLU(z) − ReLU(z − 1), of which a z of at most 1 needs only the first. In floats it is flat at both ends."""
        everywhere = np.ones(len(steps.layer), dtype=bool)
        if isinstance(self._arithmetic, Float):
            parts = [(everywhere, 2, -0.5, 1), (everywhere, 2, -1.5, -1)]
        else:
            largest, rising = steps.bias.copy(), steps.reads.value > 0
            np.add.at(largest, steps.reads.unit[rising], steps.reads.value[rising])
            parts = [(everywhere, 1, 0, 1), (largest > 1, 1, -1, -1)]
        for chosen, slope, shift, sign in parts:
            reads, writes = steps.reads.of_units(chosen, slope), steps.writes.of_units(chosen, sign)
            yield _Units(steps.layer[chosen], slope * steps.bias[chosen] + shift, reads, writes)


def _one_each(channels: Numbers, values: int | Numbers) -> _Entries:
    return _Entries(np.arange(len(channels)), channels, np.broadcast_to(values, len(channels)))


def _joined(groups: list[_Units]) -> _Units:
    starts = np.cumsum([0, *(len(group.layer) for group in groups)])

    def entries(parts: tuple[_Entries, ...]) -> _Entries:
        moved = (part._replace(unit=part.unit + start) for part, start in zip(parts, starts, strict=False))
        return _Entries(*map(np.concatenate, zip(*moved, strict=True)))

    layers, biases, reads, writes = zip(*groups, strict=True)
    return _Units(np.concatenate(layers), np.concatenate(biases), entries(reads), entries(writes))
