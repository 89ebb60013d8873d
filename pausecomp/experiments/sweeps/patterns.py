"""Text that stands for several values: `4..256` doubles, and braces expand as they do in a shell.

So an argument means the same whether or not the shell got to it first.
"""

import math
import re
from collections.abc import Sequence
from itertools import product

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

_NUMBER = r"\s*([0-9]{1,18})\s*"
_COUNTING = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?:\.\.{_NUMBER})?")
_DOUBLING = re.compile(rf"{_NUMBER}\.\.{_NUMBER}")


def expand_braces(text: str) -> list[str]:
    """`{8,16}` lists, `{2..5}` counts and `{2..10..4}` counts in steps. Other braces stand for themselves."""
    pieces = re.split(r"(\{[^{}]*\})", text)
    choices = [_choices(piece) if place % 2 else [piece] for place, piece in enumerate(pieces)]
    check_size(math.prod(map(len, choices)), text)
    return ["".join(map(str, chosen)) for chosen in product(*choices)]


def _choices(braces: str) -> Sequence[object]:
    if counting := _COUNTING.fullmatch(braces[1:-1]):
        first, last, step = int(counting[1]), int(counting[2]), int(counting[3] or 1) or 1
        return range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    return [item.strip() for item in braces[1:-1].split(",")] if "," in braces else [braces]


def doubling(text: str) -> list[str]:
    """`4..32` is 4, 8, 16 and 32. Other text stands for itself."""
    match = _DOUBLING.fullmatch(text)
    if not match:
        return [text]
    value, last = int(match[1]), int(match[2])
    if value > last:
        raise InputError(f"the range {text} is empty; write {last}..{value}")
    values = []
    while value <= last:
        values.append(str(value))
        value = max(2 * value, 1)
    return values


def listed(text: str) -> list[str]:
    """The values of an option, as in `auto,fixed:{2..4}.1` or `10,16..64`."""
    outside_braces = re.split(r",(?![^{}]*\})", text)
    items = [item for part in outside_braces for item in expand_braces(part)]
    return [value for item in items for value in doubling(item.strip())]


def check_size(cells: int, what: str) -> None:
    check_limit("cases", cells, what, "use a smaller grid")
