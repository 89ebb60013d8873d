"""Decides whether two circuits with the same ports compute the same function. The cheapest method goes first."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from circuits import Circuit, evaluate
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.hashing import equal_outputs
from pausecomp.equivalence.match import match
from pausecomp.equivalence.sweep import sweep
from pausecomp.sources.ports import Bits
from pausecomp.sources.sampling import every_batch, random_batches

_SAMPLES = 1 << 12
_EXHAUSTIVE = 1 << 34  # inputs × wires


def find_difference(source: Circuit, target: Circuit, deadline: Deadline) -> list[bool] | None:
    """An input on which the circuits differ, or None if they are proved equal. Raises `OutOfTime` otherwise."""
    width = source.num_inputs
    if 1 << width <= _SAMPLES:
        return _try(source, target, every_batch(width, _SAMPLES), deadline)
    equal = equal_outputs(source, target)
    if equal.all():
        return None
    source, target = (replace(side, outputs=side.outputs[~equal], output_names=()) for side in (source, target))
    if witness := _try(source, target, islice(random_batches(width, _SAMPLES), 1), deadline):
        return witness
    graph, pairs = match(source, target, deadline)
    if all(first == second for first, second in pairs):
        return None
    if (source.num_wires + target.num_wires + 256 * (width + len(pairs))) << width <= _EXHAUSTIVE:
        return _try(source, target, every_batch(width, 4 * _SAMPLES), deadline)
    return sweep(graph, pairs, deadline)


def _try(source: Circuit, target: Circuit, batches: Iterable[Bits], deadline: Deadline) -> list[bool] | None:
    for rows in batches:
        deadline.check()
        differing = np.flatnonzero((evaluate(source, rows) != evaluate(target, rows)).any(axis=1))
        if len(differing):
            return rows[differing[0]].tolist()
    return None
