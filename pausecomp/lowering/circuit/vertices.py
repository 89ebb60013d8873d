"""Decides what each vertex's token holds: its threshold gate's value, or the negation.

A token holds the source signal that it was made for, unless an output needs the other polarity. If outputs need both,
the gate gets a *twin* beside it, so that no output costs a layer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op
from circuits.rewrite import Thresholds
from pausecomp.models.layouts.wires import WiresLayout


@dataclass(frozen=True)
class Vertices:
    """A vertex holds [Σ weight × wire ≥ threshold], or the negation if it is `below`. A constant has no wires."""

    layout: WiresLayout
    weights: NDArray[np.int64]  # (wires,)
    thresholds: NDArray[np.int64]  # (vertices,)
    below: NDArray[np.bool_]  # (vertices,); for a constant, its value


def arrange(source: Circuit, lowered: Thresholds) -> Vertices:
    circuit = lowered.circuit
    count, inputs = len(circuit.ops), circuit.num_inputs
    flipped = np.zeros(count, dtype=bool)
    flipped[lowered.literals[lowered.own] >> 1] = lowered.literals[lowered.own] & 1
    needed = np.zeros((count, 2), dtype=bool)
    needed.reshape(-1)[circuit.outputs] = True
    only_one = (needed.sum(1) == 1) & (np.arange(count) >= inputs)
    flipped[only_one] = needed[only_one, 1]

    def held(literals: NDArray[np.int32]) -> NDArray[np.int32]:
        return literals ^ flipped[literals >> 1]

    # A twin repeats its gate's wires. An input has none, so its twin is a gate that reads it.
    outputs = held(circuit.outputs)
    twinned = np.unique(outputs[outputs & 1 == 1] >> 1)
    of_input = twinned < inputs
    fanins = np.diff(circuit.offsets)
    repeated = np.repeat(np.isin(np.arange(count), twinned), fanins)
    wires, below = held(circuit.fanins), flipped ^ (circuit.ops == Op.TRUE)

    def extended(values: NDArray, for_input: int | None = None) -> NDArray:
        twins = values[twinned] if for_input is None else np.where(of_input, for_input, values[twinned])
        return np.concatenate([values, twins.astype(values.dtype)])

    layout = WiresLayout(
        inputs=inputs,
        names=source.names,
        output_names=source.output_names,
        signals=held(lowered.literals),
        own=lowered.own,
        offsets=np.concatenate([[0], np.cumsum(extended(fanins, 1))]),
        wires=np.concatenate([wires, 2 * twinned[of_input], wires[repeated]]),
        levels=extended(circuit.levels, 1),
        origin=extended(lowered.origin),
        twinned=twinned,
        outputs=np.where(outputs & 1, count + np.searchsorted(twinned, outputs >> 1), outputs >> 1),
    )
    return Vertices(
        layout,
        weights=np.concatenate([circuit.weights, np.ones(of_input.sum(), dtype=np.int64), circuit.weights[repeated]]),
        thresholds=extended(circuit.params, 1),
        below=np.concatenate([below, ~below[twinned]]),
    )
