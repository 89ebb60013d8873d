import contextlib
import re

import numpy as np
import pytest

import logic
import pausecomp
from logic import Line, Program
from pausecomp.basics.errors import InexactError, InputError, LimitError
from tests.support.compiled import assert_agrees, compiled, example, random_words
from tests.support.paths import shared, vectors
from tests.support.programs import random_program, words_up_to


def constant(program, **options):
    return compiled(program, precision="constant", **options)


@pytest.mark.parametrize("path", shared("languages/*.crasp"))
def test_labelled_languages(path):
    words, labels = zip(*vectors(path), strict=True)
    assert constant(pausecomp.read(path)).run(words)[:, 0].tolist() == [label == "1" for label in labels]


@pytest.mark.parametrize("name", ["astar_bstar", "astar_bstar_astar", "anbncn", "dyck1_formula", "hello"])
def test_the_papers_formulas_take_few_bits_and_blocks(name):
    program = example(name)
    model, words = constant(program), words_up_to(program.alphabet, 5)
    facts = model.info()
    assert facts["bits"] == (4 if name == "hello" else 2) and facts["layers"] <= 2 * program.modal_depth
    assert (facts["rounding"], facts["accumulate"], facts["max_length"]) == ("floor", "exact", None)
    assert model.every_length and "every length" in facts["length_limit"]
    assert model.run(words)[:, 0].tolist() == logic.evaluate(program, words).tolist()


@pytest.mark.parametrize(
    ("formula", "bits"),
    [
        ('#["a"] >= 4', 3),
        ('#["a"] > 4', 4),
        ('#["a"] + #["b"] > #["c"]', 2),
        ('100 * #["a"] > 200 * #["b"]', 3),
        ('#["a"] = 1000000', 21),
        (" and ".join(f'prev("a", {k})' for k in range(1, 9)), 2),
    ],
)
def test_bits_follow_the_constants(formula, bits):
    program = logic.parse(formula, alphabet="a b c")
    model = constant(program)
    assert model.info()["bits"] == bits
    assert_agrees(model, program, random_words(program, 8, 12))


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_at_every_position(seed):
    program = random_program(seed)
    model = constant(program, keep_all=seed % 4 == 3)
    assert_agrees(model, program, random_words(program, 8, 200, seed))
    assert_agrees(model, program, random_words(program, 4, 10, seed), "dense")


def test_near_misses_beyond_the_reach_of_float32():
    deep = np.repeat([0, 1], 100_000)
    words = [deep, deep[:-1], np.append(deep, [1, 0])]
    assert constant(example("dyck1")).run(words)[:, 0].tolist() == [True, False, False]


def test_windows_and_chains_of_cases_stay_shallow():
    window = " + ".join(f'(prev("a", {k}) ? 1 : 0)' for k in range(1, 21))
    chain = "".join(f'mod(12, {k}) ? #["a"] - {k} : ' for k in range(11))
    for formula, depth in [(f"{window} >= 9", 2), (f'{window} > #["b"]', 4), (f'({chain}#["b"]) > 9', 3)]:
        program = logic.parse(formula, alphabet="a b")
        model = constant(program)
        assert model.transformer.depth <= depth
        assert_agrees(model, program, random_words(program, 8, 40))


@pytest.mark.parametrize("test", ['#["a"] > {k}', "mod(20, {k})"])
def test_tests_that_imply_each_other_make_few_cases(test):
    addends = [f'({test.format(k=k)} ? #["b"] : {k} - #["a"])' for k in range(20)]
    program = logic.parse(f'low := #["a"] > 3\n{" + ".join(addends)} > 0')
    model = constant(program)
    assert model.transformer.width < 200
    assert_agrees(model, program, random_words(program, 12, 40))
    with pytest.raises(InputError, match="--keep-all"):
        model.force({"low": 1})


@pytest.mark.parametrize("formula", ['mod(3, 0) and #["a"] > 5', 'prev(not "a") or #[not "a"] + 2 = #[prev("a")]'])
def test_a_single_symbol_is_the_opposite_of_bos(formula):
    program = logic.parse(formula)
    assert_agrees(constant(program), program, np.zeros((1, 12), int))


def test_many_cases_are_shared_or_refused():
    program = logic.parse(" + ".join(f'(prev("a", {k}) ? #["b"] : {k} - #["c"])' for k in range(1, 8)) + " > 20")
    assert_agrees(constant(program), program, random_words(program, 12, 30))
    with pausecomp.size_limits(cases=100), pytest.raises(LimitError, match="another --precision"):
        constant(program)


def test_programs_side_by_side_and_a_language_model():
    programs = [example("dyck1_lm"), example("astar_bstar")]
    model = pausecomp.compile(programs, precision="constant")
    words = words_up_to(model.alphabet, 4)
    widened = [Program(program.name, model.alphabet, program.lines) for program in programs]
    assert model.run(words).T.tolist() == [logic.evaluate(program, words).tolist() for program in widened]
    samples = [pausecomp.generate(each, count=50, max_symbols=30) for each in (model, pausecomp.compile(programs))]
    assert samples[0] == samples[1] and any(samples[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "constant", "rounding": "zero"}, "only floor keeps the sign"),
        ({"precision": "constant", "accumulate": "stepwise", "allow_inexact": True}, "attention weight"),
        ({"precision": "fixed:2.0", "rounding": "floor"}, "which is fixed:3.0"),
    ],
)
def test_other_arithmetic_is_refused(options, message):
    with pytest.raises(InexactError, match=message):
        compiled(example("hello"), **options)


def test_a_count_is_the_sum_of_its_channel():
    program = logic.parse('height := #["("] - #[")"] + 1\nlow := height < 1\nworst := min(height, 0)\n#[low] = worst')
    model, expected = constant(program, keep_all=True), logic.evaluate_lines(program, "(()))(")
    for name, read in [("height", np.cumsum), ("low", np.ravel)]:
        place = model.locate(name)
        values = model.trace("(()))(", layers=place.layer, channels=place.channel, stage=place.stage).values
        assert read(values * place.polarity).tolist() == expected[name].tolist()
    with pytest.raises(InputError, match="min, max or a conditional"):
        model.locate("worst")
    with pytest.raises(InputError, match=r"--precision fixed:\d+\.0 --rounding floor"):
        model.force({"height": 64})


@pytest.mark.parametrize("seed", range(1, 5))
def test_forcing_equals_the_source_with_that_line_forced(seed):
    program = random_program(seed, depth=2, cases=seed % 2)
    terms = [Line(f"t{k}", node) for k, node in enumerate(program.nodes) if not node.is_formula][::3]
    program = Program("forced", program.alphabet, (*terms, *program.lines))
    words, rng = random_words(program, 4, 8), np.random.default_rng(seed)
    wide, plain = compiled(program, precision="fixed:16.0", rounding="floor", keep_all=True), constant(program)
    for line in program.lines:
        value = int(rng.integers(2) if line.node.is_formula else rng.choice([-64, -1, 0, 2, 64]))
        if line.node.is_formula or not seed % 2 or wide.signals[line.name].sites:
            assert_agrees(wide.force({line.name: value}), program, words, force={line.node: value})
        with contextlib.suppress(InputError):
            assert_agrees(plain.force({line.name: value}), program, words, force={line.node: value})


@pytest.mark.parametrize("forced", [{"violation": 1}, {"violation": 0, "balanced": 1}, {"matched": 0}])
def test_forcing_a_comparison_leaves_the_half_of_an_equality_alone(forced):
    program = example("dyck1")
    nodes = {program.named[name]: value for name, value in forced.items()}
    assert_agrees(constant(program).force(forced), program, random_words(program, 8, 6), force=nodes)


def test_a_saved_model_keeps_its_claim_until_a_weight_changes(tmp_path):
    constant(example("dyck1")).save(tmp_path / "m.safetensors")
    model = pausecomp.load(tmp_path / "m.safetensors")
    assert model.every_length and model.force({"matched": 1}).run(")(").tolist() == [[True]]
    model.transformer.readout.weight.neg_()
    assert not model.every_length and "length_limit" not in model.info()


@pytest.mark.parametrize(
    ("formula", "options"),
    [('#["a"] > #["b"]', {}), ('#["a"] > #["b"]', {"accumulate": "stepwise"}), ('9 * #["a"] > #["b"]', {})],
)
def test_a_refusal_of_whole_numbers_names_the_options_that_work(formula, options):
    program, options = pausecomp.parse(formula), {"precision": "fixed:1.0", **options}
    with pytest.raises(InexactError, match=r"; with .*--rounding floor.* exact at every length") as refusal:
        pausecomp.compile(program, **options)
    offered = dict(re.findall(r"--(\w+) (\S+)", str(refusal.value).partition("; with")[2]))
    assert ("precision" in offered) == formula.startswith("9")
    assert pausecomp.compile(program, **options | offered).max_length is None
