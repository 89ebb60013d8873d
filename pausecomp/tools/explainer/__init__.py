"""Shows one run of a model beside direct evaluation of its source: as a table, and as a page."""

from typing import Any

from circuits import Circuit
from logic import Program, Word, read_word
from logic.words import show_alphabet
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import current, size_limits
from pausecomp.basics.options import Options
from pausecomp.compiler import compile
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.tools.explainer.circuit import explain_circuit
from pausecomp.tools.explainer.explanation import Explanation
from pausecomp.tools.explainer.program import explain_program
from pausecomp.tools.subjects import subjects

__all__ = ["Explanation", "explain"]

# Keeping every line takes a pair of channels for each node and a block for each level, so only small programs get it.
MOST_KEPT_NODES, MOST_KEPT_WEIGHTS = 500, 50_000_000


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
    chosen, notes = Options.of(options), []
    parsed, shown = subjects(source, model, options)
    if isinstance(parsed, Program) and shown is None and (shown := _with_every_line(parsed, input, options)):
        notes = ["compiled with --keep-all, so that every line can be read"]
    if parsed is not None and shown is None:
        shown = compile(parsed, **options)
    if isinstance(shown, CircuitModel) and not isinstance(parsed, Program):
        return explain_circuit(shown, parsed, input, signal)
    assert isinstance(shown, ProgramModel) and not isinstance(parsed, Circuit)
    if parsed is not None:
        _check_alone(parsed, shown)
    return explain_program(shown, parsed, input, signal, chosen, notes)


def _with_every_line(program: Program, word: Word, options: dict[str, Any]) -> Model | None:
    """A plain model folds most counts away, so `keep_all` is the default where it cannot change an answer.

    With `allow_inexact` it could, and then the point is to see why the very model that `run` uses goes wrong.
    """
    if "keep_all" in options or options.get("allow_inexact") or len(program.nodes) > MOST_KEPT_NODES:
        return None
    length = len(read_word(word, program.alphabet))
    try:
        with size_limits(numbers=min(current().numbers, MOST_KEPT_WEIGHTS)):
            model = compile(program, **options, keep_all=True)
    except InputError:
        return None  # the plain model may still fit, and otherwise its refusal is the one to show
    return model if length <= model.info()["max_length"] else None


def _check_alone(source: Program, model: ProgramModel) -> None:
    if len(model.output_names) != 1 or set(model.alphabet) != set(source.alphabet):
        raise InputError(
            f"the model of {model.name} has {len(model.output_names)} outputs over the alphabet "
            f"{show_alphabet(model.alphabet)}, which does not fit {source.name}; give the model's own source"
        )
