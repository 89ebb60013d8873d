import itertools

import pytest

import pausecomp
from logic import evaluate, format_program, parse
from pausecomp.basics.errors import InputError
from tests.support.paths import DATA, shared, vectors

WORDS = ["".join(word) for length in range(8) for word in itertools.product("ab", repeat=length)]


@pytest.mark.parametrize("path", shared("cases/windows.crasp"))
def test_the_labelled_example(path):
    words, labels = zip(*vectors(path), strict=True)
    assert pausecomp.evaluate(path, words)[:, 0].tolist() == [label == "1" for label in labels]


@pytest.mark.parametrize(
    ("rules", "holds"),
    [
        ("Out = #a = #b", lambda w: w.count("a") == w.count("b")),
        ("Out = % 3 = 0", lambda w: len(w) % 3 == 1),
        ("Out = % 3 = 3", lambda w: False),
        ("Out = #<(2) a = 1", lambda w: w[-3:-2] == "a"),
        ("Out = #<(1) !a = 1", lambda w: w[-2:-1] == "b"),
        ("Out = 2 <= #<(2,4) a", lambda w: w[-5:-2].count("a") >= 2),
        ("Out = !a & b | a & #b < 1", lambda w: w[-1] == "b" or "b" not in w),
        ("Out = (a ? #a : #b - 1) - 1 + 2 = 3", lambda w: w.count(w[-1]) - (w[-1] == "b") == 2),
        ("Out = max(#a, #b) <= min(#a, #b) + 1", lambda w: abs(w.count("a") - w.count("b")) <= 1),
        ("Even = A = B A = #a B = #(b & % 2 = 0) Last = 3", lambda w: w.count("a") == w[::2].count("b")),
        ("Out\n=\nA /* = b\n*/ =\n2\nLater = !Out A = #a", lambda w: w.count("a") == 2),
    ],
)
def test_meaning(rules, holds):
    program = parse(f"/* a title */ ALPHABET: a b {rules}", "p.crasp")
    expected = [bool(word) and holds(word) for word in WORDS]
    assert evaluate(program, WORDS).tolist() == expected
    assert evaluate(parse(format_program(program), "p.crasp"), WORDS).tolist() == expected


@pytest.mark.parametrize("name", ["p.crasp", "p.cr", "p.txt"])
def test_the_first_word_decides_however_the_file_was_saved(tmp_path, name):
    text = (DATA / "no_crowd.crasp").read_text(encoding="utf-8")
    (tmp_path / name).write_text(text.replace("ALPHABET", "Alphabet"), encoding="utf-16", newline="\r\n")
    assert pausecomp.read(tmp_path / name).accept is pausecomp.read(DATA / "no_crowd.crasp").accept


@pytest.mark.parametrize("text", ['ALPHABET: a b\nX := "a" // Y = b', 'ALPHABET: a b\n"a"', "ALPHABET: a b\nQ_a"])
def test_our_own_language_may_shout_too(text):
    assert evaluate(parse(text, "p.crasp"), ["ba", "ab"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("A = B\nB = !A", "depends on itself"),
        ("A = a\nA = b", ":3: `A` is defined twice"),
        ("Out = #a", "it is a count"),
        ("out = a", "upper case"),
        ("Out = c", "unknown symbol 'c'"),
        ("Out = Neer = 1 Near = #a", "did you mean `Near`"),
        ("Out = #<(0,2) a = 1", "1 <= a <= b"),
        ("Out = #<(1,999999999) a = 1", "--limit cases"),
        ("Out = % 0 = 0", "period"),
        ("Out = % a", "two integers"),
        ("Out = a /* b", "not closed"),
        ("Out = a &", "ends too soon"),
    ],
)
def test_mistakes(rules, message):
    with pytest.raises(InputError, match=message):
        parse(f"ALPHABET: a b\n{rules}", "p.crasp")
