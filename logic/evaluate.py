"""Direct evaluation: each node is one array operation over all positions of a batch of words.

This is the oracle for compiled transformers. Terms are int64 while a bound on their size allows, and Python integers
beyond, so nothing overflows.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logic.program import Program
from logic.syntax import RELATIONS, Kind, Node, walk
from logic.words import Word, read_word
from pausecomp.basics.errors import InputError

Values = NDArray[Any]
Force = Mapping[Node, ArrayLike | Callable[[Values], ArrayLike]]
"""For some nodes, values that broadcast to (words, length + 1), or a function from the computed values to those."""

COMPARE = dict(
    zip(RELATIONS, (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt), strict=True)
)
_FOLD = {Kind.AND: np.logical_and, Kind.OR: np.logical_or, Kind.MIN: np.minimum, Kind.MAX: np.maximum}
_CELLS_PER_BATCH = 2**18


def evaluate(program: Program, words: Iterable[Word], force: Force | None = None) -> NDArray[np.bool_]:
    """Whether the program accepts each word: (words,). Lengths may differ."""
    several = isinstance(words, Iterable) and not isinstance(words, str)
    listed: Iterable[Any] = words if several else [words]
    codes = [read_word(word, program.alphabet) for word in listed]
    by_length = defaultdict(list)
    for index, word in enumerate(codes):
        by_length[len(word)].append(index)
    accepted = np.zeros(len(codes), dtype=np.bool_)
    for length, indices in by_length.items():
        # Forced values may have a row for each word, so those words stay in one batch.
        step = len(indices) if force else max(1, _CELLS_PER_BATCH // (length + 1))
        for start in range(0, len(indices), step):
            chosen = indices[start : start + step]
            batch = np.stack([codes[index] for index in chosen])
            accepted[chosen] = evaluate_nodes([program.accept], program.alphabet, batch, force)[0][:, -1]
    return accepted


def evaluate_lines(program: Program, word: Word, force: Force | None = None) -> dict[str, Values]:
    """Every named line at the positions 0 to n of one word: (n + 1,) each."""
    codes = read_word(word, program.alphabet)[None]
    values = evaluate_nodes(list(program.named.values()), program.alphabet, codes, force)
    return {name: value[0].copy() for name, value in zip(program.named, values, strict=True)}


def evaluate_nodes(
    nodes: Sequence[Node], alphabet: Sequence[str], codes: NDArray[np.integer[Any]], force: Force | None = None
) -> list[Values]:
    """Each node at the positions 0 to n. codes: (words, n); the results: (words, n + 1), read-only.

    No value depends on a later position, so words of different lengths may be padded with any symbol.
    """
    shape = (codes.shape[0], codes.shape[1] + 1)
    padded = np.full(shape, -1, dtype=np.int32)
    padded[:, 1:] = codes
    code_of = {symbol: code for code, symbol in enumerate(alphabet)}
    order = walk(nodes)
    last_reader: dict[Node, Node | None] = {arg: node for node in order for arg in node.args}
    last_reader.update(dict.fromkeys(nodes))
    values: dict[Node, Values] = {}
    bounds: dict[Node, int] = {}
    for node in order:
        args = [values[arg] for arg in node.args]
        if node.is_formula:
            value = _formula(node, args, padded, code_of)
        else:
            bounds[node] = _bound(node, bounds, codes.shape[1])
            value = _term(node, args, shape, _integer_type(bounds[node]))
        if force and node in force:
            value, bounds[node] = _forced(node, force[node], np.broadcast_to(value, shape))
        values[node] = value
        for arg in node.args:
            if last_reader[arg] is node:
                values.pop(arg, None)
    return [np.broadcast_to(values[node], shape) for node in nodes]


def _formula(node: Node, args: list[Values], padded: Values, code_of: dict[str, int]) -> Values:
    match node.kind:
        case Kind.TRUE | Kind.FALSE:
            return np.full((1, 1), node.kind is Kind.TRUE)
        case Kind.SYMBOL:
            return padded == code_of.get(node.value, -2)
        case Kind.MOD:
            return np.arange(padded.shape[1])[None] % node.value[0] == node.value[1]
        case Kind.PREV:
            shifted = np.zeros(padded.shape, dtype=np.bool_)
            shifted[:, node.value + 1 :] = np.broadcast_to(args[0], padded.shape)[:, 1 : -node.value]
            return shifted
        case Kind.NOT:
            return ~args[0]
        case Kind.COMPARE:
            return COMPARE[node.value](*args)
        case Kind.AUTOMATON:
            return node.value.run(padded[:, 1:], list(code_of))
        case _:
            return reduce(_FOLD[node.kind], args)


def _term(node: Node, args: list[Values], shape: tuple[int, int], dtype: type) -> Values:
    match node.kind:
        case Kind.CONSTANT:
            return np.full((1, 1), node.value, dtype=dtype)
        case Kind.COUNT:
            counts = np.empty(shape, dtype=np.int64)
            counts[:], counts[:, 0] = args[0], 0
            return counts.cumsum(axis=1, out=counts)  # in place, it is several times as fast
        case Kind.SUM:
            terms: Iterable[Values] = (arg.astype(dtype, copy=False) for arg in args)
            return reduce(operator.add, (x if c == 1 else c * x for c, x in zip(node.value, terms, strict=True)))
        case Kind.CONDITIONAL:
            return np.where(args[0], args[1].astype(dtype, copy=False), args[2].astype(dtype, copy=False))
        case _:
            return reduce(_FOLD[node.kind], (arg.astype(dtype, copy=False) for arg in args))


def _bound(node: Node, bounds: dict[Node, int], length: int) -> int:
    """At least the size of the term, of its arguments, of its coefficients and of every partial sum."""
    match node.kind:
        case Kind.CONSTANT:
            return abs(node.value)
        case Kind.COUNT:
            return length
        case Kind.SUM:
            return sum(max(abs(c), 1) * max(bounds[arg], 1) for c, arg in zip(node.value, node.args, strict=True))
        case _:
            return max(bounds[arg] for arg in node.args if not arg.is_formula)


def _integer_type(bound: int) -> type:
    return np.int64 if bound < 2**63 else object


def _forced(node: Node, given: ArrayLike | Callable[[Values], ArrayLike], computed: Values) -> tuple[Values, int]:
    """The values to use in place of the computed ones, and their bound."""
    value = np.asarray(given(computed.copy()) if callable(given) else given)
    try:
        value = np.broadcast_to(value, computed.shape)
    except ValueError:
        raise InputError(
            f"forced values have the shape {value.shape}; give one that broadcasts to {computed.shape}"
        ) from None
    if value.dtype.kind not in "biuO" or (node.is_formula and not ((value == 0) | (value == 1)).all()):
        raise InputError("a Boolean can be forced only to true or false, and a count only to integers")
    bound = max(int(value.max(initial=0)), -int(value.min(initial=0)))
    return value.astype(np.bool_ if node.is_formula else _integer_type(bound)), bound
