"""Compares two programs, on all words or on those up to a length.

At every length the question is undecidable in general, so several searches share the time. `counters` first merges
what both sides count, which may be enough. Z3 then looks for an `invariant` in another process, while this one takes
turns: it lists the `states` of the counters, bounds them by `boxes` if one side is an automaton, lets Z3 choose a word
of a few `runs`, and tries the ways of `search`.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from logic import Program
from logic.sampling import short_words
from logic.words import Codes, show_alphabet
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import checkpoint, watched
from pausecomp.equivalence.deadline import Deadline, OutOfTime, interruptible
from pausecomp.tools.prover.programs import invariant, search
from pausecomp.tools.prover.programs.pair import Pair
from pausecomp.tools.prover.proof import Proof

SHORT_WORDS = 1024
EVERY_LENGTH = "at every length"
HEAD_START = 0.5  # seconds: listing states settles most pairs, and with a shortest word
_Search = Iterator[Codes | None]  # yields None to give way


def prove_programs(
    first: Program, second: Program, labels: tuple[str, str], up_to: int | None, seconds: float
) -> Proof:
    if set(first.alphabet) != set(second.alphabet):
        raise InputError(
            f"{labels[1]} has the alphabet {show_alphabet(second.alphabet)}, and not {show_alphabet(first.alphabet)}; "
            "give both programs the same symbols, in an `alphabet:` line or --alphabet"
        )
    return compare(Pair.of(first, second, labels), up_to, Deadline(seconds))


def compare(pair: Pair, up_to: int | None, deadline: Deadline) -> Proof:
    if up_to is None:
        return interruptible(_EveryLength(pair, deadline).prove)
    for length in range(up_to + 1):
        try:
            with watched(deadline.check):
                word = search.at_length(pair, length, deadline)
        except OutOfTime as late:
            return Proof("undecided", f"they agree on all words shorter than {length}, but at that length {late}")
        if word is not None:
            return pair.refutation(word, shortest=True)
    return pair.proof(f"up to length {up_to}")


class _Turn(Deadline):
    """A part of the time, which also ends as soon as the question is `settled` elsewhere."""

    def __init__(self, seconds: float, settled: Callable[[], bool] = lambda: False) -> None:
        super().__init__(seconds)
        self.settled = settled

    def check(self) -> None:
        if self.settled():
            raise OutOfTime
        super().check()


def _in_turns(spent: dict[_Search, float]) -> Codes | None:
    """Whichever search has had least time goes next, until one finds a word or all have ended."""
    while spent:
        checkpoint()
        started, turn = time.thread_time(), min(spent, key=spent.__getitem__)
        try:
            if (word := next(turn)) is not None:
                return word
            spent[turn] += time.thread_time() - started
        except StopIteration:
            del spent[turn]
    return None


class _EveryLength:
    def __init__(self, pair: Pair, deadline: Deadline) -> None:
        self._pair, self._deadline = pair, deadline
        self._agreed = 0  # the sides agree on all words up to this length

    def prove(self) -> Proof:
        from pausecomp.tools.prover.programs import boxes, runs, states
        from pausecomp.tools.prover.programs.counters import Counters

        pair, deadline = self._pair, self._deadline
        words = short_words(pair.alphabet, SHORT_WORDS)
        self._agreed = len(words[-1])
        if (word := pair.difference_in(word for word in words if len(word) == self._agreed)) is not None:
            return pair.refutation(word, shortest=True)
        listing, ranges, clauses = states.Listing(pair, self._note_agreement), boxes.Boxes(), None
        searches: dict[_Search, float] = {}
        with suppress(OutOfTime), watched(_Turn(0.8 * deadline.remaining).check):
            counters = Counters(pair.alphabet, pair.differ, deadline)
            if counters.find(counters.holds) is False:
                return pair.proof(EVERY_LENGTH)
            if counters.has_few_bits:
                searches[listing.search(counters)] = -HEAD_START
                if counters.automata:
                    searches[ranges.search(counters)] = -HEAD_START / 2
                clauses = counters.horn_clauses()
        with invariant.search_for_invariant(clauses) as outcome:

            def is_proved() -> bool:
                return listing.complete or ranges.complete or outcome() == invariant.FOUND

            whole = _Turn(deadline.remaining, is_proved)
            searches |= dict.fromkeys([*runs.searches(pair, whole), search.guesses(pair)], 0)
            searches[self._lengths(whole)] = HEAD_START
            with suppress(OutOfTime), watched(whole.check):
                word = _in_turns(searches)
                while word is None and outcome() is None:
                    whole.check()
                    time.sleep(0.01)
            status, proved = outcome(), is_proved()
        if word is not None:
            return pair.refutation(word, shortest=len(word) == self._agreed + 1)
        if proved:
            return pair.proof(EVERY_LENGTH)
        known = f"they agree on all words up to length {self._agreed:,}"
        hint = ", although Z3 expects a longer word to tell them apart" * (status == invariant.NONE)
        try:
            deadline.check()
        except OutOfTime as late:
            return Proof("undecided", f"{known}{hint}; beyond that, {late}")
        return Proof("undecided", f"{known}{hint}; beyond that, no method at hand can settle it")

    def _note_agreement(self, length: int) -> None:
        self._agreed = max(self._agreed, length)

    def _lengths(self, whole: _Turn) -> _Search:
        """A length that takes too long gives way to the other searches, and is tried again with more time."""
        seconds = 1.0
        while True:
            try:
                word = search.at_length(
                    self._pair, self._agreed + 1, _Turn(min(seconds, whole.remaining), whole.settled)
                )
                self._agreed += word is None
            except OutOfTime:
                word, seconds = None, 4 * seconds
            except InputError:  # the circuits would be too large
                return
            yield word
