"""Circuits and programs as a user gives them: reading, converting, and their inputs. Nothing here imports torch."""

from circuits import Circuit, CircuitBuilder
from logic import Program, ProgramBuilder
from pausecomp.sources.reading import (
    Alphabet,
    Source,
    evaluate,
    is_model,
    named_like_source,
    parse,
    read,
    read_as,
    read_both,
)

__all__ = [
    "Alphabet",
    "Circuit",
    "CircuitBuilder",
    "Program",
    "ProgramBuilder",
    "Source",
    "evaluate",
    "is_model",
    "named_like_source",
    "parse",
    "read",
    "read_as",
    "read_both",
]
