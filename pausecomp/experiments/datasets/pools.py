"""Distinct inputs of one length, kept by label. Circuits and programs share this: both read rows of small integers."""

from collections.abc import Callable, Iterable
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from logic.words import keys_of

Batch = NDArray[Any]  # (rows, length)

LISTED = 1 << 12  # up to so many inputs, or four times as many as are wanted, all are listed
SYMBOLS_AT_ONCE = 1 << 20
PATIENCE = 8  # rounds that find nothing new


def at_most_all(symbols: int, length: int, count: int) -> int:
    """`count`, or the number of inputs of this length if that is less."""
    return min(count, symbols ** min(length, count.bit_length()))


def uniform_rows(symbols: int, length: int, count: int, replace: bool, rng: Generator) -> Batch:
    """Every row is as likely as any other. Unless they are drawn with replacement, there must be so many."""
    dtype, found = np.min_scalar_type(symbols - 1), dict[bytes, None]()
    if replace:
        return rng.integers(symbols, size=(count, length), dtype=dtype)
    if (total := at_most_all(symbols, length, 4 * count)) < 4 * count:
        return _spelled(rng.permutation(total)[:count], symbols, length)
    while missing := count - len(found):
        found |= dict.fromkeys(keys_of(rng.integers(symbols, size=(missing, length), dtype=dtype)))
    return np.frombuffer(b"".join(found), dtype).reshape(count, length)


def _spelled(numbers: NDArray[np.int64], symbols: int, length: int) -> Batch:
    return numbers[:, None] // symbols ** np.arange(length) % symbols


class Pool:
    """Where one label is rare, more inputs with it are bred from those that are known."""

    def __init__(self, label: Callable[[Batch], NDArray[np.bool_]], symbols: int, length: int, rng: Generator) -> None:
        self._label, self._symbols, self._length, self._rng = label, symbols, length, rng
        self._dtype = np.min_scalar_type(symbols - 1)
        self.complete = False
        # Dictionaries, as sets that keep their order.
        self.found: tuple[dict[bytes, None], dict[bytes, None]] = ({}, {})

    def list_if_few(self, wanted: int) -> bool:
        """Add every input, in a random order, unless there are too many."""
        most, symbols, length = max(LISTED, 4 * wanted), self._symbols, self._length
        if (length < most.bit_length() or symbols == 1) and symbols**length <= most:
            self.add(_spelled(self._rng.permutation(symbols**length), symbols, length))
            self.complete = True
        return self.complete

    def add(self, rows: Batch) -> None:
        """Earlier inputs are taken first."""
        rows = rows.astype(self._dtype)
        labels = self._label(rows)
        for label, known in enumerate(self.found):
            known.update(dict.fromkeys(keys_of(rows[labels == label])))

    def first(self, label: int, count: int) -> Batch:
        """So many inputs with this label. They repeat if fewer are known."""
        return self.rows(islice(cycle(self.found[label]), count))

    def grow(self, label: int, wanted: int) -> int:
        """Try to know `wanted` inputs with this label. Gives how many of them there are."""
        known, idle = self.found[label], 0
        while 0 < len(known) < wanted and idle < PATIENCE and not self.complete:
            before, batch = len(known), self.batch(wanted)
            # Breeding from the latest lets the inputs drift away from the first few.
            children = self.mutated(self.rows(islice(reversed(known), batch)), batch).astype(self._dtype)
            known.update(dict.fromkeys(keys_of(children[self._label(children) == label])))
            idle = idle + 1 if len(known) == before else 0
        return min(len(known), wanted)

    def near_misses(self, parents: Batch, wanted: int) -> dict[bytes, None]:
        """Inputs with label 0 that are one edit from a parent. No edit changes the length, which would give it away."""
        misses: dict[bytes, None] = {}
        idle = 0
        while parents.size and len(misses) < wanted and idle < PATIENCE:
            before = len(misses)
            edited = self._edited(parents[self._rng.integers(len(parents), size=self.batch(wanted))])
            misses |= dict.fromkeys(keys_of(edited[~self._label(edited)]))
            idle = idle + 1 if len(misses) == before else 0
        return dict.fromkeys(islice(misses, wanted))

    def mutated(self, parents: Batch, count: int) -> Batch:
        """Each child has a symbol changed, two changed, two swapped, or a stretch from another parent."""
        rng = self._rng
        children, donors = (parents[rng.integers(len(parents), size=count)] for _ in range(2))
        kind, (first, second) = rng.integers(4, size=count), rng.integers(self._length, size=(2, count))
        for changed in (kind <= 1, kind == 1):
            children[changed] = self._substituted(children[changed])
        children[kind == 2] = self._swapped(children[kind == 2])
        places = np.arange(self._length)
        stretch = (kind == 3)[:, None] & ((places >= first[:, None]) != (places > second[:, None]))
        return np.where(stretch, donors, children)

    def _edited(self, rows: Batch) -> Batch:
        return self._substituted(rows)

    def _substituted(self, rows: Batch) -> Batch:
        places = np.arange(len(rows)), self._rng.integers(rows.shape[1], size=len(rows))
        rows[places] = (rows[places] + self._rng.integers(1, max(self._symbols, 2), size=len(rows))) % self._symbols
        return rows

    def _swapped(self, rows: Batch) -> Batch:
        every, (left, right) = np.arange(len(rows)), self._rng.integers(self._length, size=(2, len(rows)))
        rows[every, left], rows[every, right] = rows[every, right], rows[every, left]
        return rows

    def batch(self, wanted: int) -> int:
        return max(16, min(max(4 * wanted, 256), SYMBOLS_AT_ONCE // max(self._length, 1)))

    def rows(self, keys: Iterable[bytes]) -> Batch:
        listed = list(keys)
        return np.frombuffer(b"".join(listed), self._dtype).reshape(len(listed), self._length)


class WordPool(Pool):
    """In a word, the order matters, and so does where a run of one symbol ends."""

    def add_shortened(self, longer: "WordPool", most: int) -> None:
        """Up to `most` inputs with each label, made by deleting symbols from the first of a longer pool."""
        for label, keys in enumerate(longer.found):
            if not keys:
                continue
            parents, count = longer.rows(islice(keys, most)), self.batch(most)
            cuts = self._rng.integers(self._length + 1, size=(longer._length - self._length, count, 1))
            cuts[:, ::2] = cuts[0, ::2]  # half lose one stretch, and the others a symbol here and there
            kept = np.arange(self._length) + (np.arange(self._length) >= cuts).sum(0)
            children = parents[self._rng.integers(len(parents), size=(count, 1)), kept]
            fitting = children[self._label(children) == label][:most]
            self.found[label].update(dict.fromkeys(keys_of(fitting)))

    def shuffled(self, parents: Batch, most: int) -> dict[bytes, None]:
        """Up to `most` inputs with label 0, each made by putting the symbols of a parent in a random order."""
        rows = self._rng.permuted(np.resize(parents, (most * bool(len(parents)), self._length)), axis=1)
        return dict.fromkeys(keys_of(rows[~self._label(rows)]))

    def knows_both(self) -> bool:
        """Whether each label has several inputs to breed from."""
        return min(map(len, self.found)) > 1

    def mutated(self, parents: Batch, count: int) -> Batch:
        children = super().mutated(parents, count)
        children[::4] = self._moved(parents[self._rng.integers(len(parents), size=len(children[::4]))])
        return children

    def _edited(self, rows: Batch) -> Batch:
        """A symbol is changed, two are swapped, or the boundary between two runs is moved."""
        kinds = self._rng.integers(10, size=len(rows))
        for turn, edit in enumerate((self._substituted, self._swapped, self._moved)):
            rows[kinds // 3 == turn] = edit(rows[kinds // 3 == turn])
        rows[kinds == 9, -1:] = self._substituted(rows[kinds == 9, -1:])  # some conditions only read the end
        return rows

    def _moved(self, rows: Batch) -> Batch:
        """One run grows by a few symbols, at the expense of its neighbour."""
        rng, places, every = self._rng, np.arange(self._length), np.arange(len(rows))[:, None]
        begins = rows != np.roll(rows, 1, axis=1)
        begins[:, 0] = False
        later = begins & (places >= rng.integers(self._length, size=every.shape))
        boundary = np.where(later.any(1), later.argmax(1), begins.argmax(1))[:, None]  # 0 if there is only one run
        forward, runs = rng.integers(2, size=every.shape), begins.cumsum(1, dtype=np.int32)
        growing, shrinking = boundary - forward, boundary - 1 + forward
        covered = (runs == runs[every, shrinking]) & (abs(places - shrinking) < rng.geometric(0.5, every.shape))
        return np.where(covered, rows[every, growing], rows)
