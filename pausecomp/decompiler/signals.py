"""Sets of inputs as the nodes of a growing threshold circuit. Equal gates are one node.

This shares no code with the rewrites that the lowering uses, so that a proof covers those.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import gcd
from typing import ClassVar

from circuits import Circuit, Op
from circuits.assembler import Assembler
from pausecomp.basics.errors import Unsupported

Gate = tuple[tuple[int, ...], tuple[int, ...], int]  # literals, their positive weights, and the threshold


class Signal(int):
    """A literal: 2 × node, plus 1 if negated. Node 0 is false, so the empty set is 0. `& | ^` combine the sets."""

    graph: ClassVar["Graph"]

    def __and__(self, other: int) -> "Signal":
        return self.graph.at_least((self, other), (1, 1), 2)

    def __or__(self, other: int) -> "Signal":
        return self.graph.at_least((self, other), (1, 1), 1)

    def __xor__(self, other: int) -> "Signal":
        a, b = int(self), int(other)
        if min(a, b) < 2 or a >> 1 == b >> 1:
            return type(self)(a ^ b)
        return (self | b) & (type(self)(a ^ 1) | (b ^ 1))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


class Graph:
    """Node 0 is false, the inputs follow, and then the gates, each after its arguments."""

    def __init__(self, inputs: int, most_gates: int) -> None:
        self.signal: type[Signal] = type("Signal", (Signal,), {"graph": self})
        self._first_gate, self._most_gates = 1 + inputs, most_gates
        self._gates: list[Gate] = []
        self._literals: dict[Gate, int] = {}
        self._at_zero = bytearray(b"\0\1" * self._first_gate)

    def at_zero(self, literal: int) -> bool:
        """The literal's value on the input of all zeros."""
        return bool(self._at_zero[literal])

    def at_least(self, literals: Iterable[int], weights: Iterable[int], threshold: int) -> Signal:
        """[Σ weight × literal ≥ threshold], for weights of either sign."""
        by_node: dict[int, int] = {}
        for literal, weight in zip(map(int, literals), weights, strict=True):
            if literal & 1:  # w·¬x = w − w·x
                literal, weight, threshold = literal - 1, -weight, threshold - weight
            by_node[literal] = by_node.get(literal, 0) + weight
        by_node.pop(0, None)
        kept, sizes = [], []
        for literal, weight in sorted(by_node.items()):
            if weight < 0:
                literal, weight, threshold = literal + 1, -weight, threshold - weight
            if weight:
                kept.append(literal)
                sizes.append(weight)
        if not 0 < threshold <= sum(sizes):
            return self.signal(threshold <= 0)
        if len(kept) == 1:
            return self.signal(kept[0])
        divisor = gcd(*sizes)
        gate = (tuple(kept), tuple([size // divisor for size in sizes]), -(-threshold // divisor))
        return self.signal(self._literals.get(gate) or self._add(gate))

    def _add(self, gate: Gate) -> int:
        if len(self._gates) >= self._most_gates:
            raise Unsupported("its tokens do not settle into a circuit of about its own size")
        literals, weights, threshold = gate
        value = sum([w for x, w in zip(literals, weights, strict=True) if self._at_zero[x]]) >= threshold
        literal = self._literals[gate] = len(self._at_zero)
        self._at_zero.extend((value, not value))
        self._gates.append(gate)
        return literal

    def circuit(
        self, name: str, inputs: Sequence[str], outputs: Sequence[tuple[str, int]], names: Mapping[int, tuple[str, int]]
    ) -> Circuit:
        """What the outputs depend on. A node in `names` is built as the literal that has the name."""
        needed = bytearray(self._first_gate + len(self._gates))
        for _, literal in outputs:
            needed[literal >> 1] = 1
        for node in reversed(range(self._first_gate, len(needed))):
            if needed[node]:
                for literal in self._gates[node - self._first_gate][0]:
                    needed[literal >> 1] = 1
        target = Assembler(name)
        made = [0, *map(target.input, inputs)] + [0] * len(self._gates)
        if needed[0]:
            made[0] = target.gate(Op.FALSE, ())
        for node, (literals, weights, threshold) in enumerate(self._gates, self._first_gate):
            if needed[node]:
                label, negated = names.get(node, ("", 0))
                fanins = [made[literal >> 1] ^ (literal & 1) for literal in literals]
                made[node] = _emit(target, fanins, weights, threshold, negated, label) ^ negated
        for label, literal in outputs:
            target.output(label, made[literal >> 1] ^ (literal & 1))
        return target.build()


def _emit(target: Assembler, fanins: list[int], weights: Sequence[int], threshold: int, negated: int, name: str) -> int:
    if threshold <= min(weights):
        return target.gate(Op.NOR if negated else Op.OR, fanins, name)
    if threshold > sum(weights) - min(weights):
        return target.gate(Op.NAND if negated else Op.AND, fanins, name)
    if negated:
        fanins, threshold = [fanin ^ 1 for fanin in fanins], sum(weights) - threshold + 1
    return target.threshold(fanins, weights, threshold, name)
