"""Bit-parallel evaluation of a graph. A *word* is an integer with a node's value on one input in each bit."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate

from pausecomp.equivalence.graph import Graph, HashedGate

FullAdder = Callable[[int, int, int], tuple[int, int]]
"""Three bits to their sum and carry."""

Branch = Callable[[int, int, int], int]
"""What holds without a bit, the bit, and what holds with it, to what holds."""


def by_counting(bits: Sequence[int], gate: HashedGate, step: Branch, false: int, true: int, limit: int) -> int | None:
    """A threshold gate from the facts "the first k terms reach t", or None if that takes more than `limit` steps."""
    totals = list(accumulate(gate.weights, initial=0))
    targets, size = [{gate.threshold}], 0
    for k in reversed(range(len(bits))):
        targets.append({t - w for t in targets[-1] for w in (0, gate.weights[k]) if 0 < t - w <= totals[k]})
        size += len(targets[-1])
        if size > limit:
            return None
    reached: dict[int, int] = {}
    for bit, weight, wanted in zip(bits, gate.weights, reversed(targets[:-1]), strict=True):
        reached = {
            t: step(reached.get(t, false), bit, reached.get(t - weight, true if t <= weight else false)) for t in wanted
        }
    return reached[gate.threshold]


def by_adders(bits: Sequence[int], gate: HashedGate, add: FullAdder, false: int, true: int) -> int:
    """A threshold gate as digit `top` of 2^top − threshold + Σ weight × bit, in any representation of bits."""
    top = sum(gate.weights).bit_length()
    terms = [*zip(bits, gate.weights, strict=True), (true, (1 << top) - gate.threshold)]
    carries: list[int] = []
    for place in range(top + 1):
        column = deque([bit for bit, weight in terms if weight >> place & 1] + carries)
        carries = []
        while len(column) > 1:
            digit, carry = add(column.popleft(), column.popleft(), column.popleft() if column else false)
            column.append(digit)
            carries.append(carry)
    return column[0] if column else false


def _add(a: int, b: int, c: int) -> tuple[int, int]:
    odd = a ^ b
    return odd ^ c, a & b | odd & c


def word_of(literal: int, words: dict[int, int], ones: int) -> int:
    return words[literal >> 1] ^ ones if literal & 1 else words[literal >> 1]


def simulate(graph: Graph, nodes: Iterable[int], words: dict[int, int], ones: int) -> None:
    """Add to `words` those of the gates among `nodes`, which are in topological order."""
    words[0] = 0
    for node in nodes:
        gate = graph.gates[node]
        word = 0
        if gate.threshold == 1:
            for literal in gate.fanins:
                word |= words[literal >> 1] ^ ones if literal & 1 else words[literal >> 1]
        elif gate.weights:
            word = by_adders([word_of(literal, words, ones) for literal in gate.fanins], gate, _add, 0, ones)
        elif gate.fanins:
            for literal in gate.fanins:
                word ^= words[literal >> 1]
        else:
            word = words[node]
        words[node] = word


@cache
def variables(count: int) -> tuple[tuple[int, ...], int]:
    """Words that run through all inputs (in bit r, variable k is bit k of r), and the word of all ones."""
    ones = (1 << (1 << count)) - 1
    return tuple(ones // ((1 << (1 << k)) + 1) << (1 << k) for k in range(count)), ones


def truth_table(graph: Graph, literal: int, cut: Sequence[int]) -> int:
    """A literal as a function of the nodes in `cut`, which every path to an input must meet."""
    columns, ones = variables(len(cut))
    words = dict(zip(cut, columns, strict=True))
    simulate(graph, graph.cone([literal], words), words, ones)
    return word_of(literal, words, ones)
