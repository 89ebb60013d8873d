"""What the two architectures have in common: the parts of a checkpoint, and how a layer's weights are laid out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import check_limit
from pausecomp.core.transformer import Head, Layer

FEWEST_CHECKS = 2  # inputs that every export is run on, however large it is


@dataclass(frozen=True)
class Checkpoint:
    """A stock model. Its first channels are those of the model that it was made from."""

    config: dict[str, Any]
    generation: dict[str, Any]
    tensors: dict[str, Tensor]
    tokens: list[str]
    channels: list[str]
    readout: Callable[[Tensor], Tensor]  # from stock logits (..., tokens) to the rows of the model's own readout


class Spelling(NamedTuple):
    """How text becomes tokens."""

    symbols: Sequence[str]
    ignored: str  # a regular expression
    template: str  # where the `added` tokens go; $A is the text
    added: list[int]
    roles: dict[str, str]  # such as bos_token


class Manual(NamedTuple):
    """What a folder says about its checkpoint, as far as that depends on the kind of source."""

    exact: bool
    facts: dict[str, Any]  # for pausecomp.json
    card: dict[str, str]  # the blanks of the model card
    spelling: Spelling


def common_config(width: int, layers: int, positions: int, tokens: Sequence[str], precision: str) -> dict[str, Any]:
    return {
        "dtype": precision,
        "vocab_size": len(tokens),
        "n_positions": positions,
        "n_embd": width,
        "n_layer": layers,
        "n_head": 1,
        "tie_word_embeddings": False,
        **dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop", "summary_first_dropout"), 0.0),
    }


def check_size(name: str, config: dict[str, Any], units: int, remedy: str, squares: int = 0) -> None:
    """Refuse before any tensor is built. The stock class holds `squares` matrices of positions × positions."""
    width, layers, positions = config["n_embd"], config["n_layer"], config["n_positions"]
    parameters = layers * width * (4 * width + 2 * units) + (positions + 2 * config["vocab_size"]) * width
    size = parameters * getattr(torch, config["dtype"]).itemsize
    shown = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    what = f"{name}: a stock model of {layers:,} layers and {positions:,} positions ({shown} of weights), to run,"
    check_limit("numbers", parameters + squares * positions**2, what, remedy)
    check_limit("scores", FEWEST_CHECKS * max(layers, 1) * positions**2, what, remedy)


def one_head(name: str, layer: Layer) -> Head:
    """The layer's attention as a single causal head, in float64. Heads that attend alike add up."""
    heads = list(layer.each_head())
    if any(head.offset is not None for head in heads):
        raise Unsupported(
            f"{name} uses prev, and no stock architecture has a head that is tied to an offset; "
            "write the program without prev, or keep the model as a file with pausecomp compile"
        )
    if len(heads) > 1 and any(head.query.any() and head.key.any() for head in heads):
        raise Unsupported(f"{name} has a layer whose heads attend differently, and an export has one head a layer")
    width = layer.output.weight.shape[0]
    value = sum((wide(head.value) for head in heads), torch.zeros(width, width, dtype=torch.float64))
    query, key = (wide(heads[0].query), wide(heads[0].key)) if len(heads) == 1 else (value[:0], value[:0])
    return Head(query, key, value)


def wide(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float64)


def block(
    head: Head, layer: Layer, reads: Tensor, writes: Tensor, units: int, query_scale: float = 1
) -> dict[str, Tensor]:
    """A stock block without its norms. Its matrices are (in, out).

    reads: (width, stock width) takes the stock stream to the model's; writes: (stock width, width) is the way back.
    """
    width, stock_width = reads.shape
    parts = [head.query * query_scale, head.key, head.value]
    projections = torch.cat([pad(part @ reads, (0, 0, 0, stock_width - len(part))) for part in parts])
    idle = units - len(layer.hidden.bias)
    return {
        "attn.c_attn.weight": projections.T,
        "attn.c_attn.bias": torch.zeros(3 * stock_width),
        "attn.c_proj.weight": pad(writes, (0, stock_width - width)).T,
        "attn.c_proj.bias": torch.zeros(stock_width),
        "mlp.c_fc.weight": pad(wide(layer.hidden.weight) @ reads, (0, 0, 0, idle)).T,
        "mlp.c_fc.bias": pad(wide(layer.hidden.bias), (0, idle)),
        "mlp.c_proj.weight": pad(writes @ wide(layer.output.weight), (0, idle)).T,
        "mlp.c_proj.bias": writes @ wide(layer.output.bias),
    }


def stored(tensors: dict[str, Tensor], blocks: Sequence[dict[str, Tensor]], precision: str) -> dict[str, Tensor]:
    """Every tensor under its stock name, with memory of its own, since safetensors refuses shared ones."""
    named = {f"transformer.h.{n}.{name}": tensor for n, parts in enumerate(blocks) for name, tensor in parts.items()}
    dtype = getattr(torch, precision)
    return {name: tensor.to(dtype, copy=True).contiguous() for name, tensor in (tensors | named).items()}


def fresh_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The wanted names, with primes on those that a user's name has taken."""
    names, used = [], set(taken)
    for name in wanted:
        while name in used:
            name += "'"
        names.append(name)
        used.add(name)
    return names
