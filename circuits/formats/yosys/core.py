"""The combinational core of a design: no buffers and no flip-flops, and a bit of its own for each unknown value."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from circuits.formats.source import SourceFile, quote, some
from circuits.formats.yosys.design import Bit, FlatModule, Label, YosysCell

# What is left of Yosys's flip-flops once enables and synchronous resets are logic. A letter is a polarity.
_FLIP_FLOP = re.compile(r"\$_(?:FF|(DFF|DFFSR|ALDFF)_([NP])([NP01]*))_")
_LATCH = re.compile(r"\$_(?:DLATCH_([NP])|DLATCH_...|DLATCHSR_...|SR_..)_")
_IMPLIED = re.compile(r"(?:^|\.)\$(true|false)(?:\$[0-9]+)?$")  # write_blif may leave them undefined
_DIVISIONS = ("$div", "$mod", "$divfloor", "$modfloor")
_INTEGER = 32  # bits
_X = "an x or z value (or a select beyond its range) reaches the output {}; make it 0 or 1"


class FlipFlop(NamedTuple):
    label: Label
    state: Bit
    following: Bit
    clock: Bit | None
    trigger: str


class Unknown(NamedTuple):
    origins: tuple[str, ...]
    before: str  # the refusal, on either side of the output's name
    after: str


class Core:
    def __init__(self, design: FlatModule) -> None:
        self.design = design
        self.cells: list[YosysCell] = []
        self.unknowns: dict[Bit, Unknown] = {}
        self.undriven: list[Bit] = []
        self._fresh = count(max((bit for bit in design.labels if isinstance(bit, int)), default=1) + 1)
        self._roots = self._follow_buffers()
        self.labels = self._best_labels()
        flip_flops = []
        for cell in design.cells:
            if kind := _FLIP_FLOP.fullmatch(cell.kind):
                flip_flops.append(self._flip_flop(cell, *kind.groups()))
            elif kind := _LATCH.fullmatch(cell.kind):
                self._latch(cell, kind[1])
            elif cell.kind != "$_BUF_" and cell.outputs:
                self._logic(cell)
        self.outputs = [(name, self._value(bit, "")) for name, bit in design.outputs]
        live = self._live(flip_flops)
        self.flip_flops = sorted((one for one in flip_flops if one.state in live), key=lambda one: one.label.order)
        self.dead_states = [one.state for one in flip_flops if one.state not in live]
        self._note_doubts(live)

    def _follow_buffers(self) -> dict[Bit, tuple[Bit, int]]:
        """For each bit, the one at the start of its chain of buffers, and how far away that is."""
        copies = {cell.outputs["Y"][0]: cell.inputs["A"][0] for cell in self.design.cells if cell.kind == "$_BUF_"}
        roots: dict[Bit, tuple[Bit, int]] = {}
        for bit in self.design.labels:
            chain: dict[Bit, None] = {}
            while bit not in roots and bit in copies and copies[bit] not in ("x", "z"):
                if bit in chain:
                    raise self.design.error(bit, "depends on itself; break this combinational cycle")
                chain[bit], bit = None, copies[bit]
            root, distance = roots.setdefault(bit, (bit, 0))
            roots |= {copy: (root, distance + steps) for steps, copy in enumerate(reversed(chain), 1)}
        return roots

    def _best_labels(self) -> dict[Bit, Label]:
        """A value's best name is the designer's, the outermost, and the nearest. Any may hold the initial value."""

        def rank(bit: Bit) -> tuple[bool, int, int]:
            label = self.design.labels[bit]
            return label.hidden, label.name.count("."), self._roots[bit][1]

        labels: dict[Bit, Label] = {}
        for bit in sorted(self.design.labels, key=rank):
            root, label = self._roots[bit][0], self.design.labels[bit]
            if labels.setdefault(root, label).initial is None and label.initial is not None:
                labels[root] = labels[root]._replace(initial=label.initial)
        return labels

    def _value(self, bit: Bit, origin: str) -> Bit:
        """What a cell reads when it reads this bit."""
        if bit in ("x", "z"):
            return self._unknown(next(self._fresh), (origin,), _X)
        root = self._roots.get(bit, (bit, 0))[0]
        if root in ("0", "1") or root in self.unknowns:
            return root
        own, initial = self.design.labels[root], self.labels[root].initial
        if root in self.design.drivers:
            driver = self.design.drivers[root]
            is_x = driver is not None and driver.kind == "$_BUF_"
            return self._unknown(root, (own.origin, origin), _X) if is_x else root
        if initial is not None:  # a register that is never assigned, as in a ROM
            return str(initial)
        if implied := _IMPLIED.search(own.name):
            return "1" if implied[1] == "true" else "0"
        self.undriven.append(root)
        fault = "is used but nothing drives it, and it reaches the output {}; define it"
        return self._unknown(root, (self.labels[root].origin, origin), fault, self.labels[root].name)

    def _unknown(self, bit: Bit, origins: tuple[str, ...], fault: str, signal: str = "") -> Bit:
        before, _, after = fault.partition("{}")
        self.unknowns[bit] = Unknown(origins, f"the signal {quote(signal)} " * bool(signal) + before, after)
        return bit

    def _logic(self, cell: YosysCell) -> None:
        inputs = {port: [self._value(bit, cell.origin) for bit in bits] for port, bits in cell.inputs.items()}
        if cell.kind == "$shift" and len(distance := inputs["B"]) == _INTEGER + 1:
            # In y[i -: 2] = a, Yosys takes the position -1 for 2^32 - 1 before it negates it, and would write no bit.
            negation = self.design.drivers.get(distance[-1])
            if negation and negation.kind == "$neg":
                distance[-1] = distance[-2]
        self.cells.append(cell._replace(inputs=inputs))

    def _choice(self, select: Bit, polarity: str, then: Bit, otherwise: Bit, target: Bit | None = None) -> Bit:
        target = next(self._fresh) if target is None else target
        low, high = (otherwise, then) if polarity == "P" else (then, otherwise)
        self.cells.append(YosysCell("$_MUX_", {"A": [low], "B": [high], "S": [select]}, {"Y": [target]}, {}, ""))
        return target

    def _pins(self, cell: YosysCell) -> dict[str, Bit]:
        return {port: self._value(bits[0], cell.origin) for port, bits in cell.inputs.items()}

    def _flip_flop(self, cell: YosysCell, family: str | None, edge: str | None, rest: str | None) -> FlipFlop:
        """An asynchronous control overrides both what the flip-flop shows in its cycle, and what it takes next."""
        pins, shown = self._pins(cell), cell.outputs["Q"][0]
        overrides = list(_overrides(pins, family, rest or ""))
        state = value = next(self._fresh) if overrides else shown
        following = pins["D"]
        for left, override in zip(reversed(range(len(overrides))), overrides, strict=True):
            value = self._choice(*override, value, None if left else shown)
            following = self._choice(*override, following)
        return FlipFlop(self.labels[shown], state, following, pins.get("C"), "fe" if edge == "N" else "re")

    def _latch(self, cell: YosysCell, polarity: str | None) -> None:
        """What a level-sensitive latch holds is unknown. That does no harm where it is open, or is not looked at."""
        pins, shown = self._pins(cell), cell.outputs["Q"][0]
        fault = (
            "is a latch, since some path leaves it unassigned, and it reaches the output {}; assign it on every path"
        )
        label = self.labels[shown]
        held = self._unknown(next(self._fresh) if polarity else shown, (cell.origin, label.origin), fault, label.name)
        if polarity:
            self._choice(pins["E"], polarity, pins["D"], held, shown)

    def _live(self, flip_flops: list[FlipFlop]) -> set[Bit]:
        """The bits that an output may ever depend on. Loop counters and temporaries leave flip-flops that are not."""
        reads: dict[Bit, list[Bit]] = {one.state: [one.following, one.clock or "0"] for one in flip_flops}
        for cell in self.cells:
            inputs = [bit for bits in cell.inputs.values() for bit in bits]
            reads |= {bit: inputs for bits in cell.outputs.values() for bit in bits}
        live, pending = set(), [bit for _, bit in self.outputs]
        while pending:
            live.add(bit := pending.pop())
            pending += (inputs := reads.pop(bit, []))
            inputs.clear()  # the cell's other outputs share the list
        return live

    def _note_doubts(self, live: set[Bit]) -> None:
        source = self.design.source
        if idle := [self.labels[bit].name for bit in self.undriven if bit not in live and not self.labels[bit].hidden]:
            source.note(0, f"nothing drives the signal {some(idle)}; no output depends on that, so it was dropped")
        for cell in self.cells:
            if cell.kind in _DIVISIONS and "1" not in cell.inputs["B"] and not live.isdisjoint(cell.outputs["Y"]):
                doubt = "if this divisor can be 0, the result is x in Verilog, and here whatever Yosys's divider gives"
                SourceFile(self.design.place(cell.origin)).note(0, doubt)


def _overrides(pins: dict[str, Bit], family: str | None, letters: str) -> Iterator[tuple[Bit, str, Bit]]:
    """A flip-flop's asynchronous controls, the weakest first: the control, its polarity, and the value it gives."""
    if family == "DFF" and letters:
        yield pins["R"], letters[0], letters[1]
    elif family == "DFFSR":
        yield pins["S"], letters[0], "1"
        yield pins["R"], letters[1], "0"
    elif family == "ALDFF":
        yield pins["L"], letters[0], pins["AD"]
