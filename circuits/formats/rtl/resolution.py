"""Replace each net by what drives it, from the outputs back. What no output depends on is never looked at."""

from pyslang import ast

from circuits.formats.rtl.design import FLOATS, Design, Driver, FlipFlop
from circuits.formats.rtl.graph import FALSE, TRUE, Bits, Copy, Graph

_UNDRIVEN = "is used but nothing drives it, and it reaches {}; define it"
_PULLS = {"Tri0": FALSE, "Tri1": TRUE, "Supply0": FALSE, "Supply1": TRUE}
_WIRED = {"WAnd": Graph.and_, "TriAnd": Graph.and_, "WOr": Graph.or_, "TriOr": Graph.or_}


class Resolution:
    """A graph whose only leaves are the inputs, the states and, unless they are `zeroed`, the unknown values."""

    def __init__(self, design: Design, inputs: Bits, outputs: Bits, zeroed: bool) -> None:
        self.design, self.graph, self._zeroed = design, Graph(design.graph.what), zeroed
        self.copy = Copy(design.graph, self.graph, self._leaf)
        self.inputs = self.graph.leaves(len(inputs))
        self.copy.done |= zip(inputs, self.inputs, strict=True)
        self.unknowns: dict[int, int] = {}  # for a leaf here, the design's
        self.flip_flops: dict[int, FlipFlop] = {}  # by their leaves here
        self._states: dict[int, FlipFlop] = {}
        self._path: dict[int, None] = {}  # the nets that are being resolved
        self.outputs = [self.copy.of(net) for net in outputs]
        self.live = self._reach()

    def _reach(self) -> set[int]:
        """The positive literals that an output may ever depend on."""
        live, pending = set(), list(self.outputs)
        while pending:
            if (literal := pending.pop() & ~1) not in live:
                live.add(literal)
                pending += self.graph.nodes[literal >> 1][1:]
                if literal in self._states:
                    self.flip_flops[literal] = self._flip_flop(self._states[literal])
                    pending += self.flip_flops[literal][1:]
        return live

    def _flip_flop(self, given: FlipFlop) -> FlipFlop:
        """A clock that is tied off never ticks, and a port of a memory that never writes may have any clock."""
        net, clock = given.net, self.copy.of(given.clock)
        following = self.copy.of(given.following if clock > TRUE or net in self.design.unclocked else net)
        for port in self.design.write_ports.get(net, ()):
            if (enable := self.copy.of(port.enable)) != FALSE and self.copy.of(port.clock) > TRUE:
                if following != self.copy.of(net) and clock != self.copy.of(port.clock):
                    raise self.design.error(port.where, "is written on two clocks; use one clock", net)
                following, clock = self.graph.mux(enable, self.copy.of(port.value), following), self.copy.of(port.clock)
        return FlipFlop(net, following, clock)

    def _leaf(self, leaf: int) -> int:
        design = self.design
        if leaf in design.flip_flops:
            (state,) = self.graph.leaves(1)
            self._states[state] = design.flip_flops[leaf]
            return state
        if leaf in design.unknowns:
            if self._zeroed:
                return FALSE
            (unknown,) = self.graph.leaves(1)
            self.unknowns[unknown] = leaf
            return unknown
        if leaf in self._path:
            raise self._cycle(leaf)
        self._path[leaf] = None
        drivers = design.drivers.get(leaf, [])
        if len(drivers) == 1 and leaf not in design.net_types:
            value = self.copy.of(drivers[0].value)
        elif drivers or leaf in design.net_types:
            value = self.copy.of(self._bus(leaf, drivers))
        else:
            value = self.copy.of(self._undriven(leaf))
        del self._path[leaf]
        return value

    def _cycle(self, net: int) -> Exception:
        design, path = self.design, list(self._path)
        registers = {flip_flop.net for flip_flop in design.flip_flops.values()}
        ring = path[path.index(net) :]
        if register := next((net for net in ring if net in registers), None):
            fault = "feeds its own asynchronous reset, which is a race; make that reset synchronous"
            return design.error(design.drivers[register][0].where, fault, register)
        for net in ring:
            if isinstance(symbol := design.signal_of(net).symbol, ast.VariableSymbol) and symbol.initializer:
                fault = "depends on itself, as its declaration sets it only once; make it automatic, or assign it first"
                return design.error(symbol, fault, net)
        net = min(ring, key=lambda net: design.signal_of(net).rank)
        return design.error(design.signal_of(net).symbol, "depends on itself; break this combinational cycle", net)

    def _undriven(self, net: int) -> int:
        design, symbol = self.design, self.design.signal_of(net).symbol
        if net in design.initial:  # a variable that never changes, as in a ROM
            start = self.initial(net)
            return design.initial[net] if start is None else start
        if isinstance(symbol, ast.VariableSymbol) and (symbol.type.isUnpackedArray or symbol in design.switched_off):
            return design.unknown(symbol)
        return design.unknown(symbol, _UNDRIVEN, net)

    def initial(self, net: int) -> int | None:
        value = self.design.initial.get(net)
        if value is None or value in self.design.letters:
            return None
        if (start := self.copy.of(value)) > TRUE:
            fault = "has an initial value that is no constant; use a constant, or if it is to follow that, use assign"
            raise self.design.error(self.design.signal_of(net).symbol, fault, net)
        return start

    def _bus(self, net: int, drivers: list[Driver]) -> int:
        """A net with several drivers, or of a type such as tri1. Where two drivers fight, it is undefined."""
        design, graph, net_type = self.design, self.design.graph, self.design.net_types.get(net, "")
        symbol = design.signal_of(net).symbol
        if net_type and net_type not in (*_PULLS, *_WIRED):
            raise design.unsupported(symbol, f"a net of the type {net_type.lower()}")
        value, is_driven = _PULLS.get(net_type, design.unknown(symbol, FLOATS)), FALSE
        for driven, where in drivers if not net_type.startswith("Supply") else ():
            is_on = self._is_off(driven, {net}) ^ 1
            if net_type in _WIRED:
                together = _WIRED[net_type](graph, value, driven)
            elif TRUE in (is_on, is_driven) and FALSE not in (is_on, is_driven):
                raise design.error(where, "has two drivers; remove or rename one", net)
            else:
                together = graph.mux(graph.xor(value, driven), design.unknown(where), driven)
            value = graph.mux(is_on, graph.mux(is_driven, together, driven), value)
            is_driven = graph.or_(is_driven, is_on)
        return value

    def _is_off(self, literal: int, seen: set[int]) -> int:
        """When a driver gives z."""
        design, graph = self.design, self.design.graph
        if design.letters.get(literal) == "z":
            return TRUE
        if literal in graph.floating:
            _, select, then, otherwise = graph.nodes[literal >> 1]
            return graph.mux(select, self._is_off(then, seen), self._is_off(otherwise, seen))
        if literal in seen or literal not in design.drivers or design.net_types.get(literal) in _PULLS:
            return FALSE
        return graph.all([self._is_off(driver.value, seen | {literal}) for driver in design.drivers[literal]])
