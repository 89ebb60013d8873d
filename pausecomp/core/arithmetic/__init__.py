"""The number formats. Both classes offer the same operations, and a model computes with nothing else."""

from pausecomp.basics.options import FLOATS, fixed_bits
from pausecomp.core.arithmetic.fixed import Fixed
from pausecomp.core.arithmetic.floats import Float

Arithmetic = Fixed | Float

__all__ = ["Arithmetic", "Fixed", "Float", "named"]


def named(name: str, rounding: str = "zero", accumulate: str = "stepwise") -> Arithmetic:
    """The format called `fixed:R.S`, `float32` and so on. Floats have torch's own rounding and accumulation."""
    return Float(name) if name in FLOATS else Fixed(*fixed_bits(name), rounding, accumulate)
