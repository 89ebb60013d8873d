"""Programs in constant precision: whole numbers, rounded down, and right at every length.

    ⌊Σ v / (i + 1)⌋ ≥ 0   exactly when   Σ v ≥ 0

So a uniform head gives the sign of a linear form of counts without error, and needs only the bits of one addend. The
passes are those of the float construction, with `booleans` and `cases` for the normal form and no error bound.
"""

from collections.abc import Sequence

from logic import Program
from pausecomp.basics.errors import InexactError
from pausecomp.basics.options import FLOATS, MAX_FIXED_BITS, Options, fixed_bits
from pausecomp.core.arithmetic import Fixed
from pausecomp.lowering.program.constant.booleans import ThresholdBooleans
from pausecomp.lowering.program.constant.cases import CaseTerms
from pausecomp.lowering.program.constant.layout import ConstantLayout
from pausecomp.lowering.program.translate import Translation, translate


def plan(programs: Sequence[Program], options: Options, where: str) -> tuple[Translation, ConstantLayout, Fixed] | None:
    """None unless the options ask for this construction: by `constant`, or by naming a format that it can use."""
    if options.precision in ("auto", "log", *FLOATS):
        return None
    integer, fraction = (None, 0) if options.precision == "constant" else fixed_bits(options.precision)
    if (fraction, options.rounding_for("program"), options.accumulate or "exact") != (0, "floor", "exact"):
        if integer is None:
            raise InexactError(f"{where}: {_wrong_mode(options)}")
        return None
    translation = translate(programs, options.keep_all, makers=(ThresholdBooleans, CaseTerms))
    layout = ConstantLayout(translation)
    needed = layout.largest().bit_length()
    if needed > MAX_FIXED_BITS:
        raise InexactError(f"{where}: its weights would need over {MAX_FIXED_BITS} bits; use smaller constants")
    if integer is not None and integer < needed:
        if options.allow_inexact:
            return None
        remedy = f"use --precision constant, which is fixed:{needed}.0"
        raise InexactError(f"{where}: {options.precision} cannot hold its constants; {remedy}")
    return translation, layout, Fixed(integer or needed, 0, "floor", "exact")


def _wrong_mode(options: Options) -> str:
    if options.rounding not in (None, "floor"):
        flag, cause = f"--rounding {options.rounding}", "only floor keeps the sign of a mean at every length"
    else:
        flag, cause = "--accumulate stepwise", "it rounds each attention weight 1 / (i + 1) down to 0"
    return (
        f"a program in constant precision cannot use {flag}, since {cause}; "
        "leave that option out, or use --precision log --max-length N"
    )
