"""Shows one run of a model beside direct evaluation of its source: as a table, and as a page."""

import os
from typing import Any

from circuits import Circuit
from logic import Program, Word, read_word
from logic.words import show_alphabet
from pausecomp import files, sources
from pausecomp.compiler import compile, saved_model
from pausecomp.errors import InputError
from pausecomp.explainer.circuit import explain_circuit
from pausecomp.explainer.explanation import Explanation
from pausecomp.explainer.program import explain_program
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.options import Options

__all__ = ["Explanation", "explain"]


def explain(
    source: sources.Source | Model,
    input: Any,
    model: Model | files.PathLike | None = None,
    *,
    signal: str | None = None,
    **options: Any,
) -> Explanation:
    """Run `model`, or without one the source's own, on one input. `signal` narrows the view to what that depends on.

    A model in place of the source is shown without expected values.
    """
    chosen, parsed, notes = Options.of(options), None, []
    if isinstance(source, Model) or (isinstance(source, str | os.PathLike) and sources.is_model(source)):
        if model is not None:
            raise InputError("a model is explained against its source; use SOURCE --model MODEL, or MODEL alone")
        shown = saved_model(source, **options)
    else:
        parsed = sources.read(source, alphabet=chosen.alphabet)
        if model is not None:
            shown = saved_model(model, **{name: value for name, value in options.items() if name != "alphabet"})
        elif isinstance(parsed, Program) and (roomy := _with_every_line(parsed, input, options)):
            shown, notes = roomy, ["compiled with --keep-all, so that every line can be read"]
        else:
            shown = compile(parsed, **options)

    if isinstance(shown, CircuitModel) and not isinstance(parsed, Program):
        if parsed is not None:
            _check_ports(parsed, shown)
        return explain_circuit(shown, parsed, input, signal)
    if isinstance(shown, ProgramModel) and not isinstance(parsed, Circuit):
        if parsed is not None:
            _check_alphabet(parsed, shown)
        return explain_program(shown, parsed, input, signal, chosen, notes)
    raise InputError(f"the model is that of a {shown.kind}, but the source is not one; give the model's own source")


def _with_every_line(program: Program, word: Word, options: dict[str, Any]) -> Model | None:
    """A plain model folds most counts away, so `keep_all` is the default where it cannot change an answer.

    With `allow_inexact` it could, and then the point is to see why the very model that `run` uses goes wrong.
    """
    if "keep_all" in options or options.get("allow_inexact"):
        return None
    length = len(read_word(word, program.alphabet))
    try:
        model = compile(program, **options, keep_all=True)
    except InputError:
        return None  # the plain model may still fit, and otherwise its refusal is the one to show
    return model if length <= model.info()["max_length"] else None


def _check_ports(source: Circuit, model: CircuitModel) -> None:
    ours, theirs = ((len(each.input_names), len(each.output_names)) for each in (source, model))
    if ours != theirs:
        raise InputError(
            f"{source.name} has {ours[0]} inputs and {ours[1]} outputs, but the model of {model.name} has "
            f"{theirs[0]} and {theirs[1]}; give the source that it was compiled from"
        )


def _check_alphabet(source: Program, model: ProgramModel) -> None:
    if len(model.output_names) != 1 or set(model.alphabet) != set(source.alphabet):
        raise InputError(
            f"the model of {model.name} has {len(model.output_names)} outputs over the alphabet "
            f"{show_alphabet(model.alphabet)}, which does not fit {source.name}; give the model's own source"
        )
