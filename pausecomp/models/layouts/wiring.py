"""The lowered circuit that a model computes, and its names. It serves people only: no output is computed from it."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pausecomp.models.protocol import Numbers, within

NOWHERE = -1  # in place of a literal, a channel or a vertex


@dataclass(frozen=True, eq=False)
class Wiring:
    """A *vertex* is an input or a lowered gate, and a *signal* is a vertex of the source. Inputs come first in both.

    A literal is 2 × vertex, plus 1 for the negation of what the model holds for that vertex.
    """

    inputs: int
    names: tuple[str, ...]  # (signals,), "" where the source gave none
    output_names: tuple[str, ...]
    signals: Numbers  # (signals,): the literal equal to each, or NOWHERE
    own: NDArray[np.bool_]  # (signals,): whether holding that literal holds this signal and no other
    offsets: Numbers  # (vertices + 1,): vertex v has the wires offsets[v] to offsets[v + 1]
    wires: Numbers  # (wires,) literals
    levels: Numbers  # (vertices,)
    origin: Numbers  # (vertices,): the signal that each was made for
    twinned: Numbers  # (twins,): the last vertices hold the negations of these, for outputs
    outputs: Numbers  # (outputs,) vertices

    stored: ClassVar[dict[str, type]] = {
        "own": np.bool_,
        "offsets": np.int64,
        **dict.fromkeys(("signals", "wires", "levels", "origin", "twinned", "outputs"), np.int32),
    }

    @classmethod
    def of(cls, wiring: "Wiring", **more: Any) -> Self:
        return cls(**{field.name: getattr(wiring, field.name) for field in fields(Wiring)} | more)

    @property
    def vertices(self) -> int:
        return len(self.levels)

    @cached_property
    def depth(self) -> int:
        return int(self.levels[self.outputs].max(initial=0))

    def wires_of(self, vertex: int) -> range:
        return range(int(self.offsets[vertex]), int(self.offsets[vertex + 1]))

    def sources_of(self, vertex: int) -> tuple[int, ...]:
        return tuple((self.wires[self.offsets[vertex] : self.offsets[vertex + 1]] >> 1).tolist())

    def twins_of(self, vertex: int) -> Numbers:
        return self.vertices - len(self.twinned) + np.flatnonzero(self.twinned == vertex)

    # Names

    def signal_name(self, signal: int) -> str:
        """A signal's name, or `@` and its number if it has none."""
        return self.names[signal] or f"@{signal}"

    @cached_property
    def signal_numbers(self) -> dict[str, int]:
        return {self.signal_name(signal): signal for signal in reversed(range(len(self.names)))}

    @cached_property
    def roots(self) -> NDArray[np.bool_]:
        """(signals,): whether the vertex that equals each was made for it, and so has its name."""
        return (self.signals != NOWHERE) & (self.origin[self.signals >> 1] == np.arange(len(self.names)))

    @cached_property
    def labels(self) -> list[tuple[str, bool]]:
        """For each vertex, a name of its own and whether the model holds the negation of what has that name.

        Gates that the lowering added are called after the signal they serve, with `/` and their number.
        """
        labels, signals = [], self.signals.tolist()
        for vertex, signal in enumerate(self.origin.tolist()):
            name = self.signal_name(signal)
            if signals[signal] >> 1 == vertex:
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

    # Storage

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Everything but `inputs`. Names can be too many for the file's header, so they are JSON in an array."""
        text = json.dumps([self.names, self.output_names], separators=(",", ":")).encode()
        arrays: dict[str, NDArray[Any]] = {
            name: np.array(getattr(self, name), dtype=dtype) for name, dtype in self.stored.items()
        }
        return arrays | {"names": np.frombuffer(text, dtype=np.uint8).copy()}

    @classmethod
    def from_arrays(cls, inputs: int, arrays: dict[str, NDArray[Any]]) -> Self:
        names, output_names = map(tuple, json.loads(arrays["names"].tobytes()))
        if any(arrays[name].dtype != dtype or arrays[name].ndim != 1 for name, dtype in cls.stored.items()):
            raise ValueError("its layout has an array of the wrong type")
        wiring = cls(inputs, names, output_names, **{name: arrays[name] for name in cls.stored})
        if not wiring.is_consistent():
            raise ValueError("its layout contradicts itself")
        return wiring

    def is_consistent(self) -> bool:
        return (
            type(self.inputs) is int
            and 0 <= self.inputs <= min(len(self.names), self.vertices)
            and set(map(type, self.names + self.output_names)) <= {str}
            and len(self.names) == len(self.signals) == len(self.own)
            and len(self.outputs) == len(self.output_names)
            and len(self.twinned) <= self.vertices == len(self.origin) == len(self.offsets) - 1
            and self.offsets[0] == self.offsets[self.inputs] == 0
            and self.offsets[-1] == len(self.wires)
            and within(self.signals, NOWHERE, 2 * self.vertices)
            and within(self.wires, 0, 2 * self.vertices)
            and within(self.levels, 0, self.vertices + 1)
            and within(self.origin, 0, len(self.names))
            and within(self.twinned, 0, self.vertices)
            and within(self.outputs, 0, self.vertices)
            and within(np.diff(self.offsets), 0, len(self.wires) + 1)
        )
