"""The automaton of an expression accepts what `re.fullmatch` does, or the expression is refused."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logic import evaluate
from logic.regular import of_expression, of_table
from pausecomp.basics.errors import InputError, LimitError
from tests.support.programs import words_up_to

ATOMS = [*"ab.^$-é", "A", "[ab]", "[^a]", "[a-z]", r"\w", r"\W", r"\b", r"\B", r"\A", r"\Z", r"\x61", "()", r"[^\w-]"]
WRAPPERS = "({})* ({})+ ({})? ({})*? ({})+? ({})?? ({}){{2}} ({}){{,2}} ({}){{1,}} ({}){{0}} (?i:{}) (?a:{}) (?-i:{})"
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds(str.format, st.sampled_from(WRAPPERS.split()), inner)
        | st.builds(str.format, st.sampled_from(["{}{}", "(?:{}|{})"]), inner, inner)
    ),
    max_leaves=7,
)


def assert_agrees(text, automaton, length):
    words = ["".join(word) for word in words_up_to(automaton.alphabet, length)]
    assert evaluate(automaton.as_program(), words).tolist() == [bool(re.fullmatch(text, word)) for word in words]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(["", "(?i)", "(?a)"]), expressions)
def test_random_expressions(flags, text):
    assert_agrees(flags + text, of_expression(flags + text, "a b A - é"), 3)


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        ("a{,2}b{", "ab{"),
        ("a{1,x2}", ",12ax{}"),
        ("[]a]|", "]a"),
        ("(?x) a b* # comment\n c", "abc"),
        ("(?i)ab", "ABab"),
        (r"(?P<name>\141)(?#note)\N{DIGIT ONE}", "1a"),
        (r"\d[+\-]?", "+-0123456789"),
        ("[α-γ]+", "αβγ"),
    ],
)
def test_the_alphabet_is_what_the_expression_lists(text, alphabet):
    automaton = of_expression(text)
    assert automaton.alphabet == tuple(alphabet)
    assert_agrees(text, automaton, 3)


@pytest.mark.parametrize(
    ("text", "alphabet", "message"),
    [
        (r"(a)\1", None, "back-reference"),
        ("(a)?(?(1)b)", None, "condition on a group"),
        ("a(?=b)b", None, "look-ahead"),
        ("(?<!a)b", None, "look-behind"),
        ("(?!)a", None, "look-ahead"),
        ("a*+a", None, r"possessive.*write \|"),
        ("(?>a*)a", None, "atomic"),
        ("a(", None, "Python's syntax: missing .*position 1"),
        ("a{99999999999}", None, "Python's syntax"),
        ("(" * 2000 + "a" + ")" * 2000, None, "nested too deeply"),
        (".*a", None, "give --alphabet"),
        ("[^a]", None, "give --alphabet"),
        ("", None, "no symbols"),
        ("a b", None, "blank.*remove it$"),
        ("(ab + ba)*", None, r"blank.*union, write \|"),
        (r"a\sb", "a b", "blank"),
        ("a|ε", None, r"write \(\)"),
        ("abc", "a b", "unknown symbol 'c'"),
        ("ab", "ab", "one character"),
        (b"ab", None, "is text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(text, alphabet, message):
    with pytest.raises(InputError, match=message):
        of_expression(text, alphabet)


@pytest.mark.parametrize("text", ["[ab]*a[ab]{40}", "a{4000000000}", "(){4000000000}a", "[!-\U0010ffff]"])
def test_large_automata_are_refused(text):
    with pytest.raises(LimitError):
        of_expression(text)


def test_tables_in_both_forms_give_the_minimal_automaton():
    nested = {0: {"a": 1}, 1: {"b": 2}, 2: {"a": 1}, "unreachable": {}}
    flat = {(state, symbol): target for state, moves in nested.items() for symbol, target in moves.items()}
    for table in (nested, flat):
        automaton = of_table(table, 0, [0, 2])
        assert np.array_equal(automaton.targets, of_expression("(ab)*").targets)
        assert_agrees("(ab)*", automaton, 6)
    assert_agrees("a", of_table({"from": {"a": "to"}}, "from", "to", "b a"), 3)


@pytest.mark.parametrize(
    ("table", "start", "accepting", "message"),
    [
        ([(0, "a", 1)], 0, [1], "give the transitions"),
        ({0: {"a": {0, 1}}}, 0, [1], "give the transitions"),
        ({0: [1, 0]}, 0, [1], "give the transitions"),
        ({0: {"a": 1}}, "0", [1], "'0' is not a state"),
        ({0: {"a": 1}}, 0, [2], "2 is not a state"),
        ({0: {1: 0}}, 0, [0], "not text"),
    ],
)
def test_bad_tables(table, start, accepting, message):
    with pytest.raises(InputError, match=message):
        of_table(table, start, accepting)
