"""A circuit's data set."""

from itertools import cycle, islice

import numpy as np
from numpy.random import Generator

from circuits import Circuit, evaluate
from logic.words import keys_of
from pausecomp.basics.limits import check_limit
from pausecomp.experiments.datasets.pools import Pool, uniform_rows
from pausecomp.experiments.datasets.saving import Arrays
from pausecomp.sources.ports import Bits
from pausecomp.sources.sampling import boundary_pairs, every_input, random_inputs

PAIRS_AT_ONCE = 1024
CANDIDATES = 4  # for each row, where there are several outputs to balance
ROUNDS = 256


def draw(circuit: Circuit, count: int, uniform: bool, replace: bool, rng: Generator) -> Arrays:
    width, outputs = circuit.num_inputs, len(circuit.outputs)
    wanted = count if replace else min(count, 1 << width)
    check_limit("numbers", 4 * wanted * max(width + outputs, 32), f"drawing {wanted:,} inputs", "take fewer samples")
    if uniform:
        inputs, near_miss = uniform_rows(2, width, wanted, replace, rng).astype(bool), np.zeros(wanted, dtype=bool)
    elif outputs == 1:
        inputs, near_miss = _one_output(circuit, wanted, replace, rng)
    else:
        inputs, near_miss = _several_outputs(circuit, min(wanted, 1 << width), rng)
    order = rng.permutation(wanted if replace else len(inputs)) % len(inputs)
    return {
        "inputs": inputs[order].astype(np.uint8),
        "labels": evaluate(circuit, inputs[order]).astype(np.uint8),
        "near_miss": near_miss[order],
        "input_names": np.array(circuit.input_names, dtype=str),
        "output_names": np.array(circuit.output_names, dtype=str),
    }


def _one_output(circuit: Circuit, count: int, replace: bool, rng: Generator) -> tuple[Bits, Bits]:
    width = circuit.num_inputs
    pool = Pool(lambda rows: evaluate(circuit, rows.astype(bool))[:, 0], 2, width, rng)
    if not pool.list_if_few(count):
        pool.add(_pairs(circuit, count // 8 + 1, rng)[1])  # a near miss needs a positive on the boundary
        pool.add(_random(width, 2 * count + 256, rng))
    replace = replace and all(pool.found)
    zeros = pool.grow(0, count // 2)
    ones = pool.grow(1, count - (count // 2 if replace else zeros))
    ones, zeros = (count - count // 2, count // 2) if replace else (ones, pool.grow(0, count - ones))
    positives = pool.first(1, ones)
    misses = pool.near_misses(positives, (zeros + 1) // 2)
    negatives = list(islice(cycle(misses | pool.found[0]), zeros))
    near = [False] * ones + [key in misses for key in negatives]
    return np.vstack([positives, pool.rows(negatives)]), np.array(near)


def _several_outputs(circuit: Circuit, count: int, rng: Generator) -> tuple[Bits, Bits]:
    """Half of the rows are pairs across which an output flips. The others even out the outputs as far as they can."""
    width = circuit.num_inputs
    low, high = _pairs(circuit, count // 4, rng)
    wanted = CANDIDATES * count
    others = rng.permutation(every_input(width)) if 1 << width <= 4 * wanted else _random(width, wanted, rng)
    rows = np.concatenate([low, high, others])
    distinct = np.sort(list({key: place for place, key in reversed(list(enumerate(keys_of(rows))))}.values()))
    paired, rest = np.split(distinct, [np.searchsorted(distinct, 2 * len(low))])
    signs = evaluate(circuit, rows).astype(np.int8) * 2 - 1
    chosen, excess = [paired], signs[paired].sum(0, dtype=np.float64)
    missing = count - len(paired)
    for turn, group in enumerate(np.array_split(rest, max(1, min(ROUNDS, missing)))):
        size = len(range(turn, missing, min(ROUNDS, missing) or 1))
        chosen.append(group[np.argsort(signs[group] @ excess, kind="stable")[:size]])
        excess += signs[chosen[-1]].sum(0)
    places = np.concatenate(chosen)
    return rows[places], places < len(low)


def _random(width: int, count: int, rng: Generator) -> Bits:
    ends = np.array([[False] * width, [True] * width], dtype=bool).reshape(2, width)
    return np.concatenate([random_inputs(width, count, rng), ends])


def _pairs(circuit: Circuit, count: int, rng: Generator) -> tuple[Bits, Bits]:
    sizes = [min(PAIRS_AT_ONCE, count - start) for start in range(0, max(count, 1), PAIRS_AT_ONCE)]
    found = [boundary_pairs(circuit, _random(circuit.num_inputs, 2 * PAIRS_AT_ONCE, rng), size, rng) for size in sizes]
    return np.concatenate([low for low, _ in found]), np.concatenate([high for _, high in found])
