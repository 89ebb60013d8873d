"""Small pieces of what is printed."""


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
