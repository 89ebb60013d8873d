from fractions import Fraction
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pausecomp.basics.errors import InputError
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from pausecomp.core.arithmetic import Fixed, named
from tests.support.reference import Reference

SPLITS = [
    (1, 0),
    (0, 1),
    (2, 1),
    (2, 2),
    (3, 4),
    (8, 8),
    (15, 16),
    (16, 16),
    (21, 22),
    (31, 31),
    (62, 0),
    (1, 61),
    (0, 62),
]
formats = st.tuples(st.sampled_from(SPLITS), st.sampled_from(ROUNDINGS), st.sampled_from(ACCUMULATIONS)).map(
    lambda drawn: (Fixed(*drawn[0], *drawn[1:]), Reference(*drawn[0], *drawn[1:]))
)
thorough = settings(max_examples=150)


def held(data, fixed, *shape):
    """Numbers of all sizes, with the extremes, whole numbers and halves (which make ties) over-represented."""
    near_one = st.integers(-8, 8).map(lambda k: k * fixed.one // 2)
    small = st.integers(-6 * fixed.one, 6 * fixed.one)
    entry = st.one_of(near_one, small, st.integers(-9, 9), st.integers(-fixed.largest, fixed.largest))
    size = torch.Size(shape).numel()
    entries = data.draw(
        st.lists(st.one_of(entry, entry, st.sampled_from([-(2**62), 2**62])), min_size=size, max_size=size)
    )
    return torch.tensor([max(-fixed.largest, min(fixed.largest, k)) for k in entries]).reshape(shape)


@thorough
@given(formats, st.data())
def test_products_quotients_and_exp(pair, data):
    fixed, oracle = pair
    a, b = held(data, fixed, 4), held(data, fixed, 4)
    pairs = list(zip(oracle.numbers(a), oracle.numbers(b), strict=True))
    assert oracle.numbers(fixed.multiply(a, b)) == [oracle.fit(x * y) for x, y in pairs]
    assert oracle.numbers(fixed.divide(a, b.abs())) == [oracle.fit(x / abs(y)) if y else 0 for x, y in pairs]
    assert oracle.numbers(fixed.exp(a)) == [oracle.exp(x) for x, _ in pairs]


@thorough
@given(formats, st.data())
def test_sums_and_linear_maps(pair, data):
    fixed, oracle = pair
    x, weight, bias = held(data, fixed, 2, 5), held(data, fixed, 2, 5), held(data, fixed, 2)
    assert oracle.numbers(fixed.total(x, 1)) == [oracle.sum(row) for row in oracle.numbers(x)]
    assert oracle.numbers(fixed.add(*x.T)) == [oracle.sum(row) for row in oracle.numbers(x)]
    expected = [oracle.linear(row, weight, bias) for row in oracle.numbers(x)]
    assert oracle.numbers(fixed.linear(x, weight, bias)) == expected
    with mock.patch.multiple("pausecomp.core.arithmetic.fixed", LARGE=0, SPARSE=0, AT_ONCE=0):  # as for a large matrix
        assert oracle.numbers(fixed.linear(x, weight, bias)) == expected


@thorough
@given(formats, st.data())
def test_layer_norm(pair, data):
    fixed, oracle = pair
    width = data.draw(st.integers(1, 5))
    x, gain, bias = held(data, fixed, 2, width), held(data, fixed, width), held(data, fixed, width)
    expected = [oracle.layer_norm(row, oracle.numbers(gain), oracle.numbers(bias)) for row in oracle.numbers(x)]
    assert oracle.numbers(fixed.layer_norm(x, gain, bias)) == expected


@thorough
@given(formats, st.data())
def test_attention(pair, data):
    fixed, oracle = pair
    scores, values = held(data, fixed, 1, 5), held(data, fixed, 5, 1)
    seen = data.draw(st.integers(0, 5))
    output = fixed.attend(scores[None], torch.arange(5)[None] < seen, values[None])
    expected = oracle.attend(oracle.numbers(scores[0, :seen]), oracle.numbers(values[:seen, 0]))
    assert oracle.numbers(output[0, 0]) == [expected]


@given(formats, st.fractions(-10, 10))
def test_numbers_are_rounded_then_clamped(pair, value):
    fixed, oracle = pair
    assert Fraction(fixed.number(value), fixed.one) == oracle.fit(value)


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [("zero", [-1, 0, 0, 1]), ("away", [-2, -1, 1, 2]), ("even", [-2, 0, 0, 2]), ("floor", [-2, -1, 0, 1])],
)
def test_ties(rounding, expected):
    assert Fixed(4, 0, rounding).encode([-1.5, -0.5, 0.5, 1.5]).tolist() == expected


def test_only_stepwise_sums_depend_on_their_order():
    terms = torch.tensor([7, 7, -7])
    assert (Fixed(2, 1).total(terms, 0), Fixed(2, 1, accumulate="exact").total(terms, 0)) == (0, 7)


@pytest.mark.parametrize("name", ["fixed:0.0", "fixed:32.31", "fixed:2", "float8"])
def test_unknown_formats_are_refused(name):
    with pytest.raises(InputError, match=name):
        named(name)
