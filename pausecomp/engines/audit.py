"""Holds the sparse engine against the definition, on the model at hand and in a given time.

The sparse engine records some tokens after some layers. If a dense run is cheap, it must give the same states.
Otherwise each recorded layer is worked out again as `Transformer` defines it, from the recorded states before it.
The tokens then attend to those that the sparse engine has them attend to, and to a sample of the others.
"""

import time
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp import engines
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import current
from pausecomp.core.ambient import plain_torch
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Probe, dense

Positions = NDArray[np.integer]

QUERIES, OTHER_KEYS = 48, 128  # tokens that are sampled in one layer
MOST_SCORES = 1 << 15  # of one head on one input, unless a single query has more
SECONDS_A_LAYER, FEWEST_LAYERS, MOST_LAYERS = 0.005, 4, 128
ENTRIES_A_LAYER = 1 << 15  # of one input's states; larger layers leave time for fewer
DENSE_ANYWAY = 0.06  # seconds that a dense run may take, however little time was given
FEW_INPUTS = 2  # where layers are sampled
FLOAT_TOLERANCE = {"rtol": 0.02, "atol": 0.25}  # well above rounding, and below the distance between two bits


class Disagreement(Exception):
    """The sparse engine and the definition differ."""


class _Sample(NamedTuple):
    layer: int
    queries: Positions  # the tokens that are compared after it
    keys: Positions  # the tokens that are recorded before it, among which are the queries


@torch.no_grad()
def audit(transformer: Transformer, tokens: Tensor, ends: Positions, seconds: float) -> Tensor:
    """The final states at the positions `ends`, for as many of the first inputs as there was time for."""
    until, length = time.monotonic() + seconds, transformer.length(tokens.shape[1])
    one = dense.seconds(transformer, length)
    cheap = one <= max(seconds, DENSE_ANYWAY) and transformer.scores(length) <= current().scores
    fitting = sum(dense.seconds(transformer, length, n + 1) <= max(seconds, 1.5 * one) for n in range(len(tokens)))
    tokens = tokens[: fitting if cheap else FEW_INPUTS]
    count = int(np.clip(seconds / SECONDS_A_LAYER, FEWEST_LAYERS, MOST_LAYERS))
    samples = _samples(transformer, length, ends, count)
    after = [Probe(transformer.depth, _index(ends)), *(Probe(s.layer, _index(s.queries)) for s in samples)]
    if cheap:
        found, defined = (engines.run(transformer, tokens, after, (), engine) for engine in ("sparse", "dense"))
        for probe, ours, theirs in zip(after, found, defined, strict=True):
            _compare(transformer, probe, ours, theirs)
        return defined[0]

    before = [Probe(s.layer - 1 if s.layer else transformer.depth, _index(s.keys)) for s in samples]
    final, *found = engines.run(transformer, tokens, after + before)
    device = transformer.embedding.device
    for number, (sample, probe) in enumerate(zip(samples, after[1:], strict=True)):
        x = found[len(samples) + number].to(device)
        with plain_torch(device):
            states = _layer(transformer, sample, x) if sample.layer else _embedding(transformer, sample, x, tokens)
        _compare(transformer, probe, found[number], states.cpu())
        if number + 1 >= FEWEST_LAYERS and time.monotonic() > until:
            break
    return final


def _samples(transformer: Transformer, length: int, ends: Positions, count: int) -> list[_Sample]:
    """The last loop comes first, since every token has its final value there. The embedding and random layers follow.

    Only tokens that are traced for the states at `ends` are sampled, since any other could cost a trace of its own.
    """
    rng, depth, stored = np.random.default_rng(0), transformer.depth, len(transformer.layers)
    tracer = engines.tracer(transformer)
    try:
        needed = tracer.last_needed(tracer.planner(), np.full(len(ends), depth), ends) if tracer else ()
    except Unsupported:
        tracer, needed = None, ()
    last_needed = np.array(needed) if len(needed) else np.full(length, depth)
    last_needed = np.where(np.arange(length) < transformer.first_read, 0, last_needed)

    def sample(layer: int) -> _Sample:
        if not layer:  # a run of tokens, and the final states from which they are decoded
            queries: Positions = np.arange(length)[rng.integers(max(length - QUERIES, 0) + 1) :][:QUERIES]
            return _Sample(0, queries, np.maximum(queries - 1, 0) if transformer.decodes else queries[:0])
        queries = _some(rng, np.flatnonzero(last_needed >= layer), QUERIES)
        others = _some(rng, np.flatnonzero(last_needed >= layer - 1), OTHER_KEYS)
        while True:
            sources = tracer.structure.sources_of((layer - 1) % stored, queries) if tracer else np.arange(length)
            keys = np.unique(np.concatenate([queries, sources, others]))
            if len(queries) < 2 or len(queries) * len(keys) <= MOST_SCORES:
                return _Sample(layer, queries, keys)
            queries = queries[1::2]

    last = range(depth, max(depth - min(stored, FEWEST_LAYERS - 1), 0), -1)
    others = rng.integers(1, depth + 1, min(count, depth * (1 + length // QUERIES))).tolist()
    samples: list[_Sample] = []
    for layer in [*last, 0, *others][:count]:
        if len(samples) > len(last) and sum(len(s.keys) for s in samples) * transformer.width > count * ENTRIES_A_LAYER:
            break
        samples.append(sample(layer))
    return samples


def _layer(transformer: Transformer, sample: _Sample, x: Tensor) -> Tensor:
    """x: (batch, keys, width)."""
    arithmetic, stored = transformer.arithmetic, transformer.each_layer()
    layer, own = stored[(sample.layer - 1) % len(stored)], x[:, np.searchsorted(sample.keys, sample.queries)]
    queries, keys, attended = _index(sample.queries).to(x.device), _index(sample.keys).to(x.device), []
    for head in layer.each_head():
        scores = arithmetic.linear(arithmetic.linear(own, head.query), arithmetic.linear(x, head.key))
        attended.append(
            arithmetic.attend(scores, head.visible(queries[:, None], keys), arithmetic.linear(x, head.value))
        )
    return layer.network(arithmetic, layer.attention(arithmetic, own, attended))


def _embedding(transformer: Transformer, sample: _Sample, final: Tensor, given: Tensor) -> Tensor:
    """`final` has the last states of the tokens before the queries, if the model decodes."""
    start, stop = int(sample.queries[0]), int(sample.queries[-1]) + 1
    tokens = transformer.padded(given)[:, start:stop]
    if transformer.decodes:
        tokens = torch.cat([tokens, transformer.next_tokens(final[:, tokens.shape[1] :])], dim=1)
    return transformer.embed(tokens, start)


def _compare(transformer: Transformer, probe: Probe, sparse: Tensor, defined: Tensor) -> None:
    if isinstance(transformer.arithmetic, Fixed):
        differs = sparse != defined
    else:
        differs = ~torch.isclose(sparse, defined, **FLOAT_TOLERANCE, equal_nan=True)
    if differs.any():
        assert probe.positions is not None
        row, place, channel = differs.nonzero()[0].tolist()
        ours, theirs = (float(transformer.arithmetic.decode(x[row, place, channel])) for x in (sparse, defined))
        raise Disagreement(
            f"after layer {probe.layer}, the sparse engine has {ours:g} in the channel {transformer.channels[channel]} "
            f"of token {int(probe.positions[place])}, where the definition gives {theirs:g}"
        )


def _some(rng: np.random.Generator, positions: Positions, most: int) -> Positions:
    """In order, and with the last."""
    return positions if len(positions) <= most else np.unique(np.append(rng.choice(positions, most - 1), positions[-1]))


def _index(positions: Positions) -> Tensor:
    return torch.from_numpy(positions.astype(np.int64))
