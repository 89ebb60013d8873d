"""The value of an expression, as gates. slang has given every operand its width and its sign already."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from itertools import zip_longest
from typing import NamedTuple

from pyslang import ConstantValue, Diags, LiteralBase, SVInt, ast

from circuits.formats.rtl.design import Design, Node, is_made_of_bits, width_of
from circuits.formats.rtl.graph import FALSE, TRUE, Bits
from circuits.formats.rtl.words import constant, inverted, number_of, resized

_OPPOSITES = {
    "BitwiseNand": "BitwiseAnd",
    "BitwiseNor": "BitwiseOr",
    "BitwiseXnor": "BitwiseXor",
    "LogicalNot": "BitwiseOr",
    "BinaryXnor": "BinaryXor",
    "Inequality": "Equality",
    "CaseInequality": "CaseEquality",
    "WildcardInequality": "WildcardEquality",
    "GreaterThanEqual": "LessThan",
    "LessThanEqual": "GreaterThan",
}
_FOR_SIMULATORS = "only a simulator can compute this expression, and it reaches {}; write it with operators on bits"


class Selection(NamedTuple):
    """A select takes `width` bits from `start(n)` on, where n is `low` + the unsigned `offset`, if that is `valid`."""

    offset: Bits
    low: int
    valid: range
    start: Callable[[int], int]
    width: int


class Evaluator(ABC):
    def __init__(self, design: Design, where: Node) -> None:
        self.design, self.graph, self.where = design, design.graph, where
        self.locals: dict[Node, range] = {}
        self.reals: dict[Node, float] = {}  # the real variables whose values are known here
        self.implied: Bits = ()  # the operand that the text leaves out, as the second y of y += 1
        self.narrowed: dict[Node, int] = {}  # operands that are to have fewer bits than slang gave them

    @abstractmethod
    def read(self, nets: range) -> list[int]:
        """What these nets hold at this point of the block."""

    @abstractmethod
    def effect(self, expression: Node) -> Bits:
        """Carry out an assignment, an increment or a call, and give its value."""

    @abstractmethod
    def value_if(self, condition: int, expression: Node) -> Bits:
        """The value of an expression whose effects take place only under a condition."""

    def value(self, expression: Node) -> Bits:
        bits = self._loaded(self.locate(expression))
        return bits[: self.narrowed.get(expression)] if self.narrowed else bits

    def truth(self, expression: Node) -> int:
        real = self.real(expression)
        return self.graph.any(self.value(expression)) if real is None else int(real != 0)

    def real(self, expression: Node) -> float | None:
        """Its value, if it is a real number and that is known."""
        value = self._computed(expression) if expression is not None and expression.type.isFloating else None
        return value if isinstance(value, float) else None

    def number(self, expression: Node) -> int:
        number = number_of(self.value(expression), expression.type.isSigned)
        if number is None:
            raise self.design.error(expression, "this must be a constant; use a number, a string or a parameter")
        return number

    def locate(self, expression: Node) -> Bits:
        """A value, or as a `range`, the nets that hold it. So one word of a memory is read without all the others."""
        match expression:
            case ast.ValueExpressionBase():
                return self.symbol(expression.symbol)
            case ast.ElementSelectExpression() | ast.RangeSelectExpression() | ast.MemberAccessExpression():
                return self._select(expression)
            case ast.BinaryExpression() | ast.UnaryExpression() if "crement" not in expression.op.name:
                return self._operation(expression)
            case ast.ConversionExpression() if not expression.type.isFloating and (
                is_made_of_bits(expression.operand.type) or expression.operand.type.isVoid
            ):
                return self._conversion(expression)
            case ast.ConversionExpression() if expression.type.isIntegral and expression.operand.type.isFloating:
                return self._rounded(expression.operand, width_of(expression.type))
            case ast.IntegerLiteral() | ast.UnbasedUnsizedIntegerLiteral():
                return self.constant(expression.value, expression)
            case ast.ConditionalExpression():
                select = self.condition(expression)
                then, otherwise = self.value_if(select, expression.left), self.value_if(select ^ 1, expression.right)
                return self.graph.choice(select, then, otherwise)
            case ast.ConcatenationExpression() if not expression.type.isString:
                return self._joined([part for part in expression.operands if not part.type.isVoid])
            case ast.ReplicationExpression() if not expression.type.isString:
                return [*self.value(expression.concat)] * self.number(expression.count)
            case ast.AssignmentPatternExpressionBase():
                bits = self._joined(expression.elements)
                return bits * (width_of(expression.type) // len(bits))
            case ast.StreamingConcatenationExpression() if expression.isFixedSize:
                return streamed(self._joined([stream.operand for stream in expression.streams]), expression.sliceSize)
            case ast.InsideExpression():
                sought, signed = self.value(expression.left), expression.left.type.isSigned
                return [self.graph.any([self.inside(sought, signed, item) for item in expression.rangeList])]
            case ast.CallExpression() if expression.isSystemCall:
                return self._system_function(expression)
            case ast.AssignmentExpression() | ast.UnaryExpression() | ast.CallExpression():
                return self.effect(expression)
            case ast.EmptyArgumentExpression() | ast.LValueReferenceExpression():
                return self.implied
        self.design.check(expression, self.where)
        return self._folded(expression)

    def symbol(self, symbol: Node) -> Bits:
        match symbol:
            case ast.ParameterSymbol() | ast.EnumValueSymbol() | ast.SpecparamSymbol():
                return self.constant(symbol.value.value, symbol)
            case ast.ModportPortSymbol():
                inner = symbol.internalSymbol
                return self.symbol(inner) if inner is not None else self.locate(symbol.explicitConnection)
        if not is_made_of_bits(symbol.type):
            return [self.design.unknown(symbol, _FOR_SIMULATORS)]
        return self.locals.get(symbol) or self.design.nets_of(symbol)

    def condition(self, choice: Node) -> int:
        """Of an `if` or a `?:`."""
        first, *others = choice.conditions
        if others or first.pattern is not None:
            raise self.design.unsupported(choice, "matching a pattern")
        return self.truth(first.expr)

    def _loaded(self, bits: Bits) -> Bits:
        return self.read(bits) if isinstance(bits, range) else bits

    def _joined(self, parts: list[Node]) -> list[int]:
        values = [self.value(part) for part in parts]
        return [bit for value in reversed(values) for bit in value]

    def _conversion(self, conversion: Node) -> Bits:
        bits, kind, target = self.value(conversion.operand), conversion.conversionKind, conversion.type
        if kind == ast.ConversionKind.StreamingConcat:  # a stream fills its target from the left
            return resized(bits[::-1], width_of(target))[::-1]
        if target.isIntegral and not target.isFourState and self.design.letters:
            bits = [FALSE if bit in self.design.letters else bit for bit in bits]
        signed = (target if kind == ast.ConversionKind.Propagated else conversion.operand.type).isSigned
        return bits if target.isString else resized(bits, width_of(target), signed)

    def _rounded(self, real: Node, width: int) -> Bits:
        """A real as an integer. A signal may choose between constant reals and integers, as in `c ? 50e6 : n - 1`."""
        if (value := self.real(real)) is not None and math.isfinite(value):
            return constant(int(Decimal(value).to_integral_value(ROUND_HALF_UP)), width)
        if isinstance(real, ast.ConditionalExpression) and not effects_of(real):
            return self.graph.choice(
                self.condition(real), *(self._rounded(one, width) for one in (real.left, real.right))
            )
        if _is_exact(real):
            return resized(self.value(real.operand), width, real.operand.type.isSigned)
        return resized(self._folded(real), width, signed=True)  # which is unknown

    # Constants

    def constant(self, value: object, where: Node) -> Bits:
        match value:
            case SVInt() if value.hasUnknown:
                digits = value.toString(LiteralBase.Binary, False).rjust(value.bitWidth, "0")
                return [self.design.digit(digit, where) for digit in reversed(digits)]
            case SVInt():
                return constant(int(value), value.bitWidth)
            case str():
                return constant(int.from_bytes(value.encode()), 8 * len(value.encode()) or 8)
            case list():
                return [bit for element in reversed(value) for bit in self.constant(element.value, where)]
        return [self.design.unknown(where, _FOR_SIMULATORS)] * width_of(where.type)

    def _folded(self, expression: Node) -> Bits:
        if _assigns(expression):
            raise self.design.unsupported(expression, "an assignment inside this expression")
        return self.constant(self._computed(expression), expression)

    def _computed(self, expression: Node) -> object:
        """What has no gates, such as real numbers and $bits, slang computes from the variables that are constant."""
        if _assigns(expression):
            return None
        context = ast.EvalContext(self.design.elaborated.top, ast.EvalFlags.RequireConstant)
        context.pushEmptyFrame()

        def define(name: Node) -> None:
            is_variable = isinstance(name.symbol, ast.VariableSymbol) and name.type.isIntegral
            if is_variable and (number := number_of(self.value(name))) is not None:
                spelled = f"{name.type.bitWidth}'{'s' * name.type.isSigned}h{number:x}"
                context.createLocal(name.symbol, ConstantValue(SVInt(spelled)))
            elif name.symbol in self.reals:
                context.createLocal(name.symbol, ConstantValue(self.reals[name.symbol]))

        expression.visit(lookup_table={ast.ExpressionKind.NamedValue: define})
        value = expression.eval(context).value
        return None if any(one.code == Diags.ConstEvalStaticSkipped for one in context.diagnostics) else value

    def _system_function(self, call: Node) -> Bits:
        name, arguments = call.subroutineName, call.arguments
        if name in ("$signed", "$unsigned"):
            return self.value(arguments[0])
        if name == "$isunknown":
            return [int(any(bit in self.design.letters for bit in self.value(arguments[0])))]
        if name in ("$test$plusargs", "$value$plusargs"):
            return constant(0, width_of(call.type))
        if name in ("$countones", "$onehot", "$onehot0"):
            count = self.graph.sum([list(self.value(arguments[0])), *[[]] * 31])
            several = self.graph.any(count[1:])
            return (
                count
                if name == "$countones"
                else [self.graph.and_(several ^ 1, count[0] if name == "$onehot" else TRUE)]
            )
        if name in ("next", "prev") and arguments[0].type.isEnum:
            steps = self.number(arguments[1]) if arguments[1:] else 1
            return self._stepped(arguments[0], steps if name == "next" else -steps, call)
        if name == "$clog2" and arguments[0].type.isIntegral:
            bits = self.value(arguments[0])
            above = [self.graph.less(constant(1 << place, len(bits)), bits) for place in range(len(bits))]
            return self.graph.sum([above, *[[]] * 31])
        if any(isinstance(argument, ast.AssignmentExpression) for argument in arguments):
            raise self.design.unsupported(call, name)
        return self._folded(call)

    def _stepped(self, enum: Node, steps: int, where: Node) -> Bits:
        """The member of an enumeration that comes so many places later, in a ring."""
        bits, members = self.value(enum), [self.symbol(member) for member in enum.type.canonicalType]
        result: Bits = [self.design.unknown(where)] * len(bits)
        for place, member in enumerate(members):
            result = self.graph.choice(self.equal(bits, member), members[(place + steps) % len(members)], result)
        return result

    # Selects

    def selection(self, select: Node) -> Selection:
        whole, width = select.value.type, width_of(select.type)
        if select.kind == ast.ExpressionKind.MemberAccess:
            fields = [member for member in whole.canonicalType if isinstance(member, ast.FieldSymbol)]
            later = fields[select.member.fieldIndex + 1 :] if whole.isStruct else []
            return Selection((), 0, range(1), lambda _: sum(width_of(field.type) for field in later), width)
        if not whole.hasFixedRange:
            raise self.design.unsupported(select, "a select from something without a fixed size")
        bounds = whole.fixedRange
        step = width_of(whole) // bounds.width
        count = width // step
        if isinstance(select, ast.ElementSelectExpression):
            index, below = select.selector, 0  # how many of the chosen elements have a lower index than this
        elif select.selectionKind == ast.RangeSelectionKind.Simple:
            index, below = select.right if bounds.isDescending else select.left, 0
        elif number_of(self.value(select.right)) == 0:  # see `repairs.positive_counts`
            raise self.design.error(select, "this select has no bits; give it a positive width")
        else:
            index, below = select.left, (count - 1) * (select.selectionKind == ast.RangeSelectionKind.IndexedDown)

        def start(number: int) -> int:
            lowest = number - below
            return step * (lowest - bounds.lower if bounds.isDescending else bounds.upper - (lowest + count - 1))

        bits, low, valid = self.value(index), 0, range(bounds.lower + below - count + 1, bounds.upper + below + 1)
        if index.type.isSigned or (len(bits) == 32 and valid.start < 0):  # simulators take `n - 1` for -1 if n is 0
            bits, low = [*bits[:-1], bits[-1] ^ 1], -1 << len(bits) - 1
        return Selection(bits, low, valid, start, width)

    def _select(self, select: Node) -> Bits:
        whole = self.locate(select.value)
        index, low, valid, start, width = self.selection(select)

        def part(number: int) -> Bits:
            first = start(number)
            inside = whole[max(first, 0) : first + width]
            if len(inside) == width:
                return inside
            outside = [self.design.unknown(select)]
            return [*outside * -first, *self._loaded(inside), *outside * (first + width - len(whole))]

        if (number := number_of([*index, FALSE])) is not None and low + number in valid:
            return part(low + number)
        self.graph.expect_port(index, valid, width)
        is_valid, bits = self.graph.look_up(index, valid, lambda number: self._loaded(part(number)), low)
        return self.graph.choice(is_valid, bits, [self.design.unknown(select)] * width)

    # Operators

    def _operation(self, operation: Node) -> Bits:
        name, is_unary = operation.op.name, isinstance(operation, ast.UnaryExpression)
        plain = _OPPOSITES.get(name, name)
        if is_made_of_bits((operation.operand if is_unary else operation.left).type):
            bits = (self._unary if is_unary else self._binary)(plain, operation)
        elif plain in ("LessThan", "GreaterThan", "Equality") and (order := self._order(operation)):
            bits = [{"LessThan": order[0], "GreaterThan": order[1], "Equality": self.graph.any(order) ^ 1}[plain]]
        else:
            return self._folded(operation)
        return inverted(bits) if name in _OPPOSITES else bits

    def _order(self, comparison: Node) -> Bits:
        """For an integer and a constant real, as in `n == 50e6 / BAUD`: whether the left is less, and is greater."""
        for step in (1, -1):
            side, other = (comparison.left, comparison.right)[::step]
            if _is_exact(side) and (real := self.real(other)) is not None and math.isfinite(real):
                width = max(side.operand.type.bitWidth, int(real).bit_length()) + 2
                bits = self._rounded(side, width)
                above, below = constant(math.ceil(real), width), constant(math.floor(real), width)
                return [self.graph.less(bits, above, signed=True), self.graph.less(below, bits, signed=True)][::step]
        return ()

    def _unary(self, name: str, operation: Node) -> Bits:
        bits, graph = self.value(operation.operand), self.graph
        if reduction := {"BitwiseAnd": graph.all, "BitwiseOr": graph.any, "BitwiseXor": graph.parity}.get(name):
            return [reduction(bits)]
        return inverted(bits) if name == "BitwiseNot" else graph.negated_if(TRUE, bits) if name == "Minus" else bits

    def _binary(self, name: str, operation: Node) -> Bits:
        graph, a, signed = self.graph, self.value(operation.left), operation.left.type.isSigned
        if name in ("LogicalAnd", "LogicalOr", "LogicalImplication"):
            undecided = graph.any(a) ^ (name == "LogicalOr")
            second = graph.any(self.value_if(undecided, operation.right))
            return [graph.mux(undecided, second, FALSE if name == "LogicalAnd" else TRUE)]
        b = self.value(operation.right)
        match name:
            case "BinaryAnd" | "BinaryOr" | "BinaryXor":
                return list(map({"BinaryAnd": graph.and_, "BinaryOr": graph.or_, "BinaryXor": graph.xor}[name], a, b))
            case "Add" | "Subtract" | "Multiply":
                return {"Add": graph.add, "Subtract": graph.subtract, "Multiply": graph.multiply}[name](a, b)
            case "Divide" | "Mod":
                result = graph.divide(a, b, signed)[name == "Mod"]
                return graph.choice(graph.any(b), result, [self.design.unknown(operation)] * len(a))
            case "Power":
                return self._power(a, b, operation)
            case "LessThan" | "GreaterThan":
                return [graph.less(a, b, signed) if name == "LessThan" else graph.less(b, a, signed)]
            case "Equality" | "WildcardEquality":
                return [self.equal(a, b, wild="xz" * (name != "Equality"))]
            case "CaseEquality":
                return [self._identical(a, b, operation)]
            case "LogicalEquivalence":
                return [graph.xor(graph.any(a), graph.any(b)) ^ 1]
            case "LogicalShiftLeft" | "ArithmeticShiftLeft":
                return graph.shifted_down(a[::-1], b)[::-1]
            case "LogicalShiftRight" | "ArithmeticShiftRight":
                return graph.shifted_down(a, b, a[-1] if signed and name == "ArithmeticShiftRight" else FALSE)
        return self._folded(operation)

    def _power(self, base: Bits, exponent: Bits, operation: Node) -> Bits:
        """To a negative power, 1 and −1 give what they do to a positive one, 0 gives x, and all else gives 0."""
        graph, power = self.graph, self.graph.power(base, exponent)
        negative = exponent[-1] if operation.right.type.isSigned else FALSE
        is_one = self.equal(base, [TRUE])
        is_unit = graph.or_(is_one, graph.all(base) if operation.type.isSigned else FALSE)
        rest = graph.and_(graph.any(base) ^ 1, self.design.unknown(operation))
        return graph.choice(graph.and_(negative, is_unit ^ 1), [rest] * len(base), power)

    def _identical(self, a: Bits, b: Bits, operation: Node) -> int:
        """No signal is ever x here. Whether one floats, only a simulator can say."""
        letters = self.design.letters
        pairs = list(zip_longest(a, b, fillvalue=FALSE))
        if any(
            letters.get(bit) == "z" and other > TRUE and other not in letters
            for pair in pairs
            for bit, other in (pair, pair[::-1])
        ):
            return self.design.unknown(operation, _FOR_SIMULATORS)
        if any(letters.get(x) != letters.get(y) for x, y in pairs):
            return FALSE
        return self.equal(a, b, wild="xz")

    def equal(self, bits: Bits, pattern: Bits, wild: str = "") -> int:
        """The `wild` letters of the pattern match any bit."""
        letters, xor = self.design.letters, self.graph.xor
        pairs = zip_longest(bits, pattern, fillvalue=FALSE)
        return self.graph.any([xor(a, b) for a, b in pairs if letters.get(b, "?") not in wild]) ^ 1

    def inside(self, bits: Bits, signed: bool, item: Node) -> int:
        if isinstance(item, ast.ValueRangeExpression):
            low, high = self.value(item.left), self.value(item.right)
            return self.graph.or_(self.graph.less(bits, low, signed), self.graph.less(high, bits, signed)) ^ 1
        values, kind = self.value(item), item.type
        while kind.isUnpackedArray:
            kind = kind.arrayElementType
        width = width_of(kind) if item.type.isUnpackedArray else len(values)
        words = [values[start : start + width] for start in range(0, len(values), width)]
        return self.graph.any([self.equal(bits, resized(word, len(bits), signed), wild="xz") for word in words])


def effects_of(code: Node) -> list[Node]:
    """Its assignments, increments, and calls of the design's own functions and tasks."""
    found: list[Node] = []
    kinds = ast.ExpressionKind.Assignment, ast.ExpressionKind.Call, ast.ExpressionKind.UnaryOp
    code.visit(lookup_table=dict.fromkeys(kinds, found.append))
    return [
        one
        for one in found
        if ("crement" in one.op.name if isinstance(one, ast.UnaryExpression) else not getattr(one, "isSystemCall", 0))
    ]


def _assigns(expression: Node) -> bool:
    return not all(isinstance(one, ast.CallExpression) for one in effects_of(expression))


def _is_exact(real: Node) -> bool:
    """Whether it is an integer that has been made a real, and has lost no bits by that."""
    is_integer = isinstance(real, ast.ConversionExpression) and real.type.isFloating and real.operand.type.isIntegral
    return is_integer and bool(real.operand.type.bitWidth <= (53 if real.type.bitWidth == 64 else 24))


def streamed(bits: Bits, size: int) -> Bits:
    """Slices of this size in the reverse order, as by {<<size{...}}. A size of 0 stands for >>."""
    return (
        [bit for start in reversed(range(0, len(bits), size)) for bit in bits[start : start + size]] if size else bits
    )
