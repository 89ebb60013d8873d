"""Programs as .crasp text. Reading the text back gives the very same nodes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from logic.program import Program, fresh_name, is_name
from logic.syntax import Kind, Node, walk
from logic.words import EOS

# Longer subterms get a line of their own. Otherwise shared ones could make the text exponentially long.
_LONGEST_SHARED, _LONGEST_SUBTERM = 60, 2000


class _Binding(IntEnum):
    CONDITIONAL, OR, AND, NOT, COMPARE, SUM, ATOM = range(7)


@dataclass(frozen=True)
class Notation:
    paper: bool = False  # ¬ ∧ ≤ Q_a, and not their ASCII spellings
    positions: bool = False  # `P(i)` and `#[j ≤ i] P(j)`, for programs with one operation to a line


_PAPER = {"not ": "¬", " and ": " ∧ ", " or ": " ∨ ", "<=": "≤", ">=": "≥", "!=": "≠", "-": "−", "true": "⊤"}


def print_program(program: Program, notation: Notation) -> str:
    printer = _Printer(program, notation)
    accept = ""
    for line in program.lines:
        name = line.name if printer.can_name(line.name) else printer.new_name()
        printer.define(name, line.node, printer.text(line.node))
        accept = name if line is program.accept_line else accept
    rules = [f"next {_next_symbol(rule.name)} := {printer.text(rule.node)}" for rule in program.next]
    if printer.last_formula != accept:  # a later subterm got its own line
        printer.define(fresh_name("accept", printer.taken), program.accept, printer.reference(accept))
    alphabet = (
        symbol if re.fullmatch(r"[\w()\[\]{}<>+*#$-]+", symbol) else _quoted(symbol) for symbol in program.alphabet
    )
    return "\n".join([f"alphabet: {' '.join(alphabet)}", *printer.lines, *rules, ""])


def spell_nodes(program: Program, nodes: Sequence[Node]) -> list[str]:
    """Nodes of the program as they are written in it: by a line's name, or as an expression over such names."""
    printer = _Printer(program, Notation())
    for line in program.lines:
        printer.define(line.name, line.node, printer.text(line.node))
    return list(map(printer.text, nodes))


def _quoted(symbol: str) -> str:
    return '"' + symbol.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _next_symbol(symbol: str) -> str:
    return EOS if symbol == EOS else _quoted(symbol)


class _Printer:
    def __init__(self, program: Program, notation: Notation) -> None:
        self.notation = notation
        self.lines: list[str] = []
        self.taken = set(program.named)
        self.last_formula = ""
        self.names: dict[Node, str] = {}
        self.texts: dict[Node, tuple[str, _Binding]] = {}
        self.uses = dict.fromkeys(program.nodes, 0)
        for node in program.nodes:
            for arg in node.args:
                self.uses[arg] += 1

    def can_name(self, name: str) -> bool:
        return is_name(name) and not (self.notation.paper and name.startswith("Q_"))

    def new_name(self) -> str:
        name = fresh_name(f"t{len(self.lines) + 1}", self.taken)
        self.taken.add(name)
        return name

    def reference(self, name: str, position: str = "i") -> str:
        return f"{name}({position})" if self.notation.positions else name

    def define(self, name: str, node: Node, text: str) -> None:
        self.lines.append(f"{self.reference(name)} := {text}")
        if node.args or self.notation.positions:  # elsewhere `"a"` and `3` say more than a name does
            self.names.setdefault(node, name)
            self.texts[node] = (self.reference(self.names[node]), _Binding.ATOM)
        if node.is_formula:
            self.last_formula = name

    def text(self, root: Node) -> str:
        for node in walk([root], self.texts):
            text, _ = self.texts[node] = self.spell(node)
            if node is not root and len(text) > (_LONGEST_SHARED if self.uses[node] > 1 else _LONGEST_SUBTERM):
                self.define(self.new_name(), node, text)
        return self.texts[root][0]

    def operand(self, node: Node, loosest: int) -> str:
        text, binding = self.texts[node]
        return text if binding >= loosest else f"({text})"

    def word(self, plain: str) -> str:
        return _PAPER.get(plain, plain) if self.notation.paper else plain

    def spell(self, node: Node) -> tuple[str, _Binding]:
        args = node.args
        match node.kind:
            case Kind.NOT:
                loosest = _Binding.ATOM if self.notation.paper else _Binding.NOT
                return self.word("not ") + self.operand(args[0], loosest), _Binding.NOT
            case Kind.AND | Kind.OR:
                binding = _Binding[node.kind.name]
                joiner = self.word(f" {node.kind.name.lower()} ")
                return joiner.join(self.operand(arg, binding + 1) for arg in args), binding
            case Kind.COMPARE:
                return f" {self.word(node.value)} ".join(
                    self.operand(arg, _Binding.SUM) for arg in args
                ), _Binding.COMPARE
            case Kind.SUM:
                return self.sum(node), _Binding.SUM
            case Kind.CONDITIONAL:
                test, then, otherwise = (self.operand(arg, _Binding.OR) for arg in args)
                return f"{test} ? {then} : {otherwise}", _Binding.CONDITIONAL
            case _:
                return self.atom(node), _Binding.ATOM

    def sum(self, node: Node) -> str:
        parts: list[str] = []
        for coefficient, arg in zip(node.value, node.args, strict=True):
            sign = self.word("-") if coefficient < 0 else "+"
            lead = f" {sign} " if parts else sign.strip("+")
            # A leading `-3` would be read as one constant.
            bare = abs(coefficient) == 1 and not (lead == sign and arg.kind is Kind.CONSTANT)
            parts.append(lead + ("" if bare else f"{abs(coefficient)} * ") + self.operand(arg, _Binding.ATOM))
        return "".join(parts)

    def atom(self, node: Node) -> str:
        inner = ", ".join(self.texts[arg][0] for arg in node.args)
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return self.word(node.kind.name.lower())
            case Kind.SYMBOL if self.notation.paper:
                plain = re.fullmatch(r"\w+|[()\[\]]", node.value)
                return self.reference("Q_" + (node.value if plain else _quoted(node.value)))
            case Kind.SYMBOL:
                return _quoted(node.value)
            case Kind.MOD:
                return "mod({}, {})".format(*node.value)
            case Kind.PREV:
                return f"prev({inner})" if node.value == 1 else f"prev({inner}, {node.value})"
            case Kind.CONSTANT:
                return str(node.value)
            case Kind.COUNT if self.notation.positions:
                return f"#[j ≤ i] {self.reference(self.names[node.args[0]], 'j')}"
            case Kind.COUNT:
                return f"#[{inner}]"
            case _:
                return f"{node.kind.name.lower()}({inner})"
