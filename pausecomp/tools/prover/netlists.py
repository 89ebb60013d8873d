"""Compares two circuits. Nothing here imports torch."""

from dataclasses import replace

import numpy as np

from circuits import Circuit, evaluate
from circuits.sequential import describe_edge, suffixed
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.sources.pairing import Pairing, describe_output, pair_ports
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.tools.prover.proof import Proof


def prove_circuits(
    first: Circuit, second: Circuit, labels: tuple[str, str], seconds: float, pair_by: str | None
) -> Proof:
    first, second, pairing = _with_clocks(first, second, pair_ports(first, second, labels, pair_by))
    if _count_other_cycles(first, second, pair_by):
        edges = describe_edge(*first.edge), describe_edge(*second.edge)
        reason = f"the state changes on {edges[0]} in {labels[0]} but on {edges[1]} in {labels[1]}"
        return Proof("different", reason, ports=pairing.how)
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


def _count_other_cycles(first: Circuit, second: Circuit, pair_by: str | None) -> bool:
    """Whether two unrolled designs act on opposite edges, or the clock of one is a data input of the other."""
    (ours, our_trigger), (theirs, their_trigger) = first.edge, second.edge
    is_data = suffixed(ours, "_0") in second.input_names and suffixed(theirs, "_0") in first.input_names
    return bool(ours and theirs) and (our_trigger != their_trigger or (is_data and pair_by != "order"))


def _with_clocks(first: Circuit, second: Circuit, pairing: Pairing) -> tuple[Circuit, Circuit, Pairing]:
    """Two cores are equal only if their latches also act at the same times. So where both sides name a latch's clock,
    that becomes an output too, negated if it is the falling edge that counts.
    """
    if not (count := min(len(first.latches), len(second.latches))):
        return first, second, pairing
    ours, theirs, pairs = _clocks(first), _clocks(second), dict[tuple[int, int], str]()
    partners = (pairing.outputs[-count:] - len(second.outputs)).tolist()
    for state, clock, partner in zip(first.input_names[-count:], ours, partners, strict=True):
        if clock is not None and (other := theirs[partner]) is not None:
            pairs.setdefault((clock, other), f"the clock of {state}")
    first, second = (
        replace(
            side,
            outputs=np.array([*(pair[number] for pair in pairs), *side.outputs], dtype=np.int32),
            output_names=(*pairs.values(), *side.output_names),
        )
        for number, side in enumerate((first, second))
    )
    return first, second, replace(pairing, outputs=np.append(np.arange(len(pairs)), len(pairs) + pairing.outputs))


def _clocks(circuit: Circuit) -> list[int | None]:
    literals = {name: 2 * vertex for vertex, name in enumerate(circuit.names) if name}
    return [
        literals[latch.clock] + (latch.trigger in ("fe", "al")) if latch.clock in literals else None
        for latch in circuit.latches
    ]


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
