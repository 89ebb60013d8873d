"""From sources and lists of options to the cells of a sweep."""

import hashlib
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np

import logic.families
from circuits import Circuit
from logic import Program, format_program
from pausecomp import sources
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import current
from pausecomp.basics.options import FLOATS, GOALS, Options, Reading, several
from pausecomp.basics.progress import progress_bar
from pausecomp.experiments.sweeps import patterns
from pausecomp.experiments.sweeps.cells import Cell, Effort, Row, Subject, reading_of
from pausecomp.sources import Source, families, regular

AXES = ("layout", "lut", "radix", "optimize", "precision", "lowering", "rounding", "accumulate")
DEFAULT_LENGTH = 1024
_NUMBERS = {
    "lengths": "a length; write --lengths 100, or 10,20,50, or 16..1024 to double",
    "cycles": "a number of cycles; write --cycles 8, or 4,8,12, or 4..64 to double",
    "lut": "the size of a table; write --lut 4, or none,2,4, or '{2..8}' to count",
    "radix": "a radix; write --radix 8, or 2,8,64, or 2..256 to double",
}
_ALWAYS_SPELLED = (
    *("precision", "lowering", "rounding", "accumulate", "allow_inexact"),
    *("max_length", "alphabet", "keep_all", "minimize"),
)


@dataclass(frozen=True)
class Axes:
    options: list[Options]
    lengths: list[int]
    readings: list[dict[str, Any]]  # each pair of `cycles` and `parameter`; the `options` have the first

    @classmethod
    def of(cls, keywords: dict[str, Any], lengths: Any) -> "Axes":
        """Each of the compile options in `AXES`, `cycles`, `parameter` and `lengths` may stand for several values."""
        readings = _readings(keywords.get("cycles"), keywords.get("parameter"))
        fixed = Options.of({name: value for name, value in keywords.items() if name not in AXES} | readings[0])
        axes: dict[str, Any] = {name: _values(name, keywords[name]) for name in AXES if keywords.get(name) is not None}
        patterns.check_size(math.prod(map(len, axes.values())), "this grid")
        options = [replace(fixed, **dict(zip(axes, chosen, strict=True))) for chosen in product(*axes.values())]
        if len({one.is_recurrent for one in options}) > 1:
            raise InputError(
                "a recurrent model takes its inputs cycle by cycle; measure it apart from the other layouts"
            )
        if lengths is None:
            lengths = DEFAULT_LENGTH if fixed.max_length is None else fixed.max_length
        return cls(options, _values("lengths", lengths), readings)

    def for_kind(self, kind: str | None, scan: bool) -> list[tuple[Options, int | None]]:
        """The combinations that differ for a source of this kind."""
        if kind != "program":
            return [(options, None) for options in dict.fromkeys(map(_for_circuit, self.options))]
        patterns.check_size(len(self.options) * len(self.lengths), "this grid")
        pairs = product(self.options, self.lengths)
        return list(dict.fromkeys((_for_program(options, length, scan), length) for options, length in pairs))


def subjects_of(given: Iterable[Source], axes: Axes) -> dict[str, Subject]:
    """By their digests."""
    subjects: dict[str, Subject] = {}
    for source in given:
        each = []
        with progress_bar("reading", "setting", len(axes.readings)) as advance:
            for reading in axes.readings:
                each.append(list(_subjects(source, replace(axes.options[0], **reading))))
                advance(1)
        for versions in zip(*each, strict=True):
            subjects |= {_digest(subject): subject for subject in _distinct(versions, axes.readings)}
    if not subjects:
        raise InputError("there is nothing to measure; give at least one source")
    return subjects


def lay_out(given: Iterable[Source], axes: Axes, effort: Effort) -> list[Cell]:
    return _cells(subjects_of(given, axes), axes, effort)


def carried_over(rows: Sequence[Row], grid: str, cells: Sequence[Cell], axes: Axes) -> list[Row] | None:
    """The rows of a grid as rows of these cells, if it is theirs, or differs only in files that could not be read.

    Such a file may since have been mended, or be readable by a newer version. Its row has what went into the name.
    """

    def earlier(subject: Subject) -> Subject:
        setting = reading_of(**subject.reading) if subject.reading else {}
        for row in unread:
            if row["source"] == subject.label and setting.items() <= row.items():
                problem = (row["note"] or "").replace("\\n", "\n").replace("\\t", "\t")
                return Subject(subject.label, None, problem=problem, reading=subject.reading)
        return subject

    before, unread = cells, [row for row in rows if row["kind"] is None]
    if grid != cells[0].grid:
        subjects = map(earlier, dict.fromkeys(cell.subject for cell in cells))
        before = _cells({_digest(subject): subject for subject in subjects}, axes, cells[0].effort)
    if grid != before[0].grid:
        return None
    now = {(cell.subject, cell.options, cell.length): cell for cell in cells}
    moved = {cell.number: now.get((cell.subject, cell.options, cell.length)) for cell in before}
    renewed = ("grid", "cell", "cycles", "parameter")  # the last two are new in 0.3.0
    pairs = ((row, cell.row()) for row in rows if (cell := moved.get(row["cell"])))
    return [row | {name: blank[name] for name in renewed} for row, blank in pairs]


def _cells(subjects: dict[str, Subject], axes: Axes, effort: Effort) -> list[Cell]:
    settings = {
        kind: axes.for_kind(kind, effort.scan) for kind in dict.fromkeys(subject.kind for subject in subjects.values())
    }
    patterns.check_size(sum(len(settings[subject.kind]) for subject in subjects.values()), "this grid")
    spelled = {kind: [(_Spelled(options), n) for options, n in pairs] for kind, pairs in settings.items()}
    grid = grid_name(list(subjects), spelled, effort)
    pairs = ((subject, setting) for subject in subjects.values() for setting in settings[subject.kind])
    return [
        Cell(grid, number, subject, replace(options, **subject.reading), length, effort, current())
        for number, (subject, (options, length)) in enumerate(pairs)
    ]


def grid_name(*parts: object) -> str:
    """A digest of all that the rows depend on. The letter keeps a spreadsheet from reading it as a number."""
    return "g" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class _Spelled:
    """Options as a grid's name has them. A new option counts only where it is used, so that older tables resume."""

    options: Options

    def __repr__(self) -> str:
        values, defaults = asdict(self.options) | {"rounding": self.options.rounding or "zero"}, asdict(Options())
        names = [*_ALWAYS_SPELLED, *sorted(n for n in values if n not in _ALWAYS_SPELLED and values[n] != defaults[n])]
        return f"Options({', '.join(f'{name}={values[name]!r}' for name in names)})"


def _values(name: str, given: Any) -> list[Any]:
    values = [value.lower() for item in several(given) for value in patterns.listed(str(item))]
    if not values:
        raise InputError(f"the list of values for {name} is empty; give at least one")
    if name in _NUMBERS:
        return list(dict.fromkeys(_number(name, value) for value in values))
    return list(dict.fromkeys(values))


def _readings(cycles: Any, parameters: Any) -> list[dict[str, Any]]:
    """A parameter stands for several values if it is a list, is given again, or is whole numbers in a pattern."""
    values: dict[str, list[Any]] = {}
    for given in several(parameters):
        listed = isinstance(given, tuple | list) and len(given) == 2
        for one in [(given[0], value) for value in several(given[1]) or [None]] if listed else [given]:
            ((name, text),) = Reading(parameter=(one,)).parameter
            is_pattern = re.fullmatch(r"[-0-9.,{} ]+", text)  # a string or a sized constant may hold commas and braces
            values.setdefault(name, []).extend(patterns.listed(text) if is_pattern else [text])
    counts = [None] if cycles is None else _values("cycles", cycles)
    patterns.check_size(len(counts) * math.prod(map(len, values.values())), "this grid")
    settings = [tuple(zip(values, chosen, strict=True)) for chosen in product(*map(dict.fromkeys, values.values()))]
    return [{"parameter": setting, "cycles": count} for setting in settings for count in counts]


def _distinct(versions: Sequence[Subject], readings: Sequence[dict[str, Any]]) -> Iterator[Subject]:
    """One source under each of the `readings` that applies to it.

    A file then makes a family of its own, whose n is the first whole number that varies.
    """
    if len(versions) == 1 or all(subject.kind == "program" for subject in versions):
        yield versions[0]
        return
    contents = {(_digest(subject), how["cycles"]) for subject, how in zip(versions, readings, strict=True)}
    if all(subject.kind for subject in versions) and len(contents) == len({how["cycles"] for how in readings}):
        readings = [how | {"parameter": ()} for how in readings]  # which change nothing in this source
    named = [dict(how["parameter"], cycles=str(how["cycles"])) for how in readings]
    varied = [name for name in named[0] if len({values[name] for values in named}) > 1]
    size = next((name for name in varied if all(values[name].isdecimal() for values in named)), None)
    for subject, reading, values in zip(versions, readings, named, strict=True):
        if subject.family is None and size is not None:
            subject = replace(subject, family=subject.label, n=int(values.pop(size)))
        rest = [name for name in varied if name in values]
        family = subject.family and ",".join([subject.family, *(f"{name}={values[name]}" for name in rest)])
        yield replace(subject, family=family, reading=reading)


def _number(name: str, text: str) -> int | None:
    if (name, text) == ("lut", "none"):
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise InputError(f"{text!r:.40} is not {_NUMBERS[name]}")
    return int(text)


def _for_circuit(options: Options) -> Options:
    """One spelling for each model: that of version 0.1.0 if it had the model, since the grid's name depends on it."""
    if not options.budget:  # under which an option that is left out is not its default
        layout = None if options.layout == "wires" else options.layout
        radix = None if options.radix == 2 else options.radix
        options = replace(options, layout=layout, radix=radix, lut=options.table_inputs)
        if options.optimize not in GOALS:
            options = replace(options, optimize=None, effort=None)
        elif options.traits.any_depth:  # where both goals are one
            options = replace(options, optimize="size")
        options = replace(options, lowering=options.circuit_lowering).without_ignored()
    return _with_modes(replace(options, max_length=None, alphabet=None), "stepwise", FLOATS)


def _for_program(options: Options, length: int, scan: bool) -> Options:
    max_length = length if options.precision == "log" and options.max_length is None else options.max_length
    for_circuits: dict[str, Any] = dict.fromkeys(("lowering", "layout", "lut", "radix", "optimize", "effort"))
    options = replace(options, **for_circuits, minimize=False, budget=(), max_length=max_length, alphabet=None)
    return _with_modes(options, "exact", FLOATS if scan else (*FLOATS, "auto"))


def _with_modes(options: Options, accumulate: str, floats: Sequence[str]) -> Options:
    if options.precision in floats:  # which have one way to round and to add
        return replace(options, allow_inexact=True, rounding=None, accumulate=None)
    return replace(options, allow_inexact=True, accumulate=options.accumulate or accumulate)


def _subjects(source: Source, how: Reading) -> Iterator[Subject]:
    """A name that means nothing is a mistake in the command. A file that cannot be read only costs its own cells."""
    if not isinstance(source, str | os.PathLike) or regular.expression_in(source) is not None:
        content = sources.read_as(source, how)
        yield _holding(source if isinstance(source, str) and isinstance(content, Circuit) else content.name, content)
        return
    for name in [source] if not isinstance(source, str) or os.path.isfile(source) else patterns.expand_braces(source):
        if isinstance(name, str) and not os.path.isfile(name) and (family := families.find(name)):
            yield from _members(family, name.partition(":")[2])
            continue
        try:
            yield _holding(os.fspath(name), sources.read_as(name, how))
        except ValueError as error:
            if not os.path.isfile(name):
                raise
            yield Subject(os.fspath(name), None, problem=str(error))


def _holding(label: str, content: Circuit | Program) -> Subject:
    if isinstance(content, Circuit):
        return Subject(label, "circuit", content, n=content.num_inputs)
    return Subject(label, "program", content)


def _members(family: families.Family, arguments: str) -> Iterator[Subject]:
    bound = family.bind(arguments.split(",") if arguments.strip() else [])
    for parameter in family.parameters:
        if parameter.default is parameter.empty and parameter.name not in bound:
            raise InputError(f"{family.name} needs a value for {parameter.name}; write {family.usage}")
    parameters = [parameter for parameter in family.parameters if parameter.name in bound]
    names = [parameter.name for parameter in parameters]
    values = [patterns.doubling(bound[name]) for name in names]
    patterns.check_size(math.prod(map(len, values)), f"{family.name}:{arguments}")
    kind = "program" if family.name in logic.families.FAMILIES else "circuit"
    for chosen in product(*values):
        member = {p.name: family.value_of(p, text) for p, text in zip(parameters, chosen, strict=True)}
        others = [f"{name}={value}" for name, value in member.items() if name != "n"]
        written = [f"{name}={value}" for name, value in member.items()]
        if names[:1] == [family.parameters[0].name] and "=" not in chosen[0]:
            written[0] = written[0].partition("=")[2]
        yield Subject(_spelled(family, written), kind, family=_spelled(family, others), n=member.get("n"))


def _spelled(family: families.Family, arguments: Sequence[str]) -> str:
    return f"{family.name}:{','.join(arguments)}" if arguments else family.name


def _digest(subject: Subject) -> str:
    """Of what the source says, so that a new comment in its file does not make it another grid."""
    content, digest = subject.content, hashlib.sha256(ascii((subject.label, subject.problem)).encode())
    if subject.reading:
        digest.update(ascii(subject.reading).encode())
    if isinstance(content, Program):
        digest.update(ascii(format_program(content)).encode())
    elif content is not None:
        digest.update(ascii((content.covers, content.names, content.output_names)).encode())
        for array in (content.ops, content.offsets, content.fanins, content.weights, content.params, content.outputs):
            digest.update(np.append(array, len(array)).astype("<i8").tobytes())
    return digest.hexdigest()
