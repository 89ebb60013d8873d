"""What a layout is: where and when each vertex lives, what the tokens are, how to hold one, and how to read out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit
from pausecomp.models.base import Location
from pausecomp.models.layouts.behaviour import Behaviour
from pausecomp.models.layouts.wiring import Wiring
from pausecomp.models.protocol import BITS, Numbers, Protocol, answers_at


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

    @cached_property
    @abstractmethod
    def protocol(self) -> Protocol:
        """How the model is asked and read."""

    @property
    def length(self) -> int:
        """All tokens of a run."""
        return self.protocol.length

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

    def last_read(self, vertices: Any, depth: int) -> Any:
        """The last layer after which the model can still make use of it."""
        return self.last_layer(vertices, depth)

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
    def behaviour(self, transformer: Transformer) -> Behaviour:
        """What the weights compute at each vertex that has wires."""

    @abstractmethod
    def fits(self, transformer: Transformer) -> bool:
        """Whether a transformer of the right tokens has the channels that the methods here use."""

    def completed(self, transformer: Transformer) -> Transformer:
        """The same weights, run for long enough that no vertex is left out."""
        return transformer


class LoopedLayout(Layout):
    """Layers that are applied once for each level, over pause tokens that stay `pending` until their turn."""

    vocabulary = (*BITS, "<pause>")
    pending = "pending"
    period: ClassVar[int]  # the layers of one level

    @cached_property
    def protocol(self) -> Protocol:
        pauses = int(self.position(self.vertices - 1)) + 1 - self.inputs
        prompt, answers = np.zeros(self.inputs, dtype=np.int64), answers_at(self.position(self.outputs), 0)
        return Protocol(prompt, np.arange(self.inputs), "pauses", pauses, answers, pending=1)

    def loops(self, every_gate: bool) -> int:
        """How often the layers must be applied, for the outputs or for every gate."""
        return max(1, int(self.levels.max()) if every_gate else self.depth)

    def layer(self, vertices: Any) -> Any:
        return self.period * self.levels[vertices]

    def holding(self, transformer: Transformer, vertex: int, bit: int) -> list[Edit]:
        always = range(transformer.depth + 1)
        return setting(transformer, always, self.position(vertex), [("value", bit), ("pending", 0)])

    def fits(self, transformer: Transformer) -> bool:
        return {"value", "pending"} <= set(transformer.channels)

    def completed(self, transformer: Transformer) -> Transformer:
        longer = copy(transformer)
        longer.repeats = max(transformer.repeats, self.loops(every_gate=True))
        return longer


def setting(transformer: Transformer, layers: range, position: int, values: Sequence[tuple[str, int]]) -> list[Edit]:
    """The edits that set channels of one token."""
    encode, positions = transformer.arithmetic.encode, torch.tensor([int(position)])
    return [Edit(layers, positions, transformer.channels.index(name), encode([[value]])) for name, value in values]
