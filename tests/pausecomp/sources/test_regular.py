"""Regular expressions as sources: compiled, proved, compared with, and written as clocked circuits."""

import pickle
import random
import re
import warnings

import numpy as np
import pytest

import pausecomp
from logic.sampling import edge_words
from pausecomp.basics.errors import InputError, NotDefinable, Notice
from tests.support import cli
from tests.support.paths import DATA
from tests.support.programs import random_expression, words_up_to


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
def test_random_expressions_are_proved_in_constant_precision_and_against_their_automata():
    rng, proved = random.Random(1), 0
    while proved < 8:
        text = random_expression(rng, 3)
        try:
            program = pausecomp.from_regex(text, "a b c")
        except NotDefinable:
            continue
        assert pausecomp.prove(program), text
        assert pausecomp.prove(program, against=f"regex:{text}"), text
        proved += 1


@pytest.mark.parametrize(("text", "file"), [("a*b*", "astar_bstar.crasp"), ("a*b*a*", "astar_bstar_astar.crasp")])
@pytest.mark.parametrize("precision", ["float64", "constant"])
def test_no_more_layers_than_the_papers_formula(text, file, precision):
    ours, papers = (pausecomp.compile(source, precision=precision) for source in (f"regex:{text}", DATA / file))
    assert ours.info()["layers"] <= papers.info()["layers"]


def test_a_note_says_when_the_last_symbol_is_needed():
    with pytest.warns(Notice, match="last symbol"):
        pausecomp.from_regex("[ab]*b")
    with warnings.catch_warnings(action="error"):
        pausecomp.from_regex("a*b")


@pytest.mark.parametrize("up_to", [None, 9])
def test_comparing_with_languages_that_counting_cannot_define(up_to):
    even = pausecomp.parse("alphabet: b a\nmod(2, 0)")
    assert pausecomp.prove(even, against="(..)*", up_to=up_to)
    assert pausecomp.prove("regex:(..)*", against=even, up_to=up_to)
    assert pausecomp.prove("regex:(ab)*a", against="a(ba)*", up_to=up_to)
    assert pausecomp.prove(even, against="(..)*|ab{7}a", up_to=up_to).counterexample == "abbbbbbba"


def test_a_difference_beyond_the_short_words_and_in_a_symbol_that_the_program_does_not_test():
    program = pausecomp.parse('alphabet: a b c\n#["a"] = 0')
    assert pausecomp.prove(program, against="[bc]*|c{30}a").counterexample == "c" * 30 + "a"


def test_a_mistyped_path_or_family_is_not_taken_for_an_expression():
    for against in ("dyk", "data/*.crasp"):
        with pytest.raises(InputError, match=r"(?i)no such file"):
            pausecomp.prove("dyck", against=against)


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("ending", ["blif", "bench", "aag", "aig", "v"])
@pytest.mark.parametrize("text", ["(a|b(a|c)*b)*c?", "[abc]*"])
def test_clocked_circuits_accept_each_beginning_as_re_does(text, ending, tmp_path):
    path = tmp_path / f"automaton.{ending}"
    assert cli.pausecomp("convert --regex", text, "-o", path).status == 0
    codes = np.array([word for word in words_up_to(range(4), 4) if len(word) == 4])  # 3 stands for c too
    bits = (codes[:, :, None] >> np.arange(2) & 1).reshape(len(codes), -1)
    words = ["".join("abcc"[code] for code in word) for word in codes]
    expected = [[bool(re.fullmatch(text, word[:end])) for end in range(1, 5)] for word in words]
    assert pausecomp.evaluate(path, bits, cycles=4).tolist() == expected


def test_tools_that_need_no_program_take_every_language():
    assert pausecomp.evaluate("regex:(aa)*", ["", "a", "aa"]).ravel().tolist() == [True, False, True]
    unrolled = pausecomp.parse(pausecomp.convert("regex:(a|ba*b)*", length=3))
    assert pausecomp.evaluate(unrolled, ["000", "010", "101"]).ravel().tolist() == [True, False, True]
    parity = pausecomp.from_dfa({(q, s): q ^ int(s) for q in (0, 1) for s in "01"}, 0, [1], clocked=True)
    assert pausecomp.evaluate(parity, ["1101"], cycles=4).tolist() == [[True, False, False, True]]


@pytest.mark.parametrize(
    "command",
    [
        "info",
        "run aab",
        "check",
        "compile -o {}/m.safetensors",
        "explain aab -o {}/p.html",
        "dataset -o {}/d.npz --samples 8 --lengths 3..5",
        "sweep -o {}/t.csv --jobs 0",
        "decompile --precision constant -o {}/p.crasp",
    ],
)
def test_the_option_goes_wherever_expr_does(command, tmp_path):
    result = cli.pausecomp(command.format(tmp_path), "--regex", "a{2,3}b*")
    assert result.status == 0, result.err


def test_the_recurrent_layout_runs_the_automaton_over_the_given_alphabet():
    assert cli.pausecomp("run --regex (aa)* --layout recurrent 0010 --alphabet", "a b") == (0, "0100\n", "")


def test_only_one_source():
    assert "either --expr or --regex" in cli.pausecomp("info --regex a --expr a").err
    assert "either a SOURCE or --regex" in cli.pausecomp("info dyck --regex a").err


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("--expr (ab)*", "use --regex"),
        ("--regex (ab+ba)*", "if + stands for a union, write |"),
        ("--regex Σ*aΣ*", "for any symbol, write ."),
    ],
)
def test_the_notation_of_textbooks_gets_a_hint(command, hint):
    assert hint in cli.pausecomp(f"convert {command}").err


def test_a_worker_process_draws_the_same_words():
    program = pausecomp.from_regex("(ab|ba)*")
    here, there = (edge_words(each, 40, 8) for each in (program, pickle.loads(pickle.dumps(program))))
    assert np.array_equal(np.concatenate(here), np.concatenate(there))
