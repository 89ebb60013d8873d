"""Compares two circuits. Nothing here imports torch."""

import numpy as np

from circuits import Circuit, evaluate
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.sources.pairing import Pairing, describe_output, pair_ports
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.tools.prover.proof import Proof


def prove_circuits(
    first: Circuit, second: Circuit, labels: tuple[str, str], seconds: float, pair_by: str | None
) -> Proof:
    pairing = pair_ports(first, second, labels, pair_by)
    try:
        witness = find_difference(first, pairing.aligned(second), Deadline(seconds))
    except OutOfTime as late:
        return Proof("undecided", str(late), ports=pairing.how)
    if witness is None:
        return proved(labels, first, pairing)
    row = np.array([witness], dtype=bool)
    ours, theirs = evaluate(first, row)[0], evaluate(second, pairing.for_other(row))[0, pairing.outputs]
    output = np.flatnonzero(ours != theirs)[0]
    return refuted(labels, first, pairing, row[0], output, (int(ours[output]), int(theirs[output])))


def proved(labels: tuple[str, str], source: Circuit, pairing: Pairing) -> Proof:
    reason = f"{labels[0]} equals {labels[1]} on all 2^{source.num_inputs} inputs{pairing.remark}"
    return Proof("proved", reason, ports=pairing.how)


def refuted(
    labels: tuple[str, str], source: Circuit, pairing: Pairing, row: Bits, output: int, values: tuple[int, int | str]
) -> Proof:
    """On one input of the source, an output has these two values."""
    name = describe_output(source, output)
    subject = name if name == source.output_names[output] else f"{name},"
    reason = f"{subject} is {values[0]} in {labels[0]} but {values[1]} in {labels[1]}"
    named = Ports.into(source).named(row)
    return Proof("different", reason + pairing.remark, bit_strings(row[None])[0], pairing.how, named)
