"""A circuit's inputs and outputs as text: bit strings in declaration order, or named values such as `a=13,cin=1`."""

import operator
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import counted

Bits = NDArray[np.bool_]
Bus = dict[int, int]  # for each binary place, a port number
Where = Callable[[int], str]  # names a row in a message

_MEMBER = re.compile(r"(.+)\[(-?[0-9]{1,6})\]", re.DOTALL)
_ASSIGNMENT = re.compile(r"[\s,]*+([^=]++)=\s*+([^\s,=]++)[\s,]*+")
_IGNORED = re.compile(r"[\s_]+")
_LOOKS_BINARY = re.compile(r"0*1[01]+")
_FORMATTED = {  # what a spreadsheet makes of a long number
    r"-?[0-9.,]+E\+[0-9]+": "it was rounded, so save the column as text",
    r"-?[0-9]{1,3}([.,'\s][0-9]{3})+": "write it without thousands separators or decimals",
}
DECIMAL_BITS = 4096  # Python limits the length of decimal numbers, so wider values are written in hexadecimal


class TooFewBits(InputError):
    """A bit string is too short."""


def by_number(row: int) -> str:
    return f"input number {row + 1}"


class Ports:
    """`a[0]`, `a[1]`, ... form the bus `a`, whose lowest index is the least significant bit."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)

    # From what a user gives to bits

    def read(self, inputs: Any, where: Where = by_number) -> Bits:
        """(batch, ports), from one input or many. An array of single bytes is not copied."""
        if isinstance(inputs, np.ndarray) and inputs.ndim and inputs.dtype.kind not in "UO":
            return self._array(inputs)
        if isinstance(inputs, str | Mapping):
            inputs = [inputs]
        elif hasattr(inputs, "detach"):
            return self.read(inputs.detach().cpu().numpy(), where)
        elif not isinstance(inputs, Iterable) or getattr(inputs, "ndim", 1) == 0:
            raise InputError(f"{inputs!r} is not an input; give bit strings, named values or a 0/1 array")
        rows = list(inputs)
        kinds = set(map(type, rows))
        if kinds == {str} and set(map(len, rows)) == {len(self.names)}:
            text = "".join(rows).encode(errors="replace")
            if not text.translate(None, b"01"):
                return self._of_digits(text, len(rows))
        if not all(issubclass(kind, str | Mapping) for kind in kinds):
            return self._array(rows)
        return self._mixed(rows, where)

    def _of_digits(self, text: bytes, rows: int) -> Bits:
        return np.frombuffer(text, dtype=np.uint8).reshape(rows, len(self.names)) == ord("1")

    def _array(self, rows: Any) -> Bits:
        try:
            array = np.asarray(rows)
        except ValueError:
            raise self._wrong_array("differ in length or kind") from None
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.names):
            raise self._wrong_array(f"have the shape {array.shape}")
        kind = array.dtype.kind
        if kind in "iu" and array.itemsize == 1 and array.view(np.uint8).max(initial=0) <= 1:
            array = array.view(bool)
        elif kind != "b":
            if kind not in "iuf" or ((array != 0) & (array != 1)).any():
                raise self._wrong_array("hold something other than 0 and 1")
            array = array.astype(bool)
        return array if array.ndim == 2 else array[None]

    def _wrong_array(self, fault: str) -> InputError:
        return InputError(f"the inputs {fault}; give bit strings or a 0/1 array of shape (batch, {len(self.names)})")

    def _mixed(self, rows: Sequence[str | Mapping[str, Any]], where: Where) -> Bits:
        """Rows that name the same ports in the same order are read together."""
        strings: dict[int, str] = {}
        alike: dict[tuple[str, ...], dict[int, Iterable[Any]]] = {}
        for number, row in enumerate(rows):
            try:
                if not isinstance(row, str):
                    alike.setdefault(tuple(row), {})[number] = row.values()
                elif "=" in row:
                    names, values = zip(*_assignments(row), strict=True)
                    alike.setdefault(names, {})[number] = values
                else:
                    strings[number] = self._digits(row)
            except InputError as error:
                raise type(error)(f"{where(number)}: {error}") from None
        bits = np.empty((len(rows), len(self.names)), dtype=bool)
        bits[list(strings)] = self._of_digits("".join(strings.values()).encode(), len(strings))
        for names, group in alike.items():
            bits[list(group)] = self.of_values(names, group, where)
        return bits

    def _digits(self, row: str) -> str:
        if bad := re.search(r"[^01\s_]", row):
            raise InputError(f"{bad[0]!r} in column {bad.start() + 1} is not a bit; use 0 and 1, or named values")
        bits = _IGNORED.sub("", row)
        if len(bits) != len(self.names):
            fault = TooFewBits if 0 < len(bits) < len(self.names) else InputError
            raise fault(
                f"expected {counted(len(self.names), 'bit')} but found {len(bits)}; the ports are {self.listing}"
            )
        return bits

    def of_values(self, names: Sequence[str], rows: Mapping[int, Iterable[Any]], where: Where) -> Bits:
        """(rows, ports), from numbered rows that each hold a value for each name."""
        number, packed, doubtful = next(iter(rows)), [], []
        try:
            buses = self._buses(names)
            # A row becomes one integer, with the values side by side. Most of them need no more than a comparison.
            starts = accumulate(map(len, buses), initial=0)
            ends = [0 if _has_gaps(bus) else 1 << len(bus) for bus in buses]
            fields, size = list(zip(names, buses, starts, ends, strict=False)), len(self.names) // 8 + 1
            for number, values in rows.items():
                whole = 0
                for value, (name, bus, start, end) in zip(values, fields, strict=True):
                    if type(value) is not int or not 0 <= value < end:
                        if isinstance(value, str) and value.startswith("0") and _LOOKS_BINARY.fullmatch(value):
                            doubtful.append((number, name, value))
                        value = _fitted(name, bus, value)
                    whole |= value << start
                packed.append(whole.to_bytes(size, "little"))
            self.require_all(names)
        except InputError as error:
            raise InputError(f"{where(number)}: {error}") from None
        for number, name, text in doubtful[:1]:
            message = f"{where(number)}: {name}={text} is read as the decimal number {int(text)}"
            warnings.warn(f"{message}; for binary, write 0b{text}", Notice, stacklevel=2)
        octets = np.frombuffer(b"".join(packed), dtype=np.uint8).reshape(len(rows), size)
        order = np.argsort([bus[place] for bus in buses for place in sorted(bus)])
        return np.unpackbits(octets, axis=1, bitorder="little").view(bool)[:, order]

    def _buses(self, names: Sequence[str]) -> list[Bus]:
        buses, taken = [], set[int]()
        for name in names:
            if (bus := self.bus(name)) is None:
                raise InputError(f"there is no port {name!r:.60}; the ports are {self.listing}")
            if not taken.isdisjoint(bus.values()):
                raise InputError(f"{name} is given twice; give each port once")
            taken.update(bus.values())
            buses.append(bus)
        return buses

    def require_all(self, names: Sequence[str]) -> None:
        """Refuse names that do not set every port just once."""
        taken = {port for bus in self._buses(names) for port in bus.values()}
        if missing := [name for name, bus in self.groups if not taken.issuperset(bus.values())]:
            if self.names.count(missing[0]) > 1:
                raise InputError(f"several ports are called {missing[0]}, so names cannot set them; give a bit string")
            raise InputError(f"no value for {_some(missing)}; give one for every port")

    # From bits to values

    def values(self, bits: Bits) -> list[dict[str, int]]:
        """Each row as a dictionary of unsigned numbers."""
        names = [name for name, _ in self.groups]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"several ports are called {repeated}, which a dictionary cannot hold; use their bits")
        rows = zip(*(_numbers(bits, bus) for _, bus in self.groups), strict=True) if names else [()] * len(bits)
        return [dict(zip(names, row)) for row in rows]  # noqa: B905 (the check would double the time)

    def named(self, bits: Bits, unknown: Bits | None = None) -> str:
        """One row as named values. A bus with an `unknown` bit is shown as `?`."""
        fields, row = [], bits.tolist()
        for name, bus in self.groups:
            value = sum(1 << place for place, port in bus.items() if row[port])
            text = str(value) if value.bit_length() <= DECIMAL_BITS else hex(value)
            fields.append(f"{name}={'?' if unknown is not None and unknown[list(bus.values())].any() else text}")
        return ",".join(fields)

    # Names

    def bus(self, name: str) -> Bus | None:
        """By name, or by name in any letter case where that leaves no doubt."""
        return self.exactly.get(name) or self._caseless.get(str(name).casefold())

    @cached_property
    def groups(self) -> list[tuple[str, Bus]]:
        """Buses and single ports, in the order in which they first occur."""
        groups: list[tuple[str, Bus]] = []
        buses: dict[str, Bus] = {}
        taken = set(self.names)
        for port, name in enumerate(self.names):
            match = _MEMBER.fullmatch(name)
            if not match or match[1] in taken or int(match[2]) in buses.get(match[1], ()):
                groups.append((name, {0: port}))
                continue
            if match[1] not in buses:
                groups.append((match[1], buses.setdefault(match[1], {})))
            buses[match[1]][int(match[2])] = port
        lowest = [min(bus) for _, bus in groups]
        return [
            (name, {index - low: port for index, port in bus.items()})
            for (name, bus), low in zip(groups, lowest, strict=True)
        ]

    @cached_property
    def exactly(self) -> dict[str, Bus]:
        """Every bus and every single port, by name."""
        return {name: {0: port} for port, name in enumerate(self.names)} | dict(self.groups)

    @cached_property
    def _caseless(self) -> dict[str, Bus | None]:
        found: dict[str, Bus | None] = {}
        for name, bus in self.exactly.items():
            found[name.casefold()] = None if name.casefold() in found else bus
        return found

    @property
    def listing(self) -> str:
        return _some([name if len(bus) == 1 else f"{name} ({len(bus)} bits)" for name, bus in self.groups]) or "none"


def bit_strings(bits: Bits) -> list[str]:
    """Each row as text."""
    text, width = (bits.astype(np.uint8) + ord("0")).tobytes().decode(), bits.shape[1]
    return [text[row * width : (row + 1) * width] for row in range(len(bits))]


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    place = 0
    while place < len(text):
        if not (match := _ASSIGNMENT.match(text, place)):
            raise InputError(f"cannot read {text!r:.80}; write named values as in a=13,b=0x2f,cin=1")
        yield match[1].rstrip(), match[2]
        place = match.end()


def _has_gaps(bus: Bus) -> bool:
    return max(bus) >= len(bus)


def _fitted(name: str, bus: Bus, given: Any) -> int:
    """A value's bits at the bus's places, with the gaps closed. A negative one is in two's complement."""
    value, span = _integer(name, given), max(bus) + 1
    if -(1 << span - 1) <= value < 0:
        value += 1 << span
    closed = value
    if span > len(bus):
        closed = sum((value >> place & 1) << rank for rank, place in enumerate(sorted(bus)))
    if value < 0 or value >> span or closed.bit_count() < value.bit_count():
        gaps = f", at the places {_some([str(p) for p in sorted(bus)])}," if span > len(bus) else ""
        binary = isinstance(given, str) and len(given) <= span and _LOOKS_BINARY.fullmatch(given)
        shown = f"{given!s:.40}" if value.bit_length() <= 128 else "that value"
        remedy = f"; for binary, write 0b{given:.40}" if binary else ""
        raise InputError(f"{name} has {counted(len(bus), 'bit')}{gaps} and cannot hold {shown}{remedy}")
    return closed


def _integer(name: str, given: Any) -> int:
    try:
        if isinstance(given, str):
            return int(given, 10 if given.lstrip("+-").isdigit() else 0)
        return int(given) if isinstance(given, np.bool_) else operator.index(given)
    except (ValueError, TypeError):
        remedies = (remedy for looks, remedy in _FORMATTED.items() if re.fullmatch(looks, str(given)))
        remedy = next(remedies, "write a number as 13, -3, 0xd or 0b1101")
        raise InputError(f"{given!r:.40} is no value for {name}; {remedy}") from None


def _numbers(bits: Bits, bus: Bus) -> list[int]:
    """A bus's value in each row."""
    chosen = bits[:, list(bus.values())]
    if max(bus) < 63:
        return (chosen @ (1 << np.array(list(bus), dtype=np.int64))).tolist()
    return (chosen.astype(object) @ np.array([1 << place for place in bus], dtype=object)).tolist()


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
