"""A circuit's inputs and outputs as text: bit strings in declaration order, or named values such as `a=13,cin=1`."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import numpy as np

from circuits.sequential import in_cycles, of_one_cycle
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import counted, printable
from pausecomp.sources.values import Bits, Bus, Where, some, to_bits, to_numbers

_MEMBER = re.compile(r"(.+)\[(-?[0-9]{1,6})\]", re.DOTALL)
_ASSIGNMENT = re.compile(r"[\s,]*+([^=]++)=\s*+([^\s,=]++)[\s,]*+")
_IGNORED = re.compile(r"[\s_]+")
DECIMAL_BITS = 4096  # Python limits the length of decimal numbers, so wider values are written in hexadecimal
_MANY = 64  # rows, for which it pays to make a pattern
_BLOCK = 1 << 20  # bits that become text at a time
_DOUBTFUL_ORDER = (
    "the older Bristol header fixes no bit order, and a named value takes its lowest wire as its least significant "
    "bit; the published AES in that format is the mirror image, and has the block as in0 and the key as in1, so try a "
    "known vector, or give bit strings, which are in wire order"
)


class TooFewBits(InputError):
    """A bit string is too short."""


def by_number(row: int) -> str:
    return f"input number {row + 1}"


class Ports:
    """`a[0]`, `a[1]`, ... form the bus `a`. Its lowest index is the least significant, unless it is `ascending`."""

    def __init__(self, names: Sequence[str], *, doubtful_order: bool = False, ascending: Iterable[str] = ()) -> None:
        self.names, self._doubtful_order, self._ascending = tuple(names), doubtful_order, frozenset(ascending)

    @classmethod
    def _of(cls, subject: Any, names: Sequence[str]) -> Self:
        doubtful_order, ascending = getattr(subject, "doubtful_order", False), getattr(subject, "ascending", ())
        return cls(names, doubtful_order=doubtful_order, ascending=ascending)

    @classmethod
    def into(cls, subject: Any) -> Self:
        """The inputs of a circuit, or of its model."""
        return cls._of(subject, subject.input_names)

    @classmethod
    def out_of(cls, subject: Any) -> Self:
        """The outputs of a circuit, or of any model."""
        return cls._of(subject, subject.output_names)

    def over(self, cycles: int) -> "Ports":
        """These ports in each cycle, named as `--cycles` names them."""
        ascending = (f"{bus}_{cycle}" for cycle in range(cycles) for bus in self._ascending)
        return Ports(in_cycles(self.names, cycles), doubtful_order=self._doubtful_order, ascending=ascending)

    def one_of(self, cycles: int) -> "Ports":
        """The reverse of `over`: the ports of one cycle, by the design's own names."""
        ascending = (bus.removesuffix("_0") for bus in self._ascending if bus.endswith("_0"))
        return Ports(of_one_cycle(self.names, cycles), doubtful_order=self._doubtful_order, ascending=ascending)

    def _note_order(self) -> None:
        if self._doubtful_order:
            warnings.warn(_DOUBTFUL_ORDER, Notice, stacklevel=1)  # from one place, so that it is shown once

    # From what a user gives to bits

    def read(self, inputs: Any, where: Where = by_number) -> Bits:
        """(batch, ports), from one input or many. An array of single bytes is not copied."""
        inputs = in_numpy(inputs)
        if isinstance(inputs, np.ndarray) and inputs.ndim and inputs.dtype.kind not in "UO":
            return self._array(inputs)
        if isinstance(inputs, str | Mapping):
            inputs = [inputs]
        elif not isinstance(inputs, Iterable) or getattr(inputs, "ndim", 1) == 0:
            raise InputError(f"{inputs!r} is not an input; give bit strings, named values or a 0/1 array")
        rows = list(inputs)
        kinds = set(map(type, rows))
        if kinds == {str} and (bits := self._alike(rows, where)) is not None:
            return bits
        if not all(issubclass(kind, str | Mapping) for kind in kinds):
            return self._array(rows if kinds <= {list, tuple, np.ndarray} else list(map(in_numpy, rows)))
        return self._mixed(rows, where)

    def _alike(self, rows: list[str], where: Where) -> Bits | None:
        """The quick way, if the rows are all bit strings, or all name the same ports in the same order."""
        text = "\n".join([*rows, ""])
        if text.count("\n") != len(rows):
            return None
        if "=" not in rows[0]:
            digits, size = text.encode(errors="replace").translate(None, b" _"), len(self.names) + 1
            if digits[size - 1 :: size] != b"\n" * len(rows) or len(digits.translate(None, b"01")) != len(rows):
                return None
            return np.frombuffer(digits, dtype=np.uint8).reshape(len(rows), size)[:, :-1] == ord("1")
        if len(rows) < _MANY:
            return None
        with _blamed_on(where, 0):
            names = [name for name, _ in assignments(rows[0])]
        pattern = "[, ]+".join(rf"{re.escape(name)}=([^\s,=]+)" for name in names)
        found = re.findall(f"(?m)^{pattern}$", text)
        if len(found) != len(rows):
            return None
        return self.of_columns(names, list(zip(*found, strict=True)) if names[1:] else [found], len(rows), where)

    def _array(self, rows: Any) -> Bits:
        try:
            array = np.asarray(rows)
        except ValueError:
            raise self._wrong_array("differ in length or kind") from None
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.names):
            raise self._wrong_array(f"have the shape {array.shape}")
        kind = array.dtype.kind
        if kind in "biu" and array.itemsize == 1 and array.view(np.uint8).max(initial=0) <= 1:
            array = array.view(bool)
            if min(array.strides) < 0 or not array.flags.writeable:  # which torch does not take
                array = array.copy()
        elif kind == "b":  # a view of bytes, in which any but 0 is true
            array = array.view(np.uint8) != 0
        else:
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
                    names, values = zip(*assignments(row), strict=True)
                    alike.setdefault(names, {})[number] = values
                else:
                    strings[number] = self._digits(row)
            except InputError as error:
                raise type(error)(f"{where(number)}: {error}") from None
        bits = np.empty((len(rows), len(self.names)), dtype=bool)
        if strings:
            bits[list(strings)] = self.read(strings.values())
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
        numbers, columns = list(rows), list(zip(*rows.values(), strict=True))
        return self.of_columns(names, columns, len(rows), lambda row: where(numbers[row]))

    def of_columns(
        self,
        names: Sequence[str],
        columns: Sequence[Sequence[Any]],
        rows: int,
        where: Where,
        clean: Callable[[str], str] = str,
    ) -> Bits:
        """(rows, ports), from a column of values for each name. Text that is no plain number goes through `clean`."""
        with _blamed_on(where, 0):
            buses = self._buses(names)
        parts = [to_bits(*column, where, clean) for column in zip(names, buses, columns, strict=True)]
        with _blamed_on(where, 0):
            self.require_all(names)
        self._note_order()
        order = np.argsort([bus[place] for bus in buses for place in sorted(bus)])
        return np.hstack([np.empty((rows, 0), dtype=bool), *parts]).take(order, axis=1)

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
            raise InputError(f"no value for {some(missing)}; give one for every port")

    # From bits to values

    def values(self, bits: Bits) -> list[dict[str, int]]:
        """Each row as a dictionary of unsigned numbers."""
        names = [name for name, _ in self.groups]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InputError(f"several ports are called {repeated}, which a dictionary cannot hold; use their bits")
        self._note_order()
        rows = zip(*(to_numbers(bits, bus) for _, bus in self.groups), strict=True) if names else [()] * len(bits)
        return [dict(zip(names, row)) for row in rows]  # noqa: B905 (the check would double the time)

    def named(self, bits: Bits, unknown: Bits | None = None) -> str:
        """One row as named values. A bus with an `unknown` bit is shown as `?`."""
        fields, row = [], bits.tolist()
        for name, bus in self.groups:
            value = sum(1 << place for place, port in bus.items() if row[port])
            is_unknown = unknown is not None and unknown[list(bus.values())].any()
            fields.append(f"{name}={'?' if is_unknown else _written(value)}")
        return ",".join(fields)

    def named_rows(self, bits: Bits) -> Iterator[str]:
        """Each row as named values, fit for a terminal."""
        self._note_order()
        template = printable(",".join(f"{name.replace('%', '%%')}=%s" for name, _ in self.groups))
        step = _BLOCK // max(len(self.names), 64) + 1
        for block in (bits[start : start + step] for start in range(0, len(bits), step)):
            columns = [
                to_numbers(block, bus) if max(bus) < DECIMAL_BITS else map(_written, to_numbers(block, bus))
                for _, bus in self.groups
            ]
            yield from map(template.__mod__, zip(*columns, strict=True)) if columns else [""] * len(block)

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
        least = [max(bus) if name in self._ascending else min(bus) for name, bus in groups]
        return [
            (name, {abs(index - end): port for index, port in bus.items()})
            for (name, bus), end in zip(groups, least, strict=True)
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
        return some([name if len(bus) == 1 else f"{name} ({len(bus)} bits)" for name, bus in self.groups]) or "none"


def in_numpy(given: Any) -> Any:
    """A torch tensor becomes an array, and anything else stays as it is."""
    if np.ma.is_masked(given):
        raise InputError("some entries of the array are masked; give a value for each, for example with its filled(0)")
    if not hasattr(given, "detach"):
        return given
    return (given.double() if given.is_floating_point() else given).numpy(force=True)  # NumPy has no bfloat16


def bit_strings(bits: Bits) -> list[str]:
    """Each row as text."""
    text, width = (bits.astype(np.uint8) + ord("0")).tobytes().decode(), bits.shape[1]
    return [text[row * width : (row + 1) * width] for row in range(len(bits))]


def assignments(text: str) -> Iterator[tuple[str, str]]:
    place = 0
    while place < len(text):
        if not (match := _ASSIGNMENT.match(text, place)):
            raise InputError(f"cannot read {text!r:.80}; write named values as in a=13,b=0x2f,cin=1")
        yield match[1].rstrip(), match[2]
        place = match.end()


def _written(value: int) -> str:
    return str(value) if value.bit_length() <= DECIMAL_BITS else hex(value)


@contextmanager
def _blamed_on(where: Where, row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where(row)}: {error}") from None
