"""The position table: Inp(i) for each input, then for each gate an Arg(i, j) per wire and a Type(i)."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.weights import Form, Weights
from pausecomp.lowering.circuit.addresses import Addresses, copy_rows
from pausecomp.lowering.circuit.design import BLOCK, blank_table
from pausecomp.lowering.circuit.vertices import ThresholdVertices
from pausecomp.lowering.circuit.wires.tuning import COPY, GateKind, Tuning
from pausecomp.models.layouts.wires import WiresLayout, by_token


@dataclass(frozen=True, eq=False)
class GateKinds:
    """The vertices, by what the gate layer must tell apart. To it, inputs and constants are copies of themselves."""

    vertices: ThresholdVertices
    layout: WiresLayout
    distinct: list[GateKind]
    kind_of: NDArray[np.int32]  # (vertices,): a place in `distinct`
    heaviest: int

    @classmethod
    def of(cls, vertices: ThresholdVertices) -> Self:
        fanins = np.maximum(np.diff(vertices.wiring.offsets), 1)
        steps, step_of = _distinct(np.maximum(vertices.thresholds, 1))
        codes, kind_of = _distinct(fanins * len(steps) + step_of)
        distinct = [GateKind(code // len(steps), steps[code % len(steps)]) for code in codes]
        return cls(vertices, WiresLayout.of(vertices.wiring), distinct, kind_of, int(vertices.weights.max(initial=1)))

    @cached_property
    def hardest_first(self) -> list[GateKind]:
        return sorted(self.distinct, key=lambda gate: (gate.threshold, gate.fanin), reverse=True)


def position_table(weights: Weights, tuning: Tuning, gates: GateKinds, addresses: Addresses) -> Tensor:
    layout, vertices = gates.layout, gates.vertices
    # Apart from their addresses, tokens come in few kinds.
    kinds: list[Form] = [_signal({"base": 1}, _between(tuning.step(COPY), above=True))]
    kinds += [_signal({"base": constant, "value": constant}) for constant in (0, 1)]
    first_gate = len(kinds)
    for gate in gates.distinct:
        for above in (True, False):
            kinds.append(_signal({"gathers": 1, "pending": 1, "base": above}, _between(tuning.step(gate), above)))
    first_arg = len(kinds)
    sizes = np.unique(vertices.weights) if gates.heaviest > 1 else np.ones(1, dtype=np.int64)
    kinds += [_arg(polarity, size) for size in sizes.tolist() for polarity in ("plain", "negated")]

    rows, size = weights.matrix(kinds), len(addresses.channels("own"))
    table = blank_table(weights.arithmetic, layout.length, len(weights.channels))
    for start in range(0, layout.vertices, BLOCK):  # a block at a time, so that nothing but the table is large
        vertex = np.arange(start, min(start + BLOCK, layout.vertices))
        offsets = layout.offsets[start : start + BLOCK + 1]
        wires, fanins = slice(offsets[0], offsets[-1]), np.diff(offsets)
        of_gate = np.where(fanins > 0, first_gate + 2 * gates.kind_of[vertex], 1) + vertices.below[vertex]
        of_wire = first_arg + 2 * np.searchsorted(sizes, vertices.weights[wires]) + (layout.wires[wires] & 1)
        kind = by_token(offsets, np.where(vertex < layout.inputs, 0, of_gate), of_wire)
        part = table[start + offsets[0] :][: len(kind)]
        copy_rows(part, rows, kind)
        addresses.write(weights.arithmetic, part[:, :size], np.repeat(vertex, fanins + 1))
        addresses.write(
            weights.arithmetic, part[:, size : 2 * size], by_token(offsets, vertex, layout.wires[wires] >> 1)
        )
    return table


def _distinct(values: NDArray[np.integer]) -> tuple[list[int], NDArray[np.int32]]:
    """`np.unique` with its inverse, without sorting all of the values."""
    distinct = np.unique(values)
    return distinct.tolist(), np.searchsorted(distinct, values).astype(np.int32)


def _signal(own: Form, levels: Form | None = None) -> Form:
    return {"one": 1, "is_arg": -1, "gathers": -1, "plain": 1, **own, **(levels or {})}


def _arg(polarity: str, weight: int) -> Form:
    return {"one": 1, "is_arg": 1, "gathers": -1, polarity: weight}


def _between(step: Fraction, above: bool) -> Form:
    """ReLU(high − u) − ReLU(low − u) is 0 from the step on, and before it −1 for a gate above, 1 for one below."""
    return {"high": step - 1, "low": step} if above else {"high": step, "low": step - 1}
