"""What this package raises and warns with."""

MAX_CASES = 1_000_000
"""The default limit on the cases that a rewrite may split into, and on the terms of a program family."""


class ProgramError(ValueError):
    """A program or word that cannot be read or built. The message says what is wrong and what to do."""


class ProgramNotice(UserWarning):
    """Something that the user should know about a program that was accepted."""


def show_integer(number: int) -> str:
    """An integer for a message, however large."""
    return f"{number:,}" if abs(number) < 10**18 else f"about {'-' * (number < 0)}2^{number.bit_length() - 1}"


def check_cases(what: str, size: int, max_cases: int) -> None:
    """Refuse before the memory is spent. `what` completes "... needs N cases or terms"."""
    if size > max_cases:
        raise ProgramError(
            f"{what} needs at least {show_integer(size)} cases or terms, over the limit of {max_cases:,}; "
            "raise it with --limit cases=N"
        )
