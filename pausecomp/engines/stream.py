"""Runs a transformer from left to right, a chunk of positions at a time.

A head whose scores are all 0 attends uniformly, so it needs only running sums; a head with an offset needs only its
last few keys and values. For these the cost is linear in the length, and constant for each new token. Any other head
keeps its keys and values and attends densely.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.limits import check_limit
from pausecomp.core.ambient import plain_torch
from pausecomp.core.arithmetic import Arithmetic, Fixed, Float
from pausecomp.core.arithmetic.fixed import SAFE, magnitude
from pausecomp.core.transformer import Head, Transformer
from pausecomp.engines import kernels
from pausecomp.engines.probes import Edit, Observer, Probe
from pausecomp.engines.snapshot import Snapshot, snapshot

CHUNK = 3 << 15  # residual entries that are computed at a time, so that they stay in the cache
FEWEST_STATES = 1024  # a chunk has this many states even in a wide model, whose weights are read once for each chunk
SHORTEST_CHUNK = 128  # positions; long words are batched in chunks this short, so that each call serves several words
POSITIONS = 1 << 20  # the most in one batch, since a head may have to keep all its values
DISTINCT_VALUES = 64  # the most that stepwise uniform attention counts separately
EVERYWHERE = range(2**62)


def is_linear(head: Head) -> bool:
    return head.window is None and (head.offset is not None or not (head.query.any() and head.key.any()))


def suits(transformer: Transformer) -> bool:
    heads = (head for layer in transformer.each_layer() for head in layer.each_head())
    return not transformer.decodes and all(map(is_linear, heads))


def _states(transformer: Transformer) -> int:
    return max(CHUNK // transformer.width, FEWEST_STATES)


def batch_size(transformer: Transformer, length: int) -> int:
    length = max(length, 1)
    return max(1, min(_states(transformer) // min(length, SHORTEST_CHUNK), POSITIONS // length))


def run(
    transformer: Transformer, tokens: Tensor, probes: Sequence[Probe], edits: Sequence[Edit], now: Snapshot
) -> list[Tensor]:
    observer = Observer(transformer.arithmetic, probes, edits)
    stream = Stream(transformer, observer, now)
    wanted = _span([probe for probe in probes if probe.layer == transformer.depth])
    tokens = transformer.padded(tokens)
    step = max(SHORTEST_CHUNK, _states(transformer) // tokens.shape[0])
    for chunk in [tokens] if tokens.shape[1] <= step else tokens.split(step, dim=1):
        stream.extend(chunk, wanted)
    return observer.results()


def _span(probes: Sequence[Probe]) -> range:
    """From the first position that is probed to the last. It is never empty, so that every probe sees some chunk."""
    if any(probe.positions is None for probe in probes):
        return EVERYWHERE
    positions = [position for probe in probes if probe.positions is not None for position in probe.positions.tolist()]
    return range(min(positions, default=0), max(positions, default=0) + 1)


class _Prepared:
    """What follows from the weights alone."""

    def __init__(self, transformer: Transformer) -> None:
        arithmetic, stored, repeats = transformer.arithmetic, transformer.each_layer(), transformer.repeats
        self.embedding = transformer.embedding.detach().T.contiguous()
        self.layers = [kernels.steps_of(arithmetic, layer) for layer in stored] * repeats
        self.heads = [
            [_memory(arithmetic, head) for head in layer.each_head() if head.value.any()] for layer in stored
        ] * repeats


class Stream:
    """The state of a batch of sequences, which `feed` extends."""

    def __init__(self, transformer: Transformer, observer: Observer | None = None, now: Snapshot | None = None) -> None:
        prepared = (now or snapshot(transformer)).remember(_Prepared, lambda: _Prepared(transformer))
        self._transformer = transformer
        self._observer = observer or Observer(transformer.arithmetic, (), ())
        self._embedding, self._layers = prepared.embedding, prepared.layers
        self._heads = [[head.empty() for head in heads] for heads in prepared.heads]
        self.length = 0

    @torch.no_grad()
    def feed(self, tokens: Tensor) -> Tensor:
        """(batch, n) further tokens give their final residual stream, (batch, n, width)."""
        with plain_torch(self._embedding.device):
            return self.extend(tokens, EVERYWHERE)

    @np.errstate(all="ignore")
    def extend(self, tokens: Tensor, wanted: range) -> Tensor:
        """Nothing attends to what the last layer gives, so it is computed only at the `wanted` positions."""
        start = self.length
        self.length += tokens.shape[1]
        self._transformer.length(self.length)
        x = self._observer(0, "output", self._embed(tokens, start), start)
        for number, (layer, heads) in enumerate(zip(self._layers, self._heads, strict=True), start=1):
            outputs = [head(x, start) for head in heads]
            if number == len(self._layers):
                kept = slice(max(wanted.start - start, 0), max(wanted.stop - start, 0))
                x, outputs, start = x[:, kept], [output[:, kept] for output in outputs], start + kept.start
                if not x.shape[1]:
                    break
            x = layer.attention(x, [(head.written, out) for head, out in zip(heads, outputs, strict=True)])
            x = self._observer(number, "attention", x, start)
            x = self._observer(number, "output", layer.network(x), start)
        return x

    def _embed(self, tokens: Tensor, start: int) -> Tensor:
        transformer = self._transformer
        parts = [kernels.look_up(self._embedding, tokens)]
        if transformer.positions is not None:
            rows = torch.arange(start, self.length, device=tokens.device) % len(transformer.positions)
            parts.append(transformer.positions[rows])
        return transformer.arithmetic.add(*parts)


def _memory(arithmetic: Arithmetic, head: Head) -> "_Memory":
    if head.offset is not None:
        return _Offset(arithmetic, head)
    if not is_linear(head):
        return _Memory(arithmetic, head)
    if isinstance(arithmetic, Float):
        return _FloatMean(arithmetic, head)
    return _StepwiseMean(arithmetic, head) if arithmetic.stepwise else _ExactMean(arithmetic, head)


class _Memory:
    """Any head: keeps every key and value."""

    def __init__(self, arithmetic: Arithmetic, head: Head) -> None:
        self.arithmetic, self.head = arithmetic, head
        rows = np.flatnonzero(head.value.any(1).cpu().numpy())
        self.written = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        self.value = head.value.detach()[self.written]
        self.keys: list[Tensor] = []
        self.values: list[Tensor] = []
        self.sums: dict[int, Any] = {}

    def empty(self) -> Self:
        """The same head, for another run."""
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {"keys": [], "values": [], "sums": {}}
        return other

    def __call__(self, x: Tensor, start: int) -> Tensor:
        """The head's output in the channels that it writes."""
        return self.attend(x, self.arithmetic.linear(x, self.value), start)

    def attend(self, x: Tensor, values: Tensor, start: int) -> Tensor:
        self.remember(x, values)
        return self.densely(x)

    def remember(self, x: Tensor, values: Tensor) -> None:
        self.keys.append(self.arithmetic.linear(x, self.head.key))
        self.values.append(values)

    def densely(self, x: Tensor) -> Tensor:
        self.keys, self.values = [torch.cat(self.keys, 1)], [torch.cat(self.values, 1)]
        check_limit("scores", self.keys[0].shape[1] ** 2 // 2, "dense attention", "use a shorter input")
        return self.head.attend(self.arithmetic, self.arithmetic.linear(x, self.head.query), *self.keys, *self.values)

    def running_sum(self, which: int, addends: Tensor) -> Tensor:
        """Prefix sums that go on from the last call with the same `which`."""
        sums = addends.movedim(-1, 0).cumsum(-1).movedim(0, -1)
        if which in self.sums:
            sums += self.sums[which]
        self.sums[which] = sums[:, -1:].clone()
        return sums

    @staticmethod
    def counts(x: Tensor, start: int) -> Tensor:
        """How many positions each row sees: (n, 1)."""
        return torch.arange(start + 1, start + 1 + x.shape[1], device=x.device)[:, None]


class _Offset(_Memory):
    def attend(self, x: Tensor, values: Tensor, start: int) -> Tensor:
        offset, (batch, n, _) = self.head.offset or 0, x.shape
        self.remember(x, values)
        keys, values = torch.cat(self.keys, 1), torch.cat(self.values, 1)
        rows = torch.arange(keys.shape[1] - n, keys.shape[1], device=x.device) - offset
        kept = max(0, keys.shape[1] - offset)
        self.keys, self.values = [keys[:, kept:]], [values[:, kept:]]
        # Each row becomes a sequence of its own, with one query and one key.
        queries, keys, values = (
            part.reshape(batch * n, 1, part.shape[-1])
            for part in (self.arithmetic.linear(x, self.head.query), keys[:, rows.clamp(0)], values[:, rows.clamp(0)])
        )
        visible = (rows >= 0).repeat(batch)[:, None, None]
        return self.arithmetic.attend(self.arithmetic.linear(queries, keys), visible, values).reshape(batch, n, -1)


class _FloatMean(_Memory):
    def attend(self, x: Tensor, values: Tensor, start: int) -> Tensor:
        return self.running_sum(0, values.double()).div_(self.counts(x, start).double()).to(x.dtype)


class _ExactMean(_Memory):
    """Sums are kept as a high and a low half, so that they cannot overflow."""

    arithmetic: Fixed

    def attend(self, x: Tensor, values: Tensor, start: int) -> Tensor:
        fixed, counts = self.arithmetic, self.counts(x, start)
        e = min(fixed.one, fixed.largest)
        addends = fixed.multiply(values, x.new_tensor(e))
        high, low = self.running_sum(0, addends >> 31), self.running_sum(1, addends & (2**31 - 1))
        scale, share = (1, 1) if e == fixed.one else (fixed.one, e)
        bound = 4 * max(scale * ((magnitude(high) << 31) + magnitude(low)), share * (start + x.shape[1]))
        return fixed.clamped(
            lambda h, lo, n: fixed.round((h * 2**31 + lo) * scale, n * share), bound, high, low, counts
        )


class _StepwiseMean(_Memory):
    """Σ count(v) × round(weight × v) over the few distinct values v, for as long as no partial sum can clamp."""

    arithmetic: Fixed
    counting = True

    def attend(self, x: Tensor, values: Tensor, start: int) -> Tensor:
        self.remember(x, values)
        fixed, counts = self.arithmetic, self.counts(x, start)
        distinct = sorted({*self.sums, *values.unique().tolist()} - {0}) if self.counting else []
        self.counting &= len(distinct) <= DISTINCT_VALUES
        if not self.counting:
            return self.densely(x)
        e = min(fixed.one, fixed.largest)
        z = torch.where(counts > fixed.largest // e, fixed.largest, counts.clamp(max=fixed.largest // e) * e)
        weights = fixed.divide(torch.full_like(z, e), z)
        gains, losses, overflow = torch.zeros_like(values), torch.zeros_like(values), 0.0
        for value in distinct:
            addend = fixed.multiply(weights, x.new_tensor(value)).abs()
            overflow += float((addend.double() * counts).max())
            (gains if value > 0 else losses).add_(self.running_sum(value, (values == value).long()) * addend)
        may_clamp = (torch.maximum(gains, losses) > fixed.largest) & (torch.minimum(gains, losses) > 0)
        if overflow >= SAFE or may_clamp.any():
            return self.densely(x)
        return (gains - losses).clamp(-fixed.largest, fixed.largest)
