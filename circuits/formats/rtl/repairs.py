"""Two changes to the syntax tree, for what other tools take and slang does not."""

from collections.abc import Collection
from typing import Any

from pyslang import syntax

Node = Any  # of slang's: a piece of syntax, a symbol, a type, a statement or an expression

_NAMES = ("IdentifierSelectName", "ScopedName", "ElementSelectExpression")


def without(tree: syntax.SyntaxTree, modules: Collection[Node]) -> syntax.SyntaxTree:
    return syntax.rewrite(tree, lambda node, rewriter: rewriter.remove(node) if node in modules else None)


def without_reversed_selects(tree: syntax.SyntaxTree, kept: list[syntax.SyntaxTree]) -> syntax.SyntaxTree:
    """In `if (N > 0) y = a[N-1:0];` the select is the wrong way round if N is 0. It then becomes `a[N-1:N-1]`.

    The new syntax belongs to trees of its own, which must be `kept` for as long as the result is.
    """

    def repair(select: Node, rewriter: syntax.SyntaxRewriter) -> None:
        if select.kind.name == "SimpleRangeSelect" and select.parent.kind.name == "ElementSelect":
            name = select.parent
            while name.parent.kind.name in _NAMES and str(name.parent).endswith(str(name)):
                name = name.parent
            whole, left, right = (
                str(name).removesuffix(str(select.parent)),
                f"int'({select.left})",
                f"int'({select.right})",
            )
            bound = f"(({left} - {right}) * $increment({whole}) < 0 ? {left} : {right})"
            kept.append(syntax.SyntaxTree.fromText(bound, tree.sourceManager))
            rewriter.replace(select.right, kept[-1].root)

    return syntax.rewrite(tree, repair)
