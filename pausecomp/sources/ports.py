"""A circuit's inputs and outputs as text: bit strings in declaration order, or named values such as `a=13,cin=1`."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError

Bits = NDArray[np.bool_]
Bus = dict[int, int]  # for each binary place, a port number

_MEMBER = re.compile(r"(.+)\[(-?[0-9]{1,6})\]", re.DOTALL)
_ASSIGNMENT = re.compile(r"[\s,]*([^=]+?)\s*=\s*([^\s,=]+)[\s,]*")
_IGNORED = re.compile(r"[\s_]+")
DECIMAL_BITS = 4096  # Python limits the length of decimal numbers, so wider values are written in hexadecimal


class Ports:
    """`a[0]`, `a[1]`, ... form the bus `a`, whose lowest index is the least significant bit."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)

    def read(self, inputs: Any, where: Callable[[int], str] = lambda row: f"input number {row + 1}") -> Bits:
        """(batch, ports), from one input or many. `where` names a row in a message."""
        if hasattr(inputs, "detach"):
            inputs = inputs.detach().cpu().numpy()
        if isinstance(inputs, str | Mapping):
            inputs = [inputs]
        if not isinstance(inputs, Iterable) or getattr(inputs, "ndim", 1) == 0:
            raise InputError(f"{inputs!r} is not an input; give bit strings, named values or a 0/1 array")
        if isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "UO":
            return self._array(inputs)
        rows = list(inputs)
        if not all(isinstance(row, str | Mapping) for row in rows):
            return self._array(rows)
        strings = []
        for number, row in enumerate(rows):
            try:
                strings.append(self._string(row))
            except InputError as error:
                raise InputError(f"{where(number)}: {error}") from None
        codes = np.frombuffer("".join(strings).encode(), dtype=np.uint8)
        return codes.reshape(len(rows), len(self.names)) == ord("1")

    def named(self, bits: Bits) -> str:
        """One row as named values."""
        fields = []
        for name, bus in self._groups:
            value = sum(1 << place for place, port in bus.items() if bits[port])
            fields.append(f"{name}={value}" if value.bit_length() <= DECIMAL_BITS else f"{name}={value:#x}")
        return ",".join(fields)

    def _array(self, rows: Any) -> Bits:
        shape = f"a 0/1 array of shape (batch, {len(self.names)})"
        try:
            array = np.asarray(rows)
        except ValueError:
            raise InputError(f"the inputs differ in length or kind; give bit strings or {shape}") from None
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.names):
            raise InputError(f"the inputs have the shape {array.shape}; give {shape}")
        if array.dtype != bool and (array.dtype.kind not in "iuf" or ((array != 0) & (array != 1)).any()):
            raise InputError(f"the inputs hold something other than 0 and 1; give {shape}")
        return np.atleast_2d(array.astype(bool, copy=False))

    def _string(self, row: str | Mapping[str, int]) -> str:
        if isinstance(row, Mapping):
            return self._assign(row.items())
        if len(row) == len(self.names) and not row.strip("01"):
            return row
        if "=" in row:
            matches = list(_ASSIGNMENT.finditer(row))
            if "".join(match[0] for match in matches) != row:
                raise InputError(f"cannot read {row!r:.80}; write named values as in a=13,b=0x2f,cin=1")
            return self._assign((match[1], match[2]) for match in matches)
        if bad := re.search(r"[^01\s_]", row):
            raise InputError(f"{bad[0]!r} in column {bad.start() + 1} is not a bit; use 0 and 1, or named values")
        bits = _IGNORED.sub("", row)
        if len(bits) != len(self.names):
            raise InputError(f"expected {len(self.names)} bits but found {len(bits)}; the ports are {self._listing}")
        return bits

    def _assign(self, values: Iterable[tuple[str, Any]]) -> str:
        bits: dict[int, str] = {}
        for name, given in values:
            bus, value = self._lookup.get(name) or self._lookup.get(str(name).casefold()), _integer(name, given)
            if bus is None:
                raise InputError(f"there is no port {name!r}; the ports are {self._listing}")
            if value < 0 or value.bit_count() != sum(value >> place & 1 for place in bus):
                gaps = f", at the places {_some([str(p) for p in sorted(bus)])}," if max(bus) >= len(bus) else ""
                raise InputError(f"{name} has {len(bus)} bit{'s' * (len(bus) > 1)}{gaps} and cannot hold that value")
            if not bits.keys().isdisjoint(bus.values()):
                raise InputError(f"{name} is given twice; give each port once")
            bits.update({port: "01"[value >> place & 1] for place, port in bus.items()})
        if missing := [name for name, bus in self._groups if not bits.keys() >= set(bus.values())]:
            if self.names.count(missing[0]) > 1:
                raise InputError(f"several ports are called {missing[0]}, so names cannot set them; give a bit string")
            raise InputError(f"no value for {_some(missing)}; give one for every port, with commas between them")
        return "".join(bits[port] for port in range(len(self.names)))

    @cached_property
    def _groups(self) -> list[tuple[str, Bus]]:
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
    def _lookup(self) -> dict[str, Bus]:
        """By name, and by name in lower case where that leaves no doubt."""
        exact = {name: {0: port} for port, name in enumerate(self.names)} | dict(self._groups)
        alike: dict[str, list[Bus]] = {}
        for name, bus in exact.items():
            alike.setdefault(name.casefold(), []).append(bus)
        return {name: buses[0] for name, buses in alike.items() if len(buses) == 1} | exact

    @property
    def _listing(self) -> str:
        return _some([name if len(bus) == 1 else f"{name} ({len(bus)} bits)" for name, bus in self._groups]) or "none"


def bit_strings(bits: Bits) -> list[str]:
    """Each row as text."""
    text, width = (bits.astype(np.uint8) + ord("0")).tobytes().decode(), bits.shape[1]
    return [text[row * width : (row + 1) * width] for row in range(len(bits))]


def _integer(name: str, given: Any) -> int:
    try:
        if isinstance(given, str):
            return int(given, 10 if given.isdigit() else 0)
        return int(given) if isinstance(given, np.bool_) else operator.index(given)
    except (ValueError, TypeError):
        raise InputError(f"{given!r:.40} is no value for {name}; write a number as 13, 0xd or 0b1101") from None


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
