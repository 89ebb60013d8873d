"""What the prover answers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Proof:
    """The answer of `prove`. It is true only if the verdict is "proved"."""

    verdict: Literal["proved", "different", "undecided"]
    reason: str
    counterexample: str | None = None  # bits in the order of the source's inputs, or a word
    ports: str | None = None  # "by name", "by order", or as in "inputs by name, outputs by order"; None for programs
    named_counterexample: str | None = None  # a circuit's, as in "a=3,b=4"

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.reason}"]
        if self.counterexample is not None:
            lines.append(f"counterexample: {self.counterexample}")
        if self.named_counterexample:
            lines.append(f"by port: {self.named_counterexample}")
        if self.ports is not None:
            lines.append(f"ports matched: {self.ports}")
        return "\n".join(lines)


def fault(contradiction: str, ports: str | None = None) -> Proof:
    """The verdict where two parts of pausecomp contradict each other."""
    return Proof("undecided", f"{contradiction}; this is a fault in pausecomp, so please report it", ports=ports)
