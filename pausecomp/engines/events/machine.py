"""Runs the layers, evaluating a token only when it or one of its sources has changed since that layer last ran.

Each step keeps its latest output for every token, as a palette number and a mask: 0 for one state, the inputs in the
second state for two, and a tuple of masks for more. What a mask is, and how masks combine, is up to a subclass: bits
for the sparse engine, and circuit nodes for the decompiler.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pausecomp.basics.progress import progress_bar
from pausecomp.engines.events import partition
from pausecomp.engines.events.partition import Mask, Row
from pausecomp.engines.events.structure import Structure
from pausecomp.engines.events.tables import Table

Plan = tuple[int, int | Callable[[Sequence[Mask]], Mask] | None]
"""A token's next palette, and its next mask: that of the operand with this number, a function of the operands' masks,
or None for a single state. It depends only on the token's kind and on the operands' palettes."""

NO_PLAN: Plan = (-1, None)


class Machine(ABC):
    def __init__(self, structure: Structure, everything: Mask, tokens: Iterable[dict[int, Mask]]) -> None:
        """`tokens` gives, for each of the first positions, the mask of every token number. Pauses follow."""
        self.structure, self.everything = structure, everything
        self.palettes = structure.states.palettes
        paused = structure.initial[:, structure.transformer.pause].tolist()
        start = np.array([self.palettes.number((state,)) for state in paused], dtype=object)[structure.classes].tolist()
        length, steps = len(start), len(structure.steps)
        # The embedding stands in for the last step's output, which the first step reads.
        self._palette_of = [[-1] * length for _ in range(steps - 1)] + [start]
        self._mask_of: list[list[Mask]] = [[0] * length for _ in range(steps)]
        self._due: list[set[int] | None] = [None] * steps  # None is every token
        self._plans: list[dict[tuple[int, ...], Plan]] = [{} for _ in range(steps)]
        self._at = steps - 1
        for position, masks in enumerate(tokens):
            initial = structure.initial[structure.classes[position]].tolist()
            self.overwrite(position, partition.merge((initial[token], mask) for token, mask in masks.items()))

    @abstractmethod
    def holds_first(self, mask: Mask) -> bool:
        """Whether a mask holds one fixed input. Its state comes first in a palette, so equal rows look equal."""

    @abstractmethod
    def plan(self, table: Table, kind: int, palettes: list[tuple[int, ...]]) -> Plan:
        """A shortcut for operands with at most two states each, or `NO_PLAN`."""

    def evaluate(self, table: Table, kind: int, rows: list[Row]) -> dict[int, Mask]:
        return partition.evaluate(table, kind, rows, self.everything)

    def row(self, position: int) -> Row:
        """A token's state after the latest step."""
        return self._row(self._palette_of[self._at][position], self._mask_of[self._at][position])

    def overwrite(self, position: int, states: dict[int, Mask]) -> None:
        """Replace a token's state after the latest step."""
        self._palette_of[self._at][position], self._mask_of[self._at][position] = self._stored(states)
        if (due := self._due[self._at]) is not None:
            due.add(position)
        self._announce([position])

    def run(self) -> Iterator[tuple[int, str]]:
        """Yields each (layer, stage) as it is reached."""
        transformer = self.structure.transformer
        stages = ("attention", "output") if len(self.structure.steps) > len(transformer.layers) else ("output",)
        yield 0, "output"
        with progress_bar("running", "layer", transformer.depth) as advance:
            for layer in range(1, transformer.depth + 1):
                for stage in stages:
                    self._advance()
                    yield layer, stage
                advance(1)

    def _advance(self) -> None:
        palette_in, mask_in = self._palette_of[self._at], self._mask_of[self._at]
        at = self._at = (self._at + 1) % len(self._due)
        palette_out, mask_out = self._palette_of[at], self._mask_of[at]
        step, plans, due = self.structure.steps[at], self._plans[at], self._due[at]
        kinds, only_source, sources, starts = step.kinds, step.only_source, step.sources, step.source_starts
        self._due[at], changed = set(), []
        operands: Sequence[int]
        # From the end, because with a single step the input and the output are the same lists.
        for token in range(len(kinds) - 1, -1, -1) if due is None else sorted(due, reverse=True):
            source = only_source[token]
            if source >= 0:
                operands = token, source
                key: tuple[int, ...] = kinds[token], palette_in[token], palette_in[source]
            else:
                operands = token, *sources[starts[token] : starts[token + 1]]
                key = kinds[token], *map(palette_in.__getitem__, operands)
            palette, rule = plans.get(key) or self._new_plan(key)
            if rule is None:
                mask = 0
                if palette < 0:
                    rows = [self._row(palette_in[operand], mask_in[operand]) for operand in operands]
                    palette, mask = self._stored(self.evaluate(step.table, key[0], rows))
            elif isinstance(rule, int):
                mask = mask_in[operands[rule]]
            elif not (mask := rule([mask_in[operand] for operand in operands])):
                palette = self.palettes.number(self.palettes.items[palette][:1])
            if palette != palette_out[token] or mask != mask_out[token]:
                palette_out[token], mask_out[token] = palette, mask
                changed.append(token)
        self._announce(changed)

    def _announce(self, changed: list[int]) -> None:
        following = (self._at + 1) % len(self._due)
        if (due := self._due[following]) is not None:
            readers, starts = self.structure.steps[following].readers, self.structure.steps[following].reader_starts
            due.update(changed)
            for token in changed:
                start, end = starts[token], starts[token + 1]
                if start < end:
                    due.update(readers[start:end])

    def _new_plan(self, key: tuple[int, ...]) -> Plan:
        palettes = [self.palettes.items[number] for number in key[1:]]
        simple = all(len(palette) <= 2 for palette in palettes)
        plan = self.plan(self.structure.steps[self._at].table, key[0], palettes) if simple else NO_PLAN
        if len(key) <= 16:  # longer keys seldom come again, and would fill the memory
            self._plans[self._at][key] = plan
        return plan

    def _row(self, number: int, mask: Mask) -> Row:
        palette = self.palettes.items[number]
        return palette, mask if len(palette) > 2 else (mask,) * (len(palette) - 1)

    def _stored(self, states: dict[int, Mask]) -> tuple[int, Mask]:
        palette = tuple(sorted(states, key=lambda state: (not self.holds_first(states[state]), state)))
        masks = tuple([states[state] for state in palette[1:]])
        if len(masks) > 1:
            return self.palettes.number(palette), masks
        return self.palettes.number(palette), masks[0] if masks else 0
