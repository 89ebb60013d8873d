"""Sequences of arbitrary bits that make a decoding model look up every entry of every table.

A few inputs reach few entries, and some entries no input reaches. But a step depends only on the tokens that it reads,
so any of its entries can be asked for by writing those tokens, whatever the model would have generated.
"""

import numpy as np
from numpy.typing import NDArray

from pausecomp.models.layouts import Layout


def covering(layout: Layout, most: int) -> tuple[NDArray[np.uint8], float]:
    """At `most` so many sequences, (sequences, positions), and the share of the entries that they look up.

    Each table in turn writes an entry that it still lacks into its sources. A later one may overwrite that, but the
    last always succeeds, and the conflicts thin out as tables finish.
    """
    tables = [sorted(set(sources)) for vertex in range(layout.vertices) if (sources := layout.sources_of(vertex))]
    sizes, rng = np.array([len(sources) for sources in tables], dtype=np.int64), np.random.default_rng(0)
    bits = np.arange(sizes.max(initial=0))
    exists, positions = bits < sizes[:, None], np.zeros((len(tables), len(bits)), dtype=np.int64)
    positions[exists] = layout.position(np.array([source for sources in tables for source in sources], dtype=np.int64))
    lacking = np.arange(1 << len(bits)) < 1 << sizes[:, None]
    sequences: list[NDArray[np.uint8]] = []
    entries = lacking.sum()
    while lacking.any() and len(sequences) < most:
        sequence, turn = rng.integers(0, 2, layout.length, dtype=np.uint8), np.argsort(lacking.sum(1), kind="stable")
        turn = turn[lacking[turn].any(1)]  # those that lack most write last
        wanted = (lacking[turn] * (1 + rng.random(lacking[turn].shape))).argmax(1)
        sequence[positions[turn][exists[turn]]] = (wanted[:, None] >> bits & 1)[exists[turn]]
        lacking[np.arange(len(tables)), ((sequence[positions] & exists) << bits).sum(1)] = False
        sequences.append(sequence)
    return np.array(sequences, dtype=np.uint8).reshape(-1, layout.length), float(1 - lacking.sum() / max(entries, 1))
