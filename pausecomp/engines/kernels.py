"""The position-wise parts of a layer again, tuned for many positions and few channels.

Tensors keep the shape (batch, n, width), but lie in memory channel by channel, so that every loop is a long one.
That pays in float32 and float64, where the results are those of `Layer` up to rounding. Other formats use `Layer`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Layer, Norm

LARGE, SPARSE = 1 << 14, 0.03  # entries of a matrix, and the share of them that is not 0
Columns = NDArray[np.floating[Any]]  # (channels, everything else)
Channels = slice | NDArray[np.intp]
Written = Sequence[tuple[Channels, Tensor]]  # for each head: the channels that it writes, and its output in them


def _suits_numpy(weight: Tensor) -> bool:
    """On a short word a step costs mostly its call, and NumPy's calls cost a third of torch's."""
    return weight.is_cpu and weight.dtype in (torch.float32, torch.float64)


def steps_of(arithmetic: Arithmetic, layer: Layer) -> "Steps":
    return (_FloatSteps if _suits_numpy(layer.hidden.weight) else Steps)(arithmetic, layer)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """table.T[rows], laid out as the steps want it."""
    if _suits_numpy(table):
        return torch.from_numpy(table.numpy().take(rows.numpy(), axis=1).transpose(1, 2, 0))
    return table.T[rows.long()]


def _columns_of(x: Tensor) -> Columns:
    batch, n, width = x.shape
    return x.numpy().reshape(batch * n, width).T


def _states_of(columns: Columns, like: Tensor) -> Tensor:
    batch, n, _ = like.shape
    return torch.from_numpy(columns.T.reshape(batch, n, len(columns)))


class _Product:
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
        self._hidden, self._output = (_Product(linear.weight, linear.bias) for linear in (layer.hidden, layer.output))
        norms = [norm for norm in layer.norms if isinstance(norm, Norm)]
        self._norms = [(norm.gain.detach().double().numpy()[:, None], _column(norm.bias.double())) for norm in norms]

    def attention(self, x: Tensor, written: Written) -> Tensor:
        columns = _columns_of(x).copy()
        for channels, output in written:
            columns[channels] += _columns_of(output)
        return _states_of(self._normalised(columns, 0), x)

    def network(self, x: Tensor) -> Tensor:
        columns = _columns_of(x)
        units = self._hidden(columns)
        update = self._output(np.maximum(units, 0, out=units))
        update += columns
        return _states_of(self._normalised(update, 1), x)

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
