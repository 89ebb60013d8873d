"""The sparse engine against the dense one: every channel of every token after every layer."""

import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from pausecomp import engines
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from pausecomp.core.arithmetic import Fixed, Float
from pausecomp.engines import Edit, Probe, stream
from pausecomp.engines.events import bits
from tests.support.circuits import all_inputs, random_circuit
from tests.support.transformers import STYLES, damage, random_transformer

seeds = st.integers(0, 10**6)
roundings, accumulations = st.sampled_from(ROUNDINGS), st.sampled_from(ACCUMULATIONS)


def assert_agree(transformer, tokens, edits=(), stage="output"):
    probes = [Probe(layer, stage=stage) for layer in range(stage == "attention", transformer.depth + 1)]
    sparse, dense = (torch.stack(engines.run(transformer, tokens, probes, edits, e)) for e in ("sparse", "dense"))
    if isinstance(transformer.arithmetic, Fixed):
        assert torch.equal(sparse, dense)
    else:
        torch.testing.assert_close(sparse, dense, rtol=1e-5, atol=1e-4)


def compiled(seed, **options):
    model = pausecomp.compile(random_circuit(seed, inputs=4, gates=6, fanin=3), **options)
    return model.transformer, model.tokenize(all_inputs(4))


@settings(max_examples=20)
@given(seeds, roundings, accumulations, st.sampled_from(["output", "attention"]))
def test_compiled_models(seed, rounding, accumulate, stage):
    transformer, tokens = compiled(seed, rounding=rounding, accumulate=accumulate)
    assert engines.static_structure(transformer, ())
    assert_agree(transformer, tokens, stage=stage)


@pytest.mark.parametrize("precision", ["float64", "float32", "fixed:31.31"])
def test_compiled_models_in_wide_formats(precision):
    assert_agree(*compiled(5, precision=precision))


def test_compiled_models_with_changed_weights():
    stayed_sparse = 0
    for seed in range(60):
        rng = random.Random(seed)
        transformer, tokens = compiled(seed % 7, precision="constant", accumulate=ACCUMULATIONS[seed % 5 == 0])
        engines.run(transformer, tokens, [Probe(1)])  # whatever this caches must be dropped
        for _ in range(rng.randint(1, 4)):
            damage(transformer, rng, nonzero=rng.random() < 0.7)
        stayed_sparse += engines.static_structure(transformer, ()) is not None
        assert_agree(transformer, tokens)
    assert stayed_sparse >= 30


@settings(max_examples=150)
@given(seeds, st.sampled_from(STYLES), st.sampled_from([(2, 1), (3, 3), (6, 2), (31, 31)]), roundings, accumulations)
def test_random_models(seed, style, split, rounding, accumulate):
    transformer = random_transformer(seed, Fixed(*split, rounding, accumulate), style)
    assert style != "static" or engines.static_structure(transformer, ())
    assert style != "uniform" or stream.suits(transformer)
    tokens = torch.randint(3, (9, 4 if style == "static" else 7), generator=torch.Generator().manual_seed(seed))
    assert_agree(transformer, tokens)


@settings(max_examples=30)
@given(seeds, st.sampled_from(STYLES))
def test_random_models_in_floats(seed, style):
    tokens = torch.randint(3, (5, 4), generator=torch.Generator().manual_seed(seed))
    assert_agree(random_transformer(seed, Float("float64"), style), tokens)


@settings(max_examples=40)
@given(seeds, st.sampled_from(STYLES), st.sampled_from(["output", "attention"]), st.booleans())
def test_edits(seed, style, stage, held):
    transformer, generator = random_transformer(seed, Fixed(3, 2), style), torch.Generator().manual_seed(seed)
    tokens, values = torch.randint(3, (6, 4), generator=generator), torch.randint(-9, 9, (6, 2), generator=generator)
    layers = range(1, transformer.depth + 1 if held else 2)
    assert_agree(transformer, tokens, [Edit(layers, torch.tensor([2, 0]), seed % 5, values, stage)])


def test_a_batch_is_split_without_changing_the_result(monkeypatch):
    monkeypatch.setattr(bits, "batch_size", lambda structure: 5)
    assert_agree(*compiled(1))


def test_an_edit_through_numpy_is_seen():
    model = pausecomp.compile("or:2")
    assert model.run("10").all()
    model.transformer.embedding.numpy()[1] = 0
    assert not model.run("10").any()
