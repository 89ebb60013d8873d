"""Circuit to transformer, in any layout. See docs/construction.md.

The passes: rewrite as threshold gates or tables, give each vertex a polarity, find a format and a design that are
exact together, write the weights.
"""

from circuits import Circuit
from pausecomp.basics.options import Options
from pausecomp.lowering.circuit.planner import Blueprint, Planner
from pausecomp.models.circuit import CircuitModel

__all__ = ["Blueprint", "Planner", "lower"]


def lower(circuit: Circuit, options: Options) -> CircuitModel:
    return Planner(circuit).plan(options).build()
