"""Which part of a circuit's model is shown. Sizes count gates, inputs and wires together."""

from collections import deque
from dataclasses import dataclass
from shlex import quote

from pausecomp.models.layouts import Layout
from pausecomp.tools.explainer.run import CircuitRun

IN_A_TABLE, ON_A_PAGE = 3000, 12_000
MOST_LEVELS = 160
SHARE_WHEN_CUT = 5  # a part is chosen to be legible, not to be as large as possible


@dataclass(frozen=True)
class Cone:
    wires: dict[int, range]  # for each vertex, in order, those of its wires that are shown
    floor: int = 0  # no gate at this level or below it has its wires shown
    notes: tuple[str, ...] = ()  # none if it is the whole circuit


def choose(run: CircuitRun, signal: str | None, most: int) -> Cone:
    """All that a signal depends on, or if that is too much, the nearest part of it."""
    layout = run.model.layout
    if signal is not None:
        root, note = _vertex(run, signal), f"this is the cone of {signal}"
    elif layout.vertices + len(layout.wires) <= most and layout.levels.max(initial=0) <= MOST_LEVELS:
        return Cone({vertex: layout.wires_of(vertex) for vertex in range(layout.vertices)})
    else:
        deepest = run.signals + int(layout.levels[layout.outputs].argmax()) if len(layout.outputs) else 0
        tip, other = run.first or run.entry(deepest), run.entry(min(run.signals, len(run.vertices) - 1))
        root, remedy = tip.vertex, f"choose another as in --signal {quote(other.name)}"
        note = f"the circuit is large, so this is the cone of {tip.name}; {remedy}"
    floor = max(int(layout.levels[root]) - MOST_LEVELS, 0)
    wires, cut = _nearest(layout, root, floor, most)
    if not cut:
        return Cone(wires, floor, (note,))
    wires, _ = _nearest(layout, root, floor, most // SHARE_WHEN_CUT)
    more = "only the nearest part of the cone is shown; --signal with a gate at its edge goes on from there"
    return Cone(wires, floor, (note, more))


def _vertex(run: CircuitRun, name: str) -> int:
    """The page also names the gates that the lowering added, which `locate` does not know."""
    layout, labels = run.model.layout, [label for label, _ in run.model.layout.labels]
    if name in run.output_names and (layout.protocol.generated_tokens or name not in layout.signal_numbers):
        return int(layout.outputs[run.output_names.index(name)])
    if name in labels:
        return labels.index(name)
    run.model.locate(name)  # it says what is wrong with the name
    return int(layout.signals[layout.signal_numbers[name]]) >> 1


def _nearest(layout: Layout, root: int, floor: int, budget: int) -> tuple[dict[int, range], bool]:
    """The wires of `Cone`, and whether any were left out."""
    wires, waiting, size, cut = {root: range(0)}, deque([root]), 1, False
    while waiting:
        vertex = waiting.popleft()
        its = layout.wires_of(vertex)
        for count, wire in enumerate(its, start=1):
            if size >= budget or layout.levels[vertex] <= floor:
                cut = True
                break
            source = int(layout.wires[wire]) >> 1
            wires[vertex], size = its[:count], size + 1 + (source not in wires)
            if source not in wires:
                wires[source] = range(0)
                waiting.append(source)
    return dict(sorted(wires.items())), cut
