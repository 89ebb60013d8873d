import itertools
import random

import pytest

from logic import evaluate, parse
from pausecomp.basics.errors import InputError
from tests.support.programs import RELATION, words_up_to


def position_formula(rng, room):
    """Text, and its meaning as a function of the word and a position counted from 1."""
    if room == 0 or rng.random() < 0.3:
        symbol, m, k = rng.choice("ab"), rng.randint(2, 3), rng.randint(0, 1)
        if rng.random() < 0.6:
            return f"Q_{symbol}(p)", lambda w, p: w[p - 1] == symbol
        return rng.choice([f"mod({m}, {k})(p)", f"MOD_{m}^{k}(p)"]), lambda w, p: p % m == k
    (left, f), (right, g) = position_formula(rng, room - 1), position_formula(rng, room - 1)
    return rng.choice(
        [
            (f"¬{left}", lambda w, p: not f(w, p)),
            (f"({left} ∧ {right})", lambda w, p: f(w, p) and g(w, p)),
            (f"({left} or {right})", lambda w, p: f(w, p) or g(w, p)),
        ]
    )


def constraint(rng):
    a, b, c, relation = rng.randint(1, 2), rng.randint(1, 2), rng.randint(0, 2), rng.choice(list(RELATION))
    return f"{a}x {relation} {b} * y - {c}", lambda x, y: RELATION[relation](a * x, b * y - c)


@pytest.mark.parametrize("seed", range(25))
def test_sentences_agree_with_the_quantifiers(seed):
    rng = random.Random(seed)
    (psi1, first), (psi2, second) = position_formula(rng, 2), position_formula(rng, 2)
    (chi1, one), (chi2, other) = constraint(rng), constraint(rng)
    conjuncts = rng.sample([f"∃^{{=x}} p. {psi1}", f"(exists=y p. {psi2})", f"({chi1} or not {chi2})"], 3)
    program = parse(f"{rng.choice(['∃x ∃y.', 'exists x, y.'])} ({' ∧ '.join(conjuncts)})", "s.foc", "a b")

    def exactly(number, holds, word):
        """There is a set of that many positions, and the formula holds in it and nowhere else."""
        positions = range(1, len(word) + 1)
        return any(
            all(holds(word, p) == (p in s) for p in positions) for s in itertools.combinations(positions, number)
        )

    def satisfies(word):
        xs, ys = ([n for n in range(len(word) + 2) if exactly(n, holds, word)] for holds in (first, second))
        return any(one(x, y) or not other(x, y) for x in xs for y in ys)

    words = words_up_to("ab", 5)
    assert program.modal_depth == 1
    assert evaluate(program, words).tolist() == [satisfies(word) for word in words]


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        ("exists=2 p. Q_a(p)", '#["a"] = 2'),
        ("exists x. (exists=x p. Q_a(p)) and (exists=x p. Q_b(p))", '#["b"] = #["a"]'),
        ("exists x. exists=x p. Q_a(p) or Q_b(p) and x > 1", '#["a" or "b"] > 1'),
    ],
)
def test_translations(sentence, formula):
    assert parse(sentence).accept is parse(formula).accept


@pytest.mark.parametrize(
    "sentence",
    [
        "exists p. Q_a(p)",
        "forall p. Q_a(p)",
        "not exists x. exists=x p. Q_a(p)",
        "exists x. not (exists=x p. Q_a(p))",
        "exists x. (exists=x p. Q_a(p)) or x > 2",
        "exists x y. (exists=x p. Q_a(p)) and x = 2y",
        "exists x. exists=x p. (Q_a(p) and exists=x q. Q_b(q))",
        "exists x. exists=x p. Q_a(q)",
        "exists x. exists=x p. p < 3",
        "exists x. (exists=x p. Q_a(p)) and #[Q_b] > x",
    ],
)
def test_other_sentences_are_outside_the_normal_form(sentence):
    with pytest.raises(InputError, match=r"s\.foc:1: the sentence is outside the normal form"):
        parse(sentence, "s.foc")
