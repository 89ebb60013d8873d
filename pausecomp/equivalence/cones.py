"""Checks that a circuit of small covers equals a finer one, given the vertex that each of its own is said to be."""

from collections.abc import Callable
from functools import cache, reduce
from operator import and_, or_, xor

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.words import variables

# By gate, how its fan-ins are joined, and the word to start from.
_JOINS: dict[int, tuple[Callable[[int, int], int], int]] = {
    Op.FALSE: (or_, 0),
    Op.BUF: (or_, 0),
    Op.XOR: (xor, 0),
    Op.AND: (and_, -1),
}


def equals_cones(tables: Circuit, fine: Circuit, roots: NDArray[np.integer], deadline: Deadline) -> bool:
    """True if each cover is the cone between its literal in `roots` and those of its fan-ins, and the ports agree.

    By induction each vertex then equals its root. False shows nothing.
    """
    inputs = tables.num_inputs
    if (
        fine.num_inputs != inputs
        or not (_is_ordered(tables) and _is_ordered(fine))
        or (tables.ops[inputs:] != Op.COVER).any()
        or not np.array_equal(roots[:inputs], 2 * np.arange(inputs))
        or not np.array_equal(roots[tables.outputs >> 1] ^ (tables.outputs & 1), fine.outputs)
    ):
        return False

    @cache
    def table(number: int, width: int) -> int:
        (columns, ones), cover = variables(width), tables.covers[number]
        cubes = (zip(cube, columns, strict=True) for cube in cover.cubes)
        products = (reduce(and_, (x ^ ones * (s == "0") for s, x in cube if s != "-"), ones) for cube in cubes)
        return reduce(or_, products, 0) ^ ones * (not cover.value)

    cone = _Cones(fine)
    leaves, offsets = (roots[tables.fanins >> 1] ^ (tables.fanins & 1)).data, tables.offsets.data
    for vertex, number in enumerate(tables.params[inputs:].tolist(), inputs):
        deadline.check()
        cut = leaves[offsets[vertex] : offsets[vertex + 1]].tolist()
        if cone.table(int(roots[vertex]), cut) != table(number, len(cut)):
            return False
    return True


def _is_ordered(circuit: Circuit) -> bool:
    readers = np.repeat(np.arange(len(circuit.ops)), np.diff(circuit.offsets))
    return bool((circuit.fanins >> 1 < readers).all() and (circuit.ops[: circuit.num_inputs] == Op.INPUT).all())


class _Cones:
    def __init__(self, circuit: Circuit) -> None:
        self._ops, self._offsets, self._fanins = circuit.ops.data, circuit.offsets.data, circuit.fanins.data

    def table(self, root: int, cut: list[int]) -> int | None:
        """A literal as a function of others, or None if some path to an input passes them by."""
        columns, ones = variables(len(cut))
        words = {literal >> 1: column ^ ones * (literal & 1) for literal, column in zip(cut, columns, strict=True)}
        stack = [root >> 1]
        while root >> 1 not in words:
            vertex = stack[-1]
            if self._ops[vertex] not in _JOINS:
                return None
            join, word = _JOINS[self._ops[vertex]]
            for literal in self._fanins[self._offsets[vertex] : self._offsets[vertex + 1]]:
                if literal >> 1 not in words:
                    stack.append(literal >> 1)
                    break
                word = join(word, words[literal >> 1] ^ ones * (literal & 1))
            else:
                words[stack.pop()] = word & ones
        return words[root >> 1] ^ ones * (root & 1)
