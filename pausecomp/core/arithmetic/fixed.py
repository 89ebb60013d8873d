"""Fixed point: the values k / 2^S with |k| < 2^(R+S), held and computed as the integers k.

Operations take integer tensors and return int64. Where an intermediate result could pass 2^62, the same expression
runs on Python integers instead, so nothing wraps.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import chain, starmap
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.errors import InexactError
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS, choose, fixed_bits
from pausecomp.core.arithmetic import irrational

SAFE = 2**62
LARGE = 1 << 18  # entries of a matrix, from which on it pays to look for the few that are not 0
SPARSE = 256  # a matrix is sparse if no row reads more than one channel in so many
AT_ONCE = 1 << 15  # products of a linear map that are formed in one operation


def magnitude(x: Tensor) -> int:
    if not x.numel():
        return 0
    low, high = x.aminmax()
    return max(-int(low), int(high))


def _packed(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The channels and the values of the entries that are not 0. Both are (k, rows), for each row's k-th entry."""
    rows, channels = weight.nonzero(as_tuple=True)
    places = torch.arange(len(rows), device=weight.device) - torch.searchsorted(rows.contiguous(), rows.contiguous())
    packed = rows.new_zeros(2, magnitude(places + 1), len(weight))
    packed[0, places, rows], packed[1, places, rows] = channels, weight[rows, channels].long()
    return packed[0], packed[1]


@dataclass(frozen=True)
class Fixed:
    integer_bits: int
    fraction_bits: int
    rounding: str = "zero"
    accumulate: str = "stepwise"

    def __post_init__(self) -> None:
        fixed_bits(self.name)
        choose("rounding", self.rounding, ROUNDINGS)
        choose("accumulate", self.accumulate, ACCUMULATIONS)

    @property
    def name(self) -> str:
        return f"fixed:{self.integer_bits}.{self.fraction_bits}"

    @property
    def bits(self) -> int:
        return 1 + self.integer_bits + self.fraction_bits

    @property
    def one(self) -> int:
        """How 1 is held."""
        return 1 << self.fraction_bits

    @property
    def largest(self) -> int:
        """How B is held."""
        return (1 << (self.integer_bits + self.fraction_bits)) - 1

    @property
    def stepwise(self) -> bool:
        return self.accumulate == "stepwise"

    @property
    def dtype(self) -> torch.dtype:
        """The narrowest type that stores the format."""
        return next(t for t in (torch.int8, torch.int16, torch.int32, torch.int64) if self.bits <= 8 * t.itemsize)

    # Conversion

    def number(self, value: float | Fraction) -> int:
        """How a real number is held: rounded, then clamped."""
        exact = Fraction(value) * self.one
        return max(-self.largest, min(self.largest, self.round(exact.numerator, exact.denominator)))

    def encode(self, values: Any) -> Tensor:
        """`number`, over an array."""
        array = values.detach().cpu().double().numpy() if isinstance(values, Tensor) else np.asarray(values)
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InexactError(f"{self.name} has no infinity or NaN; give finite numbers")
        distinct, index = np.unique(array, return_inverse=True)
        held = torch.tensor([self.number(value) for value in distinct.tolist()], dtype=self.dtype)
        return held[torch.from_numpy(index.reshape(-1))].reshape(array.shape)

    def decode(self, x: Tensor) -> Tensor:
        """The values in float64, which is exact up to 53 bits."""
        return x.to(torch.float64, copy=True).div_(self.one)

    def round(self, numerator: Any, denominator: Any) -> Any:
        """numerator / denominator as a whole number, for integers or arrays of them; denominator > 0."""
        if self.rounding == "floor":
            return numerator // denominator
        tie_up = self._tie_up(numerator, lambda: numerator // denominator)
        return (2 * numerator + denominator - 1 + tie_up) // (2 * denominator)

    # Operations

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        a, b, shift = a.long(), b.long(), self.fraction_bits
        bound = self.largest**2
        if bound >= SAFE:
            if not (b & (self.one - 1)).any():
                b, shift = b >> shift, 0
            bound = magnitude(a) * magnitude(b)
        return self.clamped(lambda a, b: self.shift(a * b, shift), bound, a, b)

    def divide(self, a: Tensor, b: Tensor) -> Tensor:
        """a / b for b ≥ 0; 0 where b is 0."""
        return self.clamped(self._quotient, 4 * max(magnitude(a) * self.one, magnitude(b)), a.long(), b.long())

    def exp(self, x: Tensor) -> Tensor:
        return irrational.exp(self, x.long())

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return irrational.layer_norm(self, x.long(), gain.long(), bias.long())

    def add(self, *terms: Tensor) -> Tensor:
        return self._sum((term.long() for term in terms), len(terms))

    def total(self, x: Tensor, dim: int) -> Tensor:
        """The sum along an axis, in its order."""
        bound = magnitude(x) * x.shape[dim]
        if self.stepwise and x.numel():
            # Clamping once is the same as clamping each time if the addends share a sign or are small.
            low, high = x.aminmax(dim=dim)
            mixed = (low < 0) & (high > 0)
            if mixed.any() and (bound >= SAFE or (x.abs().sum(dim)[mixed] > self.largest).any()):
                return self.add(*x.unbind(dim))
        return self.clamped(lambda x: x.sum(dim), bound, x)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """bias + Σ_c x[c] × weight[o, c], in channel order: (..., n, in) with (..., out, in) gives (..., n, out)."""
        x, start = x.long(), x.new_zeros((), dtype=torch.int64) if bias is None else bias.long()
        packed = _packed(weight) if weight.ndim == 2 and weight.numel() >= LARGE else None
        is_sparse = packed is not None and len(packed[0]) * SPARSE < weight.shape[1]
        if x.is_cpu and not is_sparse and self._never_rounds_or_clamps(x, weight := weight.long(), start):
            kind = torch.float64 if self.bits <= 53 else torch.int64  # both are exact here, and float64 is far quicker
            return (x.to(kind) @ (weight >> self.fraction_bits).to(kind).mT).long() + start
        start = start.expand(*x.shape[:-1], weight.shape[-2])
        if weight.ndim == 2:  # adding 0 changes no sum, so each row takes only its own channels
            channels, entries = packed or _packed(weight)
            if start.numel() * len(channels) <= AT_ONCE:
                return self.total(torch.cat([start[..., None, :], self.multiply(x[..., channels], entries)], -2), -2)
            count, factors = len(channels), ((x[..., c], w) for c, w in zip(channels, entries, strict=True))
        else:
            count = len(used := weight.flatten(0, -2).any(0).nonzero()[:, 0].tolist())
            factors = ((x[..., c, None], weight[..., None, :, c]) for c in used)
        return self._sum(chain([start], starmap(self.multiply, factors)), 1 + count)

    def weigh(self, scores: Tensor, visible: Tensor) -> Tensor:
        """What each attended value is multiplied by: round(e / Z) stepwise, and e itself otherwise."""
        e = self.exp(scores) * visible
        return self.divide(e, self.total(e, -1)[..., None]) if self.stepwise else e

    def attend(self, scores: Tensor, visible: Tensor, values: Tensor) -> Tensor:
        """Softmax attention: (batch, queries, keys) and (batch, keys, width) give (batch, queries, width)."""
        weights = self.weigh(scores, visible)
        result = scores.new_zeros(len(values), scores.shape[-2], values.shape[-1])
        for channel in values.flatten(0, 1).any(0).nonzero()[:, 0].tolist():
            addends = self.multiply(weights, values[:, None, :, channel])
            if self.stepwise:
                result[..., channel] = self.total(addends, -1)
            else:
                bound = 4 * scores.shape[-1] * max(magnitude(addends) * self.one, magnitude(weights))
                quotient = self.clamped(lambda a, e: self._quotient(a.sum(-1), e.sum(-1)), bound, addends, weights)
                result[..., channel] = quotient
        return result

    def conclude(self, total: Any, weight_sum: Any) -> int:
        """One attention output, from the sum of its addends and the sum of its weights."""
        return max(-self.largest, min(self.largest, total if self.stepwise else self._quotient(total, weight_sum)))

    # Integer machinery

    def _tie_up(self, numerator: Any, floor: Callable[[], Any]) -> Any:
        if self.rounding == "even":
            return floor() & 1
        return numerator < 0 if self.rounding == "zero" else numerator > 0

    def shift(self, x: Any, places: int) -> Any:
        """`round(x, 2^places)` without a division."""
        if self.rounding == "floor" or not places:
            return x >> places
        half = 1 << (places - 1)
        return (x + (half - 1) + self._tie_up(x, lambda: x >> places)) >> places

    def _quotient(self, a: Any, b: Any) -> Any:
        return self.round(a * self.one, b + (b == 0)) * (b != 0)

    def clamped(self, expression: Callable[..., Any], bound: int, *operands: Tensor) -> Tensor:
        """Evaluate exactly an expression whose intermediate results stay within `bound`, and clamp it."""
        if bound < SAFE:
            return expression(*operands).clamp(-self.largest, self.largest)
        wide = np.asarray(expression(*(x.cpu().numpy().astype(object) for x in operands)), dtype=object)
        narrow = np.array(np.clip(wide, -self.largest, self.largest), dtype=np.int64)
        return torch.from_numpy(narrow).to(operands[0].device)

    def _sum(self, terms: Iterable[Tensor], count: int) -> Tensor:
        if self.stepwise:
            return reduce(lambda total, term: (total + term).clamp_(-self.largest, self.largest), terms)
        if count * self.largest < SAFE:
            return reduce(torch.add, terms).clamp(-self.largest, self.largest)
        terms = list(terms)
        return self.clamped(lambda *terms: sum(terms), sum(map(magnitude, terms)), *terms)

    def _never_rounds_or_clamps(self, x: Tensor, weight: Tensor, bias: Tensor) -> bool:
        if (weight & (self.one - 1)).any() or magnitude(weight) * weight.shape[-1] >= SAFE:
            return False
        row_sum = magnitude(weight.abs().sum(-1)) >> self.fraction_bits
        return row_sum * magnitude(x) + magnitude(bias) <= self.largest
