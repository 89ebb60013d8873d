import random
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch

import logic
import pausecomp
from logic import Kind, Line, Program, syntax
from logic.sampling import short_words
from pausecomp.basics.errors import InputError
from pausecomp.tools.prover import prove
from tests.support.compiled import assert_agrees, compiled, example, random_words
from tests.support.paths import DATA, shared
from tests.support.programs import random_program

EXAMPLES = [pytest.param(path, id=path.name) for path in sorted(DATA.iterdir()) if path.suffix in logic.EXTENSIONS]
pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")


def program(text):
    return logic.parse(text, "p.crasp", "a b")


def tells_apart(word, first, second):
    return pausecomp.evaluate(first, [word]) != pausecomp.evaluate(second, [word])


# Two programs


@pytest.mark.parametrize("name", ["anbncn", "hello", "astar_bstar", "astar_bstar_astar", "dyck1"])
def test_the_pairs_of_examples_are_equal(name):
    proof = prove(example(name), against=example("dyck1_formula" if name == "dyck1" else f"{name}_steps"))
    assert proof.verdict == "proved" and "at every length" in proof.reason


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('#["a" and #["b"] >= 1] = 0', '#["a" and prev("b")] = 0'),
        ('prev(prev(not "a"))', 'prev("b", 2)'),
        ("mod(2, 0)", "2 * #[mod(2, 0)] = #[true]"),
    ],
)
def test_pairs_that_need_an_invariant(first, second):
    assert prove(program(first), against=program(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (program('#["a"] >= 40'), program('#["a"] >= 41')),
        (program('#["a"] >= 100000'), program('#["a"] >= 100001')),
        (program('prev("a", 100)'), program('prev("a", 101)')),
        (program('mod(97, 0) and #["a"] > #["b"]'), program("false")),
        (example("dyck1"), pausecomp.read("dyck:depth=20")),
    ],
)
def test_a_difference_on_long_words_is_found(first, second):
    proof = prove(first, against=second)
    assert proof.verdict == "different" and tells_apart(proof.counterexample, first, second)


def test_a_difference_out_of_reach_is_undecided_and_never_proved():
    proof = prove(program(f'#["a"] >= {10**12}'), against=program("false"), time_limit=1)
    assert proof.verdict == "undecided" and "agree on all words up to length" in proof.reason
    assert all("invariant" not in str(child.cmdline()) for child in psutil.Process().children())


def changed(source, rng):
    """The program with one constant, relation or distance changed."""
    nodes = logic.walk([source.accept])
    chosen, new = rng.choice([n for n in nodes if n.kind in (Kind.CONSTANT, Kind.COMPARE, Kind.PREV)]), {}
    for node in nodes:
        value = node.value
        if node is chosen:
            value = rng.choice(syntax.RELATIONS) if node.kind is Kind.COMPARE else value + 1
        new[node] = syntax.make(node.kind, tuple(new[arg] for arg in node.args), value)
    return Program("changed", source.alphabet, (Line("accept", new[source.accept]),))


def test_no_verdict_contradicts_short_words(monkeypatch):
    monkeypatch.setattr("pausecomp.tools.prover.programs.SHORT_WORDS", 1)  # which would decide most pairs
    words, verdicts = short_words("ab", 2048), []
    for seed in range(14):
        first = random_program(seed, depth=1 + seed % 3, alphabet="ab")
        second = changed(first, random.Random(seed))
        proof = prove(first, against=second, time_limit=2)
        verdicts.append(proof.verdict)
        if proof.verdict == "different":
            assert tells_apart(proof.counterexample, first, second)
        elif proof:
            assert (logic.evaluate(first, words) == logic.evaluate(second, words)).all()
    assert {"proved", "different"} <= set(verdicts)


def test_z3_is_imported_on_use():
    code = "import sys, pausecomp; pausecomp.prove('dyck', against='dyck', up_to=2); assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


# A model


@pytest.mark.parametrize("path", [*EXAMPLES, *shared("languages/*.crasp")])
def test_every_example_is_proved_from_its_weights(path):
    proof = prove(path)
    assert proof.verdict == "proved" and "the model" in proof.reason and "at every length" in proof.reason


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_are_proved(seed):
    assert prove(random_program(seed), keep_all=seed % 4 == 3)


def test_a_model_with_large_constants_and_many_booleans_is_proved():
    assert prove(program(" or ".join(f'#["a"] = {10**k} * #["b"] + {7**k}' for k in range(12))))


def test_the_model_of_another_program_is_refuted_by_a_long_word():
    model = compiled(pausecomp.read("dyck:depth=20"), precision="constant")
    proof = prove(example("dyck1"), model)
    assert proof.verdict == "different" and not model.run([proof.counterexample])[0, 0]
    assert logic.evaluate(example("dyck1"), [proof.counterexample])[0]
    assert prove(example("dyck1"), model, up_to=12)


def test_one_output_of_several_is_proved_over_its_own_alphabet():
    programs = [example("dyck1_lm"), example("astar_bstar")]
    model = pausecomp.compile(programs, precision="constant")
    assert all(prove(each, model) for each in programs)
    with pytest.raises(InputError, match="outputs are dyck1_lm, astar_bstar"):
        prove(example("no_aaa"), model)


def test_a_wrong_next_symbol_is_a_difference():
    model = compiled(example("dyck1_lm"), precision="constant")
    model.transformer.readout.weight[2] = 0
    proof = prove(example("dyck1_lm"), model)
    assert (proof.verdict, proof.counterexample) == ("different", "ε") and "the model allows )" in proof.reason


@pytest.mark.parametrize("name", ["dyck1_lm", "anbncn", "no_aaa"])
def test_no_verdict_on_changed_weights_contradicts_running_the_model(name):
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


@pytest.mark.parametrize("options", [{"precision": "float64"}, {"precision": "log", "max_length": 40}])
def test_a_model_with_a_length_limit_is_only_searched(options):
    model = compiled(program('#["a"] > 20'), **options)
    proof = prove(program('#["a"] > 20'), model)
    assert proof.verdict == "undecided" and "--precision constant" in proof.reason and "words tried" in proof.reason
    assert prove(program('#["a"] > 21'), model).counterexample.count("a") == 21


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
