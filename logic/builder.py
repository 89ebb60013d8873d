"""Programs written in Python, with operators.

An `Expression` wraps a node. Its `==` builds a comparison, so it cannot be hashed, and it has no truth value: `and`,
`or`, `not`, `if` and chained comparisons raise, where they would silently drop part of a formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NoReturn, TypeAlias

from logic import syntax
from logic.program import Line, Program, fresh_name, implied_alphabet, is_name
from logic.syntax import Node
from logic.words import EOS, check_symbol, read_alphabet
from pausecomp.basics.errors import InputError

Operand: TypeAlias = "Expression | int | bool"


def _node(operand: Operand) -> Node:
    if isinstance(operand, Expression):
        return operand.node
    if isinstance(operand, bool):
        return syntax.TRUE if operand else syntax.FALSE
    if isinstance(operand, Integral):
        return syntax.constant(int(operand))
    raise InputError(f"{operand!r} is not part of a formula; use an integer, True, False or a builder's expression")


def _integer(number: object, what: str) -> int:
    if not isinstance(number, Integral):
        raise InputError(f"{what} must be an integer, not {number!r}")
    return int(number)


def _linear(*addends: tuple[int, Operand]) -> "Expression":
    return Expression(syntax.weighted_sum((coefficient, _node(term)) for coefficient, term in addends))


@dataclass(frozen=True, eq=False)
class Expression:
    """A Boolean (`& | ~`) or a count (`+ -`, `*` by an integer, and the six comparisons)."""

    node: Node

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None  # so that a NumPy integer on the left defers to us

    def __bool__(self) -> NoReturn:
        raise InputError(
            "a formula has no truth value in Python; use & | ~ for and, or, not, "
            "and put each comparison in parentheses: (x < y) & (y < z)"
        )

    def __invert__(self) -> "Expression":
        return Expression(syntax.not_(self.node))

    def __and__(self, other: Operand) -> "Expression":
        return Expression(syntax.and_(self.node, _node(other)))

    def __rand__(self, other: Operand) -> "Expression":
        return Expression(syntax.and_(_node(other), self.node))

    def __or__(self, other: Operand) -> "Expression":
        return Expression(syntax.or_(self.node, _node(other)))

    def __ror__(self, other: Operand) -> "Expression":
        return Expression(syntax.or_(_node(other), self.node))

    def __neg__(self) -> "Expression":
        return _linear((-1, self))

    def __add__(self, other: Operand) -> "Expression":
        return _linear((1, self), (1, other))

    def __radd__(self, other: Operand) -> "Expression":
        return _linear((1, other), (1, self))

    def __sub__(self, other: Operand) -> "Expression":
        return _linear((1, self), (-1, other))

    def __rsub__(self, other: Operand) -> "Expression":
        return _linear((1, other), (-1, self))

    def __mul__(self, factor: int) -> "Expression":
        return _linear((_integer(factor, "a factor"), self))

    __rmul__ = __mul__

    def _compare(self, relation: str, other: Operand) -> "Expression":
        return Expression(syntax.compare(self.node, relation, _node(other)))

    def __lt__(self, other: Operand) -> "Expression":
        return self._compare("<", other)

    def __le__(self, other: Operand) -> "Expression":
        return self._compare("<=", other)

    def __eq__(self, other: Operand) -> "Expression":  # type: ignore[override]
        return self._compare("=", other)

    def __ne__(self, other: Operand) -> "Expression":  # type: ignore[override]
        return self._compare("!=", other)

    def __ge__(self, other: Operand) -> "Expression":
        return self._compare(">=", other)

    def __gt__(self, other: Operand) -> "Expression":
        return self._compare(">", other)


class ProgramBuilder:
    """Collects named lines and `next` rules. Without an alphabet, it is the symbols that the program mentions."""

    def __init__(self, name: str = "program", alphabet: str | Sequence[str] | None = None) -> None:
        self._name = name
        self._alphabet = None if alphabet is None else read_alphabet(alphabet)
        self._lines: dict[str, Line] = {}
        self._rules: dict[str, Line] = {}

    def symbol(self, name: str) -> Expression:
        """Q_a: whether the symbol here is this one. Q_EOS is false everywhere."""
        if name == EOS:
            return Expression(syntax.FALSE)
        check_symbol(name)
        return Expression(syntax.symbol(name))

    def count(self, formula: Operand) -> Expression:
        """#[P]: at how many positions up to here the formula holds."""
        return Expression(syntax.count(_node(formula)))

    def mod(self, period: int, remainder: int) -> Expression:
        """Whether the position, counted from 1, leaves this remainder."""
        return Expression(syntax.mod(_integer(period, "a period"), _integer(remainder, "a remainder")))

    def prev(self, formula: Operand, distance: int = 1) -> Expression:
        """Whether the formula held that many positions back; false before the first position."""
        return Expression(syntax.prev(_node(formula), _integer(distance, "a distance")))

    def all(self, *formulas: Operand) -> Expression:
        return Expression(syntax.and_(*map(_node, formulas)))

    def any(self, *formulas: Operand) -> Expression:
        return Expression(syntax.or_(*map(_node, formulas)))

    def min(self, first: Operand, *others: Operand) -> Expression:
        return Expression(syntax.minimum(_node(first), *map(_node, others)))

    def max(self, first: Operand, *others: Operand) -> Expression:
        return Expression(syntax.maximum(_node(first), *map(_node, others)))

    def where(self, test: Operand, then: Operand, otherwise: Operand) -> Expression:
        """The conditional `test ? then : otherwise`."""
        return Expression(syntax.conditional(_node(test), _node(then), _node(otherwise)))

    def define(self, name: str, expression: Operand) -> Expression:
        """Add the line `name := expression`, and return the expression."""
        if not isinstance(name, str) or not is_name(name):
            raise InputError(f"{name!r} cannot name a line; use letters, digits and _, and no keyword")
        if name in self._lines:
            raise InputError(f"`{name}` is defined twice; rename one of the lines")
        self._lines[name] = Line(name, _node(expression))
        return Expression(self._lines[name].node)

    def next(self, symbol: str, formula: Operand) -> None:
        """Allow a symbol, or "EOS", to come next where the formula holds (section 8)."""
        if symbol != EOS:
            check_symbol(symbol)
        if symbol in self._rules:
            raise InputError(f"{symbol!r} has two `next` rules; join them with |")
        self._rules[symbol] = Line(symbol, _node(formula))

    def build(self, accept: "Operand | None" = None) -> Program:
        """The program. `accept` becomes its last line; without it, the last Boolean line decides."""
        lines, rules = tuple(self._lines.values()), tuple(self._rules.values())
        if accept is not None:
            if not _node(accept).is_formula:
                raise InputError("acceptance needs a Boolean, but this is a count; compare it, as in `x > 0`")
            lines += (Line(fresh_name("accept", self._lines), _node(accept)),)
        return Program(self._name, self._alphabet or implied_alphabet(lines, rules), lines, rules)
