"""What every layout asks of a number format."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

import torch
from torch import Tensor

from pausecomp.basics.options import MAX_FIXED_BITS
from pausecomp.core.arithmetic import Arithmetic, Fixed

HALF = Fraction(1, 2)


def by_bits(rounding: str, accumulate: str) -> Iterator[Fixed]:
    """Every format from `fixed:2.1` up, since more bits can be worse."""
    for total in range(3, MAX_FIXED_BITS + 1):
        yield from _splits(total, rounding, accumulate)


@lru_cache(maxsize=1 << 9)
def _splits(total: int, rounding: str, accumulate: str) -> list[Fixed]:
    """The most even split comes first, and of two that are equally even, that with more integer bits."""
    integers = sorted(range(1, total + 1), key=lambda integer: (abs(2 * integer - total), -integer))
    return [Fixed(integer, total - integer, rounding, accumulate) for integer in integers]


def obstacle(arithmetic: Arithmetic) -> str | None:
    """Why attention in this format cannot single out a token."""
    if isinstance(arithmetic, Fixed):
        if arithmetic.one > arithmetic.largest:
            return "it cannot hold the number 1"
        if vanishing(arithmetic) is None:
            return "exp(−B) does not round to 0, so attention cannot single out a token"
    return None


@lru_cache(maxsize=1 << 14)
def vanishing(arithmetic: Arithmetic) -> Fraction | None:
    """A small G for which exp(−G) is exactly 0, if the format holds one. In floats it is a power of two."""
    if not isinstance(arithmetic, Fixed):
        return Fraction(1024 if arithmetic.name == "float64" else 128)
    halves = sorted({arithmetic.number(HALF * count) for count in range(1, 100)} | {arithmetic.largest})
    weights = arithmetic.exp(-torch.tensor(halves)).tolist()
    return Fraction(halves[weights.index(0)], arithmetic.one) if 0 in weights else None


@lru_cache(maxsize=1 << 14)
def attention_weight(fixed: Fixed, matches: int) -> int:
    """What each of so many matching tokens is multiplied by: e = 1, or stepwise round(1 / Z), where Z saturates."""
    e = min(fixed.one, fixed.largest)
    if not fixed.stepwise:
        return e
    return int(fixed.divide(torch.tensor(e), torch.tensor(min(matches * e, fixed.largest))))


def whole(arithmetic: Arithmetic, numbers: Tensor) -> Tensor:
    """`arithmetic.encode` for integers, at the speed of a tensor however many are distinct."""
    if not isinstance(arithmetic, Fixed):
        return numbers.double().clamp(-arithmetic.largest, arithmetic.largest).to(arithmetic.dtype)
    beyond = 1 << arithmetic.integer_bits
    held = numbers.long().clamp(-beyond, beyond) << arithmetic.fraction_bits
    return held.clamp(-arithmetic.largest, arithmetic.largest).to(arithmetic.dtype)
