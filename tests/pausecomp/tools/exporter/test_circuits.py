import warnings

import numpy as np
import pytest
import torch

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice
from pausecomp.basics.options import LAYOUTS
from pausecomp.compiler import build
from pausecomp.tools.exporter.circuit import ARCHITECTURES
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support import cli
from tests.support.circuits import all_inputs, by_definition, random_circuit
from tests.support.paths import DATA, shared, vectors

pytest.importorskip("transformers")


def assert_matches(circuit, rows, folder, **options):
    done = pausecomp.export(circuit, folder, **options)
    assert Stock(folder).outputs(rows) == [by_definition(circuit, row) for row in rows]
    return done


@pytest.mark.parametrize("seed", range(3))
def test_random_circuits(seed, tmp_path):
    precision = ["auto", "float64"][seed % 2]
    assert_matches(random_circuit(seed), all_inputs(5), tmp_path, precision=precision, keep_all=seed == 2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", shared("corpus/iscas85/c432.bench"))
def test_iscas(path, layout, tmp_path):
    pausecomp.export(path, tmp_path, layout=layout)
    inputs, outputs = zip(*vectors(path)[-2:], strict=True)
    assert Stock(tmp_path).outputs(inputs) == [list(map(int, output)) for output in outputs]


def test_majority_at_its_threshold(tmp_path):
    assert pausecomp.export("majority:301", tmp_path).precision == "float32"
    rng, ones = np.random.default_rng(0), [0, 149, 150, 150, 151, 151, 152, 301]
    assert Stock(tmp_path).outputs([rng.permutation(301) < k for k in ones]) == [[k > 150] for k in ones]


def greater(bits):
    """A comparison as one threshold, and inputs beside its boundary."""
    builder, weights = CircuitBuilder("greater"), [1 << place for place in range(bits)]
    wires = [*builder.inputs("a", bits), *builder.inputs("b", bits)]
    builder.outputs("y", [builder.threshold(wires, 1, weights=weights + [-weight for weight in weights])])
    pairs = [(a, a + step) for a in (1, 2 ** (bits - 1), 2**bits - 2) for step in (-1, 0, 1)]
    return builder.build(), [[number >> place & 1 for number in pair for place in range(bits)] for pair in pairs]


@pytest.mark.parametrize(
    ("layout", "bits", "precision"), [("wires", 4, "float32"), ("wires", 37, "float64"), ("wide", 26, "float64")]
)
def test_weighted_thresholds_get_the_precision_that_they_need(bits, precision, layout, tmp_path):
    assert assert_matches(*greater(bits), tmp_path, layout=layout).precision == precision


def test_weights_beyond_the_floats_are_refused_with_a_remedy_that_works(tmp_path):
    with pytest.raises(InexactError, match=r"float64 is not exact: gate y\[0\] must tell .*; use --lowering fit"):
        pausecomp.export(greater(42)[0], tmp_path)
    with pytest.raises(InexactError, match=r"float32 is not exact: .*; use --precision float64"):
        pausecomp.export(greater(20)[0], tmp_path, precision="float32")


def test_a_type_in_which_it_is_wrong_is_named_everywhere(tmp_path):
    circuit, rows = pausecomp.read("array-multiplier:6"), all_inputs(12)[::501]
    out = cli.pausecomp("export array-multiplier:6 --layout chain --radix 200 -o", tmp_path).out
    stock = Stock(tmp_path, dtype=torch.bfloat16)
    assert stock.outputs(rows) != [by_definition(circuit, row) for row in rows]
    assert (stock.about["right_in"]["float32"], stock.about["right_in"]["bfloat16"]) == (True, False)
    assert "wrong in bfloat16" in out and "wrong in bfloat16" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_chain_of_40_levels(tmp_path):
    builder = CircuitBuilder("chain")
    carry, enable = builder.inputs("x", 2)
    for _ in range(40):
        carry = builder.nand(carry, enable)
    builder.outputs("y", [carry])
    assert assert_matches(builder.build(), [[0, 1], [1, 1]], tmp_path).layers == 80


@pytest.mark.parametrize("text", ["INPUT(a)\nOUTPUT(a)", "INPUT(a)\nOUTPUT(y)\nn = NOT(a)\ny = AND(a, n)"])
def test_circuits_with_next_to_nothing_in_them(text, tmp_path):
    assert_matches(pausecomp.parse(text), all_inputs(1), tmp_path)


@pytest.fixture(scope="module")
def adder(tmp_path_factory):
    return pausecomp.export(DATA / "adder4.bench", tmp_path_factory.mktemp("adder"))


def test_the_description_finds_every_signal(adder):
    circuit = pausecomp.read(DATA / "adder4.bench")
    stock, explained = Stock(adder.folder, attn_implementation="eager"), pausecomp.explain(circuit, "101101101")
    inputs = stock.tokenizer("1011_0110 1", return_tensors="pt")
    assert inputs.input_ids[0].tolist() == [1, 0, 1, 1, 0, 1, 1, 0, 1] + [2] * stock.about["pause_tokens"]
    states = stock.model(**inputs, output_hidden_states=True).hidden_states
    assert len(stock.about["channels"]) == states[0].shape[-1]
    for name in circuit.names:
        place = stock.about["signals"][name]
        held = states[place["layer"]][0, place["position"], stock.about["channels"].index(place["channel"])]
        assert float(held if place["polarity"] > 0 else 1 - held) == pytest.approx(explained.expected[name], abs=1e-3)


def test_a_saved_model_is_exported_as_its_weights_are(tmp_path):
    model = pausecomp.compile("majority:3", precision="float32")
    with torch.no_grad():
        model.transformer.readout.weight[0] *= -1
        model.transformer.readout.bias[0] = 1
    model.save(tmp_path / "minority.safetensors")
    with pytest.warns(Notice, match="not as it was compiled"):
        pausecomp.export(tmp_path / "minority.safetensors", tmp_path / "out")
    assert Stock(tmp_path / "out").about["exact"] is False
    assert Stock(tmp_path / "out").outputs(all_inputs(3)) == [[row.sum() < 2] for row in all_inputs(3)]


def test_an_output_that_is_pending_reads_as_a_pause(tmp_path):
    model = pausecomp.compile("equal:2", precision="float32")
    model.transformer.repeats = 1
    pausecomp.export(model, tmp_path)
    assert Stock(tmp_path).outputs(["0101"]) == [[2]]


def test_fixed_point_is_compiled_again_and_a_fixed_point_file_is_refused(tmp_path):
    with pytest.warns(Notice, match="compiled for float32, not constant"):
        pausecomp.export("or:3", tmp_path / "out", precision="constant")
    pausecomp.compile("or:3").save(tmp_path / "or.safetensors")
    with pytest.raises(InputError, match=r"fixed-point model .* compiled again for floats"):
        pausecomp.export(tmp_path / "or.safetensors", tmp_path / "other")


def test_a_view_is_refused(tmp_path):
    with pytest.raises(InputError, match="patched or forced"):
        pausecomp.export(pausecomp.compile("or:3", precision="float32").patch(1, 0, "value", value=1), tmp_path)


def test_an_absurd_size_is_refused_with_the_estimate(tmp_path):
    with pytest.raises(LimitError, match=r"layers and [\d,]+ positions \([\d.]+ MB of weights\).* --limit scores=N"):
        pausecomp.export("ripple-adder:1000", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_slow_or_large_export_is_announced_before_it_starts(tmp_path):
    with warnings.catch_warnings(action="error", category=Notice):
        with pytest.raises(Notice, match=r"MB of weights\) forms [\d,]+ attention scores .* minutes.* --layout chain"):
            pausecomp.export("ripple-adder:200", tmp_path)
        with pytest.raises(Notice, match=r"8,001 positions .* may take about [\d.]+ GB of memory"):
            pausecomp.export(DATA / "dyck1.crasp", tmp_path, max_length=8000)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("tensor", ["lm_head.weight", "transformer.h.1.mlp.c_proj.weight"])
def test_a_wrong_conversion_is_caught(tensor, tmp_path, monkeypatch):
    def damaged(*arguments, convert=ARCHITECTURES["gpt2"]):
        checkpoint = convert(*arguments)
        checkpoint.tensors[tensor].neg_()
        return checkpoint

    monkeypatch.setitem(ARCHITECTURES, "gpt2", damaged)
    with pytest.raises(InexactError, match=r"fails its check.*kernels round.*nothing was written.*--precision float64"):
        pausecomp.export("majority:3", tmp_path / "deep" / "out")
    assert not list(tmp_path.iterdir())


def test_a_wrong_compile_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr("pausecomp.tools.exporter.circuit.build", lambda _, options: build("or:3", options))
    with pytest.raises(InexactError, match="not that of the source"):
        pausecomp.export("majority:3", tmp_path)


def test_an_export_that_fails_its_check_is_false(tmp_path, monkeypatch):
    assert pausecomp.export("majority:3", tmp_path)
    monkeypatch.setattr("pausecomp.tools.exporter.trial.TOLERANCE", -1)
    model = pausecomp.compile("majority:3", precision="float32")
    model.transformer.repeats += 1
    with pytest.raises(InexactError, match="fails its check"):
        pausecomp.export(model, tmp_path)
    with pytest.warns(Notice, match="written all the same"):
        assert not pausecomp.export(model, tmp_path, allow_inexact=True)


def test_the_noise_in_the_card_is_survived_and_much_more_is_not(adder):
    circuit, rows = pausecomp.read(DATA / "adder4.bench"), all_inputs(9)[::37]
    noise = adder.weight_noise
    assert 0 < noise < 1e-4 and f"σ = {noise:.0e}" in (adder.folder / "README.md").read_text(encoding="utf-8")
    torch.manual_seed(7)
    for deviation, right in ((noise, True), (100 * noise, False)):
        stock = Stock(adder.folder)
        for weight in stock.model.parameters():
            weight.data = weight + deviation * torch.randn_like(weight)
        assert (stock.outputs(rows) == [by_definition(circuit, row) for row in rows]) == right
    assert stock.about["weight_noise"] == noise
