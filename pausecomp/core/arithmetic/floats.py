"""torch's float formats, behind the same operations as fixed point. Everything here is differentiable."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, ClassVar

import torch
from torch import Tensor

from pausecomp.basics.options import FLOATS, choose


@dataclass(frozen=True)
class Float:
    name: str

    one: ClassVar[int] = 1
    stepwise: ClassVar[bool] = False

    def __post_init__(self) -> None:
        choose("a float format", self.name, FLOATS)

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.name)

    @property
    def accumulator(self) -> torch.dtype:
        """The type that attention sums in, as in torch's fused kernels: at least float32."""
        return torch.promote_types(self.dtype, torch.float32)

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def largest(self) -> float:
        return torch.finfo(self.dtype).max

    def number(self, value: float | Fraction) -> float:
        return float(self.encode(float(value)))

    def encode(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64).to(self.dtype)

    def decode(self, x: Tensor) -> Tensor:
        return x.double()

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b

    def add(self, *terms: Tensor) -> Tensor:
        return reduce(torch.add, terms)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return torch.nn.functional.linear(x, weight, bias) if weight.ndim == 2 else x @ weight.mT

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        """Computed in float64 and rounded once. Epsilon is 0, and a constant vector gives the bias."""
        centred = x.double() - x[..., :1].double()  # so that a constant vector is exactly 0
        centred = centred - centred.mean(-1, keepdim=True)
        variance = centred.square().mean(-1, keepdim=True)
        return (centred / torch.where(variance == 0, 1, variance).sqrt() * gain + bias).to(self.dtype)

    def weigh(self, scores: Tensor, visible: Tensor) -> Tensor:
        """exp(score − the row's largest), and 0 where a position is masked."""
        scores = scores.to(self.accumulator).masked_fill(~visible, -math.inf)
        return (scores - scores.detach().amax(-1, keepdim=True).nan_to_num(neginf=0)).exp()

    def attend(self, scores: Tensor, visible: Tensor, values: Tensor) -> Tensor:
        """Softmax attention, dividing after the sum: a uniform sum of whole numbers is then exact."""
        e = self.weigh(scores, visible)
        return (e @ values.to(self.accumulator) / e.sum(-1, keepdim=True).clamp(min=1)).to(self.dtype)

    def conclude(self, total: float, weight_sum: float) -> float:
        """One attention output, from the sum of its addends and the sum of its weights."""
        return total / weight_sum if weight_sum else 0.0
