"""One layer's heads, applied to a finite set of states: which outputs can each state receive?

The outputs that a state can receive together form a *cell*. Cells are the leaves of a tree that fixes one variable
after another, and a branch is cut as soon as no counts can satisfy it.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.limits import checkpoint
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Head, Layer
from pausecomp.decompiler.program.region import Region
from pausecomp.decompiler.program.variables import Array, Earlier, Mean, Sees, Target, Variable

Cell = tuple[int, ...]


@dataclass(frozen=True)
class States:
    """The residual vectors that may occur, each with the remainder of its position modulo `period`.

    The remainders only serve to rule cells out. The last row is that of BOS, which sees nothing but itself.
    """

    vectors: Tensor  # (states + 1, width)
    remainders: Tensor  # (states + 1,)
    period: int


@dataclass(frozen=True)
class Role:
    """What attention holds for the states that ask the same queries and have the same key themselves."""

    variables: list[Variable]
    region: Region

    def cells(self) -> Iterator[Cell | None]:
        """Every cell that may be reached, and None for each dead end, which is work all the same."""
        stack: list[Iterator[tuple[Cell, Region | None]]] = [iter([((), self.region)])]
        while stack:
            checkpoint()
            branch = next(stack[-1], None)
            if branch is None:
                stack.pop()
                continue
            cell, region = branch
            if region is None:
                yield None
            elif len(cell) == len(self.variables):
                yield cell
            else:
                stack.append(self._branches(cell, region))

    def estimate(self, chance: random.Random, enough: int) -> int:
        """Knuth's estimate of the leaves, from one random path. It stops at `enough`."""
        leaves = 1
        region: Region | None = self.region
        for variable in self.variables:
            if region is None or leaves >= enough:
                break
            span = variable.span(region)
            leaves *= span.stop - span.start
            region = variable.narrow(region, chance.randrange(span.start, span.stop), span)
        return leaves

    def _branches(self, cell: Cell, region: Region) -> Iterator[tuple[Cell, Region | None]]:
        variable, last = self.variables[len(cell)], len(cell) + 1 == len(self.variables)
        span = variable.span(region)
        for value in span:
            yield (*cell, value), region if last else variable.narrow(region, value, span)


@dataclass(frozen=True)
class _Projected:
    """A head's queries, keys and values, with a row for each state and a last one for BOS."""

    offset: int | None
    queries: Tensor
    keys: Tensor
    values: Tensor


class Attention:
    """Outputs in channels that are not `live` are taken to be 0."""

    def __init__(self, fixed: Fixed, layer: Layer, states: States, live: Tensor) -> None:
        self._fixed, self._states, self._width = fixed, states, len(live)
        projected = (_project(fixed, head, states.vectors, live) for head in layer.each_head())
        self._heads = [head for head in projected if head.values.any()]
        distant = [head for head in self._heads if head.offset != 0]
        offered = [part for head in distant for part in (head.keys, head.values)]
        own = [part for head in distant if head.offset is None for part in (head.keys, head.values)]
        self.keys = self._alike(offered)  # the states that have each key
        self.roles = self._alike([*own, *(head.queries for head in distant)])  # and each role
        self._key_rows = torch.tensor([*(members[0] for members in self.keys), len(states.vectors) - 1])
        self._key_remainders = states.remainders[self._key_rows].numpy()
        self._key_of = {state: key for key, members in enumerate(self.keys) for state in members}
        self._targets = {
            number: _targets(fixed, number, head.values)
            for number, head in enumerate(self._heads)
            if head.offset is None
        }

    @property
    def numbers(self) -> int:
        """At most how many numbers the variables of all roles hold."""
        return len(self.roles) * len(self.keys) * len(self._heads) * (self._width + 1)

    def role(self, state: int) -> Role:
        checkpoint()
        variables: list[Variable] = [*self._earlier(state)]
        forms: list[Array] = []
        own = self._key_of[state]
        for number, targets in self._targets.items():
            e, addends = self._weigh(self._heads[number], state)
            attended = self._fixed.divide(addends, e[:, None])[e > 0]
            if not len(attended):
                continue
            z, needs = len(forms), None
            forms.append(e.numpy())
            if not (e[own] or e[-1]):
                needs = len(variables)
                variables.append(Sees(z, forms[z]))
            for target in targets:
                forms.append(addends[:, target.channels[0]].numpy())
                bounds = [int(end) for end in attended[:, target.channels[0]].aminmax()]  # a mean lies between them
                variables.append(Mean(self._fixed, {len(forms) - 1: forms[-1], z: forms[z]}, bounds, target, needs))
        return Role(variables, self._region(forms, own))

    def _region(self, forms: list[Array], own: int) -> Region:
        """BOS has occurred exactly once, the query's own key at least once, and the remainders have come in turn."""
        remainders, later = self._key_remainders, range(1, self._states.period if forms else 1)
        leads = [(remainders == 0).astype(np.int64) - (remainders == remainder) for remainder in later]
        table = np.array([*forms, *leads], np.int64).reshape(-1, len(remainders)).T
        region: Region | None = Region.of(table[-1].astype(object) + table[own].astype(object), table[:-1])
        for form, remainder in enumerate(later, start=len(forms)):
            for sign in (1, -1):
                region = region and region.require({form: sign}, -sign * int(remainder > remainders[own]))
        assert region is not None, "every remainder has a state"
        return region.keeping(len(forms))

    def outputs(self, states: list[int], role: Role, cells: list[Cell]) -> Tensor:
        """What the heads give to each of these states in each cell: (states, cells, heads, width)."""
        shared = np.zeros((len(cells), len(self._heads), self._width), np.int64)
        for variable, column in zip(role.variables, np.array(cells, np.int64).T, strict=True):
            variable.write(column, shared)
        outputs = torch.from_numpy(shared).repeat(len(states), 1, 1, 1)
        for number, head in enumerate(self._heads):
            if head.offset == 0:
                queries, keys, values = (part[states, None] for part in (head.queries, head.keys, head.values))
                outputs[:, :, number] = self._fixed.attend(
                    self._fixed.linear(queries, keys), torch.tensor(True), values
                )
        return outputs

    def _earlier(self, state: int) -> Iterator[Earlier]:
        """Heads with the same offset see the same key, so they share a variable."""
        outputs: dict[int, dict[int, Tensor]] = defaultdict(dict)
        for number, head in enumerate(self._heads):
            if head.offset:
                e, addends = self._weigh(head, state)
                outputs[head.offset][number] = self._fixed.divide(addends, e[:, None])
        for offset, heads in outputs.items():
            there = (int(self._states.remainders[state]) - offset) % self._states.period
            given = torch.stack(list(heads.values()), dim=1).numpy()
            yield Earlier(offset, list(heads), given, self._key_remainders == there)

    def _weigh(self, head: _Projected, state: int) -> tuple[Tensor, Tensor]:
        """For each key and BOS, e and round(e × value): (keys + 1,) and (keys + 1, width)."""
        e = self._fixed.exp(self._fixed.linear(head.queries[state, None], head.keys[self._key_rows]))[0]
        return e, self._fixed.multiply(e[:, None], head.values[self._key_rows])

    def _alike(self, parts: list[Tensor]) -> list[list[int]]:
        """The states, grouped by their remainders and their rows in all the parts."""
        groups = defaultdict(list)
        rows = torch.cat([self._states.remainders[:, None], *parts], dim=1)
        for state, row in enumerate(rows[:-1].tolist()):
            groups[tuple(row)].append(state)
        return list(groups.values())


def _project(fixed: Fixed, head: Head, states: Tensor, live: Tensor) -> _Projected:
    queries, keys, values = (fixed.linear(states, weight) for weight in (head.query, head.key, head.value))
    scoring = queries.any(0) & keys.any(0)
    return _Projected(head.offset, queries * scoring, keys * scoring, values * live)


def _targets(fixed: Fixed, head: int, values: Tensor) -> list[Target]:
    """Equal columns of values give equal outputs, and opposite ones opposite outputs, except under floor."""
    targets: dict[tuple[int, ...], Target] = {}
    for channel, column in enumerate(values.T.tolist()):
        if any(column):
            opposite = tuple(-value for value in column)
            sign = -1 if fixed.rounding != "floor" and opposite in targets else 1
            target = targets.setdefault(opposite if sign < 0 else tuple(column), Target(head, [], []))
            target.channels.append(channel)
            target.signs.append(sign)
    return list(targets.values())
