import random

import numpy as np
import pytest
import torch

import logic
import pausecomp
from bench import programs as study
from logic.sampling import short_words
from pausecomp.basics.errors import InputError
from pausecomp.equivalence.deadline import Deadline
from pausecomp.tools.prover import prove
from pausecomp.tools.prover.programs.counters import Counters
from pausecomp.tools.prover.programs.pair import Pair
from tests.support.compiled import assert_agrees, compiled, example, random_words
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


def test_the_model_of_another_program_is_refuted_by_a_long_word():
    model = compiled(pausecomp.read("dyck:depth=20"), precision="constant")
    proof = prove(example("dyck1"), model)
    assert proof.verdict == "different" and not model.run([proof.counterexample])[0, 0]
    assert logic.evaluate(example("dyck1"), [proof.counterexample])[0]
    assert prove(example("dyck1"), model, up_to=12)


def test_a_wrong_next_symbol_is_a_difference():
    model = compiled(example("dyck1_lm"), precision="constant")
    model.transformer.readout.weight[2] = 0
    proof = prove(example("dyck1_lm"), model)
    assert (proof.verdict, proof.counterexample) == ("different", "ε") and "the model allows )" in proof.reason


@pytest.mark.parametrize("options", [{"precision": "float64"}, {"precision": "log", "max_length": 40}])
def test_a_model_with_a_length_limit_is_only_searched(options):
    model = compiled(program('#["a"] > 20'), **options)
    proof = prove(program('#["a"] > 20'), model)
    assert proof.verdict == "undecided" and "--precision constant" in proof.reason and "words tried" in proof.reason
    assert prove(program('#["a"] > 21'), model).counterexample.count("a") == 21


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("name", ["dyck1_lm", "anbncn", "no_aaa"])
def test_changed_weights_are_decompiled_faithfully_and_judged_soundly(name):
    source, rng, verdicts = example(name), random.Random(name), set()
    words = short_words(source.alphabet, 512)
    for _ in range(10):
        model = compiled(source, precision="constant")
        weights = rng.choice([tensor for tensor in model.transformer.parameters() if tensor.any()]).view(-1)
        place = rng.choice(weights.nonzero()[:, 0].tolist() if rng.random() < 0.5 else range(len(weights)))
        weights[place] = rng.choice([number for number in (-1, 0, 1) if number != weights[place]])
        assert_agrees(model, pausecomp.decompile(model), random_words(source, 8, 30))
        proof = prove(source, model, time_limit=2)
        verdicts.add(proof.verdict)
        if proof:
            assert (model.run(words)[:, 0] == logic.evaluate(source, words)).all()
        elif "accepts the word" in proof.reason:
            assert model.run([proof.counterexample])[0, 0] != logic.evaluate(source, [proof.counterexample])[0]
    assert "different" in verdicts


def test_merging_finds_a_count_that_the_model_holds_as_its_negation():
    """With few samples, least squares missed it, and the proof took minutes."""
    chance = random.Random(3)
    words = ("".join(chance.choices("abcdefgh", k=chance.randint(3, 7))) for _ in range(30))
    program = pausecomp.from_regex("|".join(words))
    pair = Pair.of(program, pausecomp.decompile(pausecomp.compile(program, precision="constant")), ("a", "b"))
    counters = Counters(pair.alphabet, pair.differ, Deadline(60))
    assert counters.find(counters.holds) is False
