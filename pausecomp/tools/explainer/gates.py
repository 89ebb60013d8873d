"""Gives what a gate does a name, over the signals that it reads as they are named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from circuits.rewrite import irredundant_cubes
from pausecomp.models.layouts.behaviour import TruthTable, Vote


@dataclass(frozen=True)
class Drawn:
    label: str  # AND, NOR, ≥3, XOR, LUT, ...; 0 or 1 if the gate ignores its wires
    negated: Sequence[bool]  # for each wire
    weights: Sequence[int]
    cubes: Sequence[str] = ()  # of a LUT
    dual: str = ""  # the label of the gate that the weights compute, if that has every wire negated


def drawn(gate: Vote | TruthTable, flips: Sequence[bool], flipped: bool, preferred: str) -> Drawn:
    """`flips` and `flipped` say of the sources and of the gate whether the model holds the negation of the name."""
    if isinstance(gate, Vote):
        negated = tuple(ours != flip for ours, flip in zip(gate.negated, flips, strict=True))
        vote = replace(gate, negated=negated, inverted=gate.inverted != flipped)
        form = _threshold(vote, preferred)
        if len(flips) == 1 or tuple(form.negated) == negated:
            return form
        return replace(form, dual=_label(vote.threshold, sum(vote.weights), vote.inverted))
    rows = np.arange(len(gate))
    truth, ones = gate[rows ^ sum(flip << k for k, flip in enumerate(flips))] != flipped, (1,) * len(flips)
    if threshold := _as_threshold(truth, ones):
        return _threshold(threshold, preferred)
    if (truth == (np.bitwise_count(rows) + truth[0]) % 2).all():
        return Drawn("XNOR" if truth[0] else "XOR", [False] * len(flips), ones)
    return Drawn("LUT", [False] * len(flips), ones, irredundant_cubes(truth))


def answer(gate: Vote | TruthTable, held: Sequence[int]) -> bool:
    """What a gate gives on what is held for its sources."""
    if isinstance(gate, Vote):
        inputs = zip(gate.weights, gate.negated, held, strict=True)
        return (sum(weight for weight, negated, bit in inputs if bit != negated) >= gate.threshold) != gate.inverted
    return bool(gate[sum(bit << k for k, bit in enumerate(held))])


def formula(cubes: Sequence[str], names: Sequence[str]) -> str:
    literals = (
        [("~" if sign == "0" else "") + name for sign, name in zip(cube, names, strict=True) if sign != "-"]
        for cube in cubes
    )
    return " | ".join(map(" & ".join, literals))


def _as_threshold(truth: TruthTable, ones: tuple[int, ...]) -> Vote | None:
    """A table is one if it counts its inputs, each taken in the sense in which it makes more rows true."""
    rows = np.arange(len(truth))
    negated = tuple(bool(2 * truth[rows >> k & 1 == 1].sum() < truth.sum()) for k in range(len(ones)))
    counts = np.bitwise_count(rows ^ sum(flag << k for k, flag in enumerate(negated)))
    if truth.all() or not truth.any():
        return Vote(ones, negated, len(ones) + 1, bool(truth[0]))
    least = int(counts[truth].min())
    return Vote(ones, negated, least, False) if (truth == (counts >= least)).all() else None


def _threshold(gate: Vote, preferred: str) -> Drawn:
    """De Morgan gives every gate two forms. This is the `preferred` one, or that with fewer negations."""
    total = sum(gate.weights)
    if gate.threshold > total:
        return Drawn(str(int(gate.inverted)), gate.negated, gate.weights)
    dual = _label(total - gate.threshold + 1, total, not gate.inverted)
    forms = [
        Drawn(_label(gate.threshold, total, gate.inverted), gate.negated, gate.weights),
        Drawn(dual, [not flag for flag in gate.negated], gate.weights),
    ]
    return min(forms, key=lambda form: (form.label != preferred, sum(form.negated), form.label[0] in "N<"))


def _label(threshold: int, total: int, inverted: bool) -> str:
    if total == 1:
        return "NOT" if inverted else "BUF"
    if threshold in (1, total):
        return "N" * inverted + ("OR" if threshold == 1 else "AND")
    return f"{'<' if inverted else '≥'}{threshold}"
