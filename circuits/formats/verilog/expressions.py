"""Turn a Verilog expression into gates as it is parsed, with a stack of pending operators in place of recursion.

Verilog widens an operand before it applies `~`. Here a value keeps its own width, and knows what the bits above would
have been. A chain such as `a & b & c` is one gate for each bit, and a `~` in front of it is folded into that gate.
"""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from circuits.circuit import Circuit, Op
from circuits.formats.link import link
from circuits.formats.netlist import UNKNOWN, Netlist, Terminal
from circuits.formats.source import MAX_DIGITS, SourceFile, quote
from circuits.formats.verilog.tokens import END, Tokens

Bits = Sequence[int]  # literals, from the least significant
Fill = int | Callable[[], int]  # a value's bits above its width: 0, 1, or what makes their gate, should they be needed

_CHOICE, _PREFIX = 1, 9  # precedences; a bracket has 0
_INFIXES = {"||": 2, "&&": 3, "|": 4, "^": 5, "~^": 5, "^~": 5, "&": 6, "==": 7, "!=": 7}
_PREFIXES = ("~", "!", "&", "|", "^", "~&", "~|", "~^", "^~")
_OPS = {"&": Op.AND, "|": Op.OR, "^": Op.XOR, "!": Op.OR}
_NEGATIONS = {Op.AND: Op.NAND, Op.OR: Op.NOR, Op.XOR: Op.XNOR}
_ON_FILLS = {Op.AND: operator.and_, Op.OR: operator.or_, Op.XOR: operator.xor}
_CLOSERS = {"(": ")", "{": "}", "?": ":"}
_NUMBER = re.compile(r"(?:([1-9][0-9]{0,20})?'([bodh]))?([0-9a-fxz?]+)")
_DIGIT_BITS = {"b": 1, "o": 3, "h": 4}


@dataclass
class Value:
    """For each bit, a gate over that bit of the operands. It is made only once nothing more can join it."""

    operands: list[Bits]
    op: Op = Op.AND
    negated: bool = False
    fill: Fill = 0
    is_open: bool = False  # a chain that can take another operand
    is_net: bool = False  # it can be assigned to

    @property
    def width(self) -> int:
        return len(self.operands[0])


@dataclass
class _Pending:
    precedence: int
    symbol: str
    depth: int = 0  # for a bracket, how many values were there before it
    copies: int = 1


class Expressions:
    def __init__(self, tokens: Tokens, netlist: Netlist, resolve: Callable[[str, range | None], Bits]) -> None:
        self.tokens, self.netlist, self.resolve = tokens, netlist, resolve
        self.is_alone = False  # outside a module, a number without a size has just the bits that it needs
        self._constants: dict[str, int] = {}

    def bits(self, value: Value, width: int | None = None) -> Bits:
        """Make the value's gates, as it is assigned to so many bits."""
        columns = zip(*(operand[:width] for operand in value.operands), strict=True)
        bits = [self._gate(value.op, column, value.negated) for column in columns]
        if width is None or width == len(bits):
            return bits
        self.tokens.spend(width)
        return [*bits, *[self._filler(value.fill)] * (width - len(bits))]

    def indices(self) -> range | None:
        """An optional `[left:right]` or `[index]`, from the right."""
        if not self.tokens.accept("["):
            return None
        left = right = self._integer()
        if self.tokens.accept(":"):
            right = self._integer()
        self.tokens.expect("]")
        return range(right, left + 1) if left >= right else range(right, left - 1, -1)

    def parse(self) -> Value:
        """Read up to the first token that cannot continue the expression."""
        tokens, values, pending = self.tokens, list[Value](), list[_Pending]()

        def reduce(loosest: int) -> None:
            while pending and pending[-1].precedence >= loosest:
                self._apply(pending.pop(), values)

        while True:
            while tokens.current in _PREFIXES or tokens.current in ("(", "{"):
                pending.append(_Pending(_PREFIX * (tokens.current in _PREFIXES), tokens.take(), len(values)))
                if pending[-1].symbol == "{" and tokens.at_count():
                    pending[-1].copies = self._integer()
                    tokens.source.check_size(tokens.line, "this replication", math.prod(one.copies for one in pending))
            values.append(self._operand(is_whole=not pending))
            while tokens.current not in _INFIXES and tokens.current != "?":
                reduce(_CHOICE)
                if not pending:
                    return values[0]
                if pending[-1].symbol == "{" and tokens.accept(","):
                    break
                tokens.expect(_CLOSERS[pending[-1].symbol])
                if pending[-1].symbol == "?":
                    pending[-1] = _Pending(_CHOICE, ":")
                    break
                self._apply(pending.pop(), values)
            else:
                reduce(_INFIXES.get(tokens.current, _CHOICE + 1))
                pending.append(_Pending(_INFIXES.get(tokens.current, 0), tokens.take()))

    def _operand(self, is_whole: bool) -> Value:
        tokens = self.tokens
        if tokens.at_name():
            bits = self.resolve(tokens.name(), self.indices())
            tokens.spend(len(bits) - 1)
            return Value([bits], is_net=True)
        if not re.match("['0-9]", tokens.current):
            raise tokens.unexpected("a name, a number or '('")
        digits, size = self._number()
        if not (size or self.is_alone or (is_whole and tokens.current in (";", ",", ")") and "x" not in digits)):
            raise tokens.error("this number has no size")
        tokens.spend(width := size or len(digits))
        padded = digits[-width:].rjust(width, "x" if digits[0] == "x" else "0")
        literals = {digit: self._bit(digit) for digit in "01x" if digit in padded}
        return Value([[literals[digit] for digit in reversed(padded)]])

    def _number(self) -> tuple[str, int]:
        """Its bits from the left, with x for z too, and its size or 0."""
        found = _NUMBER.fullmatch("".join(self.tokens.current.split()).replace("_", "").lower())
        size, base, digits = found.groups("") if found else ("", "", "")
        if each := _DIGIT_BITS.get(base):
            bits = "".join("x" * each if digit in "xz?" else f"{int(digit, 16):0{each}b}" for digit in digits)
            bits = bits if len(bits) == each * len(digits) else ""
        else:
            bits = f"{int(digits):b}" if digits.isdigit() and len(digits) <= MAX_DIGITS else ""
        if not bits or (not base and len(bits) > 31):  # a bare decimal is a signed integer of 32 bits
            remedy = "write an unsigned one with a size, as 4'h9"
            raise self.tokens.error(f"cannot read the number {quote(self.tokens.current)}; {remedy}")
        self.tokens.take()
        return bits, int(size or 0)

    def _integer(self) -> int:
        sign = -1 if self.tokens.accept("-") else 1
        if sign < 0 and "'" in self.tokens.current:  # Verilog would keep it unsigned
            raise self.tokens.error("a negative index must be a plain decimal; write one")
        digits, size = self._number()
        if "x" in digits or len(digits) > 62:
            raise self.tokens.error("an index or a count must be a number below 2^62; write one")
        return sign * int(digits[-size:], 2)

    def _bit(self, digit: str) -> int:
        if digit == "x":  # one for each mention, so that a refusal gives its line
            return self.netlist.gate(UNKNOWN, (), self.tokens.line)
        if digit not in self._constants:
            self._constants[digit] = self.netlist.gate(Op.TRUE if digit == "1" else Op.FALSE, (), self.tokens.line)
        return self._constants[digit]

    def _filler(self, fill: Fill) -> int:
        return fill() if callable(fill) else self._bit(str(fill))

    def _fill(self, op: Op, first: Fill, second: Fill, negated: bool = False) -> Fill:
        if callable(first) or callable(second):
            return lambda: self._gate(op, [self._filler(first), self._filler(second)], negated)
        return _ON_FILLS[op](first, second) ^ negated

    def _gate(self, op: Op, fanins: Bits, negated: bool = False) -> int:
        if len(fanins) == 1:
            return fanins[0] ^ negated
        return self.netlist.gate(_NEGATIONS[op] if negated else op, fanins, self.tokens.line)

    def _reduced(self, op: Op, value: Value) -> Value:
        return (
            replace(value, fill=0, is_net=False) if value.width == 1 else Value([[bit] for bit in self.bits(value)], op)
        )

    def _apply(self, pending: _Pending, values: list[Value]) -> None:
        symbol, last = pending.symbol, values.pop()
        if symbol == "(":
            values.append(replace(last, is_open=False))
        elif symbol == "{":
            parts = [*values[pending.depth :], last]
            bits = [bit for part in reversed([self.bits(part) for part in parts]) for bit in part]
            if pending.copies < 1:
                raise self.tokens.error("a replication has no copies; remove it")
            self.tokens.spend(len(bits) * pending.copies)
            is_net = pending.copies == 1 and all(part.is_net for part in parts)
            values[pending.depth :] = [Value([bits * pending.copies], is_net=is_net)]
        elif symbol == "~":
            values.append(Value(last.operands, last.op, not last.negated, self._fill(Op.XOR, last.fill, 1)))
        elif pending.precedence == _PREFIX:
            reduced = self._reduced(_OPS[symbol.strip("~")], last)
            values.append(Value(reduced.operands, reduced.op, reduced.negated != (symbol not in "&|^")))
        elif symbol == ":":
            then, condition = values.pop(), values.pop()
            (select,), width = self.bits(self._reduced(Op.OR, condition)), max(then.width, last.width)
            pairs = zip(self.bits(then, width), self.bits(last, width), strict=True)
            bits = [self.netlist.choice(select, *pair, self.tokens.line) for pair in pairs]

            def fill() -> int:
                return self.netlist.choice(select, self._filler(then.fill), self._filler(last.fill), self.tokens.line)

            values.append(Value([bits], fill=then.fill if then.fill == last.fill else fill))
        elif symbol in ("==", "!="):
            same = self.bits(self._chained(Op.XOR, values.pop(), last, negated=True, may_join=False))
            values.append(Value([[bit] for bit in same], Op.AND, negated=symbol == "!="))
        elif symbol in ("&&", "||"):
            first = self._reduced(Op.OR, values.pop())
            values.append(self._chained(_OPS[symbol[0]], first, self._reduced(Op.OR, last)))
        else:
            values.append(self._chained(_OPS[symbol.strip("~")], values.pop(), last, negated="~" in symbol))

    def _chained(self, op: Op, first: Value, second: Value, negated: bool = False, may_join: bool = True) -> Value:
        width = max(first.width, second.width)
        fill = self._fill(op, first.fill, second.fill, negated)
        if not (may_join and first.is_open and first.op == op and first.width == width):
            first = Value([self.bits(first, width)])
        first.operands.append(self.bits(second, width))
        return Value(first.operands, op, first.negated != negated, fill, is_open=True)


def parse_expression(text: str) -> Circuit:
    """The circuit of an expression such as `a & ~b[0] | c`. Its names are the inputs, and its one output is `out`."""
    source = SourceFile("--expr")
    tokens, netlist = Tokens(text, source), Netlist(source)

    def resolve(name: str, indices: range | None) -> Bits:
        source.check_size(1, "the expression", len(indices or ()))
        names = [f"{name}[{index}]" for index in reversed(indices)] if indices else [name]
        return [netlist.nets[name] for name in names][::-1]

    expressions = Expressions(tokens, netlist, resolve)
    expressions.is_alone = True
    value = expressions.parse()
    if tokens.current != END:
        raise tokens.unexpected("one of the operators & ^ | && || == != ?:")
    if value.width != 1:
        raise source.error(1, f"the expression is {value.width} bits wide; reduce it to one, for example with |(...)")
    netlist.inputs = [Terminal(name, literal, 1) for name, literal in netlist.nets.items()]
    output = "out"
    while output in netlist.nets:
        output += "_"
    netlist.join(netlist.nets[output], expressions.bits(value)[0], 1)
    netlist.outputs = [netlist.terminal(output, 1)]
    return link(netlist, "expression")
