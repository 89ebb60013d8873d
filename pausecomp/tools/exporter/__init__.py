"""Writes a model as a stock Hugging Face checkpoint: GPT-2 for circuits, OpenAI-GPT for programs.

The steps: compile for floats, convert the weights, write a scratch folder, run it in transformers, move it into place.
"""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from circuits import Circuit
from logic import spell
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InexactError, InputError, Notice, Unsupported
from pausecomp.basics.extras import require
from pausecomp.basics.options import FLOATS, Options
from pausecomp.compiler import compile, saved_model
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import STOCK_FORMATS, ProgramModel
from pausecomp.sources import Source
from pausecomp.tools.exporter import folder, gpt2, openai, trial
from pausecomp.tools.exporter.card import model_card
from pausecomp.tools.exporter.checkpoint import Checkpoint
from pausecomp.tools.exporter.tokenizer import tokenizer_files

__all__ = ["Export", "export"]

DEFAULT_LENGTH = 1024  # of the longest word; the stock class holds a mask of its square for every layer
EXAMPLE_LENGTH = 12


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


def export(source: Source | Sequence[Source] | Model, output: files.PathLike, **options: Any) -> Export:
    """Write a checkpoint to the folder `output`, from a source with the compile options or from a float model.

    `max_length` also sets how long a program's position table is. Nothing is written unless the stock model runs right.
    """
    chosen = Options.of(options)
    folder.check_target(output)
    require("transformers", "hf", "exporting")
    parts: trial.Sources = []
    if isinstance(source, Model) or sources.is_model(source):
        model = _saved(source, output, options)
    else:
        given: Any = source if isinstance(source, list | tuple) else [source]
        parts = [sources.read(part, **chosen.reading) for part in given]
        model = _compiled_for_floats(parts, options)
    with torch.no_grad():
        checkpoint, exact = _convert(model, chosen)
    config = checkpoint.config
    inputs = trial.choose_inputs(model, parts, config["n_positions"])
    with files.replacing(output, folder=True) as scratch:
        _write(scratch, model, checkpoint, _example(model, inputs), exact)
        if problem := trial.first_difference(scratch, checkpoint, model, parts, inputs):
            _report(f"{model.name}: the export fails its check: {problem}", config["dtype"], exact)
        folder.check_target(output)  # the trial takes a while
    return Export(
        Path(output),
        config["architectures"][0],
        config["dtype"],
        config["n_layer"],
        config["n_embd"],
        sum(tensor.numel() for tensor in checkpoint.tensors.values()),
        config["n_positions"],
        checkpoint.facts.get("safe_length"),
        len(inputs),
    )


def _saved(source: Any, output: files.PathLike, options: dict[str, Any]) -> Model:
    model = saved_model(source, **{name: value for name, value in options.items() if name != "max_length"})
    model._require_untouched("export")
    model.transformer.validate()
    weights = Path(output, folder.WEIGHTS)
    if not isinstance(source, Model) and weights.exists() and os.path.samefile(source, weights):
        raise InputError(f"{source} is where the export puts its weights, so it would be lost; name another folder")
    if (precision := model.transformer.arithmetic.name) not in FLOATS:
        raise InputError(
            f"{model.name if source is model else source} is a fixed-point model ({precision}), and stock transformers "
            "compute in floats; export its source, which is compiled again for floats"
        )
    if isinstance(model, CircuitModel) and "max_length" in options:
        warnings.warn("--max-length applies only to programs, and was ignored", Notice, stacklevel=3)
    return model


def _compiled_for_floats(parts: trial.Sources, options: dict[str, Any]) -> Model:
    """Programs get float64 as they always do. Circuits get float32 if that is exact."""
    chosen = Options.of(options)
    if chosen.precision in STOCK_FORMATS:
        return compile(parts, **options)
    is_circuit = bool(parts) and isinstance(parts[0], Circuit)
    if chosen.precision == "log" and is_circuit:
        options = {**options, "lowering": chosen.lowering or "shallow"}
    try:
        first = {"precision": "float32", "allow_inexact": False} if is_circuit else {"precision": "float64"}
        model = compile(parts, **(options | first))
    except InexactError:
        if not is_circuit:
            raise
        model = compile(parts, **(options | {"precision": "float64"}))
    if chosen.precision != "auto":
        used = model.transformer.arithmetic.name
        note = f"an export is in float32 or float64, so {model.name} was compiled for {used}, not {chosen.precision}"
        warnings.warn(note, Notice, stacklevel=3)
    return model


def _convert(model: Model, options: Options) -> tuple[Checkpoint, bool]:
    """The checkpoint, and whether it is promised to be exact."""
    precision = "float64" if model.transformer.arithmetic.name == "float64" else "float32"
    if isinstance(model, CircuitModel):
        return gpt2.convert(model, precision), model.info()["exact"]
    assert isinstance(model, ProgramModel)
    if model.compiled is None:
        raise Unsupported(
            f"{model.name} was built from tensors, so nothing is known of its rounding in stock kernels; "
            "export takes compiled models, trained or not"
        )
    # A 16-bit model is widened, and the export is checked against its own run, so that must be exact too.
    safe = min(model.stock_length(precision), model.compiled.max_length)
    length = options.max_length
    if length is None:
        length = min(safe, DEFAULT_LENGTH) if safe > 0 else DEFAULT_LENGTH
    checkpoint = openai.convert(model, precision, length, safe)
    if length > safe:
        promise = f"only up to length {safe:,}" if safe >= 0 else "at no length"
        problem = f"{model.name}: in stock {precision} kernels it is known to be exact {promise}, not at {length:,}"
        if not options.allow_inexact:
            remedies = ["its source with --precision float64"] * (precision != "float64")
            remedies += ["a smaller --max-length"] * (safe > 0)
            raise InexactError(f"{problem}; use {', or '.join([*remedies, '--allow-inexact'])}")
        warnings.warn(problem, Notice, stacklevel=3)
    return checkpoint, length <= safe


def _report(problem: str, precision: str, exact: bool) -> None:
    if exact:
        remedy = "export its source" + (" with --precision float64" if precision != "float64" else ", or report this")
        raise InexactError(f"{problem}; nothing was written; {remedy}")
    warnings.warn(f"{problem}; it was written all the same, as inexactness was allowed", Notice, stacklevel=3)


def _example(model: Model, inputs: Sequence[str]) -> str:
    if isinstance(model, ProgramModel):
        return spell(model.tokenize(inputs[:1])[0, 1 : EXAMPLE_LENGTH + 1].tolist(), model.alphabet)
    return inputs[len(inputs) // 2]


def _write(scratch: Path, model: Model, checkpoint: Checkpoint, example: str, exact: bool) -> None:
    description = {
        "format": folder.FORMAT,
        "version": 1,
        "name": model.name,
        "kind": model.kind,
        "precision": checkpoint.config["dtype"],
        "exact": exact,
        "tokens": checkpoint.tokens,
        "channels": checkpoint.channels,
        **checkpoint.facts,
    }
    documents = {
        "config.json": checkpoint.config,
        "generation_config.json": checkpoint.generation,
        folder.DESCRIPTION: description,
        **tokenizer_files(checkpoint),
    }
    for name, document in documents.items():
        (scratch / name).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    (scratch / folder.CARD).write_text(model_card(model.name, checkpoint, example, exact), encoding="utf-8")
    (scratch / folder.WEIGHTS).write_bytes(safetensors.torch.save(checkpoint.tensors, {"format": "pt"}))
