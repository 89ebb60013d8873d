"""Pairs of circuits to compare: a source with a lowered form, and small changes to either."""

import random
from dataclasses import replace

from circuits import Op
from circuits.rewrite import expand, to_aig, to_thresholds


def small(weights, threshold):
    """The gates that four bits can hold."""
    return threshold == 1 or sum(weights) <= 3


LOWERINGS = {
    "plain": lambda circuit: to_thresholds(circuit).circuit,
    "levels": lambda circuit: to_thresholds(circuit, xor="levels").circuit,
    "small": lambda circuit: to_thresholds(circuit, fits=small).circuit,
    "medium": lambda circuit: to_thresholds(circuit, fits=lambda w, t: t == 1 or sum(w) <= 5).circuit,
    "basic": lambda circuit: expand(circuit, (Op.THRESHOLD, Op.COVER, Op.XOR, Op.XNOR)),
    "aig": to_aig,
}


def mutated(circuit, seed):
    """One wire negated or moved, or one weight or threshold changed by 1."""
    rng = random.Random(seed)
    gates = [vertex for vertex in range(len(circuit.ops)) if circuit.offsets[vertex] < circuit.offsets[vertex + 1]]
    if not gates:
        return circuit
    vertex = rng.choice(gates)
    wire = rng.randrange(circuit.offsets[vertex], circuit.offsets[vertex + 1])
    fanins, weights, params = circuit.fanins.copy(), circuit.weights.copy(), circuit.params.copy()
    match rng.randrange(4 if circuit.ops[vertex] == Op.THRESHOLD else 2):
        case 0:
            fanins[wire] ^= 1
        case 1:
            fanins[wire] = rng.randrange(2 * vertex)
        case 2:
            weights[wire] += rng.choice((-1, 1))
        case 3:
            params[vertex] += rng.choice((-1, 1))
    return replace(circuit, fanins=fanins, weights=weights, params=params)
