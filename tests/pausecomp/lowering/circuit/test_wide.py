import random

import numpy as np
import pytest
import torch

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.errors import InexactError, LimitError


def test_a_gate_that_is_not_needed_yet_takes_no_channel():
    builder = CircuitBuilder()
    xs = builder.inputs("x", 12)
    found = xs[0]
    for product in [a & b for a in xs for b in xs if a is not b]:
        found = ~found | product
    builder.output("y", found)
    assert pausecomp.compile(builder.build(), layout="wide").info()["width"] <= 12 + 3


@pytest.mark.parametrize(
    ("inputs", "chosen"),
    [
        (257, {"precision": "bfloat16"}),  # which cannot hold 257
        (37, {"accumulate": "exact"}),
        (37, {"rounding": "floor"}),
        (37, {"precision": "fixed:4.4"}),
    ],
)
def test_one_head_gathers_the_inputs_whatever_the_format_makes_of_their_mean(inputs, chosen):
    hot = np.eye(inputs + 1, inputs, dtype=bool)[[0, 20, -2, -1]]
    model = pausecomp.compile(f"or:{inputs}", layout="wide", **chosen)
    assert model.run(hot, "dense")[:, 0].tolist() == [True, True, True, False]


@pytest.mark.parametrize("fan_in", range(8, 12))
def test_thresholds_on_reused_rails_are_extracted_gate_for_gate(fan_in):
    rng, builder = random.Random(fan_in), CircuitBuilder()
    wires = builder.inputs("x", 14)
    for _ in range(3):
        wires = [builder.threshold(rng.sample(wires, fan_in), fan_in // 2) for _ in range(14)]
    builder.outputs("y", wires)
    circuit = builder.build()
    model = pausecomp.compile(circuit, layout="wide")
    assert pausecomp.prove(circuit, model)
    assert pausecomp.decompile(model).num_gates <= 2 * circuit.num_gates


def test_a_refusal_gives_the_cause_and_the_remedies():
    with pytest.raises(InexactError, match=r"cannot gather 257 inputs.*--precision auto, another --layout"):
        pausecomp.compile("or:257", layout="wide", precision="constant", rounding="floor")
    with pytest.raises(InexactError, match=r"gate y must tell a sum of 4 from 5; .* --lowering fit"):
        pausecomp.compile("majority:9", layout="wide", precision="fixed:2.1")


def test_too_large_a_model_is_refused_with_its_size_before_a_tensor_is_made(monkeypatch):
    monkeypatch.delattr(torch, "zeros")
    with pytest.raises(LimitError, match=r"2 layers of width 20,001 and [\d,]+ parameters.*--layout gates"):
        pausecomp.compile("or:20000", layout="wide")
