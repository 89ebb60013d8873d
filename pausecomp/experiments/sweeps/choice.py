"""Which models make a frontier: the costs that count, how near is near enough, and the short list."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pausecomp.basics.costs import COSTS, unbeaten
from pausecomp.basics.errors import InputError
from pausecomp.experiments.sweeps.cells import value_of
from pausecomp.experiments.sweeps.notations import chosen

Costs = Mapping[str, Any]
MOST_IN_A_SHORT_LIST = 16
_TIES = ("bits", "parameters")  # decide between models that are equal in all that counts
_CHAMPIONS = ("parameters", "layers", "extra_tokens", "bits")  # a short list has each layout's best in these


@dataclass(frozen=True)
class Choice:
    costs: tuple[str, ...] = COSTS
    within: Fraction = Fraction(0)

    @classmethod
    def of(cls, costs: Any, within: Any) -> "Choice":
        return cls(tuple(chosen(costs, "a cost", COSTS)) or COSTS, _share(0 if within is None else within))

    @property
    def needs_radixes(self) -> bool:
        """A larger radix only trades bits for width and parameters."""
        return bool({"width", "parameters"} & set(self.costs))

    def point(self, model: Costs) -> list[int]:
        return [value_of(model, cost) for cost in self.costs]

    def best(self, models: Sequence[Costs]) -> list[int]:
        """The places of the unbeaten models, or of a few of them that come `within` a share of all in every cost."""
        order = sorted(range(len(models)), key=lambda at: [models[at][cost] for cost in _TIES])
        kept = [order[at] for at in unbeaten([self.point(models[place]) for place in order])]
        if not self.within or not kept:
            return sorted(kept)
        points = np.array([self.point(models[place]) for place in kept])
        allowed = np.array([[int(int(cost) * (1 + self.within)) for cost in point] for point in points])
        stands_for, few = np.asarray((points[:, None] <= allowed).all(axis=2)), []
        while stands_for.any():  # the greedy cover: take the model that stands for most of those still left
            few.append(int(stands_for.sum(axis=1).argmax()))
            stands_for = stands_for[:, ~stands_for[few[-1]]]
        return sorted(kept[at] for at in few)

    def short_list(self, models: Sequence[Costs]) -> list[int]:
        """The places of the models that are the best of their layout in one cost, unless they are few anyway."""
        if len(models) <= MOST_IN_A_SHORT_LIST:
            return list(range(len(models)))

        def best(layout: str, cost: str) -> int:
            own = (at for at, model in enumerate(models) if model["layout"] == layout)
            return min(own, key=lambda at: [value_of(models[at], name) for name in (cost, *_TIES)])

        costs = _CHAMPIONS if self.costs == COSTS else self.costs
        return sorted({best(layout, cost) for layout in {model["layout"] for model in models} for cost in costs})


def _share(given: Any) -> Fraction:
    match = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}) *(%?)", str(given).strip())
    if not match or (not match[2] and Fraction(match[1]) >= 1):
        raise InputError(f"--within takes a share, written as 10% or as 0.1, not {given!r:.40}")
    return Fraction(match[1]) / (100 if match[2] else 1)
