import itertools
import json
import random

import numpy as np
import pytest

from bench import mutations
from circuits import CircuitBuilder
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.options import LAYOUTS
from pausecomp.cli import main
from pausecomp.compiler import compile
from pausecomp.equivalence import deadline, driver, local
from pausecomp.sources import evaluate, parse, read
from pausecomp.tools.prover import models, prove
from tests.support.circuits import random_circuit
from tests.support.paths import shared


@pytest.mark.parametrize("precision", ["log", "constant"])
@pytest.mark.parametrize("name", ["majority:1001", "parity:256"])
def test_wide_gates_are_proved(name, precision):
    assert prove(name, precision=precision).verdict == "proved"


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@pytest.mark.parametrize("name", ["majority:101", "parity:256"])
def test_wide_gates_are_proved_in_the_other_layouts(name, layout):
    assert prove(name, layout=layout).verdict == "proved"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", shared("corpus/iscas85/c880.bench", "corpus/mcnc/in4.pla"))
def test_corpus_is_proved(path, layout):
    assert prove(path, layout=layout).verdict == "proved"


@pytest.mark.parametrize("path", shared("corpus/iscas85/c432.bench", "corpus/iscas85/c7552.bench"))
def test_addresses_of_one_digit_are_proved(path):
    assert prove(path, layout="gates", radix=1024).verdict == "proved"


@pytest.mark.parametrize("name", ["popcount:23", "sum:8", "mod:40"])
def test_thresholds_of_the_steps_of_one_sum_need_no_sweep(monkeypatch, name):
    monkeypatch.setattr(driver, "sweep", lambda *_: pytest.fail("matching left an output"))
    assert prove(name, precision="constant").verdict == "proved"


@pytest.mark.parametrize("seed", range(12))
def test_random_circuits_are_proved(seed):
    options = [{}, {"precision": "constant"}, {"precision": "log", "keep_all": True}][seed % 3]
    assert prove(random_circuit(seed, inputs=30, gates=20, fanin=12), **options).verdict == "proved"


@pytest.mark.parametrize("seed", range(16))
def test_random_circuits_are_proved_through_tables(seed):
    options = {"layout": LAYOUTS[seed % 4], "lut": 2 + seed % 5, "keep_all": seed % 3 == 0}
    assert prove(random_circuit(seed, inputs=30, gates=12, fanin=8), **options).verdict == "proved"


@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_a_model_that_differs_on_one_input_of_64_bits_is_refuted_with_it(layout):
    needle = "".join(np.random.default_rng(5).choice(["0", "1"], 64))

    def build(planted):
        builder = CircuitBuilder()
        wires = builder.inputs("x", 64)
        result = builder.threshold(wires, 30) ^ builder.xor(*wires[::3])
        found = builder.and_(*(wire if bit == "1" else ~wire for wire, bit in zip(wires, needle, strict=True)))
        builder.output("y", result ^ found if planted else result)
        return builder.build()

    proof = prove(build(False), compile(build(True), layout=layout))
    assert (proof.verdict, proof.counterexample) == ("different", needle)


@pytest.mark.parametrize(("name", "precision"), [("majority:31", "fixed:2.1"), ("or:4", "fixed:3.1")])
def test_a_model_forced_into_too_few_bits_is_refuted(name, precision):
    with pytest.warns(Notice):
        model = compile(name, precision=precision, lowering="plain", allow_inexact=True)
    proof = prove(name, model)
    values, pending = model.readout(proof.counterexample, "dense")
    assert proof.verdict == "different" and (pending | (values != evaluate(name, proof.counterexample))).any()


def test_a_pending_output_is_a_difference():
    model = compile("ripple-adder:8")
    model.transformer.repeats -= 1
    proof = prove("ripple-adder:8", model)
    assert proof.verdict == "different" and "still pending" in proof.reason


def test_changed_weights_are_tried_before_their_circuit_is_extracted(monkeypatch):
    model = compile("adder:3", layout="gates")
    model.transformer.readout.bias.data[0] = 7
    monkeypatch.setattr(models, "extract", None)
    assert prove("adder:3", model).verdict == "different"


def test_a_float_model_is_refuted_or_undecided_but_never_proved():
    model = compile("majority:5", precision="float32")
    proof = prove("majority:5", model)
    assert proof.verdict == "undecided" and "on the 32 inputs tried" in proof.reason
    proof = prove("threshold:5,2", model)
    assert proof.verdict == "different" and proof.counterexample.count("1") == 2


def test_a_forced_view_is_not_proved_from_the_weights_under_it():
    with pytest.raises(InputError, match="forced view"):
        prove("and:3", compile("and:3").force({"x[1]": 1}))


def test_a_model_too_large_to_simulate_is_undecided():
    model = compile("array-multiplier:16")
    transformer = model.transformer
    transformer.layers[0].heads[0].query[0, transformer.channels.index("value")] = 1  # only dense attention can run it
    proof = prove("array-multiplier:16", model, time_limit=1)
    assert proof.verdict == "undecided" and "too large to simulate" in proof.reason


def test_a_model_is_matched_by_the_names_of_its_ports():
    model = compile(parse("~b & a"))
    assert model.input_names == ("b", "a")
    assert prove(parse("a & ~b"), model).ports == "by name"
    assert prove(parse("a & ~b"), model).verdict == "proved"
    assert prove(parse("a & b & ~b"), model).counterexample == "10"


def test_a_difference_that_the_model_does_not_show_is_not_reported(monkeypatch):
    monkeypatch.setattr(models, "extract", lambda _, numbered: read("or:3"))
    proof = prove("and:3")
    assert (proof.verdict, proof.counterexample) == ("undecided", None) and "fault in pausecomp" in proof.reason


def test_options_cannot_change_a_given_model():
    with pytest.raises(InputError, match="already compiled"):
        prove("and:3", compile("and:3"), precision="log")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_verdict_on_a_changed_model_contradicts_dense_execution(layout):
    counts = mutations.study(layout, changes=5, seed=0)
    every = counts["nonzero"] + counts["zero"]
    assert not mutations.fails(counts)
    assert every["refuted"] == every["function altered"] > 2 and every["proved"] > 2


def heavy_gate():
    rng, builder = random.Random(0), CircuitBuilder()
    weights = [rng.randint(1, 2**15) for _ in range(24)]
    builder.output("y", builder.threshold(builder.inputs("x", 24), sum(weights) // 2, weights=weights))
    return builder.build()


def test_the_comparison_after_the_adders_of_large_weights_needs_no_diagram(monkeypatch):
    monkeypatch.setattr(local, "satisfying_input", lambda *_: pytest.fail("SAT gave up"))
    assert prove(heavy_gate(), precision="constant")


@pytest.mark.parametrize("looks", [2, 9, 30, 60])
def test_the_time_limit_stops_extraction_and_leaves_the_model_sound(monkeypatch, looks):
    source = heavy_gate()
    model = compile(source)
    with monkeypatch.context() as patch:
        patch.setattr(deadline, "clock", itertools.count().__next__)  # a second a look
        patch.setattr(models, "find_difference", lambda *_: pytest.fail("extraction ran to its end"))
        proof = prove(source, model, time_limit=looks)
    assert proof.verdict == "undecided" and "raise --time-limit" in proof.reason
    assert prove(source, model)


def test_the_command_has_three_exit_statuses(tmp_path, capsys):
    path = str(tmp_path / "and.safetensors")
    compile("and:20").save(path)
    assert main(["prove", "and:20", "--model", path]) == 0
    assert capsys.readouterr().out == "proved: the model equals and:20 on all 2^20 inputs\nports matched: by name\n"
    assert main(["prove", "threshold:20,19", "--model", path, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["counterexample"].count("0") == 1
    assert main(["prove", "--expr", "a ^ b", "--precision", "float32"]) == 3
    assert capsys.readouterr().out.startswith("undecided: ")
