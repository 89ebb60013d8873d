"""A tape that is replayed again and again, with its last outputs fed back as its first inputs: the state."""

import numpy as np

from pausecomp.basics.kernels import Rent
from pausecomp.basics.limits import checkpoint
from pausecomp.basics.progress import progress_bar
from pausecomp.engines.replay.gates import FALSE, TRUE
from pausecomp.engines.replay.tape import Bits, Tape

STATE_BYTES = 64  # the state is padded to whole blocks of runs
WORK_AT_A_TIME = 1 << 27  # operations on one block, between reports of progress

_rent = Rent()


class Loop:
    def __init__(self, tape: Tape, first: Bits) -> None:
        """`first` is (runs, bits of state)."""
        self._tape, (self._runs, bits) = tape, first.shape
        self._shown = len(tape.outputs) - bits
        self._state = np.zeros((bits, -(-self._runs // (8 * STATE_BYTES)) * STATE_BYTES), dtype=np.uint8)
        self._keep(first)
        # All bits of state change at once, so one that only copies another goes through a spare slot.
        slots, following = 2 * np.arange(1, 1 + bits), tape.outputs[self._shown :].copy()
        shifted = np.flatnonzero((following >= 2) & (following < 2 * (1 + bits)))
        spare = 2 * (tape.slots + np.arange(len(shifted)))
        saving, following[shifted] = _copies(spare, following[shifted]), spare
        self._carry, self._slots = np.concatenate([saving, _copies(slots, following)]), tape.slots + len(shifted)

    def advance(self, given: Bits) -> Bits:
        """(runs, cycles, inputs) gives (runs, cycles, outputs)."""
        tape, cycles = self._tape, given.shape[1]
        found = np.empty((self._runs, cycles, self._shown), dtype=bool)
        if not cycles or not self._runs:
            return found
        operations = (len(tape.operations) + len(self._carry)) // 4
        if not _rent.is_too_high(cycles * (5e-5 + operations * (1.5e-7 + self._runs * 4e-10))):
            state = np.unpackbits(self._state, axis=1, count=self._runs, bitorder="little").T.view(bool)
            for cycle in range(cycles):
                found[:, cycle], state = np.hsplit(tape.replay(np.hstack([state, given[:, cycle]])), [self._shown])
            self._keep(state)
            return found
        from pausecomp.engines.replay import lanes

        parts = tape.operations, tape.outputs[: self._shown], self._carry, self._slots, self._state
        given, step = (
            np.ascontiguousarray(given),
            1 + WORK_AT_A_TIME // (1 + operations * self._state.shape[1] // STATE_BYTES),
        )
        if cycles <= step:
            lanes.cycle(*parts, given, found, 0, cycles)
            return found
        with progress_bar("running", "cycle", cycles) as advance:
            for start in range(0, cycles, step):
                checkpoint()
                lanes.cycle(*parts, given, found, start, min(start + step, cycles))
                advance(min(step, cycles - start))
        return found

    def _keep(self, state: Bits) -> None:
        self._state[:, : -(-self._runs // 8)] = np.packbits(state.T, axis=1, bitorder="little")


def _copies(slots: np.ndarray, literals: np.ndarray) -> np.ndarray:
    """The operations (literal & true) ^ false."""
    return np.column_stack(np.broadcast_arrays(slots, literals, TRUE, FALSE)).astype(np.int32).ravel()
