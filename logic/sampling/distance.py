"""How far a formula is from holding on a word: 0 where it holds, and otherwise a guide for a search."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic.evaluate import Values, evaluate_nodes
from logic.syntax import Kind, Node, walk
from logic.words import Codes

_Distances = NDArray[np.floating[Any]]
_NOWHERE = np.zeros((1, 1), dtype=np.float32)


def padded(words: Sequence[Codes]) -> tuple[Codes, tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The words as the rows of one array, and the index of their last positions in the values of a node."""
    lengths = np.array([len(word) for word in words], dtype=np.intp)
    codes = np.zeros((len(words), lengths.max()), dtype=np.int32)
    for row, word in zip(codes, words, strict=True):
        row[: len(word)] = word
    return codes, (np.arange(len(words)), lengths)


def distances(formulas: Sequence[Node], alphabet: Sequence[str], words: Sequence[Codes]) -> _Distances:
    """At the last position of each word: (words, formulas)."""
    codes, last = padded(words)
    nodes = walk(formulas)
    values = dict(zip(nodes, evaluate_nodes(nodes, alphabet, codes), strict=True))
    # For a formula, the distance to its other truth value. For a term, how far its counts are from leaving 0:
    # without that, nothing would lead a search through nested `#[...] > 0`.
    effort: dict[Node, _Distances] = {}
    for node in nodes:
        effort[node] = _effort(node, values, effort)
    return np.stack([(effort[formula] * ~values[formula])[last] for formula in formulas], axis=1)


def _effort(node: Node, values: dict[Node, Values], effort: dict[Node, _Distances]) -> _Distances:
    efforts = [effort[arg] for arg in node.args]
    match node.kind:
        case Kind.NOT:
            return efforts[0]
        case Kind.AND | Kind.OR:
            decisive = node.kind is Kind.OR
            every = sum(effort[arg] * (values[arg] == decisive) for arg in node.args)
            return np.where(values[node] == decisive, every, reduce(np.minimum, efforts))
        case Kind.COMPARE:
            left, right = (_approximate(values[arg]) for arg in node.args)
            gap = np.abs(left - right)
            # The relative gap leads to the right proportions, where the gap alone would lead to tiny counts.
            return np.log2(2 + gap) + 8 * gap / (np.abs(left) + np.abs(right) + 4) + efforts[0] + efforts[1]
        case Kind.COUNT:
            nearest = np.minimum.accumulate(np.broadcast_to(efforts[0], values[node].shape), axis=1)
            return np.minimum(nearest, 1e6) * (values[node] == 0)
        case _ if node.is_formula:
            return _NOWHERE + 1
        case _:
            return reduce(np.maximum, [effort[arg] for arg in node.args if not arg.is_formula], _NOWHERE)


def _approximate(term: Values) -> _Distances:
    return (np.clip(term, -(2**100), 2**100) if term.dtype == object else term).astype(np.float32)
