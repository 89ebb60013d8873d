"""Evaluates one token on a whole batch at once, by splitting the batch into the parts on which it behaves alike.

A *mask* is a set of inputs: anything with `& | ^` that is false when empty. A *row* is a token's state across the
batch: its palette, and a mask for each state but the first.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import add, sub
from typing import Any, TypeVar

from pausecomp.engines.events.tables import Attention, Table, Vector

Mask = Any
Row = tuple[Sequence[int], Sequence[Mask]]
A = TypeVar("A", bound=Hashable)
B = TypeVar("B", bound=Hashable)
C = TypeVar("C", bound=Hashable)


@dataclass(frozen=True)
class Sum:
    """A head's sum before its last clamp: `base`, plus a vector for each (operand, state) that is not the first."""

    base: Vector
    terms: dict[Vector, list[tuple[int, int]]]


def parts(row: Row, everything: Mask) -> dict[int, Mask]:
    """The mask of each state."""
    palette, masks = row
    for mask in masks:
        everything = everything ^ mask
    return dict(zip(palette, (everything, *masks), strict=True))


def merge(pairs: Iterable[tuple[A, Mask]]) -> dict[A, Mask]:
    merged: dict[A, Mask] = {}
    for key, mask in pairs:
        if mask:
            merged[key] = merged[key] | mask if key in merged else mask
    return merged


def refine(left: dict[A, Mask], right: dict[B, Mask], combine: Callable[[A, B], C]) -> dict[C, Mask]:
    """The common refinement of two partitions, with parts that `combine` maps alike merged."""
    if len(right) == 1:
        (only,) = right
        return merge((combine(a, only), mask) for a, mask in left.items())
    return merge((combine(a, b), both) for a, p in left.items() for b, q in right.items() if (both := p & q))


def evaluate(table: Table, kind: int, rows: Sequence[Row], everything: Mask) -> dict[int, Mask]:
    """The token's next states, given its own row and those of its sources."""
    cases: dict[tuple[int, tuple[Vector, ...]], Mask] = {(s, ()): m for s, m in parts(rows[0], everything).items()}
    for head, attention in enumerate(table.attention(kind)):
        totals = _totals(table, head, attention, rows, everything)
        outputs = merge((table.conclude(attention, total), mask) for total, mask in totals.items())
        cases = refine(cases, outputs, lambda case, output: (case[0], (*case[1], output)))
    return merge(zip(table.results(list(cases)), cases.values(), strict=True))


def as_sum(table: Table, head: int, attention: Attention, palettes: Sequence[Sequence[int]]) -> Sum | None:
    """None if a partial sum might clamp and then turn back, so that the order of the addends matters."""
    alike: dict[tuple[Any, Sequence[int]], list[int]] = {}
    for operand, weight in zip(attention.operands, attention.weights, strict=True):
        alike.setdefault((weight, palettes[operand]), []).append(operand)
    size = len(table.written[head])
    base, gains, losses = [0] * size, [0] * size, [0] * size
    terms: dict[Vector, list[tuple[int, int]]] = {}
    for (weight, palette), operands in alike.items():
        first, *others = addends = table.addends(head, weight, palette)
        for channel, values in enumerate(zip(*addends, strict=True)):
            base[channel] += len(operands) * first[channel]
            gains[channel] += len(operands) * max(0, *values)
            losses[channel] -= len(operands) * min(0, *values)
        for index, other in enumerate(others):
            if other != first:
                terms.setdefault(tuple(map(sub, other, first)), []).extend((operand, index) for operand in operands)
    both_ways = [max(gain, loss) for gain, loss in zip(gains, losses, strict=True) if gain and loss]
    if table.arithmetic.stepwise and max(both_ways, default=0) > table.arithmetic.largest:
        return None
    return Sum(tuple(base), terms)


def _totals(table: Table, head: int, attention: Attention, rows: Sequence[Row], everything: Mask) -> dict[Vector, Mask]:
    linear = as_sum(table, head, attention, [palette for palette, _ in rows])
    if linear is None:
        totals: dict[Vector, Mask] = {(0,) * len(table.written[head]): everything}
        for operand, weight in zip(attention.operands, attention.weights, strict=True):
            masks = parts(rows[operand], everything)
            addends = merge(zip(table.addends(head, weight, masks), masks.values(), strict=True))
            totals = refine(totals, addends, lambda total, addend: table.conclude(attention, map(add, total, addend)))
        return totals
    totals = {linear.base: everything}
    for vector, members in linear.terms.items():
        counts = _count([rows[operand][1][index] for operand, index in members], everything)
        multiples = {tuple([count * part for part in vector]): mask for count, mask in counts.items()}
        totals = refine(totals, multiples, lambda total, multiple: tuple(map(add, total, multiple)))
    return totals


def _count(masks: list[Mask], everything: Mask) -> dict[int, Mask]:
    """For each number, the inputs that lie in exactly that many masks. Full adders give its binary digits."""
    counts, place = {0: everything}, 1
    while masks:
        digit, carries = masks[0], []
        for a, b in zip(masks[1::2], [*masks[2::2], 0], strict=False):
            either = a ^ b
            digit, carry = digit ^ either, (a & b) | (digit & either)
            if carry:
                carries.append(carry)
        counts = refine(counts, {0: everything ^ digit, place: digit}, add)
        masks, place = carries, 2 * place
    return counts
