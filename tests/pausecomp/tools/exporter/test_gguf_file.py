"""The file is run here by a Llama in NumPy, written to llama.cpp's conventions. `make llama` runs the real one."""

import re

import numpy as np
import pytest

import pausecomp
from pausecomp.basics.errors import InexactError, InputError, Unsupported
from tests.support import cli
from tests.support.circuits import all_inputs, by_definition, random_circuit
from tests.support.paths import DATA

pytest.importorskip("transformers")
gguf = pytest.importorskip("gguf")


class OneLayerLlama:
    def __init__(self, path):
        reader = gguf.GGUFReader(path)
        self.about = {name: field.contents() for name, field in reader.fields.items()}
        self.types = {tensor.tensor_type.name for tensor in reader.tensors if len(tensor.shape) == 2}
        self.weights = {
            tensor.name.removeprefix("blk.0.").removesuffix(".weight"): gguf.dequantize(tensor.data, tensor.tensor_type)
            for tensor in reader.tensors
        }

    def normed(self, x, name):
        mean_square = (x**2).mean(-1, keepdims=True) + self.about["llama.attention.layer_norm_rms_epsilon"]
        return x / np.sqrt(mean_square) * self.weights[name]

    def turned(self, x):
        """RoPE, on pairs of neighbours: (positions, heads, size)."""
        speeds = self.about["llama.rope.freq_base"] ** -(np.arange(0, x.shape[-1], 2) / x.shape[-1])
        return (x[..., ::2] + 1j * x[..., 1::2]) * np.exp(1j * np.arange(len(x))[:, None, None] * speeds)

    def logits(self, ids):
        w, size = self.weights, self.about["llama.attention.key_length"]
        x = w["token_embd"][ids].astype(np.float64)
        q, k, v = ((self.normed(x, "attn_norm") @ w[f"attn_{part}"].T).reshape(len(x), -1, size) for part in "qkv")
        scores = (self.turned(q)[-1] * self.turned(k).conj()).real.sum(-1) / np.sqrt(size)
        shares = np.exp(scores - scores.max(0))
        x = x[-1] + w["attn_output"] @ ((shares / shares.sum(0))[..., None] * v).sum(0).ravel()
        gate, up = (w[f"ffn_{part}"] @ self.normed(x, "ffn_norm") for part in ("gate", "up"))
        x = x + w["ffn_down"] @ (gate * (1 + np.tanh(gate / 2)) / 2 * up)
        return w["output"] @ self.normed(x, "output_norm")

    def continuation(self, prompt):
        tokens = self.about["tokenizer.ggml.tokens"]
        ids = [tokens.index(token) for token in re.findall("<.*?>", prompt)]
        for _ in range(self.about["llama.context_length"]):
            if (best := self.logits(ids).argmax()) == self.about["tokenizer.ggml.eos_token_id"]:
                return "".join(tokens[token] for token in ids)
            ids.append(best)
        return None


@pytest.mark.parametrize(("options", "kind"), [({}, "Q4_0"), ({"rotate": 3}, "F16"), ({"radix": 4, "lut": 3}, "F16")])
def test_the_file_computes_the_circuit(options, kind, tmp_path):
    circuit, rows, path = random_circuit(5), all_inputs(5)[::3], tmp_path / "model.gguf"
    assert pausecomp.export(circuit, path, **options).precision == kind
    model = OneLayerLlama(path)
    assert model.types == {kind} and list(tmp_path.iterdir()) == [path]
    assert (
        len(model.about["tokenizer.ggml.tokens"])
        == len(model.about["tokenizer.ggml.token_type"])
        == len(model.weights["output"])
    )
    prompts = cli.pausecomp("prompt", path, *("".join(str(int(bit)) for bit in row) for row in rows)).out.splitlines()
    for row, prompt in zip(rows, prompts, strict=True):
        bits = re.findall("=([01])>", model.continuation(prompt))
        assert [bit == "1" for bit in bits[-len(circuit.outputs) :]] == by_definition(circuit, row)
    assert model.continuation(prompts[0] + "<0x0A>") == prompts[0] + "<0x0A>"  # text that is no token gets no answer


def test_only_an_earlier_export_is_replaced(tmp_path):
    path = tmp_path / "model.GGUF"
    pausecomp.export("or:2", path)
    first = path.read_bytes()
    pausecomp.export("and:2", path)
    assert first != path.read_bytes()
    path.write_bytes(b"GGUF of a model that was trained")
    with pytest.raises(InputError, match="would be lost"):
        pausecomp.export("or:2", path)
    assert path.read_bytes() == b"GGUF of a model that was trained"
    for command, message in (("prompt", "is damaged"), ("run", "is for llama.cpp")):
        status, _, err = cli.pausecomp(command, path, "11")
        assert status == 2 and message in err


def test_a_file_that_does_not_read_back_is_not_kept(tmp_path, monkeypatch):
    def flipping(writer, name, tensor, add=gguf.GGUFWriter.add_tensor, **types):
        add(writer, name, tensor[::-1].copy() if name == "output.weight" else tensor, **types)

    monkeypatch.setattr(gguf.GGUFWriter, "add_tensor", flipping)
    with pytest.raises(InexactError, match="does not read back"):
        pausecomp.export("or:2", tmp_path / "model.gguf")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("or:2", {"layout": "gates"}, Unsupported, "needs --layout chain, not gates"),
        ("or:2", {"architecture": "gpt2"}, InputError, "holds a Llama"),
        (DATA / "dyck1.crasp", {}, Unsupported, "only OpenAI-GPT"),
        ("array-multiplier:6", {"radix": 200}, InexactError, "wrong in float16.*default --radix"),
    ],
)
def test_refusals(source, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        pausecomp.export(source, tmp_path / "model.gguf", **options)
    assert not list(tmp_path.iterdir())
