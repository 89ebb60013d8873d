"""What a block has done so far.

For each bit that is a pair of gates: whether the block has assigned the bit, and if so, what. Each branch runs on its
own, and multiplexers then merge the outcomes. After `if (c) y = a;` the pair of y is (c, a). In a clocked block c is an
enable, and in any other it makes a latch unless it is always 1.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyslang import ast

from circuits.formats.rtl.design import LATCH, Design, Node, width_of
from circuits.formats.rtl.expressions import Evaluator, streamed
from circuits.formats.rtl.graph import FALSE, TRUE, Bits
from circuits.formats.rtl.words import resized

Assigned = dict[int, tuple[int, int]]  # by net for =, and by net + 1 for <=. Locals and flags have negative keys.
Action = Callable[[], object]

_UNASSIGNED = FALSE, FALSE


class Table(NamedTuple):
    """A case that lists many of its selector's values: for each value, the condition of the arm that it takes."""

    selector: Bits
    conditions: list[int]


class Assignments(Evaluator):
    def __init__(self, design: Design, where: Node, kind: str) -> None:
        """The kind is "combinational", "clocked" or "initial"."""
        super().__init__(design, where)
        self.kind = kind
        self._assigned: Assigned = {}
        self._before: Assigned | None = None  # within a branch, what it has overwritten

    def results(self) -> Assigned:
        """By net. A non-blocking assignment comes after all others."""
        results: Assigned = {}
        for key, (enable, value) in sorted(self._assigned.items()):
            if key > 0 and enable != FALSE:
                results[key & ~1] = self._over(enable, value, results.get(key & ~1, _UNASSIGNED))
        return results

    def deferred(self, net: int) -> int:
        """Whether the block has a non-blocking assignment to this net."""
        return self._assigned.get(net + 1, _UNASSIGNED)[0]

    def held(self, net: int) -> int:
        """What a net has where the block leaves it alone."""
        return self.design.unknown(self.where, LATCH, net) if self.kind == "combinational" else net

    # Reading and writing

    def read(self, nets: range) -> list[int]:
        bits = list(nets)
        for place, net in enumerate(nets if self._assigned else ()):
            enable, value = self._assigned.get(net, _UNASSIGNED)
            if enable != FALSE:
                bits[place] = value if enable == TRUE else self.graph.mux(enable, value, self.held(net))
        self.graph.note_read(bits[0])
        return bits

    def _set(self, key: int, pair: tuple[int, int]) -> None:
        if self._before is not None and key not in self._before:
            self._before[key] = self._assigned.get(key, _UNASSIGNED)
        self._assigned[key] = pair

    def _over(self, enable: int, value: int, earlier: tuple[int, int]) -> tuple[int, int]:
        was_assigned, old = earlier
        return self.graph.or_(enable, was_assigned), self.graph.mux(enable, value, old) if was_assigned else value

    def store(self, nets: Sequence[int | None], bits: Bits, when: int = TRUE, later: bool = False) -> None:
        for net, bit in zip(nets, bits, strict=True):
            if net is not None:
                if later and net < 0:
                    fault = "a function or an automatic task here has a <= to its own variable, which is then gone"
                    raise self.design.error(self.where, f"{fault}; use =, or assign the module's variable")
                key = net + later
                earlier = self._assigned.get(key, _UNASSIGNED)
                if bit != net or earlier[0] != FALSE or self.kind == "clocked":  # y = y may make a latch
                    self._set(key, (TRUE, bit) if when == TRUE else self._over(when, bit, earlier))

    def assign(self, target: Node, bits: Bits, later: bool = False) -> None:
        if isinstance(target, ast.StreamingConcatenationExpression) and target.isFixedSize:
            order = streamed(range(target.bitstreamWidth), target.sliceSize)
            bits = [bit for _, bit in sorted(zip(order, bits[-len(order) :], strict=True))]
        parts = [(part, self.places(part)) for part in parts_of(target)]  # every index is read before anything changes
        for part, places in reversed(parts):
            width = width_of(part.type)
            for when, nets in places:
                self.store(nets, resized(bits, width), when, later)
            bits = bits[width:]

    def places(self, target: Node) -> list[tuple[int, Sequence[int | None]]]:
        """The nets that a target can mean, each with its condition. None is a bit beyond the end."""
        if isinstance(target, ast.ValueExpressionBase):  # a string or a real has no nets, and is refused if it is read
            self.reals.pop(target.symbol, None)
            return [(TRUE, nets)] if isinstance(nets := self.symbol(target.symbol), range) else []
        if not isinstance(target, ast.ElementSelectExpression | ast.RangeSelectExpression | ast.MemberAccessExpression):
            raise self.design.unsupported(target, "an assignment to this")
        index, low, valid, start, width = self.selection(target)
        self.graph.expect_port(index, valid, width)
        places: list[tuple[int, Sequence[int | None]]] = []
        for outer, whole in self.places(target.value):
            for when, number in self.graph.decode(index, valid, outer, low):
                first = start(number)
                part = whole[max(first, 0) : first + width]
                padded = [*[None] * -first, *part, *[None] * (first + width - len(whole))]
                places.append((when, part if len(part) == width else padded))
        return places

    # Branches

    def value_if(self, condition: int, expression: Node) -> Bits:
        values: list[Bits] = []
        self._choose([(condition, lambda: values.append(self.value(expression)))])
        return values[0] if values else ()

    def peek(self, target: Node) -> Bits:
        """The old value of a target such as `m[i++]`, whose effects are to take place once, when it is assigned."""
        values: list[Bits] = []
        self._outcome(lambda: values.append(self.value(target)))
        return values[0]

    def _outcome(self, action: Action) -> Assigned:
        """What an action changes. The changes are then undone."""
        outer, self._before = self._before, {}
        action()
        changes = {key: self._assigned[key] for key in self._before}
        self._assigned |= self._before
        self._before = outer
        return changes

    def _choose(self, arms: list[tuple[int, Action]], complete: Node = None, table: Table | None = None) -> None:
        """Take the first arm whose condition holds. A `complete` statement has promised that there is one."""
        conditions = [condition for condition, _ in arms]
        certain = conditions.index(TRUE) + 1 if TRUE in conditions else None
        possible = [arm for arm in arms[:certain] if arm[0] != FALSE]
        if len(possible) == 1 and certain:
            possible[0][1]()
            return
        outcomes = [(condition, self._outcome(action)) for condition, action in possible]
        if not certain:
            unlisted: Assigned = {}
            if complete is not None and self.kind == "combinational":  # what would be a latch is undefined
                for key in {key for _, changes in outcomes for key in changes}:
                    unlisted[key] = self._over(
                        *self._assigned.get(key, _UNASSIGNED), (TRUE, self.design.unknown(complete))
                    )
            outcomes.append((TRUE, unlisted))
        if table:  # a tree of multiplexers on the selector's own bits needs no comparisons
            by_condition = dict(reversed(outcomes))
            level = [by_condition[condition] for condition in table.conditions]
            for bit in table.selector:
                pairs = zip(level[::2], level[1::2], strict=True)
                level = [self._merge([(bit, high), (TRUE, low)])[1] for low, high in pairs]
        for key, pair in (level[0] if table else self._merge(outcomes)[1]).items():
            self._set(key, pair)

    def _merge(self, outcomes: list[tuple[int, Assigned]]) -> tuple[int, Assigned]:
        """Whether one of these arms is taken, and what the first of them does. Halving keeps a long case shallow."""
        if len(outcomes) == 1:
            return outcomes[0]
        half, mux, merged = len(outcomes) // 2, self.graph.mux, {}
        (early, first), (late, second) = self._merge(outcomes[:half]), self._merge(outcomes[half:])
        for key in first | second:
            unchanged = self._assigned.get(key, _UNASSIGNED)
            (has_a, a), (has_b, b) = first.get(key, unchanged), second.get(key, unchanged)
            merged[key] = mux(early, has_a, has_b), b if has_a == FALSE else a if has_b == FALSE else mux(early, a, b)
        return self.graph.or_(early, late), merged


def parts_of(target: Node) -> list[Node]:
    if isinstance(target, ast.ConcatenationExpression):
        return [part for operand in target.operands for part in parts_of(operand)]
    if isinstance(target, ast.StreamingConcatenationExpression) and target.isFixedSize:
        operands = [stream.operand for stream in target.streams]
        if not any(isinstance(operand, ast.StreamingConcatenationExpression) for operand in operands):
            return [part for operand in operands for part in parts_of(operand)]
    if isinstance(target, ast.SimpleAssignmentPatternExpression):  # slang makes each element an assignment
        elements: list[Node] = list(target.elements)
        if all(isinstance(element.right, ast.EmptyArgumentExpression) for element in elements):
            return [part for element in elements for part in parts_of(element.left)]
    return [target]
