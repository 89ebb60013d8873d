"""The transformer's side of a circuit's page: its steps, its tokens, their attention and their channels."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.text import counted
from pausecomp.core.transformer import Transformer
from pausecomp.models.layouts.base import Stay
from pausecomp.models.layouts.wide import GATHERING
from pausecomp.models.trace import Trace
from pausecomp.sources.ports import Bits
from pausecomp.tools.explainer.cone import MOST_LEVELS, Cone
from pausecomp.tools.explainer.explanation import check_size, packed
from pausecomp.tools.explainer.run import CircuitRun, Entry, due, unit

ARCS_PER_TOKEN = 8  # on average; trained weights attend everywhere, and then only the heaviest arcs are kept
NOISE = 0.25  # a weight below this does not count as writing a channel
# (step, bit) for each change of what the model holds for a vertex. The bit is None while it is pending.
History = list[tuple[int, int | None]]


def stream_of(run: CircuitRun, cone: Cone) -> "Recording":
    layout = run.model.layout
    view = ByStep if layout.protocol.generated_tokens else ByToken if layout.pending else ByLayer
    return view(run, cone)


class Recording(ABC):
    """Records the tokens and channels of a cone. A *step* is a place in `moments`, which the slider moves through."""

    drawn_by, steps_by = "level", "Layer"

    def __init__(self, run: CircuitRun, cone: Cone) -> None:
        self.run, self.model, self.layout, self.cone = run, run.model, run.model.layout, cone
        self.vertices = np.array(list(cone.wires), dtype=np.int64)
        self.node_of = {vertex: number for number, vertex in enumerate(cone.wires)}
        self.moments = self._moments()
        self.layers, self.bits = self._layers(), self._bits()
        self.columns = {position: column for column, position in enumerate(self._positions())}
        self.rows = {name: row for row, name in enumerate(self._channels())}
        check_size(len(self.bits) * len(self.layers) * len(self.columns) * len(self.rows))
        self.frames = _frames(self._trace(self.layers, list(self.rows)))
        self.histories = self._histories()

    @abstractmethod
    def _positions(self) -> list[int]: ...

    @abstractmethod
    def _channels(self) -> list[str]: ...

    @abstractmethod
    def for_page(self) -> dict[str, Any]: ...

    def _moments(self) -> list[int]:
        """All layers, or of a deep model those from the edge of the cone to its tip."""
        layout, depth = self.layout, self.model.transformer.depth
        if layout.levels.max(initial=0) <= MOST_LEVELS:
            return list(range(depth + 1))
        layers = layout.layer(self.vertices)
        last = min(max(int(layers.max()), 2), depth)
        inner = layers[layout.levels[self.vertices] > self.cone.floor]
        return list(range(max(int(inner.min(initial=last)) - 2, 0), last + 1))

    def _layers(self) -> list[int]:
        return self.moments

    def _bits(self) -> Bits:
        return self.run.bits

    def _trace(self, layers: list[int], channels: list[str], once: bool = False, **more: Any) -> Trace:
        """`once` is for what is the same in every clock cycle."""
        return self.model.trace(
            self.bits[: 1 if once else None], layers=layers, tokens=list(self.columns), channels=channels, **more
        )

    def rank(self, vertex: int) -> int:
        """Its level or layer, as `drawn_by` says. All that lies beyond the edge of the cone has one rank."""
        return max(int(self.layout.levels[vertex]), self.cone.floor)

    def step(self, moment: int) -> int:
        """The first at or after a moment."""
        return bisect_left(self.moments, moment)

    def due(self, vertex: int) -> int:
        """The step from which it is there."""
        return self.step(due(self.layout, vertex))

    def where(self, vertex: int) -> str:
        layout, since = self.layout, due(self.layout, vertex)
        return f"in “{layout.channel(vertex)}” of token {layout.position(vertex)} from {unit(layout)} {since}"

    def expected(self, entry: Entry) -> History:
        return [] if entry.expected is None else [(0, entry.expected)]

    def output(self, entry: Entry) -> tuple[History, str]:
        """Its history, and where it is. It follows its gate until the last step, where it is read out."""
        layout, last = self.layout, len(self.moments) - 1
        history = [*(change for change in self.histories[entry.vertex] if change[0] < last), (last, entry.actual)]
        settled = min(step for step, _ in takewhile(lambda change: change[1] == entry.actual, reversed(history)))
        moment = due(layout, entry.vertex) if settled == self.due(entry.vertex) else self.moments[settled]
        final = "still pending at the end" if entry.actual is None else f"final from {unit(layout)} {moment}"
        return history, f"{final}, and read out at token {layout.position(entry.vertex)}"

    def _histories(self) -> dict[int, History]:
        layout = self.layout
        histories: dict[int, History] = {}
        firsts, lasts = due(layout, self.vertices), layout.last_layer(self.vertices, self.model.transformer.depth)
        held = self.model.held(self.bits, self.vertices)[0][0] > 0.5
        for vertex, first, last, bit in zip(
            self.cone.wires, firsts.tolist(), lasts.tolist(), held.tolist(), strict=True
        ):
            column, row = self.columns.get(int(layout.position(vertex))), self.rows.get(layout.channel(vertex))
            if column is None or row is None or layout.protocol.generated_tokens or last < self.moments[0]:
                histories[vertex] = [(self.step(first), int(bit))]
                continue
            frames = self.frames[: self.step(last) + 1, column] > 0.5
            waits = (
                frames[:, self.rows[layout.pending]] if layout.pending else np.arange(len(frames)) < self.step(first)
            )
            bits = np.where(waits, -1, frames[:, row])
            changes = np.flatnonzero(np.diff(bits, prepend=-1)).tolist()
            histories[vertex] = [(step, None if waits[step] else int(bits[step])) for step in changes]
        return histories

    def _steps(self) -> list[tuple[str, str]]:
        depth, caption = self.model.transformer.depth, self.layout.caption
        embedding = "the embedding: only the inputs are known"
        return [(f"Layer {layer} of {depth}", caption(layer) if layer else embedding) for layer in self.moments]


class ByToken(Recording):
    """Every signal has a token, and the layers change a few channels of each."""

    @cached_property
    def _holds(self) -> dict[int, int]:
        """From a position to the node that its token holds."""
        return dict(zip(self.layout.position(self.vertices).tolist(), self.node_of.values(), strict=True))

    @cached_property
    def _works(self) -> dict[int, int]:
        """From a position to the node whose wires its token takes in."""
        wires = ((vertex, wire) for vertex, its in self.cone.wires.items() for wire in its)
        return {int(self.layout.reader(vertex, wire)[0]): self.node_of[vertex] for vertex, wire in wires}

    def _positions(self) -> list[int]:
        return sorted(self._holds | self._works)

    def _channels(self) -> list[str]:
        own = [self.layout.channel(0), *filter(None, [self.layout.pending])]
        by_heads, by_networks = _written(self.model.transformer)
        self._fetched = [name for name in by_heads if name not in own]
        return list(dict.fromkeys([*own, *self._fetched, *by_networks]))

    def _token(self, position: int) -> dict[str, Any]:
        """The nodes that a token belongs to and works on, and the steps from which it is there and has been run."""
        node = self._holds.get(position, self._works.get(position))
        wire = {} if position in self._holds else {"wire": True}
        return {"node": node, "works": node, "since": 0, "runs": 0, **wire}

    def for_page(self) -> dict[str, Any]:
        # The network clears what attention fetched, so that is shown as attention leaves it.
        frames, layers = self.frames.copy(), [layer for layer in self.layers if layer]
        attended = self._trace(layers, self._fetched, once=True, stage="attention", attention=True)
        fetched = _frames(attended if len(self.bits) == 1 else self._trace(layers, self._fetched, stage="attention"))
        frames[len(frames) - len(fetched) :, :, [self.rows[name] for name in self._fetched]] = fetched
        patterns, pattern_of = _arcs([attended.attention.get(layer) for layer in self.layers], list(self.columns))
        fixed = [name for name in self.model.transformer.channels if name not in self.rows]
        table = _frames(self._trace([0], fixed, once=True))
        tokens = [token for token in self.layout.tokens() if token.position in self.columns]
        return {
            "steps": self._steps(),
            "kinds": dict(self.layout.kinds),
            "tokens": [
                {"position": position, "kind": kind, "text": text, **self._token(position)}
                for position, kind, text, *_ in tokens
            ],
            "channels": [
                {"name": name, "strong": not row, "fetched": name in self._fetched, "scale": scale if row else 1}
                for (name, row), scale in zip(self.rows.items(), _scales(frames), strict=True)
            ],
            "fixed": [
                {"name": name, "group": _group(name), "scale": scale}
                for name, scale in zip(fixed, _scales(table), strict=True)
            ],
            "activations": [packed(frames), packed(table)],
            "pendingRow": self.rows.get(self.layout.pending or ""),
            # A wire's token holds a value for one layer only, until its gate has taken that in.
            "clearing": [layer % 2 == 0 for layer in self.layers],
            "patterns": patterns,
            "patternOf": pattern_of,
        }


class ByStep(ByToken):
    """A token is run once, and makes the next."""

    steps_by = "Step"

    def _moments(self) -> list[int]:
        return sorted({0, *due(self.layout, self.vertices).tolist()})

    def _layers(self) -> list[int]:
        return [self.model.transformer.depth]

    def _token(self, position: int) -> dict[str, Any]:
        made = position - len(self.layout.protocol.prompt) + 1
        since, runs = self.step(made), self.step(max(made + 1, 1))
        return {"node": self._holds.get(position), "works": self._works.get(position), "since": since, "runs": runs}

    def _steps(self) -> list[tuple[str, str]]:
        layout, texts = self.layout, {token.position: token.signal for token in self.layout.tokens()}

        def caption(position: int) -> str:
            return f"token {position - 1} reads the sources of {texts[position]}, and generates its value"

        given, steps = len(layout.protocol.prompt), layout.protocol.added
        prompt = f"the prompt: {counted(given, 'token')}"
        return [(f"Step {step} of {steps}", caption(given + step - 1) if step else prompt) for step in self.moments]


class ByLayer(Recording):
    """The gates share one token, and take turns in its channels."""

    drawn_by = "layer"  # a gate may be computed later than its level allows

    def rank(self, vertex: int) -> int:
        return max(int(self.layout.layer(vertex)), self.moments[0])

    def _stays(self, vertices: Iterable[int]) -> list[tuple[int, Stay]]:
        depth = self.model.transformer.depth
        stays = ((vertex, stay) for vertex in vertices for stay in self.layout.stays(vertex, depth))
        return [(vertex, stay) for vertex, stay in stays if stay.last >= max(self.moments[0], stay.first)]

    def _positions(self) -> list[int]:
        return [self.layout.length - 1]

    def _channels(self) -> list[str]:
        used = {stay.channel for _, stay in self._stays(self.cone.wires)} or {self.layout.channel(0)}
        return [name for name in self.model.transformer.channels if name in used]

    def for_page(self) -> dict[str, Any]:
        """A channel of the cone holds other signals before and after, so those are named too."""
        end, labels = self.moments[-1], self.layout.labels
        stays = [
            {
                "node": self.node_of.get(vertex),
                "name": labels[vertex][0],
                "negated": negated != labels[vertex][1],
                "row": self.rows[channel],
                "first": self.step(first),
                "last": self.step(min(last, end)),
            }
            for vertex, (channel, negated, first, last) in self._stays(range(self.layout.vertices))
            if channel in self.rows and first <= end
        ]
        return {
            "steps": self._steps(),
            "firstLayer": self.moments[0],
            "tokens": [{"position": position} for position in self.columns],
            "channels": [{"name": name} for name in self.rows],
            "stays": stays,
            "activations": [packed(self.frames)],
            "gathering": self._gathering(),
        }

    def _gathering(self) -> dict[str, Any] | None:
        """For each input: its bit, the attention that the last token gives it, and its rails there after that."""
        layout, transformer, last = self.layout, self.model.transformer, self.layout.length - 1
        inputs = [vertex for vertex in self.cone.wires if vertex < layout.inputs]
        if not inputs or layout.inputs == 1:
            return None
        positions = sorted({*inputs, last})
        trace = self.model.trace(self.bits, layers=GATHERING, tokens=last, stage="attention", attention=True)
        arrived = dict(zip(trace.channels, np.nan_to_num(trace.values[0, 0, 0]).tolist(), strict=True))
        pattern = trace.attention[GATHERING]
        weights = np.bincount(pattern.indices()[-1].numpy(), np.nan_to_num(pattern.values().numpy()), last + 1)
        bits = np.nan_to_num(self.model.held(self.bits, np.array(positions))[0][0])

        def token(position: int, bit: float) -> dict[str, Any]:
            rails = {stay.negated: stay.channel for stay in layout.stays(position, transformer.depth)}
            return {
                "position": position,
                "kind": "Inp",
                "text": layout.describe(2 * position),
                "node": self.node_of.get(position),
                "since": 0,
                "runs": self.step(GATHERING),
                "rails": [rails.get(negated) for negated in (False, True)],
                "cells": [bit, weights[position], *(arrived.get(rails.get(negated, "")) for negated in (False, True))],
            }

        arcs = [
            (len(positions) - 1, key, round(weights[at], 4)) for key, at in enumerate(positions[:-1]) if weights[at]
        ]
        return {
            "layer": GATHERING,
            "kinds": {"Inp": layout.kinds["Inp"]},
            "tokens": list(map(token, positions, bits.tolist())),
            "patterns": [arcs],
            "patternOf": [0],
        }


def _frames(trace: Trace) -> NDArray[np.float32]:
    """(layers or cycles, tokens, channels). Only one of the two has several."""
    return np.concatenate(list(trace.values)).astype(np.float32)


def _written(transformer: Transformer) -> list[list[str]]:
    """The channels that the heads write, and those that the networks write."""
    layers, decode = transformer.each_layer(), transformer.arithmetic.decode
    matrices = [head.value for layer in layers for head in layer.each_head()], [layer.output.weight for layer in layers]
    written = ((decode(torch.cat([*some], dim=1).detach()).abs() > NOISE).any(1).tolist() for some in matrices)
    return [[name for name, flag in zip(transformer.channels, flags, strict=True) if flag] for flags in written]


def _scales(frames: NDArray[np.float32]) -> list[float]:
    return np.abs(np.nan_to_num(frames)).max(axis=(0, 1), initial=1).tolist()


def _group(channel: str) -> str:
    """The rows of the position table are too low for a name each."""
    stem, bracket, _ = channel.partition("[")
    return f"{stem.rstrip('0123456789')}[…]" if bracket else "constants"


def _arcs(attention: list[Tensor | None], positions: list[int]) -> tuple[list[Any], list[int]]:
    """The distinct patterns, as [query, key, weight] among the shown tokens, and which of them each layer has."""
    patterns: list[Any] = [[]]
    number_of = {id(None): 0}  # layers with one static pattern share its tensor
    for weights in attention:
        if weights is None or id(weights) in number_of:
            continue
        pairs, values = weights.indices()[2:].numpy(), np.nan_to_num(weights.values().numpy())
        queries, keys = pairs
        kept = np.flatnonzero((queries != keys) & np.isin(keys, positions) & (values > 1e-6))
        kept = kept[np.argsort(-values[kept], kind="stable")[: ARCS_PER_TOKEN * len(positions)]]
        arcs = zip(*np.searchsorted(positions, pairs[:, kept]).tolist(), values[kept].round(4).tolist(), strict=True)
        number_of[id(weights)] = len(patterns)
        patterns.append(list(dict.fromkeys(arcs)))  # spare heads repeat an arc
    return patterns, [number_of[id(weights)] for weights in attention]
