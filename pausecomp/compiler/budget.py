"""Chooses among a circuit's models by a budget."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from circuits.synthesis import find_abc
from pausecomp.basics.costs import Budget, spell, unbeaten
from pausecomp.basics.errors import InexactError, InputError, LimitError
from pausecomp.basics.options import Options, flags
from pausecomp.compiler.search import Candidate, Found, goals_for, search, search_among
from pausecomp.lowering.circuit import Planner

NEAREST = 3  # models that are named when none fits
_CHOSEN = ("layout", "lut", "radix", "lowering", "precision", "optimize", "effort")


def cheapest(planner: Planner, given: Options, name: str) -> Candidate:
    """The model with the fewest parameters that fits the budget. It is inexact only if the options leave no other."""
    try:
        found = _with_more_effort(planner, replace(given, allow_inexact=False))
    except InexactError:
        if not given.allow_inexact:
            raise
        found = search(planner, [replace(given, radix=given.address_radix)])
    return _nearest(fitting([found], given.budget, name)[0], given.budget)[0]


def _with_more_effort(planner: Planner, given: Options) -> Found:
    """A search gives ABC one quick try at each structure. The best, or else the nearest, then get the usual effort."""
    found = search(planner, [given])
    if given.effort is not None or given.optimize is not None or given.keep_all or find_abc() is None:
        return found
    nearest = [one.structure for one in _nearest(found.candidates, given.budget)]
    again = [replace(structure, optimize=goal, effort=None) for structure in nearest for goal in goals_for(structure)]
    with suppress(LimitError):
        return replace(found, candidates=found.candidates + search_among(planner, again).candidates)
    return found


def fitting(searches: Sequence[Found], budget: Budget, name: str) -> list[list[Candidate]]:
    """Of each search, the models within the budget. If there is none at all, the nearest are named."""
    within = [[one for one in found.candidates if not _excess(one, budget)] for found in searches]
    if any(within):
        return within
    nearest = _nearest([one for found in searches for one in found.candidates], budget)
    lines = [f"{name}: no model fits {spell(dict(budget))}; raise the budget, or take one of the nearest:"]
    lines += [f"  {describe(one)}" for one in nearest]
    raise InputError("\n".join([*lines, *{found.remark for found in searches} - {""}]))


def _nearest(candidates: Sequence[Candidate], budget: Budget) -> list[Candidate]:
    """The one cheapest model that fits. If none does, a few near ones that exceed the budget in different ways."""
    every = sorted(candidates, key=lambda one: (_excess(one, budget), one.costs["parameters"], one.costs["bits"]))
    ways = unbeaten([[max(one.costs[cost], most) for cost, most in budget] for one in every])
    return [every[place] for place in ways[:NEAREST]]


def describe(one: Candidate) -> str:
    chosen = {name: value for name, value in one.options.keywords.items() if name in _CHOSEN}
    return f"{flags(chosen)} ({spell(one.costs)})"


def _excess(one: Candidate, budget: Budget) -> float:
    """How far a model is over the budget: the sum of the logarithms of the factors by which its costs exceed it."""
    return sum(math.log((one.costs[cost] + 1) / (most + 1)) for cost, most in budget if one.costs[cost] > most)
