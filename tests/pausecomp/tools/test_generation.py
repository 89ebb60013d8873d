from collections import Counter

import numpy as np
import pytest
import torch

import logic
import pausecomp
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice
from pausecomp.engines.stream import Stream
from pausecomp.tools.generation import Sample, generate
from tests.support.compiled import compiled, example
from tests.support.programs import words_up_to

FORMATS = [{}, {"precision": "float32"}, {"precision": "log", "max_length": 60, "accumulate": "stepwise"}]


@pytest.mark.parametrize("options", FORMATS)
def test_the_dyck_model_writes_only_dyck_words(options):
    program = example("dyck1_lm")
    samples = generate(compiled(program, **options), count=300, max_symbols=60)
    finished = [sample.word for sample in samples if sample.ending == "eos"]
    assert len(set(finished)) > 20 and logic.evaluate(program, finished).all()
    assert {(sample.ending, len(sample.word)) for sample in samples if sample.ending != "eos"} == {("cut off", 60)}
    shares = Counter(finished)
    assert 120 < shares["ε"] < 180 and 20 < shares["()"] < 55  # 1/2 and 1/8


def test_every_dyck_word_up_to_length_10_has_the_probability_of_a_uniform_choice():
    program = example("dyck1_lm")
    model, words = compiled(program), words_up_to(program.alphabet, 10)
    for length in range(11):
        batch = [word for word in words if len(word) == length]
        tokens = model.tokenize(batch)
        following = torch.cat([tokens[:, 1:], torch.full((len(batch), 1), 2)], 1)  # then EOS
        with torch.no_grad():
            chances = model(tokens)[..., 1:].softmax(-1).gather(2, following[..., None]).prod(1).ravel().numpy()
        np.testing.assert_allclose(chances, logic.evaluate(program, batch) / 2 ** (length + 1), rtol=1e-6, atol=0)


def test_prompts_and_seeds():
    model = compiled(example("dyck1_lm"))
    first, again, other = (generate(model, prompt="(()", count=8, seed=seed, max_symbols=30) for seed in (1, 1, 2))
    assert first == again != other and all(sample.word.startswith("(()") for sample in first)
    assert generate(model, prompt="(", max_symbols=0) == [Sample("(", "cut off")] and generate(model, count=0) == []


@pytest.mark.parametrize("options", FORMATS)
def test_a_dead_end_is_reported(options):
    model = compiled('alphabet: a b\nshort := #[true] < 3\nnext "a" := short', **options)
    assert generate(model) == [Sample("aaa", "dead end")]


def test_look_back_and_periods_carry_over_from_symbol_to_symbol():
    text = 'p := prev("a", 2) or mod(7, 0)\nnext "a" := p\nnext "bb" := not p'
    expected = []
    for position in range(20):
        expected.append("a" if position % 7 == 0 or (position > 2 and expected[position - 3] == "a") else "bb")
    assert generate(compiled(text), max_symbols=20) == [Sample(" ".join(expected), "cut off")]


def test_samples_follow_the_weights():
    model = compiled(example("dyck1_lm"))
    with torch.no_grad():
        model.transformer.readout.weight[2] = 0  # ")" is always allowed
    assert any(sample.word.startswith(")") for sample in generate(model, count=20, max_symbols=4))


def test_refusals():
    with pytest.raises(InputError, match="not a language model"):
        generate(compiled(example("dyck1")))
    with pytest.raises(InputError, match="count"):
        generate(compiled(example("dyck1_lm")), count=-1)
    with pytest.raises(InexactError, match="--max-length 5000"):
        generate(compiled(example("dyck1_lm"), precision="float32"), max_symbols=5000)


def test_numpy_integers_and_sources_are_taken():
    assert len(generate(compiled(example("dyck1_lm")), count=np.int64(2), max_symbols=np.int64(4))) == 2
    assert generate("dyck", count=3, max_symbols=9) == generate(pausecomp.compile("dyck"), count=3, max_symbols=9)


def test_only_a_finished_sample_is_true():
    assert [bool(Sample("a", ending)) for ending in ("eos", "cut off", "dead end")] == [True, False, False]


@pytest.mark.filterwarnings("error")
def test_many_words_are_announced_or_refused_before_the_first(monkeypatch):
    model = compiled(example("dyck1_lm"))
    monkeypatch.setattr(Stream, "feed", None)
    with pytest.raises(LimitError, match="1,000,000,000 words"):
        generate(model, count=10**9, max_symbols=1)
    with pytest.raises(Notice, match=r"1,000,000 words.*2\.2 GB"):
        generate(model, count=10**6)
