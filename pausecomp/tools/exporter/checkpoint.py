"""What every architecture gives the exporter, and the steps that they share."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pausecomp.basics.errors import Notice
from pausecomp.basics.progress import announce_memory
from pausecomp.core.transformer import Head
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.stock import Dimensions

FEWEST_CHECKS = 2  # inputs that every export is run on, however large it is
SLOW_WORK = 2 * 10**9  # takes a core some tens of seconds
WEIGHT_COPIES = 4  # the checkpoint, its bytes, the stock model, and that under noise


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


class Wording(NamedTuple):
    """How the tokens of a circuit's checkpoint stand for the prompt and the answers."""

    output_ids: list[list[int]]  # for each output, the tokens that say 0 and 1
    ignored: str  # a regular expression for what is dropped from a text: blanks, and pauses that are already there
    usage: str  # for the card


Architecture = Callable[[CircuitModel, str], tuple[Checkpoint, Wording]]
"""Converts a circuit's model to a stock class, in a float type."""


class Manual(NamedTuple):
    """What a folder says about its checkpoint, as far as that depends on the kind of source."""

    exact: bool
    facts: dict[str, Any]  # for pausecomp.json
    card: dict[str, str]  # the blanks of the model card
    spelling: Spelling


def check_cost(name: str, config: dict[str, Any], remedy: str) -> Dimensions:
    """Before any tensor is built, refuse a model past the limits, and announce one that takes long or much memory."""
    from transformers import AutoConfig

    shape, itemsize = Dimensions.of(AutoConfig.for_model(**config)), getattr(torch, config["dtype"]).itemsize
    size = shape.weights * itemsize
    shown = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
    what = f"{name}: a stock model of {shape.layers:,} layers and {shape.positions:,} positions ({shown} of weights)"
    shape.check(f"{what}, to run,", remedy, FEWEST_CHECKS)
    announce_memory(WEIGHT_COPIES * size + shape.masks * shape.positions**2 * itemsize, what)
    if FEWEST_CHECKS * shape.work > SLOW_WORK:
        cost = f"forms {shape.scores:,} attention scores for each input, so checking it may take minutes"
        warnings.warn(f"{what} {cost}; for less, {remedy}", Notice, stacklevel=2)
    return shape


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


def fresh_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The wanted names, with primes on those that a user's name has taken."""
    names, used = [], set(taken)
    for name in wanted:
        while name in used:
            name += "'"
        names.append(name)
        used.add(name)
    return names
