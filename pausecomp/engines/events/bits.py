"""The machine on a real batch: a mask is an integer with one bit for each input."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.engines.events import partition
from pausecomp.engines.events.machine import NO_PLAN, Machine, Plan
from pausecomp.engines.events.structure import Structure
from pausecomp.engines.events.tables import Table
from pausecomp.engines.probes import Edit, Probe

PLANNED = 5  # the most varying operands whose truth table is worked out
MASK_BITS = 1 << 32  # a bound on positions × batch, and so on memory


def batch_size(structure: Structure) -> int:
    # A wide sum can split a batch into as many parts as it has inputs, at a cost quadratic in the batch.
    most = 1 << 16 if max(step.widest for step in structure.steps) <= 10 else 1 << 12
    return max(64, min(most, MASK_BITS // len(structure.classes)))


def run(structure: Structure, tokens: Tensor, probes: Sequence[Probe], edits: Sequence[Edit]) -> list[Tensor]:
    machine = BitMachine(structure, tokens.cpu().numpy())
    waiting: dict[tuple[int, str], list[int]] = {}
    for number, probe in enumerate(probes):
        waiting.setdefault((probe.layer, probe.stage), []).append(number)
    results = {}
    for layer, stage in machine.run():
        for edit in edits:
            if layer in edit.layers and stage == edit.stage:
                machine.edit(edit)
        for number in waiting.pop((layer, stage), ()):
            results[number] = machine.record(probes[number])
        if not waiting:
            break
    return [results[number] for number in range(len(probes))]


class BitMachine(Machine):
    def __init__(self, structure: Structure, tokens: NDArray[np.integer]) -> None:
        self.lanes = len(tokens)
        by_position = np.ascontiguousarray(tokens.T)
        masks = {token: _pack(by_position == token) for token in range(len(structure.transformer.tokens))}
        given = ({token: masks[token][position] for token in masks} for position in range(len(by_position)))
        super().__init__(structure, (1 << self.lanes) - 1, given)

    def holds_first(self, mask: int) -> bool:
        return bool(mask & 1)

    def plan(self, table: Table, kind: int, palettes: list[tuple[int, ...]]) -> Plan:
        """Evaluates the token on a made-up batch that has every combination of its operands' states."""
        varying = tuple(operand for operand, palette in enumerate(palettes) if len(palette) == 2)
        if len(varying) > PLANNED:
            return NO_PLAN
        masks = {operand: (_variable(index, len(varying)),) for index, operand in enumerate(varying)}
        rows = [(palette, masks.get(operand, ())) for operand, palette in enumerate(palettes)]
        states = partition.evaluate(table, kind, rows, (1 << (1 << len(varying))) - 1)
        if len(states) > 2:
            return NO_PLAN
        palette, truth_table = self._stored(states)
        return palette, _rule(truth_table, varying)

    def edit(self, edit: Edit) -> None:
        states = self.structure.states
        for slot, position in enumerate(self._positions(edit.positions)):
            values = edit.value[:, slot % edit.value.shape[1]].cpu().expand(self.lanes)
            distinct = values.unique()
            by_value = dict(zip(distinct.tolist(), _pack((values == distinct[:, None]).numpy()), strict=True))
            cases = partition.refine(partition.parts(self.row(position), self.everything), by_value, lambda *case: case)
            x = states.vectors([state for state, _ in cases])
            x[:, edit.channel] = x.new_tensor([value for _, value in cases])
            self.overwrite(position, partition.merge(zip(states.intern(x), cases.values(), strict=True)))

    def record(self, probe: Probe) -> Tensor:
        positions = self._positions(probe.positions)
        rows = [self.row(position) for position in positions]

        def values(slots: Sequence[int], rank: int) -> Tensor:
            x = self.structure.vectors([positions[slot] for slot in slots], [rows[slot][0][rank] for slot in slots])
            return probe.of(x[:, None].to(self.structure.device)).cpu()

        slots = list(range(len(rows)))
        result = values(slots, 0).repeat(1, self.lanes, 1)
        for rank in range(1, max((len(palette) for palette, _ in rows), default=0)):
            slots = [slot for slot in slots if len(rows[slot][0]) > rank]
            chosen = torch.from_numpy(_unpack([rows[slot][1][rank - 1] for slot in slots], self.lanes))
            result[slots] = torch.where(chosen[..., None], values(slots, rank), result[slots])
        return result.transpose(0, 1)

    def _positions(self, positions: Tensor | None) -> Sequence[int]:
        return range(len(self.structure.classes)) if positions is None else positions.tolist()


def _pack(rows: NDArray[np.bool_]) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(rows, axis=1, bitorder="little")]


def _unpack(masks: list[int], lanes: int) -> NDArray[np.bool_]:
    data = np.frombuffer(b"".join([mask.to_bytes((lanes + 7) // 8, "little") for mask in masks]), dtype=np.uint8)
    return np.unpackbits(data.reshape(len(masks), -1), axis=1, count=lanes, bitorder="little").view(bool)


@cache
def _variable(index: int, count: int) -> int:
    """The truth table of one variable among `count`."""
    return sum(1 << row for row in range(1 << count) if row >> index & 1)


@cache
def _rule(truth_table: int, operands: tuple[int, ...]) -> int | Callable[[Sequence[int]], int] | None:
    """The function with this truth table, which is 0 in row 0, as an XOR of ANDs."""
    for index in range(len(operands)):
        truth_table ^= (truth_table << (1 << index)) & _variable(index, len(operands))
    terms = [
        [operand for index, operand in enumerate(operands) if row >> index & 1]
        for row in range(1 << len(operands))
        if truth_table >> row & 1
    ]
    if sum(map(len, terms)) <= 1:
        return terms[0][0] if terms else None
    split = [(first, rest) for first, *rest in terms]

    def rule(masks: Sequence[int]) -> int:
        result = 0
        for first, rest in split:
            term = masks[first]
            for operand in rest:
                term &= masks[operand]
            result = result ^ term if result else term
        return result

    return rule
