"""Compiles K_t[#] formulas and C-RASP programs to post-norm transformers (Yang and Chiang, Theorem 5.7).

The passes, in order: `translate` to a normal form, `layout` in stages and channels, `precision` with the error
`bound`, `naming`, and the weights of the `blocks`.
"""

import warnings
from collections.abc import Sequence

from logic import Program
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.basics.progress import announce_memory
from pausecomp.core.arithmetic import Arithmetic, Float
from pausecomp.lowering.program import blocks, naming, precision
from pausecomp.lowering.program.translate import Carried, translate
from pausecomp.models.program import STOCK_FORMATS, Compiled, ProgramModel

__all__ = ["lower"]


def lower(programs: Sequence[Program], options: Options, carried: Carried | None = None) -> ProgramModel:
    """One model with an output for each program (Lemma B.2), over all their symbols.

    `carried` are further Booleans of the position, which every layer can read: an export's addresses.
    """
    if not programs:
        raise InputError("there is nothing to compile; give at least one program")
    where = ", ".join(program.filename or program.name for program in programs)
    translation = translate(programs, options.keep_all, carried)
    choice = precision.choose(translation, options, where)
    _check_size(blocks.size(choice.layout), choice.setting.arithmetic, where)
    names = naming.name_everything(translation, choice.layout)
    numbers, max_length = choice.setting.arithmetic, choice.max_length(options.max_length)
    if max_length < (1 if options.max_length is None else options.max_length):
        promise = f"only up to length {max_length:,}" if max_length >= 0 else "at no length"
        warnings.warn(f"{where}: {numbers.name} is known to be exact {promise}", Notice, stacklevel=2)
    stock = STOCK_FORMATS if isinstance(numbers, Float) else ()
    compiled = Compiled(
        modal_depth=max(program.modal_depth for program in programs),
        max_length=max_length,
        forced_max_length=choice.but(forced=True).max_length(options.max_length) if options.keep_all else max_length,
        stock_lengths={
            # Weights that the model's own format has rounded stay wrong in any other.
            name: choice.but(arithmetic=Float(name), stock=True).max_length() if max_length >= 0 else -1
            for name in stock
        },
        allow_inexact=options.allow_inexact,
        signals=tuple(names.signals),
    )
    return ProgramModel(
        blocks.build(translation, choice.layout, choice.setting, names.channels),
        "+".join(program.name for program in programs),
        names.outputs,
        language_model=bool(translation.allowed),
        compiled=compiled,
    )


def _check_size(weights: int, numbers: Arithmetic, where: str) -> None:
    check_limit("numbers", weights, f"{where}: its model", "use fewer comparisons at one depth")
    announce_memory(weights * numbers.dtype.itemsize, f"{where}: its model of about {weights:,} weights")
