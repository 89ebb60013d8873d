"""Which gates a number format can tell apart, and with what gain. docs/construction.md derives the conditions.

A gate of fan-in k whose true inputs weigh s in all reaches the network as u(s), about gain × s / k. The network
answers 0 up to T − 1 and 1 from T on, so the format is exact if some gain puts every gate's T between u(θ − 1) + 1
and u(θ), and lets a single pending input show.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import torch

from pausecomp.core.arithmetic import Arithmetic, Fixed, Float
from pausecomp.lowering.circuit.precision import attention_weight, obstacle


class GateKind(NamedTuple):
    """All that matters here about a threshold gate."""

    fanin: int
    threshold: int


COPY = GateKind(1, 1)  # what an Inp token is to the gate layer


@dataclass(frozen=True)
class Tuning:
    """The gain is applied in two factors, since the format may not hold it as one number."""

    arithmetic: Arithmetic
    heaviest: int  # M, the largest weight of a wire
    head_gain: int
    network_gain: int

    def step(self, gate: GateKind) -> Fraction:
        """T."""
        if isinstance(self.arithmetic, Fixed):
            return Fraction(self._seen(self.arithmetic, gate.fanin, gate.threshold - 1), self.arithmetic.one) + 1
        if gate.threshold == 1:
            return Fraction(3, 2)
        return Fraction(self.network_gain * (2 * gate.threshold - 1), 2 * gate.fanin) + Fraction(1, 2)

    def separates(self, gate: GateKind, noisy: bool) -> bool:
        """In floats, `noisy` says that some gate has θ > 1; without one, every value is exactly 0 or 1."""
        if isinstance(self.arithmetic, Float):
            return self._margins_hold(self.arithmetic, gate, noisy)
        one, before, at = (self._seen(self.arithmetic, gate.fanin, s) for s in (1, gate.threshold - 1, gate.threshold))
        return min(one, at - before) >= self.arithmetic.one

    def _seen(self, fixed: Fixed, fanin: int, total: int) -> int:
        """u(total), as the format holds it. The gains and wire weights are whole, so no product is rounded."""
        weight = attention_weight(fixed, fanin)
        attended = fixed.conclude(total * self.head_gain * weight, fanin * weight)
        return min(self.network_gain * attended, fixed.largest)

    def _margins_hold(self, floats: Float, gate: GateKind, noisy: bool) -> bool:
        gain, step = self.network_gain, float(self.step(gate))
        if max(2 * gate.fanin, 2 * step, 8 * self.heaviest) > floats.largest / 2 or gain > floats.largest:
            return False
        if not noisy:
            return True
        epsilon, sum_epsilon = torch.finfo(floats.dtype).eps, torch.finfo(floats.accumulator).eps
        wire_error = 10 * epsilon * copy_gain(self.heaviest)
        sum_error = gate.fanin * wire_error + gate.threshold * (gate.fanin * sum_epsilon + 4 * epsilon)
        value_error = 16 * epsilon * (step + self.heaviest)
        return gain * wire_error <= 0.4 and sum_error <= 0.2 and value_error <= 0.2


def copy_gain(heaviest: int) -> int:
    """How steep the copy layer's steps are in floats."""
    return 4 * _power_of_two(heaviest)


def tune(arithmetic: Arithmetic, gates: Collection[GateKind], heaviest: int) -> Tuning | None:
    """The least gain that is exact for all the gates."""
    noisy = _is_noisy(gates, heaviest)
    for tuning in _candidates(arithmetic, gates, heaviest):
        if all(tuning.separates(gate, noisy) for gate in gates):
            return tuning if obstacle(arithmetic) is None else None
    return None


def best_effort(arithmetic: Arithmetic, gates: Collection[GateKind], heaviest: int) -> tuple[Tuning, list[GateKind]]:
    """The gain that fails the fewest kinds of gate, and those that it fails."""
    noisy = _is_noisy(gates, heaviest)
    attempts = [
        (tuning, [gate for gate in gates if not tuning.separates(gate, noisy)])
        for tuning in _candidates(arithmetic, gates, heaviest)
    ]
    return min(reversed(attempts), key=lambda attempt: len(attempt[1]))


def _is_noisy(gates: Collection[GateKind], heaviest: int) -> bool:
    return heaviest > 1 or any(gate.threshold > 1 for gate in gates)


def _candidates(arithmetic: Arithmetic, gates: Collection[GateKind], heaviest: int) -> Iterator[Tuning]:
    if isinstance(arithmetic, Float):
        yield Tuning(arithmetic, heaviest, 1, _power_of_two(2 * max(gate.fanin for gate in gates)))
        return
    whole = max(1, arithmetic.largest // arithmetic.one)
    most_in_network, most_in_head = _power_of_two_within(whole), _power_of_two_within(whole // heaviest)
    # Exact attention rounds after the head's gain, which so adds resolution; stepwise it adds none.
    useful = arithmetic.one * (1 if arithmetic.stepwise else most_in_head)
    for exponent in range(min(useful, most_in_network * most_in_head).bit_length()):
        gain = 1 << exponent
        head_gain = max(1, gain // most_in_network) if arithmetic.stepwise else min(gain, most_in_head)
        yield Tuning(arithmetic, heaviest, head_gain, gain // head_gain)


def _power_of_two_within(at_most: int) -> int:
    return 1 << (max(1, at_most).bit_length() - 1)


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()
