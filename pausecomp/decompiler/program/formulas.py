"""The last pass: rules become formulas, layer by layer. They are right from position 1 on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy as np

from logic import Kind, Line, Node, syntax, walk
from logic.program import fresh_name
from logic.rewriting import every, negated, some
from pausecomp.basics.limits import checkpoint
from pausecomp.decompiler.program.rules import LayerRules
from pausecomp.decompiler.program.variables import Array, Inequality, LookBack, Test

States = tuple[int, ...]
Where = Callable[[States], Node]  # the formula that holds where a position is in one of these states
_OPPOSITE = {">=": "<", ">": "<="}


class Namer:
    """Chooses the formulas that get a line of their own."""

    def __init__(self) -> None:
        self._stems: dict[Node, tuple[int, str]] = {}  # for what may get a line: its layer, and how its name begins

    def lines(self, roots: Sequence[Node], taken: Iterable[str]) -> list[Line]:
        """Lines for what the roots read more than once or count, named `state2_1`, `test2_1` and so on."""
        nodes, names = walk(roots), set(taken)
        reads = Counter(roots)
        for node in nodes:
            reads.update(node.args * (2 if node.kind in (Kind.COUNT, Kind.PREV) else 1))
        named = [node for node in nodes if node in self._stems and reads[node] > 1 and not _is_short(node)]
        numbers, lines = Counter[tuple[int, str]](), []
        for node in sorted(named, key=lambda node: self._stems[node][0]):
            layer, stem = self._stems[node]
            numbers[layer, stem] += 1
            lines.append(Line(fresh_name(f"{stem}{layer}_{numbers[layer, stem]}", names), node))
        return lines

    def note(self, node: Node, layer: int, stem: str) -> Node:
        self._stems.setdefault(node, (layer, stem))
        return node


class Writer:
    """`where` speaks of the states after the last layer that was added."""

    def __init__(self, alphabet: Sequence[str], embedded: Array) -> None:
        self.where: Where = cache(partial(_embedded, alphabet, embedded))
        self._layers = 0
        self.namer = Namer()

    def add(self, table: LayerRules) -> None:
        self._layers += 1
        tests = self._tests(table)
        cases: dict[int, list[Node]] = {label: [] for label in table.labels}
        # Of two classes only one is ever written, since the other is its negation.
        group = {label: label * (len(cases) == 2) for label in cases}
        uses = Counter((group[rule.label], test) for rule in table.rules for test, _ in rule.literals)
        for rule in table.rules:
            checkpoint()
            # A test with one reader is written in place, where `x < y` reads better than `not x >= y`.
            literals = [
                tests[test] if holds else negation(tests[test], in_place=uses[group[rule.label], test] == 1)
                for test, holds in rule.literals
            ]
            cases[rule.label].append(every([self._states(rule.states), *literals]))
        members = {label: self.namer.note(some(each), self._layers, "state") for label, each in cases.items()}
        self.where = cache(partial(_union, table.labels, members, {label: len(cases[label]) for label in cases}))

    def _states(self, states: Iterable[int]) -> Node:
        """The formula for states before the layer that is being added."""
        return self.namer.note(self.where(tuple(sorted(states))), self._layers - 1, "state")

    def _tests(self, table: LayerRules) -> dict[Test, Node]:
        inequalities = [test for test in table.tests if isinstance(test, Inequality)]
        alike = defaultdict(list)  # keys that have the same weight in every inequality are counted together
        for key in range(len(table.keys)):
            alike[tuple(test.weights[key] for test in inequalities)].append(key)
        counts = {
            keys[0]: syntax.count(self._states(state for key in keys for state in table.keys[key]))
            for weights, keys in alike.items()
            if any(weights)
        }
        nodes = {}
        for test in table.tests:
            if isinstance(test, Inequality):
                node = comparison([(test.weights[key], count) for key, count in counts.items()], test.constant)
            else:
                node = self._look_back(test, table)
            nodes[test] = self.namer.note(node, self._layers, "test")
        return nodes

    def _look_back(self, test: LookBack, table: LayerRules) -> Node:
        chosen = [state for states, weight in zip(table.keys, test.weights, strict=True) if weight for state in states]
        at_bos = syntax.compare(syntax.count(syntax.TRUE), "=", syntax.constant(test.offset))
        return some([syntax.prev(self._states(chosen), test.offset)] * bool(chosen) + [at_bos] * test.at_bos)


def negation(node: Node, in_place: bool = True) -> Node:
    """`in_place` turns a comparison round."""
    if in_place and node.kind is Kind.COMPARE and node.value in _OPPOSITE:
        return syntax.compare(node.args[0], _OPPOSITE[node.value], node.args[1])
    return negated(node)


def _is_short(node: Node) -> bool:
    return not node.args or node.kind is Kind.NOT


def comparison(addends: Sequence[tuple[int, Node]], constant: int) -> Node:
    """constant + Σ weight × term ≥ 0, written without negative numbers."""
    strict = constant == -1
    sides = []
    for sign in (1, -1):
        side = [(sign * weight, term) for weight, term in addends if sign * weight > 0]
        if not strict and sign * constant > 0:
            side.append((1, syntax.constant(sign * constant)))
        sides.append(syntax.weighted_sum(side))
    return syntax.compare(sides[0], ">" if strict else ">=", sides[1])


def _union(labels: list[int], members: dict[int, Node], sizes: dict[int, int], states: States) -> Node:
    """Whole classes: their disjunction, or the negation of that of the others. Class 0 breaks a tie in size."""
    inside = {labels[state] for state in states}
    if (2 * sum(sizes[label] for label in inside), 0 in inside) > (sum(sizes.values()), False):
        return negation(some(node for label, node in members.items() if label not in inside))
    return some(members[label] for label in sorted(inside))


def _embedded(alphabet: Sequence[str], embedded: Array, states: States) -> Node:
    """Lemma C.8. Symbols that are in the states at the same positions share a conjunction."""
    rows = defaultdict(list)
    for symbol, row in zip(alphabet, np.isin(embedded, states).tolist(), strict=True):
        rows[tuple(row)].append(symbol)
    return some(
        every([among(alphabet, [symbol in symbols for symbol in alphabet]), at_positions(row)])
        for row, symbols in rows.items()
    )


def among(alphabet: Sequence[str], chosen: Sequence[bool]) -> Node:
    """The symbol is a chosen one."""
    return _one_of([syntax.symbol(symbol) for symbol in alphabet], chosen)


def at_positions(row: Sequence[bool]) -> Node:
    """The row, repeated for ever, holds at the position."""
    period = next(p for p in range(1, len(row) + 1) if len(row) % p == 0 and row[p:] == row[: len(row) - p])
    return _one_of([syntax.mod(period, k) for k in range(period)], row[:period])


def _one_of(atoms: list[Node], chosen: Sequence[bool]) -> Node:
    """Exactly one of the atoms holds at any position; whether it is a chosen one."""
    most = 2 * sum(chosen) > len(atoms)
    fewer = some(atom for atom, flag in zip(atoms, chosen, strict=True) if flag != most)
    return negation(fewer) if most else fewer
