"""Writes a model as a stock Hugging Face checkpoint: GPT-2 for circuits, OpenAI-GPT for programs.

The steps: compile for floats, convert the weights, write a scratch folder, run it in transformers, move it into place.
"""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from circuits import Circuit
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.extras import require
from pausecomp.basics.options import FLOATS, Options
from pausecomp.compiler import saved_model
from pausecomp.models.base import Model, Runnable
from pausecomp.models.exported import DESCRIPTION, FORMAT, VERSION, open_export
from pausecomp.models.program import STOCK_FORMATS
from pausecomp.sources import Source
from pausecomp.tools.exporter import circuit, folder, program, trial
from pausecomp.tools.exporter.card import model_card
from pausecomp.tools.exporter.checkpoint import Checkpoint, Manual
from pausecomp.tools.exporter.tokenizer import tokenizer_files

__all__ = ["Export", "export"]

KINDS: dict[str, Any] = {"circuit": circuit, "program": program}


@dataclass(frozen=True)
class Export:
    """What was written."""

    folder: Path
    architecture: str
    precision: str
    layers: int
    width: int
    parameters: int
    positions: int  # a circuit's sequence has just so many tokens; a word may have one symbol fewer
    safe_length: int | None  # for programs: up to here, rounding in stock kernels cannot change an answer
    checked: int  # inputs on which the stock model was run
    right_in: dict[str, bool]  # for its own type and each narrower one, whether it passed the check when loaded so
    weight_noise: float | None = None  # the deviation of Gaussian noise that it survived, if that was measured
    passed: bool = True  # false only with `allow_inexact`

    def __bool__(self) -> bool:
        return self.passed


def export(source: Source | Sequence[Source] | Model, output: files.PathLike, **options: Any) -> Export:
    """Write a checkpoint to the folder `output`, from a source with the compile options or from a float model.

    `max_length` also sets how long a program's position table is. Nothing is written unless the stock model runs right.
    """
    chosen = Options.of(options)
    folder.check_target(output)
    require("transformers", "hf", "exporting")
    parts: list[Any] = []
    if isinstance(source, Runnable) or sources.is_model(source):
        model = _saved(source, output, chosen)
    else:
        given: Any = source if isinstance(source, list | tuple) else [source]
        parts = [sources.read_as(part, chosen) for part in given]
        model = _compiled_for_floats(parts, chosen)
    kind = KINDS[model.kind]
    precision = "float64" if model.transformer.arithmetic.name == "float64" else "float32"
    with torch.no_grad():
        checkpoint, manual = kind.convert(model, precision, chosen)
    config, shape = checkpoint.config, checkpoint.shape
    inputs = kind.trial_inputs(model, parts, trial.affordable_inputs(shape), shape.positions)
    description = _description(model, checkpoint, manual)
    with files.replacing(output, folder=True) as scratch:
        _write_json(scratch, {"config.json": config, "generation_config.json": checkpoint.generation})
        _write_json(scratch, tokenizer_files(checkpoint, manual.spelling))
        (scratch / folder.WEIGHTS).write_bytes(safetensors.torch.save(checkpoint.tensors, {"format": "pt"}))
        exported = open_export(scratch, description)
        description["digest"] = exported.stock.digest()
        tried = trial.SelfCheck(kind, model, checkpoint, exported)
        if problem := tried.first_difference(scratch, parts, inputs):
            _report(model, problem, precision, allowed=chosen.allow_inexact if model.altered else not manual.exact)
        noise = None if problem else tried.noise_survived()
        right_in = {precision: not problem} | ({} if problem else tried.narrower_types(scratch))
        _write_json(scratch, {DESCRIPTION: description | {"right_in": right_in, "weight_noise": noise}})
        card = model_card(model.name, checkpoint, manual, kind.example(model, inputs), right_in, noise)
        (scratch / folder.CARD).write_text(card, encoding="utf-8")
        folder.check_target(output)  # the trial takes a while
    return Export(
        Path(output),
        config["architectures"][0],
        config["dtype"],
        shape.layers,
        shape.width,
        sum(tensor.numel() for tensor in checkpoint.tensors.values()),
        shape.positions,
        manual.facts.get("safe_length"),
        len(inputs),
        right_in,
        noise,
        not problem,
    )


def _saved(source: Any, output: files.PathLike, options: Options) -> Model:
    model = saved_model(source, replace(options, max_length=None))
    model.require_untouched("export")
    model.transformer.validate()
    weights = Path(output, folder.WEIGHTS)
    if not isinstance(source, Model) and weights.exists() and os.path.samefile(source, weights):
        raise InputError(f"{source} is where the export puts its weights, so it would be lost; name another folder")
    if model.kind == "circuit" and options.max_length is not None:
        warnings.warn("--max-length applies only to programs, and was ignored", Notice, stacklevel=3)
    if (precision := model.transformer.arithmetic.name) not in FLOATS:
        raise InputError(
            f"{model.name if source is model else source} is a fixed-point model ({precision}), and stock transformers "
            "compute in floats; export its source, which is compiled again for floats"
        )
    return model


def _compiled_for_floats(parts: list[Any], options: Options) -> Model:
    asked = options.precision
    if asked not in STOCK_FORMATS:
        options = replace(options, rounding=None, accumulate=None)
    kind = circuit if parts and isinstance(parts[0], Circuit) else program
    model: Model = kind.compile_for_stock(parts, options)
    if asked not in ("auto", used := model.transformer.arithmetic.name):
        note = f"an export is in float32 or float64, so {model.name} was compiled for {used}, not {asked}"
        warnings.warn(note, Notice, stacklevel=3)
    return model


def _report(model: Model, difference: str, precision: str, allowed: bool) -> None:
    problem = f"{model.name}: the export fails its check: {difference}"
    if allowed:
        warnings.warn(f"{problem}; it was written all the same, as inexactness was allowed", Notice, stacklevel=3)
        return
    heaviest = max(float(weight.detach().abs().max()) for weight in model.parameters() if weight.numel())
    cause = f"stock {precision} kernels round in their own way, which weights of up to {heaviest:.3g} can magnify"
    remedy = KINDS[model.kind].FLOAT64_REMEDY if precision == "float64" else "--precision float64"
    raise InexactError(f"{problem}; {cause}; nothing was written; export its source with {remedy}")


def _description(model: Model, checkpoint: Checkpoint, manual: Manual) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": model.name,
        "kind": model.kind,
        "precision": checkpoint.config["dtype"],
        "exact": manual.exact,
        "tokens": checkpoint.tokens,
        "channels": checkpoint.channels,
        **manual.facts,
    }


def _write_json(scratch: Path, documents: dict[str, Any]) -> None:
    for name, document in documents.items():
        (scratch / name).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
