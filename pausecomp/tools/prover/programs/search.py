"""Ways to a word on which two programs differ."""

from collections.abc import Iterator
from itertools import islice, permutations
from typing import TYPE_CHECKING

import numpy as np

from logic import Kind, Node, read_word, syntax, walk
from logic.sampling import edge_words
from logic.words import Codes
from pausecomp.sources.unroll import decode_word, unroll
from pausecomp.tools.prover.deadline import Deadline
from pausecomp.tools.prover.equivalence import find_difference
from pausecomp.tools.prover.programs.pair import Pair

if TYPE_CHECKING:
    from pausecomp.tools.prover.programs.counters import Counters

MOST_CELLS = 2**27  # symbols × nodes of one word, which is evaluated without a look at the clock
ORDERS = 6  # of the runs in a word with given counts


def at_length(pair: Pair, length: int, deadline: Deadline) -> Codes | None:
    """None proves that there is no such word of this length."""
    ours, theirs = (unroll([*map(pair.program, side)], length) for side in (pair.ours, pair.theirs))
    witness = find_difference(ours, theirs, deadline)
    return None if witness is None else read_word(decode_word(witness, pair.alphabet), pair.alphabet)


def guesses(pair: Pair, counters: "Counters | None") -> Iterator[Codes | None]:
    """The outcome of each try: with counts that Z3 suggests, at random, and on the edge of a comparison."""
    nodes = walk([pair.differ])
    longest = MOST_CELLS // max(len(nodes), 16)
    for words in _with_counts(pair, counters, nodes, longest) if counters else ():
        yield from (pair.difference_in([word]) for word in words)
    sizes = {abs(node.value) for node in nodes if node.kind in (Kind.CONSTANT, Kind.PREV)}
    lengths = sorted({64, 512, 4096, *(1 << (4 * size).bit_length() for size in sizes if size > 16)})
    lengths = [length for length in lengths if length <= longest // 16]
    random = np.random.default_rng(0)
    for length in lengths:
        shares = random.dirichlet(np.ones(len(pair.alphabet)), 16)
        yield pair.difference_in(random.choice(len(share), length, p=share).astype(np.int32) for share in shares)
    for seed in range(2):
        for length in lengths:
            for formula in (pair.differ, pair.ours[0], pair.theirs[0]):
                yield pair.difference_in(edge_words(pair.program(formula), length, 8, seed))


def _with_counts(pair: Pair, counters: "Counters", nodes: list[Node], longest: int) -> Iterator[Iterator[Codes]]:
    """For each size, Z3 gives a state in which the sides differ. It may be out of reach, but its symbols are a hint."""
    mentioned = {node.value for node in nodes if node.kind is Kind.SYMBOL}
    counts = {
        code: counters.value(syntax.count(syntax.symbol(s))) for code, s in enumerate(pair.alphabet) if s in mentioned
    }
    spare = next((code for code in range(len(pair.alphabet)) if code not in counts), None)
    if spare is not None:
        counts[spare] = counters.read + 1 - sum(counts.values())
    for bits in range(2, longest.bit_length()):
        state = counters.find(counters.holds, counters.read >= 2 ** (bits - 1), counters.read < 2**bits)
        if not isinstance(state, bool):
            times = {code: state.eval(count, model_completion=True).as_long() for code, count in counts.items()}
            last = state.eval(counters.symbol, model_completion=True).as_long()
            yield _arrangements(times, last if last in times or spare is None else spare)


def _arrangements(times: dict[int, int], last: int) -> Iterator[Codes]:
    """Words with each symbol so many times: in runs, and evenly mixed."""
    before = {code: n - (code == last) for code, n in times.items() if n > (code == last)}
    for order in islice(permutations(before), ORDERS):
        runs = np.repeat(np.array(order, np.int32), [before[code] for code in order])
        yield np.append(runs, np.int32(last))
    shares = np.concatenate([np.arange(before[code]) / before[code] for code in order])
    yield np.append(runs[shares.argsort(kind="stable")], np.int32(last))
