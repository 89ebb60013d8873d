"""A cell of the grid, which is all that a worker gets, and the row that it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

from circuits import Circuit
from logic import Program
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import Limits
from pausecomp.basics.options import Options, Reading, whole_number
from pausecomp.sources import families, read_as

if TYPE_CHECKING:
    from pausecomp.compiler.optimizer import Rival

Row = dict[str, Any]

SCANNED = ("auto", "log")  # the precisions that a scan replaces with the least that works
SECONDS_A_CELL, SECONDS_A_WIRE = 0.04, 1e-4
VERDICTS = ("proved", "tested", "wrong", "refused")
# What does not apply to a row is None. docs/sweeps.md says what each column means.
COLUMNS: dict[str, type] = {
    "source": str,
    "family": str,
    "kind": str,
    "n": int,
    "requested": str,
    "lowering": str,
    "rounding": str,
    "accumulate": str,
    "source_size": int,
    "source_depth": int,
    "tokens": int,
    "pause_tokens": int,
    "layers": int,
    "width": int,
    "precision": str,
    "bits": int,
    "bound_precision": str,
    "bound_bits": int,
    "weights": int,
    "position_parameters": int,
    "exact": bool,
    "max_length": int,
    "compile_seconds": float,
    "run_seconds": float,
    "prove_seconds": float,
    "samples": int,
    "accuracy": float,
    "verdict": str,
    "failing_length": int,
    "failing_input": str,
    "note": str,
    "cell": int,
    "grid": str,
    "layout": str,
    "lut": int,
    "radix": int,
    "heads": int,
    "generated_tokens": int,
    "parameters": int,
    "cycles": int,
    "parameter": str,
    "optimize": str,
    "abc": str,
}


@dataclass(frozen=True, eq=False)
class Subject:
    """What is measured. A file travels as its content, and a member of a family as its name."""

    label: str
    kind: str | None  # "circuit" or "program"; None for a file that cannot be read
    content: Circuit | Program | None = None
    family: str | None = None  # the label without the parameter n
    n: int | None = None
    problem: str | None = None  # why the file cannot be read
    reading: dict[str, Any] = field(default_factory=dict)  # its `cycles` and `parameter`, if the grid has several

    def source(self, how: Reading) -> Circuit | Program:
        if self.problem is not None:
            raise InputError(self.problem)
        return read_as(families.build(self.label), how) if self.content is None else self.content


@dataclass(frozen=True)
class Effort:
    """How hard each cell is tested."""

    scan: bool
    samples: int | None
    seed: int
    time_limit: float

    @classmethod
    def of(cls, scan: bool, samples: int | None, seed: int, time_limit: float) -> "Effort":
        if samples is not None:
            samples = whole_number("the number of samples", samples, 1)
        if not isinstance(time_limit, Real) or not time_limit >= 0:
            raise InputError(f"--time-limit must be a number of seconds, or 0 for no proofs, not {time_limit!r}")
        return cls(bool(scan), samples, whole_number("the seed", seed), float(time_limit))


@dataclass(frozen=True)
class Cell:
    grid: str  # a digest of everything that the grid's rows depend on
    number: int
    subject: Subject
    options: Options
    length: int | None  # programs: of the longest words tried
    effort: Effort
    limits: Limits
    rival: "Rival | None" = None  # in a frontier: what to compile, which the search has proved equal to the source

    @property
    def seconds(self) -> float:
        """A guess at how long it takes. The member of a family has no size until a worker builds it."""
        circuit = self.subject.content if self.rival is None else self.rival.gates
        wires = circuit.num_wires if isinstance(circuit, Circuit) else 0
        return SECONDS_A_CELL + wires * SECONDS_A_WIRE

    def row(self, **measured: Any) -> Row:
        subject, options = self.subject, self.options
        known = {
            "source": subject.label,
            "family": subject.family,
            "kind": subject.kind,
            "n": subject.n if self.length is None else self.length,
            "requested": options.precision,
            "lowering": options.lowering,
            "rounding": options.rounding_for(subject.kind),
            "accumulate": options.accumulate,
            **(layout_of(options) if subject.kind == "circuit" else {}),
            **({} if subject.kind == "program" else reading_of(options.cycles, options.parameter)),
            "grid": self.grid,
            "cell": self.number,
            **measured,
        }
        return {name: _on_one_line(known.get(name)) for name in COLUMNS}

    def refusal(self, reason: str, **measured: Any) -> Row:
        return self.row(**measured | {"verdict": "refused", "note": reason})


def value_of(row: Mapping[str, Any], column: str) -> Any:
    """A column, or `extra_tokens`, which puts pauses and chain of thought on one scale."""
    if column != "extra_tokens":
        return row[column]
    return None if row["pause_tokens"] is None else row["pause_tokens"] + row["generated_tokens"]


def layout_of(options: Options) -> Row:
    """With the defaults spelled out, except where a budget has yet to choose."""
    if options.budget:
        return {name: getattr(options, name) for name in ("layout", "lut", "radix", "optimize")}
    named = {"layout": options.circuit_layout, "lut": options.table_inputs, "radix": options.address_radix}
    return named | {"lowering": options.circuit_lowering, "optimize": options.optimize} | dict.fromkeys(options.ignored)


def reading_of(cycles: int | None, parameter: tuple[tuple[str, str], ...]) -> Row:
    return {"cycles": cycles, "parameter": " ".join(map("=".join, parameter)) or None}


def _on_one_line(value: Any) -> Any:
    """Control characters are spelled out, so every table can hold the text and give it back."""
    if not isinstance(value, str) or value.isprintable():
        return value
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in value)
