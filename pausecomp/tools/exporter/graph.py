"""The causal graph of pausecomp.json: where and when to patch each signal, and what it feeds."""

from dataclasses import replace
from typing import Any

from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts.base import Layout, LoopedLayout
from pausecomp.models.program import ProgramModel


def of_circuit(model: CircuitModel) -> dict[str, Any]:
    layout, graph, depth = model.layout, model.graph(), model.transformer.depth
    delay = layout.period if isinstance(layout, LoopedLayout) else 0
    distances, nodes = _distances_to_outputs(layout, counted=delay > 0), {}
    predicted = set(layout.outputs.tolist()) if model.transformer.decodes else set()
    for vertex, (name, negated) in enumerate(layout.labels):
        if (place := layout.place(2 * vertex + negated, depth)) is None:
            continue
        if vertex in predicted:  # an output's token is the answer, and nothing reads it
            place = replace(place, token=int(layout.position(vertex)) - 1, channel="next", layer=depth)
        read = [place.layer] if distances[vertex] else []
        if delay and vertex >= layout.inputs:  # a loop computes every gate afresh, so a patch has to be on time
            read = [layer for layer in range(0, depth + 1, delay) if distances[vertex] >> (depth - layer) // delay & 1]
        nodes[name] = {
            "name": name,
            "position": place.token,
            "channel": place.channel,
            "polarity": place.polarity,
            "copies": [
                {"channel": channel, "polarity": -1 if flipped != negated else 1}
                for channel, flipped in layout.rails(vertex)[1:]
            ],
            "layer": read[-1] if read else place.layer,
            "read_layers": read,
            **{key: graph.nodes[name][key] for key in ("aliases", "outputs")},
        }
    edges = [
        {"source": source, "target": target, "position": wire["token"], "negated": wire["negated"]}
        for source, target, wire in graph.edges(data=True)
        if target in nodes
    ]
    return {"delay": delay, "nodes": list(nodes.values()), "edges": edges}


def _distances_to_outputs(layout: Layout, counted: bool) -> list[int]:
    """For each vertex, bit d is set if it has a path of d wires to an output. Unless `counted`, every path has 0."""
    distances = [0] * layout.vertices
    for vertex in layout.outputs.tolist():
        distances[vertex] = 1
    for vertex in reversed(range(layout.vertices)):
        for source in layout.sources_of(vertex):
            distances[source] |= distances[vertex] << counted
    return distances


def of_program(model: ProgramModel) -> dict[str, Any]:
    """A line has a value at every position. One that was folded into its readers has no place."""
    graph = model.graph()
    keys = ("kind", "channel", "polarity", "layer", "stage")
    return {
        "nodes": [
            {"name": name, "position": None, **{key: node.get(key) for key in keys}}
            for name, node in graph.nodes.items()
        ],
        "edges": [{"source": source, "target": target} for source, target in graph.edges],
    }
