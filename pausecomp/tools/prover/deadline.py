"""The time limit, which every long loop of the prover looks at."""

import time


class OutOfTime(Exception):
    """The time limit has passed. It becomes the verdict "undecided", with this message as the reason."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.remaining <= 0:
            raise OutOfTime(f"neither a proof nor a difference was found in {self._seconds:g} s; raise --time-limit")
