"""The tokens of .crasp and .foc files, in ASCII or in the paper's notation."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence

from lark import Token

from logic import syntax
from logic.formats.source import Mistake, Source, end, integer, located, quote, start, token
from logic.program import NAME
from logic.syntax import Node
from logic.words import EOS, read_alphabet

_SPELLINGS = {
    "ASSIGN": ":= ≔",
    "OR": "|| | ∨",
    "AND": "&& & ∧",
    "NOT": "! ¬",
    "PLUS": "+",
    "MINUS": "- − –",
    "TIMES": "* × · ⋅",
    "QUESTION": "?",
    "COLON": ":",
    "COMMA": ",",
    "DOT": ".",
    "SEMICOLON": ";",
    "HASH": "#",
    "OPEN": "(",
    "CLOSE": ")",
    "OPEN_SQUARE": "[",
    "CLOSE_SQUARE": "]",
    "QUANTIFIER": "∃ ∀",
}
_RELATIONS = {relation: relation for relation in syntax.RELATIONS} | {"==": "=", "≠": "!="}
_RELATIONS |= {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">="}
OPERATORS: dict[str, tuple[str, object]] = {
    **{text: (kind, None) for kind, texts in _SPELLINGS.items() for text in texts.split()},
    **{text: ("RELATION", relation) for text, relation in _RELATIONS.items()},
    "⊤": ("ATOM", syntax.TRUE),
    "⊥": ("ATOM", syntax.FALSE),
}
OPERATOR = "|".join(map(re.escape, sorted(OPERATORS, key=len, reverse=True)))
KEYWORDS: dict[str, tuple[str, object]] = {
    **{word: (word.upper(), None) for word in ("and", "or", "not")},
    **{word: ("FUNCTION", word) for word in ("min", "max", "prev")},
    "true": ("ATOM", syntax.TRUE),
    "false": ("ATOM", syntax.FALSE),
}
NESTING = {"OPEN": 1, "OPEN_SQUARE": 1, "CLOSE": -1, "CLOSE_SQUARE": -1}
_DEFINE_IT = "define it on an earlier line, or quote it if it is a symbol"
_ADVICE = {
    "/": "there is no division, so multiply both sides; a comment starts with //",
    "%": "counts have no remainders; only the position has one, which `mod` tests",
    "~": "write `!` for not",
}

_STRING = r""""(?:[^"\\\n]|\\.)*"|'[^'\s]+'|“[^”\n]*”|‘[^’\n]*’"""
_QUOTED_SYMBOL, _BARE_SYMBOL = rf"(?:{_STRING})(?=[\s;]|//|$)", r"(?:(?!//)[^\s;])+"
_TOKEN = re.compile(
    rf"""(?P<ALPHABET>(?:^|(?<=;))[^\S\n]*(?i:alphabet)[^\S\n]*:(?!=)
        (?:[^\S\n]|//.*|{_QUOTED_SYMBOL}|{_BARE_SYMBOL})*;?)
    |(?:[^\S\n]|\u200b)*+(?:
     (?P<NEWLINE>(?://.*)?(?:\n|\Z))
    |(?P<LONG_COUNT>\#[₂2]?\s*\[\s*(?P<inner>[a-z])\s*(?:<=|≤|⩽)\s*(?P<outer>[a-z])\s*\](?=[^\S\n]*[\w("'“‘¬!⊤⊥]))
    |(?P<COUNTING>(?:∃|(?i:exists))\s*(?:\^\s*)?(?:\{{\s*=\s*(?P<braced>\w+)\s*\}}|=\s*(?P<bare>\w+)))
    |(?P<MOD>(?i:mod)(?:\s*\(\s*(?P<m>-?[0-9]+)\s*,\s*(?P<k>-?[0-9]+)\s*\)
        |_\{{?(?P<m2>[0-9]+)\}}?\^\{{?(?P<k2>[0-9]+)\}}?|\^\{{?(?P<k3>[0-9]+)\}}?_\{{?(?P<m3>[0-9]+)\}}?))
    |(?P<STRING>(?:Q_)?(?:{_STRING}))
    |(?P<NAME>Q_\{{\S[^\s}}]*\}}|Q_[^\w\s]|{NAME})
    |(?P<INTEGER>[0-9]+)
    |(?P<OPERATOR>{OPERATOR})
    |(?P<OTHER>.))""",
    re.VERBOSE | re.MULTILINE,
)
_LISTED = re.compile(rf"//.*|(?P<quoted>{_QUOTED_SYMBOL})|(?P<bare>{_BARE_SYMBOL})")


def operator_or_integer(text: str, offset: int) -> Token:
    if text in OPERATORS:
        return token(OPERATORS[text][0], text, offset, OPERATORS[text][1])
    return token("ATOM", text, offset, syntax.constant(integer(text, offset)))


def tokenize(source: Source) -> Iterator[Token]:
    """Tokens, with the names not yet looked up. An alphabet line is passed on to the source."""
    listed = False
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or ""
        text, offset = match[kind], match.start(kind)
        if kind in ("OPERATOR", "INTEGER"):
            yield operator_or_integer(text, offset)
        elif kind == "MOD":
            period, remainder = (integer(match[x] or match[x + "2"] or match[x + "3"], offset) for x in "mk")
            yield token("ATOM", text, offset, located(offset, syntax.mod, period, remainder))
        elif kind == "LONG_COUNT":
            yield token(kind, text, offset, (match["inner"], match["outer"]))
        elif kind == "COUNTING":
            yield token(kind, text, offset, match["braced"] or match["bare"])
        elif kind == "ALPHABET":
            if listed:
                raise Mistake(offset, "the alphabet is listed twice; keep one of the lines")
            listed = True
            source.list_alphabet(_alphabet(text, offset), offset)
        elif kind == "OTHER":
            raise stray(text, offset)
        else:
            yield token(kind, text, offset)


def stray(character: str, offset: int) -> Mistake:
    if character in "\"'“‘":
        return Mistake(offset, 'this quote is not closed; write a symbol as "a"')
    advice = _ADVICE.get(character, "remove it, or put it in quotes if it is a symbol")
    return Mistake(offset, f"unexpected {quote(character)}; {advice}")


def _alphabet(line: str, offset: int) -> tuple[str, ...]:
    symbols = []
    for match in _LISTED.finditer(line, line.index(":") + 1):
        if match["bare"] and "," in match["bare"] and match["bare"] != ",":
            raise Mistake(offset + match.start(), "blanks separate symbols, not commas; quote a symbol that holds one")
        if match.lastgroup:
            symbols.append(match["bare"] or unquote(match["quoted"]))
    return located(offset, read_alphabet, symbols)


def unquote(text: str) -> str:
    text = text.removeprefix("Q_")
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text[0] == '"' else text[1:-1]


def resolve(source: Source, tokens: Sequence[Token], names: Mapping[str, Node]) -> list[Token]:
    """Turn names and symbols into atoms and keywords, and `(i)` after an operand into one token."""
    result: list[Token] = []
    place = 0
    while place < len(tokens):
        current = tokens[place]
        if current.type in ("HASH", "LONG_COUNT") and result and result[-1].isdigit():  # 2#[P]
            result.append(token("TIMES", "*", start(current)))
        if current.type == "HASH":
            _check_count(tokens[place : place + 5], names)
        elif current.type == "NAME":
            current = _name(source, current, names)
        elif current.type == "STRING":
            current = token("ATOM", current, start(current), _symbol(source, unquote(current), start(current)))
        elif result and result[-1].type in ("ATOM", "CLOSE", "CLOSE_SQUARE") and (variable := index_at(tokens, place)):
            place += 2
            current = token("INDEX", source.text[start(current) : end(tokens[place])], start(current), variable)
        result.append(current)
        place += 1
    return result


def _check_count(tokens: Sequence[Token], names: Mapping[str, Node]) -> None:
    texts = [str(each) for each in tokens]
    if texts[1:2] != ["["]:
        raise Mistake(start(tokens[0]), 'a count has square brackets, as in #["a"]; a comment starts with //')
    if texts[2:3] == ["j"] and texts[4:] == ["i"] and "j" not in names:
        raise Mistake(start(tokens[3]), "a count runs over all j ≤ i; write `#[j <= i] P(j)`, or look back with `prev`")


def index_at(tokens: Sequence[Token], place: int) -> str | None:
    """The position variable, if something like `(i)` starts here."""
    is_index = [each.type for each in tokens[place : place + 3]] == ["OPEN", "NAME", "CLOSE"]
    return str(tokens[place + 1]) if is_index else None


def _symbol(source: Source, name: str, offset: int) -> Node:
    return syntax.FALSE if name == EOS else source.symbol(name, offset)


def _name(source: Source, name: Token, names: Mapping[str, Node]) -> Token:
    """The user's own names come first, so a line may be called `Max` or `Q_a`."""
    text, offset = str(name), start(name)
    if text in names:
        return token("ATOM", text, offset, names[text])
    if keyword := KEYWORDS.get(text.lower()):
        return token(keyword[0], text, offset, keyword[1])
    if text.startswith("Q_") and len(text) > 2:
        symbol = text[3:-1] if text[2] == "{" and len(text) > 4 else text[2:]
        return token("ATOM", text, offset, _symbol(source, symbol, offset))
    if text.lower() == "mod":
        raise Mistake(offset, "`mod` takes two integers; write mod(2, 0) for the even positions")
    raise unknown_name(name, list(names))


def unknown_name(name: Token, known: list[str], remedy: str = _DEFINE_IT) -> Mistake:
    close = difflib.get_close_matches(str(name)[:100], known[-2000:], n=1)
    advice = f"did you mean `{close[0]}`?" if close else remedy
    return Mistake(start(name), f"unknown name {quote(str(name))}; {advice}")
