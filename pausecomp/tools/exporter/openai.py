"""A program's model as `OpenAIGPTLMHeadModel`, the one stock class that is post-norm with nothing added.

Its network has 4 × width hidden units. Where that is too few, the stream is repeated side by side, which changes
neither its mean nor its variance, so LayerNorm acts as before. Only the first copy is read.
"""

import math
from functools import partial

import torch
from torch import Tensor

from pausecomp.basics.errors import Unsupported
from pausecomp.models.program import BOS, ProgramModel
from pausecomp.tools.exporter import checkpoint, gpt2, tokenizer
from pausecomp.tools.exporter.addresses import by_address
from pausecomp.tools.exporter.checkpoint import Checkpoint, wide

MOST_COPIES = 4  # what `ProgramModel.stock_length` allows for
SHARPNESS = 8  # the logits of a verdict and of its opposite are at least this far from their mean


def convert(model: ProgramModel, precision: str, length: int) -> Checkpoint:
    """The position table holds BOS and `length` symbols."""
    transformer, layers = model.transformer, model.transformer.each_layer()
    if not all(layer.norms for layer in layers) or transformer.table_length is not None:
        raise Unsupported(f"{model.name} is not built as a compiled program is; export its source")
    heads = [checkpoint.stock_heads(by_address(model, head) for head in layer.each_head()) for layer in layers]
    own, has_bias = transformer.width, bool(transformer.readout.bias.any())
    least_width = max([own * (1 + has_bias), *(len(layer.hidden.bias) / 4 for layer in layers)])
    fewest, least_size = checkpoint.head_room(heads)
    shapes = (
        (copies, count)
        for copies in range(math.ceil(least_width / own), MOST_COPIES + 1)
        for count in range(fewest, copies * own // least_size + 1)
        if copies * own % count == 0
    )
    copies, count = next(shapes, (0, 0))
    if not copies:
        raise Unsupported(
            f"{model.name} has too many hidden units or heads for its width in OpenAI-GPT; "
            "compile it with --keep-all, which spreads them over more channels"
        )
    width, bos, eos = copies * own, transformer.tokens.index(BOS), len(transformer.tokens)
    tokens = _vocabulary(model)
    special = {"bos_token_id": bos, "eos_token_id": eos, "pad_token_id": eos}
    config = {
        "model_type": "openai-gpt",
        "architectures": ["OpenAIGPTLMHeadModel"],
        **gpt2.common_config(width, len(layers), count, length + 1, tokens, precision),
        "afn": "relu",
        "layer_norm_epsilon": 0.0,
        **special,
    }
    shape = checkpoint.check_cost(model.name, config, "lower --max-length")

    reads, writes = torch.eye(own, width, dtype=torch.float64), torch.eye(own, dtype=torch.float64).repeat(copies, 1)
    blocks, size = [], width // count
    for its_heads, layer in zip(heads, layers, strict=True):
        blocks.append(gpt2.block(its_heads, layer, reads, writes, size, 4 * width, query_scale=math.sqrt(size)))
        for name, vector in layer.norms.named_parameters():
            number, part = name.split(".")
            blocks[-1][f"ln_{int(number) + 1}.{part.replace('gain', 'weight')}"] = writes @ wide(vector)

    # The added tokens are embedded as BOS is, since a row of zeros would make LayerNorm divide by 0.
    embedding = wide(transformer.embedding)[[*range(eos), *[bos] * (len(tokens) - eos)]] @ writes.T
    period = torch.zeros(1, own) if transformer.positions is None else transformer.positions
    positions = wide(period)[torch.arange(length + 1) % len(period)] @ writes.T
    rows = wide(transformer.readout.weight) @ reads
    if has_bias:  # the stock head has none, so the stream's last writer puts a constant 1 in the last channel
        rows[:, -1] = wide(transformer.readout.bias)
        scaled, added = (blocks[-1]["ln_2.weight"], blocks[-1]["ln_2.bias"]) if blocks else (embedding, positions)
        scaled[..., -1], added[..., -1] = 0, 1
    tensors = {
        "transformer.tokens_embed.weight": embedding,
        "transformer.positions_embed.weight": positions,
        "lm_head.weight": _head(model, rows, reads[transformer.channels.index("one")]),
    }
    repeated = [f"copy {copy} of {name}" for copy in range(1, copies) for name in transformer.channels]
    sampling = {"do_sample": True, "top_k": 0, "suppress_tokens": [bos, *range(eos + 1, len(tokens))]}
    return Checkpoint(
        shape,
        config,
        {**special, "max_length": length + 1, "use_cache": False, **(sampling if model.language_model else {})},
        checkpoint.stored(tensors, blocks, gpt2.BLOCKS, precision),
        tokens,
        [*transformer.channels, *checkpoint.fresh_names(repeated, transformer.channels)],
        partial(_readout, model),
        tokenizer.of_words(
            tokens, model.alphabet, bos, {key.removesuffix("_id"): tokens[n] for key, n in special.items()}
        ),
        special,
        {},
    )


def _vocabulary(model: ProgramModel) -> list[str]:
    """The model's own tokens, EOS, and for each output a token that says no and one that says yes."""
    suffixes = [f":{number}" if len(model.output_names) > 1 else "" for number in range(len(model.output_names))]
    verdicts = [f"<{verdict}{suffix}>" for suffix in suffixes for verdict in ("reject", "accept")]
    bos, *added = checkpoint.fresh_names(["<bos>", "<eos>", *verdicts], model.alphabet)
    return [*(bos if token == BOS else token for token in model.transformer.tokens), *added]


def _next_ids(model: ProgramModel) -> list[int]:
    """The tokens that a language model's last readout rows stand for."""
    tokens = model.transformer.tokens
    return [*(n for n, token in enumerate(tokens) if token != BOS), len(tokens)] if model.language_model else []


def _head(model: ProgramModel, rows: Tensor, one: Tensor) -> Tensor:
    """Softmax over all tokens is the language model's distribution, or without one the verdict."""
    outputs, first = len(model.output_names), len(model.transformer.tokens) + 1
    never = -2 * rows.abs().sum(1).max().clamp(min=512) * one
    head = never.repeat(first + 2 * outputs, 1)
    if model.language_model:
        head[_next_ids(model)] = rows[outputs:]
    else:
        head[first:] = 0
    head[first::2] -= SHARPNESS * rows[:outputs]
    head[first + 1 :: 2] += SHARPNESS * rows[:outputs]
    return head


def _readout(model: ProgramModel, logits: Tensor) -> Tensor:
    verdicts = logits[..., len(model.transformer.tokens) + 1 :]
    return torch.cat([(verdicts[..., 1::2] - verdicts[..., ::2]) / (2 * SHARPNESS), logits[..., _next_ids(model)]], -1)
