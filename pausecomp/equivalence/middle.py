"""Compares a source with a circuit that shares little structure with it, by way of the forms that lie between them.

The source is rewritten again, and nothing of that is trusted. It only cuts the proof into easy steps:

    source = two-input gates = tables = target, if the target was made from the source's lookup tables
    source = two-input gates = target, if logic synthesis made the target from those gates
"""

from circuits import Circuit, evaluate
from circuits.rewrite.tables import CutTables
from circuits.rewrite.two_input import TwoInput
from pausecomp.equivalence.cones import equals_cones
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.driver import find_difference
from pausecomp.equivalence.trees import regrouped


def find_difference_by_tables(
    source: Circuit, target: Circuit, tables: CutTables, deadline: Deadline
) -> list[bool] | None:
    """As `find_difference`. The `tables` are a hint: with wrong ones it only takes longer."""
    fine, coarse = tables.graph.circuit, tables.circuit
    witness = find_difference(coarse, target, deadline)
    if witness is None and not equals_cones(coarse, fine, tables.roots, deadline):
        return find_difference(source, target, deadline)
    return _for_source(source, tables.graph, target, witness, deadline)


def find_difference_by_gates(source: Circuit, target: Circuit, fine: TwoInput, deadline: Deadline) -> list[bool] | None:
    """Likewise, with the source in two-input gates as the hint."""
    return _for_source(source, fine, target, find_difference(fine.circuit, target, deadline), deadline)


def _for_source(
    source: Circuit, fine: TwoInput, target: Circuit, witness: list[bool] | None, deadline: Deadline
) -> list[bool] | None:
    """Carries what was found about `fine` and the target over to the source."""
    if witness is not None:
        sure = (evaluate(source, [witness]) != evaluate(target, [witness])).any()
    else:
        sure = find_difference(source, like_its_source(fine), deadline) is None
    return witness if sure else find_difference(source, target, deadline)


def like_its_source(fine: TwoInput) -> Circuit:
    """The same function, in the form that is easiest to compare with the source."""
    return regrouped(fine.circuit, fine.source, fine.literals >> 1)
