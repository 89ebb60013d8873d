"""The K_t[#;MOD] program that a fixed-point transformer computes (Yang and Chiang, Theorem 7.1 and appendix C).

A position's residual vector takes finitely many values, its *states*, and all but attention is a function of the
state. A rounded attention output is decided by linear inequalities over the counts of states. There are three passes:
`states` finds the states that can be reached, `rules` those that matter, and `formulas` writes them down.
A model in whole numbers whose heads only average or look back needs no states, and is read by its `channels`.
"""

import copy
import re
import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from logic import EOS, Line, Node, Program, evaluate_nodes, syntax
from logic.program import fresh_name, is_name
from logic.rewriting import every, some
from pausecomp.basics.errors import Notice, Unsupported
from pausecomp.core.arithmetic import Fixed
from pausecomp.decompiler.program import channels
from pausecomp.decompiler.program.formulas import Namer, Writer
from pausecomp.decompiler.program.rules import classes, tabulate
from pausecomp.decompiler.program.states import explore
from pausecomp.models.program import ProgramModel

_Readout = tuple[list[Node], NDArray[np.bool_], Namer]  # for each row, where it is true from position 1 on, and at BOS


def extract(model: ProgramModel) -> Program:
    """`program_of`, with notes on what a reader might take it for."""
    program = program_of(model)
    _note_differences(model, _line_names(model.output_names))
    return program


@torch.no_grad()
def program_of(model: ProgramModel) -> Program:
    """From the weights and the arithmetic alone. Its last lines are the model's outputs, in their order.

    Raises `Unsupported` for a model that the theorem does not cover.
    """
    fixed = _require_covered(model)
    if not model.transformer.embedding.is_cpu:
        model = copy.deepcopy(model).cpu()
    formulas, at_bos, namer = (_by_channels if channels.suits(model.transformer, fixed) else _by_states)(model, fixed)
    roots = [_with_empty_word(*pair, model.alphabet) for pair in zip(formulas, at_bos.tolist(), strict=True)]
    names = _line_names(model.output_names)
    outputs = [Line(name, root) for name, root in zip(names, roots, strict=False)]
    rules = [Line(symbol, root) for symbol, root in zip((*model.alphabet, EOS), roots[len(names) :], strict=False)]
    # A language model without an output accepts where it may stop.
    outputs = outputs or [Line("accept", roots[-1])]
    return Program(model.name, model.alphabet, (*namer.lines(roots, names), *outputs), tuple(rules))


def _by_states(model: ProgramModel, fixed: Fixed) -> _Readout:
    reached = explore(model, fixed)
    answers = _answers(model, fixed, reached.final)
    writer = Writer(model.alphabet, reached.embedded)
    for table in tabulate(reached.steps, classes(map(tuple, answers[:-1].tolist())), model.name):
        writer.add(table)
    return (
        [writer.where(tuple(np.flatnonzero(column).tolist())) for column in answers[:-1].T],
        answers[-1],
        writer.namer,
    )


def _by_channels(model: ProgramModel, fixed: Fixed) -> _Readout:
    found, outputs = channels.Channels(model, fixed), len(model.output_names)
    if any(logit.bounds[1] > 0 for logit in found.logits[outputs:]):
        _note_unequal_chances(model)
    # An output is true above 0, and exp(logit) rounds down to 0 below 0.
    formulas = found.at_least(int(row < outputs) for row in range(len(found.logits)))
    return formulas, _answers(model, fixed, found.start[0])[0], found.namer


def _require_covered(model: ProgramModel) -> Fixed:
    model.require_untouched("decompile")
    transformer, arithmetic = model.transformer, model.transformer.arithmetic
    transformer.validate()
    if not isinstance(arithmetic, Fixed):
        remedy = (
            "compile it with --precision constant, or --precision log --max-length N"
            if model.compiled
            else 'round its weights into fixed point with from_tensors(..., precision="fixed:R.S")'
        )
        raise Unsupported(f"{model.name} is in {arithmetic.name}, whose rounding has no exact specification; {remedy}")
    if arithmetic.stepwise:
        remedy = "compile it with --accumulate exact" if model.compiled else 'build it with accumulate="exact"'
        raise Unsupported(
            f"{model.name} accumulates stepwise, so its attention depends on the order of the positions "
            f"and not only on counts; {remedy}"
        )
    if transformer.table_length is not None:
        raise Unsupported(
            f"{model.name} has a table of {transformer.table_length:,} positions and no answer for longer words; "
            "build it without positions, or with periodic=True if the table repeats"
        )
    if not len(transformer.readout.weight):
        raise Unsupported(f"{model.name} has no output to write a program for; give its readout a row")
    return arithmetic


def _answers(model: ProgramModel, fixed: Fixed, states: Tensor) -> NDArray[np.bool_]:
    """For each final state, the outputs, and then for each symbol and EOS whether `generate` may pick it."""
    logits, outputs = model.transformer.logits(states), len(model.output_names)
    weights = fixed.exp(logits[:, outputs:]).numpy()
    if ((weights > 0) & (weights < weights.max(-1, keepdims=True, initial=0))).any():
        _note_unequal_chances(model)
    return np.hstack([(logits[:, :outputs] > 0).numpy(), weights > 0])


def _with_empty_word(formula: Node, answer: bool, alphabet: tuple[str, ...]) -> Node:
    """The formula, put right at position 0 if it differs there from the model's answer at BOS."""
    if evaluate_nodes([formula], alphabet, np.zeros((1, 0), np.int32))[0][0, 0] == answer:
        return formula
    started = some(map(syntax.symbol, alphabet))
    return some([formula, syntax.not_(started)]) if answer else every([formula, started])


def _line_names(outputs: tuple[str, ...]) -> list[str]:
    names: list[str] = []
    for output in outputs:
        plain = re.sub(r"\W", "_", output)
        names.append(fresh_name(next(filter(is_name, (output, plain, f"output_{plain}")), "output"), names))
    return names


def _note_differences(model: ProgramModel, names: list[str]) -> None:
    if len(names) > 1:
        _notice(
            f"the outputs of {model.name} are the lines {', '.join(names)}, and the last one decides acceptance; "
            f"to choose another, add a line such as `chosen := {names[0]}`"
        )
    if model.max_length is not None:
        reach = f"only up to length {model.max_length:,}" if model.max_length >= 0 else "at no length"
        _notice(f"the program follows the weights at every length, but they are known to follow their source {reach}")


def _note_unequal_chances(model: ProgramModel) -> None:
    _notice(
        f"{model.name} may make some next symbols likelier than others; "
        "the `next` lines keep which symbols are possible, but not their probabilities"
    )


def _notice(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)
