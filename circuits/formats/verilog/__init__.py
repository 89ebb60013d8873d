"""A quick reader of plain netlists, which keeps their gates as they are, and of `--expr`.

It has no messages of its own for a module that it cannot read, whether that is a mistake or just no plain netlist.
`rtl` then reads the file, or says what is wrong with it.
"""

from circuits.formats.verilog.expressions import parse_expression
from circuits.formats.verilog.modules import read

__all__ = ["parse_expression", "read"]
