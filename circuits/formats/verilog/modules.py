"""Give each module its nets and gates as it is parsed, and then connect the ports of its instances."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from circuits.circuit import Op
from circuits.formats import hierarchy, stamps
from circuits.formats.netlist import Ints, Netlist, Terminal
from circuits.formats.source import SourceFile
from circuits.formats.verilog.expressions import Bits, Expressions, Value
from circuits.formats.verilog.tokens import END, KEYWORDS, PRIMITIVES, Tokens

_DIRECTIONS, _NETS = ("input", "output"), ("wire", "tri", "reg")

# What `stamps` needs to know of Verilog. A statement has a stamp if it drives single bits from single bits.
_PUNCTUATION = '!"#%&()*+,-/:;<=>@^`{|}~'
_WORD = re.compile(rf"[^\s{re.escape(_PUNCTUATION)}]+")
# An identifier, one bit of a bus, or an escaped name that could not be written without its backslash.
_NAME = re.compile(r"[A-Za-z_][\w$]*+(?:\[[0-9]{1,9}\])?|\\(?![A-Za-z_][\w$]*+\Z).+")
_AFTER_A_RANGE = re.compile(r":\s*+-?[0-9]++\s*+\]([^;\[]*+)")
_WIRE = rf"\s*+(?:{stamps.BLANK}|\\{stamps.BLANK}\s)\s*+"
_WIRES = re.compile(rf"\s*+wire(?=\s){_WIRE}(?:,{_WIRE})*+;")  # a net of one bit needs no declaration


class _Use(NamedTuple):
    module: str
    line: int
    name: str
    connections: list[tuple[str | None, Value | None]]  # a port's name, or None by position


def read(text: str, source: SourceFile) -> Netlist:
    tokens, runs, modules = Tokens(text, source, KEYWORDS), _runs(text, source), dict[str, _Module]()
    while tokens.current != END or not modules:
        tokens.expect("module")
        module = _Module(tokens, tokens.name())
        _require(tokens, modules.setdefault(module.netlist.name, module) is module)
        module.parse(runs)
    uses = {name: module.uses for name, module in modules.items()}
    top = hierarchy.choose_top(source, uses, hierarchy.unused(uses) or list(uses)[:1], "module")
    flat = {name: modules[name].connected(modules) for name in hierarchy.leaves_first(source, top, uses, "module")}
    hierarchy.check_parameters(source, top)
    modules[top].add_terminals()
    return hierarchy.flatten(flat)


def _runs(text: str, source: SourceFile) -> dict[int, stamps.Run]:
    """By where they start. Every word that may declare a bus stays in its shapes, which then have no stamps."""
    reserved = KEYWORDS.union(_WORD.findall(" ".join(_AFTER_A_RANGE.findall(text))))

    def is_name(word: str) -> object:
        return word not in reserved and _NAME.fullmatch(word)

    dialect = stamps.Dialect(_PUNCTUATION, ";", is_name, partial(_stamp, source), pace=4e-7, escape="\\", idle=_WIRES)
    return {run.start: run for run in stamps.runs(text, dialect)}


def _stamp(source: SourceFile, text: str) -> Netlist | None:
    """None for a declaration, an instance, and a statement with a constant, which a module makes only once."""
    module = _Module(Tokens(text, source, KEYWORDS), "")
    module.item()
    is_plain = module.tokens.current == END and not module.declared and not module.uses
    return module.netlist if is_plain and all(module.netlist.widths) else None


def _require(tokens: Tokens, is_plain: object) -> None:
    if not is_plain:
        raise tokens.error("this is no plain netlist")


class _Module:
    def __init__(self, tokens: Tokens, name: str) -> None:
        self.tokens, self.netlist = tokens, Netlist(tokens.source, name)
        self.expressions = Expressions(tokens, self.netlist, self._resolve)
        self.header: list[str] = []
        self.ports: dict[str, tuple[str, int]] = {}  # the direction and the line
        self.declared: dict[str, range | None] = {}
        self.buses: dict[str, range] = {}  # their nets
        self.uses: list[_Use] = []

    def parse(self, runs: Mapping[int, stamps.Run]) -> None:
        """One of the `runs` is taken unparsed, if it starts where an item does."""
        tokens, kind = self.tokens, None
        if tokens.accept("(") and not tokens.accept(")"):
            for _ in self._each(")"):
                kind = self._kind() if tokens.current in _DIRECTIONS else kind
                self.header.append(self._declare(*kind) if kind else tokens.name())
        tokens.expect(";")
        while not tokens.accept("endmodule"):
            if run := runs.get(tokens.offset):
                run.stamp(self.netlist, self._single_bits)
                tokens.skip_to(run.end)
            else:
                self.item()
        _require(tokens, sorted(self.header) == sorted(self.ports))
        tokens.accept(";")

    def item(self) -> None:
        tokens = self.tokens
        if tokens.current in _DIRECTIONS or tokens.current in _NETS:
            kind = self._kind()
            for _ in self._each(";"):
                self._declare(*kind)
        elif tokens.current in PRIMITIVES or tokens.current == "assign":
            keyword = tokens.take()
            self._skip_delay()
            for _ in self._each(";"):
                if keyword == "assign":
                    self._assign(self._nets(self.expressions.parse()))
                else:
                    self._primitive(keyword)
        elif not tokens.accept(";"):
            module = tokens.name()
            for _ in self._each(";"):
                line, name = tokens.line, self._instance_name()
                connections = [] if tokens.accept(")") else [self._connection() for _ in self._each(")")]
                self.uses.append(_Use(module, line, name or f"{module}_{len(self.uses)}", connections))

    def _each(self, closer: str) -> Iterator[None]:
        """Yield for each item of a list with commas, then take its `closer`."""
        yield
        while self.tokens.accept(","):
            yield
        self.tokens.expect(closer)

    def _skip_delay(self) -> None:
        if self.tokens.accept("#"):
            for _ in self._each(")") if self.tokens.accept("(") else [None]:
                if not self.tokens.current[:1].isdigit():
                    raise self.tokens.unexpected("a delay")
                self.tokens.take()

    # Nets

    def _kind(self) -> tuple[str, bool, range | None]:
        """What begins a declaration: the direction, whether it is a reg, and the indices."""
        direction = self.tokens.take() if self.tokens.current in _DIRECTIONS else ""
        is_reg = self.tokens.current in _NETS and self.tokens.take() == "reg"
        return direction, is_reg, self.expressions.indices()

    def _declare(self, direction: str, is_reg: bool, indices: range | None) -> str:
        tokens, line, name = self.tokens, self.tokens.line, self.tokens.name()
        _require(tokens, self.declared.setdefault(name, indices) == indices)
        _require(tokens, not direction or self.ports.setdefault(name, (direction, line))[0] == direction)
        if indices and name not in self.buses:
            _require(tokens, name not in self.netlist.nets)
            tokens.spend(len(indices) * (1 + len(name) // hierarchy.CHARACTERS_PER_GATE))
            self.buses[name] = self.netlist.add_nets(f"{name}[{index}]" for index in indices)
        if tokens.current == "=" and not is_reg:  # a reg's is only its initial value
            _require(tokens, direction != "input")  # that is a default, for instances that leave the port out
            self._assign(self._resolve(name, None))
        return name

    def _resolve(self, name: str, select: range | None) -> Bits:
        if select is None:
            return self.buses.get(name) or (self.netlist.nets[self._scalar(name)],)
        indices = self.declared.get(name) or range(0)
        _require(self.tokens, select[0] in indices and select[-1] in indices)
        _require(self.tokens, len(select) == 1 or select.step == indices.step)
        return self.buses[name][indices.index(select[0]) : indices.index(select[-1]) + 1]

    def _scalar(self, name: str) -> str:
        """An escaped name that looks like a bit of some bus keeps its backslash."""
        return "\\" + name if name[-1] == "]" and name.rpartition("[")[0] in self.buses else name

    def _single_bits(self, words: list[str]) -> Ints:
        """The nets that a run names, as `a`, `\\a.b` or `a[3]`."""
        literals, names = np.full(len(words), -1), words.copy()
        for place in [place for place, word in enumerate(words) if word[0] == "\\" or word[-1] == "]"]:
            if (word := words[place])[0] == "\\":
                names[place] = self._scalar(word[1:])
            else:
                bus, _, index = word[:-1].partition("[")
                (literals[place],) = self._resolve(bus, range(int(index), int(index) + 1))
        scalars = list(compress(names, (literals < 0).data))
        _require(self.tokens, self.buses.keys().isdisjoint(scalars))
        literals[literals < 0] = self.netlist.nets.many(scalars)
        return literals

    def _nets(self, value: Value) -> Bits:
        _require(self.tokens, value.is_net)
        return value.operands[0]

    # Drivers

    def _assign(self, nets: Bits) -> None:
        line = self.tokens.line
        self.tokens.expect("=")
        for net, bit in zip(nets, self.expressions.bits(self.expressions.parse(), len(nets)), strict=True):
            self.netlist.join(net, bit, line)

    def _instance_name(self) -> str:
        """The name, if any, and the bracket after it."""
        name = self.tokens.name() if self.tokens.at_name() else ""
        self.tokens.expect("(")
        return name

    def _primitive(self, kind: str) -> None:
        line, _ = self.tokens.line, self._instance_name()
        terminals = [self.expressions.parse() for _ in self._each(")")]
        _require(self.tokens, len(terminals) > 1 and all(terminal.width == 1 for terminal in terminals))
        outputs = len(terminals) - 1 if kind in ("buf", "not") else 1
        fanins = [self.expressions.bits(terminal)[0] for terminal in terminals[outputs:]]
        for terminal in terminals[:outputs]:
            self.netlist.drive(self._nets(terminal)[0], Op[kind.upper()], fanins, line)

    def _connection(self) -> tuple[str | None, Value | None]:
        tokens = self.tokens
        if not tokens.accept("."):
            return None, None if tokens.current in (",", ")") else self.expressions.parse()
        port = tokens.name()
        tokens.expect("(")
        value = None if tokens.current == ")" else self.expressions.parse()
        tokens.expect(")")
        return port, value

    # Ports

    def connected(self, modules: Mapping[str, "_Module"]) -> hierarchy.Module:
        instances = []
        for use in self.uses:
            inner, given = modules[use.module], dict(use.connections)
            if list(given) == [None] and len(use.connections) <= len(inner.header):
                given = {port: value for port, (_, value) in zip(inner.header, use.connections, strict=False)}
            _require(self.tokens, len(given) == len(use.connections) and given.keys() <= inner.ports.keys())
            pins: dict[str, list[tuple[int, int]]] = {"input": [], "output": []}
            for port, value in given.items():
                if port and value:
                    nets, direction = inner._resolve(port, None), inner.ports[port][0]
                    _require(self.tokens, value.width == len(nets) or (direction == "input" and value.fill == 0))
                    outside = self.expressions.bits(value, len(nets)) if direction == "input" else self._nets(value)
                    pins[direction] += zip(nets, outside, strict=True)
            instances.append(hierarchy.Instance(use.module, use.name, use.line, pins["input"], pins["output"]))
        return hierarchy.Module(self.netlist, instances)

    def add_terminals(self) -> None:
        """Make this module the top: its ports are the circuit's, each bus from its left index to its right."""
        netlist = self.netlist
        for port in self.header:
            (direction, line), indices = self.ports[port], self.declared[port]
            terminals = netlist.inputs if direction == "input" else netlist.outputs
            terminals += [Terminal(netlist.names[net >> 1], net, line) for net in reversed(self._resolve(port, None))]
            netlist.ascending += [port] * bool(indices and indices.step < 0)
