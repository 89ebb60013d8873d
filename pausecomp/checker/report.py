"""What a check finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Failure:
    input: str
    expected: str
    actual: str  # ? is an output that was still pending
    where: str  # the first place at which the two differ


@dataclass(frozen=True)
class Report:
    source: str
    precision: str
    engine: str
    method: str  # "all", "sampled" or "vectors"
    inputs: int  # how many were run; a check stops soon after its first failure
    summary: str  # which inputs those were
    failure: Failure | None
    accepted: int | None = None  # for a program, how many of the words it accepts
    rejected: int | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None
