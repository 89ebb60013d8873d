"""A circuit's model as `GPT2LMHeadModel`, with its loop unrolled.

GPT-2 has a LayerNorm before every head and network, and the model has none. With an enormous epsilon and the matching
gain, LayerNorm only subtracts the mean. The channel `balance` keeps that mean at 0, and whatever rounding leaves of it
shows in the channel `zero`, which every reader subtracts.
"""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from pausecomp.basics.errors import Unsupported
from pausecomp.core.transformer import Transformer
from pausecomp.models.circuit import CircuitModel
from pausecomp.tools.exporter import checkpoint
from pausecomp.tools.exporter.checkpoint import Checkpoint, wide

# LayerNorm's gain. Epsilon is its square, beside which the variance has to vanish.
LIGHT_GAIN, GAIN, HEAVY_GAIN = 2.0**15, 2.0**50, 2.0**200  # for float16, float32 and float64 to hold
LIGHT, HEAVY = (
    2.0**-7,
    2.0**20,
)  # the most that the light gain may move a unit's sum by; weights that need the heavy one
SHARPNESS = 16  # an answer's logit is +8, and the other bit's is −8
EAGER_SCORES = 1 << 24  # of one layer; up to here the default is the attention that returns its weights


def convert(model: CircuitModel, precision: str) -> Checkpoint:
    transformer, layers = model.transformer, model.transformer.each_layer()
    assert transformer.positions is not None
    if any(layer.norms or any(head.offset is not None for head in layer.each_head()) for layer in layers):
        raise Unsupported(
            f"{model.name} has post-norm layers or offsets, which GPT-2 cannot express; export its source"
        )
    heads = [checkpoint.stock_heads(layer.each_head()) for layer in layers]
    own, (count, size) = transformer.width, checkpoint.head_room(heads)
    size = max(size, math.ceil((own + 2) / count))
    width, units = count * size, max([1, *(len(layer.hidden.bias) for layer in layers)])
    gain, (tokens, votes) = _gain(transformer, precision), _vocabulary(model)
    length, steps = len(transformer.positions), model.layout.protocol.generated_tokens
    config = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        **checkpoint.common_config(width, transformer.depth, count, length, tokens, precision),
        "n_inner": units,
        "activation_function": "relu",
        "scale_attn_weights": False,
        "layer_norm_epsilon": gain**2,
        "use_cache": transformer.decodes,
        "bos_token_id": None,
        "eos_token_id": None,
        **({"attn_implementation": "eager"} if count * length**2 <= EAGER_SCORES else {}),
    }
    smaller = "export a smaller circuit" + ("" if transformer.decodes else ", or use --layout chain")
    checkpoint.check_cost(model.name, config, smaller)

    balance, zero = own, own + 1
    reads, writes = torch.eye(own, width, dtype=torch.float64), torch.eye(width, own, dtype=torch.float64)
    reads[:, zero], writes[balance] = -1, -1
    gains, no_bias = torch.full((width,), gain, dtype=torch.float64), torch.zeros(width)
    norms = {"ln_1.weight": gains, "ln_1.bias": no_bias, "ln_2.weight": gains, "ln_2.bias": no_bias}
    blocks = (
        checkpoint.block(*parts, reads, writes, size, units) | norms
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
        config,
        {"use_cache": transformer.decodes, **({"max_new_tokens": steps} if steps else {})},
        checkpoint.stored(tensors, blocks, precision),
        tokens,
        [*transformer.channels, *checkpoint.fresh_names(added, transformer.channels)],
        partial(_readout, votes),
    )


def _gain(transformer: Transformer, precision: str) -> float:
    """The least that will do. LayerNorm then shrinks a token by about its variance / (2 × epsilon) of itself."""
    assert transformer.positions is not None
    heaviest = max(float(weight.abs().max()) for weight in transformer.parameters() if weight.numel())
    if heaviest * (float(transformer.positions.abs().max()) / LIGHT_GAIN) ** 2 <= LIGHT:
        return LIGHT_GAIN
    return HEAVY_GAIN if heaviest >= HEAVY and precision == "float64" else GAIN


def output_token_ids(model: CircuitModel) -> list[list[int]] | None:
    """Where the outputs share a position, each has a token for 0 and one for 1, after the model's own."""
    if model.layout.pending or model.transformer.decodes:
        return None
    first = len(model.transformer.tokens)
    return [[first + 2 * output, first + 2 * output + 1] for output in range(len(model.output_names))]


def _vocabulary(model: CircuitModel) -> tuple[list[str], Tensor]:
    """The tokens, and (tokens, readout rows): what each row, less ½, adds to a token's logit."""
    tokens = list(model.transformer.tokens)
    votes = torch.eye(len(model.transformer.readout.bias), dtype=torch.float64)
    if model.layout.pending:  # the rows are `value` and `pending`, and a pause outvotes both bits
        votes = torch.stack([-votes[0], votes[0], 2 * votes[1]])
    elif output_token_ids(model) is not None:
        votes = pad(torch.stack([-votes, votes], 1).flatten(0, 1), (0, 0, len(tokens), 0))
        tokens += [f"<{bit}:{output}>" for output in range(len(model.output_names)) for bit in (0, 1)]
    return tokens, SHARPNESS * votes


def _readout(votes: Tensor, logits: Tensor) -> Tensor:
    return logits @ votes / votes.square().sum(0) + 0.5
