"""SAT sweeping, for what matching leaves: merge nodes that simulate alike, from the inputs up, then compare outputs.

Each round rebuilds the graph with ten times the effort for a question. An input that tells two nodes apart joins the
simulation, so it is asked for only once. Decision diagrams get two turns in between.
"""

import itertools
import random
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from circuits.evaluate import pack
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.diagrams import TooLarge, satisfying_input
from pausecomp.equivalence.graph import Graph
from pausecomp.equivalence.local import equal_in_window, equal_nearby
from pausecomp.equivalence.match import Pairs
from pausecomp.equivalence.parity import same_parity
from pausecomp.equivalence.sat import Solver
from pausecomp.equivalence.words import simulate, word_of
from pausecomp.sources.sampling import random_batches

_LANES = 1024
_FIRST_PATTERNS = 8
_FIRST_EFFORT = 100_000
_INNER_EFFORT = 10_000_000  # beyond this, the effort goes to the outputs alone
_NODES_A_WITNESS = 2_000
_A_NODE = 10  # the work of simulating it
_DIAGRAM_STEPS = {1: 500_000, 3: 5_000_000}  # by the round that they come before


@dataclass
class _Refuted(Exception):
    witness: list[bool]


def sweep(graph: Graph, pairs: Pairs, deadline: Deadline) -> list[bool] | None:
    """An input on which the literals of some pair differ, or None if there is none."""
    batches = itertools.islice(random_batches(len(graph.inputs), _LANES), _FIRST_PATTERNS)
    patterns = [pack(rows.T) for rows in batches]
    round_ = 0
    while pairs := [(first, second) for first, second in pairs if first != second]:
        if round_ in _DIAGRAM_STEPS:
            with suppress(TooLarge):
                return satisfying_input(graph, graph.or_(map(graph.xor, pairs)), _DIAGRAM_STEPS[round_], deadline)
        try:
            graph, pairs = _Round(graph, pairs, patterns, deadline).run(round_)
        except _Refuted as refuted:
            return refuted.witness
        round_ += 1
    return None


class _Round:
    """Copies a graph into a new one, leaving out each node that is proved to equal an earlier one."""

    def __init__(self, graph: Graph, pairs: Pairs, patterns: list[list[int]], deadline: Deadline) -> None:
        self._old, self._new = graph, Graph(len(graph.inputs))
        self._pairs, self._patterns, self._deadline = pairs, patterns, deadline
        self._nodes = [0, *graph.cone(itertools.chain(*pairs))]
        self._image = {node: 2 * node for node in (0, *graph.inputs)}
        self._classes = dict.fromkeys(self._nodes, 0)  # by node, the first that simulates like it, up to phase
        self._phases: dict[int, int] = {}
        self._witnesses: list[list[bool]] = []  # that are yet to be simulated
        self._random = random.Random(len(patterns))
        for columns in patterns:
            self._refine(columns)

    def run(self, round_: int) -> tuple[Graph, Pairs]:
        effort = _FIRST_EFFORT * 10 ** min(round_, 9)
        # Circuits that differ in one place need just one merge, of a node on one side with a node on the other.
        spared = set(self._old.cone(second for _, second in self._pairs)) if round_ == 0 else set()
        with Solver(self._new, self._deadline) as solver:
            for node in self._nodes:
                self._deadline.check()
                if node not in self._image:
                    size = len(self._new.gates)
                    self._image[node] = self._new.copy(self._old.gates[node], self._image)
                    if len(self._new.gates) > size and node not in spared and effort <= _INNER_EFFORT:
                        self._merge(node, solver, effort)
            pairs = [(self._literal(first), self._literal(second)) for first, second in self._pairs]
            return self._new, [pair for pair in pairs if not self._settled(*pair, solver, effort * 10, round_ == 0)]

    def _literal(self, old: int) -> int:
        return self._image[old >> 1] ^ (old & 1)

    def _merge(self, node: int, solver: Solver, effort: int) -> None:
        while (first := self._classes[node]) != node:
            candidate = self._image[first] ^ self._phases[first] ^ self._phases[node]
            is_equal = equal_nearby(self._new, self._image[node], candidate)
            different = not is_equal and solver.different(self._image[node], candidate, effort)
            if not different:
                if different is False or equal_in_window(
                    self._new, self._image[node], candidate, effort, self._deadline
                ):
                    self._image[node] = candidate
                return
            self._witnesses.append(solver.witness())
            # In a large graph that keeps giving witnesses, several share one simulation, and this node stays unmerged.
            if len(self._witnesses) < min(len(self._patterns) - _FIRST_PATTERNS, len(self._nodes) // _NODES_A_WITNESS):
                return
            self._patterns.append(self._around(self._witnesses))
            self._witnesses = []
            self._refine(self._patterns[-1])

    def _settled(self, first: int, second: int, solver: Solver, effort: int, try_parity: bool) -> bool:
        different = first != second and solver.different(first, second, effort)
        if different:
            raise _Refuted(solver.witness())
        return different is False or (try_parity and same_parity(self._new, first, second, self._deadline))

    def _around(self, witnesses: list[list[bool]]) -> list[int]:
        """Words that hold the witnesses in their lowest bits, and their neighbours in the rest."""
        columns = pack(np.array(witnesses)[np.arange(_LANES) % len(witnesses)].T)
        for lane in range(len(witnesses), _LANES):
            for _ in range(1 + lane % 3):
                columns[self._random.randrange(len(columns))] ^= 1 << lane
        return columns

    def _refine(self, columns: list[int]) -> None:
        self._deadline.spend(_A_NODE * len(self._nodes))
        ones = (1 << _LANES) - 1
        words = dict(zip(self._old.inputs, columns, strict=True))
        simulate(self._old, self._nodes[1:], words, ones)
        for first, second in self._pairs:
            if difference := word_of(first, words, ones) ^ word_of(second, words, ones):
                raise _Refuted([bool(column & difference & -difference) for column in columns])
        self._phases = self._phases or {node: words[node] & 1 for node in self._nodes}
        firsts: dict[tuple[int, int], int] = {}
        for node, group in self._classes.items():
            self._classes[node] = firsts.setdefault((group, words[node] ^ ones * self._phases[node]), node)
