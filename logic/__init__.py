"""K_t[#] formulas and C-RASP programs: syntax, direct evaluation, input languages, conversions and families."""

from logic.builder import Expression, ProgramBuilder
from logic.errors import MAX_CASES, ProgramError, ProgramNotice
from logic.evaluate import evaluate, evaluate_lines, evaluate_nodes
from logic.program import Line, Program
from logic.syntax import Kind, Node, walk
from logic.words import EOS, Word, read_alphabet, read_word, spell

__all__ = [
    "EOS",
    "MAX_CASES",
    "Expression",
    "Kind",
    "Line",
    "Node",
    "Program",
    "ProgramBuilder",
    "ProgramError",
    "ProgramNotice",
    "Word",
    "evaluate",
    "evaluate_lines",
    "evaluate_nodes",
    "read_alphabet",
    "read_word",
    "spell",
    "walk",
]
