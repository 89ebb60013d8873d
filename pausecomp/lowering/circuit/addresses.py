"""Addresses in base R, and the queries and keys that give 0 for a match and a weight of exactly 0 otherwise."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import torch
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.weights import Form
from pausecomp.lowering.circuit import precision

BLOCK = 1 << 14  # rows written at a time, to stay in the cache
Match = list[tuple[Form, Form]]  # a query and a key for each dimension of a head


@dataclass(frozen=True)
class Addresses:
    """Of `count` things. In radix 2 a digit is one channel, ±1. Otherwise it is centred, and takes two: d and d²."""

    count: int
    radix: int

    @cached_property
    def digits(self) -> int:
        return next(digits for digits in range(64) if self.radix**digits >= self.count)

    @property
    def _base(self) -> int:
        """A single digit need not reach further than the addresses do."""
        return min(self.radix, self.count)

    def channels(self, part: str) -> list[str]:
        powers = ("",) if self.radix == 2 else ("", "^2")
        return [f"{part}[{digit}]{power}" for digit in range(self.digits) for power in powers]

    def match(self, arithmetic: Arithmetic, wanted: str, *, bare_signs: bool = False) -> Match:
        """Of the query's address `wanted` with the key's `own`. Floats can do with `bare_signs`, half as many."""
        pairs = list(zip(self.channels(wanted), self.channels("own"), strict=True))
        if self.radix == 2:
            return [part for query, key in pairs for part in sign(arithmetic, {query: 1}, key)[: 2 - bare_signs]]
        gap = precision.vanishing(arithmetic) or _scale(arithmetic)
        match: Match = []
        for (q, k), (q_squared, k_squared) in zip(pairs[::2], pairs[1::2], strict=True):
            match += [({q: 2 * gap}, {k: 1}), ({"one": gap}, {k_squared: -1}), ({q_squared: gap}, {"one": -1})]
        return match

    def obstacle(self, arithmetic: Arithmetic) -> str | None:
        """Why the format cannot tell these addresses apart."""
        gap, square = precision.vanishing(arithmetic), (self._base // 2) ** 2
        if (cause := precision.obstacle(arithmetic)) or self.radix == 2 or gap is None:
            return cause
        if isinstance(arithmetic, Fixed):
            needed, most = 2 * gap * square, _scale(arithmetic)
        else:  # every partial sum of a score must be exact
            needed = 4 * gap * square * self.digits
            most = min(2 * gap / Fraction(torch.finfo(arithmetic.dtype).eps), Fraction(arithmetic.largest))
        problem = f"it cannot hold the scores of digits in base {self._base:,}, which reach {int(needed):,}"
        return None if needed <= most else problem

    def write(self, arithmetic: Arithmetic, columns: Tensor, addresses: Tensor) -> None:
        """Fill the (rows, channels) of one part of a position table with an address for each row."""
        digits, base = self._digit_channels(arithmetic), max(self._base, 1)
        # Two small tables, of the low digits and of the high ones, take the place of one with a row for every address.
        low = self.digits // 2
        for places, scale in ((range(low), 1), (range(low, self.digits), base**low)):
            numbers = torch.arange(base ** len(places))[:, None] // base ** torch.arange(len(places)) % base
            table, start = digits[numbers].flatten(1), places.start * digits.shape[1]
            for rows, block in zip(columns.split(BLOCK), addresses.split(BLOCK), strict=True):
                rows[:, start : start + table.shape[1]] = table.index_select(0, block // scale % len(table))

    def _digit_channels(self, arithmetic: Arithmetic) -> Tensor:
        """(base, channels of one digit)."""
        if self.radix == 2:
            return precision.whole(arithmetic, torch.tensor([[-1], [1]]))
        centred = torch.arange(self._base) - self._base // 2
        return precision.whole(arithmetic, torch.stack([centred, centred**2], dim=1))


def sign(arithmetic: Arithmetic, wanted: Form, offered: str) -> Match:
    """A sign is followed at once by a constant −B. A match adds B − B; a mismatch saturates at −B, and stays there."""
    scale = _scale(arithmetic)
    return [({name: value * scale for name, value in wanted.items()}, {offered: 1}), ({"one": scale}, {"one": -1})]


def _scale(arithmetic: Arithmetic) -> Fraction:
    """B. In floats, the weight exp(−2B) of a wrong address underflows to exactly 0."""
    if isinstance(arithmetic, Fixed):
        return Fraction(arithmetic.largest, arithmetic.one)
    return Fraction(512 if arithmetic.name == "float64" else 64)
