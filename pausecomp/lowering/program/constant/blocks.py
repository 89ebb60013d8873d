"""Turns a constant-precision layout into the tensors of a `Transformer`, which has no LayerNorm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pausecomp.basics.progress import progress_bar
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Layer, Transformer
from pausecomp.core.weights import Form, Unit, Weights
from pausecomp.lowering.program.blocks import assemble, named
from pausecomp.lowering.program.constant.layout import Block, ConstantLayout
from pausecomp.lowering.program.layout import Reads, combine
from pausecomp.lowering.program.translate import Translation

_Unit = tuple[Reads, int, Reads]  # what a hidden unit reads, its bias, and what it writes


def build(translation: Translation, layout: ConstantLayout, fixed: Fixed, channels: Sequence[str]) -> Transformer:
    weights, layers = Weights(fixed, channels), []
    with progress_bar("writing weights", "block", len(layout.blocks)) as advance:
        for block in layout.blocks:
            layers.append(_layer(weights, block, 2 * layout.pairs))
            advance(1)
    return assemble(weights, translation, layout.embedded, 0, layers, layout.outputs + layout.allowed)


def size(layout: ConstantLayout) -> int:
    """About how many weights there will be."""
    width, rows = 2 * layout.pairs + layout.means, 0
    for block in layout.blocks:
        rows += width * len({sign.offset for sign in block.signs if sign.attended})
        rows += 6 * len(block.signs) + 4 * (len(block.sums) + len(block.cleared))
    return width * rows


def _layer(weights: Weights, block: Block, first_mean: int) -> Layer:
    values: dict[int | None, dict[str, Form]] = defaultdict(dict)
    units: list[_Unit] = []
    mean = first_mean
    for sign in block.signs:
        if sign.attended:
            values[sign.offset][weights.channels[mean]] = named(weights, sign.reads)
            units += _is_negative({mean: 1}, sign.bias, sign.below, deep=sign.offset is None)
            units += _adding({mean: 1}, mean, -1)
            mean += 1
        else:
            units += _is_negative(sign.reads, sign.bias, sign.below, deep=sign.bias < -1)
    for channel, reads in block.sums.items():
        units += _adding(reads, channel, 1)
    units += [({2 * pair + half: 1}, 0, {2 * pair + half: -1}) for pair in block.cleared for half in (0, 1)]
    return weights.layer(
        [weights.head(rows, offset=offset) for offset, rows in values.items()],
        [Unit(named(weights, reads), bias, named(weights, writes)) for reads, bias, writes in _merged(units)],
        named(weights, {sign.below ^ 1: 1 for sign in block.signs}),
    )


def _is_negative(reads: Reads, bias: int, below: int, deep: bool) -> Iterator[_Unit]:
    """[z < 0] = ReLU(−z) − ReLU(−z − 1). The second unit is needed only if z is `deep`: it can be less than −1."""
    opposite = combine([(-1, reads)])
    yield opposite, -bias, {below: 1, below ^ 1: -1}
    if deep:
        yield opposite, -bias - 1, {below: -1, below ^ 1: 1}


def _adding(reads: Reads, channel: int, factor: int) -> list[_Unit]:
    """z = ReLU(z) − ReLU(−z)."""
    return [(combine([(sign, reads)]), 0, {channel: sign * factor}) for sign in (1, -1)]


def _merged(units: list[_Unit]) -> list[_Unit]:
    """Units that compute the same are one."""
    writes: dict[tuple[tuple[tuple[int, int], ...], int], list[tuple[int, Reads]]] = defaultdict(list)
    for reads, bias, written in units:
        writes[tuple(reads.items()), bias].append((1, written))
    return [(dict(reads), bias, combine(parts)) for (reads, bias), parts in writes.items()]
