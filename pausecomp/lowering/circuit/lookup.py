"""`gates` and `chain`: a token for each lookup table, and one layer that gathers its leaves and looks the entry up.

`gates` loops the layer over pause tokens, once for each level. `chain` applies it once, and decodes.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from circuits import Circuit
from circuits.rewrite import Tables
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.core.arithmetic import Arithmetic, Float
from pausecomp.core.transformer import Transformer
from pausecomp.core.weights import Form, Unit, Weights
from pausecomp.lowering.circuit.addresses import Addresses
from pausecomp.lowering.circuit.design import (
    Design,
    Fault,
    LayerForms,
    address_fault,
    blank_table,
    cancelling,
    ends_size,
)
from pausecomp.lowering.circuit.precision import HALF
from pausecomp.lowering.circuit.rewrites import Rewrites
from pausecomp.lowering.circuit.vertices import TableVertices, arrange_steps, arrange_tables
from pausecomp.models.base import Shape
from pausecomp.models.layouts.chain import ChainLayout
from pausecomp.models.layouts.gates import GatesLayout
from pausecomp.models.protocol import PAUSE, Numbers


@dataclass(frozen=True, eq=False)
class _TableDesign(Design):
    options: Options
    arithmetic: Arithmetic
    vertices: TableVertices

    arrange: ClassVar[Callable[[Circuit, Tables], TableVertices]]
    result: ClassVar[str]  # the channel that gets the table's entry
    rewritten: ClassVar[tuple[str, ...]]  # what the layer clears and writes anew, besides the leaves
    more_channels: ClassVar[tuple[str, ...]]

    @classmethod
    def attempts(cls, rewrites: Rewrites, options: Options, arithmetic: Arithmetic) -> Iterator[Self]:
        tables = rewrites.tables(options)
        yield cls(options, arithmetic, rewrites.once((cls, tables), lambda: cls.arrange(rewrites.circuit, tables)))

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(max(self.layout.length, 2), self.options.address_radix)

    def rules_out(self, other: Arithmetic) -> bool:
        return self._addresses.obstacle(other) is not None

    def fault(self) -> Fault | None:
        return address_fault(self._addresses, self.arithmetic)

    @property
    def _heads(self) -> range:
        return range(self.vertices.leaves.shape[1])

    @cached_property
    def _rails(self) -> list[str]:
        return [f"got_{bit}[{head}]" for head in self._heads for bit in (1, 0)]

    @cached_property
    def _channels(self) -> list[str]:
        """A stepwise sum needs each entry of the table before all that is subtracted from it."""
        parts = ["own", *(f"source{head}" for head in self._heads)]
        addresses = [name for part in parts for name in self._addresses.channels(part)]
        entries = [f"table[{entry}]" for entry in range(1 << len(self._heads))]
        return [*addresses, *entries, "one", "value", *self.more_channels, *self._rails]

    def _layer(self, also_got: Mapping[str, Form], more_units: list[Unit], bias: Form) -> LayerForms:
        """Head k brings leaf k on two rails. Entry m passes if no rail contradicts m, and nothing else was got."""
        heads, bare_signs = [], isinstance(self.arithmetic, Float)
        for head in self._heads:
            rails: dict[str, Form] = {f"got_1[{head}]": {"value": 1}, f"got_0[{head}]": {"one": 1, "value": -1}}
            match = self._addresses.match(self.arithmetic, f"source{head}", bare_signs=bare_signs)
            heads.append((match, {**rails, **also_got}))
        units = cancelling(self.arithmetic, [*self.rewritten, *self._rails])
        for entry in range(1 << len(self._heads)):
            against = [*also_got, *(f"got_{1 - (entry >> head & 1)}[{head}]" for head in self._heads)]
            units += self._step({f"table[{entry}]": 1, **dict.fromkeys(against, -1)}, self.result, 1)
        return LayerForms(heads, units + more_units, bias)

    def _step(self, form: Mapping[str, int], channel: str, sign: int) -> list[Unit]:
        """ReLU of a whole number that is at most 1. In floats the step is flat on both sides, which stops noise."""
        if not isinstance(self.arithmetic, Float):
            return [Unit(form, 0, {channel: sign})]
        steep = {name: 2 * value for name, value in form.items()}
        return [Unit(steep, -HALF, {channel: sign}), Unit(steep, -3 * HALF, {channel: -sign})]

    @property
    @abstractmethod
    def _forms(self) -> LayerForms: ...

    @property
    def _loops(self) -> int:
        return 1

    def shape(self) -> Shape:
        width, length = len(self._channels), self.layout.length
        check_limit("numbers", length * width, "the position table", "use a smaller --lut")
        weights = ends_size(width, self.layout, 2) + self._forms.size(width)
        return Shape(self._loops, len(self._heads), width, weights, length * width)

    def _positions(self, sources: Numbers, truth: NDArray[np.bool_], flags: Mapping[str, Any]) -> Tensor:
        """Each row has its own address, those of its `sources`, a table, and 0 or 1 in the channels of `flags`."""
        table = blank_table(self.arithmetic, len(sources), len(self._channels))
        size, one = len(self._addresses.channels("own")), self.arithmetic.number(1)
        for part, addresses in enumerate([np.arange(len(sources)), *sources.T]):
            self._addresses.write(self.arithmetic, table[:, part * size : (part + 1) * size], addresses)
        first = self._channels.index("table[0]")
        table[:, first : first + truth.shape[1]].masked_fill_(torch.from_numpy(truth), one)
        for name, flag in {"one": True, **flags}.items():
            table[:, self._channels.index(name)].masked_fill_(torch.as_tensor(flag), one)
        return table

    def _transformer(self, positions: Tensor, readout: list[Form], **filling: Any) -> Transformer:
        weights = Weights(self.arithmetic, self._channels)
        return Transformer(
            self.arithmetic,
            channels=weights.channels,
            tokens=self.layout.vocabulary,
            embedding=weights.matrix([{"value": token == "1"} for token in self.layout.vocabulary]),
            positions=positions,
            layers=[self._forms.written(weights)],
            repeats=self._loops,
            readout=weights.linear(readout),
            read_at=torch.tensor(self.layout.protocol.answers.positions),
            **filling,
        )


class GatesDesign(_TableDesign):
    arrange = arrange_tables
    result = "value"
    rewritten = ("value", "pending", "got_pending")
    more_channels = ("pending", "got_pending")

    @cached_property
    def layout(self) -> GatesLayout:
        return GatesLayout.of(self.vertices.wiring)

    @property
    def _loops(self) -> int:
        return self.layout.loops(self.options.keep_all)

    @cached_property
    def _forms(self) -> LayerForms:
        settled = self._step({"one": 1, "got_pending": -1}, "pending", -1)
        return self._layer({"got_pending": {"pending": 1}}, settled, {"pending": 1})

    def transformer(self) -> Transformer:
        leaves, truth, has_wires = self.vertices.leaves, self.vertices.truth, np.diff(self.layout.offsets) > 0
        positions = self._positions(leaves, truth, {"pending": has_wires, "value": truth[:, 0] & ~has_wires})
        return self._transformer(positions, [{"value": 1}, {"pending": 1}], pause=PAUSE)


class ChainDesign(_TableDesign):
    arrange = arrange_steps
    result = "next"
    rewritten = ()
    more_channels = ("next",)

    @cached_property
    def layout(self) -> ChainLayout:
        return ChainLayout.of(self.vertices.wiring)

    @cached_property
    def _forms(self) -> LayerForms:
        return self._layer({}, [], {})

    def transformer(self) -> Transformer:
        """The row before a vertex's token has its table. A row with no sources to read reads itself."""
        layout, leaves, truth = self.layout, self.vertices.leaves, self.vertices.truth
        rows, computing = layout.length, layout.position(np.arange(layout.inputs, layout.vertices)) - 1
        sources, tables = np.arange(rows)[:, None].repeat(leaves.shape[1], 1), np.zeros((rows, truth.shape[1]), bool)
        sources[computing % rows] = np.minimum(layout.position(leaves[layout.inputs :]), computing[:, None]) % rows
        tables[computing % rows] = truth[layout.inputs :]
        readout: list[Form] = [{"one": 1, "next": -1}, {"next": 1}]
        return self._transformer(self._positions(sources, tables, {}), readout, decodes=True)
