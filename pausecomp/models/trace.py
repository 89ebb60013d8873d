"""Recorded activations and attention patterns, and the selectors that choose them."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp import engines
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import choose
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit, Probe
from pausecomp.engines.attention import attention_weights
from pausecomp.engines.probes import STAGES

Selector = int | Iterable[int] | None
Names = str | Iterable[str] | None
FEWER = "select fewer layers, tokens or channels"


@dataclass(frozen=True)
class Selection:
    """Layers and tokens by number, negative ones from the end, and channels by name. None is all of them."""

    layers: Selector
    tokens: Selector
    channels: Names
    stage: str

    def resolve(self, transformer: Transformer, length: int | None) -> tuple[list[int], Tensor | None, list[int]]:
        choose("the stage", self.stage, STAGES)
        first = int(self.stage == "attention")
        layers = _numbers("layer", self.layers, transformer.depth + 1)
        if layers is not None and min(layers, default=1) < first:
            raise InputError("layer 0 is the embedding, which has no attention stage")
        tokens = _numbers("token", self.tokens, length)
        names = transformer.channels if self.channels is None else self.channels
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        return (
            list(range(first, transformer.depth + 1)) if layers is None else layers,
            None if tokens is None else torch.tensor(tokens, dtype=torch.int64),
            [_index("channel", name, transformer.channels) for name in names],
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """`values` is (inputs, layers, tokens, channels). `trace[layer, token, channel]` has one value for each input.

    `attention[layer]` is a sparse tensor (inputs, heads, query, key) of the weights that are not 0.
    """

    layers: tuple[int, ...]
    tokens: tuple[int, ...] = field(repr=False)
    channels: tuple[str, ...]
    values: NDArray[np.float64] = field(repr=False)
    attention: dict[int, Tensor] = field(repr=False)

    def __getitem__(self, key: tuple[int | slice | None, int | slice | None, str | slice | None]) -> Any:
        """`:` or None keeps an axis whole, and a negative number counts from the end of what was recorded."""
        result: Any = self.values
        axes = (("layer", self.layers), ("token", self.tokens), ("channel", self.channels))
        if not isinstance(key, tuple) or len(key) != 3 or any(isinstance(k, slice) and k != slice(None) for k in key):
            raise InputError("index a trace as trace[layer, token, channel], with : for a whole axis")
        for axis, item, (what, known) in reversed(list(zip((1, 2, 3), key, axes, strict=True))):
            if item is not None and not isinstance(item, slice):
                from_end = isinstance(item, int | np.integer) and -len(known) <= item < 0
                result = result.take(item if from_end else _index(what, item, known), axis)
        return result


def record(
    transformer: Transformer, tokens: Tensor, selection: Selection, attention: bool, edits: Sequence[Edit], engine: str
) -> Trace:
    length = transformer.length(tokens.shape[1])
    layers, positions, columns = selection.resolve(transformer, length)
    chosen = range(length) if positions is None else positions.tolist()
    shape = (len(tokens), len(layers), len(chosen), len(columns))
    check_limit("numbers", 8 * shape[0] * shape[1] * shape[2] * shape[3], "this trace, at 8 a value,", FEWER)
    narrow = operator.methodcaller("to", transformer.arithmetic.dtype)  # only the result takes 8 bytes a value
    probes = [Probe(layer, positions, narrow, selection.stage, columns) for layer in layers]
    recorded = engines.run(transformer, tokens, probes, edits, engine)
    values = transformer.arithmetic.decode(torch.stack(recorded, 1)).numpy() if recorded else np.zeros(shape)
    patterns = {}
    if attention:
        rows = torch.tensor(chosen, dtype=torch.int64).unique()
        patterns = attention_weights(transformer, tokens, [layer for layer in layers if layer], rows, edits, engine)
    return Trace(tuple(layers), tuple(chosen), tuple(transformer.channels[c] for c in columns), values, patterns)


def exactly(arithmetic: Arithmetic, value: Any) -> Tensor:
    """A user's number as the arithmetic holds it. Fixed point refuses one that it would have to change."""
    try:
        held = arithmetic.encode(float(value))
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{value!r} is not a number of {arithmetic.name}") from None
    if isinstance(arithmetic, Fixed) and float(arithmetic.decode(held)) != value:
        raise InputError(
            f"{arithmetic.name} cannot hold {value}; the nearest value is {float(arithmetic.decode(held))}"
        )
    return held


def _numbers(what: str, given: Selector, count: int | None) -> list[int] | None:
    if given is None:
        return None
    try:
        numbers = [operator.index(number) for number in (given if isinstance(given, Iterable) else [given])]
    except TypeError:
        raise InputError(f"choose {what}s by number, not by {given!r}; locate() finds those of a signal") from None
    for number in numbers:
        if not (number >= 0 if count is None else -count <= number < count):
            raise InputError(f"there is no {what} {number}; they count from 0{f' to {count - 1}' if count else ''}")
    return [number % count for number in numbers] if count else numbers


def _index(what: str, item: Any, known: Sequence[Any]) -> int:
    if item not in known:
        shown = ", ".join(map(str, known[:60])) + (", ..." if len(known) > 60 else "")
        raise InputError(f"there is no {what} {item!r} here; choose from {shown}")
    return known.index(item)
