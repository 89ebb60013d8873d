"""Reads .crasp files: an alphabet, lines `name := expression`, `next` rules, and perhaps a bare formula at the end."""

from collections.abc import Iterator

from lark import Token

from logic.formats.expressions import formula, parse_expression
from logic.formats.piece import HERE, Piece
from logic.formats.source import Mistake, Source, end, quote, start, token
from logic.formats.tokens import NESTING, index_at, resolve, tokenize, unquote
from logic.program import KEYWORDS, Line, Program, fresh_name
from logic.syntax import Node
from logic.words import EOS

_JOINERS = {"AND", "OR", "PLUS", "MINUS", "TIMES", "RELATION", "QUESTION", "COLON"}


def read(source: Source) -> Program:
    names: dict[str, Node] = {}
    lines: list[Line] = []
    rules: dict[str, Line] = {}
    bare: Token | None = None
    for tokens in _statements(source):
        split = next((place for place, each in enumerate(tokens) if each.type == "ASSIGN"), -1)
        head, body, first = tokens[: max(split, 0)], tokens[split + 1 :], tokens[0]
        is_rule = len(head) == 2 and first.lower() == "next"
        if bare is not None and not is_rule:
            raise Mistake(start(bare), "only the last line may be a bare formula; name this one: `name := ...`")
        if is_rule:
            symbol = _next_symbol(source, head[1])
            if symbol in rules:
                raise Mistake(start(head[1]), f"{symbol!r} has two `next` rules; join them with `or`")
            piece = _expression(source, body, names, "i", end(tokens[split]))
            rules[symbol] = Line(symbol, formula(piece, "a `next` rule"))
        elif split < 0:
            _refuse_plain_equals(tokens, names)
            bare = first
            piece = _expression(source, body, names, "i", start(first))
            lines.append(Line(fresh_name("accept", names), formula(piece, "acceptance")))
        else:
            name, position = _head(head, first, names)
            names[name] = _expression(source, body, names, position, end(tokens[split])).node
            lines.append(Line(name, names[name]))
    if EOS in rules and not any(line.node.is_formula for line in lines):
        lines.append(Line(fresh_name("accept", names), rules[EOS].node))
    return source.program(lines, list(rules.values()))


def _statements(source: Source) -> Iterator[list[Token]]:
    """A statement ends with its line or at `;`, unless a bracket is open or an operator joins the two lines."""
    tokens: list[Token] = []
    depth, line_start = 0, 0
    for each in tokenize(source):
        if each.type == "NEWLINE":
            line_start = len(tokens)
            continue
        if each.type == "ASSIGN" and any(other.type == "ASSIGN" for other in tokens[:5]) and line_start:
            # The line before is unfinished: let it fail there, and not here.
            yield tokens[:line_start]
            tokens, depth, line_start = tokens[line_start:], 0, 0
        # A minus sign in the first column begins a bare formula.
        continues = _joins(each) and not (each.type == "MINUS" and source.text[start(each) - 1] == "\n")
        ends_here = len(tokens) == line_start > 0 and depth <= 0 and not (continues or _awaits_more(tokens[-1]))
        if ends_here or each.type == "SEMICOLON":
            if tokens:
                yield tokens
            tokens, depth, line_start = [], 0, 0
        if each.type != "SEMICOLON":
            tokens.append(each)
            depth += NESTING.get(each.type, 0)
    if tokens:
        yield tokens


def _joins(each: Token) -> bool:
    return each.type in _JOINERS or str(each) in ("and", "or", "And", "Or", "AND", "OR")


def _awaits_more(each: Token) -> bool:
    return _joins(each) or each.type == "ASSIGN"


def _refuse_plain_equals(tokens: list[Token], names: dict[str, Node]) -> None:
    if len(tokens) > 1 and tokens[0].type == "NAME" and str(tokens[1]) == "=" and str(tokens[0]) not in names:
        raise Mistake(start(tokens[1]), "a line is defined with `:=`; a file that uses `=` should be called .cr")


def _head(head: list[Token], first: Token, names: dict[str, Node]) -> tuple[str, str]:
    """The name and the position variable of `name` or `name(i)`."""
    position = index_at(head, 1)
    if first.type != "NAME" or len(head) != (4 if position else 1):
        raise Mistake(start(first), 'a line starts with `name :=`, `name(i) :=` or `next "a" :=`')
    name = str(first)
    if name in KEYWORDS:
        raise Mistake(start(first), f"`{name}` is a keyword; call the line something else")
    if name in names:
        raise Mistake(start(first), f"{quote(name)} is defined twice; rename one of the lines")
    return name, position or "i"


def _next_symbol(source: Source, written: Token) -> str:
    symbol = unquote(written) if written.type == "STRING" else str(written)
    if symbol == EOS or (written.upper() == EOS and symbol not in (source.alphabet or source.mentions)):
        return EOS
    return source.symbol(symbol, start(written)).value


def _expression(source: Source, tokens: list[Token], names: dict[str, Node], position: str, offset: int) -> Piece:
    """`#[j ≤ i]` takes one operand if the line makes sense that way, and otherwise all up to the closing bracket."""
    tokens = resolve(source, _short_counts(tokens, names), names)
    try:
        return _closed(parse_expression("crasp", tokens, offset), position)
    except Mistake:
        if not any(each.type == "LONG_COUNT" for each in tokens):
            raise
    return _closed(parse_expression("crasp", _widen_counts(tokens), offset), position)


def _short_counts(tokens: list[Token], names: dict[str, Node]) -> list[Token]:
    """In `#[x <= y] and ...` or `#[x <= y](i)`, x and y are lines, and not positions."""
    result: list[Token] = []
    for place, each in enumerate(tokens):
        following = tokens[place + 1 : place + 2] if each.type == "LONG_COUNT" else []
        if following and (following[0].lower() in ("and", "or") or _is_position(tokens, place + 1, names)):
            left, right = each.value
            parts = [("HASH", "#"), ("OPEN_SQUARE", "["), ("NAME", left), ("RELATION", "<="), ("NAME", right)]
            result += [token(kind, text, start(each), text) for kind, text in [*parts, ("CLOSE_SQUARE", "]")]]
        else:
            result.append(each)
    return result


def _is_position(tokens: list[Token], place: int, names: dict[str, Node]) -> bool:
    variable = index_at(tokens, place)
    return variable is not None and len(variable) == 1 and variable not in names


def _closed(piece: Piece, position: str) -> Piece:
    if strangers := piece.positions - {HERE, position}:
        variable = min(strangers)
        raise Mistake(
            piece.start,
            f"position {variable} is used outside a count over it; write `#[{variable} <= {position}] (...)`",
        )
    return piece


def _widen_counts(tokens: list[Token]) -> list[Token]:
    """Put parentheses from each `#[j ≤ i]` to the end of the brackets, argument or branch that it is in."""
    result: list[Token] = []
    owed = [0]  # closing parentheses, for each bracket that is open
    for each in tokens:
        if each.type in ("CLOSE", "CLOSE_SQUARE", "COMMA", "COLON") and result:
            result += [token("CLOSE", ")", end(result[-1]) - 1)] * owed[-1]
            owed[-1] = 0
        result.append(each)
        if NESTING.get(each.type) == 1:
            owed.append(0)
        elif NESTING.get(each.type) == -1 and len(owed) > 1:
            owed.pop()
        elif each.type == "LONG_COUNT":
            result.append(token("OPEN", "(", end(each)))
            owed[-1] += 1
    return result + [token("CLOSE", ")", end(tokens[-1]) - 1)] * owed[-1]
