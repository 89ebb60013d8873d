"""Read the IWLS contests' .truth: a line of 2^n bits for each output, last row first.

A table becomes a multiplexer between its two halves. Equal halves are shared, so this is its ordered decision diagram.
"""

from functools import cache

from circuits.circuit import Op
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import SourceFile, quote


def read(text: str, source: SourceFile) -> Netlist:
    tables = _tables(text, source)
    netlist = Netlist(source)
    netlist.inputs = [netlist.terminal(f"i{place}", 0) for place in range(len(tables[0]).bit_length() - 1)]

    @cache
    def literal(table: str) -> int:
        if len(table) == 1:
            return netlist.gate(Op.TRUE if table == "1" else Op.FALSE, (), 0)
        half = len(table) // 2
        high, low, select = table[:half], table[half:], netlist.inputs[half.bit_length() - 1].literal
        if high == low:
            return literal(low)
        if half == 1:
            return select ^ (low == "1")
        source.check_size(0, "the table", len(netlist.fanins))
        return netlist.choice(select, literal(high), literal(low), 0)

    netlist.outputs = [Terminal(f"o{place}", literal(table), 0) for place, table in enumerate(tables)]
    return netlist


def _tables(text: str, source: SourceFile) -> list[str]:
    tables: list[str] = []
    for line, written in enumerate(text.split("\n"), 1):
        if not (table := written.partition("#")[0].strip()):
            continue
        if stray := table.strip("01"):
            raise source.error(
                line, f"{quote(stray[0])} is not a bit; write each output's table in binary, on one line"
            )
        if len(table).bit_count() != 1 or (tables and len(table) != len(tables[0])):
            wanted = f"{len(tables[0]):,}, as the first has" if tables else "2^n for n inputs"
            raise source.error(line, f"this table has {len(table):,} bits, so it may be truncated; give it {wanted}")
        tables.append(table)
    if not tables:
        raise source.error(0, "the file is empty or truncated; write a line of 2^n bits for each output")
    return tables
