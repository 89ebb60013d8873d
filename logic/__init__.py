"""K_t[#] formulas and C-RASP programs: syntax, direct evaluation, input languages, conversions and families."""

from logic.builder import Expression, ProgramBuilder
from logic.convert import format_program, to_formula, to_steps
from logic.evaluate import evaluate, evaluate_lines, evaluate_nodes
from logic.formats import EXTENSIONS, looks_like_program, parse
from logic.program import Line, Program
from logic.syntax import Kind, Node, walk
from logic.words import EOS, Word, read_alphabet, read_word, spell

__all__ = [
    "EOS",
    "EXTENSIONS",
    "Expression",
    "Kind",
    "Line",
    "Node",
    "Program",
    "ProgramBuilder",
    "Word",
    "evaluate",
    "evaluate_lines",
    "evaluate_nodes",
    "format_program",
    "looks_like_program",
    "parse",
    "read_alphabet",
    "read_word",
    "spell",
    "to_formula",
    "to_steps",
    "walk",
]
