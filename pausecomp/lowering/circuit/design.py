"""What the lowering of a layout supplies: a circuit laid out for one format, before any tensor is written."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.options import Options
from pausecomp.core.arithmetic import Arithmetic, Float
from pausecomp.core.transformer import Layer, Transformer
from pausecomp.core.weights import Form, Unit, Weights
from pausecomp.lowering.circuit.addresses import Addresses, Match
from pausecomp.lowering.circuit.rewrites import Rewrites
from pausecomp.models.base import Shape
from pausecomp.models.layouts import Layout

BLOCK = 1 << 14  # vertices whose rows of a position table are written at a time, to stay in the cache


class Fault(NamedTuple):
    """Why a design is not exact, and the options besides the precision that could help."""

    cause: str
    remedies: Sequence[str] = ()


class Design(ABC):
    arithmetic: Arithmetic

    @classmethod
    @abstractmethod
    def attempts(cls, rewrites: Rewrites, options: Options, arithmetic: Arithmetic) -> Iterator["Design"]:
        """Designs from the best to the most careful. Each costs little until its layout or weights are asked for."""

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def rules_out(self, other: Arithmetic) -> bool:
        """A quick test that another format is not worth an attempt."""

    @property
    def is_exact(self) -> bool:
        return self.fault() is None

    @abstractmethod
    def fault(self) -> Fault | None: ...

    @abstractmethod
    def shape(self) -> Shape:
        """The sizes of `transformer()`. Raises `LimitError` if they are over a limit."""

    @abstractmethod
    def transformer(self) -> Transformer:
        """The weights, or with a fault the best that the format allows."""


@dataclass(frozen=True)
class LayerForms:
    """A layer by channel names, which can be measured without being written."""

    heads: Sequence[tuple[Match, Mapping[str, Form]]]  # whom each attends to, and the form that it brings to a channel
    units: Sequence[Unit]
    bias: Form = field(default_factory=dict)

    def size(self, width: int) -> int:
        return layer_size(width, [len(match) for match, _ in self.heads], len(self.units))

    def written(self, weights: Weights) -> Layer:
        heads = [weights.head(values, [q for q, _ in match], [k for _, k in match]) for match, values in self.heads]
        return weights.layer(heads, self.units, self.bias)


def layer_size(width: int, head_sizes: Sequence[int], units: int) -> int:
    return sum((2 * size + width) * width for size in head_sizes) + units * (2 * width + 1) + width


def ends_size(width: int, layout: Layout, readout_rows: int) -> int:
    """The weights of the embedding and the readout."""
    return len(layout.vocabulary) * width + readout_rows * (width + 1)


def blank_table(arithmetic: Arithmetic, rows: int, width: int) -> Tensor:
    """Zeros from NumPy, which asks for huge pages: first touching a large table is otherwise most of compiling."""
    return torch.from_numpy(np.zeros((rows, width * arithmetic.dtype.itemsize), dtype=np.uint8)).view(arithmetic.dtype)


def cancelling(arithmetic: Arithmetic, channels: Sequence[str]) -> list[Unit]:
    """Units that clear channels. They come first in a network, so that no partial sum saturates."""
    signs = (1, -1) if isinstance(arithmetic, Float) else (1,)  # only rounding noise is ever negative
    return [Unit({name: sign}, 0, {name: -sign}) for name in channels for sign in signs]


def address_fault(addresses: Addresses, arithmetic: Arithmetic) -> Fault | None:
    if cause := addresses.obstacle(arithmetic):
        return Fault(cause, [] if Addresses(addresses.count, 2).obstacle(arithmetic) else ["a smaller --radix"])
    return None
