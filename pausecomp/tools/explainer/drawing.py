"""Places a circuit's gates within their levels, after Sugiyama: by the mean place of their neighbours."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

SWEEPS = 12
MOST_BENDS = 40_000  # beyond this, long wires are drawn straight through
BEND = 0.3  # the room that a passing wire takes, where a gate takes 1


@dataclass(frozen=True)
class Drawing:
    """Places run from 0 to `breadth`."""

    breadth: float
    places: list[float]  # for each node
    trunks: list[list[float]]  # for each node, the place of its wires in each later column that they pass


def draw(columns: Sequence[int], edges: Sequence[tuple[int, int]]) -> Drawing:
    """Edges lead to higher columns. Those from one node pass the columns between as a single wire."""
    reach = list(columns)
    for source, target in edges:
        reach[source] = max(reach[source], columns[target] - 1)
    routed = sum(reach) - sum(columns) <= MOST_BENDS
    column_of, stops = list(columns), [[node] for node in range(len(columns))]  # a node, and then its bends
    for node in range(len(columns)) if routed else ():
        for column in range(columns[node] + 1, reach[node] + 1):
            stops[node].append(len(column_of))
            column_of.append(column)
    links = {link for trunk in stops for link in pairwise(trunk)}
    links |= {(stops[source][: columns[target] - columns[source]][-1], target) for source, target in edges}
    sizes = [1.0] * len(columns) + [BEND] * (len(column_of) - len(columns))
    places, breadth = _arrange(column_of, sizes, links)
    places = [round(place, 2) for place in places]
    return Drawing(breadth, places[: len(columns)], [[places[bend] for bend in trunk[1:]] for trunk in stops])


def _arrange(column_of: list[int], sizes: list[float], links: set[tuple[int, int]]) -> tuple[list[float], float]:
    members, before, after = defaultdict(list), defaultdict(list), defaultdict(list)
    for node, column in enumerate(column_of):
        members[column].append(node)
    for source, target in sorted(links):
        before[target].append(source)
        after[source].append(target)
    breadth = max(sum(sizes[node] for node in nodes) for nodes in members.values())
    places = [0.0] * len(sizes)
    for nodes in members.values():
        for rank, node in enumerate(nodes):
            places[node] = (rank + 0.5) * breadth / len(nodes)
    for sweep in range(SWEEPS + 1):
        neighbours = after if sweep % 2 else before
        for column in sorted(members, reverse=neighbours is after):
            near = {node: neighbours[node] or [node] for node in members[column]}
            wanted = {node: sum(places[other] for other in others) / len(others) for node, others in near.items()}
            nodes = members[column] = sorted(members[column], key=wanted.__getitem__)
            # A column with room to spare spreads out a little, which keeps its wires apart.
            room = [sizes[node] for node in nodes]
            stretch = min(breadth / sum(room), max(1.0, breadth / 12))
            spread = _spread([wanted[node] for node in nodes], [size * stretch for size in room], breadth)
            for node, place in zip(nodes, spread, strict=True):
                places[node] = place
    return places, breadth


def _spread(wanted: list[float], sizes: list[float], breadth: float) -> list[float]:
    """The nearest places to those wanted at which nothing overlaps: neighbours that collide move as one."""
    packed = [end - size / 2 for end, size in zip(accumulate(sizes), sizes, strict=True)]
    groups: list[tuple[float, int]] = []  # how far each is shifted from the packed places, and its members
    for goal, start in zip(wanted, packed, strict=True):
        shift, count = goal - start, 1
        while groups and groups[-1][0] > shift:
            other, others = groups.pop()
            shift, count = (shift * count + other * others) / (count + others), count + others
        groups.append((shift, count))
    slack = breadth - sum(sizes)
    shifts = [min(max(shift, 0), slack) for shift, count in groups for _ in range(count)]
    return [start + shift for start, shift in zip(packed, shifts, strict=True)]
