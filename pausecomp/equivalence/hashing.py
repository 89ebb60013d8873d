"""Hashes two circuits into one pool of nodes, in a kernel. Vertices that get the same literal are the same function.

A node has a *key*: the sorted literals of an OR, or sorted nodes with a truth table that depends on all of them and is
0 in its first row. A gate is looked up under both. So a table meets itself whatever the order and the signs of its
fan-ins, and a cover or an XOR meets the ANDs and ORs that it was broken into.

A gate that is found under both keys can unite two older nodes, and a key that holds the later of them is never found
again. Tables alone unite nothing, so outputs that are left apart get a second try with those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit
from pausecomp.basics.kernels import helper, kernel
from pausecomp.equivalence.recipes import NONE, SAME, WIDEST_TABLE, Recipes, recipes

_Ints = NDArray[np.int64]

_HEAD = 2  # entries before a key: the literal that stands for the node, and the key's length
_WORD = 32  # rows of a table in one entry
_SECONDS_AN_ENTRY = 2e-6


class _NodeStore(NamedTuple):
    """A node is the place in `entries` where its head begins. Node 0 is false, and the inputs have only that entry."""

    entries: _Ints
    used: _Ints  # (1,): how many entries; a key is drafted after them
    slots: _Ints  # a hash table of nodes, 0 where it is empty
    locals: _Ints  # the literals that those of a recipe's program stand for
    rows: _Ints  # for each row of a table of nodes, the row of the gate's own table
    flips: _Ints  # for each of those nodes, the fan-ins that it is


def equal_outputs(first: Circuit, second: Circuit) -> NDArray[np.bool_]:
    """For each output, whether hashing shows it to be the same function in both circuits."""
    sides = [(circuit, recipes(circuit)) for circuit in (first, second)]
    equal = _hashed_alike(sides)
    return equal if equal.all() else equal | _hashed_alike([(side, book.by_tables()) for side, book in sides])


def _hashed_alike(sides: list[tuple[Circuit, Recipes]]) -> NDArray[np.bool_]:
    pool, work = _empty_pool(sides)
    add, outputs = _add.for_job(work * _SECONDS_AN_ENTRY), []
    for circuit, book in sides:
        image = 2 + 2 * np.arange(len(circuit.ops), dtype=np.int64)
        add(pool, book, circuit.offsets.astype(np.int64), circuit.fanins.astype(np.int32), circuit.num_inputs, image)
        outputs.append(image[circuit.outputs >> 1] ^ circuit.outputs & 1)
    pairs = np.stack(outputs)
    while (pairs != (earlier := pool.entries[pairs >> 1] ^ pairs & 1)).any():
        pairs = earlier
    return pairs[0] == pairs[1]


def _empty_pool(sides: list[tuple[Circuit, Recipes]]) -> tuple[_NodeStore, int]:
    """A pool that has room even if no gate is found in it, and about how many entries hashing will write."""
    leaves = sides[0][0].num_inputs + 1
    widths = np.concatenate([np.diff(circuit.offsets) for circuit, _ in sides])
    programs = np.concatenate([np.diff(book.starts)[book.of_vertex] for _, book in sides])
    steps, rows = int(programs.sum()), int((1 << widths[widths <= WIDEST_TABLE]).sum())
    room = leaves + _HEAD * steps + (_HEAD + 1) * len(widths) + int(widths.sum()) + rows // _WORD
    pool = _NodeStore(
        entries=np.zeros(room, dtype=np.int64),
        used=np.array([leaves], dtype=np.int64),
        slots=np.zeros(1 + steps // 2 + 2 * len(widths), dtype=np.int64),  # half as many again as there are keys
        locals=np.zeros(1 + (widths + programs).max(initial=0), dtype=np.int64),
        rows=np.zeros(1 << WIDEST_TABLE, dtype=np.int64),
        flips=np.zeros(WIDEST_TABLE, dtype=np.int64),
    )
    pool.entries[:leaves] = 2 * np.arange(leaves)
    return pool, room + rows


@kernel
def _add(pool: _NodeStore, book: Recipes, offsets: _Ints, fanins: _Ints, inputs: int, image: _Ints) -> None:
    for vertex in range(inputs, len(image)):
        recipe, width = book.of_vertex[vertex], offsets[vertex + 1] - offsets[vertex]
        for k in range(width):
            fanin = fanins[offsets[vertex] + k]
            pool.locals[1 + k] = _standing_for(pool, image[fanin >> 1] ^ fanin & 1)
        _run(pool, book, recipe, width)
        literal = NONE if book.results[recipe] == NONE else _local(pool, book.results[recipe])
        if book.tables[recipe] != NONE:
            by_table = _table(pool, book, book.tables[recipe], width)
            literal = by_table if literal == NONE else _unite(pool, literal, by_table)
        image[vertex] = _new_node(pool, 0) if literal == NONE else literal


@helper
def _run(pool: _NodeStore, book: Recipes, recipe: int, width: int) -> None:
    step, made = book.starts[recipe], 1 + width
    while step < book.starts[recipe + 1]:
        count = book.steps[step]
        if count == SAME:
            _unite(pool, _local(pool, book.steps[step + 1]), _local(pool, book.steps[step + 2]))
            step += 3
            continue
        for k in range(count):
            pool.entries[pool.used[0] + _HEAD + k] = _local(pool, book.steps[step + 1 + k])
        pool.locals[made] = _or(pool, count)
        made += 1
        step += 1 + count


@helper
def _local(pool: _NodeStore, literal: int) -> int:
    return _standing_for(pool, pool.locals[literal >> 1] ^ literal & 1)


@helper
def _standing_for(pool: _NodeStore, literal: int) -> int:
    """The earliest literal that is known to be the same function."""
    while pool.entries[literal >> 1] != literal & -2:
        literal = pool.entries[literal >> 1] ^ literal & 1
    return literal


@helper
def _unite(pool: _NodeStore, a: int, b: int) -> int:
    """Note that two literals, which stand for themselves, are the same function."""
    early, late = min(a, b), max(a, b)
    pool.entries[late >> 1] = early ^ late & 1
    return early


@helper
def _or(pool: _NodeStore, count: int) -> int:
    """The OR of the drafted literals."""
    key = pool.used[0] + _HEAD
    count = _sort_distinct(pool.entries, key, count)
    for k in range(key, key + count):
        if pool.entries[k] == 1 or (k > key and pool.entries[k] == pool.entries[k - 1] ^ 1):
            return 1
    if count < 2:
        return pool.entries[key] if count else 0
    return _look_up(pool, count)


@helper
def _table(pool: _NodeStore, book: Recipes, table: int, width: int) -> int:
    """A gate by its table, with its fan-ins in `locals`."""
    entries, key = pool.entries, pool.used[0] + _HEAD
    pool.rows[0] = 0
    for k in range(width):
        entries[key + k] = pool.locals[1 + k] >> 1
        pool.rows[0] |= (pool.locals[1 + k] & 1) << k
    count = _sort_distinct(entries, key, width)
    for j in range(count):
        pool.flips[j] = 0
        for k in range(width):
            if pool.locals[1 + k] >> 1 == entries[key + j]:
                pool.flips[j] |= 1 << k
        _double(pool, j, pool.flips[j])
    kept = 0
    for j in range(count):
        for row in range(1 << count):
            if book.truth[table + pool.rows[row]] != book.truth[table + (pool.rows[row] ^ pool.flips[j])]:
                entries[key + kept], pool.flips[kept] = entries[key + j], pool.flips[j]
                kept += 1
                break
    negated = 1 if book.truth[table + pool.rows[0]] else 0
    if kept < 2:
        return 2 * entries[key] + negated if kept else negated
    for j in range(kept if kept < count else 0):
        _double(pool, j, pool.flips[j])
    words = ((1 << kept) + _WORD - 1) // _WORD
    for word in range(words):
        entries[key + kept + word] = 0
    for row in range(1 << kept):
        if book.truth[table + pool.rows[row]] != negated:
            entries[key + kept + row // _WORD] |= 1 << row % _WORD
    entries[key] = -entries[key]  # which no OR begins with
    return _look_up(pool, kept + words) ^ negated


@helper
def _double(pool: _NodeStore, variable: int, flip: int) -> None:
    """Add the rows in which one more variable is 1."""
    for row in range(1 << variable):
        pool.rows[(1 << variable) + row] = pool.rows[row] ^ flip


@helper
def _sort_distinct(values: _Ints, start: int, count: int) -> int:
    """Shell's sort. Zeros and repeats are dropped, and the number of values left is returned."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for i in range(start + gap, start + count):
            value, place = values[i], i
            while place >= start + gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
    kept = last = 0
    for i in range(start, start + count):
        if values[i] != last:
            last = values[start + kept] = values[i]
            kept += 1
    return kept


@helper
def _look_up(pool: _NodeStore, length: int) -> int:
    """The literal of the drafted key, which becomes a node if it is new."""
    entries, draft, code = pool.entries, pool.used[0], 0
    entries[draft + 1] = length
    for k in range(length):
        code = (code + entries[draft + _HEAD + k]) % 2_147_483_647 * 1_583_458_089
    slot = code % 2_147_483_647 % len(pool.slots)
    while pool.slots[slot]:
        node, agree = pool.slots[slot], 0  # entries that agree, the length first
        while agree <= length and entries[node + 1 + agree] == entries[draft + 1 + agree]:
            agree += 1
        if agree > length:
            return _standing_for(pool, 2 * node)
        slot = (slot + 1) % len(pool.slots)
    pool.slots[slot] = draft
    return _new_node(pool, length)


@helper
def _new_node(pool: _NodeStore, length: int) -> int:
    node = pool.used[0]
    pool.entries[node], pool.entries[node + 1] = 2 * node, length
    pool.used[0] += _HEAD + length
    return 2 * node
