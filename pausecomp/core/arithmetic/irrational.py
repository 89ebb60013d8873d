"""Correctly rounded exp and LayerNorm in fixed point.

A float64 estimate with an error bound settles nearly every entry. The few that lie too close to a rounding boundary
are computed again exactly.
"""

from __future__ import annotations

import math
from decimal import Context, Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from torch import Tensor

if TYPE_CHECKING:
    from pausecomp.core.arithmetic.fixed import Fixed

EPSILON = 2.0**-52
# exp of a nonzero rational is transcendental, so it is never a tie; 62 bits need 19 of these digits.
_DIGITS = Context(prec=100)


def exp(fixed: Fixed, x: Tensor) -> Tensor:
    # Beyond ±50 every format has long since saturated or reached 0.
    argument = fixed.decode(x).clamp(-50, 50)
    estimate = argument.exp() * fixed.one
    result, unsure = _settle(fixed, estimate, estimate * (128 * EPSILON))
    if unsure.any():
        distinct, index = x[unsure].unique(return_inverse=True)
        result[unsure] = x.new_tensor([_exact_exp(fixed, k) for k in distinct.tolist()])[index]
    return result


def layer_norm(fixed: Fixed, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    """round(gain × (x − μ) / σ + bias) along the last axis, with (x − μ) / σ = 0 for a constant vector."""
    width = x.shape[-1]
    centred = (width * x - x.sum(-1, keepdim=True)).double()
    deviation = centred.square().mean(-1, keepdim=True).sqrt()
    scaled = centred / deviation.clamp(min=2.0**-100) * gain
    result, unsure = _settle(fixed, scaled + bias, (scaled.abs() + bias.abs()) * ((width + 8) * EPSILON))
    rows = unsure.any(-1)
    if rows.any():
        # Where all entries are equally far from the mean, each is exactly ±σ from it.
        whole = width * x - x.sum(-1, keepdim=True)
        level = (whole.abs() == whole[..., :1].abs()).all(-1)
        exact = (whole.sign() * gain + bias).clamp(-fixed.largest, fixed.largest)
        result, rows = result.where(~level[..., None], exact), rows & ~level
    if fixed.largest * width >= 2**62:
        rows |= x.abs().amax(-1) >= 2**62 // width  # there `centred` may have overflowed
    if rows.any():
        gains, biases = tuple(gain.tolist()), tuple(bias.tolist())
        result[rows] = x.new_tensor([_exact_norm(fixed, _direction(row), gains, biases) for row in x[rows].tolist()])
    return result


def _settle(fixed: Fixed, estimate: Tensor, error: Tensor) -> tuple[Tensor, Tensor]:
    """The rounded and clamped estimate, and where the error leaves it in doubt."""
    half = 0.0 if fixed.rounding == "floor" else 0.5
    error = error + half * EPSILON * 4
    low, high = (
        (estimate + sign * error + half).floor().clamp(-(2.0**62), 2.0**62).long().clamp(-fixed.largest, fixed.largest)
        for sign in (-1, 1)
    )
    return low, low != high


def _from_halves(fixed: Fixed, halves: int, exact: bool) -> int:
    """Round and clamp a number y, given ⌊2y⌋ and whether 2y is whole."""
    return max(-fixed.largest, min(fixed.largest, fixed.round(2 * halves + (not exact), 4)))


@lru_cache(maxsize=1 << 16)
def _exact_exp(fixed: Fixed, k: int) -> int:
    argument = _DIGITS.divide(Decimal(max(-50 * fixed.one, min(50 * fixed.one, k))), Decimal(fixed.one))
    return _from_halves(fixed, int(_DIGITS.multiply(_DIGITS.exp(argument), Decimal(2 * fixed.one))), k == 0)


def _direction(row: list[int]) -> tuple[int, ...]:
    """LayerNorm ignores offset and scale, so removing them lets many rows share one exact computation."""
    total, width = sum(row), len(row)
    centred = [width * value - total for value in row]
    scale = math.gcd(*centred) or 1
    return tuple(value // scale for value in centred)


@lru_cache(maxsize=1 << 12)
def _exact_norm(fixed: Fixed, centred: tuple[int, ...], gain: tuple[int, ...], bias: tuple[int, ...]) -> list[int]:
    squares = sum(value * value for value in centred) or 1

    @cache
    def entry(scaled: int, shift: int) -> int:
        square, remainder = divmod(4 * scaled * scaled * len(centred), squares)
        root = math.isqrt(square)
        exact = not remainder and root * root == square
        return _from_halves(fixed, 2 * shift + (root if scaled >= 0 else -root - (not exact)), exact)

    return [entry(g * c, b) for c, g, b in zip(centred, gain, bias, strict=True)]
