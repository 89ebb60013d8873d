import numpy as np
import pytest

from logic.sampling import edge_words
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from tests.support.compiled import assert_agrees, compiled, example, random_words
from tests.support.programs import random_program

PAPER = ["astar_bstar", "astar_bstar_astar", "anbncn", "dyck1_formula", "hello"]


@pytest.mark.parametrize("name", PAPER)
def test_the_formulas_of_the_paper_reach_far_without_clean_up(name):
    program = example(name)
    single = compiled(program, precision="float32")
    assert compiled(program).max_length >= 2**20
    assert single.max_length >= 256 and single.transformer.depth == program.modal_depth
    assert_agrees(single, program, edge_words(program, single.max_length, 4), "dense")


@pytest.mark.parametrize("precision", ["auto", "float32", "log"])
def test_dyck_on_near_misses_of_length_2_to_the_20(precision):
    """Every prefix is judged. The word climbs to a great height, then stays at the edge, and falls through it late."""
    quarter = 2**18
    word = np.concatenate([[0] * quarter, [1] * quarter, [0, 1] * (quarter - 3), [1, 0, 0, 1, 0, 1]])
    model = compiled(example("dyck1"), precision=precision, max_length=None if precision == "auto" else 2**20)
    (found,) = model.run([word], positions=True)
    assert np.flatnonzero(found).tolist() == list(range(2 * quarter - 1, 4 * quarter - 6, 2))


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_at_the_stated_length(seed):
    program = random_program(100 + seed, depth=2 + seed % 3)
    fixed = {"precision": "log", "rounding": ROUNDINGS[seed % 4], "accumulate": ACCUMULATIONS[seed // 4]}
    for options in (
        {"precision": "float32"},
        {"precision": "float32", "max_length": 600},
        {"max_length": 200, **fixed},
    ):
        model = compiled(program, **options)
        length = min(model.max_length, 5000)
        assert_agrees(model, program, [*random_words(program, 4, length), *edge_words(program, length, 2)])


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_floats(precision):
    program = example("dyck1")
    model = compiled(program, precision=precision, max_length=4)
    for engine in ("sparse", "dense"):
        assert_agrees(model, program, random_words(program, 12, model.max_length), engine)


def test_clean_up_blocks_come_only_when_needed_and_leave_exact_booleans():
    short, long = (compiled(example("dyck1"), precision="float32", max_length=n) for n in (256, 5000))
    assert (short.transformer.depth, long.transformer.depth) == (2, 4)
    assert set(np.unique(long.trace("(()" * 1500, layers=[2, 4]).values)) == {-1, 0, 1}


def test_bits_grow_with_the_logarithm_of_the_length():
    bits = [compiled(example("dyck1"), precision="log", max_length=2**k).info()["bits"] for k in (5, 10, 20)]
    assert bits[1] - bits[0] <= 6 and bits[2] - bits[1] == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "log"}, "needs --max-length"),
        ({"precision": "log", "max_length": 2**70}, "no format"),
        ({"precision": "fixed:2.1"}, r"cannot be exact.*--precision fixed:.*--allow-inexact"),
        ({"precision": "fixed:8.8", "max_length": 1000}, "exact only up to length"),
        ({"precision": "fixed:7.30", "max_length": 1000, "accumulate": "stepwise"}, "exact only up to length 112"),
        ({"precision": "float32", "max_length": 2**24}, "--precision float64"),
        ({"max_length": 10**400}, "smaller --max-length"),
    ],
)
def test_refusals_name_a_remedy(options, message):
    with pytest.raises(InputError, match=message):
        compiled(example("dyck1"), **options)


def test_a_format_that_is_too_small_can_be_watched_failing():
    with pytest.warns(Notice, match="at no length"):
        model = compiled(example("dyck1"), precision="fixed:3.3", allow_inexact=True)
    program = example("dyck1")
    with pytest.warns(Notice, match="may be wrong"), pytest.raises(AssertionError):
        assert_agrees(model, program, np.array([[0, 1] * 50]))


def test_weights_that_the_format_cannot_hold_are_refused():
    with pytest.raises(InexactError):
        compiled('16777217 * #["a"] > 16777216 * #["b"]', precision="float32")
