"""Build a circuit in Python: wires combine with `& | ^ ~`, or through the builder's gates at any fan-in."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TypeVar

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Cover, Op
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit, current
from pausecomp.basics.options import check_flags

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Wire:
    """A signal of a circuit under construction, or its negation."""

    builder: CircuitBuilder
    literal: int

    def __invert__(self) -> Wire:
        return Wire(self.builder, self.literal ^ 1)

    def __and__(self, other: Wire) -> Wire:
        return self.builder.and_(self, other)

    def __or__(self, other: Wire) -> Wire:
        return self.builder.or_(self, other)

    def __xor__(self, other: Wire) -> Wire:
        return self.builder.xor(self, other)

    def __bool__(self) -> bool:
        raise InputError("a wire has no truth value yet; combine wires with & | ^ ~, not with and, or, not")


class CircuitBuilder:
    """Ports are ordered as they are declared. A gate given a `name` can be looked up in the compiled model."""

    def __init__(self, name: str = "circuit") -> None:
        self._limit = current().gates
        self._assembler = Assembler(_text(name))
        self._names: set[str] = set()

    def input(self, name: str) -> Wire:
        if not _text(name):
            raise InputError("an input needs a name")
        return self._gate(Op.INPUT, (), name)

    def inputs(self, name: str, width: int) -> list[Wire]:
        """The bus `name[0]`, `name[1]`, ..., least significant bit first."""
        if not isinstance(width, Integral) or width < 0:
            raise InputError(f"the width of the bus {name} must be a whole number, 0 or more, not {width!r}")
        check_limit("gates", int(width), f"the bus {name}", limit=self._limit)
        return [self.input(f"{name}[{bit}]") for bit in range(width)]

    def output(self, name: str, wire: Wire) -> None:
        if not _text(name):
            raise InputError("an output needs a name")
        self._assembler.output(name, self._literals([wire])[0])

    def outputs(self, name: str, wires: Iterable[Wire]) -> None:
        """The bus `name[0]`, `name[1]`, ..., least significant bit first."""
        for bit, wire in enumerate(_listed(wires, "wires")):
            self.output(f"{name}[{bit}]", wire)

    def constant(self, value: bool, *, name: str = "") -> Wire:
        if not isinstance(value, Hashable) or value not in (False, True):
            raise InputError(f"a constant is 0 or 1, not {value!r:.40}")
        return self._gate(Op.TRUE if value else Op.FALSE, (), name)

    def buf(self, wire: Wire, *, name: str = "") -> Wire:
        return self._gate(Op.BUF, (wire,), name)

    def not_(self, wire: Wire, *, name: str = "") -> Wire:
        return self._gate(Op.NOT, (wire,), name)

    def and_(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.AND, wires, name)

    def nand(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.NAND, wires, name)

    def or_(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.OR, wires, name)

    def nor(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.NOR, wires, name)

    def xor(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.XOR, wires, name)

    def xnor(self, *wires: Wire, name: str = "") -> Wire:
        return self._gate(Op.XNOR, wires, name)

    def cover(self, wires: Sequence[Wire], cubes: Iterable[str], *, value: bool = True, name: str = "") -> Wire:
        """`value` where one of the cubes (such as `"1-0"`) matches the wires, and its opposite elsewhere."""
        check_flags(value=value)
        cover = Cover(tuple(map(_text, _listed(cubes, "cubes"))), bool(value))
        return Wire(self, self._assembler.cover(self._literals(_listed(wires, "wires")), cover, self._claim(name)))

    def threshold(
        self, wires: Sequence[Wire], at_least: int, *, weights: Sequence[int] | None = None, name: str = ""
    ) -> Wire:
        """1 where Σ weight × wire ≥ `at_least`. Weights are integers of either sign, 1 by default."""
        wires = _listed(wires, "wires")
        try:
            whole = [1] * len(wires) if weights is None else [operator.index(weight) for weight in weights]
            at_least = operator.index(at_least)
        except TypeError:
            raise InputError("weights and thresholds must be integers; scale them up until they are") from None
        return Wire(self, self._assembler.threshold(self._literals(wires), whole, at_least, self._claim(name)))

    def build(self) -> Circuit:
        return self._assembler.build()

    def _gate(self, op: Op, wires: Sequence[Wire], name: str) -> Wire:
        return Wire(self, self._assembler.gate(op, self._literals(wires), self._claim(name)))

    def _literals(self, wires: Sequence[Wire]) -> list[int]:
        for wire in wires:
            if not isinstance(wire, Wire) or wire.builder is not self:
                raise InputError(
                    f"expected a wire of this builder, not a {type(wire).__name__} from elsewhere; "
                    "unpack a list with *, and make constants with constant()"
                )
        return [wire.literal for wire in wires]

    def _claim(self, name: str) -> str:
        if _text(name) in self._names:
            raise InputError(f"the signal {name!r} is defined twice; give one of them another name")
        if name:
            self._names.add(name)
        return name


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"names and cubes are text, not {value!r:.40}; write it as a string")
    return value


def _listed(items: Iterable[T], what: str) -> list[T]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(f"expected a list of {what}, not a {type(items).__name__}; put it in brackets")
    return list(items)
