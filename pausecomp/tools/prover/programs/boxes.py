"""Looks for an invariant that gives each counter a range in each state of an automaton.

For (ab)*, #a − #b is 0 in one state, 1 in the next, and anything once the word has gone wrong. A listing would visit
every combination of the values that no longer matter, whereas a *box* of ranges holds them all at once. The boxes start
from the empty word, and grow until Z3 finds no step that leaves them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

import z3

from pausecomp.tools.prover.programs.counters import Counters
from pausecomp.tools.prover.programs.machine import Machine, TooManyStates
from pausecomp.tools.prover.programs.solver import Expression

Range = tuple[float, float]  # whole numbers, or infinite
Box = tuple[Range, ...]  # for the finite variables, each of which has one value in it, and then for the forms


class Boxes:
    """Once it is `complete`, no word leaves the boxes, and the programs differ nowhere in them."""

    complete = False

    def search(self, counters: Counters) -> Iterator[None]:
        """It gives up without a counterexample, since a box may hold states that no word reaches."""
        with suppress(TooManyStates):
            finite, forms = Machine(counters).variables()
            terms, firsts, following = zip(*finite, *forms, strict=True)
            is_in, steps_into = _membership(terms), _membership(following)
            boxes: dict[Box, Box] = {}  # by the values of the finite variables
            pending: dict[Box, None] = {}

            def include(values: list[int], source: Box = ()) -> Box:
                point = tuple((value, value) for value in values)
                key = point[: len(finite)]
                grown = tuple(map(_grown, boxes.get(key, point), values, source or point))
                if grown != boxes.get(key):
                    boxes[key], pending[key] = grown, None
                return key

            include([first.as_long() for first in firsts])
            targets: dict[Box, dict[Box, None]] = {}
            while pending:
                del pending[key := next(iter(pending))]
                here, known = is_in(boxes[key]), targets.setdefault(key, {})
                if counters.find(here, counters.holds) is not False:
                    return
                while (step := counters.find(here, *(z3.Not(steps_into(boxes[k])) for k in known))) is not False:
                    if step is True:
                        return
                    values = [step.eval(term, model_completion=True).as_long() for term in following]
                    known[include(values, boxes[key])] = None
                    yield None
            self.complete = True


def _membership(terms: Sequence[Expression]) -> Callable[[Box], Expression]:
    """Gives the claim that the terms are in a box. Making Z3's terms is slow, so each is made once."""

    @cache
    def in_range(place: int, low: float, high: float) -> Expression:
        term = terms[place]
        return z3.And(low == -math.inf or term >= low, high == math.inf or term <= high, term.ctx)

    return cache(lambda box: z3.And([in_range(place, *ends) for place, ends in enumerate(box)]))


def _grown(old: Range, value: int, source: Range) -> Range:
    """A range that must grow away from 0 loses that bound, so that the search ends.

    Steps are bounded, so it also loses a bound that the `source`, from which the step was taken, does not have.
    """
    low = -math.inf if value < min(old[0], 0) or source[0] == -math.inf else min(old[0], value)
    high = math.inf if value > max(old[1], 0) or source[1] == math.inf else max(old[1], value)
    return low, high
