"""One run of a circuit's model, signal by signal."""

from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options
from pausecomp.basics.text import counted
from pausecomp.compiler import build
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts import NOWHERE
from pausecomp.sources.pairing import pair_ports
from pausecomp.sources.ports import Ports
from pausecomp.tools.explainer import cone as cones
from pausecomp.tools.explainer.circuit_page import circuit_page
from pausecomp.tools.explainer.explanation import Explanation, Summary, aligned
from pausecomp.tools.explainer.run import UNKNOWN, CircuitRun, Entry, due, unit


def explain_circuit(
    source: Circuit | None,
    model: CircuitModel | None,
    given: Any,
    signal: str | None,
    options: Options,
    pair_by: str | None,
) -> Explanation:
    bits = Ports.into(source or model).read(given)
    if len(bits) != 1:
        raise InputError(f"explain shows one run, but these are {len(bits)} inputs; give one")
    if model is None:
        model = cast(CircuitModel, build(cast(Circuit, source), options))
    elif source is not None:
        pairing = pair_ports(model, source, ("the model", source.name), pair_by)
        source, bits = pairing.aligned(source), bits[:, np.argsort(pairing.inputs)]

    run = CircuitRun(model, source, bits)
    cone = cones.choose(run, signal, cones.IN_A_TABLE)
    listed = listed_once(run.entries(list(cone.wires)))
    expected = None if source is None else as_text(run.expected[run.signals :])
    summary = Summary(
        model,
        as_text(bits[0]),
        as_text(run.actual[run.signals :]),
        expected,
        run.disagreement,
        left_out(model),
        model.info()["exact"],
    )
    return Explanation(
        {entry.name: entry.actual for entry in listed},
        None if source is None else {entry.name: entry.expected for entry in listed},
        run.disagreement,
        summary.noting(cone.notes).around(_table(run, listed, source is not None)),
        partial(circuit_page, run, signal, summary),
    )


def left_out(model: CircuitModel) -> list[str]:
    """A note on the signals of the source that the model does not have."""
    if model.making.optimize:
        return ["--optimize rewrote the circuit, so only its ports have names, and values to expect"]
    inside = int((model.layout.signals == NOWHERE).sum())
    cause = "inside lookup tables, or unused" if model.lut else "unused"
    return [f"without --keep-all there is no place for {counted(inside, 'signal')} ({cause})"] if inside else []


def listed_once(entries: list[Entry]) -> list[Entry]:
    """An output with the name of a signal gets no row of its own, unless it is the first that is wrong."""
    rows: dict[str, Entry] = {}
    for entry in entries:
        if entry.first or entry.name not in rows:
            rows[entry.name] = entry
    return list(rows.values())


def _table(run: CircuitRun, entries: list[Entry], compared: bool) -> list[str]:
    """Where signals do not all live in one channel, each has its own named."""
    layout = run.model.layout
    channels = [layout.channel(entry.vertex) for entry in entries]
    columns: dict[str, list[Any]] = {
        "signal": [entry.name for entry in entries],
        "gate": [entry.gate.lower() if entry.output is None else "output" for entry in entries],
        "channel": channels,
        "token": [layout.position(entry.vertex) for entry in entries],
        unit(layout): [due(layout, entry.vertex) for entry in entries],
        "expected": ["" if entry.expected is None else entry.expected for entry in entries],
        "actual": ["pending" if entry.actual is None else entry.actual for entry in entries],
    }
    for name in ["gate", "expected"] * (not compared) + ["channel"] * (len(set(channels)) < 2):
        del columns[name]
    lines = aligned([list(columns), *zip(*columns.values(), strict=True)], list(columns).index("token"))
    first = "  <- first disagreement"
    if run.fault and run.first and run.fault.moment != due(layout, run.first.vertex):
        first += f", after {unit(layout)} {run.fault.moment}"
    marks = [first if entry.first else "  <-" if entry.wrong else "" for entry in entries]
    return [line + mark for line, mark in zip(lines, ["", *marks], strict=True)]


def as_text(values: NDArray[Any]) -> str:
    return "".join("?" if value == UNKNOWN else str(int(value)) for value in values.tolist())
