"""Chooses among the four input languages. Their readers, and lark with them, are imported on use."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from logic.program import KEYWORDS, Program
from logic.words import read_alphabet

EXTENSIONS = (".crasp", ".cr", ".foc")

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|“[^”\n]*”?"""  # an open quote runs to the end of the line, so no text is read twice
_ALPHABET = r"(?:^|(?<=;))[ \t]*alphabet[ \t]*:"
_NOT_CODE = re.compile(rf"({_QUOTED})|//.*|{_ALPHABET}(?://.*|{_QUOTED}|';'|[^;\n])*;?", re.IGNORECASE | re.MULTILINE)
_QUANTIFIER = re.compile(r"[∃∀]|\b(?:exists|forall)(?:\s+(?!and\b|or\b)[^\W\d]|\s*\^\s*\{?\s*=|=\w+\s)", re.IGNORECASE)
_SAARLAND = re.compile(r"\s*(?:#\s*(?:import|cstar)\b|\w+[ \t]*=(?!=))", re.IGNORECASE)
_ONLY_IN_PROGRAMS = re.compile(
    r"""["“‘#∃∀⊤⊥]|:=|(?<![\w'])'[^'\s]+'|\bQ_[({\[)\]]|\b(?:mod|prev|min|max)\s*\(|\bMOD[_^]\{?\d+\}?[_^]""",
    re.IGNORECASE,
)


def parse(text: str, filename: str = "<program>", alphabet: Sequence[str] | None = None) -> Program:
    """Read a program. Unless its first word tells the language, that follows the file's extension, or else the text.

    `alphabet` gives the symbols where the text does not list them.
    """
    from logic.formats import crasp, foc, jiang, saarland
    from logic.formats.source import Mistake, Source

    text = re.sub("\r\n?|[\u2028\u2029\x85]", "\n", text.replace("\ufeff", "")).rstrip("\x1a")
    source = Source(text, filename, None if alphabet is None else read_alphabet(alphabet))
    extension = PurePath(filename).suffix.lower()
    readers = {".crasp": crasp.read, ".cr": saarland.read, ".foc": foc.read}
    try:
        if jiang.is_dialect(text):
            return jiang.read(source)
        return readers[extension if extension in readers else _extension_for(text)](source)
    except Mistake as mistake:
        raise source.error(mistake) from None


def looks_like_program(text: str) -> bool:
    """Whether this is a program or formula, and not a Verilog expression such as `a & ~b | c`.

    It says nothing about netlists, whose comments may hold any character: rule those out first.
    """
    code = _code(text)
    if _ONLY_IN_PROGRAMS.search(code) or _QUANTIFIER.search(code) or re.search(f"(?im){_ALPHABET}", text):
        return True
    # Q_a could name a wire, so it decides only if nothing else does.
    names = set(re.findall(r"[^\W\d]\w*", re.sub(r"\([a-z]\)", "", code).lower())) - set(KEYWORDS)
    return bool(names) and all(name.startswith("q_") for name in names) and "Q_" in code and not re.search("[~^]", code)


def _code(text: str) -> str:
    """The text without comments, the alphabet line and what is inside quotes."""
    return _NOT_CODE.sub(lambda match: '""' if match[1] else "", text)


def _extension_for(text: str) -> str:
    code = _code(text)
    if ":=" in code:
        return ".crasp"
    return ".foc" if _QUANTIFIER.search(code) else ".cr" if _SAARLAND.match(code) else ".crasp"
