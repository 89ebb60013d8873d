"""`wires`: Inp(i) for each input, then for each gate an Arg(i, j) per wire and a Type(i)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pausecomp.core.transformer import Transformer
from pausecomp.models.layouts.base import LoopedLayout, Token
from pausecomp.models.layouts.behaviour import Behaviour, Vote, after_attention, step_of
from pausecomp.models.protocol import PAUSE, Numbers


class WiresLayout(LoopedLayout):
    name = "wires"
    kinds = {"Inp": "an input bit", "Arg": "a wire", "Type": "a gate"}  # noqa: RUF012
    period = 2

    def position(self, vertices: Any) -> Any:
        return vertices + self.offsets[vertices + 1]

    def reader(self, vertex: int, wire: int) -> tuple[int, int]:
        return vertex + wire, int(self.layer(self.wires[wire] >> 1)) + 1

    def caption(self, layer: int) -> str:
        return "each Arg token copies its source" if layer % 2 else "each Type token sums its Arg tokens and decides"

    def tokens(self) -> Iterator[Token]:
        offsets, wires = self.offsets.tolist(), self.wires.tolist()
        for vertex, level in enumerate(self.levels.tolist()):
            for wire in range(offsets[vertex], offsets[vertex + 1]):
                yield Token(vertex + wire, "Arg", self.describe(wires[wire]), vertex, wires[wire] >> 1, level)
            kind = "Inp" if vertex < self.inputs else "Type"
            yield Token(vertex + offsets[vertex + 1], kind, self.describe(2 * vertex), vertex, vertex, level)

    @property
    def token_literals(self) -> Numbers:
        return by_token(self.offsets, 2 * np.arange(self.vertices), self.wires)

    def behaviour(self, transformer: Transformer) -> Behaviour:
        """Runs the last layer on a gate's own tokens, with made-up values in the Args."""
        arithmetic, layer = transformer.arithmetic, transformer.each_layer()[-1]
        value, *flags = map(transformer.channels.index, ("value", "plain", "negated", "base", "high", "low"))
        steps: dict[bytes, tuple[int, bool]] = {}  # gates of one kind are tried once

        def fires(x: Tensor, weights: Sequence[int], total: int) -> bool:
            x[0, :-1, value] = arithmetic.encode(np.diff(np.minimum(np.cumsum([0, *weights]), total)))
            after = layer.network(arithmetic, after_attention(arithmetic, layer, x))
            return bool(arithmetic.decode(after[0, 0, value]) > 0.5)

        @torch.no_grad()
        def of(vertex: int) -> Vote:
            fanin = len(self.wires_of(vertex))
            x = transformer.embed(torch.full((1, fanin + 1), PAUSE), int(self.position(vertex)) - fanin)
            rows = arithmetic.decode(x[0][:, flags]).numpy()
            plain, negated = rows[:-1, :2].T
            largest = 2**62 // fanin  # after training has diverged, their sum must still be an int64
            weights = tuple(min(max(round(size), 1), largest) for size in np.maximum(plain, negated).tolist())
            if (kind := rows.tobytes()) not in steps:
                steps[kind] = step_of(lambda total: fires(x, weights, total), sum(weights))
            return Vote(weights, tuple((negated > plain).tolist()), *steps[kind])

        return of


def by_token(offsets: Numbers, for_vertices: Numbers, for_wires: Numbers) -> Numbers:
    """Merge an entry for each Inp and Type token with one for each Arg token, over the vertices with these offsets."""
    return np.insert(for_wires, offsets[1:] - offsets[0], for_vertices)
