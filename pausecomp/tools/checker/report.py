"""What a check is asked, and what it finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    samples: int | None
    seed: int
    engine: str
    length: int | None  # for a program, one more to try
    beyond: bool  # whether to go past a program's `max_length`


@dataclass(frozen=True)
class Failure:
    input: str
    expected: str
    actual: str  # ? is an output that was still pending
    where: str  # the first place at which the two differ


@dataclass(frozen=True)
class Finding:
    method: str  # "all", "sampled" or "vectors"
    summary: str  # which inputs were chosen
    inputs: int  # how many were run; a check stops soon after its first failure
    failure: Failure | None
    accepted: int | None = None  # for a program, how many of the chosen words it accepts
    rejected: int | None = None


@dataclass(frozen=True, kw_only=True)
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
