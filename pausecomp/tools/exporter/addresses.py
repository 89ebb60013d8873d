"""`prev` without a head that is tied to an offset, which no stock class has.

An export's position table is finite, so it can hold each position's address, and for each offset the address that lies
so far back, or that of BOS, whose value is 0 as the offset head's is. The program is compiled again with these as
Booleans that every stage carries on. An ordinary head then matches the two.
"""

from collections.abc import Sequence

import numpy as np
import torch

from logic import Program
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options
from pausecomp.core.transformer import Head
from pausecomp.lowering.program import lower
from pausecomp.models.program import ProgramModel

GAIN = 1024  # a wrong address scores this much less even under the bound's ADDRESS_ERROR, so its weight is exactly 0


def with_addresses(model: ProgramModel, programs: Sequence[Program], options: Options, length: int) -> ProgramModel:
    """The model of the same programs, with the channels that `by_address` needs on words of up to `length`."""
    transformer = model.transformer
    layers = [[head.offset for head in layer.each_head()] for layer in transformer.each_layer()]
    offsets = sorted({offset for heads in layers for offset in heads if offset})
    if not offsets:
        return model
    check_limit("numbers", (length + 1) ** 2, f"{model.name}: a mask of {length + 1:,} positions", "lower --max-length")
    period = 1 if transformer.positions is None else len(transformer.positions)
    positions = np.arange(length + 1 + -(length + 1) % period)
    carried = {
        _channel(offset, bit): np.maximum(positions - offset, 0) >> bit & 1 == 1
        for offset in (0, *offsets)
        for bit in range(max(length, 1).bit_length())
    }
    # A stock model's heads share the width evenly, and each Boolean adds a pair of channels.
    missing = -(transformer.width // 2 + len(carried)) % max(map(len, layers))
    return lower(programs, options, carried | {f"unused {number}": positions < 0 for number in range(missing)})


def by_address(model: ProgramModel, head: Head) -> Head:
    """An ordinary causal head that does the same."""
    if head.offset is None:
        return head
    channels = model.transformer.channels
    bits = [bit for bit in range(64) if _channel(head.offset, bit) in channels]
    if not bits:
        raise Unsupported(
            f"{model.name} uses prev, which needs channels that a compiled model lacks; export its source"
        )
    reading = torch.eye(len(channels), dtype=torch.float64)
    wanted, own = (reading[[channels.index(_channel(offset, bit)) for bit in bits]] for offset in (head.offset, 0))
    return Head(GAIN * wanted, own, head.value)


def _channel(offset: int, bit: int) -> str:
    return f"bit {bit} of position{f' - {offset}' if offset else ''}"
