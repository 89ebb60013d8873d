import warnings

import numpy as np
import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InputError, Notice
from pausecomp.engines import dense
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


def allow_twenty_dense_runs(model, monkeypatch):
    each = dense.seconds_an_input(model.transformer, model.layout.length)
    monkeypatch.setattr("pausecomp.tools.checker.effort.UNREPLAYED_SECONDS", 20.5 * each)


def test_dense_attention_gets_fewer_inputs_unless_they_are_asked_for(monkeypatch):
    allow_twenty_dense_runs(pausecomp.compile("or:6"), monkeypatch)
    counts = [pausecomp.check("or:6", **given).inputs for given in ({"engine": "dense"}, {}, {"samples": 30})]
    assert counts == [20, 64, 30]
    assert pausecomp.check("or:6", engine="dense", samples=64).method == "all"


def test_weights_that_trace_into_no_circuit_get_only_as_many_inputs_as_can_be_run(monkeypatch):
    model = pausecomp.compile("ripple-adder:9", layout="gates", precision="float32")
    assert pausecomp.check("ripple-adder:9", model).inputs == 2**18
    noise = torch.Generator().manual_seed(0)
    for name, weight in model.transformer.layers.named_parameters():
        if "heads" not in name:
            weight.data *= 1 + 1e-5 * torch.randn(weight.shape, generator=noise)
    allow_twenty_dense_runs(model, monkeypatch)
    report = pausecomp.check("ripple-adder:9", model)
    assert (report.passed, report.inputs) == (True, 20)


@pytest.mark.parametrize(
    ("given", "what"), [({}, "checking 4 inputs"), ({"vectors": [("10", "1")] * 3}, "checking 3 vectors")]
)
def test_a_long_check_says_so_before_it_starts(given, what, monkeypatch):
    monkeypatch.setattr("pausecomp.basics.progress.LONG", 0)
    with warnings.catch_warnings(action="error"), pytest.raises(Notice, match=f"{what} may take about"):
        pausecomp.check("or:2", engine="dense", **given)


def test_a_report_is_true_only_if_it_passed():
    reports = [pausecomp.check(source, model=pausecomp.compile("and:4")) for source in ("and:4", "or:4")]
    assert list(map(bool, reports)) == [True, False]


def with_one_wrong_input(width, number):
    """An adder, but for the lowest bit of its sum on one input."""
    builder = pausecomp.CircuitBuilder("adder")
    a, b, carry = builder.inputs("a", width), builder.inputs("b", width), builder.input("cin")
    fault = builder.and_(*(wire if number >> k & 1 else ~wire for k, wire in enumerate([*a, *b, carry])))
    sums = []
    for x, y in zip(a, b, strict=True):
        sums.append(x ^ y ^ carry)
        carry = builder.threshold([x, y, carry], 2)
    builder.outputs("y", [sums[0] ^ fault, *sums[1:], carry])
    return builder.build()


def test_a_fault_on_one_input_of_19_bits_is_found_and_shown_by_port():
    faulty = with_one_wrong_input(9, 300 + (76 << 9))
    report = pausecomp.check(faulty, reference=lambda a, b, cin: {"y": a + b + cin})
    assert (bool(report), report.method, report.failure.where) == (False, "all", "output y[0]")
    assert str(report).endswith("by port  a=300,b=76,cin=0 gives y=377, not y=376")
    assert "a=300,b=76,cin=0" in repr(report)
    other = pausecomp.compile(with_one_wrong_input(9, 2**19 - 1))
    assert pausecomp.check(faulty, other).failure.named_input == "a=300,b=76,cin=0"


@pytest.mark.parametrize(
    "reference",
    [
        lambda a, b: {"y": a + b},
        lambda **ports: sum(ports.values()),
        lambda b, a: {"Y": a + b - 16},
        lambda a, b: {"y": np.int8(a + b) if a else None},
        lambda a, b: {f"y[{k}]": bool(a + b >> k & 1) for k in (range(4) if a % 2 else (3, 2, 1, 0))},
    ],
)
def test_references_that_agree(reference):
    assert pausecomp.check("adder:3", reference=reference).inputs == 64
    assert pausecomp.check(pausecomp.compile("adder:3"), reference=reference, samples=20)


def test_an_open_output_hides_no_other():
    def reference(a, b):
        return {"y[0]": None, "y[1]": 0}

    failure = pausecomp.check("adder:1", reference=reference).failure
    assert (failure.input, failure.expected, failure.actual, failure.where) == ("11", "?0", "01", "output y[1]")


def test_a_wide_reference_gets_the_corners_of_each_bus():
    def reference(a, b):
        return a + b + (a == 2**69 and b == 2**70 - 1)

    assert pausecomp.check("ripple-adder:70", reference=reference).failure.named_input == f"a={2**69},b={2**70 - 1}"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (lambda a: 0, "cannot take the inputs a .* by name"),
        (lambda a, b: None, r"\(a=0,b=0\) gave None"),
        (lambda a, b: {}, "no value for y"),
        (lambda a, b: {"y": None}, "nothing was checked"),
        (lambda a, b: {"y": a + b, "z": 0}, "no port 'z'"),
        (lambda a, b: {"y": a + b + 8}, "y has 3 bits and cannot hold 8"),
        (lambda a, b: {"y": a / 1}, "0.0 is no value for y"),
        ("a + b", "give a function"),
    ],
)
def test_a_reference_that_does_not_fit_is_refused(reference, message):
    with pytest.raises(InputError, match=message):
        pausecomp.check("adder:2", reference=reference)


def test_an_error_in_the_reference_names_its_input():
    with pytest.raises(ZeroDivisionError, match=r"raised by <lambda>\(a=0,b=0\)"):
        pausecomp.check("adder:2", reference=lambda a, b: a // b)


def test_vectors_in_memory():
    failure = pausecomp.check("adder:2", vectors=[({"a": 1, "b": 1}, {"y": 2}), ("a=3,b=1", 5)]).failure
    assert (failure.where, failure.named_expected, failure.named_actual) == (
        "output y[0] (vector number 2)",
        "y=5",
        "y=4",
    )
    assert pausecomp.check("dyck", vectors={"()": True, ")(": False})


@pytest.mark.parametrize(
    ("layout", "site"),
    [
        ("gates", "token {0.token}"),
        ("chain", "token 3, generated in step 2"),
        ("wide", "channel {0.channel} of token 1, after layer {0.layer}"),
    ],
)
def test_the_first_wrong_signal_in_each_layout(layout, site):
    text = "INPUT(a)\nINPUT(b)\nOUTPUT(y)\nu = OR(a, b)\nv = AND(u, a)\ny = XOR(v, b)"
    model = pausecomp.compile(pausecomp.parse(text.replace("AND", "NOR")), layout=layout, keep_all=True)
    failure = pausecomp.check(pausecomp.parse(text), model).failure
    assert failure.where == f"signal v ({site.format(model.locate('v'))}) is 1, not 0"
