"""The position-wise parts of a layer again, tuned for many positions and few channels.

Tensors keep the shape (batch, n, width), but lie in memory channel by channel, so that every loop is a long one.
Results are those of `Layer`: bit for bit in fixed point, and to rounding in floats.
"""

from collections.abc import Sequence
from dataclasses import astuple

import torch
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic, Fixed, Float
from pausecomp.core.arithmetic.fixed import magnitude
from pausecomp.core.transformer import Layer, Linear, Norm

LARGE, SPARSE = 1 << 14, 0.03  # entries of a matrix, and the share of them that is not 0
Written = Sequence[tuple[Tensor, Tensor]]  # for each head: the channels that it writes, and its output in them


def tuned(arithmetic: Arithmetic) -> Arithmetic:
    return _Fixed(*astuple(arithmetic)) if isinstance(arithmetic, Fixed) else _Float(arithmetic.name)


def steps_of(arithmetic: Arithmetic, layer: Layer) -> "Steps":
    return (_FloatSteps if isinstance(arithmetic, Float) else Steps)(arithmetic, layer)


def by_channel(x: Tensor) -> Tensor:
    """The same values, laid out channel by channel."""
    return _unflat(_flat(x).contiguous(), x)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """table.T[rows], laid out channel by channel."""
    return table.gather(1, rows.reshape(1, -1).expand(len(table), -1)).T.view(*rows.shape, len(table))


def _flat(x: Tensor) -> Tensor:
    """(..., width) as (width, everything else)."""
    return x.flatten(0, -2).T


def _unflat(columns: Tensor, like: Tensor) -> Tensor:
    return columns.T.reshape(*like.shape[:-1], len(columns))


class Steps:
    """The two halves of a layer. Neither changes its input, which a probe may have kept."""

    def __init__(self, arithmetic: Arithmetic, layer: Layer) -> None:
        self._arithmetic, self._layer = arithmetic, layer

    def attention(self, x: Tensor, written: Written) -> Tensor:
        spread = [_flat(torch.zeros_like(x)).index_copy_(0, channels, _flat(output)) for channels, output in written]
        return self._layer.attention(self._arithmetic, x, [_unflat(columns, x) for columns in spread])

    def network(self, x: Tensor) -> Tensor:
        return self._layer.network(self._arithmetic, x)


class _FloatSteps(Steps):
    """Works in place wherever it can, since fresh memory costs more than the arithmetic."""

    def __init__(self, arithmetic: Arithmetic, layer: Layer) -> None:
        self._hidden, self._output = (_parts(linear) for linear in (layer.hidden, layer.output))
        norms = [norm for norm in layer.norms if isinstance(norm, Norm)]
        self._norms = [(norm.gain[:, None].double(), _column(norm.bias.double())) for norm in norms]

    def attention(self, x: Tensor, written: Written) -> Tensor:
        columns = _flat(x).clone(memory_format=torch.contiguous_format)
        for channels, output in written:
            columns.index_add_(0, channels, _flat(output))
        return _unflat(self._normalised(columns, 0), x)

    def network(self, x: Tensor) -> Tensor:
        columns = _flat(x)
        update = _product(*self._output, _product(*self._hidden, columns).relu_())
        return _unflat(self._normalised(update.add_(columns), 1), x)

    def _normalised(self, columns: Tensor, which: int) -> Tensor:
        """`Float.layer_norm`; it overwrites `columns`."""
        if not self._norms:
            return columns
        (gain, bias), centred = self._norms[which], columns.double()
        centred -= centred[0].clone()
        centred -= centred.mean(0)
        variance = torch.linalg.vecdot(centred, centred, dim=0).div_(len(centred))
        centred.mul_(variance.rsqrt_().nan_to_num_(nan=torch.nan, posinf=1)).mul_(gain)
        return (centred if bias is None else centred.add_(bias)).to(columns.dtype)


def _column(bias: Tensor) -> Tensor | None:
    return bias[:, None] if bias.any() else None


def _parts(linear: Linear) -> tuple[Tensor, Tensor | None]:
    return _packed(linear.weight), _column(linear.bias)


def _packed(weight: Tensor) -> Tensor:
    """A large matrix that is nearly all zeros, as a sparse one."""
    worth_it = weight.is_cpu and weight.itemsize >= 4 and weight.numel() >= LARGE
    return weight.detach().to_sparse() if worth_it and weight.count_nonzero() < weight.numel() * SPARSE else weight


def _product(weight: Tensor, bias: Tensor | None, columns: Tensor) -> Tensor:
    return weight @ columns if bias is None else torch.addmm(bias, weight, columns)


class _Float(Float):
    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        plain = weight.ndim == 2 and bias is None
        return _unflat(weight @ _flat(x), x) if plain else super().linear(x, weight, bias)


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
