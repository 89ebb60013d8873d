"""What each panel of a figure shows. Series differ in marker and dashes, so that colour is never needed."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from pausecomp.sweeps.cells import Row

Series = dict[str, list[Row]]
Curve = Callable[[Any], Any]

_COLOURS = ("#000000", "#0072B2", "#D55E00", "#007A58", "#A8507F", "#8A6500", "#555555")
_MARKERS = "os^Dv<>ph"
_DASHES = ("-", (0, (5, 2)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 1.2)))
FEW_SERIES, MOST_SERIES, LONGEST_LABEL, MOST_FRONTIERS = 8, 24, 100, 4
_OPTIONS = {"requested": "{}", "lowering": "{}", "rounding": "rounding {}", "accumulate": "{} sums"}


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    every_series: Series
    contents: Callable[[Any, "Panel"], list[Any]]  # draws, and gives what the legend shows for each series
    x: str
    y: str
    curves: dict[str, Curve] = field(default_factory=dict)

    @property
    def series(self) -> Series:
        return dict(list(self.every_series.items())[:MOST_SERIES])

    @property
    def left_out(self) -> int:
        return len(self.every_series) - len(self.series)

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.series.values() for row in rows]

    @property
    def compares(self) -> bool:
        """Whether it has more to say than the table does."""
        if self.contents is _accuracy and self.x == "n" and all(row["accuracy"] == 1 for row in self.rows):
            return False
        groups = [self.rows] if self.contents is _frontier else self.series.values()
        return any(len({row[self.x] for row in rows}) > 1 for rows in groups)

    def draw(self, axes: Any) -> list[Any]:
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        axes.grid(color="0.92", linewidth=0.6)
        return self.contents(axes, self)


def _style(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "linewidth": 1.1,
        "markersize": 5.5,
        "markerfacecolor": "none",  # so that series which coincide all show
    }


def _series(rows: Sequence[Row], name: Callable[[Row], str], options: Sequence[str]) -> Series:
    """Rows with the same name and options. A label gives the options that it takes to tell the series apart."""

    def key(row: Row, among: Sequence[str]) -> tuple[str, ...]:
        return name(row), *(_OPTIONS[option].format(row[option]) for option in among if row[option])

    needed = list(options)
    for option in reversed(options):
        others = [other for other in needed if other != option]
        if len({key(row, others) for row in rows}) == len({key(row, needed) for row in rows}):
            needed = others
    series = defaultdict(list)
    for row in rows:
        label = ", ".join(key(row, needed))
        series[label if len(label) <= LONGEST_LABEL else f"…{label[-LONGEST_LABEL:]}"].append(row)
    return dict(series)


def _scale(axis: Any, values: Sequence[float], base: int | None) -> None:
    """Plain numbers on the ticks. A linear axis starts at 0."""
    from matplotlib import ticker

    name, low, high = axis.axis_name, min(values), max(values)
    if base is None:
        axis.axes.set(**{f"{name}lim": (0, 1.15 * high + 1)})
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10]))
        return
    low, high = max(low, 1), max(high, 1)
    margin = max(high / low, 16) ** 0.07
    getattr(axis.axes, f"set_{name}scale")("log", base=base)
    axis.axes.set(**{f"{name}lim": (low / margin, high * margin)})
    ticks = [value for k in range(64) if low / margin <= (value := base**k) <= high * margin]
    if len(ticks) < 3:
        finer = {m * base**k for k in range(64) for m in ((1, 2, 5) if base == 10 else (1, 3))}
        ticks = sorted(value for value in finer if low / margin <= value <= high * margin)
    ticks = ticks[:: -(-len(ticks) // 7)] if len(ticks) > 1 else sorted({round(low), round(high)})
    axis.set_ticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.set_minor_locator(ticker.NullLocator())


def _lines(axes: Any, panel: Panel, best: Callable[..., float] | None = None) -> list[Any]:
    """With `best`, the line goes through the best of the rows at each x, and the others are only marked."""
    handles = []
    for number, rows in enumerate(panel.series.values()):
        points = sorted((row[panel.x], row[panel.y]) for row in rows)
        line = [(x, best(b for a, b in points if a == x)) for x in dict(points)] if best else points
        style = _style(number) | (
            {"linestyle": "none"} if len({row["source"] for row in rows}) > 1 and not rows[0]["family"] else {}
        )
        handles += axes.plot(*zip(*line, strict=True), **style)
        if others := set(points) - set(line):
            axes.plot(*zip(*others, strict=True), **style | {"linestyle": "none", "markersize": 3})
    return handles


def _growth(axes: Any, panel: Panel) -> list[Any]:
    handles, xs, ys = _lines(axes, panel), [row[panel.x] for row in panel.rows], [row[panel.y] for row in panel.rows]
    _scale(axes.xaxis, xs, 2)
    _scale(axes.yaxis, ys, 10 if panel.y == "pause_tokens" or max(ys) > 400 else None)
    if wrong := [(row[panel.x], row[panel.y]) for row in panel.rows if row["verdict"] == "wrong"]:
        axes.plot(*zip(*wrong, strict=True), "x", color="black", markersize=9)
        axes.set_title(f"{panel.title} (× is wrong)")
    low, high = axes.get_xlim()
    n = np.geomspace(max(min(xs), 1), high, 200)
    for label, curve in panel.curves.items():
        visible = np.flatnonzero((axes.get_ylim()[0] < curve(n)) & (curve(n) < 0.93 * axes.get_ylim()[1]))
        if len(visible) > 20:
            axes.plot(n[visible], curve(n)[visible], color="0.72", linewidth=3, alpha=0.6, zorder=1)
            at_right = visible[-1] == len(n) - 1
            place = {"xytext": (3, 0), "ha": "left"} if at_right else {"xytext": (-5, 0), "ha": "right"}
            end = n[visible[-1]], curve(n)[visible[-1]]
            axes.annotate(label, end, textcoords="offset points", va="center", color="0.3", fontsize=8, **place)
    axes.set_xlim(low, high)
    return handles


def _accuracy(axes: Any, panel: Panel) -> list[Any]:
    handles = _lines(axes, panel, max)
    xs = [row[panel.x] for row in panel.rows]
    _scale(axes.xaxis, xs, 2 if panel.x == "n" else None)
    if panel.x == "bits":
        axes.set_xlim(min(xs) - 1, max(xs) + 1)
    axes.set_ylim(-0.04, 1.04)
    return handles


def _reach(axes: Any, panel: Panel) -> list[Any]:
    """Two values for each row: what the compiler promises, and where the model was first seen to fail."""
    promised = [row["max_length"] for row in panel.rows if row["max_length"] > 0]
    seen = [max(_longest_right(row), 1) for row in panel.rows]
    handles = []
    for number, rows in enumerate(panel.series.values()):
        style = _style(number) | {"linestyle": "none"}
        for row in rows:
            bits, ends = row["bits"], [max(_longest_right(row), 1), max(row["max_length"], 1)]
            if row["max_length"] > 0:
                axes.plot([bits] * 2, ends, color="0.6", linewidth=0.8)
                axes.plot(bits, ends[1], **style | {"marker": "_", "markersize": 9, "markeredgewidth": 1.6})
            (handle,) = axes.plot(bits, ends[0], **style)
            text = row["precision"].removeprefix("fixed:") + " ↑" * (row["failing_length"] is None)
            axes.annotate(text, (bits, ends[0]), (-5, 0), textcoords="offset points", ha="right", va="center", size=8)
        handles.append(handle)
    bits = [row["bits"] for row in panel.rows]
    _scale(axes.xaxis, [0.75 * min(bits), max(bits)], 2)
    _scale(axes.yaxis, promised + seen, 10)
    axes.set_xlabel(f"{panel.x_label}\nmarker: right up to here; ↑ never seen to fail\nbar: max_length")
    return handles


def _longest_right(row: Row) -> int:
    return int(row["n"] if row["failing_length"] is None else row["failing_length"] - 1)


def _frontier(axes: Any, panel: Panel) -> list[Any]:
    """A model is on the frontier if no other is as good in all three of layers, pause tokens and bits."""
    costs = {_cost(row) for row in panel.rows}
    best = {a for a in costs if not any(b != a and all(np.less_equal(b, a)) for b in costs)}
    handles = []
    for number, rows in enumerate(panel.series.values()):
        style = _style(number) | {"linestyle": "none", "markersize": 6.5}
        handles += axes.plot([], [], **style)
        for cost in {_cost(row) for row in rows}:
            axes.plot(*cost[:2], **style | ({"markerfacecolor": style["color"]} if cost in best else {}))
    _scale(axes.xaxis, [cost[0] for cost in costs], 2)
    _scale(axes.yaxis, [cost[1] for cost in costs], 10)
    axes.set_ylim(top=axes.get_ylim()[1] * 1.3)
    for (layers, pauses), bits in _clusters(axes, costs).items():
        text = ", ".join(map(str, sorted(bits)))
        axes.annotate(text, (layers, pauses), (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.set_xlabel(f"{panel.x_label}\nnumbers: bits; filled: on the frontier")
    return handles


def _cost(row: Row) -> tuple[int, int, int]:
    return row["layers"], max(row["pause_tokens"], 1), row["bits"]


def _clusters(axes: Any, costs: set[tuple[int, int, int]]) -> dict[tuple[int, int], set[int]]:
    """Points that lie too close for a label each share one, above the highest of them."""
    spans = [math.log(high / low) for low, high in (axes.get_xlim(), axes.get_ylim())]
    clusters: dict[tuple[int, int], set[int]] = {}
    for layers, pauses, bits in sorted(costs, key=lambda cost: -cost[1]):
        near = (at for at in clusters if (np.abs(np.log(np.divide(at, (layers, pauses)))) / spans < (0.05, 0.09)).all())
        clusters.setdefault(next(near, (layers, pauses)), set()).add(bits)
    return clusters


# Grey curves. A circuit of s gates has width 2 log₂ s + 12, and an XOR tree takes four layers a level.
_THEORY: dict[tuple[str, str], dict[str, Curve]] = {
    ("circuit", "pause_tokens"): {"n": lambda n: n, "n²": lambda n: n**2, "n³": lambda n: n**3},
    ("circuit", "layers"): {"constant": lambda n: 2 + 0 * n, "4 log₂ n": lambda n: 4 * np.log2(n)},
    ("circuit", "width"): {f"{k} log₂ n\n+ 12": lambda n, k=k: k * np.log2(n) + 12 for k in (2, 4)},  # type: ignore[misc]
    ("circuit", "bits"): {"AC⁰: 4": lambda n: 4 + 0 * n, "TC⁰:\n2 log₂ n": lambda n: 2 * np.log2(n)},
    ("program", "bits"): {"log₂ n": np.log2, "2 log₂ n": lambda n: 2 * np.log2(n)},
}
_N = {"circuit": "n", "program": "length n"}


def _by_family(rows: Sequence[Row], kind: str) -> Series:
    """Circuit files form one series. For a program, n is the length."""
    chosen = [row for row in rows if row["kind"] == kind]
    return _series(chosen, lambda row: row["source"] if kind == "program" else row["family"] or "files", [*_OPTIONS])


def _resource(column: str, title: str, rows: Sequence[Row]) -> list[Panel]:
    found = {kind: _by_family(rows, kind) for kind in _N if kind == "circuit" or column != "pause_tokens"}
    return [
        Panel(title, _N[kind], column.replace("_", " "), series, _growth, "n", column, _THEORY.get((kind, column), {}))
        for kind, series in found.items()
        if series
    ]


def _accuracy_against_bits(rows: Sequence[Row]) -> list[Panel]:
    def name(row: Row) -> str:
        return f"{row['source']}, length {row['n']:,}" if row["kind"] == "program" else str(row["source"])

    def panel(chosen: Sequence[Row], options: Sequence[str]) -> Panel:
        series = _series(chosen, name, options)
        return Panel("Accuracy against precision", "bits", "accuracy", series, _accuracy, "bits", "accuracy")

    rows = [row for row in rows if row["accuracy"] is not None]
    if len(set(map(name, rows))) > FEW_SERIES:  # then the largest member stands for its family
        largest = {row["family"] or row["source"]: row["n"] for row in sorted(rows, key=itemgetter("n"))}
        rows = [row for row in rows if row["n"] == largest[row["family"] or row["source"]]]
    # `constant` and `log` each bring their own lowering, which would leave every series with one point.
    apart = panel(rows, ["lowering", "rounding", "accumulate"])
    return [apart if apart.compares else panel(rows, ["rounding", "accumulate"])] if rows else []


def _accuracy_against_n(rows: Sequence[Row]) -> list[Panel]:
    found = {kind: _by_family([row for row in rows if row["accuracy"] is not None], kind) for kind in _N}
    return [Panel("Accuracy", _N[k], "accuracy", s, _accuracy, "n", "accuracy") for k, s in found.items() if s]


def _usable_length(rows: Sequence[Row]) -> list[Panel]:
    programs = [row for row in rows if row["kind"] == "program" and row["accuracy"] is not None]
    longest = max((row["n"] for row in programs), default=0)
    series = _series(
        [row for row in programs if row["n"] == longest], lambda r: r["source"], ["rounding", "accumulate"]
    )
    return [Panel("Usable length", "bits", "length", series, _reach, "bits", "n")] * bool(series)


def _frontiers(rows: Sequence[Row]) -> list[Panel]:
    """One for each function, at the largest n at which it has the most models. Wrong ones are left out."""
    sizes: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["kind"] == "circuit":
            function = row["family"] or row["source"]
            # Parity alone has parameters that change the circuit and not what it computes.
            sizes["parity" if function.startswith("parity:") else function][row["n"]].append(row)
    panels = []
    for function, by_n in sizes.items():
        n = max(by_n, key=lambda n: (len(by_n[n]), n))
        if right := [row for row in by_n[n] if row["verdict"] in ("proved", "tested")]:
            series = _series(right, lambda row: row["family"] or row["source"], [*_OPTIONS])
            title = f"Frontier: {function[-16:]}, n = {n:,}"
            panels.append(Panel(title, "layers", "pause tokens", series, _frontier, "layers", "pause_tokens"))
    return sorted(panels, key=lambda panel: not panel.compares)[:MOST_FRONTIERS]


PANELS: dict[str, Callable[[Sequence[Row]], list[Panel]]] = {
    "tokens": partial(_resource, "pause_tokens", "Pause tokens"),
    "layers": partial(_resource, "layers", "Depth"),
    "width": partial(_resource, "width", "Width"),
    "bits": partial(_resource, "bits", "Precision"),
    "errors": _accuracy_against_n,
    "accuracy": _accuracy_against_bits,
    "frontier": _frontiers,
    "length": _usable_length,
}
