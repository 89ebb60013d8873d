"""A clocked design as a whole: a core whose clock is no port, and whose latches all have an initial value."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Circuit, Latch, Op
from circuits.evaluate import evaluate
from circuits.sequential import clock_edge, clock_tree, note_start, require_outputs

Bits = NDArray[np.bool_]


def without_clock(core: Circuit, known: str = "") -> Circuit:
    """The clock's input becomes a constant that nothing of use reads. The latches keep its name.

    AIGER and .bench name no clock, but may keep one as an idle input. `known` is its name in another file.
    """
    require_outputs(core)
    if known and known in core.input_names and not any(latch.clock for latch in core.latches):
        core = replace(core, latches=tuple(replace(latch, clock=known) for latch in core.latches))
    if core.clocked and not {latch.clock for latch in core.latches} & set(core.names) - {""}:
        return core
    clock, name, trigger = clock_edge(core)
    note_start(core)
    core = replace(core, latches=tuple(Latch(x.initial or 0, name, trigger) for x in core.latches), clocked=True)
    if clock is None:
        return core
    ticking, last = clock_tree(core, clock), core.num_inputs - 1
    moved, ops = np.arange(len(core.ops), dtype=np.int32), core.ops.copy()
    moved[clock + 1 : last + 1] -= 1
    moved[clock], ops[last] = last, Op.FALSE
    fanins, outputs = (2 * moved[literals >> 1] + (literals & 1) for literals in (core.fanins, core.outputs))
    names = tuple("" if vertex in ticking else core.names[vertex] for vertex in moved.argsort().tolist())
    return replace(core, ops=ops, fanins=fanins, outputs=outputs, names=names)


def with_clock(design: Circuit) -> Circuit:
    """If the latches name a clock, it becomes the first input."""
    if not (name := design.latches[0].clock if design.latches else "") or name in design.names:
        return design
    ops, offsets, params = (np.insert(array, 0, 0) for array in (design.ops, design.offsets, design.params))
    arrays = {"ops": ops, "offsets": offsets, "params": params, "fanins": design.fanins + 2}
    return replace(design, **arrays, outputs=design.outputs + 2, names=(name, *design.names))  # type: ignore[arg-type]


class Stepping:
    """Direct evaluation of some runs, cycle by cycle: the oracle for a model that holds its own state."""

    def __init__(self, design: Circuit, runs: int) -> None:
        self._design, self._shown = design, len(design.outputs) - len(design.latches)
        self.state = np.tile(np.array([latch.initial for latch in design.latches], dtype=bool), (runs, 1))

    def advance(self, inputs: Bits) -> Bits:
        """(runs, cycles, inputs) gives (runs, cycles, outputs), each as it is before that cycle's edge."""
        found = np.empty((*inputs.shape[:2], self._shown), dtype=bool)
        for cycle in range(inputs.shape[1]):
            outputs = evaluate(self._design, np.hstack([inputs[:, cycle], self.state]))
            found[:, cycle], self.state = outputs[:, : self._shown], outputs[:, self._shown :]
        return found
