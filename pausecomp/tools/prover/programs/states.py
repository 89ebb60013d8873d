"""Lists the states of a `Machine`, by the length of the shortest word to each.

If the programs differ in none, they are equal. If they differ in one, the word to it is evaluated: either it is a
shortest counterexample, or the machine was too coarse, and the listing starts again with wider windows.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from logic.words import Codes, keys_of
from pausecomp.tools.prover.programs.counters import Counters
from pausecomp.tools.prover.programs.machine import Machine, TooManyStates
from pausecomp.tools.prover.programs.pair import Pair

MOST_BYTES = 2**29
BYTES_PER_STATE, BYTES_PER_LENGTH = 120, 200  # besides 4 for each column


class Listing:
    """`agree_up_to` is told of each length that is settled. Once the listing is `complete`, all are."""

    def __init__(self, pair: Pair, agree_up_to: Callable[[int], None]) -> None:
        self._pair, self._agree_up_to, self.complete = pair, agree_up_to, False
        self._codes = np.array(pair.codes)

    def search(self, counters: Counters) -> Iterator[Codes | None]:
        with suppress(TooManyStates):
            machine = Machine(counters)
            while (word := (yield from self._first_difference(machine))) is not None:
                yield self._pair.difference_in([word])
                machine.widen()
            self.complete = True

    def _first_difference(self, machine: Machine) -> Generator[None, None, Codes | None]:
        """A *move* is a state's place among those of its length, times the number of symbols, plus a symbol's place."""
        level, seen, symbols = machine.start, set(keys_of(machine.start.astype(np.int32))), len(self._codes)
        history: list[NDArray[np.intp]] = []  # for each length, the move that led to each new state
        while len(level):
            reached, origins = [], []
            for first in range(0, len(level) * symbols, machine.batch):
                moves = np.arange(first, min(first + machine.batch, len(level) * symbols))
                states, codes = level[moves // symbols], self._codes[moves % symbols]
                differ, following, rows = machine.step(states, codes)
                for row in np.flatnonzero(differ):
                    if machine.is_possible(states[row].tolist(), int(codes[row])):
                        return self._word(moves[row], history)
                    yield None
                new = {key: row for row, key in enumerate(keys_of(following.astype(np.int32))) if key not in seen}
                seen.update(new)
                if len(seen) * (BYTES_PER_STATE + 4 * level.shape[1]) + len(history) * BYTES_PER_LENGTH > MOST_BYTES:
                    raise TooManyStates
                chosen = np.fromiter(new.values(), np.intp, len(new))
                reached.append(following[chosen])
                origins.append(moves[rows[chosen]])
                yield None
            level = np.concatenate(reached)
            history.append(np.concatenate(origins))
            self._agree_up_to(len(history))
        return None

    def _word(self, move: int, history: list[NDArray[np.intp]]) -> Codes:
        moves = [move]
        for origins in reversed(history):
            moves.append(origins[moves[-1] // len(self._codes)])
        return self._codes[np.array(moves[::-1]) % len(self._codes)].astype(np.int32)
