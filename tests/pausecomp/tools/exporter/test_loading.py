"""An export's folder as a model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import pausecomp
from pausecomp.basics.errors import InputError, Notice
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support import cli
from tests.support.circuits import all_inputs
from tests.support.paths import DATA

pytest.importorskip("transformers")

RELEASED = Path(__file__).parent / "released"
MORE_AS = '#["a"] > #["b"]'


@pytest.fixture
def majority(tmp_path):
    return shutil.copytree(RELEASED / "v1-circuit", tmp_path / "copy")


def change_weights(folder, change):
    tensors = {
        name: tensor.clone() for name, tensor in safetensors.torch.load_file(folder / "model.safetensors").items()
    }
    change(tensors)
    safetensors.torch.save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def test_released_folders_open():
    circuit, program = pausecomp.load(RELEASED / "v1-circuit"), pausecomp.load(RELEASED / "v1-program")
    assert circuit.run(all_inputs(3)).tolist() == [[row.sum() > 1] for row in all_inputs(3)]
    assert circuit.run("x=6", named=True) == [{"y": 1}] and circuit.run([]).shape == (0, 1)
    assert program.run(["aab", "", "ba", "aaaabbbb"]).tolist() == [[True], [False], [False], [False]]
    assert program.run("abaa", positions=True)[0].tolist() == [[True], [False], [True], [True]]
    assert pausecomp.check("majority:3", circuit) and not pausecomp.check("or:3", circuit)
    assert pausecomp.check(pausecomp.parse(MORE_AS), RELEASED / "v1-program")
    assert not pausecomp.check(pausecomp.parse('#["a"] > #["b"] and #["a"] < 8'), program)
    assert (circuit.info()["exact"], program.info()["exact"], program.info()["max_length"]) == (False, False, None)
    with pytest.raises(InputError, match="room for 8 symbols"):
        program.run("a" * 9)


@pytest.mark.filterwarnings("error:.*not as it was exported")
def test_the_exports_of_version_3_open():
    assert all(pausecomp.check("majority:3", RELEASED / name) for name in ("v3-gpt2", "v3-llama"))
    assert pausecomp.load(RELEASED / "v3-mistral").run("1101").ravel().tolist() == [True, False, False, True]
    assert cli.pausecomp("prompt", RELEASED / "v3-chain.gguf", "110").out == "<x[0]=1><x[1]=1><x[2]=0>\n"


def test_check_passes_a_fresh_export_and_fails_a_damaged_one(tmp_path):
    pausecomp.export(DATA / "adder4.bench", tmp_path)
    status, out, err = cli.pausecomp("check", DATA / "adder4.bench", "--samples", 64, "--model", tmp_path)
    assert (status, err) == (0, "") and "ok in float32 on 64 of the 2^9 inputs" in out
    assert cli.pausecomp("run --named", tmp_path, "a=13,b=9,cin=1")[:2] == (0, "sum=7,cout=1\n")
    assert "GPT2LMHeadModel" in cli.pausecomp("info", tmp_path)[1]
    change_weights(tmp_path, lambda tensors: tensors["transformer.h.19.mlp.c_proj.weight"].neg_())
    status, out, err = cli.pausecomp("check", DATA / "adder4.bench", "--model", tmp_path)
    assert status == 1 and "DIFFERENT" in out and "not as it was exported" in err


@pytest.mark.parametrize("layout", ["chain", "wide"])
def test_version_2_folders_open(layout):
    model = pausecomp.load(RELEASED / f"v2-{layout}")
    assert model.run(all_inputs(2)).tolist() == [[a != b, a and b] for a, b in all_inputs(2)]
    assert (model.info()["layout"], model.info()["exact"]) == (layout, True)


@pytest.mark.filterwarnings("error::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("change", ["a step of training", "a setting"])
def test_only_the_exported_weights_are_called_exact(change, tmp_path):
    folder = shutil.copytree(RELEASED / "v2-chain", tmp_path / "copy")
    stock = Stock(folder)
    stock.model.save_pretrained(folder)
    assert pausecomp.load(folder).info()["exact"]
    if change == "a setting":
        stock.model.config.activation_function = "gelu"
    else:
        ids = torch.tensor([[0, 1, 0, 1]])
        stock.model.requires_grad_(True)(ids, labels=ids).loss.backward()
        torch.optim.SGD(stock.model.parameters(), 1e-6).step()
    stock.model.save_pretrained(folder)
    with pytest.warns(Notice, match="not as it was exported"):
        model = pausecomp.load(folder)
    assert model.altered and not model.info()["exact"]
    assert model.run(all_inputs(2)).tolist() == Stock(folder).outputs(all_inputs(2))


@pytest.mark.parametrize("kind", ["circuit", "program"])
def test_a_fine_tuned_folder_answers_as_stock_transformers_do(kind, tmp_path):
    folder = shutil.copytree(RELEASED / f"v1-{kind}", tmp_path / "tuned")
    stock, words = Stock(folder), [f"{n:06b}".replace("0", "a").replace("1", "b") for n in range(64)]
    torch.manual_seed(1)
    for weight in stock.model.parameters():
        weight.data = weight + 0.3 * torch.randn_like(weight)
    stock.model.save_pretrained(folder)
    model = pausecomp.load(folder)
    if kind == "circuit":
        values, pending = model.readout(all_inputs(3))
        assert np.where(pending, 2, values).tolist() == stock.outputs(all_inputs(3))
    else:
        assert [bits.tolist() for bits in model.run(words, positions=True)] == [stock.verdicts(w)[1:] for w in words]
    assert not pausecomp.check("majority:3" if kind == "circuit" else pausecomp.parse(MORE_AS), folder)


def test_a_language_models_next_symbols_are_checked(tmp_path):
    pausecomp.export(DATA / "dyck1_lm.crasp", tmp_path, max_length=6)
    assert pausecomp.check(DATA / "dyck1_lm.crasp", tmp_path)
    change_weights(tmp_path, lambda tensors: tensors["lm_head.weight"][1].zero_())
    with pytest.warns(Notice, match="not as it was exported"):
        assert pausecomp.check(DATA / "dyck1_lm.crasp", tmp_path).failure.where == "the symbols allowed next"
        with pytest.raises(InputError, match="can only be run and checked"):
            pausecomp.generate(tmp_path)


def test_weights_that_are_not_numbers_give_no_answer(majority):
    change_weights(majority, lambda tensors: tensors["lm_head.weight"].fill_(torch.nan))
    with pytest.raises(InputError, match="neither 0 nor 1"):
        pausecomp.load(majority).run("000")


@pytest.mark.parametrize("kind", ["circuit", "program"])
def test_what_needs_the_compiled_model_is_refused(kind, tmp_path):
    folder = RELEASED / f"v1-{kind}"
    source, given = ("majority:3", "011") if kind == "circuit" else (pausecomp.parse(MORE_AS), "ab")
    model = pausecomp.load(folder)
    for attempt in (
        lambda: pausecomp.prove(source, folder),
        lambda: pausecomp.decompile(folder),
        lambda: pausecomp.explain(source, given, folder),
        lambda: pausecomp.export(folder, tmp_path / "again"),
        lambda: pausecomp.prove(source, model),
        lambda: pausecomp.export(model, tmp_path / "again"),
    ):
        with pytest.raises(InputError, match="is an export, which can only be run and checked"):
            attempt()
    assert "is an export" in cli.pausecomp("tokens", folder).err
    assert not any(hasattr(model, name) for name in ("transformer", "layout", "trace", "force", "save"))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("pausecomp.json", None, "without pausecomp.json"),
        ("pausecomp.json", "{", "damaged"),
        ("pausecomp.json", {"version": 4}, "newer"),
        ("pausecomp.json", {"output_positions": [7]}, "does not fit"),
        ("pausecomp.json", {"pause_tokens": 3}, "does not fit"),
        ("pausecomp.json", {"kind": "program"}, "does not fit"),
        ("model.safetensors", None, "cannot load"),
        ("model.safetensors", "short", "cannot load"),
        ("config.json", {"n_layer": 3}, "do not fit"),
        ("config.json", {"n_embd": 20}, "cannot load"),
        ("config.json", {"n_layer": 10**9}, "over the limit"),
    ],
)
def test_a_broken_folder_gets_one_message(majority, name, changes, message):
    path = majority / name
    if changes is None:
        path.unlink()
    else:
        path.write_text(changes if isinstance(changes, str) else json.dumps(json.loads(path.read_text()) | changes))
    status, _, err = cli.pausecomp("check majority:3 --model", majority)
    assert status == 2 and message in err and len(err.splitlines()) == 1
