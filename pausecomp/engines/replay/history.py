"""Tracing: a model's run on all inputs at once, as a circuit and each token's states in terms of its nodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics import kernels
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import checkpoint
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.engines.probes import Edit, Readings
from pausecomp.engines.replay import timelines
from pausecomp.engines.replay.patches import Event, Patches
from pausecomp.engines.replay.planner import TOKEN, Plan, Planner
from pausecomp.engines.replay.states import StateShape
from pausecomp.engines.replay.timelines import EVENTS, LITERALS, Ints, Scratch, Setup, Timelines, grown, make_room

FREE = -1  # in place of a given token: it may be any of the first `values` of the vocabulary
SECONDS_AN_EVENT, COMPILED_SECONDS_AN_EVENT = 1.5e-5, 3e-7  # the first in Python
POSITIONS_AT_A_TIME = 1 << 17  # between reports of progress


class History:
    """Node 0 is false. Each `FREE` token has a node for each of its values but 0, and the patches' inputs follow.

    `last_needed` has the last time at which each position is needed, and is empty if all are needed to the end.
    """

    def __init__(self, planner: Planner, tokens: Ints, values: int, edits: Sequence[Edit], last_needed: Ints) -> None:
        self.planner, structure, timing = planner, planner.structure, planner.timing
        free = int(np.count_nonzero(tokens == FREE)) * (values - 1)
        edits = [edit for edit in edits if structure.dynamic[edit.channel]]  # any other writes what is there
        self.patches = Patches(edits, timing, structure.length, 1 + free)
        self.inputs = free + len(self.patches.inputs)
        pause = [] if structure.pause is None else [[(0, StateShape(((TOKEN, structure.pause),)), list[int]())]]
        first_patch = len(tokens) + len(pause)
        self._setup = Setup(
            timing.steps,
            timing.end,
            given=len(tokens),
            pause=-1 if structure.decodes else len(tokens),
            first_line=first_patch + len(self.patches.timelines),
            first_gate=1 + self.inputs,
            room=0,
            first_start=np.array([(f, -1)[half] for f in structure.first_start for half in range(1 + timing.split)]),
            starts=structure.starts,
            sources=structure.sources,
            links=structure.link_numbers,
            kinds=structure.kinds,
            patches=np.where(self.patches.of_position < 0, -1, self.patches.of_position + first_patch).astype(np.int32),
            last_needed=last_needed,
        )
        self._length = length = len(tokens) if structure.pause is None and not structure.decodes else structure.length
        expected = length * (2 + min(timing.steps, 2)) + timing.steps
        self._lines = self._start(tokens, values, pause + self.patches.timelines, 2 * expected)
        self.gates = timelines.row_set(max(length // 2, planner.gates_made), 2 * length + 3 * planner.gates_made)
        self._scratch = Scratch(*(np.zeros(size, dtype=np.int32) for size in (1, 1, length + 1, length)))
        self._widest = self._sized = 0  # the most literals of any of the first so many shapes
        self._trace(length, expected)
        planner.gates_made = int(self.gates.used[0])
        self._scratch = self._scratch._replace(operands=self._scratch.row, operand_of=self._scratch.row)

    def events(self, times: NDArray[np.integer], positions: NDArray[np.integer]) -> Ints:
        if positions.min(initial=0) < 0 or positions.max(initial=-1) >= self._length or times.min(initial=0) < 0:
            raise Unsupported("it is read outside its run")
        found, lines = np.empty(len(positions), dtype=np.int32), (positions + self._setup.first_line).astype(np.int32)
        look_up = timelines.look_up.for_job(len(found) * 1e-6)
        look_up(self._lines, self._setup.steps, lines, times.astype(np.int32), found)
        return found

    def by_shape(self, events: Ints) -> Iterator[tuple[StateShape, NDArray[np.intp]]]:
        """Each shape among the events, with the places of those that have it."""
        for number, alike in _alike(self._lines.shapes[events]):
            yield self.planner.shapes.items[number], alike

    def bits(self, times: NDArray[np.integer], positions: NDArray[np.integer], channels: NDArray[np.integer]) -> Ints:
        """For each channel of a token, the literal that holds where it has the higher of its two values, or false."""
        events, literals = self.events(times, positions), np.zeros(len(positions), dtype=np.int32)
        for shape, alike in self.by_shape(events):
            binary = {channel: (choice, table) for channel, choice, table in shape.varying if len(table) == 2}
            for channel, same in _alike(channels[alike]):
                if channel in binary:
                    choice, (first, second) = binary[channel]
                    found = self.literals_of(events[alike[same]], shape.offsets[choice])
                    literals[alike[same]] = found ^ (first > second)
        return literals

    def cone(self, literals: NDArray[np.integer]) -> NDArray[np.bool_]:
        """By node, whether any of the literals depends on it."""
        needed = np.zeros(1 + self.inputs + self.gates.used[0], dtype=bool)
        needed[literals >> 1] = True
        timelines.mark_arguments.for_job(len(needed) * 5e-7)(self.gates, 1 + self.inputs, needed)
        return needed

    def gates_at(self, nodes: NDArray[np.integer]) -> tuple[Ints, NDArray[np.int64], Ints]:
        """The function of each gate, the offsets at which their arguments start and end, and the arguments."""
        starts, ends = (self.gates.starts[nodes - self.inputs - back] for back in (1, 0))
        offsets = np.append(0, np.cumsum(ends - starts - 1))
        places = np.arange(offsets[-1]) + (starts + 1 - offsets[:-1]).repeat(np.diff(offsets))
        return self.gates.items[starts], offsets, self.gates.items[places]

    def literals_of(self, events: Ints, places: Any) -> Ints:
        """The literals at these places among those of each event."""
        return self._lines.literals[self._lines.places[events] + places]

    @np.errstate(all="ignore")
    def read(self, readings: Readings) -> Ints:
        """The literal of each test."""
        by_position = defaultdict(list)
        for test, position in enumerate(readings.positions.tolist()):
            by_position[position].append(test)
        positions, pairs = np.array(list(by_position), np.int64), np.c_[readings.rows, readings.against].tolist()
        events = self.events(np.full(len(positions), self._setup.end), positions)
        kinds, shapes = self._setup.kinds[positions].tolist(), self._lines.shapes[events].tolist()
        plans = [
            self.planner.tests(kind, shape, tuple(tuple(pairs[test]) for test in tests))
            for tests, kind, shape in zip(by_position.values(), kinds, shapes, strict=True)
        ]
        literals = np.empty(len(pairs), dtype=np.int32)
        literals[[test for tests in by_position.values() for test in tests]] = self._carry_out(plans, events.tolist())
        return literals

    def _carry_out(self, plans: list[Plan], events: list[int]) -> list[int]:
        self._make_room(sum(map(len, plans)))
        lines, gates, scratch = map(kernels.plain, (self._lines, self.gates, self._scratch))
        literals = []
        for plan, event in zip(plans, events, strict=True):
            count = timelines.take(lines, event, scratch.made, 1)
            count = timelines.carry_out(plan, 0, count, self._setup.first_gate, gates, scratch)  # type: ignore[arg-type]
            literals += scratch.row[:count]
        return literals

    def _start(self, tokens: Ints, values: int, others: list[list[Event]], spare: int) -> Timelines:
        """The timelines that come before those of the positions: one for each given token, and the others."""
        number, events = self.planner.shapes.number, [event for timeline in others for event in timeline]
        any_token = StateShape((), (values,), ((TOKEN, 0, tuple(range(values))),))
        known = [StateShape(((TOKEN, token),)) for token in range(tokens.max(initial=-1) + 1)]
        of_token = np.array([number(shape) for shape in (*known, any_token)])  # FREE is the last
        sizes = np.concatenate([[0], (tokens == FREE) * (values - 1), [len(event[2]) for event in events]])
        patched = [literal for _, _, literals in events for literal in literals]
        count, free = len(tokens) + len(events), self.inputs - len(self.patches.inputs)

        def array(size: int, *parts: Any) -> Ints:
            start, whole = np.concatenate(parts), np.empty(size, dtype=np.int32)
            whole[: len(start)] = start
            return whole

        return Timelines(
            at=np.array([0, 0, count, free + len(patched), 0]),
            first=array(
                self._setup.first_line + self.planner.structure.length + 1,
                np.cumsum([0, *[1] * len(tokens), *map(len, others)]),
            ),
            times=array(count + spare, np.zeros(len(tokens)), [time for time, _, _ in events]),
            shapes=array(count + spare, of_token[tokens], [number(shape) for _, shape, _ in events]),
            places=array(count + spare, sizes.cumsum()),
            literals=array(free + len(patched) + spare, np.arange(2, 2 * free + 2, 2), patched),
        )

    def _trace(self, length: int, expected: int) -> None:
        planner, most = self.planner, (1 << 21) + 10 * expected
        announce_time(expected * COMPILED_SECONDS_AN_EVENT, f"tracing {length:,} tokens, which is done once,")
        trace, done = timelines.trace.for_job(expected * SECONDS_AN_EVENT), 0
        with progress_bar("tracing", "token", length) as advance, np.errstate(all="ignore"):
            while done < length:
                checkpoint()
                self._make_room(planner.room)
                stop = min(done + POSITIONS_AT_A_TIME, length)
                status = trace(self._setup, self._lines, planner.plans, self.gates, self._scratch, stop)
                if self._lines.at[EVENTS] > most or self.gates.starts[self.gates.used[0]] > 8 * most:
                    raise Unsupported("its tokens do not settle into a circuit of about its own size")
                if status == timelines.NEEDS_PLAN:
                    planner.learn(self._lines.at[timelines.PLAN])
                elif status == timelines.DONE:
                    advance(stop - done)
                    done = stop
                elif self._lines.at[EVENTS] > expected:
                    trace = timelines.trace.for_job(self._lines.at[EVENTS] * SECONDS_AN_EVENT / 4)

    def _make_room(self, room: int) -> None:
        """For one more evaluation."""
        lines, planner, shapes = self._lines, self.planner, self.planner.shapes.items
        self._widest, self._sized = max([self._widest, *(s.literals for s in shapes[self._sized :])]), len(shapes)
        events, literals = lines.at[EVENTS : LITERALS + 1].tolist()
        if events + 2 > len(lines.times) or literals + room > len(lines.literals):
            by_event = {name: grown(getattr(lines, name), events + 2) for name in ("times", "shapes", "places")}
            self._lines = lines._replace(literals=grown(lines.literals, literals + room), **by_event)
        self.gates, keys = make_room(self.gates, room, room), make_room(planner.plans.keys, 1, room)
        planner.plans = planner.plans._replace(keys=keys, places=grown(planner.plans.places, len(keys.starts)))
        row, made, *others = self._scratch
        inputs = self._widest * min(planner.room, planner.structure.length + 1)
        self._scratch = Scratch(grown(row, room), grown(made, 1 + room + inputs), *others)
        if room != self._setup.room:
            self._setup = self._setup._replace(room=room)


def _alike(keys: NDArray[np.integer]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, with the places that have it."""
    order = np.argsort(keys, kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
        yield int(keys[part[0]]), part
