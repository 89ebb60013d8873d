"""`--cycles` for one source, or for the two sides of a comparison."""

from collections.abc import Sequence
from dataclasses import replace

from circuits import Circuit
from circuits.sequential import clock_of, unroll
from logic import Program
from pausecomp.basics.errors import InputError


def over_cycles(sides: Sequence[Circuit | Program], labels: Sequence[str], cycles: int) -> list[Circuit | Program]:
    """Programs stay as they are, and so does a circuit that already holds so many cycles. Messages use the `labels`."""
    cores = {
        number: replace(side, name=labels[number])
        for number, side in enumerate(sides)
        if isinstance(side, Circuit) and side.cycles != cycles
    }
    clocked = {core: clock for core in cores.values() if (clock := clock_of(core)) is not None}
    unrolled = list(sides)
    for number, core in cores.items():
        if core.cycles:
            raise InputError(f"{core.name} already holds {core.cycles:,} cycles; read it again with {cycles:,}")
        unrolled[number] = replace(unroll(core, cycles, _clocks(core, clocked)), name=sides[number].name)
    return unrolled


def _clocks(core: Circuit, clocked: dict[Circuit, int]) -> set[int]:
    """A netlist may keep its design's clock as an idle input: AIGER cannot name one, and ABC's Verilog adds its own."""
    inputs, read = _primary(core), set((core.fanins >> 1).tolist()) | set((core.outputs >> 1).tolist())
    clocks = set()
    for other, clock in clocked.items():
        name = other.input_names[clock]
        if other is core:
            clocks.add(clock)
        elif name in inputs and (core not in clocked or len(inputs) > len(_primary(other))):
            clocks.add(inputs.index(name))
        elif core not in clocked and len(inputs) == len(_primary(other)) and clock not in read:
            clocks.add(clock)
    return clocks


def _primary(core: Circuit) -> tuple[str, ...]:
    return core.input_names[: core.num_inputs - len(core.latches)]
