"""Rows as CSV, JSON, Markdown or LaTeX, each on one line. The last two show a choice of rounded columns."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pausecomp.basics.costs import cost_name
from pausecomp.basics.errors import InputError
from pausecomp.basics.files import PathLike
from pausecomp.basics.options import choose, flags, several
from pausecomp.experiments.sweeps.cells import COLUMNS, SCANNED, Row, value_of

MARK = "pausecomp sweep"
_FORMULA_STARTS = ("=", "+", "-", "@", "'", " ")  # and the apostrophe that guards against them, to be reversible
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*-'`"},  # these join with a neighbour, or with the \\ before them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Heading(NamedTuple):
    grid: str
    columns: Sequence[str]
    shown: Sequence[str]  # the columns for people


class TableFormat(NamedTuple):
    line: Callable[[Row, Heading], str]
    frame: Callable[[Sequence[str], Heading], list[str]]  # from the rows' lines to the file's
    whole: bool  # whether a row can be read back


def chosen(given: Any, what: str, known: Sequence[str]) -> list[str]:
    """Names of columns or costs, from a list or from text with commas. `extra_tokens` is always known."""
    names = [cost_name(name) for item in several(given) for name in str(item).split(",") if name.strip()]
    for name in names:
        choose(what, name, [*known, "extra_tokens"])
    return list(dict.fromkeys(names))


def shown_columns(rows: Sequence[Row], scan: bool) -> list[str]:
    """The columns for people: options that vary, and what applies to these kinds of source."""
    circuits, programs = (any(row["kind"] == kind for row in rows) for kind in ("circuit", "program"))

    def varies(option: str) -> bool:
        settings = {(row["kind"], row[option]) for row in rows if row[option]}
        return len(settings) > len({kind for kind, _ in settings})

    wanted = {
        "source": True,
        "n": programs,
        **{option: varies(option) for option in ("parameter", "cycles", "layout", "lut", "radix")},
        "optimize": any(row["optimize"] for row in rows),
        **{option: varies(option) for option in ("lowering", "rounding", "accumulate")},
        "source_size": True,
        "source_depth": True,
        "tokens": True,
        "pause_tokens": circuits,
        "generated_tokens": any(
            row["layout"] in ("chain", "recurrent", None) for row in rows if row["kind"] == "circuit"
        ),
        **dict.fromkeys(("layers", "width", "precision", "bits"), True),
        **dict.fromkeys(("bound_precision", "bound_bits"), scan and any(row["requested"] in SCANNED for row in rows)),
        **dict.fromkeys(("max_length", "failing_length"), programs),
        **dict.fromkeys(("accuracy", "verdict"), True),
    }
    return [name for name, shown in wanted.items() if shown]


def shown(row: Row, column: str) -> str:
    value = value_of(row, column)
    if value is None:
        return row["requested"] if column == "precision" else ""
    if column == "accuracy":  # only a perfect score may look like one
        return f"{value if value == 1 else min(value, 0.999):.3f}"
    return flags(value) if isinstance(value, dict) else f"{value:,}" if _is_number(column) else str(value)


def _is_number(column: str) -> bool:
    return COLUMNS.get(column) in (int, float) or column == "extra_tokens"


def _csv_line(row: Row, _: Heading) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(_csv_field, row.values()))
    return line.getvalue()


def _csv_field(value: object) -> object:
    if isinstance(value, dict):
        return f" {flags(value)}"  # a shell skips the blank, and a spreadsheet then sees no formula
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _json_frame(lines: Sequence[str], _: Heading) -> list[str]:
    return ["[", *(f"{line}," for line in lines[:-1]), *lines[-1:], "]"]


def _markdown_line(row: Row, heading: Heading) -> str:
    texts = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", shown(row, name)) for name in heading.shown)
    return f"| {' | '.join(texts)} |"


def _markdown_frame(lines: Sequence[str], heading: Heading) -> list[str]:
    header = " | ".join(heading.shown).replace("_", " ")
    rule = " | ".join("--:" if _is_number(name) else "---" for name in heading.shown)
    return [f"<!-- {MARK} {heading.grid} -->", "", f"| {header} |", f"| {rule} |", *lines]


def _latex_line(row: Row, heading: Heading) -> str:
    return " & ".join(shown(row, name).translate(str.maketrans(_LATEX)) for name in heading.shown) + r" \\"


def _latex_frame(lines: Sequence[str], heading: Heading) -> list[str]:
    sides = "".join("r" if _is_number(name) else "l" for name in heading.shown)
    header = " & ".join(heading.shown).replace("_", " ")
    comments = [f"% {MARK} {heading.grid}", r"% needs \usepackage{booktabs}"]
    top = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", rf"{header} \\", r"\midrule"]
    return [*comments, *top, *lines, r"\bottomrule", r"\end{tabular}"]


JSON = TableFormat(lambda row, _: json.dumps(row), _json_frame, whole=True)
_NOTATIONS = {
    ".csv": TableFormat(_csv_line, lambda lines, heading: [",".join(heading.columns), *lines], whole=True),
    ".json": JSON,
    ".md": TableFormat(_markdown_line, _markdown_frame, whole=False),
    ".tex": TableFormat(_latex_line, _latex_frame, whole=False),
}


def notation_of(path: PathLike) -> TableFormat:
    if notation := _NOTATIONS.get(Path(path).suffix.lower()):
        return notation
    raise InputError(f"{path}: this is no kind of table; use a name that ends in {', '.join(_NOTATIONS)}")
