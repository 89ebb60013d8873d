"""The two ways to a model: compile a source, or load a file.

torch is imported only once a source has been read, so that a bad one is refused at once.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from circuits import Circuit
from logic import Program
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.options import GOALS, Options
from pausecomp.sources import Source

if TYPE_CHECKING:
    from pausecomp.compiler.optimizer import Optimizer
    from pausecomp.models.base import Model, Runnable

_ONLY_FOR = {
    "circuits": ("lowering", "minimize", "layout", "lut", "radix", "budget", "optimize", "effort"),
    "programs": ("max_length", "alphabet"),
}


def compile(source: Source | Sequence[Source], **options: Any) -> Model:
    """Compile a path, a family, a `Circuit` or a `Program`. Several programs go side by side into one model.

    The options are those of the command line: `precision`, `lowering`, `rounding`, `accumulate`, `allow_inexact`,
    `layout`, `lut`, `radix`, `optimize`, `effort`, `budget`, `max_length`, `keep_all` and `minimize`, and those of
    `read`.
    """
    return build(source, Options.of(options))


def build(source: Source | Sequence[Source], chosen: Options) -> Model:
    given: Any = source if isinstance(source, list | tuple) else [source]
    parts = [sources.read_as(part, chosen) for part in given]
    programs = [part for part in parts if isinstance(part, Program)]
    if len(parts) == 1 and isinstance(circuit := parts[0], Circuit):
        _note_unused(replace(chosen, alphabet=None) if circuit.clocked else chosen, "programs")  # an automaton has one
        for name in chosen.ignored:
            if getattr(chosen, name) is not None and (name, chosen.radix) != ("radix", 2):
                where = f"the layout {chosen.layout}{' with tables' * (name == 'lowering')}"
                warnings.warn(f"{_flag(name)} changes nothing in {where}, and was ignored", Notice, stacklevel=3)
        if chosen.effort is not None and chosen.optimize not in GOALS and not chosen.budget:
            warnings.warn("--effort changes nothing without --optimize, and was ignored", Notice, stacklevel=3)
        planner = planner_for(circuit, chosen)
        if chosen.budget:
            from pausecomp.compiler import budget

            cheapest = budget.cheapest(planner, chosen, circuit.name)
            warnings.warn(f"within the budget, {budget.describe(cheapest)} has the fewest parameters", Notice, 3)
            chosen = cheapest.options
        blueprint = planner.plan(chosen)
        if chosen.optimize in GOALS and blueprint.making.optimize is None:
            outcome = f"{'proved' if planner.has_rejected else 'found'} nothing better than the source, which was used"
            warnings.warn(f"{circuit.name}: --optimize {outcome}; a higher --effort may do better", Notice, 3)
        return blueprint.build()
    if not parts or len(programs) < len(parts):
        raise InputError("a model is made from one circuit, or from one or more programs; compile circuits one by one")
    from pausecomp.lowering.program import lower as lower_programs

    _note_unused(chosen, "circuits")
    return lower_programs(programs, chosen)


def planner_for(circuit: Circuit, options: Options) -> Optimizer:
    from pausecomp.compiler.optimizer import Optimizer

    if options.minimize:
        from circuits.eda import minimize

        circuit = minimize(circuit)
    return Optimizer(circuit)


def load(path: str | os.PathLike[str]) -> Runnable:
    """Open a model file, or an export's folder, which can be run and checked."""
    from pausecomp.models import exported, file, prompts
    from pausecomp.models.circuit import CircuitModel
    from pausecomp.models.program import ProgramModel

    if os.path.isdir(files.name_of(path)):
        return exported.load(path)
    if prompts.is_gguf(path) and not (os.path.isfile(path) and files.kind_by_content(path)):
        raise InputError(f"{path}: a GGUF file is for llama.cpp; to run or check a Llama here, export it to a folder")
    kinds: dict[str, type[Model]] = {"circuit": CircuitModel, "program": ProgramModel}
    contents = file.read(path)
    with file.damage_reported(path):
        if contents.kind not in kinds:
            raise ValueError(f"{contents.kind!r} is no kind of model")
        model = kinds[contents.kind].from_contents(contents)
    if contents.altered:
        problem = f"{path} is not as it was compiled: its weights were changed, or the file is damaged"
        warnings.warn(f"{problem}; it runs as it is, and may give wrong answers", Notice, stacklevel=2)
    elif model.info().get("exact") is False:
        warnings.warn(f"{path} was built with --allow-inexact and may give wrong answers", Notice, stacklevel=2)
    return model


def model_of(source: Source | Runnable, options: Options, device: str | None = None) -> Runnable:
    """A model as it is, a saved one loaded, or a source compiled."""
    if isinstance(source, str | os.PathLike | Circuit | Program) and not sources.is_model(source):
        model: Runnable = build(source, options)
    else:
        model = opened(source, options)
    from pausecomp.models.base import on_device

    return on_device(model, device) if device else model


def saved_model(model: Runnable | Source, options: Options) -> Model:
    return with_transformer(opened(model, options))


def with_transformer(model: Runnable) -> Model:
    from pausecomp.models.base import Model

    if not isinstance(model, Model):
        raise InputError(
            f"{model.name} is an export, which can only be run and checked; give its source or a model file instead"
        )
    return model


def opened(model: Runnable | Source, options: Options) -> Runnable:
    """A model or an export as it is, or loaded. Options that would have changed it are refused."""
    from pausecomp.models.base import Runnable
    from pausecomp.models.clocked import Clocked

    if not isinstance(model, Runnable | str | os.PathLike):
        raise InputError(f"expected a model or the path of one, not {type(model).__name__}")
    found = model if isinstance(model, Runnable) else load(model)
    for name in options.keywords:
        if name == "cycles" and isinstance(found, Clocked):
            found = copy(found)
            found.cycles = options.cycles
        elif name != "allow_inexact":
            raise InputError(f"{_flag(name)} cannot change a model that is already compiled; give its source instead")
    return found


def _note_unused(options: Options, kind: str) -> None:
    for name in _ONLY_FOR[kind]:
        if name in options.keywords:
            warnings.warn(f"{_flag(name)} applies only to {kind}, and was ignored", Notice, stacklevel=4)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
