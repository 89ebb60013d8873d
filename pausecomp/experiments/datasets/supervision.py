"""What a circuit's model holds on each input, as sequences and hints to train another model on."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.basics.progress import announce_memory, progress_bar
from pausecomp.compiler import build
from pausecomp.experiments.datasets.saving import NO_TARGET, Arrays
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.protocol import PAUSE
from pausecomp.models.recurrent import RecurrentModel
from pausecomp.sources.ports import Bits

VALUES_AT_ONCE = 1 << 22
WHAT = "this table of hints and targets"
Values = NDArray[np.uint8]  # (rows, vertices)


def supervise(circuit: Circuit, arrays: Arrays, hints: bool, options: Options) -> Arrays:
    """A pause's target is the bit that it stands for. A generated token is the target of the position before it."""
    if options.allow_inexact:
        raise InputError("hints and targets are read from the model, which must be exact; leave out --allow-inexact")
    model = build(circuit, options)
    if isinstance(model, RecurrentModel):
        return _over_cycles(model, arrays["inputs"].view(bool), options.cycles or 0, hints)
    assert isinstance(model, CircuitModel)
    completed = model.completed()  # a model stops at its last output, and gates may lie deeper
    inputs, labels, layout, protocol = arrays["inputs"].view(bool), arrays["labels"], model.layout, model.protocol
    start, generates = len(protocol.prompt), protocol.follows == "decoding"
    gates = _gate_literals(model, _values(completed, np.zeros_like(inputs[:1]))[0]) if hints else np.zeros(0, np.int64)
    apart = len(set(protocol.answers.rows.tolist())) > 1  # each output has a row of the readout to itself
    shape = (len(inputs), protocol.length, labels.shape[1])[: 2 + apart]
    check_limit("numbers", max(math.prod(shape), len(inputs) * len(gates)), WHAT, "take fewer samples")
    announce_memory(math.prod(shape) + len(inputs) * (protocol.length + len(gates)), WHAT)
    token_ids, targets = np.full(shape[:2], PAUSE, np.uint8), np.full(shape, NO_TARGET, np.int8)
    gate_hints = np.empty((len(inputs), len(gates)), np.uint8)
    for rows, values in _blocks(completed, inputs):
        added = _literals(values, layout.token_literals[start:])
        token_ids[rows, :start], gate_hints[rows] = model.tokenize(inputs[rows]).numpy(), _literals(values, gates)
        if generates:
            token_ids[rows, start:] = added
        if not apart:
            targets[rows, start - generates : protocol.length - generates] = added
    if apart:
        targets[:, protocol.answers.positions, np.arange(labels.shape[1])] = labels
    else:
        targets[:, protocol.answers.positions] = labels
    return _named(model, token_ids, targets, protocol.answers.positions, gates, gate_hints if hints else None)


def _over_cycles(model: RecurrentModel, inputs: Bits, cycles: int, hints: bool) -> Arrays:
    """A period of tokens for each cycle. A token is the target of the position before it, unless it is given."""
    core, layout = model.core(), model.layout
    given = model.core_inputs(inputs.reshape(len(inputs), cycles, len(model.input_names)))
    gates = _gate_literals(core, _values(core, np.zeros_like(given[0, :1]))[0]) if hints else np.zeros(0, np.int64)
    check_limit("numbers", len(inputs) * cycles * max(layout.period, len(gates)), WHAT, "take fewer samples or cycles")
    announce_memory(len(inputs) * cycles * (2 * layout.period + len(gates)), WHAT)
    literals, given = layout.core.token_literals[: layout.period], given.reshape(len(inputs) * cycles, -1)
    token_ids, gate_hints = (np.empty((len(given), size), np.uint8) for size in (layout.period, len(gates)))
    for rows, values in _blocks(core, given):
        token_ids[rows], gate_hints[rows] = _literals(values, literals) * (literals >= 0), _literals(values, gates)
    token_ids, places = token_ids.reshape(len(inputs), -1), np.arange(1, cycles * layout.period + 1)
    targets = np.roll(token_ids, -1, axis=1).view(np.int8)
    is_given = (places < layout.given) | np.isin(places % layout.period, np.arange(layout.latches, layout.given))
    targets[:, is_given] = targets[:, -1] = NO_TARGET
    positions = (layout.period * np.arange(cycles)[:, None] + model.protocol.answers.positions).ravel()
    hinted = gate_hints.reshape(len(inputs), cycles, len(gates)) if hints else None
    return _named(core, token_ids, targets, positions, gates, hinted)


def _named(
    model: CircuitModel, token_ids: Values, targets: Any, positions: Any, gates: Any, hints: Values | None
) -> Arrays:
    found = {"token_ids": token_ids, "targets": targets, "output_positions": positions}
    found["vocabulary"] = np.array(model.layout.vocabulary)
    names = np.array(list(map(model.layout.describe, gates.tolist())), str)
    return found if hints is None else found | {"gate_hints": hints, "gate_hint_names": names}


def _blocks(model: CircuitModel, inputs: Bits) -> Iterator[tuple[slice, Values]]:
    step = max(1, VALUES_AT_ONCE // max(model.layout.vertices, 1))
    with progress_bar(model.name, "row", len(inputs)) as advance:
        for rows in (slice(first, first + step) for first in range(0, len(inputs), step)):
            yield rows, _values(model, inputs[rows])
            advance(len(inputs[rows]))


def _values(model: CircuitModel, inputs: Bits) -> Values:
    return (model.held(inputs, np.arange(model.layout.vertices))[0] > 0.5).view(np.uint8)


def _literals(values: Values, literals: NDArray[np.integer]) -> Values:
    return values.take(literals >> 1, axis=1) ^ (literals & 1).astype(np.uint8)


def _gate_literals(model: CircuitModel, at_zero: Values) -> NDArray[np.int64]:
    """A gate of the source has the source's value. One that the lowering added is turned to be 0 on all zeros."""
    layout = model.layout
    copies = [vertex for output, vertex in enumerate(layout.outputs.tolist()) if layout.port(output) >> 1 != vertex]
    gates = np.setdiff1d(np.arange(layout.inputs, layout.vertices - len(layout.twinned)), copies)
    literals = layout.signals[layout.origin[gates]]
    return 2 * gates + np.where(literals >> 1 == gates, literals & 1, at_zero[gates])
