"""What circuit.js draws: gates, wires, tokens, and the residual stream and attention in every layer."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from pausecomp.models.circuit import CircuitModel
from pausecomp.sources.ports import Bits
from pausecomp.tools.explainer.cone import MOST_LEVELS, Cone
from pausecomp.tools.explainer.drawing import draw
from pausecomp.tools.explainer.explanation import Summary, changes
from pausecomp.tools.explainer.gates import GateReader

STATE, FETCHED = ("value", "pending"), ("got_value", "got_pending")
ARCS_PER_TOKEN = 3  # on average; trained weights attend everywhere, and then only the heaviest arcs are kept


@dataclass(frozen=True)
class Entry:
    """A signal or an output at the end of the run."""

    name: str
    gate: str  # as the source has it
    vertex: int
    is_output: bool
    expected: int | None
    actual: int | None  # None while it is pending
    first: bool  # whether it is the first disagreement

    @property
    def wrong(self) -> bool:
        return self.expected not in (None, self.actual)


def circuit_page(model: CircuitModel, bits: Bits, cone: Cone, entries: list[Entry], summary: Summary) -> dict[str, Any]:
    picture = _picture(model, cone, entries)
    positions = [token["position"] for token in picture["tokens"]]
    depth, top = model.transformer.depth, int(model.layout.layer(list(cone.wires)).max())
    last = depth if depth <= 2 * MOST_LEVELS else min(max(top, 2), depth)
    layers = list(range(max(last - 2 * MOST_LEVELS, 0), last + 1))
    others = [name for name in model.transformer.channels if name not in STATE + FETCHED]
    channels = [*STATE, *FETCHED, *others]
    trace = model.trace(bits, layers=layers, tokens=positions, channels=channels, attention=True)
    # The network clears the two scratch channels again, so they are shown as attention leaves them.
    attended = [layer for layer in layers if layer]
    fetched = model.trace(bits, layers=attended, tokens=positions, channels=FETCHED, stage="attention")
    frames = trace.values[0].copy()
    frames[len(layers) - len(attended) :, :, 2:4] = fetched.values[0]
    patterns, pattern_of = _arcs([trace.attention.get(layer) for layer in layers], positions)
    return {
        **summary.for_page(),
        **picture,
        "firstLayer": layers[0],
        "channels": channels,
        "frames": changes(frames),
        "patterns": patterns,
        "patternOf": pattern_of,
    }


def _picture(model: CircuitModel, cone: Cone, entries: list[Entry]) -> dict[str, Any]:
    layout, reader, at = model.layout, GateReader(model), defaultdict(list)
    for entry in entries:
        at[entry.vertex].append(entry)
    node_of = {vertex: number for number, vertex in enumerate(cone.wires)}
    levels = sorted({max(int(layout.levels[vertex]), cone.floor) for vertex in cone.wires})
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []
    tokens: list[dict[str, Any]] = []
    for vertex, wires in cone.wires.items():
        name, flipped = layout.labels[vertex]
        own = next((entry for entry in at[vertex] if entry.name == name and not entry.is_output), None)
        gate = reader.read(vertex, own.gate if own else "")
        for wire, negated, weight in zip(wires, gate.negated, gate.weights, strict=False):
            literal = int(layout.wires[wire])
            ends = {"from": node_of[literal >> 1], "to": len(nodes), "token": len(tokens)}
            edges.append({**ends, "negated": negated, "weight": weight})
            tokens.append(
                {"position": vertex + wire, "kind": "Arg", "text": layout.describe(literal), "node": len(nodes)}
            )
        kind, position = "Inp" if vertex < layout.inputs else "Type", int(layout.position(vertex))
        tokens.append({"position": position, "kind": kind, "text": layout.describe(2 * vertex), "node": len(nodes)})
        level = int(layout.levels[vertex])
        nodes.append(
            {
                "name": name,
                "named": own is not None and not name.startswith("@"),
                "gate": gate.label,
                "written": own.gate if own else "",
                "level": level,
                "column": levels.index(max(level, cone.floor)),
                "token": len(tokens) - 1,
                "flipped": flipped,
                "hiddenWires": len(layout.wires_of(vertex)) - len(wires),
                "expected": own.expected if own else None,
                "first": any(entry.first for entry in at[vertex]),
                "aliases": [entry.name for entry in at[vertex] if entry is not own and not entry.is_output],
                "outputs": [entry.name for entry in at[vertex] if entry.is_output],
            }
        )
    return {"tokens": tokens, "levels": levels, **_placed(nodes, edges, len(levels))}


def _placed(nodes: list[dict[str, Any]], edges: list[dict[str, Any]], columns: int) -> dict[str, Any]:
    """Each output gets a wire to a port after the last level, where its name is in nothing's way."""
    ports = [{"from": number} for number, node in enumerate(nodes) if node["outputs"]]
    links = [(edge["from"], edge["to"]) for edge in edges]
    links += [(port["from"], len(nodes) + number) for number, port in enumerate(ports)]
    drawing = draw([node["column"] for node in nodes] + [columns] * len(ports), links)
    places, bends = iter(drawing.places), iter(drawing.bends)
    return {
        "nodes": [node | {"place": next(places)} for node in nodes],
        "edges": [edge | {"bends": next(bends)} for edge in edges],
        "ports": [port | {"place": next(places), "bends": next(bends)} for port in ports],
        "breadth": drawing.breadth,
    }


def _arcs(attention: list[Tensor | None], positions: list[int]) -> tuple[list[Any], list[int]]:
    """The distinct patterns, as [query, key, weight] among the shown tokens, and which of them each layer has."""
    patterns: list[Any] = [[]]
    number_of = {id(None): 0}  # layers with one static pattern share its tensor
    for weights in attention:
        if weights is None or id(weights) in number_of:
            continue
        queries, keys = weights.indices()[2:].numpy()
        values = np.nan_to_num(weights.values().numpy())
        kept = np.flatnonzero((queries != keys) & np.isin(keys, positions) & (values > 1e-6))
        kept = kept[np.argsort(-values[kept], kind="stable")[: ARCS_PER_TOKEN * len(positions)]]
        ends = (np.searchsorted(positions, part[kept]).tolist() for part in (queries, keys))
        number_of[id(weights)] = len(patterns)
        patterns.append(list(zip(*ends, values[kept].round(4).tolist(), strict=True)))
    return patterns, [number_of[id(weights)] for weights in attention]
