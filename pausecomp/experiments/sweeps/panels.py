"""Which rows go into which panel of a figure, and the theoretical curves beside them."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from operator import itemgetter
from pathlib import PurePath
from textwrap import fill

import numpy as np

from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import Notice
from pausecomp.experiments.sweeps.cells import Row, value_of
from pausecomp.experiments.sweeps.drawing import Curve, Panel, Series, accuracy, clear_guides, formats, growth, reach
from pausecomp.experiments.sweeps.staircase import AXES, LOOKS, frontier, label

FEW_SERIES, TITLE_LETTERS = 8, 34
_OPTIONS = {
    "layout": "{}",
    "lut": "K={}",
    "radix": "R={}",
    "optimize": "optimized for {}",
    "requested": "{}",
    "lowering": "{}",
    "rounding": "rounding {}",
    "accumulate": "{} sums",
}
# Grey curves, for `wires`. A circuit of s gates has width 2 log₂ s + 12, and an XOR tree takes four layers a level.
_THEORY: dict[tuple[str, str], dict[str, Curve]] = {
    ("circuit", "pause_tokens"): {"n": lambda n: n, "n²": lambda n: n**2, "n³": lambda n: n**3},
    ("circuit", "layers"): {"constant": lambda n: 2 + 0 * n, "4 log₂ n": lambda n: 4 * np.log2(n)},
    ("circuit", "width"): {f"{k} log₂ n\n+ 12": lambda n, k=k: k * np.log2(n) + 12 for k in (2, 4)},  # type: ignore[misc]
    ("circuit", "bits"): {"AC⁰: 4": lambda n: 4 + 0 * n, "TC⁰:\n2 log₂ n": lambda n: 2 * np.log2(n)},
    ("program", "bits"): {"log₂ n": np.log2, "2 log₂ n": lambda n: 2 * np.log2(n)},
}
_VIEWS = [("extra_tokens", "width"), ("layers", "width"), ("bits", "width"), ("layers", "parameters")]
_N = {"circuit": "n", "program": "length n"}


def _series(rows: Sequence[Row], name: Callable[[Row], str], options: Sequence[str]) -> Series:
    """Rows with the same name and options. A label gives the options that it takes to tell the series apart."""

    def key(row: Row, among: Sequence[str]) -> tuple[str, ...]:
        return name(row), *(_OPTIONS[option].format(row[option]) if row[option] else "" for option in among)

    def settings(option: str) -> set[object]:
        """No value means that an option does not apply, except that `optimize` then is off."""
        return {row[option] for row in rows if row[option] or option == "optimize"}

    needed = [option for option in options if len(settings(option)) > 1]
    for option in reversed(options):
        others = [other for other in needed if other != option]
        if len({key(row, others) for row in rows}) == len({key(row, needed) for row in rows}):
            needed = others
    series = defaultdict(list)
    for row in rows:
        series[key(row, needed)].append(row)
    return dict(series)


def _by_family(rows: Sequence[Row], kind: str) -> Series:
    """Circuit files form one series. For a program, n is the length."""
    chosen = [row for row in rows if row["kind"] == kind]
    return _series(chosen, lambda row: row["source"] if kind == "program" else row["family"] or "files", [*_OPTIONS])


def _meaning_of_n(rows: Sequence[Row], kind: str) -> str:
    """The name of the parameter, or the cycles, if that is what n is in all rows."""

    def names(row: Row) -> set[str]:
        settings = [*(row["parameter"] or "").split(), f"cycles={row['cycles']}"]
        is_a_file = (row["family"] or "").startswith(row["source"])
        return {setting.partition("=")[0] for setting in settings if is_a_file and setting.endswith(f"={row['n']}")}

    return min(set.intersection(*(names(row) for row in rows if row["kind"] == kind)), default=_N[kind])


def _resource(column: str, title: str, rows: Sequence[Row]) -> list[Panel]:
    panels = []
    for kind in _N:
        if any(row[column] for row in rows if row["kind"] == kind):
            n, series = _meaning_of_n(rows, kind), _by_family(rows, kind)
            has_theory = n == _N[kind] and all(row["layout"] in (None, "wires") for row in rows)
            curves = _THEORY.get((kind, column), {}) if has_theory else {}
            panels.append(Panel(title, n, AXES[column], series, growth, "n", column, curves, finish=clear_guides))
    return panels


def _accuracy_against_bits(rows: Sequence[Row]) -> list[Panel]:
    def name(row: Row) -> str:
        if row["kind"] == "program":
            return f"{row['source']}, length {row['n']:,}"
        return ", ".join(filter(None, [row["source"], row["parameter"], row["cycles"] and f"cycles={row['cycles']}"]))

    def panel(chosen: Sequence[Row], options: Sequence[str]) -> Panel:
        series = _series(chosen, name, options)
        return Panel("Accuracy against precision", "bits", "accuracy", series, accuracy, "bits", "accuracy")

    rows = [row for row in rows if row["accuracy"] is not None]
    if len(set(map(name, rows))) > FEW_SERIES:  # then the largest member stands for its family
        largest = {row["family"] or row["source"]: row["n"] for row in sorted(rows, key=itemgetter("n"))}
        rows = [row for row in rows if row["n"] == largest[row["family"] or row["source"]]]
    # `constant` and `log` each bring their own lowering, which would leave every series with one point.
    modes = ["layout", "lut", "radix", "optimize", "rounding", "accumulate"]
    lowered = _series([row for row in rows if row["lowering"]], name, ["lowering", *modes])
    by_lowering = any(len({row["bits"] for row in own}) > 1 for own in lowered.values())
    return [panel(rows, ["lowering", *modes] if by_lowering else modes)] if rows else []


def _accuracy_against_n(rows: Sequence[Row]) -> list[Panel]:
    found = {kind: _by_family([row for row in rows if row["accuracy"] is not None], kind) for kind in _N}
    return [
        Panel("Accuracy", _meaning_of_n(rows, kind), "accuracy", series, accuracy, "n", "accuracy")
        for kind, series in found.items()
        if series
    ]


def _usable_length(rows: Sequence[Row]) -> list[Panel]:
    programs = [row for row in rows if row["kind"] == "program" and row["accuracy"] is not None]
    longest = max((row["n"] for row in programs), default=0)
    chosen = [row for row in programs if row["n"] == longest]
    series = _series(chosen, itemgetter("source"), ["rounding", "accumulate"])
    height = min(1.2 + 0.1 * len(formats(chosen)) * (1 + len(series)), 9)
    return [
        Panel("Usable length", "length", "", series, reach, "precision", "n", height=height, against_n=False)
    ] * bool(series)


def _frontier_panel(title: str, rows: Sequence[Row], x: str, y: str) -> Panel:
    rows = [row | {"extra_tokens": value_of(row, "extra_tokens")} for row in rows]
    series: Series = {
        (layout,): found for layout in LOOKS if (found := [row for row in rows if row["layout"] == layout])
    }
    title = fill(title if len(title) <= 2 * TITLE_LETTERS else f"…{title[-2 * TITLE_LETTERS + 10 :]}", TITLE_LETTERS)
    return Panel(title, AXES[x], AXES[y], series, frontier, x, y, height=2.9, finish=label, against_n=False)


def _frontiers(rows: Sequence[Row], pairs: Sequence[tuple[str, str]] = ()) -> list[Panel]:
    """For each function, at the largest n at which it has the most models. Wrong ones are left out."""
    sizes: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["kind"] == "circuit":
            function = row["family"] or row["source"]
            # Parity alone has parameters that change the circuit and not what it computes.
            sizes["parity" if function.startswith("parity:") else function][row["n"]].append(row)
    short, panels = _short_names(sizes), []
    for function, by_n in sizes.items():
        n = max(by_n, key=lambda n: (len(by_n[n]), n))
        if right := [row for row in by_n[n] if row["verdict"] in ("proved", "tested")]:
            size = f", {_meaning_of_n(right, 'circuit')} = {n:,}" if right[0]["family"] else ""
            title = f"Frontier: {short[function]}{size}"
            tokens = "extra_tokens" if any(row["generated_tokens"] for row in right) else "pause_tokens"
            panels += [_frontier_panel(title, right, *pair) for pair in pairs or [("layers", tokens)]]
    return panels


def of_frontier(rows: Sequence[Row], pairs: Sequence[tuple[str, str]], costs: Sequence[str]) -> list[Panel]:
    """Without `pairs` of axes, up to four views of one function, or two of each of several, on costs that vary."""
    functions: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        functions[row["function"]].append(row)
    views = _VIEWS if costs == COSTS else list(combinations(costs, 2)) or _VIEWS
    varied = [view for view in views if all(len({value_of(row, cost) for row in rows}) > 1 for cost in view)]
    pairs = pairs or (varied or views[:1])[: 4 if len(functions) == 1 else 2]
    short, panels = _short_names(row[column] for row in rows for column in ("function", "source")), []
    for name, own in functions.items():
        title = " and ".join(dict.fromkeys([short[name], *(short[row["source"]] for row in own)]))
        named = [row | {"source": short[row["source"]]} for row in own]
        panels += [_frontier_panel(title, named, *pair) for pair in pairs]
    return panels


def _short_names(labels: Iterable[str]) -> dict[str, str]:
    """Files without their folders, unless it takes those to tell them apart."""
    names = {label: PurePath(label).name for label in labels}
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def of_sweep(rows: Sequence[Row], names: Sequence[str], pairs: Sequence[tuple[str, str]]) -> list[Panel]:
    """The panels with these names, or else all in which something varies. `pairs` are the axes of the frontiers."""
    built, makers = (
        [row for row in rows if row["bits"] is not None],
        PANELS | {"frontier": partial(_frontiers, pairs=pairs)},
    )
    possible = {name: makers[name](built) for name in names or makers}
    for name in names:
        if not possible[name]:
            warnings.warn(f"no row has anything to show in the panel {name}", Notice, stacklevel=2)
    every = [panel for panels in possible.values() for panel in panels]
    return every if names else [panel for panel in every if panel.compares] or every


PANELS: dict[str, Callable[[Sequence[Row]], list[Panel]]] = {
    "tokens": partial(_resource, "pause_tokens", "Pause tokens"),
    "steps": partial(_resource, "generated_tokens", "Chain of thought"),
    "layers": partial(_resource, "layers", "Depth"),
    "width": partial(_resource, "width", "Width"),
    "bits": partial(_resource, "bits", "Precision"),
    "parameters": partial(_resource, "parameters", "Parameters"),
    "errors": _accuracy_against_n,
    "accuracy": _accuracy_against_bits,
    "frontier": _frontiers,
    "length": _usable_length,
}
