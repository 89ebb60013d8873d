"""A local search over ABC's scripts. No one script suits every circuit, so several are tried and the best is kept.

After the openings come rounds. A round takes the best circuit so far through a few moves, one after another, even where
a move makes it worse, which lets the search leave a local minimum.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

from circuits.circuit import Circuit
from circuits.synthesis.abc import PREPARED, SOURCE, Workbench
from circuits.synthesis.recipes import Recipe
from pausecomp.basics.errors import Notice
from pausecomp.basics.progress import progress_bar

Result = TypeVar("Result")
Rated = tuple[tuple[int, ...], Result]  # a cost, and what has that cost

# Each unit of effort allows so many moves, so many rounds in a row that gain nothing, and so much work. Work is
# scripts × gates, so a large circuit gets fewer scripts.
MOVES, IDLE_ROUNDS, WORK = 15, 2, 120_000
ROUND = 3  # moves in a round
AT_ONCE = 20_000  # the most work in one run of ABC, since the limit on seconds applies to each run
WORK_A_SECOND = 4_000  # only to tell the user what to expect


def walk(
    bench: Workbench, recipe: Recipe, effort: int, rate: Callable[[Circuit], Rated[Result] | None]
) -> list[Result]:
    """The cheapest circuit found, and the first two that were the cheapest in their time, which are easier to prove.

    `rate` gives a circuit's cost and the form in which to return it, or None for a circuit that is of no use.
    """
    gates = max(bench.circuit.num_gates, 1)
    openings, moves = _scripts(recipe, effort, gates)
    total, at_once = len(openings) + len(moves), max(AT_ONCE // gates, 1)
    preparation = recipe.preparation if any(PREPARED in opening for opening in openings) else ()
    if (seconds := (len(preparation) + total) * gates / WORK_A_SECOND) > 10:
        warnings.warn(f"{bench.circuit.name}: ABC may take about {round(seconds, -1):,.0f} s", Notice, stacklevel=2)
    improvements: list[Rated[Result]] = []
    start, idle = SOURCE, 0
    with progress_bar("ABC", "script", total) as advance, bench.opened(preparation) as folder:
        for batch in (*_batches(openings, at_once), *_batches(moves, min(at_once, ROUND))):
            idle += batch[0] not in openings
            for name, made in bench.apply(folder, start, batch).items():
                if (rated := rate(made)) is None:
                    continue
                if not improvements or rated[0] < improvements[-1][0]:
                    improvements, idle = [*improvements[:2], rated], 0
                if rated[0] == improvements[-1][0]:  # going on from an equally good one gives new chances
                    start = name
            advance(len(batch))
            if idle >= max(effort, 1) * IDLE_ROUNDS:
                break
    return [result for _, result in reversed(improvements)]


def _scripts(recipe: Recipe, effort: int, gates: int) -> tuple[list[str], list[str]]:
    """The openings and the moves that the effort pays for."""
    affordable = max(max(effort, 1) * WORK // gates, 1)
    openings = [f"read {SOURCE}; {opening}" for opening in recipe.openings[:affordable]]
    moves = min(effort * MOVES, affordable - len(openings)) if recipe.stages else 0
    return openings if effort else openings[:2][-1:], [recipe.move(number) for number in range(moves)]


def _batches(scripts: list[str], size: int) -> Iterator[list[str]]:
    return (scripts[start : start + size] for start in range(0, len(scripts), size))
