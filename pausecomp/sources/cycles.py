"""`--cycles` for one source, or for the two sides of a comparison."""

from collections.abc import Sequence

from circuits import Circuit
from circuits.sequential import clock_of, unroll
from logic import Program
from pausecomp.basics.errors import InputError


def over_cycles(sides: Sequence[Circuit | Program], cycles: int) -> list[Circuit | Program]:
    """Programs stay as they are, and so does a circuit that was unrolled so far already."""
    clocks = {side: clock_of(side) for side in sides if isinstance(side, Circuit) and side.cycles != cycles}
    for circuit in clocks:
        if circuit.cycles:
            raise InputError(f"{circuit.name} already holds {circuit.cycles:,} cycles; read it again with {cycles:,}")
    for circuit, clock in list(clocks.items()):
        if clock is not None:
            clocks |= {other: _same_input(circuit, clock, other) for other in clocks if clocks[other] is None}
    return [unroll(x, cycles, clocks[x]) if isinstance(x, Circuit) and x in clocks else x for x in sides]


def _same_input(circuit: Circuit, clock: int, other: Circuit) -> int | None:
    """AIGER and .bench cannot name a clock, so a netlist in them keeps its design's as an input that nothing reads."""
    ours, theirs = (side.input_names[: side.num_inputs - len(side.latches)] for side in (circuit, other))
    if len(ours) != len(theirs):
        return None
    return theirs.index(ours[clock]) if ours[clock] in theirs else clock
