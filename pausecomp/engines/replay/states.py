"""A token's residual vector on all inputs at once, and the parts of a layer on such states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.engines.replay.calculator import Array, Matrix
from pausecomp.engines.replay.counts import LiteralCount
from pausecomp.engines.replay.structure import SparseLayer
from pausecomp.engines.replay.values import (
    MOST_ARGUMENTS,
    MOST_VARIABLES,
    Algebra,
    LiteralChoice,
    Tabulated,
    rows_of,
    variables_of,
)

MOST_CELLS = 1 << 19  # rows × channels of a network that is tabulated as a whole


@dataclass(frozen=True)
class StateShape:
    """Some channels of a state, apart from the literals that say which state each of its choices is in."""

    constants: tuple[tuple[int, Any], ...] = ()  # (channel, number)
    sizes: tuple[int, ...] = ()  # of the choices; each has one literal fewer
    varying: tuple[tuple[int, int, tuple[Any, ...]], ...] = ()  # (channel, choice, its number in each state)

    @cached_property
    def offsets(self) -> list[int]:
        """Where each choice's literals start, and where the last end."""
        return list(accumulate((size - 1 for size in self.sizes), initial=0))

    @property
    def literals(self) -> int:
        return self.offsets[-1]

    def choices(self, first_node: int) -> list[LiteralChoice]:
        """Over consecutive nodes."""
        return [LiteralChoice(range(2 * (first_node + a), 2 * (first_node + b), 2)) for a, b in pairwise(self.offsets)]


@dataclass
class State:
    numbers: Array  # (channels,), with 0 where a channel varies
    varying: dict[int, Tabulated]

    def __getitem__(self, channel: int) -> Tabulated:
        return self.varying.get(channel) or Tabulated((), self.numbers[channel, ...])

    def __setitem__(self, channel: int, value: Tabulated) -> None:
        if value.variables and (value.table != value.table.flat[0]).any():
            self.numbers[channel], self.varying[channel] = 0, value
        else:
            self.numbers[channel] = value.table.flat[0]
            self.varying.pop(channel, None)

    def overlaid(self, shape: StateShape, choices: Sequence[LiteralChoice]) -> "State":
        numbers, varying = self.numbers.copy(), dict(self.varying)
        for channel, number in shape.constants:
            numbers[channel] = number
            varying.pop(channel, None)
        for channel, choice, table in shape.varying:
            numbers[channel], varying[channel] = 0, Tabulated((choices[choice],), np.array(table, dtype=numbers.dtype))
        return State(numbers, varying)

    def shape(self, algebra: Algebra, dynamic: NDArray[np.bool_]) -> tuple[StateShape, list[int]]:
        """The shape of the channels that change, and its literals. Equal states get equal shapes."""
        choices: dict[tuple[int, ...], int] = {}
        varying = []
        for channel in sorted(self.varying):
            literals, table = _in_rising_order(algebra, self.varying[channel])
            if len(literals) == 1 and (literals[0] ^ 1,) in choices:
                literals, table = (literals[0] ^ 1,), table[::-1]
            varying.append((channel, choices.setdefault(literals, len(choices)), table))
        channels = np.flatnonzero(dynamic & (self.numbers != 0))
        constants = tuple(zip(channels.tolist(), self.numbers[channels].tolist(), strict=True))
        sizes = tuple(len(literals) + 1 for literals in choices)
        return StateShape(constants, sizes, tuple(varying)), [literal for literals in choices for literal in literals]


def _in_rising_order(algebra: Algebra, value: Tabulated) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    if value.table.shape != (2,) or not isinstance(value.variables[0], LiteralChoice):
        value = algebra.as_choice(value)
    (choice,), table = value.variables, tuple(value.table.tolist())
    assert isinstance(choice, LiteralChoice)
    return (tuple(choice.literals), table) if table[0] < table[1] else ((choice.literals[0] ^ 1,), table[::-1])


def linear(algebra: Algebra, matrix: Matrix, state: State, spare: int = 1) -> State:
    """A row that reads more variables than a gate has arguments, and `spare` more, becomes a table over a count."""
    numbers, result = algebra.calculator, State(matrix(state.numbers[:, None])[:, 0], {})
    varies = np.zeros(len(state.numbers), dtype=bool)
    varies[list(state.varying)] = True
    for row in np.unique(matrix.rows[varies[matrix.channels]]).tolist():
        addends = [Tabulated((), matrix.bias[row, ...])] if matrix.bias[row] else []
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            if varies[channel := matrix.channels[entry]] or state.numbers[channel]:
                variables, table = state[channel]
                product = numbers.multiply(table, matrix.weights[entry, ...], matrix.whole)
                addends.append(Tabulated(variables, product).checked())
        result[row] = algebra.total(addends, MOST_ARGUMENTS + spare).map(numbers.finish)
    return result


def added(algebra: Algebra, first: State, others: Sequence[State]) -> State:
    """A residual sum."""
    if not others:
        return first
    numbers = algebra.calculator
    result = State(numbers.sum(first.numbers, np.array([other.numbers for other in others])), dict(first.varying))
    changed = {channel for other in others for channel in other.varying}
    changed.update(channel for channel in first.varying if any(other.numbers[channel] for other in others))
    for channel in sorted(changed):
        addends = [part[channel] for part in (first, *others) if channel in part.varying or part.numbers[channel]]
        result[channel] = algebra.total(addends, MOST_VARIABLES).map(numbers.finish) if addends[1:] else addends[0]
    return result


def network(algebra: Algebra, layer: SparseLayer, state: State) -> State:
    """As a whole where the state has few variables, and otherwise channel by channel, each over its own few."""
    numbers, variables = algebra.calculator, variables_of(list(state.varying.values()))
    cells = rows_of(variables[: MOST_VARIABLES + 1]) * max(len(state.numbers), len(layer.hidden.bias))
    sampled = any(isinstance(variable, LiteralCount) and variable.sampled for variable in variables)
    if len(variables) <= MOST_VARIABLES and cells <= MOST_CELLS and not sampled:
        return _tabulated(state, lambda x: numbers.sum(x, layer.output(np.maximum(layer.hidden(x), 0))[None]))
    # The two units of a step cancel only as tables over the same variables, so the output must not become a count where
    # the units did not. It is therefore allowed one variable more, for what the channel held before.
    units = linear(algebra, layer.hidden, state, spare=0)
    np.maximum(units.numbers, 0, out=units.numbers)
    for unit, value in list(units.varying.items()):
        units[unit] = value.map(lambda table: np.maximum(table, 0))
    return added(algebra, state, [linear(algebra, layer.output, units)])


def _tabulated(state: State, function: Callable[[Array], Array]) -> State:
    """`function` maps (channels, rows) to the same."""
    variables = tuple(variables_of(list(state.varying.values())))
    sizes = [variable.size for variable in variables]
    x = np.empty((len(state.numbers), *sizes), dtype=state.numbers.dtype)
    x.T[...] = state.numbers
    for channel, value in state.varying.items():
        x[channel] = value.over(variables)
    y = function(x.reshape(len(x), -1))
    varies = (y[:, 1:] != y[:, :1]).any(1)
    varying = {channel: Tabulated(variables, y[channel].reshape(sizes)) for channel in np.flatnonzero(varies).tolist()}
    return State(np.where(varies, 0, y[:, 0]), varying)
