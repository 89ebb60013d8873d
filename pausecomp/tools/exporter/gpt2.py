"""A circuit's model as `GPT2LMHeadModel`, with its loop unrolled.

GPT-2 has a LayerNorm before every head and network, and the model has none. With an enormous epsilon and the matching
gain, LayerNorm only subtracts the mean. The channel `balance` keeps that mean at 0, and whatever rounding leaves of it
shows in the channel `zero`, which every reader subtracts.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from pausecomp.core.transformer import Head, Layer, Transformer
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.protocol import PAUSE
from pausecomp.tools.exporter import checkpoint, tokenizer
from pausecomp.tools.exporter.checkpoint import Checkpoint, Target, wide

# LayerNorm's gain. Epsilon is its square, beside which the variance has to vanish.
LIGHT_GAIN, GAIN, HEAVY_GAIN = 2.0**15, 2.0**50, 2.0**200  # for float16, float32 and float64 to hold
LIGHT = 2.0**-7  # the most that the light gain may move a unit's sum by
HEAVY = 2.0**20  # weights from here on need the heavy gain
SHARPNESS = 16  # an answer's logit is +8, and the other bit's is −8
BLOCKS = "transformer.h"
EAGER_SCORES = 1 << 24  # of one layer; up to here the default is the attention that returns its weights


def convert(model: CircuitModel, target: Target) -> Checkpoint:
    transformer, precision, layers = model.transformer, target.precision, checkpoint.plain_layers(model)
    assert transformer.positions is not None
    heads = [checkpoint.stock_heads(layer.each_head()) for layer in layers]
    own, (count, size) = transformer.width, checkpoint.head_room(heads)
    size = max(size, math.ceil((own + 2) / count))
    width, units = count * size, max([1, *(len(layer.hidden.bias) for layer in layers)])
    gain, (tokens, votes, output_ids) = _gain(transformer, precision), _vocabulary(model)
    length, steps = model.protocol.length, model.protocol.generated_tokens
    config = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        **common_config(width, transformer.depth, count, length, tokens, precision),
        "n_inner": units,
        "activation_function": "relu",
        "scale_attn_weights": False,
        "layer_norm_epsilon": gain**2,
        "use_cache": transformer.decodes,
        "bos_token_id": None,
        "eos_token_id": None,
        **({"attn_implementation": "eager"} if count * length**2 <= EAGER_SCORES else {}),
    }
    shape = checkpoint.check_circuit_cost(model, config)

    balance, zero = own, own + 1
    reads, writes = torch.eye(own, width, dtype=torch.float64), torch.eye(width, own, dtype=torch.float64)
    reads[:, zero], writes[balance] = -1, -1
    gains, no_bias = torch.full((width,), gain, dtype=torch.float64), torch.zeros(width)
    norms = {"ln_1.weight": gains, "ln_1.bias": no_bias, "ln_2.weight": gains, "ln_2.bias": no_bias}
    blocks = (
        block(*parts, reads, writes, size, units) | norms
        for parts in [*zip(heads, layers, strict=True)] * transformer.repeats
    )

    # The stock head has no bias, so the last LayerNorm puts a constant 1 in place of `balance`.
    constant = torch.eye(width, dtype=torch.float64)[balance]
    rows = wide(transformer.readout.weight) @ reads + (wide(transformer.readout.bias)[:, None] - 0.5) * constant
    tensors = {
        "transformer.wte.weight": pad(wide(transformer.embedding), (0, 0, 0, len(tokens) - len(transformer.tokens)))
        @ writes.T,
        "transformer.wpe.weight": wide(transformer.positions) @ writes.T,
        "transformer.ln_f.weight": gains * (1 - constant),
        "transformer.ln_f.bias": constant,
        "lm_head.weight": votes @ rows,
    }
    added = ["balance", "zero", *(f"unused[{number}]" for number in range(width - own - 2))]
    return Checkpoint(
        shape,
        config,
        {"use_cache": transformer.decodes, **({"max_new_tokens": steps} if steps else {})},
        checkpoint.stored(tensors, blocks, BLOCKS, precision),
        tokens,
        [*transformer.channels, *checkpoint.fresh_names(added, transformer.channels)],
        partial(checkpoint.readout_of, votes, 0),
        tokenizer.of_prompts(tokens, model.protocol, [0] * length, ignored=r"[_\s]|<pause>"),
        {"output_token_ids": output_ids, "pause_token_id": transformer.pause, "pending_token_id": transformer.pause},
        {"prompt": "a bit for each input (token ids 0 and 1)"},
    )


def _gain(transformer: Transformer, precision: str) -> float:
    """The least that will do. LayerNorm then shrinks a token by about its variance / (2 × epsilon) of itself."""
    assert transformer.positions is not None
    heaviest = max(float(weight.abs().max()) for weight in transformer.parameters() if weight.numel())
    if heaviest * (float(transformer.positions.abs().max()) / LIGHT_GAIN) ** 2 <= LIGHT:
        return LIGHT_GAIN
    return HEAVY_GAIN if heaviest >= HEAVY and precision == "float64" else GAIN


def _vocabulary(model: CircuitModel) -> tuple[list[str], Tensor, list[list[int]]]:
    """The tokens; (tokens, readout rows): what a row, less ½, adds to a token's logit; and each output's two ids."""
    tokens, protocol, outputs = list(model.transformer.tokens), model.protocol, range(len(model.output_names))
    rows, answers = torch.eye(len(model.transformer.readout.bias), dtype=torch.float64), protocol.answers
    votes, ids = torch.zeros(len(tokens), len(rows), dtype=torch.float64), [[0, 1] for _ in outputs]
    if protocol.follows == "decoding":
        votes = rows[: len(tokens)]
    elif protocol.pending is not None:  # every output is read from the first row, and a pause outvotes both bits
        votes[0], votes[1], votes[PAUSE] = -rows[0], rows[0], 2 * rows[protocol.pending]
    else:  # the outputs share a position, so each has tokens of its own
        votes = torch.cat([votes, torch.stack([-rows[answers.rows], rows[answers.rows]], 1).flatten(0, 1)])
        ids = [[len(tokens) + 2 * output, len(tokens) + 2 * output + 1] for output in outputs]
        tokens += [f"<{bit}:{output}>" for output in outputs for bit in (0, 1)]
    return tokens, SHARPNESS * votes, ids


# OpenAI-GPT has the same names


def common_config(
    width: int, layers: int, heads: int, positions: int, tokens: Sequence[str], precision: str
) -> dict[str, Any]:
    return {
        "dtype": precision,
        "vocab_size": len(tokens),
        "n_positions": positions,
        "n_embd": width,
        "n_layer": layers,
        "n_head": heads,
        "tie_word_embeddings": False,
        **dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop", "summary_first_dropout"), 0.0),
    }


def block(
    heads: Sequence[Head], layer: Layer, reads: Tensor, writes: Tensor, size: int, units: int, query_scale: float = 1
) -> dict[str, Tensor]:
    """A stock block without its norms, whose heads have that `size`. Its matrices are (in, out).

    reads: (width, stock width) takes the stock stream to the model's; writes: (stock width, width) is the way back.
    """
    width, stock_width = reads.shape
    projections = torch.zeros(3, stock_width, stock_width, dtype=torch.float64)
    outputs = torch.zeros(stock_width, stock_width, dtype=torch.float64)
    for number, head in enumerate(heads):
        written = torch.arange(width) if size >= width else head.value.any(1).nonzero()[:, 0]
        start = number * size
        for projection, part in zip(
            projections, [head.query * query_scale, head.key, head.value[written]], strict=True
        ):
            projection[start : start + len(part)] = part @ reads
        outputs[:, start : start + len(written)] = writes[:, written]
    idle = units - len(layer.hidden.bias)
    return {
        "attn.c_attn.weight": projections.flatten(0, 1).T,
        "attn.c_attn.bias": torch.zeros(3 * stock_width),
        "attn.c_proj.weight": outputs.T,
        "attn.c_proj.bias": torch.zeros(stock_width),
        "mlp.c_fc.weight": pad(wide(layer.hidden.weight) @ reads, (0, 0, 0, idle)).T,
        "mlp.c_fc.bias": pad(wide(layer.hidden.bias), (0, idle)),
        "mlp.c_proj.weight": pad(writes @ wide(layer.output.weight), (0, idle)).T,
        "mlp.c_proj.bias": writes @ wide(layer.output.bias),
    }
