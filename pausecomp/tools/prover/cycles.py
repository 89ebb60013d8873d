"""Compares a recurrent model with a clocked design, over every number of cycles.

The proof is an induction. The weights show that all cycles compute one function of the inputs and the state, which is
the model's core. If that equals the design's core, and both start in the same state, they never part. Otherwise only
a run from the initial state shows a difference, since the cores may differ in states that never occur. Random runs are
tried first, and then all runs of 1, 2, 4, ... cycles.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from circuits import Circuit
from circuits.clocked import Stepping, without_clock
from circuits.sequential import unroll
from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.basics.limits import watched
from pausecomp.basics.text import counted
from pausecomp.decompiler.circuit import extract_design
from pausecomp.engines import dense
from pausecomp.engines.audit import Disagreement
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.models.recurrent import RecurrentModel
from pausecomp.sources.pairing import Pairing, pair_cycles, pair_ports
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.sources.sequences import random_sequences
from pausecomp.tools.prover.models import prove_model
from pausecomp.tools.prover.proof import Proof, fault
from pausecomp.tools.witness import Witness

RUNS, MOST_CYCLES, SIMULATED_GATES = 256, 1 << 13, 1 << 22  # of the random runs; the last counts a gate in each cycle
CYCLES_AT_A_TIME = 8
MOST_UNROLLED_CYCLES, MOST_UNROLLED_GATES = 64, 1 << 18
NAMED_CYCLES = 16  # a longer counterexample is given only as bits


def prove_cycles(design: Circuit, model: RecurrentModel, label: str, seconds: float, pair_by: str | None) -> Proof:
    model.require_untouched("prove")
    design = without_clock(design, model.clock)
    pairing, deadline = pair_cycles(design, model, (label, "the model"), pair_by), Deadline(seconds)
    search = _Search(design, model, label, pairing, deadline, Witness())
    try:
        if (obstacle := _induction(search, pair_by)) is None:
            search.witness.confirm_cycles(model, None, with_core=False)
            reason = f"the model equals {label} on every sequence of inputs, in every cycle{pairing.remark}"
            return Proof("proved", reason, ports=pairing.how)
        with suppress(OutOfTime):
            if (run := search.at_random()) is not None or (run := search.exhaustively()) is not None:
                return search.refuted(run)
    except Disagreement as found:
        return fault(str(found), pairing.how)
    return Proof("undecided", f"{obstacle}; {search.summary}", ports=pairing.how)


def _induction(search: "_Search", pair_by: str | None) -> str | None:
    """What keeps the induction from going through, if anything does."""
    design, label = search.design, search.label
    try:
        core = search.model.core()
    except Unsupported as error:
        return f"the model's cycles cannot be shown to be all alike: {error}"
    if len(core.latches) != len(design.latches):
        return f"{label} has {counted(len(design.latches), 'bit')} of state, but the model has {len(core.latches):,}"
    try:
        places = pair_ports(design, core, (label, "the model"), pair_by).inputs[len(search.model.input_names) :]
    except InputError as error:
        return str(error)
    for place, start in zip(places.tolist(), search.model.layout.initial.tolist(), strict=True):
        if design.latches[place - design.num_inputs].initial != start:
            return f"{design.names[place]} starts at {1 - start} in {label} but at {start:d} in the model"
    step = prove_model(design, core, label, max(search.deadline.remaining, 1e-3), pair_by)
    if step.verdict == "different":
        return f"the cores differ on {step.named_counterexample:.300}, but that state may never occur, or never show"
    return None if step else step.reason


@dataclass
class _Search:
    """Looks for a run on which an output differs. A run is (cycles, inputs), in the order of the design's ports."""

    design: Circuit
    model: RecurrentModel
    label: str
    pairing: Pairing
    deadline: Deadline
    witness: Witness
    simulated: int = 0  # cycles of the random runs
    covered: int = 0  # cycles within which no run differs

    @property
    def summary(self) -> str:
        tried = [f"in random runs of {counted(self.simulated, 'cycle')}"] * bool(self.simulated)
        tried += [f"in any run of up to {counted(self.covered, 'cycle')}"] * bool(self.covered)
        return (
            f"from the initial state, no output differs {', nor '.join(tried)}" if tried else "no run was tried in time"
        )

    def at_random(self) -> Bits | None:
        width, transformer = len(self.model.input_names), self.model.transformer
        runs, cycles = RUNS if width else 1, min(max(SIMULATED_GATES // len(self.design.ops), 16), MOST_CYCLES)
        if not self.model.replays():
            runs, cycles = min(runs, 16), 32
            if dense.seconds(transformer, CYCLES_AT_A_TIME * self.model.layout.period, runs) > self.deadline.remaining:
                return None  # a dense run cannot be stopped
        ours, theirs, rng = Stepping(self.design, runs), self.model.start(runs), np.random.default_rng(0)
        bits = random_sequences(runs, min(cycles, (1 << 26) // (runs * max(width, 1))), width, rng)
        for start in range(0, bits.shape[1], CYCLES_AT_A_TIME):
            self.deadline.check()
            part = bits[:, start : start + CYCLES_AT_A_TIME]
            differs = ours.advance(part) != theirs.advance(part[..., self.pairing.inputs])[..., self.pairing.outputs]
            for cycle, run in np.argwhere(differs.any(2).T)[:1]:
                return bits[run, : start + cycle + 1]
            self.simulated += part.shape[1]
        return None

    def exhaustively(self) -> Bits | None:
        try:
            with watched(self.deadline.check):
                extracted = extract_design(self.model)
        except Unsupported:
            return None
        cycles, size = 1, len(self.design.ops) + len(extracted.ops)
        while cycles <= MOST_UNROLLED_CYCLES and (cycles == 1 or cycles * size <= MOST_UNROLLED_GATES):
            ours, theirs = (unroll(side, cycles) for side in (self.design, extracted))
            pairing = self.pairing.over(cycles)
            if (found := find_difference(ours, pairing.aligned(theirs), self.deadline)) is not None:
                return np.array(found, dtype=bool).reshape(cycles, len(self.pairing.inputs))
            self.covered, cycles = cycles, 2 * cycles
        return None

    def refuted(self, run: Bits) -> Proof:
        """The verdict rests on a real run of the model."""
        given = run[None, :, self.pairing.inputs]
        expected, actual = Stepping(self.design, 1).advance(run[None])[0], self.model.run(given)[0]
        if not len(wrong := np.argwhere(expected != actual[:, self.pairing.outputs])):
            raise Disagreement(f"the extracted circuit differs from {self.label} on a run, but the model does not")
        cycle, output = wrong[0].tolist()
        self.witness.confirm_cycles(self.model, given[:, : cycle + 1])
        bits, bit = run[: cycle + 1].ravel(), int(expected[cycle, output])
        ports = Ports(self.design.input_names[: run.shape[1]], ascending=self.design.ascending)
        name = self.design.output_names[output]
        reason = f"in cycle {cycle:,}, {name} is {bit} in {self.label} but {1 - bit} in the model{self.pairing.remark}"
        named = ports.over(cycle + 1).named(bits) if cycle < NAMED_CYCLES else None
        return Proof("different", reason, bit_strings(bits[None])[0], self.pairing.how, named)
