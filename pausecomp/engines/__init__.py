"""The engines. They see only a `Transformer`, and in fixed point they agree bit for bit.

"dense" follows the definition. "sparse" takes the fastest route that it can justify from the weights: `replay` for a
static attention pattern, `stream` for uniform and offset heads, and otherwise the dense one.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.basics.options import ENGINES, choose
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.core.ambient import plain_torch
from pausecomp.core.transformer import Transformer
from pausecomp.engines import cycles, dense, replay, stream
from pausecomp.engines.probes import HALF, Edit, Probe, Readings
from pausecomp.engines.snapshot import Snapshot, snapshot

__all__ = ["HALF", "Edit", "Probe", "Readings", "read", "route", "run", "tracer"]

SECONDS_A_TOKEN = 4e-4  # of tracing one input by itself


def route(transformer: Transformer, edits: Sequence[Edit] = ()) -> Literal["replay", "stream", "dense"]:
    """The route that the sparse engine tries first."""
    return "replay" if tracer(transformer, edits) else "stream" if stream.suits(transformer) else "dense"


def tracer(transformer: Transformer, edits: Sequence[Edit] = (), now: Snapshot | None = None) -> replay.Tracer | None:
    try:
        return replay.tracer(transformer, now or snapshot(transformer), edits)
    except Unsupported:
        return None


def run(
    transformer: Transformer,
    tokens: Tensor,
    probes: Sequence[Probe],
    edits: Sequence[Edit] = (),
    engine: str = "sparse",
) -> list[Tensor]:
    """What each probe records on (batch, n) token numbers."""
    length, now = checked(transformer, tokens, edits, engine), snapshot(transformer)
    if not len(tokens):  # one made-up input gives the results their shapes
        return [x[:0] for x in run(transformer, tokens.new_zeros(1, tokens.shape[1]), probes, (), engine)]
    with torch.no_grad(), plain_torch(transformer.embedding.device):
        streams = engine == "sparse" and now.remember(stream.suits, lambda: stream.suits(transformer))
        if engine == "sparse" and transformer.turn is not None:
            with suppress(Unsupported):
                return cycles.record(transformer, tokens, probes, edits)
        if engine == "sparse" and (static := tracer(transformer, edits, now)):
            with suppress(Unsupported):
                return static.record(transformer, tokens.cpu().numpy(), probes, edits)
            if not streams and dense.seconds_an_input(transformer, length) > SECONDS_A_TOKEN * length:
                with suppress(Unsupported):
                    return _one_by_one(static, transformer, tokens, probes, edits)
        if not streams:
            announce_dense(transformer, length, len(tokens), chosen=engine == "dense")
        step = (stream if streams else dense).batch_size(transformer, length)
        parts, batch = [], tokens.shape[0]
        for rows in (slice(start, start + step) for start in range(0, batch, step)):
            job = transformer, tokens[rows] if batch > step else tokens, probes, [e.for_rows(rows) for e in edits]
            parts.append(stream.run(*job, now) if streams else dense.run(*job))
        return _joined(parts)


def read(
    transformer: Transformer,
    tokens: Tensor,
    readings: Readings,
    edits: Sequence[Edit] = (),
    engine: str = "sparse",
    cut: int = 0,
) -> list[NDArray[np.bool_]]:
    """Which tests hold on (batch, n) token numbers: (batch, tests) for those before the `cut`, and for the rest."""
    checked(transformer, tokens, edits, engine)
    cuts = 0, cut, len(readings.rows)
    if engine == "sparse" and len(tokens) and (static := tracer(transformer, edits)):
        with suppress(Unsupported):
            return static.read(tokens.cpu().numpy(), readings, cuts, edits)
    positions, slots = np.unique(readings.positions, return_inverse=True)
    probe = Probe(transformer.depth, torch.from_numpy(positions), transformer.logits)
    (logits,) = run(transformer, tokens, [probe], edits, engine)
    holds = readings.hold(transformer.arithmetic, logits, slots)
    return [holds[:, start:stop] for start, stop in pairwise(cuts)]


def checked(transformer: Transformer, tokens: Tensor, edits: Sequence[Edit], engine: str) -> int:
    """The length of the run."""
    choose("the engine", engine, ENGINES)
    length = transformer.length(tokens.shape[1])
    for edit in edits:
        if len(edit.value) not in (1, len(tokens)):
            raise InputError(f"the patch has {len(edit.value)} donors for {len(tokens)} inputs; give one, or one each")
        if edit.positions is not None and (edit.positions >= length).any():
            raise InputError(f"the patch reaches token {int(edit.positions.max())}, but this run has only {length}")
    return length


def _one_by_one(
    static: replay.Tracer, transformer: Transformer, tokens: Tensor, probes: Sequence[Probe], edits: Sequence[Edit]
) -> list[Tensor]:
    parts, states = [], len(tokens) * transformer.length(tokens.shape[1])
    announce_time(states * SECONDS_A_TOKEN, f"these weights trace into no circuit, so running {len(tokens):,} inputs")
    with progress_bar("running", "input", len(tokens)) as advance:
        for row in range(len(tokens)):
            own = [edit.for_rows(slice(row, row + 1)) for edit in edits]
            parts.append(static.record(transformer, tokens[row, None].cpu().numpy(), probes, own, alone=True))
            advance(1)
    return _joined(parts)


def _joined(parts: list[list[Tensor]]) -> list[Tensor]:
    return parts[0] if len(parts) == 1 else [torch.cat(results) for results in zip(*parts, strict=True)]


def announce_dense(transformer: Transformer, length: int, batch: int, chosen: bool) -> None:
    transformer.check_scores(length)
    cause = "" if chosen else "these weights lack the structure that the sparse engine relies on, so "
    scores = f"dense attention will form {transformer.scores(length) * batch:,} scores, which on a processor"
    announce_time(dense.seconds(transformer, length, batch), cause + scores)
