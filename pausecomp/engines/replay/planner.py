"""Works out, once for each kind of token and each combination of its operands' shapes, what a step does to it.

The operands are the token itself, the tokens that it attends to, and a patch that overwrites some channels afterwards.
A *plan* gives the next shape, and the gates that make its literals from the operands' literals, in that order.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.engines.probes import HALF
from pausecomp.engines.replay import states
from pausecomp.engines.replay.budget import Budget
from pausecomp.engines.replay.gates import Function, Sketch
from pausecomp.engines.replay.numbers import Numbers
from pausecomp.engines.replay.states import State, StateShape
from pausecomp.engines.replay.structure import Structure
from pausecomp.engines.replay.values import Algebra, LiteralChoice, Tabulated

T = TypeVar("T", bound=Hashable)
TOKEN = 0  # the one channel of the shape of a token that is yet to be embedded


class Numbering(Generic[T]):
    """Numbers distinct items from 0."""

    def __init__(self, *first: T) -> None:
        self.items = list(first)
        self._numbers = {item: number for number, item in enumerate(first)}

    def number(self, item: T) -> int:
        number = self._numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Plan(NamedTuple):
    shape: int
    gates: list[tuple[int, list[int]]]  # each one's function and arguments
    literals: list[int]

    def flat(self) -> list[int]:
        """As `timelines.carry_out` reads it."""
        gates = [number for function, arguments in self.gates for number in (function, len(arguments), *arguments)]
        return [self.shape, len(self.gates), *gates, len(self.literals), *self.literals]


class HeadSource(NamedTuple):
    link: int
    shape: int
    operand: int  # 0 is the token itself; a token that several heads attend to is one operand


class _AfterAttention(NamedTuple):
    sketch: Sketch
    own: list[LiteralChoice]
    outputs: list[State]  # by head


class StepPlanner:
    """StateShape 0 is the patch that changes nothing."""

    def __init__(self, structure: Structure) -> None:
        self._structure, self._numbers = structure, structure.calculator
        self.shapes: Numbering[StateShape] = Numbering(StateShape())
        self.functions: Numbering[Function] = Numbering()
        self.budget = Budget()
        self._attended: dict[Hashable, _AfterAttention] = {}
        self._addend_tables: dict[Hashable, list[tuple[int, list[int], Numbers]] | None] = {}
        self._tests: dict[Hashable, Plan] = {}

    def embedding(self, kind: int, patch: int, token: int) -> Plan:
        structure, shape = self._structure, self.shapes.items[token]
        algebra = self._algebra(Sketch(shape.literals + self.shapes.items[patch].literals))
        variables, tokens = State(np.zeros(1, dtype=np.int64), {}).overlaid(shape, shape.choices(1))[TOKEN]
        table = self._numbers.finish(structure.embedding[tokens.ravel()] + structure.rows[kind])
        state = State(table[0].copy(), {})
        for channel in np.flatnonzero((table != table[0]).any(0)).tolist():
            state[channel] = Tabulated(variables, table[:, channel])
        return self._patched(algebra, state, patch)

    def step(self, layer: int, computes: bool, kind: int, patch: int, own: int, sources: Sequence[HeadSource]) -> Plan:
        """The attention of a stored layer to the sources, and if it `computes`, its network."""
        key = (layer, self.shapes.items[patch].literals, own, tuple(sources))
        attended = self._attended.get(key) or self._attended.setdefault(key, self._attend(*key))
        algebra = self._algebra(attended.sketch.copy())
        state = State(self._structure.statics[kind], {}).overlaid(self.shapes.items[own], attended.own)
        state = states.added(algebra, state, attended.outputs)
        if computes:
            state = states.network(algebra, self._structure.layers[layer], state)
        return self._patched(algebra, state, patch)

    def decoding(self, kind: int, own: int) -> Plan:
        """The token that follows a final state."""
        algebra, logits = self._logits(kind, own)
        rows = [logits[row] for row in range(len(self._structure.embedding))]
        token = State(np.zeros(1, dtype=np.int64), {})
        token[TOKEN] = algebra.combine(lambda *tables: np.argmax(np.broadcast_arrays(*tables), axis=0), *rows)
        return self._plan(algebra.sketch, *token.shape(algebra, np.ones(1, dtype=bool)))

    def tests(self, kind: int, own: int, pairs: tuple[tuple[int, int], ...]) -> Plan:
        """A literal for each pair of rows of the readout: whether the first is above the second."""
        if (kind, own, pairs) not in self._tests:
            algebra, logits = self._logits(kind, own)
            half = Tabulated((), np.array(self._numbers.half))
            literals = [
                algebra.literal(algebra.combine(np.greater, logits[row], half if other == HALF else logits[other]))
                for row, other in pairs
            ]
            self._tests[kind, own, pairs] = self._plan(algebra.sketch, StateShape(), literals)
        return self._tests[kind, own, pairs]

    def _algebra(self, sketch: Sketch) -> Algebra:
        return Algebra(self._numbers, sketch, self.budget.for_plan())

    def _logits(self, kind: int, own: int) -> tuple[Algebra, State]:
        shape = self.shapes.items[own]
        algebra = self._algebra(Sketch(shape.literals))
        state = State(self._structure.statics[kind], {}).overlaid(shape, shape.choices(1))
        return algebra, states.linear(algebra, self._structure.readout, state)

    def _attend(self, layer: int, patch_literals: int, own: int, sources: Sequence[HeadSource]) -> _AfterAttention:
        shapes, numbers = self.shapes.items, self._numbers
        operands, inputs = [shapes[own].choices(1)], shapes[own].literals
        by_head = defaultdict(list)
        for source in sources:
            by_head[self._structure.links[source.link].head].append(source)
            if source.operand == len(operands):
                operands.append(shapes[source.shape].choices(1 + inputs))
                inputs += shapes[source.shape].literals
        algebra, outputs = self._algebra(Sketch(inputs + patch_literals)), []
        for heard in by_head.values():
            weights = _weights(numbers.arithmetic, tuple(self._structure.links[source.link].score for source in heard))
            addends = defaultdict(list)
            for source, weight in zip(heard, weights, strict=True):
                for channel, value in self._known_addends(algebra, layer, source, weight, operands[source.operand]):
                    addends[channel].append(value)
            output, weight_sum = State(np.zeros(self._structure.width, dtype=numbers.dtype), {}), sum(weights)
            for channel, values in addends.items():
                variables, total = algebra.total(values, tabulated=1)
                output[channel] = Tabulated(variables, numbers.conclude(total, weight_sum))
            outputs.append(output)
        return _AfterAttention(algebra.sketch, operands[0], outputs)

    def _known_addends(
        self, algebra: Algebra, layer: int, source: HeadSource, weight: Any, choices: list[LiteralChoice]
    ) -> list[tuple[int, Tabulated]]:
        """`_addends`, worked out once for all sources that are alike, if they are tables over its choices alone."""
        key = source.link, source.shape, weight
        if key not in self._addend_tables:
            shape = self.shapes.items[source.shape]
            own = shape.choices(1)
            found = self._addends(self._algebra(Sketch(shape.literals)), layer, source, weight, own)
            place: dict[object, int] = {choice: k for k, choice in enumerate(own)}
            self._addend_tables[key] = (
                [(channel, [place[v] for v in value.variables], value.table) for channel, value in found]
                if all(variable in place for _, value in found for variable in value.variables)
                else None
            )
        if (tables := self._addend_tables[key]) is None:
            return self._addends(algebra, layer, source, weight, choices)
        return [(channel, Tabulated(tuple(choices[k] for k in which), table)) for channel, which, table in tables]

    def _addends(
        self, algebra: Algebra, layer: int, source: HeadSource, weight: Any, choices: list[LiteralChoice]
    ) -> list[tuple[int, Tabulated]]:
        """What a source adds to a head's sum: each channel with its addend."""
        link, numbers = self._structure.links[source.link], self._numbers
        state = State(link.static, {}).overlaid(self.shapes.items[source.shape], choices)
        values = states.linear(algebra, self._structure.layers[layer].values[link.head], state)
        addends = []
        for channel in (*np.flatnonzero(values.numbers).tolist(), *values.varying):
            variables, table = values[channel]
            if (table := np.asarray(numbers.multiply(table, np.array(weight, dtype=numbers.dtype)))).any():
                addends.append((channel, Tabulated(variables, table)))
        return addends

    def _patched(self, algebra: Algebra, state: State, patch: int) -> Plan:
        shape = self.shapes.items[patch]
        state = state.overlaid(shape, shape.choices(1 + algebra.sketch.inputs - shape.literals)) if patch else state
        return self._plan(algebra.sketch, *state.shape(algebra, self._structure.dynamic))

    def _plan(self, sketch: Sketch, shape: StateShape, literals: list[int]) -> Plan:
        """Keeps the gates that the literals need."""
        needed = {literal | 1 for literal in literals}
        for (_, arguments), literal in reversed(sketch.gates.items()):
            if literal | 1 in needed:
                needed.update(argument | 1 for argument in arguments)
        moved: dict[int, int] = {}
        gates: list[tuple[int, list[int]]] = []
        for (function, arguments), literal in sketch.gates.items():
            if literal | 1 in needed:
                new = 2 * (1 + sketch.inputs + len(gates))
                gates.append((self.functions.number(function), [moved.get(x, x) for x in arguments]))
                moved[literal], moved[literal + 1] = new, new + 1
        return Plan(self.shapes.number(shape), gates, [moved.get(literal, literal) for literal in literals])


@lru_cache(maxsize=1 << 10)
def _weights(arithmetic: Arithmetic, scores: tuple[Any, ...]) -> list[Any]:
    held = torch.tensor(scores, dtype=torch.int64 if isinstance(arithmetic, Fixed) else arithmetic.dtype, device="cpu")
    return arithmetic.weigh(held, torch.tensor(True, device="cpu")).tolist()
