"""Turns a cell into its row. This is what runs on a worker."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from circuits import Circuit
from pausecomp import compiler
from pausecomp.basics.errors import InexactError, InputError
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import Options
from pausecomp.core.arithmetic import Fixed
from pausecomp.experiments.sweeps.cells import SCANNED, Cell, Row
from pausecomp.experiments.sweeps.trials import CircuitTrial, ProgramTrial, since
from pausecomp.sources import families

Trial = CircuitTrial | ProgramTrial

_MODEL_FACTS = (
    *("tokens", "pause_tokens", "layers", "width", "weights", "position_parameters"),
    *("precision", "bits", "rounding", "accumulate"),
)


def measure(cell: Cell) -> Row:
    """Never raises: whatever stops the work is a refusal, with what had been measured until then."""
    found: Row = {}
    try:
        with size_limits(**asdict(cell.limits)), warnings.catch_warnings(action="ignore"):
            for facts in _findings(cell):
                found |= facts
    except ValueError as error:
        return cell.refusal(str(error), **found)
    except Exception as error:
        return cell.refusal(f"{type(error).__name__}: {error}", **found)
    return cell.row(**found)


def _findings(cell: Cell) -> Iterator[Row]:
    subject = cell.subject
    if subject.problem is not None:
        raise InputError(subject.problem)
    source = families.build(subject.label) if subject.content is None else subject.content
    trial = CircuitTrial(source, cell) if isinstance(source, Circuit) else ProgramTrial(source, cell)
    yield trial.sizes()
    if cell.effort.scan and cell.options.precision in SCANNED:
        yield from _scan(trial, cell.options)
        return
    model, facts = _build(trial, cell.options)
    yield facts
    yield trial.run(model)


def _build(trial: Trial, options: Options) -> tuple[Any, Row]:
    started = time.perf_counter()
    model: Any = compiler.compile(trial.source, **asdict(options))
    seconds, info = since(started), model.info()
    more = {"generated_tokens": 0, "parameters": info["weights"] + info["position_parameters"]}
    return model, more | {name: info[name] for name in _MODEL_FACTS} | trial.claims(model) | {
        "compile_seconds": seconds
    }


def _scan(trial: Trial, options: Options) -> Iterator[Row]:
    """The first format that is not found wrong. More bits can be worse, so none is left out by bisection."""
    options = trial.bounded(options)
    bound, bound_facts = _build(trial, options)
    yield {"bound_precision": bound_facts["precision"], "bound_bits": bound_facts["bits"]}
    for candidate in filter(trial.may_work, _formats(options.rounding, bound_facts["bits"])):
        try:
            model, facts = _build(trial, replace(options, precision=candidate.name, max_length=None))
            if trial.fails_quickly(model):
                continue
        except InexactError:  # the format cannot hold the weights
            continue
        if (outcome := trial.run(model))["verdict"] != "wrong":
            yield facts | outcome
            return
    yield bound_facts | trial.run(bound)


def _formats(rounding: str, bits: int) -> list[Fixed]:
    """Those with fewer than `bits` bits that can hold 1, fewest first."""
    return [Fixed(whole, total - whole, rounding) for total in range(1, bits - 1) for whole in range(1, total + 1)]
