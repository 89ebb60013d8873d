"""Attention weights for people to look at. Nothing is computed from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pausecomp import engines
from pausecomp.basics.limits import check_limit
from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import Edit, Probe
from pausecomp.engines.replay.structure import Structure

FEWER = "select fewer layers or tokens"
Weights = tuple[Tensor, ...]  # of one head: the input, the query, the key and the weight of each entry


@torch.no_grad()
def attention_weights(
    transformer: Transformer, tokens: Tensor, layers: Sequence[int], rows: Tensor, edits: Sequence[Edit], engine: str
) -> dict[int, Tensor]:
    """For each layer, a sparse tensor (inputs, heads, query, key) that is filled in for the queries `rows`."""
    arithmetic, stored, length = transformer.arithmetic, transformer.each_layer(), transformer.length(tokens.shape[1])
    if engine == "sparse" and (tracer := engines.tracer(transformer, edits)):
        static = {
            index: _assemble(_static(arithmetic, tracer.structure, index, rows, len(tokens)), len(tokens), length)
            for index in {(layer - 1) % len(stored) for layer in layers}
        }
        return {layer: static[(layer - 1) % len(stored)] for layer in layers}

    size = len(tokens) * len(layers) * length * (len(rows) + transformer.width)
    check_limit("numbers", 32 * size, "this attention pattern, at 32 a weight,", FEWER)
    result = {}
    probes = [Probe(layer - 1) for layer in layers]
    for layer, x in zip(layers, engines.run(transformer, tokens, probes, edits, engine), strict=True):
        heads = []
        for head in stored[(layer - 1) % len(stored)].each_head():
            queries, keys = arithmetic.linear(x[:, rows], head.query.cpu()), arithmetic.linear(x, head.key.cpu())
            visible = head.visible(rows[:, None], torch.arange(length))
            weights = _normalised(arithmetic, arithmetic.linear(queries, keys), visible)
            batch, row, key = weights.nonzero(as_tuple=True)
            heads.append((batch, rows[row], key, weights[batch, row, key]))
        result[layer] = _assemble(heads, len(tokens), length)
    return result


def _normalised(arithmetic: Arithmetic, scores: Tensor, visible: Tensor) -> Tensor:
    weights = arithmetic.decode(arithmetic.weigh(scores, visible))
    return weights if arithmetic.stepwise else (weights / weights.sum(-1, keepdim=True)).nan_to_num(0)


def _static(arithmetic: Arithmetic, structure: Structure, layer: int, rows: Tensor, batch: int) -> list[Weights]:
    entries = structure.attention(layer)
    chosen = np.isin(entries[0], rows.numpy())
    check_limit("numbers", 32 * batch * int(chosen.sum()), "this attention pattern, at 32 a weight,", FEWER)
    queries, keys, links = (torch.from_numpy(part[chosen]).long() for part in entries)
    heads = torch.tensor([link.head for link in structure.links], dtype=torch.int64)[links]
    scores = torch.from_numpy(np.array([link.score for link in structure.links], structure.calculator.dtype))[links]
    return [
        _of_head(arithmetic, queries[mine], keys[mine], scores[mine], batch)
        for mine in (heads == head for head in range(len(structure.layers[layer].values)))
    ]


def _of_head(arithmetic: Arithmetic, queries: Tensor, keys: Tensor, scores: Tensor, batch: int) -> Weights:
    weights = torch.zeros(len(queries), dtype=torch.float64)
    counts = torch.bincount(queries)[queries]
    for count in counts.unique().tolist():
        alike = counts == count
        weights[alike] = _normalised(arithmetic, scores[alike].view(-1, count), torch.tensor(True)).view(-1)
    parts = [part[weights != 0] for part in (queries, keys, weights)]
    return torch.arange(batch).repeat_interleave(len(parts[0])), *(part.repeat(batch) for part in parts)


def _assemble(heads: Sequence[Weights], batch: int, length: int) -> Tensor:
    indices = [torch.stack([b, torch.full_like(b, head), q, k]) for head, (b, q, k, _) in enumerate(heads)]
    return torch.sparse_coo_tensor(
        torch.cat([torch.zeros(4, 0, dtype=torch.int64), *indices], dim=1),
        torch.cat([torch.zeros(0, dtype=torch.float64), *(weights for *_, weights in heads)]),
        (batch, len(heads), length, length),
        check_invariants=True,
    ).coalesce()
