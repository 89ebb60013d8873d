"""The forward pass: the residual states that can be reached, layer by layer."""

import math
import random
import statistics
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.limits import check_limit, checkpoint, current
from pausecomp.basics.progress import progress_bar
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Layer, Linear, Transformer
from pausecomp.decompiler.program.attention import Attention, Cell, Role, States
from pausecomp.decompiler.program.variables import Array, Variable
from pausecomp.models.program import BOS, ProgramModel

SMALLER = "use fewer fraction bits, channels or layers"
FOLLOWED_PERIOD = 12  # remainders of a longer period would cost more than they rule out
PROBES, ROUNDS = 24, 8  # random paths for an estimate, and how often that many are added while it is in doubt
FAR, HOPELESS = 10, 10_000  # times the limit: an estimate that needs no more paths, and a path that is given up
SCOUTED = 1000  # pairs of a large layer that are followed into the next one beforehand
CHUNK = 4096  # pairs that go through a layer at a time

Cells = list[tuple[Role, list[Cell]]]


@dataclass(frozen=True)
class Transitions:
    """Where the states of one role go. successors: (states, cells)."""

    states: list[int]
    variables: list[Variable]
    cells: list[Cell]
    successors: Array


@dataclass(frozen=True)
class LayerMoves:
    """One layer."""

    keys: list[list[int]]  # the states before it that have each key
    transitions: list[Transitions]


@dataclass(frozen=True)
class Reached:
    embedded: Array  # the state of each symbol at each remainder of the position: (symbols, period)
    steps: list[LayerMoves]
    final: Tensor  # (states + 1, width), BOS last


def explore(model: ProgramModel, fixed: Fixed) -> Reached:
    transformer = model.transformer
    check_limit("cases", transformer.depth, f"a program for the layers of {model.name}", "use fewer layers")
    layers = transformer.each_layer() * transformer.repeats
    live, attended = _live_channels(layers, transformer.readout)
    states, embedded = _embed(transformer, live[0], f"decompiling the embedding of {model.name}")
    steps, total, pairs = [], 0, 0
    for number, layer in enumerate(layers, start=1):
        what, later = f"decompiling layer {number} of {model.name}", len(layers) - number
        attention = Attention(fixed, layer, states, attended[number - 1])
        estimate, neighbour = _estimate(attention, what), pairs
        check_limit("numbers", 8 * attention.numbers, f"{what}, at 8 a product,", SMALLER)
        if later and estimate > 4 * SCOUTED:
            # A few of this layer's states often show at once that the next layer is too large.
            some, _ = _apply(fixed, layer, states, attention, _first_cells(attention), live[number])
            ahead = Attention(fixed, layers[number], some, attended[number])
            neighbour = _estimate(ahead, f"decompiling just a part of layer {number + 1} of {model.name}")
        # Each later layer is taken to be as large as this one, or as the one beside it if that is smaller.
        projected = total + estimate + later * min(estimate, neighbour)
        check_limit("cases", projected, f"decompiling all layers of {model.name}, by estimate,", SMALLER)

        states, step = _apply(fixed, layer, states, attention, _all_cells(attention, estimate, what), live[number])
        steps.append(step)
        pairs = sum(each.successors.size for each in step.transitions)
        total += pairs
        check_limit("cases", total, f"decompiling the first {number:,} layers of {model.name}", SMALLER)
    return Reached(embedded, steps, states.vectors)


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


def _embed(transformer: Transformer, live: Tensor, what: str) -> tuple[States, Array]:
    period, bos = 1 if transformer.positions is None else len(transformer.positions), transformer.tokens.index(BOS)
    symbols = [token for token in range(len(transformer.tokens)) if token != bos]
    check_limit("states", len(symbols) * period, what, "use a shorter period or fewer symbols")
    vectors = transformer.embed(torch.tensor(symbols)[:, None].expand(-1, period)) * live
    divisors = [divisor for divisor in range(1, period + 1) if period % divisor == 0]
    shortest = next(divisor for divisor in divisors if vectors.equal(vectors.roll(divisor, 1)))
    followed = max(divisor for divisor in range(1, FOLLOWED_PERIOD + 1) if shortest % divisor == 0)
    remainders = torch.arange(period).repeat(len(symbols)) % followed
    start = transformer.embed(torch.tensor([[bos]]))[0] * live
    states, numbers = _distinct(vectors.flatten(0, 1), remainders, start, followed)
    return states, numbers.reshape(len(symbols), period)


def _apply(
    fixed: Fixed, layer: Layer, states: States, attention: Attention, found: Cells, live: Tensor
) -> tuple[States, LayerMoves]:
    before, outputs = [], []
    for members, (role, cells) in zip(attention.roles, found, strict=True):
        before.append(torch.tensor(members).repeat_interleave(len(cells)))
        outputs.append(attention.outputs(members, role, cells).flatten(0, 1))
    rows = torch.cat(before)
    chunks = zip(rows.split(CHUNK), torch.cat(outputs).split(CHUNK), strict=True)
    after = torch.cat([_through(fixed, layer, states.vectors[part], attended) for part, attended in chunks])
    start = layer(fixed, states.vectors[None, -1:])[0]
    reached, numbers = _distinct(after * live, states.remainders[rows], start * live, states.period)
    parts = np.split(numbers, np.cumsum([len(part) for part in before])[:-1])
    transitions = [
        Transitions(members, role.variables, cells, part.reshape(len(members), len(cells)))
        for members, (role, cells), part in zip(attention.roles, found, parts, strict=True)
    ]
    return reached, LayerMoves(attention.keys, transitions)


def _through(fixed: Fixed, layer: Layer, vectors: Tensor, attended: Tensor) -> Tensor:
    checkpoint()
    return layer.network(fixed, layer.attention(fixed, vectors, attended.unbind(1)))


def _first_cells(attention: Attention) -> Cells:
    share = SCOUTED // sum(map(len, attention.roles)) + 1
    roles = (attention.role(members[0]) for members in attention.roles)
    return [(role, list(islice((cell for cell in role.cells() if cell is not None), share))) for role in roles]


def _all_cells(attention: Attention, estimate: int, what: str) -> Cells:
    """What is held against the limit is the number of pairs of a state and a cell."""
    limit = current().states
    found, pairs, done, states = [], 0, 0, sum(map(len, attention.roles))
    with progress_bar(what, "state", estimate) as advance:
        for members in attention.roles:
            role, cells, done = attention.role(members[0]), [], done + len(members)
            for cell in role.cells():
                pairs += len(members)
                advance(len(members))
                if pairs > limit:
                    check_limit("states", max(estimate, pairs * states // done), f"{what}, by estimate,", SMALLER)
                if cell is not None:
                    cells.append(cell)
            found.append((role, cells))
    return found


def _estimate(attention: Attention, what: str) -> int:
    """The number of pairs, from random paths. It refuses only what is clearly over the limit."""
    chance, limit = random.Random(0), current().states
    askers, role = [members[0] for members in attention.roles for _ in members], cache(attention.role)
    samples: list[int] = []
    for _ in range(ROUNDS):
        for _ in range(PROBES):
            samples.append(
                len(askers) * role(chance.choice(askers)).estimate(chance, HOPELESS * limit // len(askers) + 1)
            )
            if samples[-1] >= HOPELESS * limit:
                check_limit("states", sum(samples) // len(samples), f"{what}, by a low estimate,", SMALLER)
        mean, error = sum(samples) // len(samples), statistics.stdev(samples) / math.sqrt(len(samples))
        if mean <= limit:
            break
        if mean - 4 * error > limit or mean > FAR * limit:
            check_limit("states", mean, f"{what}, by estimate,", SMALLER)
    return mean


def _distinct(vectors: Tensor, remainders: Tensor, bos: Tensor, period: int) -> tuple[States, Array]:
    """The set of states, and the number in it of each vector."""
    rows, numbers = np.unique(torch.cat([vectors, remainders[:, None]], dim=1).numpy(), axis=0, return_inverse=True)
    table = torch.cat([torch.from_numpy(rows), torch.nn.functional.pad(bos, (0, 1))])
    return States(table[:, :-1], table[:, -1], period), numbers.reshape(-1)
