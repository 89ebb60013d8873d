import pytest

import logic
import pausecomp
from bench import programs as study
from pausecomp.tools.prover import prove
from tests.support.compiled import example
from tests.support.paths import DATA, shared
from tests.support.programs import random_program

EXAMPLES = sorted(path for path in DATA.iterdir() if path.suffix in (".crasp", ".cr", ".foc"))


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
    assert all(prove(program, tmp_path / "m.safetensors") for program in programs)


def test_a_model_that_is_wrong_only_on_long_words_is_refuted_by_a_run():
    source, other = (logic.parse(f'#["a"] >= {n}', alphabet="a b") for n in (300, 301))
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
