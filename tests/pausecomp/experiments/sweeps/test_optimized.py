"""Frontiers and sweeps with logic synthesis."""

import json
import pickle

import pytest

import pausecomp
from circuits.synthesis import Workbench, find_abc
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import Notice
from pausecomp.experiments.sweeps import executors, measure
from tests.support.sweeps import cells_of

SOURCE, NARROW = "adder:6", {"layout": "gates", "lut": 4, "radix": 2, "precision": "constant"}
needs_abc = pytest.mark.skipif(find_abc() is None, reason="berkeley-abc is not on PATH")


@needs_abc
def test_a_frontier_names_abc_and_its_workers_do_without_it(monkeypatch):
    def elsewhere(cells):
        with monkeypatch.context() as patch:
            patch.delattr(Workbench, "apply")
            rows = [measure.measure(pickle.loads(pickle.dumps(cell))) for cell in cells]
        yield from rows

    monkeypatch.setattr(executors, "choose", lambda *_: elsewhere)
    (written,) = pausecomp.frontier(SOURCE, optimize="none", **NARROW)
    rows = pausecomp.frontier(SOURCE, **NARROW)
    assert (written["optimize"], written["abc"]) == (None, None)
    assert min(row["pause_tokens"] for row in rows) < written["pause_tokens"]
    for row in rows:
        assert (row["verdict"], row["abc"]) == ("proved", row["optimize"] and find_abc().version)
        model = pausecomp.compile(SOURCE, **row["options"])
        assert all(model.info()[cost] == row[cost] for cost in COSTS) and pausecomp.prove(SOURCE, model)


@needs_abc
def test_without_abc_a_frontier_says_so_and_spares_a_better_table(tmp_path, monkeypatch):
    path = tmp_path / "rows.json"
    rows = pausecomp.frontier(SOURCE, path, jobs=0, **NARROW)
    monkeypatch.setattr("pausecomp.compiler.search.find_abc", lambda: None)
    with pytest.warns(Notice, match="ABC is missing"):
        assert [row["optimize"] for row in pausecomp.frontier(SOURCE, jobs=0, **NARROW)] == [None]
        with pytest.raises(ValueError, match="--overwrite"):
            pausecomp.frontier(SOURCE, path, jobs=0, **NARROW)
    assert json.loads(path.read_text()) == rows


@needs_abc
def test_optimize_is_an_axis_of_a_sweep():
    plain, small = pausecomp.sweep(SOURCE, optimize="none,size", effort=0, jobs=0, **NARROW)
    found = [(row["optimize"], row["abc"], row["verdict"]) for row in (plain, small)]
    assert found == [(None, None, "proved"), ("size", find_abc().version, "proved")]
    assert small["pause_tokens"] < plain["pause_tokens"]


def test_goals_multiply_only_where_they_differ():
    cells = cells_of("or:4", "dyck", optimize="none,depth,size", layout="gates,chain")
    found = [f"{cell.options.layout} {cell.options.optimize}" for cell in cells]
    assert found == ["gates None", "gates depth", "gates size", "chain None", "chain size", "None None"]
