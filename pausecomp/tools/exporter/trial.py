"""Runs an export as a user would: against the model that it was made from and the source, in 16 bits, and under noise.

A model that decodes is given whole sequences in one pass. If at each step its choice is the token that comes next, then
decoding would have written the same sequence.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from circuits import Circuit
from logic import Program
from pausecomp import engines
from pausecomp.basics import limits
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.options import FLOATS
from pausecomp.basics.progress import progress_bar
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Probe
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.exported import Exported, open_export
from pausecomp.models.recurrent import RecurrentModel
from pausecomp.models.stock import Dimensions
from pausecomp.tools.exporter.checkpoint import FEWEST_CHECKS, Checkpoint
from pausecomp.tools.exporter.coverage import covering

MOST_CHECKS = 256
WORK = 3 * 10**7  # for all inputs together, which decides how many there are
TOLERANCE = 0.2  # of a readout row, in units of its largest weight; a wrong answer is 0.5 or more away
NOISES = [10.0**-digits for digits in range(1, 16)]
DRAWS = 3
MARGIN = 2  # a deviation that a few draws only just survive breaks the next one, so this multiple of it is tried
NOISY_INPUTS = 32
MOST_NOISY_WORK = 3 * 10**8  # of one input; beyond it, measuring the noise would take minutes

Sources = Sequence[Circuit | Program]  # none for a saved model


@dataclass(frozen=True)
class Findings:
    problem: str | None  # the first thing that is wrong with the export, in its own type
    right_in: dict[str, bool]
    weight_noise: float | None = None
    table_entries: float | None = None


class _Batch(NamedTuple):
    """Sequences of one length."""

    inputs: Sequence[Any]  # as `run` takes them; none for arbitrary tokens
    ids: Tensor
    own: Tensor  # the model's own readout, at the positions that are compared


def affordable_inputs(shape: Dimensions) -> int:
    return min(max(WORK // shape.work, FEWEST_CHECKS), MOST_CHECKS)


class SelfCheck:
    """`kind` is the module for circuits or that for programs."""

    def __init__(
        self, kind: ModuleType, model: Model, checkpoint: Checkpoint, folder: Path, about: dict[str, Any]
    ) -> None:
        self._kind, self._model, self._checkpoint = kind, model, checkpoint
        self._folder, self._about, self.exported = folder, about, open_export(folder, about)
        self._decided: dict[Sequence[str], Tensor] = {}  # on each batch of inputs, in the export's own type

    def run(self, sources: Sources, inputs: Sequence[str]) -> Findings:
        precision = self.exported.precision
        batches, (arbitrary, share) = list(self._batches(inputs)), self._arbitrary()
        if problem := self._misreading(batches) or self._first_difference(self.exported, batches + arbitrary, sources):
            return Findings(problem, {precision: False})
        right_in = {precision: True}
        for narrower in FLOATS[FLOATS.index(precision) + 1 :]:
            loaded = open_export(self._folder, self._about, narrower)
            right_in[narrower] = not self._first_difference(loaded, batches + arbitrary[:1], ())
        return Findings(None, right_in, self._noise_survived(max(batches, key=lambda batch: batch.ids.numel())), share)

    def _batches(self, inputs: Sequence[str]) -> Iterator[_Batch]:
        by_length: dict[int, list[str]] = {}
        for text in inputs:
            by_length.setdefault(self._model.tokenize([text]).shape[1], []).append(text)
        return (self._batch(tuple(texts), self._model.tokenize(texts)) for texts in by_length.values())

    def _batch(self, inputs: Sequence[str], given: Tensor) -> _Batch:
        transformer, tokens = self._model.transformer, self._model.transformer.padded(given).cpu()
        length = transformer.length(given.shape[1])
        own = self._own(transformer, given, length)
        if transformer.decodes:
            generated, whole = self._generated(length), tokens.new_zeros(len(tokens), length)
            whole[:, ~generated], whole[:, generated] = tokens, own[..., :2].argmax(-1)
            tokens = whole
        return _Batch(inputs, self.exported.ids(tokens), own)

    def _arbitrary(self) -> tuple[list[_Batch], float | None]:
        """Sequences that try the tables of a model that decodes, and the share of their entries that they try."""
        model, shape = self._model, self._checkpoint.shape
        if not isinstance(model, CircuitModel) or not model.transformer.decodes:
            return [], None
        try:
            model = model.core() if isinstance(model, RecurrentModel) else model
        except Unsupported:  # its weights were changed, and one cycle no longer stands for all
            return [], 0.0
        sequences, share = covering(model.layout, limits.current().scores // shape.scores)
        parts = torch.from_numpy(sequences).split(affordable_inputs(shape)) if len(sequences) else ()
        owns = (self._own(model.transformer, part, part.shape[1]) for part in parts)
        return [_Batch((), self.exported.ids(part), own) for part, own in zip(parts, owns, strict=True)], share

    def _own(self, transformer: Transformer, given: Tensor, length: int) -> Tensor:
        probe = Probe(transformer.depth, self._compared(length), transformer.logits)
        return engines.run(transformer, given, [probe])[0]

    def _generated(self, length: int) -> Tensor:
        if not isinstance(self._model, CircuitModel):
            return torch.zeros(length, dtype=torch.bool)
        return torch.from_numpy(self._model.protocol.generated(length))

    def _compared(self, length: int) -> Tensor:
        """Where tokens are neither pauses nor steps, only those that are read are kept clear of rounding."""
        if self._model.transformer.decodes:
            return self._generated(length).nonzero()[:, 0] - 1
        if isinstance(self._model, CircuitModel) and self._model.protocol.follows == "nothing":
            return torch.from_numpy(self._model.protocol.answers.positions).unique()
        return torch.arange(length)

    def _misreading(self, batches: Sequence[_Batch]) -> str | None:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self._folder, local_files_only=True)
        for inputs, ids, _ in batches:
            found = chain.from_iterable(tokenizer(self.exported.prompt(inputs))["input_ids"])
            if list(found) != ids[:, ~self._generated(ids.shape[1])].flatten().tolist():
                return "its tokenizer reads an input otherwise than the model does"
        return None

    def _first_difference(self, exported: Exported, batches: Sequence[_Batch], sources: Sources) -> str | None:
        with progress_bar(f"checking in {exported.precision}", "batch", len(batches)) as advance:
            for batch in batches:
                if problem := self._difference(exported, batch, sources):
                    return problem
                advance(1)
        return None

    def _difference(self, exported: Exported, batch: _Batch, sources: Sources) -> str | None:
        (inputs, ids, own), transformer, stock = batch, self._model.transformer, exported.stock
        states, positions, watched = stock.read(ids), self._compared(ids.shape[1]), self._checkpoint.watched
        logits = stock.logits(states[:, positions], None if watched is None else watched[positions % len(watched)])
        actual, scale = self._checkpoint.readout(logits.double()), transformer.readout.weight.detach().abs().amax(1)
        if (far := ~((actual - own).abs() <= TOLERANCE * scale.clamp(min=1).cpu())).any():
            row, slot, _ = place = tuple(far.nonzero()[0].tolist())
            return (
                f"on {f'the input {inputs[row]!r:.80}' if inputs else 'arbitrary tokens'} it reads {actual[place]:.3g} "
                f"at position {positions[slot]}, where the model itself reads {own[place]:.3g}"
            )
        if not inputs:
            return None
        decided = exported.decisions(states)
        expected = own[..., :2].argmax(-1) if transformer.decodes else self._decided.get(inputs, decided)
        self._decided.setdefault(inputs, decided)
        if (wrong := (decided != expected).numpy()).any():
            return f"on the input {inputs[np.argwhere(wrong)[0, 0]]!r:.80} it chooses another token than the model"
        if sources and (wrong := self._kind.wrong_answers(self._model, sources, list(inputs), decided.numpy())).any():
            return f"on the input {inputs[np.argwhere(wrong)[0, 0]]!r:.80} its answer is not that of the source"
        return None

    def _noise_survived(self, batch: _Batch) -> float | None:
        """The largest of NOISES that changes no decision by a MARGIN, as the deviation of noise on every weight.

        It is 0 if none is small enough, and None if the model is too large to try. The loaded weights stay noisy.
        """
        stock = self.exported.stock
        if stock.shape.work > MOST_NOISY_WORK:
            return None
        count = min(max(WORK // DRAWS // stock.shape.work, 1), NOISY_INPUTS)
        rows = torch.randperm(len(batch.ids), generator=torch.Generator().manual_seed(0))[:count]
        ids, decided = batch.ids[rows], self._decided[batch.inputs][rows]
        clean = [(weight, weight.data) for weight in stock.parameters()]

        def survives(deviation: float, draw: int) -> bool:
            generator = torch.Generator().manual_seed(draw)
            for weight, values in clean:
                noise = torch.randn(values.shape, generator=generator, dtype=torch.float32)
                weight.data = values + MARGIN * deviation * noise
            return torch.equal(stock.read(ids, self.exported.decisions), decided)

        first = bisect_left(NOISES, True, key=lambda noise: survives(noise, 0))
        return next((noise for noise in NOISES[first:] if all(survives(noise, n) for n in range(1, DRAWS))), 0.0)
