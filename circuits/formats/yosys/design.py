"""A flat module of Yosys's, with each bit's name and one driver. A bit is a number, or one of "0", "1", "x" and "z"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from circuits.formats.source import quote
from circuits.formats.yosys.process import Yosys
from pausecomp.basics.errors import InputError

Bit = int | str
Port = tuple[str, Bit]

# An origin lists places with | between them. One in a .in file is in our own rules.
_PLACE = re.compile(r"(?<![^|])([^|]+?)(?<!\.in):([1-9][0-9]*)[-.0-9]*(?:\||$)")


@dataclass(frozen=True)
class Outline:
    """What Yosys loses of a BLIF file."""

    top: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    lines: Mapping[str, int]  # of the latches, by their states


class YosysCell(NamedTuple):
    kind: str
    inputs: dict[str, list[Bit]]
    outputs: dict[str, list[Bit]]
    parameters: dict[str, Any]
    origin: str  # Yosys's src attribute


class Label(NamedTuple):
    """One bit of a wire."""

    name: str
    hidden: bool  # whether Yosys made the wire up
    origin: str
    initial: int | None
    order: tuple[int, str, int]  # as declared: the line, the wire, and the place in it


class FlatModule:
    def __init__(self, module: dict[str, Any], yosys: Yosys, outline: Outline | None, lowest_first: bool) -> None:
        """A bus runs from its left index to its right, as in Verilog, or from its `lowest_first` bit, as in JSON."""
        self._step = -1 if lowest_first else 1
        self.source, self._restored = yosys.source, yosys.restored
        self.labels = dict(self._labels(module["netnames"], outline.lines if outline else {}))
        self.cells = [self._cell(cell) for cell in module["cells"].values() if cell["connections"]]
        self.inputs, self.outputs = self._listed(module, outline) if outline else self._ports(module)
        if not self.outputs:
            raise self.source.error(0, "the top has no outputs; declare one, or choose another module with --top")
        self.drivers = self._drivers()

    def place(self, *origins: str) -> str:
        """`file:line` of the first origin that has one."""
        found = _PLACE.search("|".join(filter(None, origins)))
        return f"{self._restored(found[1])}:{found[2]}" if found else self.source.filename

    def error(self, bit: Bit, fault: str, origin: str = "") -> InputError:
        label = self.labels[bit]
        return InputError(f"{self.place(origin, label.origin)}: the signal {quote(self._restored(label.name))} {fault}")

    def _labels(self, wires: dict[str, Any], lines: Mapping[str, int]) -> Iterator[tuple[Bit, Label]]:
        for name, wire in wires.items():
            origin, values = (wire["attributes"].get(key, "") for key in ("src", "init"))
            line = int(found[2]) if (found := _PLACE.search(origin)) else lines.get(name.removeprefix("\\"), 0)
            values = str(values).rjust(len(wire["bits"]), "x")[-len(wire["bits"]) :]
            for place, ((spelled, bit), value) in enumerate(zip(_bits(name, wire), values, strict=False)):
                initial = {"0": 0, "1": 1}.get(value)
                yield bit, Label(spelled, bool(wire["hide_name"]), origin, initial, (line, name, place * self._step))

    def _cell(self, cell: dict[str, Any]) -> YosysCell:
        origin, directions = cell["attributes"].get("src", ""), cell.get("port_directions")
        if directions is None or not cell["type"].startswith("$"):
            missing = f"the cell {quote(cell['type'])} has no definition; give its file with --library"
            raise InputError(f"{self.place(origin)}: {missing}")
        inputs, outputs = (
            {port: bits for port, bits in cell["connections"].items() if (directions.get(port) == "input") == wanted}
            for wanted in (True, False)
        )
        return YosysCell(cell["type"], inputs, outputs, cell["parameters"], origin)

    def _ports(self, module: dict[str, Any]) -> tuple[list[Port], list[Port]]:
        ports: dict[str, list[Port]] = {"input": [], "output": []}
        for name, port in module["ports"].items():
            if port["direction"] not in ports:
                raise self.error(port["bits"][0], "is an inout; make the port an input or an output")
            ports[port["direction"]] += _bits(name, module["netnames"][name])[:: self._step]
        return ports["input"], ports["output"]

    def _listed(self, module: dict[str, Any], outline: Outline) -> tuple[list[Port], list[Port]]:
        bits = {name.removeprefix("\\"): port["bits"][0] for name, port in module["ports"].items()}
        for name in (*outline.inputs, *outline.outputs):
            if name.removeprefix("\\") not in bits:
                raise self.source.error(0, f"Yosys does not take the port {quote(name)}; rename it")
        inputs, outputs = (
            [(x, bits[x.removeprefix("\\")]) for x in names] for names in (outline.inputs, outline.outputs)
        )
        return inputs, outputs

    def _drivers(self) -> dict[Bit, YosysCell | None]:
        """None stands for an input."""
        driven: list[tuple[Bit, YosysCell | None]] = [(bit, None) for _, bit in self.inputs]
        driven += [(bit, cell) for cell in self.cells for bits in cell.outputs.values() for bit in bits]
        drivers: dict[Bit, YosysCell | None] = {}
        for bit, cell in driven:
            if isinstance(bit, str):
                raise InputError(f"{self.place(cell.origin if cell else '')}: a constant is driven; drive a net")
            if bit in drivers:
                raise self.error(bit, "has two drivers; remove or rename one", self._origin(cell, drivers[bit]))
            drivers[bit] = cell
        return drivers

    def _origin(self, *drivers: YosysCell | None) -> str:
        """An assignment has no origin of its own, but the operator whose result it takes has."""
        cells = [cell for cell in drivers if cell]
        read = {cell.inputs["A"][0] for cell in cells if cell.kind == "$_BUF_"}
        cells += [cell for cell in self.cells if not read.isdisjoint(cell.outputs.get("Y", ()))]
        return "|".join(cell.origin for cell in cells if cell.origin)


def _bits(name: str, wire: dict[str, Any]) -> list[Port]:
    """A wire's bits with their names, from its left index to its right. JSON lists them from the right."""
    name, bits, lowest = name.removeprefix("\\"), wire["bits"][::-1], wire.get("offset", 0)
    if len(bits) == 1 and not lowest and "single_bit_vector" not in wire["attributes"]:
        return [(name, bits[0])]
    indices = range(lowest, lowest + len(bits))
    return [
        (f"{name}[{index}]", bit)
        for index, bit in zip(indices if wire.get("upto") else indices[::-1], bits, strict=True)
    ]
