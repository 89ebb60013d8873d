"""Unroll a circuit with latches: a copy of its core for each clock cycle, whose states are the copy before's next ones.

In cycle t the signal `a` is called `a_t`, and the bit `a[3]` is `a_t[3]`, so that each cycle's bus is a named value.
"""

import re
import warnings
from collections.abc import Collection, Sequence

import numpy as np

from circuits.circuit import Circuit, Op
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import counted

_INDEX = re.compile(r"(?<=.)\[-?[0-9]+\]\Z", re.DOTALL)
_NO_CYCLES = "or leave out --cycles and --layout recurrent to get the combinational core"


def unroll(circuit: Circuit, cycles: int, clocks: Collection[int] = ()) -> Circuit:
    """The outputs of each cycle, before its edge, from the inputs of each. The inputs `clocks` are left out."""
    latches = len(circuit.latches)
    primary, shown = circuit.num_inputs - latches, len(circuit.outputs) - latches
    size = max(len(circuit.ops), circuit.num_wires + latches, shown)
    check_limit("gates", cycles * size, f"{circuit.name} over {cycles:,} cycles", "take fewer cycles")
    require_outputs(circuit)
    ticking = {vertex for clock in clocks for vertex in clock_tree(circuit, clock)}
    if not circuit.clocked:
        note_start(circuit)
    data = [vertex for vertex in range(primary) if vertex not in clocks]

    # All inputs come first, then one constant 0, then for each cycle a buffer for each state, and the gates.
    zero, block, each = cycles * len(data), len(circuit.ops) - primary, np.arange(cycles)[:, None]
    moved = np.full((cycles, len(circuit.ops)), zero)
    moved[:, data] = each * len(data) + np.arange(len(data))
    moved[:, primary:] = zero + 1 + each * block + np.arange(block)
    fanins, outputs = (2 * moved[:, literals >> 1] + (literals & 1) for literals in (circuit.fanins, circuit.outputs))
    initial = np.array([[2 * zero + (latch.initial or 0) for latch in circuit.latches]], dtype=np.int64)
    states = np.vstack([initial, outputs[:-1, shown:]])

    def repeated(front: Sequence[int], state: int, gates: np.ndarray) -> np.ndarray:
        once = np.concatenate([np.full(latches, state), gates]).astype(gates.dtype)
        return np.concatenate([np.array(front, dtype=gates.dtype), np.tile(once, cycles)])

    gates, zeros = slice(circuit.num_inputs, None), [0] * (zero + 1)
    inner = ["" if vertex in ticking else circuit.names[vertex] for vertex in range(primary, len(circuit.ops))]
    return Circuit(
        name=circuit.name,
        ops=repeated([Op.INPUT] * zero + [Op.FALSE], Op.BUF, circuit.ops[gates]),
        offsets=np.cumsum(repeated([0, *zeros], 1, np.diff(circuit.offsets)[gates])),
        fanins=np.hstack([states, fanins]).ravel().astype(np.int32),
        weights=repeated([], 1, circuit.weights),
        params=repeated(zeros, 0, circuit.params[gates]),
        covers=circuit.covers,
        names=(*in_cycles([circuit.names[vertex] for vertex in data], cycles), "", *in_cycles(inner, cycles)),
        outputs=outputs[:, :shown].ravel().astype(np.int32),
        output_names=tuple(in_cycles(circuit.output_names[:shown], cycles)),
        cycles=cycles,
        doubtful_order=circuit.doubtful_order,
        ascending=tuple(f"{bus}_{cycle}" for cycle in range(cycles) for bus in circuit.ascending),
        undefined=circuit.undefined,
        edge=clock_edge(circuit)[1:],
    )


def require_outputs(circuit: Circuit) -> None:
    if len(circuit.outputs) == len(circuit.latches):
        raise InputError(f"{circuit.name} has no outputs besides its latches; add one, {_NO_CYCLES}")


def suffixed(name: str, suffix: str) -> str:
    """The suffix goes before an index, so that the bits of a bus stay one."""
    index = _INDEX.search(name)
    return f"{name[: index.start()]}{suffix}{index[0]}" if index else name + suffix


def of_one_cycle(names: Sequence[str], cycles: int) -> list[str]:
    """The design's own names for the inputs, or the outputs, of a circuit that was unrolled."""
    return [re.sub(r"_0(?=(\[-?[0-9]+\])?\Z)", "", name) for name in names[: len(names) // cycles]]


def clock_of(circuit: Circuit) -> int | None:
    return clock_edge(circuit)[0]


def clock_edge(circuit: Circuit) -> tuple[int | None, str, str]:
    """The input that triggers every latch on the same edge, its name, and that edge as a `Latch` has it.

    There is no such input if the file names no clock, or leaves it undriven.
    """
    vertices = {name: vertex for vertex, name in enumerate(circuit.names)}
    primary = circuit.num_inputs - len(circuit.latches)
    edges: dict[tuple[str, str], int | None] = {}
    for state, latch in zip(circuit.input_names[primary:], circuit.latches, strict=True):
        if latch.trigger not in ("re", "fe"):
            raise InputError(f"{circuit.name}: the latch {state} is not triggered by an edge; make it so, {_NO_CYCLES}")
        if latch.clock and latch.clock not in vertices:
            edges[latch.clock, latch.trigger] = None
        elif latch.clock:
            vertex, inverted = divmod(_unbuffered(circuit, 2 * vertices[latch.clock]), 2)
            if vertex >= primary:
                named = "" if latch.clock == suffixed(state, "_clock") else f" {latch.clock}"  # it was an expression
                raise InputError(
                    f"{circuit.name}: the clock{named} of {state} is made by logic, and is no input; "
                    f"turn it into an enable, {_NO_CYCLES}"
                )
            edges[circuit.names[vertex], "fe" if (latch.trigger == "fe") != inverted else "re"] = vertex
    if len(edges) > 1:
        listed = " and ".join(describe_edge(*edge) for edge in list(edges)[:2])
        raise InputError(f"{circuit.name} has several clocks, {listed}; use one edge of one clock, {_NO_CYCLES}")
    (name, trigger), clock = next(iter(edges.items()), (("", "re"), None))
    return clock, name, trigger


def describe_edge(clock: str, trigger: str) -> str:
    return f"the {'falling' if trigger == 'fe' else 'rising'} edge of {clock}"


def _unbuffered(circuit: Circuit, literal: int) -> int:
    """The literal at the start of a chain of buffers and inverters."""
    while len(fanins := circuit.fanins[circuit.wires(vertex := literal >> 1)]) == 1:
        if circuit.ops[vertex] in (Op.BUF, Op.NOT):
            inverts = bool(circuit.ops[vertex] == Op.NOT)
        elif circuit.ops[vertex] == Op.COVER and (cover := circuit.covers[circuit.params[vertex]]).cubes in (
            ("0",),
            ("1",),
        ):
            inverts = (cover.cubes == ("1",)) != cover.value
        else:
            break
        literal = int(fanins[0]) ^ (literal & 1) ^ inverts
    return literal


def clock_tree(circuit: Circuit, clock: int) -> set[int]:
    """The vertices that the clock reaches, none of which may be an output or a next state."""
    reached, sources, offsets = {clock}, (circuit.fanins >> 1).tolist(), circuit.offsets.tolist()
    for vertex in range(circuit.num_inputs, len(circuit.ops)):
        if not reached.isdisjoint(sources[offsets[vertex] : offsets[vertex + 1]]):
            reached.add(vertex)
    for name, literal in zip(circuit.output_names, circuit.outputs.tolist(), strict=True):
        if literal >> 1 in reached:
            raise InputError(
                f"{circuit.name}: the clock {circuit.names[clock]} is also data, as it reaches {name}; "
                f"use it only as a clock, {_NO_CYCLES}"
            )
    return reached


def note_start(circuit: Circuit) -> None:
    states = circuit.input_names[circuit.num_inputs - len(circuit.latches) :]
    unset = [state for state, latch in zip(states, circuit.latches, strict=True) if latch.initial is None]
    if not states:
        warnings.warn(f"{circuit.name} has no latches, so each cycle is a copy of it", Notice, stacklevel=5)
    elif unset:
        which = f"{unset[0]} and {counted(len(unset) - 1, 'other bit')} of state" if unset[1:] else unset[0]
        warnings.warn(f"{circuit.name} gives no initial value for {which}, so 0 is taken", Notice, stacklevel=5)


def in_cycles(names: Sequence[str], cycles: int) -> list[str]:
    parts = [suffixed(name, "_\0").rpartition("\0") if name else None for name in names]
    return [f"{part[0]}{cycle}{part[2]}" if part else "" for cycle in range(cycles) for part in parts]
