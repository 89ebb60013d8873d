"""Gates that are simplified and shared as they are built.

A bit is a literal: 2 × the number of its node, plus 1 if it is negated. Node 0 is the constant 0.
"""

from collections.abc import Callable, Sequence

from pausecomp.basics.limits import check_limit, current

Bits = Sequence[int]  # a value, from its least significant bit

FALSE, TRUE = 0, 1
AND, XOR, MUX = range(3)


class Graph:
    def __init__(self, what: str) -> None:
        self.what = what  # names the design if it grows too large
        self.nodes: list[tuple[int, ...]] = [()]  # a gate is its kind and its fan-ins, and a leaf is empty
        self.floating: set[int] = set()  # z, and the multiplexers that can pass it on
        self._shared: dict[tuple[int, ...], int] = {}
        self._most = current().gates

    def leaves(self, count: int) -> range:
        first = len(self.nodes)
        check_limit("gates", first + count, self.what)
        self.nodes += [()] * count
        return range(2 * first, 2 * len(self.nodes), 2)

    def _gate(self, *node: int) -> int:
        literal = self._shared.get(node)
        if literal is None:
            literal = self._shared[node] = 2 * len(self.nodes)
            self.nodes.append(node)
            if len(self.nodes) > self._most:
                check_limit("gates", len(self.nodes), self.what)
        return literal

    def and_(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == FALSE or a == b ^ 1:
            return FALSE
        return b if a in (TRUE, b) else self._gate(AND, a, b)

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a <= TRUE or a >> 1 == b >> 1:
            return a ^ b
        return self._gate(XOR, a & ~1, b & ~1) ^ (a ^ b) & 1

    def mux(self, select: int, then: int, otherwise: int) -> int:
        if select & 1:
            select, then, otherwise = select ^ 1, otherwise, then
        if select == FALSE or then == otherwise:
            return otherwise
        if then in self.floating or otherwise in self.floating:  # it stays whole, to show when its net is let go
            self.floating.add(literal := self._gate(MUX, select, then, otherwise))
            return literal
        if then in (TRUE, select):
            return self.or_(select, otherwise)
        if then in (FALSE, select ^ 1):
            return self.and_(select ^ 1, otherwise)
        if otherwise in (TRUE, select ^ 1):
            return self.or_(select ^ 1, then)
        if otherwise in (FALSE, select):
            return self.and_(select, then)
        if then == otherwise ^ 1:
            return self.xor(select, otherwise)
        return self._gate(MUX, select, then, otherwise)

    def all(self, bits: Bits) -> int:
        distinct = dict.fromkeys([*bits, TRUE])
        if not distinct.keys().isdisjoint([bit ^ 1 for bit in bits]):
            return FALSE
        return _tree(self.and_, [bit for bit in distinct if bit != TRUE] or [TRUE])

    def any(self, bits: Bits) -> int:
        return self.all([bit ^ 1 for bit in bits]) ^ 1

    def parity(self, bits: Bits) -> int:
        return _tree(self.xor, bits)


def _tree(gate: Callable[[int, int], int], bits: Bits) -> int:
    half = len(bits) // 2
    return gate(_tree(gate, bits[:half]), _tree(gate, bits[half:])) if half else bits[0]


class Copy:
    """Builds a graph's gates again with other bits for its leaves. It does not visit what a constant rules out."""

    def __init__(self, old: Graph, new: Graph, leaf: Callable[[int], int]) -> None:
        self.done = {FALSE: FALSE}  # by the positive literal in the old graph
        self._nodes, self._new, self._leaf = old.nodes, new, leaf

    def of(self, literal: int) -> int:
        copy = self.done.get(literal & ~1)
        if copy is None:
            node = self._nodes[literal >> 1]
            copy = self.done[literal & ~1] = self._gate(node) if node else self._leaf(literal & ~1)
        return copy ^ literal & 1

    def _gate(self, node: tuple[int, ...]) -> int:
        kind, a, b, c = node[0], self.of(node[1]), node[2], node[-1]
        if kind == AND:
            return FALSE if a == FALSE else self._new.and_(a, self.of(b))
        if kind == XOR:
            return self._new.xor(a, self.of(b))
        return self.of(b if a == TRUE else c) if a <= TRUE else self._new.mux(a, self.of(b), self.of(c))
