"""What each gate of a circuit computes, as flat arrays for the hashing kernel.

A *recipe* gives one function of a gate's fan-ins in up to two ways: by its truth table, and as a short program of ORs.
In a program, literal 0 is false, the fan-ins follow, and then each step. A step is the OR of some literals, or says
that two literals are the same function.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Cover, Op
from pausecomp.equivalence.words import variables

WIDEST_TABLE = 8
NONE = -1  # in place of a table or a result
SAME = -1  # in place of the number of literals in a step


class Recipes(NamedTuple):
    of_vertex: NDArray[np.int64]  # (vertices,): a recipe's number
    tables: NDArray[np.int64]  # by recipe, where its table begins in `truth`
    truth: NDArray[np.uint8]
    starts: NDArray[np.int64]  # by recipe, where its program begins in `steps`; then the end of the last
    steps: NDArray[np.int64]  # for each step, a number of literals and the literals
    results: NDArray[np.int64]  # by recipe, a literal of its program

    def by_tables(self) -> "Recipes":
        """Without the programs of the gates that have a table."""
        kept, lengths = self.tables == NONE, np.diff(self.starts)
        starts, steps = np.append(0, np.cumsum(lengths * kept)), self.steps[kept.repeat(lengths)]
        return self._replace(starts=starts, steps=steps, results=np.where(kept, self.results, NONE))


def recipes(circuit: Circuit) -> Recipes:
    widths = np.diff(circuit.offsets)
    examples, of_vertex = _alike(circuit)
    tables, truth, starts, steps, results = [], bytearray(), [0], [], []
    for vertex, width in zip(examples.tolist(), widths[examples].tolist(), strict=True):
        program = _OrProgram(width)
        results.append(program.gate(circuit, vertex))
        steps += program.steps
        starts.append(len(steps))
        tables.append(len(truth) if width <= WIDEST_TABLE else NONE)
        if width <= WIDEST_TABLE:
            truth += _truth(circuit, vertex, program, results[-1]).tobytes()
    numbers = (np.array(values, dtype=np.int64) for values in (starts, steps, results))
    return Recipes(of_vertex, np.array(tables, dtype=np.int64), np.array(truth, dtype=np.uint8), *numbers)


def _alike(circuit: Circuit) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """One vertex of each kind, and the kind of each vertex. A gate with weights other than 1 is a kind of its own."""
    widths, count = np.diff(circuit.offsets), len(circuit.ops)
    weighted = np.diff(np.searchsorted(np.flatnonzero(circuit.weights != 1), circuit.offsets)) > 0
    _, variants = np.unique(circuit.params, return_inverse=True)
    variants = np.where(weighted, count + np.arange(count), variants)
    kinds = (variants * (widths.max(initial=0) + 1) + widths) * len(Op) + circuit.ops
    _, examples, of_vertex = np.unique(kinds, return_index=True, return_inverse=True)
    return examples, of_vertex


def _truth(circuit: Circuit, vertex: int, program: "_OrProgram", result: int) -> NDArray[np.uint8]:
    rows = 1 << program.width
    if result == NONE:
        bits = np.arange(rows)[:, None] >> np.arange(program.width) & 1
        return (bits @ circuit.weights[circuit.wires(vertex)] >= circuit.params[vertex]).astype(np.uint8)
    packed = np.frombuffer(program.table(result).to_bytes(rows // 8 + 1, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=rows, bitorder="little")


class _OrProgram:
    def __init__(self, width: int) -> None:
        self.width = width
        self.steps: list[int] = []
        self._ors: list[Sequence[int]] = []

    def gate(self, circuit: Circuit, vertex: int) -> int:
        op, fanins = circuit.ops[vertex], list(range(2, 2 * self.width + 2, 2))
        negated = int(op in (Op.TRUE, Op.NOT, Op.NAND, Op.NOR, Op.XNOR))
        match op:
            case Op.THRESHOLD:
                return self._threshold(fanins, circuit.weights[circuit.wires(vertex)], circuit.params[vertex])
            case Op.COVER:
                return self._cover(circuit.covers[circuit.params[vertex]], fanins)
            case Op.XOR | Op.XNOR:
                return self._parity(fanins) ^ negated
            case Op.AND | Op.NAND:
                return self._and(fanins) ^ negated
        return self._or(fanins) ^ negated

    def table(self, literal: int) -> int:
        columns, ones = variables(self.width)
        words = [0, *columns]
        for literals in self._ors:
            words.append(reduce(or_, [words[each >> 1] ^ ones * (each & 1) for each in literals], 0))
        return words[literal >> 1] ^ ones * (literal & 1)

    def _or(self, literals: Sequence[int]) -> int:
        self.steps += [len(literals), *literals]
        self._ors.append(literals)
        return 2 * (self.width + len(self._ors))

    def _and(self, literals: Sequence[int]) -> int:
        return self._or([literal ^ 1 for literal in literals]) ^ 1

    def _threshold(self, fanins: Sequence[int], weights: NDArray[np.int64], threshold: int) -> int:
        if threshold not in (1, self.width) or (weights != 1).any():
            return NONE
        return self._or(fanins) if threshold == 1 else self._and(fanins)

    def _cover(self, cover: Cover, fanins: Sequence[int]) -> int:
        cubes = [[x ^ (s == "0") for s, x in zip(cube, fanins, strict=True) if s != "-"] for cube in cover.cubes]
        return self._or([self._and(cube) for cube in cubes]) ^ (not cover.value)

    def _parity(self, row: list[int]) -> int:
        while len(row) > 1:
            row = [reduce(self._xor, row[start : start + 2]) for start in range(0, len(row), 2)]
        return row[0] if row else 0

    def _xor(self, a: int, b: int) -> int:
        """Both ways to write it with three gates."""
        differ = self._or([self._and([a, b ^ 1]), self._and([a ^ 1, b])])
        agree = self._or([self._and([a, b]), self._and([a ^ 1, b ^ 1])])
        self.steps += [SAME, differ, agree ^ 1]
        return differ
