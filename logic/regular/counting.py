"""Decides whether counting defines an automaton's language, by writing its program (arXiv 2608.13433, appendix J).

A *region* is a strongly connected component with all the states before it; a word that has left one never returns. In
a region, transitions that nothing tells apart so far form a *class*, at first those of one symbol. Each round nests `#`
once more, and looks for two kinds of counter in every region:

- a *potential*, a weighted count of classes whose value follows from the state, as #a − #b does in (ab)*;
- the count of the transitions that leave the region, once no class holds both one of them and one that stays.

It ends as soon as the counters tell accepting transitions from the rest. If a round finds nothing, no program exists.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from logic.program import Program
from logic.regular.automaton import Automaton
from logic.regular.evidence import Counter, Evidence, Transitions
from logic.regular.writing import explain, write
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import check_limit, checkpoint

LARGEST_WEIGHT = 2**20  # so that no product leaves 64 bits
_ENTRIES_PER_CASE = 32  # of an array

_Labels = NDArray[np.uint64]
"""A sum of random multiples of all that is known at each transition, so a class is a set of equal labels."""


def program_of(automaton: Automaton) -> Program:
    """Raises `NotDefinable` if there is none."""
    search = _Search(automaton)
    accepted = np.append(automaton.accepts, automaton.accepts_empty)
    depth = 0
    while not (test := search.evidence.test(np.flatnonzero(accepted), np.flatnonzero(~accepted), depth)):
        depth += 1
        if not search.deepen(depth):
            raise explain(automaton, *search.confused())
    return write(automaton, search.evidence, test)


class _Search:
    def __init__(self, automaton: Automaton) -> None:
        import networkx as nx  # importing it takes a while

        self._name, (states, columns) = automaton.name, automaton.targets.shape
        self._source, self._column = np.divmod(np.arange(states * columns), columns)
        self._target = automaton.targets.ravel()
        self._arrival = np.zeros(states, np.intp)  # the transition at the end of a shortest word
        self._arrival[self._target[::-1]] = np.arange(len(self._target))[::-1]
        graph = nx.condensation(nx.DiGraph(zip(self._source.tolist(), self._target.tolist(), strict=True)))
        self._regions: dict[int, NDArray[np.bool_]] = {}  # by the first state of the component, in topological order
        first = {part: min(graph.nodes[part]["members"]) for part in graph}
        for part in nx.lexicographical_topological_sort(graph, first.get):
            region = self._regions[first[part]] = np.zeros(states, np.bool_)
            region[list(graph.nodes[part]["members"])] = True
            for earlier in graph.predecessors(part):
                region |= self._regions[first[earlier]]
        self.evidence = Evidence(np.append(self._column, columns))
        self._random, self._spent = np.random.default_rng(0), 0
        # A potential means nothing once its region is left. So it stays `_local` to that region until the region's
        # exits are `_counted`, and only then joins the labels that are `_known` on every transition.
        self._known = self._label(self._column)
        self._local: dict[int, _Labels] = {}
        self._counted: set[int] = set()
        self._finished = np.zeros(states, np.bool_)  # the states whose transitions are all told apart

    def deepen(self, depth: int) -> bool:
        """One round. Gives whether it found anything."""
        known, local = self._known.copy(), dict(self._local)
        found: list[Counter] = []
        told_apart = self._finished.copy()
        for head, region in reversed(self._regions.items()):  # a large region may settle the smaller ones in it
            if self._finished[head]:
                continue
            checkpoint()
            inside = np.flatnonzero(region[self._source])
            labels = self._labels(head, inside, known, local)
            classes = np.unique(labels, return_inverse=True)[1]
            leaves = ~region[self._target[inside]]
            if not told_apart[head]:
                found += self._potentials(depth, head, inside, classes)
            complete = told_apart[head] or self._tells_apart(labels, head, inside)
            told_apart |= region & complete
            if head not in self._counted and not np.isin(classes[leaves], classes[~leaves]).any():
                found += self._exits(depth, head, inside, leaves)
            if head in self._counted:
                self._known += self._local.pop(head, np.uint64(0))
                self._finished |= region & complete
        self.evidence.add(found)
        return bool(found)

    def confused(self) -> tuple[int, int]:
        """Two states that no count tells apart, from the earliest region in which a class has several transitions."""
        for head, region in self._regions.items():
            inside = np.flatnonzero(region[self._source])
            labels = self._labels(head, inside, self._known, self._local).tolist()
            states: dict[int, int] = {}
            for label, state in zip(labels, self._source[inside].tolist(), strict=True):
                if states.setdefault(label, state) != state:
                    return states[label], state
        raise AssertionError("every transition is told apart")

    def _labels(self, head: int, inside: Transitions, known: _Labels, local: dict[int, _Labels]) -> _Labels:
        """The potentials of a region hold in the regions within it, too."""
        return sum((each[inside] for at, each in local.items() if self._regions[at][head]), known[inside])

    def _tells_apart(self, labels: _Labels, head: int, inside: Transitions) -> bool:
        own = self._local[head][inside] if head in self._local else np.uint64(0)
        return len(np.unique(labels + own)) == len(inside)

    def _label(self, values: NDArray[np.integer]) -> _Labels:
        distinct, places = np.unique(values, return_inverse=True)
        return self._random.integers(2**64, size=len(distinct), dtype=np.uint64)[places]

    def _spend(self, entries: int) -> None:
        self._spent += entries // _ENTRIES_PER_CASE
        check_limit("cases", self._spent, f"{self._name}: the search for its program")

    def _potentials(self, depth: int, head: int, inside: Transitions, classes: NDArray[np.intp]) -> Iterator[Counter]:
        """The potentials of a region that split some class."""
        region, source, target = self._regions[head], self._source[inside], self._target[inside]
        if classes.max() + 1 == len(inside):
            return
        stays = region[target]
        moving = np.setdiff1d(classes[stays], classes[source == target])  # a loop must weigh 0
        steps = classes[:, None] == moving
        self._spend(steps.size + 8 * len(inside))
        # How often the shortest word to each state takes each class. Every other way there must weigh the same.
        taken = np.zeros((len(region), len(moving)), np.int64)
        arrivals = np.searchsorted(inside, self._arrival)
        for state in np.flatnonzero(region)[1:].tolist():
            taken[state] = taken[source[arrivals[state]]] + steps[arrivals[state]]
        detours = taken[source[stays]] + steps[stays] - taken[target[stays]]
        for weights in self._null_space(detours[detours.any(1)], len(moving)):
            weights = -weights if (taken @ weights).sum() < 0 else weights
            values = (taken @ weights)[source]
            finer = np.unique(classes * (np.ptp(values) + 1) + values - values.min(), return_inverse=True)[1]
            if finer.max() > classes.max():
                classes, shown = finer, np.full(len(self._source), values.min() - 1)
                shown[inside] = values
                self._local[head] = self._label(shown) + self._local.get(head, np.uint64(0))
                yield self._counter(depth, inside, steps @ weights, values, ~stays)

    def _null_space(self, rows: NDArray[np.int64], size: int) -> list[NDArray[np.int64]]:
        """A basis of whole vectors. If all ones are among them, which counts the position, they come first."""
        basis = np.eye(size, dtype=np.int64)
        for row in rows:
            used = np.flatnonzero(row)
            products = basis[:, used] @ row[used]
            if len(changed := np.flatnonzero(products)):
                pivot = changed[abs(products[changed]).argmin()]
                mixed = products[pivot] * basis[changed] - np.outer(products[changed], basis[pivot])
                basis[changed] = mixed // np.maximum(np.gcd.reduce(mixed, 1), 1)[:, None]
                if abs(basis[changed]).max() > LARGEST_WEIGHT:
                    raise LimitError(f"{self._name}: its counts would need weights over {LARGEST_WEIGHT:,}")
        return [np.ones(size, np.int64)] * (not rows.sum(1).any()) + list(basis[basis.any(1)])

    def _exits(self, depth: int, head: int, inside: Transitions, leaves: NDArray[np.bool_]) -> Iterator[Counter]:
        self._counted.add(head)
        if leaves.any():
            counter = self._counter(depth, inside, leaves.astype(np.int64), np.zeros(len(inside), np.int64), leaves)
            just_left = np.isin(np.arange(len(counter.low)), inside[leaves]).astype(np.float64)
            self._known += self._label((counter.low > 0) + 2 * just_left.astype(np.int64))[:-1]
            yield from (counter, replace(counter, low=just_left, high=just_left, first=True))

    def _counter(
        self,
        depth: int,
        inside: Transitions,
        weights: NDArray[np.int64],
        before: NDArray[np.int64],
        leaves: NDArray[np.bool_],
    ) -> Counter:
        """Its value is known inside the region. Afterwards it has a bound if all its weights have one sign."""
        self._spend(4 * len(self._source))
        values, bounds = before + weights, []
        for sign in (1, -1):
            bound = np.full(len(self._source) + 1, -np.inf)
            if leaves.any() and (sign * weights >= 0).all():
                bound[:] = (sign * values[leaves]).min()
                if depth == 1:  # the weight follows from the symbol, here as everywhere
                    bound[:-1] += sign * weights[self._column]
            bound[inside], bound[-1] = sign * values, 0
            bounds.append(sign * bound)
        return Counter(depth, inside, weights, *bounds)
