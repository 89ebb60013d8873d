"""A program's data set. Labels are balanced within each length, so that the length does not give the label away."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from logic import EOS, Program, evaluate, evaluate_nodes
from logic.sampling import edge_words
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.experiments.datasets.pools import SYMBOLS_AT_ONCE, Pool, Rows, at_most_all, uniform_rows
from pausecomp.experiments.datasets.saving import NO_TARGET, PADDING, Arrays

MOST_LENGTHS = 128  # each may need a search of its own
MOST_EDGE_WORDS = 64
NEARBY = 4  # lengths this close share their words, and a search that found few
Taken = list[tuple[Rows, NDArray[np.bool_]]]  # for each length, the words and which of them are near misses


def draw(program: Program, lengths: list[int], count: int, uniform: bool, rng: Generator) -> Arrays:
    check_limit("numbers", 4 * max(count, 32) * max(lengths[-1], 32), "this data set", "take fewer or shorter words")
    taken = (_uniform if uniform else _balanced)(program, lengths, count, rng)
    words = [word for rows, _ in taken for word in rows]
    order = rng.permutation(len(words))
    inputs = np.full((len(words), max(map(len, words))), PADDING, np.min_scalar_type(-len(program.alphabet)))
    for row, place in zip(inputs, order, strict=True):
        row[: len(words[place])] = words[place]
    return {
        "inputs": inputs,
        "lengths": np.array([len(words[place]) for place in order]),
        "labels": np.concatenate([_accepts(program, rows) for rows, _ in taken])[order, None].astype(np.uint8),
        "near_miss": np.concatenate([flags for _, flags in taken])[order],
        "alphabet": np.array(program.alphabet),
    }


def _uniform(program: Program, lengths: list[int], count: int, rng: Generator) -> Taken:
    symbols = len(program.alphabet)
    sizes = _shares(lengths, count, partial(at_most_all, symbols))
    return [(uniform_rows(symbols, length, size, rng), np.zeros(size, bool)) for length, size in sizes.items() if size]


def _balanced(program: Program, lengths: list[int], count: int, rng: Generator) -> Taken:
    pools = _pools(program, lengths, count, rng)
    pairs = _shares(pools, count // 2, lambda length, share: pools[length].grow(0, pools[length].grow(1, share)))
    sizes = {length: [pairs[length]] * 2 for length in pools}
    for label in sorted((0, 1), key=lambda label: sum(len(pool.found[label]) for pool in pools.values())):
        missing = count - sum(map(sum, sizes.values()))
        for length, more in _shares(pools, missing, partial(_beyond, pools, pairs, label)).items():
            sizes[length][label] += more
    return [pools[length].take(ones, zeros) for length, (zeros, ones) in sizes.items() if ones + zeros]


def _beyond(pools: dict[int, Pool], taken: dict[int, int], label: int, length: int, share: int) -> int:
    return pools[length].grow(label, taken[length] + share) - taken[length]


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


def _pools(program: Program, lengths: list[int], count: int, rng: Generator) -> dict[int, Pool]:
    allowed, symbols = set(lengths), len(program.alphabet)
    if len(lengths) > (most := min(MOST_LENGTHS, max(count, 2))):
        inner = rng.choice(lengths[1:-1], most - 2, replace=False).tolist()
        lengths = sorted([lengths[0], *inner, lengths[-1]])
    share = count // len(lengths) + 1
    edges = min(share // 2 + 2, MOST_EDGE_WORDS)
    pools: dict[int, Pool] = {}

    def pool_of(length: int) -> Pool:
        if length not in pools:
            pools[length] = Pool(partial(_accepts, program), symbols, length, rng)
        return pools[length]

    # A search is slow, so most lengths live on words cut down from longer ones.
    next_search = lengths[-1]
    with progress_bar(program.name, "length", len(lengths)) as advance:
        for length in reversed(lengths):
            advance(1)
            pool = pool_of(length)
            if pool.list_if_few(share):
                continue
            for longer in range(length + 1, length + NEARBY + 1):
                if longer in pools:
                    pool.add_shortened(pools[longer], edges)
            if length <= next_search and not pool.knows_both():
                # A search gives a shorter word where the language has none of this length.
                found = edge_words(program, length, edges, int(rng.integers(2**31)))
                for word in found:
                    if len(word) in allowed:
                        pool_of(len(word)).add(word[None])
                if len(set(evaluate(program, found).tolist())) < 2:  # it looks down to half the length
                    next_search = 3 * length // 4
                elif not pool.knows_both():
                    next_search = length - NEARBY
            pool.add(_random_words(symbols, length, max(2 * share, 16), rng))
    return dict(sorted(pools.items()))


def _random_words(symbols: int, length: int, count: int, rng: Generator) -> Rows:
    """Half are uniform, and the others have their own mix of symbols."""
    mixes = [None if row % 2 else rng.dirichlet(np.ones(symbols)) for row in range(count)]
    return np.stack([rng.choice(symbols, length, p=mix) for mix in mixes])


def _accepts(program: Program, rows: Rows) -> NDArray[np.bool_]:
    blocks = np.array_split(rows, rows.size // SYMBOLS_AT_ONCE + 1)
    return np.concatenate([evaluate_nodes([program.accept], program.alphabet, block)[0][:, -1] for block in blocks])


def hints(program: Program, inputs: Rows, lengths: NDArray[np.integer[Any]]) -> Arrays:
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


def _sequences(program: Program, inputs: Rows, lengths: NDArray[np.integer[Any]]) -> Arrays:
    """BOS and the word, padded with BOS. The target at a position is whether the word up to there is accepted."""
    bos = len(program.alphabet)
    token_ids = np.full((len(inputs), inputs.shape[1] + 1), bos, np.min_scalar_type(bos))
    np.copyto(token_ids[:, 1:], inputs, casting="unsafe", where=inputs != PADDING)
    blocks = np.array_split(inputs, inputs.size // SYMBOLS_AT_ONCE + 1)
    targets = np.concatenate([evaluate_nodes([program.accept], program.alphabet, block)[0] for block in blocks])
    targets = np.where(np.arange(token_ids.shape[1]) <= lengths[:, None], targets, np.int8(NO_TARGET))
    return {"token_ids": token_ids, "targets": targets, "vocabulary": np.array([*program.alphabet, "BOS"])}
