"""What every reader knows about its file, and how it refuses it."""

import warnings
from dataclasses import dataclass, field

from circuits.formats.request import ReadRequest
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit, current

MAX_DIGITS = 100  # far above any limit, and far below the length at which int() gives up


class BeyondReader(InputError):
    """What a reader of plain netlists leaves to `rtl`, as against a mistake in the file."""


@dataclass(frozen=True)
class SourceFile:
    filename: str
    request: ReadRequest = field(default_factory=ReadRequest)

    def place(self, line: int) -> str:
        """`file:line`. Line 0 stands for a fault that has no line."""
        return f"{self.filename}:{line}" if line else self.filename

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.place(line)}: {message}")

    def beyond(self, line: int, message: str) -> BeyondReader:
        return BeyondReader(f"{self.place(line)}: {message}")

    def note(self, line: int, message: str) -> None:
        warnings.warn(f"{self.place(line)}: {message}", Notice, stacklevel=4)

    def check_size(self, line: int, what: str, size: int) -> None:
        if size > current().gates:
            check_limit("gates", size, f"{self.place(line)}: {what}")

    def natural(self, line: int, what: str, digits: str) -> int:
        if not (digits.isascii() and digits.isdigit()):
            raise self.error(line, f"{what} is {quote(digits)}; write a whole number there")
        if len(digits) > MAX_DIGITS:
            raise self.error(line, f"{what} has {len(digits):,} digits, which is too large; write a smaller number")
        return int(digits)


def quote(text: str) -> str:
    """A piece of a file as the file spells it, made short and safe for a terminal."""
    shown = text if len(text) <= 200 else text[:200] + "..."
    return "'" + "".join(symbol if symbol.isprintable() else repr(symbol)[1:-1] for symbol in shown) + "'"
