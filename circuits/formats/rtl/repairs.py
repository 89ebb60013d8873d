"""Changes to a design's text, for what other tools take and slang does not. None adds a line.

They cannot be made in the syntax tree, since slang's rewriter loses every enum.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pyslang import Diags, SourceLocation, SourceManager, parsing, syntax

Node = Any  # of slang's: a piece of syntax, a symbol, a type, a statement or an expression
Wrapping = tuple[SourceLocation, str, SourceLocation, str]  # what to insert at the start of a stretch, and at its end

_NAMES = ("IdentifierSelectName", "ScopedName", "ElementSelectExpression")
_STACKED = re.compile(rb"\s*+[-+!~&|^][-+!~&|^\s]*+")
_PIECE = re.compile(rb"\\\S+\s|[\w$`'.]+|::|\s*[(\[{]|[)\]}]")  # of an operand


def changed(text: bytes, insertions: Iterable[tuple[int, str]]) -> bytes:
    result = bytearray(text)
    for offset, inserted in sorted(insertions, reverse=True):
        result[offset:offset] = inserted.encode()
    return bytes(result)


def left_out(stretch: Node) -> Wrapping:
    return stretch.start, " `ifdef never$defined ", stretch.end, " `endif "


def sized_numbers(root: Node, manager: SourceManager) -> Iterator[Wrapping]:
    """slang cuts a number such as 5000000000 to 32 bits, unless it has a size."""
    for number in _find(root, "IntegerLiteralExpression"):
        if (width := int(number.literal.value).bit_length() + 1) > 32:
            stretch = manager.getFullyOriginalRange(number.literal.range)
            yield stretch.start, f" ({width}'sd", stretch.end, ")"


def stacked_operators(text: bytes, error: SourceLocation) -> Iterator[Wrapping]:
    """The standard allows only one unary operator in front of an operand, so `!|a[i]` becomes `!(|a[i])`."""
    operators = _STACKED.match(text, error.offset)
    if operators and _STACKED.match(text[: error.offset].rstrip()[-1:]):
        end, depth = operators.end(), 0
        while piece := _PIECE.search(text, end) if depth else _PIECE.match(text, end):
            if (depth := depth + (piece[0][-1] in b"([{") - (piece[0] in b")]}")) < 0:
                break
            end = piece.end()
        yield error, "(", SourceLocation(error.buffer, end), ")"


def automatic_functions(root: Node, places: Sequence[SourceLocation], manager: SourceManager) -> Iterator[Wrapping]:
    """Where a function gives a constant, as for a parameter, slang skips the initial values of its static variables."""
    for function in _find(root, "FunctionDeclaration"):
        if not function.prototype.lifetime.rawText and any(token.location in places for token in _tokens(function)):
            after = manager.getFullyOriginalRange(function.prototype.keyword.range).end
            yield after, " automatic", after, ""


def positive_counts(root: Node) -> Iterator[Wrapping]:
    """A parameter may make the N of `{N{a}}` or `a[i +: N]` negative or 0, mostly in a branch that it switches off.

    Such a replication is empty. Such a select gets a width that is 1 to slang and 0 to us, so it is refused if it runs.
    """

    def at_least(count: Node, start: SourceLocation, end: SourceLocation, least: str) -> Wrapping:
        return start, f" {_is_positive(count)} ? $unsigned(", end, f") : {least}"

    for copies in _find(root, "MultipleConcatenationExpression"):
        count, is_alone = copies.expression, copies.parent.kind.name != "ConcatenationExpression"
        yield at_least(count, copies.openBrace.range.end, copies.concatenation.openBrace.location, str(int(is_alone)))
        if is_alone:
            yield copies.sourceRange.start, f"({_is_positive(count)} ? ", copies.sourceRange.end, " : 1'b0)"
    for select in _find(root, "AscendingRangeSelect", "DescendingRangeSelect"):
        yield at_least(select.right, select.range.range.end, select.parent.closeBracket.location, "$isunknown(1 / 0)")


def parameters_in_bodies(root: Node) -> Iterator[Wrapping]:
    """A `parameter` in a module's body can be set only if the header has none, so the header's move to the body."""
    for module in _find(root, "ModuleDeclaration"):
        header = module.header
        own = [one.parameter for one in module.members if one.kind.name == "ParameterDeclarationStatement"]
        if header.parameters is not None and any(one.keyword.rawText == "parameter" for one in own):
            listed = list(header.parameters.declarations)[::2]
            moved = "".join(f" {'parameter ' * (not one.keyword.rawText)}{_words(one)};" for one in listed)
            yield left_out(header.parameters.sourceRange)
            yield header.semi.location, ";" + moved, header.semi.location, ""


def last_commas(root: Node) -> Iterator[Wrapping]:
    """As in `u(.a(p), .b(q),)`."""
    for instance in _find(root, "HierarchicalInstance"):
        items = list(instance.connections)
        if items and (items[0].kind.name, items[-1].kind.name) == ("NamedPortConnection", "EmptyPortConnection"):
            yield left_out(items[-2].range)


def straightened_selects(root: Node) -> Iterator[Wrapping]:
    """In `if (N > 0) y = a[N-1:0];` the select is the wrong way round if N is 0. It then becomes `a[N-1:N-1]`."""
    for select in _find(root, "SimpleRangeSelect"):
        if (brackets := select.parent).kind.name == "ElementSelect":
            name = brackets
            while name.parent.kind.name in _NAMES and _words(name.parent).endswith(_words(name)):
                name = name.parent
            if name.parent.kind.name != "NamedType":
                whole, left = _words(name).removesuffix(_words(brackets)), f"({_words(select.left)})"
                test = f"($signed({left} + 0) - $signed(({_words(select.right)}) + 0)) * $increment({whole}) < 0"
                yield select.range.range.end, f" {test} ? {left} : (", brackets.closeBracket.location, ")"


BY_ERROR = {
    Diags.ValueMustBePositive: positive_counts,
    Diags.ReplicationZeroOutsideConcat: positive_counts,
    Diags.AssignedToLocalBodyParam: parameters_in_bodies,
    Diags.TooManyParamAssignments: parameters_in_bodies,
    Diags.DefParamLocal: parameters_in_bodies,
    Diags.MixingOrderedAndNamedPorts: last_commas,
}


def _find(root: Node, *kinds: str) -> list[Node]:
    found: list[Node] = []
    root.visit(lookup_table={getattr(syntax.SyntaxKind, kind): found.append for kind in kinds})
    return found


def _is_positive(count: Node) -> str:
    return f"$signed($unsigned({_words(count)}) + 0) > 0"


def _tokens(node: Node) -> list[parsing.Token]:
    tokens: list[parsing.Token] = []
    node.visit(lambda part: tokens.append(part) if isinstance(part, parsing.Token) else None)
    return tokens


def _words(node: Node) -> str:
    """Its text on one line, with its macros expanded."""
    return "".join(f"{token.rawText} " for token in _tokens(node))
