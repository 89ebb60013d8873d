"""What a circuit's model holds on each input, as sequences and hints to train another model on."""

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.compiler import build
from pausecomp.experiments.datasets.saving import NO_TARGET, Arrays
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.protocol import PAUSE
from pausecomp.sources.ports import Bits

VALUES_AT_ONCE = 1 << 24
Values = NDArray[np.uint8]  # (rows, vertices)


def supervise(circuit: Circuit, arrays: Arrays, hints: bool, options: Options) -> Arrays:
    if options.allow_inexact:
        raise InputError("hints and targets are read from the model, which must be exact; leave out --allow-inexact")
    model = build(circuit, options)
    assert isinstance(model, CircuitModel)
    inputs, layout = arrays["inputs"].astype(bool), model.layout
    size = len(inputs) * max(layout.length, layout.vertices)
    check_limit("numbers", size, "this table of hints and targets", "take fewer samples")
    values = _values(model, np.concatenate([np.zeros((1, layout.inputs), bool), inputs]))
    literals = layout.token_literals[len(model.protocol.prompt) :]
    added = values[1:, literals >> 1] ^ (literals & 1).astype(np.uint8)  # what the pauses or generated tokens stand for
    found = _sequences(model, inputs, added, arrays["labels"])
    return found | _gate_hints(model, values[1:], at_zero=values[0]) if hints else found


def _values(model: CircuitModel, inputs: Bits) -> Values:
    completed = model.completed()  # a model stops at its last output, and gates may lie deeper
    vertices = np.arange(model.layout.vertices)
    step = max(1, VALUES_AT_ONCE // max(len(vertices), 1))
    parts = [completed.held(inputs[start : start + step], vertices)[0] > 0.5 for start in range(0, len(inputs), step)]
    return np.concatenate(parts).view(np.uint8)


def _sequences(model: CircuitModel, inputs: Bits, added: Values, labels: Values) -> Arrays:
    """A pause's target is the bit that it stands for. A generated token is the target of the position before it."""
    protocol, outputs = model.protocol, np.arange(labels.shape[1])
    start, generates = len(protocol.prompt), protocol.follows == "decoding"
    token_ids = np.hstack([model.tokenize(inputs).numpy(), added if generates else np.full_like(added, PAUSE)])
    positions, rows = protocol.answers.positions, protocol.answers.rows
    if len(set(rows.tolist())) > 1:  # each output has a row of the readout to itself
        check_limit("numbers", token_ids.size * len(outputs), "this table of targets", "take fewer samples")
        targets = np.full((*token_ids.shape, len(outputs)), NO_TARGET, np.int8)
        targets[:, positions, outputs] = labels
    else:
        targets = np.full(token_ids.shape, NO_TARGET, np.int8)
        targets[:, start - generates : protocol.length - generates] = added
        targets[:, positions] = labels
    vocabulary = np.array(model.layout.vocabulary)
    return {"token_ids": token_ids, "targets": targets, "output_positions": positions, "vocabulary": vocabulary}


def _gate_hints(model: CircuitModel, values: Values, at_zero: Values) -> Arrays:
    """A gate of the source has the source's value. One that the lowering added is turned to be 0 on all zeros."""
    layout = model.layout
    copies = [vertex for output, vertex in enumerate(layout.outputs.tolist()) if layout.port(output) >> 1 != vertex]
    gates = np.setdiff1d(np.arange(layout.inputs, layout.vertices - len(layout.twinned)), copies)
    literals = layout.signals[layout.origin[gates]]
    negated = np.where(literals >> 1 == gates, literals & 1, at_zero[gates]).astype(np.uint8)
    names = [layout.describe(literal) for literal in (2 * gates + negated).tolist()]
    return {"gate_hints": values[:, gates] ^ negated, "gate_hint_names": np.array(names, dtype=str)}
