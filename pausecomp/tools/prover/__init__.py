"""Proofs that a model equals its source, or that two sources are equal.

`models`, `netlists` and `programs` each reduce their question to two circuits, which `pausecomp.equivalence` compares.
"""

from pausecomp.tools.prover.driver import prove
from pausecomp.tools.prover.proof import Proof

__all__ = ["Proof", "prove"]
