"""Words: text on the outside, and inside an array of *codes*, the places of the symbols in the alphabet."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError

EMPTY = "ε"
EOS = "EOS"
RESERVED = (EMPTY, "BOS", EOS)

Codes = NDArray[np.int32]
Word = str | Sequence[str] | NDArray[np.integer[Any]]
"""Text, a list of symbols, or an array of codes."""


def check_symbol(symbol: str) -> None:
    if not isinstance(symbol, str):
        raise InputError(f"the symbol {symbol!r} is not text; put it in quotes")
    if symbol in RESERVED:
        raise InputError(f"{symbol} is reserved and cannot be a symbol; choose another name")
    if symbol.split() != [symbol] or not symbol.isprintable():
        raise InputError(f"the symbol {symbol!r} is empty, or holds a blank or a control character; rename it")


def read_alphabet(alphabet: str | Sequence[str]) -> tuple[str, ...]:
    """Check a list of symbols, or read one from text in which blanks separate them."""
    if not isinstance(alphabet, Iterable):
        raise InputError(f'{alphabet!r:.40} is not an alphabet; list the symbols, as in "a b" or ["a", "b"]')
    symbols = tuple(alphabet.split() if isinstance(alphabet, str) else alphabet)
    if not symbols:
        raise InputError('the alphabet is empty; list the symbols, as in `alphabet: a b` or --alphabet "a b"')
    for symbol in symbols:
        check_symbol(symbol)
    symbol, times = Counter(symbols).most_common(1)[0]
    if times > 1:
        raise InputError(f"the alphabet lists {symbol!r} {times} times; list each symbol once")
    return symbols


def show_alphabet(alphabet: Sequence[str]) -> str:
    """An alphabet for a message."""
    return " ".join(alphabet[:60]) + (f" ... ({len(alphabet):,} symbols)" if len(alphabet) > 60 else "")


def read_word(word: Word, alphabet: Sequence[str]) -> Codes:
    """The codes of a word, written letter by letter or with blanks between symbols. `ε` or nothing is empty."""
    if isinstance(word, np.ndarray) and word.dtype.kind in "iu":
        if np.ma.is_masked(word):
            raise InputError("some codes of a word are masked; leave them out, for example with its compressed()")
        if word.ndim != 1 or (word.size and not 0 <= word.min() <= word.max() < len(alphabet)):
            raise InputError(f"a word given as numbers must be one row of codes from 0 to {len(alphabet) - 1}")
        return word.astype(np.int32, copy=False)
    if not isinstance(word, str | Sequence | np.ndarray):
        raise InputError(f"{word!r} is not a word; give text or a list of symbols")
    codes = {symbol: code for code, symbol in enumerate(alphabet)}
    symbols = _split(word, codes) if isinstance(word, str) else word
    if isinstance(symbols, str) and symbols.isascii():
        found = _ascii_codes(tuple(alphabet)).take(np.frombuffer(symbols.encode(), np.uint8))
        if found.min(initial=0) >= 0:
            return found
    try:
        return np.fromiter(map(codes.__getitem__, symbols), np.int32, len(symbols))
    except (KeyError, TypeError):
        place, symbol = next((i, s) for i, s in enumerate(symbols, 1) if not isinstance(s, str) or s not in codes)
        raise InputError(
            f"unknown symbol {symbol!r:.60} at position {place:,}; the alphabet is: {show_alphabet(alphabet)}"
        ) from None


@lru_cache(maxsize=16)
def _ascii_codes(alphabet: tuple[str, ...]) -> Codes:
    """For each ASCII character its code, or −1."""
    return np.array([alphabet.index(chr(k)) if chr(k) in alphabet else -1 for k in range(128)], np.int32)


def _split(text: str, codes: dict[str, int]) -> Sequence[str]:
    pieces = text.split()
    if pieces == [EMPTY]:
        return ""
    if all(len(symbol) == 1 for symbol in codes):
        return "".join(pieces)
    symbols: list[str] = []
    for piece in pieces:
        symbols.extend(piece if piece not in codes and codes.keys() >= set(piece) else (piece,))
    return symbols


def keys_of(rows: NDArray[Any]) -> list[bytes]:
    """The bytes of each row, by which a dictionary tells words apart."""
    if not rows.size:
        return [b""] * len(rows)
    return np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel().tolist()


def spell(codes: Sequence[int] | NDArray[np.integer[Any]], alphabet: Sequence[str]) -> str:
    """A word as `read_word` reads it: with blanks only if some symbol of the alphabet has several letters."""
    separator = "" if all(len(symbol) == 1 for symbol in alphabet) else " "
    return separator.join(map(alphabet.__getitem__, np.asarray(codes).tolist())) or EMPTY
