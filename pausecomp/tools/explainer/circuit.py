"""One run of a circuit's model, signal by signal."""

from dataclasses import dataclass
from functools import partial
from shlex import quote
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Op, evaluate, evaluate_signals
from pausecomp.basics.errors import InputError
from pausecomp.compiler import compile
from pausecomp.models.circuit import CircuitModel
from pausecomp.tools.explainer import cone as cones
from pausecomp.tools.explainer.circuit_page import Entry, circuit_page
from pausecomp.tools.explainer.cone import Cone
from pausecomp.tools.explainer.explanation import Explanation, Summary, aligned

UNKNOWN = -1  # an actual value that is pending, or an expected one that nothing tells


@dataclass(frozen=True)
class _Values:
    """For every signal of the source, and then every output."""

    names: list[str]
    gates: NDArray[np.integer]  # an `Op`, or UNKNOWN
    vertices: NDArray[np.integer]
    expected: NDArray[np.integer]
    actual: NDArray[np.integer]
    signals: int


def explain_circuit(source: Any, model: Any, given: Any, signal: str | None, options: dict[str, Any]) -> Explanation:
    model = model or compile(source, **options)
    bits = model.tokenize(given).numpy().astype(bool)
    if len(bits) != 1:
        raise InputError(f"explain shows one run, but these are {len(bits)} inputs; give one")
    layout, values = model.layout, _values(model, source, bits)
    layers, tokens = layout.layer(values.vertices), layout.position(values.vertices)
    due = layers <= model.transformer.depth
    due[values.signals :] = True
    wrong = due & (values.expected != UNKNOWN) & (values.expected != values.actual)
    first = min(np.flatnonzero(wrong).tolist(), key=lambda row: layers[row], default=None)

    cone, notes = _choose_cone(model, signal, values, first)
    entries = [
        Entry(
            values.names[row],
            "" if values.gates[row] == UNKNOWN else Op(values.gates[row]).name,
            int(values.vertices[row]),
            row >= values.signals,
            _bit(values.expected[row]),
            _bit(values.actual[row]),
            first=row == first,
        )
        for row in np.flatnonzero(due & np.isin(values.vertices, list(cone.wires))).tolist()
    ]
    disagreement = None
    if first is not None:
        state = "still pending" if values.actual[first] == UNKNOWN else values.actual[first]
        disagreement = (
            f"{'signal' if first < values.signals else 'output'} {values.names[first]} "
            f"(token {tokens[first]}, layer {layers[first]}) is {state}, not {values.expected[first]}"
        )
    actual, expected = (_text(part[values.signals :]) for part in (values.actual, values.expected))
    summary = Summary(model, _text(bits[0]), actual, None if source is None else expected, disagreement, notes)
    listed = _listed(entries)
    return Explanation(
        {entry.name: entry.actual for entry in listed},
        None if source is None else {entry.name: entry.expected for entry in listed},
        disagreement,
        summary.around(_table(model, listed, source is not None)),
        partial(circuit_page, model, bits, cone, entries, summary),
    )


def _values(model: CircuitModel, source: Circuit | None, bits: NDArray[np.bool_]) -> _Values:
    layout = model.layout
    value, pending = (part[0] for part in model.held(bits, layout.signals >> 1))
    outputs, waiting = (part[0] for part in model.readout(bits))
    actual = np.where(np.append(pending, waiting), UNKNOWN, np.append((value > 0.5) ^ (layout.signals & 1), outputs))
    expected, gates, count = np.full(len(actual), UNKNOWN), np.full(len(actual), UNKNOWN), len(layout.names)
    if source is not None:
        places = _in_source(model, source)
        known = np.flatnonzero(places != UNKNOWN)
        expected[known], gates[known] = evaluate_signals(source, bits)[0, places[known]], source.ops[places[known]]
        expected[count:] = evaluate(source, bits)[0]
    names = [*map(layout.signal_name, range(count)), *model.output_names]
    return _Values(names, gates, np.append(layout.signals >> 1, layout.outputs), expected, actual, count)


def _in_source(model: CircuitModel, source: Circuit) -> NDArray[np.integer]:
    """The source's vertex for each of the model's signals. If the model is of another circuit, only names tell."""
    layout = model.layout
    if layout.names == source.names:
        return np.arange(len(layout.names))
    by_name = {name: vertex for vertex, name in enumerate(source.names) if name}
    gates = [by_name.get(name, UNKNOWN) for name in layout.names[layout.inputs :]]
    return np.array([*range(layout.inputs), *gates], dtype=np.int64)


def _choose_cone(model: CircuitModel, signal: str | None, values: _Values, first: int | None) -> tuple[Cone, list[str]]:
    layout = model.layout
    if signal is not None:
        root, note = _vertex(model, signal), f"this is the cone of {signal}"
    elif cones.is_small(layout):
        return cones.whole(layout), []
    else:
        row = min(values.signals, len(values.names) - 1) if first is None else first
        root, example = int(values.vertices[row]), quote(values.names[-1])
        note = (
            f"the circuit is large, so this is the cone of {values.names[row]}; choose another as in --signal {example}"
        )
    cone = cones.cone_of(layout, root)
    cut = "only the nearest part of the cone is shown; --signal with a gate at its edge goes on from there"
    return cone, [note, *[cut] * cone.cut]


def _vertex(model: CircuitModel, name: str) -> int:
    """The page also names the gates that the lowering added, which `locate` does not know."""
    layout = model.layout
    added = next((vertex for vertex, (label, _) in enumerate(layout.labels) if label == name), None)
    return int(layout.token_literals[model.locate(name).token] >> 1) if added is None else added


def _listed(entries: list[Entry]) -> list[Entry]:
    """An output with the name of a signal gets no row of its own, unless it is the first that is wrong."""
    rows: dict[str, Entry] = {}
    for entry in entries:
        if entry.first or entry.name not in rows:
            rows[entry.name] = entry
    return list(rows.values())


def _table(model: CircuitModel, entries: list[Entry], compared: bool) -> list[str]:
    layout = model.layout
    rows: list[list[object]] = [["signal", "gate", "token", "layer", "expected", "actual"]]
    marks = [""]
    for entry in entries:
        kind = "output" if entry.is_output else entry.gate.lower()
        place = [layout.position(entry.vertex), layout.layer(entry.vertex)]
        actual = "pending" if entry.actual is None else entry.actual
        rows.append([entry.name, kind, *place, "" if entry.expected is None else entry.expected, actual])
        marks.append("  <- first disagreement" if entry.first else "  <-" if entry.wrong else "")
    lines = aligned(rows, 2) if compared else aligned([[row[0], *row[2:4], row[5]] for row in rows], 1)
    return [line + mark for line, mark in zip(lines, marks, strict=True)]


def _bit(value: int) -> int | None:
    return None if value == UNKNOWN else int(value)


def _text(values: NDArray[Any]) -> str:
    return "".join("?" if value == UNKNOWN else str(int(value)) for value in values.tolist())
