"""The position table: Inp(i) for each input, then for each gate an Arg(i, j) per wire and a Type(i)."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.limits import check_limit
from pausecomp.core.weights import Form, Weights
from pausecomp.lowering.circuit.precision import COPY, Threshold, Tuning
from pausecomp.lowering.circuit.vertices import Vertices

BLOCK = 1 << 14  # rows written at a time, to stay in the cache


def position_table(
    weights: Weights, tuning: Tuning, vertices: Vertices, gates: Sequence[Threshold], gate_of: NDArray[np.intp]
) -> Tensor:
    """`gate_of` gives each vertex's place in `gates`."""
    layout = vertices.layout
    check_limit("numbers", layout.length * len(weights.channels), "the position table")

    # Apart from their addresses, tokens come in few kinds.
    kinds: list[Form] = [_signal({"base": 1}, _between(tuning.step(COPY), above=True))]
    kinds += [_signal({"base": constant, "value": constant}) for constant in (0, 1)]
    first_gate = len(kinds)
    for gate in gates:
        for above in (True, False):
            kinds.append(_signal({"gathers": 1, "pending": 1, "base": above}, _between(tuning.step(gate), above)))
    first_arg = len(kinds)
    sizes, size_of = np.unique(vertices.weights, return_inverse=True)
    kinds += [_arg(polarity, size) for size in sizes.tolist() for polarity in ("plain", "negated")]

    vertex_kinds = np.where(np.diff(layout.offsets) > 0, first_gate + 2 * gate_of, 1) + vertices.below
    vertex_kinds[: layout.inputs] = 0
    kind_of = layout.by_token(vertex_kinds, first_arg + 2 * size_of + (layout.wires & 1))

    table = weights.matrix(kinds)[torch.from_numpy(kind_of)]
    bits = (layout.vertices - 1).bit_length()
    signs, places = weights.vector([-1, 1]), torch.arange(bits)
    addresses = torch.cat(
        [signs[block[:, None] >> places & 1] for block in torch.arange(layout.vertices).split(BLOCK)],
    )
    for start, vertex in ((0, layout.owners), (bits, layout.token_literals >> 1)):
        for rows, block in zip(table.split(BLOCK), torch.from_numpy(vertex).split(BLOCK), strict=True):
            rows[:, start : start + bits] = addresses.index_select(0, block)
    return table


def _signal(own: Form, levels: Form | None = None) -> Form:
    return {"one": 1, "is_arg": -1, "gathers": -1, "plain": 1, **own, **(levels or {})}


def _arg(polarity: str, weight: int) -> Form:
    return {"one": 1, "is_arg": 1, "gathers": -1, polarity: weight}


def _between(step: Fraction, above: bool) -> Form:
    """ReLU(high − u) − ReLU(low − u) is 0 from the step on, and before it −1 for a gate above, 1 for one below."""
    return {"high": step - 1, "low": step} if above else {"high": step, "low": step - 1}
