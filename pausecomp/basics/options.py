"""The compile options, as one object. Nothing here imports torch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from pausecomp.basics.errors import InputError

FLOATS = ("float64", "float32", "bfloat16", "float16")
ROUNDINGS = ("zero", "away", "even", "floor")
ACCUMULATIONS = ("stepwise", "exact")
LOWERINGS = ("plain", "shallow", "fit")
ENGINES = ("sparse", "dense", "traced")
MAX_FIXED_BITS = 62


@dataclass(frozen=True)
class Options:
    """`None` leaves a choice to the front end."""

    precision: str = "auto"  # auto, constant, log, or a format
    lowering: str | None = None
    rounding: str = "zero"
    accumulate: str | None = None
    allow_inexact: bool = False
    max_length: int | None = None
    alphabet: str | Sequence[str] | None = None
    keep_all: bool = False
    minimize: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "precision", str(self.precision).strip().lower())
        if self.precision not in ("auto", "constant", "log", *FLOATS):
            fixed_bits(self.precision)
        choose("rounding", self.rounding, ROUNDINGS)
        if self.lowering is not None:
            choose("lowering", self.lowering, LOWERINGS)
        if self.accumulate is not None:
            choose("accumulate", self.accumulate, ACCUMULATIONS)
        if self.max_length is not None:
            object.__setattr__(self, "max_length", whole_number("--max-length", self.max_length))

    @property
    def circuit_lowering(self) -> str:
        """The lowering that was asked for, or else the one that goes with the precision."""
        return self.lowering or {"constant": "fit", "log": "shallow"}.get(self.precision, "plain")

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> "Options":
        for name in keywords:
            choose("a compile option", name, [field.name for field in fields(cls)])
        return cls(**keywords)


def choose(what: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


def whole_number(what: str, value: object, least: int = 0) -> int:
    """A Python or NumPy integer as an `int`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def fixed_bits(name: str) -> tuple[int, int]:
    """R and S of `fixed:R.S`."""
    match = re.fullmatch(r"fixed:([0-9]{1,9})\.([0-9]{1,9})", name)
    if not match:
        raise InputError(f"unknown precision {name!r}; use auto, constant, log, fixed:R.S or {', '.join(FLOATS)}")
    integer, fraction = int(match[1]), int(match[2])
    if not 1 <= integer + fraction <= MAX_FIXED_BITS:
        raise InputError(f"{name} has R + S = {integer + fraction}; choose a sum from 1 to {MAX_FIXED_BITS}")
    return integer, fraction
