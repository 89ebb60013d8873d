"""Gives each Boolean a pair of channels, and each level a block.

Pair p is the channels 2p, which is 1 where its bit holds and otherwise 0, and 2p + 1, which holds the opposite. So a
conjunction only has to see that no opposite is 1, whatever its size. Heads write to channels after the pairs.
"""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from pausecomp.lowering.program.constant.cases import Addend, Flag
from pausecomp.lowering.program.layout import ONE, Reads, combine
from pausecomp.lowering.program.normal import Bit, Count, Form, Guards, Literal, Lookup, Shift, Threshold
from pausecomp.lowering.program.translate import Translation
from pausecomp.models.signals import FORCE_RANGE, Site

START = 1  # the pair that marks BOS
AT_BOS, AFTER_BOS = 2 * START, 2 * START + 1


@dataclass(frozen=True)
class Sign:
    """The channel `below` is set to [z < 0] and its partner to [z ≥ 0], for z = reads + bias.

    If `attended`, z is the rounded mean of `reads`; with an `offset` too, it is `reads` that far back, plus the bias.
    """

    below: int
    reads: Reads
    bias: int = 0
    attended: bool = False
    offset: int | None = None


@dataclass
class Block:
    signs: list[Sign] = field(default_factory=list)
    sums: dict[int, Reads] = field(default_factory=dict)  # by the channel of each `Addend`
    cleared: list[int] = field(default_factory=list)  # pairs that held something else


class ConstantLayout:
    reserved: ClassVar[Mapping[int, str]] = {ONE: "one", START: "bos"}
    signed: ClassVar[bool] = False

    def __init__(self, translation: Translation) -> None:
        self.bits = {translation.booleans.true.bit: ONE, translation.booleans.bos.bit: START}
        self.pairs = len(self.bits)
        self.blocks: list[Block] = []
        self._place(*_schedule(translation))
        self.embedded = {pair: bit for bit, pair in self.bits.items() if isinstance(bit, Lookup)}
        self.means = max((sum(sign.attended for sign in block.signs) for block in self.blocks), default=0)
        self.outputs = [self._verdict(each.output.literals, each.output.positive) for each in translation.programs]
        # exp(−1) rounds down to 0.
        self.allowed = [{self._channel(~literal): -1} for literal in translation.allowed]

    # What `naming` asks

    def site(self, literal: Literal) -> tuple[Site, int]:
        return Site(literal.bit.level, "output", self._channel(literal), 2 * ONE), 1

    def count_sites(self, form: Form) -> tuple[Site, ...]:
        return tuple(self.site(Literal(_bit_of(atom)))[0] for atom, _ in form.terms)

    # The numbers that the format must hold

    def largest(self) -> int:
        """The largest weight or addend. Any other sum that passes it is negative, and goes into a ReLU."""
        spans: dict[int, tuple[int, int]] = defaultdict(lambda: (0, 1))
        sizes, symbols = [1, self._at_bos(0)], self._symbol_rows()
        for block in self.blocks:
            spans.update({channel: _span(reads, spans, symbols) for channel, reads in block.sums.items()})
            for reads in _added_up(block):
                sizes += [*_span(reads, spans, symbols), *reads.values()]
            sizes += [sign.bias for sign in block.signs]
            cleared = set(block.cleared)
            symbols = {channel: row for channel, row in symbols.items() if channel // 2 not in cleared}
        return max(map(abs, sizes))

    def force_range(self, largest: int) -> int:
        """How far from 0 counts can be forced in a format that holds `largest`."""
        return bisect_left(range(1, FORCE_RANGE + 1), True, key=lambda forced: self._at_bos(forced) > largest)

    def _at_bos(self, forced: int) -> int:
        """The largest addend of BOS, which carries the constants, and the values of counts that are `forced`."""
        sizes = defaultdict(lambda: forced, {AT_BOS: 1, AFTER_BOS: 0})
        peak = forced

        def size(reads: Reads) -> int:
            return sum(abs(weight) * sizes[channel] for channel, weight in reads.items())

        for block in self.blocks:
            peak = max([peak, *map(size, _added_up(block))])
            sizes.update({channel: max(size(reads), forced) for channel, reads in block.sums.items()})
        return peak

    def _symbol_rows(self) -> dict[int, list[int]]:
        """The channels that depend on the symbol alone, with their value for each."""
        rows = {pair: bit.table[:-1, 0] for pair, bit in self.embedded.items() if bit.table.shape[1] == 1}
        return {
            2 * pair + half: (row ^ bool(half)).astype(int).tolist() for pair, row in rows.items() for half in (0, 1)
        }

    # Where bits are held

    def _place(self, levels: list[list[Bit]], last_read: dict[Bit, int]) -> None:
        free: list[int] = []
        done: dict[int, list[int]] = defaultdict(list)
        for level, bits in enumerate(levels):
            block = Block()
            for pair in done[level]:
                heapq.heappush(free, pair)
            for bit in (bit for bit in bits if bit not in self.bits):
                if free and not isinstance(bit, Addend):  # whose sum with what is cleared could clamp
                    block.cleared.append(heapq.heappop(free))
                    self.bits[bit] = block.cleared[-1]
                else:
                    self.bits[bit], self.pairs = self.pairs, self.pairs + 1
                done[last_read[bit]].append(self.bits[bit])
                if isinstance(bit, Addend):
                    block.sums[2 * self.bits[bit]] = self._addends(bit.form, 1, bit.constant)
                elif level:
                    block.signs.append(self._sign(Literal(bit, not bit.inverted), *bit.steps))
            self.blocks += [block] if level else []

    # What reads what

    def _channel(self, literal: Literal) -> int:
        return 2 * self.bits[literal.bit] + (not literal.positive)

    def _after_bos(self, literal: Literal) -> Reads:
        """1 where the literal holds, but 0 at BOS."""
        if not literal.at_start:
            return {self._channel(literal): 1}
        fails = {} if self.bits[literal.bit] == ONE else {self._channel(~literal): 1}
        return combine([(1, {AFTER_BOS: 1}), (-1, fails)])

    def _addends(self, form: Form, sign: int, constant: int) -> Reads:
        """What each position adds to sign × form + constant."""
        counted = [(sign * c, self._after_bos(Literal(_bit_of(atom)))) for atom, c in form.terms]
        return combine([*counted, (constant, {AT_BOS: 1})])

    def _sign(self, holds: Literal, step: Threshold) -> Sign:
        guards, form, sign, threshold = step
        if form is None and guards and isinstance(shift := guards[0].bit, Shift):
            return Sign(self._channel(~holds), self._after_bos(shift.operand), -1, True, shift.distance)
        if form is None:
            return self._weighed(~holds, {~guard: 1 for guard in guards}, 1)
        if isinstance(form.terms[0][0], Flag):
            weights = {Literal(_bit_of(atom), sign * c > 0): abs(c) for atom, c in form.terms}
            return self._weighed(holds, weights, threshold - sum(min(sign * c, 0) for _, c in form.terms))
        if threshold > 0:  # f ≥ t is not (t − 1 − f ≥ 0), whose constant is smaller
            holds, sign, threshold = ~holds, -sign, 1 - threshold
        return Sign(self._channel(~holds), self._addends(form, sign, -threshold), attended=True)

    def _weighed(self, holds: Literal, weights: Mapping[Literal, int], threshold: int) -> Sign:
        """Σ weight × literal ≥ threshold, or the same of the opposite literals if that takes a smaller one."""
        if 0 < (opposite := sum(weights.values()) - threshold + 1) < threshold:
            holds, weights, threshold = ~holds, {~literal: weight for literal, weight in weights.items()}, opposite
        reads = {self._channel(literal): min(weight, threshold) for literal, weight in weights.items()}
        return Sign(self._channel(~holds), reads, -threshold)

    def _verdict(self, guards: Guards, positive: bool) -> Reads:
        """Above 0 where all the guards hold, or if not `positive` where one fails."""
        failures = {self._channel(~guard): 1 for guard in guards}
        return combine([(-1, failures), (1, {2 * ONE: 1})]) if positive else failures


def _bit_of(atom: object) -> Bit:
    assert isinstance(atom, Count | Flag)
    return atom.bit


def _added_up(block: Block) -> list[Reads]:
    """The addends that must not clamp."""
    return [*block.sums.values(), *(sign.reads for sign in block.signs if sign.attended)]


def _span(reads: Reads, spans: Mapping[int, tuple[int, int]], symbols: Mapping[int, list[int]]) -> tuple[int, int]:
    """Bounds on an addend after BOS. They take in 0, which is what a forced count adds."""
    by_symbol = sum(weight * np.array(symbols[c], object) for c, weight in reads.items() if c in symbols)
    others = [sorted(weight * end for end in spans[c]) for c, weight in reads.items() if c not in symbols]
    ends = np.ravel(by_symbol).tolist()
    return min(min(ends) + sum(low for low, _ in others), 0), max(max(ends) + sum(high for _, high in others), 0)


def _operands(bit: Bit) -> list[Bit]:
    forms = [bit.form] if isinstance(bit, Addend) else [step.form for step in bit.steps if step.form]
    guards = [guard.bit for step in bit.steps for guard in step.guards]
    read = [guard.operand.bit if isinstance(guard, Shift) else guard for guard in guards]
    return read + [_bit_of(atom) for form in forms for atom, _ in form.terms]


def _schedule(translation: Translation) -> tuple[list[list[Bit]], dict[Bit, int]]:
    """The bits of each level that something reads, and the last level that reads each."""
    final = [translation.booleans.true.bit, *(literal.bit for literal in translation.allowed)]
    for each in translation.programs:
        final += [bit for bit, _ in (each.literals.values() if translation.keep_all else each.output.literals)]
        final += [_bit_of(atom) for form in each.kept.values() for atom, _ in form.terms]
    depth = max(bit.level for bit in final)
    levels: list[list[Bit]] = [[] for _ in range(depth + 1)]
    last_read: dict[Bit, int] = {}
    for level in range(depth + 1, 0, -1):
        read = final if level > depth else [operand for reader in levels[level] for operand in _operands(reader)]
        for bit in read:
            if bit not in last_read:
                last_read[bit] = level
                levels[bit.level].append(bit)
    return [sorted(bits, key=lambda bit: bit.serial) for bits in levels], last_read
