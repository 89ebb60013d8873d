"""`chain`: the model writes out the value of each lookup table as a token, and then the outputs in port order.

The token before a vertex's own computes it, in the channel `next`. The last vertices are the outputs' steps. Such
a step is the output's own table, or else it copies an earlier token; no signal lives in a copy.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit
from pausecomp.models.base import Location
from pausecomp.models.layouts.base import START, Layout, Token, setting
from pausecomp.models.layouts.behaviour import Behaviour, of_tables
from pausecomp.models.layouts.wiring import NOWHERE
from pausecomp.models.protocol import Numbers, Protocol, answers_at, only_bits


class ChainLayout(Layout):
    name = "chain"
    kinds = {  # noqa: RUF012
        "Inp": "an input bit",
        "Start": "the token that a circuit without inputs starts from",
        "Step": "a lookup table's value, generated",
        "Out": "an output, generated",
    }

    @cached_property
    def protocol(self) -> Protocol:
        answers = answers_at(self.position(self.outputs) - 1, rows=1, against=0)
        return Protocol(*only_bits(self.inputs), "decoding", self.vertices - self.inputs, answers)

    @cached_property
    def depth(self) -> int:
        return int((self.levels[self.outputs] - self._copies).max(initial=0))

    @cached_property
    def _copies(self) -> NDArray[np.bool_]:
        """(outputs,): whether each one's step is a copy."""
        return ~np.isin(self.outputs, self.signals >> 1)

    def position(self, vertices: Any) -> Any:
        return vertices + (not self.inputs)

    def layer(self, vertices: Any) -> Any:
        return np.zeros_like(vertices)

    def site(self, place: Location) -> str:
        step = (place.token or 0) + 1 - len(self.protocol.prompt)
        return super().site(place) + f", generated in step {step}" * (step > 0)

    def port(self, output: int) -> int:
        return int(self.wires[self.offsets[self.outputs[output]]]) if self._copies[output] else super().port(output)

    def reader(self, vertex: int, wire: int) -> tuple[int, int]:
        return self.position(vertex) - 1, 1

    def caption(self, layer: int) -> str:
        return "each token reads the sources of the next one, and looks up its value"

    def tokens(self) -> Iterator[Token]:
        yield from [START] * (not self.inputs)
        first_output = self.vertices - len(self.outputs)
        for vertex, level in enumerate(self.levels.tolist()):
            kind = "Inp" if vertex < self.inputs else "Step" if vertex < first_output else "Out"
            signal = self.output_names[vertex - first_output] if kind == "Out" else self.describe(2 * vertex)
            sources = tuple(map(self.position, self.sources_of(vertex)))
            yield Token(self.position(vertex), kind, signal, self.position(vertex), sources, level)

    @property
    def token_literals(self) -> Numbers:
        return np.concatenate([np.full(self.position(0), NOWHERE), 2 * np.arange(self.vertices)])

    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        if vertex < self.inputs:
            return setting(transformer, range(1), self.position(vertex), [("value", bit)])
        return setting(transformer, range(1, 2), self.position(vertex) - 1, [("next", bit)])

    def behaviour(self, transformer: Transformer) -> Behaviour:
        return of_tables(self, transformer)

    def fits(self, transformer: Transformer) -> bool:
        return {"value", "next"} <= set(transformer.channels)

    def is_consistent(self) -> bool:
        steps = np.arange(self.vertices - len(self.outputs), self.vertices)
        in_order = super().is_consistent() and np.array_equal(self.outputs, steps)
        return in_order and bool((np.diff(self.offsets)[steps[self._copies]] == 1).all())
