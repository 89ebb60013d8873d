import itertools

import numpy as np
import pytest

import circuits
import pausecomp
from logic import evaluate, families, parse, read_word
from pausecomp.basics.errors import InputError
from pausecomp.sources.unroll import decode_word, unroll
from tests.support.paths import DATA
from tests.support.programs import random_program


def every_input(circuit):
    return np.array(list(itertools.product([0, 1], repeat=circuit.num_inputs)), dtype=bool)


def encode_words(words, alphabet, length):
    """Each symbol's place in the alphabet, least significant bit first."""
    width = max(1, (len(alphabet) - 1).bit_length())
    codes = np.array([read_word(word, alphabet) for word in words]).reshape(len(words), length, 1)
    return (codes >> np.arange(width) & 1).astype(bool).reshape(len(words), length * width)


def assert_agrees(programs, length):
    """On every assignment of the inputs, and so on every word."""
    circuit, alphabet = unroll(programs, length), programs[0].alphabet
    rows = every_input(circuit)
    words = [decode_word(row, alphabet) for row in rows]
    assert len(set(words)) == len(alphabet) ** length
    expected = np.stack([evaluate(program, words) for program in programs], axis=1)
    assert np.array_equal(circuits.evaluate(circuit, rows), expected)
    assert np.array_equal(circuits.evaluate(circuit, encode_words(words, alphabet, length)), expected)


@pytest.mark.parametrize("seed", range(25))
def test_random_programs(seed):
    program = random_program(seed)
    for length in (0, 1, 8 if len(program.alphabet) == 2 else 4):
        assert_agrees([program], length)


@pytest.mark.parametrize("size", range(1, 7))
def test_any_size_of_alphabet(size):
    alphabet = "abcdef"[:size]
    assert_agrees([parse(f'#["{symbol}"] = 1', alphabet=list(alphabet)) for symbol in alphabet], 2)


def test_programs_may_list_their_symbols_in_any_order():
    first, second = (parse('#["a"] > #["b"]', alphabet=order) for order in ("a b c", "c b a"))
    assert_agrees([first, second], 3)
    assert unroll([first, second], 3).output_names == ("program", "program_2")
    assert np.array_equal(unroll(second, 3, alphabet=first.alphabet).fanins, unroll(first, 3).fanins)


def test_dyck_takes_a_gate_for_each_position_and_constant_depth():
    assert_agrees([families.dyck()], 12)
    circuit = unroll(families.dyck(), 200)
    assert circuit.depth == 3
    assert circuit.num_gates <= 203
    assert circuit.input_names[:2] == ("w1", "w2")


def test_both_definitions_of_anbncn_accept_its_word():
    programs = [parse((DATA / name).read_text(encoding="utf-8")) for name in ("anbncn.crasp", "anbncn_steps.crasp")]
    words = ["a" * 8 + "b" * 8 + "c" * 8, "a" * 8 + "b" * 7 + "cb" + "c" * 7]
    outputs = circuits.evaluate(unroll(programs, 24), encode_words(words, "abc", 24))
    assert outputs.tolist() == [[True, True], [False, False]]


def test_wide_and_deep_programs_stay_small():
    counts = [f'#["a" and mod(3, {k}) or "b" and mod({k + 2}, 1)]' for k in range(20)]
    conditionals = " + ".join(f'({count} > 1 ? {count} : #["a"])' for count in counts) + " > 60"
    programs = [parse(text) for text in (conditionals, f'max({", ".join(counts[:12])}) > #["a"]')]
    programs.append(parse("#[" * 1200 + '"a" and not "b"' + "] > 0" * 1200))
    for program in programs:
        assert_agrees([program], 8)
    assert unroll(programs[:2], 30).num_gates < 5000


def test_large_factors_are_exact_or_refused():
    assert_agrees([parse(f'{2**70} * #["a"] > {2**70} * #["b"] + 1')], 4)
    with pytest.raises(InputError, match="2\\^62"):
        unroll(parse(f'{2**70} * #["a"] > {2**70 + 1} * #["b"]', alphabet="a b c"), 4)


@pytest.mark.parametrize("length", [10**5, 10**30])
def test_the_size_is_checked_first(length):
    with pytest.raises(ValueError, match="--limit gates=N"):
        unroll(families.dyck(), length)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: unroll([parse('"a"'), parse('"b"')], 1), "the same symbols"),
        (lambda: unroll([], 1), "no program"),
        (lambda: unroll(parse('"a"'), -1), "0 or more"),
        (lambda: decode_word([0, 1, 1], "abc"), "2 for each symbol"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_the_two_transformers_for_dyck_agree():
    program = pausecomp.read(DATA / "dyck1.crasp")
    words = ["".join(word) for word in itertools.product("()", repeat=12)]
    with_pauses = pausecomp.compile(unroll(program, 12)).run(encode_words(words, program.alphabet, 12))
    assert np.array_equal(with_pauses, pausecomp.compile(program).run(words))
    assert with_pauses.sum() == 132  # the sixth Catalan number
