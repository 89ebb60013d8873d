"""Which part of a circuit's model is shown."""

from collections import deque
from dataclasses import dataclass

from pausecomp.models.layouts import Layout

MOST_TOKENS = 3000
MOST_LEVELS = 160
TOKENS_WHEN_CUT = 600  # a part is chosen to be legible, not to be as large as possible


@dataclass(frozen=True)
class Cone:
    wires: dict[int, range]  # for each vertex, in order, those of its wires that are shown
    floor: int  # no gate at this level or below it has its wires shown
    cut: bool  # whether something that the last vertex depends on was left out


def is_small(layout: Layout) -> bool:
    return layout.length <= MOST_TOKENS and int(layout.levels.max()) <= MOST_LEVELS


def whole(layout: Layout) -> Cone:
    return Cone({vertex: layout.wires_of(vertex) for vertex in range(layout.vertices)}, 0, False)


def cone_of(layout: Layout, root: int) -> Cone:
    """All that a vertex depends on, or if that is too much, the nearest part of it."""
    cone = _nearest(layout, root, MOST_TOKENS)
    return _nearest(layout, root, TOKENS_WHEN_CUT) if cone.cut else cone


def _nearest(layout: Layout, root: int, budget: int) -> Cone:
    floor = max(int(layout.levels[root]) - MOST_LEVELS, 0)
    wires, waiting, tokens, cut = {root: range(0)}, deque([root]), 1, False
    while waiting:
        vertex = waiting.popleft()
        its = layout.wires_of(vertex)
        for count, wire in enumerate(its, start=1):
            if tokens >= budget or layout.levels[vertex] <= floor:
                cut = True
                break
            source = int(layout.wires[wire]) >> 1
            wires[vertex], tokens = its[:count], tokens + 1 + (source not in wires)
            if source not in wires:
                wires[source] = range(0)
                waiting.append(source)
    return Cone(dict(sorted(wires.items())), floor, cut)
