"""The sparse engine in floats: the answers of the dense one, whatever the weights and whatever was run before."""

import random
import sys

import numpy as np
import pytest
import torch

import pausecomp
from pausecomp import engines
from pausecomp.basics.errors import InexactError
from pausecomp.basics.options import FLOATS, LAYOUTS
from pausecomp.core.arithmetic import Float
from pausecomp.core.transformer import Transformer
from pausecomp.core.weights import Weights
from pausecomp.engines import Probe
from tests.support.circuits import all_inputs

DIGITS = {"float64": 50, "float32": 24, "float16": 11, "bfloat16": 8}
WEIGHTED = "wires", "wide"  # the other layouts turn weights into tables


def threshold(weights, least):
    builder = pausecomp.CircuitBuilder()
    builder.output("y", builder.threshold(builder.inputs("x", len(weights)), least, weights=weights))
    return builder.build()


def hardest_exact_model(seed, precision, layout):
    """Twelve weights that are large and nearly equal, or small, with a threshold that some input just reaches."""
    for bits in range(DIGITS[precision] if layout in WEIGHTED else 3, -1, -1):
        rng = random.Random(seed)
        large = rng.randint(1 << bits, 2 << bits)
        weights = [rng.choice([1, -1]) * (rng.choice([0, large, large]) + rng.randint(1, 3)) for _ in range(12)]
        least = sum(rng.sample(weights, 6))
        try:
            return pausecomp.compile(threshold(weights, least), precision=precision, layout=layout), weights, least
        except InexactError:
            continue
    small = threshold(weights, least)
    return pausecomp.compile(small, precision=precision, layout=layout, lowering="fit"), weights, least


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("precision", FLOATS)
def test_large_and_nearly_equal_weights(precision, layout):
    inputs = all_inputs(12)
    for seed in range(3 if layout in WEIGHTED else 1):
        model, weights, least = hardest_exact_model(seed, precision, layout)
        margins = inputs @ np.array(weights) - least
        closest = np.argsort(np.abs(margins + 0.5))[:4]
        assert model.replays(inputs)
        assert (model.run(inputs)[:, 0] == (margins >= 0)).all()
        assert (model.run(inputs[closest], "dense")[:, 0] == (margins[closest] >= 0)).all()


@pytest.mark.parametrize(("precision", "bits"), [("float32", 20), ("float64", 49)])
def test_a_comparator_in_batches_of_any_size(precision, bits):
    powers = [1 << place for place in range(bits)]
    model = pausecomp.compile(threshold(powers + [-power for power in powers], 1), layout="wide", precision=precision)
    row = [value >> place & 1 for value in (19, 18) for place in range(bits)]
    assert [model.run(np.tile(row, (batch, 1))).all() for batch in (64, 256, 1)] == [True] * 3


def test_the_route_depends_on_neither_the_batch_nor_earlier_calls(monkeypatch):
    tracer, routes = sys.modules["pausecomp.engines.replay.tracer"], set()
    monkeypatch.setattr(tracer, "ROWS_A_STATE", 1)
    for rows in (-900, -600, -300, 0):
        monkeypatch.setattr(tracer, "FREE_ROWS", rows)
        model, inputs = pausecomp.compile("majority:7", precision="float32"), all_inputs(7)
        first = model.replays(inputs[:1])
        for signal in range(7):  # each leaves plans behind, and pushes an older trace out
            model.force({f"x[{signal}]": 1}).replays(inputs)
        assert [model.replays(inputs.repeat(100, axis=0)), model.replays(inputs[:1])] == [first] * 2
        routes.add(first)
    assert routes == {True, False}


@pytest.mark.parametrize(
    ("precision", "scores", "gain"),
    [("float32", (-101, 0), 2.0**120), ("float64", (-600, 0), 2.0**900), ("bfloat16", (2**17 - 200, 2**17), 1)],
    ids=["a faint key", "a fainter one", "scores that round to a tie"],
)
def test_a_key_is_dropped_only_if_its_weight_is_zero(precision, scores, gain):
    weights = Weights(Float(precision), ["one", "shared", "own", "value", "got"])
    head = weights.head({"got": {"value": gain}}, [{"one": 1}] * 2, [{"shared": 1}, {"own": 1}])
    first = {"one": 0, "shared": scores[1], "own": scores[0] - scores[1]}
    transformer = Transformer(
        weights.arithmetic,
        channels=weights.channels,
        tokens=["0", "1"],
        embedding=weights.matrix([{}, {"value": 1}]),
        positions=weights.matrix([first, {"one": 1, "shared": scores[1]}]),
        layers=[weights.layer([head], [])],
        readout=weights.linear([{"got": 1}]),
        read_at=torch.tensor([1]),
    )
    sparse, dense = (
        engines.run(transformer, torch.tensor([[1, 0]]), [Probe(1)], (), engine)[0][0, 1, -1]
        for engine in ("sparse", "dense")
    )
    assert dense > 0
    torch.testing.assert_close(sparse, dense, rtol=1e-3, atol=0)
