"""Regular languages as sources: a program where counting defines one, and for any of them a clocked circuit."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from circuits import Circuit, CircuitBuilder
from circuits.circuit import Latch
from logic import Program
from logic.regular import Automaton, of_expression, of_table, program_of
from pausecomp.basics.errors import Notice
from pausecomp.basics.options import check_flags

PREFIX = "regex:"


def from_regex(text: str, alphabet: str | Sequence[str] | None = None, *, clocked: bool = False) -> Circuit | Program:
    """The program for the words that `re.fullmatch` accepts. If counting cannot define them, the error says why.

    With `clocked`, it gives a circuit that reads a symbol in each cycle, which every regular language has.
    """
    check_flags(clocked=clocked)
    return _source(of_expression(text, alphabet), clocked)


def from_dfa(
    transitions: Mapping[Any, Any],
    start: Hashable,
    accepting: Iterable[Hashable],
    alphabet: str | Sequence[str] | None = None,
    *,
    clocked: bool = False,
) -> Circuit | Program:
    """As `from_regex`, for `{state: {symbol: state}}` or `{(state, symbol): state}`. A missing transition rejects."""
    check_flags(clocked=clocked)
    return _source(of_table(transitions, start, accepting, alphabet), clocked)


def expression_in(source: object) -> str | None:
    """The TEXT of a source `regex:TEXT`."""
    return source.removeprefix(PREFIX) if isinstance(source, str) and source.startswith(PREFIX) else None


def undecided(source: Any, alphabet: str | Sequence[str] | None) -> Any:
    """A `regex:TEXT` as its automaton, for tools that need no counting and so take every language. Others stay."""
    text = expression_in(source)
    return source if text is None else of_expression(text, alphabet).as_program()


def _source(automaton: Automaton, clocked: bool) -> Circuit | Program:
    if clocked:
        return _clocked(automaton)
    program = program_of(automaton)
    if automaton.needs_last_symbol:
        warnings.warn(
            f"{automaton.name} is definable only because a program can read the last symbol; where words are judged at "
            "an end marker, as in published tables of C-RASP languages, it is not",
            Notice,
            stacklevel=3,
        )
    return program


def _clocked(automaton: Automaton) -> Circuit:
    """The input `w` is a symbol's place in the alphabet, as in `unroll`, and the latches hold the state's number."""
    b, symbols = CircuitBuilder("automaton"), len(automaton.alphabet)
    code = [b.input("w")] if symbols <= 2 else b.inputs("w", (symbols - 1).bit_length())
    state = b.inputs("state", max(len(automaton.targets) - 1, 1).bit_length())
    is_symbol, is_state = (
        [b.and_(*(wire if number >> place & 1 else ~wire for place, wire in enumerate(bits))) for number in range(size)]
        for bits, size in ((code, symbols), (state, len(automaton.targets)))
    )
    is_symbol[-1] = ~b.or_(*is_symbol[:-1]) if symbols > 1 else b.constant(True)  # also the numbers past the end
    tables = {f"next_state[{place}]": automaton.targets >> place & 1 == 1 for place in range(len(state))}
    for name, table in ({"accept": automaton.accepts} | tables).items():
        rows, row_of = np.unique(table[:, automaton.columns], axis=0, return_inverse=True)
        cases = [
            b.or_(*(is_state[k] for k in np.flatnonzero(row_of == number)))
            & b.or_(*(is_symbol[k] for k in np.flatnonzero(row)))
            for number, row in enumerate(rows)
            if row.any()
        ]
        b.output(name, b.or_(*cases) if cases else b.constant(False))
    return replace(b.build(), latches=(Latch(initial=0),) * len(state), clocked=True)
