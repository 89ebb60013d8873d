"""The channels, and the two layers that every circuit shares. The circuit itself is in the position table."""

from pausecomp.core.arithmetic import Float
from pausecomp.core.weights import Form, Unit
from pausecomp.lowering.circuit.addresses import Addresses, sign
from pausecomp.lowering.circuit.design import LayerForms, cancelling
from pausecomp.lowering.circuit.precision import HALF
from pausecomp.lowering.circuit.wires.tuning import COPY, Tuning, copy_gain

FLAGS = ("is_arg", "gathers", "plain", "negated", "base", "high", "low", "one")
DYNAMIC = ("value", "pending", "got_value", "got_pending")  # stepwise sums need got_value before got_pending


def channels(addresses: Addresses) -> list[str]:
    return [*addresses.channels("own"), *addresses.channels("source"), *FLAGS, *DYNAMIC]


def copy_layer(addresses: Addresses, tuning: Tuning) -> LayerForms:
    """An Arg token takes weight × literal from its source, or 0 while that is pending. Others keep their state."""
    if isinstance(tuning.arithmetic, Float):
        steep, units = copy_gain(tuning.heaviest), []
        for polarity, side in (("plain", 1), ("negated", -1)):
            far_from_0 = {"got_value": side * steep, "got_pending": -steep}
            units.append(Unit({polarity: 1, **far_from_0}, -side * steep * HALF, {"value": 1}))
            units.append(Unit(far_from_0, -side * steep * HALF, {"value": -1}))
    else:
        m = tuning.heaviest
        units = [
            Unit({"plain": 1, "got_value": m, "got_pending": -m}, -m, {"value": 1}),
            Unit({"negated": 1, "got_value": -m, "got_pending": -m}, 0, {"value": 1}),
        ]
    units.append(Unit({"got_pending": 1}, 0, {"pending": 1}))
    return _layer(addresses, tuning, {"one": -1}, 1, units, {})


def gate_layer(addresses: Addresses, tuning: Tuning) -> LayerForms:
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
    return _layer(addresses, tuning, {"gathers": 1}, tuning.head_gain, units, {"pending": 1})


def _layer(addresses: Addresses, tuning: Tuning, flag: Form, gain: int, units: list[Unit], bias: Form) -> LayerForms:
    """Its head attends where `own` is this token's `source` and `is_arg` is `flag`."""
    match = addresses.match(tuning.arithmetic, "source") + sign(tuning.arithmetic, flag, "is_arg")
    head = match, {"got_value": {"value": gain}, "got_pending": {"pending": gain}}
    return LayerForms([head], cancelling(tuning.arithmetic, DYNAMIC) + units, bias)
