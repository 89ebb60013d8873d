"""Proofs that a model equals its source, or that two sources are equal.

`models`, `netlists` and `programs` each reduce their question to two circuits, which `equivalence` compares.
"""

from pausecomp.prove.driver import prove
from pausecomp.prove.proof import Proof

__all__ = ["Proof", "prove"]
