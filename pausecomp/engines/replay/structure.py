"""What can be shown from the weights before any input is seen: which channels change, and who attends to whom."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import Unsupported
from pausecomp.core.transformer import Layer, Transformer
from pausecomp.engines.probes import Edit
from pausecomp.engines.replay import pattern
from pausecomp.engines.replay.calculator import Array, Calculator, Matrix, calculator, to_numpy
from pausecomp.engines.replay.columns import Column, columns, group
from pausecomp.engines.replay.pattern import Pattern, starts_of


class SparseLayer:
    def __init__(self, numbers: Calculator, layer: Layer) -> None:
        self.values = [Matrix(numbers, head.value) for head in layer.each_head()]
        self.hidden, self.output = (Matrix(numbers, part.weight, part.bias) for part in (layer.hidden, layer.output))


@dataclass(frozen=True)
class Link:
    """What a plan must know of one attention weight, besides the shape of the token that is attended to."""

    head: int
    score: int | float
    static: Array  # (width,): the source's static channels, as far as the values read them


class Structure:
    """Raises `Unsupported` unless attention is sparse and the same for all inputs and `edited` channels."""

    def __init__(self, transformer: Transformer, edited: Collection[int] = ()) -> None:
        stored = transformer.each_layer()
        heads = [head for layer in stored for head in layer.each_head()]
        if transformer.positions is None or transformer.periodic:
            raise Unsupported("its length is not fixed")
        if not stored or any(layer.norms for layer in stored) or any(head.offset is not None for head in heads):
            raise Unsupported("it has LayerNorm, heads with offsets or no layers")
        self.calculator = numbers = calculator(transformer.arithmetic)
        self.length, self.width = transformer.positions.shape
        self.depth, self.pause, self.decodes = transformer.depth, transformer.pause, transformer.decodes
        self.embedding = to_numpy(transformer.embedding).astype(numbers.dtype)
        self.layers = [SparseLayer(numbers, layer) for layer in stored]
        self.readout = Matrix(numbers, transformer.readout.weight, transformer.readout.bias)
        addressing = [
            [(Matrix(numbers, head.query), Matrix(numbers, head.key), head.window) for head in layer.each_head()]
            for layer in stored
        ]

        values = [value for layer in self.layers for value in layer.values]
        written = [matrix.written for matrix in (*values, *(layer.output for layer in self.layers))]
        self.dynamic = self._marked(*written, list(edited)) | (self.embedding != self.embedding[0]).any(0)
        addresses = self._marked(*(matrix.channels for layer in addressing for head in layer for matrix in head[:2]))
        if (addresses & self.dynamic).any():
            raise Unsupported("its queries or keys read a channel that can change")
        in_values = self._marked(*(value.channels for value in values)) & ~self.dynamic
        in_networks = self._marked(self.readout.channels, *(layer.hidden.channels for layer in self.layers))
        in_networks |= self.dynamic

        self._table = rows = to_numpy(transformer.positions)
        added = np.where(self.dynamic, 0, self.embedding[0])
        table = columns(numbers, rows, added, np.flatnonzero(in_networks | in_values | addresses).tolist())
        read = range(transformer.first_read, self.length)
        patterns = [
            [pattern.find(numbers, table, q, k, read, window) for q, k, window in layer] for layer in addressing
        ]
        some, kinds = group((table[channel] for channel in np.flatnonzero(in_networks).tolist()), self.length)
        self.kinds = kinds.astype(np.int32)
        self.rows = rows[some].astype(numbers.dtype)  # (kinds, width), of the position table
        self.statics = self._static_part(self.rows)
        some, alike = group((table[channel] for channel in np.flatnonzero(in_values).tolist()), self.length)
        del table
        self._link(patterns, alike, self._static_part(rows[some].astype(numbers.dtype)))
        self.most_sources = int(np.diff(self.starts).max(initial=0))  # of one token in one layer

    def _static_part(self, rows: Array) -> Array:
        """The states that have these rows of the position table, with 0 in the channels that change."""
        return np.where(self.dynamic, 0, self.calculator.finish(rows + self.embedding[0]))

    def static_values(self, positions: NDArray[np.integer], channels: NDArray[np.integer]) -> Array:
        """(positions, channels), with 0 in the channels that change."""
        small = self.calculator.product_type
        few = 8 * len(channels) < self.width  # whole rows are quicker to copy than single entries
        rows = self._table[positions[:, None], channels] if few else self._table.take(positions, 0).take(channels, 1)
        x = self.calculator.finish(rows.astype(small) + self.embedding[0, channels].astype(small))
        x[:, self.dynamic[channels]] = 0
        return x

    def is_upset_by(self, edit: Edit) -> bool:
        """Whether it changes a static channel. A donor's patch writes those too, but with the values they have."""
        if self.dynamic[edit.channel] or edit.period is not None:
            return not self.dynamic[edit.channel]
        positions = np.arange(self.length) if edit.positions is None else edit.positions.numpy()
        return bool((to_numpy(edit.value) != self.static_values(positions, np.array([edit.channel])).T).any())

    def attention(self, layer: int) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.int32]]:
        """For each weight that a stored layer's heads give: the query, the key and the number of the link."""
        first = self.first_start[layer]
        starts = self.starts[first : first + self.length + 1] if first >= 0 else np.zeros(1, dtype=np.int32)
        entries = slice(starts[0], starts[-1])
        return np.arange(len(starts) - 1).repeat(np.diff(starts)), self.sources[entries], self.link_numbers[entries]

    def sources_of(self, layer: int, queries: NDArray[np.integer]) -> NDArray[np.int32]:
        """The keys to which some queries give a weight in a stored layer."""
        places = (self.first_start[layer] + queries).tolist() if self.first_start[layer] >= 0 else []
        return np.concatenate([self.sources[:0], *(self.sources[self.starts[p] : self.starts[p + 1]] for p in places)])

    def _marked(self, *channels: Collection[int]) -> NDArray[np.bool_]:
        marks = np.zeros(self.width, dtype=bool)
        for some in channels:
            marks[np.asarray(some, dtype=np.intp)] = True
        return marks

    def _link(self, by_layer: list[list[Pattern]], alike: NDArray[np.integer], statics: Array) -> None:
        """Merges each layer's heads. As a source, position p has the static channels `statics[alike[p]]`.

        In a layer whose `first_start` is f ≥ 0, position p has the entries from starts[f + p] to starts[f + p + 1] of
        `sources` and `link_numbers`, by head and then by source.
        """
        self.links: list[Link] = []
        self.first_start: list[int] = []
        starts, sources, numbers = ([np.zeros(0, dtype=np.int32)] for _ in range(3))
        for patterns in by_layer:
            self.first_start.append(sum(map(len, starts)) if patterns else -1)
            if not patterns:
                continue
            queries, keys = (np.concatenate([getattr(p, part) for p in patterns]) for part in ("queries", "keys"))
            links = np.concatenate([self._links(head, found, alike, statics) for head, found in enumerate(patterns)])
            order = np.argsort(queries, kind="stable") if len(patterns) > 1 else slice(None)
            starts.append((starts_of(queries, self.length) + sum(map(len, sources))).astype(np.int32))
            sources.append(keys[order])
            numbers.append(links[order])
        if sum(map(len, sources)) >= 2**31:
            raise Unsupported("its attention is spread over too many tokens")
        self.starts, self.sources, self.link_numbers = map(np.concatenate, (starts, sources, numbers))

    def _links(self, head: int, found: Pattern, alike: NDArray[np.integer], statics: Array) -> NDArray[np.int32]:
        source = Column(alike[found.keys], statics)
        some, numbers = group((found.scores, source), len(found.keys))
        first, scores = len(self.links), found.scores.values[found.scores.codes[some]].tolist()
        self.links += [Link(head, score, statics[code]) for score, code in zip(scores, source.codes[some], strict=True)]
        return numbers.astype(np.int32) + first
