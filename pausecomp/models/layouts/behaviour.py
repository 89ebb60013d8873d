"""What the weights compute at each gate, which in a damaged or inexact model is not what was compiled."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Layer, Transformer

if TYPE_CHECKING:
    from pausecomp.models.layouts.base import Layout


@dataclass(frozen=True)
class Vote:
    """[Σ weight × input ≥ threshold], or with `inverted` its negation. It is constant if no sum gets that far."""

    weights: tuple[int, ...]
    negated: tuple[bool, ...]  # for each wire, whether the input is the negation of what is held for its source
    threshold: int
    inverted: bool


# Bit k of a row's number is what is held for the source of wire k.
TruthTable = NDArray[np.bool_]
Behaviour = Callable[[int], Vote | TruthTable]  # from a vertex


def of_tables(layout: "Layout", transformer: Transformer) -> Behaviour:
    """Reads the entries off the position table. Spare heads repeat wire 0."""
    assert transformer.positions is not None
    entries = [number for number, name in enumerate(transformer.channels) if name.startswith("table[")]
    tables = (transformer.arithmetic.decode(transformer.positions.detach()[:, entries]) > 0.5).numpy()

    def of(vertex: int) -> TruthTable:
        wires = layout.wires_of(vertex)
        rows = np.arange(1 << len(wires))
        return tables[layout.reader(vertex, wires[0])[0], rows + (rows & 1) * (len(entries) - len(rows))]

    return of


def after_attention(arithmetic: Arithmetic, layer: Layer, x: Tensor) -> Tensor:
    """The last of some tokens, (1, n, width), after a layer's attention."""
    heads = [
        head.attend(arithmetic, *map(arithmetic.linear, (x[:, -1:], x, x), (head.query, head.key, head.value)))
        for head in layer.each_head()
    ]
    return layer.attention(arithmetic, x[:, -1:], heads)


def step_of(fires: Callable[[int], bool], most: int) -> tuple[int, bool]:
    """The least sum at which a gate changes its answer, and its answer below that."""
    at_0 = fires(0)
    return bisect_left(range(most + 1), True, lo=1, key=lambda total: fires(total) != at_0), at_0
