"""Ordered binary decision diagrams, with the inputs in their given order.

Whatever only counts has a small diagram, and an unrolled program read from left to right does nothing else. These are
the questions on which a SAT solver fails.
"""

from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import FALSE, TRUE, Graph, HashedGate
from pausecomp.equivalence.words import by_counting

_Choice = tuple[int, int, int]
"""If the first diagram, then the second, else the third."""

_CLOCK = 1 << 12  # steps between two looks at the time
_A_STEP = 20  # its work


class TooLarge(Exception):
    """The diagrams need more steps than they were given."""


def satisfying_input(graph: Graph, literal: int, steps: int, deadline: Deadline) -> list[bool] | None:
    """An input that makes the literal true, or None if there is none. Raises `TooLarge`."""
    diagrams = _Diagrams(len(graph.inputs), steps, deadline)
    built = {0: FALSE}
    for node in graph.cone([literal]):
        built[node] = (
            diagrams.node(node - 1, FALSE, TRUE) if node in graph.inputs else diagrams.gate(graph.gates[node], built)
        )
    return diagrams.path(built[literal >> 1], avoid=literal & 1)


class _Diagrams:
    """A diagram is a number, and equal functions have the same one."""

    def __init__(self, inputs: int, steps: int, deadline: Deadline) -> None:
        self._inputs, self._steps, self._deadline = inputs, steps, deadline
        self._nodes = [(inputs, FALSE, FALSE), (inputs, TRUE, TRUE)]  # the input tested, and what follows 0 and 1
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._chosen: dict[_Choice, int] = {}

    def node(self, tested: int, low: int, high: int) -> int:
        if low == high:
            return low
        number = self._numbers.setdefault((tested, low, high), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((tested, low, high))
        return number

    def gate(self, gate: HashedGate, built: dict[int, int]) -> int:
        def step(without: int, literal: int, with_: int) -> int:
            branches = (without, with_) if literal & 1 else (with_, without)
            return self._choose((built[literal >> 1], *branches))

        # From the bottom up, so that each fan-in goes on top of what is there.
        order = sorted(range(len(gate.fanins)), key=lambda k: -self._nodes[built[gate.fanins[k] >> 1]][0])
        fanins = tuple(gate.fanins[k] for k in order)
        if not gate.weights:
            odd, even = FALSE, TRUE
            for literal in fanins:
                odd, even = step(odd, literal, even), step(even, literal, odd)
            return odd
        ordered = HashedGate(fanins, tuple(gate.weights[k] for k in order), gate.threshold)
        result = by_counting(fanins, ordered, step, FALSE, TRUE, self._steps)
        if result is None:
            raise TooLarge
        return result

    def path(self, diagram: int, avoid: int) -> list[bool] | None:
        """An input on which the diagram is not the constant `avoid`."""
        if diagram == avoid:
            return None
        row = [False] * self._inputs
        while diagram > TRUE:
            tested, low, high = self._nodes[diagram]
            row[tested] = low == avoid
            diagram = high if row[tested] else low
        return row

    def _choose(self, choice: _Choice) -> int:
        stack = [choice]
        while (result := self._known(choice)) is None:
            self._spend()
            nodes = [self._nodes[diagram] for diagram in stack[-1]]
            top = min(nodes)[0]
            a, b, c = (node[1:] if node[0] == top else (d, d) for d, node in zip(stack[-1], nodes, strict=True))
            if (low := self._known((a[0], b[0], c[0]))) is None:
                stack.append((a[0], b[0], c[0]))
            elif (high := self._known((a[1], b[1], c[1]))) is None:
                stack.append((a[1], b[1], c[1]))
            else:
                self._chosen[stack.pop()] = self.node(top, low, high)
        return result

    def _known(self, choice: _Choice) -> int | None:
        test, then, otherwise = choice
        if test == TRUE or then == otherwise:
            return then
        if test == FALSE:
            return otherwise
        return test if then == TRUE and otherwise == FALSE else self._chosen.get(choice)

    def _spend(self) -> None:
        self._steps -= 1
        if self._steps % _CLOCK == 0:
            self._deadline.spend(_A_STEP * _CLOCK)
        if self._steps < 0:
            raise TooLarge
