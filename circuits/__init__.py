"""Boolean circuits: the data structure, direct evaluation, file formats, families and rewrites."""

from circuits.builder import CircuitBuilder, Wire
from circuits.circuit import Circuit, Cover, Latch, Op
from circuits.evaluate import evaluate, evaluate_signals

__all__ = [
    "Circuit",
    "CircuitBuilder",
    "Cover",
    "Latch",
    "Op",
    "Wire",
    "evaluate",
    "evaluate_signals",
]
