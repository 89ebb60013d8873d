"""A model's arithmetic on NumPy arrays, where a small operation costs a fraction of what it does in torch.

Fixed point is held in int64 and agrees with `Fixed` bit for bit. Floats are held in float64, and are rounded to their
format at the end of each sum.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic, Fixed, Float
from pausecomp.core.arithmetic.fixed import SAFE

Array = NDArray[Any]
SHORT = 12  # a stepwise sum of so many addends is simply done step by step


def to_numpy(x: Tensor) -> Array:
    return (x.float() if x.dtype == torch.bfloat16 else x).detach().cpu().numpy()


def with_room(x: Array, bound: int) -> Array:
    """As Python's integers, if a result up to `bound` would not fit int64."""
    return x if bound < SAFE else x.astype(object)


def _exactly(function: Callable[..., Array], bound: int, *arrays: Array) -> Array:
    """An extra axis keeps NumPy from handing back bare integers, which it would take for int64 in the next step."""
    if bound < SAFE:
        return function(*(x.astype(np.int64, copy=False) for x in arrays))
    return function(*(x.astype(object)[None] for x in arrays))[0, ...]


def _magnitude(x: Array) -> int:
    return int(np.abs(x.ravel()).max(initial=1))


class FixedCalculator:
    dtype: Any = np.int64

    def __init__(self, fixed: Fixed) -> None:
        self.arithmetic, self.stepwise, self.largest, self.half = fixed, fixed.stepwise, fixed.largest, fixed.one // 2
        self._narrow = fixed.bits <= 31
        # The least type in which a product can be rounded. In 4 bits that is one byte, which speeds up large tables.
        self.product_type: Any = np.min_scalar_type(-2 * max(fixed.largest, 3) ** 2) if self._narrow else np.int64

    def finish(self, total: Array) -> Array:
        """The result of a sum."""
        if total.dtype == object:
            return total[None].clip(-self.largest, self.largest)[0, ...].astype(np.int64)
        return np.asarray(np.minimum(np.maximum(total, -self.largest), self.largest))

    def accumulate(self, total: Array, addend: Array) -> Array:
        """The next partial sum."""
        return self.finish(total + addend) if self.stepwise else _exactly(np.add, self.largest << 24, total, addend)

    def sum(self, start: Array, addends: Array) -> Array:
        """Along the first axis."""
        if not self.stepwise:
            return self.finish(with_room(addends, self.largest * (len(addends) + 1)).sum(0) + start)
        if len(addends) > SHORT and self._narrow:
            partial = addends.cumsum(0, np.min_scalar_type(-(len(addends) + 2) * self.largest)) + start
            if np.abs(partial).max(initial=0) <= self.largest:
                return partial[-1]
        for addend in addends:
            start = start + addend
            np.minimum(np.maximum(start, -self.largest, out=start), self.largest, out=start)
        return start

    def multiply(self, a: Array, b: Array, whole: bool = False) -> Array:
        """`whole` promises that b has no fraction."""
        fixed, places = self.arithmetic, 0 if whole else self.arithmetic.fraction_bits
        b = b >> fixed.fraction_bits if whole else b
        if self._narrow:
            return self.finish(fixed.shift(a * b, places) if places else a * b)
        return self.finish(_exactly(lambda a, b: fixed.shift(a * b, places), _magnitude(a) * _magnitude(b), a, b))

    def is_whole(self, x: Array) -> bool:
        return not (x & (self.arithmetic.one - 1)).any()

    def conclude(self, total: Array, weight_sum: int) -> Array:
        """A head's output, from the sum of its addends and the sum of its weights."""
        if self.stepwise:
            return self.finish(total)
        fixed, bound = self.arithmetic, 4 * max(self.arithmetic.one * _magnitude(total), weight_sum)
        return self.finish(_exactly(lambda total: fixed.round(total * fixed.one, weight_sum), bound, total))


class FloatCalculator:
    dtype: Any = np.float64
    product_type: Any = np.float64
    stepwise, half = False, 0.5

    def __init__(self, floats: Float) -> None:
        self.arithmetic, self.largest = floats, floats.largest

    def finish(self, total: Array) -> Array:
        if self.arithmetic.name == "bfloat16":  # which NumPy lacks
            return torch.from_numpy(np.array(total, dtype=np.float64)).bfloat16().double().numpy()
        return np.asarray(total).astype(self.arithmetic.name).astype(np.float64)

    def accumulate(self, total: Array, addend: Array) -> Array:
        return total + addend

    def sum(self, start: Array, addends: Array) -> Array:
        return self.finish(addends.sum(0) + start)

    def multiply(self, a: Array, b: Array, whole: bool = False) -> Array:
        return a * b

    def is_whole(self, x: Array) -> bool:
        return False

    def conclude(self, total: Array, weight_sum: float) -> Array:
        return self.finish(total / weight_sum)


Calculator = FixedCalculator | FloatCalculator


def calculator(arithmetic: Arithmetic) -> Calculator:
    return FixedCalculator(arithmetic) if isinstance(arithmetic, Fixed) else FloatCalculator(arithmetic)


class Matrix:
    """The entries of a linear map that are not 0. Row r reads `channels[starts[r]:starts[r + 1]]`, in order."""

    def __init__(self, calculator: Calculator, weight: Tensor, bias: Tensor | None = None) -> None:
        self._calculator, dense = calculator, to_numpy(weight)
        self.columns = dense.shape[1]
        self.rows, self.channels = np.divmod(np.flatnonzero(dense != 0), self.columns)
        self.weights = dense[self.rows, self.channels].astype(calculator.dtype)
        self.bias = (np.zeros(len(dense)) if bias is None else to_numpy(bias)).astype(calculator.dtype)
        self.whole = calculator.is_whole(self.weights)
        lengths = np.bincount(self.rows, minlength=len(dense))
        self.starts = np.concatenate([[0], lengths.cumsum()])
        # Rows of about one length are filled up with zeros, and computed together.
        sizes = np.where(lengths, np.ceil(np.log(np.maximum(lengths, 1)) / np.log(4)), -1)
        self._blocks = []
        for size in np.unique(sizes[sizes >= 0]):
            rows = np.flatnonzero(sizes == size)
            places = np.arange(lengths[rows].max())[:, None]
            entries = np.minimum(self.starts[rows] + places, len(self.weights) - 1)
            weights = np.where(places < lengths[rows], self.weights[entries], 0)
            small = (x.astype(calculator.product_type) for x in (weights[..., None], self.bias[rows, None]))
            self._blocks.append((rows, self.channels[entries], *small))

    @property
    def written(self) -> NDArray[np.intp]:
        """The rows that can give anything but 0."""
        return np.union1d(self.rows, np.flatnonzero(self.bias))

    def __call__(self, x: Array) -> Array:
        """(channels, n) gives (rows, n)."""
        result, x = self.bias[:, None].repeat(x.shape[1], axis=1), x.astype(self._calculator.product_type, copy=False)
        for rows, channels, weights, bias in self._blocks:
            result[rows] = self._calculator.sum(bias, self._calculator.multiply(x[channels], weights, self.whole))
        return result
