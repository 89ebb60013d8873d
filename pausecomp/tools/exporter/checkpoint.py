"""What the two architectures have in common: the parts of a checkpoint, and how a layer's weights are laid out."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pausecomp.basics.errors import Notice
from pausecomp.basics.progress import announce_memory
from pausecomp.core.transformer import Head, Layer
from pausecomp.models.stock import Dimensions

FEWEST_CHECKS = 2  # inputs that every export is run on, however large it is
SLOW_WORK = 2 * 10**9  # takes a core some tens of seconds
WEIGHT_COPIES = 4  # the checkpoint, its bytes, the stock model, and that under noise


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
    rewrites: list[tuple[str, str]]  # regular expressions, in order, each with its replacement
    first: list[int]  # tokens that go before the text's
    roles: dict[str, str]  # such as bos_token


class Manual(NamedTuple):
    """What a folder says about its checkpoint, as far as that depends on the kind of source."""

    exact: bool
    facts: dict[str, Any]  # for pausecomp.json
    card: dict[str, str]  # the blanks of the model card
    spelling: Spelling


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


def check_cost(name: str, config: dict[str, Any], remedy: str) -> None:
    """Before any tensor is built, refuse a model past the limits, and announce one that takes long or much memory."""
    shape, itemsize = Dimensions.of(config), getattr(torch, config["dtype"]).itemsize
    size = shape.weights * itemsize
    shown = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    what = f"{name}: a stock model of {shape.layers:,} layers and {shape.positions:,} positions ({shown} of weights)"
    shape.check(f"{what}, to run,", remedy, FEWEST_CHECKS)
    announce_memory(WEIGHT_COPIES * size + shape.masks * shape.positions**2 * itemsize, what)
    if FEWEST_CHECKS * shape.work > SLOW_WORK:
        cost = f"forms {shape.scores:,} attention scores for each input, so checking it may take minutes"
        warnings.warn(f"{what} {cost}; for less, {remedy}", Notice, stacklevel=2)


def stock_heads(heads: Iterable[Head]) -> list[Head]:
    """In float64. Those that attend uniformly add up to one."""
    heads = [Head(wide(head.query), wide(head.key), wide(head.value)) for head in heads]
    uniform = [head for head in heads if not (head.query.any() and head.key.any())]
    if len(uniform) < 2:
        return heads
    total = torch.stack([head.value for head in uniform]).sum(0)
    return [Head(total[:0], total[:0], total), *(head for head in heads if head not in uniform)]


def head_room(layers: Iterable[Sequence[Head]]) -> tuple[int, int]:
    """The heads that a stock layer needs, and their size, which must hold a query and what a head writes."""
    count, size = 1, 1
    for heads in layers:
        count = max(count, len(heads))
        size = max([size, *(max(len(head.query), int(head.value.any(1).sum())) for head in heads)])
    return count, size


def wide(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float64)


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


def stored(tensors: dict[str, Tensor], blocks: Iterable[dict[str, Tensor]], precision: str) -> dict[str, Tensor]:
    """Every tensor under its stock name, with memory of its own, since safetensors refuses shared ones."""
    named = ((f"transformer.h.{n}.{name}", tensor) for n, parts in enumerate(blocks) for name, tensor in parts.items())
    dtype = getattr(torch, precision)
    return {name: tensor.to(dtype, copy=True).contiguous() for name, tensor in chain(tensors.items(), named)}


def fresh_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The wanted names, with primes on those that a user's name has taken."""
    names, used = [], set(taken)
    for name in wanted:
        while name in used:
            name += "'"
        names.append(name)
        used.add(name)
    return names
