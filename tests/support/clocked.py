"""Random clocked designs, and their runs by definition."""

import random
from dataclasses import replace

import numpy as np

from circuits import CircuitBuilder, Latch
from tests.support.circuits import by_definition


def random_design(seed, inputs=None, latches=None):
    """Next states and outputs are often latches themselves, which makes shift registers and rings."""
    rng, b = random.Random(seed), CircuitBuilder(f"design{seed}")
    given = [b.input(f"x{k}") for k in range(rng.randint(0, 2) if inputs is None else inputs)]
    states = [b.input(f"q{k}") for k in range(rng.randint(0 if given else 1, 5) if latches is None else latches)]
    wires = given + states
    for k in range(rng.randint(0, 8)):
        fanins = [~wire if rng.random() < 0.3 else wire for wire in rng.choices(wires, k=rng.randint(2, 3))]
        wires.append(rng.choice([b.and_, b.or_, b.xor, b.xor])(*fanins, name=f"g{k}"))

    def any_wire():
        wire = rng.choice(states if states and rng.random() < 0.45 else [*wires, b.constant(rng.random() < 0.5)])
        return ~wire if rng.random() < 0.25 else wire

    for k in range(rng.randint(1, 3)):
        b.output(f"y{k}", any_wire())
    for k in range(len(states)):
        b.output(f"d{k}", any_wire())
    return replace(b.build(), latches=tuple(Latch(rng.randint(0, 1)) for _ in states))


def random_runs(design, runs, cycles, seed=0):
    return np.random.default_rng(seed).random((runs, cycles, design.num_inputs - len(design.latches))) < 0.5


def by_cycles(design, runs, forced=None):
    """(runs, cycles, outputs), as lists."""
    shown, found = len(design.outputs) - len(design.latches), []
    for run in runs:
        state = [bool(latch.initial) for latch in design.latches]
        found.append([])
        for row in run.tolist():
            outputs = by_definition(design, row + state, forced)
            found[-1].append(outputs[:shown])
            state = outputs[shown:]
    return found
