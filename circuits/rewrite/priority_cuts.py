"""Chooses a cut for each node of a two-input circuit: priority cuts, after Mishchenko, Cho, Chatterjee and Brayton.

A *cut* of a node is a set of at most K nodes, its *leaves*, that every path to an input meets; one table computes the
node from them. A round forms each node's cuts from those of its fan-ins, and keeps the best few. The first rounds find
the least depth. Later ones keep it and lower the area: first by its flow, which shares a table's cost among its
readers, then by counting the tables that a cut would really add. Where depth costs nothing, further rounds lower the
area without keeping it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Op
from circuits.rewrite.two_input import TwoInput
from pausecomp.basics.kernels import helper, kernel
from pausecomp.basics.limits import checkpoint

_Ints = NDArray[np.int64]

DEPTH, DEPTH_THEN_FLOW, FLOW, AREA = range(4)  # what a round ranks cuts by
ROUNDS = (DEPTH, DEPTH_THEN_FLOW, FLOW, AREA, AREA)
ROUNDS_AT_ANY_DEPTH = (FLOW, FLOW, AREA, AREA)
KEPT = 8  # cuts of a node
_BLOCK = KEPT + 1  # and room for a candidate, where in the end the node itself goes
_UNIT = 256  # the flow of one table
_MOST_FLOW = 2**33 - 1
_NEVER = 2**25 - 1  # a level that none reaches
_HORIZON = 6  # levels below a node in which its area is counted; all of them would take quadratic time
_BUF = int(Op.BUF)
_SECONDS_A_NODE = 4e-6  # in a round, times K²


class Mapping(NamedTuple):
    """Each array has an entry for each node, or K."""

    size: int  # K
    false: int  # the node that follows the inputs
    ops: NDArray[np.uint8]
    left: NDArray[np.int32]  # nodes
    right: NDArray[np.int32]
    leaves: NDArray[np.int32]  # of the chosen cut, in order
    widths: NDArray[np.uint8]
    levels: NDArray[np.int32]
    required: NDArray[np.int32]  # the highest level that keeps the depth
    readers: NDArray[np.int32]  # chosen tables that read the node, and 1 for each time that it is wanted
    shares: _Ints  # an estimate of the final readers, in units
    flows: _Ints  # of the chosen cut, for each share
    stack: NDArray[np.int32]


class _Cuts(NamedTuple):
    """A node holds a block of cuts until its last reader has formed its own."""

    leaves: NDArray[np.int32]  # K for each cut
    widths: NDArray[np.uint8]
    masks: _Ints  # a bit for each leaf, modulo 62
    ranks: _Ints  # lower is better
    first: NDArray[np.int32]  # by node: the first of its cuts
    end: NDArray[np.int32]
    waiting: NDArray[np.int32]  # by node: readers to come
    free: NDArray[np.int32]  # blocks


def choose_cuts(graph: TwoInput, size: int, wanted: NDArray[np.integer], any_depth: bool) -> Mapping:
    """Cover the `wanted` nodes. The tables are the gates that have `readers`."""
    count, false = len(graph.ops), graph.source.num_inputs
    fanouts = np.bincount(np.concatenate([graph.left, graph.right]) >> 1, minlength=count).astype(np.int32)
    wants = np.bincount(wanted, minlength=count)

    def zeros(dtype: type, each: int = 1) -> NDArray:
        return np.zeros(count * each, dtype=dtype)

    mapping = Mapping(
        size, false, graph.ops, graph.left >> 1, graph.right >> 1, leaves=zeros(np.int32, size), widths=zeros(np.uint8),
        levels=zeros(np.int32), required=np.full(count, _NEVER, dtype=np.int32), readers=zeros(np.int32),
        shares=_UNIT * np.maximum(fanouts + wants, 1), flows=zeros(np.int64), stack=zeros(np.int32, size),
    )  # fmt: skip
    # Blocks are reused, so few of these pages are ever touched.
    blocks = zeros(np.int32, _BLOCK * size), zeros(np.uint8, _BLOCK), zeros(np.int64, _BLOCK), zeros(np.int64, _BLOCK)
    run_round = _round.for_job(count * len(ROUNDS) * size**2 * _SECONDS_A_NODE)

    def improve(goal: int) -> None:
        checkpoint()
        run_round(mapping, _Cuts(*blocks, zeros(np.int32), zeros(np.int32), fanouts.copy(), zeros(np.int32)), goal)
        depth = mapping.levels[graph.outputs >> 1].max(initial=0)
        mapping.required[:] = np.where(wants > 0, np.maximum(mapping.levels, depth), _NEVER)
        mapping.readers[:] = wants
        _cover.for_job(count * 1e-6)(mapping)
        mapping.shares[:] = np.maximum((mapping.shares + 2 * _UNIT * mapping.readers.astype(np.int64)) // 3, _UNIT)

    def as_it_is() -> Mapping:
        changing = "leaves", "widths", "levels", "readers"
        return mapping._replace(**{name: getattr(mapping, name).copy() for name in changing})

    for goal in ROUNDS:
        improve(goal)
    if not any_depth:
        return mapping
    shallow = as_it_is()
    for goal in ROUNDS_AT_ANY_DEPTH:
        mapping.required[:] = _NEVER
        improve(goal)
    return min(shallow, mapping, key=lambda one: int(np.count_nonzero(one.readers[false:])))


@kernel
def _cover(m: Mapping) -> None:
    """Pass the readers and the required levels down from the wanted nodes."""
    for node in range(len(m.ops) - 1, m.false, -1):
        if m.readers[node]:
            for k in range(node * m.size, node * m.size + m.widths[node]):
                m.readers[m.leaves[k]] += 1
                m.required[m.leaves[k]] = min(m.required[m.leaves[k]], m.required[node] - 1)


@kernel
def _round(m: Mapping, cuts: _Cuts, goal: int) -> None:
    blocks = spare = 0
    for node in range(len(m.ops)):
        if spare:
            spare -= 1
            first = cuts.free[spare]
        else:
            first = blocks * _BLOCK
            blocks += 1
        end = _choose(m, cuts, node, first, goal) if node > m.false else first
        if m.ops[node] == _BUF:  # no table may look through a kept signal
            end = first
        cuts.leaves[end * m.size] = node
        cuts.widths[end] = 0 if node == m.false else 1
        cuts.masks[end] = 0 if node == m.false else 1 << node % 62
        cuts.first[node], cuts.end[node] = first, end + 1
        for fanin in (m.left[node], m.right[node]):
            cuts.waiting[fanin] -= 1
            if not cuts.waiting[fanin] and fanin > m.false:
                cuts.free[spare] = cuts.first[fanin]
                spare += 1


@helper
def _choose(m: Mapping, cuts: _Cuts, node: int, first: int, goal: int) -> int:
    """Fill a gate's block, choose its best cut, and return where the cuts end."""
    size, left, right = m.size, m.left[node], m.right[node]
    counted = goal == AREA and m.readers[node] > 0
    horizon = m.levels[node] - _HORIZON
    if counted:
        _count(m, m.leaves, node * size, m.widths[node], -1, horizon)
    end = first
    if goal != DEPTH:  # the last round's choice is sure to be early enough
        cuts.widths[end], cuts.masks[end] = m.widths[node], 0
        for k in range(m.widths[node]):
            cuts.leaves[end * size + k] = m.leaves[node * size + k]
            cuts.masks[end] |= 1 << m.leaves[node * size + k] % 62
        end = _offer(m, cuts, node, first, end, goal, horizon)
    for a in range(cuts.first[left], cuts.end[left]):
        for b in range(cuts.first[right], cuts.end[right]):
            if _bits(cuts.masks[a] | cuts.masks[b]) <= size and _unite(cuts, size, a, b, end):
                end = _offer(m, cuts, node, first, end, goal, horizon)
    best = first
    for cut in range(first + 1, end):
        if cuts.ranks[cut] < cuts.ranks[best]:
            best = cut
    m.widths[node] = cuts.widths[best]
    for k in range(cuts.widths[best]):
        m.leaves[node * size + k] = cuts.leaves[best * size + k]
    m.levels[node], flow = _level_and_flow(m, cuts, best)
    m.flows[node] = flow * _UNIT // m.shares[node]
    if counted:
        _count(m, m.leaves, node * size, m.widths[node], 1, horizon)
    return end


@helper
def _bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@helper
def _unite(cuts: _Cuts, size: int, a: int, b: int, union: int) -> bool:
    """Write the union of two cuts, if it is small enough."""
    leaves = cuts.leaves
    i, j, width = a * size, b * size, 0
    i_end, j_end = i + cuts.widths[a], j + cuts.widths[b]
    while i < i_end or j < j_end:
        if width == size:
            return False
        if j == j_end or (i < i_end and leaves[i] < leaves[j]):
            leaf = leaves[i]
            i += 1
        else:
            leaf = leaves[j]
            j += 1
            if i < i_end and leaves[i] == leaf:
                i += 1
        leaves[union * size + width] = leaf
        width += 1
    cuts.widths[union], cuts.masks[union] = width, cuts.masks[a] | cuts.masks[b]
    return True


@helper
def _offer(m: Mapping, cuts: _Cuts, node: int, first: int, new: int, goal: int, horizon: int) -> int:
    """Rank the candidate that follows a node's cuts, drop what is no longer worth keeping, and return the new end."""
    size, width = m.size, cuts.widths[new]
    for cut in range(first, new):
        if _within(cuts, size, cut, new):
            return new
    level, cost = _level_and_flow(m, cuts, new)
    if level > m.required[node]:
        return new
    if goal == AREA:
        cost = _count(m, cuts.leaves, new * size, width, 1, horizon)
        _count(m, cuts.leaves, new * size, width, -1, horizon)
    if goal == DEPTH:
        cuts.ranks[new] = (level << 4 | width) << 33 | cost
    elif goal == DEPTH_THEN_FLOW:
        cuts.ranks[new] = (level << 33 | cost) << 4 | width
    else:
        cuts.ranks[new] = (cost << 4 | width) << 25 | level
    last = worst = new
    for cut in range(new - 1, first - 1, -1):
        if _within(cuts, size, new, cut):
            _move(cuts, size, last, cut)
            new = cut if last == new else new
            last -= 1
        elif cuts.ranks[cut] > cuts.ranks[worst]:
            worst = cut
    if last - first < KEPT:
        return last + 1
    _move(cuts, size, last, worst)
    return last


@helper
def _within(cuts: _Cuts, size: int, small: int, large: int) -> bool:
    if cuts.masks[small] & ~cuts.masks[large]:
        return False
    i, end = small * size, small * size + cuts.widths[small]
    for j in range(large * size, large * size + cuts.widths[large]):
        if i < end and cuts.leaves[i] == cuts.leaves[j]:
            i += 1
    return i == end


@helper
def _move(cuts: _Cuts, size: int, cut: int, to: int) -> None:
    cuts.widths[to], cuts.masks[to], cuts.ranks[to] = cuts.widths[cut], cuts.masks[cut], cuts.ranks[cut]
    for k in range(cuts.widths[cut]):
        cuts.leaves[to * size + k] = cuts.leaves[cut * size + k]


@helper
def _level_and_flow(m: Mapping, cuts: _Cuts, cut: int) -> tuple[int, int]:
    level, flow = 0, _UNIT
    for k in range(cut * m.size, cut * m.size + cuts.widths[cut]):
        level = max(level, m.levels[cuts.leaves[k]] + 1)
        flow += m.flows[cuts.leaves[k]]
    return level, min(flow, _MOST_FLOW)


@helper
def _count(m: Mapping, leaves: NDArray[np.int32], start: int, width: int, step: int, horizon: int) -> int:
    """Add a reader to each leaf (`step` is 1) or take one away (−1), and count the tables that come or go with it."""
    tables = height = 0
    for k in range(start, start + width):
        m.stack[height] = leaves[k]
        height += 1
    while height:
        height -= 1
        node = m.stack[height]
        m.readers[node] += step
        if node > m.false and m.readers[node] == max(step, 0):
            tables += 1
            for k in range(node * m.size, node * m.size + (m.widths[node] if m.levels[node] > horizon else 0)):
                m.stack[height] = m.leaves[k]
                height += 1
    return tables


def truth_tables(graph: TwoInput, mapping: Mapping, roots: NDArray[np.integer]) -> tuple[NDArray[np.bool_], NDArray]:
    """Each root's function of its leaves, (roots, 2^K), and for each node whether it lies inside a table."""
    rows, count = 1 << mapping.size, len(graph.ops)
    words = -(-rows // 32)
    columns = np.arange(32 * words) >> np.arange(mapping.size)[:, None] & 1
    packed = np.packbits(columns.astype(bool), bitorder="little").view("<u4").astype(np.int64)
    result, inside = np.zeros(len(roots) * words, dtype=np.int64), np.zeros(count, dtype=np.uint8)
    scratch = np.zeros(count, dtype=np.int64), np.zeros(count, dtype=np.int64)
    simulate = _simulate.for_job(len(result) * 1e-5)
    simulate(mapping, graph.left, graph.right, roots.astype(np.int64), packed, result, inside, *scratch)
    bits = np.unpackbits(result.astype("<u4").view(np.uint8), bitorder="little").reshape(len(roots), 32 * words)
    return bits[:, :rows].astype(bool), inside.astype(bool)


_ONES = 2**32 - 1
_XOR = int(Op.XOR)


@kernel
def _simulate(
    m: Mapping,
    left: _Ints,
    right: _Ints,
    roots: _Ints,
    columns: _Ints,
    result: _Ints,
    inside: _Ints,
    values: _Ints,
    seen: _Ints,
) -> None:
    words = len(columns) // m.size
    for entry in range(len(result)):
        root, visit = roots[entry // words], entry + 1
        seen[m.false] = visit
        for k in range(m.widths[root]):
            leaf = m.leaves[root * m.size + k]
            values[leaf], seen[leaf] = columns[k * words + entry % words], visit
        m.stack[0], height = root, 1
        while seen[root] != visit:
            node = m.stack[height - 1]
            fanin = m.left[node] if seen[m.left[node]] != visit else m.right[node]
            if seen[fanin] != visit:
                m.stack[height], inside[fanin] = fanin, 1
                height += 1
                continue
            a, b = values[m.left[node]] ^ _ONES * (left[node] & 1), values[m.right[node]] ^ _ONES * (right[node] & 1)
            values[node], seen[node] = a ^ b if m.ops[node] == _XOR or m.ops[node] == _BUF else a & b, visit
            height -= 1
        result[entry] = values[root]
