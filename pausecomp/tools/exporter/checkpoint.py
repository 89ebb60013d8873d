"""What every architecture gives the exporter, and the steps that they share."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pausecomp.basics.errors import Notice, Unsupported
from pausecomp.basics.progress import announce_memory
from pausecomp.basics.text import counted
from pausecomp.core.transformer import Head, Layer
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.stock import Dimensions

FEWEST_CHECKS = 2  # inputs that every export is run on, however large it is
SLOW_WORK = 2 * 10**9  # takes a core some tens of seconds
LIGHT_WEIGHTS = "--layout gates and the default --radix, which have no large weights"
WEIGHT_COPIES = 4  # the checkpoint, its bytes, the stock model, and that under noise


@dataclass(frozen=True)
class Target:
    """What to write, besides what the compile options say."""

    architecture: str | None = None  # by default the only one that fits, or else GPT-2
    rotate: int | None = None
    gguf: bool = False
    precision: str = "float32"


class Spelling(NamedTuple):
    """How text becomes tokens."""

    rewrites: list[tuple[str, str]]  # regular expressions, in order, each with its replacement
    pieces: str  # a regular expression that then finds each token between blanks
    first: list[int]  # tokens that go before the text's
    roles: dict[str, str]  # such as bos_token
    fused: bool = True  # whether decoding puts no blank between tokens


@dataclass(frozen=True)
class Checkpoint:
    """A stock model. Its first channels are those of the model that it was made from."""

    shape: Dimensions
    config: dict[str, Any]
    generation: dict[str, Any]
    tensors: dict[str, Tensor]
    tokens: list[str]
    channels: list[str]
    readout: Callable[[Tensor], Tensor]  # from stock logits (..., tokens) to the rows of the model's own readout
    spelling: Spelling
    facts: dict[str, Any]  # for pausecomp.json
    card: dict[str, str]  # the blanks of the model card
    watched: Tensor | None = None  # (1 or positions, some): the only tokens that `readout` takes, if it is not all


Architecture = Callable[[CircuitModel, Target], Checkpoint]
"""Converts a circuit's model to a stock class. Its facts say which tokens are the answers, and its card the prompt."""


def check_cost(name: str, config: dict[str, Any], remedy: str, runs: int = FEWEST_CHECKS) -> Dimensions:
    """Before any tensor is built, refuse a model past the limits, and announce one that takes long or much memory."""
    from transformers import AutoConfig

    shape, itemsize = Dimensions.of(AutoConfig.for_model(**config)), getattr(torch, config["dtype"]).itemsize
    size = shape.weights * itemsize
    shown = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    sizes = f"{counted(shape.layers, 'layer')} and {shape.positions:,} positions ({shown} of weights)"
    what = f"{name}: a stock model of {sizes}"
    shape.check(f"{what}, to run,", remedy, FEWEST_CHECKS)
    announce_memory(WEIGHT_COPIES * size + shape.masks * shape.positions**2 * itemsize, what)
    if runs * shape.work > SLOW_WORK:
        cost = f"forms {shape.scores:,} attention scores for each input, so checking it may take minutes"
        warnings.warn(f"{what} {cost}; for less, {remedy}", Notice, stacklevel=2)
    return shape


def check_circuit_cost(model: CircuitModel, config: dict[str, Any]) -> Dimensions:
    if not model.transformer.decodes:
        return check_cost(model.name, config, "export a smaller circuit, or use --layout chain")
    return check_cost(model.name, config, "export a smaller circuit", runs=2 << (model.lut or 0))  # for every entry


def plain_layers(model: CircuitModel) -> list[Layer]:
    layers, window = model.transformer.each_layer(), None if model.protocol.carried is None else model.protocol.length
    heads = (head for layer in layers for head in layer.each_head())
    if any(layer.norms for layer in layers) or any((head.offset, head.window) != (None, window) for head in heads):
        raise Unsupported(f"{model.name} has post-norm layers, offsets or windows of its own; export its source")
    return layers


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


def stored(
    tensors: dict[str, Tensor], blocks: Iterable[dict[str, Tensor]], prefix: str, precision: str
) -> dict[str, Tensor]:
    """Every tensor under its stock name, with memory of its own, since safetensors refuses shared ones."""
    named = ((f"{prefix}.{n}.{name}", tensor) for n, parts in enumerate(blocks) for name, tensor in parts.items())
    dtype = getattr(torch, precision)
    return {name: tensor.to(dtype, copy=True).contiguous() for name, tensor in chain(tensors.items(), named)}


def readout_of(votes: Tensor, constant: float, logits: Tensor) -> Tensor:
    """The model's readout, where each row, less ½, adds its (tokens, rows) `votes` to a `constant` in each logit."""
    return (logits - constant) @ votes / votes.square().sum(0) + 0.5


def fresh_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The wanted names, with primes on those that a user's name has taken."""
    names, used = [], set(taken)
    for name in wanted:
        while name in used:
            name += "'"
        names.append(name)
        used.add(name)
    return names
