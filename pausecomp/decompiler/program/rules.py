"""The backward pass: which states must be told apart, and by which tests.

The readout sorts the final states into classes. For each state before a layer, a decision tree over the attention
variables finds the class that it goes to, and each leaf of the tree is a rule. States that share all their rules, and
that no test of those rules tells apart as keys, form a class of the layer before.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from pausecomp.basics.limits import check_limit, checkpoint
from pausecomp.decompiler.program.attention import Cell
from pausecomp.decompiler.program.states import SMALLER, LayerMoves, Transitions
from pausecomp.decompiler.program.variables import Answer, Test, Variable

DEEP = 32  # below this depth a tree splits evenly, so that labels which alternate do not take quadratic time
Bounds = dict[tuple[int, bool], int]  # (variable, True): it is at least the value; (variable, False): it is below
Example = tuple[Cell, int]


@dataclass(frozen=True)
class Rule:
    """A position that was in one of the states, and where the literals hold, is in the class `label`."""

    states: tuple[int, ...]
    literals: tuple[Answer, ...]
    label: int


@dataclass(frozen=True)
class LayerRules:
    """One layer. Exactly one of its rules applies at each position."""

    keys: list[list[int]]
    tests: list[Test]
    rules: list[Rule]
    labels: list[int]  # the class of each state after the layer


def classes(signatures: Iterable[Hashable]) -> list[int]:
    """A number for each item, the same for equal ones."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(signature, len(numbers)) for signature in signatures]


def tabulate(steps: Sequence[LayerMoves], labels: list[int], name: str) -> list[LayerRules]:
    """The layers, from first to last, given the classes of the final states."""
    tables = []
    for number in range(len(steps), 0, -1):
        tables.append(_table(steps[number - 1], labels, f"the program for layer {number} of {name}"))
        labels = _classes_before(tables[-1])
    return tables[::-1]


def _table(step: LayerMoves, labels: list[int], what: str) -> LayerRules:
    states: dict[tuple[tuple[Answer, ...], int], list[int]] = defaultdict(list)
    tests: dict[Test, None] = {}

    @cache
    def at_least(variable: Variable, value: int) -> Answer:
        literal = variable.at_least(value)
        tests[literal.test] = None
        check_limit("cases", len(tests) * len(step.keys), what, SMALLER)
        return literal

    for role in step.transitions:
        for outcomes, members in _by_outcomes(role, labels).items():
            for bounds, label in _leaves(role.variables, list(zip(role.cells, outcomes, strict=True))):
                literals = []
                for (place, holds), value in sorted(bounds.items()):
                    literal = at_least(role.variables[place], value)
                    literals.append(literal if holds else ~literal)
                states[tuple(dict.fromkeys(literals)), label] += members
    rules = [Rule(tuple(sorted(members)), literals, label) for (literals, label), members in states.items()]
    return LayerRules(step.keys, list(tests), rules, labels)


def _by_outcomes(role: Transitions, labels: list[int]) -> dict[tuple[int, ...], list[int]]:
    groups = defaultdict(list)
    for state, successors in zip(role.states, role.successors.tolist(), strict=True):
        groups[tuple(labels[successor] for successor in successors)].append(state)
    return groups


def _classes_before(table: LayerRules) -> list[int]:
    signatures: dict[int, list[int]] = {}
    as_key = classes(tuple(test.weights[key] for test in table.tests) for key in range(len(table.keys)))
    for number, states in zip(as_key, table.keys, strict=True):
        signatures.update({state: [number] for state in states})
    for number, rule in enumerate(table.rules):
        for state in rule.states:
            signatures[state].append(number)
    return classes(tuple(signatures[state]) for state in range(len(signatures)))


def _leaves(variables: list[Variable], examples: list[Example]) -> Iterator[tuple[Bounds, int]]:
    """A decision tree that is right on every cell. What it says of other values, which never occur, is left open."""
    pending: list[tuple[list[Example], Bounds, int]] = [(examples, {}, 0)]
    while pending:
        checkpoint()
        examples, bounds, depth = pending.pop()
        if len({label for _, label in examples}) == 1:
            yield bounds, examples[0][1]
            continue
        splits = (
            (0 if depth > DEEP else entropy, imbalance, place, value)
            for place, variable in enumerate(variables)
            if variable.needs is None or all(cell[variable.needs] for cell, _ in examples)
            for entropy, imbalance, value in _splits(sorted((cell[place], label) for cell, label in examples))
        )
        *_, place, value = min(splits)
        for holds in (True, False):
            part = [example for example in examples if (example[0][place] >= value) == holds]
            pending.append((part, {**bounds, (place, holds): value}, depth + 1))


def _splits(column: list[tuple[int, int]]) -> Iterator[tuple[float, int, int]]:
    """For each way to cut sorted (value, label) pairs in two: the entropy left, the imbalance, and the first value."""
    if column[0][0] == column[-1][0]:
        return
    below, above = Counter[int](), Counter(label for _, label in column)
    purity = sum(map(_n_log_n, above.values()))
    for size, (value, label) in enumerate(column):
        if size and value > column[size - 1][0]:
            entropy = _n_log_n(size) + _n_log_n(len(column) - size) - purity
            yield round(entropy, 6), abs(2 * size - len(column)), value
        purity += _n_log_n(below[label] + 1) - _n_log_n(below[label])
        purity += _n_log_n(above[label] - 1) - _n_log_n(above[label])
        below[label] += 1
        above[label] -= 1


def _n_log_n(n: int) -> float:
    return n * math.log(n) if n else 0.0
