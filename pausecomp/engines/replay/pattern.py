"""Finds whom each token attends to, without forming n² scores.

The dimensions of a head fall into *digits*: runs in which the first dimension of a key determines the others. A digit
turns a partial score x into clip(x + shift, low, high), which is monotone. So for each value of a query's digit, the
values of a key's digit can be listed from which exp(score) could still come out above 0, were all other digits at their
best. Under exact addressing there is one, so a query spells out its key, and a join finds the tokens that have it.
Only keys whose weight is exactly 0 are dropped. In floats, those trail the best by so much that exp underflows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic import Fixed
from pausecomp.engines.replay.calculator import Array, Calculator, FixedCalculator, FloatCalculator, Matrix, with_room
from pausecomp.engines.replay.columns import Codes, Column, coded, group, project

UNDERFLOW = {torch.float32: 104.0, torch.float64: 746.0}  # exp(−x) is 0 from here on
REACH = {torch.float32: 124.0, torch.float64: 1000.0}  # keys are kept this far below the best conceivable score
AT_A_TIME = 1 << 16  # queries, or pairs of digits, to stay in the cache
MOST_PAIRS = 1 << 30  # of the values of one digit
SPREAD = 1 << 22  # pairs of a query and a key that are allowed beyond 8 for each token


@dataclass(frozen=True)
class Pattern:
    """One entry for each query and key with a weight, ordered by query and then by key."""

    queries: NDArray[np.int32]
    keys: NDArray[np.int32]
    scores: Column


class _Digit(NamedTuple):
    query_codes: Codes  # (positions,)
    key_codes: Codes
    queries: Array  # (dimensions, query codes)
    keys: Array


class _Matches(NamedTuple):
    """Query code q goes with the entries from starts[q] to starts[q + 1]."""

    starts: NDArray[np.int64]
    keys: NDArray[np.int64]  # each one's part of the packed key
    effect: tuple[Array, ...]  # shift, low and high; a single number where all are equal
    need: Any  # the least partial score after this digit from which a weight can come
    one_each: bool


def find(
    calculator: Calculator, table: Mapping[int, Column], query: Matrix, key: Matrix, read: range, window: int | None
) -> Pattern:
    """`read` goes up to the length of the run. In floats, what is found for the queries before it may be incomplete."""
    length = read.stop
    rows = np.intersect1d(query.rows, key.rows).tolist()
    digits = list(_digits([[project(calculator, table, m, row, length) for m in (query, key)] for row in rows], length))
    places = [prod(digit.keys.shape[1] for digit in digits[:end]) for end in range(len(digits) + 1)]
    if places[-1] >= 2**62:
        raise Unsupported("its keys take too many different values")
    matches = _matches(calculator, digits, places)
    index = _KeyIndex(digits, places, length)
    found, room = [], 8 * length + SPREAD + key.columns**2  # a head may gather a token for each channel
    for start in range(0, length, AT_A_TIME):
        chosen = slice(start, min(start + AT_A_TIME, length))
        positions, packed, scores = _walk(calculator, digits, matches, chosen)
        entry, seen = index.visible(packed, positions, window, room)
        positions, scores, room = positions[entry], scores[entry], room - len(entry)
        if not all(match.one_each for match in matches):
            order = np.lexsort((seen, positions))
            positions, seen, scores = positions[order], seen[order], scores[order]
        if isinstance(calculator, FloatCalculator):
            best = sum((_best(digit)[digit.query_codes[positions]] for digit in digits), np.zeros(len(positions)))
            scores = scores + best
            winners = positions[_wins_outright(calculator, scores, best) & (positions >= read.start)]
            if len(np.unique(winners)) < chosen.stop - max(start, read.start):
                raise Unsupported("some token's attention has no clear winner")
        scores = calculator.finish(scores)
        narrow = np.min_scalar_type(-calculator.largest - 1) if scores.dtype.kind == "i" else scores.dtype
        found.append((positions.astype(np.int32), seen.astype(np.int32), scores.astype(narrow)))
    queries, keys, scores = (np.concatenate(part) for part in zip(*found, strict=True))
    return Pattern(queries, keys, coded(scores))


def starts_of(owners: Codes, count: int) -> NDArray[np.int64]:
    """Where the entries of each of `count` owners begin, once they are sorted by owner; and where the last end."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))])


def _digits(dimensions: list[list[Column]], length: int) -> Iterator[_Digit]:
    runs: list[list[list[Column]]] = []
    for dimension in dimensions:
        if not runs or not _determines(runs[-1][0][1], dimension[1]):
            runs.append([])
        runs[-1].append(dimension)
    for run in runs:
        queries, keys = zip(*run, strict=True)
        query_codes, query_values = _jointly(queries, length)
        key_codes, key_values = _jointly(keys, length)
        if query_values.shape[1] * key_values.shape[1] > MOST_PAIRS:
            raise Unsupported("its queries and keys take too many different values")
        yield _Digit(query_codes, key_codes, query_values, key_values)


def _determines(first: Column, second: Column) -> bool:
    if len(second.values) == 1:
        return True
    implied = np.zeros(len(first.values), dtype=second.codes.dtype)
    for sample in (slice(None, None, len(first.codes) // 200 | 1), slice(None)):  # a sample settles most
        implied[first.codes[sample]] = second.codes[sample]
        if (implied[first.codes[sample]] != second.codes[sample]).any():
            return False
    return True


def _jointly(parts: tuple[Column, ...], length: int) -> tuple[Codes, Array]:
    varying = [column for column in parts if len(column.values) > 1] or [parts[0]]
    if len(varying) == 1:
        return varying[0].codes, np.stack(np.broadcast_arrays(*(column.values for column in parts)))
    some, codes = group(varying, length)
    return codes, np.stack([column.values[column.codes[some]] for column in parts])


def _best(digit: _Digit) -> Array:
    """In floats, the most that each query code can gain."""
    return np.array([(query @ digit.keys).max() for query in digit.queries.T])


@np.errstate(all="ignore")
def _wins_outright(floats: FloatCalculator, scores: Array, best: Array) -> NDArray[np.bool_]:
    """Which scores, once they are rounded to the format, leave no weight to any key that was dropped."""
    kind = floats.arithmetic.accumulator
    return floats.finish(scores) - floats.finish(best - REACH[kind]) >= UNDERFLOW[kind]


def _effects(calculator: Calculator, digit: _Digit, bound: Any) -> Iterator[tuple[int, Array, Array, Array]]:
    """For blocks of query codes: the first code, and the shift, low and high for each key code."""
    step = max(1, AT_A_TIME // digit.keys.shape[1])
    for start in range(0, digit.queries.shape[1], step):
        addends = calculator.multiply(digit.queries[:, start : start + step, None], digit.keys[:, None])
        if isinstance(calculator, FixedCalculator):
            shift = with_room(addends, 2 * bound).sum(0)
        else:  # floats count from the best
            shift = addends.sum(0) - addends.sum(0).max(1, keepdims=True)
        if calculator.stepwise:
            low, high = (calculator.sum(np.full(shift.shape, sign * calculator.largest), addends) for sign in (-1, 1))
        else:
            low, high = (np.full(shift.shape, sign * bound, dtype=shift.dtype) for sign in (-1, 1))
        yield start, shift, low, high


def _matches(calculator: Calculator, digits: list[_Digit], places: list[int]) -> list[_Matches]:
    bound: Any = inf  # of any partial score
    need: Any
    if isinstance(calculator, FixedCalculator):
        bound, need = calculator.largest * (2 + sum(len(d.keys) for d in digits)), _least_score(calculator.arithmetic)
        need = need if need > -calculator.largest else -bound  # a score below the range is clamped into it
    else:
        need = -REACH[calculator.arithmetic.accumulator]
    at_best = [
        np.array([[part.max() for part in effect] for _, *effect in _effects(calculator, digit, bound)], dtype=object)
        .max(0)
        .tolist()
        for digit in digits
    ]
    number = int if bound < inf else float
    most = [number(0)]  # the highest partial score before each digit
    for shift, low, high in at_best:
        most.append(number(min(max(most[-1] + number(shift), low), high)))
    matches = []
    for digit, place, before, (shift, low, high) in reversed(list(zip(digits, places, most, at_best, strict=False))):
        parts = []
        for start, *effect in _effects(calculator, digit, bound):
            query, key = np.nonzero(np.minimum(np.maximum(before + effect[0], effect[1]), effect[2]) >= need)
            parts.append((query + start, key * place, *(part[query, key] for part in effect)))
        query, keys, *effect = (np.concatenate(part) for part in zip(*parts, strict=True))
        starts = starts_of(query, digit.queries.shape[1])
        shared = tuple(part[:1] if (part == part[:1]).all() else part for part in effect)
        matches.append(_Matches(starts, keys, shared, need, bool((np.diff(starts) == 1).all())))
        need = -bound if need <= low else bound if need > high else max(-bound, min(bound, need - number(shift)))
    return matches[::-1]


def _walk(calculator: Calculator, digits: list[_Digit], matches: list[_Matches], chosen: slice) -> tuple[NDArray, ...]:
    """Every (position, packed key, score) for the chosen positions whose score is high enough."""
    positions = np.arange(chosen.start, chosen.stop)
    packed, scores = np.zeros_like(positions), np.zeros(1, dtype=calculator.dtype)  # one score stands for all
    rows: Any = chosen
    for digit, match in zip(digits, matches, strict=True):
        entry = digit.query_codes[rows]
        if not match.one_each:
            entry = entry.astype(np.intp)
            parent, entry = _spread(match.starts[entry], np.diff(match.starts)[entry], 8 * AT_A_TIME + SPREAD)
            scores = np.broadcast_to(scores, packed.shape)[parent]
            positions, packed = positions[parent], packed[parent]
            rows = positions
        packed += match.keys.take(entry)
        shift, low, high = (part if len(part) == 1 else part.take(entry) for part in match.effect)
        scores = np.minimum(np.maximum(scores + shift, low), high)
        if not (scores >= match.need).all():
            scores = np.broadcast_to(scores, packed.shape)
            alive = scores >= match.need
            positions, packed, scores = positions[alive], packed[alive], scores[alive]
            rows = positions
    return positions, packed, np.broadcast_to(scores, packed.shape)


class _KeyIndex:
    """The positions, sorted by their packed keys."""

    def __init__(self, digits: list[_Digit], places: list[int], length: int) -> None:
        packed = np.zeros(length, dtype=np.int64)
        for start in range(0, length, AT_A_TIME):
            for digit, place in zip(digits, places, strict=False):
                packed[start : start + AT_A_TIME] += digit.key_codes[start : start + AT_A_TIME] * np.int64(place)
        self._distinct = None
        if places[-1] > 8 * length:
            self._distinct, packed = np.unique(packed, return_inverse=True)
        self._starts = starts_of(packed, places[-1] if self._distinct is None else len(self._distinct) + 1)
        packed *= length
        packed += np.arange(length)
        packed.sort()
        self._sorted = packed

    def visible(self, keys: NDArray, positions: NDArray, window: int | None, room: int) -> tuple[NDArray, NDArray]:
        """For each pair of a packed key and a position, the places up to it with that key, and the pair's number."""
        if self._distinct is not None:
            nearest = np.searchsorted(self._distinct, keys).clip(max=len(self._distinct) - 1)
            keys = np.where(self._distinct[nearest] == keys, nearest, len(self._distinct))
        length = len(self._sorted)
        low, high, last = self._starts[keys], self._starts[keys + 1], keys * length + positions
        cut = np.flatnonzero((self._sorted[high - 1] > last) & (low < high))  # most keys lie wholly in the past
        high[cut] = np.searchsorted(self._sorted, last[cut], "right")
        if window is not None:
            low = np.maximum(low, np.searchsorted(self._sorted, last - min(window, length), "right"))
        pair, index = _spread(low, high - low, room)
        return pair, self._sorted[index] - keys[pair] * length


@cache
def _least_score(fixed: Fixed) -> int:
    """The least score whose exp does not round to 0."""
    low, high = -fixed.largest - 1, 0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fixed.exp(torch.tensor([middle])) else (middle, high)
    return high


def _spread(starts: NDArray, counts: NDArray, most: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The members of the given ranges, each with the number of its range."""
    ends = np.cumsum(counts)
    if len(ends) and ends[-1] > most:
        raise Unsupported("its attention is spread over too many tokens")
    owner = np.repeat(np.arange(len(starts)), counts)
    return owner, np.arange(len(owner)) + (starts - ends + counts).take(owner)
