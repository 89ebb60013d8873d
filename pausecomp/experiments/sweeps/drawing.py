"""Draws one panel of a figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from pausecomp.basics.layouts import TRAITS
from pausecomp.experiments.sweeps.cells import Row

Key = tuple[str, ...]  # a series' name, and then its options; one that does not apply to it is empty
Series = dict[Key, list[Row]]
Style = dict[str, Any]
Curve = Callable[[Any], Any]

COLOURS = ("#000000", "#0072B2", "#D55E00", "#007A58", "#A8507F", "#C28E00", "#56B4E9", "#808080")
MARKERS = "os^Dv<>ph"
_DASHES = ("-", (0, (5, 2)), (0, (6, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (9, 2)))
_BAR = {"linestyle": "none", "marker": "_", "markersize": 9, "markeredgewidth": 1.4}
DODGE = 2  # points
MOST_SERIES, MOST_TICKS, LONGEST_LABEL = 24, 6, 100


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
    against_n: bool = True  # whether it shows curves over n; otherwise it compares its series with each other

    @cached_property
    def _factors(self) -> tuple[list[str], list[str]] | None:
        """Where two things vary, colour follows the first and line style all the rest. These are their labels."""
        keys = list(self.every_series)
        cut = next((k + 1 for k, parts in enumerate(zip(*keys, strict=True)) if len(set(parts)) > 1), 0)
        colours, lines = [_label(key[:cut]) for key in keys], [_label(key[cut:]) or "as written" for key in keys]
        sizes = len(set(colours)), len(set(lines))
        fits = sizes[0] <= len(COLOURS) and sizes[1] <= len(MARKERS)
        return (colours, lines) if fits and max(sizes) < len(keys) else None

    @property
    def series(self) -> Series:
        return dict(list(self.every_series.items())[: None if self._factors else MOST_SERIES])

    @property
    def labels(self) -> tuple[str, ...]:
        """The entries of the legend."""
        if self._factors is None:
            return tuple(map(_label, self.series))
        return tuple(label for labels in self._factors for label in dict.fromkeys(labels))

    @property
    def styles(self) -> list[Style]:
        """One for each series."""
        if self._factors is None:
            numbers = _numbered(self.labels)
            return [_style(numbers[label], numbers[label]) for label in self.labels]
        colours, lines = map(_numbered, self._factors)
        return [_style(colours[colour], lines[line]) for colour, line in zip(*self._factors, strict=True)]

    @property
    def left_out(self) -> int:
        return len(self.every_series) - len(self.series)

    @property
    def rows(self) -> list[Row]:
        drawn = [rows for rows in self.series.values() if self.shows(rows)]
        return [row for rows in drawn or self.series.values() for row in rows]

    def shows(self, rows: Sequence[Row]) -> bool:
        """A series without any of what a panel of tokens counts stays in the legend, and is not drawn along 0."""
        return not (self.against_n and self.y.endswith("_tokens")) or any(row[self.y] for row in rows)

    @property
    def compares(self) -> bool:
        """Whether anything varies in it, so that it has more to say than the table does."""
        points = {(row[self.x], row[self.y]) for row in self.rows}
        if not self.against_n:
            return len(points) > 1
        bounds = {row["bound_bits"] for row in self.rows if self.y == "bits" and row["bound_bits"]}
        has_a_curve = any(len({row[self.x] for row in rows}) > 1 for rows in self.series.values())
        return has_a_curve and len({y for _, y in points} | bounds) > 1

    def draw(self, axes: Any) -> list[Any]:
        """Gives what the legend shows beside each of the `labels`."""
        from matplotlib.lines import Line2D

        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label, axisbelow=True)
        axes.grid(color="0.92", linewidth=0.6)
        handles = self.contents(axes, self)
        if self._factors is None:
            return handles
        colours, lines = (_numbered(labels).values() for labels in self._factors)
        swatches = [Line2D([], [], color=_style(k, 0)["color"], linewidth=5, solid_capstyle="butt") for k in colours]
        grey: Style = {"color": "0.35"}
        return swatches + [Line2D([], [], **_style(0, k) | grey) for k in lines]


def _numbered(labels: Sequence[str]) -> dict[str, int]:
    """In order. If they end in different layouts, each gets its layout's number, and so looks as in a frontier."""
    layouts = {label: label.rpartition(", ")[2] for label in labels}
    if len(TRAITS.keys() & layouts.values()) == len(layouts):
        return {label: list(TRAITS).index(layout) for label, layout in layouts.items()}
    return {label: number for number, label in enumerate(layouts)}


def _label(parts: Key) -> str:
    text = ", ".join(filter(None, parts))
    return text if len(text) <= LONGEST_LABEL else f"…{text[-LONGEST_LABEL:]}"


def _style(colour: int, line: int) -> Style:
    return {
        "color": COLOURS[colour % len(COLOURS)],
        "marker": MARKERS[line % len(MARKERS)],
        "linestyle": _DASHES[line % len(_DASHES)],
        "linewidth": 1.1,
        "markersize": 5,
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
    from matplotlib.transforms import offset_copy

    handles, colours = [], list(dict.fromkeys(style["color"] for style in panel.styles))
    for rows, style in zip(panel.series.values(), panel.styles, strict=True):
        if len(colours) < len(panel.series):  # series with one marker would hide each other, so they stand side by side
            aside = DODGE * (colours.index(style["color"]) - (len(colours) - 1) / 2)
            style["transform"] = offset_copy(axes.transData, axes.figure, aside, units="points")
        points = sorted((row[panel.x], row[panel.y]) for row in rows if panel.shows(rows))
        line = [(x, best(b for a, b in points if a == x)) for x in dict(points)] if best else points
        unrelated = not rows[0]["family"] and len({row["source"] for row in rows}) > 1
        style |= {"linestyle": "none"} if unrelated else {}
        handles += axes.plot(*np.reshape(line, (-1, 2)).T, **style)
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
    is_spread = panel.y.endswith("_tokens") or max(ys) > min(400, 40 * max(min(ys), 1))
    scale(axes.yaxis, ys, 10 if is_spread else None)
    for label, curve in panel.curves.items():
        _guide(axes, label, curve, np.geomspace(max(min(xs), 1), axes.get_xlim()[1], 200))
    return handles


def _guide(axes: Any, label: str, curve: Curve, n: Any) -> None:
    """A grey curve, as far as it stays inside the panel, named at its end."""
    low, high = axes.get_ylim()
    ceiling = high / (high / low) ** 0.09 if axes.get_yscale() == "log" else 0.91 * high
    inside = (low < curve(n)) & (curve(n) < ceiling)
    if inside.mean() < 0.3:
        return
    end = n[inside][-1], curve(n)[inside][-1]
    axes.plot(n[inside], curve(n)[inside], color="0.8", linewidth=3, zorder=1, gid=label)
    place = {"xytext": (3, 0), "va": "center"} if inside[-1] else {"xytext": (0, 3), "ha": "right"}
    text = label if inside[-1] else label.replace("\n", " ")
    axes.annotate(text, end, textcoords="offset points", color="0.3", fontsize=8, gid=label, **place)


def clear_guides(axes: Any, _: Panel) -> None:
    """A grey curve gives way if its name would cover a point or another name."""
    taken = marks(axes)
    for name in list(axes.texts):
        if (box := name.get_window_extent()).count_overlaps(taken):
            for part in [name, *(line for line in axes.lines if line.get_gid() == name.get_gid())]:
                part.remove()
        else:
            taken.append(box)


def marks(axes: Any) -> list[Any]:
    """The box of every marker, once the axes have their final size."""
    from matplotlib.transforms import Bbox

    marked = [line for line in axes.lines if line.get_marker() != "None"]
    dots = (
        (dot, line.get_markersize()) for line in marked for dot in line.get_transform().transform(line.get_xydata())
    )
    return [Bbox([dot, dot]).padded(size / 2 * axes.figure.dpi / 72) for dot, size in dots]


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
    for number, (rows, style) in enumerate(zip(panel.series.values(), panel.styles, strict=True)):
        style |= {"linestyle": "none"}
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
