"""What a program's page draws: the lines, and the channels in each frame.

Frame 0 is the embedding. Frame 2k − 1 is block k after its attention, and 2k after its network.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic import Word
from pausecomp.models.program import ProgramModel
from pausecomp.models.signals import Signal, Site
from pausecomp.tools.explainer.explanation import Summary, check_size, packed
from pausecomp.tools.explainer.lines import Row, cells, is_constant
from pausecomp.tools.explainer.window import Window

SHARED = " | "  # a channel that is used again is called after all its lines, with this between them
MEANS = "the mean so far of one side of a comparison less the other, rounded down. Only its sign is used."


def program_page(
    model: ProgramModel,
    word: Word,
    rows: list[Row],
    symbols: list[str],
    shown_part: Window,
    mark: tuple[str, int] | None,
    summary: Summary,
) -> dict[str, Any]:
    names, depth, window = model.transformer.channels, model.transformer.depth, shown_part.positions
    check_size((2 * depth + 1) * len(window) * len(names))
    outputs, attended = (model.trace([word], tokens=window, stage=stage).values[0] for stage in ("output", "attention"))
    frames = np.empty((len(outputs) + len(attended), *outputs.shape[1:]))
    frames[::2], frames[1::2] = outputs, attended
    shown = _without_twins(model, frames)

    def entry(row: Row) -> dict[str, Any]:
        return {
            "name": row.signal.name,
            "definition": row.definition,
            "boolean": row.signal.boolean,
            "reading": _reading(row.signal, is_constant(model)),
            "layer": row.layer,
            "sites": [[_frame(site), shown.index(site.channel)] for site in row.signal.sites if site.channel in shown],
            "actual": cells(row, row.actual, window),
            "expected": None if row.expected is None else cells(row, row.expected, window),
            "wrong": row.wrong[window].tolist(),
            "first": window.index(mark[1]) if mark and mark[0] == row.signal.name else None,
        }

    return {
        **summary.for_page(),
        "stepsBy": "Block",
        "steps": [(f"Block {layer} of {depth}", _caption(rows, layer)) for layer in range(depth + 1)],
        "keyColumn": window.index(shown_part.key),
        "positions": window,
        "symbols": [symbols[position] for position in window],
        "rows": [entry(row) for row in rows],
        "channels": [names[channel] for channel in shown],
        "tenants": [_tenants(model, frames[..., channel], channel) for channel in shown],
        "terms": [("mean0, …", MEANS)] * is_constant(model),
        "mirrored": len(shown) < len(names),
        "activations": packed(frames[..., shown]),
    }


def _frame(site: Site) -> int:
    return 2 * site.layer - (site.stage == "attention")


def _without_twins(model: ProgramModel, frames: NDArray[np.float64]) -> list[int]:
    """The channels, but for those that only hold the negation of the one before."""
    names, holding = model.transformer.channels, {site.channel for s in model.signals.values() for site in s.sites}

    def is_twin(channel: int) -> bool:
        if is_constant(model):
            return channel % 2 == 1 and names[channel].startswith("not ") and channel not in holding
        opposite = np.allclose(frames[..., channel - 1], -frames[..., channel], atol=1e-3)
        return opposite and names[channel] == f"-{names[channel - 1]}"

    return [channel for channel in range(len(names)) if not is_twin(channel)]


def _tenants(model: ProgramModel, values: NDArray[np.float64], channel: int) -> list[Sequence[Any]]:
    """For each frame of a channel's values: its label, the lines that it holds, and whether they are new.

    A line stays for as long as its signs do, except for a count that is a ratio, which is used at once.
    """
    name, signs = model.transformer.channels[channel], np.sign(values.round(3))
    arrivals = defaultdict(list)  # equal lines, and a line and its negation, share a channel
    for signal in model.signals.values():
        for site in (site for site in signal.sites if site.channel == channel):
            arrivals[_frame(site)].append(signal)
    reused = SHARED in name or bool(arrivals)
    tenants: list[Sequence[Any]] = []
    for frame, now in enumerate(signs):
        if signals := arrivals.get(frame):
            named = min(signals, key=lambda signal: signal.polarity < 0)
            tenants.append((f"{'not ' * (named.polarity < 0)}{named.name}", [one.name for one in signals], True))
        elif not reused or (not frame and now.any()):
            tenants.append((name.split(SHARED)[0], [], False))
        elif frame and (now == signs[frame - 1]).all() and _lasts(model, tenants[-1][1]):
            tenants.append((*tenants[-1][:2], False))
        else:
            tenants.append(("(scratch)" if now.any() else "(free)", [], False))
    return tenants


def _lasts(model: ProgramModel, lines: list[str]) -> bool:
    return is_constant(model) or all(model.signals[line].boolean for line in lines)


def _caption(rows: list[Row], layer: int) -> str:
    names = ", ".join(row.signal.name for row in rows if row.layer == layer)
    return f"{'it' if layer else 'the embedding'} gives {names or 'no line'}"


def _reading(signal: Signal, constant: bool) -> str:
    """How a line is read from its channel, whose name follows."""
    if constant:
        return "1 or 0 in" if signal.boolean else "the sum, from BOS on, of what each position adds in"
    if signal.boolean:
        return "the opposite sign of" if signal.polarity < 0 else "the sign of"
    return "the ratio to “unit” of"
