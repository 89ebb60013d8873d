"""Threshold gates and tables in the one form that a ReLU network computes in a layer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from circuits.rewrite import disjoint_cubes
from pausecomp.lowering.circuit.vertices import TableVertices, ThresholdVertices
from pausecomp.models.layouts import NOWHERE, Wiring
from pausecomp.models.protocol import Numbers


@dataclass(frozen=True, eq=False)
class VertexTerms:
    """A *term* is a test [Σ weight × literal < threshold]. At most one of a vertex's terms holds at a time.

    A vertex is its `default` until one does, and then the opposite. Terms and their reads come in any order.
    """

    wiring: Wiring
    default: NDArray[np.bool_]  # (vertices,)
    vertex: Numbers  # (terms,)
    threshold: Numbers  # (terms,)
    term: Numbers  # (reads,)
    literal: Numbers  # (reads,)
    weight: Numbers  # (reads,)

    @cached_property
    def totals(self) -> NDArray:
        """(terms,): the weight of all that each reads."""
        return np.bincount(self.term, self.weight, len(self.vertex))

    @cached_property
    def extremes(self) -> tuple[int, int, int]:
        """The largest threshold, weight and total."""
        threshold, weight, total = (int(part.max(initial=1)) for part in (self.threshold, self.weight, self.totals))
        return threshold, weight, total

    def needed(self) -> "VertexTerms":
        """Without the gates that no output depends on."""
        wiring, kept = self.wiring, _needed(self.wiring)
        if kept.all():
            return self
        fanins, number = np.diff(wiring.offsets), np.cumsum(kept) - 1
        terms = kept[self.vertex]
        reads, has_place = terms[self.term], (wiring.signals != NOWHERE) & kept[wiring.signals >> 1]

        def moved(literals: Numbers) -> Numbers:
            return 2 * number[literals >> 1] + (literals & 1)

        smaller = replace(
            wiring,
            signals=np.where(has_place, moved(wiring.signals), NOWHERE),
            own=wiring.own & has_place,
            offsets=np.concatenate([[0], np.cumsum(fanins[kept])]),
            wires=moved(wiring.wires[np.repeat(kept, fanins)]),
            levels=wiring.levels[kept],
            origin=wiring.origin[kept],
            twinned=number[wiring.twinned],
            outputs=number[wiring.outputs],
        )
        by_term = number[self.vertex[terms]], self.threshold[terms]
        by_read = (np.cumsum(terms) - 1)[self.term[reads]], moved(self.literal[reads]), self.weight[reads]
        return VertexTerms(smaller, self.default[kept], *by_term, *by_read)

    def negating(self, flipped: NDArray[np.bool_]) -> "VertexTerms":
        """With some vertices, none of them an input or an output, holding their negations."""
        wiring = self.wiring
        signals = np.where(wiring.signals == NOWHERE, NOWHERE, wiring.signals ^ flipped[wiring.signals >> 1])
        wiring = replace(wiring, signals=signals, wires=wiring.wires ^ flipped[wiring.wires >> 1])
        literal = self.literal ^ flipped[self.literal >> 1]
        return replace(self, wiring=wiring, default=self.default ^ flipped, literal=literal)


def of_thresholds(vertices: ThresholdVertices) -> VertexTerms:
    fanins = np.diff(vertices.wiring.offsets)
    gates = np.flatnonzero(fanins)
    by_read = np.repeat(np.arange(len(gates)), fanins[gates]), vertices.wiring.wires, vertices.weights
    return VertexTerms(vertices.wiring, vertices.below ^ (fanins > 0), gates, vertices.thresholds[gates], *by_read)


def of_tables(vertices: TableVertices) -> VertexTerms:
    """A term for each cube of a disjoint cover, of the true entries or the false: none of its literals is wrong."""
    wiring, widths = vertices.wiring, np.diff(vertices.wiring.offsets)
    default, tables = vertices.truth[:, 0].copy(), np.flatnonzero(widths)
    described = np.column_stack([np.packbits(vertices.truth[tables], axis=1), widths[tables]])
    _, function_of, counts = np.unique(described, axis=0, return_inverse=True, return_counts=True)
    owners, terms, literals, count = [tables[:0]], [tables[:0]], [tables[:0]], 0
    for alike in np.split(tables[np.argsort(function_of.reshape(-1), kind="stable")], np.cumsum(counts))[:-1]:
        width = int(widths[alike[0]])
        truth = vertices.truth[alike[0], : 1 << width]
        true, false = disjoint_cubes(truth), disjoint_cubes(~truth)
        default[alike] = len(false) < len(true)
        symbols = np.array([list(cube) for cube in min(true, false, key=len)], dtype=str).reshape(-1, width)
        cube, leaf = np.nonzero(symbols != "-")
        owners.append(np.repeat(alike, len(symbols)))
        terms.append((count + len(symbols) * np.arange(len(alike))[:, None] + cube).ravel())
        literals.append((2 * vertices.leaves[alike][:, leaf] + (symbols[cube, leaf] == "1")).ravel())
        count += len(owners[-1])
    vertex, term, literal = (np.concatenate(parts) for parts in (owners, terms, literals))
    return VertexTerms(wiring, default, vertex, np.ones_like(vertex), term, literal, np.ones_like(term))


def _needed(wiring: Wiring) -> NDArray[np.bool_]:
    marks = np.arange(wiring.vertices) < wiring.inputs
    marks[wiring.outputs] = marks[wiring.twinned] = True
    needed, offsets, sources = marks.tolist(), wiring.offsets.tolist(), (wiring.wires >> 1).tolist()
    for vertex in reversed(range(wiring.inputs, wiring.vertices)):
        if needed[vertex]:
            for source in sources[offsets[vertex] : offsets[vertex + 1]]:
                needed[source] = True
    return np.array(needed, dtype=bool)
