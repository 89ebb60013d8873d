"""Regular languages: from an `expression` or a table to the minimal `automaton`, and by `counting` to a program."""

from logic.regular.automaton import Automaton, of_table
from logic.regular.counting import program_of
from logic.regular.expression import of_expression

__all__ = ["Automaton", "of_expression", "of_table", "program_of"]
