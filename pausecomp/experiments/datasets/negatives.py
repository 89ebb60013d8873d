"""Chooses a program's negatives among near misses and other words, so that its conditions fail equally often."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from logic import Program
from logic.words import keys_of
from pausecomp.experiments.datasets.conditions import Failures, at_the_end, conditions_of
from pausecomp.experiments.datasets.pools import Batch, WordPool

FEWEST_ROUNDS, MOST_ROUNDS = 2, 8  # of breeding from the words that fail few conditions


class Supply(NamedTuple):
    """Rejected words of one length."""

    rows: Batch
    near: NDArray[np.bool_]  # (rows,): whether each is a near miss
    anagram: NDArray[np.bool_]  # (rows,): whether it has the symbols of a positive in another order
    fails: NDArray[np.bool_]  # (rows, conditions)


def supply(program: Program, pool: WordPool, positives: Batch, wanted: int, rng: Generator) -> Supply:
    conditions = list(conditions_of(program))
    several = len(conditions) > 1
    misses = pool.near_misses(positives, min(16 * wanted, 2 * wanted + 1024) if several else wanted)
    seen = misses | pool.found[0] | pool.shuffled(positives, wanted)
    rows = pool.rows(seen)
    fails = ~at_the_end(program, conditions, rows)
    scarce_before = 0
    for turn in range(MOST_ROUNDS * (several and not pool.complete and len(rows) > 0)):
        kinds, kind, sizes = _kinds(fails)
        minimal = ((kinds.astype(np.float32) @ ~kinds.T) == 0).sum(0) == 1  # no other kind fails only a part of it
        scarce = sizes[minimal & (sizes < wanted)].sum()
        if turn >= FEWEST_ROUNDS and scarce in (0, scarce_before):
            break
        scarce_before, chances = scarce, minimal / sizes**2
        count = pool.batch(wanted) // 4
        parents = rows[rng.choice(len(rows), count, p=chances[kind] / chances[kind].sum())]
        fresh = pool.rows(dict.fromkeys(key for key in keys_of(pool.mutated(parents, count)) if key not in seen))
        failing = ~at_the_end(program, conditions, fresh)
        seen |= dict.fromkeys(keys_of(fresh))
        rows, fails = np.vstack([rows, fresh[failing.any(1)]]), np.vstack([fails, failing[failing.any(1)]])
    known = set(keys_of(np.sort(positives, kind="stable")))
    anagram = np.array([key in known for key in keys_of(np.sort(rows, kind="stable"))], np.bool_)
    return Supply(rows, np.arange(len(rows)) < len(misses), anagram, fails)


def choose(
    program: Program, supplies: list[Supply], matched: list[int], further: int, replace: bool
) -> list[NDArray[np.intp]]:
    """The rows to take from each supply: its `matched` number, to balance its length, and `further` rows from any."""
    kinds, kind, _ = _kinds(np.vstack([each.fails for each in supplies]))
    starts = np.cumsum([0, *(len(each.rows) for each in supplies)])
    owner, near = np.repeat(np.arange(len(supplies)), np.diff(starts)), np.concatenate([each.near for each in supplies])
    # Within a kind, the lengths take turns, and so do near misses and other words. Among each of those, every other
    # word is an anagram as far as they last, so that the counts of the symbols do not give the label away.
    group, anagram = 2 * (owner * len(kinds) + kind) + near, np.concatenate([each.anagram for each in supplies])
    queue = np.argsort(2 * _ranks(2 * group + anagram) + (anagram != near), kind="stable")
    queue = queue[np.argsort(2 * _ranks(group[queue]) + ~near[queue], kind="stable")]
    failures = Failures(list(conditions_of(program).values()), kinds)

    def take(waiting: NDArray[np.intp], count: int, repeat: bool) -> NDArray[np.intp]:
        available = np.bincount(kind[waiting], minlength=len(kinds))
        shares = failures.share_out(count, count * (available > 0) if repeat else available)
        parts = (np.resize(waiting[kind[waiting] == each], shares[each]) for each in np.flatnonzero(shares))
        return np.concatenate([waiting[:0], *parts])

    by_length = np.split(queue[np.argsort(owner[queue], kind="stable")], starts[1:-1])
    chosen = np.concatenate([take(each, count, replace) for each, count in zip(by_length, matched, strict=True)])
    chosen = np.append(chosen, take(queue[~np.isin(queue, chosen)], further, False))
    return [chosen[owner[chosen] == number] - start for number, start in enumerate(starts[:-1])]


def _kinds(fails: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], NDArray[np.intp], NDArray[np.intp]]:
    """The distinct rows, the place of each row among them, and how many there are of each."""
    packed = np.packbits(fails, axis=1)
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 1 else np.uint8).ravel()
    _, first, places, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return fails[first], places, sizes


def _ranks(groups: NDArray[Any]) -> NDArray[np.intp]:
    """For each entry, how many equal ones come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
