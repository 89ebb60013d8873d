"""What a caller asks of an engine: activations to record, and activations to overwrite.

Layer 0 is the embedding, and layers count from 1 with loops unrolled. A layer has two stages: "attention", the
residual stream after the heads, and "output", after the network. Edits come before probes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic

STAGES = ("attention", "output")
HALF = -1
Places = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Probe:
    """Records (batch, positions, k). `read` maps the chosen channels (..., c) to (..., k), each state on its own."""

    layer: int
    positions: Tensor | None = None  # None is all of them
    read: Callable[[Tensor], Tensor] = lambda x: x
    stage: str = "output"
    channels: Sequence[int] | None = None  # None is all of them

    def of(self, x: Tensor) -> Tensor:
        """What is recorded of whole states."""
        return self.read(x if self.channels is None else x[..., list(self.channels)])


@dataclass(frozen=True, eq=False)
class Readings:
    """Tests of the final readout. Test i holds where, at `positions[i]`, row `rows[i]` is above row `against[i]`.

    Where `against` is `HALF`, the row is compared with ½.
    """

    positions: NDArray[np.int64]
    rows: NDArray[np.int64]
    against: NDArray[np.int64]

    def followed_by(self, other: "Readings") -> "Readings":
        return Readings(*map(np.append, vars(self).values(), vars(other).values()))

    def hold(self, arithmetic: Arithmetic, logits: Tensor, slots: Places) -> NDArray[np.bool_]:
        """(batch, tests), from the readout (batch, n, rows) and the place along n of each test's position."""
        half = 0.5 if logits.is_floating_point() else arithmetic.one // 2
        logits = torch.nn.functional.pad(logits.cpu(), (0, 1), value=half)
        return (logits[:, slots, self.rows] > logits[:, slots, self.against]).numpy()


@dataclass(frozen=True, eq=False)
class Edit:
    """Sets a channel to `value`, or with `times` to value × that channel."""

    layers: range
    positions: Tensor | None  # None is all of them
    channel: int
    value: Tensor  # as the arithmetic holds it: (1 or batch, 1 or positions)
    stage: str = "output"
    times: int | None = None
    period: int | None = None  # with this, one value is also set at every position that is a multiple of it away

    @property
    def repeats(self) -> bool:
        """Whether it does the same in every period of every run."""
        return self.value.numel() == 1 and (self.positions is None or self.period is not None)

    def for_rows(self, rows: slice | Tensor) -> "Edit":
        """The edit for a part of the batch."""
        return self if len(self.value) == 1 else replace(self, value=self.value[rows])


class Observer:
    """Applies edits and probes to whole tensors, for the engines that have them. Positions may come in chunks."""

    def __init__(self, arithmetic: Arithmetic, probes: Sequence[Probe], edits: Sequence[Edit]) -> None:
        self._arithmetic, self._probes, self._edits = arithmetic, probes, edits
        self._recorded: list[list[tuple[Places, Tensor]]] = [[] for _ in probes]
        self._at: dict[tuple[int, str], list[int]] = {}
        for number, probe in enumerate(probes):
            self._at.setdefault((probe.layer, probe.stage), []).append(number)

    def __call__(self, layer: int, stage: str, x: Tensor, start: int = 0) -> Tensor:
        """x: (batch, n, width), at the positions from `start`."""
        for edit in self._edits:
            if layer in edit.layers and stage == edit.stage:
                slots, columns = _within(edit.positions, start, x.shape[1])
                if edit.period is not None and edit.positions is not None:
                    places = np.arange(start, start + x.shape[1]) % edit.period
                    columns = np.flatnonzero(np.isin(places, edit.positions.numpy() % edit.period))
                value = (edit.value if edit.value.shape[1] == 1 else edit.value[:, slots]).to(x)
                if edit.times is not None:
                    value = self._arithmetic.multiply(x[:, columns, edit.times], value)
                x = x.clone()
                x[:, columns, edit.channel] = value
        for number in self._at.get((layer, stage), ()):
            probe = self._probes[number]
            slots, columns = _within(probe.positions, start, x.shape[1])
            if len(slots) or not self._recorded[number]:
                self._recorded[number].append((slots, probe.of(x if probe.positions is None else x[:, columns])))
        return x

    def results(self) -> list[Tensor]:
        return [_joined(chunks).cpu() for chunks in self._recorded]


def _joined(chunks: Sequence[tuple[Places, Tensor]]) -> Tensor:
    """One probe's chunks, each with its slots, in the order in which the probe lists its positions."""
    if len(chunks) == 1:
        return chunks[0][1]
    slots, x = np.concatenate([slots for slots, _ in chunks]), torch.cat([x for _, x in chunks], dim=1)
    return x if (np.diff(slots) > 0).all() else x[:, slots.argsort()]


def _within(positions: Tensor | None, start: int, count: int) -> tuple[Places, Places]:
    """Which entries of `positions` fall in a chunk, and where in it."""
    if positions is None:
        return np.arange(start, start + count), np.arange(count)
    places = positions.numpy() - start
    (slots,) = ((places >= 0) & (places < count)).nonzero()
    return slots, places[slots]
