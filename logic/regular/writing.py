"""The outcome of the search in words: a program, or why there is none."""

from collections import deque

import numpy as np

from logic import syntax
from logic.program import Line, Program
from logic.regular.automaton import Automaton
from logic.regular.evidence import Bound, Counter, Cube, Evidence, Test
from logic.regular.expression import about_unions
from logic.syntax import Node
from logic.words import spell
from pausecomp.basics.errors import NotDefinable


def write(automaton: Automaton, evidence: Evidence, accept: Test) -> Program:
    """The program has a line for each counter that `accept` needs, directly or through others."""
    addends: dict[Counter, list[tuple[int, Test]]] = {}
    pending = [accept]
    while pending:
        for counter in (bound.counter for cube in pending.pop().cubes for bound in cube.bounds):
            if counter not in addends:
                addends[counter] = []
                for weight in sorted(set(counter.weights.tolist()) - {0}, reverse=True):
                    chosen = counter.weights == weight
                    test = evidence.test(counter.transitions[chosen], counter.transitions[~chosen], counter.depth - 1)
                    assert test is not None, "the weights are the same throughout a class"
                    addends[counter].append((weight, test))
                    pending.append(test)
    writer, lines = _Writer(automaton), dict[Node, None]()
    for counter in filter(addends.__contains__, evidence.counters):
        counted = [(weight, writer.formula(test)) for weight, test in addends[counter]]
        node = term = syntax.weighted_sum((weight, syntax.count(formula)) for weight, formula in counted)
        if counter.first:
            node = syntax.and_(counted[0][1], syntax.compare(term, "=", syntax.constant(1)))
        writer.nodes[counter] = node
        lines[term] = None
    named = (Line(f"count{number}", node) for number, node in enumerate(lines, 1))
    last = Line("accept", writer.formula(accept))
    return Program(automaton.name, automaton.alphabet, (*named, last), automaton=automaton)


class _Writer:
    """Negation goes down to the comparisons and symbols, so that a conjunction of conditions reads as one."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self.nodes: dict[Counter, Node] = {}

    def formula(self, test: Test) -> Node:
        inner, outer = (syntax.and_, syntax.or_) if test.positive else (syntax.or_, syntax.and_)
        cubes = (inner(*self._symbol(cube, test.positive), *self._bounds(cube, test.positive)) for cube in test.cubes)
        return outer(*cubes)

    def _symbol(self, cube: Cube, positive: bool) -> list[Node]:
        """The column past the last, of the empty word, has no symbol to name it by."""
        if not cube.barred:
            return []
        nameless = self._automaton.targets.shape[1]
        needed, barred = (self._automaton.symbols(columns) for columns in (cube.needed, cube.barred))
        by_needed = nameless in cube.barred or (nameless not in cube.needed and len(needed) <= len(barred))
        listed = syntax.or_(*map(syntax.symbol, needed if by_needed else barred))
        return [listed if by_needed == positive else syntax.not_(listed)]

    def _bounds(self, cube: Cube, positive: bool) -> list[Node]:
        formulas = []
        for counter, sign, least in cube.bounds:
            node = self.nodes[counter]
            if counter.first:
                formulas.append(node if (sign > 0) == positive else syntax.not_(node))
                continue
            never_negative = counter.weights.min() >= 0
            if Bound(counter, -sign, -least) in cube.bounds or (never_negative and (sign, least) == (-1, 0)):
                relation = "=" if positive else "!="
            elif never_negative and (sign, least, positive) == (1, 1, False):
                relation, least = "=", 0
            else:
                relation, least = (">=" if (sign > 0) == positive else "<="), least - (not positive)
            formulas.append(syntax.compare(node, relation, syntax.constant(sign * least)))
        return list(dict.fromkeys(formulas))


def explain(automaton: Automaton, first: int, second: int) -> NotDefinable:
    """From two states that no count tells apart: a shortest word to each, and a shortest ending that does."""
    codes = np.unique(automaton.columns, return_index=True)[1].tolist()
    targets, accepts = automaton.targets.tolist(), automaton.accepts.tolist()
    prefixes: dict[int, list[int]] = {0: []}
    for state, row in enumerate(targets):
        for code, target in zip(codes, row, strict=True):
            prefixes.setdefault(target, [*prefixes[state], code])
    endings: dict[tuple[int, int], list[int]] = {(first, second): []}
    pending = deque(endings)
    while accepts[pending[0][0]] == accepts[pending[0][1]]:
        pair = pending.popleft()
        for code, *following in zip(codes, targets[pair[0]], targets[pair[1]], strict=True):
            if (reached := (following[0], following[1])) not in endings:
                endings[reached] = [*endings[pair], code]
                pending.append(reached)
    ours, theirs = automaton.accepts[list(pending[0])]
    column = int((ours != theirs).argmax())
    good, bad = (prefixes[state] for state in ((first, second) if ours[column] else (second, first)))
    suffix = [*endings[pending[0]], codes[column]]
    words = [spell(word, automaton.alphabet) for word in (good, bad, suffix, good + suffix, bad + suffix)]
    shown = [word if len(word) <= 60 else f"{word[:30]}...{word[-20:]}" for word in words]
    return NotDefinable(
        f"{automaton.name} is not definable by counting. In long words, no counts tell the state after the prefix "
        f"{shown[0]} from the state after {shown[1]}, but the suffix {shown[2]} does: {shown[3]} is accepted, and "
        f"{shown[4]} is not. With chain of thought a model can keep the state: --layout recurrent runs the "
        "automaton as a clocked circuit, which convert -o FILE.blif writes, and clocked=True gives in Python"
        f"{about_unions(automaton.name)}",
        (words[0], words[1]),
        words[2],
    )
