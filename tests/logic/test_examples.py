"""The programs in data/ and the families, each against a plain definition of its language."""

import itertools
import re

import numpy as np
import pytest

from logic import EOS, evaluate, evaluate_nodes, families, parse
from logic.words import read_word
from pausecomp.basics.errors import InputError
from tests.support.paths import DATA
from tests.support.programs import words_up_to


def matches(pattern):
    return lambda word: re.fullmatch(pattern, word) is not None


def balanced(word, pair="()", depth=99):
    heights = [0, *itertools.accumulate((letter == pair[0]) - (letter == pair[1]) for letter in word)]
    return heights[-1] == 0 and min(heights) >= 0 and max(heights) <= depth


def holds(word, pattern):
    return re.search(".*".join(pattern), word) is not None


LANGUAGES = {
    "ab_star": matches("(ab)*"),
    "anbncn": lambda word: word == "".join(letter * (len(word) // 3) for letter in "abc"),
    "astar_bstar": matches("a*b*"),
    "astar_bstar_astar": matches("a*b*a*"),
    "contains_aa": lambda word: "aa" in word,
    "dyck1": balanced,
    "hello": matches("hello"),
    "no_aaa": lambda word: "aaa" not in word,
    "no_crowd": lambda word: (
        len(word) % 2 == 1
        and not any(letter == "b" and word[:place][-4:].count("b") >= 2 for place, letter in enumerate(word))
    ),
    "twice_as_many": lambda word: word.count("a") == 2 * word[1::2].count("b"),
}


def texts_up_to(alphabet, length):
    return ["".join(word) for word in words_up_to(alphabet, length)]


def assert_recognises(program, language):
    words = texts_up_to(program.alphabet, {2: 10, 3: 7, 4: 6}[len(program.alphabet)])
    expected = [language(word) for word in words]
    assert any(expected)
    assert evaluate(program, words).tolist() == expected


def assert_generates(program, language, length, slack):
    """On each prefix of the language, just those symbols are allowed that leave the word completable."""
    members = {word for word in texts_up_to(program.alphabet, length + slack) if language(word)}
    prefixes = {word[:end] for word in members for end in range(len(word) + 1)}
    for prefix in sorted(prefix for prefix in prefixes if len(prefix) < length):
        codes = read_word(prefix, program.alphabet)[None]
        values = np.array(evaluate_nodes([rule.node for rule in program.next], program.alphabet, codes))[:, 0, -1]
        allowed = {rule.name for rule, value in zip(program.next, values, strict=True) if value}
        assert allowed == {s for s in program.alphabet if prefix + s in prefixes} | (
            {EOS} if prefix in members else set()
        )


def example(name):
    return parse((DATA / name).read_text(encoding="utf-8"), name)


@pytest.mark.parametrize("name", sorted(p.name for p in DATA.iterdir() if p.suffix in (".crasp", ".cr", ".foc")))
def test_examples(name):
    assert_recognises(example(name), LANGUAGES[re.sub(r"(_steps|_formula|_lm)?\.\w+", "", name)])


def test_the_modal_depths_of_the_papers_table():
    names = ["astar_bstar", "astar_bstar_astar", "anbncn", "dyck1_formula", "hello"]
    assert [example(f"{name}.crasp").modal_depth for name in names] == [2, 3, 2, 2, 3]


def test_the_papers_language_model():
    assert_generates(example("dyck1_lm.crasp"), balanced, 6, 6)


@pytest.mark.parametrize("pattern", texts_up_to("ab", 4)[1:])
def test_subsequence(pattern):
    program = families.subsequence(pattern, "ab")
    assert program.modal_depth == len(pattern)
    assert_recognises(program, lambda word: holds(word, pattern))


@pytest.mark.parametrize(
    ("contains", "avoids"),
    [("ab", ""), ("", "aba"), ("ab+ba", "aa"), ("aa", "ab+ca"), ("ab+c", "cb+bb"), ("abc", "ba")],
)
def test_piecewise(contains, avoids):
    def language(word):
        wanted, unwanted = ([holds(word, part) for part in parts.split("+") if part] for parts in (contains, avoids))
        return all(wanted) and not any(unwanted)

    program = families.piecewise(contains, avoids, "abc")
    assert_recognises(program, language)
    assert_generates(program, language, 4, 3)


@pytest.mark.parametrize(
    ("contains", "avoids", "language"),
    [
        ("ab/ba", "ba/ab", lambda word: holds(word, "ab") != holds(word, "ba")),
        ("ab/c", "bb", lambda word: (holds(word, "ab") or "c" in word) and not holds(word, "bb")),
        ("aa/", "/b", lambda word: holds(word, "aa") or "b" not in word),
        ("aab/c", "ab/", lambda word: "c" in word),
        ("a/", "", lambda word: True),
    ],
)
def test_piecewise_unions(contains, avoids, language):
    program = families.piecewise(contains, avoids, "abc")
    assert_recognises(program, language)
    assert_generates(program, language, 4, 3)


@pytest.mark.parametrize("k", [1, 2, 3, 6])
def test_blocks(k):
    assert families.blocks(k).modal_depth == k
    assert_recognises(families.blocks(k), matches("".join(f"{letter}+" for letter in ("ab" * k)[:k])))


@pytest.mark.parametrize("depth", [None, 1, 3])
def test_dyck(depth):
    assert_recognises(families.dyck(depth), lambda word: balanced(word, depth=depth or 99))
    assert_generates(families.dyck(depth), lambda word: balanced(word, depth=depth or 99), 6, 6)


def test_shuffle():
    assert_recognises(families.shuffle(2), lambda word: balanced(word) and balanced(word, "[]"))
    assert_generates(families.shuffle(2), lambda word: balanced(word) and balanced(word, "[]"), 3, 3)
    assert evaluate(families.shuffle(5), ["(1 (5 )1 )5", "(1 )5"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("family", "args", "message"),
    [
        ("subsequence", [""], "at least one symbol"),
        ("subsequence", ["abc", "ab"], "unknown symbol 'c'"),
        ("piecewise", [], "at least one symbol"),
        ("piecewise", ["aab", "ab"], "no word holds"),
        ("piecewise", ["a/b", "c/a/b"], "2 parts and `avoids` has 3"),
        ("blocks", [0], "give 1 or more"),
        ("blocks", [10**30], "--limit cases=N"),
        ("dyck", [-1], "give 1 or more"),
        ("shuffle", [10**9], "--limit cases=N"),
    ],
)
def test_families_refuse(family, args, message):
    with pytest.raises(InputError, match=message):
        families.FAMILIES[family].build(*args)


def test_masked_padding_is_refused_and_not_read_as_symbols():
    with pytest.raises(InputError, match="masked"):
        read_word(np.ma.masked_equal([0, 1, -1], -1), ("a", "b"))
