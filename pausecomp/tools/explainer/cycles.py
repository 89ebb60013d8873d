"""One run of a recurrent model, cycle by cycle. Each cycle is a run of its core, from the state that the model has."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, evaluate
from circuits.clocked import Stepping
from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.compiler import build
from pausecomp.models.recurrent import RecurrentModel
from pausecomp.sources.inputs import read_inputs
from pausecomp.sources.pairing import pair_cycles
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sequences import read_sequences
from pausecomp.tools.explainer import cone as cones
from pausecomp.tools.explainer.circuit import as_text, left_out, listed_once
from pausecomp.tools.explainer.circuit_page import page_of
from pausecomp.tools.explainer.explanation import Explanation, Summary, aligned
from pausecomp.tools.explainer.run import UNKNOWN, CircuitRun, Entry
from pausecomp.tools.explainer.stream import ByStep, History
from pausecomp.tools.explainer.window import around

IN_A_TABLE, ON_A_PAGE = 40, 128  # cycles
SECONDS_A_GATE = 1.5e-6  # and cycle
MOST_PORTS = 512  # that are shown beside a cone


class ClockedRun(CircuitRun):
    """The source keeps a state of its own, so it may part from the model for good."""

    def __init__(self, model: RecurrentModel, source: Circuit | None, bits: Bits, pair_by: str | None) -> None:
        """`bits` are (cycles, inputs), in the order of the model's ports."""
        self.whole, self._pair_by = model, pair_by
        self.latches = model.layout.names[len(model.input_names) : model.layout.inputs]
        try:
            super().__init__(model.core(), source, model.core_inputs(bits[None])[0])
        except Unsupported as error:
            raise InputError(f"{model.name} cannot be drawn one cycle at a time, since {error}; use trace") from None

    @cached_property
    def output_names(self) -> Sequence[str]:
        return [*self.whole.output_names, *(f"next {latch}" for latch in self.latches)]

    def _expect(self, source: Circuit) -> None:
        pairing = pair_cycles(source, self.whole, (source.name, "the model"), self._pair_by)
        inputs, shown = len(pairing.inputs), len(pairing.outputs)
        theirs = source.input_names[inputs:]
        by_name = {name: latch for latch, name in enumerate(theirs)}
        latches = range(len(theirs)) if theirs == self.latches else [by_name.get(x, UNKNOWN) for x in self.latches]
        guess = np.zeros((len(self.bits), len(theirs) + 1), dtype=bool)  # the last column takes those of no partner
        guess[:, latches] = self.bits[:, inputs:]
        bits = _with_states(source, self.bits[:, np.argsort(pairing.inputs)], guess[:, :-1])
        self._expect_signals(source, bits, [*pairing.inputs, *(k if k == UNKNOWN else inputs + k for k in latches)])
        outputs = evaluate(source, bits)
        self.expecteds[:, self.signals + pairing.outputs] = outputs[:, :shown]
        for ours, latch in enumerate(latches):
            if latch != UNKNOWN:
                self.expecteds[:, self.signals + shown + ours] = outputs[:, shown + latch]

    def held(self, bits: Bits, vertices: NDArray, layers: NDArray | None = None) -> tuple[NDArray, Bits]:
        """A next state is taken as it is generated. Its token is the following cycle's latch, which may be forced."""
        (values, pending), outputs = super().held(bits, vertices, layers), self.model.layout.outputs
        is_port = vertices >= outputs.min()  # the outputs and the next states are the last vertices
        values[:, is_port] = self.model.readout(bits)[0][:, outputs.argsort()[vertices[is_port] - outputs.min()]]
        return values, pending

    def _place(self, vertex: int, moment: int) -> str:
        return f"cycle {self.cycle:,}, token {self.model.layout.position(vertex)}"

    def window(self, most: int) -> range:
        """The cycles around the first disagreement, or else the first."""
        return around(self.cycle if self.fault else 0, most, len(self.bits))

    @property
    def ports(self) -> list[Entry]:
        inputs, outputs = (len(names) for names in (self.whole.input_names, self.whole.output_names))
        return list(map(self.entry, [*range(inputs), *range(self.signals, self.signals + outputs)][:MOST_PORTS]))

    def role(self, entry: Entry) -> str:
        if entry.output is not None:
            return "output" if entry.output < len(self.whole.output_names) else "next state"
        if entry.row < self.model.layout.inputs:
            return "input" if entry.row < len(self.whole.input_names) else "latch"
        return entry.gate.lower()


class ByCycle(ByStep):
    """A step is a whole clock cycle, with all the tokens of its period."""

    run: ClockedRun
    steps_by = "Cycle"

    def _moments(self) -> list[int]:
        return list(self.run.window(ON_A_PAGE))

    def _bits(self) -> Bits:
        return self.run.bits[self.moments]

    def due(self, vertex: int) -> int:
        return 0

    def where(self, vertex: int) -> str:
        return f"in “value” of token {self.layout.position(vertex)}, counted from the start of the cycle"

    def expected(self, entry: Entry) -> History:
        return _changes(self.run.expecteds[self.moments, entry.row]) if entry.expected is not None else []

    def actual(self, entry: Entry) -> History:
        return _changes(self.run.actuals[self.moments, entry.row])

    def output(self, entry: Entry) -> tuple[History, str]:
        return self.actual(entry), self.where(entry.vertex)

    def _histories(self) -> dict[int, History]:
        held = self.run.held(self.bits, self.vertices)[0] > 0.5
        return dict(zip(self.cone.wires, map(_changes, held.T), strict=True))

    def _token(self, position: int) -> dict[str, Any]:
        """The first tokens do their work for the cycle before, so only their values belong to this one."""
        is_idle = position < len(self.layout.protocol.prompt) - 1
        return super()._token(position) | {"since": 0, "runs": len(self.moments) * is_idle}

    def _steps(self) -> list[tuple[str, str]]:
        run, inputs, outputs = self.run, Ports.into(self.run.whole), Ports.out_of(self.run.whole)

        def caption(cycle: int) -> str:
            given = inputs.named(run.bits[cycle, : len(inputs.names)]) or "the state"
            return f"{given} gives {outputs.named(run.actuals[cycle, run.signals :][: len(outputs.names)] > 0)}"

        return [(f"Cycle {cycle:,} of {len(run.bits) - 1:,}", caption(cycle)) for cycle in self.moments]


def explain_cycles(
    source: Circuit | None,
    model: RecurrentModel | None,
    given: Any,
    signal: str | None,
    options: Options,
    pair_by: str | None,
) -> Explanation:
    model = model or cast(RecurrentModel, build(cast(Circuit, source), options))
    run = ClockedRun(model, source, _one_run(source, model, given, options, pair_by), pair_by)
    cone, window = cones.choose(run, signal, cones.IN_A_TABLE), run.window(IN_A_TABLE)
    entries, ports = run.entries(list(cone.wires)), slice(run.signals, run.signals + len(model.output_names))
    listed = listed_once(sorted({*entries, *([] if signal else run.ports)}, key=lambda entry: entry.row))

    def summary(cycles: range) -> Summary:
        given, actual = run.bits[cycles, : len(model.input_names)], run.actuals[cycles, ports]
        texts = [" ".join(map(as_text, rows)) for rows in (given, actual, run.expecteds[cycles, ports])]
        notes, exact = left_out(model), model.info()["exact"]
        if len(cycles) < len(run.bits):
            notes.append(f"cycles {cycles[0]:,} to {cycles[-1]:,} of {len(run.bits):,} are shown")
        return Summary(model, texts[0], texts[1], texts[2] if source else None, run.disagreement, notes, exact)

    def page() -> dict[str, Any]:
        stream = ByCycle(run, cones.choose(run, signal, cones.ON_A_PAGE))
        data = page_of(stream, summary(run.window(ON_A_PAGE)))
        roles = {(entry.output is None, entry.name): run.role(entry) for entry in run.entries(list(stream.cone.wires))}
        for node in (node for node in data["nodes"] if node["kind"] != "gate"):
            node["role"] = roles[node["kind"] == "input", node["name"]]
        waves = [
            {
                "name": port.name,
                "role": run.role(port),
                "expected": stream.expected(port),
                "history": stream.actual(port),
            }
            for port in run.ports
        ]
        first = {"firstCycle": stream.moments[0], "faultStep": stream.step(run.cycle) if run.fault else 0}
        return data | first | {"ports": waves, "results": []}

    def values(array: NDArray[np.int8]) -> dict[str, Any]:
        return {entry.name: None if array[0, entry.row] == UNKNOWN else array[:, entry.row] for entry in listed}

    lines = summary(window).noting(cone.notes).around(_table(run, listed, window, source is not None))
    expected = values(run.expecteds) if source else None
    return Explanation(values(run.actuals), expected, run.disagreement, lines, page)


def _one_run(source: Circuit | None, model: RecurrentModel, given: Any, options: Options, pair_by: str | None) -> Bits:
    """(cycles, the model's inputs). As for any circuit, an input is written for the ports of the source."""
    ports, order = Ports.into(model), np.arange(len(model.input_names))
    if isinstance(given, os.PathLike):
        given = read_inputs(model, [], os.fspath(given)).inputs
    elif source is not None:
        order = pair_cycles(source, model, (source.name, "the model"), pair_by).inputs
        ports = Ports(source.input_names[: len(order)], ascending=source.ascending)
    runs = read_sequences(ports, given, options.cycles or model.cycles).bits
    if len(runs) != 1 or not runs.shape[1]:
        raise InputError(f"explain shows one run of at least one cycle, but these are {len(runs)} of {runs.shape[1]}")
    check_limit("numbers", 16 * runs.shape[1] * len(model.layout.names), "explaining this run", "give fewer cycles")
    return runs[0][:, order]


def _with_states(source: Circuit, given: Bits, guess: Bits) -> Bits:
    """Each cycle's inputs and the source's state. As far as it follows a `guess`, all cycles are evaluated at once."""
    oracle, bits, inputs = Stepping(source, 1), np.hstack([given, guess]), given.shape[1]
    following = evaluate(source, bits)[:-1, len(source.outputs) - len(source.latches) :]
    states = np.vstack([oracle.state, following])
    for parting in np.flatnonzero((states != guess).any(axis=1))[:1].tolist():
        oracle.state = states[parting, None]
        announce_time((len(bits) - parting) * source.num_gates * SECONDS_A_GATE, "stepping the source on its own")
        with progress_bar("stepping the source", "cycle", len(bits) - parting) as advance:
            for row in bits[parting:]:
                row[inputs:] = oracle.state[0]
                oracle.advance(row[None, None, :inputs])
                advance(1)
    return bits


def _table(run: ClockedRun, entries: list[Entry], cycles: range, compared: bool) -> list[str]:
    """A signal's bits run from left to right through the cycles."""
    rows, marks = [["signal", "gate", "token", "expected", "actual"]], [""]
    for entry in entries:
        expected, actual = (as_text(array[cycles, entry.row]) for array in (run.expecteds, run.actuals))
        known = entry.expected is not None
        rows.append([entry.name, run.role(entry), run.model.layout.position(entry.vertex), expected * known, actual])
        marks.append("  <- first disagreement" if entry.first else "  <-" * (known and expected != actual))
    lines = aligned(rows if compared else [row[::2] for row in rows], 1 + compared)
    return [line + mark for line, mark in zip(lines, marks, strict=True)]


def _changes(bits: NDArray[Any]) -> History:
    return [(step, int(bits[step])) for step in np.flatnonzero(np.diff(bits.astype(np.int8), prepend=-1)).tolist()]
