"""Activations from a history: static channels from the position table, and the others from replayed literals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import Probe
from pausecomp.engines.replay.calculator import Array
from pausecomp.engines.replay.history import History
from pausecomp.engines.replay.planner import Planner
from pausecomp.engines.replay.tape import Bits, Tape
from pausecomp.engines.replay.timelines import Ints

ACTIVATIONS = 1 << 24  # entries filled in at a time

Indices = NDArray[np.integer]


@dataclass
class _Group:
    """The probes that ask for the same channels. Their states are worked out once for each distinct event."""

    probes: list[int]
    channels: Indices
    event_of: Indices = field(init=False)  # for the probes' positions, one probe after another
    constants: Array = field(init=False)  # (events, channels), with 0 where one varies
    # For each literal: the event, the channel's place, the number there if it holds, and its column of the replay.
    varying: list[tuple[Indices, int, Array, slice]] = field(default_factory=list)


class Recorder:
    def __init__(self, transformer: Transformer, planner: Planner, probes: Sequence[Probe], length: int) -> None:
        self._transformer, self._structure, self._probes = transformer, planner.structure, probes
        self._positions = [np.arange(length) if p.positions is None else p.positions.numpy() for p in probes]
        self._times = [planner.timing.time(probe.layer, probe.stage) for probe in probes]
        alike = defaultdict(list)
        for number, probe in enumerate(probes):
            alike[tuple(range(transformer.width) if probe.channels is None else probe.channels)].append(number)
        self._groups = [_Group(numbers, np.array(channels, dtype=np.intp)) for channels, numbers in alike.items()]
        self.needs = self._needs(range(len(probes)))

    def literals(self, history: History) -> Ints:
        """Those that the probes depend on."""
        literals, count = [np.zeros(0, dtype=np.int32)], 0
        for group in self._groups:
            times, positions = self._needs(group.probes)
            events, some, group.event_of = np.unique(history.events(times, positions), True, True)
            group.constants = self._structure.static_values(positions[some], group.channels)
            places = defaultdict(list)
            for place, channel in enumerate(group.channels.tolist()):
                places[channel].append(place)
            for shape, alike in history.by_shape(events):
                for channel, number in shape.constants:
                    for place in places.get(channel, ()):
                        group.constants[alike, place] = number
                for channel, choice, (first, *others) in shape.varying:
                    for place in places.get(channel, ()):
                        group.constants[alike, place] = first
                        for offset, number in enumerate(others, shape.offsets[choice]):
                            literals.append(history.literals_of(events[alike], offset))
                            group.varying.append((alike, place, number, slice(count, count := count + len(alike))))
        return np.concatenate(literals)

    def results(self, tape: Tape, bits: Bits) -> list[Tensor]:
        step = max(1, ACTIVATIONS // max(1, sum(len(g.event_of) * len(g.channels) for g in self._groups)))
        parts = [self._filled(tape.replay(bits[start : start + step])) for start in range(0, len(bits), step)]
        return parts[0] if len(parts) == 1 else [torch.cat(results) for results in zip(*parts, strict=True)]

    def _filled(self, holds: Bits) -> list[Tensor]:
        arithmetic, device = self._transformer.arithmetic, self._transformer.embedding.device
        dtype, results = torch.int64 if isinstance(arithmetic, Fixed) else arithmetic.dtype, {}
        for group in self._groups:
            states, start = group.constants[None].repeat(len(holds), axis=0), 0
            for events, place, number, columns in group.varying:
                states[:, events, place] = np.where(holds[:, columns], number, states[:, events, place])
            for probe in group.probes:
                x = states.take(group.event_of[start : (start := start + len(self._positions[probe]))], axis=1)
                results[probe] = self._probes[probe].read(torch.from_numpy(x).to(device, dtype)).cpu()
        return [results[probe] for probe in range(len(results))]

    def _needs(self, probes: Sequence[int]) -> tuple[Indices, Indices]:
        positions = [self._positions[probe] for probe in probes]
        times = np.repeat(np.array([self._times[probe] for probe in probes], dtype=np.int32), list(map(len, positions)))
        return times, np.concatenate([np.zeros(0, dtype=np.int32), *positions])
