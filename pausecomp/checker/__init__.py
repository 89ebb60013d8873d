"""Test a model against direct evaluation of its source, or against a file of vectors."""

from typing import Any

from circuits import Circuit
from pausecomp import files, sources
from pausecomp.checker import circuit
from pausecomp.checker.report import Failure, Report
from pausecomp.compiler import model_of, saved_model
from pausecomp.errors import InputError
from pausecomp.inputs import read_vectors
from pausecomp.models.base import Model, on_device
from pausecomp.models.circuit import CircuitModel
from pausecomp.options import ENGINES, choose

__all__ = ["Failure", "Report", "check"]


def check(
    source: sources.Source | Model,
    model: Model | files.PathLike | None = None,
    *,
    vectors: files.PathLike | None = None,
    samples: int | None = None,
    seed: int = 0,
    engine: str = "sparse",
    device: str | None = None,
    **options: Any,
) -> Report:
    """Check `model`, or without one the source's own. With `vectors`, the source itself may be a model."""
    choose("the engine", engine, ENGINES)
    if samples is not None and (not isinstance(samples, int) or samples < 1):
        raise InputError(f"the number of samples must be a whole number, 1 or more, not {samples!r}")
    if isinstance(source, Model) or sources.is_model(source):
        if vectors is None or model is not None:
            raise InputError("a model is checked against something; use SOURCE --model MODEL, or MODEL --vectors FILE")
        parsed, checked = None, model_of(source, **options)
    else:
        parsed = sources.read(
            source, alphabet=options.get("alphabet") if model is None else options.pop("alphabet", None)
        )
        checked = model_of(parsed, **options) if model is None else saved_model(model, **options)
        if isinstance(parsed, Circuit) != isinstance(checked, CircuitModel):
            raise InputError(f"the model is that of a {checked.kind}, but {parsed.name} is not one; give its source")
    checked = on_device(checked, device) if device else checked
    name = parsed.name if isinstance(source, Circuit) and parsed else getattr(source, "name", str(source))
    facts = (name, checked.transformer.arithmetic.name, engine)
    assert isinstance(checked, CircuitModel)
    if isinstance(parsed, Circuit):
        circuit.check_ports(parsed, checked)
    if vectors is not None:
        inputs, expected, lines = read_vectors(vectors, checked)
        count, failure = circuit.compare(
            checked, inputs, expected, engine, lambda row, output: f"output {output} ({lines.where(row)})"
        )
        return Report(*facts, "vectors", count, f"the {len(inputs):,} vectors of {vectors}", failure)
    assert isinstance(parsed, Circuit)
    inputs, method, summary = circuit.choose_inputs(parsed, samples, seed)
    count, failure = circuit.against_source(parsed, checked, inputs, engine)
    return Report(*facts, method, count, summary, failure)
