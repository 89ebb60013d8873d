"""Z3, asked one question at a time."""

from typing import Any

import z3

from pausecomp.equivalence.deadline import interrupted_by

Expression = Any  # of Z3
_MOST_MILLISECONDS = 2**32 - 2


class Z3Solver:
    """It has a context of its own, so that threads can prove side by side."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self.context)
        self._solver.set(ctrl_c=False)  # Z3's own handler swallows the signal, and in older versions can crash

    def add(self, *facts: Expression) -> None:
        self._solver.add(*facts)

    def find(self, seconds: float, *claims: Expression) -> z3.ModelRef | bool:
        """Values for which the claims hold; False if there are none, and True if Z3 cannot tell in time."""
        self._solver.set(timeout=int(min(max(1000 * seconds, 1), _MOST_MILLISECONDS)))
        self._solver.push()
        self._solver.add(*claims)
        with interrupted_by(self.context.interrupt):
            answer = self._solver.check()
        found = self._solver.model() if answer == z3.sat else answer == z3.unknown
        self._solver.pop()
        return found
