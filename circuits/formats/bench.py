"""Read ISCAS .bench, with ABC's and Cirbo's gates, `MUX`, and our `y = THRESHOLD(2*a, -3*b, c) >= 1`."""

import re

from circuits.assembler import MAX_WEIGHT_SUM
from circuits.circuit import Cover, Op
from circuits.formats import stamps
from circuits.formats.netlist import CHOICE, Netlist, Register
from circuits.formats.source import SourceFile, quote

NAME = r"[^\s=(),#]++"
WEIGHT = r"([+-]?)\s*+([0-9]++)\s*+\*\s*+"

_PORT = re.compile(rf"(INPUT|OUTPUT)\s*+\(\s*+({NAME})\s*+\)", re.IGNORECASE)
_GATE = re.compile(rf"({NAME})\s*+=\s*+({NAME})\s*+({NAME})?\s*+(?:\(([^()]*+)\))?\s*+(?:>=\s*+([+-]?)\s*+(\S++))?")
_ARGUMENTS = re.compile(rf"\s*+{NAME}\s*+(?:,\s*+{NAME}\s*+)*+")
_TERM = re.compile(rf"\s*+(?:{WEIGHT})?({NAME})\s*+")
_HEX = re.compile(r"(?:0x)?[0-9a-f]+", re.IGNORECASE)

_WIDE = {op.name: op for op in (Op.AND, Op.NAND, Op.OR, Op.NOR, Op.XOR, Op.XNOR)} | {"NXOR": Op.XNOR}
_UNARY = {"NOT": Op.NOT, "BUF": Op.BUF, "BUFF": Op.BUF, "IFF": Op.BUF}
_CONSTANTS = {"GND": Op.FALSE, "VDD": Op.TRUE, "ALWAYS_FALSE": Op.FALSE, "ALWAYS_TRUE": Op.TRUE}
# Cirbo's comparisons and projections are one cube each: the cube, and the gate's value there.
_BINARY = {"GT": ("10", True), "LT": ("01", True), "LEQ": ("10", False), "GEQ": ("01", False)}
_BINARY |= {"LIFF": ("1-", True), "RIFF": ("-1", True), "LNOT": ("0-", True), "RNOT": ("-0", True)}
_MUXES = {"first": CHOICE, "last": Cover(("01-", "1-1"))}
_ARITIES = {"GND": 0, "VDD": 0, "DFF": 1, "MUX": 3} | dict.fromkeys(_UNARY, 1) | dict.fromkeys(_BINARY, 2)
_KNOWN = (*_WIDE, *_UNARY, *_BINARY, "MUX", "DFF", "DFFRSE", "LUT", "THRESHOLD", *_CONSTANTS)
_KEYWORDS = frozenset([*_KNOWN, "INPUT", "OUTPUT"])


def read(text: str, source: SourceFile) -> Netlist:
    source.request.use("mux")
    reader, text = _BenchReader(source), text.rstrip() + "\n"
    dialect = stamps.Dialect("=(),#", "\n", _is_name, lambda line: _BenchReader(source).lines(line), pace=1e-7)
    last = text.count("\n")
    for line, part in stamps.parts(text, dialect):
        if isinstance(part, str):
            reader.lines(part, line, last)
        else:
            part.stamp(reader.netlist, reader.netlist.nets.many)
    return reader.netlist


def _is_name(word: str) -> bool:
    return word.upper() not in _KEYWORDS and word[:2] != "0x"


class _BenchReader:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.netlist = Netlist(source)
        self.net = self.netlist.nets.__getitem__
        self.tables: dict[tuple[str, int], Cover] = {}
        self.table_size = 0

    def lines(self, text: str, first: int = 1, last: int = 0) -> Netlist:
        """`first` is the number of the text's first line, and `last` that of the file's last."""
        for line, written in enumerate(text.split("\n"), first):
            statement = written.partition("#")[0].strip()
            if statement and not self.statement(statement, line):
                cut_short = line == last and not statement.endswith(")")
                raise self.source.error(
                    line,
                    f"cannot read {quote(statement)}{', where the file may be truncated' * cut_short}; "
                    "write INPUT(x), OUTPUT(x) or x = GATE(a, b, ...)",
                )
        return self.netlist

    def statement(self, statement: str, line: int) -> bool:
        """Add a statement to the netlist, and say whether it had the shape of one."""
        if gate := _GATE.fullmatch(statement):
            return self.gate(gate, line)
        if port := _PORT.fullmatch(statement):
            ports = self.netlist.inputs if port[1].upper() == "INPUT" else self.netlist.outputs
            ports.append(self.netlist.terminal(port[2], line))
        return port is not None

    def gate(self, gate: re.Match[str], line: int) -> bool:
        name, spelled, table, arguments, sign, bound = gate.groups()
        kind, target = spelled.upper(), self.net(name)
        if kind in _CONSTANTS and not (table or bound or (arguments or "").strip()):
            self.netlist.drive(target, _CONSTANTS[kind], (), line)
            return True
        if arguments is None:
            return False
        if kind not in _KNOWN:
            raise self.source.error(line, f"unknown gate type {quote(spelled)}; use one of {', '.join(_KNOWN)}")
        if kind == "THRESHOLD" and not table:
            self.threshold(name, arguments, sign, bound, line)
            return True
        if bound or (table is None) == (kind == "LUT"):
            return False
        if not _ARGUMENTS.fullmatch(arguments) and (kind != "LUT" or arguments.strip()):
            raise self.source.error(line, f"{spelled} of {quote(name)} lacks an argument or a comma; write (a, b, ...)")
        names = arguments.replace(",", " ").split()
        if kind == "DFFRSE":
            kind, names = "DFF", [self.data_input(name, names, line)]
        fanins = list(map(self.net, names))
        if len(fanins) != _ARITIES.get(kind, len(fanins)):
            wanted = ("no arguments", "one argument", "two arguments", "three arguments")[_ARITIES[kind]]
            raise self.source.error(line, f"{spelled} takes {wanted}, but {quote(name)} has {len(fanins)}; correct it")
        if kind in _WIDE:
            self.netlist.drive(target, _WIDE[kind], fanins, line)
        elif kind == "LUT":
            self.netlist.cover(target, fanins, self.lut(name, table, len(fanins), line), line)
        elif kind in _BINARY:
            cube, value = _BINARY[kind]
            self.netlist.cover(target, fanins, Cover((cube,), value), line)
        elif kind == "MUX":
            self.netlist.cover(target, fanins, self.mux(spelled, line), line)
        elif kind in _CONSTANTS:  # Cirbo lets them have arguments
            self.netlist.drive(target, _CONSTANTS[kind], (), line)
        elif kind == "DFF":
            self.netlist.latches.append(
                Register(self.netlist.terminal(name, line), self.netlist.terminal(names[0], line))
            )
        else:
            self.netlist.drive(target, _UNARY[kind], fanins, line)
        return True

    def data_input(self, name: str, arguments: list[str], line: int) -> str:
        """ABC writes a plain latch as `DFFRSE(d, gnd, gnd, gnd, gnd)`."""
        data, *controls = arguments
        if [control.lower() for control in controls] != ["gnd"] * 4:
            raise self.source.error(
                line, f"the DFFRSE {quote(name)} has control inputs; turn them into gates in front of a DFF(d)"
            )
        return data

    def mux(self, spelled: str, line: int) -> Cover:
        if (picked := self.source.request.options.mux) is None:
            raise self.source.error(
                line,
                f"{spelled}(s, a, b) is ambiguous, as tools differ on what s = 1 picks; "
                "give --mux first for a, as ABC has it, or --mux last for b, as the logic-locking suites do",
            )
        return _MUXES[picked]

    def lut(self, name: str, table: str, width: int, line: int) -> Cover:
        """The rows that give 1, or those that give 0 if they are fewer. The first fan-in is a row's lowest bit."""
        if (table, width) not in self.tables:
            if not _HEX.fullmatch(table) or int(table, 16).bit_length() > 1 << width:
                raise self.source.error(
                    line, f"the LUT of {quote(name)} is {quote(table)}; write a hex number of at most 2^{width} bits"
                )
            rows = int(table, 16)
            value = 2 * rows.bit_count() <= 1 << width
            if not value:
                rows ^= (1 << (1 << width)) - 1
            self.table_size += rows.bit_count() * width
            self.source.check_size(line, f"the LUT of {quote(name)}, with those before it,", self.table_size)
            cubes = (f"{row:0{width}b}"[::-1] for row, bit in enumerate(f"{rows:b}"[::-1]) if bit == "1")
            self.tables[table, width] = Cover(tuple(cubes), value)
        return self.tables[table, width]

    def threshold(self, name: str, arguments: str, sign: str, bound: str | None, line: int) -> None:
        matches = [_TERM.fullmatch(term) for term in arguments.split(",")] if arguments.strip() else []
        terms = [match.groups() for match in matches if match]
        if bound is None or len(terms) < len(matches):
            raise self.source.error(
                line, f"cannot read the threshold gate {quote(name)}; write THRESHOLD(2*a, -3*b, c) >= 1, with integers"
            )
        weights = [self.integer("a weight", minus, digits, line) if digits else 1 for minus, digits, _ in terms]
        at_least = self.integer("the threshold", sign, bound, line)
        if max(sum(map(abs, weights)), abs(at_least)) >= MAX_WEIGHT_SUM:
            raise self.source.error(
                line, f"the weights or the threshold of {quote(name)} reach 2^62; split it into smaller gates"
            )
        self.netlist.threshold(self.net(name), [self.net(fanin) for _, _, fanin in terms], weights, at_least, line)

    def integer(self, what: str, sign: str, digits: str, line: int) -> int:
        return self.source.natural(line, what, digits) * (-1 if sign == "-" else 1)
