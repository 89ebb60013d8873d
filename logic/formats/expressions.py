"""From tokens to a typed expression. lark's LALR parser calls the method named after each grammar rule as it reduces,
so no parse tree is built and nothing recurses. Names are looked up before, so the parsers hold no state.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken

from logic import syntax
from logic.formats.piece import HERE, Piece, two_position_count
from logic.formats.source import Mistake, end, located, quote, start
from logic.syntax import Kind, Node

_ONE = syntax.constant(1)
_NOWHERE: frozenset[str] = frozenset()
_HERE = frozenset([HERE])
_EXPECTED = {"ELSE": "`else`", "COLON": "`:`", "CLOSE_SQUARE": "`]`", "CLOSE": "`)`"}


def parse_expression(grammar: str, tokens: Sequence[Token], offset: int) -> Piece:
    """The expression that the tokens spell. `offset` is where to point if there are none."""
    parser = _parser(grammar).parse_interactive("")
    try:
        for token in tokens:
            parser.feed_token(token)
        return parser.feed_token(Token("$END", "", end(tokens[-1]) if tokens else offset))
    except UnexpectedToken as error:
        accepted = parser.accepts()
        if "OPEN" in accepted:
            wanted = "a formula or a count" if "FUNCTION" in accepted else "`(`"
        else:
            closers = [text for kind, text in _EXPECTED.items() if kind in accepted][:1]
            wanted = "an operator or " + (closers[0] if closers else "the end of the line")
        found = f"unexpected {quote(str(error.token))}" if error.token else "the expression ends too soon"
        raise Mistake(start(error.token), f"{found}; expected {wanted}") from None


@cache
def _parser(grammar: str) -> Lark:
    return Lark.open(f"{grammar}.lark", rel_to=__file__, parser="lalr", lexer="basic", transformer=_Rules())


def formula(piece: Piece, operator: str) -> Node:
    """The piece's node, which must be Boolean. Definition 3.1 writes true as 1."""
    if piece.node is _ONE:
        return syntax.TRUE
    if not piece.node.is_formula:
        raise Mistake(piece.start, f"{operator} needs a Boolean, but this is a count; compare it, as in `x > 0`")
    return piece.node


def _term(piece: Piece, operator: str) -> Node:
    if piece.node.is_formula:
        raise Mistake(piece.start, f"{operator} needs a count, but this is a Boolean; count it with `#`")
    return piece.node


def _piece(node: Node, items: list[Any], connective: Kind | None = None) -> Piece:
    """A piece that spans a rule's tokens and pieces."""
    first, last = items[0], items[-1]
    parts = tuple([item for item in items if type(item) is Piece])
    positions = parts[0].positions
    for part in parts:
        if part.positions is not positions and not part.positions <= positions:
            positions |= part.positions
    span = (first.start if type(first) is Piece else start(first), last.end if type(last) is Piece else end(last))
    return Piece(node, *span, positions, parts, connective)


def _multiple(coefficient: int, term: Node, items: list[Any]) -> Piece:
    piece = _piece(located(start(items[-2]), syntax.weighted_sum, [(coefficient, term)]), items)
    piece.multiple = (coefficient, term)
    return piece


def _conditional(test: Piece, then: Piece, otherwise: Piece) -> Node:
    branches = (_term(branch, "a branch of a conditional") for branch in (then, otherwise))
    return syntax.conditional(formula(test, "the test of a conditional"), *branches)


class _Rules(Transformer[Token, Piece]):
    def atom(self, items: list[Token]) -> Piece:
        (token,) = items
        same_everywhere = token.value.kind in (Kind.CONSTANT, Kind.TRUE, Kind.FALSE)
        return Piece(token.value, start(token), end(token), _NOWHERE if same_everywhere else _HERE)

    def indexed(self, items: list[Any]) -> Piece:
        piece, index = items
        if piece.positions - {HERE, index.value}:
            raise Mistake(start(index), "this is already read at another position; drop one of the two")
        return Piece(piece.node, piece.start, end(index), frozenset([index.value]))

    def group(self, items: list[Any]) -> Piece:
        inner = items[1]
        return Piece(inner.node, start(items[0]), end(items[2]), inner.positions, inner.parts, inner.connective)

    def conditional(self, items: list[Any]) -> Piece:
        return _piece(_conditional(*items[::2]), items)

    def choice(self, items: list[Any]) -> Piece:
        then, test, otherwise = items[::2]
        return _piece(_conditional(test, then, otherwise), items)

    def disjunction(self, items: list[Any]) -> Piece:
        operator = f"`{items[1]}`"
        return _piece(syntax.or_(*[formula(part, operator) for part in items[::2]]), items, Kind.OR)

    def conjunction(self, items: list[Any]) -> Piece:
        operator = f"`{items[1]}`"
        return _piece(syntax.and_(*[formula(part, operator) for part in items[::2]]), items, Kind.AND)

    def negation(self, items: list[Any]) -> Piece:
        return _piece(syntax.not_(formula(items[1], f"`{items[0]}`")), items, Kind.NOT)

    def comparison(self, items: list[Any]) -> Piece:
        links = [
            syntax.compare(_term(left, f"`{relation}`"), relation.value, _term(right, f"`{relation}`"))
            for left, relation, right in zip(items[::2], items[1::2], items[2::2], strict=False)
        ]
        return _piece(syntax.and_(*links), items)

    def sum(self, items: list[Any]) -> Piece:
        addends = []
        for sign, part in zip([None, *items[1::2]], items[::2], strict=True):
            coefficient, term = part.multiple or (1, _term(part, "arithmetic"))
            addends.append((-coefficient if sign and sign.type == "MINUS" else coefficient, term))
        return _piece(syntax.weighted_sum(addends), items)

    def product(self, items: list[Any]) -> Piece:
        factors = sorted(items[::2], key=lambda part: _term(part, "arithmetic").kind is not Kind.CONSTANT)
        coefficient = 1
        for part in factors[:-1]:
            if part.node.kind is not Kind.CONSTANT:
                raise Mistake(part.start, "two counts cannot be multiplied; one factor must be an integer")
            coefficient = located(part.start, syntax.constant, coefficient * part.node.value).value
        return _multiple(coefficient, factors[-1].node, items)

    def minus(self, items: list[Any]) -> Piece:
        term = _term(items[1], "arithmetic")
        if term.kind is Kind.CONSTANT:
            return _piece(syntax.constant(-term.value), items)
        return _multiple(-1, term, items)

    def count(self, items: list[Any]) -> Piece:
        body = items[2]
        if len(body.positions - _HERE) > 1:
            raise Mistake(body.start, "this mixes two positions; write the count as `#[j <= i] (...)`")
        return Piece(syntax.count(formula(body, "`#`")), start(items[0]), end(items[-1]), _HERE)

    def long_count(self, items: list[Any]) -> Piece:
        head, body = items
        inner, outer = head.value
        counted = formula(body, "`#`")
        if strangers := body.positions - {HERE, inner, outer}:
            raise Mistake(body.start, f"this count knows no position {min(strangers)}; use {inner} or {outer}")
        node = two_position_count(body, outer) if outer in body.positions else syntax.count(counted)
        return Piece(node, start(head), body.end, frozenset([outer]))

    def prefix_count(self, items: list[Any]) -> Piece:
        """`# B`; or `#[pred] B` or `#<(1,3) B`, whose token holds the distances that are counted."""
        head, counted = items[0], formula(items[1], "`#`")
        if head.type == "HASH":
            return _piece(syntax.count(counted), items)
        held = (syntax.prev(counted, distance) if distance else counted for distance in head.value)
        return _piece(syntax.weighted_sum((1, syntax.conditional(x, _ONE, syntax.constant(0))) for x in held), items)

    def call(self, items: list[Any]) -> Piece:
        name, args = items[0].value, items[2::2]
        if name != "prev":
            extreme: Callable[..., Node] = syntax.minimum if name == "min" else syntax.maximum
            return _piece(extreme(*[_term(arg, f"`{name}`") for arg in args]), items)
        distance = args[1].node if len(args) > 1 else _ONE
        if len(args) > 2 or distance.kind is not Kind.CONSTANT:
            raise Mistake(args[-1].start, "`prev` takes a formula and an integer; write prev(P) or prev(P, 2)")
        return _piece(located(args[-1].start, syntax.prev, formula(args[0], "`prev`"), distance.value), items)
