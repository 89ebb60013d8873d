"""Works out the plans: what one step of the model does to a token, for all tokens that are alike.

A plan's *operands* are the token itself, the tokens that it attends to, and a patch that overwrites some channels
afterwards. Its inputs are their literals, in that order. It gives the token's next shape, and gates for its literals.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch

from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.engines.probes import HALF
from pausecomp.engines.replay import states
from pausecomp.engines.replay.budget import Budget
from pausecomp.engines.replay.calculator import Array
from pausecomp.engines.replay.counts import Samples
from pausecomp.engines.replay.gates import Function, GateList
from pausecomp.engines.replay.patches import Timing
from pausecomp.engines.replay.states import State, StateShape
from pausecomp.engines.replay.structure import Structure
from pausecomp.engines.replay.timelines import EMBEDDING, HEADER, Ints, Plans, grown, row_set
from pausecomp.engines.replay.values import Algebra, LiteralChoice, Tabulated

T = TypeVar("T", bound=Hashable)
Plan = list[int]  # the next shape; the count of gates; the function, size and arguments of each; the counted literals
TOKEN = 0  # until it is embedded, a token has this one channel, which holds its number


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


class HeadSource(NamedTuple):
    link: int
    shape: int
    operand: int  # 0 is the token itself; a token that several heads attend to is one operand


class _AfterAttention(NamedTuple):
    gates: GateList
    own: list[LiteralChoice]
    outputs: list[State]  # by head


class Planner:
    """Keeps its plans where the loop in `timelines` looks them up, for all histories of one structure and timing."""

    def __init__(self, structure: Structure, split: bool) -> None:
        self.structure, self._calculator = structure, structure.calculator
        self.timing = Timing(len(structure.layers), structure.depth, split)
        self.plans, self._used = Plans(row_set(64, 64), np.zeros(64, np.int64), np.zeros(64, np.int32)), 1
        self.room = HEADER + 3 * structure.most_sources  # the longest key or plan
        self.gates_made = 0  # by the latest history, which the next one is likely to match
        self.recipes: list[Ints] = []  # by function, for tapes
        self.shapes: Numbering[StateShape] = Numbering(StateShape())  # shape 0 is the patch that changes nothing
        self.functions: Numbering[Function] = Numbering()
        self.budget, self._samples = Budget(), Samples(allowed=isinstance(structure.calculator.arithmetic, Fixed))
        self._attended: dict[Hashable, _AfterAttention] = {}
        self._addend_tables: dict[Hashable, list[tuple[int, list[int], Array]] | None] = {}
        self._tests: dict[Hashable, Plan] = {}
        self._unpatched: dict[Hashable, Plan] = {}

    def learn(self, number: int) -> None:
        """Works out the plan of a key."""
        keys = self.plans.keys
        step, kind, patch, own, *rest = keys.items[keys.starts[number] : keys.starts[number + 1]].tolist()
        key = step, kind, own, tuple(map(HeadSource, rest[::3], rest[1::3], rest[2::3]))
        plan = None
        if self.timing.depth == self.timing.layers:  # in a loop, a token that changes its shape late wakes all others
            plan = self._unpatched.get(key) or self._settled(partial(self._work_out, *key, 0))
            self._unpatched[key] = plan
            plan = _held(plan, self.shapes.items[plan[0]], self.shapes.items[patch])
        plan = plan or self._settled(partial(self._work_out, *key, patch))
        self.plans = self.plans._replace(code=grown(self.plans.code, self._used + len(plan)))
        self.plans.code[self._used : self._used + len(plan)], self.plans.places[number] = plan, self._used
        self._used, self.room = self._used + len(plan), max(self.room, len(plan))

    def tests(self, kind: int, own: int, pairs: tuple[tuple[int, int], ...]) -> Plan:
        """A literal for each pair of rows of the readout: whether the first is above the second."""
        if (kind, own, pairs) not in self._tests:
            self._tests[kind, own, pairs] = self._settled(partial(self._comparing, kind, own, pairs))
        return self._tests[kind, own, pairs]

    def _settled(self, work_out: Callable[[], Plan]) -> Plan:
        """Works a plan out again until its counts are sampled closely enough."""
        plan = work_out()
        while self._samples.refine():
            self._attended.clear()
            self._addend_tables.clear()
            plan = work_out()
        return plan

    def _work_out(self, step: int, kind: int, own: int, sources: tuple[HeadSource, ...], patch: int) -> Plan:
        if step < 0:
            return self._embedding(kind, patch, own) if step == EMBEDDING else self._decoding(kind, own)
        split = self.timing.split
        return self._step(step >> split, not split or step % 2 == 1, kind, patch, own, sources)

    def _embedding(self, kind: int, patch: int, token: int) -> Plan:
        structure, shape = self.structure, self.shapes.items[token]
        algebra = self._algebra(GateList(shape.literals + self.shapes.items[patch].literals))
        variables, tokens = State(np.zeros(1, dtype=np.int64), {}).overlaid(shape, shape.choices(1))[TOKEN]
        table = self._calculator.finish(structure.embedding[tokens.ravel()] + structure.rows[kind])
        state = State(table[0].copy(), {})
        for channel in np.flatnonzero((table != table[0]).any(0)).tolist():
            state[channel] = Tabulated(variables, table[:, channel])
        return self._patched(algebra, state, patch)

    def _step(self, layer: int, network: bool, kind: int, patch: int, own: int, sources: Sequence[HeadSource]) -> Plan:
        """The attention of a stored layer to the sources, and then its `network`, unless that is a step of its own."""
        key = (layer, self.shapes.items[patch].literals, own, sources)
        attended = self._attended.get(key) or self._attended.setdefault(key, self._attend(*key))
        algebra = self._algebra(attended.gates.copy())
        state = State(self.structure.statics[kind], {}).overlaid(self.shapes.items[own], attended.own)
        state = states.added(algebra, state, attended.outputs)
        if network:
            state = states.network(algebra, self.structure.layers[layer], state)
        return self._patched(algebra, state, patch)

    def _decoding(self, kind: int, own: int) -> Plan:
        """The token that follows a final state."""
        algebra, logits = self._logits(kind, own)
        rows = [logits[row] for row in range(len(self.structure.embedding))]
        token = State(np.zeros(1, dtype=np.int64), {})
        token[TOKEN] = algebra.combine(lambda *tables: np.argmax(np.broadcast_arrays(*tables), axis=0), *rows)
        return self._plan(algebra.gates, *token.shape(algebra, np.ones(1, dtype=bool)))

    def _comparing(self, kind: int, own: int, pairs: tuple[tuple[int, int], ...]) -> Plan:
        algebra, logits = self._logits(kind, own)
        half = Tabulated((), np.array(self._calculator.half))
        literals = [
            algebra.literal(algebra.combine(np.greater, logits[row], half if other == HALF else logits[other]))
            for row, other in pairs
        ]
        return self._plan(algebra.gates, StateShape(), literals)

    def _algebra(self, gates: GateList) -> Algebra:
        return Algebra(self._calculator, gates, self._samples, self.budget.for_plan())

    def _logits(self, kind: int, own: int) -> tuple[Algebra, State]:
        shape = self.shapes.items[own]
        algebra = self._algebra(GateList(shape.literals))
        state = State(self.structure.statics[kind], {}).overlaid(shape, shape.choices(1))
        return algebra, states.linear(algebra, self.structure.readout, state)

    def _attend(self, layer: int, patch_literals: int, own: int, sources: Sequence[HeadSource]) -> _AfterAttention:
        shapes, numbers = self.shapes.items, self._calculator
        operands, inputs = [shapes[own].choices(1)], shapes[own].literals
        by_head = defaultdict(list)
        for source in sources:
            by_head[self.structure.links[source.link].head].append(source)
            if source.operand == len(operands):
                operands.append(shapes[source.shape].choices(1 + inputs))
                inputs += shapes[source.shape].literals
        algebra, outputs = self._algebra(GateList(inputs + patch_literals)), []
        for heard in by_head.values():
            weights = _weights(numbers.arithmetic, tuple(self.structure.links[source.link].score for source in heard))
            addends = defaultdict(list)
            for source, weight in zip(heard, weights, strict=True):
                for channel, value in self._shared_addends(algebra, layer, source, weight, operands[source.operand]):
                    addends[channel].append(value)
            output, weight_sum = State(np.zeros(self.structure.width, dtype=numbers.dtype), {}), sum(weights)
            for channel, values in addends.items():
                variables, total = algebra.total(values, tabulated=1)
                output[channel] = Tabulated(variables, numbers.conclude(total, weight_sum)).checked()
            outputs.append(output)
        return _AfterAttention(algebra.gates, operands[0], outputs)

    def _shared_addends(
        self, algebra: Algebra, layer: int, source: HeadSource, weight: Any, choices: list[LiteralChoice]
    ) -> list[tuple[int, Tabulated]]:
        """Addends that need no gates are tables over a source's choices, so they serve all sources that are alike."""
        key = source.link, source.shape, weight
        if key not in self._addend_tables:
            shape = self.shapes.items[source.shape]
            own = shape.choices(1)
            found = self._addends(self._algebra(GateList(shape.literals)), layer, source, weight, own)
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
        link, numbers = self.structure.links[source.link], self._calculator
        state = State(link.static, {}).overlaid(self.shapes.items[source.shape], choices)
        values = states.linear(algebra, self.structure.layers[layer].values[link.head], state)
        addends = []
        for channel in (*np.flatnonzero(values.numbers).tolist(), *values.varying):
            addend = values[channel].map(partial(numbers.multiply, b=np.array(weight, dtype=numbers.dtype)))
            if addend.table.any():
                addends.append((channel, addend))
        return addends

    def _patched(self, algebra: Algebra, state: State, patch: int) -> Plan:
        shape = self.shapes.items[patch]
        state = state.overlaid(shape, shape.choices(1 + algebra.gates.inputs - shape.literals)) if patch else state
        return self._plan(algebra.gates, *state.shape(algebra, self.structure.dynamic))

    def _plan(self, gates: GateList, shape: StateShape, literals: list[int]) -> Plan:
        """Keeps the gates that the literals need."""
        if self._samples.too_wide:  # it will be worked out again, and every tape would pay for its functions
            return []
        needed = {literal | 1 for literal in literals}
        for (_, arguments), literal in reversed(gates.literals.items()):
            if literal | 1 in needed:
                needed.update(argument | 1 for argument in arguments)
        moved, code = dict[int, int](), list[int]()
        for (function, arguments), literal in gates.literals.items():
            if literal | 1 in needed:
                code += [self.functions.number(function), len(arguments), *(moved.get(x, x) for x in arguments)]
                new = 2 * (1 + gates.inputs) + len(moved)
                moved[literal], moved[literal + 1] = new, new + 1
        return [self.shapes.number(shape), len(moved) // 2, *code, len(literals), *(moved.get(x, x) for x in literals)]


def _held(plan: Plan, shape: StateShape, patch: StateShape) -> Plan | None:
    """The plan with a patch applied, if that only holds some choices of its `shape` in one of their states.

    Their literals become constants and the shape stays as it is, so the steps that follow need no new plans.
    """
    values, first = dict(patch.constants), len(plan) - shape.literals
    choice_of = {channel: choice for channel, choice, _ in shape.varying if channel in values}
    if patch.varying or len(choice_of) < len(values):
        return None
    plan = list(plan)
    for choice in set(choice_of.values()):
        tables = [(values.get(channel), table) for channel, other, table in shape.varying if other == choice]
        state, *others = {table.index(value) if value in table else None for value, table in tables}
        if state is None or others:
            return None
        start, stop = (first + offset for offset in shape.offsets[choice : choice + 2])
        plan[start:stop] = [int(k + 1 == state) for k in range(stop - start)]
    return plan


@lru_cache(maxsize=1 << 10)
def _weights(arithmetic: Arithmetic, scores: tuple[Any, ...]) -> list[Any]:
    held = torch.tensor(scores, dtype=torch.int64 if isinstance(arithmetic, Fixed) else arithmetic.dtype, device="cpu")
    return arithmetic.weigh(held, torch.tensor(True, device="cpu")).tolist()
