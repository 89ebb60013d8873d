"""Makes Booleans in normal form: each of them once, and in the earliest stage that can hold it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.limits import check_limit
from pausecomp.lowering.program.normal import (
    Bit,
    Conjunction,
    Count,
    Guards,
    Literal,
    Lookup,
    Range,
    Shift,
    Threshold,
    in_order,
)

Grid = NDArray[np.bool_]  # (tokens, period); the last token is BOS


class Booleans:
    """With `separate`, nothing is shared or merged: every call gives a new bit that reads just its operands."""

    def __init__(self, symbols: int, separate: bool) -> None:
        self._tokens, self._separate = symbols + 1, separate
        self._tables: dict[bytes, Lookup] = {}
        self._made: dict[object, Bit] = {}
        self._inlined: dict[Bit, set[Bit]] = defaultdict(set)
        self.true = self._shared_table(np.ones((self._tokens, 1), np.bool_))
        self.bos = self._shared_table(self._column(symbols))

    # What the embedding knows

    def constant(self, value: bool) -> Literal:
        return self._table(np.full((self._tokens, 1), value))

    def symbol(self, code: int) -> Literal:
        return self._table(self._column(code))

    def mod(self, period: int, remainder: int) -> Literal:
        self.check_period(period)
        return self._table(np.tile(np.arange(period) == remainder, (self._tokens, 1)))

    def at_positions(self, holds: NDArray[np.bool_]) -> Lookup:
        """A Boolean of the position alone, with a pair that nothing else shares."""
        return Lookup(table=np.tile(holds, (self._tokens, 1)), level=0, at_start=bool(holds[0]))

    def check_period(self, period: int) -> None:
        check_limit("cases", period, "a position table for all the periods of `mod`", "use fewer or smaller periods")

    def when_counted(self, literal: Literal) -> Literal:
        """An older literal that differs only at BOS, if there is one: with two symbols, `"b"` is `not "a"`."""
        bit = literal.bit
        if self._separate or not isinstance(bit, Lookup) or bit.table.shape[1] > 1:
            return literal
        twin = self._known((bit.table == literal.positive) ^ self._column(self._tokens - 1))
        return twin if twin and twin.bit.serial < bit.serial else literal

    def _column(self, code: int) -> Grid:
        return (np.arange(self._tokens) == code)[:, None]

    def _table(self, grid: Grid) -> Literal:
        return (
            Literal(Lookup(table=grid, level=0, at_start=bool(grid[-1, 0])))
            if self._separate
            else self._shared_table(grid)
        )

    def _known(self, grid: Grid) -> Literal | None:
        for positive in (True, False):
            if bit := self._tables.get((grid == positive).tobytes()):
                return Literal(bit, positive)
        return None

    def _shared_table(self, grid: Grid) -> Literal:
        if (grid == grid[:, :1]).all():
            grid = grid[:, :1]
        if known := self._known(grid):
            return known
        steps: tuple[Threshold, ...] = ()
        if grid.shape[1] > 1 and (grid != grid[:1]).any():
            # The two embeddings are only added, so joining them takes a network: one step for each kind of row.
            rows = [row for row in np.unique(grid, axis=0) if row.any()]
            parts = [((grid == row).all(1)[:, None], np.tile(row, (self._tokens, 1))) for row in rows]
            steps = tuple(Threshold(in_order({self._shared_table(part) for part in pair})) for pair in parts)
        bit = Lookup(table=grid, level=int(bool(steps)), at_start=bool(grid[-1, 0]), steps=steps)
        self._tables[grid.tobytes()] = bit
        return Literal(bit)

    def _joinable(self, lookups: Sequence[Lookup]) -> bool:
        return True

    def _joined(self, literals: Sequence[Literal]) -> Literal:
        grids = [bit.table == positive for bit, positive in literals if isinstance(bit, Lookup)]
        period = math.lcm(*(grid.shape[1] for grid in grids))
        self.check_period(period)
        joined = np.ones((self._tokens, period), np.bool_)
        for grid in grids:
            joined &= np.tile(grid, period // grid.shape[1])
        return self._shared_table(joined)

    # What takes a network

    def prev(self, operand: Literal, distance: int) -> Literal:
        shift = Shift(operand=operand, distance=distance, level=operand.bit.level, at_start=False)
        return self._gate(None, (Literal(self._once((operand, distance), shift)),))

    def within(self, wanted: Range, guards: Guards = ()) -> Literal:
        if self._separate:
            return self._gate(wanted, guards)
        form, low, high, inside = wanted
        if not form.below and low is not None and low <= 0:
            low = None
        if not form.above and high is not None and high >= 0:
            high = None
        least = low if low is not None or form.below else 0
        most = high if high is not None or form.above else 0
        empty = least is not None and most is not None and least > most
        if empty or (low is None and high is None):
            return self.all(guards) if empty != inside else ~self.true
        wanted = Range(form, low, high) if inside else ~Range(form, low, high)
        if not guards and wanted.inside and wanted.high is not None:
            return ~self.within(~wanted)  # a range and its opposite share one bit
        if not guards and wanted == Range(form, 1, None) and len(form.terms) == 1:
            counted = form.terms[0][0]
            if isinstance(counted, Count) and isinstance(counted.bit, Conjunction) and counted.bit.rises:
                self._inlined[self.true.bit].add(counted.bit)  # a forced value would not last, as a counted one does
                return Literal(counted.bit)  # #[#[P] > 0] > 0 is #[P] > 0
        return self._gate(wanted, guards)

    def all(self, literals: Iterable[Literal]) -> Literal:
        """The conjunction."""
        given = in_order(set(literals))
        if self._separate:
            return self._gate(None, given)
        lookups = [bit for bit, _ in given if isinstance(bit, Lookup)]
        if len(lookups) == len(given) and self._joinable(lookups):
            return self._joined(given)
        operands = set(given) - {self.true}
        if ~self.true in operands or any(~literal in operands for literal in operands):
            return ~self.true
        if len(operands) == 1 and not isinstance(next(iter(operands)).bit, Shift):
            return operands.pop()
        return self._fused(operands) or self._gate(None, in_order(operands))

    def any(self, literals: Iterable[Literal]) -> Literal:
        """The disjunction."""
        opposites = in_order({~literal for literal in literals})
        if not self._separate:
            return ~self.all(opposites)
        neither = self._gate(None, opposites).bit
        return Literal(Bit(steps=neither.steps, inverted=True, level=neither.level, at_start=not neither.at_start))

    def _fused(self, operands: set[Literal]) -> Literal | None:
        """The conjunction in the very stage of its latest operands, if one network can do it."""
        level = max(literal.bit.level for literal in operands)
        latest = in_order({literal for literal in operands if literal.bit.level == level})
        guards, ranges = operands - set(latest), set()
        for bit, positive in latest:
            if not isinstance(bit, Conjunction) or not self._fusable(bit):
                return None
            if not positive and len(bit.guards) + bool(bit.range) > 1:
                return None
            guards.update(guard if positive else ~guard for guard in bit.guards)
            if bit.range:
                ranges.add(bit.range if positive else ~bit.range)
        if len(ranges) > 1 and (len({r.form for r in ranges}) > 1 or not all(r.inside for r in ranges)):
            return None
        low = max([r.low for r in ranges if r.low is not None], default=None)
        high = min([r.high for r in ranges if r.high is not None], default=None)
        if ranges:
            fused = self.within(ranges.pop()._replace(low=low, high=high), in_order(guards))
        else:
            fused = self._gate(None, in_order(guards))
        self._inlined[fused.bit].update(bit for bit, _ in latest)
        return fused

    def _fusable(self, bit: Conjunction) -> bool:
        return True

    def inlined_in(self, bits: Iterable[Bit]) -> set[Bit]:
        """The bits whose definitions, and not their channels, went into these."""
        found: set[Bit] = set()
        pending = list(bits)
        while pending:
            new = self._inlined.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    def _gate(self, wanted: Range | None, guards: Guards) -> Literal:
        steps, inverted = wanted.steps(guards) if wanted else ((Threshold(guards),), False)
        gate = Conjunction(
            guards=guards,
            range=wanted,
            steps=steps,
            inverted=inverted,
            level=max([wanted.form.level if wanted else 1, *(guard.bit.level + 1 for guard in guards)]),
            at_start=all(guard.at_start for guard in guards) and (not wanted or wanted.at_start),
        )
        return Literal(self._once((wanted, guards), gate))

    def _once(self, key: object, bit: Bit) -> Bit:
        return bit if self._separate else self._made.setdefault(key, bit)
