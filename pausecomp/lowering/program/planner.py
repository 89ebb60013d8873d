"""Schedules the normal form into stages, gives every value a pair of channels, and writes down what reads what."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pausecomp.lowering.program.layout import (
    ONE,
    UNIT,
    Addition,
    Attended,
    Clip,
    ProgramLayout,
    Reads,
    Result,
    Stage,
    Style,
    combine,
)
from pausecomp.lowering.program.normal import Atom, Bit, Count, Form, Guards, Literal, Lookup, Ramp, Shift, Threshold
from pausecomp.lowering.program.translate import Translation


def lay_out(translation: Translation, style: Style) -> ProgramLayout:
    return _StagePlanner(translation, style).run()


@dataclass
class _Work:
    """What one stage computes."""

    bits: list[Bit] = field(default_factory=list)
    shown: list[Form] = field(default_factory=list)  # wanted for their own sake
    forms: dict[Form, None] = field(default_factory=dict)
    shifts: dict[Shift, None] = field(default_factory=dict)


class _StagePlanner:
    def __init__(self, translation: Translation, style: Style) -> None:
        self._source, self._style, self._layout = translation, style, ProgramLayout(style)
        self._work: dict[int, _Work] = defaultdict(_Work)
        self._last_read: dict[Bit, int] = {}
        self._free: list[int] = []
        self._pair = self._layout.bits
        self._forms: dict[Form, int] = {}

    def run(self) -> ProgramLayout:
        layout, source = self._layout, self._source
        depth = self._schedule()
        self._pair[source.booleans.true.bit] = ONE
        live = sorted(self._work[0].bits, key=lambda bit: bit.serial)
        for bit in live:
            if bit not in self._pair:
                self._pair[bit] = self._allocate()
        layout.embedded = {self._pair[bit]: bit for bit in live if isinstance(bit, Lookup)}
        for level in range(1, depth + 1):
            live = self._stage(level, live)
        for output in (program.output for program in source.programs):
            layout.outputs.append(combine([(1 if output.positive else -1, self._conjunction(output.literals))]))
        layout.allowed = [self._shortfall((literal,)) for literal in source.allowed]
        return layout

    # When things are computed

    def _schedule(self) -> int:
        """Works back from the outputs, so that only what is read is computed. Returns the number of stages."""
        source = self._source
        final = [source.booleans.true, *source.allowed, *map(Literal, source.carried.values())]
        for program in source.programs:
            final += program.literals.values() if source.keep_all else program.output.literals
            for form in program.kept.values():
                self._work[form.level].shown.append(form)
        depth = max([*(bit.level for bit, _ in final), *(level for level, work in self._work.items() if work.shown)])
        self._read(final, depth + 1)
        for level in range(depth, 0, -1):
            self._gather(level)
        return depth

    def _gather(self, level: int) -> None:
        work = self._work[level]
        steps = [step for bit in work.bits for step in bit.steps]
        self._read([guard for step in steps for guard in step.guards], level)
        pending = [*work.shown, *(step.form for step in steps if step.form)]
        if pending:
            self._read([self._source.booleans.bos], level)
        while pending:
            for form, _ in self._parts(pending.pop()):
                if form not in work.forms:
                    work.forms[form] = None
                    self._read([Literal(atom.bit) for atom, _ in form.terms if isinstance(atom, Count)], level)
                    for ramp in (atom for atom, _ in form.terms if isinstance(atom, Ramp)):
                        self._read(ramp.guards, level)
                        pending.append(ramp.form)

    def _read(self, literals: Iterable[Literal], level: int) -> None:
        for bit, _ in literals:
            if isinstance(bit, Shift):
                self._work[level].shifts[bit] = None
                self._read([bit.operand, *([self._source.booleans.bos] if bit.operand.at_start else [])], level)
            elif bit not in self._last_read:
                self._last_read[bit] = level
                self._work[bit.level].bits.append(bit)

    def _parts(self, form: Form) -> list[tuple[Form, int]]:
        """The forms with a pair of their own that make up a form: itself, or its atoms if those are to be kept."""
        if self._source.keep_all:
            return [(self._source.terms.form({atom: 1}), c) for atom, c in form.terms]
        return [(form, 1)] if form.terms else []

    # Where they are held

    def _allocate(self) -> int:
        if self._free:
            return heapq.heappop(self._free)
        self._layout.pairs += 1
        return self._layout.pairs - 1

    def _stage(self, level: int, live: list[Bit]) -> list[Bit]:
        """Adds a stage, and returns the Booleans that are live after it."""
        work, stage = self._work[level], Stage([self._pair[bit] for bit in live])
        self._forms = {form: self._allocate() for form in work.forms}
        self._pair.update({shift: self._allocate() for shift in work.shifts})
        if work.forms or any(step.form for bit in work.bits for step in bit.steps):
            stage.unit = UNIT
            stage.attended.append(Attended(UNIT, self._twice(self._source.booleans.bos)))
        for form, pair in self._forms.items():
            counted = [(c, self._after_start(Literal(atom.bit))) for atom, c in form.terms if isinstance(atom, Count)]
            stage.attended.append(Attended(pair, combine(counted), form))
        for shift in work.shifts:
            stage.attended.append(Attended(self._pair[shift], self._after_start(shift.operand), offset=shift.distance))
        stage.additions = self._additions()

        kept = [bit for bit in live if self._last_read[bit] > level]
        done = [self._pair[bit] for bit in live if self._last_read[bit] <= level]
        done += [attended.pair for attended in stage.attended if attended.pair != UNIT]
        # Writing into a pair while cancelling it costs roundings, which matter at the lengths that clean-up is for.
        self._release([] if self._style.clean_up else done)
        fresh = sorted(work.bits, key=lambda bit: bit.serial)
        self._pair.update({bit: self._allocate() for bit in fresh})
        self._release(done if self._style.clean_up else [])
        for bit in kept:
            if self._pair[bit] != ONE:
                stage.results.append(Result(self._pair[bit], [self._clip(Threshold((Literal(bit),)))], 1))
        for bit in fresh:
            stage.results.append(Result(self._pair[bit], list(map(self._clip, bit.steps)), -1 if bit.inverted else 1))
        self._layout.stages.append(stage)
        self._layout.forms.append(self._forms)
        return kept + fresh

    def _release(self, pairs: list[int]) -> None:
        for pair in pairs:
            heapq.heappush(self._free, pair)

    # What reads what

    def _channel(self, literal: Literal) -> Reads:
        return {2 * self._pair[literal.bit] + (not literal.positive): 1}

    def _twice(self, literal: Literal) -> Reads:
        """2 where the literal holds and 0 elsewhere. As a difference, it is blind to an offset in all channels."""
        return combine([(1, self._channel(literal)), (-1, {2 * ONE + 1: 1})])

    def _after_start(self, literal: Literal) -> Reads:
        """The same, but 0 at BOS."""
        start = [(-1, self._twice(self._source.booleans.bos))] if literal.at_start else []
        return combine([(1, self._twice(literal)), *start])

    def _shortfall(self, guards: Guards) -> Reads:
        """−2 for each guard that fails."""
        ones = sum(2 * positive if isinstance(bit, Shift) else 1 for bit, positive in guards)
        return combine([*((1, self._channel(guard)) for guard in guards), (-ones, {2 * ONE: 1})])

    def _conjunction(self, guards: Guards) -> Reads:
        """1 if all the guards hold, and otherwise −1 or less."""
        return combine([(1, self._shortfall(guards)), (1, {2 * ONE: 1})])

    def _value(self, form: Form, factor: int) -> Reads:
        return {2 * self._forms[part]: factor * c for part, c in self._parts(form)}

    def _veto(self, guards: Guards, most: int) -> Reads:
        """0 if all the guards hold, and otherwise enough to take a value of up to `most` well below 0."""
        return combine([((most if self._style.firm_guards else (most + 1) // 2) + 1, self._shortfall(guards))])

    def _clip(self, step: Threshold) -> Clip:
        slope = self._style.slope
        if step.form is None:
            return Clip({}, combine([(step.sign * slope // 2, self._conjunction(step.guards))]), 1, False)
        most = (step.form.above if step.sign > 0 else step.form.below) + max(1 - step.threshold, 0)
        offset = slope * (1 - step.threshold) - self._style.margin
        return Clip(self._value(step.form, slope * step.sign), self._veto(step.guards, slope * most), offset, True)

    def _additions(self) -> list[list[Addition]]:
        """Each ramp is added straight into the pairs of the forms that hold it."""
        writes: dict[Atom, dict[int, int]] = defaultdict(dict)
        for form, pair in self._forms.items():
            for atom, c in form.terms:
                writes[atom][pair] = c
        networks: list[list[Addition]] = [[] for _ in range(max([atom.rank for atom in writes], default=0))]
        for ramp in (atom for atom in writes if isinstance(atom, Ramp)):
            veto = self._veto(ramp.guards, ramp.reach if self._source.keep_all else ramp.above)
            reads = combine([(1, self._value(ramp.form, 1)), (ramp.constant, {2 * UNIT: 1}), (1, veto)])
            for sign in (1, -1) if ramp.signed else (1,):
                networks[ramp.rank - 1].append(Addition(combine([(sign, reads)]), combine([(sign, writes[ramp])])))
        return networks
