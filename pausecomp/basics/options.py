"""The options for reading and for compiling, each as one object. Nothing here imports torch."""

import os
import re
import shlex
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

from pausecomp.basics.costs import Budget, budget_of
from pausecomp.basics.errors import InputError
from pausecomp.basics.layouts import DEFAULT_LAYOUT, TRAITS, Traits

FLOATS = ("float64", "float32", "bfloat16", "float16")
ROUNDINGS = ("zero", "away", "even", "floor")
ACCUMULATIONS = ("stepwise", "exact")
LOWERINGS = ("plain", "shallow", "fit")
LAYOUTS = tuple(name for name, traits in TRAITS.items() if not traits.is_recurrent)  # those for one fixed input
GOALS = ("depth", "size")
LUTS = range(2, 9)
ENGINES = ("sparse", "dense")
MUXES = ("first", "last")
PAIRINGS = ("name", "order")
MAX_FIXED_BITS = 62
_CHOICES: dict[str, Collection[str]] = {"mux": MUXES, "rounding": ROUNDINGS, "accumulate": ACCUMULATIONS}
_CHOICES |= {"lowering": LOWERINGS, "layout": TRAITS, "optimize": (*GOALS, "none")}
_BOUNDS: dict[str, Any] = {
    "cycles": (1,),
    "lut": (LUTS[0], LUTS[-1]),
    "radix": (2,),
    "effort": (0, 1000),
    "max_length": (0,),
}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a source is read. `parameter` and `define` take a dictionary or `NAME=VALUE`; a list of paths may be one."""

    alphabet: str | Sequence[str] | None = None
    top: str | None = None
    parameter: tuple[tuple[str, str], ...] = ()
    define: tuple[tuple[str, str], ...] = ()
    library: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    cycles: int | None = None
    mux: str | None = None

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if isinstance(field.default, bool)):
            check_flags(**{name: getattr(self, name)})
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.top is not None and not (isinstance(self.top, str) and self.top):
            raise InputError(f"--top must be the name of a module, not {self.top!r:.60}")
        object.__setattr__(self, "parameter", _settings("--parameter", map(_setting, several(self.parameter))))
        object.__setattr__(self, "define", _settings("--define", map(_macro, several(self.define))))
        object.__setattr__(self, "library", _paths("--library", self.library))
        object.__setattr__(self, "include", _paths("--include", self.include))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name, None)) is not None:
                choose(f"--{name}", value, choices)
        for name, bounds in _BOUNDS.items():
            if (value := getattr(self, name, None)) is not None:
                object.__setattr__(self, name, whole_number(f"--{name.replace('_', '-')}", value, *bounds))

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        what = "an option for reading" if cls is Reading else "a compile option"
        for name in keywords:
            choose(what, name, [field.name for field in fields(cls)])
        return cls(**keywords)

    @property
    def is_recurrent(self) -> bool:
        """Whether a clocked design is wanted whole, and neither unrolled nor as its core."""
        return False


def flags(keywords: Mapping[str, Any]) -> str:
    """Options as they are typed in a shell."""
    words = []
    for name, value in keywords.items():
        for item in several(value):
            text = "=".join(item) if isinstance(item, tuple) else str(item)
            words += [f"--{name.replace('_', '-')}", *([] if item is True else [text])]
    return shlex.join(words)


def several(given: Any) -> list[Any]:
    """A list of what may be None, one thing or many."""
    if given is None or isinstance(given, Mapping):
        return list((given or {}).items())
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _settings(option: str, given: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    values: dict[str, str] = {}
    for name, value in given:
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} sets {name:.60} to both {values[name]:.40} and {value:.40}; keep one")
    return tuple(values.items())


def _setting(given: Any) -> tuple[str, str]:
    match given.split("=", 1) if isinstance(given, str) else given:
        case [str(name), str(value)] if name.strip() and value.strip():
            return name.strip(), value.strip()
        case [str(name), Integral() as number]:
            return name, str(int(number)) if int(number).bit_length() < 64 else hex(int(number))
        case [str(name), float(number)]:
            return name, repr(float(number))
    raise InputError(f"--parameter takes NAME=VALUE, as in W=8, not {given!r:.60}")


def _macro(given: Any) -> tuple[str, str]:
    """A macro without a value is 1, as in a simulator."""
    match [*given.split("=", 1), "1"][:2] if isinstance(given, str) else given:
        case [str(name), str() | Integral() as value] if re.fullmatch(r"[A-Za-z_][\w$]*", name.strip(), re.ASCII):
            if "\n" not in (text := value if isinstance(value, str) else str(int(value))):
                return name.strip(), text.strip()
    raise InputError(f"--define takes NAME or NAME=VALUE, as in WIDTH=8, not {given!r:.60}")


def _paths(option: str, given: Any) -> tuple[str, ...]:
    for path in (paths := several(given)):
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"{option} takes a path, not {path!r:.60}")
    return tuple(dict.fromkeys(map(os.fspath, paths)))


@dataclass(frozen=True)
class Options(Reading):
    """`None` leaves a choice to the front end."""

    precision: str = "auto"  # auto, constant, log, or a format
    lowering: str | None = None
    rounding: str | None = None
    accumulate: str | None = None
    allow_inexact: bool = False
    max_length: int | None = None
    keep_all: bool = False
    minimize: bool = False
    layout: str | None = None
    lut: int | None = None
    radix: int | None = None
    budget: Budget = ()  # may be given as a dictionary, or as `layers=20,pauses=0`
    optimize: str | None = None  # one of GOALS, or "none", which keeps a search from trying them
    effort: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "precision", str(self.precision).strip().lower())
        if self.precision not in ("auto", "constant", "log", *FLOATS):
            fixed_bits(self.precision)
        object.__setattr__(self, "budget", budget_of(self.budget))
        if self.optimize in GOALS and self.keep_all:
            raise InputError("--optimize replaces the inner signals that --keep-all would keep; give only one of them")

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that differ from the defaults, the layout's first."""
        first = [field for field in fields(self) if field.name in ("layout", "lut", "radix")]
        values = ((field, getattr(self, field.name)) for field in (*first, *fields(self)))
        return {field.name: value for field, value in values if value != field.default}

    def without_reading(self) -> "Options":
        """What is left once the source has been read."""
        unread: dict[str, Any] = {field.name: field.default for field in fields(Reading)}
        return replace(self, **unread)

    def rounding_for(self, kind: str | None) -> str:
        """A program in constant precision must round down. Anything else rounds ties toward zero by default."""
        return self.rounding or ("floor" if (kind, self.precision) == ("program", "constant") else "zero")

    @property
    def circuit_layout(self) -> str:
        return self.layout or DEFAULT_LAYOUT

    @property
    def traits(self) -> Traits:
        return TRAITS[self.circuit_layout]

    @property
    def is_recurrent(self) -> bool:
        return self.traits.is_recurrent

    @property
    def table_inputs(self) -> int | None:
        """K, if the circuit is mapped to lookup tables."""
        return self.lut or self.traits.lut

    @property
    def address_radix(self) -> int:
        return self.radix or 2

    def without_ignored(self) -> "Options":
        cleared: dict[str, Any] = dict.fromkeys(self.ignored)
        return replace(self, **cleared)

    @property
    def ignored(self) -> tuple[str, ...]:
        """The options that can change nothing in this layout."""
        has_only_tables = self.table_inputs is not None and not self.traits.splits_tables
        return ("lowering",) * has_only_tables + ("radix",) * (not self.traits.has_addresses)

    @property
    def circuit_lowering(self) -> str:
        """The lowering that was asked for, or else the one that goes with the precision."""
        return self.lowering or {"constant": "fit", "log": "shallow"}.get(self.precision, "plain")


def choose(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


def check_pairing(pair_by: object) -> None:
    if pair_by is not None:
        choose("--pair-by", pair_by, PAIRINGS)


def check_flags(**values: object) -> None:
    """Python takes any text or list for true, `"false"` included, so only Booleans, 0, 1 and None are let through."""
    for name, value in values.items():
        if not isinstance(value, Hashable) or value not in (False, True, None):
            raise InputError(f"{name} must be True or False, not {value!r:.40}")


def whole_number(what: str, value: object, least: int = 0, most: int | None = None) -> int:
    """A Python or NumPy integer as an `int`."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        span = f"{least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"{what} must be a whole number, {span}, not {value!r}")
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
