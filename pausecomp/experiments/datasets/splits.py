"""Deals a data set's rows into named parts that share no input, and are alike in labels and lengths."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic.words import keys_of
from pausecomp.basics.errors import InputError
from pausecomp.experiments.datasets.pools import Batch

USUAL_NAMES = {2: ("train", "test"), 3: ("train", "validation", "test")}


def read_shares(given: Any) -> dict[str, Fraction]:
    """From `"80,10,10"`, `"train=4,test=1"`, a list or a dictionary. The shares are scaled to add up to 1."""
    if isinstance(given, Mapping):
        pairs = [(str(name), share) for name, share in given.items()]
    else:
        items = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
        pairs = [(name.strip(), share) for name, _, share in (str(item).rpartition("=") for item in items)]
    names = [name for name, _ in pairs] if any(name for name, _ in pairs) else USUAL_NAMES.get(len(pairs), ())
    try:
        shares = [Fraction(float(str(share).strip().removesuffix("%"))) for _, share in pairs]
    except (ValueError, OverflowError):
        shares = []
    if not shares or min(shares) <= 0 or not all(names) or len(set(names)) != len(shares):
        raise InputError(f"{given!r:.60} is not a split; write shares as in 80,20 or 80,10,10 or train=4,test=1")
    return {name: share / sum(shares) for name, share in zip(names, shares, strict=True)}


def deal(shares: dict[str, Fraction], inputs: Batch, strata: list[NDArray[Any]]) -> NDArray[np.str_]:
    """Each row's part. Inputs are sorted by the strata, the last first, and each part takes evenly spaced ones."""
    places: dict[bytes, int] = {}
    copy_of = np.array([places.setdefault(key, len(places)) for key in keys_of(inputs)])
    distinct = np.unique(copy_of, return_index=True)[1]
    order = np.lexsort([stratum[distinct] for stratum in strata])
    sizes = np.diff([round(total * len(order)) for total in np.cumsum([0, *shares.values()])])
    if not sizes.all():
        empty = list(shares)[sizes.argmin()]
        raise InputError(f"{len(order):,} inputs leave none for {empty}; take more samples, or give it a larger share")
    turns = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    parts = np.repeat(list(shares), sizes)
    parts[order] = parts[np.argsort(turns, kind="stable")]
    return parts[copy_of]
