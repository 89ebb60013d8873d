import re
from functools import partial

import numpy as np
import pytest

from circuits import evaluate
from circuits.synthesis import Workbench, find_abc, for_abc, recipes, walk
from circuits.synthesis.recipes import Recipe
from pausecomp.sources import read
from tests.support.abc import needs_abc, stand_in
from tests.support.circuits import all_inputs

pytestmark = needs_abc


def bench_of(name):
    return Workbench(find_abc(), for_abc(read(name)).circuit)


@pytest.mark.parametrize("size", [3, 6, 8])
@pytest.mark.parametrize("kind", [recipes.shallow_tables, recipes.few_tables])
def test_every_script_runs_and_gives_tables_of_the_size(kind, size):
    bench, rows = bench_of("multiplier:3"), all_inputs(6)
    recipe = kind(bench.circuit, size)
    scripts = [f"read source.aig; {opening}" for opening in recipe.openings] + [recipe.move(n) for n in range(5)]
    with bench.opened(recipe.preparation) as folder:
        assert (folder / "prepared.aig").read_bytes() != (folder / "source.aig").read_bytes()
        results = bench.apply(folder, "source.aig", scripts).values()
    assert len(results) == len(scripts)
    for made in results:
        assert np.diff(made.offsets).max() <= size
        assert np.array_equal(evaluate(made, rows), evaluate(bench.circuit, rows))


def test_the_scripts_after_a_failure_still_run():
    bench = bench_of("adder:3")
    with bench.opened(()) as folder:
        assert list(bench.apply(folder, "source.aig", ["dc2", "nonsense", "dc2"])) == ["0.blif", "2.blif"]


def test_collapsing_gives_up_on_too_many_cubes():
    small, large = bench_of("parity:6"), bench_of("parity:14")
    assert walk(small, recipes.two_levels(small.circuit), 1, lambda made: ((), made.depth)) == [1]
    assert walk(large, recipes.two_levels(large.circuit), 1, lambda made: ((), made.depth)) == []


@pytest.mark.parametrize(
    ("effort", "costs", "tried", "kept"),
    [
        (0, [5], 1, [5]),
        (1, [5, 3, *[4] * 99], 8, [3, 5]),
        (1, range(99, 0, -1), 17, [83, 98, 99]),
        (2, [1] * 99, 14, [1]),
    ],
)
def test_the_search_ends_by_counts_and_keeps_the_best_and_the_first(effort, costs, tried, kept):
    left, seen = iter(costs), []

    def rate(_):
        seen.append(next(left))
        return (seen[-1],), seen[-1]

    assert walk(bench_of("and:3"), Recipe(("strash", "dc2"), stages=(("dc2",),)), effort, rate) == kept
    assert len(seen) == tried


def test_abc_is_found_on_the_path_and_asked_for_its_version(monkeypatch, tmp_path):
    assert re.fullmatch(r"1\.01 of \w{3} \d+ \d{4}", find_abc().version)
    stand_in(monkeypatch, tmp_path, "print('something else')")
    assert (find_abc().program, find_abc().version) == (str(tmp_path / "abc"), "unknown")


@pytest.mark.parametrize(
    "kind", [partial(recipes.shallow_tables, size=4), partial(recipes.few_tables, size=4), recipes.few_gates]
)
def test_the_mild_opening_of_a_large_circuit_runs(kind, monkeypatch):
    monkeypatch.setattr(recipes, "MANY_GATES", 0)
    bench, rows = bench_of("multiplier:3"), all_inputs(6)
    with bench.opened(()) as folder:
        (made,) = bench.apply(folder, "source.aig", kind(bench.circuit).openings[:1]).values()
    assert np.array_equal(evaluate(made, rows), evaluate(bench.circuit, rows))
