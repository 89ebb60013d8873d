"""Verdicts are held against published ones and against linear algebra in floats, and programs against `re`."""

import random
import re

import networkx as nx
import numpy as np
import pytest

from logic import Kind, evaluate, evaluate_nodes, format_program, parse
from logic.regular import of_expression, of_table, program_of
from pausecomp.basics.errors import LimitError, NotDefinable
from pausecomp.basics.limits import size_limits
from tests.support.programs import random_expression, words_up_to

TOMITA_3 = {0: {"0": 0, "1": 1}, 1: {"0": 2, "1": 0}, 2: {"0": 3}, 3: {"0": 2, "1": 4}, 4: {"0": 2, "1": 3}}
TOMITA_5 = {(state, symbol): state ^ bit for state in range(4) for symbol, bit in (("0", 1), ("1", 2))}
TOMITA_6 = {(state, symbol): (state + step) % 3 for state in range(3) for symbol, step in (("0", 1), ("1", -1))}


def depth_of(automaton):
    try:
        return program_of(automaton).modal_depth
    except NotDefinable:
        return None


@pytest.mark.parametrize(
    ("text", "depth"),
    {
        "b*": 1,
        "(ba)*": 2,
        "(b|ab|aab)*a{,2}": None,
        "a*b*a*b*": 4,
        "a*b*": 2,
        "a*b*a*": 3,
        "a*|b*": 1,
        "(a(ab)*b)*": 2,
        "(a(a(a(ab)*b)*b)*b)*": 2,
        "(ab|ba)*": 2,
        "(ab|bbaa)*": 3,
        "(ab|aabb)*": None,
        "(aa)*": None,
        "(abab)*": None,
        "(a|ba*b)*": None,
        ".*aa.*": None,
        ".*a.": None,
        ".*b": 0,
        "(b*a){30}.*": 1,
        "abbaab": 2,
        "[^ab]": 0,
    }.items(),
)
def test_standard_examples(text, depth):
    assert depth_of(of_expression(text, "a b")) == depth


def test_the_tomita_languages_that_have_no_short_expression():
    tables = [(TOMITA_3, [0, 1, 3, 4]), (TOMITA_5, [0]), (TOMITA_6, [0])]
    assert [depth_of(of_table(table, 0, accepting)) for table, accepting in tables] == [None] * 3


def counts_tell_states_apart(automaton):
    """The test of arXiv 2608.13433, one component at a time. A random solution stands for all of them."""
    rows, rng = automaton.targets.tolist(), np.random.default_rng(0)
    for states in nx.strongly_connected_components(nx.DiGraph(dict(enumerate(rows)))):
        classes = dict.fromkeys(states, 0)
        while (size := len(set(classes.values()))) < len(states):
            steps = [(q, (classes[q], column), t) for q in states for column, t in enumerate(rows[q]) if t in states]
            unknowns = [*states, *{step[1] for step in steps}]
            system = np.array([[(x == t) - (x == q) - (x == kind) for x in unknowns] for q, kind, t in steps])
            guess = rng.random(len(unknowns))
            values = (guess - np.linalg.pinv(system, rcond=1e-9) @ system @ guess).round(7)
            classes = {q: (classes[q], value) for q, value in zip(states, values, strict=False)}
            if len(set(classes.values())) == size:
                return False
    return True


def long_words(automaton, rng):
    """Walks that mostly avoid the states from which nothing is accepted."""
    alive = (
        automaton.accepts | (automaton.targets != np.arange(len(automaton.targets))[:, None]).any(1)[automaton.targets]
    )
    words = np.zeros((20, 60), int)
    for word in words:
        state = 0
        for place in range(len(word)):
            word[place] = rng.choices(range(3), (alive[state, automaton.columns] + 0.005).tolist())[0]
            state = automaton.targets[state, automaton.columns[word[place]]]
    return words


def test_random_expressions():
    rng, verdicts = random.Random(0), []
    short = ["".join(word) for word in words_up_to("abc", 5)]
    for _ in range(120):
        text = random_expression(rng)
        automaton = of_expression(text, "a b c")
        verdicts.append(counts_tell_states_apart(automaton))
        if not verdicts[-1]:
            with pytest.raises(NotDefinable) as refusal:
                program_of(automaton)
            words = (prefix.strip("ε") + refusal.value.suffix for prefix in refusal.value.prefixes)
            assert [bool(re.fullmatch(text, word)) for word in words] == [True, False]
            continue
        program = parse(format_program(program_of(automaton)))
        assert all(node.kind not in (Kind.CONDITIONAL, Kind.MOD, Kind.PREV) for node in program.nodes)
        assert evaluate(program, short).tolist() == [bool(re.fullmatch(text, word)) for word in short], text
        codes = long_words(automaton, rng)
        accepted = evaluate_nodes([program.accept], program.alphabet, codes)[0]
        assert (accepted == automaton.run(codes, "abc")).all(), text
        words = ["".join("abc"[code] for code in word[:18]) for word in codes]  # `re` can take exponential time
        assert accepted[:, 18].tolist() == [bool(re.fullmatch(text, word)) for word in words], text
    assert 10 < sum(verdicts) < 110


@pytest.mark.parametrize("text", [".*b", "a*b*", "(ab)*", "(a*b)*", "(ab*c)*", "c(a|b)*a"])
def test_an_end_marker_changes_the_verdict_just_where_the_last_symbol_is_needed(text):
    plain = of_expression(text, "a b c")
    marked = of_expression(f"({text.replace('.', '[abc]')})#", "a b c #")
    assert (depth_of(marked) is not None) == (depth_of(plain) is not None and not plain.needs_last_symbol)


def test_a_long_search_is_refused():
    automaton = of_expression(".*".join("ab" * 20), "a b")
    with size_limits(cases=1000), pytest.raises(LimitError, match="the search for its program"):
        program_of(automaton)
