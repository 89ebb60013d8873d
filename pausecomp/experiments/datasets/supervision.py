"""What a circuit's model holds on each input, as sequences and hints to train another model on."""

import math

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
from pausecomp.sources.ports import Bits

VALUES_AT_ONCE = 1 << 22
WHAT = "this table of hints and targets"
Values = NDArray[np.uint8]  # (rows, vertices)


def supervise(circuit: Circuit, arrays: Arrays, hints: bool, options: Options) -> Arrays:
    """A pause's target is the bit that it stands for. A generated token is the target of the position before it."""
    if options.allow_inexact:
        raise InputError("hints and targets are read from the model, which must be exact; leave out --allow-inexact")
    model = build(circuit, options)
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
    step = max(1, VALUES_AT_ONCE // max(layout.vertices, 1))
    with progress_bar(circuit.name, "row", len(inputs)) as advance:
        for rows in (slice(first, first + step) for first in range(0, len(inputs), step)):
            values = _values(completed, inputs[rows])
            added = _literals(values, layout.token_literals[start:])
            token_ids[rows, :start], gate_hints[rows] = model.tokenize(inputs[rows]).numpy(), _literals(values, gates)
            if generates:
                token_ids[rows, start:] = added
            if not apart:
                targets[rows, start - generates : protocol.length - generates] = added
            advance(len(values))
    targets[:, protocol.answers.positions, *[np.arange(labels.shape[1])] * apart] = labels
    found = {"token_ids": token_ids, "targets": targets, "output_positions": protocol.answers.positions}
    found["vocabulary"] = np.array(layout.vocabulary)
    if hints:
        found |= {
            "gate_hints": gate_hints,
            "gate_hint_names": np.array(list(map(layout.describe, gates.tolist())), str),
        }
    return found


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
