"""Proves two networks of XORs equal by adding them modulo 2, which a SAT solver cannot do.

Start from the sum of the two sides. Replace its latest node by the nodes that it is the XOR of, until everything has
cancelled. Each replacement is checked: by a truth table, or for two wide threshold levels by trying every count.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from math import prod
from operator import xor

import numpy as np

from circuits.evaluate import pack
from pausecomp.equivalence.cuts import SmallCuts, as_xor
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import Graph
from pausecomp.equivalence.words import simulate, word_of

_A_NODE = 100  # the work of finding its cuts
_BITS = 1 << 27  # of the inputs that two levels are tried on


def same_parity(graph: Graph, first: int, second: int, deadline: Deadline) -> bool:
    """True if the two literals are shown to be equal."""
    deadline.spend(_A_NODE * len(graph.cone([first, second])))
    cuts = SmallCuts(graph, [first, second])
    latest = sorted([-first, -second])
    negated = 0
    while latest:
        deadline.check()
        node, odd = -latest[0] >> 1, False
        while latest and -latest[0] >> 1 == node:
            negated ^= heapq.heappop(latest) & 1
            odd = not odd
        if node and odd:
            addends = _addends(graph, node, cuts)
            if addends is None:
                return False
            for literal in addends:
                heapq.heappush(latest, -literal)
    return not negated


def _addends(graph: Graph, node: int, cuts: SmallCuts) -> Sequence[int] | None:
    """Earlier literals whose XOR is the node."""
    gate = graph.gates[node]
    if not gate.weights:
        return gate.fanins or None
    for cut, table in cuts.tables(node):
        if (negated := as_xor(cut, table)) is not None:
            return [negated, *(2 * leaf for leaf in cut)]
    return _two_levels(graph, node)


def _two_levels(graph: Graph, node: int) -> list[int] | None:
    """The same, for a threshold of thresholds that all read the same nodes."""
    gate = graph.gates[node]
    cut = {literal >> 1 for literal in max((graph.gates[literal >> 1].fanins for literal in gate.fanins), key=len)}
    middle = sorted({literal >> 1 for literal in gate.fanins} - cut)
    for below in map(graph.gates.__getitem__, middle):
        if not below.weights or any(literal >> 1 not in cut for literal in below.fanins):
            return None
    return _by_counts(graph, [*middle, node], _interchangeable(graph, [*middle, node], cut))


def _interchangeable(graph: Graph, cone: list[int], cut: set[int]) -> list[list[int]]:
    """Groups of literals of the cut that have the same weight in each gate of the cone."""
    weights: dict[int, list[tuple[int, int]]] = {leaf: [] for leaf in sorted(cut)}
    for node in cone:
        for literal, weight in zip(graph.gates[node].fanins, graph.gates[node].weights, strict=True):
            if literal >> 1 in cut:
                weights[literal >> 1].append((node, -weight if literal & 1 else weight))
    groups = defaultdict(list)
    for leaf, uses in weights.items():
        negated = any(weight < 0 for _, weight in uses[:1])
        groups[tuple((node, -weight if negated else weight) for node, weight in uses)].append(2 * leaf + negated)
    return list(groups.values())


def _by_counts(graph: Graph, cone: list[int], groups: list[list[int]]) -> list[int] | None:
    """The cone sees only how many literals of each group are true, so one input for each choice of counts decides."""
    shape = [len(group) + 1 for group in groups]
    if prod(shape) * sum(shape) > _BITS:
        return None
    ones, words = (1 << prod(shape)) - 1, {}
    for group, counts in zip(groups, np.indices(shape).reshape(len(shape), -1), strict=True):
        for literal, word in zip(group, pack(counts > np.arange(len(group))[:, None]), strict=True):
            words[literal >> 1] = word ^ ones * (literal & 1)
    simulate(graph, cone, words, ones)
    table = words[cone[-1]]
    addends = [table & 1]
    for index, group in enumerate(groups):
        if (table ^ table >> prod(shape[index + 1 :])) & 1:  # one true literal of this group flips the result
            addends += group
    return addends if reduce(xor, (word_of(literal, words, ones) for literal in addends)) == table else None
