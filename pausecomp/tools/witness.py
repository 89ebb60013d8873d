"""A second witness for `check` and `prove`, whose verdicts would otherwise rest on the sparse engine alone."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import numpy as np
import torch

from pausecomp import engines
from pausecomp.basics.errors import Notice
from pausecomp.core.arithmetic import Fixed
from pausecomp.engines import Readings
from pausecomp.engines.audit import Disagreement, audit
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.models.recurrent import RecurrentModel
from pausecomp.sources.ports import Bits, Ports

SHARE = 0.1  # of the time that the verdict took
DENSITIES = 0.5, 0.9, 0.1, 0.5, 0.7, 0.3, 0.5, 0.5  # of the ones in each input that is tried
MOST_TESTS = 256  # of the readout
SAMPLED_CYCLES, CHEAP_SECONDS = 8, 0.15  # of a recurrent model; so long a dense run may take in any case
WORD_LENGTHS = 24, 2048
MOST_STATES = 1 << 17  # tokens × layers of a word; of a longer one, the beginning is compared


class Witness:
    """Make it when the work begins. It raises `Disagreement` if the definition contradicts the engine."""

    def __init__(self) -> None:
        self._started = monotonic()

    @property
    def seconds(self) -> float:
        return SHARE * (monotonic() - self._started)

    def confirm(self, model: object, counterexample: str | None = None) -> None:
        """On a counterexample as the model reads it, or else on a few inputs. An export runs in no engine of ours."""
        if isinstance(model, RecurrentModel):
            self.confirm_cycles(model, counterexample or None)
        elif isinstance(model, CircuitModel):
            bits = None if counterexample is None else Ports(model.input_names).read(counterexample)
            self.confirm_circuit(model, bits)
        elif isinstance(model, ProgramModel):
            self._confirm_program(model, counterexample)

    @torch.no_grad()
    def confirm_circuit(
        self, model: CircuitModel, bits: Bits | None, outputs: Callable[[Bits], Bits] | None = None
    ) -> None:
        """`outputs` gives those that a proof claims for the model. Without it, they are the sparse engine's."""
        if bits is None:
            bits = np.random.default_rng(0).random((len(DENSITIES), len(model.input_names))) < np.c_[list(DENSITIES)]
        transformer, tokens, readings = model.transformer, model.tokenize(bits), model.protocol.readings
        chosen = np.arange(0, len(readings.rows), 1 + len(readings.rows) // MOST_TESTS)
        tests = Readings(readings.positions[chosen], readings.rows[chosen], readings.against[chosen])
        ends, slots = np.unique(tests.positions, return_inverse=True)
        with _unless_rounding(model, is_exact=model.info()["exact"]):
            final = audit(transformer, tokens, ends, self.seconds)
            logits = transformer.logits(final.to(transformer.embedding.device)).cpu()
            if outputs is None:
                claimed = engines.read(transformer, tokens[: len(final)], readings, cut=len(model.output_names))
            else:
                claimed = [values := outputs(bits[: len(final)]), np.zeros_like(values)]  # none is pending
            differs = tests.hold(transformer.arithmetic, logits, slots) != np.hstack(claimed)[:, chosen]
            for test in chosen[differs.any(0)][:1].tolist():
                name = model.output_names[test % len(model.output_names)]
                raise Disagreement(f"the trace and the definition give different values to the output {name}")

    def confirm_cycles(self, model: RecurrentModel, run: Any, with_core: bool = True) -> None:
        """The first cycles are run densely if that is cheap. The last ones are held against the core, as that is."""
        if not model.replays():
            return  # the definition gave the verdict
        if run is None:
            run = np.random.default_rng(0).random((1, SAMPLED_CYCLES, len(model.input_names))) < 0.5
        claimed, core, bits = model.run(run)[0], model.core(), model.core_inputs(run)[0]
        period, shown = model.layout.period, len(model.output_names)
        cheap = int(max(self.seconds, CHEAP_SECONDS) / engines.dense.seconds(model.transformer, period))
        with _unless_rounding(model, is_exact=model.info()["exact"]):
            if not np.array_equal(model.run(bits[None, :cheap, : len(model.input_names)], "dense")[0], claimed[:cheap]):
                raise Disagreement("the replayed cycles and the definition give different outputs")
        following = core.run(bits)
        carried = np.array_equal(following[:-1, shown:], bits[1:, len(model.input_names) :])
        if not carried or not np.array_equal(following[:, :shown], claimed):
            raise Disagreement("the replayed cycles do not follow from one another")
        if with_core:
            self.confirm_circuit(core, bits[::-1][: len(DENSITIES)])

    def _confirm_program(self, model: ProgramModel, word: str | None) -> None:
        transformer, bound = model.transformer, model.max_length
        most = min(1 + MOST_STATES // max(transformer.depth, 1), transformer.table_length or MOST_STATES)
        if word is None:
            rng, symbols = np.random.default_rng(0), len(model.alphabet)
            lengths = sorted({length if bound is None else max(min(length, bound), 0) for length in WORD_LENGTHS})
            batches = [model.tokenize(rng.integers(symbols, size=(4, length)))[:, :most] for length in lengths]
        else:
            batches = [model.tokenize(word)[:, :most]]
        for tokens in batches:
            last = tokens.shape[1] - 1
            with _unless_rounding(model, is_exact=bound is not None and last <= bound):
                audit(transformer, tokens, np.array([last]), self.seconds / len(batches))


@contextmanager
def _unless_rounding(model: CircuitModel | ProgramModel, is_exact: bool) -> Iterator[None]:
    """The order of a float sum is left open, so the engines need agree only on a model that is exact in any order."""
    try:
        yield
    except Disagreement as found:
        if is_exact or isinstance(model.transformer.arithmetic, Fixed):
            raise
        cause = f"{model.name} is not exact, and its answers depend on the order in which floats are added"
        warnings.warn(f"{cause}: {found}; compare with --engine dense", Notice, stacklevel=6)
