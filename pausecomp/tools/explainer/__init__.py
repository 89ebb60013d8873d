"""Shows one run of a model beside direct evaluation of its source: as a table, and as a page."""

import os
from copy import deepcopy
from typing import Any, cast

from logic import Program
from pausecomp import sources
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options, check_pairing
from pausecomp.compiler import with_transformer
from pausecomp.models.base import Model
from pausecomp.models.clocked import Clocked
from pausecomp.models.program import ProgramModel
from pausecomp.tools.explainer.circuit import explain_circuit
from pausecomp.tools.explainer.cycles import explain_cycles
from pausecomp.tools.explainer.explanation import Explanation
from pausecomp.tools.explainer.program import explain_program
from pausecomp.tools.subjects import subjects

__all__ = ["Explanation", "explain"]


def explain(
    source: sources.Source | Model,
    input: Any,
    model: Model | files.PathLike | None = None,
    *,
    signal: str | None = None,
    pair_by: str | None = None,
    **options: Any,
) -> Explanation:
    """Run `model`, or without one the source's own, on one input. `signal` narrows the view to what that depends on.

    A model in place of the source is shown without expected values. For a recurrent model, the input is the
    cycles of one run, or the `Path` of a spreadsheet that has them.
    """
    chosen = Options.of(options)
    check_pairing(pair_by)
    parsed, found = subjects(source, model, chosen)
    shown = None if found is None else with_transformer(found)
    if shown is not None and shown.transformer.embedding.device.type != "cpu":
        shown = deepcopy(shown).cpu()  # the page tries single gates on made-up values, and the caller's model stays put
    is_program = isinstance(parsed or shown, Program | ProgramModel)
    if not is_program and (chosen.is_recurrent or isinstance(shown, Clocked)):
        return explain_cycles(cast(Any, parsed), cast(Any, shown), input, signal, chosen, pair_by)
    if isinstance(input, os.PathLike):
        raise InputError("explain reads its input from a file only in the layout recurrent; give the input itself")
    if is_program:
        return explain_program(cast(Any, parsed), cast(Any, shown), input, signal, chosen, "keep_all" not in options)
    return explain_circuit(cast(Any, parsed), cast(Any, shown), input, signal, chosen, pair_by)
