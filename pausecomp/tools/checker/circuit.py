"""A circuit's model against direct evaluation, vectors or a reference."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from circuits import Circuit, evaluate, evaluate_signals
from pausecomp.basics import options
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.pairing import Pairing, describe_output, pair_ports
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.sources.runs import Runs
from pausecomp.sources.sampling import sample_inputs, sample_values
from pausecomp.tools.checker import effort
from pausecomp.tools.checker.effort import Checked, Coverage
from pausecomp.tools.checker.reference import PythonReference
from pausecomp.tools.checker.report import CheckOptions, Failure, Finding

ENGINES = options.ENGINES
REPLAYED_BATCHES, OTHER_BATCHES = (1 << 12, 1 << 16), (1, 64)  # the sizes of the first and of the largest


def against_source(circuit: Circuit, model: Checked, request: CheckOptions) -> Finding:
    circuit, remark = _in_order_of(model, circuit, request.pair_by)
    selection = effort.choose(model, request, effort.evaluating(circuit), partial(sample_inputs, circuit))

    def answers(_: slice, bits: Bits) -> tuple[Bits, None]:
        return evaluate(circuit, bits), None

    outcome = _compare(model, selection, answers, request.engine, partial(_where, circuit, model))
    return Finding(selection.method, selection.summary + remark, *outcome)


def against_vectors(model: Checked, given: Any, request: CheckOptions) -> Finding:
    vectors, (wires, seconds) = read_vectors(model, given), model.pace(request.engine)
    if not (replayed := wires is not None):
        announce_time(seconds * len(vectors.inputs), f"checking {len(vectors.inputs):,} vectors")
    selection = Coverage("vectors", vectors.summary, len(vectors.inputs), vectors.inputs.__getitem__, replayed)

    def where(row: int, _: Bits, output: str) -> str:
        return f"output {output} ({vectors.where(row)})"

    def answers(rows: slice, _: Bits) -> tuple[Bits, Bits | None]:
        expected = vectors.expected[rows]
        return expected, vectors.runs.left_open[rows].reshape(expected.shape) if vectors.runs else None

    outcome = _compare(model, selection, answers, request.engine, where, vectors.runs)
    return Finding(selection.method, selection.summary, *outcome)


def against_reference(circuit: Circuit | None, model: Checked, function: Any, request: CheckOptions) -> Finding:
    circuit = circuit and _in_order_of(model, circuit, request.pair_by)[0]
    reference = PythonReference(function, Ports.into(model), Ports.out_of(model))
    selection = effort.choose(model, request, effort.CALLING, partial(sample_values, reference.inputs, circuit))
    outcome = _compare(
        model, selection, lambda _, bits: reference(bits), request.engine, partial(_where, circuit, model)
    )
    if not reference.has_answered:
        raise InputError(f"{reference.name} left every output open, so nothing was checked; return numbers")
    return Finding(selection.method, f"{selection.summary}, against {reference.name}", *outcome)


def _in_order_of(model: Checked, circuit: Circuit, pair_by: str | None) -> tuple[Circuit, str]:
    """The circuit with its ports paired to the model's, as `prove` pairs them, and a remark for the verdict."""
    pairing = pair_ports(model, circuit, ("the model", circuit.name), pair_by)
    note_order(circuit.name, pairing)
    return circuit if pairing.keeps_order else pairing.aligned(circuit), pairing.remark


def note_order(name: str, pairing: Pairing) -> None:
    if not pairing.keeps_order:
        message = f"{name} lists its ports in another order; they are matched {pairing.how}"
        warnings.warn(f"{message}, and bits are shown in the model's order", Notice, stacklevel=5)


def _compare(
    model: Checked,
    selection: Coverage,
    answers: Callable[[slice, Bits], tuple[Bits, Bits | None]],
    engine: str,
    where: Callable[[int, Bits, str], str],
    runs: Runs | None = None,
) -> tuple[int, Failure | None]:
    """How many inputs were run, and the first that fails. Batches grow, so that a broken model is found out early.

    `answers` gives the expected outputs, and those that are left open, if any. Where the inputs are `runs`, a failure
    is shown by the ports of its cycle.
    """
    done, (step, largest) = 0, REPLAYED_BATCHES if selection.replayed else OTHER_BATCHES
    with progress_bar(model.name, "input", selection.count) as advance:
        while done < selection.count:
            rows = slice(done, min(done + step, selection.count))
            bits = selection.inputs(rows)
            values, pending = model.readout(bits, engine)
            expected, left_open = answers(rows, bits)
            wrong = pending | (values != expected if left_open is None else (values != expected) & ~left_open)
            if wrong.any():
                row, output = divmod(int(wrong.argmax()), wrong.shape[1])
                inputs, outputs = Ports.into(model), Ports.out_of(model)
                texts, named = zip(
                    shown(inputs, bits[row], None),
                    shown(outputs, expected[row], None if left_open is None else left_open[row]),
                    shown(outputs, values[row], pending[row]),
                    strict=True,
                )
                place = where(done + row, bits[row], describe_output(model, output))
                if runs:
                    place, named = runs.place(done + row, output), runs.named(output, *texts)
                return rows.stop, Failure(*texts, place, *named)
            done, step = rows.stop, min(4 * step, largest)
            advance(len(bits))
    return done, None


def shown(ports: Ports, bits: Bits, unknown: Bits | None) -> tuple[str, str]:
    """As a bit string, and by port."""
    (text,) = bit_strings(bits[None])
    return text if unknown is None else "".join(np.where(unknown, "?", list(text))), ports.named(bits, unknown)


def _where(circuit: Circuit | None, model: Checked, _: int, bits: Bits, output: str) -> str:
    if circuit is None:
        return f"output {output}"
    truth = {circuit.label(signal): bit for signal, bit in enumerate(evaluate_signals(circuit, bits[None])[0])}
    return model.first_wrong(bits, truth, "sparse") or f"output {output}"
