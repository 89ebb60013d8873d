"""Decide whether an unknown value can show at an output, by Verilog's rules: 0 & x is 0, and a multiplexer passes only
what it selects. Most of a design's x values never can, such as the default of a case whose other branches cover all.

Each net gets two variables for a SAT solver: its value with every unknown at 0, and whether it is x.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from circuits.circuit import Op

Gates = dict[int, tuple[Op, list[int]]]  # by literal: the op and its fan-ins; a cover is a multiplexer

CONFLICTS = 100_000  # an output that is still open after so many counts as reached


def reached_by(starts: Iterable[int], edges: Mapping[int, Sequence[int]]) -> set[int]:
    reached, pending = set(), list(starts)
    while pending:
        if (net := pending.pop() & ~1) not in reached:
            reached.add(net)
            pending += edges.get(net, ())
    return reached


def first_leak(gates: Gates, unknowns: Sequence[int], outputs: Sequence[int]) -> tuple[int, int] | None:
    """An unknown, and the number of an output that it makes x on some input."""
    if not unknowns:
        return None
    from pysat.solvers import Solver

    readers = defaultdict(list)
    for target, (_, fanins) in gates.items():
        for fanin in fanins:
            readers[fanin & ~1].append(target)
    tainted = reached_by(unknowns, readers)
    cone = reached_by(tainted.intersection(outputs), {target: fanins for target, (_, fanins) in gates.items()})
    with Solver(name="glucose4") as solver:
        solver.append_formula([-_value(net)] for net in unknowns)
        solver.append_formula([-_is_x(net)] for net in cone - tainted)
        solver.append_formula(clause for net in sorted(cone) if net in gates for clause in _clauses(net, *gates[net]))
        for number, output in enumerate(outputs):
            if output in tainted:
                solver.conf_budget(CONFLICTS)
                if (found := solver.solve_limited([_is_x(output)])) is not False:
                    true = set(solver.get_model()) if found else set(map(_is_x, tainted))
                    return _culprit(gates, unknowns, output, true), number
    return None


def _value(literal: int) -> int:
    return -literal if literal & 1 else literal + 1


def _is_x(literal: int) -> int:
    return (literal & ~1) + 2


def _clauses(net: int, op: Op, fanins: list[int]) -> Iterator[list[int]]:
    """The gate's value, and what must hold if it is x."""
    value, is_x = _value(net), _is_x(net)
    values, doubts = list(map(_value, fanins)), list(map(_is_x, fanins))
    yield [-is_x, *doubts]
    if op in (Op.FALSE, Op.TRUE):
        yield [value if op == Op.TRUE else -value]
    elif op == Op.COVER:
        for unless, branch, doubt in ((-values[0], values[1], doubts[1]), (values[0], values[2], doubts[2])):
            yield from ([unless, -branch, value], [unless, branch, -value], [-is_x, doubts[0], unless, doubt])
        yield from ([-is_x, *doubts[1:], sign * values[1], sign * values[2]] for sign in (1, -1))
    elif op in (Op.XOR, Op.XNOR):
        (a, b), odd = values, value if op == Op.XOR else -value
        yield from ([-a, -b, -odd], [a, b, -odd], [a, -b, odd], [-a, b, odd])
    else:  # an AND, up to negations
        values = [-fanin for fanin in values] if op in (Op.OR, Op.NOR) else values
        value = -value if op in (Op.OR, Op.NAND, Op.NOT) else value
        yield [value, *(-fanin for fanin in values)]
        for fanin, doubt in zip(values, doubts, strict=True):
            yield from ([-value, fanin], [-is_x, doubt, fanin])


def _culprit(gates: Gates, unknowns: Sequence[int], output: int, true: set[int]) -> int:
    """The unknown at the start of a path of x values, in a solution."""
    paths = {}
    for net, (op, fanins) in gates.items():
        if (
            op == Op.COVER
            and _is_x(fanins[0]) not in true
            and (_value(fanins[0]) in true or -_value(fanins[0]) in true)
        ):
            fanins = [fanins[1] if _value(fanins[0]) in true else fanins[2]]
        paths[net] = [fanin for fanin in fanins if _is_x(fanin) in true]
    return min(reached_by([output], paths).intersection(unknowns), default=unknowns[0])
