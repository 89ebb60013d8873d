"""A program's data set. Labels are balanced within each length, so that the length does not give the label away."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from logic import EOS, Program, evaluate, evaluate_nodes
from logic.sampling import edge_words, random_words
from logic.sampling.walks import walks_of
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.experiments.datasets import negatives
from pausecomp.experiments.datasets.conditions import at_the_end
from pausecomp.experiments.datasets.pools import SYMBOLS_AT_ONCE, Batch, WordPool, at_most_all, uniform_rows
from pausecomp.experiments.datasets.saving import NO_TARGET, PADDING, Arrays

MOST_LENGTHS = 128  # each may need a search of its own
MOST_EDGE_WORDS = 64
NEARBY = 4  # lengths this close share their words, and a search that found few
Taken = list[tuple[Batch, NDArray[np.bool_]]]  # words of one length, and which of them are near misses


def draw(program: Program, lengths: list[int], count: int, uniform: bool, replace: bool, rng: Generator) -> Arrays:
    check_limit("numbers", 4 * max(count, 32) * max(lengths[-1], 32), "this data set", "take fewer or shorter words")
    taken = [
        part for part in (_uniform if uniform else _balanced)(program, lengths, count, replace, rng) if len(part[0])
    ]
    sizes = np.concatenate([np.full(len(rows), rows.shape[1]) for rows, _ in taken])
    inputs = np.full((len(sizes), sizes.max()), PADDING, np.min_scalar_type(-len(program.alphabet)))
    inputs[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate([rows.ravel() for rows, _ in taken])
    order = rng.permutation(count if replace else len(inputs)) % len(inputs)
    return {
        "inputs": inputs[order],
        "lengths": sizes[order],
        "labels": np.concatenate([_accepts(program, rows) for rows, _ in taken])[order, None].astype(np.uint8),
        "near_miss": np.concatenate([flags for _, flags in taken])[order],
        "alphabet": np.array(program.alphabet),
    }


def _uniform(program: Program, lengths: list[int], count: int, replace: bool, rng: Generator) -> Taken:
    symbols = len(program.alphabet)
    sizes = _shares(lengths, count, (lambda _, share: share) if replace else partial(at_most_all, symbols))
    return [(uniform_rows(symbols, length, size, replace, rng), np.zeros(size, bool)) for length, size in sizes.items()]


def _balanced(program: Program, lengths: list[int], count: int, replace: bool, rng: Generator) -> Taken:
    pools = _pools(program, lengths, count, rng)

    def pairs_at(length: int, share: int) -> int:
        pool = pools[length]
        if replace and all(pool.found):
            pool.grow(1, share), pool.grow(0, share)
            return share
        return pool.grow(0, pool.grow(1, share))

    pairs = _shares(pools, count // 2, pairs_at)
    sizes = {length: [pairs[length]] * 2 for length in pools}
    for label in sorted((0, 1), key=lambda label: sum(len(pool.found[label]) for pool in pools.values())):
        missing = count - sum(map(sum, sizes.values()))
        for length, more in _shares(pools, missing, partial(_beyond, pools, pairs, label)).items():
            sizes[length][label] += more
    positives = {length: pools[length].first(1, ones) for length, (_, ones) in sizes.items()}
    supplies = [negatives.supply(program, pools[n], positives[n], sizes[n][0], rng) for n in pools]
    further = sum(zeros for zeros, _ in sizes.values()) - sum(pairs.values())
    chosen = negatives.choose(program, supplies, list(pairs.values()), further, replace)
    return [
        *((rows, np.zeros(len(rows), bool)) for rows in positives.values()),
        *((each.rows[places], each.near[places]) for each, places in zip(supplies, chosen, strict=True)),
    ]


def _beyond(pools: dict[int, WordPool], taken: dict[int, int], label: int, length: int, share: int) -> int:
    return max(pools[length].grow(label, taken[length] + share) - taken[length], 0)


def _shares(lengths: Collection[int], total: int, available: Callable[[int, int], int]) -> dict[int, int]:
    """Spread a total over the lengths, as evenly as `available(length, share)` allows."""
    shares, open_lengths = dict.fromkeys(lengths, 0), list(lengths)
    while open_lengths and (missing := total - sum(shares.values())):
        count, still_open = len(open_lengths), []
        for place, length in enumerate(open_lengths):
            asked = shares[length] + missing * (place + 1) // count - missing * place // count
            shares[length] = available(length, asked)
            still_open += [length] * (shares[length] == asked)
        open_lengths = still_open
    return shares


def _pools(program: Program, lengths: list[int], count: int, rng: Generator) -> dict[int, WordPool]:
    allowed, symbols = set(lengths), len(program.alphabet)
    if len(lengths) > (most := min(MOST_LENGTHS, max(count, 2))):
        inner = rng.choice(lengths[1:-1], most - 2, replace=False).tolist()
        lengths = sorted([lengths[0], *inner, lengths[-1]])
    share = count // len(lengths) + 1
    edges = min(share // 2 + 2, MOST_EDGE_WORDS)
    pools: dict[int, WordPool] = {}

    def pool_of(length: int) -> WordPool:
        if length not in pools:
            pools[length] = WordPool(partial(_accepts, program), symbols, length, rng)
        return pools[length]

    # A search is slow, so most lengths live on words cut down from longer ones. An automaton needs none.
    next_search, pause = lengths[-1], NEARBY
    for verdict in (False, True):
        if walks := walks_of(program, verdict, lengths[-1]):
            next_search, possible = -1, np.intersect1d(walks.lengths, lengths)
            each = count // max(len(possible), 1) + 1
            drawn = walks.draw(possible.repeat(each), rng)
            for place, length in enumerate(possible.tolist()):
                pool_of(length).add(np.stack(drawn[place * each : (place + 1) * each]))
    with progress_bar(program.name, "length", len(lengths)) as advance:
        for length in reversed(lengths):
            advance(1)
            pool = pool_of(length)
            if pool.list_if_few(share):
                continue
            nearby = [pools[n] for n in range(length + 1, length + NEARBY + 1) if n in pools and next_search >= 0]
            for longer in nearby:
                pool.add_shortened(longer, edges)
            if length <= next_search and not pool.knows_both():
                # A search gives a shorter word where the language has none of this length.
                found = edge_words(program, length, edges, int(rng.integers(2**31)))
                for word in found:
                    if len(word) in allowed:
                        pool_of(len(word)).add(word[None])
                if len(set(evaluate(program, found).tolist())) < 2:  # it looks down to half the length
                    next_search = 3 * length // 4
                elif not pool.knows_both():
                    # While shortening finds words, a length without any is likely to have none, as odd ones in Dyck-1.
                    pause = 2 * pause if any(all(longer.found) for longer in nearby) else NEARBY
                    next_search = length - pause
            pool.add(random_words(symbols, length, max(2 * share, 16), rng))
    return dict(sorted(pools.items()))


def _accepts(program: Program, rows: Batch) -> NDArray[np.bool_]:
    return at_the_end(program, [program.accept], rows)[:, 0]


def hints(program: Program, inputs: Batch, lengths: NDArray[np.integer[Any]]) -> Arrays:
    """Every line, and a language model's allowed symbols, at the positions 0 to n; 0 beyond the end of a word."""
    lines, rules, symbols = program.named, {rule.name: rule.node for rule in program.next}, [*program.alphabet, EOS]
    shape = (len(inputs), inputs.shape[1] + 1)
    columns = len(lines) + len(symbols) * bool(rules)
    check_limit("numbers", shape[0] * shape[1] * columns, "this table of hints", "take fewer samples")
    values, allowed = np.zeros((*shape, len(lines)), np.int64), np.zeros((*shape, len(symbols) * bool(rules)), np.uint8)
    for rows in np.array_split(np.arange(len(inputs)), inputs.size // SYMBOLS_AT_ONCE + 1):
        inside = np.arange(shape[1]) <= lengths[rows, None]
        found = evaluate_nodes([*lines.values(), *rules.values()], program.alphabet, inputs[rows])
        for column, name in enumerate(lines):
            try:
                values[rows, :, column] = found[column] * inside
            except OverflowError:
                raise InputError(f"the line {name} takes values beyond 64 bits; leave out --hints") from None
        for symbol, value in zip(rules, found[len(lines) :], strict=True):
            allowed[rows, :, symbols.index(symbol)] = value & inside
    arrays = {"hints": values, "hint_names": np.array(list(lines))} | _sequences(program, inputs, lengths)
    return arrays | ({"next": allowed} if rules else {})


def _sequences(program: Program, inputs: Batch, lengths: NDArray[np.integer[Any]]) -> Arrays:
    """BOS and the word, padded with BOS. The target at a position is whether the word up to there is accepted."""
    bos = len(program.alphabet)
    token_ids = np.full((len(inputs), inputs.shape[1] + 1), bos, np.min_scalar_type(bos))
    np.copyto(token_ids[:, 1:], inputs, casting="unsafe", where=inputs != PADDING)
    blocks = np.array_split(inputs, inputs.size // SYMBOLS_AT_ONCE + 1)
    targets = np.concatenate([evaluate_nodes([program.accept], program.alphabet, block)[0] for block in blocks])
    targets = np.where(np.arange(token_ids.shape[1]) <= lengths[:, None], targets, np.int8(NO_TARGET))
    return {"token_ids": token_ids, "targets": targets, "vocabulary": np.array([*program.alphabet, "BOS"])}
