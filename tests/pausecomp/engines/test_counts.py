"""Counts whose tables have rows only for samples, against the dense engine and against arithmetic."""

import random
from contextlib import suppress

import numpy as np
import pytest

import pausecomp
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from pausecomp.engines.replay import counts
from tests.pausecomp.engines.test_agreement import FellBack, assert_agree, only_replay
from tests.pausecomp.engines.test_floats import WEIGHTED, threshold
from tests.support.circuits import all_inputs
from tests.support.transformers import damage


@pytest.mark.parametrize("layout", WEIGHTED)
def test_a_comparator_of_32_bits_as_one_gate(layout):
    weights = [sign << place for sign in (1, -1) for place in range(32)]
    source, model = threshold(weights, 1), pausecomp.compile(threshold(weights, 1), layout=layout)
    assert pausecomp.prove(source, model)
    bits = np.array(list(pausecomp.prove(threshold(weights, 2), model).counterexample), dtype=int)
    assert bits @ np.array(weights) == 1


@pytest.mark.parametrize(("layout", "precision"), [("wires", "auto"), ("wide", "auto"), ("wide", "float32")])
def test_many_different_weights(layout, precision):
    rng = np.random.default_rng(0)
    weights, inputs = rng.integers(1, 1000, 60) * rng.choice([1, -1], 60), rng.random((20_000, 60)) < 0.5
    model = pausecomp.compile(threshold(weights.tolist(), 7), layout=layout, precision=precision)
    assert {6, 7} <= set(inputs @ weights)
    with only_replay():
        assert (model.run(inputs)[:, 0] == (inputs @ weights >= 7)).all()


@pytest.mark.parametrize("layout", WEIGHTED)
def test_changed_weights_bend_the_tables_anywhere(layout, monkeypatch):
    monkeypatch.setattr(counts, "FEW_COUNTS", 8)
    monkeypatch.setattr(counts, "PIECES", 4)
    monkeypatch.setattr("pausecomp.engines.replay.states.MOST_VARIABLES", 2)
    monkeypatch.setattr("pausecomp.engines.replay.states.MOST_ARGUMENTS", 2)
    compared = 0
    for seed in range(16):
        rng = random.Random(seed)
        weights = [(1 << place) * rng.choice([1, -1]) for place in range(7)]  # so that the inputs reach every count
        modes = {"rounding": ROUNDINGS[seed % 4], "accumulate": ACCUMULATIONS[seed % 5 == 0]}
        model = pausecomp.compile(threshold(weights, sum(rng.sample(weights, 3))), layout=layout, **modes)
        for _ in range(seed % 3):
            damage(model.transformer, rng)
        with suppress(FellBack):
            assert_agree(model.transformer, model.tokenize(all_inputs(7)), route=only_replay)
            compared += 1
    assert compared >= 10
