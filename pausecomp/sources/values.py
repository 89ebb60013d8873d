"""Between the numbers that a bus takes in many rows and its bits. Each function works on a whole column."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError
from pausecomp.basics.text import counted

Bits = NDArray[np.bool_]
Bus = dict[int, int]  # for each binary place, a port number
Where = Callable[[int], str]  # names a row in a message

_LOOKS_BINARY = re.compile(r"0*1[01]+")
_ODD_START = re.compile(rb",(?:,|0[0-9])")
_REMEDIES = {  # for what a spreadsheet makes of a long number, and for what was meant as a comment
    r"-?[0-9.,]+E\+[0-9]+": "it was rounded, so save the column as text",
    r"-?[0-9]{1,3}([.,'\s][0-9]{3})+": "write it without thousands separators or decimals",
    r"#(?!N/A|.*[!?]$).*": "a row that holds values is no comment, so delete either the row or the #",
}


def to_bits(name: str, bus: Bus, column: Sequence[Any], where: Where, clean: Callable[[str], str] = str) -> Bits:
    """(rows, bits), from the lowest place up. Text that is no plain number goes through `clean` first."""
    width = len(bus)
    if width == 1 and (flags := _flags(column)) is not None:
        return flags
    dtype = np.dtype("<i8" if width < 63 else object)
    numbers = None if _has_gaps(bus) else _plain_numbers(column, dtype)
    if numbers is None or numbers.min(initial=0) < -(1 << width - 1) or numbers.max(initial=0) >= 1 << width:
        numbers = np.array(_one_by_one(name, bus, column, where, clean), dtype)
    if not dtype.hasobject:
        octets = numbers.view(np.uint8).reshape(-1, 8)
    else:
        size = width // 8 + 1
        packed = b"".join([number.to_bytes(size, "little", signed=True) for number in numbers])
        octets = np.frombuffer(packed, dtype=np.uint8).reshape(-1, size)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little").view(bool)


def to_numbers(bits: Bits, bus: Bus) -> list[int]:
    """A bus's unsigned value in each row of (rows, ports)."""
    places = sorted(bus)
    chosen = bits[:, [bus[place] for place in places]]
    if places[-1] < 63:
        return np.einsum("rp,p->r", chosen, 1 << np.array(places, dtype=np.int64)).tolist()
    if _has_gaps(bus):
        return (chosen.astype(object) @ np.array([1 << place for place in places], dtype=object)).tolist()
    octets = np.ascontiguousarray(np.packbits(chosen, axis=1, bitorder="little"))
    return [int.from_bytes(row, "little") for row in octets.view(f"V{octets.shape[1]}").ravel().tolist()]


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")


def _has_gaps(bus: Bus) -> bool:
    return max(bus) >= len(bus)


def _flags(column: Sequence[Any]) -> Bits | None:
    """If every cell is the text 0 or 1."""
    with suppress(TypeError):
        text = "".join(column).encode(errors="replace")
        if len(text) == len(column) and not text.translate(None, b"01") and all(column):
            return np.frombuffer(text, dtype=np.uint8)[:, None] == ord("1")
    return None


def _plain_numbers(column: Sequence[Any], dtype: np.dtype) -> np.ndarray | None:
    """If the cells are all integers, or all text as Python writes those, which has no leading zeros."""
    with suppress(ValueError, TypeError, IndexError, OverflowError):
        if not isinstance(column[0], str):
            return np.array(list(map(operator.index, column)), dtype)
        text = f",{','.join(column)},".encode()
        is_decimal = text.translate(None, b"0123456789") == b"," * (len(column) + 1) and not _ODD_START.search(text)
        if is_decimal and not dtype.hasobject:  # a number that is too large becomes the largest, which fits no bus here
            return np.fromstring(text[1:-1], dtype, sep=",")
        return np.array(list(map(int, column, repeat(0))), dtype)
    return None


def _one_by_one(name: str, bus: Bus, column: Sequence[Any], where: Where, clean: Callable[[str], str]) -> list[int]:
    @cache
    def of_text(text: str) -> int:
        return _fitted(name, bus, clean(text))

    numbers: list[int] = []
    try:
        for given in column:
            numbers.append(of_text(given) if isinstance(given, str) else _fitted(name, bus, given))
    except InputError as error:
        raise InputError(f"{where(len(numbers))}: {error}") from None
    return numbers


def _fitted(name: str, bus: Bus, given: Any) -> int:
    """A value's bits at the bus's places, with the gaps closed. A negative one is in two's complement."""
    value, span = _integer(name, given), max(bus) + 1
    if -(1 << span - 1) <= value < 0:
        value += 1 << span
    closed = value
    if span > len(bus):
        closed = sum((value >> place & 1) << rank for rank, place in enumerate(sorted(bus)))
    if value < 0 or value >> span or closed.bit_count() < value.bit_count():
        gaps = f", at the places {some([str(p) for p in sorted(bus)])}," if span > len(bus) else ""
        binary = isinstance(given, str) and len(given) <= span and _LOOKS_BINARY.fullmatch(given)
        shown = f"{given!s:.40}" if value.bit_length() <= 128 else "that value"
        remedy = f"; for binary, write 0b{given:.40}" if binary else ""
        raise InputError(f"{name} has {counted(len(bus), 'bit')}{gaps} and cannot hold {shown}{remedy}")
    return closed


def _integer(name: str, given: Any) -> int:
    if isinstance(given, str) and (digits := given.strip().lstrip("+-"))[:1] == "0" and _LOOKS_BINARY.fullmatch(digits):
        raise InputError(
            f"{name}={given:.40} could be binary or decimal; write 0b{digits:.40} for binary, "
            f"or {digits.lstrip('0'):.40} for decimal"
        )
    try:
        if isinstance(given, str):
            return int(given, 10 if given.lstrip("+-").isdigit() else 0)
        return int(given) if isinstance(given, np.bool_) else operator.index(given)
    except (ValueError, TypeError):
        remedies = (remedy for looks, remedy in _REMEDIES.items() if re.fullmatch(looks, str(given)))
        remedy = next(remedies, "write a number as 13, -3, 0xd or 0b1101")
        raise InputError(f"{given!r:.40} is no value for {name}; {remedy}") from None
