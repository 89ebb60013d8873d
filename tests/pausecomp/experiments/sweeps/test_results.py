"""docs/results.md against the rows that are committed with it."""

import importlib.util
import re
import shutil

import pytest

import pausecomp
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
    assert all((ROOT / "docs" / link).is_file() for link in re.findall(r"\]\((.+?)\)", page))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("ac0", ",proved,", ",wrong,"), ("tradeoff", ",fixed:3.2,6,", ",fixed:3.2,7,"), ("or", ",wrong,", ",proved,")],
)
def test_rows_that_say_otherwise_change_or_stop_the_page(results, tmp_path, name, old, new):
    page = results.page()
    shutil.copytree(results.DOCS / "results", tmp_path / "results")
    results.DOCS, path = tmp_path, tmp_path / "results" / f"{name}.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    if name == "or":
        assert results.page() != page
    else:
        with pytest.raises(ValueError, match="the rows do not show"):
            results.page()


def test_committed_rows_are_those_of_this_compiler(results):
    columns = ["tokens", "layers", "width", "precision", "accuracy", "verdict"]
    for saved in [*results.rows("tradeoff", n=32), *results.rows("ac0", n=4), *results.rows("majority", n=8, bits=4)]:
        (row,) = pausecomp.sweep(saved["source"], precision=saved["requested"], jobs=0)
        assert [row[name] for name in columns] == [saved[name] for name in columns]
