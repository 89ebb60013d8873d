"""Small pieces of what is printed."""


def printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "2,000 near misses"."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"
