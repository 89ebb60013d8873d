from itertools import product
from math import gcd

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circuits.rewrite import Normal, normalize


def holds(literals, weights, threshold, row):
    return sum(w * (row[lit >> 1] ^ (lit & 1)) for lit, w in zip(literals, weights, strict=True)) >= threshold


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-12, 12)), max_size=7), st.integers(-15, 25))
def test_the_normal_form_is_the_same_function_and_a_fixed_point(terms, threshold):
    literals, weights = [literal for literal, _ in terms], [weight for _, weight in terms]
    gate = normalize(literals, weights, threshold)
    for row in product((0, 1), repeat=5):
        assert holds(*gate[:3], row) ^ gate.negated == holds(literals, weights, threshold, row)
    assert normalize(*gate[:3]) == gate._replace(negated=False)
    assert len({literal >> 1 for literal in gate.literals}) == len(gate.literals)
    if gate.literals:
        assert 1 <= min(gate.weights) <= max(gate.weights) <= gate.threshold <= sum(gate.weights) - gate.threshold + 1
        assert gcd(*gate.weights) == 1


@pytest.mark.parametrize(
    ("gate", "normal"),
    [
        (([0, 2], [1, 1], 2), Normal((1, 3), (1, 1), 1, True)),
        (([0, 2], [9, 7], 5), Normal((0, 2), (1, 1), 1, False)),
        (([0, 2, 4], [4, 4, 4], 5), Normal((0, 2, 4), (1, 1, 1), 2, False)),
        (([1, 3, 5], [1, 1, 1], 2), Normal((0, 2, 4), (1, 1, 1), 2, True)),
        (([0, 1], [1, 1], 1), Normal((), (), 1, True)),
        (([0, 2, 1], [1, 1, 1], 2), Normal((2,), (1,), 1, False)),
    ],
)
def test_examples(gate, normal):
    assert normalize(*gate) == normal
