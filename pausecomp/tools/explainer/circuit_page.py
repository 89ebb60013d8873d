"""What a circuit's page draws: a node for each input, gate and output, with its value at every step."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from pausecomp.models.layouts.behaviour import TruthTable, Vote
from pausecomp.sources.ports import Ports
from pausecomp.tools.explainer import cone as cones
from pausecomp.tools.explainer import gates
from pausecomp.tools.explainer.cone import Cone
from pausecomp.tools.explainer.drawing import draw
from pausecomp.tools.explainer.explanation import Summary
from pausecomp.tools.explainer.run import CircuitRun, Entry
from pausecomp.tools.explainer.stream import History, Recording, stream_of

Node = dict[str, Any]
MOST_NAMED_BITS = 8  # more single ports than this, and no bus, are easier to read as a bit string


def circuit_page(run: CircuitRun, signal: str | None, summary: Summary) -> dict[str, Any]:
    by_value = replace(
        summary,
        input=_by_value(Ports.into(run.model), summary.input),
        actual=_by_value(Ports.out_of(run.model), summary.actual),
        expected=summary.expected and _by_value(Ports.out_of(run.model), summary.expected),
    )
    return page_of(stream_of(run, cones.choose(run, signal, cones.ON_A_PAGE)), by_value)


def page_of(stream: Recording, summary: Summary) -> dict[str, Any]:
    run, layout, cone = stream.run, stream.layout, stream.cone
    entries = run.entries(list(cone.wires))
    nodes = _gates(run, cone, entries, stream)
    named = {entry.vertex for entry in entries if entry.output is None}
    for entry in (entry for entry in entries if entry.output is not None):
        node = nodes[stream.node_of[entry.vertex]]
        if layout.protocol.generated_tokens and node["gate"] in ("BUF", "NOT") and entry.vertex not in named:
            _make_output(node, entry, stream)  # a step that only copies an output is that output
        else:
            nodes.append(_output(entry, nodes, stream))

    inner = [None if node["kind"] == "output" else stream.rank(stream.vertices[k]) for k, node in enumerate(nodes)]
    levels = sorted({level for level in inner if level is not None})
    columns = [len(levels) if level is None else levels.index(level) for level in inner]
    drawing = draw(columns, [(wire[0], number) for number, node in enumerate(nodes) for wire in node["reads"]])
    for node, column, place, trunk in zip(nodes, columns, drawing.places, drawing.trunks, strict=True):
        node.update(column=column, place=place, trunk=trunk)
    return {
        **summary.noting(cone.notes).for_page(),
        **stream.for_page(),
        "stepsBy": stream.steps_by,
        "drawnBy": stream.drawn_by,
        # A signal that is wrong only for a while is shown at that moment.
        "faultStep": stream.step(run.fault.moment) if run.fault and run.first and not run.first.wrong else None,
        "faultName": run.first and run.first.name,
        "nodes": nodes,
        "levels": levels,
        "breadth": drawing.breadth,
    }


def _by_value(ports: Ports, bits: str) -> str:
    letters = np.array(list(bits), dtype=str)
    if len(ports.groups) == len(bits) > MOST_NAMED_BITS:
        return bits
    return ports.named(letters == "1", letters == "?").replace(",", ", ")


def _gates(run: CircuitRun, cone: Cone, entries: list[Entry], stream: Recording) -> list[Node]:
    """A node for each vertex. Its values are those of its name, of which the model may hold the negation."""
    layout, at = run.model.layout, defaultdict(list)
    for entry in entries:
        if entry.output is None:
            at[entry.vertex].append(entry)
    gate_at, nodes = layout.behaviour(run.model.transformer), []
    for vertex, shown in cone.wires.items():
        name, flipped = layout.labels[vertex]
        own = next((entry for entry in at[vertex] if entry.name == name), None)
        expected = (_flipped(stream.expected(one), one.negated != flipped) for one in at[vertex])
        sources = (layout.wires[layout.wires_of(vertex)] >> 1).tolist()
        step, served = stream.due(vertex), layout.signal_name(layout.origin[vertex])
        node: Node = {
            "name": name,
            "kind": "input",
            "gate": "",
            "level": int(layout.levels[vertex]),
            "due": step,
            "history": _flipped(stream.histories[vertex], flipped),
            "expected": next(filter(None, expected), []),
            "reads": [],
            "where": stream.where(vertex) + ", negated" * flipped,
        }
        rare = {
            "first": any(entry.first for entry in at[vertex]),
            "aliases": [
                (one.name, one.negated != flipped, stream.expected(one)) for one in at[vertex] if one is not own
            ],
            "serves": served if served != name else None,
            "hidden": len(sources) - len(shown),
        }
        if vertex >= layout.inputs and not sources:
            node.update(kind="gate", gate=str(node["history"][-1][1]) if node["history"] else "?")
        elif sources:
            gate, labels = gate_at(vertex), [layout.labels[source] for source in sources]
            drawn = gates.drawn(gate, [flip for _, flip in labels], flipped, own.gate if own else "")
            strays = not rare["hidden"] and _strays(gate, [stream.histories[one] for one in (*sources, vertex)])
            wires = zip(sources[: len(shown)], drawn.negated, drawn.weights, strict=False)
            node.update(kind="gate", gate=drawn.label + "?" * strays)
            node["reads"] = [[stream.node_of[source], int(negated), weight] for source, negated, weight in wires]
            formula = gates.formula(drawn.cubes, [name for name, _ in labels])
            rare.update(written=own and own.gate, strays=strays, formula=formula, dual=drawn.dual)
        nodes.append(node | {key: value for key, value in rare.items() if value})
    return nodes


def _strays(gate: Vote | TruthTable, histories: list[History]) -> bool:
    """Whether a gate, the last of `histories`, ends up other than its sources say. It may be forced, or damaged."""
    bits = [history[-1][1] if history else None for history in histories]
    known = [bit for bit in bits if bit is not None]
    return known == bits and gates.answer(gate, known[:-1]) != known[-1]


def _output(entry: Entry, nodes: list[Node], stream: Recording) -> Node:
    source, (history, where) = stream.node_of[entry.vertex], stream.output(entry)
    node = {
        "due": min(nodes[source]["due"], len(stream.moments) - 1),
        "history": history,
        "reads": [[source, int(stream.layout.labels[entry.vertex][1]), 1]],
        "where": where,
    }
    return _make_output(node, entry, stream)


def _make_output(node: Node, entry: Entry, stream: Recording) -> Node:
    if node.get("gate") == "NOT":
        node["reads"][0][1] ^= 1
    node.update(
        name=entry.name, kind="output", gate="", serves=None, expected=stream.expected(entry), first=entry.first
    )
    node["port"] = entry.output
    return node


def _flipped(history: History, flip: bool) -> History:
    return [(step, None if bit is None else bit ^ flip) for step, bit in history]
