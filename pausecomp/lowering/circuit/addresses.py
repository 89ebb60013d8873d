"""Addresses in base R, and the queries and keys that give 0 for a match and a weight of exactly 0 otherwise."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.weights import Form
from pausecomp.lowering.circuit import precision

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
    def base(self) -> int:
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
        gap, square = precision.vanishing(arithmetic), (self.base // 2) ** 2
        if (cause := precision.obstacle(arithmetic)) or self.radix == 2 or gap is None:
            return cause
        if isinstance(arithmetic, Fixed):
            needed, most = 2 * gap * square, _scale(arithmetic)
        else:  # every partial sum of a score must be exact
            needed = 4 * gap * square * self.digits
            most = min(2 * gap / Fraction(torch.finfo(arithmetic.dtype).eps), Fraction(arithmetic.largest))
        problem = f"it cannot hold the scores of digits in base {self.base:,}, which reach {int(needed):,}"
        return None if needed <= most else problem

    def write(self, arithmetic: Arithmetic, columns: Tensor, addresses: NDArray[np.integer]) -> None:
        """Fill the (rows, channels) of one part of a position table with an address for each row."""
        low, high = _halves(self, arithmetic)
        quotients = addresses // len(low)
        copy_rows(columns[:, : low.shape[1]], low, addresses - quotients * len(low))
        copy_rows(columns[:, low.shape[1] :], high, quotients)


def copy_rows(target: Tensor, source: Tensor, chosen: NDArray[np.integer]) -> None:
    """`target[:] = source[chosen]`, with each short row moved as one item, which is several times as fast."""
    if target.numel():
        row = f"V{target.shape[1] * target.itemsize}"
        into, rows = (tensor.view(torch.uint8).numpy().view(row)[:, 0] for tensor in (target, source))
        into[:] = rows.take(chosen)


@lru_cache(maxsize=1)
def _halves(addresses: Addresses, arithmetic: Arithmetic) -> list[Tensor]:
    """The channels of every value of the low digits, and of the high ones. Both tables fit the cache."""
    base, low = addresses.base, addresses.digits // 2
    centred = torch.arange(base) - base // 2
    digit = torch.tensor([[-1], [1]]) if addresses.radix == 2 else torch.stack([centred, centred**2], dim=1)
    held = precision.whole(arithmetic, digit)
    return [
        held[torch.arange(base**places)[:, None] // base ** torch.arange(places) % base].flatten(1)
        for places in (low, addresses.digits - low)
    ]


def sign(arithmetic: Arithmetic, wanted: Form, offered: str) -> Match:
    """A sign is followed at once by a constant −B. A match adds B − B; a mismatch saturates at −B, and stays there."""
    scale = _scale(arithmetic)
    return [({name: value * scale for name, value in wanted.items()}, {offered: 1}), ({"one": scale}, {"one": -1})]


def _scale(arithmetic: Arithmetic) -> Fraction:
    """B. In floats, the weight exp(−2B) of a wrong address underflows to exactly 0."""
    if isinstance(arithmetic, Fixed):
        return Fraction(arithmetic.largest, arithmetic.one)
    return Fraction(512 if arithmetic.name == "float64" else 64)
