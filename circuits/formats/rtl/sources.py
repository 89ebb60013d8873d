"""Have slang preprocess, parse and elaborate the texts of a design."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from pyslang import (
    Bag,
    Diagnostic,
    DiagnosticEngine,
    Diags,
    SourceLocation,
    SourceManager,
    SVInt,
    TimeScale,
    ast,
    parsing,
    syntax,
)

from circuits.formats.hierarchy import check_parameters, choose_top
from circuits.formats.recognition import extension_of
from circuits.formats.rtl import repairs
from circuits.formats.rtl.library import Folders, Text, in_ascii, in_order, with_one_pragma
from circuits.formats.rtl.repairs import Node
from circuits.formats.source import SourceFile, quote
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.basics.text import printable

_NUMBER = re.compile(r"[+-]?(?:[0-9][0-9_]*(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?|[0-9]*'s?[bodh][0-9a-f_]+)", re.IGNORECASE)
_PREFIXED = re.compile(r"-?0(?:x[0-9a-f]+|b[01]+)", re.IGNORECASE)
_LENIENT = (
    ast.CompilationFlags.AllowUseBeforeDeclare
    | ast.CompilationFlags.AllowBareValParamAssignment
    | ast.CompilationFlags.AllowHierarchicalConst
    | ast.CompilationFlags.AllowMergingAnsiPorts
    | ast.CompilationFlags.AllowUnnamedGenerate
    | ast.CompilationFlags.RelaxEnumConversions
    | ast.CompilationFlags.RelaxStringConversions
    | ast.CompilationFlags.DisableInstanceCaching  # each instance needs symbols of its own
)
# slang only warns of these.
_ERRORS_TOO = (
    Diags.Redefinition,
    Diags.RedefinitionDifferentType,
    Diags.DuplicateDefparam,
    Diags.ParameterDoesNotExist,
    Diags.RangeSelectReversed,
    Diags.UnknownSystemName,
    Diags.PortDeclDimensionsMismatch,
    Diags.SignedIntegerOverflow,
    Diags.ConstEvalStaticSkipped,
)
_HARMLESS = Diags.CaseStatementEmpty, Diags.DirectiveInsideDesignElement
_IDLE_DIRECTIVES = (
    "protect",
    "endprotect",
    "suppress_faults",
    "nosuppress_faults",
    "enable_portfaults",
    "disable_portfaults",
)
_MOST_PARSES = 16
_OLD_KEYWORDS = '`begin_keywords "1364-2005" {}\n`end_keywords'
_REMEDIES = {
    "unknown module": "give its file or folder with --library",
    "unknown package": "give its file or folder with --library",
    "unknown class or package": "give its file or folder with --library",
    "unknown macro": "set it with --define, or give its file with --library",
    "encoding must be": "save the included file as UTF-8",
    "cannot assign to a net": "declare it as a reg",
    "signed integer literal": "give the number a size",
    "form of parameter override": "give --parameter a number whose digits fit its base and its size",
    "static variable initialization": "make the function and its variables automatic",
    "No such file": "give its folder with --include",
}


class Elaborated:
    def __init__(self, source: SourceFile, main: Text, libraries: Sequence[Text], top: str | None) -> None:
        self.source, options = source, source.request.options
        self._search = [*options.include, os.path.dirname(main.filename), *filter(os.path.isdir, options.library), ""]
        self._main = main.with_includes(self._search)
        self._included: dict[str, str] = {}  # by path, as slang is to read them
        self._made: set[Callable[[Node], Iterable[repairs.Wrapping]]] = set()
        self._parse_with_folders([text.with_includes(self._search) for text in libraries])
        self._repair_syntax()
        if overridden := [one for kind in ("module", "interface", "package") for one in self._overridden(kind)]:
            self._insert(repairs.left_out(module.sourceRange) for module in overridden)
        self._elaborate(in_ascii(top) if top else self._choose_top())

    def repair(self) -> None:
        """For when slang has left out a statement without an error, which it does over a select in a dead branch."""
        top = self.top.name
        self._insert(repairs.straightened_selects(self._tree.root))
        self._elaborate(top)

    def init_of(self, symbol: Node) -> SVInt | None:
        """The attribute in which Yosys gives the initial value of the flip-flop cell that drives a wire."""
        return self._inits.get((getattr(symbol.declaringDefinition, "name", ""), symbol.name)) if self._inits else None

    @cached_property
    def _inits(self) -> dict[tuple[str, str], SVInt]:
        """From the syntax, since slang drops the attributes of a port that is declared as a wire too."""
        inits = {}

        def note(attribute: Node) -> None:
            declaration, value = attribute.parent.parent, str(attribute.value).strip("= ")
            module = getattr(declaration.parent, "header", None)
            if attribute.name.valueText == "init" and module and re.fullmatch(r"[0-9]+('[bdh][0-9a-fx]+)?", value):
                for declarator in list(getattr(declaration, "declarators", []))[::2]:
                    inits[module.name.valueText, declarator.name.valueText] = SVInt(value)

        self._tree.root.visit(lookup_table={syntax.SyntaxKind.AttributeSpec: note})
        return inits

    # Places

    def locate(self, where: Node) -> tuple[str, int]:
        location = where.sourceRange.start if hasattr(where, "sourceRange") else where.location
        location = self._manager.getFullyExpandedLoc(location)
        name, line = self._manager.getFileName(location), self._manager.getLineNumber(location)
        text = self._texts.get(location.buffer.id)
        if text is None:
            return (os.path.relpath(name), line) if os.path.isfile(name) else (self.source.filename, 0)
        return text.filename, 0 if text.is_converted else min(line, text.lines)

    def place(self, where: Node) -> str:
        filename, line = self.locate(where)
        return SourceFile(filename).place(line)

    def find(self, filename: str, where: Node) -> str:
        """A file that the design names is looked for as an include is."""
        for folder in (os.path.dirname(self.locate(where)[0]), *self._search):
            if os.path.isfile(path := os.path.join(folder, filename)):
                return path
        missing = f"there is no file {quote(filename)}" if filename else "this file name is empty"
        raise InputError(f"{self.place(where)}: {missing}; correct the name, or give its folder with --include")

    def _refuse(self, diagnostics: Iterable[Diagnostic]) -> None:
        for error in (one for one in diagnostics if _is_error(one)):
            message = printable(DiagnosticEngine(self._manager).formatMessage(error)[:500])
            remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in message), "correct the design")
            raise InputError(f"{self.place(error)}: {message} (says slang); {remedy}")

    # Parsing

    def _parse_with_folders(self, libraries: list[Text]) -> None:
        options = self.source.request.options
        folders = Folders(options.library, [self._main, *libraries])
        predefined = {"SYNTHESIS", *(name for name, _ in options.define)}
        while True:
            texts = in_order(self._main, libraries, predefined)
            self._included = {path: with_one_pragma(body) for text in texts for path, body in text.included}
            bodies = {text: in_ascii(text.text) if text.is_converted else with_one_pragma(text.text) for text in texts}
            if failing := self._parse(bodies):  # Verilog may use a keyword of SystemVerilog as a name
                is_included = not {text.filename for text in texts}.issuperset(failing)
                old = [text for text in texts if text.filename in failing or (is_included and text.included)]
                old = [text for text in old if extension_of(text.filename) != ".sv"]
                retried = self._parse(bodies | {text: _OLD_KEYWORDS.format(bodies[text]) for text in old})
                if len(retried) >= len(failing):
                    self._parse(bodies)
            if not folders:
                return
            defined = predefined.union(*(text.macros("define") for text in texts))
            wanted = (_mentions(self._tree.root) | {options.top or ""}).difference(
                *(text.definitions for text in texts)
            )
            more = folders.take(wanted | {f"`{name}" for text in texts for name in text.macros("") - defined})
            if not more:
                break
            libraries += [text.with_includes(self._search) for text in more]
        for name in sorted({name for text in texts for name in text.macros("ifdef", "ifndef", "elsif")} - defined):
            for text in folders.defining(f"`{name}"):
                unread = f"this file is not read, so `{name} is not defined; to read it, give it a --library of its own"
                SourceFile(text.filename).note(0, unread)

    def _repair_syntax(self) -> None:
        for _ in range(_MOST_PARSES):  # after an error slang skips some text, which may hold the next one
            wrappings: list[repairs.Wrapping] = []
            for place in _places(self._tree.diagnostics, Diags.ExpectedExpression):
                written = self._manager.getFullyOriginalLoc(place)
                wrappings += repairs.stacked_operators(self._content(self._file_of(written)), written)
            if not wrappings:
                break
            self._insert(wrappings)
        if _places(self._tree.diagnostics, Diags.SignedIntegerOverflow):
            self._insert(repairs.sized_numbers(self._tree.root, self._manager))
        self._refuse(self._tree.diagnostics)

    def _insert(self, wrappings: Iterable[repairs.Wrapping]) -> None:
        """Parse again with these changes. One that lies in a macro's expansion cannot be made."""
        insertions: dict[Text | str, set[tuple[int, str]]] = {}
        for start, opening, end, closing in wrappings:
            if start.buffer.id == end.buffer.id and self._manager.isFileLoc(start):
                insertions.setdefault(self._file_of(start), set()).update(
                    [(start.offset, opening), (end.offset, closing)]
                )
        bodies = dict(self._bodies)
        for file, changes in insertions.items():
            changed = repairs.changed(self._content(file), changes).decode(errors="replace")
            if isinstance(file, Text):
                bodies[file] = changed
            elif os.path.isfile(file):
                self._included[file] = changed
        self._parse(bodies)

    def _file_of(self, place: SourceLocation) -> Text | str:
        """One of the design's texts, or the path of an included file."""
        return self._texts.get(place.buffer.id) or str(self._manager.getFullPath(place.buffer))

    def _content(self, file: Text | str) -> bytes:
        """As slang last read it."""
        text = self._bodies[file] if isinstance(file, Text) else self._included.get(file, "")
        return files.read_bytes(file) if not text and isinstance(file, str) and os.path.isfile(file) else text.encode()

    def _parse(self, bodies: dict[Text, str]) -> list[str]:
        """Parse them as one unit, so that macros carry over. Gives the file of each error."""
        self._manager, self._texts, self._bodies, buffers = SourceManager(), dict[int, Text](), bodies, []
        self._manager.setDisableProximatePaths(True)
        for path, body in self._included.items():  # slang looks among these before it opens a file
            self._manager.assignText(path, body)
        for number, (text, body) in enumerate(bodies.items()):
            path = os.path.join(os.path.dirname(os.path.abspath(text.filename)), f"<{number}>")
            buffers.append(self._manager.assignText(path, f"{body}\n`default_nettype wire\n"))
            self._texts[buffers[-1].id.id] = text
        macros, comments = parsing.PreprocessorOptions(), parsing.LexerOptions()
        macros.predefines = ["SYNTHESIS=1", *("=".join(macro) for macro in self.source.request.options.define)]
        macros.ignoreDirectives = set(_IDLE_DIRECTIVES)
        macros.additionalIncludePaths = list(map(os.path.abspath, self._search))
        skip = {"translate_off": syntax.CommentHandler(syntax.CommentHandler.Kind.TranslateOff, "translate_on")}
        comments.commentHandlers = dict.fromkeys(["synopsys", "synthesis", "pragma"], skip)
        self._tree: Node = syntax.SyntaxTree.fromBuffers(buffers, self._manager, Bag([macros, comments]))
        return [self.locate(error)[0] for error in self._tree.diagnostics if error.isError() and _is_error(error)]

    # Elaboration

    def _definitions(self, kind: str) -> list[tuple[str, Text | None, Node]]:
        """The modules, interfaces or packages, each with its name and the text that holds or includes it."""
        modules, manager = [], self._manager
        for module in self._tree.root.members:
            if module.kind.name == f"{kind.title()}Declaration":
                location = manager.getFullyExpandedLoc(module.header.name.location)
                while manager.isIncludedFileLoc(location):
                    location = manager.getFullyExpandedLoc(manager.getIncludedFrom(location.buffer))
                modules.append((module.header.name.valueText, self._texts.get(location.buffer.id), module))
        return modules

    def _overridden(self, kind: str) -> list[Node]:
        """Of two modules with one name, the main file's comes before a library's, and Verilog before other formats."""

        def rank(text: Text | None) -> tuple[bool, bool]:
            return text is not self._main, bool(text and text.is_converted)

        firsts, overridden = dict[str, tuple[Text | None, Node]](), []
        for name, text, module in sorted(self._definitions(kind), key=lambda entry: rank(entry[1])):
            first_text, first = firsts.setdefault(name, (text, module))
            if first is not module and not module.isEquivalentTo(first):
                is_included = module.sourceRange.start.buffer.id not in self._texts
                if is_included or (rank(text) == rank(first_text) and not rank(text)[1]):
                    fault = f"the {kind} {quote(name)} is defined twice, here and at {self.place(first)}"
                    raise InputError(f"{self.place(module)}: {fault}; remove or rename one")
                overridden.append(module)
        return overridden

    def _choose_top(self) -> str:
        """Without `--top`, it is the module of the main file that no other instantiates."""
        modules = self._definitions("module")
        own = {name: module for name, text, module in modules if text is self._main}
        used = {other for name, module in own.items() for other in _instantiated(module) if other != name}
        roots = [name for name in own if name not in used] or list(own)[:1]
        if len(roots) > 1:
            marked = [name for name in roots if re.search(r"\btop\b", "".join(map(str, own[name].attributes)))]
            roots = marked or sorted(set(roots) - _instantiated(self._tree.root), key=roots.index) or roots
        return choose_top(self.source, list(dict.fromkeys(name for name, _, _ in modules)), roots, "module")

    def _elaborate(self, top: str) -> None:
        source, options = self.source, ast.CompilationOptions()
        self._refuse(self._tree.diagnostics)
        options.topModules, options.flags = (
            {"work." * ("." in top) + top},
            _LENIENT,
        )  # slang reads a.b as b of the library a
        options.defaultTimeScale = TimeScale.fromString("1ns/1ns")
        options.paramOverrides = [f"{name}={_literal(value)}" for name, value in source.request.options.parameter]
        self.compilation = ast.Compilation(Bag([options]))
        self.compilation.addSyntaxTree(self._tree)
        if not (tops := self.compilation.getRoot().topInstances):
            lacking = "the top has a parameter without a value, or a port that is an interface"
            raise source.error(0, f"{lacking}; give it a --parameter, or wrap it in a module")
        self.top: Node = tops[0]
        settable = [one.name for one in self.top.body.parameters if not one.isLocalParam]
        found = [
            one for one in self.compilation.getAllDiagnostics() if not getattr(one.symbol, "isUninstantiated", False)
        ]
        needed = [repairs.BY_ERROR[one.code] for one in found if one.code in repairs.BY_ERROR]
        needed += [repairs.parameters_in_bodies for name, _ in source.request.options.parameter if name not in settable]
        if repair := next((repair for repair in needed if repair not in self._made), None):
            self._made.add(repair)
            self._insert(repair(self._tree.root))
            return self._elaborate(top)
        skipped = _places(found, Diags.ConstEvalStaticSkipped)
        if skipped and (wrappings := list(repairs.automatic_functions(self._tree.root, skipped, self._manager))):
            self._insert(wrappings)
            return self._elaborate(top)
        check_parameters(source, top, settable)
        return self._refuse(found)


def _is_error(diagnostic: Diagnostic) -> bool:
    return diagnostic.code not in _HARMLESS if diagnostic.isError() else diagnostic.code in _ERRORS_TOO


def _places(diagnostics: Iterable[Diagnostic], code: Node) -> list[SourceLocation]:
    return [one.location for one in diagnostics if one.code == code]


def _instantiated(root: Node) -> set[str]:
    names: set[str] = set()
    root.visit(lookup_table={syntax.SyntaxKind.HierarchyInstantiation: lambda use: names.add(use.type.valueText)})
    return names


def _mentions(root: Node) -> set[str]:
    """The names that may be those of modules, interfaces or packages."""
    names, kind = _instantiated(root), syntax.SyntaxKind
    kinds = kind.PackageImportItem, kind.ScopedName, kind.InterfacePortHeader, kind.NamedType

    def note(node: Node) -> None:
        if node.kind != kind.ScopedName or node.separator.rawText == "::":
            names.add(node.getFirstToken().valueText)

    root.visit(lookup_table=dict.fromkeys(kinds, note))
    return names


def _literal(value: str) -> str:
    """A parameter's value in Verilog: a number, or a string in double quotes."""
    if _PREFIXED.fullmatch(value) or re.fullmatch(r"[+-]?[0-9][0-9_]{9,4000}", value):  # a bare one has only 32 bits
        number = int(value.replace("_", ""), 0 if _PREFIXED.fullmatch(value) else 10)
        return f"{'-' * (number < 0)}{max(32, number.bit_length() + 1)}'sh{abs(number):x}"
    if _NUMBER.fullmatch(value):
        return value
    if len(value) > 1 and value[0] == value[-1] == '"':
        return '"' + "".join(f"\\{byte:03o}" for byte in value[1:-1].encode(errors="replace")) + '"'
    raise InputError(f'--parameter: {quote(value)} is no value; write a number such as 8 or 4\'b1010, or a "string"')
