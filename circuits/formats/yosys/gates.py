"""Turn a core into simple gates, through Yosys unless it has no others, and those into a `Netlist`."""

import json
from dataclasses import dataclass, field
from typing import Any

from circuits.circuit import Op
from circuits.formats.netlist import CHOICE, UNKNOWN, Netlist, Register, Terminal
from circuits.formats.source import SourceFile, quote
from circuits.formats.yosys.core import Core
from circuits.formats.yosys.design import Bit, YosysCell
from circuits.formats.yosys.process import Yosys
from circuits.formats.yosys.unknowns import Gates, first_leak, reached_by
from circuits.sequential import suffixed
from pausecomp.basics.errors import InputError

# Each cell's op and its fan-ins. A small letter is a negated port, and the one cover is a multiplexer.
_SIMPLE = {f"$_{op.name}_": (op, "AB") for op in (Op.AND, Op.NAND, Op.OR, Op.NOR, Op.XOR, Op.XNOR)}
_SIMPLE |= {
    "$_NOT_": (Op.NOT, "A"),
    "$_ANDNOT_": (Op.AND, "Ab"),
    "$_ORNOT_": (Op.OR, "Ab"),
    "$_MUX_": (Op.COVER, "SBA"),
}
_TIDY = "opt -keepdc -fine -mux_bool"


@dataclass(frozen=True)
class _Places(SourceFile):
    """A design spans files, so here a line is the number of a place."""

    places: list[str] = field(default_factory=list)

    def place(self, line: int) -> str:
        return self.places[line - 1] if line else self.filename


def netlist_of(core: Core, yosys: Yosys, name: str) -> Netlist:
    design, flip_flops = core.design, core.flip_flops
    inputs = design.inputs + [(one.label.name, one.state) for one in flip_flops]
    outputs = core.outputs + [(suffixed(one.label.name, "_next"), one.following) for one in flip_flops]
    driven = {bit for cell in core.cells for bits in cell.outputs.values() for bit in bits}
    named = [bit for bit, label in core.labels.items() if bit in driven and not label.hidden]
    given = [*(bit for _, bit in inputs), *core.unknowns, *core.dead_states]
    wanted = [*(bit for _, bit in outputs), *(one.clock for one in flip_flops if one.clock), *named]
    cells, moved = _simplified(core.cells, given, wanted, yosys)

    source = _Places(yosys.source.filename, yosys.source.request)
    netlist = Netlist(source, name)
    nets: dict[Bit, int] = {}
    gates: Gates = {}

    def net(bit: Bit) -> int:
        if bit not in nets:
            (nets[bit],) = netlist.add_nets([""])
            if bit in ("x", "z"):
                netlist.drive(nets[bit], UNKNOWN, (), 0)
            elif isinstance(bit, str):
                gates[nets[bit]] = Op.TRUE if bit == "1" else Op.FALSE, []
        return nets[bit]

    for cell in cells:
        if cell.kind not in _SIMPLE:
            lacking = f"Yosys has no gates for its cell {quote(cell.kind)}; write this with other operators"
            raise InputError(f"{design.place(cell.origin)}: {lacking}")
        op, ports = _SIMPLE[cell.kind]
        gates[net(cell.outputs["Y"][0])] = op, [net(cell.inputs[port.upper()][0]) + port.islower() for port in ports]
    starts, ends = ([Terminal(label, net(moved[bit]), 0) for label, bit in ports] for ports in (inputs, outputs))
    _settle_unknowns(core, netlist, gates, {net(moved[bit]): bit for bit in (*core.unknowns, *core.dead_states)}, ends)

    lines, taken = {}, {port.name for port in starts}
    for port in starts:
        netlist.names[port.literal >> 1] = port.name
    for bit in named:
        target, label = net(moved[bit]), core.labels[bit]
        if target in gates and target not in lines:
            source.places.append(design.place(label.origin))
            lines[target], netlist.names[target >> 1] = len(source.places), "" if label.name in taken else label.name
    for target, (op, fanins) in gates.items():
        if op == Op.COVER:
            netlist.cover(target, fanins, CHOICE, lines.get(target, 0))
        else:
            netlist.drive(target, op, fanins, lines.get(target, 0))

    netlist.inputs, netlist.outputs = starts[: len(design.inputs)], ends[: len(core.outputs)]
    for one, state, following in zip(flip_flops, starts[len(design.inputs) :], ends[len(core.outputs) :], strict=True):
        clock = None if one.clock is None else net(moved[one.clock])
        if clock is not None and not netlist.names[clock >> 1]:
            netlist.names[clock >> 1] = suffixed(state.name, "_clock")
        netlist.latches.append(Register(state, following, one.label.initial, clock, one.trigger))
    return netlist


def _settle_unknowns(
    core: Core, netlist: Netlist, gates: Gates, unknowns: dict[int, Bit], ends: list[Terminal]
) -> None:
    """Refuse an unknown that an output can show. One that is always masked becomes 0, and the others are dropped."""
    feeding = reached_by([port.literal for port in ends], {target: fanins for target, (_, fanins) in gates.items()})
    suspects = [literal for literal in unknowns if literal in feeding]
    if leak := first_leak(gates, suspects, [port.literal for port in ends]):
        origins, before, after = core.unknowns[unknowns[leak[0]]]
        raise InputError(f"{core.design.place(*origins)}: {before}{quote(ends[leak[1]].name)}{after}")
    for literal in unknowns:
        netlist.drive(literal, Op.FALSE if literal in feeding else UNKNOWN, (), 0)


def _simplified(
    cells: list[YosysCell], given: list[Bit], wanted: list[Bit], yosys: Yosys
) -> tuple[list[YosysCell], dict[Bit, Bit]]:
    """Cells that compute the `wanted` bits from those `given`, and where all these bits are among them."""
    kinds = {cell.kind for cell in cells} - _SIMPLE.keys()
    if not kinds:
        return cells, {bit: bit for bit in (*given, *wanted)}
    ports = {"given": {"direction": "input", "bits": given}, "wanted": {"direction": "output", "bits": wanted}}
    listed = {f"${number}": _written(cell) for number, cell in enumerate(cells)}
    core = json.dumps({"modules": {"core": {"ports": ports, "cells": listed}}}, ensure_ascii=False)
    compound = " ".join(f"t:{kind}" for kind in kinds if kind.startswith("$_") and kind[1:].isidentifier())
    yosys.run(
        [
            f"read_json {yosys.stage(core)}",
            *([f"techmap -map +/simcells.v {compound}"] if compound else []),
            *("opt -keepdc", "wreduce -keepdc", "alumacc", _TIDY, "techmap", _TIDY, "opt_clean -purge"),
            "write_json gates.json",
        ]
    )
    module = json.loads(yosys.result("gates.json"))["modules"]["core"]
    found = [bit for port in ports for bit in module["ports"].get(port, {}).get("bits", [])]
    return list(map(_read, module["cells"].values())), dict(zip([*given, *wanted], found, strict=True))


def _written(cell: YosysCell) -> dict[str, Any]:
    connections, attributes = cell.inputs | cell.outputs, {"src": cell.origin} if cell.origin.isascii() else {}
    return {"type": cell.kind, "parameters": cell.parameters, "attributes": attributes, "connections": connections}


def _read(cell: dict[str, Any]) -> YosysCell:
    return YosysCell(cell["type"], cell["connections"], cell["connections"], {}, cell["attributes"].get("src", ""))
