"""The one model that both front ends compile to, written as its definition.

Tensors hold numbers as the arithmetic does: floats, or the integers k of fixed-point values k / 2^S.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.core.ambient import plain_torch
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.arithmetic.fixed import magnitude

TILE = 1 << 20  # attention scores formed at a time

Hook = Callable[[int, str, Tensor, int], Tensor]
"""Sees (layer, stage, states, the position of the first state), and returns the states to go on with."""
Past = dict[tuple[int, "Head"], list[Tensor]]  # by layer and head, the keys and the values of earlier positions


def _parameter(tensor: Tensor) -> nn.Parameter:
    return nn.Parameter(tensor, requires_grad=tensor.is_floating_point())


class Linear(nn.Module):
    """weight: (out, in); bias: (out,)."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = _parameter(weight), _parameter(bias)

    def forward(self, arithmetic: Arithmetic, x: Tensor) -> Tensor:
        return arithmetic.linear(x, self.weight, self.bias)


class Norm(nn.Module):
    """LayerNorm with epsilon 0. gain, bias: (width,)."""

    def __init__(self, gain: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.gain, self.bias = _parameter(gain), _parameter(bias)

    def forward(self, arithmetic: Arithmetic, x: Tensor) -> Tensor:
        return arithmetic.layer_norm(x, self.gain, self.bias)


class Head(nn.Module):
    """query, key: (size, width); value: (width, width).

    With an `offset`, position i sees only i − offset. With a `window`, it sees only the last so many, its own included.
    """

    def __init__(
        self, query: Tensor, key: Tensor, value: Tensor, offset: int | None = None, window: int | None = None
    ) -> None:
        super().__init__()
        self.query, self.key, self.value = _parameter(query), _parameter(key), _parameter(value)
        self.offset, self.window = offset, window

    def forward(self, arithmetic: Arithmetic, x: Tensor, past: list[Tensor] | None = None) -> Tensor:
        """`past` holds the keys and the values of the positions before x, if there are any, and gains those of x."""
        queries, *offered = (arithmetic.linear(x, w) for w in (self.query, self.key, self.value))
        if past is not None:
            offered = [torch.cat(both, dim=1) for both in zip(past, offered, strict=True)] if past else offered
            past[:] = [kept[:, -self.window :] for kept in offered] if self.window else offered
        return self.attend(arithmetic, queries, *offered)

    def attend(self, arithmetic: Arithmetic, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Causal attention, a tile of queries at a time. The queries are those of the last positions."""
        batch, length, _ = keys.shape
        first, step = length - queries.shape[1], max(1, TILE // max(batch * length, 1))
        tiles = []
        for start in reversed(range(first, length, step)):  # the largest first, so that its memory serves the rest
            end = min(start + step, length)
            scores = arithmetic.linear(queries[:, start - first : end - first], keys[:, :end])
            rows, columns = torch.arange(start, end, device=keys.device), torch.arange(end, device=keys.device)
            tiles.append(arithmetic.attend(scores, self.visible(rows[:, None], columns), values[:, :end]))
        return torch.cat([values[:, :0], *reversed(tiles)], dim=1)

    def visible(self, query: Tensor, key: Tensor) -> Tensor:
        seen = key <= query if self.offset is None else key == query - self.offset
        return seen if self.window is None else seen & (key > query - self.window)


class Layer(nn.Module):
    """Attention, then a ReLU network with one hidden layer. Each has a residual, and with `norms` a post-norm."""

    def __init__(self, heads: Sequence[Head], hidden: Linear, output: Linear, norms: Sequence[Norm] = ()) -> None:
        super().__init__()
        self.heads, self.hidden, self.output, self.norms = nn.ModuleList(heads), hidden, output, nn.ModuleList(norms)

    def each_head(self) -> Iterator[Head]:
        return (head for head in self.heads if isinstance(head, Head))

    def forward(self, arithmetic: Arithmetic, x: Tensor) -> Tensor:
        return self.network(arithmetic, self.attention(arithmetic, x))

    def attention(self, arithmetic: Arithmetic, x: Tensor, attended: Sequence[Tensor] | None = None) -> Tensor:
        """An engine that has its own way to the heads' outputs passes them as `attended`."""
        x = arithmetic.add(x, *([head(arithmetic, x) for head in self.heads] if attended is None else attended))
        return self.norms[0](arithmetic, x) if self.norms else x

    def network(self, arithmetic: Arithmetic, x: Tensor) -> Tensor:
        x = arithmetic.add(x, self.output(arithmetic, self.hidden(arithmetic, x).relu()))
        return self.norms[1](arithmetic, x) if self.norms else x


class Transformer(nn.Module):
    """A causal transformer, with its arithmetic and a name for every channel and token.

    embedding: (tokens, width). positions: (rows, width), a table that is finite, `periodic` or absent.
    `layers` are applied in order, `repeats` times over. With a `pause` token, every input is filled up with it to
    the length of the finite table. A model that `decodes` fills it up with its own predictions instead: its readout
    starts with a row for each token, and the first of the largest is the next token. The readout is read at `read_at`,
    or without that at every position.

    With a `turn` (start, stop), a model that decodes runs for any number of periods of its table. In each period, the
    tokens from place `start` up to `stop` are given, and it generates the others. The first period's tokens before
    `start` are given too. `read_at` then lists places, which are read in every period.
    """

    read_at: Tensor | None
    first_read = 0  # an engine may leave earlier positions at their embeddings, if it cannot work them out

    def __init__(
        self,
        arithmetic: Arithmetic,
        *,
        channels: Sequence[str],
        tokens: Sequence[str],
        embedding: Tensor,
        layers: Sequence[Layer],
        readout: Linear,
        positions: Tensor | None = None,
        periodic: bool = False,
        repeats: int = 1,
        pause: int | None = None,
        decodes: bool = False,
        turn: Sequence[int] | None = None,
        read_at: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.arithmetic, self.channels, self.tokens = arithmetic, tuple(channels), tuple(tokens)
        self.embedding = _parameter(embedding)
        self.positions = None if positions is None else _parameter(positions)
        self.layers, self.readout = nn.ModuleList(layers), readout
        self.periodic, self.repeats, self.pause, self.decodes = periodic, repeats, pause, decodes
        self.turn = None if turn is None else tuple(turn)
        self.register_buffer("read_at", read_at)
        self.validate()

    @property
    def width(self) -> int:
        return len(self.channels)

    @property
    def depth(self) -> int:
        """Layers, with loops unrolled."""
        return len(self.layers) * self.repeats

    @property
    def table_length(self) -> int | None:
        """The rows of a finite position table."""
        return None if self.positions is None or self.periodic else len(self.positions)

    def each_layer(self) -> list[Layer]:
        """The layers as stored."""
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def length(self, given: int) -> int:
        """The positions of a run on `given` tokens."""
        if self.turn is not None and self.positions is not None:
            start, stop = self.turn
            if given < stop or (given - start) % (stop - start):
                raise InputError(f"this model takes {start} tokens and then {stop - start} for each cycle, not {given}")
            return (given - start) // (stop - start) * len(self.positions)
        if self.table_length is None:
            return given
        if given > self.table_length:
            raise InputError(f"{given} tokens are more than the {self.table_length} positions of this model")
        if self.decodes and not given:
            raise InputError("a model that decodes needs a token to start from")
        return given if self.pause is None and not self.decodes else self.table_length

    def scores(self, length: int) -> int:
        """The query and key pairs of a dense run on one input, over all layers."""
        windows = [head.window or length for layer in self.each_layer() for head in layer.each_head()]
        seen = min(length, max(windows, default=length))
        return (seen * (seen + 1) // 2 + seen * (length - seen)) * self.depth

    def check_scores(self, length: int) -> None:
        check_limit("scores", self.scores(length), "dense attention", "use a smaller model or input")

    def embed(self, tokens: Tensor, start: int = 0) -> Tensor:
        """(batch, n) token numbers at the positions from `start` give (batch, n, width)."""
        x = self.embedding[tokens.long()]
        if self.positions is None:
            return self.arithmetic.add(x)
        rows = torch.arange(start, start + tokens.shape[1], device=x.device) % len(self.positions)
        return self.arithmetic.add(x, self.positions[rows])

    def padded(self, tokens: Tensor) -> Tensor:
        tokens = tokens.to(self.embedding.device, torch.int64)
        if self.pause is None:
            return tokens
        return nn.functional.pad(tokens, (0, self.length(tokens.shape[1]) - tokens.shape[1]), value=self.pause)

    def residual(self, tokens: Tensor, hook: Hook = lambda _, __, x, ___: x) -> Tensor:
        """The final residual stream, (batch, positions, width)."""
        length = self.length(tokens.shape[1])
        self.check_scores(length)
        past: Past = defaultdict(list)
        if self.turn is None or self.positions is None:
            return self.take_turn(self.padded(tokens), 0, length, past, hook)
        (start, stop), period = self.turn, len(self.positions)
        turns = self.padded(tokens).tensor_split(list(range(stop, tokens.shape[1], stop - start)), dim=1)
        ends = [0, *range(period + start, length, period), length]
        parts = [self.take_turn(given, *span, past, hook) for given, span in zip(turns, pairwise(ends), strict=True)]
        return torch.cat(parts, dim=1)

    def take_turn(self, tokens: Tensor, start: int, end: int, past: Past, hook: Hook) -> Tensor:
        """The final states from position `start` up to `end`: those of the tokens, and then of decoded ones."""

        def extend(tokens: Tensor, start: int) -> Tensor:
            x = hook(0, "output", self.embed(tokens, start), start)
            for number, layer in enumerate(self.each_layer() * self.repeats, start=1):
                attended = [h(self.arithmetic, x, past[number, h] if self.decodes else None) for h in layer.each_head()]
                x = hook(number, "attention", layer.attention(self.arithmetic, x, attended), start)
                x = hook(number, "output", layer.network(self.arithmetic, x), start)
            return x

        with plain_torch(self.embedding.device):
            parts = [extend(tokens.to(self.embedding.device), start)]
            for position in range(start + tokens.shape[1], end):
                parts.append(extend(self.next_tokens(parts[-1][:, -1:]), position))
        return torch.cat(parts, dim=1)

    def logits(self, x: Tensor) -> Tensor:
        with plain_torch(x.device):
            return self.readout(self.arithmetic, x)

    def next_tokens(self, x: Tensor) -> Tensor:
        """Greedy decoding of final states (..., width)."""
        return self.logits(x)[..., : len(self.tokens)].argmax(-1)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, n) token numbers give the readout, (batch, positions read, rows).

        With a `turn`, that is (batch, periods, places read, rows).
        """
        x = self.residual(tokens)
        if self.turn is not None and self.positions is not None:
            x = x.unflatten(1, (-1, len(self.positions)))
        return self.logits(x if self.read_at is None else x[..., self.read_at, :])

    def validate(self) -> None:
        """Refuse tensors of the wrong shape, type or range, which the arithmetic has no answer for."""
        for name, tensor, shape in self._shapes():
            if tensor.ndim != len(shape) or any(
                want not in (None, got) for want, got in zip(shape, tensor.shape, strict=True)
            ):
                raise InputError(
                    f"{name} has the shape {tuple(tensor.shape)}, which does not fit the rest of the model"
                )
        for name, tensor in self.named_parameters():
            if tensor.dtype != self.arithmetic.dtype:
                raise InputError(
                    f"{name} is {tensor.dtype}, but {self.arithmetic.name} is held in {self.arithmetic.dtype}"
                )
            if not self._in_range(tensor):
                raise InputError(f"{name} holds a value outside the range of {self.arithmetic.name}")
        for holds, problem in self._conditions():
            if not holds:
                raise InputError(f"this is not a valid model: {problem}")
        check_limit("gates", self.repeats, "a model with this many loops")

    def _in_range(self, tensor: Tensor) -> bool:
        if isinstance(self.arithmetic, Fixed):
            return magnitude(tensor) <= self.arithmetic.largest
        return bool(tensor.isfinite().all())

    def _shapes(self) -> Iterator[tuple[str, Tensor, tuple[int | None, ...]]]:
        d = self.width
        yield "embedding", self.embedding, (len(self.tokens), d)
        if self.positions is not None:
            yield "positions", self.positions, (None, d)
        linears: list[tuple[str, Linear, int | None, int]] = [("readout", self.readout, None, d)]
        for number, layer in enumerate(self.each_layer()):
            units = layer.hidden.bias.numel()
            linears.append((f"layers.{number}.hidden", layer.hidden, units, d))
            linears.append((f"layers.{number}.output", layer.output, d, units))
            for name, vector in layer.norms.named_parameters(f"layers.{number}.norms"):
                yield name, vector, (d,)
            for head in layer.each_head():
                yield f"a query of layers.{number}", head.query, (None, d)
                yield f"a key of layers.{number}", head.key, tuple(head.query.shape)
                yield f"a value matrix of layers.{number}", head.value, (d, d)
        for name, linear, rows, columns in linears:
            yield f"{name}.weight", linear.weight, (rows, columns)
            yield f"{name}.bias", linear.bias, (len(linear.weight),)

    def _conditions(self) -> Iterator[tuple[bool, str]]:
        for names in (self.channels, self.tokens):
            yield all(isinstance(name, str) for name in names), "names must be text"
            yield 0 < len(set(names)) == len(names), "it needs channels and tokens, with distinct names"
        yield type(self.repeats) is int and self.repeats > 0, "repeats must be a positive whole number"
        yield self.positions is None or len(self.positions) > 0, "its position table is empty"
        for layer in self.each_layer():
            yield len(layer.norms) in (0, 2), "a layer has two norms or none"
            for offset in (head.offset for head in layer.each_head() if head.offset is not None):
                yield type(offset) is int and 0 <= offset <= 2**62, "a head's offset must be a whole number, 0 or more"
            for window in (head.window for head in layer.each_head() if head.window is not None):
                yield type(window) is int and 0 < window <= 2**62, "a head's window must be a whole number, 1 or more"
        rows = 0 if self.positions is None or (self.periodic and self.turn is None) else len(self.positions)
        if self.turn is not None:
            yield self.decodes and self.periodic, "turns need decoding and a periodic table"
            yield [type(place) for place in self.turn] == [int, int], "a turn is two whole numbers"
            yield 0 <= self.turn[0] < self.turn[1] <= rows, "its turn lies outside its period"
        if self.pause is not None:
            yield type(self.pause) is int and 0 <= self.pause < len(self.tokens), "its pause token is not a token"
            yield self.table_length is not None, "pause tokens need a finite position table"
        yield type(self.decodes) is bool, "decodes must be true or false"
        if self.decodes:
            yield rows > 0 and self.pause is None, "decoding needs a finite table or turns, and no pauses"
            yield len(self.readout.bias) >= len(self.tokens), "decoding needs a row of the readout for each token"
        if self.read_at is not None:
            yield self.read_at.ndim == 1 and self.read_at.dtype == torch.int64, "read_at must be a list of int64"
            inside = (self.read_at >= (self.turn[0] if self.turn else 0)) & (self.read_at < rows)
            yield bool(inside.all()), "it is read outside its position table"
