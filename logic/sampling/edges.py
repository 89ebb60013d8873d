"""Long words with a chosen verdict, at whose end some comparison is decided by at most 1."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from random import Random

import numpy as np

from logic import syntax
from logic.evaluate import evaluate, evaluate_nodes
from logic.program import Program
from logic.rewriting import conjuncts
from logic.sampling.distance import distances
from logic.sampling.edits import near_miss, stirred
from logic.sampling.patterns import Breeder, Pattern, Run, fit, random_words, short_words, sizes, word_at
from logic.sampling.walks import walks_of
from logic.syntax import Kind, Node, walk
from logic.words import Codes
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import checkpoint
from pausecomp.basics.progress import progress_bar

_GOALS = 6  # for each verdict
_PARENTS, _CHILDREN = 8, 40
_PATIENCE, _PATIENCE_ONCE_REACHED = 25, 3  # generations without progress
_WORK, _WORK_AT_ONCE = 2**26, 2**23  # nodes × symbols, for one goal and for one batch
_LONGEST_PERIOD = 128
_WORK_PER_NODE = 2000  # what starting an array operation costs, in symbols

_Goal = tuple[Node, ...]
"""A formula that must hold, then some that should."""
_Score = tuple[float, bool, float, int]
"""The distance from what must hold, whether the word is far too short, that from what should hold, and how short."""


def edge_words(program: Program, length: int, count: int, seed: int = 0) -> list[Codes]:
    """Up to `count` distinct words, accepted and rejected in turn while both are found. Some are near misses of others.

    No word is longer than `length`. Most have just that length, or a few symbols less where the language asks for
    it, as aⁿbⁿcⁿ does. The search is a heuristic: that it finds no accepted word does not prove that there is none.
    A program with an automaton needs no search.
    """
    if length < 0 or count < 0:
        raise InputError("the length and the number of words cannot be negative; give 0 or more")
    if length == 0 or count == 0:
        return short_words(program.alphabet, 1)[:count]
    search, half = _Search(program, length, seed), (count + 1) // 2
    accepted = search.words(True, half)
    misses = (near_miss(program, word, seed + index) for index, word in enumerate(accepted[: (half + 1) // 2]))
    rejected = [word for word in misses if word is not None]
    rejected += search.words(False, max(count - len(accepted) - len(rejected), 0))
    in_turn = (word for pair in zip_longest(accepted, rejected) for word in pair if word is not None)
    spare = (random_words(len(program.alphabet), length, 1, search.array_rng)[0] for _ in range(4 * count))
    return _distinct(chain(in_turn, spare), count)


def _distinct(words: Iterable[Codes], count: int) -> list[Codes]:
    kept: dict[bytes, Codes] = {}
    for word in words:
        if len(kept) == count:
            break
        kept.setdefault(word.tobytes(), word)
    return list(kept.values())


def _period(nodes: Sequence[Node]) -> int:
    """A common period of the `mod` tests, or of as many as leave the trial words short."""
    period = 1
    for modulus in sorted({node.value[0] for node in nodes if node.kind is Kind.MOD}):
        if math.lcm(period, modulus) <= _LONGEST_PERIOD:
            period = math.lcm(period, modulus)
    return period


def _tight(comparison: Node) -> Node:
    gap = syntax.weighted_sum(zip((1, -1), comparison.args, strict=True))
    size = syntax.maximum(gap, syntax.weighted_sum([(-1, gap)]))
    return syntax.compare(size, "<=", syntax.constant(1))


class _Search:
    """Evolves patterns toward a goal, judging each by two short words of it."""

    def __init__(self, program: Program, length: int, seed: int) -> None:
        self.program, self.length = program, length
        self.rng = Random(seed)
        self.array_rng = np.random.default_rng(self.rng.getrandbits(64))
        self.nodes = walk([program.accept])
        self.period = _period(self.nodes)
        offsets = {abs(node.value) for node in self.nodes if node.kind in (Kind.CONSTANT, Kind.PREV)}
        factors = {abs(factor) for node in self.nodes if node.kind is Kind.SUM for factor in node.value}
        self.settled = max((offset for offset in offsets if offset <= length), default=0) + 8
        steps = (
            sorted(step for step in {1, 2, *group} if 0 < step <= length)
            for group in (offsets | {program.accept.depth}, factors | {self.period})
        )
        self.breeder = Breeder(self.rng, len(program.alphabet), *steps)
        self.short = short_words(program.alphabet, 256)[1:]
        self.short_verdicts = evaluate(program, self.short)

    def words(self, verdict: bool, count: int) -> list[Codes]:
        if walks := walks_of(self.program, verdict, self.length):
            if not len(walks.lengths) or walks.lengths[-1] > self.length // 2:
                lengths = walks.lengths[-1:]
            else:  # the language is finite, and no other test meets its words
                lengths = walks.lengths[::-1]
            return _distinct(walks.draw(np.resize(lengths, count * bool(len(lengths))), self.array_rng), count)
        found: list[tuple[_Goal, Codes]] = []
        with progress_bar(f"searching for words of length {self.length:,}", "goal", _GOALS) as advance:
            for attempt, goal in enumerate(self._goals(verdict)):
                if len(found) == count or (attempt == 4 and not found):
                    break
                if (word := self._reach(goal, verdict)) is not None:
                    found.append((goal, word))
                advance(1)
        words: list[Codes] = []
        for index, (goal, word) in enumerate(found):
            copies = len(range(index, count, len(found)))
            words += stirred([word] * copies, goal, self.program.alphabet, self.array_rng)
        self.rng.shuffle(words)
        return _distinct(words, count)

    def _goals(self, verdict: bool) -> Iterator[_Goal]:
        """Each wants another comparison to be tight. A rejected word should also fail in just one conjunct."""
        accept = self.program.accept
        comparisons = [node for node in self.nodes if node.kind is Kind.COMPARE and node.depth]
        conditions = conjuncts(accept)
        self.rng.shuffle(comparisons)
        self.rng.shuffle(conditions)
        for turn in range(_GOALS):
            # Few words may be tight, as in a*b*, so the last turn is left free for variety.
            tight = [_tight(comparisons[turn % len(comparisons)])] if comparisons and turn < _GOALS - 1 else []
            if verdict:
                yield (accept, *tight)
            else:
                failing = conditions[turn % len(conditions)]
                tight = [_tight(failing)] if failing.kind is Kind.COMPARE else tight
                yield (syntax.not_(accept), syntax.and_(*(node for node in conditions if node is not failing)), *tight)

    def _reach(self, goal: _Goal, verdict: bool) -> Codes | None:
        """The long word of the best pattern found, cut back to where it has the verdict if need be."""
        examples = [word for word, given in zip(self.short, self.short_verdicts, strict=True) if given == verdict]
        children = [self.breeder.fresh() for _ in range(_CHILDREN)]
        children += [self.breeder.pumped(self.rng.choice(examples).tolist()) for _ in examples[:1] * _CHILDREN]
        children.append((Run((0,), 0, 1),))  # fits every length
        parents: list[tuple[_Score, Pattern]] = []
        work = idle = 0
        while work < _WORK:
            checkpoint()
            scored, spent = self._judge(goal, children)
            work += spent
            before = parents[0][0] if parents else None
            # Children come first, so that they win ties and the search drifts across plateaus.
            parents = sorted(scored + parents, key=lambda entry: entry[0])[:_PARENTS]
            if not parents:
                return None
            best = parents[0][0]
            idle = idle + 1 if best == before else 0
            if not any(best) or idle > (_PATIENCE if best[0] else _PATIENCE_ONCE_REACHED):
                break
            children = [self.breeder.changed(self.rng.choice(parents)[1]) for _ in range(_CHILDREN)]
            children += [self.breeder.fresh() for _ in range(_CHILDREN // 8)]
        score, pattern = parents[0]
        word = word_at(pattern, fit(pattern, self.length)[0])
        ends = np.flatnonzero(evaluate_nodes(goal[:1], self.program.alphabet, word[None])[0][0])
        if len(ends) and 2 * ends[-1] > self.length:
            return word[: ends[-1]]
        if not score[0]:
            self.settled *= 3  # the trial words misled the search
        return None

    def _judge(self, goal: _Goal, patterns: Sequence[Pattern]) -> tuple[list[tuple[_Score, Pattern]], int]:
        """The scores of those patterns that fit the length and one batch, and the work that it took."""
        judged: list[tuple[Pattern, int]] = []
        words: list[Codes] = []
        longest = 0
        for pattern in dict.fromkeys(patterns):
            fixed, growth = sizes(pattern)
            k, short_by = fit(pattern, self.length)
            trials = self._trials(k, fixed)
            size = max(longest, fixed + growth * trials[1])
            if 0 <= 2 * short_by < self.length and size * (len(words) + 2) * len(self.nodes) <= _WORK_AT_ONCE:
                judged.append((pattern, short_by))
                words += [word_at(pattern, trial) for trial in trials]
                longest = size
        work = len(self.nodes) * (longest * len(words) + _WORK_PER_NODE)
        if not judged:
            return [], work
        away = distances(goal, self.program.alphabet, words).reshape(len(judged), 2, -1).max(axis=1).tolist()
        return [
            ((must, short_by > self.length // 8, sum(should), short_by), pattern)
            for (must, *should), (pattern, short_by) in zip(away, judged, strict=True)
        ], work

    def _trials(self, k: int, fixed: int) -> tuple[int, int]:
        """Two small values that should behave as k does: past the program's constants, and equal to k modulo its
        period. Counts grow linearly from there on, so an equality that holds at both holds at k. They lie
        well apart, or wrong proportions would look nearly right.
        """
        first = k - max(k - self.settled - fixed, 0) // self.period * self.period
        return first, min(first + self.period * (1 + first // self.period), k)
