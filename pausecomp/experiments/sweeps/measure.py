"""Turns a cell into its row. This is what runs on a worker."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from circuits import Circuit
from pausecomp import compiler
from pausecomp.basics.errors import InexactError
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import Options
from pausecomp.compiler import budget
from pausecomp.compiler.optimizer import Rival
from pausecomp.core.arithmetic import Fixed
from pausecomp.experiments.sweeps.cells import SCANNED, Cell, Row, layout_of
from pausecomp.experiments.sweeps.trials import CircuitTrial, ClockedTrial, ProgramTrial, outcome_of, since
from pausecomp.tools.prover import prove
from pausecomp.tools.prover.models import prove_model

Trial = CircuitTrial | ProgramTrial

_MODEL_FACTS = (
    *("tokens", "pause_tokens", "layers", "width", "weights", "position_parameters"),
    *("precision", "bits", "rounding", "accumulate", "heads", "generated_tokens", "parameters", "abc"),
)


def measure(cell: Cell) -> Row:
    """Never raises: whatever stops the work is a refusal, with what had been measured until then."""
    found: Row = {}
    try:
        with size_limits(**asdict(cell.limits)), warnings.catch_warnings(record=True, action="always") as notes:
            for facts in _findings(cell):
                found |= facts
        if cell.options.optimize and not found.get("note"):  # why a result of ABC was not used
            found["note"] = next((str(note.message) for note in notes if "--optimize" in str(note.message)), None)
    except ValueError as error:
        return cell.refusal(str(error), **found)
    except Exception as error:
        return cell.refusal(f"{type(error).__name__}: {error}", **found)
    return cell.row(**found)


def _findings(cell: Cell) -> Iterator[Row]:
    if cell.rival is not None:
        yield from _of_a_frontier(cell, cell.rival)
        return
    source = cell.subject.source(cell.options)
    of_a_circuit = ClockedTrial if cell.options.is_recurrent else CircuitTrial
    trial = of_a_circuit(source, cell) if isinstance(source, Circuit) else ProgramTrial(source, cell)
    yield trial.sizes()
    options = cell.options
    if isinstance(source, Circuit) and options.budget:
        options = budget.cheapest(compiler.planner_for(source, options), options, source.name).options
        yield layout_of(options)
    if cell.effort.scan and options.precision in SCANNED:
        yield from _scan(trial, options)
        return
    model, facts = _build(trial, options)
    yield facts
    yield trial.run(model)


def _of_a_frontier(cell: Cell, rival: Rival) -> Iterator[Row]:
    """The search has proved the rival equal to the source, so the weights need only be proved equal to the rival.

    With `minimize`, the search began from Espresso's result, of which nothing has been proved. And a recurrent model
    needs the proof over all cycles.
    """
    model, seconds = rival.planner.plan(cell.options).build(), cell.effort.time_limit
    yield {name: value for name, value in model.info().items() if name in _MODEL_FACTS}
    if cell.options.minimize or cell.options.is_recurrent:
        proof = partial(prove, cell.subject.source(cell.options), model, time_limit=seconds)
    else:
        proof = partial(
            prove_model, rival.circuit, model, cell.subject.label, seconds, "order", alike=bool(rival.tables)
        )
    yield {"verdict": "tested"} | outcome_of(proof)


def _build(trial: Trial, options: Options) -> tuple[Any, Row]:
    started = time.perf_counter()
    model: Any = compiler.build(trial.source, options)
    seconds, info = since(started), model.info()
    facts = {name: info.get(name) for name in _MODEL_FACTS}
    return model, facts | trial.claims(model) | {"compile_seconds": seconds}


def _scan(trial: Trial, options: Options) -> Iterator[Row]:
    """The first format that is not found wrong. More bits can be worse, so none is left out by bisection."""
    options = trial.bounded(options)
    bound, bound_facts = _build(trial, options)
    yield {"bound_precision": bound_facts["precision"], "bound_bits": bound_facts["bits"]}
    for candidate in filter(trial.may_work, _formats(bound_facts["rounding"], bound_facts["bits"])):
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
