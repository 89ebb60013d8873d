"""Write .bench. Unless a true threshold gate remains, it is the classic dialect, with XORs of two inputs."""

import re
from collections.abc import Sequence

from circuits.circuit import Circuit, Latch, Op
from circuits.formats.writers.gates import encoded, gates, prepare
from circuits.formats.writers.spelling import ABC_CONSTANT, NameRules, SignalNames
from pausecomp.basics.errors import InputError

# ABC reads only ASCII here, and tells a port's line by its first five letters.
_RULES = NameRules(re.compile(rf"[^!-~]|[=(),#]|{ABC_CONSTANT}"), reserved_prefixes=("INPUT", "OUTPU"))
_WIDE = frozenset([Op.AND, Op.NAND, Op.OR, Op.NOR, Op.XOR, Op.XNOR])
_KINDS = {op.value: op.name for op in Op} | {Op.BUF: "BUFF", Op.FALSE: "gnd", Op.TRUE: "vdd"}


def write(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    if any(latch.initial for latch in latches):
        raise InputError(f"{circuit.name} has a latch that starts at 1, which .bench cannot say; use .blif, .aig or .v")
    circuit = prepare(circuit, (Op.COVER, Op.XOR, Op.XNOR))
    spelling = SignalNames(circuit, _RULES, latches)
    signals = spelling.signals
    lines = [f"# {spelling.title}"]
    lines += [f"INPUT({name})" for name in spelling.inputs]
    lines += [f"OUTPUT({name})" for name in spelling.outputs]
    lines += [f"{latch.state} = DFF({latch.following})" for latch in spelling.latches]
    inverters: dict[int, str] = {}

    def argument(literal: int) -> str:
        if literal & 1 and literal not in inverters:
            inverters[literal] = spelling.fresh(f"not_{signals[literal >> 1]}")
            lines.append(f"{inverters[literal]} = NOT({signals[literal >> 1]})")
        return inverters[literal] if literal & 1 else signals[literal >> 1]

    def copy(literal: int) -> str:
        return f"{'NOT' if literal & 1 else 'BUFF'}({signals[literal >> 1]})"

    for vertex, op, fanins in gates(circuit):
        if op in _WIDE:
            gate = f"{_KINDS[op]}({', '.join(map(argument, fanins))})"
        elif op == Op.THRESHOLD:
            gate = _threshold(circuit, vertex, fanins, signals)
        elif op in (Op.BUF, Op.NOT):
            gate = copy(fanins[0] ^ (op == Op.NOT))
        else:
            gate = _KINDS[op]
        lines.append(f"{signals[vertex]} = {gate}")
    return encoded(lines + [f"{name} = {copy(literal)}" for name, literal in spelling.aliases])


def _threshold(circuit: Circuit, vertex: int, fanins: Sequence[int], signals: list[str]) -> str:
    at_least, terms = int(circuit.params[vertex]), []
    for literal, weight in zip(fanins, circuit.weights[circuit.wires(vertex)].tolist(), strict=True):
        if literal & 1:  # w·¬x = w − w·x
            at_least, weight = at_least - weight, -weight
        name = signals[literal >> 1]
        terms.append(name if weight == 1 and "*" not in name else f"{weight}*{name}")
    return f"THRESHOLD({', '.join(terms)}) >= {at_least}"
