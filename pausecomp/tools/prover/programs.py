"""Compares two programs on all words up to a length, as one pair of circuits for each length, the shortest first."""

from dataclasses import replace

import logic
from logic import EOS, Line, Program
from logic.syntax import FALSE
from pausecomp.sources.unroll import decode_word, unroll
from pausecomp.tools.prover.deadline import Deadline, OutOfTime
from pausecomp.tools.prover.equivalence import find_difference
from pausecomp.tools.prover.proof import Proof


def prove_programs(first: Program, second: Program, labels: tuple[str, str], up_to: int, seconds: float) -> Proof:
    """Two language models must also allow the same symbols after each word."""
    deadline, alphabet = Deadline(seconds), first.alphabet
    symbols = (*alphabet, EOS) if first.next and second.next else ()
    sides = [[program, *(_allowing(program, symbol) for symbol in symbols)] for program in (first, second)]
    for length in range(up_to + 1):
        ours, theirs = (unroll(side, length, alphabet) for side in sides)
        try:
            witness = find_difference(ours, theirs, deadline)
        except OutOfTime as late:
            return Proof("undecided", f"they agree on all words shorter than {length}, but at that length {late}")
        if witness is not None:
            return _refutation(sides, labels, symbols, decode_word(witness, alphabet))
    what = "accept the same words" + (" and allow the same symbols after them" if symbols else "")
    return Proof("proved", f"{labels[0]} and {labels[1]} {what}, up to length {up_to}")


def _allowing(model: Program, symbol: str) -> Program:
    """The program that accepts the words after which a language model allows the symbol."""
    rule = next((rule.node for rule in model.next if rule.name == symbol), FALSE)
    return replace(model, lines=(Line("allowed", rule),), next=())


def _refutation(sides: list[list[Program]], labels: tuple[str, str], symbols: tuple[str, ...], word: str) -> Proof:
    """Direct evaluation confirms the word, and tells which way it goes."""
    claims = ["accepts the word", *(f"allows {symbol} after the word" for symbol in symbols)]
    for claim, *pair in zip(claims, *sides, strict=True):
        ours, theirs = (logic.evaluate(program, [word])[0] for program in pair)
        if ours != theirs:
            does, does_not = labels if ours else labels[::-1]
            return Proof("different", f"{does} {claim} and {does_not} does not; they agree on shorter words", word)
    fault = f"the unrolled circuits differ on {word}, but the programs do not"
    return Proof("undecided", f"{fault}; this is a fault in pausecomp, so please report it")
