"""Compares two circuits. Nothing here imports torch."""

import numpy as np

from circuits import Circuit, evaluate
from pausecomp.sources.pairing import pair_ports
from pausecomp.sources.ports import bit_strings
from pausecomp.tools.prover.deadline import Deadline, OutOfTime
from pausecomp.tools.prover.equivalence import find_difference
from pausecomp.tools.prover.proof import Proof


def prove_circuits(first: Circuit, second: Circuit, labels: tuple[str, str], seconds: float) -> Proof:
    pairing = pair_ports(first, second, labels)
    try:
        witness = find_difference(first, pairing.aligned(second), Deadline(seconds))
    except OutOfTime as late:
        return Proof("undecided", str(late), ports=pairing.how)
    if witness is None:
        return Proof(
            "proved", f"{labels[0]} equals {labels[1]} on {all_inputs(first)}{pairing.remark}", ports=pairing.how
        )
    row = np.array([witness], dtype=bool)
    ours, theirs = evaluate(first, row)[0], evaluate(second, pairing.for_other(row))[0, pairing.outputs]
    output = np.flatnonzero(ours != theirs)[0]
    reason = (
        f"{first.output_names[output]} is {int(ours[output])} in {labels[0]} but {int(theirs[output])} in {labels[1]}"
    )
    return Proof("different", reason + pairing.remark, bit_strings(row)[0], pairing.how)


def all_inputs(circuit: Circuit) -> str:
    return f"all 2^{circuit.num_inputs} inputs"
