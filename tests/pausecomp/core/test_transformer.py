import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pausecomp.basics.errors import InputError, LimitError
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from pausecomp.core import transformer as definition
from pausecomp.core.arithmetic import Fixed, Float
from tests.support.reference import Reference
from tests.support.transformers import random_transformer

TOKENS = torch.tensor([[0, 2, 1, 1, 0]])


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(2, 1), (3, 4), (21, 22), (30, 32)]),
    st.sampled_from(ROUNDINGS),
    st.sampled_from(ACCUMULATIONS),
)
def test_fixed_point_follows_the_definition(seed, split, rounding, accumulate):
    model, oracle = (
        random_transformer(seed, Fixed(*split, rounding, accumulate)),
        Reference(*split, rounding, accumulate),
    )
    assert oracle.numbers(model.residual(TOKENS)[0]) == oracle.residual(model, TOKENS[0].tolist())


@pytest.mark.parametrize("seed", range(8))
def test_a_float_layer_is_torchs_own_attention_and_layer_norm(seed):
    model = random_transformer(seed, Float("float64"))
    layer, functional = model.layers[0], torch.nn.functional
    x = expected = model.embed(TOKENS)
    for head in layer.heads:
        mask = head.visible(torch.arange(5)[:, None], torch.arange(5))
        parts = (x @ weight.T for weight in (head.query, head.key, head.value))
        expected = expected + functional.scaled_dot_product_attention(*parts, attn_mask=mask, scale=1)
    if layer.norms:
        expected = functional.layer_norm(expected, (5,), layer.norms[0].gain, layer.norms[0].bias, eps=0)
    torch.testing.assert_close(layer.attention(model.arithmetic, x), expected)


def test_tiles_do_not_change_the_result(monkeypatch):
    model = random_transformer(3, Fixed(3, 4))
    whole = model(TOKENS)
    monkeypatch.setattr(definition, "TILE", 7)
    assert torch.equal(model(TOKENS), whole)


def test_a_weight_outside_the_format_is_refused():
    model = random_transformer(0, Fixed(2, 1))
    model.embedding.data[0, 0] = 8
    with pytest.raises(InputError, match=r"outside the range of fixed:2\.1"):
        model.validate()


def test_dense_attention_has_a_limit():
    with size_limits(scores=10), pytest.raises(LimitError, match="--limit scores=N"):
        random_transformer(0, Fixed(2, 1))(TOKENS)


@pytest.mark.parametrize("seed", range(6))
def test_decoding_is_running_again_on_each_longer_prefix(seed):
    model = random_transformer(seed, Fixed(3, 2), "decoding")
    tokens = start = torch.tensor([[0, 1], [1, 1], [2, 0]])
    model.decodes = False
    while tokens.shape[1] < model.table_length:
        tokens = torch.cat([tokens, model(tokens)[:, -1:].argmax(-1)], dim=1)
    whole = model(tokens)
    model.decodes = True
    assert torch.equal(model(start), whole)
