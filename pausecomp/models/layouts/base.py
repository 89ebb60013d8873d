"""What a layout is: where and when each vertex lives, what the tokens are, how to hold one, and how to read out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.transformer import Transformer
from pausecomp.engines import HALF, Edit, Readings
from pausecomp.models.base import Location
from pausecomp.models.layouts.behaviour import Behaviour
from pausecomp.models.layouts.wiring import Numbers, Wiring

BITS = ("0", "1")
PAUSE = len(BITS)


class Token(NamedTuple):
    position: int
    kind: str  # one of its layout's `kinds`
    signal: str  # what it holds; ~ marks a negation
    own: int  # its address
    source: int | tuple[int, ...]  # the address or addresses that it is computed from
    level: int


START = Token(0, "Start", "", 0, (), 0)


class Stay(NamedTuple):
    """A channel holds a vertex, or its negation, after each of the layers from `first` to `last`."""

    channel: str
    negated: bool
    first: int
    last: int


class Layout(Wiring, ABC):
    """A `Wiring` with a place in a transformer. Methods that take `vertices` take one, or an array of them."""

    name: ClassVar[str]
    kinds: ClassVar[Mapping[str, str]]  # what each kind of token stands for
    vocabulary: ClassVar[tuple[str, ...]] = BITS
    pending: ClassVar[str | None] = None  # a channel that is 1 until the value beside it is final

    # Tokens

    @property
    @abstractmethod
    def length(self) -> int:
        """All tokens of a run."""

    @property
    def prompt_length(self) -> int:
        """The tokens that a run is given: the input bits."""
        return self.inputs

    @property
    def pause_tokens(self) -> int:
        return 0

    @property
    def generated_tokens(self) -> int:
        return self.length - self.prompt_length - self.pause_tokens

    def prompt(self, bits: NDArray[np.bool_]) -> Tensor:
        """(batch, inputs) bits as (batch, prompt_length) token numbers."""
        if self.prompt_length > self.inputs:
            bits = np.pad(bits, ((0, 0), (0, self.prompt_length - self.inputs)))
        return torch.from_numpy(bits.view(np.uint8))

    @abstractmethod
    def tokens(self) -> Iterator[Token]:
        """One for each position."""

    @property
    @abstractmethod
    def token_literals(self) -> Numbers:
        """(tokens,): the literal that each stands for, or NOWHERE."""

    # Where and when a vertex lives

    @abstractmethod
    def position(self, vertices: Any) -> Any:
        """The token that holds it."""

    @abstractmethod
    def layer(self, vertices: Any) -> Any:
        """The first layer after which it is there. That can lie past the model's last."""

    def last_layer(self, vertices: Any, depth: int) -> Any:
        """The last layer after which it is still there, in a model of that depth."""
        return np.full_like(vertices, depth)

    def channel(self, vertex: int) -> str:
        return "value"

    def rails(self, vertex: int) -> list[tuple[str, bool]]:
        """Every channel that holds it, and whether negated. The first is `channel`."""
        return [(self.channel(vertex), False)]

    def stays(self, vertex: int, depth: int) -> list[Stay]:
        """Where and when gates can read it, in a model of that depth."""
        return [
            Stay(*rail, int(self.layer(vertex)), int(self.last_layer(vertex, depth))) for rail in self.rails(vertex)
        ]

    def place(self, literal: int, depth: int) -> Location | None:
        """Where a literal can be read in a model of that depth, if anywhere."""
        vertex = literal >> 1
        if literal < 0 or self.layer(vertex) > depth:
            return None
        return Location(int(self.position(vertex)), self.channel(vertex), int(self.layer(vertex)), 1 - literal % 2 * 2)

    def site(self, place: Location) -> str:
        """Where to look for it, in words."""
        return f"token {place.token}"

    def port(self, output: int) -> int:
        """The literal that an output is taken from."""
        return 2 * int(self.outputs[output])

    @abstractmethod
    def reader(self, vertex: int, wire: int) -> tuple[int, int]:
        """The token that takes in one of a vertex's wires, and the layer in which its final value arrives."""

    @abstractmethod
    def caption(self, layer: int) -> str:
        """What happens in a layer, counted from 1."""

    # The transformer

    @abstractmethod
    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        """The edits that hold a vertex at a bit. Its twins are held by their own."""

    @abstractmethod
    def readings(self, transformer: Transformer) -> Readings:
        """A test of the readout for each output, and then, with `pending`, one for each that it is not final."""

    @abstractmethod
    def behaviour(self, transformer: Transformer) -> Behaviour:
        """What the weights compute at each vertex that has wires."""

    @abstractmethod
    def fits(self, transformer: Transformer) -> bool:
        """Whether a transformer of the right tokens has the channels and the readout that the methods here use."""

    def completed(self, transformer: Transformer) -> Transformer:
        """The same weights, run for long enough that no vertex is left out."""
        return transformer


class LoopedLayout(Layout):
    """Layers that are applied once for each level, over pause tokens that stay `pending` until their turn."""

    vocabulary = (*BITS, "<pause>")
    pending = "pending"
    period: ClassVar[int]  # the layers of one level

    @property
    def pause_tokens(self) -> int:
        return self.length - self.inputs

    def loops(self, every_gate: bool) -> int:
        """How often the layers must be applied, for the outputs or for every gate."""
        return max(1, int(self.levels.max()) if every_gate else self.depth)

    def layer(self, vertices: Any) -> Any:
        return self.period * self.levels[vertices]

    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        always = range(transformer.depth + 1)
        return setting(transformer, always, self.position(vertex), [("value", bit), ("pending", 0)])

    def readings(self, transformer: Transformer) -> Readings:
        rows = np.repeat([0, 1], len(self.outputs))
        return Readings(np.tile(read_at(transformer), 2), rows, np.full_like(rows, HALF))

    def fits(self, transformer: Transformer) -> bool:
        shape = transformer.pause, len(read_at(transformer)), len(transformer.readout.bias)
        return shape == (PAUSE, len(self.outputs), 2) and {"value", "pending"} <= set(transformer.channels)

    def completed(self, transformer: Transformer) -> Transformer:
        longer = copy(transformer)
        longer.repeats = max(transformer.repeats, self.loops(every_gate=True))
        return longer


def setting(transformer: Transformer, layers: range, position: int, values: Sequence[tuple[str, int]]) -> list[Edit]:
    """The edits that set channels of one token."""
    encode, positions = transformer.arithmetic.encode, torch.tensor([int(position)])
    return [Edit(layers, positions, transformer.channels.index(name), encode([[value]])) for name, value in values]


def read_at(transformer: Transformer) -> NDArray[np.int64]:
    assert transformer.read_at is not None
    return transformer.read_at.cpu().numpy()
