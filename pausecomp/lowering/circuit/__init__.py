"""Circuit to transformer, in any layout. See docs/construction.md.

The passes: rewrite as threshold gates or tables, give each vertex a polarity, find a format and a design that are
exact together, write the weights.
"""

from pausecomp.lowering.circuit.planner import Blueprint, Planner

__all__ = ["Blueprint", "Planner"]
