"""Joins trees of two-input ANDs into wide ones again, so that hashing can meet the gates that they were made from.

Only the associativity of AND is used, so the result is the same function whatever it is told about the source.
The circuit has no thresholds and no covers.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op
from pausecomp.basics.limits import checkpoint

_AND, _BUF = int(Op.AND), int(Op.BUF)


def regrouped(fine: Circuit, source: Circuit, nodes: NDArray[np.integer]) -> Circuit:
    """`fine` with the source's wide gates and covers as ANDs of ANDs. `nodes` has the vertex of each of its signals."""
    wide = np.isin(source.ops, [Op.AND, Op.NAND, Op.OR, Op.NOR, Op.COVER]) & (np.diff(source.offsets) > 2)
    vertices = np.flatnonzero(wide)[::-1]  # so that of two gates with one node, the first counts
    vertex_at = dict(zip(nodes[vertices].tolist(), vertices.tolist(), strict=True))
    if not vertex_at:
        return fine
    ops, offsets, fanins = fine.ops.tolist(), fine.offsets.tolist(), fine.fanins.tolist()
    gates: list[tuple[int, list[int], str]] = []
    image: list[int] = []

    def add(op: int, literals: list[int], name: str = "") -> int:
        gates.append((op, literals, name))
        return 2 * len(gates) - 2

    def joined(node: int, leaves: set[int], levels: int, name: str = "") -> int:
        """A new gate for the AND at a node. Where it reads the negation of a further tree, that is joined too."""
        literals, stack, seen = [], [2 * node], {2 * node}
        while stack:
            literal = stack.pop()
            at = literal >> 1
            if at in leaves or ops[at] not in (_AND, _BUF) or (literal & 1 and levels == 1):
                literals.append(image[at] ^ literal & 1)
            elif literal & 1:
                literals.append(joined(at, leaves, levels - (ops[node] == _AND)) ^ 1)
            else:
                stack += (unseen := {*fanins[offsets[at] : offsets[at + 1]]} - seen)
                seen |= unseen
        return add(_AND, literals, name)

    for node, (op, name) in enumerate(zip(ops, fine.names, strict=True)):
        leaves = set(nodes[source.fanins[source.wires(vertex_at[node])] >> 1].tolist()) if node in vertex_at else {node}
        if op in (_AND, _BUF) and node not in leaves:
            checkpoint()
            image.append(joined(node, leaves, 2, name))
        else:
            image.append(add(op, [image[x >> 1] ^ x & 1 for x in fanins[offsets[node] : offsets[node + 1]]], name))
    wires = np.array([literal for _, literals, _ in gates for literal in literals], dtype=np.int32)
    return replace(
        fine,
        ops=np.array([op for op, _, _ in gates], dtype=np.uint8),
        offsets=np.cumsum([0, *(len(literals) for _, literals, _ in gates)]),
        fanins=wires,
        weights=np.ones(len(wires), dtype=np.int64),
        params=np.zeros(len(gates), dtype=np.int64),
        names=tuple(name for _, _, name in gates),
        outputs=np.array(image, dtype=np.int32)[fine.outputs >> 1] ^ fine.outputs & 1,
    )
