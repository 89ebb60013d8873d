"""The reference engine: every score of every token in every layer, as `Transformer` defines it."""

from collections.abc import Sequence

from torch import Tensor

from pausecomp.basics.progress import progress_bar
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import Edit, Observer, Probe

ACTIVATIONS = 1 << 22  # residual entries held at a time
FIXED_COSTS, FLOAT_COSTS = (7e-4, 3e-7, 1e-9), (1.5e-4, 2e-8, 5e-11)  # seconds for a call, a score and a product


def seconds(transformer: Transformer, length: int, batch: int = 1) -> float:
    """About what a run takes on one core. It is worked out from sizes, so that every machine decides alike."""
    call, score, product = FIXED_COSTS if isinstance(transformer.arithmetic, Fixed) else FLOAT_COSTS
    heads = sum(len(layer.heads) for layer in transformer.each_layer())
    calls = (heads + len(transformer.layers)) * (length if transformer.decodes else 1)
    weights = sum(tensor.numel() for tensor in transformer.layers.parameters())
    each = length * (score * heads * length / 2 + product * weights)
    return call + transformer.repeats * (call * calls + batch * each)


def seconds_an_input(transformer: Transformer, length: int) -> float:
    return seconds(transformer, length, 64) / 64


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
