"""A circuit as lookup tables of at most K inputs: any circuit by a search for cuts, or small covers one for one."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Circuit, Cover, Op
from circuits.rewrite.cubes import irredundant_cubes
from circuits.rewrite.priority_cuts import choose_cuts, truth_tables
from circuits.rewrite.two_input import TwoInput, to_two_input


@dataclass(frozen=True, eq=False)
class Tables:
    """The vertices are the source's inputs and then the tables, level by level. A table of no leaves is a constant."""

    source: Circuit
    origin: NDArray[np.int32]  # (vertices,): the source vertex that each was made for
    leaves: NDArray[np.int32]  # (tables, K) vertices; spare columns repeat the first, and a constant has itself
    widths: NDArray[np.uint8]  # (tables,): the columns that are not spare
    truth: NDArray[np.bool_]  # (tables, 2^K); bit k of an entry's number is the value of leaf k
    levels: NDArray[np.int32]  # (vertices,)
    outputs: NDArray[np.int32]  # (outputs,) literals
    literals: NDArray[np.int32]  # (source vertices,): the literal equal to each, or −1 if there is none
    own: NDArray[np.bool_]  # (source vertices,): whether all its readers and no others read it from that vertex

    @property
    def inputs(self) -> int:
        return self.source.num_inputs

    @cached_property
    def circuit(self) -> Circuit:
        """The same vertices and outputs, with an irredundant cover for each table."""
        source, size = self.source, self.leaves.shape[1]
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


@dataclass(frozen=True, eq=False)
class CutTables(Tables):
    """Tables that were cut out of a graph. An output is a negated table only if the plain one is an output too."""

    graph: TwoInput
    roots: NDArray[np.int32]  # (vertices,): the literal of `graph` that each equals


def _smaller_cover(truth: NDArray[np.bool_]) -> Cover:
    """Of the true rows or of the false ones, whichever takes fewer literals and cubes."""
    covers = Cover(irredundant_cubes(truth)), Cover(irredundant_cubes(~truth), value=False)
    return min(covers, key=lambda cover: sum(1 + len(cube) - cube.count("-") for cube in cover.cubes))


def to_tables(circuit: Circuit, size: int, *, keep_all: bool = False, any_depth: bool = False) -> CutTables:
    """Tables of at most `size` leaves: in the fewest levels and then the fewest tables, or the fewest at `any_depth`.

    With `keep_all` each gate of the source, dead ones too, is a table's root.
    """
    graph = to_two_input(circuit, 2 if size % 3 else 3, keep_all)  # so that whole groups fill a table
    inputs, count = circuit.num_inputs, len(graph.ops)
    wanted = np.concatenate([graph.outputs, graph.literals]) if keep_all else graph.outputs
    mapping = choose_cuts(graph, size, wanted >> 1, any_depth)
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

    return CutTables(
        circuit,
        origin=graph.origin[nodes],
        graph=graph,
        roots=(2 * nodes + negated[nodes]).astype(np.int32),
        leaves=vertex_of[leaves],
        widths=widths,
        truth=truth,
        levels=mapping.levels[nodes],
        outputs=moved(graph.outputs),
        literals=moved(graph.literals),
        own=graph.own & (vertex_of[graph.literals >> 1] >= 0) & ~inside[graph.literals >> 1],
    )


def as_tables(circuit: Circuit, size: int) -> Tables:
    """A table for each cover of a circuit that has only constants and covers, of at most `size` fan-ins.

    Buffers and inverters are folded into their readers, and equal tables are merged.
    """
    inputs, rows = circuit.num_inputs, np.arange(1 << size)
    entries = cache(lambda cover: _entries(cover, rows))
    literals, levels, origin = list(range(0, 2 * inputs, 2)), [0] * inputs, list(range(inputs))
    made: dict[tuple[tuple[int, ...], bytes], int] = {}  # by leaves and entries, a vertex
    for vertex in range(inputs, len(circuit.ops)):
        args = [literals[fanin >> 1] ^ (fanin & 1) for fanin in circuit.fanins[circuit.wires(vertex)].tolist()]
        cover = circuit.covers[circuit.params[vertex]] if args else Cover(("",), bool(circuit.ops[vertex] == Op.TRUE))
        truth = entries(cover)[rows ^ sum((arg & 1) << k for k, arg in enumerate(args))]
        if len(args) == 1 and truth[0] != truth[1]:
            literals.append(args[0] & -2 | int(truth[0]))
            continue
        cut = tuple(arg >> 1 for arg in args)
        literals.append(2 * made.setdefault((cut, truth.tobytes()), len(origin)))
        if literals[-1] == 2 * len(origin):
            origin.append(vertex)
            levels.append(max((levels[leaf] + 1 for leaf in cut), default=0))

    by_level = np.argsort(levels, kind="stable")
    moved, tables = np.argsort(by_level).astype(np.int32), by_level[inputs:] - inputs
    padded = [(cut + (cut[:1] or (table,)) * size)[:size] for (cut, _), table in made.items()]
    leaves = moved[np.array(padded, dtype=np.int32).reshape(-1, size)[tables]]
    widths = np.array([len(cut) for cut, _ in made], dtype=np.uint8)[tables]
    truth = np.frombuffer(b"".join(table for _, table in made), dtype=bool).reshape(-1, len(rows))[tables]
    used = np.arange(size) < widths[:, None]
    order, truth = _in_standard_order(truth, used)
    leaves = np.take_along_axis(leaves, order, axis=1)
    signals = np.array(literals, dtype=np.int32)
    signals = 2 * moved[signals >> 1] + (signals & 1)
    return Tables(
        circuit,
        origin=np.array(origin, dtype=np.int32)[by_level],
        leaves=np.where(used, leaves, leaves[:, :1]),
        widths=widths,
        truth=truth,
        levels=np.array(levels, dtype=np.int32)[by_level],
        outputs=signals[circuit.outputs >> 1] ^ (circuit.outputs & 1),
        literals=signals,
        own=np.isin(np.arange(len(signals)), origin),
    )


def _entries(cover: Cover, rows: NDArray[np.integer]) -> NDArray[np.bool_]:
    matched = np.zeros(len(rows), dtype=bool)
    for cube in cover.cubes:
        cared, ones = (sum(1 << k for k, symbol in enumerate(cube) if symbol in symbols) for symbols in ("01", "1"))
        matched |= rows & cared == ones
    return matched == cover.value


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
