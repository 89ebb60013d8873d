import contextlib
import json
import random
import warnings
from pathlib import Path

import pytest
import safetensors.torch
import torch

import pausecomp
from pausecomp.basics.errors import InputError, Notice
from pausecomp.models import file
from pausecomp.models.base import on_device
from tests.support.circuits import all_inputs
from tests.support.paths import DATA

RELEASED = Path(__file__).parent / "released"
SOURCES = [
    ("majority:5", {}),
    ("ripple-adder:2", {"precision": "bfloat16"}),
    ("parity:5", {"precision": "fixed:20.20", "rounding": "even", "accumulate": "exact"}),
    ("dyck", {"keep_all": True}),
    (DATA / "ab_star.cr", {"precision": "log", "max_length": 100}),
]


def inputs_for(model):
    if model.kind == "circuit":
        return all_inputs(len(model.input_names))
    return [[], *([first, second] * 2 for first in model.alphabet for second in model.alphabet)]


def taken_apart(path):
    with safetensors.safe_open(path, "pt") as opened:
        return safetensors.torch.load(path.read_bytes()), json.loads(opened.metadata()[file.KEY])


def put_together(path, tensors, description):
    path.write_bytes(safetensors.torch.save(tensors, {file.KEY: json.dumps(description)}))


@pytest.mark.parametrize(("source", "options"), SOURCES)
def test_a_model_comes_back_whole_and_its_bytes_are_reproducible(source, options, tmp_path):
    model = pausecomp.compile(source, **options)
    model.save(tmp_path / "first")
    loaded = pausecomp.load(tmp_path / "first")
    assert loaded.info() == model.info()
    assert dict(loaded.graph().nodes(data=True)) == dict(model.graph().nodes(data=True))
    assert (loaded.run(inputs_for(model)) == model.run(inputs_for(model))).all()
    for again in (loaded, pausecomp.compile(source, **options)):
        again.save(tmp_path / "second")
        assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_version_1_of_a_circuit():
    model = pausecomp.load(RELEASED / "v1-circuit.safetensors")
    assert model.run(["a=1,b=1,c=0", "a=0,b=0,c=1"]).tolist() == [[True, False, False], [False, True, True]]
    assert model.output_names == ("carry", "no_carry", "odd")
    assert model.force({"carry": 0}).run("111").tolist() == [[False, True, True]]


def test_version_1_is_migrated_to_what_a_new_file_holds(tmp_path):
    tensors, description = taken_apart(RELEASED / "v1-circuit.safetensors")
    assert description["version"] == 1 and "source.outputs" not in tensors
    assert len(file.MIGRATIONS) == file.VERSION - 1
    old = pausecomp.load(RELEASED / "v1-circuit.safetensors")
    assert [old.info()[key] for key in ("layout", "lut", "radix", "exact")] == ["wires", None, 2, True]
    tokens = {port: node["token"] for node in old.graph().nodes.values() for port in node["outputs"]}
    assert [tokens[port] for port in old.output_names] == tensors["read_at"].tolist()
    old.save(tmp_path / "m")
    new = pausecomp.load(tmp_path / "m")
    assert taken_apart(tmp_path / "m")[1]["version"] == file.VERSION
    assert (new.info(), new.tokens()) == (old.info(), old.tokens())


def test_version_1_of_a_program():
    model = pausecomp.load(RELEASED / "v1-program.safetensors")
    assert model.run(["", "abab", "aab", "ba", "aabb"])[:, 0].tolist() == [True, True, False, False, False]
    assert model.max_length >= 200
    assert model.locate("even").token is None
    assert {sample.word.replace("ab", "") for sample in pausecomp.generate(model, count=5)} <= {"", "ε"}


# The source of the samples of circuits. In version 2, chain has `lut=3, radix=4`, and gates `lut=2, keep_all=True`.
SAMPLE = """
INPUT(a)
INPUT(b)
OUTPUT(carry)
OUTPUT(no_carry)
state = DFF(odd)
both = AND(a, b)
either = OR(a, b)
passed = AND(either, state)
carry = OR(both, passed)
no_carry = NOT(carry)
odd = XOR(a, b, state)
"""


@pytest.mark.filterwarnings("ignore:.*latches", "error:.*not as it was compiled")
@pytest.mark.parametrize("layout", ["wires", "gates", "chain", "wide"])
def test_version_2_of_a_circuit(layout):
    model, inputs = pausecomp.load(RELEASED / f"v2-{layout}.safetensors"), all_inputs(3)
    assert (model.info()["layout"], model.info()["exact"], len(model.latches)) == (layout, True, 1)
    assert model.run(inputs).tolist() == [[ones > 1, ones <= 1, ones % 2 == 1] for ones in inputs.sum(1).tolist()]
    assert model.force({"carry": 0}).run("111").tolist() == [[False, True, True]]
    assert pausecomp.prove(pausecomp.parse(SAMPLE), model).verdict == "proved"


@pytest.mark.filterwarnings("error:.*not as it was compiled")
def test_version_2_of_a_program_in_constant_precision():
    model, long = pausecomp.load(RELEASED / "v2-constant.safetensors"), "aab" * 500  # of data/no_aaa.crasp
    assert model.every_length
    assert model.run(["", "aabaa", "baaab", long, long + "aaa"])[:, 0].tolist() == [True, True, False, True, False]
    assert model.force({"triple": 0}).run("aaa").tolist() == [[True]]


@pytest.mark.filterwarnings("ignore:.*(latch|initial value)", "error:.*not as it was compiled")
def test_version_3():
    chain, optimized, recurrent, regex = (
        pausecomp.load(RELEASED / f"v3-{kind}.safetensors") for kind in ("chain", "optimized", "recurrent", "regex")
    )
    expected = [[ones > 1, ones <= 1, ones % 2 == 1] for ones in all_inputs(3).sum(1).tolist()]
    assert chain.run(all_inputs(3)).tolist() == expected
    assert optimized.info()["optimize"] == "size" and pausecomp.prove("adder:4", optimized)
    assert recurrent.run("10_10_11_00")[0, :, 0].tolist() == [False, True, True, False]
    assert all(pausecomp.prove(pausecomp.parse(SAMPLE), model) for model in (chain, recurrent))
    assert regex.run(["", "abab", "aba"])[:, 0].tolist() == [True, True, False]


def test_an_inexact_model_says_so_when_it_is_loaded(tmp_path):
    with pytest.warns(Notice):
        pausecomp.compile("majority:9", precision="fixed:2.1", allow_inexact=True).save(tmp_path / "m")
    with pytest.warns(Notice, match="--allow-inexact"):
        pausecomp.load(tmp_path / "m")


def claims(model):
    facts = model.info()
    return facts["exact"] if model.kind == "circuit" else facts["max_length"] is not None


@pytest.mark.parametrize("source", ["majority:5", "dyck"])
@pytest.mark.parametrize("where", ["memory", "disk"])
def test_weights_that_are_not_the_compiled_ones_run_and_claim_nothing(source, where, tmp_path):
    model, path = pausecomp.compile(source), tmp_path / "m"
    right = model.run(inputs_for(model))
    model.save(path)
    assert claims(model) and claims(pausecomp.load(path))
    if where == "memory":
        model.transformer.readout.weight.data.neg_()
        assert not claims(model)
        model.save(path)
    else:
        tensors, description = taken_apart(path)
        put_together(path, tensors | {"readout.weight": -tensors["readout.weight"]}, description)
    for _ in range(2):  # saving it again does not clear its name
        with pytest.warns(Notice, match="not as it was compiled"):
            loaded = pausecomp.load(path)
        assert not claims(loaded)
        assert (loaded.run(inputs_for(model)) != right).any()
        loaded.save(path)


def test_a_model_whose_weights_cannot_run_can_still_be_looked_at():
    model = pausecomp.compile("or:2", precision="float32")
    model.transformer.readout.bias.data[0] = torch.nan
    assert not model.info()["exact"] and "float32" in repr(model)
    with pytest.raises(InputError, match="outside the range"):
        model.run("00")


def test_no_flipped_bit_that_matters_goes_unnoticed(tmp_path):
    path, rng = tmp_path / "m", random.Random(0)
    pausecomp.compile("majority:3").save(path)
    whole = path.read_bytes()
    for _ in range(150):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        with contextlib.suppress(InputError, Notice), warnings.catch_warnings(action="error", category=Notice):
            pausecomp.load(path).save(path)
            assert path.read_bytes() == whole


def test_tied_parameters_are_saved(tmp_path):
    model = pausecomp.compile("majority:3", precision="float32")
    first, second = (next(layer.each_head()) for layer in model.transformer.each_layer())
    second.key = first.key  # they are equal, so the model is still the compiled one
    model.save(tmp_path / "m")
    assert (pausecomp.load(tmp_path / "m").run(all_inputs(3)) == model.run(all_inputs(3))).all()


def test_a_device_needs_only_the_types_that_the_model_uses(monkeypatch):
    def zeros(*size, dtype, device):
        if dtype == torch.float64:
            raise TypeError("this device has no float64")
        return torch.empty(*size, dtype=dtype, device=device)

    floats, fixed = (pausecomp.compile("or:2", precision=precision) for precision in ("float32", "auto"))
    monkeypatch.setattr(torch, "zeros", zeros)
    assert on_device(floats, "cpu") is floats
    with pytest.raises(InputError, match="no float64"):
        on_device(fixed, "cpu")


def test_the_model_of_the_caller_stays_on_its_device(monkeypatch):
    model = pausecomp.compile("or:2")
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: tensor)
    assert on_device(model, "meta").transformer.embedding.is_meta and model.transformer.embedding.is_cpu


def test_files_that_are_not_models(tmp_path):
    path = tmp_path / "m.safetensors"
    with pytest.raises(InputError, match="cannot be read"):
        pausecomp.load(path)
    pausecomp.compile("or:2").save(path)
    whole, (tensors, description) = path.read_bytes(), taken_apart(path)
    put_together(path, tensors, description | {"version": file.VERSION + 1})
    with pytest.raises(InputError, match="upgrade pausecomp"):
        pausecomp.load(path)
    put_together(path, tensors | {"embedding": tensors["embedding"] * 50}, description)
    with pytest.raises(InputError, match="outside the range"):
        pausecomp.load(path)
    for data, message in (
        (whole[:-5], "truncated"),
        (b"", "truncated"),
        (safetensors.torch.save(tensors), "not a pause"),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            pausecomp.load(path)


ODD_VALUES = [None, True, -1, 0, 3, 2**70, 1.5, "", "value", [], [0], [None], {}, {"name": 1}]


def spoil(tensors, description, rng):
    """Change one entry of the description, or one tensor."""
    if rng.random() < 0.5:
        holder, key = description, rng.choice(sorted(description))
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8:
            holder = holder[key]
            key = rng.choice(sorted(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.2:
            del holder[key]
        return
    name = rng.choice(sorted(tensors))
    x = tensors.pop(name)
    changed = x.clone()
    changed.view(-1)[: x.numel()][rng.randrange(x.numel() + 1) :][:1] = rng.choice([0, 1, 5, 100])
    choices = [x[1:], x[:0], x[None], x.flip(0), x.double(), x.to(torch.bfloat16), x.sum(), changed, changed]
    tensors[name if rng.random() < 0.9 else "other"] = rng.choice(choices).contiguous()


def fuzz(original, path, seeds):
    """Each spoilt file is refused with our own error, or loads and can be used. Returns how many were refused."""
    refused = 0
    for seed in seeds:
        tensors, description = taken_apart(original)
        spoil(tensors, description, random.Random(seed))
        put_together(path, tensors, description)
        try:
            model = pausecomp.load(path)
        except InputError:
            refused += 1
            continue
        with contextlib.suppress(InputError):
            model.info()
            for name in list(model.graph())[-3:]:
                model.locate(name)
            model.run(inputs_for(model))
    return refused


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("path", sorted(RELEASED.iterdir()), ids=lambda path: path.stem)
def test_damaged_files_give_one_message(path, tmp_path):
    assert fuzz(path, tmp_path / "m", range(40)) > 15
