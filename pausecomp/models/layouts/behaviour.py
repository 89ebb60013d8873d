"""What the weights compute at each gate, which in a damaged or inexact model is not what was compiled."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Layer, Transformer
from pausecomp.models.layouts.base import PAUSE, Layout
from pausecomp.models.layouts.wide import GATHERING, WideLayout
from pausecomp.models.layouts.wiring import NOWHERE

MOST_TABULATED = 8  # wires; a gate with more is a threshold


@dataclass(frozen=True)
class Threshold:
    """[Σ weight × input ≥ threshold], or with `inverted` its negation. It is constant if no sum gets that far."""

    weights: tuple[int, ...]
    negated: tuple[bool, ...]  # for each wire, whether the input is the negation of what is held for its source
    threshold: int
    inverted: bool


# Bit k of a row's number is what is held for the source of wire k.
TruthTable = NDArray[np.bool_]
Behaviour = Callable[[int], Threshold | TruthTable]  # from a vertex


def behaviour(layout: Layout, transformer: Transformer) -> Behaviour:
    """It serves the gates that have wires."""
    return torch.no_grad()(_BY_LAYOUT[layout.name](layout, transformer))


def _of_wires(layout: Layout, transformer: Transformer) -> Behaviour:
    """Runs the last layer on a gate's own tokens, with made-up values in the Args."""
    arithmetic, layer = transformer.arithmetic, transformer.each_layer()[-1]
    value, *flags = map(transformer.channels.index, ("value", "plain", "negated", "base", "high", "low"))
    steps: dict[bytes, tuple[int, bool]] = {}  # gates of one kind are tried once

    def fires(x: Tensor, weights: Sequence[int], total: int) -> bool:
        x[0, :-1, value] = arithmetic.encode(np.diff(np.minimum(np.cumsum([0, *weights]), total)))
        return bool(arithmetic.decode(layer.network(arithmetic, _attended(arithmetic, layer, x))[0, 0, value]) > 0.5)

    def of(vertex: int) -> Threshold:
        fanin = len(layout.wires_of(vertex))
        x = transformer.embed(torch.full((1, fanin + 1), PAUSE), int(layout.position(vertex)) - fanin)
        rows = arithmetic.decode(x[0][:, flags]).numpy()
        plain, negated = rows[:-1, :2].T
        weights = tuple(max(round(size), 1) for size in np.maximum(plain, negated).tolist())
        if (kind := rows.tobytes()) not in steps:
            steps[kind] = _step(lambda total: fires(x, weights, total), sum(weights))
        return Threshold(weights, tuple((negated > plain).tolist()), *steps[kind])

    return of


def _of_tables(layout: Layout, transformer: Transformer) -> Behaviour:
    """Reads the entries off the position table. Spare heads repeat wire 0."""
    assert transformer.positions is not None
    entries = [number for number, name in enumerate(transformer.channels) if name.startswith("table[")]
    tables = (transformer.arithmetic.decode(transformer.positions.detach()[:, entries]) > 0.5).numpy()

    def of(vertex: int) -> TruthTable:
        wires = layout.wires_of(vertex)
        rows = np.arange(1 << len(wires))
        return tables[layout.reader(vertex, wires[0])[0], rows + (rows & 1) * (len(entries) - len(rows))]

    return of


def _of_wide(layout: WideLayout, transformer: Transformer) -> Behaviour:
    """Runs the units that write a gate's rail, on made-up values in the rails of its sources."""
    assert transformer.positions is not None
    arithmetic, layers = transformer.arithmetic, transformer.each_layer()
    # The position table has a 1 in each input's rails, so this is the size at which a 1 is gathered.
    gathered = arithmetic.decode(_attended(arithmetic, layers[GATHERING - 1], transformer.positions[None]).detach())[
        0, 0
    ]

    def of(vertex: int) -> Threshold | TruthTable:
        layer, own = layers[layout.written[vertex] - 1], int(layout.channels[vertex])
        sources = layout.wires[layout.wires_of(vertex)] >> 1
        both = np.stack([layout.channels[sources], layout.negated_channels[sources]])
        negated, wire = np.nonzero(both != NOWHERE)
        rails, units = both[negated, wire], layer.output.weight[own].nonzero()[:, 0]
        ones = gathered[rails].numpy() if layout.written[vertex] == GATHERING else np.ones(len(rails))
        reads, writes = layer.hidden.weight[units][:, rails], layer.output.weight[own, units][None]

        def run(bits: NDArray[np.bool_], bias: Tensor) -> TruthTable:
            x = arithmetic.encode((bits[:, wire] != negated) * ones)
            added = arithmetic.linear(arithmetic.linear(x, reads, bias).relu(), writes, layer.output.bias[own, None])
            return (arithmetic.decode(x[:, rails == own]).sum(1) + arithmetic.decode(added[:, 0]) > 0.5).numpy()

        bias = layer.hidden.bias[units]
        if len(sources) <= MOST_TABULATED:
            return run(np.arange(1 << len(sources))[:, None] >> np.arange(len(sources)) & 1 == 1, bias)
        # Its steps all take one weighted sum from their bias, so a larger sum can be tried as a smaller bias.
        stepping = (reads != 0).sum(1) > 1
        slopes = (arithmetic.decode(reads) * stepping[:, None]).numpy() * ones * (1 - 2 * negated)
        signed = np.bincount(wire, slopes.sum(0) / max(int(stepping.sum()), 1)).round().astype(int)
        unit = max(int(np.gcd.reduce(signed)), 1)
        weights, least = tuple(np.maximum(np.abs(signed) // unit, 1).tolist()), signed[None] > 0

        def fires(total: int) -> bool:
            return bool(run(least, arithmetic.encode(arithmetic.decode(bias) - stepping * total * unit))[0])

        return Threshold(weights, tuple(least[0].tolist()), *_step(fires, sum(weights)))

    return of


def _attended(arithmetic: Arithmetic, layer: Layer, x: Tensor) -> Tensor:
    """The last of some tokens, (1, n, width), after a layer's attention."""
    heads = [
        head.attend(arithmetic, *map(arithmetic.linear, (x[:, -1:], x, x), (head.query, head.key, head.value)))
        for head in layer.each_head()
    ]
    return layer.attention(arithmetic, x[:, -1:], heads)


def _step(fires: Callable[[int], bool], most: int) -> tuple[int, bool]:
    """The least sum at which a gate changes its answer, and its answer below that."""
    at_0 = fires(0)
    return bisect_left(range(most + 1), True, lo=1, key=lambda total: fires(total) != at_0), at_0


_BY_LAYOUT: dict[str, Callable[[Any, Transformer], Behaviour]] = {
    "wires": _of_wires,
    "gates": _of_tables,
    "chain": _of_tables,
    "wide": _of_wide,
}
