"""What the compiler knows about a program's model, and the edits that force one of its lines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch

from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit
from pausecomp.models.signals import FORCE_RANGE, Signal, read_signal


class Undo(Edit):
    """Takes forcing back at BOS, whose values the weights subtract from every count."""


@dataclass(frozen=True)
class Compiled:
    """A length of −1 says that not even the empty word is safe, and None that every word is."""

    modal_depth: int
    max_length: int | None
    forced_max_length: int | None  # while a count is forced
    stock_lengths: Mapping[str, int] = field(default_factory=dict)
    allow_inexact: bool = False
    signals: tuple[Signal, ...] = ()
    force_range: int = FORCE_RANGE  # how far from 0 a count can be forced

    @property
    def constant(self) -> bool:
        """Whether this is the constant-precision construction: a Boolean is 1 or 0, and a count its channel's sum."""
        return self.max_length is None

    @cached_property
    def count_sites(self) -> set[tuple[int, int]]:
        """The layer and the channel of each."""
        return {(site.layer, site.channel) for signal in self.signals if not signal.boolean for site in signal.sites}

    def holding(self, signal: Signal, value: int, arithmetic: Arithmetic) -> list[Edit]:
        at_bos = torch.tensor([0])
        stages: list[tuple[type[Edit], torch.Tensor | None, int]] = [
            (Edit, None, value),
            (Undo, at_bos, signal.at_start),
        ]
        if self.constant and not signal.boolean:
            stages = [(Edit, None, 0), (Edit, at_bos, value)]
        elif self.constant and self.count_sites:  # its heads read copies, which are 0 at BOS anyway
            del stages[1]
        return [
            kind(range(layer, layer + 1), positions, written, arithmetic.encode([[held]]), stage, scale)
            for kind, positions, number in stages
            for layer, stage, channel, scale in signal.sites
            for written, held in self._pair(signal, channel, number)
        ]

    def _pair(self, signal: Signal, channel: int, value: int) -> Iterator[tuple[int, int]]:
        """The channels of a signal, and what each holds when it has this value."""
        if not self.constant:
            held = signal.polarity * (2 * value - 1 if signal.boolean else value)
            yield from ((channel, held), (channel + 1, -held))
            return
        yield channel, value
        if signal.boolean:
            yield channel ^ 1, 1 - value


def read_compiled(facts: dict[str, Any], transformer: Transformer) -> Compiled:
    """The inverse of `dataclasses.asdict`, after a trip through JSON."""
    compiled = Compiled(**facts)
    lengths = [compiled.max_length, compiled.forced_max_length]
    numbers: list[object] = [compiled.modal_depth, compiled.force_range, *compiled.stock_lengths.values()]
    numbers += [] if lengths == [None, None] else lengths
    if not all(type(number) is int and number >= -1 for number in numbers) or type(compiled.allow_inexact) is not bool:
        raise ValueError("its lengths are not valid")
    signals = tuple(read_signal(signal, transformer) for signal in facts["signals"])
    names = {signal.name for signal in signals}
    if len(names) < len(signals) or not all(names.issuperset(signal.reads) for signal in signals):
        raise ValueError("its signals do not fit together")
    if transformer.repeats != 1 or "one" not in transformer.channels:
        raise ValueError("its transformer is not that of a compiled program")
    return replace(compiled, signals=signals)
