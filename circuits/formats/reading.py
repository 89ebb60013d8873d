"""Hand a file to the reader of its format."""

from circuits.circuit import Circuit
from circuits.formats import aiger, bench, blif, bristol, eqn, pla, rtl, truth, verilog, yosys_json
from circuits.formats.link import link
from circuits.formats.netlist import UNKNOWN
from circuits.formats.recognition import recognise, unzipped
from circuits.formats.request import ReadRequest
from circuits.formats.source import BeyondReader, SourceFile
from pausecomp.basics.collector import uncollected
from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError


def _verilog(text: str, source: SourceFile) -> Circuit:
    """The quick reader takes plain netlists. It cannot judge x and z, nor what a library defines."""
    for option in ("define", "include"):
        source.request.use(option)
    netlist = None
    try:
        if "translate_off" not in text:
            netlist = verilog.read(text, source)
            return link(netlist, netlist.name)
    except InputError as error:
        has_unknowns = netlist is not None and UNKNOWN in netlist.ops
        if not (isinstance(error, BeyondReader) or has_unknowns or source.request.options.library):
            raise
    netlist = rtl.read(text, source)
    return link(netlist, netlist.name)


_TEXT_READERS = {
    "bench": bench.read,
    "blif": blif.read,
    "bristol": bristol.read,
    "eqn": eqn.read,
    "json": yosys_json.read,
    "pla": pla.read,
    "truth": truth.read,
}


@uncollected()
def parse(data: bytes, filename: str = "<circuit>", request: ReadRequest | None = None) -> Circuit:
    """The circuit in a file's bytes. A file with latches gives its combinational core, and a `Notice`."""
    source, kind = SourceFile(filename, request or ReadRequest()), recognise(data, filename)
    if kind is None or kind == "foreign":
        raise source.error(
            0,
            "this is no circuit file that can be read; "
            "give .bench, AIGER, BLIF, PLA, Verilog, Yosys's JSON, Bristol Fashion, .eqn or .truth",
        )
    if kind == "verilog":
        return _verilog(decode(data, filename), source)
    netlist = aiger.read(data, source) if kind == "aiger" else _TEXT_READERS[kind](decode(data, filename), source)
    return link(netlist, netlist.name or unzipped(filename).stem)
