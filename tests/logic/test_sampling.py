import itertools
import re
from collections import Counter

import numpy as np
import pytest

from logic import evaluate, families, parse, spell
from logic.regular import of_expression, program_of
from logic.sampling import edge_words, near_miss, short_words
from logic.sampling.walks import walks_of
from pausecomp.basics.errors import InputError
from tests.support.paths import DATA
from tests.support.programs import random_program, words_up_to

DYCK = families.dyck()
ANBNCN = parse((DATA / "anbncn.crasp").read_text(encoding="utf-8"))


def test_short_words_are_whole_lengths():
    assert [tuple(word) for word in short_words("abc", 120)] == words_up_to(range(3), 3)
    assert len(short_words("abc", 121)) == 121
    assert len(short_words("abc", 0)) == 1
    assert len(short_words("a", 10**6)) == 65


def test_dyck_words_of_a_million_symbols_are_on_the_edge():
    kinds = []
    for word in edge_words(DYCK, 2**20, 4):
        heights = np.cumsum(1 - 2 * word)
        assert 2**20 - 2 <= len(word) <= 2**20
        assert abs(heights[-1]) <= 2 or heights.min() >= -2
        kinds.append(heights[-1] == 0 and heights.min() == 0)
    assert kinds == [True, False, True, False]


def test_the_one_long_word_of_anbncn_is_found():
    words = [spell(word, "abc") for word in edge_words(ANBNCN, 3001, 4)]
    assert words[0] == "a" * 1000 + "b" * 1000 + "c" * 1000
    assert len(set(words)) == 4


@pytest.mark.parametrize(
    "program",
    [
        *(random_program(seed) for seed in range(6)),
        families.blocks(5),
        families.shuffle(3),
        parse('#["a"] = 2 * #["b"] + 4 and mod(7, 3)'),
        parse('#["a"] = 7 * #["b"] + 3 and #["c"] = 0'),
        parse('mod(1000, 900) and "a" and not "b"'),
        parse(f'{10**400} * #["a"] > {10**400} * #["b"]'),
    ],
    ids=lambda program: program.name,
)
def test_both_verdicts_are_found(program):
    words = edge_words(program, 2000, 4, seed=1)
    assert set(evaluate(program, words).tolist()) == {False, True}
    assert all(1750 <= len(word) <= 2000 for word in words)


def test_many_words_are_varied_balanced_and_seeded():
    first, again, other = ([word.tobytes() for word in edge_words(DYCK, 40, 100, seed)] for seed in (3, 3, 4))
    assert first == again != other
    assert len(set(first)) == 100
    assert 45 <= evaluate(DYCK, [np.frombuffer(word, np.int32) for word in first]).sum() <= 55


@pytest.mark.parametrize("text", ["true", "false", '"a"', '#["a"] > 5'])
@pytest.mark.parametrize("length", [0, 1, 3])
def test_there_may_be_few_words(text, length):
    words = edge_words(parse(text, alphabet="a"), length, 5)
    assert 1 <= len(words) == len({len(word) for word in words})
    assert max(map(len, words)) == length


def test_a_negative_length_is_refused():
    with pytest.raises(InputError, match="negative"):
        edge_words(DYCK, -1, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_near_miss_is_found_just_if_there_is_one(seed):
    program = random_program(seed, alphabet="ab")
    for word in map("".join, words_up_to("ab", 4)):
        edits = [word[:i] + new + word[i + 1 :] for i, new in itertools.product(range(len(word)), ["", "a", "b"])]
        flipped = set(itertools.compress(edits, evaluate(program, edits) != evaluate(program, [word])))
        miss = near_miss(program, word, seed)
        assert not flipped if miss is None else spell(miss, "ab").strip("ε") in flipped


def test_walks_are_uniform_over_the_words_of_each_length():
    program = of_expression("[ac]*b[ac]?").as_program()
    for verdict in (True, False):
        walks = walks_of(program, verdict, 3)
        drawn = Counter(spell(word, "abc") for word in walks.draw(np.repeat([2, 3], 3000), np.random.default_rng(0)))
        for length in (2, 3):
            words = map("".join, itertools.product("abc", repeat=length))
            wanted = [word for word in words if bool(re.fullmatch("[ac]*b[ac]?", word)) == verdict]
            found = {word: times for word, times in drawn.items() if len(word) == length}
            assert found == pytest.approx(dict.fromkeys(wanted, 3000 / len(wanted)), rel=0.25)


def test_edge_words_reach_the_words_of_a_finite_regular_language():
    program = program_of(of_expression(r"\d{4}-\d\d|hello"))
    words = edge_words(program, 50, 8)
    assert {len(word) for word, accepted in zip(words, evaluate(program, words), strict=True) if accepted} == {5, 7}
