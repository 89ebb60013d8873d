"""Appends vertices, given as integer literals, and freezes them into a `Circuit`.

This is the fast path under the readers, the rewrites and `CircuitBuilder`. A gate can name only literals that exist
already, so what it builds has no cycles.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from circuits.circuit import Circuit, Cover, Op
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit, current

MAX_WEIGHT_SUM = 2**62


class Assembler:
    def __init__(self, name: str = "circuit") -> None:
        self.name = name
        self._limit = current().gates
        self.names: list[str] = []
        self._ops = bytearray()
        self._offsets = array("q", [0])
        self._fanins = array("i")
        self._params = array("q")
        self._weights: dict[int, array[int]] = {}  # by first wire, for threshold gates with a weight other than 1
        self._covers: dict[Cover, int] = {}
        self._outputs = array("i")
        self._output_names: list[str] = []

    def input(self, name: str) -> int:
        return self.gate(Op.INPUT, (), name)

    def gate(self, op: Op, fanins: Sequence[int], name: str = "", param: int = 0) -> int:
        """Append a vertex and return its literal."""
        vertex = len(self._ops)
        wires = len(self._fanins) + len(fanins)
        if wires > self._limit or vertex >= self._limit:
            check_limit("gates", max(wires, vertex + 1), self.name, limit=self._limit)
        self._fanins.extend(fanins)
        self._offsets.append(wires)
        self._ops.append(op)
        self._params.append(param)
        self.names.append(name)
        return 2 * vertex

    def cover(self, fanins: Sequence[int], cover: Cover, name: str = "") -> int:
        if cover not in self._covers:
            for cube in cover.cubes:
                if len(cube) != len(fanins) or cube.strip("01-"):
                    raise InputError(
                        f"the cube {cube!r} of {name or 'a cover'} must have one of 0, 1 and - for each of its "
                        f"{len(fanins)} fan-ins"
                    )
        elif cover.cubes and len(cover.cubes[0]) != len(fanins):
            raise InputError(f"{name or 'a cover'} has {len(fanins)} fan-ins, but cubes of {len(cover.cubes[0])}")
        return self.gate(Op.COVER, fanins, name, self._covers.setdefault(cover, len(self._covers)))

    def threshold(self, fanins: Sequence[int], weights: Sequence[int], threshold: int, name: str = "") -> int:
        what = name or "a threshold gate"
        if len(weights) != len(fanins):
            raise InputError(f"{what} has {len(fanins)} fan-ins but {len(weights)} weights; give one for each")
        if max(sum(map(abs, weights)), abs(threshold)) >= MAX_WEIGHT_SUM:
            raise InputError(f"the weights or the threshold of {what} reach 2^62; split it into smaller gates")
        first_wire = len(self._fanins)
        literal = self.gate(Op.THRESHOLD, fanins, name, threshold)
        if weights.count(1) != len(weights):
            self._weights[first_wire] = array("q", weights)
        return literal

    def output(self, name: str, literal: int) -> None:
        self._outputs.append(literal)
        self._output_names.append(name)

    def build(self) -> Circuit:
        """The circuit so far. Inputs move to the front, so literals keep their numbers only if inputs came first."""
        ops = np.array(self._ops, dtype=np.uint8)
        weights = np.ones(len(self._fanins), dtype=np.int64)
        for first, given in self._weights.items():
            weights[first : first + len(given)] = given
        order = np.argsort(ops != Op.INPUT, kind="stable")
        moved = np.empty(len(ops), dtype=np.int32)
        moved[order] = np.arange(len(ops))
        fanins, outputs = np.array(self._fanins, dtype=np.int32), np.array(self._outputs, dtype=np.int32)
        return Circuit(
            name=self.name,
            ops=ops[order],
            offsets=np.concatenate([[0], np.cumsum(np.diff(self._offsets)[order])]).astype(np.int64),
            fanins=2 * moved[fanins >> 1] + (fanins & 1),
            weights=weights,
            params=np.array(self._params, dtype=np.int64)[order],
            covers=tuple(self._covers),
            names=tuple(map(self.names.__getitem__, order.tolist())),
            outputs=2 * moved[outputs >> 1] + (outputs & 1),
            output_names=tuple(self._output_names),
        )
