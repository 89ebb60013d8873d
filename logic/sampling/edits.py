"""Small changes to words: those that flip a verdict, and those that keep it."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from logic.evaluate import evaluate, evaluate_nodes
from logic.program import Program
from logic.sampling.distance import padded
from logic.syntax import Node
from logic.words import Codes, Word, read_word

_CELLS = 2**19  # symbols to evaluate in search of one near miss, or in one batch
_FEWEST_EDITS = 24
_STIRRED_SYMBOLS = 2**17


def near_miss(program: Program, word: Word, seed: int = 0) -> Codes | None:
    """The word with one symbol replaced or deleted, so that its verdict flips; None if no such edit is found.

    Every edit is tried on a word of up to some hundreds of symbols, and a sample on a longer one.
    """
    codes = read_word(word, program.alphabet)
    verdict = evaluate(program, [codes])[0]
    most = _CELLS // (len(codes) + 1)
    edits = _edits(codes, len(program.alphabet), np.random.default_rng(abs(seed)))
    edits, batch_size = islice(edits, max(most, _FEWEST_EDITS)), 1
    while batch := list(islice(edits, batch_size)):
        flipped = np.flatnonzero(evaluate(program, batch) != verdict)
        if len(flipped):
            return batch[flipped[0]]
        batch_size = max(1, min(4 * batch_size, most))
    return None


def _edits(codes: Codes, symbols: int, rng: np.random.Generator) -> Iterator[Codes]:
    """All edits. After a few anywhere come the ends and some borders of runs, where one symbol matters most often."""
    anywhere = rng.permutation(len(codes))
    borders = rng.permutation(np.flatnonzero(codes[1:] != codes[:-1]))[:2]
    first = [*anywhere[:2], len(codes) - 1, 0, *borders, *(borders + 1)] if len(codes) else []
    for place in [*dict.fromkeys(first), *anywhere[~np.isin(anywhere, first)][:1024]]:
        for symbol in rng.permutation(symbols):
            if symbol == codes[place]:
                yield np.delete(codes, place)
            else:
                edited = codes.copy()
                edited[place] = symbol
                yield edited


def stirred(
    words: Sequence[Codes], formulas: Sequence[Node], alphabet: Sequence[str], rng: np.random.Generator
) -> list[Codes]:
    """Less regular words of the same lengths, on each of which those of the formulas still hold that did."""
    result: list[Codes] = []
    length = max(map(len, words))
    step = max(1, _CELLS // (length + 1))
    for start in range(0, len(words), step):
        batch = [word.copy() for word in words[start : start + step]]
        held = _holding(formulas, alphabet, batch)
        for _ in range(min(max(_STIRRED_SYMBOLS // (length + 1), 2), 24)):
            proposed = [_stir(word, len(alphabet), rng) for word in batch]
            for index in np.flatnonzero((_holding(formulas, alphabet, proposed) >= held).all(axis=0)):
                batch[index] = proposed[index]
        result += batch
    return result


def _holding(formulas: Sequence[Node], alphabet: Sequence[str], words: Sequence[Codes]) -> NDArray[np.bool_]:
    """(formulas, words)"""
    codes, last = padded(words)
    return np.stack([values[last] for values in evaluate_nodes(formulas, alphabet, codes)])


def _stir(word: Codes, symbols: int, rng: np.random.Generator) -> Codes:
    """The word with one stretch shuffled, rotated, overrun by the symbol at one of its ends, or drawn anew."""
    size, place, action = rng.random(3).tolist()
    width = min(len(word), 1 + int(len(word) ** size**0.5))
    start = int(place * (len(word) - width + 1))
    result = word.copy()
    stretch = result[start : start + width]
    if action < 0.4:
        rng.shuffle(stretch)
    elif action < 0.6:
        stretch[:] = np.concatenate([stretch[width // 2 :], stretch[: width // 2]])
    elif action < 0.8:
        stretch[:] = stretch[0 if action < 0.7 else -1]
    else:
        stretch[:] = rng.integers(symbols, size=width)
    return result
