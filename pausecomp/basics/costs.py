"""What a circuit's model costs, and budgets for that. Each cost is an entry of `info`."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pausecomp.basics.errors import InputError

COSTS = ("layers", "width", "pause_tokens", "generated_tokens", "bits", "parameters")
SHORT_NAMES = {"pause_tokens": "pauses", "generated_tokens": "steps"}
Budget = tuple[tuple[str, int], ...]  # the most of some of the costs

_AMOUNT = re.compile(r"([0-9]{1,18}(?:_[0-9]{3})*)(?:e([0-9]{1,2}))?")


def cost_name(text: str) -> str:
    """The name in `info` for one that a user wrote."""
    name = re.sub(r"[-\s]", "_", text.strip().lower())
    return next((long for long, short in SHORT_NAMES.items() if short == name), name)


def budget_of(given: Any) -> Budget:
    """From a dictionary, or from text such as `layers=20,pauses=0`."""
    if isinstance(given, str):
        given = [item.split("=") for item in given.split(",") if item.strip()]
    items = list(given.items()) if isinstance(given, Mapping) else () if given is None else given
    if not isinstance(items, Sequence) or not all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
        raise InputError("a budget is NAME=N,NAME=N or a dictionary, as in layers=20,pauses=0; write N without commas")
    most: dict[str, int] = {}
    for written, amount in items:
        if (name := cost_name(str(written))) not in COSTS:
            names = ", ".join(SHORT_NAMES.get(cost, cost) for cost in COSTS)
            raise InputError(f"a budget has no {written!r:.40}; choose from {names}")
        if name in most:
            raise InputError(f"the budget names {SHORT_NAMES.get(name, name)} twice; keep one")
        if not (match := _AMOUNT.fullmatch(str(amount).strip().lower().removesuffix(".0"))):
            raise InputError(f"the budget for {written} must be a whole number, 0 or more, not {amount!r:.40}")
        most[name] = int(match[1]) * 10 ** int(match[2] or 0)
    return tuple((name, most[name]) for name in COSTS if name in most)


def spell(costs: Mapping[str, Any]) -> str:
    """As a budget is written."""
    return ",".join(f"{SHORT_NAMES.get(name, name)}={costs[name]}" for name in COSTS if name in costs)


def unbeaten(costs: Sequence[Sequence[int]]) -> list[int]:
    """The places of the points that no other matches in every cost and beats in one. Of equal ones, the first."""
    kept: list[int] = []
    for place in sorted(range(len(costs)), key=lambda at: tuple(costs[at])):  # so each comes after all that beat it
        if not any(all(map(operator.le, costs[other], costs[place])) for other in kept):
            kept.append(place)
    return sorted(kept)
