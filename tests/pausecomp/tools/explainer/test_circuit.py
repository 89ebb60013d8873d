import itertools
import random
import re
from dataclasses import replace

import pytest
import torch

import pausecomp
from circuits import CircuitBuilder, evaluate_signals
from pausecomp.basics.errors import InputError, Notice
from tests.pausecomp.tools.explainer.pages import LAYOUTS, drawn_values, invert_gate, page_data
from tests.support import cli
from tests.support.circuits import by_definition, random_circuit
from tests.support.paths import DATA

ADDER, INPUT = DATA / "adder4.bench", "101101101"


def outputs_of(data, values):
    by_port = {node["port"]: value for node, value in zip(data["nodes"], values, strict=True) if "port" in node}
    return [by_port[port] for port in range(len(by_port))]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_the_table_and_the_picture_are_the_circuit(seed, layout):
    circuit, row = random_circuit(seed), random.Random(seed).choices([0, 1], k=5)
    options = {"precision": ["auto", "float32", "constant"][seed], "keep_all": seed == 0}
    explanation = pausecomp.explain(circuit, row, layout=layout, lut=3 if seed == 2 else None, **options)
    assert explanation and explanation.actual == explanation.expected
    assert [explanation.actual[name] for name in circuit.output_names] == by_definition(circuit, row)

    data = page_data(explanation)
    for other in itertools.product([0, 1], repeat=5):
        assert outputs_of(data, drawn_values(data, other)) == by_definition(circuit, list(other))
    for node, value in zip(data["nodes"], drawn_values(data, row), strict=True):
        if node["kind"] == "gate" and node["reads"] and node["due"] < len(data["steps"]):
            assert node["history"] == [[node["due"], value]]
        assert {bit for _, bit in node["history"]} <= {value}
    for a, b in itertools.combinations(data["nodes"], 2):
        assert a["column"] != b["column"] or abs(a["place"] - b["place"]) > 0.98


@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize("layout", ["wires", "wide"])
def test_a_large_threshold_is_drawn_with_its_weights(layout, precision):
    builder, weights = CircuitBuilder("votes"), [3, -2, 1, 5, -1, 2, 2, 1, -4, 1]
    builder.outputs("y", [builder.threshold(builder.inputs("x", 10), 4, weights=weights)])
    circuit = builder.build()
    data = page_data(pausecomp.explain(circuit, "0" * 10, layout=layout, precision=precision))
    assert len(data["nodes"]) == 12
    for row in itertools.product([0, 1], repeat=10):
        assert drawn_values(data, row)[-1] == (sum(w * bit for w, bit in zip(weights, row, strict=True)) >= 4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_forced_signal_is_the_first_disagreement_in_every_layout(layout):
    model = pausecomp.compile(ADDER, layout=layout, keep_all=True)
    explanation = pausecomp.explain(ADDER, INPUT, model.force({"carry1": 0}))
    place = model.locate("carry1")
    when = f"step {place.token - 8}" if layout == "chain" else f"layer {place.layer}"
    assert explanation.disagreement == f"signal carry1 (token {place.token}, {when}) is 0, not 1"
    outputs = [explanation.actual[name] for name in model.output_names]
    assert outputs == by_definition(pausecomp.read(ADDER), list(map(int, INPUT)), {"carry1": 0})
    data = page_data(explanation)
    assert [(node["name"], node["gate"]) for node in data["nodes"] if node.get("strays")] == [("carry1", "OR?")]
    assert data["warnings"] == ["This run is patched or forced."]


def test_a_damaged_table_is_drawn_as_it_is():
    model = pausecomp.compile("and:2", layout="gates", lut=2)
    with torch.no_grad():
        model.transformer.positions[2, model.transformer.channels.index("table[0]")] = model.transformer.arithmetic.one
    data = page_data(pausecomp.explain("and:2", "00", model))
    assert data["nodes"][2]["gate"] == "XNOR" and "not the compiled ones" in data["warnings"][0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_circuit_without_inputs_or_gates(layout):
    constant, wire = CircuitBuilder("constant"), CircuitBuilder("wire")
    constant.outputs("y", [constant.constant(True), constant.constant(False)])
    (x,) = wire.inputs("x", 1)
    wire.outputs("y", [x, wire.not_(x)])
    for builder, given in [(constant, ""), (wire, "1")]:
        data = page_data(pausecomp.explain(builder.build(), given, layout=layout))
        assert outputs_of(data, drawn_values(data, [1])) == [True, False]


def test_an_optimised_model_s_gates_are_not_compared_by_their_numbers():
    def circuit(order):
        builder = CircuitBuilder("pairs")
        inputs = builder.inputs("x", 4)
        builder.outputs("y", [builder.or_(*(builder.and_(*inputs[k : k + 2]) for k in order))])
        return builder.build()

    model = pausecomp.compile(circuit([2, 0]))
    model.making = replace(model.making, optimize="size")
    explanation = pausecomp.explain(circuit([0, 2]), "1100", model)
    assert explanation and "--optimize rewrote" in str(explanation)


def test_ports_are_paired_by_name():
    model = pausecomp.compile(pausecomp.parse("INPUT(a)\nINPUT(b)\nOUTPUT(y)\nn = NOT(b)\ny = AND(a, n)"))
    source = pausecomp.parse("INPUT(b)\nINPUT(a)\nOUTPUT(y)\nn = NOT(b)\ny = AND(a, n)")
    explanation = pausecomp.explain(source, "01", model)
    assert explanation and explanation.actual == {"a": 1, "b": 0, "n": 1, "y": 1}


def test_the_page_gives_ports_by_value():
    data = page_data(pausecomp.explain(DATA / "multiplier2.blif", "1101"))
    assert data["results"] == [["input", "a=3, b=2"], ["expected", "p=6"], ["actual", "p=6"]]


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
    assert pausecomp.explain(ADDER, INPUT, model).disagreement.startswith("output sum[2] (token 80, layer 20)")
    model = pausecomp.compile(ADDER)
    model.transformer.repeats = 5
    short = pausecomp.explain(ADDER, INPUT, model)
    assert "sum[1]" in short.disagreement and "still pending" in short.disagreement and "actual    0????" in str(short)
    assert len(page_data(short)["steps"]) == 11
    with pytest.warns(Notice):
        coarse = pausecomp.explain("majority:31", "1" * 15 + "0" * 16, precision="fixed:2.1", allow_inexact=True)
    assert coarse.disagreement.endswith("is 1, not 0") and page_data(coarse)


@pytest.mark.parametrize("readings", [1_000_000, 1])
@pytest.mark.parametrize("layout", ["wires", "gates"])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_disagreement_names_the_first_layer_that_is_wrong(seed, layout, readings, monkeypatch):
    monkeypatch.setattr("pausecomp.tools.explainer.run.READINGS_A_RUN", readings)
    model = pausecomp.compile(ADDER, layout=layout, lut=2 if layout == "gates" else None, keep_all=True)
    layer = model.transformer.depth - seed
    spoiled = model.patch(layer, model.locate("b[1]").token, "value", value=0)
    explanation = pausecomp.explain(ADDER, INPUT, spoiled)
    assert explanation.disagreement == f"signal b[1] (token 5, layer {layer}) is 0, not 1"
    assert f"<- first disagreement, after layer {layer}" in str(explanation)


def test_an_input_that_a_damaged_layer_spoils_is_named_with_the_layer_at_which_it_flips():
    model = pausecomp.compile(ADDER, precision="float32")
    value = model.transformer.channels.index("value")
    with torch.no_grad():
        model.transformer.each_layer()[0].output.bias[value] -= 0.75
    explanation = pausecomp.explain(ADDER, INPUT, model)
    name, layer = re.match(r"signal (\S+) \(token \d+, layer (\d+)\)", explanation.disagreement).groups()
    trace = model.trace([INPUT], engine="dense")

    def wrong_after(layer):
        places = {name: place for name in explanation.expected if (place := model.locate(name)).layer <= layer}
        bits = {name: (trace[layer, at.token, "value"][0] > 0.5) ^ (at.polarity < 0) for name, at in places.items()}
        return [name for name, bit in bits.items() if bit != explanation.expected[name]]

    assert name == "a[0]" and name in wrong_after(int(layer)) and not any(map(wrong_after, range(int(layer))))


def test_a_signal_that_is_wrong_for_a_while_is_the_first_disagreement():
    model = pausecomp.compile(ADDER)
    explanation = pausecomp.explain(ADDER, "a=15,b=0,cin=1", model.patch(8, 35, "value", value=0))
    assert explanation.disagreement == "signal carry1 (token 35, layer 8) is 0, not 1"
    assert explanation.actual["carry1"] == 1 and explanation.actual["cout"] == 0
    assert page_data(explanation)["faultStep"] == 8


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_model_on_another_device_is_explained_and_stays_there(layout, other_device):
    model = pausecomp.compile("and:2", layout=layout)
    expected = pausecomp.explain("and:2", "11", model).html()
    assert pausecomp.explain("and:2", "11", model.to(other_device)).html() == expected
    assert model.transformer.embedding.device.type == other_device


@pytest.fixture(scope="module")
def other_device():
    """Torch's lazy tensors need no hardware, and refuse `numpy()` as those on a GPU do."""
    pytest.importorskip("torch._lazy.ts_backend").init()
    return "lazy"


def test_an_inexact_gate_is_labelled_by_what_it_does():
    options = {"lowering": "plain", "precision": "fixed:2.1", "allow_inexact": True}
    with pytest.warns(Notice):
        model = pausecomp.compile("majority:9", **options)
    assert model.run(["0" * 9, "0" * 8 + "1"]).tolist() == [[False], [True]]
    explanation = pausecomp.explain("majority:9", "0" * 8 + "1", model)
    data = page_data(explanation)
    assert data["nodes"][9]["gate"] == "OR" and "not exact in fixed:2.1" in data["warnings"][0]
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


def test_weights_that_have_diverged_still_get_a_page():
    model = pausecomp.compile("and:2", precision="float32")
    with torch.no_grad():
        model.transformer.positions *= 1e30
    assert "not the compiled ones" in page_data(pausecomp.explain("and:2", "11", model))["warnings"][0]


def test_wide_is_drawn_by_the_layer_that_computes_each_gate():
    builder = CircuitBuilder("late")
    inputs = builder.inputs("x", 4)
    total = inputs[0]
    for pair in itertools.combinations(inputs, 2):  # the products are narrower if each is made when it is needed
        total = builder.nor(total, builder.and_(*pair))
    builder.outputs("y", [total])
    model = pausecomp.compile(builder.build(), layout="wide")
    data, places = page_data(pausecomp.explain(model, "1011")), model.graph().nodes
    gates = [node for node in data["nodes"] if node["kind"] == "gate"]
    assert [data["levels"][node["column"]] for node in gates] == [places[node["name"]]["layer"] for node in gates]
    assert any(places[node["name"]]["layer"] > node["level"] + 1 for node in gates)


def test_a_cone_holds_what_its_signal_depends_on():
    explanation = pausecomp.explain(ADDER, INPUT, signal="carry1")
    assert set(explanation.actual) == {"a[0]", "b[0]", "cin", "differ0", "both0", "passed0", "carry1"}
    assert set(pausecomp.explain(ADDER, INPUT, signal="differ0/9").actual) == {"a[0]", "b[0]"}
    with pytest.raises(InputError, match="did you mean carry"):
        pausecomp.explain(ADDER, INPUT, signal="carry")


@pytest.mark.parametrize(
    ("source", "layout"), [("ripple-adder:90", "wires"), ("ripple-adder:90", "wide"), ("majority:6001", "wires")]
)
def test_a_large_circuit_opens_on_the_nearest_part_of_its_deepest_output(source, layout):
    circuit = pausecomp.read(source)
    row = random.Random(0).choices([0, 1], k=circuit.num_inputs)
    explanation = pausecomp.explain(circuit, row, layout=layout)
    data = page_data(explanation)
    assert "--signal" in str(explanation) and "nearest part" in data["notes"][-1] and len(explanation.actual) < 400
    assert all(data["nodes"][wire[0]]["column"] < node["column"] for node in data["nodes"] for wire in node["reads"])
    assert 100 < len(data["nodes"]) < 1300 and len(data["steps"]) < 330
    (tip,) = (node for node in data["nodes"] if node["kind"] == "output")
    assert tip["name"] in circuit.output_names[-2:]
    assert tip["history"][-1][1] == by_definition(circuit, row)[circuit.output_names.index(tip["name"])]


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
