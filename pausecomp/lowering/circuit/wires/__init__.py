"""`wires`, after London and Kanade: a pause token for each wire and each threshold gate, and two layers a level."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch

from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.core.weights import Weights
from pausecomp.lowering.circuit.addresses import Addresses
from pausecomp.lowering.circuit.design import Design, Fault, LayerForms, address_fault, ends_size
from pausecomp.lowering.circuit.rewrites import Rewrites
from pausecomp.lowering.circuit.wires import layers
from pausecomp.lowering.circuit.wires.positions import GateKinds, position_table
from pausecomp.lowering.circuit.wires.tuning import COPY, GateKind, Tuning, best_effort, tune
from pausecomp.models.base import Shape
from pausecomp.models.layouts.wires import WiresLayout
from pausecomp.models.protocol import PAUSE


@lru_cache(maxsize=1 << 14)
def _share_a_gain(arithmetic: Arithmetic, gates: tuple[GateKind, ...], heaviest: int) -> bool:
    return tune(arithmetic, gates, heaviest) is not None


@dataclass(frozen=True, eq=False)
class WiresDesign(Design):
    rewrites: Rewrites
    options: Options
    arithmetic: Arithmetic
    gates: GateKinds

    @classmethod
    def attempts(cls, rewrites: Rewrites, options: Options, arithmetic: Arithmetic) -> Iterator["WiresDesign"]:
        """Gates that each fit alone may have no gain in common, so `fit` tries up to three times."""

        def beside(other: GateKind, largest_threshold: float) -> WiresDesign:
            def fits(weights: tuple[int, ...], threshold: int) -> bool:
                gate = GateKind(len(weights), threshold)
                return threshold <= largest_threshold and _share_a_gain(arithmetic, (gate, other), weights[-1])

            vertices = rewrites.thresholds(options, fits)
            return cls(rewrites, options, arithmetic, rewrites.once((cls, vertices), lambda: GateKinds.of(vertices)))

        yield (first := beside(COPY, np.inf))
        if options.circuit_lowering == "fit":
            yield beside(GateKind(max(gate.fanin for gate in first.gates.distinct), 1), np.inf)
            yield beside(COPY, 1)

    @property
    def layout(self) -> WiresLayout:
        return self.gates.layout

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self.layout.vertices, self.options.address_radix)

    def rules_out(self, other: Arithmetic) -> bool:
        too_small = isinstance(other, Fixed) and self.gates.hardest_first[0].threshold >> other.integer_bits > 0
        return too_small or self._addresses.obstacle(other) is not None  # too small because θ ≤ T ≤ B

    @cached_property
    def _exact_tuning(self) -> Tuning | None:
        return tune(self.arithmetic, self.gates.hardest_first, self.gates.heaviest)

    @cached_property
    def _tuning(self) -> Tuning:
        return self._exact_tuning or best_effort(self.arithmetic, self.gates.distinct, self.gates.heaviest)[0]

    @property
    def is_exact(self) -> bool:
        return self._addresses.obstacle(self.arithmetic) is None and self._exact_tuning is not None

    def fault(self) -> Fault | None:
        if (fault := address_fault(self._addresses, self.arithmetic)) or self.is_exact:
            return fault
        _, failed = best_effort(self.arithmetic, self.gates.distinct, self.gates.heaviest)
        gate = max(failed, key=lambda gate: (gate.threshold, gate.fanin))
        vertex = np.flatnonzero(self.gates.kind_of == self.gates.distinct.index(gate))[-1]
        return Fault(
            f"gate {self.rewrites.name_of(self.layout.origin[vertex])} must tell a sum of {gate.threshold - 1:,} "
            f"from {gate.threshold:,} over {gate.fanin:,} inputs",
            [] if self.options.lowering == "fit" else ["--lowering fit"],
        )

    @cached_property
    def _layers(self) -> list[LayerForms]:
        return [layer(self._addresses, self._tuning) for layer in (layers.copy_layer, layers.gate_layer)]

    def shape(self) -> Shape:
        layout, width = self.layout, len(layers.channels(self._addresses))
        check_limit("numbers", layout.length * width, "the position table")
        weights = ends_size(width, layout, 2) + sum(layer.size(width) for layer in self._layers)
        return Shape(2 * layout.loops(self.options.keep_all), 1, width, weights, layout.length * width)

    def transformer(self) -> Transformer:
        layout, weights = self.layout, Weights(self.arithmetic, layers.channels(self._addresses))
        return Transformer(
            self.arithmetic,
            channels=weights.channels,
            tokens=layout.vocabulary,
            embedding=weights.matrix([{}, {"value": 1}, {}]),
            positions=position_table(weights, self._tuning, self.gates, self._addresses),
            layers=[layer.written(weights) for layer in self._layers],
            repeats=layout.loops(self.options.keep_all),
            readout=weights.linear([{"value": 1}, {"pending": 1}]),
            pause=PAUSE,
            read_at=torch.tensor(layout.protocol.answers.positions),
        )
