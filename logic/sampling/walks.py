"""Words with a chosen verdict from a program's automaton, each as likely as any other of its length."""

import numpy as np
from numpy.typing import NDArray

from logic.program import Program
from logic.regular import Automaton
from logic.words import Codes
from pausecomp.basics.limits import checkpoint

_MOST_ENTRIES = 2**25  # lengths × transitions


def walks_of(program: Program, verdict: bool, longest: int) -> "Walks | None":
    """None if the program has no automaton, or one too large for such lengths."""
    automaton = program.automaton
    return (
        Walks(automaton, verdict, longest) if automaton and automaton.targets.size * longest <= _MOST_ENTRIES else None
    )


class Walks:
    def __init__(self, automaton: Automaton, verdict: bool, longest: int) -> None:
        self._automaton, self._sizes = automaton, np.bincount(automaton.columns)
        # At [k], for each transition, the logarithm of how many endings of k + 1 symbols begin with it.
        self._endings = np.empty((longest, *automaton.targets.shape))
        after, choices = np.where(automaton.accepts == verdict, 0, -np.inf), np.log(self._sizes)
        for endings in self._endings:
            endings[:] = after + choices
            after = np.logaddexp.reduce(endings, axis=1)[automaton.targets]
        self.lengths = 1 + np.flatnonzero(np.isfinite(self._endings[:, 0]).any(1))  # those from 1 on that have a word

    def draw(self, lengths: NDArray[np.intp], rng: np.random.Generator) -> list[Codes]:
        """A word of each of these lengths. They are drawn side by side, so that they all end together."""
        longest = int(lengths.max(initial=0))
        columns, states = np.zeros((len(lengths), longest), np.int32), np.zeros(len(lengths), np.intp)
        for left in range(longest, 0, -1):
            checkpoint()
            endings = self._endings[left - 1, states]
            columns[:, -left] = chosen = (endings + rng.gumbel(size=endings.shape)).argmax(1)
            states = self._automaton.targets[states, chosen] * (lengths >= left)
        by_column, firsts = np.argsort(self._automaton.columns).astype(np.int32), self._sizes.cumsum() - self._sizes
        words = (row[longest - length :] for row, length in zip(columns, lengths, strict=True))
        return [by_column[firsts[word] + (rng.random(len(word)) * self._sizes[word]).astype(np.intp)] for word in words]
