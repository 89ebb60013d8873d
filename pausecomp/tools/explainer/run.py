"""One run of a circuit's model, beside direct evaluation of its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op, evaluate, evaluate_signals
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts import NOWHERE, Layout
from pausecomp.sources.ports import Bits

UNKNOWN = -1  # an actual value that is pending, or an expected one that nothing tells
READINGS_A_RUN = 1_000_000  # of a signal after a layer, in the search for the first disagreement


@dataclass(frozen=True)
class Entry:
    """A signal or an output at the end of the run."""

    row: int  # in the arrays of its run
    name: str
    gate: str  # as the source has it
    vertex: int
    negated: bool  # whether it is the negation of what the model holds for that vertex
    output: int | None  # its number, if it is one
    expected: int | None
    actual: int | None  # None while it is pending
    first: bool  # whether it is the first disagreement

    @property
    def wrong(self) -> bool:
        return self.expected not in (None, self.actual)


class Fault(NamedTuple):
    """A row of a `CircuitRun` that is not as expected after some layer or step, and what it is then."""

    moment: int
    row: int
    actual: int


def unit(layout: Layout) -> str:
    """What a run is counted in: its layers, or if the model generates tokens, a step for each."""
    return "step" if layout.protocol.generated_tokens else "layer"


def due(layout: Layout, vertices: Any) -> Any:
    """The first layer or step after which each is there."""
    if layout.protocol.generated_tokens:
        return np.maximum(layout.position(vertices) - len(layout.protocol.prompt) + 1, 0)
    return layout.layer(vertices)


class CircuitRun:
    """The arrays have a row for every signal of the source, and then for every output.

    `actuals` and `expecteds` have such an array for each clock cycle, of which a combinational circuit has one.
    `actual` and `expected` are those of `cycle`, which is the first with a disagreement, or else the last.
    """

    def __init__(self, model: CircuitModel, source: Circuit | None, bits: Bits) -> None:
        layout = model.layout
        self.model, self.bits, self.signals = model, bits, len(layout.names)
        self.vertices = np.append(layout.signals >> 1, layout.outputs).astype(np.int64)
        self.negated = np.append(layout.signals & 1, np.zeros(len(layout.outputs))).astype(bool)
        self.placed = np.append(layout.signals != NOWHERE, np.ones(len(layout.outputs), dtype=bool))
        self.placed[: self.signals] &= layout.layer(self.vertices[: self.signals]) <= model.transformer.depth

        self.actuals, self.expecteds = np.full((2, len(bits), len(self.vertices)), UNKNOWN, dtype=np.int8)
        self._gates = np.full(len(self.vertices), UNKNOWN)
        rows = np.flatnonzero(self.placed[: self.signals])
        self.actuals[:, rows] = self._read(rows)
        outputs, pending = model.readout(bits)
        self.actuals[:, self.signals :] = np.where(pending, UNKNOWN, outputs)
        if source is not None:
            self._expect(source)

        wrong = self.placed & (self.expecteds != UNKNOWN) & (self.expecteds != self.actuals)
        self.cycle = int(wrong.any(axis=1).argmax()) if wrong.any() else len(bits) - 1
        self.actual, self.expected = self.actuals[self.cycle], self.expecteds[self.cycle]
        self.fault = self._first_fault(np.flatnonzero(wrong[self.cycle])) if wrong.any() else None
        self.first = None if self.fault is None else self.entry(self.fault.row)

    @property
    def output_names(self) -> Sequence[str]:
        return self.model.layout.output_names

    def _expect(self, source: Circuit) -> None:
        self._expect_signals(source, self.bits, range(source.num_inputs))
        self.expecteds[:, self.signals :] = evaluate(source, self.bits)

    def _expect_signals(self, source: Circuit, bits: Bits, inputs: Sequence[int]) -> None:
        """`inputs` has the source's for each of the model's. If the model is of another circuit, only names tell."""
        layout = self.model.layout
        by_name = {name: vertex for vertex, name in enumerate(source.names) if name}
        gates = [by_name.get(name, UNKNOWN) for name in layout.names[layout.inputs :]]
        same = layout.names == source.names and not self.model.making.optimize
        places = np.array([*inputs, *(range(layout.inputs, self.signals) if same else gates)], dtype=np.int64)
        rows = np.flatnonzero(places != UNKNOWN)
        self.expecteds[:, rows] = evaluate_signals(source, bits)[:, places[rows]]
        self._gates[rows] = source.ops[places[rows]]

    def held(self, bits: Bits, vertices: NDArray, layers: NDArray | None = None) -> tuple[NDArray, Bits]:
        return self.model.held(bits, vertices, layers=layers)

    def _read(self, rows: NDArray[np.integer], layers: NDArray[np.integer] | None = None) -> NDArray[np.int8]:
        """(cycles, rows): some signals, each after its entry in `layers` or else at the end."""
        values, pending = self.held(self.bits, self.vertices[rows], layers)
        return np.where(pending, np.int8(UNKNOWN), (values > 0.5) ^ self.negated[rows])

    def _first_fault(self, wrong: NDArray[np.integer]) -> Fault:
        """Where the run first goes astray, given the rows that end up `wrong`.

        A generated token never changes. But a damaged layer may spoil a signal long after it was computed, and a
        patch may spoil one just for a while, so there the layers are searched.
        """
        layout, depth, vertices = self.model.layout, self.model.transformer.depth, self.vertices[wrong]
        if layout.protocol.generated_tokens:
            ends = due(layout, vertices)
        else:
            ends = np.where(wrong < self.signals, layout.last_read(vertices, depth), depth)
        row = int(wrong[ends.argmin()])
        fault = Fault(int(ends.min()), row, int(self.actual[row]))
        return fault if layout.protocol.generated_tokens else self._earliest(fault)

    def _earliest(self, fault: Fault) -> Fault:
        """Reads all layers up to a known fault. If they are too many, it reads some, and closes in on the first."""
        layout, depth = self.model.layout, self.model.transformer.depth
        rows = np.flatnonzero((self.placed & (self.expected != UNKNOWN))[: self.signals])
        firsts, lasts = layout.layer(self.vertices[rows]), layout.last_read(self.vertices[rows], depth)
        most, start = max(READINGS_A_RUN // max(len(rows), 1), 3), 0
        while True:
            tried = np.unique(np.linspace(start, fault.moment, min(most, fault.moment - start + 1)).round().astype(int))
            when, which = np.nonzero((firsts <= tried[:, None]) & (tried[:, None] <= lasts))
            actual = self._read(rows[which], tried[when])[0]
            for k in np.flatnonzero(actual != self.expected[rows[which]])[:1]:
                fault = Fault(int(tried[when[k]]), int(rows[which[k]]), int(actual[k]))
            start = int(tried[tried < fault.moment].max(initial=start - 1)) + 1
            if start == fault.moment:
                return fault

    def entry(self, row: int) -> Entry:
        layout, output = self.model.layout, row - self.signals if row >= self.signals else None
        return Entry(
            row,
            layout.signal_name(row) if output is None else self.output_names[output],
            "" if self._gates[row] == UNKNOWN else Op(self._gates[row]).name,
            int(self.vertices[row]),
            bool(self.negated[row]),
            output,
            _bit(self.expected[row]),
            _bit(self.actual[row]),
            first=self.fault is not None and row == self.fault.row,
        )

    def entries(self, vertices: list[int]) -> list[Entry]:
        """Those that live in some vertices."""
        return [self.entry(row) for row in np.flatnonzero(self.placed & np.isin(self.vertices, vertices)).tolist()]

    def _place(self, vertex: int, moment: int) -> str:
        return f"token {self.model.layout.position(vertex)}, {unit(self.model.layout)} {moment}"

    @property
    def disagreement(self) -> str | None:
        first, fault = self.first, self.fault
        if first is None or fault is None:
            return None
        return (
            f"{'signal' if first.output is None else 'output'} {first.name} "
            f"({self._place(first.vertex, fault.moment)}) "
            f"is {'still pending' if fault.actual == UNKNOWN else fault.actual}, not {first.expected}"
        )


def _bit(value: int) -> int | None:
    return None if value == UNKNOWN else int(value)
