"""Finds whom each token attends to, without forming n² scores.

The distinct keys are sorted into a trie, one level per dimension. Every distinct query walks down it with its partial
score, and leaves a branch when even the best remaining addends cannot lift exp(score) above 0. Clamped addition is
monotone, so in fixed point this drops exactly the keys of weight 0. In floats it drops those that trail the row's best
score by `NEGLIGIBLE`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Head
from pausecomp.engines.events.columns import Column, group, project, to_numpy

NEGLIGIBLE = 70.0  # exp(−70) × 2^31 keys is still far below float64's rounding
SLACK = 30.0  # how far a row's best score may fall short of the best conceivable one
QUERIES = 1 << 14  # walked at a time, to stay in the cache
PRODUCTS = 1 << 20  # the largest table of query × key values for one dimension


@dataclass(frozen=True)
class Pattern:
    """One entry for each query and key with a weight, ordered by query and then by key."""

    queries: NDArray[np.int32]
    keys: NDArray[np.int32]
    scores: Tensor


@dataclass(frozen=True)
class _Level:
    """One dimension of the trie. The children of node p are first[p] to first[p + 1], with key values `codes`."""

    first: NDArray[np.int32] | None  # None if all keys agree here
    codes: NDArray[np.unsignedinteger]
    products: NDArray  # (query values, key values)


def find(arithmetic: Arithmetic, table: Sequence[Column], head: Head) -> Pattern:
    length = len(table[0].codes)
    queries, keys = project(arithmetic, table, head.query), project(arithmetic, table, head.key)
    (some_query, query_of), (some_key, key_of) = group(queries, length), group(keys, length)
    levels = _trie(arithmetic, queries, keys, some_key)
    found = []
    for start in range(0, len(some_query), QUERIES):
        chosen = some_query[start : start + QUERIES]
        codes = [column.codes[chosen if len(column.values) > 1 else slice(len(chosen))] for column in queries]
        query, leaf, score = _walk(arithmetic, levels, codes, len(chosen))
        found.append((query + start, leaf, score))
    query, leaf, score = (np.concatenate(part) for part in zip(*found, strict=True))

    # From distinct queries and keys back to positions.
    first = starts_of(query, len(some_query))
    position, match = _spread(first[query_of], np.diff(first)[query_of], length)
    entry, seen = _visible(key_of, len(some_key), leaf[match], position)
    rows, score = position[entry], score[match[entry]]
    order = np.argsort(rows * length + seen, kind="stable")
    if isinstance(arithmetic, Fixed):
        scores = torch.from_numpy(score[order].clip(-arithmetic.largest, arithmetic.largest).astype(np.int64))
    else:
        best = sum(level.products.max(1)[column.codes] for level, column in zip(levels, queries, strict=True))
        if len(np.unique(rows[score >= (best + np.zeros(length))[rows] - SLACK])) < length:
            raise Unsupported("some token's attention has no clear winner")
        scores = arithmetic.encode(score[order])
    return Pattern(rows[order].astype(np.int32), seen[order].astype(np.int32), scores)


def starts_of(owners: NDArray[np.integer], count: int) -> NDArray[np.int64]:
    """Where the entries of each of `count` owners begin, once they are sorted by owner; and where the last end."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))])


def _visible(key_of: NDArray, count: int, keys: NDArray, positions: NDArray) -> tuple[NDArray, NDArray]:
    """For each pair of a distinct key and a position, the places up to it with that key, and the pair's number."""
    length, starts = len(key_of), starts_of(key_of, count)
    by_key = np.sort(key_of * length + np.arange(length))
    low, high, last = starts[keys], starts[keys + 1], keys * length + positions
    cut = np.flatnonzero(by_key[high - 1] > last)  # searching is slow, and most keys lie wholly in the past
    high[cut] = np.searchsorted(by_key, last[cut], "right")
    pair, index = _spread(low, high - low, length)
    return pair, by_key[index] % length


def _trie(arithmetic: Arithmetic, queries: list[Column], keys: list[Column], some_key: NDArray) -> list[_Level]:
    starts_node = np.arange(len(some_key)) == 0
    dtype: type = np.float64
    if isinstance(arithmetic, Fixed):
        reach = arithmetic.largest * (2 if arithmetic.stepwise else len(keys) + 2)
        dtype = np.int16 if reach < 2**15 - 1 else np.int64 if reach < 2**63 - 1 else object
    levels = []
    for query, key in zip(queries, keys, strict=True):
        if len(query.values) * len(key.values) > PRODUCTS:
            raise Unsupported("its queries and keys take too many different values")
        products: NDArray = to_numpy(arithmetic.multiply(query.values[:, None], key.values)).astype(dtype)
        first, codes = None, key.codes[:1]
        if len(key.values) > 1:
            codes, started_parent = key.codes[some_key], starts_node.copy()
            starts_node[1:] |= codes[1:] != codes[:-1]
            first = np.flatnonzero(np.append(started_parent[starts_node], True)).astype(np.int32)
            codes = codes[starts_node]
        levels.append(_Level(first, codes, products))
    return levels


def _walk(arithmetic: Arithmetic, levels: list[_Level], codes: list[NDArray], count: int) -> tuple[NDArray, ...]:
    """Every (query, leaf, score) that is not pruned, for `count` queries given by their codes in each dimension."""
    dtype = levels[0].products.dtype if levels else np.dtype(np.int64)
    best = [level.products.max(1)[code] for level, code in zip(levels, codes, strict=True)]
    limit = arithmetic.largest
    needs = _needs(arithmetic, best, np.zeros(count, dtype=dtype))
    query, node, score = np.arange(count), np.zeros(count, dtype=np.intp), np.zeros(count, dtype=dtype)
    for level, code, need in zip(levels, codes, needs, strict=True):
        if level.first is None:
            score = score + level.products[:, 0].take(code.take(query))
        else:
            low = level.first.take(node)
            parent, node = _spread(low, level.first.take(node + 1) - low, 4 * max(count, QUERIES))
            query = query.take(parent)
            pair = code.take(query).astype(np.intp) * level.products.shape[1] + level.codes.take(node)
            score = score.take(parent) + level.products.take(pair)
        if arithmetic.stepwise:
            score = np.minimum(np.maximum(score, -limit), limit)
        alive = np.flatnonzero(score >= need.take(query))
        if len(alive) < len(query):
            query, node, score = query.take(alive), node.take(alive), score.take(alive)
    return query, node, score


def _needs(arithmetic: Arithmetic, best: list[NDArray], zeros: NDArray) -> list[NDArray]:
    """For each dimension and query, the least partial score after that dimension from which a weight can still come."""
    need = zeros + _least_score(arithmetic) if isinstance(arithmetic, Fixed) else sum(best, zeros) - SLACK - NEGLIGIBLE
    needs, limit = [], arithmetic.largest
    for addend in reversed(best):
        needs.append(need)
        earlier = need - addend
        if arithmetic.stepwise:  # −B is reached from anywhere, and B + 1 from nowhere
            earlier = np.where((need <= -limit) | (need > limit), need, earlier.clip(-limit, limit + 1))
        need = earlier
    return needs[::-1]


@cache
def _least_score(fixed: Fixed) -> int:
    """The least score whose exp does not round to 0."""
    low, high = -fixed.largest, 0
    if fixed.exp(torch.tensor([low])):
        raise Unsupported(f"in {fixed.name} no attention weight is ever 0")
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fixed.exp(torch.tensor([middle])) else (middle, high)
    return high


def _spread(starts: NDArray, counts: NDArray, size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The members of the given ranges, each with the number of its range. Gives up well past `size` of them."""
    ends = np.cumsum(counts)
    if len(ends) and ends[-1] > 8 * size + 256:
        raise Unsupported("its attention is spread over too many tokens")
    owner = np.repeat(np.arange(len(starts)), counts)
    return owner, np.arange(len(owner)) + (starts - ends + counts).take(owner)
