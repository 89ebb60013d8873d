"""From weights back to a source language."""

from circuits import Circuit
from circuits.clocked import with_clock
from logic import Program
from pausecomp.basics import files
from pausecomp.basics.options import Options
from pausecomp.compiler import saved_model
from pausecomp.decompiler import circuit, program
from pausecomp.models.base import Runnable
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel
from pausecomp.models.recurrent import RecurrentModel


def decompile(model: Runnable | files.PathLike) -> Circuit | Program:
    """The circuit or program that a fixed-point model, or a model file, computes."""
    found = saved_model(model, Options())
    if isinstance(found, RecurrentModel):
        return with_clock(circuit.extract_design(found))
    if isinstance(found, CircuitModel):
        return circuit.extract(found)
    assert isinstance(found, ProgramModel)
    return program.extract(found)
