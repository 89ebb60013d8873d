"""Two changes to a design's text, for what other tools take and slang does not. Neither adds a line.

They cannot be made in the syntax tree, since slang's rewriter loses every enum.
"""

from collections.abc import Iterator
from typing import Any

from pyslang import SourceLocation, parsing, syntax

Node = Any  # of slang's: a piece of syntax, a symbol, a type, a statement or an expression
Wrapping = tuple[SourceLocation, str, SourceLocation, str]  # what to insert at the start of a stretch, and at its end

_NAMES = ("IdentifierSelectName", "ScopedName", "ElementSelectExpression")


def left_out(module: Node) -> Wrapping:
    return module.sourceRange.start, "`ifdef never$defined ", module.sourceRange.end, " `endif "


def straightened_selects(root: Node) -> Iterator[Wrapping]:
    """In `if (N > 0) y = a[N-1:0];` the select is the wrong way round if N is 0. It then becomes `a[N-1:N-1]`."""
    selects: list[Node] = []
    root.visit(lookup_table={syntax.SyntaxKind.SimpleRangeSelect: selects.append})
    for select in selects:
        if (brackets := select.parent).kind.name == "ElementSelect":
            name = brackets
            while name.parent.kind.name in _NAMES and _words(name.parent).endswith(_words(name)):
                name = name.parent
            if name.parent.kind.name != "NamedType":
                whole, left = _words(name).removesuffix(_words(brackets)), f"({_words(select.left)})"
                test = f"($signed({left} + 0) - $signed(({_words(select.right)}) + 0)) * $increment({whole}) < 0"
                yield select.range.range.end, f" {test} ? {left} : (", brackets.closeBracket.location, ")"


def _words(node: Node) -> str:
    """Its text on one line, with its macros expanded."""
    words: list[str] = []
    node.visit(lambda part: words.append(f"{part.rawText} ") if isinstance(part, parsing.Token) else None)
    return "".join(words)
