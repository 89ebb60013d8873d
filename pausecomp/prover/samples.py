"""Inputs to try: all of them, or seeded ones of every density."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.bool_]
"""(batch, inputs)"""

_BITS = 1 << 24  # in one batch


def every_input(width: int, batch: int) -> Iterator[Rows]:
    for start in range(0, 1 << width, batch):
        numbers = np.arange(start, min(start + batch, 1 << width), dtype="<u8")
        yield np.unpackbits(numbers[:, None].view(np.uint8), axis=1, count=width, bitorder="little").view(bool)


def random_inputs(width: int, batch: int) -> Iterator[Rows]:
    """Without end. Half are uniform; the rest run from all zeros to all ones, which wide gates need."""
    random = np.random.default_rng(0)
    batch = max(4, min(batch, _BITS // max(width, 1)))
    density = np.full((batch, 1), 0.5, dtype=np.float32)
    while True:
        density[::2, 0] = np.sin(random.random(len(density[::2])) * np.pi / 2) ** 2
        density[:2, 0] = 0, 1
        yield random.random((batch, width), dtype=np.float32) < density
