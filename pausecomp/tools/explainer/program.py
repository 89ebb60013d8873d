"""One run of a program's model, line by line and position by position."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from logic import Program, Word, read_word, spell
from logic.words import show_alphabet
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import current, size_limits
from pausecomp.basics.options import Options
from pausecomp.compiler import build
from pausecomp.models.base import Model
from pausecomp.models.program import ProgramModel
from pausecomp.tools.explainer.explanation import Explanation, Summary, aligned
from pausecomp.tools.explainer.lines import Row, cells, compare, is_constant
from pausecomp.tools.explainer.program_page import program_page
from pausecomp.tools.explainer.window import Window, window_of

TERMINAL_WIDTH = 120
# Keeping every line takes a pair of channels for each node and a block for each level, so only small programs get it.
MOST_KEPT_NODES, MOST_KEPT_WEIGHTS = 500, 50_000_000


def explain_program(
    source: Program | None, model: ProgramModel | None, word: Word, signal: str | None, options: Options, may_keep: bool
) -> Explanation:
    notes = []
    if model is None:
        assert source is not None
        kept = _with_every_line(source, word, options) if may_keep else None
        notes = ["compiled with --keep-all, so that every line can be read"] if kept else []
        model = cast(ProgramModel, kept or build(source, options))
    if source is not None:
        _check_alone(source, model)
    tokens = model.tokenize([word])
    symbols = [model.transformer.tokens[token] for token in tokens[0].tolist()]
    model.check_length(len(symbols) - 1, options.allow_inexact)
    # A bare formula has just one line, which would explain nothing.
    subformulas = source is None or len(source.lines) == 1 or options.keep_all or signal not in (None, *source.named)
    rows = compare(model, source, tokens, subformulas)
    failures = [(int(row.wrong.argmax()), row.layer, number) for number, row in enumerate(rows) if row.wrong.any()]
    mark, disagreement = None, None
    if failures:
        position, _, number = min(failures)
        first = rows[number]
        mark = first.signal.name, position
        actual, expected = (cells(first, part, [position])[0] for part in (first.actual, first.expected))
        disagreement = f"{first.signal.name} at position {position:,} (layer {first.layer}) is {actual}, not {expected}"

    outputs = [row for name in model.output_names for row in rows if row.signal.name == name]
    verdicts = [_verdict([row.actual for row in outputs]), _verdict([row.expected for row in outputs])]
    rows = rows if signal is None else _cone(model, rows, signal)
    window = window_of(rows, len(symbols), mark and mark[1], rejected=verdicts[0] == "reject")
    written = spell([model.alphabet.index(symbol) for symbol in symbols[1:]], model.alphabet)
    notes = [*notes, *_notes(rows, window, len(symbols), is_constant(model))]
    exact = model.max_length is None or len(symbols) - 1 <= model.max_length
    summary = Summary(model, written, verdicts[0] or "", verdicts[1], disagreement, notes, exact)
    return Explanation(
        {row.signal.name: row.actual for row in rows},
        None if source is None else {row.signal.name: row.expected for row in rows},
        disagreement,
        summary.around(_table(rows, symbols, window.positions, mark)),
        partial(program_page, model, word, rows, symbols, window, mark, summary),
    )


def _with_every_line(program: Program, word: Word, options: Options) -> Model | None:
    """A plain model folds most counts away, so `keep_all` is the default where it cannot change an answer.

    With `allow_inexact` it could, and then the point is to see why the very model that `run` uses goes wrong.
    """
    if options.allow_inexact or len(program.nodes) > MOST_KEPT_NODES:
        return None
    length = len(read_word(word, program.alphabet))
    try:
        with size_limits(numbers=min(current().numbers, MOST_KEPT_WEIGHTS)):
            model = build(program, replace(options, keep_all=True))
    except InputError:
        return None  # the plain model may still fit, and otherwise its refusal is the one to show
    longest = model.info()["max_length"]
    return model if longest is None or length <= longest else None


def _check_alone(source: Program, model: ProgramModel) -> None:
    if len(model.output_names) != 1 or set(model.alphabet) != set(source.alphabet):
        raise InputError(
            f"the model of {model.name} has {len(model.output_names)} outputs over the alphabet "
            f"{show_alphabet(model.alphabet)}, which does not fit {source.name}; give the model's own source"
        )


def _verdict(outputs: list[Any]) -> str | None:
    if any(values is None for values in outputs):
        return None
    return " ".join("accept" if values[-1] else "reject" for values in outputs)


def _cone(model: ProgramModel, rows: list[Row], name: str) -> list[Row]:
    import networkx as nx

    if name not in model.output_names or name in model.signals:
        name = model._signal(name).name
    graph = model.graph()
    kept = {name, *(nx.ancestors(graph, name) if name in graph else ())}
    return [row for row in rows if row.signal.name in kept]


def _notes(rows: list[Row], window: Window, positions: int, constant: bool) -> list[str]:
    notes = []
    if len(window.positions) < positions:
        parts = " and ".join(f"{part[0]:,} to {part[-1]:,}" for part in window.parts)
        why = "; the earlier ones are where a line changes for the last time" * (len(window.parts) > 1)
        notes.append(f"positions {parts} of {positions - 1:,} are shown{why}")
    if any(row.actual is None for row in rows):
        remedy = (
            "--keep-all keeps all but counts with min, max or ?:" if constant else "compile with --keep-all to see it"
        )
        notes.append(f"a line with . for its actual value was folded into others; {remedy}")
    if constant and any(row.actual is not None and not row.signal.boolean for row in rows):
        notes.append(
            "in constant precision a count's channel holds what each position adds, and the count is their sum"
        )
    return notes


def _table(rows: list[Row], symbols: list[str], window: list[int], mark: tuple[str, int] | None) -> list[str]:
    """Wrong values have a * before them, and the first has >>. The positions are wrapped in blocks."""
    table = [["position", "", *map(str, window)], ["symbol", "", *(symbols[position] for position in window)]]
    for row in rows:
        name, actual = row.signal.name, cells(row, row.actual, window)
        flags = [">>" if mark == (name, position) else "*" * int(row.wrong[position]) for position in window]
        actual = [flag + cell for flag, cell in zip(flags, actual, strict=True)]
        if row.expected is None:
            table.append([name, "", *actual])
        else:
            table += [[name, "expected", *cells(row, row.expected, window)], ["", "actual", *actual]]
    for column in reversed(range(1, len(window))):
        if window[column] > window[column - 1] + 1:
            table = [[*row[: column + 2], "...", *row[column + 2 :]] for row in table]
    widths = [2 + max(map(len, column)) for column in zip(*table, strict=True)]
    step = max((TERMINAL_WIDTH - widths[0] - widths[1]) // max(widths[2:]), 10)
    lines: list[str] = []
    for start in range(2, len(widths), step):
        lines += ["", *aligned([[*row[:2], *row[start : start + step]] for row in table], 2)]
    return lines[1:]
