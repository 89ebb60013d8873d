"""What this package raises and warns with."""

MAX_GATES = 20_000_000
"""The default limit on the gates, wires or bits that one circuit may grow to."""


class CircuitError(ValueError):
    """A circuit that cannot be read or built. The message says what is wrong and what to do."""


class CircuitNotice(UserWarning):
    """Something that the user should know about a circuit that was accepted."""


def check_size(what: str, size: int, max_gates: int) -> None:
    """Refuse before the memory is spent. `what` completes "... needs N gates or wires"."""
    if size > max_gates:
        shown = f"{size:,}" if size < 10**18 else f"about 2^{size.bit_length() - 1}"
        raise CircuitError(
            f"{what} needs {shown} gates or wires, over the limit of {max_gates:,}; raise it with --limit gates=N"
        )
