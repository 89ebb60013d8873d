"""The value of each line of a program at each position: read from the model, and evaluated from the source."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from logic import EOS, Line, Node, Program, evaluate_nodes, format_program, syntax
from pausecomp.basics.limits import check_limit
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.engines import Probe
from pausecomp.lowering.program import naming
from pausecomp.lowering.program.translate import translate
from pausecomp.models.program import ProgramModel
from pausecomp.models.signals import Signal

# A next symbol's logit is 0 if it is allowed. Otherwise it is −64 or less, or in constant precision −1.
FORBIDDEN, FORBIDDEN_IF_CONSTANT = -16, -0.5


@dataclass(frozen=True)
class Row:
    """Values are (length + 1,), from BOS on."""

    signal: Signal
    definition: str
    layer: int | None  # after which the actual values are read; None if the line was folded away
    actual: NDArray[Any] | None
    expected: NDArray[Any] | None
    wrong: NDArray[np.bool_]


def compare(model: ProgramModel, source: Program | None, tokens: Tensor, subformulas: bool) -> list[Row]:
    """A row for each line. The model's answers, that is its outputs and its next symbols, come from the readout."""
    answers = [*model.output_names, *(f"next {symbol}" for symbol in (*model.alphabet, EOS) if model.language_model)]
    nodes = {} if source is None else _nodes(model, source, subformulas)
    names = list(nodes or dict.fromkeys([*model.signals, *answers]))
    check_limit("numbers", 32 * len(names) * tokens.shape[1], "explaining this word", "use a shorter one")
    signals = [_signal(model, name, nodes.get(name)) for name in names]
    placed = [signal for signal in signals if signal.sites and signal.name not in answers]
    transformer = model.transformer
    probes = [
        Probe(signal.sites[0].layer, None, partial(_read, transformer.arithmetic, signal), signal.sites[0].stage)
        for signal in placed
    ]
    readout = Probe(transformer.depth, read=lambda x: transformer.arithmetic.decode(transformer.logits(x)))
    *recorded, logits = (part[0].numpy() for part in model.record(tokens, [*probes, readout], "sparse"))
    found = {signal.name: (signal.sites[0].layer, part[:, 0]) for signal, part in zip(placed, recorded, strict=True)}
    for signal in placed if is_constant(model) else ():
        layer, added = found[signal.name]
        found[signal.name] = layer, added if signal.boolean else added.cumsum()
    forbidden = FORBIDDEN_IF_CONSTANT if is_constant(model) else FORBIDDEN
    for row, name in enumerate(answers):
        found[name] = transformer.depth, logits[:, row] > (0 if row < len(model.output_names) else forbidden)

    codes = tokens[:, 1:].numpy()
    codes = codes - (codes > tokens[0, 0].item())
    expected = dict(zip(nodes, evaluate_nodes(list(nodes.values()), model.alphabet, codes), strict=True))
    definitions, rows = {} if source is None else _definitions(source), []
    for signal in signals:
        ready, actual = found.get(signal.name, (None, None))
        wanted = expected[signal.name][0] if expected else None
        wrong = np.zeros(tokens.shape[1], dtype=bool)
        if actual is not None and wanted is not None:
            wrong = (
                actual != wanted
                if signal.boolean or is_constant(model)
                else _too_far(transformer.arithmetic, actual, wanted)
            )
        rows.append(Row(signal, definitions.get(signal.name, ""), ready, actual, wanted, wrong))
    return rows


def cells(row: Row, values: NDArray[Any] | None, positions: Any) -> list[str]:
    """Some of a row's values, as text."""
    if values is None:
        return ["."] * len(positions)
    chosen = values[list(positions)].tolist()
    if row.signal.boolean:
        return ["T" if value else "F" for value in chosen]
    return [
        str(value) if isinstance(value, int) else f"{round(value, 1) + 0:.1f}".removesuffix(".0") for value in chosen
    ]


def is_constant(model: ProgramModel) -> bool:
    """In constant precision, a count's channel holds what each position adds to it."""
    return model.compiled is not None and model.compiled.constant


def _signal(model: ProgramModel, name: str, node: Node | None) -> Signal:
    """A model of another program may lack a line of the source, or have one of that name and the other type."""
    signal = model.signals.get(name, Signal(name, True))
    return signal if node is None or node.is_formula == signal.boolean else Signal(name, node.is_formula)


def _nodes(model: ProgramModel, source: Program, subformulas: bool) -> dict[str, Node]:
    """The source's lines under the names that the model has for them."""
    rules = [replace(rule, name=f"next {rule.name}") for rule in source.next]
    lines = list(source.lines)
    if subformulas and len(model.signals) > len(lines) + len(rules):
        lines += naming.subformulas(translate([source], keep_all=True).programs[0], lines + rules)
        order = {node: number for number, node in enumerate(source.nodes)}
        lines.sort(key=lambda line: order[line.node])
    nodes = {line.name: line.node for line in (*lines, Line(model.output_names[0], source.accept), *rules)}
    unruled = [f"next {symbol}" for symbol in (*source.alphabet, EOS) if rules and f"next {symbol}" not in nodes]
    return nodes | dict.fromkeys(unruled, syntax.FALSE)


def _definitions(source: Program) -> dict[str, str]:
    parts = (line.partition(" := ") for line in format_program(source).splitlines())
    return {name.replace('"', "") if name.startswith("next ") else name: text for name, _, text in parts if text}


def _read(arithmetic: Arithmetic, signal: Signal, x: Tensor) -> Tensor:
    site = signal.sites[0]
    held, scale = (arithmetic.decode(x[..., channel, None]) for channel in (site.channel, site.scale))
    return signal.polarity * held > 0 if signal.boolean else held / scale


def _too_far(arithmetic: Arithmetic, actual: NDArray[np.float64], expected: NDArray[Any]) -> NDArray[np.bool_]:
    """A count is a ratio of two rounded numbers, so a large one may be off by more than ½ in a model that is exact."""
    wanted = expected.astype(np.float64)
    if isinstance(arithmetic, Fixed):
        relative = 2 * np.arange(1, len(actual) + 1) / arithmetic.one
    else:
        relative = np.full(len(actual), 8 * torch.finfo(arithmetic.dtype).eps)
    return ~(np.abs(actual - wanted) < 0.5 + np.abs(wanted) * relative)
