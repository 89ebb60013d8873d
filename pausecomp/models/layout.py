"""What the tokens of a circuit model stand for. It serves people only: no output is computed from it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_ARRAYS = {
    "signals": np.int32,
    "own": np.bool_,
    "offsets": np.int64,
    "wires": np.int32,
    "levels": np.int32,
    "origin": np.int32,
    "twinned": np.int32,
}


class Token(NamedTuple):
    position: int
    kind: str  # Inp, Arg or Type
    signal: str  # what it holds; ~ marks a negation
    own: int  # its vertex's address
    source: int  # the address that it reads
    level: int


@dataclass(frozen=True, eq=False)
class Layout:
    """A *vertex* is an input or a lowered gate, and a *signal* is a vertex of the source. Inputs come first in both.

    A literal is 2 × vertex, plus 1 for the negation of what that vertex's token holds.
    """

    inputs: int
    names: tuple[str, ...]  # (signals,), "" where the source gave none
    output_names: tuple[str, ...]
    signals: NDArray[np.int32]  # (signals,): the literal equal to each
    own: NDArray[np.bool_]  # (signals,): false where it was folded into another signal
    offsets: NDArray[np.int64]  # (vertices + 1,): vertex v has the wires offsets[v] to offsets[v + 1]
    wires: NDArray[np.int32]  # (wires,) literals
    levels: NDArray[np.int32]  # (vertices,)
    origin: NDArray[np.int32]  # (vertices,): the signal that each was made for
    twinned: NDArray[np.int32]  # (twins,): the last vertices hold the negations of these, for outputs

    @property
    def vertices(self) -> int:
        return len(self.levels)

    @property
    def length(self) -> int:
        return self.vertices + len(self.wires)

    @property
    def address_bits(self) -> int:
        return (self.vertices - 1).bit_length()

    def position(self, vertex: Any) -> Any:
        """Where the Inp or Type token of a vertex, or of each in an array, is."""
        return vertex + self.offsets[vertex + 1]

    def by_token(self, for_vertices: NDArray[np.integer], for_wires: NDArray[np.integer]) -> NDArray[np.int64]:
        """Merge an entry for each Inp and Type token with one for each Arg token."""
        is_arg = np.ones(self.length, dtype=bool)
        is_arg[self.position(np.arange(self.vertices))] = False
        merged = np.empty(self.length, dtype=np.int64)
        merged[~is_arg], merged[is_arg] = for_vertices, for_wires
        return merged

    @property
    def owners(self) -> NDArray[np.int64]:
        """(tokens,): the vertex that each belongs to."""
        return np.repeat(np.arange(self.vertices), np.diff(self.offsets) + 1)

    @property
    def sources(self) -> NDArray[np.int64]:
        """(tokens,): the vertex that each reads."""
        return self.by_token(np.arange(self.vertices), self.wires >> 1)

    def signal_name(self, signal: int) -> str:
        """A signal's name, or `@` and its number if it has none."""
        return self.names[signal] or f"@{signal}"

    @cached_property
    def signal_numbers(self) -> dict[str, int]:
        return {self.signal_name(signal): signal for signal in reversed(range(len(self.names)))}

    @cached_property
    def labels(self) -> list[tuple[str, bool]]:
        """For each vertex, a name of its own and whether its token holds the negation of what has that name.

        Gates that the lowering added are called after the signal they serve, with `/` and their address.
        """
        labels, signals, own = [], self.signals.tolist(), self.own.tolist()
        for vertex, signal in enumerate(self.origin.tolist()):
            name = self.signal_name(signal)
            if own[signal] and signals[signal] >> 1 == vertex:
                labels.append((name, bool(signals[signal] & 1)))
                continue
            name = f"{name}/{vertex}"
            while name in self.signal_numbers:
                name += "'"
            labels.append((name, False))
        return labels

    def describe(self, literal: int) -> str:
        name, negated = self.labels[literal >> 1]
        return f"~{name}" if negated != bool(literal & 1) else name

    def tokens(self) -> Iterator[Token]:
        offsets, wires = self.offsets.tolist(), self.wires.tolist()
        for vertex, level in enumerate(self.levels.tolist()):
            for wire in range(offsets[vertex], offsets[vertex + 1]):
                yield Token(vertex + wire, "Arg", self.describe(wires[wire]), vertex, wires[wire] >> 1, level)
            kind = "Inp" if vertex < self.inputs else "Type"
            yield Token(vertex + offsets[vertex + 1], kind, self.describe(2 * vertex), vertex, vertex, level)

    # Storage

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Everything but `inputs`. Names can be too many for the file's header, so they are JSON in an array."""
        text = json.dumps([self.names, self.output_names], separators=(",", ":")).encode()
        stored: dict[str, NDArray[Any]] = {
            name: np.array(getattr(self, name), dtype=dtype) for name, dtype in _ARRAYS.items()
        }
        return stored | {"names": np.frombuffer(text, dtype=np.uint8).copy()}

    @classmethod
    def from_arrays(cls, inputs: int, arrays: dict[str, NDArray[Any]]) -> Self:
        names, output_names = map(tuple, json.loads(arrays["names"].tobytes()))
        if any(arrays[name].dtype != dtype or arrays[name].ndim != 1 for name, dtype in _ARRAYS.items()):
            raise ValueError("its layout has an array of the wrong type")
        layout = cls(inputs, names, output_names, **{name: arrays[name] for name in _ARRAYS})
        if not layout._consistent():
            raise ValueError("its layout contradicts itself")
        return layout

    def _consistent(self) -> bool:
        ranges = [
            (self.signals, 2 * self.vertices),
            (self.wires, 2 * self.vertices),
            (self.levels, self.vertices + 1),
            (self.origin, len(self.names)),
            (self.twinned, self.vertices),
            (np.diff(self.offsets), len(self.wires) + 1),
        ]
        return (
            type(self.inputs) is int
            and 0 <= self.inputs <= min(len(self.names), self.vertices)
            and set(map(type, self.names + self.output_names)) <= {str}
            and len(self.names) == len(self.signals) == len(self.own)
            and len(self.twinned) <= self.vertices == len(self.origin) == len(self.offsets) - 1
            and self.offsets[0] == self.offsets[self.inputs] == 0
            and self.offsets[-1] == len(self.wires)
            and all(((array >= 0) & (array < end)).all() for array, end in ranges)
        )
