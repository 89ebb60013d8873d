"""A circuit's model as `GPT2LMHeadModel`, with its loop unrolled.

GPT-2 has a LayerNorm before every head and network, and the model has none. With an enormous epsilon and the matching
gain, LayerNorm only subtracts the mean. The channel `balance` keeps that mean at 0, and whatever rounding leaves of it
shows in the channel `zero`, which every reader subtracts.
"""

import torch
from torch import Tensor

from pausecomp.basics.errors import Unsupported
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts.base import PAUSE
from pausecomp.tools.exporter import checkpoint
from pausecomp.tools.exporter.checkpoint import Checkpoint, wide

GAIN = 2.0**50  # epsilon is its square, beside which any variance vanishes even in float64
SHARPNESS = 16  # an answer's logit is +8, and the other bit's is −8


def convert(model: CircuitModel, precision: str) -> Checkpoint:
    transformer, layers = model.transformer, model.transformer.each_layer()
    assert transformer.positions is not None
    if any(layer.norms for layer in layers):
        raise Unsupported(f"{model.name} has post-norm layers, which GPT-2 cannot express; export its source")
    heads = [checkpoint.one_head(model.name, layer) for layer in layers]
    own = transformer.width
    width = max([own + 2, *(len(head.query) for head in heads)])
    units = max([1, *(len(layer.hidden.bias) for layer in layers)])
    config = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        **checkpoint.common_config(width, transformer.depth, len(transformer.positions), transformer.tokens, precision),
        "n_inner": units,
        "activation_function": "relu",
        "scale_attn_weights": False,
        "layer_norm_epsilon": GAIN**2,
        "use_cache": False,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    checkpoint.check_size(model.name, config, units, "export a smaller circuit")

    balance, zero = own, own + 1
    reads, writes = torch.eye(own, width, dtype=torch.float64), torch.eye(width, own, dtype=torch.float64)
    reads[:, zero], writes[balance] = -1, -1
    gain, no_bias = torch.full((width,), GAIN), torch.zeros(width)
    norms = {"ln_1.weight": gain, "ln_1.bias": no_bias, "ln_2.weight": gain, "ln_2.bias": no_bias}
    blocks = [
        checkpoint.block(head, layer, reads, writes, units) | norms for head, layer in zip(heads, layers, strict=True)
    ]

    # The stock head has no bias, so the last LayerNorm puts a constant 1 in place of `balance`.
    constant = torch.eye(width, dtype=torch.float64)[balance]
    value, pending = (
        wide(transformer.readout.weight) @ reads + (wide(transformer.readout.bias)[:, None] - 0.5) * constant
    )
    tensors = {
        "transformer.wte.weight": wide(transformer.embedding) @ writes.T,
        "transformer.wpe.weight": wide(transformer.positions) @ writes.T,
        "transformer.ln_f.weight": gain * (1 - constant),
        "transformer.ln_f.bias": constant,
        "lm_head.weight": SHARPNESS * torch.stack([-value, value, 2 * pending]),
    }
    added = ["balance", "zero", *(f"unused[{number}]" for number in range(width - own - 2))]
    return Checkpoint(
        config,
        {"use_cache": False},
        checkpoint.stored(tensors, blocks * transformer.repeats, precision),
        list(transformer.tokens),
        [*transformer.channels, *checkpoint.fresh_names(added, transformer.channels)],
        _readout,
    )


def _readout(logits: Tensor) -> Tensor:
    return torch.stack([logits[..., 1] - logits[..., 0], logits[..., PAUSE]], -1) / (2 * SHARPNESS) + 0.5
