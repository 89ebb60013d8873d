"""Any circuit as two-input ANDs and XORs, the form that is covered with lookup tables."""

from array import array
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Circuit, Op
from circuits.rewrite.expander import Expander
from circuits.rewrite.normal import FALSE, NormalGate, Parity
from circuits.rewrite.thresholds import AS_OR
from pausecomp.basics.limits import check_limit, checkpoint, current

_AND, _XOR, _BUF = int(Op.AND), int(Op.XOR), int(Op.BUF)


@dataclass(frozen=True, eq=False)
class TwoInput:
    """The nodes are the source's inputs, one FALSE, and gates. A BUF stands for a signal that has to be kept."""

    source: Circuit
    ops: NDArray[np.uint8]  # (nodes,)
    left: NDArray[np.int32]  # (nodes,) literals; FALSE where there is no such fan-in
    right: NDArray[np.int32]
    literals: NDArray[np.int32]  # (source vertices,): the literal equal to each
    own: NDArray[np.bool_]  # (source vertices,): whether its node stands for no other gate
    origin: NDArray[np.int32]  # (nodes,): the source vertex that each was made for

    @property
    def outputs(self) -> NDArray[np.int32]:
        return self.literals[self.source.outputs >> 1] ^ (self.source.outputs & 1)

    @cached_property
    def circuit(self) -> Circuit:
        """The same, with a vertex for each node. It has the label of the first signal that is it or its negation."""
        names = [""] * len(self.ops)
        nodes, firsts = np.unique(self.literals >> 1, return_index=True)
        for node, vertex in zip(nodes.tolist(), firsts.tolist(), strict=True):
            names[node] = self.source.label(vertex)
        widths = np.select([self.ops == Op.BUF, self.ops > Op.BUF], [1, 2])
        fanins = np.stack([self.left, self.right], axis=1)[np.arange(2) < widths[:, None]]
        return Circuit(
            name=self.source.name,
            ops=self.ops,
            offsets=np.concatenate([[0], np.cumsum(widths)]),
            fanins=fanins,
            weights=np.ones(len(fanins), dtype=np.int64),
            params=np.zeros(len(widths), dtype=np.int64),
            covers=(),
            names=tuple(names),
            outputs=self.outputs,
            output_names=self.source.output_names,
        )


def to_two_input(circuit: Circuit, group: int, keep_all: bool) -> TwoInput:
    """A wide gate joins its fan-ins `group` at a time.

    Equal gates are merged and constants are propagated, except across the BUFs that `keep_all` adds.
    """
    nodes = _Nodes(circuit, group)
    expander = Expander(circuit, nodes.gate, lambda _, threshold: threshold == 1, "gates")
    literals = list(range(0, nodes.false, 2))
    made = [True] * len(literals)
    made_so_far = array("i", range(1, len(literals) + 1))
    ops, offsets, fanins = circuit.ops.tobytes(), circuit.offsets.data, circuit.fanins.data
    for vertex in range(len(literals), len(ops)):
        op, first_new = ops[vertex], len(nodes.ops)
        args = [literals[fanin >> 1] ^ (fanin & 1) for fanin in fanins[offsets[vertex] : offsets[vertex + 1]]]
        if len(args) == 2 and op in AS_OR:  # most gates of a large netlist
            flip, negated = AS_OR[op]
            literal = nodes.and_(args[0] ^ flip ^ 1, args[1] ^ flip ^ 1) ^ negated ^ 1
        else:
            checkpoint()
            top = expander.top(vertex, op, [FALSE ^ (arg & 1) if arg & -2 == nodes.false else arg for arg in args])
            first_new = len(nodes.ops)
            literal = nodes.gate(top)
        literals.append(nodes.append(_BUF, literal, nodes.false) if keep_all else literal)
        made.append(literals[-1] >> 1 >= first_new)
        made_so_far.append(len(nodes.ops))
    signals = np.array(literals, dtype=np.int32)
    owners = np.searchsorted(np.array(made_so_far), np.arange(len(nodes.ops)), side="right")
    return TwoInput(
        circuit,
        ops=np.array(nodes.ops, dtype=np.uint8),
        left=np.array(nodes.left, dtype=np.int32),
        right=np.array(nodes.right, dtype=np.int32),
        literals=signals,
        own=np.array(made, dtype=bool) & ~np.isin(signals >> 1, list(nodes.reused)),
        origin=np.minimum(owners, len(ops) - 1).astype(np.int32),
    )


class _Nodes:
    """Appends gates, each at most once."""

    def __init__(self, source: Circuit, group: int) -> None:
        leaves = source.num_inputs + 1
        self.false = 2 * source.num_inputs
        self.ops = bytearray([Op.INPUT] * source.num_inputs + [Op.FALSE])
        self.left, self.right = array("i", [self.false] * leaves), array("i", [self.false] * leaves)
        self.reused: set[int] = set()
        self._known: dict[int, int] = {}
        self._name, self._group, self._limit = source.name, group, current().gates

    def gate(self, gate: NormalGate) -> int:
        """An OR or an XOR as a balanced tree."""
        join, flip = (self._xor, 0) if isinstance(gate, Parity) else (self.and_, 1)
        row = [literal ^ flip for literal in gate.literals] or [self.false ^ flip]
        while len(row) > 1:
            row = [reduce(join, row[start : start + self._group]) for start in range(0, len(row), self._group)]
        return row[0] ^ flip ^ gate.negated

    def and_(self, a: int, b: int) -> int:
        if self.false in (a, b) or a == b ^ 1:
            return self.false
        if b in (a, self.false ^ 1):
            return a
        return b if a == self.false ^ 1 else self._once(_AND, a, b)

    def _xor(self, a: int, b: int) -> int:
        return self._once(_XOR, a, b)  # the expander gives two plain literals of different signals

    def _once(self, op: int, a: int, b: int) -> int:
        key = (a << 32 | b if a < b else b << 32 | a) << 4 | op
        if key in self._known:
            self.reused.add(self._known[key] >> 1)
        else:
            self._known[key] = self.append(op, a, b)
        return self._known[key]

    def append(self, op: int, a: int, b: int) -> int:
        node = len(self.ops)
        if node > self._limit:
            check_limit("gates", node, f"{self._name} in two-input gates")
        self.ops.append(op)
        self.left.append(a)
        self.right.append(b)
        return 2 * node
