"""The sparse engine against the dense one: every channel of every token after every layer, by the route it claims."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from pausecomp import engines
from pausecomp.basics import kernels
from pausecomp.basics.options import ACCUMULATIONS, LAYOUTS, ROUNDINGS
from pausecomp.core.arithmetic import Fixed, Float
from pausecomp.engines import HALF, Edit, Probe, Readings, dense
from pausecomp.engines.replay import pattern, recording, states
from tests.support.circuits import all_inputs, random_circuit
from tests.support.paths import DATA
from tests.support.transformers import damage, random_transformer

tracing = sys.modules["pausecomp.engines.replay.tracer"]
ROUTES = {"static": "replay", "decoding": "replay", "uniform": "stream"}
seeds, styles = st.integers(0, 10**6), st.sampled_from(list(ROUTES))
roundings, accumulations = st.sampled_from(ROUNDINGS), st.sampled_from(ACCUMULATIONS)
stages = st.sampled_from(["output", "attention"])


class FellBack(Exception):
    """Comparing the dense engine with itself would show nothing."""


@contextmanager
def without_dense():
    """What cannot be traced on all inputs at once is then traced input by input, however small it is."""
    with mock.patch.object(dense, "run", side_effect=FellBack), mock.patch.object(engines, "SECONDS_A_TOKEN", 0):
        yield


@contextmanager
def only_replay():
    with without_dense(), mock.patch.object(engines, "_one_by_one", side_effect=FellBack):
        yield


def assert_agree(transformer, tokens, edits=(), stage="output", route=without_dense):
    probes = [Probe(layer, stage=stage) for layer in range(stage == "attention", transformer.depth + 1)]
    with route():
        sparse = torch.stack(engines.run(transformer, tokens, probes, edits))
    defined = torch.stack(engines.run(transformer, tokens, probes, edits, "dense"))
    if isinstance(transformer.arithmetic, Fixed):
        assert torch.equal(sparse, defined)
    else:
        torch.testing.assert_close(sparse, defined, rtol=1e-5, atol=1e-4)


def compiled(seed, **options):
    model = pausecomp.compile(random_circuit(seed, inputs=4, gates=6, fanin=3), **options)
    return model.transformer, model.tokenize(all_inputs(4))


def some_tokens(seed, batch=9, length=3):
    return torch.randint(3, (batch, length), generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=8)
@given(seeds, roundings, accumulations, stages)
def test_compiled_models(layout, seed, rounding, accumulate, stage):
    made = compiled(seed, layout=layout, rounding=rounding, accumulate=accumulate)
    assert_agree(*made, stage=stage, route=only_replay)


@pytest.mark.parametrize("precision", ["float64", "float32", "fixed:31.31"])
def test_compiled_models_in_wide_formats(precision):
    assert_agree(*compiled(5, precision=precision), route=only_replay)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_compiled_models_with_changed_weights(layout):
    replayed = 0
    for seed in range(24):
        rng, options = random.Random(seed), {"layout": layout} | ({} if layout == "wires" else {"lut": 2 + seed % 2})
        transformer, tokens = compiled(seed % 7, accumulate=ACCUMULATIONS[seed % 5 == 0], **options)
        engines.run(transformer, tokens, [Probe(1)])  # whatever this keeps must be dropped
        for _ in range(rng.randint(1, 4)):
            damage(transformer, rng, nonzero=rng.random() < 0.7)
        with suppress(FellBack):
            assert_agree(transformer, tokens, route=only_replay)
            replayed += 1
    assert replayed >= 16


@settings(max_examples=50)
@given(seeds, styles, st.sampled_from([(2, 1), (3, 3), (6, 2), (31, 31)]), roundings, accumulations)
def test_random_models(seed, style, split, rounding, accumulate):
    transformer = random_transformer(seed, Fixed(*split, rounding, accumulate), style)
    assert engines.route(transformer) == ROUTES[style]
    assert_agree(transformer, some_tokens(seed, *((9, 7) if style == "uniform" else (4, 2))))


@pytest.mark.parametrize("narrow", [True, False], ids=["as a whole", "channel by channel"])
def test_random_models_on_all_inputs_at_once(narrow, monkeypatch):
    if not narrow:  # the ways of a wide model
        monkeypatch.setattr(states, "MOST_CELLS", 0)
        monkeypatch.setattr(states, "MOST_ARGUMENTS", 0)
    replayed = 0
    for seed in range(24):
        arithmetic = Fixed(2, 1, ROUNDINGS[seed % 4], ACCUMULATIONS[seed % 3 == 0])
        transformer = random_transformer(seed, arithmetic, "decoding" if seed % 5 < 2 else "static")
        with suppress(FellBack):
            assert_agree(transformer, torch.tensor(all_inputs(3)).long(), route=only_replay)
            replayed += 1
    assert replayed >= 15


@pytest.mark.parametrize("style", ["static", "uniform"])
def test_random_models_in_floats(style):
    compared = 0
    for seed in range(15):
        with suppress(FellBack):  # where some token's attention has no clear winner
            assert_agree(random_transformer(seed, Float("float64"), style), some_tokens(seed, length=2))
            compared += 1
    assert compared >= 10


@settings(max_examples=15)
@given(seeds, styles, stages, st.sampled_from([(0, 99), (1, 2), (2, 4)]))
def test_edits(seed, style, stage, layers):
    transformer, generator = random_transformer(seed, Fixed(2, 1), style), torch.Generator().manual_seed(seed)
    numbers = torch.randint(-2, 3, (6, 2), generator=generator)
    edits = [Edit(range(*layers), torch.tensor([2, 0]), 2 + seed % 3, numbers, stage)]
    edits.append(Edit(range(1, 2), None, 4, numbers[:1, :1]))
    assert_agree(transformer, some_tokens(seed, 6) % 2, edits)


@settings(max_examples=10)
@given(seeds, st.sampled_from(["static", "decoding"]))
def test_readings(seed, style):
    transformer, tokens = random_transformer(seed, Fixed(2, 1), style), some_tokens(seed, length=2)
    readings = Readings(np.array([6, 2, 6, 0]), np.array([0, 1, 1, 0]), np.array([HALF, 0, HALF, 1]))
    logits = transformer(tokens)
    expected = [logits[:, 6, 0] > 1, logits[:, 2, 1] > logits[:, 2, 0], logits[:, 6, 1] > 1]
    expected = torch.stack([*expected, logits[:, 0, 0] > logits[:, 0, 1]], 1).tolist()
    with without_dense():
        assert np.hstack(engines.read(transformer, tokens, readings, cut=3)).tolist() == expected
    assert np.hstack(engines.read(transformer, tokens, readings, engine="dense")).tolist() == expected


def tape_of(model):
    outputs, inputs = len(model.output_names), all_inputs(len(model.input_names))
    return engines.tracer(model.transformer)._tapes(inputs, 2, model.protocol.answers, (0, outputs), ())[1][0]


def test_the_example_that_opens_the_replay_package():
    model = pausecomp.compile("and:2")
    tracer = engines.tracer(model.transformer)
    tape = tape_of(model)
    assert [
        tracer.structure.sources_of(0, np.array([2, 3])).tolist(),
        tracer.structure.sources_of(1, np.array([4])).tolist(),
    ] == [[0, 1], [2, 3]]
    assert [gate.is_or for gate in tracer.planner().functions.items] == [True]
    assert tape.operations.tolist()[1:] == [2, 4, 0]


@pytest.mark.parametrize("negated", range(8))
def test_an_xor_of_four_ands_is_one_operation(negated):
    builder = pausecomp.CircuitBuilder()
    a, b = (builder.not_(x) if negated >> k & 1 else x for k, x in enumerate(builder.inputs("x", 2)))
    both = builder.nand(a, b)
    xor = builder.nand(builder.nand(a, both), builder.nand(both, b))
    builder.output("y", builder.not_(xor) if negated >> 2 else xor)
    model = pausecomp.compile(builder.build())
    tape = tape_of(model)
    assert len(tape.operations) == 4
    assert tape.replay(all_inputs(2))[:, 0].tolist() == [(row + negated.bit_count()) % 2 for row in (0, 1, 1, 0)]


def test_a_batch_is_split_without_changing_the_result(monkeypatch):
    monkeypatch.setattr(recording, "ACTIVATIONS", 5)
    assert_agree(*compiled(1))


def test_weights_that_cannot_be_replayed_run_input_by_input():
    builder = pausecomp.CircuitBuilder()
    weights = [3**k for k in range(24)]
    builder.output("y", builder.threshold(builder.inputs("x", 24), sum(weights) // 2, weights=weights))
    model, inputs = pausecomp.compile(builder.build(), precision="float64"), some_tokens(0, 8, 24).numpy() % 2
    with without_dense():
        assert model.run(inputs)[:, 0].tolist() == (inputs @ weights >= sum(weights) // 2).tolist()


def test_a_trace_that_was_not_worth_it_is_tried_again_only_for_a_larger_batch(monkeypatch):
    monkeypatch.setattr(tracing, "FREE_ROWS", 0)
    monkeypatch.setattr(tracing, "ROWS_A_STATE", 1)
    model, inputs = pausecomp.compile("parity:8"), all_inputs(8).repeat(20, axis=0)
    assert not model.replays(inputs[:1])
    with mock.patch.object(tracing, "History", side_effect=FellBack):
        assert not model.replays(inputs[:1])
    assert model.replays(inputs)


@pytest.mark.parametrize("price", [0, float("inf")], ids=["compiled", "interpreted"])
@pytest.mark.parametrize("batch", [1, 1023, 17_003])
def test_both_forms_of_the_kernels(price, batch, monkeypatch):
    monkeypatch.setattr(kernels, "PRICE", price)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    circuit = random_circuit(batch, inputs=12, gates=300, fanin=6, outputs=20)
    inputs = np.random.default_rng(0).random((batch, 12)) < 0.5
    with only_replay(), mock.patch("pausecomp.engines.replay.lanes.WORTH_A_THREAD", 1):
        assert (pausecomp.compile(circuit).run(inputs) == pausecomp.evaluate(circuit, inputs)).all()


EDITS = {
    "through NumPy": lambda transformer: transformer.embedding.numpy().__setitem__(1, 0),
    "of the data": lambda transformer: setattr(transformer.embedding, "data", transformer.embedding * 0),
    "of a module": lambda transformer: transformer.layers.__setitem__(1, transformer.layers[0]),
    "of where it is read": lambda transformer: transformer.read_at.fill_(1),
    "of an offset": lambda transformer: setattr(transformer.layers[0].heads[0], "offset", 1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_seen(edit):
    model = pausecomp.compile("or:2")
    assert model.run("10").all()
    EDITS[edit](model.transformer)
    assert not model.readout("10")[0].any()


def test_a_small_job_does_not_import_numba():
    job = f"""
import sys, pausecomp
for layout in {LAYOUTS}:
    model = pausecomp.compile("adder:4", layout=layout)
    assert model.run("a=13,b=9", named=True) and pausecomp.check("adder:4", model=model)
assert pausecomp.compile("dyck").run("()").all() and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", job], check=True)


def test_threads_share_a_model():
    inputs = np.random.default_rng(0).random((4, 200, 31)) < 0.5
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for _ in range(5):
            model = pausecomp.compile("majority:31")
            views = [model, model, model.force({"x[0]": 0}), model.force({"x[0]": 1})]
            inputs[2:, :, 0] = [[False], [True]]
            with ThreadPoolExecutor(4) as pool:
                found = list(pool.map(lambda view, rows: view.run(rows)[:, 0], views, inputs))
            assert (np.array(found) == (inputs.sum(2) > 15)).all()
    finally:
        sys.setswitchinterval(interval)


def test_forcing_a_signal_in_wide_needs_no_new_plan():
    model, inputs = pausecomp.compile(DATA / "adder4.bench", layout="wide"), all_inputs(9)[::7]
    model.run(inputs)
    views = [model.force({name: bit}) for name in (model.input_names[0], model.output_names[0]) for bit in (0, 1)]
    with mock.patch.object(states, "network", side_effect=FellBack), only_replay():
        found = [view.run(inputs).tolist() for view in views]
    assert found == [view.run(inputs, "dense").tolist() for view in views] and found[2] != found[3]


@pytest.mark.parametrize("layout", ["wires", "gates", "chain", "wide"])
def test_a_donor_for_whole_tokens_is_replayed(layout):
    model, inputs = pausecomp.compile("mux:2", layout=layout), all_inputs(3)
    for view in (
        model.patch(1, [0, -1], donor=inputs[::-1]),
        model.patch(1, donor=inputs[5]),
        model.patch(0, donor=~inputs),
    ):
        assert_agree(model.transformer, model.tokenize(inputs), view._edits, route=only_replay)
    if layout != "wide":  # which has no addresses to overwrite
        assert engines.route(model.transformer, model.patch(1, -1, value=0)._edits) == "dense"


def test_wide_is_replayed_however_many_inputs_it_gathers(monkeypatch):
    monkeypatch.setattr(pattern, "SPREAD", 0)
    assert engines.route(pausecomp.compile("or:60", layout="wide").transformer) == "replay"


def test_the_signals_of_wide_are_read_without_tracing_the_tokens_that_nothing_reads():
    model = pausecomp.compile("ripple-adder:40", layout="wide")
    with only_replay():
        assert pausecomp.explain("ripple-adder:40", "01" * 40, model)


@pytest.mark.parametrize("layout", ["wires", "wide"])
def test_the_attention_stage_of_one_input_to_a_large_gate(layout):
    model, bits = pausecomp.compile("threshold:20,9", layout=layout), "0110" * 5
    sparse, defined = (model.trace(bits, stage="attention", engine=engine).values for engine in ("sparse", "dense"))
    assert np.array_equal(sparse, defined)
