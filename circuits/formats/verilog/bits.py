"""Turn an expression into gates, one for each bit, by Verilog's rules for widths.

Three loops over the postfix nodes do it: widths go up, the number of bits wanted comes down, then gates go up.
Bits are literals, least significant first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from circuits.circuit import Op
from circuits.formats.netlist import UNKNOWN, Netlist
from circuits.formats.source import SourceFile
from circuits.formats.verilog.expressions import Constant, Expression, Node, Operation, Operator, Reference

Bits = Sequence[int]

UNSIZED_WIDTH = 32
_NEGATIONS = {Op.AND: Op.NAND, Op.OR: Op.NOR, Op.XOR: Op.XNOR}
_BITWISE = (Operation.INVERT, Operation.BITWISE)


@dataclass
class BitTally:
    """A running total of bits, checked against the limit before they are made."""

    source: SourceFile
    spent: int = 0

    def spend(self, line: int, what: str, bits: int) -> None:
        self.spent += bits
        self.source.check_size(line, what, self.spent)


class Blaster:
    def __init__(self, netlist: Netlist, resolve: Callable[[Reference, int], Bits], budget: BitTally) -> None:
        self.netlist, self.resolve, self.budget = netlist, resolve, budget
        self.constants: dict[str, int] = {}
        self.line = 0

    def bits(self, expression: Expression, line: int, width: int | None = None) -> Bits:
        """The value as it is assigned to `width` bits, or at its own width."""
        self.line = line
        if width == 1 and all(map(_is_bitwise, expression)):
            return (self.lowest_bit(expression),)
        widths, operand_widths = self.widths(expression)
        wanted = _wanted(expression, operand_widths, widths[-1] if width is None else width)
        self.budget.spend(line, "the file, as far as this expression,", sum(wanted))
        stack: list[Bits] = []
        for node, count in zip(expression, wanted, strict=True):
            if isinstance(node, Reference):
                value = self.resolve(node, line)[:count]
            elif isinstance(node, Constant):
                value = self.constant(node, count)
            else:
                operands = stack[-node.arity :]
                del stack[-node.arity :]
                value = self.apply(node, operands, count)[:count]
            stack.append(self.widen(value, count))
        return stack[0]

    def port(self, expression: Expression, line: int, width: int) -> Bits:
        """The value on an instance's input. Tools disagree on what a narrower bitwise expression gives there."""
        self.line, last = line, expression[-1]
        takes_the_width = isinstance(last, Operator) and last.kind in (*_BITWISE, Operation.CHOOSE)
        if width > 1 and takes_the_width and self.widths(expression)[0][-1] < width:
            raise self.netlist.source.beyond(line, "this expression is narrower than its port")
        return self.bits(expression, line, width)

    def lowest_bit(self, expression: Expression) -> int:
        """A short cut for nearly every line of a large netlist: with only `~ & | ^`, widths play no part in bit 0."""
        stack: list[int] = []
        for node in expression:
            if isinstance(node, Reference):
                stack.append(self.resolve(node, self.line)[0])
            elif isinstance(node, Operator) and node.arity > 1:
                stack[-node.arity :] = [self.gate(node.op, stack[-node.arity :], node.negated)]
            else:
                stack[-1] ^= 1
        return stack[0]

    def widen(self, value: Bits, width: int) -> Bits:
        return [*value, *[self.bit("0")] * (width - len(value))] if len(value) < width else value

    def widths(self, expression: Expression) -> tuple[list[int], list[list[int]]]:
        """Per node, its own width and those of its operands."""
        stack: list[int] = []
        widths, operand_widths = [], []
        for node in expression:
            operands: list[int] = []
            if isinstance(node, Reference):
                width = len(self.resolve(node, self.line))
            elif isinstance(node, Constant):
                width = node.width or max(UNSIZED_WIDTH, len(node.bits))
            else:
                operands = stack[-node.arity :]
                del stack[-node.arity :]
                width = _width(node, operands)
            if not isinstance(node, Constant) or node.width:
                self.netlist.source.check_size(self.line, _described(node), width)
            stack.append(width)
            widths.append(width)
            operand_widths.append(operands)
        return widths, operand_widths

    def constant(self, node: Constant, count: int) -> Bits:
        width = min(count, node.width or count)
        symbols = node.bits[:width].ljust(width, "x" if node.bits[-1] == "x" else "0")
        literals = {symbol: self.bit(symbol) for symbol in "01x" if symbol in symbols}
        return [literals[symbol] for symbol in symbols]

    def bit(self, symbol: str) -> int:
        if symbol == "x":  # one for each mention, so that a refusal gives its line
            return self.netlist.gate(UNKNOWN, (), self.line)
        if symbol not in self.constants:
            self.constants[symbol] = self.netlist.gate(Op.TRUE if symbol == "1" else Op.FALSE, (), self.line)
        return self.constants[symbol]

    def apply(self, node: Operator, operands: list[Bits], count: int) -> Bits:
        match node.kind:
            case Operation.INVERT:
                return [bit ^ 1 for bit in operands[0]]
            case Operation.BITWISE:
                return [self.gate(node.op, column, node.negated) for column in zip(*operands, strict=True)]
            case Operation.REDUCE:
                return [self.gate(node.op, operands[0], node.negated)]
            case Operation.LOGICAL:
                return [self.gate(node.op, [self.gate(Op.OR, operand) for operand in operands])]
            case Operation.EQUAL:
                same = [self.gate(Op.XNOR, pair) for pair in zip(*operands, strict=True)]
                return [self.gate(Op.AND, same, node.negated)]
            case Operation.CHOOSE:
                condition = self.gate(Op.OR, operands[0])
                return [
                    self.netlist.choice(condition, *pair, self.line)
                    for pair in zip(operands[1], operands[2], strict=True)
                ]
            case Operation.CONCATENATE:
                once = [bit for operand in reversed(operands) for bit in operand]
                return once * min(node.copies, count // len(once) + 1)

    def gate(self, op: Op, fanins: Bits, negated: bool = False) -> int:
        if len(fanins) == 1:
            return fanins[0] ^ negated
        return self.netlist.gate(_NEGATIONS[op] if negated else op, fanins, self.line)


def _is_bitwise(node: Node) -> bool:
    return isinstance(node, Reference) or (isinstance(node, Operator) and node.kind in _BITWISE)


def _width(node: Operator, operands: list[int]) -> int:
    match node.kind:
        case Operation.INVERT | Operation.BITWISE:
            return max(operands)
        case Operation.CHOOSE:
            return max(operands[1:])
        case Operation.CONCATENATE:
            return sum(operands) * node.copies
        case _:
            return 1


def _described(node: Node) -> str:
    if isinstance(node, Operator) and node.copies > 1:
        return f"the replication {{{node.copies}{{...}}}}"
    return "this constant" if isinstance(node, Constant) else "this expression"


def _wanted(expression: Expression, operand_widths: list[list[int]], width: int) -> list[int]:
    """Per node, how many bits to make. A bitwise operator passes its count down, so operands widen before `~`."""
    stack, wanted = [width], []
    for node, operands in zip(reversed(expression), reversed(operand_widths), strict=True):
        count = stack.pop()
        wanted.append(count)
        match node.kind if isinstance(node, Operator) else None:
            case Operation.INVERT | Operation.BITWISE:
                stack += [count] * len(operands)
            case Operation.CHOOSE:
                stack += [operands[0], count, count]
            case Operation.EQUAL:
                stack += [max(operands)] * 2
            case _:
                stack += operands
    return wanted[::-1]
