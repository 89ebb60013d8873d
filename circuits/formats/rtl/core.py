"""From a gathered design to a `Netlist`: its ports, the verdict on its unknown values, and names for its gates."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from circuits.circuit import Op
from circuits.formats.netlist import CHOICE, Netlist, Register, Terminal
from circuits.formats.rtl.design import Design, Word, words_of
from circuits.formats.rtl.graph import AND, FALSE, MUX, TRUE, XOR
from circuits.formats.rtl.library import Outline, restored
from circuits.formats.rtl.modules import port_nets
from circuits.formats.rtl.process import Process
from circuits.formats.rtl.resolution import Resolution
from circuits.formats.source import SourceFile, quote
from circuits.sequential import suffixed

_UNDEFINED = "what Verilog leaves undefined is taken as 0; such a value can reach an output or a state from"
_NEGATED = {Op.AND: Op.NAND, Op.NOR: Op.OR, Op.XOR: Op.XNOR}


class Bit(NamedTuple):
    word: Word
    place: int
    net: int

    @property
    def name(self) -> str:
        return self.word.bit(self.place)


def netlist_of(design: Design, outline: Outline | None) -> Netlist:
    inputs, outputs = _ports(design, "In", outline), _ports(design, "Out", outline)
    if not outputs:
        raise design.source.error(0, "the top has no outputs; declare one, or choose another module with --top")
    for net, count in Counter(bit.net for bit in inputs).items():
        if count > 1:
            raise design.error(design.elaborated.top, "is listed twice as a port; remove one", net)
    for bit in inputs:
        if bit.net in design.drivers:
            raise design.error(
                design.drivers[bit.net][0].where, "has two drivers, as it is an input; remove one", bit.net
            )
    aliases = _aliases(design)
    ports = [bit.net for bit in inputs], [bit.net for bit in outputs]
    resolution = Resolution(design, *ports, zeroed=False)
    netlist = Netlist(design.source, restored(design.elaborated.top.name))
    if not resolution.live.isdisjoint(resolution.unknowns):
        netlist.undefined = _judge_unknowns(resolution, outputs, aliases)
        resolution = Resolution(design, *ports, zeroed=True)
    states = dict(sorted(_states(resolution, aliases), key=lambda state: _order(design, state[1], outline)))
    given = dict(zip(resolution.inputs, inputs, strict=True)) | states
    moved = _add_gates(netlist, resolution, {leaf: bit.name for leaf, bit in given.items()}, aliases)
    netlist.inputs = [Terminal(bit.name, moved[leaf], 0) for leaf, bit in zip(resolution.inputs, inputs, strict=True)]
    netlist.outputs = [Terminal(bit.name, moved[end], 0) for end, bit in zip(resolution.outputs, outputs, strict=True)]
    for leaf, bit in states.items():
        net, following, clock = resolution.flip_flops[leaf]
        starts = map(resolution.initial, [net, *(alias for alias in aliases[net] if design.is_wire(alias))])
        initial = next((start for start in starts if start is not None), None)
        ends = Terminal(bit.name, moved[leaf], 0), Terminal(suffixed(bit.name, "_next"), moved[following], 0)
        register = Register(*ends, initial)
        if clock > TRUE:
            clock = moved[clock]
            netlist.names[clock >> 1] = netlist.names[clock >> 1] or suffixed(bit.name, "_clock")
            register = register._replace(clock=clock & ~1, trigger="fe" if clock & 1 else "re")
        netlist.latches.append(register)
    buses = {bit.word.name for bit in (*inputs, *outputs, *states.values()) if bit.word.ascends}
    netlist.ascending = sorted(buses | {f"{bit.word.name}_next" for bit in states.values() if bit.word.ascends})
    return netlist


def _ports(design: Design, direction: str, outline: Outline | None) -> list[Bit]:
    bits: list[Bit] = []
    for port in design.elaborated.top.body.portList:
        nets = port_nets(Process(design, port), port)
        if port.direction.name not in ("In", "Out"):
            raise design.error(port, f"the port {quote(port.name)} is an inout; make it an input or an output")
        if port.direction.name == direction:
            words = list(words_of(restored(port.name or port.internalSymbol.name), port.type))
            size = len(nets) // len(words)
            found = [Bit(words[number // size], number % size, net) for number, net in enumerate(nets)]
            bits += found if outline else found[::-1]  # JSON lists a bus from its lowest bit
    if outline is None or outline.ports is None:
        return bits
    by_name = {bit.name: bit for bit in bits}
    for name in (listed := outline.ports[direction == "Out"]):
        if name.removeprefix("\\") not in by_name:
            raise design.source.error(0, f"Yosys does not take the port {quote(name)}; rename it")
    return [by_name[name.removeprefix("\\")]._replace(word=Word(name, None)) for name in listed]


def _aliases(design: Design) -> dict[int, list[int]]:
    """For each net that is no mere copy of another, all the nets that carry its value, the best name first."""
    drivers, nets = design.drivers, {net: signal for signal in design.signals for net in signal.nets}
    roots: dict[int, tuple[int, int]] = {}  # a net's root, and how far away that is
    for net in nets:
        chain: dict[int, None] = {}
        while (
            net not in roots and net not in chain and len(drivers.get(net, ())) == 1 and drivers[net][0].value in nets
        ):
            chain[net], net = None, drivers[net][0].value
        root, distance = roots.setdefault(net, (net, 0))
        roots |= {copy: (root, distance + steps) for steps, copy in enumerate(reversed(chain), 1)}
    aliases: dict[int, list[int]] = {}
    for net in sorted(nets, key=lambda net: (nets[net].rank, roots[net][1])):
        aliases.setdefault(roots[net][0], []).append(net)
    return aliases


def _states(resolution: Resolution, aliases: Mapping[int, list[int]]) -> Iterator[tuple[int, Bit]]:
    for leaf, flip_flop in resolution.flip_flops.items():
        net = aliases[flip_flop.net][0]
        yield leaf, Bit(*resolution.design.signal_of(net).find(net), net)


def _order(design: Design, bit: Bit, outline: Outline | None) -> tuple[int, str, list[int], int]:
    """As declared: by the line, the name, the indices in an array, and the place in the word."""
    signal = design.signal_of(bit.net)
    line = outline.lines.get(signal.name, 0) if outline else design.elaborated.locate(signal.symbol)[1]
    indices = [int(index[:-1]) for index in bit.word.name.removeprefix(signal.name).split("[")[1:]]
    return line, signal.name, indices, bit.place if outline else -bit.place


def _judge_unknowns(resolution: Resolution, outputs: list[Bit], aliases: Mapping[int, list[int]]) -> list[str]:
    """Refuse a probable mistake that can be seen. Give the places of the undefined values that can, with a notice."""
    design, mistakes, by_place = resolution.design, list[int](), dict[str, list[int]]()
    for leaf, original in resolution.unknowns.items():
        if leaf in resolution.live:
            where, fault, _ = design.unknowns[original]
            (mistakes if fault else by_place.setdefault(design.elaborated.place(where), [])).append(leaf)
    from circuits.formats.rtl.unknowns import leaks

    ends = [(end, "the output", bit) for end, bit in zip(resolution.outputs, outputs, strict=True)]
    for leaf, bit in _states(resolution, aliases):
        _, following, clock = resolution.flip_flops[leaf]
        ends += (clock, "the clock of", bit), (following, "the next state of", bit)
    places = []
    groups = [mistakes, *by_place.values()]
    for leaf, number in leaks(resolution.graph, resolution.live, groups, [end for end, _, _ in ends]):
        where, fault, net = design.unknowns[resolution.unknowns[leaf]]
        if fault:
            _, role, bit = ends[number]
            raise design.error(where, fault.format(f"{role} {quote(bit.name)}"), net)
        places.append(design.elaborated.locate(where))
    if places:
        design.source.note(0, f"{_UNDEFINED} {_listing(sorted(places))}")
    return [SourceFile(filename).place(line) for filename, line in sorted(places)]


def _listing(places: list[tuple[str, int]]) -> str:
    """As in `a.v:3, 12; b.v:5`."""
    lines: dict[str, list[str]] = {}
    for filename, line in places:
        lines.setdefault(filename, []).append(str(line))
    return "; ".join(f"{filename}:{', '.join(numbers)}".removesuffix(":0") for filename, numbers in lines.items())


def _add_gates(
    netlist: Netlist, resolution: Resolution, given: Mapping[int, str], aliases: Mapping[int, list[int]]
) -> dict[int, int]:
    """For each live literal, its literal in the netlist. A named value has a gate of its own, even a negation."""
    design, done, taken = resolution.design, resolution.copy.done, set(given.values())
    names = dict(given)
    for root, (best, *_) in aliases.items():
        value = root if root in done or root not in design.drivers else design.drivers[root][0].value
        literal = done.get(value & ~1, FALSE) ^ value & 1
        if literal > 1 and literal not in names and not design.signal_of(best).rank[0]:
            name = design.name_of(best)
            names[literal] = "" if name in taken else name
    moved: dict[int, int] = {}
    for literal in sorted(resolution.live | given.keys()):
        kind, *fanins = resolution.graph.nodes[literal >> 1] or (None,)
        fanins = [moved[fanin] for fanin in fanins]
        is_nor = kind == AND and all(fanin & 1 for fanin in fanins)
        flip = kind is not None and literal not in names and (literal + 1 in names or is_nor)
        (target,) = netlist.add_nets([names.get(literal + flip, "")])
        moved[literal + flip], moved[literal + 1 - flip] = target, target + 1
        if kind == MUX:
            netlist.cover(target, [fanins[0], fanins[1] ^ flip, fanins[2] ^ flip], CHOICE, 0)
        elif kind is not None:
            op = Op.NOR if is_nor else Op.XOR if kind == XOR else Op.AND
            netlist.drive(target, _NEGATED[op] if flip else op, [fanin ^ is_nor for fanin in fanins], 0)
        elif literal == FALSE:
            netlist.drive(target, Op.FALSE, (), 0)
        if not flip and names.get(literal + 1):
            (moved[literal + 1],) = netlist.add_nets([names[literal + 1]])
            netlist.drive(moved[literal + 1], Op.NOT, [target], 0)
    return moved
