"""Write one flat Verilog module of 1-bit ports. A name that is no plain identifier, such as `a[3]`, is escaped."""

import re
from collections.abc import Sequence

from circuits.circuit import Circuit, Latch, Op
from circuits.formats.verilog.tokens import KEYWORDS
from circuits.formats.writers.gates import encoded, gates, prepare
from circuits.formats.writers.spelling import NameRules, SignalNames

# An escaped name may hold any printable ASCII, but preprocessors still see macros, strings and comments in it.
_RULES = NameRules(re.compile(r'[^!-~]|[`"]|/(?=[/*])'), repeats_outputs=False, passes_inputs=False)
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


def write(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    circuit = prepare(circuit, (Op.THRESHOLD, Op.COVER))
    spelling = SignalNames(circuit, _RULES, latches)
    signals, outputs = list(map(_escaped, spelling.signals)), list(map(_escaped, spelling.outputs))
    added = [spelling.fresh("clk")] if latches and not spelling.clock else []
    inputs, declared = list(map(_escaped, added + spelling.inputs)), set(outputs)
    lines = [f"module {_escaped(spelling.title)} (", ",\n".join(f"  {port}" for port in inputs + outputs), ");"]
    lines += [f"  input {name};" for name in inputs] + [f"  output {name};" for name in outputs]
    lines += [f"  reg {_escaped(latch.state)} = 1'b{latch.initial};" for latch in spelling.latches]
    aliases = [_escaped(name) for name, _ in spelling.aliases]
    lines += [f"  wire {name};" for name in signals[circuit.num_inputs :] + aliases if name not in declared]
    lines += [f"  {_statement(signals[vertex], op, fanins, signals)};" for vertex, op, fanins in gates(circuit)]
    lines += [f"  assign {_escaped(name)} = {_operand(literal, signals)};" for name, literal in spelling.aliases]
    for state, following, _ in spelling.latches:
        edge = f"{'negedge' if latches[0].trigger == 'fe' else 'posedge'} {_escaped(spelling.clock or added[0])}"
        lines.append(f"  always @({edge}) {_escaped(state)} <= {_escaped(following)};")
    return encoded([*lines, "endmodule"])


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
