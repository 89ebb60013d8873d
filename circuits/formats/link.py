"""Check a netlist and sort it into a `Circuit`. Double drivers, undriven nets and cycles are all found here.

Each step works on whole arrays. Only a file whose gates are out of order pays for a walk.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from circuits.circuit import Circuit, Latch, Op
from circuits.formats.netlist import JOIN, UNDRIVEN, UNKNOWN, Ints, Netlist, Terminal
from circuits.formats.source import quote
from pausecomp.basics.errors import InputError
from pausecomp.basics.kernels import kernel


@dataclass(frozen=True)
class _Drivers:
    """The netlist's drivers as arrays, with the inputs in front."""

    nets: Ints
    ops: NDArray[np.uint8]
    offsets: Ints
    params: Ints
    lines: Ints
    fanins: Ints
    readers: Ints  # per wire, the driver that it feeds


def link(netlist: Netlist, name: str) -> Circuit:
    inputs = netlist.inputs + [latch.state for latch in netlist.latches]
    outputs = netlist.outputs + [latch.following for latch in netlist.latches]
    if not outputs:
        raise netlist.source.error(0, "the circuit has no outputs; declare one, or see whether the file is truncated")
    literals = np.array([port.literal for port in outputs], dtype=np.int64)
    drivers = _tabulate(netlist, inputs)
    roots = _follow_joins(netlist, drivers)
    if _stand_in_for_undriven(netlist, drivers, roots, literals, np.array([port.line for port in outputs])):
        drivers = _tabulate(netlist, inputs)
    is_join = drivers.ops == JOIN
    used = ~is_join[drivers.readers]
    netlist.source.check_size(0, "the circuit", max(int(used.sum()), int((~is_join).sum()), len(outputs)))

    driver_of = _find_drivers(netlist, drivers)
    sources = np.zeros(len(used), dtype=np.int64)
    sources[used] = _sources(netlist, drivers, driver_of[roots[drivers.fanins[used] >> 1]])
    ends = _sources(netlist, drivers, driver_of[roots[literals >> 1]])
    naming = _naming_nets(netlist, drivers, roots)

    order = np.flatnonzero(~is_join)
    if (sources >= drivers.readers)[used].any():
        order = _sort(netlist, drivers, sources, order, naming)
    if np.isin(drivers.ops, (UNKNOWN, UNDRIVEN)).any():
        order = _drop_unknowns(netlist, drivers, sources, order, list(zip(outputs, ends.tolist(), strict=True)))
    options = netlist.source.request.options
    if netlist.latches and not options.cycles and not options.is_recurrent:
        netlist.source.note(0, _latch_notice(netlist))

    def name_of(literal: int) -> str:
        net = roots[literal >> 1]
        return netlist.names[net if driver_of[net] < 0 else naming[driver_of[net]]]

    vertex_of = np.zeros(len(drivers.ops), dtype=np.int64)
    vertex_of[order] = np.arange(len(order))
    widths = np.diff(drivers.offsets)[order]
    offsets = np.concatenate([[0], np.cumsum(widths)]).astype(np.int64)
    wires = np.arange(offsets[-1]) + np.repeat(drivers.offsets[order] - offsets[:-1], widths)
    return Circuit(
        name=name,
        ops=drivers.ops[order],
        offsets=offsets,
        fanins=(2 * vertex_of[sources[wires]] + (drivers.fanins[wires] & 1)).astype(np.int32),
        weights=_weights(netlist)[wires],
        params=drivers.params[order],
        covers=tuple(netlist.covers),
        names=tuple(map(netlist.names.__getitem__, naming[order].tolist())),
        outputs=(2 * vertex_of[ends] + (literals & 1)).astype(np.int32),
        output_names=tuple(port.name for port in outputs),
        latches=tuple(
            Latch(latch.initial, "" if latch.clock is None else name_of(latch.clock), latch.trigger)
            for latch in netlist.latches
        ),
        doubtful_order=netlist.doubtful_order,
        ascending=tuple(netlist.ascending),
        undefined=tuple(netlist.undefined),
    )


def _tabulate(netlist: Netlist, inputs: list[Terminal]) -> _Drivers:
    def after(front: list[int], rest: object) -> Ints:
        return np.concatenate([np.array(front, dtype=np.int64), np.asarray(rest, dtype=np.int64)])

    zeros = [0] * len(inputs)
    widths = after(zeros, netlist.widths)
    return _Drivers(
        nets=after([port.literal for port in inputs], netlist.targets) >> 1,
        ops=np.frombuffer(bytes([Op.INPUT]) * len(inputs) + netlist.ops, dtype=np.uint8),
        offsets=after([0], np.cumsum(widths)),
        params=after(zeros, netlist.params),
        lines=after([port.line for port in inputs], netlist.lines),
        fanins=np.asarray(netlist.fanins, dtype=np.int64),
        readers=np.repeat(np.arange(len(widths)), widths),
    )


def _find_drivers(netlist: Netlist, drivers: _Drivers) -> Ints:
    """Per net, its driver, or −1."""
    each = np.arange(len(drivers.nets))
    driver_of = np.full(len(netlist.names), -1)
    driver_of[drivers.nets] = each
    displaced = np.flatnonzero(driver_of[drivers.nets] != each)
    if len(displaced):
        net = int(drivers.nets[displaced[0]])
        first, second = np.sort(drivers.lines[drivers.nets == net])[:2].tolist()
        raise netlist.source.error(
            second, f"{netlist.label(2 * net)} has two drivers, here and on line {first}; remove or rename one"
        )
    return driver_of


def _follow_joins(netlist: Netlist, drivers: _Drivers) -> Ints:
    """Per net, the net at the end of its chain of joins, by pointer doubling. A ring of joins ends inside the ring."""
    joins = np.flatnonzero(drivers.ops == JOIN)
    roots = np.arange(len(netlist.names))
    roots[drivers.nets[joins]] = drivers.fanins[drivers.offsets[joins]] >> 1
    for _ in range(len(joins).bit_length()):
        roots, before = roots[roots], roots
        if np.array_equal(roots, before):
            break
    return roots


def _stand_in_for_undriven(netlist: Netlist, drivers: _Drivers, roots: Ints, outputs: Ints, lines: Ints) -> bool:
    """Give a driver to each net that is read and has none, and say whether there was one. The first read comes last."""
    used = drivers.ops[drivers.readers] != JOIN
    literals = np.concatenate([drivers.fanins[used], outputs])
    lines = np.concatenate([drivers.lines[drivers.readers[used]], lines])
    driven = np.zeros(len(roots), dtype=bool)
    driven[drivers.nets] = True
    reads = np.flatnonzero(~driven[roots[literals >> 1]])
    _, firsts = np.unique(roots[literals[reads] >> 1], return_index=True)
    for read in np.sort(reads[firsts])[::-1].tolist():
        net = 2 * int(roots[literals[read] >> 1])
        netlist.drive(net, UNDRIVEN, (), int(lines[read]), net + int(literals[read] & 1))
    return len(reads) > 0


def _sources(netlist: Netlist, drivers: _Drivers, sources: Ints) -> Ints:
    """The drivers at the ends of chains of joins, checked: one that is still a join is in a ring."""
    in_ring = sources[drivers.ops[sources] == JOIN]
    if len(in_ring):
        raise _cycle(netlist, int(drivers.nets[in_ring[0]]), int(drivers.lines[in_ring[0]]))
    return sources


def _naming_nets(netlist: Netlist, drivers: _Drivers, roots: Ints) -> Ints:
    """Per driver, the net that names it: its own, unless that has no name to offer and one joined to it has."""
    joined = drivers.nets[drivers.ops == JOIN]
    if not len(joined):
        return drivers.nets
    offers = np.fromiter(map(bool, netlist.names), dtype=bool, count=len(roots))
    offers[np.array(netlist.inner_ports, dtype=np.int64) >> 1] = False
    joined = joined[offers[joined]]
    outermost = np.full(len(roots), len(roots))
    np.minimum.at(outermost, roots[joined], joined)
    return np.where(offers | (outermost == len(roots)), np.arange(len(roots)), outermost)[drivers.nets]


def _sort(netlist: Netlist, drivers: _Drivers, sources: Ints, gates: Ints, naming: Ints) -> Ints:
    states, path, order = np.zeros((3, len(drivers.ops)), dtype=np.int64)
    walk = _walk.for_job(5e-7 * (len(sources) + len(gates)))
    if depth := walk(gates, sources, drivers.offsets, drivers.offsets.copy(), states, path, order):
        ring = path[:depth].tolist()
        ring = ring[ring.index(order[0]) :]
        culprit = next((gate for gate in ring if netlist.names[naming[gate]]), ring[0])
        raise _cycle(netlist, int(naming[culprit]), int(drivers.lines[culprit]))
    return order[: len(gates)]


_NEW, _ON_PATH, _DONE = range(3)


@kernel
def _walk(gates: Ints, sources: Ints, offsets: Ints, next_wires: Ints, states: Ints, path: Ints, order: Ints) -> int:
    """Fills `order`, depth first from each gate in turn, so that what was in order stays so.

    It returns 0, or at a cycle the length of the `path`, whose last gate then reads the gate `order[0]`.
    """
    done = 0
    for start in gates:
        path[0], depth = start, 1 if states[start] == _NEW else 0
        while depth:
            gate = path[depth - 1]
            states[gate], wire = _ON_PATH, next_wires[gate]
            if wire == offsets[gate + 1]:
                states[gate], order[done] = _DONE, gate
                depth, done = depth - 1, done + 1
                continue
            source, next_wires[gate] = sources[wire], wire + 1
            if states[source] == _ON_PATH:
                order[0] = source
                return depth
            if states[source] == _NEW:
                path[depth], depth = source, depth + 1
    return 0


def _cycle(netlist: Netlist, net: int, line: int) -> InputError:
    return netlist.source.error(
        line, f"{netlist.label(2 * net)} depends on itself; break this combinational cycle, or cut it with a latch"
    )


def _drop_unknowns(
    netlist: Netlist, drivers: _Drivers, sources: Ints, order: Ints, outputs: list[tuple[Terminal, int]]
) -> Ints:
    """Leave out the gates that x, z or an undriven net reaches, provided that no output is among them."""
    unknown = np.isin(drivers.ops, (UNKNOWN, UNDRIVEN))
    origin = np.where(unknown, np.arange(len(unknown)), -1).tolist()  # the driver that a gate's doubt comes from
    source_of, offsets = sources.data, drivers.offsets.data
    for gate in order.data:
        origin[gate] = max(map(origin.__getitem__, source_of[offsets[gate] : offsets[gate + 1]]), default=origin[gate])
    for port, gate in outputs:
        if (culprit := origin[gate]) < 0:
            continue
        fault = f"an x or z value reaches the output {quote(port.name)}; make it 0 or 1"
        if drivers.ops[culprit] == UNDRIVEN:
            fault = f"{_undriven(netlist, drivers, culprit)}; define it, or see whether the file is truncated"
        raise netlist.source.error(int(drivers.lines[culprit]), fault)
    if undriven := np.flatnonzero(drivers.ops == UNDRIVEN).tolist():
        others = f", like {len(undriven) - 1:,} more" * (len(undriven) > 1)
        dropped = "no output or latch depends on that, so it was dropped with the gates that it feeds"
        netlist.source.note(
            int(drivers.lines[undriven[-1]]), f"{_undriven(netlist, drivers, undriven[-1])}{others}; {dropped}"
        )
    return order[np.array(origin)[order] < 0]


def _undriven(netlist: Netlist, drivers: _Drivers, driver: int) -> str:
    return f"{netlist.label(int(drivers.params[driver]))} is used but nothing drives it"


def _weights(netlist: Netlist) -> Ints:
    weights = np.ones(len(netlist.fanins), dtype=np.int64)
    for first, given in netlist.weights.items():
        weights[first : first + len(given)] = given
    return weights


def _latch_notice(netlist: Netlist) -> str:
    count = len(netlist.latches)
    return (
        f"has {count:,} {'latch' if count == 1 else 'latches'}, so this is its combinational core: "
        "latch outputs follow the inputs, and latch inputs follow the outputs; --cycles N unrolls it, and "
        "--layout recurrent runs it for any number of cycles"
    )
