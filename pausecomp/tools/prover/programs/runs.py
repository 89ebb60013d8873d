"""Lets Z3 choose a word such as aⁱ (ab)ʲ bᵏ on which two programs differ. The exponents cost nothing, however large.

Within a run, whatever is counted or looked back at must be the same in the first repeat as in the last. It is taken to
be so in between too, which makes every count linear in the exponents. That may be wrong, so each word is evaluated.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import cycle, islice

import numpy as np
import z3

from logic import Kind, Node, walk
from logic.evaluate import COMPARE
from logic.words import Codes
from pausecomp.basics.limits import checkpoint
from pausecomp.equivalence.deadline import Deadline
from pausecomp.tools.prover.programs.pair import Pair
from pausecomp.tools.prover.programs.solver import Expression, Z3Solver

MOST_RUNS = 25
LONGEST_MOTIF = 12
SECONDS_PER_RUN = 0.25  # of one question


def searches(pair: Pair, deadline: Deadline) -> list[Iterator[Codes | None]]:
    """One for each size of motif. The state of an automaton is not linear in the exponents, so it gets none."""
    if any(node.kind is Kind.AUTOMATON for node in walk([pair.differ])):
        return []
    periods = {node.value[0] for node in walk([pair.differ]) if node.kind is Kind.MOD}
    sizes = {1, 2, 3, *sorted(period for period in periods if 3 < period <= LONGEST_MOTIF)[:2]}
    return [_search(pair, size, deadline) for size in sorted(sizes)]


def _search(pair: Pair, size: int, deadline: Deadline) -> Iterator[Codes | None]:
    """Runs of one symbol alternate with runs of a motif."""
    word = _Word(pair)
    for each in islice(cycle((1, size)), MOST_RUNS):
        yield from word.add_run(each)
        yield word.difference(deadline)


@dataclass(frozen=True)
class _OpenRun:
    """A node has a value at each place of the motif in the first repeat, and then at each place in the last."""

    start: Expression  # the length of the word before it
    repeats: Expression
    motif: list[Expression]
    values: dict[Node, list[Expression]]

    @property
    def end(self) -> Expression:
        return self.start + len(self.motif) * self.repeats

    @property
    def positions(self) -> list[Expression]:
        size = len(self.motif)
        return [before + place for before in (self.start, self.end - size) for place in range(1, size + 1)]

    def holds_at(self, node: Node, position: Expression) -> Expression:
        size, values = len(self.motif), self.values[node]
        cases = [z3.And((position - self.start - 1) % size == place, values[place]) for place in range(size)]
        return z3.And(self.start < position, position <= self.end, z3.Or(cases) if size > 1 else values[0])


class _Word:
    def __init__(self, pair: Pair) -> None:
        self._pair, self._solver, self._nodes = pair, Z3Solver(), walk([pair.differ])
        self._zero = z3.IntVal(0, self._solver.context)
        self._runs: list[_OpenRun] = []
        self._totals: dict[Node, Expression] = {}
        self._remembered = {node.args[0] for node in self._nodes if node.kind in (Kind.COUNT, Kind.PREV)}
        self._inner = set(walk(self._remembered))

    def add_run(self, size: int) -> Iterator[None]:
        """Gives way after each node."""
        repeats, *motif = (z3.FreshInt(ctx=self._solver.context) for _ in range(size + 1))
        run = _OpenRun(self._named(self._runs[-1].end) if self._runs else self._zero, repeats, motif, {})
        self._runs.append(run)
        self._solver.add(repeats >= 0, *(z3.Or([code == symbol for code in self._pair.codes]) for symbol in motif))
        positions = run.positions
        for node in self._nodes:
            run.values[node] = self._values(node, run, positions)
            if node in self._inner:
                self._solver.add(*(z3.Or(repeats <= 1, claim) for claim in self._steady(node, run, positions)))
            yield None

    def difference(self, deadline: Deadline) -> Codes | None:
        """At the end of the last run. Z3 is asked for half the length until it has no more to give."""
        last, longest, word = self._runs[-1], self._pair.longest, None
        while True:
            checkpoint()
            seconds = min(SECONDS_PER_RUN * len(self._runs), deadline.remaining / 2)
            found = self._solver.find(
                seconds, last.values[self._pair.differ][-1], last.repeats > 0, last.end <= longest
            )
            if isinstance(found, bool):
                return None if word is None else self._pair.difference_in([word])
            word = np.concatenate([_spelled(run, found) for run in self._runs])
            longest = len(word) // 2

    def _values(self, node: Node, run: _OpenRun, positions: list[Expression]) -> list[Expression]:
        if node.kind is Kind.SYMBOL:
            return [symbol == self._pair.alphabet.index(node.value) for symbol in run.motif] * 2
        if node.kind is Kind.COUNT:
            held, before = run.values[node.args[0]][: len(run.motif)], self._totals.get(node, self._zero)
            after = self._totals[node] = self._named(before + sum(z3.If(each, run.repeats, 0) for each in held))
            ones = [z3.If(each, 1, 0) for each in held]
            return [sum(ones[: place + 1], before) for place in range(len(ones))] + [
                after - sum(ones[place + 1 :]) for place in range(len(ones))
            ]
        return [
            self._value(node, [run.values[arg][point] for arg in node.args], position)
            for point, position in enumerate(positions)
        ]

    def _value(self, node: Node, args: list[Expression], position: Expression) -> Expression:
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return z3.BoolVal(node.kind is Kind.TRUE, self._solver.context)
            case Kind.CONSTANT:
                return z3.IntVal(node.value, self._solver.context)
            case Kind.MOD:
                return position % node.value[0] == node.value[1]
            case Kind.PREV:
                return z3.Or([run.holds_at(node.args[0], position - node.value) for run in self._runs])
            case Kind.COMPARE:
                return COMPARE[node.value](*args)
            case Kind.SUM:
                return z3.Sum([c * arg for c, arg in zip(node.value, args, strict=True)])
            case Kind.MIN | Kind.MAX:
                return reduce(lambda x, y: z3.If(x >= y if node.kind is Kind.MAX else x <= y, x, y), args)
            case _:
                return {Kind.NOT: z3.Not, Kind.AND: z3.And, Kind.OR: z3.Or, Kind.CONDITIONAL: z3.If}[node.kind](*args)

    def _steady(self, node: Node, run: _OpenRun, positions: list[Expression]) -> Iterator[Expression]:
        """What keeps a node from changing on the way from the first repeat to the last."""
        size = len(run.motif)
        if node.kind is Kind.MOD and size % node.value[0]:
            period, remainder = node.value
            yield (positions[0] - remainder - 1) / period == (positions[-1] - remainder) / period
        signs = [run.values[node]] if node in self._remembered or node.kind is Kind.COMPARE else []
        if node.kind is Kind.COMPARE and node.value in ("=", "!="):
            signs.append(list(map(operator.lt, *(run.values[arg] for arg in node.args))))
        for values in signs:
            yield from map(operator.eq, values[:size], values[size:])

    def _named(self, term: Expression) -> Expression:
        name = z3.FreshInt(ctx=self._solver.context)
        self._solver.add(name == term)
        return name


def _spelled(run: _OpenRun, found: z3.ModelRef) -> Codes:
    repeats, *motif = (found.eval(term, model_completion=True).as_long() for term in (run.repeats, *run.motif))
    return np.tile(np.array(motif, np.int32), repeats)
