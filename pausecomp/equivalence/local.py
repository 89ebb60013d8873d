"""Proves that a subcircuit computes one gate, for all values of that gate's fan-ins."""

from contextlib import suppress

from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.diagrams import TooLarge, satisfying_input
from pausecomp.equivalence.graph import Graph, HashedGate
from pausecomp.equivalence.parity import same_parity
from pausecomp.equivalence.sat import Solver
from pausecomp.equivalence.sums import reduced_sum
from pausecomp.equivalence.words import truth_table

_TABLE = 14  # up to this many free nodes, try all their values
_EFFORT = 3_000_000
_NEARBY = 100  # gates
_WINDOW, _A_GATE = 300, 100  # gates, and the work of each
_STEPS = 500_000


def computes(window: Graph, gate: int, subcircuit: int, written: HashedGate | None, deadline: Deadline) -> bool:
    """True if the two literals are shown to be equal. False shows nothing.

    `written` is a threshold gate equal to `gate`, with the weights that adders are most likely to have been built for.
    """
    if gate == subcircuit:
        return True
    if len(window.inputs) > _TABLE:
        if written is None and same_parity(window, gate, subcircuit, deadline):
            return True
        if written and written.threshold > 1:
            if _by_sums(window, written, subcircuit, deadline):
                return True
            simplified = window.gates[gate >> 1]
            if simplified.threshold > 1 and _by_sums(window, simplified, subcircuit ^ (gate & 1), deadline):
                return True
    return _agree(window, [gate, subcircuit], deadline)


def equal_nearby(graph: Graph, first: int, second: int) -> bool:
    """True if two literals are the same function of the nodes at which their cones meet. False shows nothing."""
    sides = {first >> 1: 1, second >> 1: 2}  # by node of the cut, a bit for each cone that has reached it
    for _ in range(_NEARBY):
        apart = [node for node, side in sides.items() if side != 3 and graph.gates[node].fanins]
        if not apart:
            break
        side = sides.pop(latest := max(apart))
        for literal in graph.gates[latest].fanins:
            sides[literal >> 1] = sides.get(literal >> 1, 0) | side
    cut = list(sides.keys() - {0})
    return len(cut) <= _TABLE and truth_table(graph, first, cut) == truth_table(graph, second, cut)


def equal_in_window(graph: Graph, first: int, second: int, effort: int, deadline: Deadline) -> bool:
    """Likewise, by SAT on the latest gates of their cones. With all of the cones, a solver strays far from the pair."""
    cut = {first >> 1, second >> 1}
    for _ in range(_WINDOW):
        if graph.gates[latest := max(cut)].fanins:
            cut.remove(latest)
            cut.update(literal >> 1 for literal in graph.gates[latest].fanins)
    deadline.spend(_A_GATE * _WINDOW)
    window, (one, other) = graph.window([first, second], {node: 2 * node for node in cut})
    with Solver(window, deadline) as solver:
        return solver.different(one, other, effort) is False


def _by_sums(window: Graph, gate: HashedGate, subcircuit: int, deadline: Deadline) -> bool:
    terms, constant, scale = reduced_sum(window, gate, subcircuit, deadline)
    smaller = window.threshold(list(terms), list(terms.values()), scale * gate.threshold - constant)
    cut = {literal >> 1: literal & ~1 for literal in terms}
    return _agree(*window.window([smaller, subcircuit], cut), deadline)


def _agree(window: Graph, pair: list[int], deadline: Deadline) -> bool:
    difference = window.xor(pair)
    if len(window.inputs) <= _TABLE:
        return not truth_table(window, difference, window.inputs)
    with Solver(window, deadline) as solver:
        different = solver.satisfiable([difference], _EFFORT)
    if different is None:
        with suppress(TooLarge):
            return satisfying_input(window, difference, _STEPS, deadline) is None
    return different is False
