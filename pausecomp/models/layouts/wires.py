"""`wires`: Inp(i) for each input, then for each gate an Arg(i, j) per wire and a Type(i)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pausecomp.models.layouts.base import LoopedLayout, Token
from pausecomp.models.layouts.wiring import Numbers


class WiresLayout(LoopedLayout):
    name = "wires"
    kinds = {"Inp": "an input bit", "Arg": "a wire", "Type": "a gate"}  # noqa: RUF012
    period = 2

    @property
    def length(self) -> int:
        return self.vertices + len(self.wires)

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


def by_token(offsets: Numbers, for_vertices: Numbers, for_wires: Numbers) -> Numbers:
    """Merge an entry for each Inp and Type token with one for each Arg token, over the vertices with these offsets."""
    return np.insert(for_wires, offsets[1:] - offsets[0], for_vertices)
