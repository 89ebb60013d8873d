"""`recurrent`: the layer of `chain`, with a position table that repeats and heads that see one period.

Each place in the period has one address, so a head meets every address just once. A latch shares its place with its
next state: until that is generated, its readers see the old value, and afterwards they would see the new one. So the
next states are ordered with each before those whose latches it reads. A shift register is written from its far end.
Where latches read each other in a ring, one next state is worked out among the tables, and copied to its place.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from circuits import Circuit
from circuits.rewrite import Tables
from pausecomp.core.transformer import Transformer
from pausecomp.lowering.circuit.lookup import ChainDesign
from pausecomp.lowering.circuit.vertices import TableVertices, in_steps, plain_tables
from pausecomp.models.layouts.recurrent import RecurrentLayout
from pausecomp.models.protocol import Numbers


def arrange_cycle(source: Circuit, tables: Tables) -> TableVertices:
    plain, latches = plain_tables(source, tables), len(source.latches)
    wiring, shown = plain.wiring, len(source.outputs) - latches
    following = wiring.outputs[shown:] >> 1
    uses = np.bincount(np.append(wiring.wires, wiring.outputs) >> 1, minlength=wiring.vertices)
    is_table = following >= wiring.inputs
    # Such a table can be the next state's own token. Any other next state is a copy.
    is_alone = is_table & (uses[following] == 1) & (wiring.outputs[shown:] & 1 == 0)
    reader, column = np.nonzero((is_alone | ~is_table)[:, None] & (plain.leaves[following] < wiring.inputs))
    read = plain.leaves[following[reader], column] - (wiring.inputs - latches)
    reader, read = reader[read >= 0], read[read >= 0]

    graph: nx.DiGraph = nx.DiGraph()
    graph.add_nodes_from(reversed(range(latches)))
    graph.add_edges_from(zip(reader.tolist(), read.tolist(), strict=True))
    order = np.array(list(nx.dfs_postorder_nodes(graph))[::-1], dtype=np.int64)
    place, is_late = order.argsort(), np.zeros(latches, dtype=bool)
    is_late[reader[place[read] < place[reader]]] = True

    plain = _with_copies(plain, shown + np.flatnonzero(is_late & ~is_table))
    early = np.setdiff1d(plain.wiring.outputs[shown:][is_late | ~is_alone] >> 1, wiring.outputs[:shown] >> 1)
    turns = np.append(np.arange(shown), shown + order)
    steps = in_steps(replace(plain, wiring=replace(plain.wiring, outputs=plain.wiring.outputs[turns])), early)
    in_port_order = replace(steps.wiring, outputs=steps.wiring.outputs[turns.argsort()])
    initial = np.array([latch.initial for latch in source.latches], dtype=bool)
    return replace(steps, wiring=RecurrentLayout.of(in_port_order, initial=initial))


def _with_copies(plain: TableVertices, outputs: Numbers) -> TableVertices:
    """Each of these outputs, which are latches, is taken from a new table that copies its latch."""
    wiring, literals = plain.wiring, plain.wiring.outputs.copy()
    latches = literals[outputs] >> 1
    literals[outputs] += 2 * (wiring.vertices + np.arange(len(outputs)) - latches)
    wiring = replace(
        wiring,
        offsets=np.append(wiring.offsets, len(wiring.wires) + 1 + np.arange(len(outputs))),
        wires=np.append(wiring.wires, 2 * latches),
        levels=np.append(wiring.levels, np.ones_like(latches)),
        origin=np.append(wiring.origin, wiring.origin[latches]),
        outputs=literals,
    )
    return TableVertices(wiring, *(np.vstack([rows, rows[latches]]) for rows in (plain.leaves, plain.truth)))


class RecurrentDesign(ChainDesign):
    arrange = arrange_cycle

    @cached_property
    def layout(self) -> RecurrentLayout:
        assert isinstance(self.vertices.wiring, RecurrentLayout)
        return self.vertices.wiring

    def _transformer(self, *parts: Any, **filling: Any) -> Transformer:
        layout = self.layout
        transformer = super()._transformer(*parts, **filling, periodic=True, turn=(layout.latches, layout.given))
        for head in transformer.each_layer()[0].each_head():
            head.window = layout.period
        return transformer
