"""Decides what the model holds for each vertex: its gate's value, or the negation.

It holds the source signal that the vertex was made for, unless an output needs the other polarity. If outputs need
both, the gate gets a *twin* beside it, so that no output costs a layer.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op
from circuits.rewrite import Tables, Thresholds
from pausecomp.models.layouts import NOWHERE, Wiring
from pausecomp.models.protocol import Numbers


@dataclass(frozen=True, eq=False)
class ThresholdVertices:
    """A vertex holds [Σ weight × wire ≥ threshold], or the negation if it is `below`. A constant has no wires."""

    wiring: Wiring
    weights: NDArray[np.int64]  # (wires,)
    thresholds: NDArray[np.int64]  # (vertices,)
    below: NDArray[np.bool_]  # (vertices,); for a constant, its value


@dataclass(frozen=True, eq=False)
class TableVertices:
    """A vertex holds the entry of its table whose bit k is the value of leaf k. An input is its own identity."""

    wiring: Wiring
    leaves: Numbers  # (vertices, K): the vertices of its wires, then the first again; itself if it has no wires
    truth: NDArray[np.bool_]  # (vertices, 2^K)


def arrange_thresholds(source: Circuit, lowered: Thresholds) -> ThresholdVertices:
    circuit = lowered.circuit
    count, inputs = len(circuit.ops), circuit.num_inputs
    made = lowered.literals[lowered.origin]
    flipped = made == np.arange(1, 2 * count, 2, dtype=np.int32)
    needed = np.zeros((count, 2), dtype=bool)
    needed.reshape(-1)[circuit.outputs] = True
    only_one = inputs + np.flatnonzero(needed[inputs:, 0] != needed[inputs:, 1])
    flipped[only_one] = needed[only_one, 1]

    def held(literals: NDArray[np.int32]) -> NDArray[np.int32]:
        return literals ^ flipped[literals >> 1]

    signals = np.where(lowered.literals == NOWHERE, NOWHERE, held(lowered.literals))
    described = circuit.offsets, held(circuit.fanins), circuit.levels, lowered.origin
    wiring, repeated = _twinned(_wiring(source, signals, lowered.own, *described, held(circuit.outputs)))
    twinned, below = wiring.twinned, flipped ^ (circuit.ops == Op.TRUE)
    if not len(twinned):
        return ThresholdVertices(wiring, circuit.weights, circuit.params, below)
    of_input = twinned < inputs
    return ThresholdVertices(
        wiring,
        weights=np.concatenate([circuit.weights, np.ones(of_input.sum(), dtype=np.int64), circuit.weights[repeated]]),
        thresholds=np.concatenate([circuit.params, np.where(of_input, 1, circuit.params[twinned])]),
        below=np.concatenate([below, ~below[twinned]]),
    )


def arrange_tables(source: Circuit, tables: Tables) -> TableVertices:
    plain = _plain_tables(source, tables)
    wiring, _ = _twinned(plain.wiring)
    return _extended(plain, wiring, plain.leaves[wiring.twinned], ~plain.truth[wiring.twinned])


def arrange_steps(source: Circuit, tables: Tables) -> TableVertices:
    """In place of twins, one more vertex for each output, in port order."""
    plain = _plain_tables(source, tables)
    before, literals = plain.wiring, plain.wiring.outputs
    wiring = replace(
        before,
        offsets=np.concatenate([before.offsets, len(before.wires) + 1 + np.arange(len(literals))]),
        wires=np.concatenate([before.wires, literals]),
        levels=np.concatenate([before.levels, before.levels[literals >> 1] + 1]),
        origin=np.concatenate([before.origin, before.origin[literals >> 1]]),
        outputs=before.vertices + np.arange(len(literals)),
    )
    leaves = np.repeat(literals[:, None] >> 1, plain.leaves.shape[1], axis=1)
    return _extended(plain, wiring, leaves, _identity(plain.leaves.shape[1]) ^ (literals[:, None] & 1 == 1))


def _plain_tables(source: Circuit, tables: Tables) -> TableVertices:
    """The `outputs` of this wiring are still literals."""
    inputs, size = tables.inputs, tables.leaves.shape[1]
    offsets = np.concatenate([np.zeros(inputs + 1, dtype=np.int64), np.cumsum(tables.widths, dtype=np.int64)])
    wires = 2 * tables.leaves[np.arange(size) < tables.widths[:, None]]
    return TableVertices(
        _wiring(source, tables.literals, tables.own, offsets, wires, tables.levels, tables.origin, tables.outputs),
        leaves=np.concatenate([np.repeat(np.arange(inputs, dtype=np.int32)[:, None], size, axis=1), tables.leaves]),
        truth=np.concatenate([np.tile(_identity(size), (inputs, 1)), tables.truth]),
    )


def _identity(size: int) -> NDArray[np.bool_]:
    return np.arange(1 << size) & 1 == 1


def _extended(plain: TableVertices, wiring: Wiring, leaves: Numbers, truth: NDArray[np.bool_]) -> TableVertices:
    added = plain.wiring.vertices + np.arange(len(leaves))
    leaves = np.where((np.diff(wiring.offsets)[added] == 0)[:, None], added[:, None], leaves)
    return TableVertices(wiring, np.concatenate([plain.leaves, leaves]), np.concatenate([plain.truth, truth]))


def _wiring(source: Circuit, signals: Numbers, own: NDArray[np.bool_], *arrays: Numbers) -> Wiring:
    offsets, wires, levels, origin, outputs = arrays
    names, no_twins = (source.names, source.output_names), np.zeros(0, dtype=np.int32)
    return Wiring(source.num_inputs, *names, signals, own, offsets, wires, levels, origin, no_twins, outputs)


def _twinned(plain: Wiring) -> tuple[Wiring, NDArray[np.bool_]]:
    """Turns `outputs` from literals into vertices. Also says which wires the twins repeat.

    An input has no wires, so its twin is a gate that reads it.
    """
    literals = plain.outputs
    twinned = np.unique(literals[literals & 1 == 1] >> 1)
    if not len(twinned):  # which spares a large circuit a copy of each array
        return replace(plain, outputs=literals >> 1), np.zeros(len(plain.wires), dtype=bool)
    fanins = np.diff(plain.offsets)
    of_input, has_twin = twinned < plain.inputs, np.zeros(plain.vertices, dtype=bool)
    has_twin[twinned] = True
    repeated = np.repeat(has_twin, fanins)
    wiring = replace(
        plain,
        offsets=np.concatenate([plain.offsets, len(plain.wires) + np.cumsum(fanins[twinned] + of_input)]),
        wires=np.concatenate([plain.wires, 2 * twinned[of_input], plain.wires[repeated]]),
        levels=np.concatenate([plain.levels, plain.levels[twinned] + of_input]),
        origin=np.concatenate([plain.origin, plain.origin[twinned]]),
        twinned=twinned,
        outputs=np.where(literals & 1, plain.vertices + np.searchsorted(twinned, literals >> 1), literals >> 1),
    )
    return wiring, repeated
