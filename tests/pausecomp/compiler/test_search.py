"""The search against a brute-force grid of options."""

import operator
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pausecomp
from pausecomp.basics.costs import COSTS, unbeaten
from pausecomp.basics.errors import InexactError
from pausecomp.basics.options import LOWERINGS, Options
from pausecomp.compiler.search import search
from pausecomp.lowering.circuit import Planner
from pausecomp.lowering.circuit.design import Design

pytestmark = pytest.mark.usefixtures("as_written")

STRUCTURES = [
    *product(["wires"], [None, 3], LOWERINGS, [2, 3, 4, 9]),
    *product(["gates", "chain"], [2, 3], [None], [2, 3, 4, 5, 12]),
    *product(["wide"], [None], LOWERINGS, [None]),
    *product(["wide"], range(2, 9), [None], [None]),
]
FORMATS = [f"fixed:{whole}.{fraction}" for whole in range(1, 8) for fraction in range(min(5, 9 - whole))]


def matches(ours, theirs):
    return all(map(operator.le, ours, theirs))


@pytest.mark.parametrize(("source", "modes"), [("majority:7", {}), ("or:5", {"accumulate": "exact"})])
def test_nothing_on_a_grid_is_cheaper_in_any_way(source, modes):
    planner, grid = Planner(pausecomp.read(source)), set()
    for (layout, lut, lowering, radix), precision in product(STRUCTURES, FORMATS):
        options = Options(layout=layout, lut=lut, lowering=lowering, radix=radix, precision=precision, **modes)
        with suppress(InexactError):
            grid.add(operator.itemgetter(*COSTS)(planner.plan(options).sizes))
    found = [tuple(one.costs.values()) for one in search(planner, [Options(**modes)]).candidates]
    assert len(grid) > 100
    assert [point for point in grid if not any(matches(ours, point) for ours in found)] == []


def test_candidates_are_sized_without_tensors_and_have_those_sizes(monkeypatch):
    def designs(kind):
        return [kind, *(design for sub in kind.__subclasses__() for design in designs(sub))]

    with monkeypatch.context() as patch:
        for design in designs(Design):
            patch.setattr(design, "transformer", None)
        found = search(Planner(pausecomp.read("popcount:4")), [Options(lut=3, lowering="fit")])
    assert {one.options.layout for one in found.candidates} == {"wires", "gates", "chain", "wide"}
    for one in found.candidates:
        facts = pausecomp.compile("popcount:4", **one.options.keywords).info()
        assert (facts["exact"], {cost: facts[cost] for cost in COSTS}) == (True, one.costs)


def test_models_over_a_size_limit_are_remarked_on():
    planner = Planner(pausecomp.read("adder:4"))
    with pausecomp.size_limits(numbers=3000):
        found = search(planner, [Options(lut=2)])
        with pytest.raises(ValueError, match="--limit numbers"):
            search(planner, [Options(lut=2, layout="wide")])
    assert "--limit numbers" in found.remark
    assert "wide" not in {one.options.layout for one in found.candidates}


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3)))
def test_unbeaten_points(points):
    best = {point for point in points if not any(other != point and matches(other, point) for other in points)}
    assert unbeaten(points) == sorted(map(points.index, best))
