"""Hand a file to the reader of its format."""

import re

from circuits.circuit import Circuit
from circuits.formats import aiger, bench, blif, bristol, eqn, pla, truth, verilog, yosys
from circuits.formats.link import link
from circuits.formats.netlist import Netlist
from circuits.formats.recognition import recognise, unzipped
from circuits.formats.request import ReadRequest
from circuits.formats.source import NeedsYosys, SourceFile
from pausecomp.basics.decoding import decode


def _verilog(text: str, source: SourceFile) -> Netlist:
    try:
        return verilog.read(text, source)
    except NeedsYosys as beyond:
        reason = str(beyond)
    return yosys.read(text, source, "verilog", reason)


def _json(text: str, source: SourceFile) -> Netlist:
    text = re.sub(r"(?m)^[ \t]*+/\* *+[0-9]++ \*/", "", text)  # write_json -aig numbers its lines, which JSON forbids
    return yosys.read(text, source, "json", f"{source.filename}: this is a netlist in JSON; give it as BLIF")


_TEXT_READERS = {
    "bench": bench.read,
    "blif": blif.read,
    "bristol": bristol.read,
    "eqn": eqn.read,
    "json": _json,
    "pla": pla.read,
    "truth": truth.read,
    "verilog": _verilog,
}


def parse(data: bytes, filename: str = "<circuit>", request: ReadRequest | None = None) -> Circuit:
    """The circuit in a file's bytes. A file with latches gives its combinational core, and a `Notice`."""
    source, kind = SourceFile(filename, request or ReadRequest()), recognise(data, filename)
    if kind is None or kind == "foreign":
        raise source.error(
            0,
            "this is no circuit file that can be read; "
            "give .bench, AIGER, BLIF, PLA, Verilog, Yosys's JSON, Bristol Fashion, .eqn or .truth",
        )
    netlist = aiger.read(data, source) if kind == "aiger" else _TEXT_READERS[kind](decode(data, filename), source)
    return link(netlist, netlist.name or unzipped(filename).stem)
