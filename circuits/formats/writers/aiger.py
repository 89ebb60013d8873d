"""Write AIGER, with a symbol for every port. Variables are numbered as the binary form demands, in both forms."""

import re

import numpy as np

from circuits.circuit import Circuit, Op
from circuits.formats.netlist import Ints
from circuits.formats.writers.gates import encoded
from circuits.formats.writers.spelling import NameRules, SignalNames
from circuits.rewrite import to_aig

_RULES = NameRules(re.compile(r"^ | $"), repeats_outputs=False)  # ABC refuses two outputs of one name
_GROUPS = 5  # of 7 bits, in a 32-bit number


def write_text(circuit: Circuit) -> bytes:
    ands, outputs, counts, symbols = _parts(circuit)
    inputs = range(2, 2 * circuit.num_inputs + 2, 2)
    rows = map("{} {} {}".format, *ands.T.tolist())
    return encoded([f"aag {counts}", *map(str, inputs), *outputs, *rows, *symbols])


def write_binary(circuit: Circuit) -> bytes:
    ands, outputs, counts, symbols = _parts(circuit)
    rests = -np.diff(ands).reshape(-1, 1) >> 7 * np.arange(_GROUPS)
    groups = (rests & 127) | 128 * (rests > 127)
    needed = (rests > 0) | (np.arange(_GROUPS) == 0)
    return encoded([f"aig {counts}", *outputs]) + groups[needed].astype(np.uint8).tobytes() + encoded(symbols)


def _parts(circuit: Circuit) -> tuple[Ints, list[str], str, list[str]]:
    """The ANDs as (ANDs, 3) descending literals, the output lines, the header's counts and the symbol lines."""
    aig, inputs = to_aig(circuit), circuit.num_inputs
    is_variable = aig.ops != Op.FALSE
    literal_of = 2 * np.cumsum(is_variable) * is_variable
    operands = np.sort((literal_of[aig.fanins >> 1] + (aig.fanins & 1)).reshape(-1, 2))[:, ::-1]
    ands = np.column_stack([literal_of[aig.ops == Op.AND], operands])
    outputs = list(map(str, (literal_of[aig.outputs >> 1] + (aig.outputs & 1)).tolist()))
    spelling = SignalNames(circuit, _RULES)
    symbols = [f"i{position} {name}" for position, name in enumerate(spelling.signals[:inputs])]
    symbols += [f"o{position} {name}" for position, name in enumerate(spelling.outputs)]
    return ands, outputs, f"{inputs + len(ands)} {inputs} 0 {len(outputs)} {len(ands)}", symbols
