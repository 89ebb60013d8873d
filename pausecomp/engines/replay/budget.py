"""How much work a trace may take before another route is cheaper. The unit is a row of a table."""

from math import inf

from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import checkpoint

ROWS_A_TABLE = 200  # what starting one costs


class NotWorthIt(Unsupported):
    """Unlike any other refusal, this may not hold for a larger batch."""


class Budget:
    """The plans of one trace share the `rows`, or if the budget is `renewed`, each plan has them all.

    A shared budget goes further when earlier calls have left plans behind, and a renewed one does not.
    """

    def __init__(self, rows: float = inf, renewed: bool = False) -> None:
        self.rows, self._renewed, self._spent = rows, renewed, 0

    def for_plan(self) -> "Budget":
        checkpoint()
        return Budget(self.rows) if self._renewed else self

    def spend(self, rows: int) -> None:
        """Call it before the work is done."""
        checkpoint()
        self._spent += rows + ROWS_A_TABLE
        if self._spent > self.rows:
            raise NotWorthIt("its tables cost more than running these inputs")
