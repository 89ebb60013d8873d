"""Circuit files. Each reader fills a `Netlist`, which `link` checks and sorts into a `Circuit`."""

from circuits.formats.reading import parse
from circuits.formats.recognition import extension_of, recognise
from circuits.formats.request import ReadRequest
from circuits.formats.verilog import parse_expression
from circuits.formats.writers import WRITABLE, write

__all__ = ["WRITABLE", "ReadRequest", "extension_of", "parse", "parse_expression", "recognise", "write"]
