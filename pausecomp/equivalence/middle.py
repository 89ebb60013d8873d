"""Compares a source with a circuit that was made from its lookup tables, which share little structure with it.

The source is mapped again, and nothing of that is trusted. It gives two circuits that cut the proof into easy steps:

    source = two-input gates = tables = target
"""

from circuits import Circuit, evaluate
from circuits.rewrite.tables import CutTables
from pausecomp.equivalence.cones import equals_cones
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.driver import find_difference


def find_difference_by_tables(
    source: Circuit, target: Circuit, tables: CutTables, deadline: Deadline
) -> list[bool] | None:
    """As `find_difference`. The `tables` are a hint: with wrong ones it only takes longer."""
    fine, coarse = tables.graph.circuit, tables.circuit
    witness = find_difference(coarse, target, deadline)
    if witness is not None:
        sure = (evaluate(source, [witness]) != evaluate(target, [witness])).any()
    else:
        sure = equals_cones(coarse, fine, tables.roots, deadline) and find_difference(source, fine, deadline) is None
    return witness if sure else find_difference(source, target, deadline)
