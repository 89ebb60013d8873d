"""Two programs as formulas that should agree, and what a word shows of them by direct evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logic import EOS, Kind, Line, Node, Program, evaluate_nodes, spell, syntax, walk
from logic.rewriting import substituted
from logic.sampling.distance import padded
from logic.words import Codes
from pausecomp.basics.limits import checkpoint
from pausecomp.tools.prover.proof import Proof, fault

MOST_CELLS = 2**27  # symbols × nodes of one word, which is evaluated without a look at the clock


@dataclass(frozen=True)
class Pair:
    """Each side has the formula that accepts, and then for each of the `symbols` the one that allows it next."""

    alphabet: tuple[str, ...]
    labels: tuple[str, str]
    symbols: tuple[str, ...]
    ours: tuple[Node, ...]
    theirs: tuple[Node, ...]

    @classmethod
    def of(cls, first: Program, second: Program, labels: tuple[str, str]) -> "Pair":
        """Words are over the first one's alphabet. Two language models must also allow the same symbols."""
        symbols = (*second.alphabet, EOS) if first.next and second.next else ()
        return cls(
            first.alphabet, labels, symbols, *(_formulas(side, symbols, first.alphabet) for side in (first, second))
        )

    @cached_property
    def differ(self) -> Node:
        sides = [(x, y) for pair in zip(self.ours, self.theirs, strict=True) for x, y in (pair, pair[::-1])]
        return syntax.or_(*(syntax.and_(x, syntax.not_(y)) for x, y in sides if x is not y))

    @cached_property
    def longest(self) -> int:
        """Of the words that can be confirmed."""
        return MOST_CELLS // max(len(walk([self.differ])), 8)

    @cached_property
    def codes(self) -> list[int]:
        """The symbols that are mentioned, and one that stands for all the others."""
        nodes = walk([self.differ])
        mentioned = {node.value for node in nodes if node.kind is Kind.SYMBOL}
        mentioned.update(*(node.value.alphabet for node in nodes if node.kind is Kind.AUTOMATON))
        others = [code for code, symbol in enumerate(self.alphabet) if symbol not in mentioned]
        return sorted(set(range(len(self.alphabet))) - set(others[1:]))

    def program(self, formula: Node) -> Program:
        return Program("compared", self.alphabet, (Line("accept", formula),))

    def difference_in(self, words: Iterable[Codes]) -> Codes | None:
        """The shortest beginning of any of the words on which the sides differ."""
        if not (words := list(words)):
            return None
        checkpoint()
        codes, _ = padded(words)
        found = np.argwhere(evaluate_nodes([self.differ], self.alphabet, codes)[0].T)
        return codes[found[0, 1], : found[0, 0]] if len(found) else None

    def proof(self, reach: str) -> Proof:
        what = "accept the same words" + " and allow the same symbols after them" * bool(self.symbols)
        return Proof("proved", f"{self.labels[0]} and {self.labels[1]} {what}, {reach}")

    def refutation(self, word: Codes, shortest: bool) -> Proof:
        """Direct evaluation confirms the word, and tells which way it goes."""
        claims = ["accepts the word", *(f"allows {symbol} after the word" for symbol in self.symbols)]
        sides = (evaluate_nodes(side, self.alphabet, word[None]) for side in (self.ours, self.theirs))
        spelled = spell(word, self.alphabet)
        for claim, ours, theirs in zip(claims, *sides, strict=True):
            if ours[0, -1] != theirs[0, -1]:
                does, does_not = self.labels if ours[0, -1] else self.labels[::-1]
                reason = f"{does} {claim} and {does_not} does not" + "; they agree on shorter words" * shortest
                return Proof("different", reason, spelled)
        return fault(f"the search gave {spelled}, on which the programs do not differ")


def _formulas(program: Program, symbols: Sequence[str], alphabet: Sequence[str]) -> tuple[Node, ...]:
    """A symbol outside the alphabet never occurs."""
    rules = {rule.name: rule.node for rule in program.next}
    roots = [program.accept, *(rules.get(symbol, syntax.FALSE) for symbol in symbols)]
    return tuple(substituted(roots, {syntax.symbol(each): syntax.FALSE for each in {*program.alphabet} - {*alphabet}}))
