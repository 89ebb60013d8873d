"""Small helpers for text that is read or printed."""

from collections.abc import Iterator


def printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "2,000 near misses"."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def show_integer(number: int) -> str:
    """An integer for a message, however large."""
    return f"{number:,}" if abs(number) < 10**18 else f"about {'-' * (number < 0)}2^{number.bit_length() - 1}"


def pieces(text: str, start: int = 0, size: int = 1 << 16) -> Iterator[tuple[int, str]]:
    """From `start` on, pieces of whole lines of about `size` characters, each after its first line's number."""
    line = text.count("\n", 0, start) + 1
    while start < len(text):
        end = text.find("\n", start + size) + 1 or len(text)
        yield line, text[start:end]
        line, start = line + text.count("\n", start, end), end
