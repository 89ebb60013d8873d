"""In which layer each gate is computed, and in which channels it lives until its last reader."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pausecomp.lowering.circuit.wide.terms import VertexTerms
from pausecomp.models.layouts import NOWHERE, Wiring
from pausecomp.models.layouts.wide import GATHERING, WideLayout
from pausecomp.models.protocol import Numbers


@dataclass(frozen=True, eq=False)
class Schedule:
    """A *rail* is a channel that holds one literal. It is cleared in the layer of its last reader, and used again."""

    terms: VertexTerms
    depth: int
    written: Numbers  # (vertices,): the layer whose network writes it
    rails: NDArray[np.bool_]  # (vertices, 2): which of its literals have one

    @cached_property
    def cleared(self) -> Numbers:
        """(vertices,): the layer whose network clears it, which for outputs is past the last."""
        wiring = self.terms.wiring
        cleared = self.written + 1
        np.maximum.at(cleared, wiring.wires >> 1, np.repeat(self.written, np.diff(wiring.offsets)))
        cleared[wiring.outputs] = self.depth + 1
        return cleared

    @cached_property
    def width(self) -> int:
        counts = self.rails.sum(1)
        gained, lost = (np.bincount(layers, counts, self.depth + 2) for layers in (self.written, self.cleared))
        return int(np.cumsum(gained - lost).max())

    @cached_property
    def channels(self) -> Numbers:
        """(literals,): the number of each one's rail, or NOWHERE."""
        literals, channels = np.flatnonzero(self.rails), np.full(self.rails.size, NOWHERE)
        starting, ending = (by_layer(layers[literals >> 1], self.depth) for layers in (self.written, self.cleared))
        free = np.arange(self.width)
        for new, old in zip(starting, ending, strict=True):
            free = np.concatenate([channels[literals[old]], free])
            channels[literals[new]], free = free[: len(new)], free[len(new) :]
        return channels

    @cached_property
    def layout(self) -> WideLayout:
        channels = {"channels": self.channels[::2], "negated_channels": self.channels[1::2]}
        return WideLayout.of(self.terms.wiring, written=self.written, cleared=self.cleared, **channels)


def schedule(terms: VertexTerms, lightest_strict: int, first_layer: int) -> Schedule:
    """The narrowest of three schedules of the least depth, whose gates of level 1 can start in `first_layer`.

    A term whose total weight is `lightest_strict` or more needs a rail for each of its literals as it stands. Any other
    can read 1 − x off the opposite rail, without a sum that saturates.
    """
    wiring = terms.wiring
    rails = np.zeros((wiring.vertices, 2), dtype=bool)
    rails.reshape(-1)[terms.literal[terms.totals[terms.term] >= lightest_strict]] = True
    rails[wiring.outputs, 0] = True
    is_used = np.arange(wiring.vertices) >= wiring.inputs
    flipped = is_used & rails[:, 1] & ~rails[:, 0]  # so that every gate has a rail for its own value
    is_used[wiring.wires >> 1] = True
    rails[flipped] = True, False
    rails[is_used & ~rails.any(1), 0] = True

    depth = max(GATHERING, int(wiring.levels.max()) + first_layer - 1)
    early = np.where(wiring.levels > 0, wiring.levels.astype(np.int64) + first_layer - 1, 1)
    late = _late(wiring, depth)
    terms = terms.negating(flipped)
    options = (Schedule(terms, depth, written, rails) for written in (early, late, _eased(wiring, late, first_layer)))
    return min(options, key=lambda option: option.width)


def _late(wiring: Wiring, depth: int) -> Numbers:
    """Each gate just before its first reader. A multiplier's partial products then wait for their row of adders."""
    layers, offsets, sources = [depth] * wiring.vertices, wiring.offsets.tolist(), (wiring.wires >> 1).tolist()
    for vertex in reversed(range(wiring.inputs, wiring.vertices)):
        before = layers[vertex] - 1
        for source in sources[offsets[vertex] : offsets[vertex + 1]]:
            if layers[source] > before:
                layers[source] = before
    return np.array([1] * wiring.inputs + layers[wiring.inputs :], dtype=np.int64)


def _eased(wiring: Wiring, late: Numbers, first_layer: int) -> Numbers:
    """Late, but for the gates that free a channel by being computed: those go as early as they can."""
    readers = np.bincount(np.concatenate([wiring.wires >> 1, wiring.outputs]), minlength=wiring.vertices)
    owners = np.repeat(np.arange(wiring.vertices), np.diff(wiring.offsets))
    layers, offsets, sources = late.tolist(), wiring.offsets.tolist(), (wiring.wires >> 1).tolist()
    for vertex in np.unique(owners[readers[wiring.wires >> 1] == 1]).tolist():
        ready = max(map(layers.__getitem__, sources[offsets[vertex] : offsets[vertex + 1]]))
        layers[vertex] = max(ready + 1, first_layer)
    return np.array(layers, dtype=np.int64)


def by_layer(layers: Numbers, depth: int) -> list[Numbers]:
    """For each layer from 1 to `depth`, where it occurs in the array."""
    order = np.argsort(layers, kind="stable")
    bounds = np.searchsorted(layers[order], np.arange(1, depth + 2)).tolist()
    return [order[start:end] for start, end in pairwise(bounds)]
