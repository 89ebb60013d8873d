import random

import numpy as np
import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.compiler.custom import from_tensors
from tests.pausecomp.tools.explainer.pages import page_data
from tests.support.paths import DATA
from tests.support.programs import naive_values, random_program

DYCK = DATA / "dyck1.crasp"


@pytest.mark.parametrize("seed", range(8))
def test_every_line_is_read_from_the_model(seed):
    program = random_program(seed, depth=1 + seed % 3)
    word = random.Random(seed).choices(program.alphabet, k=12)
    explanation = pausecomp.explain(program, word, **[{}, {"keep_all": True}][seed % 2])
    assert explanation.disagreement is None
    for line in program.lines:
        wanted = naive_values(line.node, word)
        assert explanation.expected[line.name].tolist() == wanted
        assert explanation.actual[line.name].tolist() == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    "options", [{"precision": "log"}, {"precision": "log", "rounding": "floor"}, {"precision": "float32"}]
)
def test_rounding_in_an_exact_model_is_no_disagreement(options):
    explanation = pausecomp.explain(DYCK, "(" * 600 + ")" * 400, max_length=1000, **options)
    assert explanation.disagreement is None and explanation.actual["lefts"] is not None
    assert "to 1,000 of 1,000" in str(explanation)


def test_the_first_disagreement_is_marked():
    model = pausecomp.compile(DYCK, keep_all=True)
    with torch.no_grad():
        model.transformer.embedding[1] = model.transformer.embedding[0]
    explanation = pausecomp.explain(DYCK, "(" * 150 + ")" * 150, model)
    assert explanation.disagreement == "lefts at position 151 (layer 1) is 151, not 150"
    assert ">>151" in str(explanation) and "*152" in str(explanation)
    data = page_data(explanation)
    assert [(row["name"], data["positions"][row["first"]]) for row in data["rows"] if row["first"]] == [("lefts", 151)]


@pytest.mark.parametrize(
    ("word", "key"), [("())" + "(" * 300, 3), ("()" * 90 + ")" + "()" * 90, 181), ("()" * 90, 180), ("())(", 3)]
)
def test_a_long_word_is_shown_where_it_breaks_and_where_it_ends(word, key):
    explanation = pausecomp.explain(DYCK, word)
    data = page_data(explanation)
    positions = data["positions"]
    assert positions[data["keyColumn"]] == key and positions[-1] == len(word)
    assert len(set(positions)) == min(100, len(word) + 1)
    assert data["symbols"] == [["BOS", *word][position] for position in positions]
    (matched,) = (row for row in data["rows"] if row["name"] == "matched")
    assert matched["actual"] == ["TF"[word != "()" * 90 and position >= key] for position in positions]
    assert ("  ..." in str(explanation)) == (len(word) > 300)


def test_an_inexact_run_is_that_of_the_plain_model():
    word, options = "(" * 300 + ")" * 300, {"precision": "fixed:5.5", "allow_inexact": True}
    with pytest.warns(Notice):
        explanation = pausecomp.explain(DYCK, word, **options)
        (run,) = pausecomp.compile(DYCK, **options).run([word], positions=True)
    assert explanation.actual["dyck"][1:].tolist() == run[:, 0].tolist() and explanation.disagreement
    assert explanation.actual["lefts"] is None and "--keep-all" in str(explanation)
    with pytest.raises(InexactError, match="--allow-inexact"):
        pausecomp.explain(DYCK, word, pausecomp.compile(DYCK, precision="log", max_length=10))


def test_a_bare_formula_is_shown_by_its_subformulas():
    explanation = pausecomp.explain(DATA / "anbncn.crasp", "aabc")
    np.testing.assert_allclose(explanation.actual['#["b" or "c"]'], [0, 0, 0, 1, 2], atol=1e-9)
    assert explanation.expected['#["b" or "c"]'].tolist() == [0, 0, 0, 1, 2]


def test_a_language_model_shows_what_may_come_next():
    explanation = pausecomp.explain(DATA / "dyck1_lm.crasp", "()(")
    assert explanation.actual["next )"].tolist() == [False, True, False, True]
    assert explanation.actual["next EOS"].tolist() == [True, False, True, False]
    assert explanation.disagreement is None


def test_a_signal_narrows_the_lines():
    assert list(pausecomp.explain(DYCK, "", signal="balanced").actual) == ["lefts", "rights", "balanced"]
    assert list(pausecomp.explain(DYCK, "()", signal='"("').actual) == ['"("']
    with pytest.raises(InputError, match="no line"):
        pausecomp.explain(DYCK, "()", signal="depth")


def test_models_without_their_source():
    alone = pausecomp.explain(pausecomp.compile([DYCK, DATA / "dyck1_formula.crasp"]), "()")
    assert alone.expected is None and "actual    accept accept" in str(alone) and page_data(alone)
    built = from_tensors(
        {"embedding": [[1], [-1], [0]], "readout.weight": [[1]]}, alphabet="a b", precision="fixed:2.2"
    )
    explanation = pausecomp.explain(built, "ab")
    assert explanation.actual["accept"].tolist() == [False, True, False] and page_data(explanation)
    assert pausecomp.explain(pausecomp.parse('"a" or "b"'), "ab", built).disagreement.startswith("accept at position 2")
    with pytest.raises(InputError, match="has no symbol"):
        pausecomp.explain(DYCK, "()", built)


def test_a_line_keeps_its_type_beside_the_model_of_another_program():
    source = pausecomp.parse('alphabet: ( )\nheight := #["("] - #[")"]\nviolation := #["("]\nheight = 0')
    explanation = pausecomp.explain(source, "(())", pausecomp.compile(DYCK))
    assert explanation.disagreement is None and explanation.actual["violation"] is None
    assert "height     expected    0  1  2  1  0" in str(explanation)


def test_a_large_program_is_explained_without_keeping_every_line():
    explanation = pausecomp.explain(pausecomp.parse("not " * 2001 + '"a"'), "aa")
    assert explanation.actual["accept"].tolist() == [True, False, False]
    assert "compiled with --keep-all" not in str(explanation)


@pytest.mark.parametrize("seed", range(4))
def test_constant_precision_reads_a_count_as_a_sum(seed):
    program = random_program(seed, depth=1 + seed % 2)
    word = random.Random(seed).choices(program.alphabet, k=12)
    explanation = pausecomp.explain(program, word, precision="constant")
    assert explanation and page_data(explanation)["warnings"] == []
    for line in program.lines:
        assert explanation.actual[line.name] is None or explanation.actual[line.name].tolist() == naive_values(
            line.node, word
        )


def test_constant_precision_says_what_a_count_s_channel_means():
    explanation = pausecomp.explain(DATA / "dyck1_lm.crasp", "()(", precision="constant")
    assert explanation and explanation.actual["next )"].tolist() == [False, True, False, True]
    explanation = pausecomp.explain(DYCK, "(()(", precision="constant")
    assert explanation.actual["lefts"].tolist() == [0, 1, 2, 2, 3] and "each position adds" in str(explanation)
    assert "what each position adds" in page_data(explanation)["rows"][0]["reading"]


def test_a_word_beyond_the_promised_length_is_warned_of_on_the_page():
    with pytest.warns(Notice):
        explanation = pausecomp.explain(DYCK, "()" * 300, precision="fixed:5.5", allow_inexact=True)
    assert "not exact in fixed:5.5" in page_data(explanation)["warnings"][0]
