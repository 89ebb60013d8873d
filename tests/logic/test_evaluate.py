import copy
import pickle

import numpy as np
import pytest

from logic import (
    Kind,
    ProgramBuilder,
    evaluate,
    evaluate_lines,
    evaluate_nodes,
    read_word,
    spell,
    syntax,
)
from pausecomp.basics.errors import InputError
from tests.support.programs import naive_accepts, naive_values, random_program, words_up_to


@pytest.mark.parametrize("seed", range(25))
def test_every_node_agrees_with_the_definition(seed):
    program = random_program(seed)
    codes = np.random.default_rng(seed).integers(len(program.alphabet), size=(2, 9))
    for node, values in zip(program.nodes, evaluate_nodes(program.nodes, program.alphabet, codes), strict=True):
        assert values.tolist() == [naive_values(node, spell(row, program.alphabet)) for row in codes]
    words = words_up_to(program.alphabet, 2)[::-1]
    assert evaluate(program, words).tolist() == [naive_accepts(program, word) for word in words]


def test_random_programs_use_every_operator_unless_told_not_to():
    assert {node.kind for seed in range(20) for node in random_program(seed).nodes} == set(Kind) - {Kind.AUTOMATON}
    plain = [random_program(seed, depth=3, mod=False, prev=False, cases=False) for seed in range(5)]
    assert {program.modal_depth for program in plain} == {3}
    assert not {node.kind for p in plain for node in p.nodes} & {Kind.MOD, Kind.PREV, Kind.MIN, Kind.CONDITIONAL}


def test_position_zero_and_look_back():
    b = ProgramBuilder(alphabet="a b")
    for name, line in {"n": b.count(True), "even": b.mod(2, 0), "p": b.prev(True), "far": b.prev(True, 2**62)}.items():
        b.define(name, line)
    values = {name: row.tolist() for name, row in evaluate_lines(b.build(), "aba").items()}
    assert values == {"n": [0, 1, 2, 3], "even": [1, 0, 1, 0], "p": [0, 0, 1, 1], "far": [0, 0, 0, 0]}


def test_nothing_overflows():
    b = ProgramBuilder()
    n = b.count(b.symbol("a"))
    big = b.define("big", b.max(2**62 * n, 5) + 0 * (n * 10**30))
    program = b.build(big > 2**63)
    assert evaluate_lines(program, "aaaa")["big"].tolist() == [5, 2**62, 2**63, 3 * 2**62, 2**64]
    assert evaluate(program, ["", "aa", "aaa"]).tolist() == [False, False, True]


def test_forcing():
    b = ProgramBuilder(alphabet="a b")
    a = b.symbol("a")
    n = b.count(a)
    b.define("twice", 2 * n)
    program = b.build(n > 2)
    assert evaluate(program, ["bbb", "bb"], {a.node: True}).tolist() == [True, False]
    assert evaluate_lines(program, "ab", {n.node: lambda old: old + 1})["twice"].tolist() == [2, 4, 4]
    assert evaluate_lines(program, "a", {n.node: 2**62})["twice"].tolist() == [2**63] * 2
    for force in ({a.node: 2}, {n.node: 0.5}, {n.node: [1, 2, 3, 4]}):
        with pytest.raises(InputError, match="forced"):
            evaluate(program, ["ab"], force)


def test_deep_programs_evaluate_and_pickle():
    b = ProgramBuilder()
    formula = b.symbol("a")
    for _ in range(5001):
        formula = ~formula
    program = b.build(formula)
    assert evaluate(program, ["", "a"]).tolist() == [True, False]
    assert pickle.loads(pickle.dumps(program)).accept is program.accept is copy.deepcopy(program.accept)


def test_equal_trees_are_one_node():
    b = ProgramBuilder()
    assert (b.count(b.symbol("a")) == 1).node is syntax.compare(
        syntax.count(syntax.symbol("a")), "=", syntax.constant(1)
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b, a, n: a and a, "no truth value"),
        (lambda b, a, n: 0 < n < 3, "no truth value"),
        (lambda b, a, n: n == 1 & a, "needs a Boolean"),
        (lambda b, a, n: a + 1, "needs a count"),
        (lambda b, a, n: n * n, "must be an integer"),
        (lambda b, a, n: n > 0.5, "not part of a formula"),
        (lambda b, a, n: b.mod(0, 0), "period"),
        (lambda b, a, n: b.prev(a, 0), "distance"),
        (lambda b, a, n: b.define("and", a), "cannot name"),
        (lambda b, a, n: [b.define("x", a), b.define("x", a)], "twice"),
        (lambda b, a, n: b.build(n), "needs a Boolean"),
        (lambda b, a, n: b.build(), "no line is Boolean"),
        (lambda b, a, n: b.build(b.symbol("z")), "unknown symbol 'z'; the alphabet is: a b"),
    ],
)
def test_builder_mistakes(mistake, message):
    b = ProgramBuilder(alphabet="a b")
    with pytest.raises(InputError, match=message):
        mistake(b, b.symbol("a"), b.count(b.symbol("a")))


@pytest.mark.parametrize(
    ("text", "alphabet", "codes", "spelled"),
    [
        ("abba", "a b", [0, 1, 1, 0], "abba"),
        (" a b\tba\r\n", "a b", [0, 1, 1, 0], "abba"),
        ("ε", "a b", [], "ε"),
        ("", "if fi", [], "ε"),
        ("if fi fi", "if fi", [0, 1, 1], "if fi fi"),
        ("ab ba", "a b ab", [2, 1, 0], "ab b a"),
    ],
)
def test_words(text, alphabet, codes, spelled):
    assert read_word(text, alphabet.split()).tolist() == codes
    assert spell(codes, alphabet.split()) == spelled


@pytest.mark.parametrize(("word", "symbol"), [("abc", "'c' at position 3"), (["a", "ab"], "'ab' at position 2")])
def test_an_unknown_symbol_is_named(word, symbol):
    with pytest.raises(InputError, match=f"{symbol}; the alphabet is: a b"):
        read_word(word, "ab")
