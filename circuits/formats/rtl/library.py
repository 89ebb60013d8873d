"""The texts of a design, and the order in which they are read."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from circuits.formats.recognition import extension_of
from circuits.formats.source import quote
from pausecomp.basics import files
from pausecomp.basics.errors import InputError

_COMMENT = re.compile(r'//[^\n]*+|/\*.*?\*/|"(?:[^"\\\n]|\\.)*+"', re.DOTALL)
_DEFINITION = re.compile(r"(?<![\w$`])(module|interface|package|primitive)\s+(?:automatic\s+|static\s+)?\\?([\w$]+)")
_PRAGMA = re.compile(r"\A(/[/*]\s*)(?:synopsys|pragma)(?=\s+translate_o)")
_INCLUDE = re.compile(r'`include\s*"([^"\n]+)"')
_MACRO = re.compile(r"`(?:(define|ifdef|ifndef|elsif)\s+)?(\w+)")


def in_ascii(text: str) -> str:
    """Netlists may have any character in a name, and Verilog may not."""
    return re.sub(r"[^\0-~]", lambda letter: f"$u{ord(letter[0]):x}$", text)


def with_one_pragma(text: str) -> str:
    """slang ends a `synthesis translate_off` only at a `translate_on` after the same word."""
    if "translate_o" not in text:
        return text
    return _COMMENT.sub(lambda comment: _PRAGMA.sub(r"\1synthesis", comment[0]), text)


def _only_strings(comment: re.Match[str]) -> str:
    return comment[0] if comment[0][0] == '"' else " "


def restored(name: str) -> str:
    return re.sub(r"\$u([0-9a-f]{2,5})\$", lambda code: chr(int(code[1], 16)), name)


class Outline(NamedTuple):
    """What is lost when Yosys writes a netlist as Verilog."""

    top: str
    lines: Mapping[str, int]  # of the registers
    ports: tuple[Sequence[str], Sequence[str]] | None = None  # the inputs and the outputs of a BLIF model


@dataclass(frozen=True)
class Text:
    filename: str
    text: str
    is_converted: bool = False  # then its lines are not those of the file
    included: tuple[tuple[str, str], ...] = ()  # the path and the text of each file that it includes, at any depth

    def with_includes(self, search: Sequence[str]) -> "Text":
        found: dict[str, str] = {}
        pending = [(self.filename, self.text)] if "`include" in self.text else []
        for filename, text in pending:
            for name in _INCLUDE.findall(_COMMENT.sub(_only_strings, text)):
                paths = (os.path.join(folder, name) for folder in (os.path.dirname(filename), *search))
                if (path := next(map(os.path.realpath, filter(os.path.isfile, paths)), None)) and path not in found:
                    found[path] = files.read_text(path)
                    pending.append((path, found[path]))
        return replace(self, included=tuple(found.items()))

    @cached_property
    def lines(self) -> int:
        return self.text.count("\n") + 1

    @cached_property
    def _code(self) -> str:
        return _COMMENT.sub(" ", self.text)

    @cached_property
    def definitions(self) -> dict[str, str]:
        """The kind of each, by its name."""
        return {name: kind for kind, name in _DEFINITION.findall(self._code)}

    @cached_property
    def _macros(self) -> set[tuple[str, str]]:
        included = (_COMMENT.sub(" ", text) for _, text in self.included)
        return set(_MACRO.findall("\n".join([self._code, *included]))) if "`" in self.text else set()

    def macros(self, *directives: str) -> set[str]:
        """Those that follow one of these directives, where "" stands for a use."""
        return {name for directive, name in self._macros if directive in directives}


def in_order(main: Text, libraries: Sequence[Text], predefined: set[str]) -> list[Text]:
    """Files without modules come first, then the top's, then the rest. But a macro is defined before it is needed."""
    headers = [text for text in libraries if "module" not in text.definitions.values()]
    texts = [*headers, main, *(text for text in libraries if text not in headers)]
    defined = {text: text.macros("define") for text in texts}
    ordered: dict[Text, None] = {}
    known = set(predefined)

    def add(text: Text, waiting: set[Text]) -> None:
        needed = text.macros("", "ifdef", "ifndef", "elsif") - defined[text]
        for other in texts:
            if other not in ordered and other not in waiting and not defined[other].isdisjoint(needed - known):
                add(other, waiting | {other})
        ordered[text] = None
        known.update(defined[text])

    for text in texts:
        add(text, {text})
    return list(ordered)


class Folders:
    """The Verilog files in the folders of `--library`. Only those that the design needs become part of it."""

    def __init__(self, libraries: Iterable[str], given: Iterable[Text]) -> None:
        taken = {os.path.realpath(text.filename) for text in given}
        paths = [path for folder in filter(os.path.isdir, libraries) for path in sorted(Path(folder).iterdir())]
        names = {
            os.path.realpath(path): str(path)
            for path in paths
            if extension_of(path.name) in (".v", ".sv") and path.is_file()
        }
        self._texts = [Text(name, files.read_text(name)) for real, name in names.items() if real not in taken]

    def __bool__(self) -> bool:
        return bool(self._texts)

    def defining(self, name: str) -> list[Text]:
        """A macro's name begins with its `, and is looked for in the files that hold nothing but macros."""
        if name[:1] == "`":
            return [text for text in self._texts if not text.definitions and name[1:] in text.macros("define")]
        return [text for text in self._texts if name in text.definitions]

    def take(self, names: set[str]) -> list[Text]:
        found = []
        for name in sorted(names):
            candidates = self.defining(name)
            candidates = [text for text in candidates if Path(text.filename).stem == name][:1] or candidates
            if len(candidates) > 1:
                both = " and ".join(text.filename for text in candidates[:2])
                raise InputError(f"{both} both define {quote(name)}; give the right one with a --library of its own")
            found += candidates
        self._texts = [text for text in self._texts if text not in found]
        return list(dict.fromkeys(found))
