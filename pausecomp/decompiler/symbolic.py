"""The sparse engine on all inputs at once: a mask is a node of a circuit.

Where a token's attention depends on its sources only through one weighted count, the whole layer is tabulated over
that count with the real arithmetic, and each step in the table becomes a threshold gate. Any other token is split
into cases, as the engine splits a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from math import gcd
from operator import or_

import numpy as np

from pausecomp.basics.errors import Unsupported
from pausecomp.decompiler.signals import Graph, Signal
from pausecomp.engines.events import partition
from pausecomp.engines.events.machine import NO_PLAN, Machine, Plan
from pausecomp.engines.events.partition import Mask, Row
from pausecomp.engines.events.structure import Structure
from pausecomp.engines.events.tables import Table, Vector

MOST_COUNTS = 1 << 20  # values of a weighted count that are tabulated
MOST_STATES = 64  # of one token

Runs = tuple[tuple[int, int], ...]  # (least count, next state), in rising order


@dataclass(frozen=True)
class Tabulation:
    """The count is Σ weight × [the operand is in that state]. `runs` has an entry for each of the token's states."""

    members: list[tuple[int, int]]  # (operand, place among its masks)
    weights: list[int]
    runs: list[Runs]


class SymbolicMachine(Machine):
    def __init__(self, structure: Structure, inputs: int) -> None:
        """The first `inputs` tokens are bits."""
        self.graph = Graph(inputs, 200_000 + 20 * len(structure.classes))
        signal = self.graph.signal
        bits = ({0: signal(2 * node + 1), 1: signal(2 * node)} for node in range(1, inputs + 1))
        super().__init__(structure, signal(1), bits)

    def holds_first(self, mask: Signal) -> bool:
        return self.graph.at_zero(mask)

    def plan(self, table: Table, kind: int, palettes: list[tuple[int, ...]]) -> Plan:
        found = tabulate(table, kind, palettes)
        if found is None or len(set(found.runs)) > 1 or len(runs := found.runs[0]) > 2:
            return self._plan_copy(found)
        if len(runs) == 1:
            return self.palettes.number((runs[0][1],)), None
        (_, low), (threshold, high) = runs
        operands, weights = [operand for operand, _ in found.members], found.weights
        if threshold <= 0:  # the count is 0 on the first input, whose state comes first
            low, high, weights, threshold = high, low, [-weight for weight in weights], 1 - threshold
        palette, at_least = self.palettes.number((low, high)), self.graph.at_least
        if len(operands) == 1:
            return palette, operands[0]
        return palette, lambda masks: at_least(map(masks.__getitem__, operands), weights, threshold)

    def _plan_copy(self, found: Tabulation | None) -> Plan:
        """A plan for a token whose next state follows from its own alone."""
        if found is None or any(len(runs) > 1 for runs in found.runs):
            return NO_PLAN
        return self.palettes.number(tuple(runs[0][1] for runs in found.runs)), 0

    def evaluate(self, table: Table, kind: int, rows: list[Row]) -> dict[int, Mask]:
        found = tabulate(table, kind, [palette for palette, _ in rows])
        if found is None:
            states = partition.evaluate(table, kind, rows, self.everything)
        else:
            masks = [rows[operand][1][place] for operand, place in found.members]
            own = partition.parts(rows[0], self.everything).values()
            cases = partition.merge(zip(found.runs, own, strict=True))
            states = partition.merge(
                (state, part & case)
                for runs, case in cases.items()
                for state, part in self._intervals(masks, found.weights, runs)
            )
        if len(states) > MOST_STATES:
            raise Unsupported(f"a token takes more than {MOST_STATES} different values")
        return states

    def _intervals(self, masks: list[Signal], weights: list[int], runs: Runs) -> list[tuple[int, Signal]]:
        reached = [self.everything, *(self.graph.at_least(masks, weights, count) for count, _ in runs[1:]), 0]
        return [
            (state, this & (self.everything ^ following))
            for (_, state), (this, following) in zip(runs, pairwise(reached), strict=True)
        ]

    def where(self, position: int, chosen: Sequence[bool]) -> int:
        """The literal for a token's being in one of the chosen states of its palette."""
        parts = list(partition.parts(self.row(position), self.everything).values())
        # The first part is what the others leave, so the side without it is the simpler one.
        others = [part for part, flag in zip(parts, chosen, strict=True) if flag != chosen[0]]
        return int(reduce(or_, others) if others else 0) ^ chosen[0]


def tabulate(table: Table, kind: int, palettes: Sequence[Sequence[int]]) -> Tabulation | None:
    """None unless the token has one head, whose addends commute and vary along one direction."""
    heads = table.attention(kind)
    linear = partition.as_sum(table, 0, heads[0], palettes) if len(heads) == 1 else None
    if linear is None:
        return None
    own_shift = {place + 1: v for v, members in linear.terms.items() for operand, place in members if operand == 0}
    terms = {v: others for v, members in linear.terms.items() if (others := [m for m in members if m[0]])}
    zero = (0,) * len(linear.base)
    unit = _primitive(next(iter(terms))) if terms else zero
    if any(_primitive(vector) != unit for vector in terms):
        return None
    multiples = {vector: max(vector, key=abs) // max(unit, key=abs) for vector in terms}
    counts = _counts([(multiples[vector], len(members)) for vector, members in terms.items()])
    if counts is None:
        return None

    runs = []
    for place, state in enumerate(palettes[0]):
        base = [start + shift for start, shift in zip(linear.base, own_shift.get(place, zero), strict=True)]
        totals = ([start + count * step for start, step in zip(base, unit, strict=True)] for count in counts)
        results = table.results([(state, (table.conclude(heads[0], total),)) for total in totals])
        changes = [index for index, result in enumerate(results) if not index or result != results[index - 1]]
        runs.append(tuple((counts[index], results[index]) for index in changes))
    weights = [multiples[vector] for vector, members in terms.items() for _ in members]
    return Tabulation([member for members in terms.values() for member in members], weights, runs)


def _primitive(vector: Vector) -> Vector:
    """The shortest whole vector along the same line, with its largest entry positive."""
    divisor = gcd(*vector) * (1 if max(vector, key=abs) > 0 else -1)
    return tuple(part // divisor for part in vector)


def _counts(groups: list[tuple[int, int]]) -> list[int] | None:
    """Every value of Σ weight × bit, given each weight with its number of bits."""
    if sum(abs(weight) * size for weight, size in groups) >= 2**62:
        return None
    counts = np.zeros(1, dtype=np.int64)
    for weight, size in groups:
        piece = 1
        while size:  # pieces of 1, 2, 4, ... bits add up to every number of them
            taken = min(piece, size)
            counts, size, piece = np.union1d(counts, counts + weight * taken), size - taken, 2 * piece
            if len(counts) > MOST_COUNTS:
                raise Unsupported(f"a token's attention takes more than {MOST_COUNTS:,} different values")
    return counts.tolist()
