"""A circuit's rewritten forms, each made once however many layouts and formats ask for it."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from circuits import Circuit
from circuits.rewrite import Tables, Thresholds, to_tables, to_thresholds
from circuits.rewrite.expander import Fits
from pausecomp.basics.options import Options
from pausecomp.lowering.circuit.vertices import ThresholdVertices, arrange_thresholds
from pausecomp.models.layouts import NOWHERE

T = TypeVar("T")


class Rewrites:
    def __init__(self, circuit: Circuit, tables: Tables | None = None) -> None:
        """The circuit's `tables`, if it comes with any, are taken as they are."""
        self.circuit, self._tables = circuit, tables
        self._made: dict[Hashable, Any] = {}
        self._fitted: dict[Hashable, list[tuple[dict[tuple[tuple[int, ...], int], bool], ThresholdVertices]]] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def tables(self, options: Options) -> Tables:
        size, keep_all, any_depth = options.table_inputs, options.keep_all, options.traits.any_depth
        assert size is not None
        mapped = partial(to_tables, self.circuit, size, keep_all=keep_all, any_depth=any_depth)
        return self._tables or self.once(("tables", size, keep_all, any_depth), mapped)

    def thresholds(self, options: Options, fits: Fits) -> ThresholdVertices:
        """Only the lowering `fit` asks `fits`. Its result serves every other `fits` that gives the same answers."""
        lowering = options.circuit_lowering
        earlier = self._fitted.setdefault((lowering, options.table_inputs, options.keep_all), [])
        for answers, vertices in earlier:
            if all(fits(*gate) == answer for gate, answer in answers.items()):
                return vertices
        asked: dict[tuple[tuple[int, ...], int], bool] = {}

        def noted(weights: tuple[int, ...], threshold: int) -> bool:
            return asked.setdefault((weights, threshold), fits(weights, threshold))

        tables = None if options.table_inputs is None else self.tables(options)
        lowered = to_thresholds(
            self.circuit if tables is None else tables.circuit,
            xor="tree" if lowering == "plain" else "levels",
            fits=noted if lowering == "fit" else None,
            keep_all=options.keep_all,
        )
        earlier.append((asked, arrange_thresholds(self.circuit, _through(tables, lowered) if tables else lowered)))
        return earlier[-1][1]

    def name_of(self, signal: int) -> str:
        """What a user knows a signal by."""
        circuit = self.circuit
        driven = (circuit.output_names[k] for k in np.flatnonzero(circuit.outputs >> 1 == signal))
        return circuit.names[signal] or next(driven, circuit.label(signal))


def _through(tables: Tables, lowered: Thresholds) -> Thresholds:
    """Thresholds that were made from tables, as they relate to the tables' source."""
    table = tables.literals >> 1
    literals = np.where(tables.literals == NOWHERE, NOWHERE, lowered.literals[table] ^ (tables.literals & 1))
    return Thresholds(lowered.circuit, literals, tables.own & lowered.own[table], tables.origin[lowered.origin])
