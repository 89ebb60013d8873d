"""Write AIGER, with a symbol for every port. Variables are numbered as the binary form demands, in both forms."""

import re
from collections.abc import Sequence

import numpy as np

from circuits.circuit import Circuit, Latch, Op
from circuits.formats.netlist import Ints
from circuits.formats.writers.gates import encoded
from circuits.formats.writers.spelling import NameRules, SignalNames
from circuits.rewrite import to_aig

_RULES = NameRules(re.compile(r"^ | $"), repeats_outputs=False)  # ABC refuses two outputs of one name
_GROUPS = 5  # of 7 bits, in a 32-bit number


def write_text(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    ands, ends, counts, symbols = _parts(circuit, latches)
    inputs = range(2, 2 * (circuit.num_inputs - len(latches)) + 2, 2)
    ends[: len(latches)] = (f"{2 * (len(inputs) + k + 1)} {ends[k]}" for k in range(len(latches)))
    rows = map("{} {} {}".format, *ands.T.tolist())
    return encoded([f"aag {counts}", *map(str, inputs), *ends, *rows, *symbols])


def write_binary(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    ands, ends, counts, symbols = _parts(circuit, latches)
    rests = -np.diff(ands).reshape(-1, 1) >> 7 * np.arange(_GROUPS)
    groups = (rests & 127) | 128 * (rests > 127)
    needed = (rests > 0) | (np.arange(_GROUPS) == 0)
    return encoded([f"aig {counts}", *ends]) + groups[needed].astype(np.uint8).tobytes() + encoded(symbols)


def _parts(circuit: Circuit, latches: Sequence[Latch]) -> tuple[Ints, list[str], str, list[str]]:
    """The ANDs as (ANDs, 3) descending literals, the lines of latches and outputs, the counts and the symbols."""
    aig, inputs = to_aig(circuit), circuit.num_inputs
    is_variable = aig.ops != Op.FALSE
    literal_of = 2 * np.cumsum(is_variable) * is_variable
    operands = np.sort((literal_of[aig.fanins >> 1] + (aig.fanins & 1)).reshape(-1, 2))[:, ::-1]
    ands = np.column_stack([literal_of[aig.ops == Op.AND], operands])
    outputs = list(map(str, (literal_of[aig.outputs >> 1] + (aig.outputs & 1)).tolist()))
    spelling = SignalNames(circuit, _RULES, latches)
    shown = len(spelling.outputs)
    following = [f"{literal} {latch.initial}" for literal, latch in zip(outputs[shown:], spelling.latches, strict=True)]
    symbols = [f"i{position} {name}" for position, name in enumerate(spelling.inputs)]
    symbols += [f"l{position} {latch.state}" for position, latch in enumerate(spelling.latches)]
    symbols += [f"o{position} {name}" for position, name in enumerate(spelling.outputs)]
    counts = f"{inputs + len(ands)} {len(spelling.inputs)} {len(latches)} {shown} {len(ands)}"
    return ands, following + outputs[:shown], counts, symbols
