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
    plain = plain_tables(source, tables)
    wiring, _ = _twinned(plain.wiring)
    twins = plain.wiring.vertices + np.arange(len(wiring.twinned))
    leaves = np.where((np.diff(wiring.offsets)[twins] == 0)[:, None], twins[:, None], plain.leaves[wiring.twinned])
    return TableVertices(
        wiring, np.vstack([plain.leaves, leaves]), np.vstack([plain.truth, ~plain.truth[wiring.twinned]])
    )


def arrange_steps(source: Circuit, tables: Tables) -> TableVertices:
    return in_steps(plain_tables(source, tables), early=np.zeros(0, dtype=np.int32))


def in_steps(plain: TableVertices, early: Numbers) -> TableVertices:
    """The last vertices are the outputs, in order. Each is a copy, or its table if that is not `early` and can wait."""
    before, literals, size = plain.wiring, plain.wiring.outputs, plain.leaves.shape[1]
    steps = _steps(plain, early)
    vertex = np.append(np.arange(before.vertices), literals >> 1)[steps]  # that each step computes or copies
    is_copy, place = steps >= before.vertices, np.argsort(steps)[: before.vertices].astype(np.int32)

    widths = np.where(is_copy, 1, np.diff(before.offsets)[vertex])
    leaves = place[np.where(is_copy[:, None], vertex[:, None], plain.leaves[vertex])]
    truth = plain.truth[vertex]
    truth[is_copy] = _identity(size) ^ (literals[steps[is_copy] - before.vertices, None] & 1 == 1)
    wires = 2 * leaves
    wires[is_copy, 0] += truth[is_copy, 0]
    wiring = replace(
        before,
        signals=np.where(before.signals == NOWHERE, NOWHERE, 2 * place[before.signals >> 1] + (before.signals & 1)),
        offsets=np.concatenate([[0], np.cumsum(widths)]),
        wires=wires[np.arange(size) < widths[:, None]],
        levels=before.levels[vertex] + is_copy,
        origin=before.origin[vertex],
        outputs=np.arange(len(steps) - len(literals), len(steps)),
    )
    return TableVertices(wiring, leaves, truth)


def _steps(plain: TableVertices, early: Numbers) -> Numbers:
    """The vertices in the order in which they are written. The copy for output k is numbered k past the last vertex.

    A table can wait for the turn of its first output if that is not negated, and all its readers come later still.
    """
    wiring, literals = plain.wiring, plain.wiring.outputs
    driving, turns = np.unique(literals >> 1, return_index=True)
    may_wait = (driving >= wiring.inputs) & (literals[turns] & 1 == 0) & ~np.isin(driving, early)
    is_early = np.ones(wiring.vertices, dtype=bool)
    is_early[driving[may_wait]] = False
    needed_by = np.full(wiring.vertices, len(literals))  # the first turn that reads it, or −1 for a table before those
    needed_by[wiring.wires[np.repeat(is_early, np.diff(wiring.offsets))] >> 1] = -1
    last = wiring.vertices + np.arange(len(literals))
    for table, turn in reversed(list(zip(driving[may_wait].tolist(), turns[may_wait].tolist(), strict=True))):
        if turn < needed_by[table]:
            last[turn] = table
        else:
            is_early[table], turn = True, -1
        needed_by[plain.leaves[table]] = np.minimum(needed_by[plain.leaves[table]], turn)
    return np.concatenate([np.flatnonzero(is_early), last])


def plain_tables(source: Circuit, tables: Tables) -> TableVertices:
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
