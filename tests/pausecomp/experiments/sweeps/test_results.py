"""docs/results.md against the rows that are committed with it."""

import importlib.util
import shutil

import pytest

import pausecomp
from pausecomp.basics.costs import COSTS
from pausecomp.basics.options import Options
from pausecomp.lowering.circuit import Planner
from tests.support.paths import ROOT


@pytest.fixture
def results():
    spec = importlib.util.spec_from_file_location("results", ROOT / "bench" / "results.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_page_follows_from_its_rows(results):
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert page == results.page()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("layouts", ",proved,", ",wrong,"),
        ("tradeoff", ",fixed:3.2,6,", ",fixed:3.2,7,"),
        ("arithmetics", ",tested,", ",proved,"),
    ],
)
def test_rows_that_say_otherwise_stop_the_page(results, tmp_path, name, old, new):
    shutil.copytree(results.DOCS / "results", tmp_path / "results")
    results.DOCS, path = tmp_path, tmp_path / "results" / f"{name}.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match="the rows do not show"):
        results.page()


def test_committed_rows_are_those_of_this_compiler(results):
    """Only rows that owe nothing to ABC, whose version may differ here."""
    planner = Planner(pausecomp.read(results.CIRCUIT))
    for saved in results.rows("layouts", optimize=None):
        if (saved["lut"] or 0) <= 4:
            options = Options(**{name: saved[name] for name in ("layout", "lut", "radix", "lowering", "precision")})
            sizes = planner.plan(options).sizes
            assert [sizes[cost] for cost in COSTS] == [saved[cost] for cost in COSTS]
    columns = [*COSTS, "precision", "max_length"]
    small = [*results.rows("parity", n=8), *results.rows("hard", n=4, optimize=None)]
    for saved in [*small, *results.rows("arithmetics")]:
        bounded = (saved["kind"], saved["requested"]) == ("program", "log")
        options = {"layout": saved["layout"], "max_length": saved["n"] if bounded else None}
        facts = pausecomp.compile(saved["source"], precision=saved["requested"], **options).info()
        assert [facts.get(name) for name in columns] == [saved[name] for name in columns]
