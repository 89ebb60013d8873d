"""Read Bristol Fashion, the format of the circuits for multi-party computation, and its forerunner's shorter header."""

from collections.abc import Iterator
from itertools import chain, islice

from circuits.circuit import Op
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import SourceFile, quote

Row = tuple[int, list[str]]  # a line's number and its words

_GATES = {"XOR": (Op.XOR, 2), "AND": (Op.AND, 2), "MAND": (Op.AND, 2), "INV": (Op.NOT, 1), "NOT": (Op.NOT, 1)}
_GATES |= {"EQW": (Op.BUF, 1), "EQ": (Op.FALSE, 1)}


def read(text: str, source: SourceFile) -> Netlist:
    rows = _rows(text)
    header = list(islice(rows, 3))
    if len(header) < 3 or len(header[0][1]) != 2:
        raise source.error(
            0, "the header is wrong or truncated; give gates and wires, then the inputs' and the outputs' widths"
        )
    gates, wires = _numbers(source, header[0])
    source.check_size(header[0][0], "the header's circuit", max(gates, wires))
    is_old = len(header[1][1]) == 3 and header[2][1][-1].isalpha()
    if is_old:  # two inputs and one output, on one line
        *inputs, output = _numbers(source, header[1])
        outputs, rows = [output], chain(header[2:], rows)
    else:
        inputs, outputs = _widths(source, header[1]), _widths(source, header[2])
    if max(sum(inputs), sum(outputs)) > wires:
        raise source.error(header[1][0], f"the ports take more than the {wires:,} wires; correct the header")

    reader = _BristolReader(source, wires)
    found = line = 0
    for found, (line, words) in enumerate(rows, 1):  # noqa: B007
        reader.gate(line, words)
    if found != gates:
        raise source.error(
            line, f"the file has {found:,} gates and its header {gates:,}; see whether it is truncated, or correct that"
        )
    if sum(outputs) > sum(inputs) + len(reader.netlist.ops):
        raise source.error(header[1][0], "there are more outputs than gates and inputs; correct the header")
    reader.netlist.outputs = reader.buses("out", outputs, wires - sum(outputs), header[1][0])
    reader.netlist.inputs = reader.buses("in", inputs, 0, header[1][0])
    reader.netlist.doubtful_order = is_old
    return reader.netlist


def _rows(text: str) -> Iterator[Row]:
    for line, written in enumerate(text.split("\n"), 1):
        if words := written.partition("#")[0].split():
            yield line, words


def _numbers(source: SourceFile, row: Row) -> list[int]:
    return [source.natural(row[0], "a count or a wire", word) for word in row[1]]


def _widths(source: SourceFile, row: Row) -> list[int]:
    count, *widths = _numbers(source, row)
    if count != len(widths):
        raise source.error(row[0], f"this line has {len(widths)} widths for {count} values; give one for each")
    return widths


class _BristolReader:
    def __init__(self, source: SourceFile, wires: int) -> None:
        self.source, self.wires, self.netlist = source, wires, Netlist(source)

    def net(self, wire: int, line: int) -> int:
        if wire >= self.wires:
            raise self.source.error(line, f"the wire {wire} is beyond the header's {self.wires:,}; correct one of them")
        return self.netlist.nets[f"w{wire}"]

    def gate(self, line: int, words: list[str]) -> None:
        kind = words[-1].upper()
        if kind not in _GATES:
            raise self.source.error(
                line, f"{quote(words[-1])} is no gate, so the file may be truncated; end it with {', '.join(_GATES)}"
            )
        op, arity = _GATES[kind]
        numbers = _numbers(self.source, (line, words[:-1]))
        count = numbers[1] if kind == "MAND" and len(numbers) > 1 else 1
        operands, targets = numbers[2 : 2 + arity * count], numbers[2 + arity * count :]
        if numbers[:2] != [arity * count, count] or len(targets) != count or (kind == "EQ" and operands[0] > 1):
            raise self.source.error(
                line, f"cannot read {quote(' '.join(words))}; write as in 2 1 A B Y AND, 1 1 A Y INV or 1 1 0 Y EQ"
            )
        for place, target in enumerate(targets):
            if kind == "EQ":
                self.netlist.drive(self.net(target, line), Op.TRUE if operands[0] else Op.FALSE, (), line)
            else:
                fanins = [self.net(wire, line) for wire in operands[place::count]]
                self.netlist.drive(self.net(target, line), op, fanins, line)

    def buses(self, stem: str, widths: list[int], first: int, line: int) -> list[Terminal]:
        """Consecutive wires, the lowest as the least significant bit. They take their ports' names."""
        names = (f"{stem}{number}[{bit}]" for number, width in enumerate(widths) for bit in range(width))
        ports = [Terminal(name, self.net(wire, line), line) for wire, name in enumerate(names, first)]
        for port in ports:
            self.netlist.names[port.literal >> 1] = port.name
        return ports
