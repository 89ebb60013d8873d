"""One period of a transformer that takes turns, as a finite transformer that the tracer can work on.

With one layer, a token's key and value depend only on that token and its place in the period. Suppose that no place
gives any weight to an earlier period, except to the tokens that are carried over at its start. What a period generates
is then a function of those tokens and the given ones, and it is the same function in every period, the first included:

    carried · given · generated · carried into the next period
    └─── prompt ──┘   └─────────────── decoded ──────────────┘
"""

import torch

from pausecomp.basics.errors import Unsupported
from pausecomp.core.transformer import Transformer
from pausecomp.engines.replay.structure import Structure
from pausecomp.engines.snapshot import snapshot


def one_period(transformer: Transformer) -> Transformer:
    """Raises `Unsupported` unless the weights show that this is all that the transformer ever does."""
    return snapshot(transformer).remember(one_period, lambda: _checked(transformer))


def _checked(transformer: Transformer) -> Transformer:
    assert transformer.turn is not None and transformer.positions is not None
    period, carried = len(transformer.positions), transformer.turn[0]
    windows = [head.window for layer in transformer.each_layer() for head in layer.each_head()]
    if transformer.depth != 1 or not all(window is not None and window <= period for window in windows):
        raise Unsupported("it has several layers, or a head that sees further back than one period")
    # With a period before it, every token of the second period has its whole window.
    queries, keys, _ = Structure(_unrolled(transformer, 2)).attention(0)
    if (keys[queries >= period + carried] < period).any():
        raise Unsupported("a token attends to an earlier cycle, and not only to the state")
    return _unrolled(transformer, 1)


def _unrolled(transformer: Transformer, periods: int) -> Transformer:
    assert transformer.turn is not None and transformer.positions is not None
    period, carried = len(transformer.positions), transformer.turn[0]
    finite = Transformer(
        transformer.arithmetic,
        channels=transformer.channels,
        tokens=transformer.tokens,
        embedding=transformer.embedding.detach(),
        positions=transformer.positions.detach()[torch.arange(periods * period + carried) % period],
        layers=transformer.each_layer(),
        readout=transformer.readout,
        decodes=True,
    )
    finite.first_read = (periods - 1) * period + carried
    return finite
