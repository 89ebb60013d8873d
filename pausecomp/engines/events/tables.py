"""A layer as a function on the few states that tokens reach, filled in on demand by the model's own arithmetic."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from pausecomp.core.transformer import Layer, Transformer

T = TypeVar("T", bound=Hashable)
Vector = tuple[Any, ...]  # numbers as the arithmetic holds them, one for each channel that a head writes


class Interned(Generic[T]):
    """Numbers distinct items from 0."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._numbers: dict[T, int] = {}

    def number(self, item: T) -> int:
        number = self._numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class States:
    """A *state* is the content of the live channels: those that change, or that a value matrix or network reads.

    A *palette* is the tuple of states that one token is in across a batch.
    """

    def __init__(self, transformer: Transformer, channels: list[int]) -> None:
        self.arithmetic, self.channels = transformer.arithmetic, channels
        self.zero = self.arithmetic.add(torch.zeros_like(transformer.embedding[0]))
        self.palettes: Interned[tuple[int, ...]] = Interned()
        self._states: Interned[Vector] = Interned()

    def intern(self, x: Tensor) -> list[int]:
        return [self._states.number(tuple(row)) for row in x[:, self.channels].tolist()]

    def vectors(self, states: Sequence[int]) -> Tensor:
        """(states, width), with 0 in the channels that are not live."""
        return self.spread([self._states.items[state] for state in states], self.channels)

    def spread(self, rows: Sequence[Vector], channels: list[int]) -> Tensor:
        x = self.zero.repeat(len(rows), 1)
        x[:, channels] = x.new_tensor(rows).reshape(len(rows), len(channels))
        return x


@dataclass(frozen=True)
class Attention:
    """What one head of a token attends to, in position order. Operand 0 is the token itself, and 1... its sources."""

    operands: list[int]
    weights: list[Any]
    weight_sum: Any


class Table:
    """The attention of a layer, its network, or both."""

    def __init__(self, states: States, layer: Layer, attends: bool, computes: bool) -> None:
        self.states, self.arithmetic = states, states.arithmetic
        self._layer, self._computes = layer, computes
        self._heads = list(layer.each_head()) if attends else []
        self.written = [head.value.any(1).nonzero()[:, 0].tolist() for head in self._heads]
        self.rows: list[list[tuple[int, Any, bool]]] = []  # by kind of token: (head, score, whether it is itself)
        self._attention: dict[int, list[Attention]] = {}
        self._addends: dict[tuple[int, Any, int], Vector] = {}
        self._results: dict[tuple[int, tuple[Vector, ...]], int] = {}

    @property
    def size(self) -> int:
        return len(self._addends) + len(self._results)

    def attention(self, kind: int) -> list[Attention]:
        if kind not in self._attention:
            heads, sources = [], count(1)
            for head in range(len(self._heads)):
                entries = [(score, itself) for owner, score, itself in self.rows[kind] if owner == head]
                operands = [0 if itself else next(sources) for _, itself in entries]
                scores = self.states.zero.new_tensor([score for score, _ in entries])
                weights = self.arithmetic.weigh(scores, torch.tensor(True)).tolist() if entries else []
                heads.append(Attention(operands, weights, sum(weights)))
            self._attention[kind] = heads
        return self._attention[kind]

    def addends(self, head: int, weight: Any, palette: Iterable[int]) -> list[Vector]:
        """What a token adds to a head's sum in each of its states."""
        keys = [(head, weight, state) for state in palette]
        if missing := [key for key in keys if key not in self._addends]:
            x = self.states.vectors([state for _, _, state in missing])
            values = self.arithmetic.linear(x, self._heads[head].value[self.written[head]])
            values = values.double() if values.is_floating_point() else values
            products = self.arithmetic.multiply(values, values.new_tensor(weight))
            self._addends.update(zip(missing, map(tuple, products.tolist()), strict=True))
        return [self._addends[key] for key in keys]

    def conclude(self, attention: Attention, total: Iterable[Any]) -> Vector:
        """A head's output, from the sum of its addends."""
        return tuple([self.arithmetic.conclude(part, attention.weight_sum) for part in total])

    def results(self, cases: Sequence[tuple[int, tuple[Vector, ...]]]) -> list[int]:
        """The next state, for each pair of a state and the outputs of the heads."""
        if missing := list({case: None for case in cases if case not in self._results}):
            x = self.states.vectors([state for state, _ in missing])
            attended = [
                self.states.spread([outputs[head] for _, outputs in missing], channels)
                for head, channels in enumerate(self.written)
            ]
            x = self._layer.attention(self.arithmetic, x, attended)
            x = self._layer.network(self.arithmetic, x) if self._computes else x
            self._results.update(zip(missing, self.states.intern(x), strict=True))
        return [self._results[case] for case in cases]
