"""The reference engine: every score of every token in every layer, as `Transformer` defines it."""

from collections.abc import Sequence

from torch import Tensor

from pausecomp.basics.progress import progress_bar
from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import Edit, Observer, Probe

ACTIVATIONS = 1 << 22  # residual entries held at a time


def batch_size(transformer: Transformer, length: int) -> int:
    return max(1, ACTIVATIONS // max(length * transformer.width, 1))


def run(transformer: Transformer, tokens: Tensor, probes: Sequence[Probe], edits: Sequence[Edit]) -> list[Tensor]:
    observer = Observer(transformer.arithmetic, probes, edits)
    with progress_bar("dense attention", "state", transformer.depth * transformer.length(tokens.shape[1])) as advance:

        def hook(layer: int, stage: str, x: Tensor, start: int) -> Tensor:
            advance(x.shape[1] * (stage == "attention"))
            return observer(layer, stage, x, start)

        transformer.residual(tokens, hook)
    return observer.results()
