"""Booleans that are one threshold each, so that no weight depends on anything but the program's constants."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from pausecomp.lowering.program.booleans import Booleans
from pausecomp.lowering.program.normal import Bit, Conjunction, Guards, Literal, Lookup, Range, Shift


class ThresholdBooleans(Booleans):
    """A bit is a one-sided comparison, a look back, or a conjunction of earlier bits, and never a mix of those."""

    _owner: Hashable = None

    @contextmanager
    def parts_of(self, comparison: Hashable) -> Iterator[None]:
        """The bits made here belong to one comparison, so that forcing a line that equals one of them leaves it be."""
        outer, self._owner = self._owner, self._owner or comparison
        yield
        self._owner = outer

    def when_counted(self, literal: Literal) -> Literal:
        """With `separate`, heads read a copy that is false at BOS whatever is forced.

        `"b"` is never counted as `not "a"`: that would turn #a − #b into 2 #a − i, which takes another bit.
        """
        return self.all([literal, ~self.bos]) if self._separate else literal

    def prev(self, operand: Literal, distance: int) -> Literal:
        return super().prev(self.when_counted(operand), distance)

    def within(self, wanted: Range, guards: Guards = ()) -> Literal:
        form, low, high, inside = wanted
        if low is None or high is None:
            return super().within(wanted, guards)
        with self.parts_of((form, low, high)):
            both = self.all([self.within(Range(form, low, None)), self.within(Range(form, None, high))])
        return both if inside else ~both

    def implied(self, known: Literal, bit: Bit) -> bool | None:
        """The value of the bit wherever `known` holds, if two lookups or two bounds on one form make that plain."""
        given = known.bit
        if bit is given or self._separate:
            return known.positive if bit is given else None
        if isinstance(given, Lookup) and isinstance(bit, Lookup) and self._joinable([given, bit]):
            values = bit.table[given.table == known.positive]
            return bool(values[0]) if len(np.unique(values)) == 1 else None
        bounds = [step for each in (given, bit) for step in each.steps if step.form]
        if len(bounds) < 2 or bounds[0].form is not bounds[1].form:
            return None
        if (bounds[1].threshold - bounds[0].threshold) * (1 if known.positive else -1) > 0:
            return None
        self._inlined[self.true.bit] |= {given, bit}  # neither can be forced alone any more
        return known.positive

    def _joinable(self, lookups: Sequence[Lookup]) -> bool:
        return len({lookup.table.shape for lookup in lookups}) <= 1

    def _fusable(self, bit: Conjunction) -> bool:
        return bit.range is None and not any(isinstance(guard.bit, Shift) for guard in bit.guards)

    def _once(self, key: object, bit: Bit) -> Bit:
        return super()._once((self._owner, key), bit)
