"""Circuits of basic gates, for file formats and solvers that know no others."""

from collections.abc import Collection
from functools import partial

import numpy as np

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Op
from circuits.rewrite.expander import Expander
from circuits.rewrite.normal import NormalGate, Parity
from circuits.rewrite.thresholds import to_thresholds


def expand(circuit: Circuit, ops: Collection[Op]) -> Circuit:
    """Replace the thresholds, covers, XORs or XNORs named in `ops` by AND, OR, two-input XOR, BUF and constants.

    Every source signal keeps its name and its value. An XOR or XNOR of two inputs stays as it is.
    """
    binary_xor = np.isin(circuit.ops, (Op.XOR, Op.XNOR)) & (np.diff(circuit.offsets) == 2)
    replaced = np.isin(circuit.ops, list(ops)) & ~binary_xor
    if not replaced.any():
        return circuit
    target = Assembler(circuit.name)
    expander = Expander(circuit, partial(_emit, target), lambda _, threshold: threshold == 1, "gates")
    literals: list[int] = []
    offsets, fanins = circuit.offsets.data, circuit.fanins.data
    for vertex, (op, name, replace) in enumerate(zip(circuit.ops.tolist(), circuit.names, replaced, strict=True)):
        args = [literals[fanin >> 1] ^ (fanin & 1) for fanin in fanins[offsets[vertex] : offsets[vertex + 1]]]
        if replace:
            literals.append(_emit(target, expander.top(vertex, op, args), name))
        elif op == Op.COVER:
            literals.append(target.cover(args, circuit.covers[circuit.params[vertex]], name))
        elif op == Op.THRESHOLD:
            weights = circuit.weights[circuit.wires(vertex)].tolist()
            literals.append(target.threshold(args, weights, int(circuit.params[vertex]), name))
        else:
            literals.append(target.gate(op, args, name))
    for name, output in zip(circuit.output_names, circuit.outputs.tolist(), strict=True):
        target.output(name, literals[output >> 1] ^ (output & 1))
    return target.build()


def _emit(target: Assembler, gate: NormalGate, name: str = "") -> int:
    if not gate.literals:
        return target.gate(Op.TRUE if gate.negated else Op.FALSE, (), name)
    if len(gate.literals) == 1 or isinstance(gate, Parity):
        first, *rest = gate.literals
        return target.gate(Op.XOR if rest else Op.BUF, (first ^ gate.negated, *rest), name)
    return target.gate(Op.AND if gate.negated else Op.OR, [literal ^ gate.negated for literal in gate.literals], name)


def to_aig(circuit: Circuit) -> Circuit:
    """An and-inverter graph: the inputs, one FALSE vertex if there are constants, then two-input ANDs.

    A source signal keeps its name where it became a vertex, not the negation of one.
    """
    lowered = to_thresholds(circuit, fits=lambda weights, _: weights == (1, 1))
    ors, inputs = lowered.circuit, circuit.num_inputs
    widths = np.diff(ors.offsets)
    gates, buffers = np.flatnonzero(widths == 2), np.flatnonzero(widths == 1)
    constants = inputs + np.flatnonzero(widths[inputs:] == 0)
    first = inputs + min(len(constants), 1)
    moved = 2 * np.arange(len(widths), dtype=np.int32)
    moved[constants] = 2 * inputs + (ors.ops[constants] == Op.TRUE)
    moved[gates] = 2 * (first + np.arange(len(gates))) + 1  # a ∨ b = ¬(¬a ∧ ¬b)
    buffered = ors.fanins[ors.offsets[buffers]]  # always a helper gate, never another buffer
    moved[buffers] = moved[buffered >> 1] ^ (buffered & 1)
    fanins = ors.fanins[np.repeat(widths == 2, widths)]
    names = [*circuit.input_names, *[""] * (first - inputs + len(gates))]
    signals = moved[lowered.literals >> 1] ^ (lowered.literals & 1)
    for vertex in np.flatnonzero(lowered.own & (signals >= 2 * first) & (signals & 1 == 0)).tolist():
        names[signals[vertex] >> 1] = circuit.names[vertex]
    return Circuit(
        name=circuit.name,
        ops=np.repeat(np.array([Op.INPUT, Op.FALSE, Op.AND], dtype=np.uint8), [inputs, first - inputs, len(gates)]),
        offsets=np.concatenate([np.zeros(first, dtype=np.int64), 2 * np.arange(len(gates) + 1)]),
        fanins=moved[fanins >> 1] ^ (fanins & 1) ^ 1,
        weights=np.ones(len(fanins), dtype=np.int64),
        params=np.zeros(len(names), dtype=np.int64),
        covers=(),
        names=tuple(names),
        outputs=moved[ors.outputs >> 1] ^ (ors.outputs & 1),
        output_names=circuit.output_names,
    )
