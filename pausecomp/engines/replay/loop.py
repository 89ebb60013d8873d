"""A tape that is replayed again and again, with its last outputs fed back as its first inputs: the state.

A short job runs in Python, a longer one in a kernel that interprets the tape, and a very long one in code of its own.
Each step up is taken once the time that it would have saved is about its price.
"""

from collections import Counter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pausecomp.basics.kernels import Rent
from pausecomp.basics.limits import checkpoint
from pausecomp.basics.progress import progress_bar
from pausecomp.engines.replay.gates import FALSE, TRUE
from pausecomp.engines.replay.tape import Bits, Tape

FEW_LANES, MANY_LANES = 64, 512  # runs in a block
MOST_LANES = 1024  # the interpreter gains from a larger block, whereas compiled code runs out of registers
WORTH_COMPILING = {FEW_LANES: 30_000, MANY_LANES: 60_000}  # cycles of one block
WORK_AT_A_TIME = 1 << 27  # operations on one block, between reports of progress

_rent = Rent()


class Loop:
    """`operations` are those of one cycle. They leave the outputs in the last slots, and the next state in place."""

    def __init__(self, tape: Tape, states: int) -> None:
        self.tape, self.states, self.outputs = tape, states, len(tape.outputs) - states
        shown, following = np.split(tape.outputs.copy(), [self.outputs])
        # All bits of state change at once, so one that only copies another goes through a spare slot.
        shifted = np.flatnonzero((following >= 2) & (following < 2 * (1 + states)))
        saving = _copies(tape.slots, following[shifted])
        following[shifted] = 2 * (tape.slots + np.arange(len(shifted)))
        showing = _copies(tape.slots + len(shifted), shown)
        before = np.concatenate([saving, tape.operations, showing]).reshape(-1, 4)
        self.slots = tape.slots + len(shifted) + self.outputs
        # A bit moves as soon as its new value is there and its old one was last read, while it is still in a register.
        written, read = np.zeros((2, self.slots), dtype=np.intp)
        np.maximum.at(written, before[:, 0] >> 1, 1 + np.arange(len(before)))
        np.maximum.at(read, before[:, 1:] >> 1, 1 + np.arange(len(before))[:, None])
        places = np.maximum(written[following >> 1], read[1 : 1 + states])
        self.operations = np.insert(before, places, _copies(1, following).reshape(-1, 4), axis=0).ravel()
        self._cycles, self._native = Counter[int](), dict[int, Any]()

    def start(self, first: Bits) -> NDArray[np.uint8]:
        """(runs, states) bits as a packed state, (states, bytes), with room for whole blocks of runs."""
        state = np.zeros((self.states, -(-len(first) // MOST_LANES) * MOST_LANES // 8), dtype=np.uint8)
        state[:, : -(-len(first) // 8)] = np.packbits(first.T, axis=1, bitorder="little")
        return state

    def advance(self, state: NDArray[np.uint8], given: Bits) -> Bits:
        """(runs, cycles, inputs) gives (runs, cycles, outputs), and the `state` is brought up to date."""
        (runs, cycles, _), operations = given.shape, len(self.operations) // 4
        found = np.empty((runs, cycles, self.outputs), dtype=bool)
        if not runs or not cycles:
            return found
        if not _rent.is_too_high(cycles * (5e-5 + operations * (1.5e-7 + runs * 4e-10))):
            bits = np.unpackbits(state, axis=1, count=runs, bitorder="little").T.view(bool)
            for cycle in range(cycles):
                found[:, cycle], bits = np.hsplit(self.tape.replay(np.hstack([bits, given[:, cycle]])), [self.outputs])
            state[:] = self.start(bits)
            return found
        from pausecomp.engines.replay.lanes import cycle as in_kernel

        lanes = FEW_LANES if runs <= FEW_LANES else MANY_LANES
        blocks, given = -(-runs // lanes), np.ascontiguousarray(given)
        if not (code := self._code(lanes, blocks * cycles)) and runs >= MOST_LANES * torch.get_num_threads():
            lanes = MOST_LANES
        job = self.operations, code, self.slots, lanes, state, given, found
        if cycles <= (step := 1 + WORK_AT_A_TIME // (1 + operations * blocks)):
            in_kernel(*job, 0, cycles)
            return found
        with progress_bar("running", "cycle", cycles) as advance:
            for start in range(0, cycles, step):
                checkpoint()
                in_kernel(*job, start, min(start + step, cycles))
                advance(min(step, cycles - start))
        return found

    def _code(self, lanes: int, cycles: int) -> int:
        """The address of the operations' own code, or 0 if so many more cycles do not make that worth its price."""
        self._cycles[lanes] += cycles
        if self._cycles[lanes] < WORTH_COMPILING[lanes]:
            return 0
        if lanes not in self._native:
            from pausecomp.engines.replay.native import Native

            kept = [*range(1, 1 + self.states), *range(self.slots - self.outputs, self.slots)]
            self._native.setdefault(lanes, Native(self.operations, kept, lanes))
        return int(self._native[lanes].address)


def _copies(first_slot: int, literals: NDArray[np.integer]) -> NDArray[np.int32]:
    """The operations (literal & true) ^ false, into one slot after another."""
    slots = 2 * (first_slot + np.arange(len(literals)))
    return np.column_stack(np.broadcast_arrays(slots, literals, TRUE, FALSE)).astype(np.int32).ravel()
