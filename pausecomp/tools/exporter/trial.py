"""Loads an export as a user would, and runs it against the model that it was made from and against the source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from circuits import Circuit
from logic import Program
from pausecomp import engines
from pausecomp.engines import Probe
from pausecomp.models.base import Model
from pausecomp.tools.exporter.checkpoint import FEWEST_CHECKS, Checkpoint

MOST_CHECKS = 256
SCORES = 2 * 10**7  # attention scores for all inputs together, which decides how many there are
BATCH_SCORES = 4 * 10**6
TOLERANCE = 0.2  # of a readout row, in units of its largest weight; a wrong answer is 0.5 or more away

Sources = Sequence[Circuit | Program]  # none for a saved model


def affordable_inputs(config: dict[str, Any]) -> int:
    return min(max(SCORES // (config["n_positions"] ** 2 * max(config["n_layer"], 1)), FEWEST_CHECKS), MOST_CHECKS)


@torch.no_grad()
def first_difference(
    folder: Path, checkpoint: Checkpoint, kind: ModuleType, model: Model, sources: Sources, inputs: Sequence[str]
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
        if sources and (wrong := kind.wrong_answers(model, sources, tokens, actual)).any():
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
