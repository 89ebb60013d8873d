import contextlib
import json

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

import logic
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import Options
from pausecomp.compiler import load
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.core.weights import Weights
from pausecomp.lowering.program import lower
from pausecomp.models.program import ProgramModel
from tests.support.compiled import assert_agrees, compiled, example, random_words
from tests.support.programs import random_program


@pytest.fixture(scope="module")
def dyck():
    return compiled(example("dyck1"))


def test_words_of_mixed_lengths(dyck):
    words = ["", "ε", "()", "( )", ")(", "()" * 8, "()" * 8 + "(", "()" * 9, ["(", ")"], np.array([0, 1, 1])]
    assert dyck.run(words)[:, 0].tolist() == [1, 1, 1, 1, 0, 1, 0, 1, 1, 0]
    assert dyck.run("(())").tolist() == [[True]] and dyck.run([]).shape == (0, 1)
    assert [row[:, 0].tolist() for row in dyck.run(["()(", ""], positions=True)] == [[False, True, False], []]


def test_outputs_by_name(dyck):
    assert dyck.run(["()", ")"], named=True) == [{"dyck": 1}, {"dyck": 0}]
    with pytest.raises(InputError, match="either"):
        dyck.run("()", named=True, positions=True)


def test_bad_words(dyck):
    with pytest.raises(ValueError, match=r"unknown symbol 'x'.*\( \)"):
        dyck.run(["(x)"])
    with pytest.raises(InputError, match="not a word"):
        dyck.run(5)
    with pytest.raises(InputError, match="differ in length"):
        dyck.tokenize(["(", "()"])


def test_a_word_beyond_max_length():
    model = compiled(example("dyck1"), precision="float32")
    word = "()" * model.max_length
    with pytest.raises(InexactError, match=f"--max-length {len(word)}.*--allow-inexact"):
        model.run(word)
    with pytest.warns(Notice, match="may be wrong"):
        assert model.run(word, allow_inexact=True).tolist() == [[True]]


def test_answers_come_from_the_weights():
    model = compiled(example("dyck1"))
    with torch.no_grad():
        model.transformer.readout.weight.neg_()
    assert model.run(["()", ")("]).tolist() == [[False], [True]]


def test_locate_and_graph(dyck):
    place = dyck.locate("violation")
    values = dyck.trace("())(", layers=place.layer, channels=place.channel).values.ravel() * place.polarity
    assert values.round().tolist() == [-1, -1, -1, 1, -1]
    assert set(dyck.graph().predecessors("dyck")) == {"matched", "balanced"}
    assert dyck.graph().nodes["matched"]["layer"] == 2
    with pytest.raises(InputError, match="--keep-all"):
        dyck.locate("lefts")
    with pytest.raises(InputError, match=r"no line 'violatin'.*violation"):
        dyck.locate("violatin")


def test_subformulas_are_named_by_their_text():
    model = compiled('#["a" and #["b"] >= 1] = 0', keep_all=True)
    assert model.locate('#["b"]>=1').layer == 1 and model.locate('#["b"]').stage == "attention"
    assert model.force({'#["b"]': 0}).run("ba").tolist() == [[True]]


@pytest.mark.parametrize("seed", range(1, 5))
def test_forcing_equals_the_source_with_that_line_forced(seed):
    program = random_program(seed, depth=2)
    terms = [logic.Line(f"t{k}", node) for k, node in enumerate(program.nodes) if not node.is_formula][::3]
    program = logic.Program("forced", program.alphabet, (*terms, *program.lines))
    words, rng = random_words(program, 4, 8), np.random.default_rng(seed)
    options = {"precision": "log", "max_length": 8, "rounding": "floor"} if seed % 3 == 0 else {}
    everything, plain = compiled(program, keep_all=True, **options), compiled(program, **options)
    for line in program.lines:
        value = int(rng.integers(2) if line.node.is_formula else rng.choice([-64, -1, 0, 2, 64]))
        assert_agrees(everything.force({line.name: value}), program, words, force={line.node: value})
        with contextlib.suppress(InputError):
            assert_agrees(plain.force({line.name: value}), program, words, force={line.node: value})


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_forcing_without_keep_all(dyck, engine):
    program = example("dyck1")
    for forced in ({"violation": 1}, {"violation": 0, "balanced": 1}, {"matched": 0}):
        nodes = {program.named[name]: value for name, value in forced.items()}
        assert_agrees(dyck.force(forced), program, random_words(program, 6, 6), engine, nodes)
    with pytest.raises(InputError, match=r"folded.*--keep-all"):
        dyck.force({"lefts": 1})
    with pytest.raises(InputError, match="from 0 to 1"):
        dyck.force({"matched": 2})


def test_a_line_that_shares_its_channel_cannot_be_forced():
    model = compiled('p := #["a"] > 1\nq := 2 <= #["a"]\naccept := #[p] = #[q and "b"]')
    with pytest.raises(InputError, match="--keep-all"):
        model.force({"p": 1})


def test_forcing_a_line_with_a_twin_says_so():
    model = compiled('x := #["a"]\ny := #["a"]\naccept := y = 5', keep_all=True)
    with pytest.warns(Notice, match="x is the same as y"):
        assert model.force({"x": 5}).run("a").tolist() == [[True]]


def test_forcing_leaves_other_programs_alone():
    programs = [logic.parse('p := #["a"] > 1\nq := #[p] > 0', f"{name}.crasp") for name in "xy"]
    assert lower(programs, Options(keep_all=True)).force({"x.p": 1}).run("a").tolist() == [[True, False]]


def test_a_forced_count_has_its_own_length():
    model = compiled(example("dyck1"), keep_all=True, precision="fixed:9.18")
    assert 0 < model.force({"lefts": 3}).max_length < model.max_length == model.force({"matched": 1}).max_length


def test_a_patch_from_a_donor(dyck):
    place = dyck.locate("balanced")
    patched = dyck.patch(place.layer, channels=[place.channel, f"-{place.channel}"], donor=["()", "(("])
    assert patched.run(["((", "()"]).tolist() == [[True], [False]]


def test_saving_keeps_everything_and_is_reproducible(tmp_path):
    for name in "ab":
        model = compiled(example("dyck1_lm"), keep_all=True)
        model.save(tmp_path / name)
    loaded = load(tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert loaded.compiled == model.compiled and loaded.info() == model.info()
    assert loaded.force({"lefts": 1}).run(["()", "(())"]).tolist() == [[True], [False]]


@pytest.mark.parametrize(
    "damage",
    [
        lambda source: source.update(outputs=[]),
        lambda source: source.update(outputs=[1]),
        lambda source: source.update(language_model=True),
        lambda source: source["compiled"].update(max_length="many"),
        lambda source: source["compiled"].update(extra=1),
        lambda source: source["compiled"]["signals"][2].update(sites=[[1, "output", 99, 0]]),
        lambda source: source["compiled"]["signals"][2].update(reads=["nothing"]),
        lambda source: source["compiled"]["signals"][2].update(polarity=0),
    ],
)
def test_a_damaged_description_is_refused(dyck, damage, tmp_path):
    dyck.save(path := tmp_path / "model")
    with safetensors.safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["pausecomp"])
    damage(description["source"])
    safetensors.torch.save_file(
        safetensors.torch.load_file(path), tmp_path / "bad", {"pausecomp": json.dumps(description)}
    )
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "bad")


def test_info_says_when_a_model_is_beyond_the_plain_logic(dyck):
    assert dyck.info()["beyond_plain_logic"] is None and dyck.info()["modal_depth"] == 2
    assert "beyond plain K_t[#]: uses prev" in compiled(example("no_aaa")).info().values()


def own_majority(tokens):
    weights = Weights(Fixed(3, 8, accumulate="exact"), ["vote", "mean"])
    return Transformer(
        weights.arithmetic,
        channels=weights.channels,
        tokens=tokens,
        embedding=weights.matrix([{"vote": {"a": 1, "b": -1}.get(token, 0)} for token in tokens]),
        layers=[weights.layer([weights.head({"mean": {"vote": 1}})], [])],
        readout=weights.linear([{"mean": 1}]),
    )


@pytest.mark.parametrize("tokens", [("BOS", "a", "b"), ("a", "BOS", "b"), ("a", "b", "BOS")])
def test_a_transformer_of_the_users_own(tokens, tmp_path):
    ProgramModel(own_majority(tokens)).save(tmp_path / "own")
    model = load(tmp_path / "own")
    assert model.alphabet == ("a", "b") and model.max_length is None
    assert model.run(["", "aab", "abb", "ab"])[:, 0].tolist() == [False, True, False, False]
    with pytest.raises(InputError, match="not compiled"):
        model.locate("vote")


def test_a_transformer_without_bos_is_refused():
    with pytest.raises(InputError, match="BOS"):
        ProgramModel(own_majority(("a", "b")))


def test_a_channel_is_named_after_what_it_holds_at_either_stage():
    model = lower([example("dyck1")], Options(keep_all=True))
    assert all(line in model.locate(line).channel for line in ("lefts", "violation"))
