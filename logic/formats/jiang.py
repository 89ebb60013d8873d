"""Reads the `ALPHABET:` dialect of C-RASP, from Jiang, Hague, Rümmer and Lin (arXiv 2602.16473).

Line ends mean nothing and `=` also compares, so a rule begins where `Name =` follows a finished operand.
"""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from lark import Token

from logic import syntax
from logic.evaluate import evaluate_nodes
from logic.formats.expressions import parse_expression
from logic.formats.source import Mistake, Source, end, integer, located, quote, start, token
from logic.formats.tokens import KEYWORDS, OPERATOR, operator_or_integer, unknown_name
from logic.program import Line, Program, fresh_name, is_name
from logic.syntax import Node
from logic.words import read_alphabet
from pausecomp.basics.limits import check_limit

RESULT = "Out"
_COMMENT = re.compile(r"/\*.*?(?P<closed>\*/|\Z)|//[^\n]*", re.DOTALL)
_START = re.compile(r"\s*alphabet\s*:[^.=]*?\b[^\W\d]\w*+\s*+=", re.IGNORECASE)  # a sentence of FOC has a dot first
_OURS = re.compile(r":=|[≔\[\"“⊤⊥]|\bQ_\W")
_TOKEN = re.compile(
    rf"""[\s\u200b]*+(?:(?P<GUARD>\#\s*<\s*\(\s*(?P<nearest>[0-9]+)\s*(?:,\s*(?P<farthest>[0-9]+)\s*)?\))
    |(?P<MOD>%\s*(?P<period>[0-9]+)\s*==?\s*(?P<remainder>[0-9]+))|(?P<NAME>[^\W\d]\w*)|(?P<INTEGER>[0-9]+)
    |(?P<OPERATOR>{OPERATOR})|(?P<OTHER>.)|\Z)""",
    re.VERBOSE,
)
_ADVICE = {"%": "write `% m = r` with two integers, as in % 2 = 0", "/": "a comment is /* like this */"}


class _NamedBody(NamedTuple):
    name: Token
    body: list[Token]


def is_dialect(text: str) -> bool:
    """Our own files may begin with `ALPHABET:` too, but they define with `:=` and count in square brackets."""
    code = _COMMENT.sub(" ", text)
    return bool(_START.match(code)) and not _OURS.search(code)


def read(source: Source) -> Program:
    rules = _rules(source, _tokens(source))
    nodes: dict[str, Node] = {}
    for name in _in_order_of_use(rules):
        body = [_resolve(source, each, nodes, rules) for each in rules[name].body]
        nodes[name] = parse_expression("jiang", body, end(rules[name].name)).node
    formulas = [name for name in rules if nodes[name].is_formula]
    result = RESULT if RESULT in rules else [*rules, *formulas][-1]
    if not nodes[result].is_formula:
        raise Mistake(
            start(rules[result].name), f"`{result}` is the result, but it is a count; compare it, as in `0 < x`"
        )
    nodes[result] = nodes.pop(result)
    lines = [Line(name if is_name(name) else fresh_name(f"{name}_", nodes), node) for name, node in nodes.items()]
    assert source.alphabet is not None
    if evaluate_nodes([nodes[result]], source.alphabet, np.zeros((1, 0), np.int32))[0][0, 0]:
        started = syntax.or_(*map(syntax.symbol, source.alphabet))  # the dialect rejects the empty word
        lines.append(Line("accept", syntax.and_(nodes[result], started)))
    return source.program(lines)


def _tokens(source: Source) -> Iterator[Token]:
    """Those after the word ALPHABET and its colon."""

    def blank(comment: re.Match[str]) -> str:
        if comment["closed"] == "":
            raise Mistake(comment.start(), "this comment is not closed; end it with */")
        return " " * len(comment[0])

    code = _COMMENT.sub(blank, source.text)
    for match in _TOKEN.finditer(code, code.index(":") + 1):
        if (kind := match.lastgroup) is None:
            return
        text, offset = match[kind], match.start(kind)
        if kind in ("OPERATOR", "INTEGER"):
            yield operator_or_integer(text, offset)
        elif kind == "MOD":
            period, remainder = (integer(match[part], offset) for part in ("period", "remainder"))
            holds = located(offset, syntax.mod, period, remainder + 1)  # the dialect counts positions from 0
            yield token("ATOM", text, offset, holds if remainder < period else syntax.FALSE)
        elif kind == "GUARD":
            yield token(kind, text, offset, _window(match, offset))
        elif kind == "OTHER":
            raise Mistake(offset, f"unexpected {quote(text)}; {_ADVICE.get(text, 'remove it')}")
        else:
            yield token(kind, text, offset)


def _window(match: re.Match[str], offset: int) -> range:
    nearest, farthest = (
        integer(digits, offset) for digits in (match["nearest"], match["farthest"] or match["nearest"])
    )
    if match["farthest"] and not 1 <= nearest <= farthest:
        raise Mistake(offset, "`#<(a,b)` counts from a to b positions back; give 1 <= a <= b")
    located(offset, syntax.prev, syntax.TRUE, max(farthest, 1))
    located(offset, check_limit, "cases", 4 * (farthest - nearest + 1), "this window")
    return range(nearest, farthest + 1)


def _rules(source: Source, stream: Iterator[Token]) -> dict[str, _NamedBody]:
    """Also passes the alphabet on to the source."""
    tokens = list(stream)
    heads = [
        place
        for place, (name, sign) in enumerate(pairwise(tokens))
        if (name.type, str(sign)) == ("NAME", "=")
        and (not place or tokens[place - 1].type in ("NAME", "ATOM", "CLOSE"))
    ]
    listed = [each for each in tokens[: heads[0] if heads else None] if each.type != "COMMA"]
    for symbol in listed:
        if symbol.type != "NAME" or symbol[0].isupper():
            raise Mistake(start(symbol), "a symbol begins in lower case, and a rule with `Name =`; this is neither")
    offset = start(tokens[0]) if tokens else 0
    source.list_alphabet(located(offset, read_alphabet, [str(symbol) for symbol in listed]), offset)
    rules: dict[str, _NamedBody] = {}
    for first, following in zip(heads, [*heads[1:], len(tokens)], strict=False):
        name = tokens[first]
        if not name[0].isupper():
            raise Mistake(start(name), "a rule's name begins in upper case, since lower case is for symbols")
        if str(name) in rules:
            raise Mistake(start(name), f"{quote(str(name))} is defined twice; rename one of the rules")
        rules[str(name)] = _NamedBody(name, tokens[first + 2 : following])
    if not rules:
        raise Mistake(len(source.text.rstrip()), "there is no rule here; write one, such as `Out = #b < #a`")
    return rules


def _in_order_of_use(rules: Mapping[str, _NamedBody]) -> list[str]:
    uses = {name: [str(each) for each in rule.body if str(each) in rules] for name, rule in rules.items()}
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        shown = quote(" -> ".join(cycle))
        raise Mistake(
            start(rules[cycle[0]].name), f"this rule depends on itself, by {shown}; break the cycle"
        ) from None


def _resolve(source: Source, written: Token, nodes: Mapping[str, Node], rules: Mapping[str, _NamedBody]) -> Token:
    text, offset = str(written), start(written)
    if written.type != "NAME":
        return written
    if text in nodes:
        return token("ATOM", text, offset, nodes[text])
    is_call = re.match(r"\s*\(", source.text[end(written) : end(written) + 80])
    if text.lower() in ("min", "max") and is_call:
        return token("FUNCTION", text, offset, text.lower())
    if text in ("true", "false") and text not in (source.alphabet or ()):
        return token("ATOM", text, offset, KEYWORDS[text][1])
    if text[0].isupper():
        raise unknown_name(written, list(rules), "define it by a rule; a symbol begins in lower case")
    return token("ATOM", text, offset, source.symbol(text, offset))
