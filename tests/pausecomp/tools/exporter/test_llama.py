"""A Llama as its user sees it: through transformers, text and pausecomp.json."""

import dataclasses
import json
import re

import numpy as np
import pytest
import torch

import pausecomp
from circuits import CircuitBuilder, evaluate_signals
from pausecomp.basics.errors import InexactError, InputError, Notice, Unsupported
from pausecomp.sources.ports import Ports
from pausecomp.tools.exporter.circuit import ARCHITECTURES
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support import cli
from tests.support.circuits import all_inputs, by_definition, random_circuit
from tests.support.paths import DATA, shared, vectors

pytest.importorskip("transformers")

LAYOUTS = ("wires", "gates", "chain", "wide")
TYPES = (torch.float32, torch.bfloat16, torch.float16)
ADDER, INPUTS = pausecomp.read(DATA / "adder4.bench"), all_inputs(5)


def text(circuit, row):
    return "".join(f"<{name}={int(bit)}>" for name, bit in zip(circuit.input_names, row, strict=True))


def outputs(stock, texts):
    """The one readout that serves every layout."""
    ids = stock.tokenizer(texts, return_tensors="pt").input_ids
    logits = stock.model(stock.model.generate(ids) if stock.about["generated_tokens"] else ids).logits
    places = zip(stock.about["output_positions"], stock.about["output_token_ids"], strict=True)
    return torch.stack([logits[:, position, pair].argmax(-1) for position, pair in places], 1).tolist()


def llama(source, folder, **options):
    return pausecomp.export(source, folder, architecture="llama", **options)


@pytest.fixture(scope="module")
def adder(tmp_path_factory):
    return llama(ADDER, tmp_path_factory.mktemp("adder"), layout="chain", keep_all=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_gives_the_outputs_in_every_type(layout, tmp_path):
    circuit = random_circuit(3)
    assert all(llama(circuit, tmp_path, layout=layout).right_in.values())
    texts, expected = [text(circuit, row) for row in INPUTS], [by_definition(circuit, row) for row in INPUTS]
    for dtype in TYPES:
        stock = Stock(tmp_path, dtype=dtype)
        assert outputs(stock, texts) == expected
    assert type(stock.model).__name__ == "LlamaForCausalLM" and len(set(stock.about["tokens"])) == len(
        stock.about["tokens"]
    )
    assert pausecomp.load(tmp_path).run(INPUTS).tolist() == expected and pausecomp.check(circuit, tmp_path)
    ids = stock.tokenizer(texts[9].replace("><", ">\n <")).input_ids
    assert stock.tokenizer(stock.tokenizer.decode(ids), add_special_tokens=False).input_ids == ids
    first, second, *rest = re.findall("<.*?>", texts[9])
    for wrong in ([first, *rest], [second, first, *rest], [first, second, *rest, "1"], ["10110"]):
        with pytest.raises(IndexError):
            stock.model(**stock.tokenizer("".join(wrong), return_tensors="pt"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", shared("corpus/iscas85/c432.bench"))
def test_iscas_in_16_bits(path, layout, tmp_path, monkeypatch):
    monkeypatch.setattr("pausecomp.tools.exporter.trial.MOST_NOISY_WORK", 0)
    assert all(llama(path, tmp_path, layout=layout).right_in.values())
    given, expected = vectors(path)[-1]
    stock = Stock(tmp_path, dtype=torch.bfloat16)
    assert outputs(stock, [text(pausecomp.read(path), given)]) == [list(map(int, expected))]


def test_the_text_that_follows_is_the_computation_even_when_sampled_under_noise(adder):
    stock, rows = Stock(adder.folder), all_inputs(9)[::37]
    assert adder.weight_noise >= 1e-2 and adder.table_entries == 1
    torch.manual_seed(0)
    for weight in stock.model.parameters():
        weight.data = weight + 1e-2 * torch.randn_like(weight)
    prompts = stock.tokenizer([text(ADDER, row) for row in rows], return_tensors="pt")
    written = stock.tokenizer.batch_decode(stock.model.generate(**prompts, do_sample=True, top_k=0, max_new_tokens=99))
    for row, signals, line in zip(rows, evaluate_signals(ADDER, rows), written, strict=True):
        steps = re.findall(r"<(~?)([^<>#]*)(?:#\d+)?=([01])>", line)
        assert {name: (bit == "1") != bool(negated) for negated, name, bit in steps} == dict(
            zip(ADDER.names, signals, strict=True)
        )
        answers = zip(ADDER.output_names, by_definition(ADDER, row), strict=True)
        assert line.endswith("".join(f"<{name}={int(bit)}>" for name, bit in answers) + "<eos>")


def test_half_a_prompt_is_not_completed(adder):
    stock = Stock(adder.folder)
    ids = stock.tokenizer(text(ADDER, "101101101"), return_tensors="pt").input_ids[:, :8]
    assert stock.model(ids).logits.argmax(-1).tolist() == [[stock.tokenizer.eos_token_id] * 8]


def test_the_command_prints_the_prompt(adder, tmp_path):
    expected = "<a[0]=1><a[1]=0><a[2]=1><a[3]=1><b[0]=0><b[1]=1><b[2]=1><b[3]=0><cin=1>\n"
    assert cli.pausecomp("prompt", adder.folder, "a=13,b=6,cin=1", "101101101") == (0, 2 * expected, "")
    assert pausecomp.load(adder.folder).prompt({"a": 13, "b": 6, "cin": 1}) == [expected.strip()]
    for arguments, message in [((adder.folder, "a=13"), "b"), ((DATA / "adder4.bench", "0"), "is not an export")]:
        status, _, err = cli.pausecomp("prompt", *arguments)
        assert status == 2 and message in err and len(err.splitlines()) == 1


@pytest.mark.parametrize("layout", ["chain", "wires"])
def test_any_port_name_stays_text(layout, tmp_path):
    names = ["a=1><b", "b", "x y", "<eos>", "é.*", "b#7", "%3C", "<", "a\\n\n", "q=?"]
    builder = CircuitBuilder("names")
    wires = [builder.input(name) for name in names]
    builder.output("b", wires[1])
    builder.output("x%20y", builder.xor(wires[0], wires[2]))
    builder.output("pending", builder.and_(*wires[3:]))
    circuit, rows = builder.build(), all_inputs(10)[[0, 517, 1023]]
    llama(circuit, tmp_path, layout=layout)
    stock = Stock(tmp_path)
    tokens = stock.about["tokens"]
    assert len(set(tokens)) == len(tokens) and all(re.fullmatch(r"<[^<>\s\\]+>", token) for token in tokens)
    assert outputs(stock, pausecomp.load(tmp_path).prompt(rows)) == [by_definition(circuit, row) for row in rows]


@pytest.mark.parametrize("layout", ["chain", "gates"])
def test_a_circuit_without_inputs(layout, tmp_path):
    llama(pausecomp.parse(".model m\n.outputs y z\n.names y\n1\n.names z\n.end"), tmp_path, layout=layout)
    assert outputs(Stock(tmp_path), ["", *pausecomp.load(tmp_path).prompt([""])]) == [[1, 0]] * 2


@pytest.mark.parametrize(("layout", "rotate"), [("wide", None), ("gates", 5)])
def test_the_description_finds_every_signal(layout, rotate, tmp_path):
    llama(ADDER, tmp_path, layout=layout, rotate=rotate, keep_all=True)
    stock, rows = Stock(tmp_path), all_inputs(9)[::11]
    about, ids = stock.about, stock.tokenizer([text(ADDER, row) for row in rows], return_tensors="pt")
    states = stock.model(**ids, output_hidden_states=True).hidden_states
    directions = torch.tensor(about["directions"]) if rotate else torch.eye(len(about["channels"]))
    for name, truth in zip(ADDER.names, evaluate_signals(ADDER, rows).T, strict=True):
        place = about["signals"][name]
        direction = directions[about["channels"].index(place["channel"])]
        held = states[place["layer"]][:, place["position"]] @ direction / about["scale"]
        assert np.allclose(held, truth ^ (place["polarity"] < 0), atol=0.02)
        assert (direction.abs().max() < 0.5) == bool(rotate)


def test_a_gate_that_decides_the_output_has_no_gradient(tmp_path):
    """The docs warn of this."""
    llama(pausecomp.parse("INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)"), tmp_path, layout="gates")
    stock = Stock(tmp_path)
    ids = stock.tokenizer(["<a=1><b=1>", "<a=0><b=1>"], return_tensors="pt").input_ids
    states = stock.model.get_input_embeddings()(ids).requires_grad_()
    logits = stock.model(inputs_embeds=states).logits[
        :, *stock.about["output_positions"], stock.about["output_token_ids"][0]
    ]
    margins = logits[:, 1] - logits[:, 0]
    margins[0].backward()
    estimate, effect = (states.grad[0] * (states[1] - states[0])).sum(), margins[1] - margins[0]
    assert abs(estimate) < 0.01 * abs(effect)


def test_named_values_mean_what_they_do_in_the_source(tmp_path):
    circuit = dataclasses.replace(pausecomp.read("ripple-adder:2"), ascending=("a", "sum"))
    llama(circuit, tmp_path, layout="chain")
    given = [{name: 1 for name, _ in Ports.into(circuit).groups}]
    assert pausecomp.load(tmp_path).run(given, named=True) == pausecomp.compile(circuit).run(given, named=True)
    assert pausecomp.load(tmp_path).prompt(given)[0].startswith("<a[0]=0><a[1]=1>")


def test_a_seed_gives_one_rotation(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert (
            cli.pausecomp(
                f"export and:2 --layout chain --architecture llama --rotate {seed} -o", tmp_path / name
            ).status
            == 0
        )
    first, same, other = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert first == same != other


def test_a_wide_threshold_is_right_in_float32_and_said_to_be_wrong_in_bfloat16(tmp_path):
    circuit, rng = pausecomp.read("majority:301"), np.random.default_rng(0)
    assert not llama(circuit, tmp_path).right_in["bfloat16"]
    rows = [rng.permutation(301) < ones for ones in (0, 150, 150, 151, 151, 301)]
    assert outputs(Stock(tmp_path), [text(circuit, row) for row in rows]) == [[0]] * 3 + [[1]] * 3


def test_an_entry_that_no_input_reaches_is_checked(tmp_path, monkeypatch):
    """`both` is never 1 while `either` is 0, which is what one entry of the last table is for."""
    gates = "both = AND(a, b)\neither = OR(a, b)\ny = XOR(both, either)"
    circuit = pausecomp.parse(f"INPUT(a)\nINPUT(b)\nOUTPUT(y)\n{gates}")
    model = pausecomp.compile(circuit, layout="chain", lut=2, keep_all=True, precision="float32")
    damaged = pausecomp.compile(circuit, layout="chain", lut=2, keep_all=True, precision="float32")
    step = next(token for token in model.tokens() if len(token.source) == 2 and min(token.source) >= 2)
    wanted = {
        model.locate(name).token: bit ^ (model.locate(name).polarity < 0) for name, bit in (("both", 1), ("either", 0))
    }
    entry = sum(wanted[source] << wire for wire, source in enumerate(step.source))
    row, column = (
        damaged.transformer.positions.data[step.position - 1],
        model.transformer.channels.index(f"table[{entry}]"),
    )
    row[column] = 1 - row[column]
    assert damaged.altered and damaged.run(all_inputs(2)).tolist() == model.run(all_inputs(2)).tolist()
    monkeypatch.setitem(
        ARCHITECTURES, "llama", lambda _, target, convert=ARCHITECTURES["llama"]: convert(damaged, target)
    )
    with pytest.raises(InexactError, match="on arbitrary tokens it reads"):
        llama(model, tmp_path)


def test_a_head_that_skips_a_step_is_caught(tmp_path, monkeypatch):
    def damaged(*arguments, convert=ARCHITECTURES["llama"]):
        checkpoint = convert(*arguments)
        checkpoint.tensors["lm_head.weight"][0, checkpoint.channels.index("bias")] = 1000
        return checkpoint

    monkeypatch.setitem(ARCHITECTURES, "llama", damaged)
    with pytest.raises(InexactError, match=r"chooses another token.*--layout gates"):
        llama("and:2", tmp_path, layout="chain")


def test_past_the_limit_only_a_share_of_the_entries_is_tried(tmp_path):
    out = cli.pausecomp("export --layout chain --limit scores=5000", DATA / "adder4.bench", "-o", tmp_path).out
    share = json.loads((tmp_path / "pausecomp.json").read_text())["table_entries"]
    assert 0 < share < 1 and f"{int(100 * share)}% of the entries" in out


def test_changed_weights_or_settings_are_noticed(adder, tmp_path):
    stock = Stock(adder.folder)
    (tmp_path / "pausecomp.json").write_text(json.dumps(stock.about))
    stock.model.save_pretrained(tmp_path)
    assert pausecomp.load(tmp_path).info()["exact"]
    stock.model.config.rope_parameters["rope_theta"] = 1.0
    stock.model.save_pretrained(tmp_path)
    with pytest.warns(Notice, match="not as it was exported"):
        assert not pausecomp.check(ADDER, tmp_path)


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("dyck", {"architecture": "llama"}, Unsupported, "only OpenAI-GPT"),
        ("and:2", {"architecture": "bert"}, InputError, "one of gpt2, llama"),
        ("and:2", {"rotate": 1}, InputError, "use --architecture llama"),
        ("and:2", {"architecture": "llama", "rotate": -1}, InputError, "whole number"),
        ("and:2", {"architecture": "llama", "precision": "float64"}, Unsupported, "normalises in float32"),
    ],
)
def test_refusals(source, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        pausecomp.export(source, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
