"""A quick reader of plain netlists, which keeps their gates as they are. All other Verilog is left to `rtl`.

The stages are `tokens`, then `expressions` and `syntax`, then `bits` and `elaborate`.
"""

from circuits.formats.verilog.elaborate import read
from circuits.formats.verilog.standalone import parse_expression

__all__ = ["parse_expression", "read"]
