"""The channels, and the two layers that every circuit shares. The circuit itself is in the position table."""

from fractions import Fraction

from pausecomp.core.arithmetic import Float
from pausecomp.core.transformer import Head, Layer
from pausecomp.core.weights import Form, Unit, Weights
from pausecomp.lowering.circuit.precision import COPY, Tuning, address_scale, copy_gain

FLAGS = ("is_arg", "gathers", "plain", "negated", "base", "high", "low", "one")
DYNAMIC = ("value", "pending", "got_value", "got_pending")  # stepwise sums need got_value before got_pending
HALF = Fraction(1, 2)


def channels(address_bits: int) -> list[str]:
    addresses = [f"{part}[{bit}]" for part in ("own", "source") for bit in range(address_bits)]
    return [*addresses, *FLAGS, *DYNAMIC]


def copy_layer(weights: Weights, tuning: Tuning) -> Layer:
    """An Arg token takes weight × literal from its source, or 0 while that is pending. Others keep their state."""
    if isinstance(tuning.arithmetic, Float):
        steep, units = copy_gain(tuning.heaviest), []
        for polarity, sign in (("plain", 1), ("negated", -1)):
            far_from_0 = {"got_value": sign * steep, "got_pending": -steep}
            units.append(Unit({polarity: 1, **far_from_0}, -sign * steep * HALF, {"value": 1}))
            units.append(Unit(far_from_0, -sign * steep * HALF, {"value": -1}))
    else:
        m = tuning.heaviest
        units = [
            Unit({"plain": 1, "got_value": m, "got_pending": -m}, -m, {"value": 1}),
            Unit({"negated": 1, "got_value": -m, "got_pending": -m}, 0, {"value": 1}),
        ]
    units.append(Unit({"got_pending": 1}, 0, {"pending": 1}))
    return weights.layer([_head(weights, {"one": -1}, 1)], _cancel(tuning) + units)


def gate_layer(weights: Weights, tuning: Tuning) -> Layer:
    """A Type token compares the mean of its Args with its threshold, and is pending while any of them is."""
    gain, step = tuning.network_gain, tuning.step(COPY)
    units = [
        Unit({"base": 1}, 0, {"value": 1}),
        Unit({"high": 1, "got_value": -gain}, 0, {"value": 1}),
        Unit({"low": 1, "got_value": -gain}, 0, {"value": -1}),
        Unit({"got_pending": -gain}, step, {"pending": -1}),
    ]
    if step > 1:
        units.append(Unit({"got_pending": -gain}, step - 1, {"pending": 1}))
    return weights.layer([_head(weights, {"gathers": 1}, tuning.head_gain)], _cancel(tuning) + units, {"pending": 1})


def _head(weights: Weights, flag: Form, gain: int) -> Head:
    """Attends where `own` is this token's `source` and `is_arg` is `flag`.

    Each sign is followed at once by a constant −B. A match adds B − B; a mismatch saturates at −B, and stays there.
    """
    scale = address_scale(weights.arithmetic)
    owns = [name for name in weights.channels if name.startswith("own[")]
    pairs = [({own.replace("own", "source"): 1}, own) for own in owns] + [(flag, "is_arg")]
    queries: list[Form] = []
    keys: list[Form] = []
    for wanted, offered in pairs:
        queries += [{name: sign * scale for name, sign in wanted.items()}, {"one": scale}]
        keys += [{offered: 1}, {"one": -1}]
    return weights.head({"got_value": {"value": gain}, "got_pending": {"pending": gain}}, queries, keys)


def _cancel(tuning: Tuning) -> list[Unit]:
    """Units that clear the dynamic channels. They come first, so that no partial sum saturates."""
    signs = (1, -1) if isinstance(tuning.arithmetic, Float) else (1,)  # only rounding noise is ever negative
    return [Unit({name: sign}, 0, {name: -sign}) for name in DYNAMIC for sign in signs]
