"""Theorem 4.3 in both directions: a program as a pure K_t[#] formula, and a formula as one operation to a line.

Both rewrite every node into the few operators of the paper's definitions, keeping its value at every position, 0
included. For a formula, each comparison is also split into cases until no conditional, min or max is left in it.
"""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import Literal

from logic import syntax
from logic.printer import Notation, print_program
from logic.program import Line, Program, fresh_name
from logic.rewriting import all_cases
from logic.syntax import Kind, Node, walk
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

_ONE = syntax.constant(1)
_CASES = (Kind.CONDITIONAL, Kind.MIN, Kind.MAX)

_Form = frozenset[tuple[Node, int]]
"""The claim Σ coefficient × term ≥ 0. The constant is a multiple of the term 1."""


def to_formula(program: Program) -> Program:
    """The same program with only Q, ¬, ∧, ≤, #, +, − and 1 (and any `mod` and `prev`); shared subterms are named."""
    rewritten = _Formulas(program).new
    roots = [rewritten[node] for node in _roots(program)]
    uses = Counter([*roots, *(arg for node in walk(roots) for arg in node.args)])
    named = {rewritten.get(line.node) for line in program.lines}
    return _assemble(
        program, rewritten, [node for node in walk(roots) if node.args and (uses[node] > 1 or node in named)]
    )


def to_steps(program: Program) -> Program:
    """The same program with one operation of Definition 3.1 (or `mod`, or `prev`) on each line."""
    rewritten = _Steps(program).new
    return _assemble(program, rewritten, walk(rewritten[node] for node in _roots(program)))


def format_program(program: Program, form: Literal["crasp", "formula", "steps"] = "crasp") -> str:
    """The text of a .crasp file: the program as it is, or converted and in the paper's notation."""
    if form == "formula":
        return print_program(to_formula(program), Notation(paper=True))
    if form == "steps":
        return print_program(to_steps(program), Notation(paper=True, positions=True))
    if form != "crasp":
        raise InputError(f"{form!r} is not a form of a program; use crasp, formula or steps")
    return print_program(program, Notation())


def _roots(program: Program) -> list[Node]:
    return [*(rule.node for rule in program.next), program.accept]


def _assemble(program: Program, rewritten: dict[Node, Node], nodes: list[Node]) -> Program:
    """A line for each of the nodes, under the user's name where there is one, and acceptance last."""
    accept = rewritten[program.accept]
    names = {rewritten.get(line.node): line.name for line in reversed(program.lines) if line is not program.accept_line}
    if any(accept in node.args for node in walk(nodes)):
        accept = syntax.and_(accept, accept)  # a `next` rule builds on it, so it cannot be moved to the end
    numbers: Counter[str] = Counter()
    lines = []
    for node in nodes:
        if node is not accept:
            letter = "P" if node.is_formula else "C"
            numbers[letter] += node not in names
            lines.append(Line(names.get(node) or fresh_name(f"{letter}{numbers[letter]}", program.named), node))
    rules = tuple(Line(rule.name, rewritten[rule.node]) for rule in program.next)
    return Program(program.name, program.alphabet, (*lines, Line(program.accept_line.name, accept)), rules)


def _not(formula: Node) -> Node:
    return formula.args[0] if formula.kind is Kind.NOT else syntax.not_(formula)


def _add(left: Node, right: Node, sign: int = 1) -> Node:
    return syntax.weighted_sum([(1, left), (sign, right)])


def _times(factor: int, term: Node) -> Node:
    """A positive multiple, by doubling."""
    total = term
    for bit in f"{factor:b}"[1:]:
        total = _add(total, total)
        total = _add(total, term) if bit == "1" else total
    return total


def _linear(addends: Iterable[tuple[int, Node]]) -> Node:
    """Σ coefficient × term with only + and − of two terms."""
    signed = [(1 if c > 0 else -1, _times(abs(c), term)) for c, term in addends if c]
    signed.sort(key=lambda addend: -addend[0])
    total = signed.pop(0)[1] if signed and signed[0][0] > 0 else _add(_ONE, _ONE, -1)
    for sign, term in signed:
        total = _add(total, term, sign)
    return total


class _Steps:
    """Rewrites into the operations of Definition 3.1."""

    true = syntax.TRUE

    def __init__(self, program: Program) -> None:
        self.new: dict[Node, Node] = {}
        for node in walk(_roots(program)):
            self.visit(node)

    def visit(self, node: Node) -> None:
        args = [self.new[arg] for arg in node.args] if node.kind is not Kind.COMPARE else []
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                new = self.true if node.kind is Kind.TRUE else _not(self.true)
            case Kind.AND:
                new = self.all(args)
            case Kind.OR:
                new = self.any(args)
            case Kind.COMPARE:
                new = self.comparison(node)
            case Kind.CONSTANT:
                new = _linear([(node.value, _ONE)])
            case Kind.SUM:
                new = _linear(zip(node.value, args, strict=True))
            case Kind.MIN | Kind.MAX:
                new = reduce(lambda left, right: syntax.make(node.kind, (left, right)), args)
            case _:
                new = syntax.make(node.kind, tuple(args), node.value)
        self.new[node] = new

    def all(self, formulas: Iterable[Node]) -> Node:
        return reduce(syntax.and_, formulas)

    def any(self, formulas: Iterable[Node]) -> Node:
        return _not(self.all(map(_not, formulas)))

    def comparison(self, node: Node) -> Node:
        left, right = node.args[::-1] if node.value in (">=", "<") else node.args
        holds = self.at_most(left, right)
        if node.value in ("=", "!="):
            holds = self.all([holds, self.at_most(right, left)])
        return _not(holds) if node.value in ("<", ">", "!=") else holds

    def at_most(self, left: Node, right: Node) -> Node:
        return syntax.compare(self.new[left], "<=", self.new[right])


class _Formulas(_Steps):
    """Rewrites into K_t[#]. Terms that hold a conditional, min or max get no translation of their own."""

    true = syntax.compare(_ONE, "<=", _ONE)

    def __init__(self, program: Program) -> None:
        self.name, self.spent = program.name, 0
        self.rank = {node: place for place, node in enumerate(program.nodes)}
        self.claims: dict[_Form, Node] = {}
        super().__init__(program)

    def visit(self, node: Node) -> None:
        if node.is_formula or (node.kind not in _CASES and all(arg in self.new for arg in node.args)):
            super().visit(node)

    def all(self, formulas: Iterable[Node]) -> Node:
        kept = dict.fromkeys(formula for formula in formulas if formula is not self.true)
        return _not(self.true) if _not(self.true) in kept else syntax.and_(*kept or [self.true])

    def at_most(self, left: Node, right: Node) -> Node:
        if left in self.new and right in self.new:
            return super().at_most(left, right)
        goal = self.form([(right, 1), (left, -1)])
        for form, ((term, coefficient), cases) in all_cases(goal, self.split).items():
            self.claims[form] = self.claims.get(form) or self.join(form, term, coefficient, cases)
        return self.claims[goal]

    def form(self, addends: Iterable[tuple[Node, int]]) -> _Form:
        total: Counter[Node] = Counter()
        for term, coefficient in addends:
            if term.kind is Kind.CONSTANT:
                term, coefficient = _ONE, coefficient * term.value
            total[term] += coefficient
        self.spent += len(total)
        check_limit("cases", self.spent, f"{self.name}, as a formula without conditionals, min and max,")
        return frozenset(addend for addend in total.items() if addend[1])

    def split(self, form: _Form) -> tuple[tuple[Node, int], list[_Form]]:
        """The outermost term that holds cases, its coefficient, and the claim in each case; no cases if none does."""
        open_terms = [addend for addend in form if addend[0] not in self.new and addend[0] is not _ONE]
        if not open_terms or form in self.claims:
            return (_ONE, 0), []
        term, coefficient = max(open_terms, key=lambda addend: self.rank[addend[0]])
        rest = form - {(term, coefficient)}
        if term.kind is Kind.SUM:
            expanded = ((arg, coefficient * factor) for factor, arg in zip(term.value, term.args, strict=True))
            return (term, coefficient), [self.form([*rest, *expanded])]
        return (term, coefficient), [self.form([*rest, (arg, coefficient)]) for arg in term.args if not arg.is_formula]

    def join(self, form: _Form, term: Node, coefficient: int, cases: list[_Form]) -> Node:
        claims = [self.claims[case] for case in cases]
        if not claims:
            return self.plain(form)
        if term.kind is Kind.CONDITIONAL and claims[0] is not claims[1]:
            test = self.new[term.args[0]]
            return self.any([self.all([test, claims[0]]), self.all([_not(test), claims[1]])])
        # A maximum is large enough if one of its arguments is, and small enough if all are.
        return self.any(claims) if (term.kind is Kind.MAX) == (coefficient > 0) else self.all(claims)

    def plain(self, form: _Form) -> Node:
        if all(term is _ONE for term, _ in form):
            return self.true if all(coefficient > 0 for _, coefficient in form) else _not(self.true)
        ordered = sorted(form, key=lambda addend: self.rank.get(addend[0], len(self.rank)))
        left, right = (
            _linear((sign * c, self.new.get(term, _ONE)) for term, c in ordered if sign * c > 0) for sign in (-1, 1)
        )
        return syntax.compare(left, "<=", right)
