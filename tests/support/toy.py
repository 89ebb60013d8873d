"""A layout that no tool knows: `gates`, with a prompt of a start token and then the inputs from last to first."""

from functools import cached_property

import numpy as np

from pausecomp.basics.layouts import Traits
from pausecomp.lowering.circuit.lookup import GatesDesign
from pausecomp.models.layouts import NOWHERE
from pausecomp.models.layouts.base import START
from pausecomp.models.layouts.gates import GatesLayout
from pausecomp.models.protocol import PAUSE, Protocol, answers_at

TRAITS = Traits(f"{__name__}:ToyLayout", f"{__name__}:ToyDesign", lut=4)


class ToyLayout(GatesLayout):
    name = "toy"
    kinds = GatesLayout.kinds | {"Start": "the token before the inputs"}
    vocabulary = (*GatesLayout.vocabulary, "<start>")

    @cached_property
    def protocol(self):
        prompt, slots = np.array([3] + [0] * self.inputs), self.position(np.arange(self.inputs))
        answers = answers_at(self.position(self.outputs), 0)
        return Protocol(prompt, slots, "pauses", self.vertices - self.inputs, answers, pending=1)

    def position(self, vertices):
        return vertices + 1 + (vertices < self.inputs) * (self.inputs - 1 - 2 * vertices)

    def reader(self, vertex, wire):
        return self.position(vertex), super().reader(vertex, wire)[1]

    def tokens(self):
        def moved(token):
            place = self.position(token.position)
            return token._replace(position=place, own=place, source=tuple(map(self.position, token.source)))

        return iter(sorted([START, *map(moved, super().tokens())]))

    @property
    def token_literals(self):
        return np.append(NOWHERE, 2 * self.position(np.arange(self.vertices)).argsort())


class ToyDesign(GatesDesign):
    @cached_property
    def layout(self):
        return ToyLayout.of(self.vertices.wiring)

    def transformer(self):
        """The start token gets a table of zeros, which reads itself."""
        layout, order = self.layout, self.layout.token_literals[1:] >> 1
        leaves, truth = (
            np.pad(x[order], ((1, 0), (0, 0))) for x in (layout.position(self.vertices.leaves), self.vertices.truth)
        )
        has_wires = np.append(False, np.diff(layout.offsets)[order] > 0)
        positions = self._positions(leaves, truth, {"pending": has_wires, "value": truth[:, 0] & ~has_wires})
        return self._transformer(positions, [{"value": 1}, {"pending": 1}], pause=PAUSE)
