"""Faults planted in the sparse engine and the decompilers, which `check` and `prove` must report as such."""

import dataclasses

import pytest

import pausecomp
from pausecomp.basics.errors import Notice
from pausecomp.basics.options import LAYOUTS
from pausecomp.core.transformer import Transformer
from pausecomp.engines import audit, stream
from pausecomp.engines.audit import Disagreement
from pausecomp.engines.replay import calculator, pattern, structure
from pausecomp.tools import witness
from pausecomp.tools.prover import models
from pausecomp.tools.prover.programs import models as program_models

FAULT = "this is a fault in pausecomp"


@pytest.fixture(params=["densely", "by samples"])
def both_ways(request, monkeypatch):
    monkeypatch.setattr(witness, "SHARE", 0)
    monkeypatch.setattr(audit, "DENSE_ANYWAY", 1e9 if request.param == "densely" else 0)
    if request.param == "by samples":
        monkeypatch.setattr(Transformer, "residual", None)


def hide_damage(model, monkeypatch):
    """Clears the last network's output, while the tracer goes on reading the weights that were there."""
    layer, sparse = model.transformer.each_layer()[-1], structure.SparseLayer
    sound = sparse(calculator.calculator(model.transformer.arithmetic), layer)
    monkeypatch.setattr(structure, "SparseLayer", lambda how, each: sound if each is layer else sparse(how, each))
    layer.output.weight.data.zero_()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tracer_that_overlooks_damage_proves_nothing(layout, both_ways, monkeypatch):
    model = pausecomp.compile("adder:2", layout=layout)
    assert pausecomp.prove("adder:2", model) and pausecomp.check("adder:2", model)
    hide_damage(model, monkeypatch)
    proof = pausecomp.prove("adder:2", model)
    assert proof.verdict == "undecided" and FAULT in proof.reason and "where the definition gives" in proof.reason
    with pytest.raises(Disagreement, match="after layer"):
        pausecomp.check("adder:2", model)


def test_a_key_that_the_tracer_misses_gives_no_counterexample(both_ways, monkeypatch):
    def without_first_key(*arguments, find=pattern.find):
        found = find(*arguments)
        kept = (found.keys > 0) | (found.queries == 0)
        scores = dataclasses.replace(found.scores, codes=found.scores.codes[kept])
        return pattern.Pattern(found.queries[kept], found.keys[kept], scores)

    monkeypatch.setattr(pattern, "find", without_first_key)
    model = pausecomp.compile("or:3", layout="gates")
    assert model.run(["000", "100"]).tolist() != [[False], [True]]
    assert FAULT in pausecomp.prove("or:3", model).reason
    with pytest.raises(Disagreement):
        pausecomp.check("or:3", model)


def test_a_wrong_extraction_proves_nothing(both_ways, monkeypatch):
    monkeypatch.setattr(models, "extract", lambda *_, **__: pausecomp.read("or:3"))
    proof = pausecomp.prove("or:3", pausecomp.compile("and:3"))
    assert FAULT in proof.reason and "the output y" in proof.reason


def test_a_wrong_decompilation_proves_nothing(monkeypatch):
    model, other = (pausecomp.compile(source, precision="constant") for source in ("dyck:depth=2", "dyck"))
    monkeypatch.setattr(program_models, "program_of", lambda _, of=program_models.program_of: of(other))
    assert FAULT in pausecomp.prove("dyck", model).reason


@pytest.mark.parametrize("precision", ["constant", "float64"])
def test_a_fault_in_the_running_sums_of_a_program(precision, both_ways, monkeypatch):
    model = pausecomp.compile("dyck", precision=precision)
    monkeypatch.setattr(witness, "WORD_LENGTHS", (24, 40))
    assert pausecomp.check("dyck", model, samples=4)
    monkeypatch.setattr(stream._Memory, "__call__", lambda *given, call=stream._Memory.__call__: -call(*given))
    with pytest.raises(Disagreement):
        pausecomp.check("dyck", model, samples=4)


@pytest.mark.parametrize("job", [pausecomp.check, pausecomp.prove])
@pytest.mark.parametrize("source", ["adder:2", "dyck"])
def test_a_small_model_is_run_by_the_definition(job, source, monkeypatch):
    monkeypatch.setattr(Transformer, "residual", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        job(source)


def test_inexact_floats_may_differ_with_a_notice(monkeypatch):
    model = pausecomp.compile("or:3", precision="float32")
    hide_damage(model, monkeypatch)
    with pytest.warns(Notice, match="order in which floats are added"):
        assert pausecomp.check("or:3", model)


def test_the_limit_on_scores_leaves_the_samples():
    with pausecomp.size_limits(scores=1):
        assert pausecomp.prove("adder:2") and pausecomp.check("adder:2")
