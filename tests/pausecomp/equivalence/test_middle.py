from dataclasses import replace

import numpy as np
import pytest

from circuits import evaluate
from circuits.rewrite import to_tables
from pausecomp.basics.limits import watched
from pausecomp.equivalence import driver, middle
from pausecomp.equivalence.cones import equals_cones
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.trees import regrouped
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


def test_regrouping_keeps_the_function_whatever_it_is_told():
    for seed in range(100):
        source = random_circuit(seed, inputs=6, gates=8)
        graph = to_tables(source, 3 + seed % 2, keep_all=seed % 5 == 0).graph
        for nodes in graph.literals >> 1, np.random.default_rng(seed).integers(len(graph.ops), size=len(source.ops)):
            assert same(regrouped(graph.circuit, source, nodes), source), seed


@pytest.mark.parametrize("keep_all", [False, True])
def test_hashing_alone_takes_wide_covers_to_their_tables(keep_all, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    cubes = ["".join([*rng.choice(list("01-"), 20), " ", *rng.choice(list("01"), 3)]) for _ in range(40)]
    (tmp_path / "wide.pla").write_text("\n".join([".i 20", ".o 3", *cubes, ".e"]))
    tables = to_tables(source := read(tmp_path / "wide.pla"), 4, keep_all=keep_all)
    monkeypatch.setattr(driver, "match", lambda *_: pytest.fail("an output was left"))
    assert middle.find_difference_by_tables(source, tables.circuit, tables, Deadline(60)) is None


def test_a_time_limit_stops_the_mapping():
    with watched(Deadline(0).check), pytest.raises(OutOfTime):
        to_tables(read("and:2"), 4)


@pytest.mark.parametrize(("name", "size"), [("majority:301", 4), ("parity:256", 6), ("popcount:23", 3), ("sum:6", 8)])
def test_wide_gates_reach_their_tables_without_a_sweep(monkeypatch, name, size):
    monkeypatch.setattr(driver, "sweep", lambda *_: pytest.fail("an output was left"))
    source = read(name)
    tables = to_tables(source, size)
    assert middle.find_difference_by_tables(source, tables.circuit, tables, Deadline(60)) is None
