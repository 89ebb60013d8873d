"""What a check is asked, and what it finds."""

from dataclasses import dataclass

from pausecomp.basics.text import printable

SHOWN = 2000  # characters of a failing input; its field has all of them


@dataclass(frozen=True)
class CheckOptions:
    samples: int | None
    seed: int
    engine: str
    length: int | None  # for a program, one more to try
    beyond: bool  # whether to go past a program's `max_length`
    pair_by: str | None = None  # how a circuit's ports are matched with the model's
    cycles: int | None = None  # of each run of a recurrent model


@dataclass(frozen=True)
class Failure:
    input: str
    expected: str
    actual: str  # ? is an output that was still pending, or in `expected` one that was left open
    where: str  # the first place at which the two differ
    named_input: str | None = None  # a circuit's, by port, as in a=13,cin=1
    named_expected: str | None = None
    named_actual: str | None = None
    cycle: int | None = None  # of a recurrent model: `input` has all cycles up to this one, and the rest this one alone


@dataclass(frozen=True)
class Finding:
    method: str  # "all", "sampled" or "vectors"
    summary: str  # which inputs were chosen
    inputs: int  # how many were run; a check stops soon after its first failure
    failure: Failure | None
    accepted: int | None = None  # for a program, how many of the chosen words it accepts
    rejected: int | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Finding):
    """The answer of `check`. It is true only if the check passed."""

    source: str
    precision: str
    engine: str

    @property
    def passed(self) -> bool:
        return self.failure is None

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if (failure := self.failure) is None:
            return printable(f"{self.source}: ok in {self.precision} on {self.summary}")
        lines = [f"{self.source}: DIFFERENT in {self.precision}, among {self.summary}"]
        lines += [f"  {name:9}{_cut(getattr(failure, name))}" for name in ("input", "expected", "actual", "where")]
        if failure.named_input is not None:
            lines.append(f"  by port  {_difference(failure)}")
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        """One line, since that is what pytest shows of a failed assertion."""
        outcome = f"ok on {self.summary}" if self.failure is None else f"DIFFERENT, {_difference(self.failure)}"
        return f"<Report {self.source}: {outcome}>"


def _difference(failure: Failure) -> str:
    given, wanted = failure.named_input or failure.input, failure.named_expected or failure.expected
    return f"{_cut(given)} gives {_cut(failure.named_actual or failure.actual)}, not {_cut(wanted)}"


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN else f"{text[:SHOWN]}... ({len(text):,} characters; --json has them all)"
