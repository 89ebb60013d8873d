"""Two ways to a word on which two programs differ: settling one length, and guessing."""

from collections.abc import Iterator

import numpy as np

from logic import Kind, read_word, walk
from logic.sampling import edge_words, random_words
from logic.words import Codes
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.driver import find_difference
from pausecomp.sources.unroll import decode_word, unroll
from pausecomp.tools.prover.programs.pair import Pair


def at_length(pair: Pair, length: int, deadline: Deadline) -> Codes | None:
    """None proves that there is no such word of this length."""
    ours, theirs = (unroll([*map(pair.program, side)], length) for side in (pair.ours, pair.theirs))
    witness = find_difference(ours, theirs, deadline)
    return None if witness is None else read_word(decode_word(witness, pair.alphabet), pair.alphabet)


def guesses(pair: Pair) -> Iterator[Codes | None]:
    """The outcome of each try: at random, and on the edge of a comparison."""
    nodes = walk([pair.differ])
    sizes = {abs(node.value) for node in nodes if node.kind in (Kind.CONSTANT, Kind.PREV)}
    lengths = sorted({64, 512, 4096, *(1 << (4 * size).bit_length() for size in sizes if size > 16)})
    lengths = [length for length in lengths if length <= pair.longest // 16]
    random = np.random.default_rng(0)
    for length in lengths:
        yield pair.difference_in(random_words(len(pair.alphabet), length, 32, random))
    for seed in range(2):
        for length in lengths:
            for formula in (pair.differ, pair.ours[0], pair.theirs[0]):
                yield pair.difference_in(edge_words(pair.program(formula), length, 8, seed))
