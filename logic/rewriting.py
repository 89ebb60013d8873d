"""Makes and takes apart formulas. Unlike those of `syntax`, these functions simplify."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from logic import syntax
from logic.syntax import FALSE, TRUE, Kind, Node, walk

Case = TypeVar("Case", bound=Hashable)
How = TypeVar("How")


def every(nodes: Iterable[Node]) -> Node:
    parts = dict.fromkeys(node for node in nodes if node is not TRUE)
    return FALSE if FALSE in parts else syntax.and_(*parts)


def some(nodes: Iterable[Node]) -> Node:
    parts = dict.fromkeys(node for node in nodes if node is not FALSE)
    return TRUE if TRUE in parts else syntax.or_(*parts)


def negated(node: Node) -> Node:
    if node in (TRUE, FALSE):
        return FALSE if node is TRUE else TRUE
    return node.args[0] if node.kind is Kind.NOT else syntax.not_(node)


def conjuncts(formula: Node) -> list[Node]:
    """The operands of nested `and`s, each once; of any other formula, that formula."""
    seen, stack = dict[Node, None](), [formula]
    while stack:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            stack += node.args[::-1] if node.kind is Kind.AND else ()
    return [node for node in seen if node.kind is not Kind.AND]


def substituted(roots: Sequence[Node], given: Mapping[Node, Node]) -> list[Node]:
    """With the `given` nodes in place of some, and the constants folded out of the connectives above them."""
    new = dict(given)
    for node in walk(roots, given):
        args = tuple(new[arg] for arg in node.args)
        if args == node.args or node.kind not in (Kind.NOT, Kind.AND, Kind.OR):
            new[node] = syntax.make(node.kind, args, node.value)
        else:
            new[node] = negated(args[0]) if node.kind is Kind.NOT else (every if node.kind is Kind.AND else some)(args)
    return [new[root] for root in roots]


def all_cases(goal: Case, split: Callable[[Case], tuple[How, list[Case]]]) -> dict[Case, tuple[How, list[Case]]]:
    """Splits a claim into cases, and those in turn. Each is listed after its own cases, with what `split` said of it.

    Nothing is built on the way, so that too many cases are refused at once.
    """
    splits: dict[Case, tuple[How, list[Case]]] = {}
    order, stack = [], [(goal, False)]
    while stack:
        case, finished = stack.pop()
        if finished:
            order.append(case)
        elif case not in splits:
            splits[case] = split(case)
            stack += [(case, True), *((part, False) for part in splits[case][1])]
    return {case: splits[case] for case in order}
