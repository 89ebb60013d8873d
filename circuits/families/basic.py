"""Families of ANDs and ORs in two or three levels."""

import re

from circuits.circuit import Circuit
from circuits.eda import table_cover
from circuits.families.common import finish, power, start
from pausecomp.basics.errors import InputError


def and_(n: int) -> Circuit:
    builder = start(f"and:{n}", n + 1)
    return finish(builder, builder.and_(*builder.inputs("x", n)))


def or_(n: int) -> Circuit:
    builder = start(f"or:{n}", n + 1)
    return finish(builder, builder.or_(*builder.inputs("x", n)))


def equal(n: int) -> Circuit:
    builder = start(f"equal:{n}", 6 * n)
    pairs = zip(builder.inputs("a", n), builder.inputs("b", n), strict=True)
    return finish(builder, builder.and_(*(clause for a, b in pairs for clause in (a | ~b, ~a | b))))


def compare(n: int) -> Circuit:
    """a > b: a wins at some place, and loses at no higher one."""
    builder = start(f"compare:{n}", n * (n + 9) // 2)
    a, b = builder.inputs("a", n), builder.inputs("b", n)
    holds = [a[place] | ~b[place] for place in range(1, n)]
    return finish(builder, builder.or_(*(builder.and_(a[place], ~b[place], *holds[place:]) for place in range(n))))


def mux(n: int) -> Circuit:
    places = (n - 1).bit_length()
    builder = start(f"mux:{n}", n * (places + 2) + 1)
    data, select = builder.inputs("x", n), builder.inputs("s", places)
    cases = [
        builder.and_(wire, *(bit if index >> place & 1 else ~bit for place, bit in enumerate(select)))
        for index, wire in enumerate(data)
    ]
    return finish(builder, builder.or_(*cases))


def onehot(n: int) -> Circuit:
    """Two inputs that are 1 differ in some digit of their positions, so it is enough to look at each digit."""
    places = (n - 1).bit_length()
    builder = start(f"onehot:{n}", (n + 3) * (places + 1))
    x = builder.inputs("x", n)
    conditions = [builder.or_(*x)]
    for place in range(places):
        halves = [[wire for index, wire in enumerate(x) if index >> place & 1 == digit] for digit in (0, 1)]
        conditions.append(builder.nand(*(builder.or_(*half) for half in halves)))
    return finish(builder, builder.and_(*conditions))


def achilles(n: int) -> Circuit:
    builder = start(f"achilles:{n}", n + n // 2 + 2)
    x = builder.inputs("x", n)
    return finish(builder, builder.and_(*(builder.or_(*x[first : first + 2]) for first in range(0, n, 2))))


def table(hex: str, n: int | None = None) -> Circuit:
    """Bit x of the hexadecimal number is the output on input x. Without `n`, the number of digits tells it."""
    digits = hex.lower().removeprefix("0x").replace("_", "")
    if not re.fullmatch("[0-9a-f]+", digits):
        raise InputError(f"table: {hex[:40]!r} is not hexadecimal; use the digits 0 to 9 and a to f, as in table:e8")
    if n is None and len(digits).bit_count() != 1:
        raise InputError(f"table: {len(digits)} digits are not a whole table; give 1, 2, 4, 8, ... digits, or n")
    n = n or len(digits).bit_length() + 1
    number = int(digits, 16)
    name = f"table:{digits}" if len(digits) <= 16 else f"table:{digits[:16]}..."
    builder = start(name, power(2, n) + 1)
    if number.bit_length() > 2**n:
        raise InputError(f"{name} has more than the {2**n} bits of a table of n={n} inputs; raise n")
    cover = table_cover(format(number, f"0{2**n}b")[::-1])
    return finish(builder, builder.cover(builder.inputs("x", n), cover.cubes))
