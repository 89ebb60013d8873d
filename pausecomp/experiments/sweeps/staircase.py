"""The frontier panel: models on two of their costs, with a staircase through those that none beats on both."""

from collections.abc import Iterable, Sequence
from itertools import cycle, product
from typing import Any

from pausecomp.basics.costs import unbeaten
from pausecomp.basics.layouts import TRAITS
from pausecomp.experiments.sweeps.cells import Row
from pausecomp.experiments.sweeps.drawing import COLOURS, MARKERS, Panel, marks, scale

Point = tuple[int, int]

# What can go on an axis. `extra_tokens` puts pauses and chain of thought on one.
AXES = {
    "layers": "layers",
    "width": "width",
    "pause_tokens": "pause tokens",
    "generated_tokens": "generated tokens",
    "extra_tokens": "pause or generated tokens",
    "bits": "bits",
    "parameters": "parameters",
}
# A layout looks the same in every figure.
LOOKS = dict(zip(TRAITS, cycle(zip(COLOURS, MARKERS, strict=False))))
MOST_LABELS = 12
_SIDES = [(-1, -1), (1, 1), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]  # of a point, best first
_GAPS = (3.5, 7)  # between a point and its label, in points


def corners(points: Iterable[Point]) -> list[Point]:
    """The points that no other beats, from left to right."""
    ordered = sorted(points)
    return [ordered[place] for place in unbeaten(ordered)]


def frontier(axes: Any, panel: Panel) -> list[Any]:
    """A grey staircase for all the models, and a thin one with filled corners for each layout."""
    everywhere = _places(panel, panel.rows)
    for axis, values in zip((axes.xaxis, axes.yaxis), zip(*everywhere, strict=True), strict=True):
        spread = max(values) / max(min(values), 1)
        scale(axis, values, None if max(values) <= 32 or spread < 3 else 10 if max(values) > 2048 else 2, room=1.6)
    best = corners(everywhere)
    edge = [(best[0][0], axes.get_ylim()[1]), *best, (axes.get_xlim()[1], best[-1][1])]
    axes.plot(*zip(*edge, strict=True), drawstyle="steps-post", color="0.85", linewidth=5, zorder=1, gid="frontier")
    handles = []
    for (layout,), rows in panel.series.items():
        places, (colour, marker) = _places(panel, rows), LOOKS[layout]
        style = {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 0.9, "gid": layout}
        steps = corners(places)
        handles += axes.plot(*zip(*steps, strict=True), drawstyle="steps-post", zorder=3, **style)
        if others := sorted(set(places) - set(steps)):
            faint = {"linestyle": "none", "markerfacecolor": "none", "markersize": 3, "alpha": 0.45}
            axes.plot(*zip(*others, strict=True), **style | faint)
    return handles


def _places(panel: Panel, rows: Sequence[Row]) -> dict[Point, Row]:
    """Of the models at one place, that with the fewest bits, and then parameters, stands for all."""
    cheapest_last = sorted(rows, key=lambda row: (row["bits"], row["parameters"]))[::-1]
    return {(row[panel.x], row[panel.y]): row for row in cheapest_last}


def label(axes: Any, panel: Panel) -> None:
    """Names the corners by what builds them, as far as there is room. The axes must have their final size."""
    from matplotlib.patheffects import withStroke

    best, taken = corners(_places(panel, panel.rows)), marks(axes)
    wanted = []
    for rows in panel.series.values():
        places = _places(panel, rows)
        steps = corners(places)
        wanted += [((at not in (steps[0], steps[-1]), at not in best), at, places[at]) for at in steps]
    lines = [line.get_path().transformed(axes.transData) for line in axes.lines if line.get_linestyle() != "None"]
    for _, at, row in sorted(wanted, key=lambda item: item[0])[:MOST_LABELS]:
        style = {"color": LOOKS[row["layout"]][0], "fontsize": 7, "in_layout": False, "zorder": 4}
        note = axes.annotate(_name(row, panel), at, (0, 0), textcoords="offset points", **style)
        note.set_path_effects([withStroke(linewidth=1.5, foreground="white")])
        free: list[tuple[Any, ...]] = []
        for place in product(_GAPS, _SIDES):
            box = _move(note, *place).padded(1)
            if axes.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                hidden = sum(line.intersects_bbox(box, False) for line in lines)
                free.append((place[0], hidden, len(free), place))
        if free and note.get_text():
            taken.append(_move(note, *min(free)[-1]))
        else:
            note.remove()


def _move(note: Any, gap: float, side: tuple[int, int]) -> Any:
    """Gives the box that the label then takes."""
    note.xyann = gap * side[0], gap * side[1]
    note.set(ha=("center", "left", "right")[side[0]], va=("center", "bottom", "top")[side[1]])
    return note.get_window_extent()


def _name(row: Row, panel: Panel) -> str:
    """What sets this model apart, and the axes do not show."""

    def varies(column: str) -> bool:
        return len({other[column] for other in panel.rows} - {None}) > 1 and column not in (panel.x, panel.y)

    parts = {
        row["source"][-28:]: varies("source"),
        row["lowering"]: varies("lowering") and row["lowering"] not in (None, "plain"),
        f"for {row['optimize']}": row["optimize"] and not row["lut"],  # beside K it would crowd the panel
        f"K={row['lut']}": row["lut"] is not None,
        f"R={row['radix']}": row["radix"] not in (None, 2) and not varies("bits"),  # which say what it costs
        f"{row['bits']} bits": varies("bits"),
    }
    return ", ".join(part for part, told in parts.items() if told)
