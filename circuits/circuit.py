"""An immutable Boolean circuit, held in flat arrays.

Vertices are numbered in topological order, inputs first. Negation sits on the edges, as in AIGER: a *literal* is
2 × vertex, plus 1 if it is negated.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.kernels import kernel


class Op(IntEnum):
    """What a vertex computes from its fan-ins."""

    INPUT = 0
    FALSE = 1
    TRUE = 2
    BUF = 3
    NOT = 4
    AND = 5
    NAND = 6
    OR = 7
    NOR = 8
    XOR = 9
    XNOR = 10
    COVER = 11
    THRESHOLD = 12  # Σ weight × fan-in ≥ threshold; weights are integers of either sign


@dataclass(frozen=True)
class Cover:
    """A sum of products. A cube has one of `0`, `1` and `-` per fan-in; the gate is `value` where any cube matches."""

    cubes: tuple[str, ...]
    value: bool = True


@dataclass(frozen=True)
class Latch:
    """One bit of state."""

    initial: int | None = None  # None where the file gives no value
    clock: str = ""  # the signal that triggers it, where the file names one
    trigger: str = "re"  # as BLIF has it: re and fe for edges, ah and al for levels, as for asynchronous


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """A combinational circuit with named ports and signals. Make one with `CircuitBuilder`, or read a file.

    With `latches` it is the core of a sequential one: the last inputs are their states, the last outputs their next.
    """

    name: str
    ops: NDArray[np.uint8]  # (vertices,)
    offsets: NDArray[np.int64]  # (vertices + 1,): vertex v owns the wires offsets[v] to offsets[v + 1]
    fanins: NDArray[np.int32]  # (wires,) literals
    weights: NDArray[np.int64]  # (wires,), 1 except into a threshold gate
    params: NDArray[np.int64]  # (vertices,): a threshold, an index into `covers`, or 0
    covers: tuple[Cover, ...]
    names: tuple[str, ...]  # (vertices,), "" where the source gave none
    outputs: NDArray[np.int32]  # (outputs,) literals
    output_names: tuple[str, ...]
    latches: tuple[Latch, ...] = ()
    cycles: int | None = None  # how many clock cycles it holds, if it was unrolled
    doubtful_order: bool = False  # its format leaves open which end of a bus is the least significant
    ascending: tuple[str, ...] = ()  # the buses whose highest index is the least significant, as in Verilog's [0:3]
    undefined: tuple[str, ...] = ()  # each `file:line` from which an undefined value, taken as 0, can be seen
    clocked: bool = False  # it stands for the whole design, on one edge of one clock, so writers keep its latches
    edge: tuple[str, str] = ("", "re")  # if it was unrolled, the clock and the trigger by which its cycles are counted

    def __post_init__(self) -> None:
        for array in (self.ops, self.offsets, self.fanins, self.weights, self.params, self.outputs):
            array.setflags(write=False)

    def __repr__(self) -> str:
        return f"<Circuit {self.name!r}: {self.num_inputs} inputs, {len(self.outputs)} outputs, {self.num_gates} gates>"

    @cached_property
    def num_inputs(self) -> int:
        return int(np.count_nonzero(self.ops == Op.INPUT))

    @property
    def num_gates(self) -> int:
        return len(self.ops) - self.num_inputs

    @property
    def num_wires(self) -> int:
        return len(self.fanins)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.names[: self.num_inputs]

    @cached_property
    def levels(self) -> NDArray[np.int32]:
        """Per vertex, the gates on the longest path that ends in it. Inputs and constants are at level 0."""
        levels = np.zeros(len(self.ops), dtype=np.int32)
        readers = np.repeat(np.arange(len(levels), dtype=np.int32), np.diff(self.offsets))
        _fill_levels.for_job(2e-7 * self.num_wires)(self.fanins >> 1, readers, levels)
        levels.setflags(write=False)
        return levels

    @property
    def depth(self) -> int:
        """The gates on the longest path to an output."""
        return int(self.levels[self.outputs >> 1].max(initial=0))

    def wires(self, vertex: int) -> slice:
        """Where a vertex's entries lie in `fanins` and `weights`."""
        return slice(int(self.offsets[vertex]), int(self.offsets[vertex + 1]))

    def label(self, vertex: int) -> str:
        """A vertex's name, or `@` and its number if it has none."""
        return self.names[vertex] or f"@{vertex}"


@kernel
def _fill_levels(sources: NDArray[np.int32], readers: NDArray[np.int32], levels: NDArray[np.int32]) -> None:
    for source, reader in zip(sources, readers):  # noqa: B905, since numba has no `strict`
        level = levels[source]
        if level >= levels[reader]:
            levels[reader] = level + 1
