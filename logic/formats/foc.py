"""Reads sentences of FOC[+;MOD] in the normal form of appendix A.3, and translates them as Lemma 6.1 does:

    ∃x₁ … ∃xₙ. (∃^{=x₁} p. ψ₁(p) ∧ … ∧ ∃^{=xₙ} p. ψₙ(p) ∧ χ(x₁, …, xₙ))   becomes   χ(#[ψ₁], …, #[ψₙ]).

Each counting quantifier is cut out as one atom. What is left, like each ψ, is an expression of .crasp.
"""

from dataclasses import dataclass

from lark import Token

from logic import syntax
from logic.formats.expressions import formula, parse_expression
from logic.formats.source import Mistake, Source, end, integer, quote, start, token
from logic.formats.tokens import KEYWORDS, NESTING, index_at, resolve, tokenize
from logic.program import Line, Program, fresh_name
from logic.rewriting import conjuncts, every
from logic.syntax import Kind, Node

_CONNECTIVES = ("AND", "OR", "NOT")
_IN_CONSTRAINTS = (*_CONNECTIVES, "OPEN", "CLOSE", "RELATION", "PLUS", "MINUS", "TIMES", "ATOM")


@dataclass(frozen=True, eq=False)
class _Counting:
    """∃^{=x} p. ψ(p), where x is a variable or a number."""

    head: Token
    count: Node


def read(source: Source) -> Program:
    tokens = [_keyword(each) for each in tokenize(source) if each.type != "NEWLINE"]
    if tokens and tokens[-1].type in ("DOT", "SEMICOLON"):
        tokens.pop()
    if not tokens:
        return source.program([])
    variables, matrix = _prefix(tokens)
    items = _cut_out_counts(source, matrix, variables)
    counts = [item for item in items if isinstance(item, _Counting)]
    # A first reading, with a distinct atom for each counting quantifier, shows which are conjuncts of the whole.
    marks = {count: syntax.symbol(str(place)) for place, count in enumerate(counts)}
    unknown = dict.fromkeys(variables, syntax.count(syntax.TRUE))
    outermost = set(conjuncts(_matrix(source, items, unknown, marks, end(tokens[-1]))))
    defining = {count.head.value: count for count in reversed(counts) if marks[count] in outermost}
    for name, written in variables.items():
        if name not in defining:
            raise _outside(written, f"{quote(name)} needs a conjunct `exists={name} p. ...` that says what it counts")
    values = {name: defining[name].count for name in variables}
    meanings = {count: _meaning(count, values) for count in counts}
    accept = every(conjuncts(_matrix(source, items, values, meanings, end(tokens[-1]))))
    lines = [Line(name, node) for name, node in values.items()]
    return source.program([*lines, Line(fresh_name("accept", values), accept)])


def _outside(where: Token, reason: str) -> Mistake:
    return Mistake(
        start(where),
        f"the sentence is outside the normal form: {reason}; "
        "write it as `exists x y. (exists=x p. ...) and (exists=y p. ...) and CONSTRAINTS`",
    )


def _keyword(each: Token) -> Token:
    word = each.lower() if each.type == "NAME" else ""
    kind, value = ("QUANTIFIER", None) if word in ("exists", "forall") else KEYWORDS.get(word, ("", None))
    return token(kind, each, start(each), value) if kind else each


def _prefix(tokens: list[Token]) -> tuple[dict[str, Token], list[Token]]:
    """The variables of the leading `∃x ∃y.` or `∃x, y.`, and the sentence without those quantifiers."""
    variables: dict[str, Token] = {}
    brackets, place = [], 0
    while place < len(tokens) and (tokens[place].type == "OPEN" or tokens[place].lower() in ("∃", "exists")):
        first = tokens[place]
        place += 1
        if first.type == "OPEN":
            brackets.append(first)
            continue
        known = len(variables)
        while place < len(tokens) and tokens[place].type in ("NAME", "COMMA") and not tokens[place].startswith("Q_"):
            if str(tokens[place]) in variables:
                raise _outside(tokens[place], f"{quote(str(tokens[place]))} is quantified twice")
            if tokens[place].type == "NAME":
                variables[str(tokens[place])] = tokens[place]
            place += 1
        if len(variables) == known:
            raise Mistake(end(first), "a quantifier needs a variable; write `exists x.`")
        place += place < len(tokens) and tokens[place].type in ("DOT", "COLON")
    return variables, brackets + tokens[place:]


def _cut_out_counts(source: Source, tokens: list[Token], variables: dict[str, Token]) -> list[Token | _Counting]:
    items: list[Token | _Counting] = []
    place = 0
    while place < len(tokens):
        head = tokens[place]
        place += 1
        if head.type != "COUNTING":
            _check_constraint(head, variables)
            items.append(head)
            continue
        if head.value not in variables and not (head.value.isascii() and head.value.isdigit()):
            raise Mistake(start(head), f"{quote(head.value)} is not quantified; begin with `exists {head.value}.`")
        if place == len(tokens) or tokens[place].type != "NAME" or tokens[place].startswith("Q_"):
            raise Mistake(end(head), "a counting quantifier needs a position variable; write `exists=x p. Q_a(p)`")
        position = str(tokens[place])
        place += 1 + (place + 1 < len(tokens) and tokens[place + 1].type in ("DOT", "COLON"))
        stop = _end_of_position_formula(tokens, place)
        if stop == place:
            raise _outside(head, "a counting quantifier takes a formula made of Q_a(p), mod(m, k)(p), and, or and not")
        body = parse_expression("crasp", resolve(source, tokens[place:stop], {}), end(head))
        if strangers := body.positions - {"", position}:
            raise _outside(tokens[place], f"this quantifier counts {position}, but its formula reads {min(strangers)}")
        items.append(_Counting(head, syntax.count(formula(body, "a counting quantifier"))))
        place = stop
    return items


def _tests_a_position(each: Token) -> bool:
    is_symbol = each.type == "STRING" or (each.type == "NAME" and each.startswith("Q_"))
    return is_symbol or (each.type == "ATOM" and each.value.kind is Kind.MOD)


def _check_constraint(each: Token, variables: dict[str, Token]) -> None:
    if each.type == "QUANTIFIER":
        raise _outside(each, "apart from counting quantifiers, it has only `exists`, at the very start")
    if _tests_a_position(each):
        raise _outside(each, "a position is tested outside a counting quantifier")
    if each.type == "NAME" and str(each) not in variables:
        raise Mistake(start(each), f"{quote(str(each))} is not quantified; begin with `exists {each:.40}.`")
    if each.type not in (*_IN_CONSTRAINTS, "NAME"):
        raise _outside(each, f"{quote(str(each))} is no part of a linear constraint")


def _end_of_position_formula(tokens: list[Token], place: int) -> int:
    """The end of the longest quantifier-free formula about a position that starts here."""
    stop, depth = place, 0
    while place < len(tokens) and depth >= 0:
        each = tokens[place]
        is_atom = _tests_a_position(each) or (each.type == "ATOM" and each.value.is_formula)
        if not is_atom and each.type not in (*_CONNECTIVES, "OPEN", "CLOSE"):
            break
        depth += NESTING.get(each.type, 0)
        place += 4 if is_atom and index_at(tokens, place + 1) else 1
        if depth == 0 and (is_atom or each.type == "CLOSE"):
            stop = place
    return stop


def _meaning(count: _Counting, values: dict[str, Node]) -> Node:
    name = count.head.value
    number = values[name] if name in values else syntax.constant(integer(name, start(count.head)))
    return syntax.TRUE if number is count.count else syntax.compare(count.count, "=", number)


def _matrix(
    source: Source, items: list[Token | _Counting], values: dict[str, Node], atoms: dict[_Counting, Node], offset: int
) -> Node:
    tokens: list[Token] = []
    for item in items:
        if isinstance(item, _Counting):
            tokens.append(token("ATOM", item.head, start(item.head), atoms[item]))
            continue
        if item.type == "NAME" and tokens and tokens[-1].isdigit():  # 2x
            tokens.append(token("TIMES", "*", start(item)))
        tokens.append(item)
    return formula(parse_expression("crasp", resolve(source, tokens, values), offset), "a sentence")
