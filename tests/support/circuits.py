"""Seeded random circuits, and an evaluator for one input at a time that follows the definitions."""

import itertools
import random

import numpy as np

from circuits import CircuitBuilder, Op

SIMPLE = ("and_", "nand", "or_", "nor", "not_", "buf")
EVERY = (*SIMPLE, "xor", "xnor", "threshold", "threshold", "cover", "constant")


def random_circuit(seed, inputs=5, gates=12, kinds=EVERY, fanin=4, weight=3, outputs=3):
    """Gates are named g0, g1, ...; fan-ins may repeat or be negated, and the last gate is an output."""
    rng = random.Random(seed)
    builder = CircuitBuilder(f"random{seed}")
    wires = builder.inputs("x", inputs)

    def pick():
        wire = rng.choice(wires[-4:] if rng.random() < 0.4 else wires)
        return ~wire if rng.random() < 0.3 else wire

    for index in range(gates):
        kind, name = rng.choice(kinds), f"g{index}"
        args = [pick() for _ in range(rng.randint(1, fanin))]
        if kind == "threshold":
            weights = [rng.randint(-weight, weight) for _ in args]
            at_least = rng.randint(sum(w for w in weights if w < 0), sum(w for w in weights if w > 0) + 1)
            wires.append(builder.threshold(args, at_least, weights=weights, name=name))
        elif kind == "cover":
            cubes = ["".join(rng.choices("01-", k=len(args))) for _ in range(rng.randint(0, 3))]
            wires.append(builder.cover(args, cubes, value=rng.random() < 0.5, name=name))
        elif kind == "constant":
            wires.append(builder.constant(rng.random() < 0.5, name=name))
        else:
            wires.append(getattr(builder, kind)(*args[: 1 if kind in ("not_", "buf") else None], name=name))
    builder.outputs("y", [wires[-1], *(pick() for _ in range(outputs - 1))])
    return builder.build()


def all_inputs(width):
    return np.array(list(itertools.product((0, 1), repeat=width)), dtype=bool).reshape(2**width, width)


def bits(strings):
    return np.array([[symbol == "1" for symbol in string] for string in strings], dtype=bool)


def by_definition(circuit, row, forced=None):
    """The outputs on one input. `forced` maps signal names to the values they are held at."""
    values = []
    for vertex, op in enumerate(circuit.ops):
        wires = circuit.wires(vertex)
        args = [values[literal >> 1] ^ (literal & 1) for literal in circuit.fanins[wires].tolist()]
        match Op(op):
            case Op.INPUT:
                value = row[vertex]
            case Op.FALSE | Op.TRUE:
                value = op == Op.TRUE
            case Op.BUF | Op.NOT:
                value = args[0] == (op == Op.BUF)
            case Op.AND | Op.NAND:
                value = all(args) == (op == Op.AND)
            case Op.OR | Op.NOR:
                value = any(args) == (op == Op.OR)
            case Op.XOR | Op.XNOR:
                value = sum(args) % 2 == (op == Op.XOR)
            case Op.COVER:
                cover = circuit.covers[circuit.params[vertex]]
                matches = (all(s in ("-", str(a)) for s, a in zip(cube, args, strict=True)) for cube in cover.cubes)
                value = any(matches) == cover.value
            case Op.THRESHOLD:
                total = sum(w * a for w, a in zip(circuit.weights[wires].tolist(), args, strict=True))
                value = total >= circuit.params[vertex]
        values.append(int((forced or {}).get(circuit.names[vertex], value)))
    return [bool(values[literal >> 1] ^ (literal & 1)) for literal in circuit.outputs.tolist()]
