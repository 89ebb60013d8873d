"""Loads an export as a user would, and runs it against the model that it was made from and against the source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

import circuits
import logic
from circuits import Circuit
from logic import Program
from logic.sampling import edge_words
from pausecomp import engines
from pausecomp.engines import Probe
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.sources.sampling import every_input, random_inputs, sample_inputs
from pausecomp.tools.exporter.checkpoint import FEWEST_CHECKS, Checkpoint

MOST_CHECKS = 256
SCORES = 2 * 10**7  # attention scores for all inputs together, which decides how many there are
BATCH_SCORES = 4 * 10**6
TOLERANCE = 0.2  # of a readout row, in units of its largest weight; a wrong answer is 0.5 or more away

Sources = Sequence[Circuit | Program]  # none for a saved model


def choose_inputs(model: Model, sources: Sources, positions: int) -> list[str]:
    """Inputs that fill the position table. Every prefix of a word is judged too, so short words need no turn."""
    count = min(max(SCORES // (positions**2 * max(model.transformer.depth, 1)), FEWEST_CHECKS), MOST_CHECKS)
    rng = np.random.default_rng(0)
    if isinstance(model, ProgramModel):
        length, count = positions - 1, min(count, 16)
        words = [
            logic.spell([model.alphabet.index(source.alphabet[code]) for code in word], model.alphabet)
            for source in sources
            if isinstance(source, Program) and length
            for word in edge_words(source, length, max(count - 1, 2), 0)
            if len(word) <= length
        ]
        drawn = rng.integers(0, len(model.alphabet), (max(count - len(words), 1), length))
        return list(dict.fromkeys([*words, *(logic.spell(word, model.alphabet) for word in drawn)]))
    assert isinstance(model, CircuitModel)
    width = len(model.input_names)
    if width < count.bit_length():
        return list(bit_strings(every_input(width)))
    if sources and isinstance(sources[0], Circuit):
        # Of 16 samples, rows 2 to 5 are the hard ones: pairs between which an output flips.
        pool = sample_inputs(sources[0], max(count, 16), 0)
        return list(bit_strings(pool if count >= 16 else np.roll(pool, -3, axis=0)[:count]))
    return list(bit_strings(random_inputs(width, count, rng)))


@torch.no_grad()
def first_difference(
    folder: Path, checkpoint: Checkpoint, model: Model, sources: Sources, inputs: Sequence[str]
) -> str | None:
    """What is wrong with the export in `folder`, if anything is."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    with _quiet():
        stock, loading = AutoModelForCausalLM.from_pretrained(folder, local_files_only=True, output_loading_info=True)
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    if any(loading.values()):
        return f"its tensors do not fit the stock class ({loading})"
    transformer = model.transformer
    scale = transformer.readout.weight.abs().amax(1).clamp(min=1).cpu()
    for batch in tqdm(_batches(model, inputs), desc="checking the export", disable=None, leave=False, delay=2):
        tokens = model.tokenize(batch)
        ids = torch.tensor(tokenizer(batch)["input_ids"], dtype=torch.int64)
        if not torch.equal(ids, transformer.padded(tokens).cpu()):
            return "its tokenizer reads an input otherwise than the model does"
        actual = checkpoint.readout(stock(ids).logits.double())
        (own,) = engines.run(transformer, tokens, [Probe(transformer.depth, read=transformer.logits)])
        if (far := ~((actual - own).abs() <= TOLERANCE * scale)).any():
            row, position, _ = place = tuple(far.nonzero()[0].tolist())
            return (
                f"on the input {batch[row]!r:.80} it reads {actual[place]:.3g} at position {position}, "
                f"where the model itself reads {own[place]:.3g}"
            )
        if sources and (wrong := _answers(model, actual) != _expected(model, sources, batch)).any():
            return f"on the input {batch[np.argwhere(wrong)[0, 0]]!r:.80} its answer is not that of the source"
    return None


def _batches(model: Model, inputs: Sequence[str]) -> list[list[str]]:
    by_length: dict[int, list[str]] = {}
    for text in inputs:
        by_length.setdefault(model.transformer.length(model.tokenize([text]).shape[1]), []).append(text)
    batches = []
    for length, texts in by_length.items():
        step = max(1, BATCH_SCORES // length**2)
        batches += [texts[start : start + step] for start in range(0, len(texts), step)]
    return batches


def _answers(model: Model, readout: Tensor) -> Bits:
    """(inputs, outputs) for a circuit, and (words, positions, outputs) for programs."""
    if isinstance(model, ProgramModel):
        return (readout[..., : len(model.output_names)] > 0).numpy()
    assert model.transformer.read_at is not None
    return (readout[:, model.transformer.read_at.cpu(), 0] > 0.5).numpy()


def _expected(model: Model, sources: Sources, batch: list[str]) -> Bits:
    tokens = model.tokenize(batch).numpy()
    if isinstance(sources[0], Circuit):
        return circuits.evaluate(sources[0], tokens.astype(bool))
    assert isinstance(model, ProgramModel)
    verdicts = [source.accept for source in sources if isinstance(source, Program)]
    return np.stack(logic.evaluate_nodes(verdicts, model.alphabet, tokens[:, 1:]), -1)


@contextmanager
def _quiet() -> Iterator[None]:
    """Loading draws a progress bar even where there is no terminal."""
    from transformers.utils import logging

    def nothing(factory: Any, arguments: Any, keywords: Any) -> Any:
        return factory(*arguments, **{**keywords, "disable": True})

    before = logging.set_tqdm_hook(nothing)
    try:
        yield
    finally:
        logging.set_tqdm_hook(before)
