"""The texts of a design, and the order in which they are read."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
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
_MACRO = re.compile(r"`(?:(define|ifdef|ifndef|elsif)\s+)?(\w+)")


def in_ascii(text: str) -> str:
    """Netlists may have any character in a name, and Verilog may not."""
    return re.sub(r"[^\0-~]", lambda letter: f"$u{ord(letter[0]):x}$", text)


def with_one_pragma(text: str) -> str:
    """slang ends a `synthesis translate_off` only at a `translate_on` after the same word."""
    if "translate_o" not in text:
        return text
    return _COMMENT.sub(lambda comment: _PRAGMA.sub(r"\1synthesis", comment[0]), text)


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

    def macros(self, *directives: str) -> set[str]:
        """Those that follow one of these directives, where "" stands for a use."""
        return (
            {name for directive, name in _MACRO.findall(self._code) if directive in directives}
            if "`" in self.text
            else set()
        )


def in_order(main: Text, libraries: Sequence[Text]) -> list[Text]:
    """Files without modules come first, then the top's, then the rest. But a macro is defined before it is needed."""
    headers = [text for text in libraries if "module" not in text.definitions.values()]
    texts = [*headers, main, *(text for text in libraries if text not in headers)]
    defined = {text: text.macros("define") for text in texts}
    ordered: dict[Text, None] = {}
    known: set[str] = set()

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

    def take(self, names: set[str], chosen: Sequence[Text]) -> list[Text]:
        """The files that define these names, and the files of macros that the `chosen` use but do not define."""
        macros = {name for text in chosen for name in text.macros("")}
        macros -= {name for text in chosen for name in text.macros("define")}
        found = [text for text in self._texts if not text.definitions and text.macros("define") & macros]
        for name in sorted(names):
            candidates = [text for text in self._texts if name in text.definitions]
            candidates = [text for text in candidates if Path(text.filename).stem == name][:1] or candidates
            if len(candidates) > 1:
                both = " and ".join(text.filename for text in candidates[:2])
                raise InputError(f"{both} both define {quote(name)}; give the right one with a --library of its own")
            found += candidates
        self._texts = [text for text in self._texts if text not in found]
        return list(dict.fromkeys(found))
