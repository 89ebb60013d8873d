"""The result of `explain`, and its two forms: a table, and one page that needs no network."""

import json
import zlib
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape
from importlib.resources import files as package_files
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics import files
from pausecomp.basics.errors import LimitError
from pausecomp.basics.options import Options
from pausecomp.basics.text import counted, printable
from pausecomp.models.base import Model
from pausecomp.models.clocked import Clocked

SHOWN = 200  # characters of an input or an output
MOST_ACTIVATIONS = 32_000_000  # a browser holds them all
SHARED = ("page", "names", "viewport", "grid")
SCRIPTS = {
    "circuit": (*SHARED, "nodes", "picture", "panel", "stream", "waveform", "circuit"),
    "program": (*SHARED, "program"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """One run. It prints as a table, and shows as the page in a notebook. It is false if there is a disagreement.

    `actual` and `expected` map a circuit's signals to bits, a recurrent model's to their bits in each cycle, and a
    program's lines to their values from BOS on.
    An actual value is None where it is still pending, or where the model has no place for it.
    """

    actual: dict[str, Any]
    expected: dict[str, Any] | None  # None without a source
    disagreement: str | None  # the first place at which the two differ
    _lines: Sequence[str]
    _page: Callable[[], dict[str, Any]]  # it records every layer, which the table has no need of

    def __bool__(self) -> bool:
        return self.disagreement is None

    def __repr__(self) -> str:
        return "\n".join(self._lines)

    def html(self) -> str:
        """The page."""
        data = self._page()
        script = "\n".join(_resource(f"{name}.js") for name in SCRIPTS[data["kind"]])
        # With every < written as an escape, no name can close the script element or open a comment in it.
        payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
        return Template(_resource("page.html")).substitute(
            title=escape(printable(data["name"])), style=_resource("page.css"), script=script, data=payload
        )

    def save(self, path: files.PathLike) -> None:
        """Write the page."""
        files.write_bytes(path, self.html().encode())

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles, names and keys apart from the notebook's."""
        style = "width:100%;height:900px;border:0;resize:vertical"
        page = escape(self.html())
        return f'<iframe title="pausecomp" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True)
class Summary:
    """What both the table and the page say about a run."""

    model: Model
    input: str
    actual: str
    expected: str | None
    disagreement: str | None
    notes: Sequence[str]
    exact: bool  # whether the compiler promised that for this input

    def noting(self, notes: Sequence[str]) -> "Summary":
        return replace(self, notes=[*self.notes, *notes])

    @property
    def warnings(self) -> list[str]:
        """Why the model may not compute its source. A page outlives the notice that said so."""
        model, precision = self.model, self.model.transformer.arithmetic.name
        edited = ["This run is patched or forced."] if model._edits else []
        if model.altered:
            return ["These weights are not the compiled ones, so the model is not known to be exact.", *edited]
        if not self.exact:
            return [f"This model is not exact in {precision}: it may give wrong answers.", *edited]
        return edited

    @property
    def sizes(self) -> str:
        transformer = self.model.transformer
        tokens = f"{transformer.table_length:,} tokens, " if transformer.table_length else ""
        if isinstance(self.model, Clocked):
            tokens = f"{self.model.info()['tokens_a_cycle']:,} tokens a cycle, "
        layers = counted(transformer.depth, "layer")
        sizes = f"{tokens}{layers} of width {transformer.width:,} in {transformer.arithmetic.name}"
        layout = self.model.info().get("layout")
        return sizes if layout in (None, Options().circuit_layout) else f"{sizes}, in the layout {layout}"

    @property
    def verdict(self) -> str | None:
        if self.disagreement:
            return f"first disagreement: {self.disagreement}"
        return None if self.expected is None else "the model agrees with the source"

    @property
    def results(self) -> list[tuple[str, str]]:
        pairs = [("input", self.input), ("expected", self.expected), ("actual", self.actual)]
        return [(label, _shortened(text)) for label, text in pairs if text is not None]

    def around(self, table: Sequence[str]) -> list[str]:
        results = [f"{label:10}{text}" for label, text in self.results]
        closing = [*results, *([self.verdict] if self.verdict else []), *(f"note: {note}" for note in self.notes)]
        return [printable(line).rstrip() for line in (f"{self.model.name}: {self.sizes}", *table, *closing)]

    def for_page(self) -> dict[str, Any]:
        return {
            "kind": self.model.kind,
            "name": self.model.name,
            "sizes": self.sizes,
            "warnings": self.warnings,
            "results": self.results,
            "verdict": self.verdict,
            "agrees": self.disagreement is None,
            "notes": list(self.notes),
        }


def aligned(rows: Sequence[Sequence[object]], left: int) -> list[str]:
    """The first `left` columns are set to the left, and the others to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pad = [str.ljust if column < left else str.rjust for column in range(len(widths))]
    return ["  ".join(how(cell, width) for how, cell, width in zip(pad, row, widths, strict=True)) for row in cells]


def check_size(activations: int) -> None:
    if activations > MOST_ACTIVATIONS:
        problem = f"this page would hold {activations:,} activations, and {MOST_ACTIVATIONS:,} is the most"
        raise LimitError(f"{problem}; narrow it with --signal NAME")


def packed(frames: NDArray[np.floating]) -> dict[str, Any]:
    """(frames, tokens, channels) for `unpack` in page.js. Little changes along the frames, so they go last."""
    values = np.nan_to_num(frames.T).clip(-1e30, 1e30).round(4).astype("<f4") + 0
    return {"shape": values.shape, "deflated": b64encode(zlib.compress(values.tobytes())).decode()}


def _resource(name: str) -> str:
    return (package_files("pausecomp.tools.explainer") / "assets" / name).read_text(encoding="utf-8")


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN else f"{text[:SHOWN]}... ({len(text):,} characters)"
