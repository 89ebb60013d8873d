import numpy as np
import pytest
import torch

import logic
import pausecomp
from bench import programs as study
from pausecomp.basics.errors import InputError
from pausecomp.tools.prover import prove
from tests.support.compiled import assert_agrees, example, random_words
from tests.support.paths import DATA, shared
from tests.support.programs import random_program

EXAMPLES = sorted(path for path in DATA.iterdir() if path.suffix in (".crasp", ".cr", ".foc"))


def program(text):
    return logic.parse(text, "p.crasp", "a b")


@pytest.mark.parametrize("path", [*EXAMPLES, *shared("languages/*.crasp")])
def test_examples_are_proved_at_every_length(path):
    proof = prove(path)
    assert proof and proof.reason.endswith("at every length")
    assert ("allow the same symbols" in proof.reason) == (path.name == "dyck1_lm.crasp")


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_are_proved(seed):
    assert prove(random_program(seed, 1 + seed % 3), keep_all=seed == 4)


def test_each_output_of_a_saved_model_is_proved(tmp_path):
    programs = [example("astar_bstar"), example("no_aaa")]
    pausecomp.compile(programs, precision="constant").save(tmp_path / "m.safetensors")
    assert all(prove(each, tmp_path / "m.safetensors") for each in programs)


def test_one_output_of_several_is_proved_over_its_own_alphabet():
    programs = [example("dyck1_lm"), example("astar_bstar")]
    model = pausecomp.compile(programs, precision="constant")
    assert all(prove(each, model) for each in programs)
    with pytest.raises(InputError, match="outputs are dyck1_lm, astar_bstar"):
        prove(example("no_aaa"), model)


def test_a_model_that_is_wrong_only_on_long_words_is_refuted_by_a_run():
    source, other = (program(f'#["a"] >= {n}') for n in (300, 301))
    model = pausecomp.compile(other, precision="constant")
    proof = prove(source, model)
    assert proof.verdict == "different" and proof.counterexample.count("a") == 300
    assert not model.run(proof.counterexample)[0, 0]


def test_a_wrong_next_symbol_is_refuted():
    text = (DATA / "dyck1_lm.crasp").read_text(encoding="utf-8")
    wrong = logic.parse(text.replace("rights < lefts", "rights < lefts and lefts != 30"))
    proof = prove(example("dyck1_lm"), pausecomp.compile(wrong, precision="constant"))
    assert proof.counterexample == "(" * 30 and "allows ) after the word" in proof.reason


@pytest.mark.parametrize("options", [{"precision": "float32"}, {"precision": "log", "max_length": 20}])
def test_a_model_with_a_length_bound_is_searched_and_not_proved(options):
    proof = prove(example("astar_bstar"), up_to=20, **options)
    assert proof.verdict == "undecided" and "--precision constant" in proof.reason and "words tried" in proof.reason
    assert (
        prove(example("astar_bstar_astar"), pausecomp.compile(example("astar_bstar"), **options)).counterexample == "ba"
    )


def test_no_verdict_on_changed_weights_contradicts_running_the_model():
    counts = study.study(study.changed_weight, range(0, 16, 2), 60)
    assert not counts["contradicted"] and counts["proved"] and counts["different"]


def test_a_model_with_large_constants_and_many_booleans_is_proved():
    assert prove(program(" or ".join(f'#["a"] = {10**k} * #["b"] + {7**k}' for k in range(12))))


@pytest.mark.parametrize("seed", range(12))
def test_any_whole_number_weights_are_decompiled_faithfully(seed):
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return rng.integers(-3, 4, shape) * (rng.random(shape) < 0.6)

    tensors = {"embedding": draw(4, 3), "positions": draw(3, 3), "readout.weight": draw(1, 3)}
    for layer in range(2):
        tensors |= {f"layers.{layer}.heads.{head}.value": draw(3, 3) for head in (0, 1)}
        tensors[f"layers.{layer}.heads.1.offset"] = seed % 3
        tensors |= {f"layers.{layer}.hidden.weight": draw(2, 3), f"layers.{layer}.hidden.bias": draw(2)}
        tensors[f"layers.{layer}.output.weight"] = draw(3, 2)
    precision = f"fixed:{2 + seed % 2}.0"
    model = pausecomp.from_tensors(tensors, alphabet="a b c", precision=precision, rounding="floor", periodic=True)
    found = pausecomp.decompile(model)
    assert_agrees(model, found, random_words(found, 30, 20, seed))


def test_a_transformer_of_ones_own_is_proved_through_its_states():
    tensors = {
        "embedding": torch.tensor([[1, 0], [-1, 0], [0, 0]]),
        "layers.0.heads.0.value": [[0, 0], [1, 0]],
        "readout.weight": [[0, 1]],
    }
    model = pausecomp.from_tensors(tensors, alphabet="a b", precision="fixed:2.2")
    assert prove(program('8 * (#["a"] - #["b"]) > #[true] + 1'), model)
    assert prove(program('#["a"] > #["b"]'), model).verdict == "different"


def test_the_time_limit_covers_decompiling():
    proof = prove(example("dyck1"), time_limit=1e-9)
    assert proof.verdict == "undecided" and "not decompiled" in proof.reason
