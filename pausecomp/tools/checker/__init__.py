"""Test a model against direct evaluation of its source, against vectors, or against a Python function."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options, check_pairing, choose, whole_number
from pausecomp.compiler import build
from pausecomp.models.base import Runnable, on_device
from pausecomp.models.clocked import Clocked
from pausecomp.sources.pairing import about_undefined
from pausecomp.tools.checker import circuit, cycles, program
from pausecomp.tools.checker.report import CheckOptions, Failure, Report
from pausecomp.tools.subjects import subjects
from pausecomp.tools.witness import Witness

__all__ = ["Failure", "Report", "check"]


def check(
    source: sources.Source | Runnable,
    model: Runnable | files.PathLike | None = None,
    *,
    vectors: files.PathLike | Iterable[Any] | None = None,
    reference: Callable[..., Any] | None = None,
    samples: int | None = None,
    seed: int = 0,
    engine: str = "sparse",
    device: str | None = None,
    pair_by: str | None = None,
    **options: Any,
) -> Report:
    """Check `model`, or without one a new compile of the source. The report is true only if the check passed.

    The right outputs are the source's own; or those of `vectors`, a file or pairs of an input and its output; or those
    that `reference(**inputs)` returns in a dictionary. With either of these, the source may itself be a model.
    """
    if vectors is not None and reference is not None:
        raise InputError("give either vectors or a reference, and make two checks of both")
    seed = whole_number("--seed", seed)
    if samples is not None:
        samples = whole_number("--samples", samples, least=1)
        if vectors is not None:
            raise InputError("every line of --vectors is tried; leave out --samples")
    chosen = Options.of(options)
    check_pairing(pair_by)
    parsed, checked = subjects(source, model, chosen)
    if parsed is not None and checked is None:
        checked = build(parsed, chosen)
    assert checked is not None
    checked = on_device(checked, device) if device else checked
    checker: Any = cycles if isinstance(checked, Clocked) else {"circuit": circuit, "program": program}[checked.kind]
    choose(f"the engine for a {checked.kind}", engine, checker.ENGINES)
    request = CheckOptions(samples, seed, engine, chosen.max_length, chosen.allow_inexact, pair_by, chosen.cycles)
    witness = Witness()
    if vectors is not None:
        found = checker.against_vectors(checked, vectors, request)
    elif reference is not None:
        found = checker.against_reference(parsed, checked, reference, request)
    elif parsed is not None:
        found = checker.against_source(parsed, checked, request)
    else:
        raise InputError("a model is checked against something; use SOURCE --model MODEL, or MODEL --vectors FILE")
    if vectors is not None or reference is not None:  # a pairing with the source has said it already
        found = replace(found, summary=found.summary + about_undefined(parsed))
    if engine == "sparse":
        witness.confirm(checked, found.failure and found.failure.input)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else source.name
    return Report(**vars(found), source=name, precision=checked.precision, engine=checked.engine or engine)
