import numpy as np
import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InputError, Notice

SMALLEST = {"embedding": [[1, 0], [-1, 0], [0, 0]], "readout.weight": [[1, 0]]}
SQUARE = np.eye(2)


def build(changes=None, **options):
    tensors = {name: value for name, value in (SMALLEST | (changes or {})).items() if value is not None}
    return pausecomp.from_tensors(tensors, **{"alphabet": "a b", "precision": "fixed:2.2"} | options)


def full_tensors():
    shapes = {"embedding": (3, 4), "positions": (3, 4), "readout.weight": (2, 4), "readout.bias": (2,)}
    for layer in ("layers.0", "layers.1"):
        for head in (f"{layer}.heads.0", f"{layer}.heads.1"):
            shapes |= {f"{head}.query": (2, 4), f"{head}.key": (2, 4), f"{head}.value": (4, 4)}
        shapes |= {f"{layer}.hidden.weight": (5, 4), f"{layer}.hidden.bias": (5,)}
        shapes |= {f"{layer}.output.weight": (4, 5), f"{layer}.output.bias": (4,)}
        shapes |= {f"{layer}.norms.{norm}.{part}": (4,) for norm in (0, 1) for part in ("gain", "bias")}
    generator = torch.Generator().manual_seed(0)
    return {name: torch.randn(shape, generator=generator, dtype=torch.float64) for name, shape in shapes.items()}


def test_floats_compute_what_plain_torch_does():
    t, functional = full_tensors(), torch.nn.functional
    x = t["embedding"][[2, 0, 1, 1, 0]] + t["positions"][[0, 1, 2, 0, 1]]
    for layer in ("layers.0", "layers.1") * 2:
        heads = [[x @ t[f"{layer}.heads.{h}.{part}"].T for part in ("query", "key", "value")] for h in (0, 1)]
        x = x + sum(functional.scaled_dot_product_attention(*head, is_causal=True, scale=1) for head in heads)
        x = functional.layer_norm(x, (4,), t[f"{layer}.norms.0.gain"], t[f"{layer}.norms.0.bias"], eps=0)
        hidden = functional.linear(x, t[f"{layer}.hidden.weight"], t[f"{layer}.hidden.bias"]).relu()
        x = x + functional.linear(hidden, t[f"{layer}.output.weight"], t[f"{layer}.output.bias"])
        x = functional.layer_norm(x, (4,), t[f"{layer}.norms.1.gain"], t[f"{layer}.norms.1.bias"], eps=0)
    model = pausecomp.from_tensors(t, alphabet=["a", "b"], precision="float64", periodic=True, repeats=2)
    expected = functional.linear(x, t["readout.weight"], t["readout.bias"])
    torch.testing.assert_close(model(model.tokenize(["abba"]))[0], expected)


def test_a_saved_model_loads_as_it_was(tmp_path):
    tensors = full_tensors() | {"layers.1.heads.0.offset": torch.tensor(2)}
    model = pausecomp.from_tensors(tensors, alphabet="( )", precision="fixed:3.4", periodic=True, name="mine")
    model.save(tmp_path / "mine.safetensors")
    loaded = pausecomp.load(tmp_path / "mine.safetensors")
    assert loaded.info() == model.info() and loaded.name == "mine"
    assert loaded.transformer.layers[1].heads[0].offset == 2
    tokens = model.tokenize(["(()))(()"])
    assert loaded(tokens).equal(model(tokens))


@pytest.mark.parametrize(
    ("rounding", "held"), [("zero", [1, -1, 1]), ("away", [2, -2, 1]), ("even", [2, -2, 1]), ("floor", [1, -2, 1])]
)
def test_values_are_rounded_into_the_format(rounding, held):
    model = build({"embedding": [[0.375, 0], [-0.375, 0], [0.3, 0]]}, rounding=rounding)
    assert model.transformer.embedding[:, 0].tolist() == held


def test_clamping_is_reported():
    with pytest.warns(Notice, match="values of embedding lie outside the range of fixed:2.2"):
        model = build({"embedding": [[4, 0], [-100, 0], [3.75, 0]]})
    assert model.transformer.embedding[:, 0].tolist() == [15, -15, 15]


@pytest.mark.parametrize("precision", ["fixed:2.2", " Float64"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: np.array(rows, np.float64),
        lambda rows: np.array(rows, np.int8),
        lambda rows: np.array(rows[::-1], np.float16)[::-1],
        lambda rows: torch.tensor(rows, dtype=torch.bfloat16),
        lambda rows: torch.nn.Parameter(torch.tensor(rows, dtype=torch.float64)),
    ],
)
def test_any_kind_of_array_is_copied(convert, precision):
    embedding = convert(SMALLEST["embedding"])
    model = build({"embedding": embedding}, precision=precision)
    with torch.no_grad():
        embedding *= -1
    assert model.run(["ba", "ab", ""])[:, 0].tolist() == [True, False, False]


def test_an_npz_file_will_do(tmp_path):
    np.savez(tmp_path / "weights.npz", **SMALLEST)
    with np.load(tmp_path / "weights.npz") as tensors:
        assert pausecomp.from_tensors(tensors, alphabet="a b", precision="fixed:2.2").run(["a"]).all()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"embedding": SQUARE}, {}, r"embedding has the shape \(2, 2\); give it the shape \(3, width\).*BOS"),
        ({"embedding": np.zeros((3, 0))}, {}, r"embedding has the shape \(3, 0\)"),
        ({"embedding": [[1, 0], [1], [0, 0]]}, {}, "embedding is not an array of real numbers"),
        ({"embedding": np.ones((3, 2), complex)}, {}, "embedding is not an array of real numbers"),
        ({"embedding": np.full((3, 2), np.nan)}, {}, "embedding holds an infinity or NaN"),
        ({"embedding": np.full((3, 2), 1e9)}, {"precision": "float16"}, "embedding holds a value outside the range"),
        ({"readout.weight": None}, {}, "readout.weight is missing"),
        ({"readout.weight": [1, 0]}, {}, r"give it the shape \(outputs, 2\)"),
        ({"readout.bias": [1, 0]}, {}, r"readout.bias has the shape \(2,\); give it the shape \(1,\)"),
        ({"layers.0.head.0.values": SQUARE}, {}, "the nearest name is layers.0.heads.0.value"),
        ({"layers.1.heads.0.value": SQUARE}, {}, "there is layers.1 but no layers.0"),
        ({"layers.0.heads.1.value": SQUARE}, {}, "but no layers.0.heads.0"),
        ({"layers.0.heads.0.value": SQUARE, "layers.0.heads.0.query": SQUARE}, {}, "heads.0.key is missing"),
        ({"layers.0.heads.0.value": SQUARE, "layers.0.heads.0.offset": 1.5}, {}, "one whole number"),
        ({"layers.0.heads.0.value": SQUARE, "layers.0.heads.0.offset": -1}, {}, "one whole number"),
        ({"layers.0.hidden.weight": np.ones((5, 2))}, {}, r"output.weight is missing; give one of the shape \(2, 5\)"),
        ({"layers.0.norms.0.gain": [1, 1]}, {}, "norms.1.gain is missing"),
        ({}, {"periodic": True}, "needs the tensor positions"),
        ({}, {"language_model": True}, "too few rows"),
        ({}, {"precision": "auto"}, "not a number format"),
        ({}, {"rounding": "up"}, "rounding must be one of"),
        ({}, {"repeats": 0}, "repeats must be"),
    ],
)
def test_bad_input_is_named(changes, options, message):
    with pytest.raises(InputError, match=message):
        build(changes, **options)
