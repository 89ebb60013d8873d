"""From weights back to a source language."""

from typing import Any

from circuits import Circuit
from logic import Program
from pausecomp import files
from pausecomp.compiler import saved_model
from pausecomp.decompile.circuit import extract
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel


def decompile(model: Model | files.PathLike) -> Circuit | Program:
    """The circuit or program that a fixed-point model, or a model file, computes."""
    found: Any = saved_model(model)
    assert isinstance(found, CircuitModel)
    return extract(found)
