"""Draws one panel of a figure. Series differ in marker and dashes, so that colour is never needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np

from pausecomp.experiments.sweeps.cells import Row

Series = dict[str, list[Row]]
Curve = Callable[[Any], Any]

_COLOURS = ("#000000", "#0072B2", "#D55E00", "#007A58", "#A8507F", "#8A6500", "#555555")
_MARKERS = "os^Dv<>ph"
_DASHES = ("-", (0, (5, 2)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 1.2)))
_BAR = {"linestyle": "none", "marker": "_", "markersize": 9, "markeredgewidth": 1.4}
MOST_SERIES, MOST_TICKS = 24, 6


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
    height: float = 2.5  # inches
    finish: Callable[[Any, "Panel"], None] | None = None  # draws what depends on the final size of the axes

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
        if self.contents is accuracy and self.x == "n" and all(row["accuracy"] == 1 for row in self.rows):
            return False
        if self.finish is not None or self.contents is reach:  # here the series are compared with each other
            return len({(row[self.x], row[self.y]) for row in self.rows}) > 1
        return any(len({row[self.x] for row in rows}) > 1 for rows in self.series.values())

    def draw(self, axes: Any) -> list[Any]:
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, axisbelow=True)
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


def scale(axis: Any, values: Sequence[float], base: int | None, room: float = 1) -> None:
    """Plain numbers on the ticks. A linear axis starts at 0, and a logarithmic one makes a place for it."""
    from matplotlib import ticker

    name, low, high = axis.axis_name, min(values), max(values)
    set_scale, set_limits = (getattr(axis.axes, f"set_{name}{what}") for what in ("scale", "lim"))
    if base is None or high == 0:
        set_limits(-0.06 * (high + 1) if low == 0 else 0, (1 + 0.15 * room) * high + 1)
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10]))
        axis.set_major_formatter("{x:,.0f}")
        return
    zero, low = [0] * (low == 0), min(value for value in values if value)
    margin = max(high / low, 16) ** (0.07 * room)
    ticks = [value for k in range(64) if low / margin <= (value := base**k) <= high * margin]
    if len(ticks) < 3:
        finer = {m * base**k for k in range(64) for m in ((1, 2, 5) if base == 10 else (1, 3))}
        ticks = sorted(value for value in finer if low / margin <= value <= high * margin)
    ticks = zero + (
        ticks[:: ceil(len(zero + ticks) / MOST_TICKS)] if len(ticks) > 1 else sorted({round(low), round(high)})
    )
    if zero:
        least = min(low, ticks[1])
        set_scale("symlog", linthresh=least, linscale=0.18 * np.log10(max(high / low, 16)))
        set_limits(-0.45 * least, high * margin)
    else:
        set_scale("log", base=base)
        set_limits(low / margin, high * margin)
    axis.set_ticks(ticks, [_short(tick) if name == "x" else f"{tick:,}" for tick in ticks])
    axis.set_minor_locator(ticker.NullLocator())


def _short(number: int) -> str:
    for size, letter in ((10**9, "G"), (10**6, "M"), (1000, "k")):
        if number and number % size == 0:
            return f"{number // size}{letter}"
    return f"{number:,}"


def _lines(axes: Any, panel: Panel, best: Callable[..., float] | None = None) -> list[Any]:
    """With `best`, the line goes through the best of the rows at each x, and the others are only marked."""
    handles = []
    for number, rows in enumerate(panel.series.values()):
        points = sorted((row[panel.x], row[panel.y]) for row in rows)
        line = [(x, best(b for a, b in points if a == x)) for x in dict(points)] if best else points
        unrelated = not rows[0]["family"] and len({row["source"] for row in rows}) > 1
        style = _style(number) | ({"linestyle": "none"} if unrelated else {})
        handles += axes.plot(*zip(*line, strict=True), **style)
        if others := set(points) - set(line):
            axes.plot(*zip(*others, strict=True), **style | {"linestyle": "none", "markersize": 3})
    return handles


def growth(axes: Any, panel: Panel) -> list[Any]:
    handles, remarks = _lines(axes, panel), []
    points = [(row[panel.x], row[panel.y]) for row in panel.rows]
    if wrong := [point for point, row in zip(points, panel.rows, strict=True) if row["verdict"] == "wrong"]:
        axes.plot(*zip(*wrong, strict=True), "x", color="black", markersize=9)
        remarks.append("×: wrong")
    if bounds := [(row["n"], row["bound_bits"]) for row in panel.rows if row["bound_bits"] and panel.y == "bits"]:
        axes.plot(*zip(*bounds, strict=True), color="black", **_BAR)
        remarks.append("bar: the compiler's bound")
    axes.set_xlabel("\n".join([panel.x_label, "; ".join(remarks)]).strip())
    xs, ys = zip(*points, *bounds, strict=True)
    scale(axes.xaxis, xs, 2)
    scale(axes.yaxis, ys, 10 if panel.y.endswith("_tokens") or max(ys) > 400 else None)
    for label, curve in panel.curves.items():
        _guide(axes, label, curve, np.geomspace(max(min(xs), 1), axes.get_xlim()[1], 200), points)
    return handles


def _guide(axes: Any, label: str, curve: Curve, n: Any, points: Sequence[tuple[float, float]]) -> None:
    """A grey curve, as far as it stays inside the panel, named at its end. It gives way to a point there."""
    low, high = axes.get_ylim()
    ceiling = high / (high / low) ** 0.09 if axes.get_yscale() == "log" else 0.91 * high
    inside = (low < curve(n)) & (curve(n) < ceiling)
    if inside.mean() < 0.3:
        return
    end, fractions = (n[inside][-1], curve(n)[inside][-1]), (axes.transScale + axes.transLimits).transform
    if not inside[-1] and (abs(fractions(points) - fractions(end)) < 0.1).all(axis=1).any():
        return
    axes.plot(n[inside], curve(n)[inside], color="0.8", linewidth=3, zorder=1)
    place = {"xytext": (3, 0), "va": "center"} if inside[-1] else {"xytext": (0, 3), "ha": "right"}
    text = label if inside[-1] else label.replace("\n", " ")
    axes.annotate(text, end, textcoords="offset points", color="0.3", fontsize=8, **place)


def accuracy(axes: Any, panel: Panel) -> list[Any]:
    handles = _lines(axes, panel, max)
    xs = [row[panel.x] for row in panel.rows]
    scale(axes.xaxis, xs, 2 if panel.x == "n" else None)
    if panel.x == "bits":
        axes.set_xlim(min(xs) - 1, max(xs) + 1)
    axes.set_ylim(-0.04, 1.04)
    return handles


def reach(axes: Any, panel: Panel) -> list[Any]:
    """A line for each format: what the compiler promises, and where the model was first seen to fail."""
    names = formats(panel.rows)
    handles, lengths = [], []
    for number, rows in enumerate(panel.series.values()):
        style = _style(number) | {"linestyle": "none"}
        handles += axes.plot([], [], **style)
        for row in rows:
            level = names.index(row["precision"]) + 0.7 * ((number + 0.5) / len(panel.series) - 0.5)
            ends = [max(row["n"] if row["failing_length"] is None else row["failing_length"], 1)]
            axes.plot(
                ends, level, **style | ({} if row["failing_length"] is None else {"markerfacecolor": style["color"]})
            )
            if (row["max_length"] or 0) > 0:
                ends.append(row["max_length"])
                axes.plot(ends, [level] * 2, color="0.6", linewidth=0.8, zorder=1)
                axes.plot(ends[1], level, color=style["color"], **_BAR | {"marker": "|"})
            lengths += ends
    scale(axes.xaxis, lengths, 10)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlabel(f"{panel.x_label}\nfilled: shortest failing word; bar: max_length\nhollow: none failed up to here")
    return handles


def formats(rows: Sequence[Row]) -> list[str]:
    """Fixed point first, each kind by its bits."""
    ordered = sorted(rows, key=lambda row: (row["rounding"] is None, row["bits"], row["precision"]))
    return list(dict.fromkeys(row["precision"] for row in ordered))
