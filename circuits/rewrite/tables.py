"""Any circuit as lookup tables of at most K inputs, in as few levels as the search finds, and then few tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Circuit, Cover, Op
from circuits.rewrite.cubes import irredundant_cubes
from circuits.rewrite.priority_cuts import choose_cuts, truth_tables
from circuits.rewrite.two_input import TwoInput, to_two_input


@dataclass(frozen=True, eq=False)
class Tables:
    """The vertices are the source's inputs and then the tables, level by level. A table of no leaves is a constant."""

    graph: TwoInput  # what the tables cover
    roots: NDArray[np.int32]  # (vertices,): the literal of `graph` that each equals
    leaves: NDArray[np.int32]  # (tables, K) vertices; spare columns repeat the first, and a constant has itself
    widths: NDArray[np.uint8]  # (tables,): the columns that are not spare
    truth: NDArray[np.bool_]  # (tables, 2^K); bit k of an entry's number is the value of leaf k
    levels: NDArray[np.int32]  # (vertices,)
    outputs: NDArray[np.int32]  # (outputs,) literals; of a table, negated only if the plain one is an output too
    literals: NDArray[np.int32]  # (source vertices,): the literal equal to each, or −1 if there is none
    own: NDArray[np.bool_]  # (source vertices,): whether all its readers and no others read it from that vertex

    @property
    def inputs(self) -> int:
        return self.graph.source.num_inputs

    @property
    def origin(self) -> NDArray[np.int32]:
        """(vertices,): the source vertex that each was made for."""
        return self.graph.origin[self.roots >> 1]

    @cached_property
    def circuit(self) -> Circuit:
        """The same vertices and outputs, with an irredundant cover for each table."""
        source, size = self.graph.source, self.leaves.shape[1]
        described = np.column_stack([np.packbits(self.truth, axis=1), self.widths])
        _, examples, cover_of = np.unique(described, axis=0, return_index=True, return_inverse=True)
        fanins = 2 * self.leaves[np.arange(size) < self.widths[:, None]]
        names = [*source.input_names, *[""] * len(self.leaves)]
        for vertex in np.flatnonzero((self.literals >= 2 * self.inputs) & (self.literals & 1 == 0)).tolist():
            table = self.literals[vertex] >> 1
            names[table] = names[table] or source.names[vertex]
        return Circuit(
            name=source.name,
            ops=np.repeat(np.array([Op.INPUT, Op.COVER], dtype=np.uint8), [self.inputs, len(self.leaves)]),
            offsets=np.concatenate([np.zeros(self.inputs + 1, dtype=np.int64), np.cumsum(self.widths, dtype=np.int64)]),
            fanins=fanins,
            weights=np.ones(len(fanins), dtype=np.int64),
            params=np.concatenate([np.zeros(self.inputs, dtype=np.int64), cover_of.reshape(-1)]),
            covers=tuple(_smaller_cover(self.truth[table, : 1 << int(self.widths[table])]) for table in examples),
            names=tuple(names),
            outputs=self.outputs,
            output_names=source.output_names,
        )


def _smaller_cover(truth: NDArray[np.bool_]) -> Cover:
    """Of the true rows or of the false ones, whichever takes fewer literals and cubes."""
    covers = Cover(irredundant_cubes(truth)), Cover(irredundant_cubes(~truth), value=False)
    return min(covers, key=lambda cover: sum(1 + len(cube) - cube.count("-") for cube in cover.cubes))


def to_tables(circuit: Circuit, size: int, *, keep_all: bool = False) -> Tables:
    """Tables of at most `size` leaves. With `keep_all` each gate of the source, dead ones too, is a table's root."""
    graph = to_two_input(circuit, 2 if size % 3 else 3, keep_all)  # so that whole groups fill a table
    inputs, count = circuit.num_inputs, len(graph.ops)
    wanted = np.concatenate([graph.outputs, graph.literals]) if keep_all else graph.outputs
    mapping = choose_cuts(graph, size, wanted >> 1)
    tables = inputs + np.flatnonzero(mapping.readers[inputs:])
    tables = tables[np.argsort(mapping.levels[tables], kind="stable")]
    nodes = np.concatenate([np.arange(inputs), tables])
    vertex_of = np.full(count, -1, dtype=np.int32)
    vertex_of[nodes] = np.arange(len(nodes))

    widths, leaves = mapping.widths[tables], mapping.leaves.reshape(count, size)[tables]
    used = np.arange(size) < widths[:, None]
    truth, inside = truth_tables(graph, mapping, tables)
    negated = _polarities(graph)
    negated_leaves = (negated[leaves] & used) @ (1 << np.arange(size))
    rows = np.arange(1 << size, dtype=np.uint8) ^ negated_leaves.astype(np.uint8)[:, None]
    order, truth = _in_standard_order(np.take_along_axis(truth, rows, axis=1) ^ negated[tables, None], used)
    leaves = np.take_along_axis(leaves, order, axis=1)
    leaves = np.where(used, leaves, np.where(widths > 0, leaves[:, 0], tables)[:, None])

    def moved(literals: NDArray[np.int32]) -> NDArray[np.int32]:
        vertices = vertex_of[literals >> 1]
        return np.where(vertices < 0, -1, 2 * vertices + (literals & 1 ^ negated[literals >> 1]))

    return Tables(
        graph,
        roots=(2 * nodes + negated[nodes]).astype(np.int32),
        leaves=vertex_of[leaves],
        widths=widths,
        truth=truth,
        levels=mapping.levels[nodes],
        outputs=moved(graph.outputs),
        literals=moved(graph.literals),
        own=graph.own & (vertex_of[graph.literals >> 1] >= 0) & ~inside[graph.literals >> 1],
    )


def _in_standard_order(truth: NDArray[np.bool_], used: NDArray[np.bool_]) -> tuple[NDArray, NDArray[np.bool_]]:
    """An order for each table's leaves, and the tables in that order. Most that differed only in it become equal.

    Leaves are ranked by how often they decide the entry, and then by the true entries in which they are 1. Tracing a
    model takes time for each distinct table.
    """
    size, rows = used.shape[1], np.arange(truth.shape[1], dtype=np.uint8)
    bits = rows >> np.arange(size, dtype=np.uint8)[:, None] & 1
    ranks = [(truth != truth[:, rows ^ 1 << k]).sum(1) << size | truth[:, bits[k] == 1].sum(1) for k in range(size)]
    order = np.lexsort([np.stack(ranks, axis=1), ~used])
    return order, np.take_along_axis(truth, (1 << order).astype(np.uint8) @ bits, axis=1)


def _polarities(graph: TwoInput) -> NDArray[np.bool_]:
    """By node, whether a table holds its negation. It holds the first source signal there, unless outputs differ."""
    negated = np.zeros(len(graph.ops), dtype=bool)
    nodes, firsts = np.unique(graph.literals >> 1, return_index=True)
    negated[nodes] = graph.literals[firsts] & 1
    needed = np.zeros((len(graph.ops), 2), dtype=bool)
    needed.reshape(-1)[graph.outputs] = True
    only_one = (needed.sum(1) == 1) & (graph.ops != Op.INPUT)
    return np.where(only_one, needed[:, 1], negated)
