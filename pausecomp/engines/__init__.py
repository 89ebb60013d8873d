"""The engines. They see only a `Transformer`, and in fixed point they agree bit for bit."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pausecomp.engines import dense, stream
from pausecomp.engines.probes import Edit, Probe
from pausecomp.options import choose
from pausecomp.transformer import Transformer

__all__ = ["Edit", "Probe", "run"]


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
    chosen = dense if engine == "dense" else stream
    step = chosen.batch_size(transformer, transformer.length(tokens.shape[1]))
    parts = [
        chosen.run(transformer, tokens[rows], probes, [edit.for_rows(rows) for edit in edits])
        for rows in (slice(start, start + step) for start in range(0, len(tokens), step))
    ]
    return [torch.cat(results) for results in zip(*parts, strict=True)]
