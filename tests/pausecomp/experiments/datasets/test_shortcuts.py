"""No single condition gives the label away. The conditions are written again here, on the text of the words."""

import re
from collections import Counter

import numpy as np
import pytest

import pausecomp
from tests.support import cli
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
ADDITION = """
ordered := #["a" and #["b" or "c"] > 0] = 0 and #["b" and #["c"] > 0] = 0
ordered and #["a"] + #["b"] = #["c"]
"""


def words_of(data):
    return ["".join(data["alphabet"][row[row >= 0]]) for row in data["inputs"]]


def never_closes_too_many(word):
    return np.cumsum([1 if symbol == "(" else -1 for symbol in word]).min() >= 0


def two_ls_follow_he(word):
    after_one_h = np.cumsum([symbol == "h" for symbol in word]) == 1
    after_one_e = np.cumsum([symbol == "e" for symbol in word] * after_one_h) == 1
    return ([symbol == "l" for symbol in word] * after_one_e).sum() == 2


@pytest.mark.parametrize(
    ("source", "lengths", "conditions"),
    [
        ("dyck", "101..104", [never_closes_too_many, lambda w: w.count("(") == w.count(")")]),
        (
            pausecomp.parse(ADDITION),
            "60..62",
            [lambda w: list(w) == sorted(w), lambda w: 2 * w.count("c") == len(w)],
        ),
        (
            DATA / "anbncn.crasp",
            [30, 33],
            [
                lambda w: not re.search("c.*b", w),
                lambda w: not re.search("[bc].*a", w),
                lambda w: w.count("a") == w.count("b") == w.count("c"),
            ],
        ),
        (DATA / "hello.crasp", [5], [lambda w: w[-1] == "o", two_ls_follow_he]),
    ],
    ids=["dyck", "addition", "anbncn", "hello"],
)
def test_each_condition_is_often_the_only_one_that_fails(source, lengths, conditions):
    data = pausecomp.dataset(source, lengths=lengths, samples=200, replace=True)
    holds = np.array([[condition(word) for condition in conditions] for word in words_of(data)])
    labels = data["labels"][:, 0] == 1
    assert (holds.all(1) == labels).all() and labels.sum() == 100
    assert (holds == labels[:, None]).mean(0).max() <= 0.8
    alone = (~holds[(~holds).sum(1) == 1]).sum(0)
    assert alone.min() >= 50 / len(conditions)
    assert data["line_scores"].max() <= 0.8


def test_the_summary_gives_the_score_of_the_best_line(tmp_path):
    result = cli.pausecomp("dataset --lengths 6 --samples 64 --uniform -o", tmp_path / "d.npz", DATA / "dyck1.crasp")
    # Of the 59 rejected words of length 6, 15 have equal counts and 15 never close too many.
    assert result.out.splitlines()[1] == f"the best single line scores {(1 + 44 / 59) / 2:.1%}: matched"


@pytest.mark.parametrize(
    ("source", "options", "positives"),
    [
        ("and:20", {}, 30),
        ("regex:(ab)*", {"lengths": "1..12"}, 30),
        ("regex:(aa)*", {"lengths": "1..4"}, None),
        ("adder:1", {}, None),
        ("or:2", {"uniform": True}, None),
        ("dyck", {"uniform": True, "lengths": "1..2"}, None),
    ],
)
def test_with_replacement_there_are_always_enough_rows_and_parts_share_none(source, options, positives):
    data = pausecomp.dataset(source, samples=60, replace=True, split="1,1", **options)
    inputs = words_of(data) if "alphabet" in data else data["inputs"]
    assert len(inputs) == 60 and positives in (None, data["labels"].sum())
    assert (pausecomp.evaluate(source, inputs) == data["labels"]).all()
    parts = Counter(row for row, _ in set(zip(map(bytes, data["inputs"]), data["split"], strict=True)))
    assert set(parts.values()) == {1}


def test_a_language_that_counting_cannot_define_has_a_data_set():
    data = pausecomp.dataset("regex:(a|ba*b)*", lengths="30..32", samples=60, hints=True)
    assert data["labels"][:, 0].tolist() == [word.count("b") % 2 == 0 for word in words_of(data)]
    assert data["labels"].sum() == 30


@pytest.mark.parametrize("text", ["(ab)*", "(ab|aabb)*"])
def test_the_counts_of_the_symbols_do_not_give_away_a_language_with_one_condition_or_none(text):
    data = pausecomp.dataset(f"regex:{text}", lengths="100..104", samples=240, replace=True)
    equal_counts = np.array([word.count("a") == word.count("b") for word in words_of(data)])
    assert (equal_counts == data["labels"][:, 0]).mean() <= 0.8
    assert data["near_miss"].sum() == 60
