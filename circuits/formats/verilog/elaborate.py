"""Give each parsed module its nets and gates, once, and connect the ports of its instances."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from circuits.circuit import Op
from circuits.formats.hierarchy import (
    CHARACTERS_PER_GATE,
    Instance,
    Module,
    choose_top,
    flatten,
    leaves_first,
    parameters_for,
    unused,
)
from circuits.formats.netlist import Ints, Netlist, Terminal
from circuits.formats.source import SourceFile, quote
from circuits.formats.verilog import bulk
from circuits.formats.verilog.bits import Bits, BitTally, Blaster
from circuits.formats.verilog.expressions import Constant, Expression, Operation, Operator, Reference, indices, width_of
from circuits.formats.verilog.syntax import Assignment, Definition, Instantiation, Primitive, definitions, only_drivers
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import current

_FLOATING = (Constant("x", None),)


@dataclass(frozen=True)
class _Interface:
    """A module's ports in header order, as its own nets."""

    ports: list[str]
    inputs: dict[str, Bits]
    outputs: dict[str, Bits]


def read(text: str, source: SourceFile) -> Netlist:
    try:
        return _flat(definitions(text, source, bulk.runs(text, partial(_one_statement, source))), source)
    except bulk.NoSingleBit:
        return _flat(definitions(text, source, {}), source)


def _one_statement(source: SourceFile, text: str) -> Netlist | None:
    """None also if it has a constant, which a module makes only once."""
    if (definition := only_drivers(text, source)) is None:
        return None
    netlist = _Scope(definition, BitTally(source)).module({}).netlist
    return netlist if all(netlist.widths) else None


def _flat(defined: Mapping[str, Definition], source: SourceFile) -> Netlist:
    uses = {name: definition.instantiations for name, definition in defined.items()}
    top = choose_top(source, uses, unused(uses) or list(uses)[:1], "module")  # without a root, one contains itself
    order = list(leaves_first(source, top, uses, "module"))
    parameters_for(source, top)
    _check_declared_size(source, {name: defined[name] for name in order})
    budget = BitTally(source)
    interfaces: dict[str, _Interface] = {}
    modules = {}
    for name in order:
        scope = _Scope(defined[name], budget)
        modules[name], interfaces[name] = scope.module(interfaces), scope.interface()
    scope.add_terminals()
    return flatten(modules)


def _check_declared_size(source: SourceFile, defined: Mapping[str, Definition]) -> None:
    size = 0
    for definition in defined.values():
        for name, (declared, line) in definition.declarations.items():
            size += width_of(declared) * (1 + len(name) // CHARACTERS_PER_GATE)
            if size > current().gates:
                source.check_size(line, f"the file, as far as the declaration of {quote(name)},", size)


class _Scope:
    def __init__(self, definition: Definition, budget: BitTally) -> None:
        self.definition, self.source, self.budget = definition, budget.source, budget
        self.netlist = Netlist(self.source, definition.name)
        self.blaster = Blaster(self.netlist, self.resolve, budget)
        self.buses = {
            name: (indices(declared), self.netlist.add_nets(f"{name}[{index}]" for index in indices(declared)))
            for name, (declared, _) in definition.declarations.items()
            if declared
        }

    def module(self, interfaces: Mapping[str, _Interface]) -> Module:
        for driver in self.definition.drivers:
            if isinstance(driver, Assignment):
                self.assign(driver)
            elif isinstance(driver, Primitive):
                self.primitive(driver)
            else:
                driver.stamp(self.netlist, self.single_bits)
        uses = enumerate(self.definition.instantiations)
        return Module(self.netlist, [self.instance(use, index, interfaces[use.module]) for index, use in uses])

    def interface(self) -> _Interface:
        ports, directions = self.definition.ports, self.definition.directions
        inputs, outputs = (
            {port: self.resolve(Reference(port), 0) for port in ports if directions[port] == direction}
            for direction in ("input", "output")
        )
        return _Interface(ports, inputs, outputs)

    def add_terminals(self) -> None:
        """Make this module the top: its ports are the circuit's, each bus from its left index to its right."""
        netlist, interface = self.netlist, self.interface()
        for terminals, ports in ((netlist.inputs, interface.inputs), (netlist.outputs, interface.outputs)):
            for port, bits in ports.items():
                line = self.definition.declarations[port].line
                terminals.extend(Terminal(netlist.names[bit >> 1], bit, line) for bit in reversed(bits))
        declared = {port: self.definition.declarations[port].bounds for port in interface.ports}
        netlist.ascending = [port for port, ends in declared.items() if ends and ends[0] < ends[1]]

    def resolve(self, reference: Reference, line: int) -> Bits:
        name, select = reference
        if name not in self.buses:
            if select:
                raise self.source.error(line, f"{quote(name)} is indexed, but is no bus; declare it with a range")
            return (self.netlist.nets[self.scalar(name)],)
        declared, nets = self.buses[name]
        if not select:
            return nets
        left, right = select
        if left not in declared or right not in declared or declared.index(right) > declared.index(left):
            spelled = f"{name}[{left}]" if left == right else f"{name}[{left}:{right}]"
            raise self.source.error(
                line,
                f"{quote(spelled)} does not fit the declared [{declared[-1]}:{declared[0]}]; "
                "select within it, in that order",
            )
        return nets[declared.index(right) : declared.index(left) + 1]

    def scalar(self, name: str) -> str:
        """A 1-bit net, declared or not. An escaped name that looks like a bit of some bus keeps its backslash."""
        return "\\" + name if name[-1] == "]" and name.rpartition("[")[0] in self.buses else name

    def single_bits(self, words: list[str]) -> Ints:
        """The nets that a run names, as `a`, `\\a.b` or `a[3]`."""
        literals, names = np.full(len(words), -1), words.copy()
        for place in [place for place, word in enumerate(words) if word[0] == "\\" or word[-1] == "]"]:
            if (word := words[place])[0] == "\\":
                names[place] = self.scalar(word[1:])
                continue
            bus, _, index = word[:-1].partition("[")
            try:
                (literals[place],) = self.resolve(Reference(bus, (int(index), int(index))), 0)
            except InputError:
                raise bulk.NoSingleBit from None
        scalars = list(compress(names, (literals < 0).data))
        if not self.buses.keys().isdisjoint(scalars):
            raise bulk.NoSingleBit
        literals[literals < 0] = self.netlist.nets.many(scalars)
        return literals

    def targets(self, expression: Expression, line: int) -> Bits:
        """The nets that an output or the left side of an assignment names."""
        if isinstance(expression[-1], Reference):
            return self.resolve(expression[-1], line)
        for node in expression:
            joins = isinstance(node, Operator) and node.kind is Operation.CONCATENATE and node.copies == 1
            if not joins and not isinstance(node, Reference):
                raise self.source.error(line, "an expression is driven here; drive a net, a select or a concatenation")
        parts = [self.resolve(node, line) for node in reversed(expression) if isinstance(node, Reference)]
        self.source.check_size(line, "this concatenation", sum(map(len, parts)))
        return [net for part in parts for net in part]

    def assign(self, assignment: Assignment) -> None:
        target, value, line = assignment
        nets = self.targets(target, line)
        for net, bit in zip(nets, self.blaster.bits(value, line, len(nets)), strict=True):
            self.netlist.join(net, bit, line)

    def primitive(self, primitive: Primitive) -> None:
        kind, terminals, line = primitive
        outputs = len(terminals) - 1 if kind in ("buf", "not") else 1
        values = [self.targets(terminal, line) for terminal in terminals[:outputs]]
        values += [self.terminal(terminal, line) for terminal in terminals[outputs:]]
        if sum(map(len, values)) > len(values):
            raise self.source.error(line, f"a terminal of this {quote(kind)} is a bus; select one bit, or use assign")
        nets = [value[0] for value in values]
        for net in nets[:outputs]:
            self.netlist.drive(net, Op[kind.upper()], nets[outputs:], line)

    def terminal(self, expression: Expression, line: int) -> Bits:
        last = expression[-1]
        if isinstance(last, Reference):
            return self.resolve(last, line)
        return self.blaster.bits(expression, line, 1 if isinstance(last, Constant) else None)

    def instance(self, use: Instantiation, index: int, interface: _Interface) -> Instance:
        connected, line = self.connections(use, interface), use.line
        inputs: list[tuple[int, int]] = []
        for port, nets in interface.inputs.items():
            value = connected.get(port)
            bits = self.blaster.port(value, line, len(nets)) if value else self.blaster.bits(_FLOATING, line, len(nets))
            inputs += zip(nets, bits, strict=True)
        outputs: list[tuple[int, int]] = []
        for port, value in connected.items():
            if value and port in interface.outputs:
                nets, targets = interface.outputs[port], self.targets(value, line)
                self.budget.spend(line, "the file, as far as this instance,", len(targets))
                outputs += zip(nets, targets, strict=False)
                for spare in targets[len(nets) :]:
                    self.netlist.join(spare, self.blaster.bit("0"), line)
        return Instance(use.module, use.name or f"{use.module}_{index}", line, inputs, outputs)

    def connections(self, use: Instantiation, interface: _Interface) -> dict[str, Expression]:
        module, connected = quote(use.module), {}
        if len({port is None for port, _ in use.connections}) > 1:
            raise self.source.error(use.line, f"this {module} mixes named and positional ports; use one style")
        for position, (port, value) in enumerate(use.connections):
            if port is None and position >= len(interface.ports):
                raise self.source.error(use.line, f"the module {module} has only {position} ports; remove the rest")
            port = port or interface.ports[position]
            if port in connected or (port not in interface.inputs and port not in interface.outputs):
                raise self.source.error(
                    use.line, f"{quote(port)} is no free port of the module {module}; connect each of its ports once"
                )
            connected[port] = value
        return connected
