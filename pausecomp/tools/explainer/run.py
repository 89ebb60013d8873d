"""One run of a circuit's model, beside direct evaluation of its source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op, evaluate, evaluate_signals
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts import NOWHERE, Layout
from pausecomp.sources.ports import Bits

UNKNOWN = -1  # an actual value that is pending, or an expected one that nothing tells


@dataclass(frozen=True)
class Entry:
    """A signal or an output at the end of the run."""

    name: str
    gate: str  # as the source has it
    vertex: int
    output: int | None  # its number, if it is one
    expected: int | None
    actual: int | None  # None while it is pending
    first: bool  # whether it is the first disagreement

    @property
    def wrong(self) -> bool:
        return self.expected not in (None, self.actual)


def unit(layout: Layout) -> str:
    """What a run is counted in: its layers, or if the model generates tokens, a step for each."""
    return "step" if layout.protocol.generated_tokens else "layer"


def due(layout: Layout, vertices: Any) -> Any:
    """The first layer or step after which each is there."""
    if layout.protocol.generated_tokens:
        return np.maximum(layout.position(vertices) - len(layout.protocol.prompt) + 1, 0)
    return layout.layer(vertices)


class CircuitRun:
    """The arrays have a row for every signal of the source, and then for every output."""

    def __init__(self, model: CircuitModel, source: Circuit | None, bits: Bits) -> None:
        layout = model.layout
        self.model, self.bits, self.signals = model, bits, len(layout.names)
        self.vertices = np.append(layout.signals >> 1, layout.outputs).astype(np.int64)
        self.placed = np.append(layout.signals != NOWHERE, np.ones(len(layout.outputs), dtype=bool))
        self.placed[: self.signals] &= layout.layer(self.vertices[: self.signals]) <= model.transformer.depth

        self.actual, self.expected, self._gates = np.full((3, len(self.vertices)), UNKNOWN)
        rows = np.flatnonzero(self.placed[: self.signals])
        values, pending = (part[0] for part in model.held(bits, self.vertices[rows]))
        self.actual[rows] = np.where(pending, UNKNOWN, (values > 0.5) ^ (layout.signals[rows] & 1))
        outputs, pending = (part[0] for part in model.readout(bits))
        self.actual[self.signals :] = np.where(pending, UNKNOWN, outputs)
        if source is not None:
            places = _in_source(layout, source)
            rows = np.flatnonzero(places != UNKNOWN)
            self.expected[rows] = evaluate_signals(source, bits)[0, places[rows]]
            self._gates[rows] = source.ops[places[rows]]
            self.expected[self.signals :] = evaluate(source, bits)[0]

        wrong = np.flatnonzero(self.placed & (self.expected != UNKNOWN) & (self.expected != self.actual))
        self._first = int(wrong[due(layout, self.vertices[wrong]).argmin()]) if len(wrong) else None
        self.first = None if self._first is None else self.entry(self._first)

    def entry(self, row: int) -> Entry:
        layout, output = self.model.layout, row - self.signals if row >= self.signals else None
        return Entry(
            layout.signal_name(row) if output is None else layout.output_names[output],
            "" if self._gates[row] == UNKNOWN else Op(self._gates[row]).name,
            int(self.vertices[row]),
            output,
            _bit(self.expected[row]),
            _bit(self.actual[row]),
            first=row == self._first,
        )

    def entries(self, vertices: list[int]) -> list[Entry]:
        """Those that live in some vertices."""
        return [self.entry(row) for row in np.flatnonzero(self.placed & np.isin(self.vertices, vertices)).tolist()]

    @property
    def disagreement(self) -> str | None:
        first, layout = self.first, self.model.layout
        if first is None:
            return None
        return (
            f"{'signal' if first.output is None else 'output'} {first.name} "
            f"(token {layout.position(first.vertex)}, {unit(layout)} {due(layout, first.vertex)}) "
            f"is {'still pending' if first.actual is None else first.actual}, not {first.expected}"
        )


def _in_source(layout: Layout, source: Circuit) -> NDArray[np.integer]:
    """The source's vertex for each of the model's signals. If the model is of another circuit, only names tell."""
    if layout.names == source.names:
        return np.arange(len(layout.names))
    by_name = {name: vertex for vertex, name in enumerate(source.names) if name}
    gates = [by_name.get(name, UNKNOWN) for name in layout.names[layout.inputs :]]
    return np.array([*range(layout.inputs), *gates], dtype=np.int64)


def _bit(value: int) -> int | None:
    return None if value == UNKNOWN else int(value)
