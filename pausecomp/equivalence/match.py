"""Finds each gate of a source circuit inside a circuit that was made from it, gate by gate.

Most gates are found by hashing. For another, simulate the nodes that depend on nothing but its fan-ins, and prove a
node that behaves like it, starting with the one that has the gate's name. Only the proof is trusted, and the
cost is that of the gate's own subcircuit.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from circuits import Circuit
from circuits.evaluate import pack
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import TRUE, Graph, HashedGate, positive_terms
from pausecomp.equivalence.load import WHOLE_COVER, load
from pausecomp.equivalence.local import computes
from pausecomp.equivalence.words import simulate, variables, word_of

Pairs = list[tuple[int, int]]
"""For each output, its literal on either side."""

_ORDERS = 512
_LOOK_ON = 2  # levels above a match in which to look for another node of the same function
_LEVELS_PER_BIT = 12  # bounds the depth of a subcircuit, for each bit of its fan-in
_FAILURES = 12


def match(source: Circuit, target: Circuit, deadline: Deadline) -> tuple[Graph, Pairs]:
    """Both circuits in one graph, the target first. The two literals of an output are equal if it has been proved."""

    names = set(target.names) - {""}  # not its labels: its own vertex numbers say nothing of the source's
    hints: dict[str, int] = {}

    def keep(literal: int, fanins: Sequence[int], written: HashedGate | None, name: str) -> int:
        deadline.check()
        if name in names:
            hints[name] = literal >> 1
        return literal

    graph = Graph(source.num_inputs)
    theirs = load(graph, target, keep)
    while True:
        matcher = _Matcher(graph, hints, deadline)
        ours = zip(load(graph, source, matcher.find), theirs, strict=True)
        pairs = [(second if matcher.are_twins(first, second) else first, second) for first, second in ours]
        if not matcher.twins or all(first == second for first, second in pairs):
            return graph, pairs
        graph, theirs = _merged(graph, theirs, matcher.twins)
        hints.clear()


def _merged(graph: Graph, outputs: list[int], twins: dict[int, set[int]]) -> tuple[Graph, list[int]]:
    """The target with the earliest node of each set of twins standing for the rest, which leaves no wrong choice."""
    earliest: dict[int, int] = {}
    for equal in twins.values():
        first = min(equal)
        earliest |= {literal >> 1: first ^ (literal & 1) for literal in equal if literal != first}
    merged = Graph(len(graph.inputs))
    image = {node: 2 * node for node in (0, *graph.inputs)}
    for node in graph.cone([*outputs, *earliest.values()]):
        if node in earliest:
            image[node] = image[earliest[node] >> 1] ^ (earliest[node] & 1)
        elif node not in image:
            image[node] = merged.copy(graph.gates[node], image)
    return merged, [image[literal >> 1] ^ (literal & 1) for literal in outputs]


class _Matcher:
    def __init__(self, graph: Graph, hints: dict[str, int], deadline: Deadline) -> None:
        self._graph = graph
        self._hints = hints  # by name, a node of the target
        self._deadline = deadline
        self._targets = len(graph.gates)  # the nodes below this are the target's
        self._taken: set[int] = set()
        self._random = np.random.default_rng(0)
        self.twins: dict[int, set[int]] = {}  # by node, literals that are proved to equal it

    def find(self, literal: int, fanins: Sequence[int], written: HashedGate | None, name: str) -> int:
        """A literal of the target that equals a gate of the source, or else the gate itself."""
        self._deadline.check()
        # A constant or repeated fan-in can simplify the gate further than it does the subcircuit built for the gate.
        degenerate = len(fanins) > 2 and (literal <= TRUE or len({f >> 1 for f in fanins if f > TRUE}) < len(fanins))
        if degenerate or literal >> 1 >= self._targets:
            leaves = {fanin >> 1 for fanin in fanins} - {0}
            hinted = self._at_hint(literal, leaves, written, self._hints[name]) if name in self._hints else []
            literal = self._choose(hinted or self._search(literal, leaves, written) or [literal])
        self._taken.add(literal >> 1)
        return literal

    def are_twins(self, found: int, other: int) -> bool:
        return other ^ (found & 1) in self.twins.get(found >> 1, ())

    def _choose(self, equal: list[int]) -> int:
        """The readers of the gate may read any of these, but most likely one that no other gate stands for."""
        chosen = min(equal, key=lambda literal: (literal >> 1 in self._taken, -literal))
        if len(equal) > 1:
            self.twins.setdefault(chosen >> 1, set()).update(literal ^ (chosen & 1) for literal in equal)
        return chosen

    def _search(self, literal: int, leaves: set[int], written: HashedGate | None) -> list[int]:
        if literal >> 1 in leaves and literal >> 1 >= self._targets:
            return []
        found = self._over(literal, leaves, written)
        if not found and len(leaves) > 2:
            # The subcircuit may share a gate with a fan-in that is a function of the others, and so is not free.
            dependent = leaves.intersection(self._closure(leaves))
            found = self._over(literal, leaves - dependent, written) if dependent else []
        return found

    def _at_hint(self, literal: int, leaves: set[int], written: HashedGate | None, hint: int) -> list[int]:
        """The hinted node's literal, if it equals `literal` whatever values the leaves have."""
        cut = {leaf: 2 * leaf for leaf in leaves}
        for node, candidate in self._behaviour(literal, cut, written):
            if node == hint and candidate is not None and self._proves(literal, candidate, cut, written):
                return [candidate]
            if node not in leaves and self._levels[node] > self._levels[hint]:
                break
        return []

    def _over(self, literal: int, leaves: set[int], written: HashedGate | None) -> list[int]:
        """The target's literals that equal `literal` whatever values the leaves have."""
        cut = {twin >> 1: 2 * leaf + (twin & 1) for leaf in leaves for twin in self.twins.get(leaf, ()) if twin > 1}
        cut |= {leaf: 2 * leaf for leaf in leaves}
        found: list[int] = []
        failures, horizon = 0, math.inf
        for node, candidate in self._behaviour(literal, cut, written):
            if failures == _FAILURES or self._levels[node] > horizon:
                break
            if candidate is None:
                continue
            if not self._proves(literal, candidate, cut, written):
                failures += 1
                continue
            found.append(candidate)
            if node not in (0, literal >> 1) and node not in leaves and literal > TRUE:
                horizon = min(horizon, self._levels[node] + _LOOK_ON)
            else:  # the subcircuit for the gate may be still to come
                base = max((self._levels[leaf] for leaf in leaves if leaf < self._targets), default=0)
                horizon = min(horizon, base + _LEVELS_PER_BIT * (len(leaves).bit_length() + 2))
        return found

    def _proves(self, literal: int, candidate: int, cut: dict[int, int], written: HashedGate | None) -> bool:
        roots = [literal, candidate, *(written.fanins if written else ())]
        window, (gate, subcircuit, *fanins) = self._graph.window(roots, cut)
        return computes(window, gate, subcircuit, written and written._replace(fanins=tuple(fanins)), self._deadline)

    def _behaviour(
        self, literal: int, cut: dict[int, int], written: HashedGate | None
    ) -> Iterator[tuple[int, int | None]]:
        """The target's nodes over a cut, lowest first, each with its literal if that simulates like `literal`."""
        leaves = sorted({leaf >> 1 for leaf in cut.values()})
        columns, ones = self._patterns(written or self._graph.gates[literal >> 1], leaves)
        words = dict(zip(leaves, columns, strict=True))
        words |= {twin: word_of(leaf, words, ones) for twin, leaf in cut.items()}
        simulate(self._graph, self._graph.cone([literal], cut), words, ones)
        signs = {word_of(literal, words, ones): 0, word_of(literal ^ 1, words, ones): 1}
        for node in (0, *leaves):
            if node < self._targets and words[node] in signs:
                yield node, 2 * node + signs[words[node]]
        for node in self._closure(set(cut)):
            if node not in cut:
                simulate(self._graph, [node], words, ones)
                yield node, 2 * node + signs[words[node]] if words[node] in signs else None

    def _patterns(self, gate: HashedGate, leaves: list[int]) -> tuple[Sequence[int], int]:
        """A word for each leaf: every input if they are few, otherwise sums of all sizes and sums at the threshold."""
        if len(leaves) <= WHOLE_COVER:
            return variables(len(leaves))
        terms, constant = positive_terms(zip(gate.fanins, gate.weights, strict=False))
        weights = np.array([[terms.get(2 * leaf, 0) + terms.get(2 * leaf + 1, 0)] for leaf in leaves], dtype=np.int64)
        ranks = self._random.random((len(leaves), _ORDERS))
        order = ranks.argsort(axis=0)
        sums = np.empty(ranks.shape, dtype=np.int64)
        np.put_along_axis(sums, order, constant + weights[order, 0].cumsum(axis=0), axis=0)
        rows = np.hstack([sums < gate.threshold, sums - weights < gate.threshold, ranks < np.linspace(0, 1, _ORDERS)])
        negated = np.array([[2 * leaf + 1 in terms] for leaf in leaves])
        return pack(rows ^ negated), (1 << rows.shape[1]) - 1

    def _closure(self, leaves: set[int]) -> Iterator[int]:
        """The target's gates whose fan-ins are all leaves or such gates, level by level."""
        inside = set(leaves)
        queue = sorted((self._levels[leaf], leaf) for leaf in leaves if leaf < self._targets)
        while queue:
            self._deadline.check()
            _, node = heapq.heappop(queue)
            fanins = self._graph.gates[node].fanins
            if fanins and all(literal >> 1 in inside for literal in fanins):
                inside.add(node)
                yield node
            if node in inside:
                for reader in self._last_readers.get(node, ()):
                    if reader not in leaves:
                        heapq.heappush(queue, (self._levels[reader], reader))

    @cached_property
    def _levels(self) -> list[int]:
        levels: list[int] = []
        for gate in self._graph.gates[: self._targets]:
            levels.append(max([levels[literal >> 1] + 1 for literal in gate.fanins], default=0))
        return levels

    @cached_property
    def _last_readers(self) -> dict[int, list[int]]:
        """Each gate is listed under its last fan-in alone, so that a signal with many readers is cheap."""
        readers = defaultdict(list)
        for node in range(len(self._graph.inputs) + 1, self._targets):
            readers[self._graph.gates[node].fanins[-1] >> 1].append(node)
        return readers
