"""Write weights by channel name. Values are real numbers, which the arithmetic rounds and clamps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

import torch
from torch import Tensor

from pausecomp.basics.limits import check_limit
from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Head, Layer, Linear, Norm

Real = float | Fraction
Form = Mapping[str, Real]  # a coefficient for each channel that has one


@dataclass(frozen=True)
class Unit:
    """A hidden unit: ReLU(bias + Σ reads), added to each channel of `writes` with the factor given there."""

    reads: Form
    bias: Real = 0
    writes: Form = field(default_factory=dict)


class Weights:
    """Makes the parts of a `Transformer` over a fixed list of channels."""

    def __init__(self, arithmetic: Arithmetic, channels: Sequence[str]) -> None:
        self.arithmetic, self.channels = arithmetic, tuple(channels)
        self.index = {name: number for number, name in enumerate(channels)}
        self._number = cache(arithmetic.number)

    def matrix(self, rows: Sequence[Form]) -> Tensor:
        """(rows, width)."""
        check_limit("numbers", len(rows) * len(self.channels), "a weight matrix")
        result = torch.zeros(len(rows), len(self.channels), dtype=self.arithmetic.dtype)
        row_numbers = [number for number, row in enumerate(rows) for _ in row]
        columns = [self.index[name] for row in rows for name in row]
        result[row_numbers, columns] = self.vector([value for row in rows for value in row.values()])
        return result

    def vector(self, values: Sequence[Real]) -> Tensor:
        return torch.tensor([self._number(value) for value in values], dtype=self.arithmetic.dtype)

    def linear(self, rows: Sequence[Form], biases: Sequence[Real] | None = None) -> Linear:
        return Linear(self.matrix(rows), self.vector([0] * len(rows) if biases is None else biases))

    def head(
        self,
        values: Mapping[str, Form],
        queries: Sequence[Form] = ({},),
        keys: Sequence[Form] = ({},),
        offset: int | None = None,
    ) -> Head:
        """`values` gives, for each channel written, the form that is attended to. Without queries it is uniform."""
        assert values.keys() <= self.index.keys()
        value = self.matrix([values.get(name, {}) for name in self.channels])
        return Head(self.matrix(queries), self.matrix(keys), value, offset)

    def norm(self, gain: Real = 1) -> Norm:
        return Norm(self.vector([gain] * len(self.channels)), self.vector([0] * len(self.channels)))

    def layer(
        self, heads: Sequence[Head], units: Sequence[Unit], bias: Form | None = None, norms: Sequence[Norm] = ()
    ) -> Layer:
        """`bias` is that of the network's output."""
        hidden = self.linear([unit.reads for unit in units], [unit.bias for unit in units])
        output = Linear(self.matrix([unit.writes for unit in units]).T.contiguous(), self.matrix([bias or {}])[0])
        return Layer(heads, hidden, output, norms)
