"""Writes a model as a stock Hugging Face checkpoint: GPT-2 or Llama for circuits, OpenAI-GPT for programs.

The steps: compile for floats, convert the weights, write a scratch folder, run it in transformers, move it into place.
A GGUF file is made from a Llama that has passed in such a folder.
"""

import json
import os
import tempfile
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
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import STOCK_FORMATS
from pausecomp.models.prompts import DESCRIPTION, FORMAT, VERSION
from pausecomp.sources import Source
from pausecomp.tools.exporter import circuit, folder, program, targets, trial
from pausecomp.tools.exporter.card import model_card
from pausecomp.tools.exporter.checkpoint import Checkpoint, Target
from pausecomp.tools.exporter.tokenizer import tokenizer_files

__all__ = ["Export", "export"]

KINDS: dict[str, Any] = {"circuit": circuit, "program": program}


@dataclass(frozen=True)
class Export:
    """What was written."""

    folder: Path  # or the GGUF file
    architecture: str
    precision: str  # in a GGUF file, Q4_0 or F16
    layers: int
    width: int
    parameters: int
    positions: int  # a circuit's sequence has just so many tokens; a word may have one symbol fewer
    safe_length: int | None  # for programs: up to here, rounding in stock kernels cannot change an answer
    checked: int  # inputs on which the stock model was run
    right_in: dict[str, bool]  # for its own type and each narrower one, whether it passed the check when loaded so
    weight_noise: float | None = None  # the deviation of Gaussian noise that it survived, if that was measured
    table_entries: float | None = None  # if it decodes, the share of its tables' entries that were tried
    passed: bool = True  # false only with `allow_inexact`

    def __bool__(self) -> bool:
        return self.passed


def export(
    source: Source | Sequence[Source] | Model,
    output: files.PathLike,
    *,
    architecture: str | None = None,
    rotate: int | None = None,
    **options: Any,
) -> Export:
    """Write a checkpoint to the folder `output`, from a source with the compile options or from a float model.

    A circuit's `architecture` is "gpt2" or "llama", and the seed `rotate` hides a Llama's channels in a random basis.
    If `output` ends in .gguf, it is a file for llama.cpp. `max_length` also sets how long a program's position table
    is. Nothing is written unless the stock model runs right.
    """
    chosen, target = Options.of(options), targets.asked_for(output, architecture, rotate)
    require("transformers", "hf", "exporting")
    parts: list[Any] = []
    if isinstance(source, Runnable) or sources.is_model(source):
        model = _saved(source, output, chosen)
    else:
        given: Any = source if isinstance(source, list | tuple) else [source]
        parts = [sources.read_as(part, chosen) for part in given]
        model = _compiled_for_floats(parts, chosen, target)
    target = targets.for_layout(target, model.layout.name if isinstance(model, CircuitModel) else None)
    target, kind = (
        replace(target, precision="float64" if model.precision == "float64" else "float32"),
        KINDS[model.kind],
    )
    with torch.no_grad():
        checkpoint = kind.convert(model, target, chosen)
    shape, facts, precision = checkpoint.shape, checkpoint.facts, target.precision
    inputs = kind.trial_inputs(model, parts, trial.affordable_inputs(shape), shape.positions)
    allowed = chosen.allow_inexact if model.altered else not facts["exact"]
    with files.replacing(output, folder=not target.gguf) as scratch:
        room = Path(tempfile.mkdtemp(dir=scratch.parent)) if target.gguf else scratch
        description, found = _write_folder(room, model, checkpoint, parts, inputs)
        if found.problem:
            _report(model, found.problem, target, allowed and not target.gguf)
        if target.gguf:
            from pausecomp.tools.exporter import gguf_file

            precision = gguf_file.write(scratch, checkpoint, description)
        folder.check_target(output)  # the trial takes a while
    return Export(
        Path(output),
        checkpoint.config["architectures"][0],
        precision,
        shape.layers,
        shape.width,
        sum(tensor.numel() for tensor in checkpoint.tensors.values()),
        facts.get("length", shape.positions),
        facts.get("safe_length"),
        len(inputs),
        found.right_in,
        found.weight_noise,
        found.table_entries,
        not found.problem,
    )


def _write_folder(
    room: Path, model: Model, checkpoint: Checkpoint, parts: trial.Sources, inputs: list[str]
) -> tuple[dict[str, Any], trial.Findings]:
    """The description and the card come last, since they state what the self-check found."""
    description = {"format": FORMAT, "version": VERSION, "name": model.name, "kind": model.kind}
    description |= {
        "precision": checkpoint.config["dtype"],
        "tokens": checkpoint.tokens,
        "channels": checkpoint.channels,
    }
    _write_json(room, {"config.json": checkpoint.config, "generation_config.json": checkpoint.generation})
    _write_json(room, tokenizer_files(checkpoint))
    (room / folder.WEIGHTS).write_bytes(safetensors.torch.save(checkpoint.tensors, {"format": "pt"}))
    tried = trial.SelfCheck(kind := KINDS[model.kind], model, checkpoint, room, description | checkpoint.facts)
    description |= checkpoint.facts | {"digest": tried.exported.stock.digest()}
    found = tried.run(parts, inputs)
    description |= {key: getattr(found, key) for key in ("right_in", "weight_noise", "table_entries")}
    _write_json(room, {DESCRIPTION: description})
    example = tried.exported.prompt([kind.example(model, inputs)])[0]
    (room / folder.CARD).write_text(model_card(model.name, checkpoint, example, found), encoding="utf-8")
    return description, found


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


def _compiled_for_floats(parts: list[Any], options: Options, target: Target) -> Model:
    asked = options.precision
    if asked not in STOCK_FORMATS:
        options = replace(options, rounding=None, accumulate=None)
    kind = circuit if parts and isinstance(parts[0], Circuit) else program
    options = replace(options, layout=options.layout or targets.GGUF_LAYOUT) if target.gguf else options
    targets.for_layout(target, options.circuit_layout if kind is circuit else None)  # to refuse before compiling
    model: Model = kind.compile_for_stock(parts, options)
    if asked not in ("auto", used := model.transformer.arithmetic.name):
        note = f"an export is in float32 or float64, so {model.name} was compiled for {used}, not {asked}"
        warnings.warn(note, Notice, stacklevel=3)
    return model


def _report(model: Model, difference: str, target: Target, allowed: bool) -> None:
    problem = f"{model.name}: the export fails its check: {difference}"
    if allowed:
        warnings.warn(f"{problem}; it was written all the same, as inexactness was allowed", Notice, stacklevel=3)
        return
    heaviest = max(float(weight.detach().abs().max()) for weight in model.parameters() if weight.numel())
    cause = f"stock kernels round in their own way, which weights of up to {heaviest:.3g} can magnify"
    is_widest = target.precision == "float64" or target.architecture == "llama"
    remedy = KINDS[model.kind].LIGHTER if is_widest else "--precision float64"
    raise InexactError(f"{problem}; {cause}; nothing was written; export its source with {remedy}")


def _write_json(scratch: Path, documents: dict[str, Any]) -> None:
    for name, document in documents.items():
        (scratch / name).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
