"""Merges trees of ORs, of ANDs and of XORs into single gates, for targets whose gates have any fan-in.

An AND is the negation of an OR of negations, so there are two kinds. A gate can *absorb* a fan-in of its own kind, by
reading that one's fan-ins: (a ∨ b) ∨ c becomes a ∨ b ∨ c. If the fan-in has no other reader, that saves a gate and a
wire. Otherwise it costs wires, and is done only where it saves a level that counts.
"""

import heapq
import math
from collections import Counter

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Op
from circuits.rewrite.basic import expand
from circuits.rewrite.thresholds import AS_OR
from pausecomp.basics.limits import check_limit

# By gate: its kind, and whether the fan-ins and the result are negated when it is written as that.
_AS_KIND: dict[int, tuple[Op, int, int]] = {op: (Op.OR, *signs) for op, signs in AS_OR.items()} | {
    Op.FALSE: (Op.OR, 0, 0),
    Op.TRUE: (Op.OR, 0, 1),
    Op.BUF: (Op.OR, 0, 0),
    Op.NOT: (Op.OR, 0, 1),
    Op.XOR: (Op.XOR, 0, 0),
    Op.XNOR: (Op.XOR, 0, 1),
    Op.THRESHOLD: (Op.THRESHOLD, 0, 0),
}


def merge_trees(circuit: Circuit, *, for_depth: bool) -> Circuit:
    """The same function, without the gates that no output needs. Only the ports keep their names."""
    forest = _Forest(expand(circuit, [Op.COVER]))
    inputs, ports = circuit.num_inputs, [literal >> 1 for literal in forest.outputs]
    depth = max((forest.levels[vertex] for vertex in ports), default=0) if for_depth else math.inf
    required = dict.fromkeys(ports, depth)  # by gate that stays, the highest level that it may have
    merged, wires = {}, 0
    for vertex in reversed(range(inputs, len(forest.kinds))):
        if vertex in required:
            merged[vertex] = forest.leaves(vertex, required[vertex])
            wires += len(merged[vertex][0])
            check_limit("gates", wires, f"{circuit.name} with its trees merged")
            for literal in merged[vertex][0]:
                required[literal >> 1] = min(required.get(literal >> 1, depth), required[vertex] - 1)

    target = Assembler(circuit.name)
    image = {vertex: target.input(name) for vertex, name in enumerate(circuit.input_names)}
    for vertex, (leaves, negated) in reversed(merged.items()):
        fanins = [image[literal >> 1] ^ (literal & 1) for literal in leaves]
        if forest.kinds[vertex] == Op.THRESHOLD:
            weights = forest.source.weights[forest.source.wires(vertex)].tolist()
            image[vertex] = target.threshold(fanins, weights, int(forest.source.params[vertex]))
        else:
            image[vertex] = target.gate(forest.kinds[vertex] if fanins else Op.FALSE, fanins) ^ negated
    for name, literal in zip(circuit.output_names, forest.outputs, strict=True):
        target.output(name, image[literal >> 1] ^ (literal & 1))
    return target.build()


class _Forest:
    """A circuit as ORs, XORs and thresholds, with buffers and inverters folded into the edges."""

    def __init__(self, source: Circuit) -> None:
        inputs, fanins, offsets = source.num_inputs, source.fanins.tolist(), source.offsets.tolist()
        self.source, self.kinds = source, [Op.INPUT] * inputs
        self._fanins: list[list[int]] = [[]] * inputs
        self.levels = [0] * inputs  # the least that absorbing can give
        literals = list(range(0, 2 * inputs, 2))
        for vertex, op in enumerate(source.ops[inputs:].tolist(), inputs):
            kind, flip, negated = _AS_KIND[op]
            args = [
                literals[fanin >> 1] ^ (fanin & 1) ^ flip for fanin in fanins[offsets[vertex] : offsets[vertex + 1]]
            ]
            is_folded = len(args) == 1 and kind != Op.THRESHOLD
            literals.append((args[0] if is_folded else 2 * vertex) ^ negated)
            self.kinds.append(kind)
            self._fanins.append([] if is_folded else args)
            self.levels.append(max((self.levels[arg >> 1] + (not self._fits(kind, arg)) for arg in args), default=0))
        self.outputs = [literals[literal >> 1] ^ (literal & 1) for literal in source.outputs.tolist()]
        self._readers = Counter(literal >> 1 for args in (*self._fanins, self.outputs) for literal in args)

    def _fits(self, kind: Op, literal: int) -> bool:
        """Whether a gate of this kind can absorb the literal."""
        return kind == self.kinds[literal >> 1] and (kind == Op.XOR or (kind == Op.OR and not literal & 1))

    def leaves(self, vertex: int, required: float) -> tuple[list[int], int]:
        """What a gate reads once it has absorbed all that it should, and 1 if that negates it."""
        kind, negated = self.kinds[vertex], 0
        if kind == Op.THRESHOLD:
            return self._fanins[vertex], 0
        leaves: list[int] = []
        latest = sorted(-literal for literal in self._fanins[vertex])  # a heap, so that repeats come up together
        while latest:
            literal, times = -heapq.heappop(latest), 1
            while latest and latest[0] == -literal:
                heapq.heappop(latest)
                times += 1
            if kind == Op.XOR and times % 2 == 0:
                continue
            gate = literal >> 1
            if self._fits(kind, literal) and (self._readers[gate] == 1 or self.levels[gate] >= required):
                negated ^= literal & 1
                for fanin in self._fanins[gate]:
                    heapq.heappush(latest, -fanin)
            else:
                leaves.append(literal)
        return leaves[::-1], negated
