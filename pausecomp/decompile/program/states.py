"""The forward pass: the residual states that can be reached, layer by layer.

A set of states is a tensor (states + 1, width). Its last row is the state of BOS, which sees only itself.
"""

import random
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from pausecomp.arithmetic import Fixed
from pausecomp.decompile.program.attention import Attention, Cell, Role
from pausecomp.decompile.program.variables import Array, Variable
from pausecomp.limits import check_limit, current
from pausecomp.models.program import BOS, ProgramModel
from pausecomp.transformer import Layer, Linear, Transformer

SMALLER = "use fewer fraction bits, channels or layers"
PROBES = 24  # random paths for an estimate
CLEARLY = 4  # an estimate refuses a model only if it is this many times the limit; below that, the count decides
HOPELESS = 2**40  # this many times the limit, a path is not followed further


@dataclass(frozen=True)
class Transitions:
    """Where the states of one role go. successors: (states, cells)."""

    states: list[int]
    variables: list[Variable]
    cells: list[Cell]
    successors: Array


@dataclass(frozen=True)
class Step:
    """One layer."""

    keys: list[list[int]]  # the states before it that have each key
    transitions: list[Transitions]


@dataclass(frozen=True)
class Reached:
    embedded: Array  # the state of each symbol at each remainder of the position: (symbols, period)
    steps: list[Step]
    final: Tensor


def explore(model: ProgramModel, fixed: Fixed) -> Reached:
    transformer = model.transformer
    check_limit("cases", transformer.depth, f"a program for the layers of {model.name}", "use fewer layers")
    layers = transformer.each_layer() * transformer.repeats
    live, attended = _live_channels(layers, transformer.readout)
    states, embedded = _embed(transformer, live[0], f"decompiling the embedding of {model.name}")
    steps, total = [], 0
    for number, layer in enumerate(layers, start=1):
        what = f"decompiling layer {number} of {model.name}"
        attention = Attention(fixed, layer, states, attended[number - 1])
        states, step = _apply(fixed, layer, states, attention, live[number], what)
        steps.append(step)
        total += sum(each.successors.size for each in step.transitions)
        check_limit("cases", total, f"decompiling the first {number:,} layers of {model.name}", SMALLER)
    return Reached(embedded, steps, states)


def _live_channels(layers: list[Layer], readout: Linear) -> tuple[list[Tensor], list[Tensor]]:
    """The channels that can matter after the embedding and each layer, and those that can after each layer's heads."""
    live, attended = [(readout.weight != 0).any(0)], []
    for layer in reversed(layers):
        units = (layer.output.weight[live[-1]] != 0).any(0)
        needed = live[-1] | (layer.hidden.weight[units] != 0).any(0) | bool(layer.norms)
        attended.append(needed)
        for head in layer.each_head():
            if (value := head.value[attended[-1]]).any():
                needed = needed | (torch.cat([head.query, head.key, value]) != 0).any(0)
        live.append(needed)
    return live[::-1], attended[::-1]


def _embed(transformer: Transformer, live: Tensor, what: str) -> tuple[Tensor, Array]:
    period, bos = 1 if transformer.positions is None else len(transformer.positions), transformer.tokens.index(BOS)
    symbols = [token for token in range(len(transformer.tokens)) if token != bos]
    check_limit("states", len(symbols) * period, what, "use a shorter period or fewer symbols")
    vectors = transformer.embed(torch.tensor(symbols)[:, None].expand(-1, period))
    states, numbers = _distinct(vectors.flatten(0, 1) * live, transformer.embed(torch.tensor([[bos]]))[0] * live)
    return states, numbers.reshape(len(symbols), period)


def _apply(
    fixed: Fixed, layer: Layer, states: Tensor, attention: Attention, live: Tensor, what: str
) -> tuple[Tensor, Step]:
    found = _enumerate(attention, what)
    before, outputs = [], []
    for members, (role, cells) in zip(attention.roles, found, strict=True):
        before.append(states[members].repeat_interleave(len(cells), dim=0))
        outputs.append(attention.outputs(members, role, cells).flatten(0, 1))
    after = layer.network(fixed, layer.attention(fixed, torch.cat(before), torch.cat(outputs).unbind(1)))
    reached, numbers = _distinct(after * live, layer(fixed, states[None, -1:])[0] * live)
    parts = np.split(numbers, np.cumsum([len(part) for part in before])[:-1])
    transitions = [
        Transitions(members, role.variables, cells, part.reshape(len(members), len(cells)))
        for members, (role, cells), part in zip(attention.roles, found, parts, strict=True)
    ]
    return reached, Step(attention.keys, transitions)


def _enumerate(attention: Attention, what: str) -> list[tuple[Role, list[Cell]]]:
    """The cells of each role. What is held against the limit is the number of pairs of a state and a cell."""
    limit, estimate = current().states, _estimate(attention)
    if estimate > CLEARLY * limit:
        check_limit("states", estimate, f"{what}, by estimate,", SMALLER)
    check_limit("numbers", 8 * attention.numbers, f"{what}, at 8 a product,", SMALLER)
    found, pairs, done, states = [], 0, 0, sum(map(len, attention.roles))
    for members in attention.roles:
        role = attention.role(members[0])
        leaves = list(islice(role.cells(), (limit - pairs) // len(members) + 1))
        pairs, done = pairs + len(leaves) * len(members), done + len(members)
        if pairs > limit:
            check_limit("states", max(estimate, pairs * states // done), f"{what}, by estimate,", SMALLER)
        found.append((role, [cell for cell in leaves if cell is not None]))
    return found


def _estimate(attention: Attention) -> int:
    chance, limit = random.Random(0), current().states
    askers = [members[0] for members in attention.roles for _ in members]
    roles: dict[int, Role] = {}
    total = 0
    for probes in range(1, PROBES + 1):  # noqa: B007
        state = chance.choice(askers)
        roles[state] = roles.get(state) or attention.role(state)
        total += len(askers) * roles[state].estimate(chance, HOPELESS * limit)
        if total >= HOPELESS * limit:
            break
    return total // probes


def _distinct(vectors: Tensor, bos: Tensor) -> tuple[Tensor, Array]:
    """The set of states, and the number of each vector in it."""
    distinct, numbers = np.unique(vectors.numpy(), axis=0, return_inverse=True)
    return torch.cat([torch.from_numpy(distinct), bos]), numbers.reshape(-1)
