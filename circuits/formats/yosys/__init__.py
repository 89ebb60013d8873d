"""What our own readers do not support is read through Yosys, in a child process.

Yosys first only elaborates the design (`elaborate`), since its optimiser would short two drivers together and pick a
value for each x. `core` checks that design, cuts it at its registers, and gives each x a wire of its own. Yosys then
turns what is left into gates (`gates`), and `unknowns` decides whether an x can reach an output.
"""

from circuits.formats.netlist import Netlist
from circuits.formats.source import SourceFile
from circuits.formats.yosys.core import Core
from circuits.formats.yosys.design import FlatModule, Outline
from circuits.formats.yosys.elaborate import elaborate
from circuits.formats.yosys.gates import netlist_of
from circuits.formats.yosys.process import session

__all__ = ["Outline", "read"]


def read(text: str, source: SourceFile, kind: str, reason: str, outline: Outline | None = None) -> Netlist:
    """`reason` is the refusal, should Yosys be missing. An `outline` is what our own reader has found out about it."""
    with session(source, reason) as yosys:
        name, module = elaborate(yosys, text, kind, outline.top if outline else None)
        design = FlatModule(module, yosys, outline, lowest_first=kind == "json")
        netlist = netlist_of(Core(design), yosys, name)
    netlist.ascending = [name for name, port in module["ports"].items() if port.get("upto")]
    source.note(0, f"read through {yosys.version}")
    return netlist
