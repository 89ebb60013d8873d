"""The inner loop of tracing, which fills in the timelines one token after another, since attention is causal.

Time counts steps, with loops unrolled; the embedding is at time 0. A token has an event only where its state differs
from that of one loop before, so it is evaluated again only when it, a source or its patch has changed. An evaluation
looks its plan up and makes the plan's gates. If the plan is not yet known, the loop returns and is called again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.kernels import helper, kernel

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

DONE, NEEDS_ROOM, NEEDS_PLAN = range(3)
POSITION, TIME, EVENTS, LITERALS, PLAN = range(5)  # the entries of `Timelines.at`
EMBEDDING, DECODING = -1, -2  # in place of the number of a step
HEADER = 4  # a plan's key is the step, the kind, and the shapes of the patch and the token; then 3 for each source
NEVER = 2**31 - 1


class RowSet(NamedTuple):
    """Numbers distinct rows of integers. Row r is items[starts[r]:starts[r + 1]]."""

    used: Longs  # one entry: how many rows there are
    starts: Longs
    items: Ints
    slots: Ints  # a hash table of row + 1, whose size is a power of two


class Timelines(NamedTuple):
    at: Longs  # how far the loop has come
    first: Ints  # by timeline: its first event
    times: Ints  # by event
    shapes: Ints
    places: Ints  # where its literals start; one more entry than events
    literals: Ints


class Setup(NamedTuple):
    steps: int  # in one loop
    end: int  # the time of the last step
    given: int  # position p below this has its token on timeline p
    pause: int  # the timeline with the token of all later positions, or −1 if each is decoded
    first_line: int  # that of position 0
    first_gate: int  # the node of row 0 of the gates
    room: int  # no evaluation adds more than this to any array
    first_start: Longs  # by step; this and the next three are those of `Structure`
    starts: Ints
    sources: Ints
    links: Ints
    kinds: Ints
    patches: Ints  # by position: a timeline or −1; empty if there are none
    last_needed: Ints  # by position: the last time that is needed; empty if all are


class Plans(NamedTuple):
    keys: RowSet
    places: Longs  # by key: where its plan starts, or 0
    code: Ints


class Scratch(NamedTuple):
    row: Ints
    made: Ints  # by node of a plan: its literal
    operands: Ints  # positions
    operand_of: Ints  # by position; valid where `operands` agrees


def row_set(count: int, items: int) -> RowSet:
    slots = np.zeros(2 << count.bit_length(), dtype=np.int32)
    return RowSet(np.zeros(1, np.int64), np.zeros(len(slots) // 2, np.int64), np.zeros(items, np.int32), slots)


def make_room(rows: RowSet, more: int, items: int) -> RowSet:
    count = int(rows.used[0])
    if count + more >= len(rows.starts):
        larger = row_set(count + more, 0)._replace(used=rows.used, items=rows.items)
        larger.starts[: count + 1] = rows.starts[: count + 1]
        _rehash.for_job(int(rows.starts[count]) * 3e-7)(rows := larger)
    return rows._replace(items=grown(rows.items, int(rows.starts[count]) + items))


def grown(array: NDArray, size: int) -> NDArray:
    """The array, or a longer copy if it has fewer entries. The system gives memory only to the part that is written."""
    if len(array) >= size:
        return array
    longer = np.zeros(max(size, 2 * len(array), 1 << 13), dtype=array.dtype)
    longer[: len(array)] = array
    return longer


@helper
def _slot(rows: RowSet, items: Ints, start: int, stop: int) -> int:
    mixed = 0
    for place in range(start, stop):
        mixed = ((mixed ^ (items[place] & 0x7FFFFFFF)) * 0x5BD1E995 >> 11) & 0xFFFFFFFF
    return ((mixed ^ mixed >> 15) * 0x2C1B3C6D >> 20) & (len(rows.slots) - 1)


@helper
def _number(rows: RowSet, row: Ints, size: int) -> int:
    slot = _slot(rows, row, 0, size)
    while rows.slots[slot]:
        found = rows.slots[slot] - 1
        start, same = rows.starts[found], 0
        if rows.starts[found + 1] - start == size:
            while same < size and rows.items[start + same] == row[same]:
                same += 1
            if same == size:
                return found
        slot = (slot + 1) & (len(rows.slots) - 1)
    found = rows.used[0]
    start = rows.starts[found]
    for place in range(size):
        rows.items[start + place] = row[place]
    rows.starts[found + 1] = start + size
    rows.used[0] = rows.slots[slot] = found + 1
    return found


@kernel
def _rehash(rows: RowSet) -> None:
    for row in range(rows.used[0]):
        slot = _slot(rows, rows.items, rows.starts[row], rows.starts[row + 1])
        while rows.slots[slot]:
            slot = (slot + 1) & (len(rows.slots) - 1)
        rows.slots[slot] = row + 1


@kernel
def mark_arguments(gates: RowSet, first_gate: int, needed: NDArray[np.bool_]) -> None:
    """Extends the marked nodes to all that they depend on."""
    for gate in range(gates.used[0] - 1, -1, -1):
        if needed[first_gate + gate]:
            for place in range(gates.starts[gate] + 1, gates.starts[gate + 1]):
                needed[gates.items[place] >> 1] = True


@helper
def _is_full(rows: RowSet, more: int, items: int) -> bool:
    count = rows.used[0]
    return count + more >= len(rows.starts) or rows.starts[count] + items > len(rows.items)


@helper
def _phase(time: int, steps: int) -> int:
    """time % steps. A division costs as much as the rest of a search, and most loops have 1, 2 or 4 steps."""
    return time % steps if steps & (steps - 1) else time & (steps - 1)


@helper
def _after(lines: Timelines, line: int, time: int) -> int:
    """The first event of a timeline that is later than `time`, or the end of the timeline."""
    low, high = lines.first[line], lines.first[line + 1]
    while low < high:
        middle = (low + high) >> 1
        if lines.times[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _event_at(lines: Timelines, line: int, time: int, steps: int) -> int:
    event = _after(lines, line, time) - 1
    while _phase(time - lines.times[event], steps):
        event -= 1
    return event


@kernel
def look_up(lines: Timelines, steps: int, chosen: Ints, times: Ints, events: Ints) -> None:
    """The event that gives each chosen timeline its state at each time."""
    for place in range(len(chosen)):
        events[place] = _event_at(lines, chosen[place], times[place], steps)


@helper
def take(lines: Timelines, event: int, made: Ints, count: int) -> int:
    """Appends an event's literals to the `count` nodes of a plan."""
    for place in range(lines.places[event], lines.places[event + 1]):
        made[count] = lines.literals[place]
        count += 1
    return count


@helper
def carry_out(code: Ints, at: int, count: int, first_gate: int, gates: RowSet, scratch: Scratch) -> int:
    """Makes the gates of the plan at `at`, and leaves its literals in `scratch.row`. Returns how many there are."""
    row, made = scratch.row, scratch.made
    at += 2
    for node in range(count, count + code[at - 1]):
        row[0], size = code[at], code[at + 1]
        for place in range(1, size + 1):
            row[place] = made[code[at + 1 + place] >> 1] ^ (code[at + 1 + place] & 1)
        made[node] = 2 * (first_gate + _number(gates, row, size + 1))
        at += 2 + size
    for place in range(code[at]):
        row[place] = made[code[at + 1 + place] >> 1] ^ (code[at + 1 + place] & 1)
    return code[at]


@helper
def _gather(setup: Setup, lines: Timelines, scratch: Scratch, position: int, time: int) -> tuple[int, int]:
    """Writes the key of a plan into `scratch.row`, and its inputs into `scratch.made`. Returns both sizes."""
    line, key, size = setup.first_line + position, scratch.row, HEADER
    if time == 0:
        token = position if position < setup.given else setup.pause if setup.pause >= 0 else line - 1
        step, own = EMBEDDING, lines.first[token + 1] - 1
    else:
        step = _phase(time - 1, setup.steps) if time <= setup.end else DECODING
        own = _event_at(lines, line, time - 1, setup.steps)
    key[0], key[1], key[2], key[3] = step, setup.kinds[position], 0, lines.shapes[own]
    count = take(lines, own, scratch.made, 1)
    if step >= 0 and setup.first_start[step] >= 0:
        at, operands = setup.first_start[step] + position, 1
        scratch.operands[0], scratch.operand_of[position] = position, 0
        for entry in range(setup.starts[at], setup.starts[at + 1]):
            source = setup.sources[entry]
            event = _event_at(lines, setup.first_line + source, time - 1, setup.steps)
            operand = scratch.operand_of[source]
            if operand >= operands or scratch.operands[operand] != source:
                operand = scratch.operand_of[source] = operands
                scratch.operands[operand] = source
                operands += 1
                count = take(lines, event, scratch.made, count)
            key[size], key[size + 1], key[size + 2] = setup.links[entry], lines.shapes[event], operand
            size += 3
    if step != DECODING and len(setup.patches) and setup.patches[position] >= 0:
        patch = _event_at(lines, setup.patches[position], time, setup.steps)
        key[2], count = lines.shapes[patch], take(lines, patch, scratch.made, count)
    return size, count


@helper
def _repeats(lines: Timelines, event: int, shape: int, literals: Ints, count: int) -> bool:
    same = lines.shapes[event] == shape
    for place in range(count if same else 0):
        same = same and lines.literals[lines.places[event] + place] == literals[place]
    return same


@helper
def _next_change(setup: Setup, lines: Timelines, position: int, time: int) -> int:
    """The first time after `time` at which a source or the patch differs from one loop before."""
    soonest = NEVER
    if len(setup.patches) and setup.patches[position] >= 0:
        event = _after(lines, setup.patches[position], time)
        if event < lines.first[setup.patches[position] + 1]:
            soonest = lines.times[event]
    for step in range(setup.steps):
        if setup.first_start[step] >= 0:
            at = setup.first_start[step] + position
            for entry in range(setup.starts[at], setup.starts[at + 1]):
                line = setup.first_line + setup.sources[entry]
                for event in range(_after(lines, line, time - 1), lines.first[line + 1]):
                    if _phase(lines.times[event], setup.steps) == step:
                        soonest = min(soonest, lines.times[event] + 1)
                        break
    return soonest


@kernel
def trace(setup: Setup, lines: Timelines, plans: Plans, gates: RowSet, scratch: Scratch, stop: int) -> int:
    """Goes on from where `lines.at` says, up to the position `stop`."""
    at = lines.at
    while at[POSITION] < stop:
        position, time, event = at[POSITION], at[TIME], at[EVENTS]
        if event + 2 > len(lines.times) or at[LITERALS] + setup.room > len(lines.literals):
            return NEEDS_ROOM
        if _is_full(gates, setup.room, setup.room) or _is_full(plans.keys, 1, setup.room):
            return NEEDS_ROOM
        line = setup.first_line + position
        lines.first[line + 1] = event
        size, count = _gather(setup, lines, scratch, position, time)
        at[PLAN] = _number(plans.keys, scratch.row, size)
        plan = plans.places[at[PLAN]]
        if not plan:
            return NEEDS_PLAN
        shape, count = plans.code[plan], carry_out(plans.code, plan, count, setup.first_gate, gates, scratch)

        changed = time < setup.steps or time > setup.end
        if changed or not _repeats(lines, _event_at(lines, line, time, setup.steps), shape, scratch.row, count):
            changed = True
            for place in range(count):
                lines.literals[at[LITERALS] + place] = scratch.row[place]
            at[LITERALS] += count
            lines.times[event], lines.shapes[event], lines.places[event + 1] = time, shape, at[LITERALS]
            at[EVENTS] = lines.first[line + 1] = event + 1

        last = setup.last_needed[position] if len(setup.last_needed) else setup.end
        following = time + 1 if changed or time >= last else _next_change(setup, lines, position, time)
        if following <= last:
            at[TIME] = following
        elif setup.pause < 0 and time <= setup.end and position + 1 >= setup.given:
            at[TIME] = setup.end + 1
        else:
            at[POSITION], at[TIME] = position + 1, 0
    return DONE
