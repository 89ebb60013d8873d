"""Reads off the position table what kind of gate a token is, so that the picture shows the model and not the source."""

from bisect import bisect_left
from dataclasses import dataclass

from pausecomp.lowering.circuit.precision import Gate, Tuning
from pausecomp.models.circuit import CircuitModel
from pausecomp.tools.explainer.cone import all_wires

_READ = ("plain", "negated", "base", "high", "low")


@dataclass(frozen=True)
class Drawn:
    """A gate over the named signals that it reads."""

    label: str  # AND, NOR, ≥3, ...; ? if the weights are those of no gate
    negated: list[bool]  # for each wire
    weights: list[int]


class GateReader:
    def __init__(self, model: CircuitModel) -> None:
        transformer, self._layout = model.transformer, model._layout
        assert transformer.positions is not None
        self._decode, self._table = transformer.arithmetic.decode, transformer.positions.detach()
        index = {name: number for number, name in enumerate(transformer.channels)}
        self._columns = [index[name] for name in _READ]
        layer = transformer.each_layer()[-1]
        in_head = next(layer.each_head()).value.detach()[index["got_value"], index["value"]]
        in_network = -layer.hidden.weight.detach()[:, index["got_value"]].min()
        gains = (max(round(float(self._decode(gain))), 1) for gain in (in_head, in_network))
        self._tuning = Tuning(transformer.arithmetic, 1, *gains)

    def read(self, vertex: int, preferred: str = "") -> Drawn:
        """De Morgan gives every gate two forms. This is the `preferred` one, or that with fewer negations."""
        layout, wires = self._layout, all_wires(self._layout, vertex)
        last = int(layout.position(vertex))
        *args, (_, _, base, high, low) = self._decode(self._table[last - len(wires) : last + 1, self._columns]).tolist()
        inverted = (base > 0.5) == layout.labels[vertex][1]
        if not wires:
            return Drawn("" if vertex < layout.inputs else str(int(not inverted)), [], [])
        weights = [max(round(max(plain, negated)), 1) for plain, negated, *_ in args]
        flipped = [layout.labels[layout.wires[wire] >> 1][1] for wire in wires]
        negations = [(negated > plain) != flip for (plain, negated, *_), flip in zip(args, flipped, strict=True)]
        total, step = sum(weights), max(high, low)

        def excess(threshold: int) -> float:
            return float(self._tuning.step(Gate(len(wires), threshold))) - step

        threshold = bisect_left(range(1, total + 1), -0.5, key=excess) + 1
        if threshold > total or excess(threshold) > 0.5:
            return Drawn("?", negations, weights)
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
