import numpy as np
import pytest

import pausecomp
from pausecomp.basics.errors import InputError
from pausecomp.sources.sampling import boundary_pairs, every_input, random_inputs, sample_inputs
from tests.support.paths import DATA

DYCK = (DATA / "dyck1_lm.crasp").read_text(encoding="utf-8")


def test_few_inputs_are_all_tried_and_many_are_sampled():
    few, many = pausecomp.check("adder:3"), pausecomp.check("adder:20", samples=300, seed=5)
    assert (few.passed, few.method, few.inputs) == (True, "all", 64)
    assert (many.passed, many.method, many.inputs) == (True, "sampled", 300)


@pytest.mark.parametrize(
    ("source", "neighbour"),
    [("threshold:400,37", "threshold:400,38"), ("and:300", "threshold:300,299"), ("or:300", "threshold:300,2")],
)
def test_samples_reach_the_boundary(source, neighbour):
    report = pausecomp.check(source, pausecomp.compile(neighbour), samples=64)
    assert pausecomp.evaluate(source, report.failure.input) != pausecomp.evaluate(neighbour, report.failure.input)


def test_boundary_pairs_are_one_bit_apart():
    circuit, rng = pausecomp.read("compare:30"), np.random.default_rng(0)
    low, high = boundary_pairs(circuit, random_inputs(60, 100, rng), 20, rng)
    assert (low != high).sum(1).tolist() == [1] * 20
    assert pausecomp.evaluate(circuit, high).all()
    assert not pausecomp.evaluate(circuit, low).any()


def test_a_damaged_entry_is_traced_to_its_gate():
    circuit = pausecomp.parse("INPUT(a)\nINPUT(b)\nOUTPUT(y)\nu = OR(a, b)\nv = AND(u, a)\ny = OR(v, b)")
    model = pausecomp.compile(circuit)
    arg = model.graph().edges["a", "v"]["token"]
    model.transformer.positions.data[arg, model.transformer.channels.index("plain")] = 2
    failure = pausecomp.check(circuit, model).failure
    assert (failure.input, failure.expected, failure.actual) == ("10", "1", "0")
    assert failure.where == f"signal v (token {model.locate('v').token}) is 0, not 1"


def test_a_pending_output_is_a_difference():
    model = pausecomp.compile("equal:2")
    model.transformer.repeats = 1
    assert pausecomp.check("equal:2", model).failure.actual == "?"


def test_programs_get_accepted_and_rejected_words():
    report = pausecomp.check(pausecomp.parse(DYCK), samples=100)
    assert report.passed
    assert report.accepted > 30 < report.rejected


def test_a_fault_beyond_all_short_words_is_found_with_its_line():
    right, wrong = (pausecomp.parse(f'alphabet: a b\nmany := #["a"] > {n}\nout := many & "b"') for n in (30, 31))
    failure = pausecomp.check(right, pausecomp.compile(wrong, keep_all=True), samples=10).failure
    assert failure.input.count("a") == 31
    assert failure.where.startswith("line many at position")


def test_a_language_models_next_symbols_are_checked():
    model = pausecomp.compile("dyck:depth=2")
    model.transformer.readout.weight.data[[1, 2]] = model.transformer.readout.weight.data[[2, 1]]
    model.transformer.readout.bias.data[[1, 2]] = model.transformer.readout.bias.data[[2, 1]]
    assert pausecomp.check("dyck:depth=2", model, samples=10).failure.where == "the symbols allowed next"


def test_one_of_several_programs_in_a_model():
    sources = [DATA / "contains_aa.crasp", "blocks:2"]
    model = pausecomp.compile(sources)
    assert all(pausecomp.check(source, model, samples=40).passed for source in sources)


@pytest.mark.parametrize(
    ("source", "other", "message"),
    [("or:2", "or:3", "2 inputs"), ("or:2", "dyck", "that of a program"), ("blocks:2", "dyck", "no symbol 'a'")],
)
def test_a_model_of_something_else_is_refused(source, other, message):
    with pytest.raises(InputError, match=message):
        pausecomp.check(source, pausecomp.compile(other))


def test_ports_are_matched_as_prove_matches_them():
    gates = "n = NOT(b)\ny = AND(a, n)\nz = OR(a, n)\n"
    model = pausecomp.compile(pausecomp.parse(f"INPUT(a)\nINPUT(b)\nOUTPUT(y)\nOUTPUT(z)\n{gates}"))
    reordered = f"INPUT(b)\nINPUT(a)\nOUTPUT(z)\nOUTPUT(y)\n{gates}"
    for text, equal in ((reordered, True), (reordered.replace("OR(a, n)", "OR(a, b)"), False)):
        with pytest.warns(UserWarning, match="matched by name"):
            assert pausecomp.check(pausecomp.parse(text), model).passed == equal
        assert bool(pausecomp.prove(pausecomp.parse(text), model)) == equal


def test_a_model_that_needs_dense_attention_is_found_out_on_its_first_inputs():
    model = pausecomp.compile("or:30")
    head = model.transformer.layers[0].heads[0]
    head.query.data[0, model.transformer.channels.index("value")] = 1
    head.value.data[model.transformer.channels.index("got_value")] = 0
    report = pausecomp.check("or:30", model)
    assert not report.passed
    assert report.inputs < 100


def test_many_samples_are_drawn_in_blocks():
    inputs = sample_inputs(pausecomp.read("or:40"), 70_000, seed=0)
    assert inputs[:2].sum(1).tolist() == [0, 40]
    assert 0.4 < inputs[65_536:].mean() < 0.6


def test_all_inputs_are_listed_in_counting_order():
    assert every_input(17)[65_535:65_538].tolist() == [[c == "1" for c in f"{n:017b}"] for n in range(65_535, 65_538)]
    assert every_input(0).shape == (1, 0)


def test_dense_attention_gets_fewer_inputs_unless_they_are_asked_for(monkeypatch):
    monkeypatch.setattr("pausecomp.tools.checker.circuit.DENSE_SCORES", 20 * 13 * 14)  # or:6 has 13 tokens and 2 layers
    counts = [pausecomp.check("or:6", **given).inputs for given in ({"engine": "dense"}, {}, {"samples": 30})]
    assert counts == [20, 64, 30]
    assert pausecomp.check("or:6", engine="dense", samples=64).method == "all"


def test_a_report_is_true_only_if_it_passed():
    reports = [pausecomp.check(source, model=pausecomp.compile("and:4")) for source in ("and:4", "or:4")]
    assert list(map(bool, reports)) == [True, False]
