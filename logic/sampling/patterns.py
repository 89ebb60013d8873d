"""Patterns such as x uᵏ y vᵏ z, which stand for words of any length, and random changes to them."""

import itertools
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from logic.words import Codes

_LONGEST_SHORT_WORD = 64  # matters only over one symbol, where a budget of words says little about their size


class Run(NamedTuple):
    """A motif, written `fixed + growth × k` times."""

    motif: tuple[int, ...]
    fixed: int
    growth: int


Pattern = tuple[Run, ...]


def short_words(alphabet: Sequence[str], budget: int) -> list[Codes]:
    """Every word up to some length, shortest first: as many lengths as fit in `budget` words, and at least ε."""
    words = [np.zeros(0, dtype=np.int32)]
    for length in range(1, _LONGEST_SHORT_WORD + 1):
        if len(words) + len(alphabet) ** length > budget:
            break
        words.extend(np.array(list(itertools.product(range(len(alphabet)), repeat=length)), dtype=np.int32))
    return words


def random_words(symbols: int, length: int, count: int, rng: np.random.Generator) -> Codes:
    """(count, length). Every other word is uniform, and the rest each have their own mix of symbols."""
    mixes = rng.dirichlet(np.ones(symbols), count)
    mixes[1::2] = 1 / symbols
    codes = np.tile(np.arange(symbols, dtype=np.int32), count)
    return rng.permuted(np.repeat(codes, rng.multinomial(length, mixes).ravel()).reshape(count, length), axis=1)


def sizes(pattern: Pattern) -> tuple[int, int]:
    """The length of the word at k = 0, and what each step of k adds."""
    return sum(len(run.motif) * run.fixed for run in pattern), sum(len(run.motif) * run.growth for run in pattern)


def fit(pattern: Pattern, length: int) -> tuple[int, int]:
    """The greatest k at which the word is no longer than `length`, and how much shorter it is; < 0 if there is none."""
    fixed, growth = sizes(pattern)
    return divmod(length - fixed, growth) if growth and fixed <= length else (0, length - fixed)


def word_at(pattern: Pattern, k: int) -> Codes:
    pieces = [np.array(run.motif, dtype=np.int32).tobytes() * (run.fixed + run.growth * k) for run in pattern]
    return np.frombuffer(b"".join(pieces), dtype=np.int32)


class Breeder:
    """Makes and changes patterns. `offsets` are worth trying as fixed repeats, and `factors` as growths."""

    def __init__(self, rng: Random, symbols: int, offsets: Sequence[int], factors: Sequence[int]) -> None:
        self.rng, self.symbols, self.offsets, self.factors = rng, symbols, offsets, factors

    def fresh(self) -> Pattern:
        rng = self.rng
        if rng.random() < 0.6:
            return tuple(self._run() for _ in range(rng.randint(1, 5)))
        symbols = rng.sample(range(self.symbols), min(self.symbols, 6))
        return tuple(Run((symbol,), self._moved(0, self.offsets), self._moved(0, self.factors)) for symbol in symbols)

    def pumped(self, word: Sequence[int]) -> Pattern:
        """The word cut into pieces, of which some grow."""
        rng = self.rng
        cut, grow = rng.choice([0.3, 1.0]), rng.choice([0.3, 0.6, 1.0])
        cuts = [0, *(place for place in range(1, len(word)) if rng.random() < cut), len(word)]
        return tuple(Run(tuple(word[a:b]), 1, int(rng.random() < grow)) for a, b in itertools.pairwise(cuts))

    def changed(self, pattern: Pattern) -> Pattern:
        runs = list(pattern)
        for _ in range(self.rng.choice([1, 1, 2, 3])):
            place = self.rng.randrange(len(runs))
            runs[place : place + 1] = self._replacement(runs[place])
            runs = [run for run in runs if run.motif and (run.fixed or run.growth)] or [self._run()]
        return tuple(runs)

    def _run(self) -> Run:
        motif = tuple(self.rng.choices(range(self.symbols), k=self.rng.choice([1, 1, 1, 2, 2, 3, 4])))
        return Run(motif, 0, 1) if self.rng.random() < 0.5 else Run(motif, 1, 0)

    def _moved(self, repeats: int, steps: Sequence[int]) -> int:
        step = self.rng.choice(steps) if self.rng.random() < 0.4 else 1
        return self.rng.choice([repeats + step, max(repeats - step, 0), step])

    def _replacement(self, run: Run) -> list[Run]:
        rng = self.rng
        motif, fixed, growth = run
        cut = rng.randint(0, len(motif))
        match rng.randrange(9):
            case 0:
                return []
            case 1:
                return [run, self._run()]
            case 2:
                return [self._run(), run]
            case 3:
                return [Run(motif, self._moved(fixed, self.offsets), growth)]
            case 4:
                return [Run(motif, fixed, self._moved(growth, self.factors))]
            case 5:
                return [Run(motif[:cut], fixed, growth), Run(motif[cut:], fixed, growth)]
            case 6:
                return [run, self._run(), run]
            case 7:
                return [Run(motif, rng.randint(1, max(self.offsets)), 0), Run(motif[-1:], 0, 1)]
            case _:
                new = tuple(rng.choices(range(self.symbols), k=rng.randint(0, 1)))
                return [Run(motif[:cut] + new + motif[cut + rng.randint(0, 1) :], fixed, growth)]
