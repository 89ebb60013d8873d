"""What every family does before it builds: check its arguments and its size."""

from circuits.builder import CircuitBuilder
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

LARGEST_POWER_BITS = 1 << 20


def require(family: str, least: int, **arguments: int | None) -> None:
    for name, value in arguments.items():
        if value is not None and value < least:
            raise InputError(f"{family}: {name} is {value}; it must be at least {least}")


def start(name: str, size: int) -> CircuitBuilder:
    """A builder for a circuit that has at most `size` vertices and at most `size` wires."""
    check_limit("gates", size, name)
    return CircuitBuilder(name)


def power(base: int, exponent: int) -> int:
    """base^exponent for a size, cut short where the number itself would be too large to compute."""
    return base ** min(exponent, LARGEST_POWER_BITS // max(base.bit_length() - 1, 1) + 1)
