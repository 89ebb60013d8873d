"""The engines. They see only a `Transformer`, and in fixed point they agree bit for bit.

"dense" follows the definition. "sparse" takes the fastest way that it can justify from the weights: `events` for a
static attention pattern, `stream` for uniform and offset heads, and otherwise the dense one.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import InputError, Notice, Unsupported
from pausecomp.basics.options import choose
from pausecomp.core.ambient import plain_torch
from pausecomp.core.transformer import Transformer
from pausecomp.engines import dense, stream
from pausecomp.engines.events import bits
from pausecomp.engines.events.structure import Structure, analyse
from pausecomp.engines.probes import HALF, Edit, Probe, Readings

__all__ = ["HALF", "Edit", "Probe", "Readings", "read", "run", "static_structure"]

SLOW_SCORES = 10**8  # dense attention takes tens of seconds over so many


@torch.no_grad()
def run(
    transformer: Transformer,
    tokens: Tensor,
    probes: Sequence[Probe],
    edits: Sequence[Edit] = (),
    engine: str = "sparse",
) -> list[Tensor]:
    """What each probe records on (batch, n) token numbers. The batch is split to bound memory."""
    choose("the engine", engine, ("sparse", "dense"))
    transformer.validate()
    length = transformer.length(tokens.shape[1])
    for edit in edits:
        if len(edit.value) not in (1, len(tokens)):
            raise InputError(f"the patch has {len(edit.value)} donors for {len(tokens)} inputs; give one, or one each")
        if edit.positions is not None and (edit.positions >= length).any():
            raise InputError(f"the patch reaches token {int(edit.positions.max())}, but this run has only {length}")
    if not len(tokens):  # one made-up input gives the results their shapes
        return [x[:0] for x in run(transformer, tokens.new_zeros(1, tokens.shape[1]), probes, (), engine)]

    split = any(item.stage == "attention" for items in (probes, edits) for item in items)
    execute: Callable[[Tensor, Sequence[Probe], Sequence[Edit]], list[Tensor]]
    if engine == "sparse" and (structure := static_structure(transformer, edits, split)):
        execute, step = partial(bits.run, structure), bits.batch_size(structure)
    else:
        chosen = stream if engine == "sparse" and stream.suits(transformer) else dense
        if engine == "sparse" and chosen is dense:
            _note_slow_fallback(transformer.scores(length) * len(tokens))
        execute, step = partial(chosen.run, transformer), chosen.batch_size(transformer, length)
    batches = (slice(start, start + step) for start in range(0, len(tokens), step))
    with plain_torch(transformer.embedding.device):
        parts = [execute(tokens[rows], probes, [edit.for_rows(rows) for edit in edits]) for rows in batches]
    return parts[0] if len(parts) == 1 else [torch.cat(results) for results in zip(*parts, strict=True)]


def read(
    transformer: Transformer, tokens: Tensor, readings: Readings, edits: Sequence[Edit] = (), engine: str = "sparse"
) -> NDArray[np.bool_]:
    """Which tests hold on (batch, n) token numbers: (batch, tests)."""
    positions, slots = np.unique(readings.positions, return_inverse=True)
    probe = Probe(transformer.depth, torch.from_numpy(positions), transformer.logits)
    (logits,) = run(transformer, tokens, [probe], edits, engine)
    half = 0.5 if logits.is_floating_point() else transformer.arithmetic.one // 2
    logits = torch.nn.functional.pad(logits, (0, 1), value=half)
    return (logits[:, slots, readings.rows] > logits[:, slots, readings.against]).numpy()


def static_structure(transformer: Transformer, edits: Sequence[Edit], split: bool = False) -> Structure | None:
    if any(edit.times is not None for edit in edits):
        return None
    try:
        return analyse(transformer, {edit.channel for edit in edits}, split)
    except Unsupported:
        return None


def _note_slow_fallback(scores: int) -> None:
    if scores > SLOW_SCORES:
        cause = "these weights lack the structure that the sparse engine relies on"
        warnings.warn(f"{cause}, so they run with dense attention, which is slow", Notice, stacklevel=2)
