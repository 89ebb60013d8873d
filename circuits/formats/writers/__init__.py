"""Write a circuit in any format. `circuits.rewrite` expands what a format lacks, and `SignalNames` spells names."""

from collections.abc import Callable, Sequence

from circuits.circuit import Circuit, Latch
from circuits.formats.source import quote
from circuits.formats.writers import aiger, bench, blif, dot, verilog
from circuits.formats.writers.spelling import note_mirrored
from pausecomp.basics.collector import uncollected
from pausecomp.basics.errors import InputError

_WRITERS: dict[str, Callable[[Circuit, Sequence[Latch]], bytes]] = {
    ".bench": bench.write,
    ".blif": blif.write,
    ".aag": aiger.write_text,
    ".aig": aiger.write_binary,
    ".v": verilog.write,
    ".dot": lambda circuit, _: dot.write(circuit),
}
WRITABLE = tuple(_WRITERS)


@uncollected()
def write(circuit: Circuit, extension: str) -> bytes:
    """The bytes of a file with one of the `WRITABLE` extensions."""
    if extension.lower() not in _WRITERS:
        raise InputError(f"cannot write a circuit as {quote(extension)}; use one of {', '.join(WRITABLE)}")
    note_mirrored(() if extension.lower() == ".v" else circuit.ascending)
    return _WRITERS[extension.lower()](circuit, circuit.latches if circuit.clocked else ())
