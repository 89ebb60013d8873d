"""Chooses among a circuit's models by a budget."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pausecomp.basics.costs import Budget, spell, unbeaten
from pausecomp.basics.errors import InexactError, InputError
from pausecomp.basics.options import Options, flags
from pausecomp.compiler.search import Candidate, Found, search
from pausecomp.lowering.circuit import Planner

NEAREST = 3  # models that are named when none fits
_CHOSEN = ("layout", "lut", "radix", "lowering", "precision")


def cheapest(planner: Planner, given: Options, name: str) -> Candidate:
    """The model with the fewest parameters that fits the budget. It is inexact only if the options leave no other."""
    try:
        found = search(planner, [replace(given, allow_inexact=False)])
    except InexactError:
        if not given.allow_inexact:
            raise
        found = search(planner, [replace(given, radix=given.address_radix)])
    return min(fitting([found], given.budget, name)[0], key=lambda one: (one.costs["parameters"], one.costs["bits"]))


def fitting(searches: Sequence[Found], budget: Budget, name: str) -> list[list[Candidate]]:
    """Of each search, the models within the budget. If there is none at all, the nearest are named."""
    within = [[one for one in found.candidates if not _excess(one, budget)] for found in searches]
    if any(within):
        return within
    every = [one for found in searches for one in found.candidates]
    every.sort(key=lambda one: (_excess(one, budget), one.costs["parameters"], one.costs["bits"]))
    # Each gives way in another manner: none of them is as near as another in every cost of the budget.
    ways = unbeaten([[max(one.costs[cost], most) for cost, most in budget] for one in every])
    lines = [f"{name}: no model fits {spell(dict(budget))}; raise the budget, or take one of the nearest:"]
    lines += [f"  {describe(every[place])}" for place in ways[:NEAREST]]
    raise InputError("\n".join([*lines, *{found.remark for found in searches} - {""}]))


def describe(one: Candidate) -> str:
    chosen = {name: value for name, value in one.options.keywords.items() if name in _CHOSEN}
    return f"{flags(chosen)} ({spell(one.costs)})"


def _excess(one: Candidate, budget: Budget) -> float:
    """The logarithms of the factors by which it is over, added up."""
    return sum(math.log((one.costs[cost] + 1) / (most + 1)) for cost, most in budget if one.costs[cost] > most)
