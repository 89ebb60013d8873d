"""Finds out by running it what kind of gate a token is, so that the picture shows the model and not the source."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts.base import PAUSE

_READ = ("plain", "negated", "base", "high", "low")


@dataclass(frozen=True)
class Drawn:
    """A gate over the named signals that it reads."""

    label: str  # AND, NOR, ≥3, ...; 0 or 1 if it ignores its wires
    negated: list[bool]  # for each wire
    weights: list[int]


class GateReader:
    def __init__(self, model: CircuitModel) -> None:
        self._transformer, self._layout = model.transformer, model.layout
        self._columns = [model.transformer.channels.index(name) for name in _READ]
        self._steps: dict[bytes, tuple[bool, int]] = {}  # gates of one kind are tried once

    def _fires(self, x: Tensor, weights: list[int], total: int) -> bool:
        """What the last layer makes of a gate's tokens, (1, wires + 1, width), if its Args hold `total` in all."""
        arithmetic, layer = self._transformer.arithmetic, self._transformer.each_layer()[-1]
        value, x = self._transformer.channels.index("value"), x.clone()
        x[0, :-1, value] = arithmetic.encode(np.diff(np.minimum(np.cumsum([0, *weights]), total)))
        attended = [
            head.attend(arithmetic, *map(arithmetic.linear, (x[:, -1:], x, x), (head.query, head.key, head.value)))
            for head in layer.each_head()
        ]
        after = layer.network(arithmetic, layer.attention(arithmetic, x[:, -1:], attended))
        return bool(arithmetic.decode(after[0, 0, value]) > 0.5)

    @torch.no_grad()
    def read(self, vertex: int, preferred: str = "") -> Drawn:
        """De Morgan gives every gate two forms. This is the `preferred` one, or that with fewer negations."""
        layout, wires = self._layout, self._layout.wires_of(vertex)
        if vertex < layout.inputs:
            return Drawn("", [], [])
        pauses = torch.full((1, len(wires) + 1), PAUSE)
        x = self._transformer.embed(pauses, int(layout.position(vertex)) - len(wires))
        flags = self._transformer.arithmetic.decode(x[0][:, self._columns]).numpy()
        *args, (_, _, base, _, _) = flags.tolist()
        weights = [max(round(max(plain, negated)), 1) for plain, negated, *_ in args]
        flipped = [layout.labels[layout.wires[wire] >> 1][1] for wire in wires]
        negations = [(negated > plain) != flip for (plain, negated, *_), flip in zip(args, flipped, strict=True)]
        total = sum(weights)
        if (kind := flags.tobytes()) not in self._steps:
            at_0 = self._fires(x, weights, 0) if wires else base > 0.5
            step = bisect_left(range(total + 1), True, lo=1, key=lambda s: self._fires(x, weights, s) != at_0)
            self._steps[kind] = at_0, step
        at_0, threshold = self._steps[kind]
        inverted = at_0 != layout.labels[vertex][1]
        if threshold > total:
            return Drawn(str(int(inverted)), negations, weights)
        forms = [
            Drawn(_label(threshold, total, inverted), negations, weights),
            Drawn(_label(total - threshold + 1, total, not inverted), [not bit for bit in negations], weights),
        ]
        return min(forms, key=lambda form: (form.label != preferred, sum(form.negated), form.label[0] in "N<"))


def _label(threshold: int, total: int, inverted: bool) -> str:
    if total == 1:
        return "NOT" if inverted else "BUF"
    if threshold in (1, total):
        return "N" * inverted + ("OR" if threshold == 1 else "AND")
    return f"{'<' if inverted else '≥'}{threshold}"
