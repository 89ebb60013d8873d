"""Minimal automata that accept on their transitions, since a formula can read the symbol at its position."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from logic.program import Line, Program
from logic.syntax import Kind, make
from logic.words import read_alphabet, show_alphabet
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

State = TypeVar("State", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Automaton:
    """States are numbered by their shortest words, so 0 is the start. Symbols that act alike share a column."""

    name: str
    alphabet: tuple[str, ...]
    columns: NDArray[np.intp]  # (symbols,)
    targets: NDArray[np.intp]  # (states, columns)
    accepts: NDArray[np.bool_]  # (states, columns): whether a word that ends with this transition is accepted
    accepts_empty: bool
    needs_last_symbol: bool  # without it, as before an end marker, two states on one cycle would look the same

    def as_program(self) -> Program:
        """A program of one node, which can be evaluated and compared, but neither compiled nor printed."""
        return Program(self.name, self.alphabet, (Line("accept", make(Kind.AUTOMATON, (), self)),), automaton=self)

    def run(self, codes: NDArray[np.integer], alphabet: Sequence[str]) -> NDArray[np.bool_]:
        """codes: (words, n), of the same symbols in any order. Whether it accepts at the positions 0 to n."""
        columns = self.columns[[self.alphabet.index(symbol) for symbol in alphabet]][codes.T]
        accepted = np.full((len(columns) + 1, len(codes)), self.accepts_empty)
        states = np.zeros(len(codes), np.intp)
        for position, column in enumerate(columns, 1):
            accepted[position], states = self.accepts[states, column], self.targets[states, column]
        return accepted.T

    def symbols(self, columns: Collection[int]) -> list[str]:
        return [symbol for symbol, column in zip(self.alphabet, self.columns, strict=True) if column in columns]


def explore(name: str, start: State, step: Callable[[State], Iterable[State]]) -> tuple[list[State], NDArray[np.intp]]:
    """The states that can be reached, breadth first, and for each the places of those that `step` lists for it."""
    states, places, rows = [start], {start: 0}, []
    for state in states:  # grows with each new one
        following = list(step(state))
        for target in following:
            if places.setdefault(target, len(states)) == len(states):
                states.append(target)
        check_limit("automaton", len(states), name)
        rows.append([places[target] for target in following])
    return states, np.array(rows, np.intp)


def minimal(
    name: str, alphabet: tuple[str, ...], columns: Sequence[int], table: NDArray[np.intp], accepting: Sequence[bool]
) -> Automaton:
    """From a complete table (states, columns) that starts in state 0."""
    import networkx as nx  # importing these takes a while
    from automata.fa.dfa import DFA

    labels = [str(column) for column in range(table.shape[1])]
    smallest = DFA(
        states=set(range(len(table))),
        input_symbols=set(labels),
        transitions={state: dict(zip(labels, row, strict=True)) for state, row in enumerate(table.tolist())},
        initial_state=0,
        final_states=set(np.flatnonzero(accepting).tolist()),
    ).minify()
    rows = {state: tuple(moves[label] for label in labels) for state, moves in smallest.transitions.items()}
    # States with equal rows differ only in whether they accept. On one cycle, only the last symbol can tell that.
    graph = nx.DiGraph([(state, target) for state, row in rows.items() for target in row])
    components = enumerate(nx.strongly_connected_components(graph))
    merged = {state: (number, rows[state]) for number, component in components for state in component}
    kept, targets = explore(name, merged[smallest.initial_state], lambda state: map(merged.__getitem__, state[1]))
    accepts = np.array([[state in smallest.final_states for state in row] for _, row in kept])
    _, distinct, same = np.unique(2 * targets + accepts, axis=1, return_index=True, return_inverse=True)
    order = np.sort(distinct)
    places = np.searchsorted(order, distinct)[same.ravel()][list(columns)]
    fewer = len(kept) < len(rows)
    return Automaton(name, alphabet, places, targets[:, order], accepts[:, order], bool(accepting[0]), fewer)


def of_table(transitions: Any, start: Any, accepting: Any, alphabet: str | Sequence[str] | None = None) -> Automaton:
    """From `{state: {symbol: state}}` or `{(state, symbol): state}`. A word that has no transition is rejected."""
    try:
        moves = {
            pair: target
            for key, given in transitions.items()
            for pair, target in (
                [((key, symbol), target) for symbol, target in given.items()]
                if isinstance(given, Mapping)
                else [(key, given)]
            )
        }
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in moves):
            raise TypeError
        known = {*moves.values(), *(state for state, _ in moves), *(key for key in transitions if key not in moves)}
        final = {accepting} if isinstance(accepting, str) or not isinstance(accepting, Iterable) else set(accepting)
        unknown = {start, *final} - known
    except (AttributeError, TypeError):
        raise InputError(
            "give the transitions as {state: {symbol: state}} or {(state, symbol): state}, with states that can be "
            "the keys of a dictionary"
        ) from None
    if unknown:
        raise InputError(f"{min(map(repr, unknown)):.60} is not a state of the transitions; check its spelling")
    used = sorted({symbol for _, symbol in moves}, key=str)
    symbols = read_alphabet(used if alphabet is None else alphabet)
    if foreign := [symbol for symbol in used if symbol not in symbols]:
        raise InputError(f"unknown symbol {foreign[0]!r:.60}; the alphabet is: {show_alphabet(symbols)}")
    dead = object()
    states, table = explore("automaton", start, lambda state: (moves.get((state, each), dead) for each in symbols))
    return minimal("automaton", symbols, range(len(symbols)), table, [state in final for state in states])
