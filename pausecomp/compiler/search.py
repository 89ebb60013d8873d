"""Sizes the exact models of a circuit without building them, for a frontier or a budget.

A *structure* is a layout, a table size, a lowering and a goal for `--optimize`, and every one is tried. Two facts keep
the rest short. Of the radixes that give an address the same number of digits, the least is as good as any. And a small
format can cramp a structure, by making it split gates or hold both literals of a signal: so for each number of digits,
formats are tried by their bits until one gives the same sizes as the roomiest of all.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count, product

from circuits.synthesis import HOW_TO_GET_ABC, find_abc
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice
from pausecomp.basics.options import GOALS, LAYOUTS, LOWERINGS, LUTS, Options
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.core.arithmetic import Fixed
from pausecomp.lowering.circuit import Planner
from pausecomp.lowering.circuit.addresses import Addresses
from pausecomp.lowering.circuit.precision import by_bits

ROOMIEST = "fixed:31.31"
SECONDS_A_WIRE, SECONDS_A_WIRE_AND_TRY = 2.5e-5, 9e-5  # of a structure, and of a script of ABC's, on average
TRIES_AN_EFFORT = 10


@dataclass(frozen=True)
class Candidate:
    structure: Options
    options: Options  # which leave nothing open
    costs: dict[str, int]  # in the order of COSTS
    addresses: int  # how many things its heads tell apart
    abc: str | None  # the version of ABC, if that rewrote its circuit

    @property
    def sizes(self) -> tuple[int, ...]:
        """The costs besides the bits."""
        return tuple(cost for name, cost in self.costs.items() if name != "bits")


@dataclass(frozen=True)
class Found:
    candidates: list[Candidate]  # at least one
    remark: str  # on models that a size limit kept out, if there are any


def search(planner: Planner, settings: Sequence[Options]) -> Found:
    """The models within any of the `settings`."""
    structures = [_spelled(one) for given in settings for one in _structures(given)]
    optimized = [one for given in settings for one in _optimized(given)]
    if optimized and find_abc() is None:
        missing = "ABC is missing, so the circuit is taken as it is written and its models may be far from the cheapest"
        warnings.warn(f"{missing}; {HOW_TO_GET_ABC}", Notice, stacklevel=3)
        optimized = []
    return search_among(planner, structures + optimized)


def search_among(planner: Planner, structures: Sequence[Options]) -> Found:
    """The models of these structures. Of those with the same sizes, it keeps the first that has the fewest bits."""
    best: dict[tuple[int, ...], Candidate] = {}
    refusals: list[InputError] = []
    structures = list(dict.fromkeys(structures))
    tries = sum(1 + TRIES_AN_EFFORT * (1 if one.effort is None else one.effort) for one in structures if one.optimize)
    seconds = (len(structures) * SECONDS_A_WIRE + tries * SECONDS_A_WIRE_AND_TRY) * planner.wires
    announce_time(seconds, "the search, which --layout, --lut and --optimize none can narrow,")
    with progress_bar("sizing", "structure", len(structures)) as advance:
        for structure in structures:
            for one in _variants(planner, structure, refusals):
                if one.sizes not in best or one.costs["bits"] < best[one.sizes].costs["bits"]:
                    best[one.sizes] = one
            advance(1)
    if not best:
        raise refusals[0]
    too_large = (f"some models are too large to consider: {e}" for e in refusals if isinstance(e, LimitError))
    return Found(list(best.values()), next(too_large, ""))


def _structures(given: Options) -> Iterator[Options]:
    """The plainest first. A default is left unsaid, and so is an option that the layout ignores."""
    by_precision = given.precision in ("constant", "log")
    lowerings = [given.circuit_lowering] if given.lowering or by_precision else LOWERINGS
    precision = {"constant": "fixed:2.1", "log": "auto"}.get(given.precision, given.precision)
    luts = [given.lut] if given.lut else [None, *LUTS]
    for layout, lut, lowering in product([given.layout] if given.layout else LAYOUTS, luts, lowerings):
        options = replace(given, layout=layout, lut=lut, precision=precision, budget=())
        options = replace(options, lut=options.table_inputs, lowering=None if lowering == "plain" else lowering)
        yield options.without_ignored()


def _optimized(given: Options) -> Iterator[Options]:
    """Where `optimize` is left open, each goal gets one quick try, unless an effort was given.

    Tables that are split into gates again are tried only if they were asked for; the goals make better gates directly.
    """
    for structure in _structures(given) if given.optimize is None and not given.keep_all else ():
        if given.lut or structure.lut is None or not structure.traits.splits_tables:
            yield from (replace(structure, optimize=goal, effort=given.effort or 0) for goal in goals_for(structure))


def goals_for(structure: Options) -> Sequence[str]:
    return ["size"] if structure.traits.any_depth else GOALS


def _spelled(structure: Options) -> Options:
    """Without the options that only steered the search."""
    return structure if structure.optimize in GOALS else replace(structure, optimize=None, effort=None)


def _variants(planner: Planner, structure: Options, refusals: list[InputError]) -> Iterator[Candidate]:
    """A structure in the formats and radixes that are worth a try. If its roomiest is refused, that is noted."""

    @cache
    def sized(precision: str, radix: int | None = structure.radix) -> Candidate | InputError:
        options = replace(structure, precision=precision, radix=radix)
        try:
            blueprint = planner.plan(options)
        except (InexactError, LimitError) as error:
            return error.with_traceback(None)
        sizes = blueprint.sizes
        costs = {name: sizes[name] for name in COSTS}
        return Candidate(structure, options, costs, blueprint.design.layout.vertices, sizes["abc"])

    def scan(digits: int | None, addresses: Addresses | None) -> Iterator[Candidate]:
        """Tries the formats. With `digits`, the radix gives so many, and a format must fit `addresses`."""
        seen = set()
        for precision in _formats(structure, addresses):
            plain = sized(precision)
            if isinstance(plain, LimitError) and isinstance(roomy, LimitError):
                return  # every roomier format would be over the limit too
            if isinstance(plain, InputError) or plain.sizes in seen:
                continue
            one = plain if digits is None else sized(precision, _in_digits(plain.addresses, digits).radix)
            if isinstance(one, Candidate):
                yield one
                seen.add(plain.sizes)
                if isinstance(roomy, Candidate) and plain.sizes == roomy.sizes:
                    return

    roomy = sized(ROOMIEST if structure.precision == "auto" else structure.precision)
    if isinstance(roomy, InputError):
        refusals.append(roomy)
    yield from (found := list(scan(None, None)))
    if found and structure.radix is None and "radix" not in structure.ignored:
        counts = [one.addresses for one in found]
        for digits in range(1, Addresses(max(counts), 3).digits + 1):
            yield from scan(digits, _in_digits(min(counts), digits))


def _formats(structure: Options, addresses: Addresses | None) -> Iterator[str]:
    if structure.precision != "auto":
        yield structure.precision
        return
    modes = structure.rounding_for("circuit"), structure.accumulate or "stepwise"
    below_auto = (Fixed(integer, fraction, *modes) for integer, fraction in ((1, 0), (1, 1), (2, 0)))
    for fixed in chain(below_auto, by_bits(*modes)):
        if addresses is None or addresses.obstacle(fixed) is None:
            yield fixed.name


def _in_digits(things: int, digits: int) -> Addresses:
    """Addresses for so many things, in the least radix above 2 that needs at most so many digits."""
    radixes = count(max(int(things ** (1 / digits)), 3))
    return Addresses(things, next(radix for radix in radixes if radix**digits >= things))
