"""Compiles K_t[#] formulas and C-RASP programs to post-norm transformers (Yang and Chiang, Theorem 5.7).

The passes, in order: `translate` to a normal form, the `planner` of stages and channels, `precision` with the error
`bound`, `naming`, and the weights of the `blocks`. `constant` has its own for a model in whole numbers.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from logic import Program
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options, fixed_bits
from pausecomp.basics.progress import announce_memory
from pausecomp.core.arithmetic import Arithmetic, Float
from pausecomp.lowering.program import blocks, constant, naming, precision
from pausecomp.lowering.program.constant import blocks as constant_blocks
from pausecomp.lowering.program.translate import Carried, translate
from pausecomp.models.compiled import Compiled
from pausecomp.models.program import STOCK_FORMATS, ProgramModel

__all__ = ["lower"]


def lower(programs: Sequence[Program], options: Options, carried: Carried | None = None) -> ProgramModel:
    """One model with an output for each program (Lemma B.2), over all their symbols.

    `carried` are further Booleans of the position, which every layer can read: an export's addresses.
    """
    if not programs:
        raise InputError("there is nothing to compile; give at least one program")
    where = ", ".join(program.filename or program.name for program in programs)
    name = "+".join(program.name for program in programs)
    depth = max(program.modal_depth for program in programs)
    if planned := constant.plan(programs, options, where):
        translation, layout, fixed = planned
        _check_size(constant_blocks.size(layout), fixed, where)
        names = naming.name_everything(translation, layout)
        compiled = Compiled(depth, None, None, force_range=layout.force_range(fixed.largest))
        transformer = constant_blocks.build(translation, layout, fixed, names.channels)
    else:
        translation = translate(programs, options.keep_all, carried)
        try:
            choice = precision.choose(translation, options, where)
        except InexactError as refusal:
            raise InexactError(f"{refusal}{_offer_floor(programs, options)}") from None
        _check_size(blocks.size(choice.layout), choice.setting.arithmetic, where)
        names = naming.name_everything(translation, choice.layout)
        compiled = _bounded(choice, depth, options, where)
        transformer = blocks.build(translation, choice.layout, choice.setting, names.channels)
    compiled = replace(compiled, signals=tuple(names.signals))
    return ProgramModel(transformer, name, names.outputs, language_model=bool(translation.allowed), compiled=compiled)


def _offer_floor(programs: Sequence[Program], options: Options) -> str:
    """A format without fraction bits serves the constant construction, which only rounding down selects."""
    if not options.precision.endswith(".0"):
        return ""
    flags = "--rounding floor" + " --accumulate exact" * (options.accumulate == "stepwise")
    try:
        planned = constant.plan(programs, replace(options, precision="constant", rounding="floor", accumulate=None), "")
    except InputError:
        return ""
    assert planned is not None
    if (smallest := planned[2]).integer_bits > fixed_bits(options.precision)[0]:
        flags = f"--precision {smallest.name} {flags}"
    return f"; with {flags} it is exact at every length"


def _bounded(choice: precision.Choice, depth: int, options: Options, where: str) -> Compiled:
    numbers, max_length = choice.setting.arithmetic, choice.max_length(options.max_length)
    if max_length < (1 if options.max_length is None else options.max_length):
        promise = f"only up to length {max_length:,}" if max_length >= 0 else "at no length"
        warnings.warn(f"{where}: {numbers.name} is known to be exact {promise}", Notice, stacklevel=3)
    stock = STOCK_FORMATS if isinstance(numbers, Float) else ()
    return Compiled(
        modal_depth=depth,
        max_length=max_length,
        forced_max_length=choice.but(forced=True).max_length(options.max_length) if options.keep_all else max_length,
        stock_lengths={
            # Weights that the model's own format has rounded stay wrong in any other.
            name: choice.but(arithmetic=Float(name), stock=True).max_length() if max_length >= 0 else -1
            for name in stock
        },
        allow_inexact=options.allow_inexact,
    )


def _check_size(weights: int, numbers: Arithmetic, where: str) -> None:
    check_limit("numbers", weights, f"{where}: its model", "use fewer comparisons at one depth")
    announce_memory(weights * numbers.dtype.itemsize, f"{where}: its model of about {weights:,} weights")
