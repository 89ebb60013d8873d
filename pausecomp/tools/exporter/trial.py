"""Runs an export as a user would: against the model that it was made from, against the source, and under noise."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from circuits import Circuit
from logic import Program
from pausecomp import engines
from pausecomp.basics.options import FLOATS
from pausecomp.engines import Probe
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.exported import Exported
from pausecomp.models.stock import Dimensions, Stock
from pausecomp.tools.exporter.checkpoint import FEWEST_CHECKS, Checkpoint

MOST_CHECKS = 256
WORK = 3 * 10**7  # for all inputs together, which decides how many there are
TOLERANCE = 0.2  # of a readout row, in units of its largest weight; a wrong answer is 0.5 or more away
NOISES = [10.0**-digits for digits in range(1, 16)]
DRAWS = 3
MARGIN = 2  # a deviation that a few draws only just survive breaks the next one, so this multiple of it is tried
NOISY_INPUTS = 32
MOST_NOISY_WORK = 3 * 10**8  # of one input; beyond it, measuring the noise would take minutes

Sources = Sequence[Circuit | Program]  # none for a saved model


class _Run(NamedTuple):
    ids: Tensor
    decided: Tensor
    positions: Tensor
    own: Tensor  # the model's own readout there


def affordable_inputs(shape: Dimensions) -> int:
    return min(max(WORK // shape.work, FEWEST_CHECKS), MOST_CHECKS)


class SelfCheck:
    """`kind` is the module for circuits or that for programs."""

    def __init__(self, kind: ModuleType, model: Model, checkpoint: Checkpoint, exported: Exported) -> None:
        self._kind, self._model, self._checkpoint, self._exported = kind, model, checkpoint, exported
        self._runs: list[_Run] = []

    def first_difference(self, folder: Path, sources: Sources, inputs: Sequence[str]) -> str | None:
        """What is wrong with the export, if anything is."""
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        by_length: dict[int, list[str]] = {}
        for text in inputs:
            by_length.setdefault(self._model.tokenize([text]).shape[1], []).append(text)
        for batch in by_length.values():
            ids = self._model.transformer.padded(self._model.tokenize(batch))
            if tokenizer(self._kind.texts(self._model, batch))["input_ids"] != ids.tolist():
                return "its tokenizer reads an input otherwise than the model does"
            if problem := self._difference_on(batch, sources):
                return problem
        return None

    def _difference_on(self, batch: list[str], sources: Sources) -> str | None:
        transformer, tokens = self._model.transformer, self._model.tokenize(batch)
        ids = self._exported.sequences(batch)
        logits = self._exported.stock.logits(ids).double()
        decided = self._exported.decisions(logits)
        # Where tokens are neither pauses nor steps, only those that are read are kept clear of rounding.
        positions = torch.arange(ids.shape[1])
        if isinstance(self._model, CircuitModel) and self._model.protocol.follows == "nothing":
            positions = torch.from_numpy(self._model.protocol.answers.positions).unique()
        actual = self._checkpoint.readout(logits[:, positions])
        (own,) = engines.run(transformer, tokens, [Probe(transformer.depth, positions, transformer.logits)])
        self._runs.append(_Run(ids, decided, positions, own))
        if (far := self._far(actual, own)).any():
            row, slot, _ = place = tuple(far.nonzero()[0].tolist())
            return (
                f"on the input {batch[row]!r:.80} it reads {actual[place]:.3g} at position {positions[slot]}, "
                f"where the model itself reads {own[place]:.3g}"
            )
        if sources and (wrong := self._kind.wrong_answers(self._model, sources, batch, decided.numpy())).any():
            return f"on the input {batch[np.argwhere(wrong)[0, 0]]!r:.80} its answer is not that of the source"
        return None

    def _far(self, actual: Tensor, own: Tensor) -> Tensor:
        scale = self._model.transformer.readout.weight.detach().abs().amax(1).clamp(min=1).cpu()
        return ~((actual - own).abs() <= TOLERANCE * scale)

    def narrower_types(self, folder: Path) -> dict[str, bool]:
        """For each type narrower than the export's own, whether it passes the same check when it is loaded in that."""

        def passes(stock: Stock, run: _Run) -> bool:
            logits = stock.logits(run.ids).double()
            is_far = self._far(self._checkpoint.readout(logits[:, run.positions]), run.own).any()
            return not is_far and torch.equal(self._exported.decisions(logits), run.decided)

        stocks = (Stock(folder, precision) for precision in FLOATS[FLOATS.index(self._exported.stock.precision) + 1 :])
        return {stock.precision: all(passes(stock, run) for run in self._runs) for stock in stocks}

    def noise_survived(self) -> float | None:
        """The largest of NOISES that changes no decision by a MARGIN, as the deviation of noise on every weight.

        It is 0 if none is small enough, and None if the model is too large to try.
        """
        stock = self._exported.stock
        if stock.shape.work > MOST_NOISY_WORK:
            return None
        count = min(max(WORK // DRAWS // stock.shape.work, 1), NOISY_INPUTS)
        ids, decided, *_ = max(self._runs, key=lambda run: run.ids.numel())
        rows = torch.randperm(len(ids), generator=torch.Generator().manual_seed(0))[:count]
        ids, decided = ids[rows], decided[rows]

        def survives(deviation: float, draw: int) -> bool:
            generator = torch.Generator().manual_seed(draw)
            with stock.changed(
                lambda clean: clean + MARGIN * deviation * torch.randn(clean.shape, generator=generator)
            ):
                return torch.equal(self._exported.decisions(stock.logits(ids)), decided)

        first = bisect_left(NOISES, True, key=lambda noise: survives(noise, 0))
        return next((noise for noise in NOISES[first:] if all(survives(noise, n) for n in range(1, DRAWS))), 0.0)
