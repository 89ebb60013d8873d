"""The models of a circuit that no other beats: sized by the compiler's search, then built and proved like a sweep's."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from circuits import Circuit
from pausecomp.basics.costs import COSTS, unbeaten
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.files import PathLike
from pausecomp.basics.limits import current
from pausecomp.basics.options import FLOATS, LAYOUTS, Options, Reading, check_flags, flags, several
from pausecomp.basics.text import counted
from pausecomp.compiler import planner_for
from pausecomp.experiments.sweeps import executors, grid, plots, tables
from pausecomp.experiments.sweeps.cells import Cell, Effort, Row, Subject
from pausecomp.experiments.sweeps.driver import check_outputs, run
from pausecomp.experiments.sweeps.notations import Heading
from pausecomp.experiments.sweeps.panels import of_frontier
from pausecomp.sources import Source
from pausecomp.tools.prover import prove

SHOWN = ("source", *COSTS, "verdict", "options")
_COLUMNS = ("source", "function", "layout", "lut", "radix", "lowering", "precision", *SHOWN[1:], "cell", "grid")
SAMPLES = 8  # inputs run beside the proof, which decides


@dataclass(frozen=True)
class _Contender:
    """A candidate for the frontier of a function, which is named after its first source."""

    function: str
    costs: tuple[int, ...]
    cell: Cell

    def row(self, measured: Row) -> Row:
        known = measured | {"function": self.function, "options": self.cell.options.keywords}
        return {name: known[name] for name in _COLUMNS}


def frontier(
    sources: Source | Iterable[Source],
    output: PathLike | Iterable[PathLike] | None = None,
    *,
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
    options that are given here narrow the search. Sources that are proved equal share one frontier. The other
    arguments are those of `sweep`. See docs/sweeps.md.
    """
    check_flags(overwrite=overwrite)
    effort, settings = Effort.of(False, SAMPLES, 0, time_limit), grid.Axes.of(options, None).options
    _require_provable(settings, effort)
    subjects = grid.subjects_of(several(sources), settings[0])
    execute, outputs = executors.choose(jobs, scheduler), several(output)
    check_outputs(outputs, plot, subjects.values(), settings[0])
    figure = plots.Plot.of(plot, [], several(axes))

    entries = _entries(subjects, settings, effort)
    heading = Heading(entries[0].cell.grid, _COLUMNS, SHOWN)
    with tables.opened(outputs, heading, overwrite) as record:
        failed: dict[int, Row] = {}

        def take(row: Row) -> None:
            if row["verdict"] == "proved":
                record.add([entries[row["cell"]].row(row)])
            else:
                failed[row["cell"]] = row

        # A model that is not proved drops out, and those that only it had beaten are tried in its place.
        while cells := [cell for cell in _best(entries, failed) if cell.number not in record.rows]:
            run(cells, execute, take)
        rows = [entries[cell.number].row(record.rows[cell.number]) for cell in _best(entries, failed)]
        record.add(rows, alone=True)
    _report(entries, failed, rows)
    if figure is not None:
        figure.draw(of_frontier(rows, figure.pairs))
    return rows


def _require_provable(settings: Sequence[Options], effort: Effort) -> None:
    if not effort.time_limit:
        raise InputError("every model of a frontier is proved; give a --time-limit above 0")
    if any(options.precision in FLOATS or options.allow_inexact for options in settings):
        raise InputError("every model of a frontier is proved, which takes an exact fixed-point format; use sweep")


def _entries(subjects: dict[str, Subject], settings: Sequence[Options], effort: Effort) -> list[_Contender]:
    """Numbered in the order of the table."""
    circuits = list(_circuits(subjects.values(), settings[0]))
    from pausecomp.compiler.budget import fitting
    from pausecomp.compiler.search import search

    found = []
    for function, members in _functions(circuits, effort.time_limit).items():
        searches = [search(planner_for(circuit, settings[0]), settings) for _, circuit in members]
        for remark in {one.remark for one in searches} - {""}:
            warnings.warn(remark, Notice, stacklevel=3)
        within = zip(members, fitting(searches, settings[0].budget, function), strict=True)
        own = [(tuple(one.costs.values()), subject, one.options) for (subject, _), some in within for one in some]
        own.sort(key=lambda entry: (LAYOUTS.index(entry[2].circuit_layout), entry[0]))
        found += [(function, *entry) for entry in own]
    name = grid.grid_name(list(subjects), [(*rest, subject.label, o.keywords) for *rest, subject, o in found])
    cell = partial(Cell, name, length=None, effort=effort, limits=current())
    return [
        _Contender(function, costs, cell(number, subject, options))
        for number, (function, costs, subject, options) in enumerate(found)
    ]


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

    def ports(circuit: Circuit) -> tuple[int, int]:
        return circuit.num_inputs, len(circuit.outputs)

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


def _best(entries: Sequence[_Contender], failed: dict[int, Row]) -> list[Cell]:
    rivals: dict[str, list[_Contender]] = {}
    for entry in entries:
        if entry.cell.number not in failed:
            rivals.setdefault(entry.function, []).append(entry)
    return [group[k].cell for group in rivals.values() for k in unbeaten([entry.costs for entry in group])]


def _report(entries: Sequence[_Contender], failed: dict[int, Row], rows: Sequence[Row]) -> None:
    if not failed:
        return
    first = min(failed.values(), key=lambda row: (row["verdict"] != "wrong", row["cell"]))
    reason = f"wrong on {first['failing_input']}" if first["verdict"] == "wrong" else first["note"]
    example = f"{first['source']} {flags(entries[first['cell']].cell.options.keywords)}: {reason}"
    if not rows:
        raise InputError(f"no model was proved; for instance {example}")
    warnings.warn(f"left out {counted(len(failed), 'model')} for want of a proof; for instance {example}", Notice, 3)
