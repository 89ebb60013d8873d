"""Test a model against direct evaluation of its source, or against a file of vectors."""

import os
from typing import Any

from circuits import Circuit
from logic import Program
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import ENGINES, choose, whole_number
from pausecomp.compiler import compile
from pausecomp.models.base import Model, on_device
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.tools.checker import circuit, program
from pausecomp.tools.checker.report import Failure, Finding, Report
from pausecomp.tools.subjects import subjects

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
    """Check `model`, or without one a new compile of the source. With `vectors`, the source may itself be a model."""
    seed = whole_number("--seed", seed)
    if samples is not None:
        samples = whole_number("--samples", samples, least=1)
        if vectors is not None:
            raise InputError("every line of --vectors is tried; leave out --samples")
    parsed, checked = subjects(source, model, options)
    if parsed is not None and checked is None:
        checked = compile(parsed, **options)
    assert checked is not None
    checked = on_device(checked, device) if device else checked
    choose(f"the engine for a {checked.kind}", engine, ENGINES if isinstance(checked, CircuitModel) else ENGINES[:2])
    beyond, length = options.get("allow_inexact", False), options.get("max_length")
    found: Finding
    match parsed, checked:
        case Circuit() | None, CircuitModel() if vectors is not None:
            found = circuit.against_vectors(checked, vectors, engine)
        case Program() | None, ProgramModel() if vectors is not None:
            found = program.against_vectors(checked, vectors, engine, beyond)
        case Circuit(), CircuitModel():
            found = circuit.against_source(parsed, checked, samples, seed, engine)
        case Program(), ProgramModel():
            found = program.against_source(parsed, checked, samples, seed, engine, length, beyond)
        case _:
            raise InputError("a model is checked against something; use SOURCE --model MODEL, or MODEL --vectors FILE")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else source.name
    return Report(**vars(found), source=name, precision=checked.transformer.arithmetic.name, engine=engine)
