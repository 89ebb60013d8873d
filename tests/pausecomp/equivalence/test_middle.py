from dataclasses import replace

import numpy as np
import pytest

from circuits import evaluate
from circuits.rewrite import to_tables
from pausecomp.basics.limits import watched
from pausecomp.equivalence import driver, middle
from pausecomp.equivalence.cones import equals_cones
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.sources import read
from tests.support.circuits import all_inputs, random_circuit
from tests.support.pairs import mutated

ROWS = all_inputs(6)


def same(first, second):
    return np.array_equal(evaluate(first, ROWS), evaluate(second, ROWS))


def test_cones_accept_a_mapping_and_no_change_that_matters():
    altered = 0
    for seed in range(150):
        tables = to_tables(random_circuit(seed, inputs=6, gates=8), 2 + seed % 7, keep_all=seed % 5 == 0)
        coarse, fine, roots = tables.circuit, tables.graph.circuit, tables.roots.copy()
        assert equals_cones(coarse, fine, roots, Deadline(60))
        match seed % 4:
            case 0:
                coarse = mutated(coarse, seed)
            case 1:
                fine = mutated(fine, seed)
            case 2:
                coarse = replace(coarse, outputs=coarse.outputs ^ 1)
            case 3:  # the last table, and the claim about it, are changed together
                roots[-1] ^= 1
                coarse = replace(coarse, outputs=coarse.outputs ^ (coarse.outputs >> 1 == len(roots) - 1))
        altered += not same(coarse, fine)
        assert same(coarse, fine) or not equals_cones(coarse, fine, roots, Deadline(60)), seed
    assert altered > 60


@pytest.mark.parametrize("fault", ["gates", "tables", "target"])
def test_a_wrong_mapping_changes_no_verdict(fault):
    """The lowering and the prover map alike, so with a fault in the mapping the model equals the wrong tables."""
    verdicts = []
    for seed in range(40):
        source = random_circuit(seed, inputs=6, gates=8)
        tables = to_tables(source if fault == "tables" else mutated(source, seed), 4)
        if fault == "tables":
            vars(tables)["circuit"] = mutated(tables.circuit, seed)
        target = source if fault == "target" else tables.circuit
        witness = middle.find_difference_by_tables(source, target, tables, Deadline(60))
        assert (witness is None) == same(source, target), seed
        assert witness is None or (evaluate(source, [witness]) != evaluate(target, [witness])).any()
        verdicts.append(witness is None)
    assert any(verdicts) and (fault == "target" or verdicts.count(False) > 5)


def test_a_time_limit_stops_the_mapping():
    with watched(Deadline(0).check), pytest.raises(OutOfTime):
        to_tables(read("and:2"), 4)


@pytest.mark.parametrize(("name", "size"), [("majority:301", 4), ("parity:256", 6), ("popcount:23", 3), ("sum:6", 8)])
def test_wide_gates_reach_their_tables_without_a_sweep(monkeypatch, name, size):
    monkeypatch.setattr(driver, "sweep", lambda *_: pytest.fail("an output was left"))
    source = read(name)
    tables = to_tables(source, size)
    assert middle.find_difference_by_tables(source, tables.circuit, tables, Deadline(60)) is None
