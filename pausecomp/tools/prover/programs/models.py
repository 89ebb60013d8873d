"""Compares a program's model with a program. A proof rests on the decompiled program, a refutation on a real run."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from logic import Line, Program, read_word
from logic.sampling import edge_words, short_words
from logic.words import Codes
from pausecomp.basics.errors import LimitError, Notice, Unsupported
from pausecomp.basics.limits import watched
from pausecomp.decompiler.program import program_of
from pausecomp.engines import dense, stream
from pausecomp.engines.audit import Disagreement
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.models.program import ProgramModel
from pausecomp.tools.checker.program import EDGE_WORDS, ENGINES, SHORT_WORDS, first_failure, output_of
from pausecomp.tools.prover.programs import compare
from pausecomp.tools.prover.programs.pair import Pair
from pausecomp.tools.prover.proof import Proof, fault
from pausecomp.tools.witness import WORD_LENGTHS, Witness


def prove_model(
    source: Program, model: ProgramModel, label: str, up_to: int | None, seconds: float, beyond: bool
) -> Proof:
    """With `beyond`, a word longer than the model's `max_length` may refute it."""
    model.require_untouched("prove")
    witness = Witness()
    try:
        proof = _verdict(source, model, label, up_to, seconds, beyond)
        if proof.counterexample is not None:
            witness.confirm(model, proof.counterexample)
        elif proof:
            _run_densely(source, model, WORD_LENGTHS[0] if up_to is None else min(up_to, WORD_LENGTHS[0]), witness)
    except Disagreement as found:
        return fault(str(found))
    return proof


def _run_densely(source: Program, model: ProgramModel, length: int, witness: Witness) -> None:
    """Holds a proof, which rests on the decompiler, against the definition. Every prefix is compared."""
    count = int(np.clip(witness.seconds / dense.seconds_an_input(model.transformer, length + 1), 8, 256))
    words = np.stack([np.resize(word, length) for word in edge_words(source, max(length, 1), count)])
    if failure := first_failure(source, model, words, "dense", True):
        raise Disagreement(f"the decompiled program and the definition differ on the word {failure.input}")


def _verdict(
    source: Program, model: ProgramModel, label: str, up_to: int | None, seconds: float, beyond: bool
) -> Proof:
    deadline, column = Deadline(seconds), output_of(source, model)
    beyond = beyond or bool(model.compiled and model.compiled.allow_inexact)
    lengths = [
        up_to,
        None if beyond else model.max_length,
        None if stream.suits(model.transformer) else ENGINES["dense"],
    ]
    trial = _Runner(source, model, label, min(n for n in (*lengths, max(EDGE_WORDS)) if n is not None), deadline)
    if model.compiled and not model.compiled.constant:
        problem = f"a model in {model.transformer.arithmetic.name} is exact only up to some length"
        return trial.simulate(f"{problem}; for a proof, compile it with --precision constant")
    try:
        with watched(Deadline(0.8 * seconds).check):
            program = program_of(model)
    except (Unsupported, LimitError) as error:
        return trial.simulate(str(error))
    except OutOfTime:
        return trial.simulate(f"the model was not decompiled within {seconds:g} s; raise --time-limit")
    accept = Line("accept", program.lines[column - len(model.output_names)].node)
    # The logits of a model with several outputs may be those of another program.
    program = replace(program, lines=(accept,), next=program.next if len(model.output_names) == 1 else ())
    proof = compare(Pair.of(source, program, (label, "the model")), up_to, deadline)
    if proof.counterexample is None or trial.refute(read_word(proof.counterexample, source.alphabet)[None]) is not None:
        return proof
    return fault(f"the decompiled program differs from {label} on {proof.counterexample}, but the model does not")


@dataclass(frozen=True)
class _Runner:
    """Runs the model, in its own arithmetic, beside the source."""

    source: Program
    model: ProgramModel
    label: str
    longest: int
    deadline: Deadline

    def refute(self, words: Codes) -> Proof | None:
        with warnings.catch_warnings(action="ignore", category=Notice):  # of words beyond `max_length`
            failure = first_failure(self.source, self.model, words, "sparse", True)
        if failure is None:
            return None
        reason = f"{self.label} gives {failure.expected} but the model gives {failure.actual}; see {failure.where}"
        return Proof("different", reason, failure.input)

    def simulate(self, obstacle: str) -> Proof:
        """Look for a counterexample where there can be no proof. A run cannot be stopped, so its time is foreseen."""
        tried, longest, pace = 0, 0, 0.0
        with suppress(OutOfTime), watched(self.deadline.check):
            for words in self._batches():
                if tried and pace * words.size > self.deadline.remaining:
                    break
                started = time.monotonic()
                if (refutation := self.refute(words)) is not None:
                    return refutation
                tried, longest = tried + len(words), max(longest, words.shape[1])
                pace = (time.monotonic() - started) / max(words.size, 1)
        ran = f"it agrees with {self.label} on the {tried:,} words tried, of up to {longest:,} symbols"
        return Proof("undecided", f"{obstacle}; {ran}" if tried else obstacle)

    def _batches(self) -> Iterator[Codes]:
        """Words of one length each, the short ones first."""
        yield from _by_length(
            [word for word in short_words(self.source.alphabet, SHORT_WORDS) if len(word) <= self.longest]
        )
        for length, count in sorted({min(n, self.longest): count for n, count in EDGE_WORDS.items()}.items()):
            yield from _by_length(edge_words(self.source, length, count) if length > 0 else [])


def _by_length(words: list[Codes]) -> Iterator[Codes]:
    return (np.stack(list(alike)) for _, alike in groupby(sorted(words, key=len), len))
