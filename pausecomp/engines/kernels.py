"""The position-wise parts of a layer again, tuned for many positions and few channels.

Tensors keep the shape (batch, n, width), but lie in memory channel by channel, so that every loop is a long one.
Results are those of `Layer`: bit for bit in fixed point, and to rounding in floats.
"""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.arithmetic.fixed import magnitude
from pausecomp.core.transformer import Layer, Norm

LARGE, SPARSE = 1 << 14, 0.03  # entries of a matrix, and the share of them that is not 0
Columns = NDArray[np.floating[Any]]  # (channels, everything else)
Channels = slice | NDArray[np.intp]
Written = Sequence[tuple[Channels, Tensor]]  # for each head: the channels that it writes, and its output in them


def tuned(arithmetic: Arithmetic) -> Arithmetic:
    return _Fixed(*astuple(arithmetic)) if isinstance(arithmetic, Fixed) else arithmetic


def suits_numpy(weight: Tensor) -> bool:
    """On a short word a step costs mostly its call, and NumPy's calls cost a third of torch's."""
    return weight.is_cpu and weight.dtype in (torch.float32, torch.float64)


def steps_of(arithmetic: Arithmetic, layer: Layer) -> "Steps":
    return (_FloatSteps if suits_numpy(layer.hidden.weight) else Steps)(arithmetic, layer)


def by_channel(x: Tensor) -> Tensor:
    """The same values, laid out channel by channel."""
    return _unflat(_flat(x).contiguous(), x)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """table.T[rows], laid out channel by channel."""
    if suits_numpy(table):
        return torch.from_numpy(table.numpy().take(rows.numpy(), axis=1).transpose(1, 2, 0))
    return table[:, rows.long()].permute(1, 2, 0)


def _flat(x: Tensor) -> Tensor:
    """(..., width) as (width, everything else)."""
    return x.flatten(0, -2).T


def _unflat(columns: Tensor, like: Tensor) -> Tensor:
    return columns.T.reshape(*like.shape[:-1], len(columns))


def columns_of(x: Tensor) -> Columns:
    batch, n, width = x.shape
    return x.numpy().reshape(batch * n, width).T


def states_of(columns: Columns, like: Tensor) -> Tensor:
    batch, n, _ = like.shape
    return torch.from_numpy(columns.T.reshape(batch, n, len(columns)))


class Product:
    """A linear map on columns. torch multiplies, so that its setting decides the number of threads."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        sparse = weight.numel() >= LARGE and weight.count_nonzero() < weight.numel() * SPARSE
        self._weight = weight.detach().to_sparse() if sparse else weight.detach()
        self._bias = None if bias is None else _column(bias)

    def __call__(self, columns: Columns) -> Columns:
        result = torch.mm(self._weight, torch.from_numpy(columns)).numpy()
        return result if self._bias is None else np.add(result, self._bias, out=result)


class Steps:
    """The two halves of a layer. Neither changes its input, which a probe may have kept."""

    def __init__(self, arithmetic: Arithmetic, layer: Layer) -> None:
        self._arithmetic, self._layer = arithmetic, layer

    def attention(self, x: Tensor, written: Written) -> Tensor:
        spread = [torch.zeros_like(x) for _ in written]
        for whole, (channels, output) in zip(spread, written, strict=True):
            whole[..., channels] = output
        return self._layer.attention(self._arithmetic, x, spread)

    def network(self, x: Tensor) -> Tensor:
        return self._layer.network(self._arithmetic, x)


class _FloatSteps(Steps):
    """Works in place wherever it can, since fresh memory costs more than the arithmetic."""

    def __init__(self, arithmetic: Arithmetic, layer: Layer) -> None:
        self._hidden, self._output = (Product(linear.weight, linear.bias) for linear in (layer.hidden, layer.output))
        norms = [norm for norm in layer.norms if isinstance(norm, Norm)]
        self._norms = [(norm.gain.detach().double().numpy()[:, None], _column(norm.bias.double())) for norm in norms]

    def attention(self, x: Tensor, written: Written) -> Tensor:
        columns = columns_of(x).copy()
        for channels, output in written:
            columns[channels] += columns_of(output)
        return states_of(self._normalised(columns, 0), x)

    def network(self, x: Tensor) -> Tensor:
        columns = columns_of(x)
        units = self._hidden(columns)
        update = self._output(np.maximum(units, 0, out=units))
        update += columns
        return states_of(self._normalised(update, 1), x)

    def _normalised(self, columns: Columns, which: int) -> Columns:
        """`Float.layer_norm`; it overwrites `columns`."""
        if not self._norms:
            return columns
        (gain, bias), centred, width = self._norms[which], columns.astype(np.float64, copy=False), len(columns)
        centred -= centred[0].copy()
        centred -= np.add.reduce(centred) / width
        variance = np.einsum("ij,ij->j", centred, centred) / width
        variance[variance == 0] = 1
        centred *= 1 / np.sqrt(variance)
        centred *= gain
        if bias is not None:
            centred += bias
        return centred.astype(columns.dtype, copy=False)


def _column(bias: Tensor) -> Columns | None:
    return bias.detach().numpy()[:, None] if bias.any() else None


class _Fixed(Fixed):
    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """One float64 product, if that is exact and no addend would be rounded and no sum clamped."""
        if weight.ndim != 2 or not weight.numel() or not x.numel():
            return super().linear(x, weight, bias)
        factors = self.decode(weight)
        bound = float(factors.abs().sum(-1).max()) * magnitude(x) + (0 if bias is None else magnitude(bias))
        if bound >= min(self.largest, 2**52) or magnitude(weight) >= 2**52 or self._rounds(x, weight):
            return by_channel(super().linear(x, weight, bias))
        result = (factors @ _flat(x).double()).long()
        return _unflat(result if bias is None else result.add_(bias[:, None]), x)

    def _rounds(self, x: Tensor, weight: Tensor) -> bool:
        """Whether some product has more fraction bits than the format."""
        fractions = weight.long() & (self.one - 1)
        if not fractions.any():
            return False
        finest = int((fractions & -fractions)[fractions != 0].min())
        return bool((x.long() & (self.one // finest - 1)).any())
