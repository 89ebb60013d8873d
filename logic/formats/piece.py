"""A parsed expression, and Lemma A.1, which needs to know the position at which each of its parts is read."""

from dataclasses import dataclass

from logic import syntax
from logic.formats.source import Mistake, located
from logic.rewriting import substituted
from logic.syntax import FALSE, TRUE, Kind, Node, walk
from pausecomp.basics.limits import check_limit

HERE = ""
"""The position of what is written without `(i)` or `(j)`: inside a count, the one that is counted."""


@dataclass(slots=True, eq=False, repr=False)
class Piece:
    node: Node
    start: int
    end: int
    positions: frozenset[str]  # the position variables that are free in it
    parts: tuple["Piece", ...] = ()
    connective: Kind | None = None  # NOT, AND or OR, if the node is just that of the parts' nodes
    multiple: tuple[int, Node] | None = None  # `3 * x` or `-x` outside parentheses, which a sum takes as one addend


def two_position_count(body: Piece, outer: str) -> Node:
    """#[j ≤ i] F(i, j) as conditionals over ordinary counts: one case for each way that the parts at i can fall."""
    skeleton, leaves = _skeleton(body, outer)
    tests = [hole for hole, (_, is_outer) in leaves.items() if is_outer]
    # Only one symbol stands at i, so "the same symbol at i and j" has a case for each symbol, not for each set of them.
    no_symbol = {test: FALSE for test in tests if leaves[test][0].kind is Kind.SYMBOL}
    spent = 0
    levels: list[dict[Node, tuple[Node, Node]]] = []
    bodies = [skeleton]
    for test in tests:
        spent += 2 * sum(len(walk([old])) for old in bodies)
        located(body.start, check_limit, "cases", spent, "this count over two positions")
        holding = {**(no_symbol if test in no_symbol else {}), test: TRUE}
        cases = zip(bodies, substituted(bodies, holding), substituted(bodies, {test: FALSE}), strict=True)
        levels.append({old: (yes, no) for old, yes, no in cases})
        bodies = list(dict.fromkeys(new for pair in levels[-1].values() for new in pair))
    inner = {hole: node for hole, (node, _) in leaves.items()}
    filled = zip(bodies, substituted(bodies, inner), strict=True)
    terms = {old: syntax.constant(0) if old is FALSE else syntax.count(new) for old, new in filled}
    for test, level in zip(tests[::-1], levels[::-1], strict=True):
        terms = {
            old: terms[yes] if yes is no else syntax.conditional(inner[test], terms[yes], terms[no])
            for old, (yes, no) in level.items()
        }
    return terms[skeleton]


def _skeleton(body: Piece, outer: str) -> tuple[Node, dict[Node, tuple[Node, bool]]]:
    """The body's connectives, with a hole for each part that is read at one position, and what fills each hole."""
    order, stack = [], [body]
    while stack:
        order.append(piece := stack.pop())
        if outer in piece.positions and len(piece.positions) > 1:
            if piece.connective is None:
                raise Mistake(
                    piece.start, "this mixes two positions; inside a count only `and`, `or` and `not` may join them"
                )
            stack.extend(piece.parts)
    holes: dict[tuple[Node, bool], Node] = {}
    built: dict[Piece, Node] = {}
    for piece in reversed(order):
        if piece.connective and piece.parts[0] in built:
            built[piece] = syntax.make(piece.connective, tuple(built[part] for part in piece.parts))
        else:
            leaf = (TRUE if piece.node is syntax.constant(1) else piece.node, outer in piece.positions)
            built[piece] = holes.setdefault(leaf, syntax.symbol(str(len(holes))))
    return built[body], {hole: leaf for leaf, hole in holes.items()}
