"""The Boolean functions that tracing meets, and a small circuit of them.

A literal is 2 × node, plus 1 if it is negated. Node 0 is false, the inputs follow, and then the gates.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from pausecomp.basics.errors import Unsupported

FALSE, TRUE = 0, 1
MOST_WIRES = 1 << 23  # for one token in one layer


class AtLeast(NamedTuple):
    """[Σ weight × argument ≥ threshold], with positive weights."""

    weights: tuple[int, ...]
    threshold: int

    @property
    def is_or(self) -> bool:
        return self.threshold == 1 or self.threshold <= min(self.weights)  # the first spares a wide OR the search

    @property
    def is_and(self) -> bool:
        return self.threshold > sum(self.weights) - min(self.weights)


class TruthTable(NamedTuple):
    """Bit r of `truth` is the value where argument k is bit k of r. Every argument matters."""

    arity: int
    truth: int


Function = AtLeast | TruthTable


class GateList:
    """The gates that one token adds in one layer, over the literals of its operands. Equal gates are one node."""

    def __init__(self, inputs: int) -> None:
        self.inputs, self._wires = inputs, 0
        self.literals: dict[tuple[Function, tuple[int, ...]], int] = {}  # of each gate, in order

    def copy(self) -> "GateList":
        other = GateList(self.inputs)
        other.literals, other._wires = dict(self.literals), self._wires
        return other

    def any_of(self, literals: Iterable[int]) -> int:
        distinct = sorted(set(literals) - {FALSE})
        if len(distinct) < 2 or distinct[0] == TRUE:
            return distinct[0] if distinct else FALSE
        return self._gate(AtLeast((1,) * len(distinct), 1), distinct)

    def all_of(self, literals: Iterable[int]) -> int:
        return self.any_of(literal ^ 1 for literal in literals) ^ 1

    def at_least(self, literals: Sequence[int], weights: Sequence[int], threshold: int) -> int:
        """For weights of either sign, and a threshold that some values reach and some do not."""
        arguments = [literal ^ (weight < 0) for literal, weight in zip(literals, weights, strict=True)]
        gate = AtLeast(tuple(map(abs, weights)), threshold - sum(weight for weight in weights if weight < 0))
        if gate.is_or or gate.is_and:
            return self.any_of(arguments) if gate.is_or else self.all_of(arguments)
        return self._gate(gate, arguments)

    def lookup(self, literals: Sequence[int], truth: int) -> int:
        for negated, rows in enumerate((truth, truth ^ all_rows(len(literals)))):
            if rows.bit_count() == 1:
                row = rows.bit_length() - 1
                return self.all_of(literal ^ 1 ^ (row >> k & 1) for k, literal in enumerate(literals)) ^ negated
        negated = truth & 1  # so that two channels that hold a signal and its negation are seen to be one variable
        return self._gate(TruthTable(len(literals), truth ^ all_rows(len(literals)) * negated), literals) ^ negated

    def _gate(self, function: Function, arguments: Sequence[int]) -> int:
        self._wires += len(arguments)
        if self._wires > MOST_WIRES:
            raise Unsupported("what one token computes in one layer has no small circuit")
        return self.literals.setdefault((function, tuple(arguments)), 2 * (1 + self.inputs + len(self.literals)))


def all_rows(arity: int) -> int:
    """The truth table of true."""
    return (1 << (1 << arity)) - 1


@cache
def rows_with(argument: int, arity: int) -> int:
    """The truth table of one argument."""
    return sum(1 << row for row in range(1 << arity) if row >> argument & 1)


def cofactors(truth: int, argument: int, arity: int) -> tuple[int, int]:
    """The truth tables with an argument held at 0, and at 1."""
    high, distance = truth & rows_with(argument, arity), 1 << argument
    low = truth ^ high
    return low | low << distance, high | high >> distance
