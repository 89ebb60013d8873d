"""A design as it is gathered: a leaf for each bit of each signal, what drives it, and what is unknown."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pyslang import ast

from circuits.formats.rtl.graph import FALSE, TRUE
from circuits.formats.rtl.library import restored
from circuits.formats.rtl.sources import Elaborated, Node
from circuits.formats.rtl.words import Words
from circuits.formats.source import quote
from pausecomp.basics.errors import InputError

FLOATS = "a z value reaches {}; drive it with 0 or 1 at all times"
LATCH = (
    "is a latch, since some path leaves it unassigned, and it reaches {}; assign it on every path, or use a flip-flop"
)
_ESCAPED = re.compile(r"\\(\S+) ")


class LeftOut(InputError):
    """slang has made nothing of a statement or an expression."""


class Unknown(NamedTuple):
    """A value that Verilog leaves open. With no `fault` it is 0, and with one it is refused if it can be seen."""

    where: Node
    fault: str = ""  # with {} for what it reaches
    net: int | None = None  # the subject of the fault


class Driver(NamedTuple):
    value: int
    where: Node


class FlipFlop(NamedTuple):
    net: int
    following: int
    clock: int  # it acts when this rises


class WritePort(NamedTuple):
    """A further block that writes a bit of a memory."""

    enable: int
    value: int
    clock: int
    where: Node


class Word(NamedTuple):
    """A scalar or a vector: a whole signal, or one element of an array."""

    name: str
    indices: range | None  # from the right, like its bits

    @property
    def ascends(self) -> bool:
        return self.indices is not None and self.indices.step < 0

    def bit(self, place: int) -> str:
        return self.name if self.indices is None else f"{self.name}[{self.indices[place]}]"


def indices_of(bounds: Node) -> range:
    """From the right, which is the least significant end. An array's elements are laid out in this order too."""
    return range(bounds.right, bounds.left + 1) if bounds.isDescending else range(bounds.right, bounds.left - 1, -1)


def width_of(kind: Node) -> int:
    """What has no fixed width, such as a string, is held in one unknown bit."""
    return kind.bitstreamWidth or 1


def is_made_of_bits(kind: Node) -> bool:
    return bool(kind.isIntegral or (kind.isFixedSize and kind.isBitstreamType()))


def has_defaults(kind: Node) -> bool:
    """Whether a member of a structure, at any depth, has an initial value of its own."""
    if kind.isUnpackedArray:
        return has_defaults(kind.arrayElementType)
    fields = [one for one in kind.canonicalType if isinstance(one, ast.FieldSymbol)] if kind.isUnpackedStruct else []
    return any(field.initializer is not None or has_defaults(field.type) for field in fields)


def words_of(name: str, kind: Node) -> Iterator[Word]:
    if kind.isUnpackedArray and kind.hasFixedRange:
        for index in indices_of(kind.fixedRange):
            yield from words_of(f"{name}[{index}]", kind.arrayElementType)
    elif width_of(kind) == 1 and not kind.isPackedArray:
        yield Word(name, None)
    else:  # a structure, or a vector of vectors, is numbered from 0
        is_vector = kind.isIntegral and kind.fixedRange.width == width_of(kind)
        yield Word(name, indices_of(kind.fixedRange) if is_vector else range(width_of(kind)))


@dataclass
class Signal:
    symbol: Node
    nets: range
    top: str

    @cached_property
    def name(self) -> str:
        return restored(_ESCAPED.sub(r"\1", self.symbol.hierarchicalPath.removeprefix(f"{self.top}.")))

    @cached_property
    def rank(self) -> tuple[bool, int]:
        """Of several names for one value, the best is not one that Yosys made up, and then is the outermost."""
        return self.name.startswith("$") or ".$" in self.name, self.name.count(".")

    @cached_property
    def words(self) -> list[Word]:
        return list(words_of(self.name, self.symbol.type))

    def find(self, net: int) -> tuple[Word, int]:
        """A net's word, and its place in that."""
        word, place = divmod(self.nets.index(net), len(self.nets) // len(self.words))
        return self.words[word], place


class Design:
    def __init__(self, elaborated: Elaborated) -> None:
        self.elaborated, self.source = elaborated, elaborated.source
        self.graph = Words(f"{self.source.filename}: the design")
        self.signals: list[Signal] = []  # in the order of their nets
        self.nets: dict[Node, range] = {}  # by symbol
        self.drivers: dict[int, list[Driver]] = {}  # by net, as are the next two
        self.initial: dict[int, int] = {}
        self.net_types: dict[int, str] = {}  # where it is no plain wire, such as Tri1 or WAnd
        self.flip_flops: dict[int, FlipFlop] = {}  # by the leaf that stands for the state
        self.write_ports: dict[int, list[WritePort]] = {}  # by net
        self.deferred: dict[int, int] = {}  # by net, when some block writes it with <=, which wins over another's =
        self.unclocked: set[int] = set()  # the nets of flip-flops in a format that names no clock
        self.unknowns: dict[int, Unknown] = {}  # by leaf
        self.letters: dict[int, str] = {}  # the unknowns that are written as x or z
        self.switched_off: set[Node] = set()  # the variables of blocks in which a constant has ruled out a branch
        self.constant_functions: set[Node] = set()  # they have given a constant, so slang may be quicker next time
        self._firsts: list[int] = []  # of each signal's nets
        self._leaves: dict[tuple[Any, ...], int] = {}
        self._top = elaborated.top.hierarchicalPath

    def nets_of(self, symbol: Node) -> range:
        nets = self.nets.get(symbol)
        if nets is None:
            nets = self.nets[symbol] = self.graph.leaves(width_of(symbol.type))
            self.signals.append(Signal(symbol, nets, self._top))
            self._firsts.append(nets.start)
        return nets

    def signal_of(self, net: int) -> Signal:
        return self.signals[bisect(self._firsts, net) - 1]

    def is_wire(self, net: int) -> bool:
        return isinstance(self.signal_of(net).symbol, ast.NetSymbol)

    def name_of(self, net: int) -> str:
        word, place = self.signal_of(net).find(net)
        return word.bit(place)

    def drive(self, net: int, value: int, where: Node) -> None:
        self.drivers.setdefault(net, []).append(Driver(value, where))

    def origin(self, literal: int) -> int:
        """What a net is a copy or a negation of, through the drivers that are known so far."""
        seen = set()
        while literal not in seen and len(drivers := self.drivers.get(literal & ~1, [])) == 1:
            seen.add(literal)
            if drivers[0].value > TRUE and not self.graph.nodes[drivers[0].value >> 1]:
                literal = drivers[0].value ^ literal & 1
        return literal

    def unknown(self, where: Node, fault: str = "", net: int | None = None, letter: str = "") -> int:
        key = where, fault, net, letter
        if key not in self._leaves:
            (self._leaves[key],) = self.graph.leaves(1)
            self.unknowns[self._leaves[key]] = Unknown(where, fault, net)
        return self._leaves[key]

    def digit(self, digit: str, where: Node) -> int:
        """The bit for one of 0, 1, x and z."""
        if digit in "01":
            return TRUE if digit == "1" else FALSE
        leaf = self.unknown(where, FLOATS * (digit == "z"), letter=digit)
        self.letters[leaf] = digit
        if digit == "z":
            self.graph.floating.add(leaf)
        return leaf

    def error(self, where: Node, message: str, net: int | None = None) -> InputError:
        subject = "" if net is None else f"the signal {quote(self.name_of(net))} "
        return InputError(f"{self.elaborated.place(where)}: {subject}{message}")

    def check(self, node: Node, where: Node) -> None:
        if node.bad:
            fault = "slang cannot make sense of a branch here that is switched off; put it under a generate if"
            raise LeftOut(f"{self.elaborated.place(where)}: {fault}")

    def unsupported(self, where: Node, what: str) -> InputError:
        remedy = "put it under `ifndef SYNTHESIS, or if this is a test bench, choose the design with --top"
        return self.error(where, f"{what} cannot be made into gates; {remedy}")
