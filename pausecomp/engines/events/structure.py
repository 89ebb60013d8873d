"""What can be shown from the weights before any input is seen: static channels, and who attends to whom."""

import copy
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import Unsupported
from pausecomp.core.transformer import Transformer
from pausecomp.engines.events import pattern
from pausecomp.engines.events.columns import columns, group, to_numpy
from pausecomp.engines.events.pattern import Pattern, starts_of
from pausecomp.engines.events.tables import States, Table

MEMO_ENTRIES = 1 << 20  # a structure whose tables have grown past this is built afresh


class Step:
    """A stored layer, or one half of it, with its wiring in the form that the inner loop reads fastest.

    A token's *sources* are the other tokens that it attends to. Tokens of one *kind* give the same scores to their
    sources and themselves, in the same order.
    """

    def __init__(self, table: Table, patterns: Sequence[Pattern], length: int) -> None:
        self.table = table
        empty = np.zeros(0, dtype=np.int32)
        queries, keys = (np.concatenate([empty, *(getattr(p, part) for p in patterns)]) for part in ("queries", "keys"))
        entries: list[tuple[int, float, bool]] = []
        codes = [empty]
        for head, found in enumerate(patterns):
            scores, index = found.scores.unique(return_inverse=True)
            codes.append((len(entries) + 2 * index.numpy() + (found.queries == found.keys)).astype(np.int32))
            entries += [(head, score, itself) for score in scores.tolist() for itself in (False, True)]
        order = np.argsort(queries, kind="stable")
        queries, keys, code = queries[order], keys[order], np.concatenate(codes)[order]

        kinds, rows = _kinds(code, starts_of(queries, length))
        table.rows = [[entries[number] for number in row] for row in rows]

        queries, keys = queries[queries != keys], keys[queries != keys]
        starts = starts_of(queries, length)
        counts = np.diff(starts)
        self.widest = int(counts.max())
        self.kinds, self.sources, self.source_starts = kinds.data, keys.data, starts.data
        # The only source of a token that has one, itself if it has none, and −1 if it has several.
        only = np.where(counts == 1, np.append(keys, 0)[starts[:-1]], np.where(counts, -1, np.arange(length)))
        self.only_source = only.astype(np.int32).data
        self.readers = queries[np.argsort(keys, kind="stable")].data
        self.reader_starts = starts_of(keys, length).data


def _kinds(codes: NDArray[np.int32], starts: NDArray[np.int64]) -> tuple[NDArray[np.int32], list[list[int]]]:
    """Numbers the distinct rows codes[starts[i] : starts[i + 1]]. Most only repeat one code, and are done together."""
    sizes, first = np.diff(starts), np.append(codes, 0)[starts[:-1]]
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    mixed = np.unique(owners[codes != first[owners]])
    sizes[mixed], radix = 0, int(first.max()) + 1
    repeated, kinds = np.unique(sizes * radix + first, return_inverse=True)
    known: dict[bytes, int] = {}
    for token, start, end in zip(mixed.tolist(), starts[mixed].tolist(), starts[mixed + 1].tolist(), strict=True):
        kinds[token] = known.setdefault(codes[start:end].tobytes(), len(repeated) + len(known))
    rows = [[number % radix] * (number // radix) for number in repeated.tolist()]
    return kinds.astype(np.int32), rows + [np.frombuffer(row, dtype=np.int32).tolist() for row in known]


@dataclass(frozen=True, eq=False)
class Structure:
    transformer: Transformer  # a stand-in on the CPU
    device: torch.device  # where the original is
    states: States
    patterns: list[list[Pattern]]  # by stored layer and head
    steps: list[Step]
    classes: NDArray[np.intp]  # positions of one class start in the same state, given the same token
    initial: NDArray[np.int64]  # (classes, tokens): that state

    def vectors(self, positions: Sequence[int], states: Sequence[int]) -> Tensor:
        """The whole residual vectors of positions that are in the given states."""
        transformer, live = self.transformer, self.states.channels
        assert transformer.positions is not None
        x = transformer.arithmetic.add(transformer.embedding[0], transformer.positions[list(positions)])
        x[:, live] = self.states.vectors(states)[:, live]
        return x


_cache: WeakKeyDictionary[Transformer, tuple[object, Structure]] = WeakKeyDictionary()


@torch.no_grad()
def analyse(transformer: Transformer, edited: Collection[int] = (), split: bool = False) -> Structure:
    """Raises `Unsupported` unless attention is sparse and the same for every input.

    `edited` channels will be overwritten from outside; `split` makes each half of a layer a step of its own.
    """
    if transformer.table_length is None or transformer.pause is None:
        raise Unsupported("it has no pause tokens, so its length is not fixed")
    layers = transformer.each_layer()
    heads = [head for layer in layers for head in layer.each_head()]
    if not layers or any(layer.norms for layer in layers) or any(head.offset is not None for head in heads):
        raise Unsupported("it has LayerNorm, heads with offsets or no layers")
    dynamic = (transformer.embedding != transformer.embedding[0]).any(0)
    dynamic[list(edited)] = True
    for layer in layers:
        writes = [layer.output.weight, layer.output.bias[:, None], *(head.value for head in layer.each_head())]
        dynamic |= torch.cat(writes, dim=1).any(1)
    if any((matrix.any(0) & dynamic).any() for head in heads for matrix in (head.query, head.key)):
        raise Unsupported("its queries or keys read a channel that can change")
    live = dynamic | torch.cat((*(head.value for head in heads), *(layer.hidden.weight for layer in layers))).any(0)

    key = (fingerprint(transformer), transformer.embedding.device, live.tolist(), split)
    cached_key, structure = _cache.get(transformer, (None, None))
    if structure is None or cached_key != key or sum(step.table.size for step in structure.steps) > MEMO_ENTRIES:
        _cache.pop(transformer, None)
        structure = _build(transformer, live.nonzero()[:, 0].tolist(), split)
        _cache[transformer] = key, structure
    return structure


def fingerprint(transformer: Transformer) -> object:
    """Changes with any weight. torch's own version counters miss edits through `.data` or NumPy."""
    digest = hashlib.sha1(usedforsecurity=False)
    for tensor in transformer.state_dict().values():
        digest.update(to_numpy(tensor.cpu().contiguous()).data)
    shapes = [(name, tensor.shape) for name, tensor in transformer.named_parameters()]
    return digest.digest(), shapes, transformer.arithmetic, transformer.repeats, transformer.pause


def _build(original: Transformer, live: list[int], split: bool) -> Structure:
    # A copy, so that the cache neither keeps the original alive nor follows it to another device.
    transformer = copy.deepcopy(original).cpu()
    arithmetic, table = transformer.arithmetic, columns(transformer)
    length, states = len(table[0].codes), States(transformer, live)
    layers = transformer.each_layer()
    patterns = [[pattern.find(arithmetic, table, head) for head in layer.each_head()] for layer in layers]
    halves = [(True, False), (False, True)] if split else [(True, True)]
    steps = [
        Step(Table(states, layer, attends, computes), found if attends else [], length)
        for layer, found in zip(layers, patterns, strict=True)
        for attends, computes in halves
    ]
    assert transformer.positions is not None
    first, classes = group((table[channel] for channel in live), length)
    embedded = arithmetic.add(transformer.embedding, transformer.positions[first, None])
    initial = np.array(states.intern(embedded.flatten(0, 1))).reshape(len(first), -1)
    return Structure(transformer, original.embedding.device, states, patterns, steps, classes, initial)
