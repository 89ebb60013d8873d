"""`wide`: no pauses. One head gathers the inputs at the last token, and from there each network computes a level."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch

from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.basics.progress import announce_time
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Head, Layer, Transformer
from pausecomp.core.weights import Weights
from pausecomp.lowering.circuit.design import Design, Fault, ends_size, layer_size
from pausecomp.lowering.circuit.precision import attention_weight
from pausecomp.lowering.circuit.rewrites import Rewrites
from pausecomp.lowering.circuit.vertices import arrange_tables
from pausecomp.lowering.circuit.wide.networks import Networks
from pausecomp.lowering.circuit.wide.schedule import Schedule, schedule
from pausecomp.lowering.circuit.wide.terms import VertexTerms, of_tables, of_thresholds
from pausecomp.models.base import Shape
from pausecomp.models.layouts import NOWHERE
from pausecomp.models.layouts.wide import GATHERING, WideLayout, rail_name

WIDENED = 8  # weights are held densely, and computed with at up to 8 bytes each
SECONDS_A_LAYER, SECONDS_A_PARAMETER = 2e-3, 3e-8  # of building a model and tracing it


class Gathering(NamedTuple):
    """A uniform head with this gain brings a 1 to the last token as 1 / `network_gain`."""

    head_gain: float  # as the arithmetic holds it
    network_gain: int
    exactly: bool = True  # or only nearly, and then gates wait a layer for the step that follows


@lru_cache(maxsize=1 << 14)
def gathering(arithmetic: Arithmetic, inputs: int) -> Gathering | None:
    """The head's weight is whatever the arithmetic makes of 1 / inputs, so this asks the arithmetic."""
    if not isinstance(arithmetic, Fixed):
        gain = arithmetic.number(inputs)
        return Gathering(gain, 1, gain == inputs) if inputs <= arithmetic.largest else None
    if inputs <= 1:
        return Gathering(arithmetic.one, 1)
    weight = attention_weight(arithmetic, inputs)
    for shift in range(min(arithmetic.fraction_bits + 1, arithmetic.integer_bits) if weight else 0):
        wanted = arithmetic.one >> shift
        guess = wanted * arithmetic.one // weight if arithmetic.stepwise else wanted * inputs
        for gain in (min(near, arithmetic.largest) for near in (guess, guess + 1)):
            if arithmetic.conclude(arithmetic.round(gain * weight, arithmetic.one), inputs * weight) == wanted:
                return Gathering(gain, 1 << shift)
    return None


def capacity(arithmetic: Arithmetic) -> int:
    """The largest threshold that a network can step at."""
    if isinstance(arithmetic, Fixed):
        return arithmetic.largest // arithmetic.one
    return int(1 / (2 * torch.finfo(arithmetic.dtype).eps))  # so that 2θ − ½ is exact


@dataclass(frozen=True, eq=False)
class WideDesign(Design):
    rewrites: Rewrites
    options: Options
    arithmetic: Arithmetic
    terms: VertexTerms

    @classmethod
    def attempts(cls, rewrites: Rewrites, options: Options, arithmetic: Arithmetic) -> Iterator[Self]:
        def fits(weights: tuple[int, ...], threshold: int) -> bool:
            return _fits(arithmetic, rewrites.circuit.num_inputs, threshold, weights[-1])

        def with_all(terms: VertexTerms) -> VertexTerms:
            return terms if options.keep_all else terms.needed()

        if options.table_inputs is None:
            gates = rewrites.thresholds(options, fits)
            terms = rewrites.once((cls, gates), lambda: with_all(of_thresholds(gates)))
        else:
            tables = rewrites.tables(options)
            terms = rewrites.once((cls, tables), lambda: of_tables(arrange_tables(rewrites.circuit, tables)))
        yield cls(rewrites, options, arithmetic, terms)

    def rules_out(self, other: Arithmetic) -> bool:
        return self.terms.extremes[0] > capacity(other) or gathering(other, self.terms.wiring.inputs) is None

    def fault(self) -> Fault | None:
        terms, inputs = self.terms, self.terms.wiring.inputs
        if not capacity(self.arithmetic):
            return Fault("it cannot hold the number 1")
        if gathering(self.arithmetic, inputs) is None:
            return Fault(f"one head cannot gather {inputs:,} inputs, since their mean is lost", ["another --layout"])
        threshold, heaviest, _ = terms.extremes
        if _fits(self.arithmetic, inputs, threshold, heaviest):
            return None
        too_high = threshold > capacity(self.arithmetic)
        term = terms.threshold.argmax() if too_high else terms.term[terms.weight.argmax()]
        name, at = self.rewrites.name_of(terms.wiring.origin[terms.vertex[term]]), int(terms.threshold[term])
        return Fault(f"gate {name} must tell a sum of {at - 1:,} from {at:,}", ["--lowering fit", "--lut K"])

    @cached_property
    def _gathering(self) -> Gathering:
        return gathering(self.arithmetic, self.terms.wiring.inputs) or Gathering(self.arithmetic.largest, 1)

    @cached_property
    def _schedule(self) -> Schedule:
        lightest_strict = min(capacity(self.arithmetic), self.terms.extremes[2]) + 1
        settings = self.terms, lightest_strict, GATHERING + (not self._gathering.exactly)
        return self.rewrites.once(settings, lambda: schedule(*settings))

    @property
    def layout(self) -> WideLayout:
        return self._schedule.layout

    @cached_property
    def _networks(self) -> Networks:
        return Networks(self._schedule, self.arithmetic, self._gathering.network_gain)

    def shape(self) -> Shape:
        width, depth = self._schedule.width + 1, self._schedule.depth
        weights = layer_size(width, [1], self._networks.units) + (depth - 1) * width
        weights += ends_size(width, self.layout, len(self.layout.outputs))
        table = self.layout.length * width
        size = f"{depth:,} layers of width {width:,} and {weights + table:,} parameters"
        what = f"{self.rewrites.circuit.name} in the layout wide has {size}. At {WIDENED} for each, a run"
        check_limit("numbers", WIDENED * (weights + table), what, "use --layout gates or chain")
        return Shape(depth, 1, width, weights, table)

    def transformer(self) -> Transformer:
        layout, arithmetic, shape = self.layout, self.arithmetic, self.shape()
        seconds = SECONDS_A_LAYER * shape.layers + SECONDS_A_PARAMETER * (shape.weights + shape.position_parameters)
        announce_time(seconds, f"building {shape.layers:,} layers of width {shape.width:,}, and their first run,")
        weights = Weights(arithmetic, [*map(rail_name, range(self._schedule.width)), "value"])
        channels = self._schedule.channels[: 2 * layout.inputs]
        owners, rails = np.flatnonzero(channels != NOWHERE) >> 1, channels[channels != NOWHERE]
        positions = weights.matrix([{}] * layout.length)
        positions[owners, rails] = arithmetic.number(1)
        value, gathered = weights.matrix([{}] * len(weights.channels)), rails[owners < layout.inputs - 1]
        value[gathered, gathered] = min(self._gathering.head_gain, arithmetic.largest)
        head = Head(weights.matrix([{}]), weights.matrix([{}]), value)
        networks = enumerate(self._networks.written(), start=1)
        return Transformer(
            arithmetic,
            channels=weights.channels,
            tokens=layout.vocabulary,
            embedding=weights.matrix([{}, {"value": 1}]),
            positions=positions,
            layers=[Layer([head] if number == GATHERING else [], *network) for number, network in networks],
            readout=weights.linear([{rail_name(channel): 1} for channel in layout.channels[layout.outputs].tolist()]),
            read_at=torch.tensor([layout.length - 1]),
        )


def _fits(arithmetic: Arithmetic, inputs: int, threshold: int, heaviest: int) -> bool:
    gathered = gathering(arithmetic, inputs)
    return max(threshold, heaviest * (gathered.network_gain if gathered else 1)) <= capacity(arithmetic)
