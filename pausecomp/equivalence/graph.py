"""The prover's own form of a circuit: hashed threshold and XOR gates, with negation on the edges.

Both sides of a proof live in one graph, so equal literals are equal functions. The normal form here deliberately shares
no code with `circuits.rewrite`: a fault there must not be repeated on the other side of the comparison.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from math import gcd
from typing import NamedTuple

FALSE, TRUE = 0, 1


class HashedGate(NamedTuple):
    """[Σ weight × fan-in ≥ threshold] with positive weights or, if there are no weights, the XOR of the fan-ins."""

    fanins: tuple[int, ...]
    weights: tuple[int, ...] = ()
    threshold: int = 0


LEAF = HashedGate(())


class Graph:
    """Node 0 is false, nodes 1 to `inputs` are free, and gates follow. A literal is 2 × node, plus 1 if negated."""

    def __init__(self, inputs: int) -> None:
        self.inputs = range(1, inputs + 1)
        self.gates = [LEAF] * (inputs + 1)
        self._literals: dict[HashedGate, int] = {}

    def xor(self, literals: Iterable[int]) -> int:
        odd: set[int] = set()
        negated = 0
        for literal in literals:
            odd ^= {literal & ~1}
            negated ^= literal & 1
        fanins = tuple(sorted(odd - {FALSE}))
        return (self._intern(HashedGate(fanins)) if len(fanins) > 1 else sum(fanins)) ^ negated

    def or_(self, literals: Iterable[int]) -> int:
        distinct = set(literals) - {FALSE}
        if TRUE in distinct or any(literal ^ 1 in distinct for literal in distinct):
            return TRUE
        fanins = tuple(sorted(distinct))
        return self._intern(HashedGate(fanins, (1,) * len(fanins), 1)) if len(fanins) > 1 else sum(fanins)

    def and_(self, literals: Iterable[int]) -> int:
        return self.or_([literal ^ 1 for literal in literals]) ^ 1

    def threshold(self, literals: Sequence[int], weights: Sequence[int], threshold: int) -> int:
        """[Σ weight × literal ≥ threshold], for any integers."""
        if threshold in (1, len(weights)) and weights.count(1) == len(weights):
            return self.or_(literals) if threshold == 1 else self.and_(literals)
        gate, negated = normal_form(literals, weights, threshold)
        return (self._intern(gate) if gate.threshold > 1 else self.or_(gate.fanins)) ^ negated

    def copy(self, gate: HashedGate, image: Mapping[int, int]) -> int:
        """Add a gate of another graph, whose nodes stand for the literals in `image`."""
        fanins = [image[literal >> 1] ^ (literal & 1) for literal in gate.fanins]
        return self.threshold(fanins, gate.weights, gate.threshold) if gate.weights else self.xor(fanins)

    def cone(self, literals: Iterable[int], stop: Container[int] = ()) -> list[int]:
        """The nodes that the literals depend on, in topological order, down to and without those in `stop`."""
        seen: set[int] = set()
        stack = list(literals)
        while stack:
            node = stack.pop() >> 1
            if node not in seen and node not in stop:
                seen.add(node)
                stack += self.gates[node].fanins
        return sorted(seen - {0})

    def window(self, roots: Sequence[int], cut: Mapping[int, int]) -> tuple["Graph", list[int]]:
        """A copy of the roots' cones in which the nodes of `cut` are free: what holds there holds here.

        `cut` maps each such node to a literal that is known to equal it, usually its own.
        """
        cone = self.cone(roots, cut)
        cut = {**cut, **{node: 2 * node for node in cone if node in self.inputs}}
        free = sorted({literal >> 1 for literal in cut.values()} - {0})
        variables = {node: 2 * index for index, node in enumerate([0, *free])}
        image = {0: FALSE} | {node: variables[literal >> 1] ^ (literal & 1) for node, literal in cut.items()}
        window = Graph(len(free))
        for node in cone:
            if node not in image:
                image[node] = window.copy(self.gates[node], image)
        return window, [image[literal >> 1] ^ (literal & 1) for literal in roots]

    def _intern(self, gate: HashedGate) -> int:
        literal = self._literals.setdefault(gate, 2 * len(self.gates))
        if literal == 2 * len(self.gates):
            self.gates.append(gate)
        return literal


def positive_terms(terms: Iterable[tuple[int, int]]) -> tuple[dict[int, int], int]:
    """Rewrite Σ weight × literal as a constant plus positive multiples of literals of distinct nodes, in order."""
    by_node: dict[int, int] = {}
    constant = 0
    for literal, weight in terms:
        if literal & 1:  # w·¬x = w − w·x
            constant, weight = constant + weight, -weight
        by_node[literal >> 1] = by_node.get(literal >> 1, 0) + weight
    by_node.pop(0, None)
    constant += sum(weight for weight in by_node.values() if weight < 0)
    return {2 * node + (weight < 0): abs(weight) for node, weight in sorted(by_node.items()) if weight}, constant


def normal_form(literals: Sequence[int], weights: Sequence[int], threshold: int) -> tuple[HashedGate, int]:
    """A gate with small coprime weights and the smaller of the two thresholds, and 1 if it has to be negated."""
    terms, constant = positive_terms(zip(literals, weights, strict=True))
    literals, weights, threshold, negated = list(terms), list(terms.values()), threshold - constant, 0
    while 0 < threshold <= sum(weights):
        dual = sum(weights) - threshold + 1  # S ≥ θ exactly when the negated fan-ins sum to less than this
        if dual < threshold or (dual == threshold and literals[0] & 1):
            literals, threshold, negated = [literal ^ 1 for literal in literals], dual, negated ^ 1
        clamped = [min(weight, threshold) for weight in weights]
        divisor = gcd(*clamped)
        if divisor == 1 and clamped == weights:
            return HashedGate(tuple(literals), tuple(weights), threshold), negated
        weights, threshold = [weight // divisor for weight in clamped], -(-threshold // divisor)
    return HashedGate((), (), 1), (threshold <= 0) ^ negated
