"""Which positions of a long word are shown, and which of them the page opens on."""

from dataclasses import dataclass

import numpy as np

from pausecomp.tools.explainer.lines import Row

MOST_POSITIONS = 100
MOST_TURNS, AROUND_A_TURN = 3, 20


@dataclass(frozen=True)
class Window:
    positions: list[int]
    key: int

    @property
    def parts(self) -> list[list[int]]:
        """The stretches without a gap."""
        gaps = np.flatnonzero(np.diff(self.positions) > 1) + 1
        return [part.tolist() for part in np.split(self.positions, gaps)]


def window_of(rows: list[Row], length: int, disagreement: int | None, *, rejected: bool) -> Window:
    """The positions around a disagreement. Without one, they are the last, and those at which lines last change.

    A rejected word opens where it breaks. That is taken to be where the latest line that changes just once does so,
    as `matched` does at the third position of ())(((.
    """
    if disagreement is not None:
        return Window(list(around(disagreement, MOST_POSITIONS, length)), disagreement)
    values = (row.expected if row.actual is None else row.actual for row in reversed(rows) if row.signal.boolean)
    changes = [np.flatnonzero(line[1:] != line[:-1]) + 1 for line in values if line is not None]
    breaks = [int(at[0]) for at in changes if len(at) == 1 and rejected]
    turns = dict.fromkeys([*breaks, *(int(at[-1]) for at in changes if len(at))])
    shown: set[int] = set()
    for turn in [turn for turn in turns if turn < length - MOST_POSITIONS + MOST_TURNS * AROUND_A_TURN][:MOST_TURNS]:
        shown.update(around(turn, AROUND_A_TURN, length))
    rest = [position for position in around(length, MOST_POSITIONS, length) if position not in shown]
    return Window(sorted([*shown, *rest[len(shown) - MOST_POSITIONS :]]), breaks[0] if breaks else length - 1)


def around(position: int, count: int, length: int) -> range:
    start = max(min(position - count // 2, length - count), 0)
    return range(start, min(start + count, length))
