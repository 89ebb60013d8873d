"""A sweep's figure: which panels it has, where they go, and the file. matplotlib is imported only to draw."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from pausecomp.basics import extras, files
from pausecomp.basics.costs import cost_name
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.options import choose, several
from pausecomp.experiments.sweeps import patterns
from pausecomp.experiments.sweeps.drawing import Panel
from pausecomp.experiments.sweeps.panels import PANELS
from pausecomp.experiments.sweeps.staircase import AXES

# Without dates, the same rows give the same file.
_METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "text.parse_math": False,  # names stay text
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.hashsalt": "pausecomp",
}
WIDTH, LEGEND_LINE = 7.0, 0.17  # inches; the width is that of a page's text
MOST_PANELS = 24
LEGEND_LETTERS, LEGEND_MARGIN = 116, 10  # letters that fit across it, and that an entry's marker takes


@dataclass(frozen=True)
class Plot:
    path: files.PathLike
    panels: tuple[str, ...]  # none: all that have something to show
    pairs: tuple[tuple[str, str], ...]  # the axes of the frontier panels; none: the usual ones

    @classmethod
    def of(cls, path: files.PathLike | None, panels: Iterable[str], axes: Sequence[Any]) -> "Plot | None":
        names = tuple(dict.fromkeys(name.lower() for item in panels for name in patterns.listed(str(item))))
        for name in names:
            choose("a panel", name, list(PANELS))
        pairs = _pairs(axes)
        if path is None:
            if names or pairs:
                raise InputError(f"{'--panels' if names else '--axes'} is for a figure; name its file with --plot")
            return None
        if Path(path).suffix.lower() not in _METADATA:
            raise InputError(f"{path}: this is no kind of figure; use a name that ends in {', '.join(_METADATA)}")
        extras.require("matplotlib", "plot", "--plot")
        return cls(path, (*names, "frontier") if pairs and "frontier" not in names else names, pairs)

    def draw(self, panels: Sequence[Panel]) -> None:
        import matplotlib.style

        suffix = Path(self.path).suffix.lower()
        with matplotlib.style.context(["default", _STYLE]), files.replacing(self.path) as scratch:
            figure(panels).savefig(scratch, format=suffix[1:], dpi=200, metadata=_METADATA[suffix])


def _pairs(axes: Sequence[Any]) -> tuple[tuple[str, str], ...]:
    """From "layers,width", ("layers", "width"), or a list of either."""
    texts = (item if isinstance(item, str) else ",".join(map(str, several(item))) for item in axes)
    names = [cost_name(name) for text in texts for name in text.split(",")]
    for name in names:
        choose("an axis", name, list(AXES))
    if len(names) % 2 or any(x == y for x, y in zip(names[::2], names[1::2], strict=False)):
        raise InputError("--axes takes two different costs, as in --axes layers,width")
    return tuple(zip(names[::2], names[1::2], strict=True))


@dataclass(frozen=True)
class _PanelGroup:
    """Panels that show the same series, above one legend."""

    labels: tuple[str, ...]
    panels: list[Panel]

    @property
    def narrow(self) -> bool:
        """Whether half of the page's width will do."""
        return len(self.panels) == 1 and max(map(len, self.labels)) + LEGEND_MARGIN <= LEGEND_LETTERS // 2

    def legend_columns(self, beside: int) -> int:
        letters = max(map(len, self.labels)) + LEGEND_MARGIN
        return max(1, min(len(self.labels), 6, LEGEND_LETTERS // beside // letters))

    def height(self, beside: int) -> float:
        lines = ceil(len(self.labels) / self.legend_columns(beside))
        tallest = max(panel.height for panel in self.panels)
        return tallest * ceil(len(self.panels) / 2) + LEGEND_LINE * (1 + lines)

    def draw(self, part: Any, beside: int) -> list[tuple[Any, Panel]]:
        """Gives each panel with its axes."""
        places = part.add_gridspec(ceil(len(self.panels) / 2), min(len(self.panels), 2))
        for number, panel in enumerate(self.panels):
            alone = number == len(self.panels) - 1 and number % 2 == 0
            handles = panel.draw(part.add_subplot(places[number // 2, slice(None) if alone else number % 2]))
        part.legend(handles, self.labels, loc="outside lower center", ncols=self.legend_columns(beside))
        return list(zip(part.axes, self.panels, strict=True))


def figure(panels: Sequence[Panel]) -> Any:
    from matplotlib.figure import Figure

    if left_out := max((panel.left_out for panel in panels), default=0):
        warnings.warn(f"the figure has no room for {left_out:,} of the series; plot a smaller grid", Notice, 2)
    if len(panels) > MOST_PANELS:
        cause = f"the figure has no room for the last {len(panels) - MOST_PANELS:,} of its {len(panels):,} panels"
        warnings.warn(f"{cause}; plot fewer sources or panels at a time", Notice, stacklevel=2)
    strips = _strips(panels[:MOST_PANELS])
    heights = [max(block.height(len(strip)) for block in strip) for strip in strips]
    page = Figure(figsize=(WIDTH, sum(heights) or 1), layout="constrained")
    if not strips:
        page.text(0.5, 0.5, "No row has anything to show here.", ha="center")
        return page
    places = page.add_gridspec(len(strips), 2, height_ratios=heights)
    drawn = []
    for level, strip in enumerate(strips):
        for side, block in enumerate(strip):
            drawn += block.draw(page.add_subfigure(places[level, side if len(strip) == 2 else slice(None)]), len(strip))
    page.draw_without_rendering()
    for axes, panel in drawn:
        if panel.finish is not None:
            panel.finish(axes, panel)
    return page


def _strips(panels: Sequence[Panel]) -> list[list[_PanelGroup]]:
    """From the top of the page down: one block, or two narrow ones."""
    alike: dict[tuple[str, ...], list[Panel]] = {}
    for panel in panels:
        alike.setdefault(panel.labels, []).append(panel)
    strips: list[list[_PanelGroup]] = []
    for block in (_PanelGroup(*item) for item in alike.items()):
        if block.narrow and strips and len(strips[-1]) == 1 and strips[-1][0].narrow:
            strips[-1].append(block)
        else:
            strips.append([block])
    return strips
