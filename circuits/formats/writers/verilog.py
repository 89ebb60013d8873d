"""Write one flat Verilog module. A name that is no plain identifier, such as `a[3]`, is escaped."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from circuits.circuit import Circuit, Latch, Op
from circuits.formats.verilog.tokens import KEYWORDS
from circuits.formats.writers.gates import encoded, gates, prepare
from circuits.formats.writers.spelling import NameRules, SignalNames, note_mirrored

# An escaped name may hold any printable ASCII, but preprocessors still see macros, strings and comments in it.
_RULES = NameRules(re.compile(r'[^!-~]|[`"]|/(?=[/*])'), repeats_outputs=False, passes_inputs=False)
_MEMBER = re.compile(r"(.+)\[(-?[0-9]{1,6})\]")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
# The reserved words of Verilog and SystemVerilog that our reader has no need to know.
_MORE_WORDS = """
    accept_on alias assert assume automatic before bind bins binsof bit bool break byte cell chandle checker class
    clocking config const constraint context continue cover covergroup coverpoint cross design dist do endchecker
    endclass endclocking endconfig endgroup endinterface endpackage endprogram endproperty endsequence enum eventually
    expect export extends extern final first_match foreach forkjoin global iff ifnone ignore_bins illegal_bins
    implements implies import incdir include inside instance int interconnect interface intersect join_any join_none
    large let liblist library local logic longint matches medium modport nettype new nexttime noshowcancelled null
    package packed priority program property protected pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
    randsequence ref reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with scalared sequence
    shortint shortreal showcancelled small soft solve static string strong struct super sync_accept_on sync_reject_on
    tagged this throughout timeprecision timeunit type typedef union unique unique0 unsigned until until_with untyped
    use uwire var vectored virtual void wait_order weak wildcard with within wone wreal
"""
_RESERVED = KEYWORDS | frozenset(_MORE_WORDS.split())
_OPERATORS: dict[int, str] = {Op.AND: " & ", Op.NAND: " & ", Op.OR: " | ", Op.NOR: " | ", Op.XOR: " ^ ", Op.XNOR: " ^ "}


class _Port(NamedTuple):
    name: str
    span: str
    bits: dict[str, str]  # how each of its signals is written


def write(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    circuit, ascending = prepare(circuit, (Op.THRESHOLD, Op.COVER)), circuit.ascending
    spelling = SignalNames(circuit, _RULES, latches)
    added = [spelling.fresh("clk")] if latches and not spelling.clock else []
    sides = {"input": added + spelling.inputs, "output": spelling.outputs}
    ports = [(side, port) for side, names in sides.items() for port in _ports(names, ascending, spelling)]
    bits = {name: text for _, port in ports for name, text in port.bits.items()}

    def spelled(name: str) -> str:
        return bits.get(name) or _escaped(name)

    signals, wires = list(map(spelled, spelling.signals)), spelling.signals[circuit.num_inputs :]
    lines = [f"module {_escaped(spelling.title)} (", ",\n".join(f"  {port.name}" for _, port in ports), ");"]
    lines += [f"  {side} {port.span}{port.name};" for side, port in ports]
    lines += [f"  reg {_escaped(latch.state)} = 1'b{latch.initial};" for latch in spelling.latches]
    lines += [f"  wire {_escaped(name)};" for name in [*wires, *dict(spelling.aliases)] if name not in bits]
    lines += [f"  {_statement(signals[vertex], op, fanins, signals)};" for vertex, op, fanins in gates(circuit)]
    lines += [f"  assign {spelled(name)} = {_operand(literal, signals)};" for name, literal in spelling.aliases]
    for state, following, _ in spelling.latches:
        if spelled(state) != _escaped(state):  # the register is also one bit of an output vector
            lines.append(f"  assign {spelled(state)} = {_escaped(state)};")
        edge = f"{'negedge' if latches[0].trigger == 'fe' else 'posedge'} {spelled(spelling.clock or added[0])}"
        lines.append(f"  always @({edge}) {_escaped(state)} <= {spelled(following)};")
    return encoded([*lines, "endmodule"])


def _ports(names: Sequence[str], ascending: Collection[str], spelling: SignalNames) -> Iterator[_Port]:
    """Each bit is a port, but an ascending bus is one vector, since only its range says which end is the lowest."""
    matches = [_MEMBER.fullmatch(name) for name in names] if ascending else [None] * len(names)
    buses = [match[1] if match and match[1] in ascending else None for match in matches]
    for bus, group in groupby(zip(names, matches, buses, strict=True), key=itemgetter(2)):
        members = {name: int(match[2]) if match else 0 for name, match, _ in group}
        span = range(min(members.values()), max(members.values()) + 1) if bus else range(0)
        if bus and [*members.values()] == [*span] and buses.count(bus) == len(span) and spelling.fresh(bus) == bus:
            bits = {name: f"{_escaped(bus)}[{index}]" for name, index in members.items()}
            yield _Port(_escaped(bus), f"[{span[0]}:{span[-1]}] ", bits)
        else:
            note_mirrored([bus] if bus else [])
            yield from (_Port(_escaped(name), "", {name: _escaped(name)}) for name in members)


def _escaped(name: str) -> str:
    return name if _IDENTIFIER.fullmatch(name) and name not in _RESERVED else f"\\{name} "


def _operand(literal: int, signals: list[str]) -> str:
    return "~" * (literal & 1) + signals[literal >> 1]


def _statement(name: str, op: int, fanins: Sequence[int], signals: list[str]) -> str:
    if not fanins:
        return f"assign {name} = 1'b{op == Op.TRUE:d}"
    if op in (Op.BUF, Op.NOT):
        return f"{'not' if fanins[0] & 1 != (op == Op.NOT) else 'buf'} ({name}, {signals[fanins[0] >> 1]})"
    value = _OPERATORS[op].join([_operand(literal, signals) for literal in fanins])
    return f"assign {name} = ~({value})" if op in (Op.NAND, Op.NOR, Op.XNOR) else f"assign {name} = {value}"
