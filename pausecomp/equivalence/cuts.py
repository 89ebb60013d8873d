"""Finds the nodes that are a majority or an XOR of a few earlier nodes, however they are built."""

from collections.abc import Iterator
from functools import cache, reduce
from itertools import product
from operator import xor

from pausecomp.equivalence.graph import Graph
from pausecomp.equivalence.words import truth_table, variables

Leaves = tuple[int, ...]
"""Nodes, in order, that lie on every path from some node to the inputs."""

_WIDEST = 5  # the fan-in of gates to look through
_KEPT = 16


class SmallCuts:
    """The cuts of at most three nodes, for every node below some roots."""

    def __init__(self, graph: Graph, roots: list[int]) -> None:
        self._graph = graph
        self._cuts: dict[int, list[Leaves]] = {}
        for node in graph.cone(roots):
            fanins = graph.gates[node].fanins
            cuts: set[Leaves] = {()} if 0 < len(fanins) <= _WIDEST else set()
            for literal in fanins[:_WIDEST]:
                choices = [(literal >> 1,), *self._cuts[literal >> 1]]
                unions = ({*cut, *choice} for cut in cuts for choice in choices)
                cuts = {tuple(sorted(union)) for union in unions if len(union) <= 3}
            self._cuts[node] = sorted(cuts, key=lambda cut: (len(cut), -sum(cut)))[:_KEPT]

    def tables(self, node: int) -> Iterator[tuple[Leaves, int]]:
        """The node's truth table over each of its cuts, the smallest and nearest first."""
        return ((cut, truth_table(self._graph, 2 * node, cut)) for cut in self._cuts[node])


def as_xor(cut: Leaves, table: int) -> int | None:
    """0 if the table is the XOR of the cut, 1 if it is the negation of that."""
    columns, ones = variables(len(cut))
    return {0: 0, ones: 1}.get(reduce(xor, columns, table))


def as_majority(cut: Leaves, table: int) -> tuple[int, ...] | None:
    """Three literals whose majority the table is. For an AND or an OR of two, the third is a constant."""
    signs = _majorities(len(cut)).get(table)
    return signs and tuple(2 * node + sign for node, sign in zip((*cut, 0), signs, strict=False))


@cache
def _majorities(size: int) -> dict[int, tuple[int, ...]]:
    columns, ones = variables(size)
    found = {}
    for signs in product((0, 1), repeat=3) if size > 1 else ():
        a, b, c = (column ^ ones * sign for column, sign in zip((*columns, 0), signs, strict=False))
        found[a & b | a & c | b & c] = signs
    return found
