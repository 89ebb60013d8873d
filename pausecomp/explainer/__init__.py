"""Shows one run of a model beside direct evaluation of its source: as a table, and as a page."""

from typing import Any

from circuits import Circuit
from logic import Program, read_word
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
    chosen, parsed = Options.of(options), None
    if isinstance(source, Model) or sources.is_model(source):
        if model is not None:
            raise InputError("a model is explained against its source; use SOURCE --model MODEL, or MODEL alone")
        shown = saved_model(source, **options)
    else:
        parsed = sources.read(source, alphabet=chosen.alphabet)
        if model is not None:
            shown = saved_model(model, **{name: value for name, value in options.items() if name != "alphabet"})
        elif isinstance(parsed, Program):
            shown = _with_every_line(parsed, len(read_word(input, parsed.alphabet)), options)
        else:
            shown = compile(parsed, **options)

    if isinstance(shown, CircuitModel) and not isinstance(parsed, Program):
        return explain_circuit(shown, parsed, input, signal)
    if isinstance(shown, ProgramModel) and not isinstance(parsed, Circuit):
        return explain_program(shown, parsed, input, signal, chosen)
    raise InputError(f"the model is that of a {shown.kind}, but the source is not one; give the model's own source")


def _with_every_line(program: Program, length: int, options: dict[str, Any]) -> Model:
    """A plain model folds most counts away, so `keep_all` is the default where it cannot change an answer.

    With `allow_inexact` it could, and then the point is to see why the very model that `run` uses goes wrong.
    """
    if "keep_all" not in options and not options.get("allow_inexact"):
        try:
            model = compile(program, **options, keep_all=True)
            if length <= model.info()["max_length"]:
                return model
        except InputError:
            pass  # the plain model may still fit, and otherwise its refusal is the one to show
    return compile(program, **options)
