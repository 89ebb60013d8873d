"""What the project raises and warns with."""


class InputError(ValueError):
    """Bad input or usage. The message says what is wrong and what to do."""


class InexactError(InputError):
    """What was asked for cannot be exact."""


class TooNarrow(InexactError):
    """A circuit is not exact in a format. Takes the problem, a `--precision` that could help or None, and remedies."""

    def __str__(self) -> str:
        problem, wider, *others = self.args
        remedies = ", ".join([f"--precision {wider}"] * bool(wider) + others)
        return f"{problem}; use {remedies}{' or ' if remedies else ''}--allow-inexact"


class NotDefinable(InputError):
    """Counts confuse the states of an automaton after two `prefixes`; the `suffix` is accepted after the first only."""

    def __init__(self, message: str, prefixes: tuple[str, str] = ("", ""), suffix: str = "") -> None:
        super().__init__(message)
        self.prefixes, self.suffix = prefixes, suffix


class Notice(UserWarning):
    """Something that the user should know about a request that was carried out."""


class LimitError(InputError):
    """A size is over one of the limits in `pausecomp.basics.limits`."""


class Unsupported(InputError):
    """The weights lack a structure that this operation relies on."""
