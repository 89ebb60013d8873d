"""Edits as timelines of their own, whose shapes are laid over a token's state after each step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.engines.probes import Edit
from pausecomp.engines.replay.calculator import to_numpy
from pausecomp.engines.replay.states import StateShape

Event = tuple[int, StateShape, list[int]]  # the time, the shape and its literals


@dataclass(frozen=True)
class Timing:
    """Counts time in steps. A step is a layer, or if layers are `split`, its attention or its network."""

    layers: int  # stored ones
    depth: int
    split: bool

    @property
    def steps(self) -> int:
        return self.layers << self.split

    @property
    def end(self) -> int:
        return self.depth << self.split

    def time(self, layer: Any, stage: str = "output") -> Any:
        return (layer << self.split) - (stage == "attention")

    def applies(self, edit: Edit, time: int) -> bool:
        in_attention = self.split and time % 2 == 1
        return (time + self.split) >> self.split in edit.layers and in_attention == (edit.stage == "attention")


class Patches:
    """A value that differs between the inputs of the batch becomes a choice, whose literals are further inputs."""

    def __init__(self, edits: Sequence[Edit], timing: Timing, length: int, first_node: int) -> None:
        self.inputs: list[NDArray[np.bool_]] = []  # for each further input, its value across the batch
        self.of_position = np.full(length if edits else 0, -1, dtype=np.int32)
        self._edits, self._timing, self._first_node = edits, timing, first_node
        self._values = [to_numpy(edit.value) for edit in edits]
        self._cells: dict[tuple[int, int], tuple[tuple[Any, ...], list[int]]] = {}
        applied = defaultdict(list)
        for number, edit in enumerate(edits):
            positions = range(length) if edit.positions is None else edit.positions.tolist()
            for position, slot in zip(positions, cycle(_first_alike(self._values[number]))):
                applied[position].append((number, slot))
        known: dict[tuple[tuple[int, int], ...], int] = {}
        for position, cells in applied.items():
            self.of_position[position] = known.setdefault(tuple(cells), len(known))
        self.timelines = [self._timeline(cells) for cells in known]

    def _timeline(self, cells: Sequence[tuple[int, int]]) -> list[Event]:
        """A state repeats with the loop, so where an edit starts or stops, each step of one loop needs an event."""
        timing, layers = self._timing, [self._edits[number].layers for number, _ in cells]
        edges = {0} | {max(timing.time(edge) - timing.split, 0) for span in layers for edge in (span.start, span.stop)}
        times = sorted({time for edge in edges for time in range(edge, min(edge + timing.steps, timing.end) + 1)})
        applying = [tuple(cell for cell in cells if timing.applies(self._edits[cell[0]], time)) for time in times]
        overlays = {some: self._overlay(some) for some in dict.fromkeys(applying)}
        return [(time, *overlays[some]) for time, some in zip(times, applying, strict=True)]

    def _overlay(self, cells: Sequence[tuple[int, int]]) -> tuple[StateShape, list[int]]:
        latest = {self._edits[edit].channel: self._cell(edit, slot) for edit, slot in cells}
        constants = tuple((channel, table[0]) for channel, (table, literals) in latest.items() if not literals)
        varying = [(channel, table) for channel, (table, literals) in latest.items() if literals]
        sizes = tuple(len(table) for _, table in varying)
        shape = StateShape(constants, sizes, tuple((channel, k, table) for k, (channel, table) in enumerate(varying)))
        return shape, [literal for _, literals in latest.values() for literal in literals]

    def _cell(self, edit: int, slot: int) -> tuple[tuple[Any, ...], list[int]]:
        """The distinct values that an edit writes at one position, and a literal for each but the first."""
        if (edit, slot) not in self._cells:
            values = self._values[edit][:, slot]
            distinct, first = sorted(set(values.tolist())), self._first_node + len(self.inputs)
            self.inputs += [values == number for number in distinct[1:]]
            self._cells[edit, slot] = tuple(distinct), list(range(2 * first, 2 * (first + len(distinct) - 1), 2))
        return self._cells[edit, slot]


def _first_alike(values: NDArray) -> list[int]:
    """For each column, the first that is equal to it. Positions that are given the same values can share a timeline."""
    if values.shape[1] < 2:
        return [0]
    columns = np.ascontiguousarray(values.T)
    _, first, which = np.unique(columns.view(f"V{columns[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return first[which].tolist()
