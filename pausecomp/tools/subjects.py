"""`SOURCE [--model MODEL]`: a source and the model that is to be compared with it."""

import os
from dataclasses import replace

from circuits import Circuit
from logic import Program
from logic.words import show_alphabet
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options
from pausecomp.compiler import opened
from pausecomp.models.base import Runnable
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.clocked import Clocked
from pausecomp.models.exported import ExportedCircuit
from pausecomp.models.program import WordModel


def subjects(
    source: sources.Source | Runnable, model: Runnable | files.PathLike | None, options: Options
) -> tuple[Circuit | Program, Runnable | None] | tuple[None, Runnable]:
    """The source as read and the model as loaded. Either may be missing, since SOURCE may itself be a model."""
    if isinstance(source, Runnable) or (isinstance(source, str | os.PathLike) and sources.is_model(source)):
        if model is not None:
            raise InputError("these are two models; give the circuit or program as SOURCE, and one model as --model")
        return None, opened(source, options)
    if model is None:
        return sources.read_as(source, options), None
    loaded = opened(model, options.without_reading())
    parsed = sources.read_as(source, reading_for(loaded, options))
    if mismatch := _mismatch(parsed, loaded):
        raise InputError(f"{mismatch}; give the source that the model was compiled from")
    return parsed, loaded


def reading_for(model: Runnable, options: Options) -> Options:
    """A design is read whole beside a model that holds its own state."""
    return replace(options, layout="recurrent") if isinstance(model, Clocked) else options


def _mismatch(source: Circuit | Program, model: Runnable) -> str | None:
    if isinstance(source, Circuit) and isinstance(model, Clocked):
        return None  # its ports are those of one cycle, and pairing them tells
    if isinstance(source, Circuit) and isinstance(model, CircuitModel | ExportedCircuit):
        ours, theirs = (f"{len(x.input_names)} inputs and {len(x.output_names)} outputs" for x in (source, model))
        return None if ours == theirs else f"{source.name} has {ours}, but the model has {theirs}"
    if isinstance(source, Program) and isinstance(model, WordModel):
        missing = [symbol for symbol in source.alphabet if symbol not in model.alphabet]
        return f"the model has no symbol {missing[0]!r}, only {show_alphabet(model.alphabet)}" if missing else None
    return f"the model is that of a {model.kind}, but {source.name} is not one"
