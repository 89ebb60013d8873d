"""Reads .cr files, the language of the Saarland C-RASP interpreter (github.com/coli-saar/c-rasp).

Each line is parsed twice: with the usual grouping, and with that interpreter's. Where the two differ, the user hears.
"""

import re
from collections.abc import Iterator

from lark import Token

from logic import syntax
from logic.formats.expressions import parse_expression
from logic.formats.piece import Piece
from logic.formats.source import Mistake, Source, end, integer, quote, start, token
from logic.formats.tokens import OPERATOR, OPERATORS, stray, unknown_name
from logic.program import Line, Program, fresh_name
from logic.syntax import Node

_TOKEN = re.compile(
    rf"""(?:[^\S\n]|\u200b)*+(?:(?P<NEWLINE>(?://.*)?(?:\n|\Z))|(?P<DIRECTIVE>\#(?i:import|cstar)\b)
    |(?P<GUARD>\#\s*\[\s*(?P<guard>\w+)\s*\])|(?P<STRING>"[^"\n]*"|“[^”\n]*”)|(?P<NAME>[^\W\d]\w*)|(?P<INTEGER>[0-9]+)
    |(?P<OPERATOR>{OPERATOR})|(?P<OTHER>.))""",
    re.VERBOSE,
)
_KEYWORDS: dict[str, tuple[str, object]] = {
    "true": ("BOOLEAN", syntax.TRUE),
    "false": ("BOOLEAN", syntax.FALSE),
    "if": ("IF", None),
    "else": ("ELSE", None),
    "min": ("FUNCTION", "min"),
    "max": ("FUNCTION", "max"),
}
_PREDICATES = {"pos_even": syntax.mod(2, 1)}  # that interpreter counts positions from 0
_GUARDS = {"pred": 1, "pred4": 4, "arity0": 0, "arity1": 1, "arity2": 2, "arity3": 3}
_NO_OBJECTS = "C*-RASP (`#cstar`, `match`) has an unbounded alphabet, so it cannot be compiled; use plain C-RASP"


def read(source: Source) -> Program:
    names: dict[str, Node] = {}
    guards: dict[str, int] = {}
    lines: list[Line] = []
    numbers = []
    last = 0
    for first, *rest in _statements(source):
        if first.type == "DIRECTIVE":
            _import(first, rest, names, guards)
            continue
        if first.type != "NAME" or str(first) in _KEYWORDS or not rest or str(rest[0]) != "=":
            raise Mistake(start(first), "a statement is `name = expression` or `#import name`")
        tokens = [_resolve(source, each, names, guards) for each in rest[1:]]
        names[str(first)], last = _expression(source, tokens, end(rest[0])), start(first)
        lines.append(Line(str(first), names[str(first)]))
        numbers.append(source.line_number(last))
    if lines and not lines[-1].node.is_formula:
        raise Mistake(last, "the last statement is the result, but it is a count; end with a Boolean, as in `x > 0`")
    return source.program(_distinct(lines, numbers))


def _statements(source: Source) -> Iterator[list[Token]]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or ""
        text, offset = match[kind], match.start(kind)
        if kind == "OTHER":
            raise stray(text, offset)
        if kind == "OPERATOR":
            tokens.append(token(OPERATORS[text][0], text, offset, OPERATORS[text][1]))
        elif kind != "NEWLINE":
            tokens.append(token(kind, text, offset, match["guard"]))
        elif tokens:
            yield tokens
            tokens = []


def _import(directive: Token, rest: list[Token], names: dict[str, Node], guards: dict[str, int]) -> None:
    if directive.lower() == "#cstar":
        raise Mistake(start(directive), _NO_OBJECTS)
    name = str(rest[0]) if len(rest) == 1 else ""
    if name in _PREDICATES:
        names[name] = _PREDICATES[name]
    elif name in _GUARDS:
        guards[name] = _GUARDS[name]
    else:
        raise Mistake(
            start(rest[0] if rest else directive),
            f"`#import` takes one of {', '.join([*_PREDICATES, *_GUARDS])}; "
            "for others write a .crasp file with `mod` and `prev`",
        )


def _resolve(source: Source, written: Token, names: dict[str, Node], guards: dict[str, int]) -> Token:
    text, offset = str(written), start(written)
    if written.type == "STRING":
        return token("BOOLEAN", text, offset, source.symbol(text[1:-1], offset))
    if written.type == "INTEGER":
        return token("INTEGER", text, offset, syntax.constant(integer(text, offset)))
    if written.type == "GUARD":
        if written.value not in guards:
            raise Mistake(offset, f"{quote(written.value)} is not an imported guard; add `#import pred` or `pred4`")
        return token("GUARD", text, offset, [guards[written.value]])
    if written.type != "NAME":
        return written
    if text in names:
        return token("BOOLEAN" if names[text].is_formula else "TERM", text, offset, names[text])
    if keyword := _KEYWORDS.get(text.lower()):
        return token(keyword[0], text, offset, keyword[1])
    if text in _PREDICATES:
        raise Mistake(offset, f"`{text}` is not imported; add `#import {text}` above")
    raise Mistake(offset, _NO_OBJECTS) if text == "match" else unknown_name(written, list(names))


def _expression(source: Source, tokens: list[Token], offset: int) -> Node:
    try:
        theirs = parse_expression("saarland_own", tokens, offset)
    except Mistake:
        return parse_expression("saarland", tokens, offset).node
    try:
        usual = parse_expression("saarland", tokens, offset)
    except Mistake:
        # `n = #a && b` is common in real programs, and has a meaning only as that interpreter groups it.
        message = (
            "read as {}, as the Saarland interpreter does, because the usual grouping, {}, mixes counts and Booleans"
        )
        shown = _bracketed(source, theirs, _spans(theirs)), _tight_counts(source, tokens, theirs)
        source.notice(offset, message.format(*shown) + "; add parentheses")
        return theirs.node
    if usual.node is not theirs.node:
        ours, own = _spans(usual), _spans(theirs)
        source.notice(
            offset,
            f"read as {_bracketed(source, usual, ours - own)}, but the Saarland interpreter reads "
            f"{_bracketed(source, theirs, own - ours)}; add parentheses",
        )
    return usual.node


def _spans(whole: Piece) -> set[tuple[int, int]]:
    """Where the compound parts of an expression lie."""
    spans, stack = set(), list(whole.parts)
    while stack:
        piece = stack.pop()
        if piece.parts:
            spans.add((piece.start, piece.end))
            stack.extend(piece.parts)
    return spans


def _tight_counts(source: Source, tokens: list[Token], whole: Piece) -> str:
    """The text with parentheses around each `#` and its first operand."""
    spans: set[tuple[int, int]] = set()
    waiting: list[list[int]] = [[]]  # the counts without an operand yet, for each open parenthesis
    for each in tokens:
        if each.type in ("HASH", "GUARD"):
            waiting[-1].append(start(each))
        elif each.type == "OPEN":
            waiting.append([])
        elif each.type in ("CLOSE", "BOOLEAN", "TERM", "INTEGER"):
            if each.type == "CLOSE":
                waiting.pop()
            spans.update((first, end(each)) for first in waiting[-1])
            waiting[-1].clear()
    return _bracketed(source, whole, spans)


def _bracketed(source: Source, whole: Piece, spans: set[tuple[int, int]]) -> str:
    characters = list(source.text[whole.start : whole.end].replace("\t", " "))
    for first, last in spans:
        characters[first - whole.start] = "(" + characters[first - whole.start]
        characters[last - whole.start - 1] += ")"
    return quote("".join(characters))


def _distinct(lines: list[Line], numbers: list[int]) -> list[Line]:
    """A name may be assigned again. Its last line keeps it, and the earlier ones get their line numbers after it."""
    taken = {line.name for line in lines}
    final = {line.name: line for line in lines}
    return [
        line if final[line.name] is line else Line(fresh_name(f"{line.name}'{number}", taken), line.node)
        for line, number in zip(lines, numbers, strict=True)
    ]
