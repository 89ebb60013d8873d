"""Distinct inputs of one length, kept by label. Circuits and programs share this: both read rows of small integers."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Rows = NDArray[Any]  # (rows, length)

LISTED = 1 << 12  # up to so many inputs, or four times as many as are wanted, all are listed
SYMBOLS_AT_ONCE = 1 << 20
PATIENCE = 8  # rounds that find nothing new


def at_most_all(symbols: int, length: int, count: int) -> int:
    """`count`, or the number of inputs of this length if that is less."""
    return min(count, symbols ** min(length, count.bit_length()))


def uniform_rows(symbols: int, length: int, count: int, rng: Generator) -> Rows:
    """Distinct rows, every set of them as likely as any other. There must be so many."""
    if (total := at_most_all(symbols, length, 4 * count)) < 4 * count:
        return _spelled(rng.permutation(total)[:count], symbols, length)
    dtype, found = np.min_scalar_type(symbols - 1), dict[bytes, None]()
    while missing := count - len(found):
        found |= dict.fromkeys(row.tobytes() for row in rng.integers(symbols, size=(missing, length), dtype=dtype))
    return np.frombuffer(b"".join(found), dtype).reshape(count, length)


def _spelled(numbers: NDArray[np.int64], symbols: int, length: int) -> Rows:
    return numbers[:, None] // symbols ** np.arange(length) % symbols


class Pool:
    """Where one label is rare, more inputs with it are bred from those that are known."""

    def __init__(self, label: Callable[[Rows], NDArray[np.bool_]], symbols: int, length: int, rng: Generator) -> None:
        self._label, self._symbols, self._length, self._rng = label, symbols, length, rng
        self._dtype = np.min_scalar_type(symbols - 1)
        self._complete = False
        # Dictionaries, as sets that keep their order.
        self.found: tuple[dict[bytes, None], dict[bytes, None]] = ({}, {})

    def list_if_few(self, wanted: int) -> bool:
        """Add every input, in a random order, unless there are too many."""
        most, symbols, length = max(LISTED, 4 * wanted), self._symbols, self._length
        if (length < most.bit_length() or symbols == 1) and symbols**length <= most:
            self.add(_spelled(self._rng.permutation(symbols**length), symbols, length))
            self._complete = True
        return self._complete

    def add(self, rows: Rows) -> None:
        """Earlier inputs are taken first."""
        rows = rows.astype(self._dtype)
        for row, label in zip(rows, self._label(rows).tolist(), strict=True):
            self.found[label][row.tobytes()] = None

    def add_shortened(self, longer: "Pool", most: int) -> None:
        """Up to `most` inputs with each label, made by deleting symbols from the first of a longer pool."""
        for label, keys in enumerate(longer.found):
            if not keys:
                continue
            parents, count = longer._rows(islice(keys, most)), self._batch(most)
            places = self._rng.permuted(np.tile(np.arange(longer._length), (count, 1)), axis=1)
            kept = np.sort(places[:, : self._length], axis=1)
            children = parents[self._rng.integers(len(parents), size=(count, 1)), kept]
            fitting = children[self._label(children) == label][:most]
            self.found[label].update(dict.fromkeys(row.tobytes() for row in fitting))

    def knows_both(self) -> bool:
        """Whether each label has several inputs to breed from."""
        return min(map(len, self.found)) > 1

    def take(self, ones: int, zeros: int) -> tuple[Rows, NDArray[np.bool_]]:
        """Up to so many inputs with each label, and which are near misses: half of the zeros, if there are so many."""
        positives = list(islice(self.found[1], ones))
        misses = self._near_misses(positives, (zeros + 1) // 2)
        others = list(islice((key for key in self.found[0] if key not in misses), zeros - len(misses)))
        flags = np.repeat([False, True, False], [len(positives), len(misses), len(others)])
        return self._rows([*positives, *misses, *others]), flags

    def grow(self, label: int, wanted: int) -> int:
        """Try to know `wanted` inputs with this label. Gives how many of them there are."""
        known, idle = self.found[label], 0
        while 0 < len(known) < wanted and idle < PATIENCE and not self._complete:
            before, batch = len(known), self._batch(wanted)
            # Breeding from the latest lets the inputs drift away from the first few.
            children = self._mutated(self._rows(islice(reversed(known), batch)), batch).astype(self._dtype)
            known.update(dict.fromkeys(row.tobytes() for row in children[self._label(children) == label]))
            idle = idle + 1 if len(known) == before else 0
        return min(len(known), wanted)

    def _near_misses(self, positives: list[bytes], wanted: int) -> dict[bytes, None]:
        """Inputs with label 0 that differ from one of the positives in one place, so length gives nothing away."""
        misses: dict[bytes, None] = {}
        parents, idle = self._rows(positives), 0
        while parents.size and len(misses) < wanted and idle < PATIENCE:
            before = len(misses)
            edited = self._substituted(parents[self._rng.integers(len(parents), size=self._batch(wanted))])
            misses |= dict.fromkeys(row.tobytes() for row in edited[~self._label(edited)])
            idle = idle + 1 if len(misses) == before else 0
        return dict.fromkeys(islice(misses, wanted))

    def _mutated(self, parents: Rows, count: int) -> Rows:
        """Each child has a symbol changed, two changed, two swapped, or a stretch from another parent."""
        rng, every = self._rng, np.arange(count)
        children, donors = (parents[rng.integers(len(parents), size=count)] for _ in range(2))
        kind, (first, second) = rng.integers(4, size=count), rng.integers(self._length, size=(2, count))
        for changed in (kind <= 1, kind == 1):
            children[changed] = self._substituted(children[changed])
        rows, left, right = every[kind == 2], first[kind == 2], second[kind == 2]
        children[rows, left], children[rows, right] = children[rows, right], children[rows, left]
        places = np.arange(self._length)
        stretch = (kind == 3)[:, None] & ((places >= first[:, None]) != (places > second[:, None]))
        return np.where(stretch, donors, children)

    def _substituted(self, rows: Rows) -> Rows:
        places = np.arange(len(rows)), self._rng.integers(self._length, size=len(rows))
        rows[places] = (rows[places] + self._rng.integers(1, max(self._symbols, 2), size=len(rows))) % self._symbols
        return rows

    def _batch(self, wanted: int) -> int:
        return max(16, min(max(4 * wanted, 256), SYMBOLS_AT_ONCE // max(self._length, 1)))

    def _rows(self, keys: Iterable[bytes]) -> Rows:
        listed = list(keys)
        return np.frombuffer(b"".join(listed), self._dtype).reshape(len(listed), self._length)
