import itertools

import pytest

import logic
from pausecomp.basics.errors import InputError
from pausecomp.tools.prover import prove
from tests.support.paths import DATA
from tests.support.programs import random_program


def program(text, alphabet="a b c"):
    return logic.parse(text, "p.crasp", alphabet)


def edited(name, old, new):
    text = (DATA / name).read_text(encoding="utf-8")
    assert old in text
    return logic.parse(text.replace(old, new), "edited.crasp")


def test_the_two_definitions_of_anbncn_agree():
    proof = prove(DATA / "anbncn.crasp", against=DATA / "anbncn_steps.crasp", up_to=24)
    assert proof.verdict == "proved" and "up to length 24" in proof.reason and proof.ports is None


def test_a_planted_off_by_one_is_found():
    planted = edited("anbncn_steps.crasp", ":= C_c(i) = 0", ":= C_c(i) <= 1")
    proof = prove(DATA / "anbncn.crasp", against=planted, up_to=24)
    assert (proof.verdict, proof.counterexample) == ("different", "acb")
    assert proof.reason.startswith("edited accepts the word and")


def test_a_difference_on_one_long_word_is_found_at_its_length():
    planted = edited("anbncn_steps.crasp", "∧ G_abc(i)", "∧ G_abc(i) ∧ C_a(i) < 7")
    assert prove(DATA / "anbncn.crasp", against=planted, up_to=20).verdict == "proved"
    assert prove(DATA / "anbncn.crasp", against=planted, up_to=21).counterexample == "a" * 7 + "b" * 7 + "c" * 7


def test_the_empty_word_counts():
    proof = prove(program("#[Q_a] = #[true]"), against=program("#[Q_a] = #[true] and Q_a"), up_to=0)
    assert (proof.verdict, proof.counterexample) == ("different", "ε")


def test_an_identity_between_counts_is_proved():
    assert prove(program("#[Q_a] > #[Q_b] + #[Q_c]"), against=program("2 * #[Q_a] > #[true]", "c a b"), up_to=20)


def test_language_models_must_allow_the_same_symbols():
    planted = edited("dyck1_lm.crasp", "rights < lefts", "rights < lefts and lefts != 3")
    proof = prove(DATA / "dyck1_lm.crasp", against=planted, up_to=8)
    assert proof.counterexample == "(((" and "allows ) after the word" in proof.reason
    assert prove(DATA / "dyck1.crasp", against=planted, up_to=8).verdict == "proved"


def test_random_pairs_agree_with_trying_every_word():
    lengths = set()
    for seed in range(30):
        first, second = random_program(seed, alphabet=("a", "b")), random_program(seed + 1000, alphabet=("a", "b"))
        words = ["".join(word) for length in range(5) for word in itertools.product(first.alphabet, repeat=length)]
        differing = list(itertools.compress(words, logic.evaluate(first, words) != logic.evaluate(second, words)))
        proof = prove(first, against=second, up_to=4)
        assert proof.verdict == ("different" if differing else "proved")
        if differing:
            word = proof.counterexample.strip("ε")
            assert word in differing and len(word) == len(differing[0])
            lengths.add(len(word))
    assert len(lengths) > 2


def test_running_out_of_time_says_how_far_it_got():
    proof = prove(DATA / "anbncn.crasp", against=DATA / "anbncn_steps.crasp", up_to=10**6, time_limit=0.1)
    assert proof.verdict == "undecided" and "agree on all words shorter than" in proof.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"against": DATA / "anbncn.crasp"}, "alphabet"),
        ({"against": DATA / "anbncn.crasp", "up_to": 3}, "alphabet"),
        ({"rounding": "even"}, "only floor"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        prove(DATA / "dyck1.crasp", **arguments)
