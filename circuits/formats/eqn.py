"""Read ABC's equations: `INORDER = a b;`, `OUTORDER = y;`, then `y = a * !b + c;`."""

import re
from dataclasses import dataclass, field

from circuits.circuit import Op
from circuits.formats import stamps
from circuits.formats.netlist import Netlist
from circuits.formats.source import SourceFile, quote

_NAME = re.compile(r"[^\s!*^+()=;]++")
_TOKEN = re.compile(rf"{_NAME.pattern}|\S")
_COMMENT = re.compile(r"#[^\n]*+")
_OPERATORS = {"*": Op.AND, "^": Op.XOR, "+": Op.OR}  # tightest first
_CONSTANTS = {"0": Op.FALSE, "1": Op.TRUE}


def read(text: str, source: SourceFile) -> Netlist:
    netlist = Netlist(source)
    dialect = stamps.Dialect("!*^+()=;", ";", _is_name, lambda text: _statements(Netlist(source), text), pace=2e-7)
    for line, part in stamps.parts(_COMMENT.sub("", text), dialect):
        if isinstance(part, str):
            _statements(netlist, part, line)
        else:
            part.stamp(netlist, netlist.nets.many)
    return netlist


def _is_name(word: str) -> bool:
    return word.upper() not in ("0", "1", "INORDER", "OUTORDER")


def _statements(netlist: Netlist, text: str, line: int = 1) -> Netlist:
    *statements, rest = text.split(";")
    for statement in statements:
        if statement.strip():
            _statement(netlist, statement, line + _leading_lines(statement))
        line += statement.count("\n")
    if rest.strip():
        raise netlist.source.error(
            line + _leading_lines(rest), "the last statement is truncated; end it with a semicolon"
        )
    return netlist


def _leading_lines(text: str) -> int:
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def _statement(netlist: Netlist, statement: str, line: int) -> None:
    name, equals, value = (part.strip() for part in statement.partition("="))
    if not equals or "=" in value or not _NAME.fullmatch(name) or name in _CONSTANTS:
        raise netlist.source.error(
            line, f"cannot read {quote(' '.join(statement.split()))}; write NAME = ..., and a semicolon after each"
        )
    if name.upper() not in ("INORDER", "OUTORDER"):
        netlist.join(netlist.nets[name], _expression(netlist, value, line), line)
        return
    for port in value.split():
        if port in _CONSTANTS or not _NAME.fullmatch(port):
            raise netlist.source.error(line, f"the port {quote(port)} would be read as an expression; rename it")
        (netlist.inputs if name.upper() == "INORDER" else netlist.outputs).append(netlist.terminal(port, line))


@dataclass
class _Bracket:
    negated: bool = False
    waiting: dict[str, list[int]] = field(default_factory=lambda: {symbol: [] for symbol in _OPERATORS})

    def add(self, netlist: Netlist, operand: int, following: str, line: int) -> int:
        """Finish the operators that bind tighter than the one `following`, or all of them, and give the result."""
        for symbol, operands in self.waiting.items():
            operands.append(operand)
            if symbol == following:
                break
            operand = netlist.gate(_OPERATORS[symbol], operands, line) if len(operands) > 1 else operand
            operands.clear()
        return operand ^ self.negated


def _expression(netlist: Netlist, text: str, line: int) -> int:
    brackets, negated = [_Bracket()], False
    operand: int | None = None
    for token in _TOKEN.findall(text):
        if operand is None and token == "!":
            negated = not negated
        elif operand is None and token == "(":
            brackets.append(_Bracket(negated))
            negated = False
        elif operand is None and _NAME.match(token):
            literal = netlist.gate(_CONSTANTS[token], (), line) if token in _CONSTANTS else netlist.nets[token]
            operand, negated = literal ^ negated, False
        elif operand is not None and token in _OPERATORS:
            brackets[-1].add(netlist, operand, token, line)
            operand = None
        elif operand is not None and token == ")" and len(brackets) > 1:
            operand = brackets.pop().add(netlist, operand, token, line)
        else:
            raise netlist.source.error(line, f"{quote(token)} is out of place; join names with ! * ^ + and brackets")
    if operand is None or len(brackets) > 1:
        raise netlist.source.error(line, "the expression ends too early; supply the operand or the closing bracket")
    return brackets[0].add(netlist, operand, "", line)
