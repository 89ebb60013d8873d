"""The models of a circuit that no other beats: sized by the compiler's search, then built and proved like a sweep's."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from circuits import Circuit
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.files import PathLike
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.limits import current
from pausecomp.basics.options import FLOATS, Options, Reading, check_flags, flags, several
from pausecomp.basics.text import counted
from pausecomp.compiler import planner_for
from pausecomp.experiments.sweeps import executors, grid, plots, tables
from pausecomp.experiments.sweeps.cells import Cell, Effort, Row, Subject
from pausecomp.experiments.sweeps.choice import Choice, Costs
from pausecomp.experiments.sweeps.driver import check_outputs, run
from pausecomp.experiments.sweeps.notations import Heading, chosen, shown
from pausecomp.experiments.sweeps.panels import of_frontier
from pausecomp.sources import Source
from pausecomp.tools.prover import prove

if TYPE_CHECKING:
    from pausecomp.compiler.optimizer import Optimizer

SHOWN = ("source", *COSTS, "verdict", "options")
_CHOICES = ("layout", "lut", "radix", "optimize", "abc", "lowering", "precision")
COLUMNS = ("source", "function", *_CHOICES, *SHOWN[1:], "cell", "grid")
MARK = "f"  # begins the name of a frontier's grid since 0.3.0, before which the name depended on the models' sizes


@dataclass(frozen=True)
class _Contender:
    """A candidate for the frontier of a function, which is named after its first source."""

    function: str
    costs: dict[str, Any]  # and its layout, and the version of ABC if that rewrote it
    cell: Cell
    planner: "Optimizer"

    def to_build(self) -> Cell:
        """With the result of the search, so that no worker runs ABC again."""
        return replace(self.cell, rival=self.planner.choose(self.cell.options)[1])

    def row(self, measured: Row) -> Row:
        own = {"function": self.function, "options": self.cell.options.keywords, "abc": self.costs["abc"]}
        known = measured | own | {"cell": self.cell.number, "grid": self.cell.grid}
        return {name: known[name] for name in COLUMNS}


def frontier(
    sources: Source | Iterable[Source],
    output: PathLike | Iterable[PathLike] | None = None,
    *,
    costs: str | Iterable[str] | None = None,
    within: str | float | None = None,
    short: bool = False,
    columns: str | Iterable[str] | None = None,
    plot: PathLike | None = None,
    axes: str | Iterable[Any] | None = None,
    time_limit: float = 60,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Row]:
    """The proved models of a circuit that no other beats in layers, width, pauses, steps, bits and parameters.

    Each is a dictionary with those costs, and the `options` with which `compile` builds it from its `source`. Compile
    options that are given here narrow the search. Sources that are proved equal share one frontier. `costs` chooses
    the costs that count, `within="10%"` leaves out a model if one that is kept is at most that much worse, and `short`
    gives only each layout's best in each cost. The other arguments are those of `sweep`. See docs/sweeps.md.
    """
    check_flags(overwrite=overwrite, short=short)
    effort, given = Effort.of(False, None, 0, time_limit), grid.Axes.of(options, None)
    choice, for_people = Choice.of(costs, within), chosen(columns, "a column", COLUMNS) or SHOWN
    _require_provable(given, effort)
    subjects = grid.subjects_of(several(sources), given)
    execute, outputs = executors.choose(jobs, scheduler), several(output)
    check_outputs(outputs, plot, subjects.values(), given.options[0])
    figure = plots.Plot.of(plot, [], several(axes))

    name = MARK + grid.grid_name(list(subjects), [one.keywords for one in given.options], choice)[1:]
    entries = _entries(name, subjects, given.options, choice, effort)
    heading, failed = Heading(name, COLUMNS, for_people), dict[int, Row]()
    with tables.opened(outputs, heading, overwrite, partial(_carried_over, entries)) as record:

        def take(row: Row) -> None:
            if row["verdict"] == "proved":
                record.add([entries[row["cell"]].row(row)])
            else:
                failed[row["cell"]] = row

        def best(in_short: bool) -> list[_Contender]:
            found = _each_function([entry for entry in entries if entry.cell.number not in failed], choice.best)
            return _each_function(found, choice.short_list) if in_short else found

        wanted = partial(best, short and not outputs and not figure)
        # A model that is not proved drops out, and those that only it had beaten are tried in its place.
        while cells := [entry.to_build() for entry in wanted() if entry.cell.number not in record.rows]:
            run(cells, execute, take)
        rows = [entry.row(record.rows[entry.cell.number]) for entry in wanted()]
        record.add(rows, alone=True)
    _report(entries, failed, rows)
    if figure is not None:
        figure.draw(of_frontier(rows, figure.pairs, choice.costs))
    listed, every = {entry.cell.number for entry in best(short)}, len(best(False))
    if len(listed) < every:
        which = f"these are {len(listed)} of {every:,} unbeaten models, the best of each layout in some cost"
        rest = "--all, --json and -o give every one; --costs, --within and --budget narrow the list"
        warnings.warn(f"{which}. {rest}", Notice, stacklevel=2)
    return [row for row in rows if row["cell"] in listed]


def _require_provable(given: grid.Axes, effort: Effort) -> None:
    if len(given.readings) > 1:
        raise InputError("a frontier is of one circuit, so give --cycles and each --parameter one value; or use sweep")
    if not effort.time_limit:
        raise InputError("every model of a frontier is proved; give a --time-limit above 0")
    if any(options.precision in FLOATS or options.allow_inexact for options in given.options):
        raise InputError("every model of a frontier is proved, which takes an exact fixed-point format; use sweep")


def _entries(
    name: str, subjects: dict[str, Subject], settings: Sequence[Options], choice: Choice, effort: Effort
) -> list[_Contender]:
    """Numbered in the order of the table."""
    circuits = list(_circuits(subjects.values(), settings[0]))
    from pausecomp.compiler.budget import fitting
    from pausecomp.compiler.search import search

    if not choice.needs_radixes and not settings[0].budget:
        settings = [replace(options, radix=options.address_radix) for options in settings]
    found, planners = [], dict[Subject, "Optimizer"]()
    for function, members in _functions(circuits, effort.time_limit).items():
        planners |= {subject: planner_for(circuit, settings[0]) for subject, circuit in members}
        searches = [search(planners[subject], settings) for subject, _ in members]
        for remark in {one.remark for one in searches} - {""}:
            warnings.warn(remark, Notice, stacklevel=3)
        within = zip(members, fitting(searches, settings[0].budget, function), strict=True)
        own = [(subject, one) for (subject, _), some in within for one in some]
        own.sort(key=lambda entry: (list(TRAITS).index(entry[1].options.circuit_layout), *entry[1].costs.values()))
        found += [(function, *entry) for entry in own]
    cell = partial(Cell, name, length=None, effort=effort, limits=current())
    return [
        _Contender(
            function,
            one.costs | {"layout": one.options.circuit_layout, "abc": one.abc},
            cell(number, subject, one.options),
            planners[subject],
        )
        for number, (function, subject, one) in enumerate(found)
    ]


def _carried_over(entries: Sequence[_Contender], rows: list[Row], name: str) -> list[Row] | None:
    """The saved rows that this search finds too. The others may go only if it finds models that are as cheap.

    Another version of pausecomp or of ABC finds other models. A table of 0.2.0 does not tell whether its sources have
    changed since, so all its models are proved again.
    """
    is_ours = name == entries[0].cell.grid
    if not is_ours and (name.startswith(MARK) or not rows):
        return None

    def key(row: Row) -> tuple[Any, ...]:
        return row["source"], shown(row, "options").strip(), *(row[cost] for cost in COSTS)

    found = {key(entry.row(entry.cell.row() | entry.costs)): entry for entry in entries}
    for row in (row for row in rows if key(row) not in found):
        rivals = (entry.costs for (source, *_), entry in found.items() if source == row["source"])
        if not any(all(costs[cost] <= (row[cost] or 0) for cost in COSTS) for costs in rivals):
            return None
    return [found[key(row)].row(row) for row in rows if is_ours and key(row) in found]


def _circuits(subjects: Iterable[Subject], how: Reading) -> Iterator[tuple[Subject, Circuit]]:
    """Circuits that were made in Python may share a name, so the later ones are numbered."""
    seen = Counter[str]()
    for subject in subjects:
        if not isinstance(source := subject.source(how), Circuit):
            raise InputError(
                f"{subject.label} is a program, and only circuits have layouts to choose from; "
                "compare its precisions with sweep, or unroll it with convert --length N"
            )
        seen[subject.label] += 1
        numbered = replace(subject, label=f"{subject.label} ({seen[subject.label]})", content=source)
        yield subject if seen[subject.label] == 1 else numbered, source


def _functions(circuits: Sequence[tuple[Subject, Circuit]], seconds: float) -> dict[str, list[tuple[Subject, Circuit]]]:
    """Groups the sources that are proved equal."""

    def ports(circuit: Circuit) -> tuple[object, ...]:
        """The prover compares the cores of clocked designs, whatever they start from."""
        return circuit.num_inputs, len(circuit.outputs), circuit.clocked and (circuit.input_names, circuit.latches)

    groups: dict[str, list[tuple[Subject, Circuit]]] = {}
    for subject, circuit in circuits:
        for function, ((_, first), *_) in groups.items():
            if ports(first) == ports(circuit) and prove(first, against=circuit, time_limit=seconds):
                groups[function].append((subject, circuit))
                break
        else:
            groups[subject.label] = [(subject, circuit)]
    if len(groups) > 1:
        warnings.warn(f"{', '.join(groups)} are not proved equal, so each has a frontier of its own", Notice, 4)
    return groups


def _each_function(entries: Sequence[_Contender], pick: Callable[[Sequence[Costs]], list[int]]) -> list[_Contender]:
    """Those that `pick` chooses among the entries of each function."""
    rivals: dict[str, list[_Contender]] = {}
    for entry in entries:
        rivals.setdefault(entry.function, []).append(entry)
    return [group[place] for group in rivals.values() for place in pick([entry.costs for entry in group])]


def _report(entries: Sequence[_Contender], failed: dict[int, Row], rows: Sequence[Row]) -> None:
    if not failed:
        return
    first = min(failed.values(), key=lambda row: (row["verdict"] != "wrong", row["cell"]))
    reason = f"wrong on {first['failing_input']}" if first["verdict"] == "wrong" else first["note"]
    example = f"{first['source']} {flags(entries[first['cell']].cell.options.keywords)}: {reason}"
    if not rows:
        raise InputError(f"no model was proved; for instance {example}")
    warnings.warn(f"left out {counted(len(failed), 'model')} for want of a proof; for instance {example}", Notice, 3)
