"""The one builder under every reader: nets and their drivers, in any order, not yet checked.

A net is known by its literal, 2 × its number; a fan-in may add 1 to negate it. `link` makes a netlist a `Circuit`.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Cover, Op
from circuits.formats.source import SourceFile, quote

Ints = NDArray[np.int64]

# Drivers that never become vertices.
JOIN = 254  # another name for its one fan-in, which is not negated
UNKNOWN = 255  # Verilog's x or z
UNDRIVEN = 253  # stands in for the missing driver of a net that is read

CHOICE = Cover(("11-", "0-1"))  # the second fan-in if the first is 1, and otherwise the third


class Terminal(NamedTuple):
    """A port of the circuit."""

    name: str
    literal: int
    line: int


class Register(NamedTuple):
    """A latch, with its nets."""

    state: Terminal
    following: Terminal
    initial: int | None = None
    clock: int | None = None
    trigger: str = "re"


class Nets(dict[str, int]):
    """Literals by name. Looking a new name up creates its net."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._unlisted = range(0)  # the nets that `many` has made; a file's last million need never be listed

    def __missing__(self, name: str) -> int:
        if self._unlisted:
            self._list()
            return self[name]
        literal = self[name] = 2 * len(self._names)
        self._names.append(name)
        return literal

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._names[self._unlisted.start : self._unlisted.stop]

    def many(self, names: list[str]) -> Ints:
        """The literals of names that are all different."""
        self._list()
        literals, first = np.fromiter(map(self.get, names, repeat(-1)), np.int64, len(names)), len(self._names)
        self._names.extend(compress(names, (literals < 0).data))
        self._unlisted = range(first, len(self._names))
        literals[literals < 0] = 2 * np.arange(first, len(self._names))
        return literals

    def _list(self) -> None:
        first, last, self._unlisted = self._unlisted.start, self._unlisted.stop, range(0)
        self.update(zip(self._names[first:last], range(2 * first, 2 * last, 2), strict=True))


class Netlist:
    def __init__(self, source: SourceFile, name: str = "") -> None:
        self.source = source
        self.name = name
        self.names: list[str] = []  # per net, "" where it has none
        self.nets = Nets(self.names)
        self.inner_ports: list[int] = []  # nets whose names give way to those outside their instance
        self.inputs: list[Terminal] = []
        self.outputs: list[Terminal] = []
        self.latches: list[Register] = []
        self.doubtful_order = False  # as in `Circuit`, like the next two
        self.ascending: list[str] = []
        self.undefined: list[str] = []
        # Per driver:
        self.targets = array("q")
        self.ops = bytearray()
        self.widths = array("q")
        self.params = array("q")
        self.lines = array("q")
        # Per wire:
        self.fanins = array("q")
        self.weights: dict[int, Sequence[int]] = {}  # by the first wire of a threshold gate
        self.covers: dict[Cover, int] = {}

    def label(self, literal: int) -> str:
        """A net as an error message names it."""
        return f"the signal {quote(self.names[literal >> 1])}"

    def terminal(self, name: str, line: int) -> Terminal:
        return Terminal(name, self.nets[name], line)

    def add_nets(self, names: Iterable[str]) -> range:
        """The literals of new nets, which `nets` does not list."""
        first = len(self.names)
        self.names.extend(names)
        return range(2 * first, 2 * len(self.names), 2)

    def drive(self, target: int, op: int, fanins: Sequence[int], line: int, param: int = 0) -> None:
        self.targets.append(target)
        self.ops.append(op)
        self.widths.append(len(fanins))
        self.params.append(param)
        self.lines.append(line)
        self.fanins.extend(fanins)

    def drive_many(self, targets: Ints, ops: Ints, widths: Ints, fanins: Ints, lines: Ints, params: Ints) -> None:
        """`drive` for many gates, whose fan-ins come end to end."""
        self.targets.frombytes(targets.tobytes())
        self.ops.extend(ops.astype(np.uint8).tobytes())
        self.widths.frombytes(widths.tobytes())
        self.params.frombytes(params.tobytes())
        self.lines.frombytes(lines.tobytes())
        self.fanins.frombytes(fanins.tobytes())

    def gate(self, op: int, fanins: Sequence[int], line: int) -> int:
        """Drive a new unnamed net, and return its literal."""
        target = 2 * len(self.names)
        self.names.append("")
        self.drive(target, op, fanins, line)
        return target

    def choice(self, select: int, then: int, otherwise: int, line: int) -> int:
        """A multiplexer on a new unnamed net."""
        (target,) = self.add_nets([""])
        self.cover(target, (select, then, otherwise), CHOICE, line)
        return target

    def join(self, target: int, literal: int, line: int) -> None:
        """Give `target` the value of `literal`. That takes a gate only if it is negated."""
        self.drive(target, Op.NOT if literal & 1 else JOIN, (literal & ~1,), line)

    def cover(self, target: int, fanins: Sequence[int], cover: Cover, line: int) -> None:
        if fanins:
            self.drive(target, Op.COVER, fanins, line, self.covers.setdefault(cover, len(self.covers)))
        else:
            self.drive(target, Op.TRUE if bool(cover.cubes) == cover.value else Op.FALSE, (), line)

    def threshold(self, target: int, fanins: Sequence[int], weights: Sequence[int], at_least: int, line: int) -> None:
        self.weights[len(self.fanins)] = weights
        self.drive(target, Op.THRESHOLD, fanins, line, at_least)
