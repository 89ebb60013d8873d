import itertools
import random
import re

import pytest
import torch

import pausecomp
from circuits import CircuitBuilder, evaluate_signals
from pausecomp.basics.errors import InputError, Notice
from tests.pausecomp.tools.explainer.pages import invert_gate, page_data
from tests.support import cli
from tests.support.circuits import by_definition, random_circuit
from tests.support.paths import DATA

ADDER, INPUT = DATA / "adder4.bench", "101101101"


def gate_value(label, total, weight):
    """What a gate in the picture gives when its true inputs weigh `total` out of `weight`."""
    if label in "01":
        return label == "1"
    if label[0] in "≥<":
        return (total >= int(label[1:])) == (label[0] == "≥")
    return (total >= (weight if label.endswith("AND") else 1)) != label.startswith("N")


@pytest.mark.parametrize("seed", range(12))
def test_the_table_and_the_picture_are_the_circuit(seed):
    circuit, row = random_circuit(seed), random.Random(seed).choices([0, 1], k=5)
    options = {"precision": ["auto", "float32", "constant"][seed % 3], "keep_all": seed % 4 == 0}
    explanation = pausecomp.explain(circuit, row, **options)
    assert explanation.disagreement is None and explanation.actual == explanation.expected
    assert [explanation.actual[name] for name in circuit.output_names] == by_definition(circuit, row)

    data, values = page_data(explanation), list(row)
    for number, node in enumerate(data["nodes"][5:], start=5):
        wires = [edge for edge in data["edges"] if edge["to"] == number]
        total = sum(edge["weight"] for edge in wires if values[edge["from"]] != edge["negated"])
        values.append(gate_value(node["gate"], total, sum(edge["weight"] for edge in wires)))
    drawn = {
        name: value != node["flipped"]
        for node, value in zip(data["nodes"], values, strict=True)
        for name in node["outputs"]
    }
    assert [drawn[name] for name in circuit.output_names] == by_definition(circuit, row)
    for a, b in itertools.combinations(data["nodes"], 2):
        assert a["column"] != b["column"] or abs(a["place"] - b["place"]) > 0.98


def test_actual_values_come_from_the_weights(tmp_path):
    invert_gate(pausecomp.compile(ADDER), "carry1").save(tmp_path / "damaged.safetensors")
    status, out, _ = cli.pausecomp("explain", ADDER, INPUT, "--model", tmp_path / "damaged.safetensors")
    assert status == 0 and re.search(r"carry1 +or +\d+ +8 +1 +0  <- first disagreement", out)
    forced = by_definition(pausecomp.read(ADDER), list(map(int, INPUT)), {"carry1": 0})
    assert f"actual    {''.join(str(int(bit)) for bit in forced)}\nfirst disagreement: signal carry1" in out

    status, out, _ = cli.pausecomp("explain", tmp_path / "damaged.safetensors", INPUT, "-o", tmp_path / "page.html")
    assert status == 0 and "expected" not in out and re.search(r"(?m)^carry1 +\d+ +8 +0$", out)
    assert (tmp_path / "page.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_a_damaged_readout_too_few_loops_and_too_few_bits():
    model = pausecomp.compile(ADDER)
    model.transformer.readout.weight.zero_()
    assert pausecomp.explain(ADDER, INPUT, model).disagreement.startswith("output sum[2] ")
    model = pausecomp.compile(ADDER)
    model.transformer.repeats = 5
    short = pausecomp.explain(ADDER, INPUT, model)
    assert "sum[1]" in short.disagreement and "still pending" in short.disagreement and "actual    0????" in str(short)
    assert len(page_data(short)["frames"]) == 11
    with pytest.warns(Notice):
        coarse = pausecomp.explain("majority:31", "1" * 15 + "0" * 16, precision="fixed:2.1", allow_inexact=True)
    assert coarse.disagreement.endswith("is 1, not 0") and page_data(coarse)


def test_an_inexact_gate_is_labelled_by_what_it_does():
    options = {"lowering": "plain", "precision": "fixed:2.1", "allow_inexact": True}
    with pytest.warns(Notice):
        model = pausecomp.compile("majority:9", **options)
    assert model.run(["0" * 9, "0" * 8 + "1"]).tolist() == [[False], [True]]
    explanation = pausecomp.explain("majority:9", "0" * 8 + "1", model)
    assert page_data(explanation)["nodes"][-1]["gate"] == "OR"
    assert not explanation and pausecomp.explain("majority:9", "0" * 9, model)


def test_trained_and_forced_models():
    model = pausecomp.compile("equal:2", precision="float32")
    forced = pausecomp.explain("equal:2", "0101", model.force({"a[0]": 1}))
    assert forced.disagreement == "signal a[0] (token 0, layer 0) is 1, not 0"
    torch.manual_seed(0)
    with torch.no_grad():
        for tensor in model.parameters():
            tensor += 0.3 * torch.randn_like(tensor)
    data = page_data(pausecomp.explain(model, "0101"))
    assert len(data["patterns"]) == 1 + model.transformer.depth


def test_a_cone_holds_what_its_signal_depends_on():
    explanation = pausecomp.explain(ADDER, INPUT, signal="carry1")
    assert set(explanation.actual) == {"a[0]", "b[0]", "cin", "differ0", "both0", "passed0", "carry1"}
    assert set(pausecomp.explain(ADDER, INPUT, signal="differ0/9").actual) == {"a[0]", "b[0]"}
    with pytest.raises(InputError, match="did you mean carry"):
        pausecomp.explain(ADDER, INPUT, signal="carry")


@pytest.mark.parametrize("source", ["ripple-adder:90", "majority:4001"])
def test_a_large_circuit_is_shown_in_part(source):
    circuit = pausecomp.read(source)
    row = random.Random(0).choices([0, 1], k=circuit.num_inputs)
    assert "--signal" in str(pausecomp.explain(circuit, row))
    last = circuit.output_names[-1]
    explanation = pausecomp.explain(circuit, row, signal=last)
    data = page_data(explanation)
    assert len(data["tokens"]) < 700 and len(data["frames"]) < 330 and "nearest part" in data["notes"][-1]
    assert explanation.actual[last] == by_definition(circuit, row)[-1]


def test_in_a_large_circuit_the_cone_is_that_of_the_first_disagreement():
    builder = CircuitBuilder("chain")
    carry, enable = builder.inputs("x", 2)
    for level in range(400):
        carry = builder.nand(carry, enable, name=f"g{level}")
    builder.outputs("y", [carry])
    circuit = builder.build()
    explanation = pausecomp.explain(circuit, "11", invert_gate(pausecomp.compile(circuit), "g20"))
    assert "cone of g20" in str(explanation)
    assert explanation.actual["g20"] != evaluate_signals(circuit, [[True, True]])[0, circuit.names.index("g20")]


def test_names_do_not_steer_the_terminal():
    builder = CircuitBuilder("\x1b[2J")
    builder.outputs("y", [builder.and_(*builder.inputs("x", 2), name="\x1b[31m")])
    text = str(pausecomp.explain(builder.build(), "11", signal="\x1b[31m"))
    assert "\x1b" not in text and r"\x1b[31m" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("or:3", "exactly one INPUT"),
        ("or:3 101 111", "exactly one INPUT"),
        ("or:3 10", "3"),
        ("or:4 1010 --model or.safetensors", "4 inputs"),
        ("dyck () --model or.safetensors", "that of a circuit"),
        ("or.safetensors 101 --model or.safetensors", "two models"),
        ("or:3 101 --model or.safetensors --keep-all", "already compiled"),
        ("or:3 101 --model or.safetensors -o or.safetensors", "would be lost"),
    ],
)
def test_bad_requests(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pausecomp.compile("or:3").save("or.safetensors")
    status, out, err = cli.pausecomp(f"explain {arguments}")
    assert (status, out) == (2, "") and message in err
