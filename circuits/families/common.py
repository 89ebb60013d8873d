"""What every family does around its construction: check its arguments and its size, and name its output."""

from collections.abc import Iterable
from typing import Any

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit
from pausecomp.basics.errors import InputError
from pausecomp.basics.family import Family
from pausecomp.basics.limits import check_limit

LARGEST_POWER_BITS = 1 << 20
# Every other number is at least 1, and a seed at least 0.
_LEAST = {("threshold", "k"): 0, ("exact", "k"): 0, ("mod", "m"): 2, ("mod", "r"): 0, ("squaring", "p"): 2}


class CircuitFamily(Family[Circuit]):
    def member(self, values: dict[str, Any]) -> Circuit:
        for name, value in values.items():
            least = _LEAST.get((self.name, name), 0 if name == "seed" else 1)
            if isinstance(value, int) and value < least:
                raise InputError(f"{self.name}: {name} is {value}; it must be at least {least}")
        return super().member(values)


def start(name: str, size: int) -> CircuitBuilder:
    """A builder for a circuit that has at most `size` vertices and at most `size` wires."""
    check_limit("gates", size, name)
    return CircuitBuilder(name)


def finish(builder: CircuitBuilder, result: Wire | Iterable[Wire]) -> Circuit:
    """The circuit whose output is `y`: one bit, or a bus."""
    if isinstance(result, Wire):
        builder.output("y", result)
    else:
        builder.outputs("y", result)
    return builder.build()


def power(base: int, exponent: int) -> int:
    """base^exponent for a size, cut short where the number itself would be too large to compute."""
    return base ** min(exponent, LARGEST_POWER_BITS // max(base.bit_length() - 1, 1) + 1)
