"""What the readers share: the text, messages that point into it, and the program that its lines add up to."""

import re
import warnings
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeVar

from lark import Token

from logic import syntax
from logic.program import Line, Program
from logic.words import check_symbol, show_alphabet
from pausecomp.basics.errors import InputError, Notice

_T = TypeVar("_T")
_SHOWN_COLUMNS = 100


class Mistake(Exception):
    """What is wrong at an offset in the text. `parse` turns it into a InputError."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


def located(offset: int, function: Callable[..., _T], *args: Any) -> _T:
    """Call a function, and blame its InputError on this place in the text."""
    try:
        return function(*args)
    except InputError as error:
        raise Mistake(offset, str(error)) from None


def token(kind: str, text: str, offset: int, value: Any = None) -> Token:
    result = Token(kind, text, offset)
    result.value = value
    return result


def start(of: Token) -> int:
    return of.start_pos or 0


def end(of: Token) -> int:
    return start(of) + len(of)


def quote(text: str) -> str:
    """A piece of the user's text for a message."""
    text = text if len(text) <= 200 else text[:200] + "..."
    return f"`{text}`" if text.isprintable() else ascii(text)


def integer(digits: str, offset: int) -> int:
    if len(digits) > syntax.MAX_DIGITS:
        raise Mistake(offset, f"an integer has more than {syntax.MAX_DIGITS:,} digits; use a smaller one")
    return int(digits)


@dataclass
class Source:
    text: str
    filename: str
    alphabet: tuple[str, ...] | None
    mentions: dict[str, int] = field(default_factory=dict)  # where each symbol first occurs

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_number(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def error(self, mistake: Mistake) -> InputError:
        """The message, then the line with a caret under the place."""
        number = self.line_number(mistake.offset)
        line_start = self._line_starts[number - 1]
        first = max(line_start, mistake.offset - _SHOWN_COLUMNS // 2)
        shown = self.text[first : first + 2 * _SHOWN_COLUMNS].partition("\n")[0]
        shown = "".join(character if character.isprintable() else " " for character in shown)
        lead = "    " if first == line_start else "    ..."
        caret = " " * (len(lead) + mistake.offset - first) + "^"
        return InputError(f"{self.filename}:{number}: {mistake}\n{lead}{shown}\n{caret}")

    def notice(self, offset: int, message: str) -> None:
        warnings.warn(f"{self.filename}:{self.line_number(offset)}: {message}", Notice, stacklevel=2)

    def symbol(self, name: str, offset: int) -> syntax.Node:
        """The test for a symbol, which must turn out to be in the alphabet."""
        if name not in self.mentions:
            located(offset, check_symbol, name)
            self.mentions[name] = offset
        return syntax.symbol(name)

    def list_alphabet(self, symbols: tuple[str, ...], offset: int) -> None:
        if self.alphabet is not None and set(self.alphabet) != set(symbols):
            self.notice(offset, f"the program lists its own alphabet, {show_alphabet(symbols)}; --alphabet is not used")
        self.alphabet = symbols

    def program(self, lines: Sequence[Line], rules: Sequence[Line] = ()) -> Program:
        last = len(self.text.rstrip())
        if not lines and not rules:
            raise Mistake(last, 'there is no formula here; write one, such as `#["a"] > #["b"]`')
        alphabet = self.alphabet or tuple(sorted(self.mentions))
        known = set(alphabet)
        for name, offset in self.mentions.items():
            if name not in known:
                raise Mistake(offset, f"unknown symbol {name!r}; the alphabet is: {show_alphabet(alphabet)}")
        name = PurePath(self.filename).stem.strip("<>") or "program"
        return located(last, Program, name, alphabet, tuple(lines), tuple(rules), self.filename)
