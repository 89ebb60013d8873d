"""Decide which unknown values can be seen, by Verilog's rules: 0 & x is 0, and a multiplexer passes only what it
selects. Most of a design's never can, such as the x in the default of a case whose other branches cover all.

Each node gets two variables for a SAT solver: its value with every unknown at 0, and whether it is x.
"""

from collections.abc import Iterator, Mapping, Sequence

from pysat.solvers import Solver

from circuits.formats.rtl.graph import AND, FALSE, MUX, XOR, Graph

CONFLICTS = 100_000  # after so many, an unknown whose case is still open counts as seen


def leaks(
    graph: Graph, live: set[int], groups: Sequence[Sequence[int]], ends: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """For each group of unknown leaves that can make one of the `ends` x: one such leaf, and the number of that end."""
    gates = {literal: graph.nodes[literal >> 1] for literal in sorted(live)}
    tainted = {leaf for group in groups for leaf in group}
    for literal, node in gates.items():
        if any(fanin & ~1 in tainted for fanin in node[1:]):
            tainted.add(literal)
    cone = _cone(graph, [end for end in ends if end & ~1 in tainted])
    spare = 2 * len(graph.nodes) + 2
    with Solver(name="glucose4") as solver:
        solver.add_clause([_is_x(end) for end in ends if end & ~1 in tainted])
        for literal in cone:
            solver.append_formula(_value_clauses(literal, gates[literal]))
            solver.append_formula(
                _doubt_clauses(literal, gates[literal]) if literal in tainted else [[-_is_x(literal)]]
            )
        switches = range(spare, spare + len(groups))  # a group is x only while its switch is on
        for switch, group in zip(switches, groups, strict=True):
            solver.append_formula(clause for leaf in group for clause in ([-_value(leaf)], [-_is_x(leaf), switch]))
        for switch, group in zip(switches, groups, strict=True):
            solver.conf_budget(CONFLICTS)
            found = solver.solve_limited([-other for other in switches if other != switch])
            if found is not False:
                true = set(solver.get_model()) if found else set(map(_is_x, tainted))
                number = next(number for number, end in enumerate(ends) if _is_x(end) in true)
                yield _culprit(gates, ends[number], true) if found else group[0], number


def is_never(graph: Graph, literal: int) -> bool:
    """Whether it is shown to be 0 whatever the leaves are."""
    with Solver(name="glucose4") as solver:
        for gate in _cone(graph, [literal]):
            solver.append_formula(_value_clauses(gate, graph.nodes[gate >> 1]))
        solver.conf_budget(CONFLICTS)
        return solver.solve_limited([-_value(FALSE), _value(literal)]) is False


def _cone(graph: Graph, ends: Sequence[int]) -> set[int]:
    cone, pending = set(), list(ends)
    while pending:
        if (literal := pending.pop() & ~1) not in cone:
            cone.add(literal)
            pending += graph.nodes[literal >> 1][1:]
    return cone


def _culprit(gates: Mapping[int, tuple[int, ...]], literal: int, true: set[int]) -> int:
    """The leaf at the start of a path of x values, in a solution."""
    while node := gates[literal & ~1]:
        is_settled = node[0] == MUX and _is_x(node[1]) not in true
        fanins = [node[2] if _value(node[1]) in true else node[3]] if is_settled else node[1:]
        literal = next(fanin for fanin in fanins if _is_x(fanin) in true)
    return literal & ~1


def _value(literal: int) -> int:
    return -literal if literal & 1 else literal + 1


def _is_x(literal: int) -> int:
    return (literal & ~1) + 2


def _value_clauses(literal: int, node: tuple[int, ...]) -> list[list[int]]:
    if not node:
        return []
    y, a, b, c = _value(literal), _value(node[1]), _value(node[2]), _value(node[-1])
    if node[0] == AND:
        return [[y, -a, -b], [-y, a], [-y, b]]
    then, otherwise = (-b, b) if node[0] == XOR else (b, c)
    return [[-a, -then, y], [-a, then, -y], [a, -otherwise, y], [a, otherwise, -y]]


def _doubt_clauses(literal: int, node: tuple[int, ...]) -> list[list[int]]:
    """What must hold if the gate is x."""
    if not node:
        return []
    known, values, doubts = -_is_x(literal), list(map(_value, node[1:])), list(map(_is_x, node[1:]))
    clauses = [[known, *doubts]]
    if node[0] == AND:
        clauses += [[known, doubt, value] for value, doubt in zip(values, doubts, strict=True)]
    elif node[0] == MUX:
        clauses += [[known, doubts[0], -values[0], doubts[1]], [known, doubts[0], values[0], doubts[2]]]
        clauses += [[known, *doubts[1:], sign * values[1], sign * values[2]] for sign in (1, -1)]
    return clauses
