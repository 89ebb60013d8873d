"""Any circuit as threshold gates in normal form, with negation on the edges.

Source gates are never merged with each other and constants are never propagated, so holding a source vertex's own
new vertex at 0 or 1 gives the source's behaviour with that signal held.
"""

from array import array
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Op
from circuits.rewrite.expander import Expander, Fits
from circuits.rewrite.normal import Normal, NormalGate


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A circuit of inputs, constants and thresholds, and how it relates to its source. Only its ports are named."""

    circuit: Circuit
    literals: NDArray[np.int32]  # (source vertices,): the new literal equal to each
    own: NDArray[np.bool_]  # (source vertices,): false where it was folded into another signal
    origin: NDArray[np.int32]  # (new vertices,): the source vertex that each was made for


def to_thresholds(
    circuit: Circuit,
    *,
    xor: Literal["tree", "levels"] = "tree",
    fits: Fits | None = None,
    keep_all: bool = False,
) -> Thresholds:
    """Lower every gate, dead ones too. A gate that equals one of its fan-ins is folded away, unless `keep_all`.

    Given `fits(sorted weights, threshold)`, each gate is as shallow as that allows, whatever `xor` says. Gates of one
    input and ORs of two are made even if they do not fit.
    """
    if _is_like_an_aig(circuit):
        return _gate_for_gate(circuit)
    target = Assembler(circuit.name)
    expander = Expander(circuit, partial(_emit, target), fits, "levels" if fits else xor)
    literals = [target.input(name) for name in circuit.input_names]
    folded = []
    made_so_far = array("i", range(1, len(literals) + 1))
    ops, offsets, fanins = circuit.ops.tobytes(), circuit.offsets.data, circuit.fanins.data
    threshold = Op.THRESHOLD
    for vertex in range(len(literals), len(ops)):
        op = ops[vertex]
        args = [literals[fanin >> 1] ^ (fanin & 1) for fanin in fanins[offsets[vertex] : offsets[vertex + 1]]]
        if len(args) == 2 and op in AS_OR and args[0] ^ args[1] > 1:  # most gates of a large netlist
            flip, negated = AS_OR[op]
            literals.append(target.gate(threshold, (args[0] ^ flip, args[1] ^ flip), "", 1) ^ negated)
        else:
            gate = expander.top(vertex, op, args)
            if not keep_all and len(gate.literals) == 1 and (gate.literals[0] in args or gate.literals[0] ^ 1 in args):
                folded.append(vertex)
                literals.append(gate.literals[0] ^ gate.negated)
            else:
                literals.append(_emit(target, gate))
        made_so_far.append(len(target.names))
    for name, output in zip(circuit.output_names, circuit.outputs.tolist(), strict=True):
        target.output(name, literals[output >> 1] ^ (output & 1))
    own = np.ones(len(ops), dtype=bool)
    own[folded] = False
    origin = np.repeat(np.arange(len(ops), dtype=np.int32), np.diff(np.array(made_so_far), prepend=0))
    return Thresholds(target.build(), np.array(literals, dtype=np.int32), own, origin)


# Whether the fan-ins and the result are negated when the gate is written as an OR.
AS_OR: dict[int, tuple[int, int]] = {Op.AND: (1, 1), Op.NAND: (1, 0), Op.OR: (0, 0), Op.NOR: (0, 1)}


def _is_like_an_aig(circuit: Circuit) -> bool:
    """Whether each gate is a constant, or an AND or an OR of two different vertices."""
    binary = np.isin(circuit.ops, list(AS_OR))
    return bool(
        (binary | (circuit.ops <= Op.TRUE)).all()
        and (np.diff(circuit.offsets) == 2 * binary).all()
        and (circuit.fanins[::2] ^ circuit.fanins[1::2] > 1).all()
    )


def _gate_for_gate(circuit: Circuit) -> Thresholds:
    """What `to_thresholds` makes of such a circuit, for all gates at once."""
    signs = np.array([AS_OR.get(op, (0, 0)) for op in range(len(Op))], dtype=np.int32)
    (flips, negated), binary = signs[circuit.ops].T, circuit.ops > Op.TRUE
    vertices = np.arange(len(circuit.ops), dtype=np.int32)
    lowered = Circuit(
        name=circuit.name,
        ops=np.where(binary, np.uint8(Op.THRESHOLD), circuit.ops),
        offsets=circuit.offsets,
        fanins=circuit.fanins ^ negated[circuit.fanins >> 1] ^ np.repeat(flips[binary], 2),
        weights=circuit.weights,
        params=binary.astype(np.int64),
        covers=(),
        names=circuit.input_names + ("",) * circuit.num_gates,
        outputs=circuit.outputs ^ negated[circuit.outputs >> 1],
        output_names=circuit.output_names,
    )
    return Thresholds(lowered, 2 * vertices + negated, np.ones(len(vertices), dtype=bool), vertices)


def _emit(target: Assembler, gate: NormalGate) -> int:
    if not gate.literals:
        return target.gate(Op.TRUE if gate.negated else Op.FALSE, ())
    if len(gate.literals) == 1:
        return target.gate(Op.THRESHOLD, (gate.literals[0] ^ gate.negated,), "", 1)
    assert isinstance(gate, Normal)
    if gate.threshold == 1:
        return target.gate(Op.THRESHOLD, gate.literals, "", 1) ^ gate.negated
    return target.threshold(gate.literals, gate.weights, gate.threshold) ^ gate.negated
