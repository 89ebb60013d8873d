"""From weights back to a source language."""

from circuits import Circuit
from logic import Program
from pausecomp.basics import files
from pausecomp.basics.options import Options
from pausecomp.compiler import saved_model
from pausecomp.decompiler import circuit, program
from pausecomp.models.base import Runnable
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel


def decompile(model: Runnable | files.PathLike) -> Circuit | Program:
    """The circuit or program that a fixed-point model, or a model file, computes."""
    found = saved_model(model, Options())
    if isinstance(found, CircuitModel):
        return circuit.extract(found)
    assert isinstance(found, ProgramModel)
    return program.extract(found)
