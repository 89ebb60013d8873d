"""Reads the two sides of a proof and chooses the comparison that suits them. Only a model brings in torch."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

from circuits import Circuit
from logic import Program
from pausecomp import sources
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options, check_pairing, whole_number
from pausecomp.basics.progress import time_bar
from pausecomp.sources import Source, regular
from pausecomp.tools.prover.netlists import prove_circuits
from pausecomp.tools.prover.programs import prove_programs
from pausecomp.tools.prover.proof import Proof

if TYPE_CHECKING:
    from pausecomp.models.base import Model


def prove(
    source: Source,
    model: Model | str | os.PathLike[str] | None = None,
    *,
    against: Source | None = None,
    up_to: int | None = None,
    time_limit: float = 60,
    pair_by: str | None = None,
    **options: Any,
) -> Proof:
    """Decide whether a circuit or a program equals a model on every input, from the model's weights.

    Without a `model`, the source is compiled with the `options`, a program by default in constant precision. With
    `against`, two circuits, programs or regular expressions are compared. Words are of any length, or of at most
    `up_to` symbols. `time_limit` is in seconds, and bounds all but reading and compiling.
    """
    chosen = Options.of(options)
    check_pairing(pair_by)
    if not isinstance(time_limit, Real) or not time_limit > 0:
        raise InputError(f"--time-limit must be a positive number of seconds, not {time_limit!r}")
    if up_to is not None:
        up_to = whole_number("--up-to", up_to)
    if not isinstance(model, str | os.PathLike | None) and not hasattr(model, "info"):
        raise InputError(f"a {type(model).__name__} is not a model; to compare two sources, give it as against=")
    if model is not None and against is not None:
        raise InputError("a source is compared with one thing; give either --model or --against")
    if against is not None and chosen.without_reading().keywords:
        raise InputError("nothing is compiled with --against; leave out the compile options")

    reading = chosen
    if model is not None:
        from pausecomp.compiler import saved_model
        from pausecomp.tools.subjects import reading_for

        reading = reading_for(model := saved_model(model, chosen.without_reading()), chosen)
    first, second = sources.read_both(*_with_automata(source, against, chosen), reading)
    labels = _labels(_label(source, first), "" if second is None else _label(against, second))
    with time_bar("proving", time_limit):
        match first, second:
            case Program(), Program():
                return prove_programs(first, second, labels, up_to, time_limit)
            case Program(), None:
                return _prove_program_model(first, model, labels[0], up_to, time_limit, chosen.without_reading())
            case Circuit(), Circuit() | None if up_to is not None:
                raise InputError("a circuit is proved on all its inputs; leave out --up-to, which is for programs")
            case Circuit(), Circuit():
                return prove_circuits(first, second, labels, time_limit, pair_by)
            case Circuit(), None:
                return _prove_model(first, model, labels[0], time_limit, chosen.without_reading(), pair_by)
    raise InputError("a program cannot be compared with a circuit; unroll it first with convert --length N")


def _with_automata(source: Source, against: Source | None, options: Options) -> tuple[Source, Source | None]:
    """A regular expression is compared as its automaton, so it need not be definable, over the other side's symbols."""
    if isinstance(against, str) and re.search(r"[*+?|(\[{^$]", against) and not os.path.exists(against):
        from pausecomp.sources import families  # it imports networkx, which takes a while

        if not families.find(against) and not sources.named_like_source(against):
            against = regular.PREFIX + against.removeprefix(regular.PREFIX)
    others = [side for side in (source, against) if side is not None and regular.expression_in(side) is None]
    if against is None or len(others) == 2:
        return source, against
    alphabet = options.alphabet
    if others and isinstance(other := sources.read_as(others[0], options), Program):
        source, against = (other if side is others[0] else side for side in (source, against))
        alphabet = other.alphabet
    return regular.undecided(source, alphabet), regular.undecided(against, alphabet)


def _prove_model(
    source: Circuit,
    model: Model | None,
    label: str,
    seconds: float,
    options: Options,
    pair_by: str | None,
) -> Proof:
    from pausecomp import compiler
    from pausecomp.models.circuit import CircuitModel
    from pausecomp.models.recurrent import RecurrentModel
    from pausecomp.tools.prover.cycles import prove_cycles
    from pausecomp.tools.prover.models import prove_model

    model = model or compiler.build(source, options)
    if not isinstance(model, CircuitModel):
        raise InputError(f"{label} is a circuit, but the model is a program's; give the model that was made from it")
    if isinstance(model, RecurrentModel):
        return prove_cycles(source, model, label, seconds, pair_by)
    return prove_model(source, model, label, seconds, pair_by)


def _prove_program_model(
    source: Program,
    model: Model | None,
    label: str,
    up_to: int | None,
    seconds: float,
    options: Options,
) -> Proof:
    from pausecomp.compiler import build
    from pausecomp.models.program import ProgramModel
    from pausecomp.tools.prover.programs.models import prove_model
    from pausecomp.tools.subjects import subjects

    if model is None:
        model = build(source, replace(options, precision="constant") if options.precision == "auto" else options)
    else:
        subjects(source, model, options)
    assert isinstance(model, ProgramModel)
    return prove_model(source, model, label, up_to, seconds, options.allow_inexact)


def _label(given: object, read: Circuit | Program) -> str:
    return os.fspath(given).removeprefix(regular.PREFIX) if isinstance(given, str | os.PathLike) else read.name


def _labels(first: str, second: str) -> tuple[str, str]:
    return (first, second) if first != second else (f"the first {first}", f"the second {second}")
