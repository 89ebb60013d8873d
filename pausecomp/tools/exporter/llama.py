"""A circuit's model as `LlamaForCausalLM`, with its loop unrolled. One conversion serves every layout.

A recurrent model's heads have a window, so it gets the same weights as `MistralForCausalLM`.

| a Llama has       | so                                                                                          |
| no position table | each position has tokens of its own, whose embeddings include its row                       |
| RMSNorm           | the last sixteenth of the channels, the pins, hold a constant beside which the rest vanish  |
| no biases         | the channel `bias` holds 1                                                                  |
| gated SiLU        | `up` reads that 1, and silu(SLOPE × z) / SLOPE is ReLU(z) at every z that a model meets     |
| RoPE              | its base is enormous, and addresses lie in the planes that turn too slowly to matter        |

A model that decodes also holds the signs of its position. The output head's row for a token has those of the position
before it, so only a token of the next position can win. Where it is not the model's turn, `stop` makes EOS win.

Every scale is a power of two, so that 16 bits hold the weights exactly. Together they spread float16's range over the
tensors, which makes each weight as large as it can be beside any noise.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from pausecomp.basics.errors import Unsupported
from pausecomp.core.transformer import Head, Layer, Transformer
from pausecomp.models.circuit import CircuitModel
from pausecomp.tools.exporter import checkpoint, tokenizer, vocabulary
from pausecomp.tools.exporter.checkpoint import Checkpoint, Target, wide

BLOCK = 32  # numbers that llama.cpp quantises together; the pins share no block with another channel
PIN, RMS = 2.0**15, 2.0**13  # what a pin holds, and so the root mean square of the stream
MOST_SCALE, LEAST_UNIT = 2.0**6, 2.0**-5
DRIFT = 2.0**-9  # the most by which the other channels' share of the norm may move a hidden unit's sum
SLOPE = 32
KEY_GAIN, VALUE_GAIN = 8, 2
SHARPNESS = 1024  # the logit of an answer is this far above every other
ROPE_BASE = 1e30  # the slower half of a head's planes then turn by less than 1e-15 from one token to the next
MANY_POSITIONS = 2**20  # a config has to name some number, but with a window nothing depends on it


@dataclass(frozen=True)
class _Stream:
    """How the channels lie in the Llama's residual stream."""

    directions: Tensor  # (channels, width), orthonormal; the model's own channels come first, and then `bias`
    scale: float  # the length at which the stream holds a 1
    unit: float  # the same after a norm

    def reading(self, weight: Tensor) -> Tensor:
        """(rows, first channels) as a matrix that reads the normed stream."""
        return weight @ self.directions[: weight.shape[1]] / self.unit

    def writing(self, values: Tensor) -> Tensor:
        """(rows, first channels) as rows of the stream."""
        return values @ self.directions[: values.shape[1]] * self.scale


def convert(model: CircuitModel, target: Target) -> Checkpoint:
    transformer, protocol, layers = model.transformer, model.protocol, checkpoint.plain_layers(model)
    if target.precision == "float64":
        raise Unsupported(
            f"{model.name} is in float64, and a stock Llama normalises in float32; "
            f"use --precision float32, if need be with {checkpoint.LIGHT_WEIGHTS}, or use --architecture gpt2"
        )
    words, heads = vocabulary.of(model), [checkpoint.stock_heads(layer.each_head()) for layer in layers]
    count, size = checkpoint.head_room(heads)
    size = round_up(max([size, *(2 * len(head.query) for its_heads in heads for head in its_heads)]), BLOCK)
    units = round_up(1 + max([0, *(len(layer.hidden.bias) for layer in layers)]), BLOCK)
    signs = _signs(protocol.length, transformer.decodes)
    added = ["bias", *(f"position[{bit}]" for bit in range(signs.shape[1])), *["stop"] * transformer.decodes]
    used = transformer.width + len(added)
    width = round_up(math.ceil(round_up(used, BLOCK) * 16 / 15), math.lcm(BLOCK, count))
    pins, eos = width // 16, words.tokens.index(vocabulary.EOS)
    config = {
        "model_type": "llama",
        "architectures": ["LlamaForCausalLM"],
        "dtype": target.precision,
        "vocab_size": len(words.tokens),
        "max_position_embeddings": protocol.length + transformer.decodes,
        "hidden_size": width,
        "intermediate_size": units,
        "num_hidden_layers": transformer.depth,
        "num_attention_heads": count,
        "num_key_value_heads": count,
        "head_dim": size,
        "hidden_act": "silu",
        "rms_norm_eps": 1e-6,
        "rope_theta": ROPE_BASE,
        "tie_word_embeddings": False,
        "bos_token_id": None,
        "eos_token_id": eos,
    }
    if protocol.carried is not None:
        config |= {"model_type": "mistral", "architectures": ["MistralForCausalLM"], "sliding_window": protocol.length}
        config["max_position_embeddings"] = MANY_POSITIONS
    shape = checkpoint.check_circuit_cost(model, config)

    directions = torch.block_diag(_basis(width - pins, target.rotate), _basis(pins, None))
    stream, is_pin = _stream(transformer, directions), torch.arange(width) >= width - pins
    gains = ~is_pin * (RMS * stream.unit / stream.scale)
    # A quarter of the compiled scores still singles a token out, and leaves more room for noise between equal ones.
    temperature = math.sqrt(size) if model.altered else _power_of_two(math.sqrt(size) / 4, math.ceil)
    blocks = [
        _attention(its_heads, stream, count, size, temperature)
        | _network(layer, stream, units)
        | {"input_layernorm.weight": gains, "post_attention_layernorm.weight": gains}
        for its_heads, layer in zip(heads, layers, strict=True)
    ]
    head, votes = _output_head(model, words, signs)
    tensors = {
        "model.embed_tokens.weight": stream.writing(_embedding(model, words, signs)) + PIN * is_pin,
        "model.norm.weight": RMS * ~is_pin,  # so the last hidden states have the scale of the others
        "lm_head.weight": head @ directions[:used] / stream.scale,
    }
    added += [*(f"unused[{n}]" for n in range(width - pins - used)), *(f"pin[{n}]" for n in range(pins))]
    steps = protocol.generated_tokens + (protocol.carried is None)  # a cycle is followed by inputs, not by EOS
    offsets, pending = words.offsets.tolist(), None if protocol.pending is None else eos - 1
    facts = {"token_offsets": offsets, "output_token_ids": words.output_ids, "pending_token_id": pending}
    return Checkpoint(
        shape,
        config,
        {"eos_token_id": eos, "pad_token_id": eos, **({"max_new_tokens": steps} if transformer.decodes else {})},
        checkpoint.stored(tensors, blocks * transformer.repeats, "model.layers", target.precision),
        words.tokens,
        [*transformer.channels, *checkpoint.fresh_names(added, transformer.channels)],
        partial(checkpoint.readout_of, votes, SHARPNESS / 2 * signs.shape[1]),
        tokenizer.of_prompts(words.tokens, protocol, offsets, ignored=r"\s|<[^<>]*=\?>", continued=transformer.decodes),
        facts | {"scale": stream.scale} | ({} if target.rotate is None else {"directions": directions.tolist()}),
        {"prompt": "the input ports in order, each as `<name=bit>`"},
        words.watched,
    )


def _stream(transformer: Transformer, directions: Tensor) -> _Stream:
    """Large weights magnify the drift of the norm, so they get a smaller scale. They must also fit float16."""
    assert transformer.positions is not None
    weights = (w for name, w in transformer.layers.named_parameters() if not name.endswith(("query", "key")))
    heaviest = max([1, *(float(weight.abs().max()) for weight in weights if weight.numel())])
    squares = float(wide(transformer.positions).square().sum(1).max()) + len(directions)
    scale = _power_of_two(RMS * math.sqrt(DRIFT * len(directions) / (heaviest * squares)), math.floor)
    return _Stream(
        directions, min(scale, MOST_SCALE), max(_power_of_two(SLOPE * heaviest / PIN, math.ceil), LEAST_UNIT)
    )


def _basis(size: int, seed: int | None) -> Tensor:
    """The axes, or a uniformly random orthonormal basis, which RMSNorm cannot tell from them."""
    if seed is None:
        return torch.eye(size, dtype=torch.float64)
    q, r = torch.linalg.qr(torch.randn(size, size, generator=torch.Generator().manual_seed(seed), dtype=torch.float64))
    return q * r.diagonal().sign()


def _signs(length: int, decodes: bool) -> Tensor:
    """(positions, bits): the bits of each position as ±1. Only a model that decodes has any."""
    bits = torch.arange(max(length - 1, 1).bit_length() if decodes else 0)
    return (torch.arange(length)[:, None] >> bits & 1).double() * 2 - 1


def _embedding(model: CircuitModel, words: vocabulary.Vocabulary, signs: Tensor) -> Tensor:
    """(tokens, channels)."""
    transformer, places = model.transformer, words.places
    assert transformer.positions is not None
    own = wide(transformer.embedding)[words.numbers] + wide(transformer.positions)[places]
    stop = [~words.speaks[places, None]] * transformer.decodes
    return torch.cat([pad(own, (0, 1), value=1), signs[places], *stop], 1)


def _attention(heads: Sequence[Head], stream: _Stream, count: int, size: int, temperature: float) -> dict[str, Tensor]:
    queries, keys, values, outputs = torch.zeros(4, count, size, len(stream.directions), dtype=torch.float64)
    slowest = torch.arange(size).view(2, -1).flip(1).T.flatten()  # transformers pairs the halves of a head into planes
    for number, head in enumerate(heads):
        rows, written = slowest[: len(head.query)], head.value.any(1)
        queries[number, rows] = stream.reading(head.query * temperature / KEY_GAIN)
        keys[number, rows] = stream.reading(head.key * KEY_GAIN)
        values[number, : written.sum()] = stream.reading(head.value[written] * VALUE_GAIN)
        outputs[number, : written.sum()] = stream.writing(_basis(len(written), None)[written] / VALUE_GAIN)
    matrices = {"q": queries, "k": keys, "v": values}
    named = {f"self_attn.{letter}_proj.weight": matrix.flatten(0, 1) for letter, matrix in matrices.items()}
    return named | {"self_attn.o_proj.weight": outputs.flatten(0, 1).T}


def _network(layer: Layer, stream: _Stream, units: int) -> dict[str, Tensor]:
    """One more unit, which is always 1, adds the output's bias."""
    hidden, output = (
        torch.cat([wide(part.weight), wide(part.bias)[:, None]], 1) for part in (layer.hidden, layer.output)
    )
    one, idle = _basis(hidden.shape[1], None)[-1:], (0, 0, 0, units - output.shape[1])
    return {
        "mlp.gate_proj.weight": pad(stream.reading(SLOPE * torch.cat([hidden, one])), idle),
        "mlp.up_proj.weight": pad(stream.reading(one).expand(output.shape[1], -1), idle),
        "mlp.down_proj.weight": pad(stream.writing(output.T / SLOPE), idle).T,
    }


def _output_head(model: CircuitModel, words: vocabulary.Vocabulary, signs: Tensor) -> tuple[Tensor, Tensor]:
    """(tokens, channels), and (watched tokens, readout rows): what each row, less ½, adds to a token's logit."""
    readout, protocol = model.transformer.readout, model.protocol
    rows = torch.cat([wide(readout.weight), wide(readout.bias)[:, None] - 0.5], 1)
    votes = SHARPNESS * _basis(len(rows), None)
    if protocol.follows != "decoding":
        answers = votes[protocol.answers.rows]
        pending = [] if protocol.pending is None else [2 * votes[protocol.pending, None]]
        votes = torch.cat([torch.stack([-answers, answers], 1).flatten(0, 1), *pending])
        head = rows.new_zeros(len(words.tokens), rows.shape[1])
        return head.index_copy(0, words.watched[0], votes @ rows), votes
    before = (words.places - 1) % protocol.length
    head = torch.cat([(votes @ rows)[words.numbers], SHARPNESS / 2 * signs[before]], 1) * words.speaks[before, None]
    head = pad(head[:-1], (0, 1, 0, 1))  # EOS comes last, and `stop` too
    head[-1, -1] = SHARPNESS / 2 * (signs.shape[1] + 1)
    return head, votes[:2]


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def _power_of_two(number: float, rounding: Callable[[float], int]) -> float:
    return 2.0 ** rounding(math.log2(number))
