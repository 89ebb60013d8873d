"""Split a long ASCII text into words, and number them. A dictionary would be most of the cost of reading a netlist."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.formats.netlist import Ints
from pausecomp.basics.kernels import helper, kernel

GONE = 255  # a byte that no ASCII text has
_SPACE = ord(" ")
Octets = NDArray[np.uint8]


class Words(NamedTuple):
    starts: Ints  # (words,), like the next two
    ends: Ints
    numbers: Ints  # equal words have the same
    spellings: list[str]  # by number


def pays_off(seconds: float) -> bool:
    """Whether to load this module's kernels in order to save so much time."""
    return _number.pays_off(seconds)


def split(text: bytes, punctuation: str) -> Words:
    """A word is a series of visible characters other than the `punctuation`."""
    table = bytes(32 < code < 127 and chr(code) not in punctuation for code in range(256))
    in_word = np.frombuffer(b"\0%b\0" % text.translate(table), dtype=bool)
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    numbers, spellings = np.empty(len(edges) // 2, dtype=np.int64), np.empty(len(text) + 1, dtype=np.uint8)
    slots = np.zeros(1 << (len(numbers) * 5 // 4).bit_length(), dtype=np.uint32)
    length = _number.compiled(np.frombuffer(text, dtype=np.uint8), edges, slots, numbers, spellings)
    return Words(edges[::2], edges[1::2], numbers, spellings[:length].tobytes().decode().split())


def blank_out(text: Octets, starts: Ints, ends: Ints) -> None:
    """Each of these words becomes a zero, followed by bytes that are `GONE`."""
    _blank_out.compiled(text, starts, ends)


@kernel
def _blank_out(text: Octets, starts: Ints, ends: Ints) -> None:
    for word in range(len(starts)):
        text[starts[word]] = 0
        for place in range(starts[word] + 1, ends[word]):
            text[place] = GONE


@kernel
def _number(text: Octets, edges: Ints, slots: NDArray[np.uint32], numbers: Ints, spellings: Octets) -> int:
    """Writes each new word and a blank to `spellings`, and returns their length.

    `slots` is a hash table with linear probing. It holds the first word of each spelling, counted from 1.
    """
    different, written, mask = 0, 0, len(slots) - 1
    for word in range(len(numbers)):
        start, length, code = edges[2 * word], edges[2 * word + 1] - edges[2 * word], 0
        for place in range(start, start + length):
            code = (code + text[place]) * 0x2545F491 & 0xFFFFFFFF
            code ^= code >> 15
        slot = code & mask
        while slots[slot] and not _is_spelled(text, edges, slots[slot] - 1, start, length):
            slot = (slot + 1) & mask
        if slots[slot]:
            numbers[word] = numbers[slots[slot] - 1]
            continue
        slots[slot], numbers[word] = word + 1, different
        for place in range(length):
            spellings[written + place] = text[start + place]
        spellings[written + length] = _SPACE
        different, written = different + 1, written + length + 1
    return written


@helper
def _is_spelled(text: Octets, edges: Ints, word: int, start: int, length: int) -> bool:
    """Whether a word equals the `length` characters from `start`."""
    own, same = edges[2 * word], 0
    if edges[2 * word + 1] - own == length:
        while same < length and text[own + same] == text[start + same]:
            same += 1
    return same == length
