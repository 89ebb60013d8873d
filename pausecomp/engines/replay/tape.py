"""A straight-line program for some nodes of a history, replayed on a batch with one bit for each input.

An operation is four literals of slots: out = (a & b) ^ c, where only a and b may be negated. Slot 0 is false, the
inputs follow, and any other slot is used again after its last reader, so that they stay in the cache.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.kernels import Rent, kernel
from pausecomp.engines.replay.history import History
from pausecomp.engines.replay.recipes import recipe
from pausecomp.engines.replay.timelines import Ints, Longs, RowSet
from pausecomp.engines.replay.xors import shorten

Bits = NDArray[np.bool_]
PYTHON_LANES = 1 << 14  # inputs at a time in Python's integers
KEPT = 2**31 - 1  # the last reader of an output
WINDOW = 32  # neighbouring operations that may change places

_rent = Rent()


class _Expansions(NamedTuple):
    starts: Longs  # by function
    code: Ints
    made: Ints  # scratch: by node of a recipe, its literal


class Tape:
    def __init__(self, history: History, literals: Ints) -> None:
        planner, gates = history.planner, history.gates
        self.inputs, count = history.inputs, int(gates.used[0])
        functions = planner.functions.items
        planner.recipes += [np.array(recipe(new), dtype=np.int32) for new in functions[len(planner.recipes) :]]
        code = np.concatenate([np.zeros(0, dtype=np.int32), *planner.recipes])
        starts = np.cumsum([0, *map(len, planner.recipes)])
        recipes = _Expansions(starts, code, np.zeros(planner.room + len(code) + 2, dtype=np.int32))
        most = int(code[starts[gates.items[gates.starts[:count]]]].sum(dtype=np.int64))

        operations, self.outputs = np.zeros(4 * most, dtype=np.int32), literals.copy()
        image = history.cone(literals).astype(np.int32)
        size = _expand.for_job(count * 1e-6 + most * 1e-6)(gates, recipes, self.inputs, image, self.outputs, operations)
        operations, slots = operations[: 4 * size], 1 + self.inputs + size
        operations[::4] = 2 * np.arange(1 + self.inputs, slots)
        needed, turns, last, slot_of, free = np.zeros((5, slots), dtype=np.int32)
        shorten.for_job(size * 3e-6)(operations, self.inputs, self.outputs, np.zeros(3 * slots, np.int32), needed)
        operations = operations.reshape(-1, 4)[needed[1 + self.inputs :] > 0]
        _earliest_turns.for_job(size * 1e-6)(operations.ravel(), turns)
        self.operations = operations[turns[operations[:, 0] >> 1].argsort(kind="stable")].ravel()
        self.slots = _allocate.for_job(size * 2e-6)(self.operations, self.inputs, self.outputs, last, slot_of, free)

    def replay(self, bits: Bits) -> Bits:
        """(batch, inputs) gives (batch, outputs)."""
        passes = -(-len(bits) // PYTHON_LANES)
        in_python = len(self.operations) / 4 * (passes * 1.5e-7 + len(bits) * 4e-10)
        if _rent.is_too_high(in_python + len(bits) * (self.inputs + len(self.outputs)) * 4e-9):
            from pausecomp.engines.replay import lanes

            return lanes.replay(self.operations, self.slots, self.outputs, bits)
        if passes == 1:
            return self._in_python(bits)
        return np.concatenate([self._in_python(part) for part in np.array_split(bits, passes)])

    @cached_property
    def _listed(self) -> tuple[list[list[int]], list[int]]:
        return self.operations.reshape(-1, 4).tolist(), self.outputs.tolist()

    def _in_python(self, bits: Bits) -> Bits:
        (operations, outputs), size = self._listed, (len(bits) + 7) // 8
        ones, packed = (1 << 8 * size) - 1, np.packbits(bits, axis=0).T.tobytes()
        values = [0, ones] * self.slots  # by literal
        for slot in range(1, 1 + self.inputs):
            values[2 * slot] = value = int.from_bytes(packed[(slot - 1) * size : slot * size])
            values[2 * slot + 1] = value ^ ones
        for out, a, b, c in operations:
            values[out] = value = values[a] & values[b] ^ values[c]
            values[out + 1] = value ^ ones
        found = np.frombuffer(b"".join([values[literal].to_bytes(size) for literal in outputs]), dtype=np.uint8)
        return np.unpackbits(found.reshape(len(outputs), size).T.copy(), axis=0, count=len(bits)).view(bool)


@kernel
def _expand(gates: RowSet, recipes: _Expansions, inputs: int, image: Ints, outputs: Ints, operations: Ints) -> int:
    """Writes the recipe of each gate that is marked in `image`, with a new slot for each operation."""
    code, made, first, size = recipes.code, recipes.made, 1 + inputs, 0
    for node in range(first):
        image[node] = 2 * node
    for gate in range(gates.used[0]):
        if image[first + gate]:
            start, count = gates.starts[gate], gates.starts[gate + 1] - gates.starts[gate]
            for place in range(1, count):
                made[place] = image[gates.items[start + place] >> 1] ^ (gates.items[start + place] & 1)
            at = recipes.starts[gates.items[start]] + 1
            for node in range(count, count + code[at - 1]):
                for part in range(3):
                    operations[4 * size + 1 + part] = made[code[at + part] >> 1] ^ (code[at + part] & 1)
                negated = operations[4 * size + 3] & 1
                operations[4 * size + 3] ^= negated
                made[node] = 2 * (first + size) + negated
                at, size = at + 3, size + 1
            image[first + gate] = made[code[at] >> 1] ^ (code[at] & 1)
    for output in range(len(outputs)):
        outputs[output] = image[outputs[output] >> 1] ^ (outputs[output] & 1)
    return size


@kernel
def _earliest_turns(operations: Ints, turns: Ints) -> None:
    """By slot, how early in its window an operation can run. In that order, few wait for the one just before them."""
    for at in range(0, len(operations), 4):
        turn = at // (4 * WINDOW) * WINDOW
        for place in range(at + 1, at + 4):
            turn = max(turn, turns[operations[place] >> 1])
        turns[operations[at] >> 1] = turn + 1


@kernel
def _allocate(operations: Ints, inputs: int, outputs: Ints, last: Ints, slot_of: Ints, free: Ints) -> int:
    """Renumbers the slots, and returns how many there are."""
    first, slots, spare = 1 + inputs, 1 + inputs, 0
    for at in range(0, len(operations), 4):
        for place in range(at + 1, at + 4):
            last[operations[place] >> 1] = place
    for output in range(len(outputs)):
        last[outputs[output] >> 1] = KEPT
    for node in range(first):
        slot_of[node], last[node] = node, KEPT
    for at in range(0, len(operations), 4):
        for place in range(at + 1, at + 4):
            node = operations[place] >> 1
            operations[place] = 2 * slot_of[node] + (operations[place] & 1)
            if last[node] == place:
                free[spare] = slot_of[node]
                spare += 1
        if spare:
            spare -= 1
            slot = free[spare]
        else:
            slot, slots = slots, slots + 1
        slot_of[operations[at] >> 1] = slot
        operations[at] = 2 * slot
    for output in range(len(outputs)):
        outputs[output] = 2 * slot_of[outputs[output] >> 1] + (outputs[output] & 1)
    return slots
