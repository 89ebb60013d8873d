"""Runs a model beside direct evaluation and counts. Unlike `check`, a trial goes on after the first failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import circuits
import logic
from circuits import Circuit
from circuits.clocked import Stepping
from logic import Program
from logic.sampling import edge_words, short_words
from logic.sampling.distance import padded
from logic.words import Codes
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.core.arithmetic import Fixed
from pausecomp.experiments.sweeps.cells import Cell, Row
from pausecomp.lowering.circuit.precision import obstacle
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.sources.sampling import usual_inputs
from pausecomp.sources.sequences import random_sequences
from pausecomp.tools.prover import Proof, prove

# What a cell spends, unless a number of samples was asked for. These are not seconds, so that rows can be reproduced.
TOKENS, FEWEST_INPUTS = 1 << 26, 64
CYCLES = 64  # of a recurrent model's run
DENSE_SCORES = 20_000_000
SYMBOLS, FEWEST_WORDS, MOST_WORDS = 1 << 17, 16, 128
SHORT_WORDS = 512
NARROWINGS = 8  # searches for a word that is shorter than the last failing one


@dataclass(frozen=True)
class CircuitTrial:
    source: Circuit
    cell: Cell

    @cached_property
    def _inputs(self) -> Bits:
        """Shuffled, so that any first few of them are a fair sample."""
        inputs = usual_inputs(self.source, self.cell.effort.samples, self.cell.effort.seed)
        return np.random.default_rng(self.cell.effort.seed).permutation(inputs)

    @cached_property
    def _expected(self) -> Bits:
        return circuits.evaluate(self.source, self._inputs)

    def sizes(self) -> Row:
        n = self.source.num_inputs if self.cell.subject.n is None else self.cell.subject.n
        return {"n": n, "source_size": self.source.num_gates, "source_depth": self.source.depth}

    def bounded(self, options: Options) -> Options:
        """The options under which the compiler chooses the format by its bound."""
        return options

    def may_work(self, candidate: Fixed) -> bool:
        return obstacle(candidate) is None

    def claims(self, model: CircuitModel) -> Row:
        return {"exact": model.info()["exact"]}

    def fails_quickly(self, model: CircuitModel) -> bool:
        return bool(self._wrong(model, 256).any())

    def run(self, model: CircuitModel) -> Row:
        most, started = len(self._expected), time.perf_counter()
        count = min(most, self.cell.effort.samples or _affordable(model, self._inputs[:FEWEST_INPUTS]))
        wrong = self._wrong(model, count)
        found: Row = {"run_seconds": since(started), "samples": count, "accuracy": float(np.mean(~wrong))}
        if wrong.any():
            return found | {
                "verdict": "wrong",
                "failing_input": bit_strings(self._inputs[wrong.argmax()].reshape(1, -1))[0],
            }
        provable = model.info()["precision"].startswith("fixed")
        return found | {"verdict": "tested"} | (_proof(self.source, model, self.cell) if provable else {})

    def _wrong(self, model: CircuitModel, count: int) -> Bits:
        values, pending = model.readout(self._inputs[:count])
        return np.any(pending | (values != self._expected[:count]), axis=tuple(range(1, values.ndim)))


class ClockedTrial(CircuitTrial):
    """An input is a whole run."""

    @cached_property
    def _inputs(self) -> Bits:
        effort, width = self.cell.effort, self.source.num_inputs - len(self.source.latches)
        runs, cycles = effort.samples or FEWEST_INPUTS, self.cell.options.cycles or CYCLES
        return random_sequences(runs, cycles, width, np.random.default_rng(effort.seed))

    @cached_property
    def _expected(self) -> Bits:
        return Stepping(self.source, len(self._inputs)).advance(self._inputs)


def _proof(source: Circuit | Program, model: Model, cell: Cell) -> Row:
    """What the prover adds to the row of a model that is right on its samples."""
    seconds = cell.effort.time_limit
    return outcome_of(lambda: prove(source, model, time_limit=seconds)) if seconds else {}


def outcome_of(attempt: Callable[[], Proof]) -> Row:
    started = time.perf_counter()
    try:
        proof = attempt()
    except LimitError as error:
        return {"note": f"not proved: {error}"}
    outcomes: dict[str, Row] = {
        "proved": {"verdict": "proved"},
        "different": {"verdict": "wrong", "failing_input": proof.counterexample, "note": "found by the prover"},
        "undecided": {"note": f"not proved: {proof.reason}"},
    }
    return {"prove_seconds": since(started), **outcomes[proof.verdict]}


def _affordable(model: CircuitModel, some: Bits) -> int:
    """How many inputs."""
    facts = model.info()
    if model.replays(some):
        return int(max(TOKENS // facts["tokens"], FEWEST_INPUTS))
    scores = model.transformer.scores(facts["tokens"])
    if scores > DENSE_SCORES:
        raise LimitError(
            f"in {facts['precision']} this model needs dense attention, so each input costs {scores:,} scores, "
            f"and a cell spends {DENSE_SCORES:,}; give --samples N to run it all the same"
        )
    return DENSE_SCORES // scores


@dataclass(frozen=True)
class ProgramTrial:
    """The model is causal, so running a word also tests each of its prefixes."""

    source: Program
    cell: Cell

    @property
    def length(self) -> int:
        return self.cell.length or 0

    @cached_property
    def _words(self) -> list[Codes]:
        return self._words_near(self.length)

    @cached_property
    def _short_words(self) -> list[Codes]:
        return [word for word in short_words(self.source.alphabet, SHORT_WORDS) if len(word) <= self.length]

    @cached_property
    def _shorter_words(self) -> list[Codes]:
        """A word is on the edge at its end, so a scan needs words that end everywhere."""
        lengths = [self.length >> shift for shift in range(2, self.length.bit_length() - 3, 2)]
        return [word for length in lengths for word in self._words_near(length)]

    def sizes(self) -> Row:
        return {"source_size": len(self.source.nodes), "source_depth": self.source.modal_depth}

    def bounded(self, options: Options) -> Options:
        return replace(options, precision="log", max_length=max(self.length, options.max_length or 0))

    def may_work(self, candidate: Fixed) -> bool:
        return True

    def claims(self, model: ProgramModel) -> Row:
        limit = model.max_length
        return {"tokens": self.length + 1, "max_length": limit, "exact": limit is None or limit >= self.length}

    def fails_quickly(self, model: ProgramModel) -> bool:
        stages = (self._short_words[:32], self._words[:2], self._short_words, self._words[:16])
        return any(self._wrong(model, words).any() for words in stages)

    def run(self, model: ProgramModel) -> Row:
        words, started = self._words, time.perf_counter()
        wrong = self._wrong(model, words)
        at_ends = wrong[np.arange(len(words)), [len(word) for word in words]]
        found: Row = {"run_seconds": since(started), "samples": len(words), "accuracy": float(np.mean(~at_ends))}
        failing = _shortest_prefix(words, wrong) + self._failing(model, self._short_words)
        if self.cell.effort.scan:
            failing += self._failing(model, self._shorter_words)
        if not failing:
            return found | {"verdict": "tested"} | (self._proof(model) if model.every_length else {})
        word = min(failing, key=len)
        word = self._narrowed(model, word) if self.cell.effort.scan else word
        spelled = logic.spell(word, self.source.alphabet)
        return found | {"verdict": "wrong", "failing_length": len(word), "failing_input": spelled}

    def _proof(self, model: ProgramModel) -> Row:
        found = _proof(self.source, model, self.cell)
        if "failing_input" in found:
            found["failing_length"] = len(logic.read_word(found["failing_input"], self.source.alphabet))
        return found

    def _narrowed(self, model: ProgramModel, word: Codes) -> Codes:
        for _ in range(NARROWINGS):
            if len(word) <= len(self._short_words[-1]) + 1:  # all shorter words have been tried
                break
            shorter = self._failing(model, self._words_near(len(word) - 1))
            if not shorter:
                break
            (word,) = shorter
        return word

    def _words_near(self, length: int) -> list[Codes]:
        """All words of this length if they are few, and otherwise words on the edge of the language."""
        count = self.cell.effort.samples or min(max(SYMBOLS // max(length, 1), FEWEST_WORDS), MOST_WORDS)
        check_limit("numbers", count * (length + 1), f"drawing {count:,} words of length {length:,}")
        symbols = len(self.source.alphabet)
        if length < count.bit_length() and symbols**length <= count:
            return list(np.indices((symbols,) * length, np.int32).reshape(length, symbols**length).T)
        return edge_words(self.source, length, count, self.cell.effort.seed)

    def _failing(self, model: ProgramModel, words: list[Codes]) -> list[Codes]:
        return _shortest_prefix(words, self._wrong(model, words)) if words else []

    def _wrong(self, model: ProgramModel, words: list[Codes]) -> Bits:
        """(words, longest + 1): whether the model's verdict on the prefix of each length is wrong."""
        codes, _ = padded(words)
        expected = logic.evaluate_nodes([self.source.accept], self.source.alphabet, codes)[0]
        actual = expected.copy()
        actual[:, 0] = model.run([""])[0, 0]
        for row, outputs in zip(actual, model.run(words, positions=True), strict=True):
            row[1 : len(outputs) + 1] = outputs[:, 0]
        return np.not_equal(actual, expected)


def _shortest_prefix(words: list[Codes], wrong: Bits) -> list[Codes]:
    """The shortest of the wrong prefixes, if there is one."""
    return [words[row][:length] for length, row in np.argwhere(wrong.T)[:1]]


def since(started: float) -> float:
    return round(time.perf_counter() - started, 4)
