"""Syntax trees for formulas and count terms (Definition 3.1, with `mod` and look-back).

There is one node type. Nodes are interned: equal trees are the same object, so `==`, `is` and dictionary look-up agree
and take constant time. Make nodes with the functions below, which check types and never simplify.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from pausecomp.basics.errors import InputError
from pausecomp.basics.text import show_integer

RELATIONS = ("<", "<=", "=", "!=", ">=", ">")
LARGEST_OFFSET = 2**62
"""Periods and look-back distances are used as array indices."""
MAX_DIGITS = 4000
"""Python refuses to convert much longer integers to or from text."""
_TOO_LARGE = 10**MAX_DIGITS


class Kind(Enum):
    """What a node computes. Positions count from 1; position 0 is BOS."""

    # Formulas
    TRUE = auto()
    FALSE = auto()
    SYMBOL = auto()  # value: the symbol; false at position 0
    MOD = auto()  # value: (m, k) with 0 ≤ k < m; holds where i ≡ k (mod m), position 0 included
    PREV = auto()  # args: (P,); value: k ≥ 1; P at position i − k, and false where i − k < 1
    NOT = auto()  # args: (P,)
    AND = auto()  # args: two or more formulas
    OR = auto()  # args: two or more formulas
    COMPARE = auto()  # args: (x, y); value: one of RELATIONS
    AUTOMATON = auto()  # value: an `Automaton`, which accepts the word so far; only to evaluate and to compare with
    # Count terms
    CONSTANT = auto()  # value: an integer
    COUNT = auto()  # args: (P,); the positions 1 ≤ j ≤ i at which P holds
    SUM = auto()  # args: one or more terms; value: an integer coefficient for each
    MIN = auto()  # args: two or more terms
    MAX = auto()  # args: two or more terms
    CONDITIONAL = auto()  # args: (P, x, y)


_TERMS = (Kind.CONSTANT, Kind.COUNT, Kind.SUM, Kind.MIN, Kind.MAX, Kind.CONDITIONAL)


@dataclass(frozen=True, eq=False, repr=False, slots=True, weakref_slot=True)
class Node:
    """A formula or a count term."""

    kind: Kind
    args: tuple["Node", ...]
    value: Any
    is_formula: bool
    depth: int  # modal depth (Definition 4.1); look-back takes an attention layer, so it counts as `#` does

    def __repr__(self) -> str:
        return f"<Node {self.kind.name} of {len(self.args)} arguments, modal depth {self.depth}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return unflatten_one, (flatten([self])[0],)


_interned: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_interning = Lock()


def make(kind: Kind, args: tuple[Node, ...] = (), value: Any = None) -> Node:
    """The one node with these parts, unchecked: for rewrites that keep the types of the arguments."""
    key = (kind, value, *map(id, args))  # a live node keeps its arguments alive, so their ids are not reused
    with _interning:
        node = _interned.get(key)
        if node is None:
            depth = max([arg.depth for arg in args], default=0) + (kind in (Kind.COUNT, Kind.PREV))
            node = _interned[key] = Node(kind, args, value, kind not in _TERMS, depth)
    return node


TRUE = make(Kind.TRUE)
FALSE = make(Kind.FALSE)


def _formulas(operator: str, *args: Node) -> tuple[Node, ...]:
    if not all(arg.is_formula for arg in args):
        raise InputError(f"{operator} needs a Boolean, but this is a count; compare it, as in `x > 0`")
    return args


def _terms(operator: str, *args: Node) -> tuple[Node, ...]:
    if any(arg.is_formula for arg in args):
        raise InputError(f"{operator} needs a count, but this is a Boolean; write `#[P]` or `(P ? 1 : 0)`")
    return args


def _integer(number: int) -> int:
    if abs(number) >= _TOO_LARGE:
        raise InputError(f"an integer has more than {MAX_DIGITS:,} digits; use a smaller one")
    return int(number)


def symbol(name: str) -> Node:
    return make(Kind.SYMBOL, (), name)


def mod(period: int, remainder: int) -> Node:
    if not 1 <= period <= LARGEST_OFFSET:
        raise InputError(f"the period of `mod` is {show_integer(period)}; give one from 1 to 2^62")
    return make(Kind.MOD, (), (period, remainder % period))


def prev(formula: Node, distance: int = 1) -> Node:
    if not 1 <= distance <= LARGEST_OFFSET:
        raise InputError(f"`prev` looks back {show_integer(distance)} positions; give a distance from 1 to 2^62")
    return make(Kind.PREV, _formulas("`prev`", formula), distance)


def not_(formula: Node) -> Node:
    return make(Kind.NOT, _formulas("`not`", formula))


def and_(*formulas: Node) -> Node:
    """The conjunction; of one formula, that formula, and of none, true."""
    return _several(Kind.AND, _formulas("`and`", *formulas)) if formulas else TRUE


def or_(*formulas: Node) -> Node:
    """The disjunction; of one formula, that formula, and of none, false."""
    return _several(Kind.OR, _formulas("`or`", *formulas)) if formulas else FALSE


def compare(left: Node, relation: str, right: Node) -> Node:
    if relation not in RELATIONS:
        raise InputError(f"{relation!r} is not a comparison; use one of {' '.join(RELATIONS)}")
    return make(Kind.COMPARE, _terms(f"`{relation}`", left, right), relation)


def constant(number: int) -> Node:
    return make(Kind.CONSTANT, (), _integer(number))


def count(formula: Node) -> Node:
    return make(Kind.COUNT, _formulas("`#`", formula))


def weighted_sum(addends: Iterable[tuple[int, Node]]) -> Node:
    """Σ coefficient × term: sums, differences, multiples and negation. Of 1 × x alone it is x, and of nothing, 0."""
    pairs = list(addends)
    terms = _terms("arithmetic", *(term for _, term in pairs))
    coefficients = tuple(_integer(coefficient) for coefficient, _ in pairs)
    if coefficients == (1,):
        return terms[0]
    return make(Kind.SUM, terms, coefficients) if terms else constant(0)


def minimum(first: Node, *others: Node) -> Node:
    return _several(Kind.MIN, _terms("`min`", first, *others))


def maximum(first: Node, *others: Node) -> Node:
    return _several(Kind.MAX, _terms("`max`", first, *others))


def conditional(test: Node, then: Node, otherwise: Node) -> Node:
    args = _formulas("the test of a conditional", test) + _terms("a branch of a conditional", then, otherwise)
    return make(Kind.CONDITIONAL, args)


def _several(kind: Kind, args: tuple[Node, ...]) -> Node:
    return args[0] if len(args) == 1 else make(kind, args)


def walk(roots: Iterable[Node], skip: Container[Node] = ()) -> list[Node]:
    """Every node under the roots once, arguments first, from left to right. Nodes in `skip` are not entered."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif node not in seen and node not in skip:
            seen.add(node)
            stack.append((node, True))
            stack.extend([(arg, False) for arg in reversed(node.args)])
    return order


Flat = list[tuple[Kind, tuple[int, ...], Any]]


def flatten(roots: Iterable[Node]) -> tuple[Flat, dict[Node, int]]:
    """Trees as a list with each node's place in it, which pickles without recursion."""
    places = {node: place for place, node in enumerate(walk(roots))}
    return [(node.kind, tuple(places[arg] for arg in node.args), node.value) for node in places], places


def unflatten(flat: Flat) -> list[Node]:
    nodes: list[Node] = []
    for kind, places, value in flat:
        nodes.append(make(kind, tuple(nodes[place] for place in places), value))
    return nodes


def unflatten_one(flat: Flat) -> Node:
    return unflatten(flat)[-1]
