"""The conditions of a program, and negatives on which no one of them gives the label away.

In `matched and balanced`, half of the negatives should fail only `matched`, and half only `balanced`. Either alone then
scores 75%. A condition that is a named conjunction, or `#[P or Q] = 0`, divides its share among its parts in turn.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic import Kind, Node, Program, evaluate_nodes, syntax
from logic.printer import spell_nodes
from logic.rewriting import negated
from pausecomp.experiments.datasets.pools import SYMBOLS_AT_ONCE, Batch
from pausecomp.experiments.datasets.saving import Arrays

INNER = 1e-3  # what a failure of a part costs, beside one of the whole
STEPS = 32  # in which a number of negatives is shared out


def at_the_end(program: Program, nodes: Sequence[Node], rows: Batch, lengths: Any = None) -> NDArray[np.bool_]:
    """Formulas at the last position of each word, which is that of the row unless `lengths` says so: (rows, nodes)."""
    ends = np.broadcast_to(rows.shape[1] if lengths is None else lengths, len(rows))
    found = np.empty((len(rows), len(nodes)), np.bool_)
    step = max(1, SYMBOLS_AT_ONCE // 8 // (rows.shape[1] + 1))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        for column, values in enumerate(evaluate_nodes(nodes, program.alphabet, rows[part])):
            found[part, column] = values[np.arange(len(values)), ends[part]]
    return found


def conditions_of(program: Program) -> dict[Node, float]:
    """Formulas that hold on every accepted word, each with its cost of failing: 1 at the top, and less for parts."""
    named = set(program.named.values()) - {program.accept}
    costs: dict[Node, float] = {}
    pending, seen = [(program.accept, 1.0)], set()
    for node, cost in pending:  # grows with the parts
        if node in seen:
            continue
        seen.add(node)
        parts, unwanted = _conjuncts(node), _never_counted(node)
        if not parts or node in named:
            costs[node], cost = cost, cost * INNER
        if unwanted is not None and len(allowed := _conjuncts(negated(unwanted))) > 1:
            parts = [syntax.compare(syntax.count(negated(each)), "=", syntax.constant(0)) for each in allowed]
        pending += [(part, cost) for part in parts]
    return costs


def _conjuncts(formula: Node) -> list[Node]:
    if formula.kind is Kind.NOT and formula.args[0].kind is Kind.OR:
        return list(map(negated, formula.args[0].args))
    return list(formula.args) if formula.kind is Kind.AND else []


def _never_counted(formula: Node) -> Node | None:
    """The P of #[P] = 0."""
    if formula.kind is Kind.COMPARE and formula.value in ("=", "<=") and formula.args[1] is syntax.constant(0):
        return formula.args[0].args[0] if formula.args[0].kind is Kind.COUNT else None
    return None


class Failures:
    """Keeps count of how often each condition fails in the data set. A *kind* of negative is those that it fails."""

    def __init__(self, costs: Sequence[float], kinds: NDArray[np.bool_]) -> None:
        """kinds: (kinds, conditions)"""
        self._costs, self._kinds, self._so_far = kinds * np.array(costs), kinds, np.zeros(len(costs))

    def share_out(self, count: int, available: NDArray[Any]) -> NDArray[np.int64]:
        """How many to take of each kind. The next are always those whose conditions have failed least."""
        taken, step = np.zeros(len(available), np.int64), count // STEPS + 1
        while count and len(open_kinds := np.flatnonzero(taken < available)):
            kind = open_kinds[(self._costs[open_kinds] @ (self._so_far + 1)).argmin()]
            more = int(min(step, count, available[kind] - taken[kind]))
            taken[kind] += more
            self._so_far += more * self._kinds[kind]
            count -= more
        return taken


def scores(program: Program, arrays: Arrays) -> Arrays:
    """How well each Boolean line and condition tells the label: its mean accuracy on the two labels, either way up."""
    labels, known = arrays["labels"][:, 0] == 1, set(program.nodes)
    conditions = (node if node in known else negated(node) for node in conditions_of(program))
    formulas = dict.fromkeys([*(line.node for line in program.lines), *conditions])
    nodes = [node for node in formulas if node.is_formula and node in known and node is not program.accept]
    if not nodes or labels.all() or not labels.any():
        return {}
    holds = at_the_end(program, nodes, arrays["inputs"], arrays["lengths"])
    gaps = holds[labels].mean(0) - holds[~labels].mean(0)
    return {"line_names": np.array(spell_nodes(program, nodes)), "line_scores": (1 + abs(gaps)) / 2}
