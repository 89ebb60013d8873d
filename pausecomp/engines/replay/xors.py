"""Finds the XORs that a netlist spells with three or four ANDs, and makes each of them one operation of a tape.

Every AND is followed as a function of two *leaves*: its own arguments, or the leaves of one of them if the other
depends on nothing else. The operations are those of a tape in which each has a slot of its own, after the inputs.
"""

from pausecomp.basics.kernels import helper, kernel
from pausecomp.engines.replay.timelines import Ints

FIRST, SECOND, ALL = 0b1010, 0b1100, 0b1111  # truth tables over two leaves
UNKNOWN = -1


@helper
def _table(literal: int, first: int, second: int, cuts: Ints) -> int:
    """`cuts` has three entries for each slot: its leaves, and its truth table over them."""
    slot, sign = literal >> 1, ALL * (literal & 1)
    if slot in (first, second):
        return (FIRST if slot == first else SECOND) ^ sign
    return cuts[3 * slot + 2] ^ sign if cuts[3 * slot] == first and cuts[3 * slot + 1] == second else UNKNOWN


@kernel
def shorten(operations: Ints, inputs: int, outputs: Ints, cuts: Ints, needed: Ints) -> None:
    """Rewrites the operations in place, and marks the slots that are still `needed`."""
    for at in range(0, len(operations), 4):
        slot, a, b = 1 + inputs + at // 4, operations[at + 1], operations[at + 2]
        for attempt in range(0 if operations[at + 3] else 3):
            first, second = min(a, b) >> 1, max(a, b) >> 1
            if attempt < 2:
                below = (b if attempt else a) >> 1
                first, second = cuts[3 * below], cuts[3 * below + 1]
            ours, theirs = _table(a, first, second, cuts), _table(b, first, second, cuts)
            if first and first != second and ours != UNKNOWN and theirs != UNKNOWN:
                table = ours & theirs
                cuts[3 * slot], cuts[3 * slot + 1], cuts[3 * slot + 2] = first, second, table
                if table in (FIRST ^ SECOND, FIRST ^ SECOND ^ ALL):
                    operations[at + 1], operations[at + 2], operations[at + 3] = 2 * first + (table & 1), 1, 2 * second
                break
    for output in range(len(outputs)):
        needed[outputs[output] >> 1] = 1
    for at in range(len(operations) - 4, -1, -4):
        for place in range(at + 1, at + 4 if needed[1 + inputs + at // 4] else 0):
            needed[operations[place] >> 1] = 1
