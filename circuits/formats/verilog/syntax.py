"""Parse structural Verilog into modules: declarations, assignments, primitives and instances."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from circuits.formats.source import SourceFile, quote
from circuits.formats.stamps import Run
from circuits.formats.verilog.expressions import (
    Constant,
    Expression,
    Operation,
    Operator,
    Range,
    Reference,
    bounds,
    expression,
)
from circuits.formats.verilog.tokens import END, KEYWORDS, NET_TYPES, PRIMITIVES, Tokens

_DIRECTIONS = ("input", "output")
_SUPPLIES: dict[str, Expression] = {  # 1'b0 and ~1'b0, which fill any width
    "supply0": (Constant("0", 1),),
    "supply1": (Constant("0", 1), Operator(Operation.INVERT, 1)),
}


class _Type(NamedTuple):
    """What begins a declaration."""

    direction: str
    net_type: str
    bounds: Range | None


class Declaration(NamedTuple):
    bounds: Range | None
    line: int


class Assignment(NamedTuple):
    target: Expression
    value: Expression
    line: int


class Primitive(NamedTuple):
    kind: str
    terminals: tuple[Expression, ...]
    line: int


class Instantiation(NamedTuple):
    module: str
    name: str
    connections: list[tuple[str | None, Expression]]  # a port's name, or None by position; () if left empty
    line: int


@dataclass
class Definition:
    name: str
    line: int
    ports: list[str] = field(default_factory=list)
    directions: dict[str, str] = field(default_factory=dict)
    declarations: dict[str, Declaration] = field(default_factory=dict)
    drivers: list[Assignment | Primitive | Run] = field(default_factory=list)
    instantiations: list[Instantiation] = field(default_factory=list)


def definitions(text: str, source: SourceFile, runs: Mapping[int, Run]) -> dict[str, Definition]:
    """One of the `runs` is taken unparsed, if it starts where an item of a module does."""
    tokens = Tokens(text, source, KEYWORDS)
    modules: dict[str, Definition] = {}
    while tokens.current != END or not modules:
        module = _module(tokens, runs)
        if modules.setdefault(module.name, module) is not module:
            raise source.error(module.line, f"the module {quote(module.name)} is defined twice; remove or rename one")
        tokens.accept(";")
    return modules


def only_drivers(text: str, source: SourceFile) -> Definition | None:
    """A module of one item, if that is an assignment or a primitive."""
    tokens, module = Tokens(text, source, KEYWORDS), Definition("", 1)
    _item(tokens, module)
    return None if tokens.current != END or module.declarations or module.instantiations else module


def _each(tokens: Tokens, closer: str) -> Iterator[None]:
    """Yield for each item of a list with commas, then take its `closer`."""
    yield
    while tokens.accept(","):
        yield
    tokens.expect(closer)


def _module(tokens: Tokens, runs: Mapping[int, Run]) -> Definition:
    line = tokens.line
    tokens.expect("module")
    module = Definition(tokens.name(), line)
    if tokens.accept("(") and not tokens.accept(")"):
        _header(tokens, module)
    tokens.expect(";")
    while not tokens.accept("endmodule"):
        if run := runs.get(tokens.offset):
            module.drivers.append(run)
            tokens.skip_to(run.end)
        else:
            _item(tokens, module)
    _check_ports(tokens.source, module)
    return module


def _header(tokens: Tokens, module: Definition) -> None:
    """Bare names, or declarations, each of which holds until the next."""
    kind = None
    for _ in _each(tokens, ")"):
        if tokens.current in _DIRECTIONS:
            kind = _kind(tokens)
        module.ports.append(_declare(tokens, module, kind) if kind else tokens.name())


def _item(tokens: Tokens, module: Definition) -> None:
    if tokens.current in PRIMITIVES:
        primitive = tokens.take()
        _skip_delay(tokens)
        module.drivers.extend(_primitive(tokens, primitive) for _ in _each(tokens, ";"))
    elif tokens.accept("assign"):
        _skip_delay(tokens)
        module.drivers.extend(_assignment(tokens) for _ in _each(tokens, ";"))
    elif tokens.current in _DIRECTIONS or tokens.current in NET_TYPES:
        kind = _kind(tokens)
        for _ in _each(tokens, ";"):
            _declare(tokens, module, kind)
    elif tokens.at_name():
        name = tokens.name()
        module.instantiations.extend(_instantiation(tokens, name) for _ in _each(tokens, ";"))
    elif not tokens.accept(";"):
        raise tokens.unexpected("a declaration, an assign, an instance or 'endmodule'")


def _kind(tokens: Tokens) -> _Type:
    direction = tokens.take() if tokens.current in _DIRECTIONS else ""
    net_type = tokens.take() if tokens.current in NET_TYPES else ""
    declared = bounds(tokens)
    _skip_delay(tokens)
    return _Type(direction, net_type, declared)


def _declare(tokens: Tokens, module: Definition, kind: _Type) -> str:
    direction, net_type, declared = kind
    line, name = tokens.line, tokens.name()
    earlier = module.declarations.setdefault(name, Declaration(declared, line))
    if earlier.bounds != declared or (direction and module.directions.setdefault(name, direction) != direction):
        raise tokens.source.error(
            line, f"{quote(name)} was declared otherwise on line {earlier.line}; make the two agree"
        )
    if net_type != "reg" and tokens.accept("="):  # a reg's is only its initial value
        module.drivers.append(Assignment((Reference(name),), expression(tokens), line))
    if net_type in _SUPPLIES:
        module.drivers.append(Assignment((Reference(name),), _SUPPLIES[net_type], line))
    return name


def _assignment(tokens: Tokens) -> Assignment:
    line, target = tokens.line, expression(tokens)
    tokens.expect("=")
    return Assignment(target, expression(tokens), line)


def _primitive(tokens: Tokens, kind: str) -> Primitive:
    line = tokens.line
    _instance_name(tokens)
    terminals = tuple(expression(tokens) for _ in _each(tokens, ")"))
    if len(terminals) < 2:
        raise tokens.source.error(line, f"this {quote(kind)} has one terminal; give it an output and an input")
    return Primitive(kind, terminals, line)


def _instantiation(tokens: Tokens, module: str) -> Instantiation:
    line = tokens.line
    name = _instance_name(tokens)
    if tokens.accept(")"):
        return Instantiation(module, name, [], line)
    return Instantiation(module, name, [_connection(tokens) for _ in _each(tokens, ")")], line)


def _instance_name(tokens: Tokens) -> str:
    """The name, if any, and the bracket after it."""
    name = tokens.name() if tokens.at_name() else ""
    tokens.expect("(")
    return name


def _connection(tokens: Tokens) -> tuple[str | None, Expression]:
    if not tokens.accept("."):
        return None, () if tokens.current in (",", ")") else expression(tokens)
    port = tokens.name()
    tokens.expect("(")
    value = () if tokens.current == ")" else expression(tokens)
    tokens.expect(")")
    return port, value


def _skip_delay(tokens: Tokens) -> None:
    if not tokens.accept("#"):
        return
    depth = 0
    while True:
        if tokens.current in (END, ";", "/*", "(*") or tokens.current[0] == "`":
            raise tokens.unexpected("the rest of the delay")
        depth += {"(": 1, ")": -1}.get(tokens.take(), 0)
        if depth <= 0:
            return


def _check_ports(source: SourceFile, module: Definition) -> None:
    listed: set[str] = set()
    for port in module.ports:
        if port in listed or port not in module.directions:
            fault = "is listed twice; remove one" if port in listed else "has no direction; declare it input or output"
            raise source.error(module.line, f"the port {quote(port)} {fault}")
        listed.add(port)
    for name, direction in module.directions.items():
        if name not in listed:
            raise source.error(
                module.declarations[name].line, f"the {direction} {quote(name)} is not in the header; list it there"
            )
