"""Compares a circuit's model with a circuit. A proof rests on the extracted circuit, a refutation on a real run."""

import time
from dataclasses import dataclass

import numpy as np

from circuits import Circuit, Op, evaluate
from circuits.rewrite import to_tables
from circuits.synthesis import for_abc
from pausecomp.basics.errors import LimitError, Unsupported
from pausecomp.basics.limits import current, size_limits, watched
from pausecomp.decompiler.circuit import extract
from pausecomp.engines import dense
from pausecomp.engines.audit import Disagreement
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.equivalence.middle import find_difference_by_gates, find_difference_by_tables
from pausecomp.models.circuit import CircuitModel
from pausecomp.sources.pairing import Pairing, pair_ports
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.sources.sampling import every_input, random_batches
from pausecomp.tools.prover.netlists import proved, refuted
from pausecomp.tools.prover.proof import Proof, fault
from pausecomp.tools.witness import Witness

_SAMPLES = 1 << 12


def prove_model(
    source: Circuit, model: CircuitModel, label: str, seconds: float, pair_by: str | None, *, alike: bool = False
) -> Proof:
    """`alike` is a hint that the model was made from the source's gates as they are, without mapping them to tables."""
    pairing = pair_ports(source, model, (label, "the model"), pair_by)
    try:
        return _verdict(_SideBySide(source, model, pairing, label, Witness()), Deadline(seconds), alike)
    except Disagreement as found:
        return fault(str(found), pairing.how)


def _verdict(trial: "_SideBySide", deadline: Deadline, alike: bool) -> Proof:
    source, model, pairing, label = trial.source, trial.model, trial.pairing, trial.label
    # A model that is not exact is usually wrong on many inputs, while extracting its circuit can take all of the time.
    if not model.info()["exact"]:
        tried = trial.simulate("", Deadline(deadline.remaining / 8))
        if tried.verdict == "different":
            return tried
    try:
        with watched(deadline.check):
            differing = _difference(source, model, pairing, deadline, alike)
    except Unsupported as error:
        return trial.simulate(str(error), deadline)
    except OutOfTime as late:
        return Proof("undecided", str(late), ports=pairing.how)
    if differing is None:
        trial.witness.confirm_circuit(model, None, trial.expected)
        return proved(("the model", label), source, pairing)
    row = np.array([differing], dtype=bool)
    if (refutation := trial.refute(row)) is not None:
        return refutation
    raise Disagreement(f"the extracted circuit differs from {label} on {bit_strings(row)[0]}, but the model does not")


def _difference(
    source: Circuit, model: CircuitModel, pairing: Pairing, deadline: Deadline, alike: bool
) -> list[bool] | None:
    # Many nodes of an adder network can equal one threshold, and a name says which of them its readers use.
    extracted = pairing.aligned(extract(model, numbered=np.flatnonzero(source.ops == Op.THRESHOLD).tolist()))
    if model.making.abc:
        return find_difference_by_gates(source, extracted, for_abc(source), deadline)
    if alike or model.lut is None:
        return find_difference(source, extracted, deadline)
    tables = to_tables(source, model.lut, keep_all=model.keep_all, any_depth=model.making.any_depth)
    return find_difference_by_tables(source, extracted, tables, deadline)


@dataclass(frozen=True)
class _SideBySide:
    """Runs the model, in its own arithmetic, beside the source."""

    source: Circuit
    model: CircuitModel
    pairing: Pairing
    label: str
    witness: Witness

    def expected(self, bits: Bits) -> Bits:
        """The source's outputs, with the inputs and the outputs in the model's order."""
        return evaluate(self.source, bits[:, np.argsort(self.pairing.inputs)])[:, np.argsort(self.pairing.outputs)]

    def refute(self, rows: Bits) -> Proof | None:
        """The first of the inputs on which an output is wrong or pending."""
        bits = self.pairing.for_other(rows)
        values, pending = (flags[:, self.pairing.outputs] for flags in self.model.readout(bits))
        expected = evaluate(self.source, rows)
        wrong = np.argwhere(pending | (values != expected))
        if not len(wrong):
            return None
        row, output = wrong[0]
        self.witness.confirm_circuit(self.model, bits[row, None])
        found = int(expected[row, output]), "still pending" if pending[row, output] else int(values[row, output])
        return refuted((self.label, "the model"), self.source, self.pairing, rows[row], output, found)

    def simulate(self, obstacle: str, deadline: Deadline) -> Proof:
        """Look for a counterexample where there can be no proof, in batches that grow as far as the time allows."""
        width = self.source.num_inputs
        rows = every_input(width) if 1 << width <= _SAMPLES else next(random_batches(width, _SAMPLES))
        transformer, length, tried, batch = self.model.transformer, self.model.layout.length, 0, 4
        # A dense run cannot be stopped, so one that is bound to take too long is not begun.
        scores = current().scores if dense.seconds(transformer, length, batch) <= max(deadline.remaining, 1) else 1
        while tried < len(rows) and batch > 0:
            started = time.monotonic()
            try:
                with size_limits(scores=scores):
                    refutation = self.refute(rows[tried : tried + batch])
            except LimitError:
                break
            if refutation is not None:
                return refutation
            tried = min(tried + batch, len(rows))
            batch = int(batch * min(16, deadline.remaining / max(time.monotonic() - started, 1e-6)))
        ran = f"it agrees with {self.label} on the {tried:,} inputs tried" if tried else "it is too large to simulate"
        return Proof("undecided", f"{obstacle}; {ran}", ports=self.pairing.how)
