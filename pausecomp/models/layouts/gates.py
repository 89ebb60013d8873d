"""`gates`: a token for each input and each lookup table. Head k of the one looped layer reads a table's wire k."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pausecomp.core.transformer import Transformer
from pausecomp.models.layouts.base import LoopedLayout, Token
from pausecomp.models.layouts.behaviour import Behaviour, of_tables
from pausecomp.models.protocol import Numbers


class GatesLayout(LoopedLayout):
    name = "gates"
    kinds = {"Inp": "an input bit", "Table": "a lookup table"}  # noqa: RUF012
    period = 1

    def position(self, vertices: Any) -> Any:
        return vertices

    def reader(self, vertex: int, wire: int) -> tuple[int, int]:
        return vertex, int(self.layer(self.wires[wire] >> 1)) + 1

    def caption(self, layer: int) -> str:
        return "each Table token reads its sources, and looks up its value if none is pending"

    def behaviour(self, transformer: Transformer) -> Behaviour:
        return of_tables(self, transformer)

    def tokens(self) -> Iterator[Token]:
        for vertex, level in enumerate(self.levels.tolist()):
            kind = "Inp" if vertex < self.inputs else "Table"
            yield Token(vertex, kind, self.describe(2 * vertex), vertex, self.sources_of(vertex), level)

    @property
    def token_literals(self) -> Numbers:
        return 2 * np.arange(self.vertices)
