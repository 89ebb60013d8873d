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
        return self.by_token(2 * np.arange(self.vertices), self.wires)

    @property
    def owners(self) -> Numbers:
        """(tokens,): the vertex that each belongs to."""
        return np.repeat(np.arange(self.vertices, dtype=np.int32), np.diff(self.offsets) + 1)

    def by_token(self, for_vertices: Numbers, for_wires: Numbers) -> Numbers:
        """Merge an entry for each Inp and Type token with one for each Arg token."""
        is_arg = np.ones(self.length, dtype=bool)
        is_arg[self.position(np.arange(self.vertices))] = False
        merged = np.empty(self.length, dtype=np.int32)
        merged[~is_arg], merged[is_arg] = for_vertices, for_wires
        return merged
