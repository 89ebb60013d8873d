"""`wide`: the only tokens are the input bits. Each gate lives in a channel of the last one, for a span of layers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit
from pausecomp.models.base import Location
from pausecomp.models.layouts.base import START, Layout, Stay, Token, setting
from pausecomp.models.layouts.behaviour import Behaviour, TruthTable, Vote, after_attention, step_of
from pausecomp.models.layouts.wiring import NOWHERE
from pausecomp.models.protocol import Numbers, Protocol, answers_at, only_bits, within

GATHERING = 2  # the layer whose head brings the inputs to the last token
MOST_TABULATED = 8  # wires; a gate with more is a threshold
_ARRAYS = ("written", "cleared", "channels", "negated_channels")


def rail_name(number: int) -> str:
    return f"rail[{number}]"


@dataclass(frozen=True, eq=False)
class WideLayout(Layout):
    """An input is located at its own token. Its rails, if anything reads it, are at the last from `GATHERING` on."""

    written: Numbers  # (vertices,): the layer whose network writes its rails
    cleared: Numbers  # (vertices,): the layer whose network clears them
    channels: Numbers  # (vertices,): the rail of its value; NOWHERE only for an input
    negated_channels: Numbers  # (vertices,): the rail of its negation, or NOWHERE

    name = "wide"
    kinds: ClassVar = {"Inp": "an input bit", "Start": "the one token of a circuit without inputs"}
    stored: ClassVar = Layout.stored | dict.fromkeys(_ARRAYS, np.int32)

    @cached_property
    def protocol(self) -> Protocol:
        prompt, slots = only_bits(self.inputs)
        return Protocol(prompt, slots, "nothing", 0, answers_at(len(prompt) - 1, rows=np.arange(len(self.outputs))))

    def position(self, vertices: Any) -> Any:
        return np.minimum(vertices, self.length - 1)

    def layer(self, vertices: Any) -> Any:
        return np.where(vertices < self.inputs, 0, self.written[vertices])

    def last_layer(self, vertices: Any, depth: int) -> Any:
        return np.where(vertices < self.inputs, depth, self.cleared[vertices] - 1)

    def last_read(self, vertices: Any, depth: int) -> Any:
        """The tokens before the last also go through every layer, but nothing attends to them after the gathering."""
        return np.where(vertices < self.inputs - 1, GATHERING - 1, self.last_layer(vertices, depth))

    def channel(self, vertex: int) -> str:
        return "value" if vertex < self.inputs else rail_name(self.channels[vertex])

    def rails(self, vertex: int) -> list[tuple[str, bool]]:
        has_two = vertex >= self.inputs and self.negated_channels[vertex] != NOWHERE
        return super().rails(vertex) + [(rail_name(self.negated_channels[vertex]), True)] * int(has_two)

    def stays(self, vertex: int, depth: int) -> list[Stay]:
        rails = enumerate((self.channels[vertex], self.negated_channels[vertex]))
        span = (
            max(int(self.written[vertex]), GATHERING if vertex < self.inputs - 1 else 1),
            int(self.cleared[vertex]) - 1,
        )
        return [Stay(rail_name(rail), bool(negated), *span) for negated, rail in rails if rail != NOWHERE]

    def site(self, place: Location) -> str:
        token = super().site(place)
        return f"channel {place.channel} of {token}, after layer {place.layer}" if place.layer else token

    def reader(self, vertex: int, wire: int) -> tuple[int, int]:
        return self.length - 1, int(self.written[vertex])

    def caption(self, layer: int) -> str:
        if layer == 1:
            return "each token writes its bit into channels of its own"
        return f"the last token {'gathers all bits, and ' * (layer == GATHERING)}computes gates in its network"

    def tokens(self) -> Iterator[Token]:
        yield from [START] * (not self.inputs)
        for vertex in range(self.inputs):
            yield Token(vertex, "Inp", self.describe(2 * vertex), vertex, (), 0)

    @property
    def token_literals(self) -> Numbers:
        return 2 * np.arange(self.inputs) if self.inputs else np.array([NOWHERE])

    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        layer, values = int(self.layer(vertex)), [(name, bit ^ negated) for name, negated in self.rails(vertex)]
        return setting(transformer, range(layer, layer + 1), self.position(vertex), values)

    def behaviour(self, transformer: Transformer) -> Behaviour:
        """Runs the units that write a gate's rail, on made-up values in the rails of its sources."""
        assert transformer.positions is not None
        arithmetic, layers = transformer.arithmetic, transformer.each_layer()
        # The position table has a 1 in each input's rails, so this is the size at which a 1 is gathered.
        attended = after_attention(arithmetic, layers[GATHERING - 1], transformer.positions[None])
        gathered = arithmetic.decode(attended.detach())[0, 0]

        @torch.no_grad()
        def of(vertex: int) -> Vote | TruthTable:
            layer, own = layers[self.written[vertex] - 1], int(self.channels[vertex])
            sources = self.wires[self.wires_of(vertex)] >> 1
            both = np.stack([self.channels[sources], self.negated_channels[sources]])
            negated, wire = np.nonzero(both != NOWHERE)
            rails, units = both[negated, wire], layer.output.weight[own].nonzero()[:, 0]
            ones = gathered[rails].numpy() if self.written[vertex] == GATHERING else np.ones(len(rails))
            reads, writes = layer.hidden.weight[units][:, rails], layer.output.weight[own, units][None]

            def run(bits: NDArray[np.bool_], bias: Tensor) -> TruthTable:
                x = arithmetic.encode((bits[:, wire] != negated) * ones)
                hidden = arithmetic.linear(x, reads, bias).relu()
                added = arithmetic.linear(hidden, writes, layer.output.bias[own, None])
                return (arithmetic.decode(x[:, rails == own]).sum(1) + arithmetic.decode(added[:, 0]) > 0.5).numpy()

            bias = layer.hidden.bias[units]
            if len(sources) <= MOST_TABULATED:
                return run(np.arange(1 << len(sources))[:, None] >> np.arange(len(sources)) & 1 == 1, bias)
            # Its steps all take one weighted sum from their bias, so a larger sum can be tried as a smaller bias.
            stepping = (reads != 0).sum(1) > 1
            slopes = (arithmetic.decode(reads) * stepping[:, None]).numpy() * ones * (1 - 2 * negated)
            signed = np.bincount(wire, slopes.sum(0) / max(int(stepping.sum()), 1)).round().astype(int)
            unit = max(int(np.gcd.reduce(signed)), 1)
            weights, least = tuple(np.maximum(np.abs(signed) // unit, 1).tolist()), signed[None] > 0

            def fires(total: int) -> bool:
                return bool(run(least, arithmetic.encode(arithmetic.decode(bias) - stepping * total * unit))[0])

            return Vote(weights, tuple(least[0].tolist()), *step_of(fires, sum(weights)))

        return of

    def fits(self, transformer: Transformer) -> bool:
        rails = transformer.width - 1
        return (
            transformer.channels == (*map(rail_name, range(rails)), "value")
            and all(len(getattr(self, name)) == self.vertices for name in _ARRAYS)
            and within(self.channels[self.inputs :], 0, rails)
            and within(np.concatenate([self.channels, self.negated_channels]), NOWHERE, rails)
            and within(self.written, 1, transformer.depth + 1)
            and within(self.cleared, 2, transformer.depth + 2)
        )
