"""Parse a Verilog expression into postfix order, with a stack of pending operators in place of recursion.

A chain such as `a & b & c` stays one operator of three operands, and `~` of a bitwise operator is folded into it.
"""

import re
import sys
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from circuits.circuit import Op
from circuits.formats.source import quote
from circuits.formats.verilog.tokens import Tokens

Range = tuple[int, int]  # (left index, right index)


class Operation(Enum):
    INVERT = auto()
    BITWISE = auto()
    REDUCE = auto()  # also `!`, which is a NOR of the bits
    LOGICAL = auto()
    EQUAL = auto()
    CHOOSE = auto()
    CONCATENATE = auto()


class Reference(NamedTuple):
    name: str
    select: Range | None = None


class Constant(NamedTuple):
    bits: str  # of 0, 1 and x, least significant first; an x at the top fills the remaining width
    width: int | None  # None if unsized


class Operator(NamedTuple):
    kind: Operation
    arity: int
    op: Op = Op.AND
    negated: bool = False
    copies: int = 1


Node = Reference | Constant | Operator
Expression = tuple[Node, ...]


@dataclass
class _Pending:
    """An operator that awaits operands, or a bracket that awaits `closer`."""

    precedence: int
    operator: Operator | None
    closer: str = ""


_BRACKET, _CHOICE, _PREFIX = 0, 1, 9
_PREFIXES = {
    "~": Operator(Operation.INVERT, 1),
    "!": Operator(Operation.REDUCE, 1, Op.OR, True),
    "&": Operator(Operation.REDUCE, 1, Op.AND),
    "|": Operator(Operation.REDUCE, 1, Op.OR),
    "^": Operator(Operation.REDUCE, 1, Op.XOR),
    "~&": Operator(Operation.REDUCE, 1, Op.AND, True),
    "~|": Operator(Operation.REDUCE, 1, Op.OR, True),
    "~^": Operator(Operation.REDUCE, 1, Op.XOR, True),
    "^~": Operator(Operation.REDUCE, 1, Op.XOR, True),
}
_INFIXES = {
    "||": (2, Operator(Operation.LOGICAL, 2, Op.OR)),
    "&&": (3, Operator(Operation.LOGICAL, 2, Op.AND)),
    "|": (4, Operator(Operation.BITWISE, 2, Op.OR)),
    "^": (5, Operator(Operation.BITWISE, 2, Op.XOR)),
    "~^": (5, Operator(Operation.BITWISE, 2, Op.XOR, True)),
    "^~": (5, Operator(Operation.BITWISE, 2, Op.XOR, True)),
    "&": (6, Operator(Operation.BITWISE, 2, Op.AND)),
    "==": (7, Operator(Operation.EQUAL, 2)),
    "!=": (7, Operator(Operation.EQUAL, 2, negated=True)),
}
_NUMBER = re.compile(r"(?:([0-9]*)'([bodh]))?([0-9a-fxz?]+)")
_DIGIT_BITS = {"b": 1, "o": 3, "h": 4}
_SIGN_BIT = 31  # an unsized decimal is a signed 32-bit integer


def expression(tokens: Tokens) -> Expression:
    """Read up to the first token that cannot continue the expression."""
    return _Parser(tokens).parse()


def bounds(tokens: Tokens) -> Range | None:
    """An optional `[left:right]` or `[index]`."""
    if not tokens.accept("["):
        return None
    left = right = _index(tokens)
    if tokens.accept(":"):
        right = _index(tokens)
    elif tokens.current in ("+:", "-:"):
        raise tokens.error(f"the indexed select {quote(tokens.current)} is not supported; write [left:right]")
    tokens.expect("]")
    return left, right


def indices(declared: Range) -> range:
    """From the right index to the left one, so least significant first."""
    left, right = declared
    step = 1 if left >= right else -1
    return range(right, left + step, step)


def width_of(declared: Range | None) -> int:
    return abs(declared[0] - declared[1]) + 1 if declared else 1


def _index(tokens: Tokens) -> int:
    sign = -1 if tokens.accept("-") else 1
    if not _at_number(tokens):
        raise tokens.unexpected("a constant index")
    return sign * _value(tokens, _constant(tokens))


def _at_number(tokens: Tokens) -> bool:
    return "0" <= tokens.current[:1] <= "9" or tokens.current[:1] == "'"


def _value(tokens: Tokens, node: Node) -> int:
    if not isinstance(node, Constant) or "x" in node.bits or len(node.bits) > 64:
        raise tokens.error("an index or a replication count must be a number below 2^64; write one")
    return int(node.bits[: node.width][::-1], 2)


def _constant(tokens: Tokens) -> Constant:
    number = _NUMBER.fullmatch("".join(tokens.current.split()).replace("_", "").lower())
    bits = number and _bits(number[2] or "d", number[3])
    width = tokens.source.natural(tokens.line, "a width", number[1]) if number and number[1] else None
    if not number or not bits or width == 0 or (not number[2] and len(bits) > _SIGN_BIT):
        raise tokens.error(
            f"cannot read the number {quote(tokens.current)}; write an unsigned one with a size, as 4'h9"
        )
    tokens.take()
    return Constant(bits[::-1], width)


def _bits(base: str, digits: str) -> str | None:
    if base == "d":
        if digits.isdigit() and len(digits) <= sys.int_info.default_max_str_digits:
            return f"{int(digits):b}"
        return "x" if digits in ("x", "z", "?") else None
    size = _DIGIT_BITS[base]
    bits = "".join("x" * size if digit in "xz?" else f"{int(digit, 16):0{size}b}" for digit in digits)
    return bits if len(bits) == size * len(digits) else None


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.output: list[Node] = []
        self.pending: list[_Pending] = []

    def parse(self) -> Expression:
        self.operand()
        while self.continuation():
            self.operand()
        return tuple(self.output)

    def operand(self) -> None:
        """Prefixes and opening brackets, up to and including a name or a number."""
        tokens = self.tokens
        while not tokens.at_name():
            if _at_number(tokens):
                self.output.append(_constant(tokens))
                return
            if tokens.current in _PREFIXES:
                self.pending.append(_Pending(_PREFIX, _PREFIXES[tokens.current]))
            elif tokens.current == "(":
                self.pending.append(_Pending(_BRACKET, None, ")"))
            elif tokens.current == "{":
                self.pending.append(_Pending(_BRACKET, Operator(Operation.CONCATENATE, 1), "}"))
            else:
                raise tokens.unexpected("a name, a number or '('")
            tokens.take()
        self.output.append(Reference(tokens.name(), bounds(tokens)))

    def continuation(self) -> bool:
        """Closing brackets, up to and including an infix operator. Says whether an operand is to follow."""
        tokens = self.tokens
        while tokens.current not in _INFIXES and tokens.current != "?":
            self.reduce(_CHOICE)
            if not self.pending:
                return False
            bracket = self.pending[-1]
            if bracket.operator and bracket.operator.copies == 1 and tokens.current in (",", "{"):
                self.extend_concatenation(bracket, bracket.operator)
                return True
            tokens.expect(bracket.closer)
            self.pending.pop()
            if bracket.closer == ":":
                self.pending.append(_Pending(_CHOICE, Operator(Operation.CHOOSE, 3)))
                return True
            if bracket.operator:
                self.output.append(bracket.operator)
        if tokens.accept("?"):
            self.reduce(_CHOICE + 1)
            self.pending.append(_Pending(_BRACKET, None, ":"))
        else:
            self.infix(*_INFIXES[tokens.take()])
        return True

    def extend_concatenation(self, bracket: _Pending, operator: Operator) -> None:
        """A comma adds an operand. A `{` shows that the only operand so far was a replication's count."""
        if self.tokens.accept(","):
            bracket.operator = operator._replace(arity=operator.arity + 1)
            return
        if operator.arity > 1:
            raise self.tokens.unexpected("',' or '}'")
        bracket.operator = operator._replace(copies=_value(self.tokens, self.output.pop()))
        if not bracket.operator.copies:
            raise self.tokens.error("a replication has 0 copies; remove it")

    def infix(self, precedence: int, operator: Operator) -> None:
        self.reduce(precedence if operator.kind is Operation.EQUAL else precedence + 1)
        chain = self.pending[-1] if self.pending else None
        if chain and chain.operator and chain.precedence == precedence:
            negated = chain.operator.negated != operator.negated
            chain.operator = operator._replace(arity=chain.operator.arity + 1, negated=negated)
        else:
            self.pending.append(_Pending(precedence, operator))

    def reduce(self, loosest: int) -> None:
        """Emit the pending operators that bind at least as tightly as `loosest`."""
        while self.pending and self.pending[-1].precedence >= loosest and (operator := self.pending.pop().operator):
            last = self.output[-1]
            if operator.kind is Operation.INVERT and isinstance(last, Operator) and last.kind is Operation.BITWISE:
                self.output[-1] = last._replace(negated=not last.negated)
            else:
                self.output.append(operator)
