"""`recurrent`: `chain` on a clocked design's core, once for each clock cycle. A cycle is one period of tokens:

    the latches · the inputs · the tables · the outputs

The inputs are given. The latches are given in the first cycle, and generated in each later one. The vertices are those
of the core, so the last are the next states, whose tokens open the following period.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit
from pausecomp.models.layouts.base import Token
from pausecomp.models.layouts.chain import ChainLayout
from pausecomp.models.layouts.wiring import NOWHERE
from pausecomp.models.protocol import Numbers, Protocol, answers_at


@dataclass(frozen=True, eq=False)
class CoreLayout(ChainLayout):
    """One period and the next states after it, as a combinational circuit whose last ports are the latches."""

    initial: NDArray[np.bool_]  # (latches,)

    name = "recurrent"
    kinds: ClassVar = ChainLayout.kinds | {
        "Start": "the token that stands for the clock in a design without inputs",
        "State": "a latch's value, generated at the end of the cycle before",
    }
    stored: ClassVar = ChainLayout.stored | {"initial": np.bool_}

    @property
    def latches(self) -> int:
        return len(self.initial)

    @property
    def shown(self) -> int:
        """The outputs that are no next states."""
        return len(self.outputs) - self.latches

    @property
    def given(self) -> int:
        """The tokens before the first table."""
        return max(self.inputs, self.latches + 1)

    @property
    def period(self) -> int:
        return self.given + self.vertices - self.inputs - self.latches

    @cached_property
    def _positions(self) -> Numbers:
        """A latch lies one period before its next state."""
        steps = self.given + np.arange(self.vertices - self.inputs)
        latches = steps[self.outputs[self.shown :] - self.inputs] - self.period
        return np.concatenate([self.latches + np.arange(self.inputs - self.latches), latches, steps])

    def position(self, vertices: Any) -> Any:
        found = self._positions[vertices]
        return found if found.ndim else int(found)

    @cached_property
    def protocol(self) -> Protocol:
        prompt, answers = np.zeros(self.given, np.int64), answers_at(self.position(self.outputs) - 1, rows=1, against=0)
        return Protocol(prompt, self._positions[: self.inputs], "decoding", self.vertices - self.inputs, answers)

    @property
    def token_literals(self) -> Numbers:
        literals = np.full(self.period + self.latches, NOWHERE)
        literals[self._positions] = 2 * np.arange(self.vertices)
        return literals[: self.length]

    def tokens(self) -> Iterator[Token]:
        """A latch's token shows the sources from which the cycle before generates it."""
        outputs = dict(zip(self.outputs[: self.shown].tolist(), self.output_names, strict=False))
        vertices = (self.token_literals >> 1).tolist()
        for position, vertex in enumerate(vertices):
            if vertex == NOWHERE:
                yield Token(position, "Start", "", position, (), 0)
                continue
            place = position % self.period
            kind = "State" if place < self.latches else "Inp" if vertex < self.inputs else "Step"
            made = self.vertices - self.latches + place if kind == "State" else vertex
            sources = tuple(self.position(source) % self.period for source in self.sources_of(made))
            signal = self.describe(2 * vertex) if position == place else f"next {self.describe(2 * vertices[place])}"
            signal, kind = (outputs[vertex], "Out") if vertex in outputs else (signal, kind)
            yield Token(position, kind, signal, place, sources, int(self.levels[vertex]))

    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        (edit,) = super().holding(transformer, vertex, bit)
        assert edit.positions is not None
        both = torch.arange(int(edit.positions) % self.period, self.period + self.latches, self.period)
        return [replace(edit, positions=both, period=self.period)]

    def is_consistent(self) -> bool:
        if self.latches > min(self.inputs, len(self.outputs) - 1) or self.vertices < self.inputs + len(self.outputs):
            return False
        in_order = np.append(self.outputs[: self.shown], np.sort(self.outputs[self.shown :]))
        return ChainLayout.of(self, outputs=in_order).is_consistent()


class RecurrentLayout(CoreLayout):
    @cached_property
    def core(self) -> CoreLayout:
        return CoreLayout.of(self, initial=self.initial)

    @cached_property
    def protocol(self) -> Protocol:
        core, (inputs, latches) = self.core.protocol, np.split(self.core.protocol.slots, [self.inputs - self.latches])
        prompt = core.prompt.copy()
        prompt[latches] = self.initial
        answers = answers_at(core.answers.positions[: self.shown], rows=1, against=0)
        return Protocol(prompt, inputs, "decoding", core.added - self.latches, answers, carried=self.latches)
