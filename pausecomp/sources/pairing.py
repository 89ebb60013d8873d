"""Pairs the ports of a source with those of the other side: by name if the names agree, otherwise by order.

Where the order would contradict the names that do agree, the user has to say which counts.
A next state is named after whatever drives it, so it goes with its latch and not with its name.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Latch
from pausecomp.basics.errors import InputError
from pausecomp.basics.text import counted
from pausecomp.sources.ports import Bits


class Ported(Protocol):
    """A circuit or a circuit's model."""

    @property
    def input_names(self) -> tuple[str, ...]: ...

    @property
    def output_names(self) -> tuple[str, ...]: ...

    @property
    def latches(self) -> tuple[Latch, ...]: ...


@dataclass(frozen=True)
class _Bare:
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    latches: tuple[Latch, ...] = ()
    undefined: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Pairing:
    inputs: NDArray[np.intp]  # for each input of the other side, the source's
    outputs: NDArray[np.intp]  # for each output of the source, the other side's
    how: str
    remark: str  # to follow a verdict: what it covers, if a side has latches or was unrolled

    @property
    def keeps_order(self) -> bool:
        return all((np.diff(places) > 0).all() for places in (self.inputs, self.outputs))

    def aligned(self, other: Circuit) -> Circuit:
        """The other side's circuit with its ports in the source's order."""
        moved = np.arange(len(other.ops), dtype=np.int32)
        moved[: other.num_inputs] = self.inputs
        outputs = other.outputs[self.outputs]
        return replace(
            other,
            fanins=2 * moved[other.fanins >> 1] + (other.fanins & 1),
            names=tuple(other.names[vertex] for vertex in np.argsort(moved).tolist()),
            outputs=2 * moved[outputs >> 1] + (outputs & 1),
            output_names=tuple(other.output_names[output] for output in self.outputs),
            latches=(),
        )

    def over(self, cycles: int) -> "Pairing":
        """For both sides unrolled."""
        inputs, outputs = ((x + len(x) * np.arange(cycles)[:, None]).ravel() for x in (self.inputs, self.outputs))
        return replace(self, inputs=inputs, outputs=outputs)

    def for_other(self, rows: Bits) -> Bits:
        """Inputs of the source, as the other side takes them."""
        return rows[:, self.inputs]


def pair_ports(source: Ported, other: Ported, labels: tuple[str, str], pair_by: str | None = None) -> Pairing:
    latches = _shared_latches(source, other, labels)
    (our_inputs, our_states), (their_inputs, their_states) = (_split(x.input_names, latches) for x in (source, other))
    (our_outputs, _), (their_outputs, _) = (_split(x.output_names, latches) for x in (source, other))
    inputs, first = _places(their_inputs, our_inputs, "input", labels, pair_by)
    outputs, second = _places(our_outputs, their_outputs, "output", labels, pair_by)
    states, third = _places(our_states, their_states, "latch", labels, pair_by)
    how = first if first == second else f"inputs {first}, outputs {second}"
    if latches and not first == second == third:
        how = f"inputs {first}, outputs {second}, latches {third}"
    remark = _about_cores(source, other, states, labels) if latches else _about_time(source, other, labels)
    return Pairing(
        np.concatenate([inputs, len(inputs) + np.argsort(states)]),
        np.concatenate([outputs, len(outputs) + states]),
        how,
        remark + about_undefined(source, other),
    )


def pair_cycles(design: Circuit, model: Ported, labels: tuple[str, str], pair_by: str | None) -> Pairing:
    """The ports of one cycle. Each side keeps its state to itself."""
    inputs, outputs = (
        tuple(_split(names, len(design.latches))[0]) for names in (design.input_names, design.output_names)
    )
    ours, theirs = _Bare(inputs, outputs, undefined=design.undefined), _Bare(model.input_names, model.output_names)
    return pair_ports(ours, theirs, labels, pair_by)


def describe_output(side: Ported, output: int) -> str:
    """A next state is named after what drives it, which does not tell its latch."""
    name, from_end = side.output_names[output], output - len(side.output_names)
    return f"{name}, the next state of {side.input_names[from_end]}" if -from_end <= len(side.latches) else name


def _shared_latches(source: Ported, other: Ported, labels: tuple[str, str]) -> int:
    """How many of the last ports are to be paired as latches, once the sizes are seen to agree."""
    ours, theirs = (len(side.latches) for side in (source, other))
    sizes = [(len(side.input_names), len(side.output_names)) for side in (source, other)]
    remedy = "give two with the same ports" + ", or compare what they do over time with --cycles N" * bool(
        ours + theirs
    )
    if sizes[0] != sizes[1]:
        raise InputError(
            f"{labels[0]} has {sizes[0][0]} inputs and {sizes[0][1]} outputs, but {labels[1]} has {sizes[1][0]} and "
            f"{sizes[1][1]}; {remedy}"
        )
    if ours and theirs and ours != theirs:
        raise InputError(f"{labels[0]} has {counted(ours, 'bit')} of state, but {labels[1]} has {theirs:,}; {remedy}")
    if ours == theirs:
        return ours
    # A model file of version 1 does not list its latches, but its last ports are still theirs.
    count, plain = ours or theirs, other if ours else source
    same_states = sorted(source.input_names[-count:]) == sorted(other.input_names[-count:])
    return count if same_states and not isinstance(plain, Circuit) else 0


def _split(names: Sequence[str], latches: int) -> tuple[Sequence[str], Sequence[str]]:
    return names[: len(names) - latches], names[len(names) - latches :]


def _places(
    names: Sequence[str], among: Sequence[str], kind: str, labels: tuple[str, str], pair_by: str | None
) -> tuple[NDArray[np.intp], str]:
    """Where each name's partner is in the other list."""
    in_order = np.arange(len(names))
    if pair_by == "order":
        return in_order, "by order"
    by_name = _by_name(names, among)
    if sorted(names) == sorted(among):
        return by_name, "by name"
    both = f"{labels[0]} and {labels[1]}"
    if bus := _falling_bus(names, among) or _falling_bus(among, names):
        raise InputError(
            f"{both} can only be matched by order, in which {bus} runs from its highest bit, whereas Yosys and ABC "
            "write a bus from its lowest; keep the names in the file, as with write_aiger -symbols, or give "
            "--pair-by order"
        )
    crosswise = [place for place, name in enumerate(names) if among[by_name[place]] == name != among[place]]
    if not crosswise:
        return in_order, "by order"
    if pair_by == "name":
        return by_name, "by name where they have the same, and otherwise by order"
    raise InputError(
        f"{both} share only some names, and their order would pair the {kind} {names[crosswise[0]]} of one with "
        f"{among[crosswise[0]]} of the other; give --pair-by name to pair equal names first, or --pair-by order"
    )


def _by_name(names: Sequence[str], among: Sequence[str]) -> NDArray[np.intp]:
    """Equal names are partners, and the others pair off in order. So does a name that is repeated."""
    places = np.full(len(names), -1)
    free: dict[str, list[int]] = {}
    for place in reversed(range(len(among))):
        free.setdefault(among[place], []).append(place)
    for place, name in enumerate(names):
        if free.get(name):
            places[place] = free[name].pop()
    places[places < 0] = sorted(chain.from_iterable(free.values()))
    return places


def _falling_bus(names: Sequence[str], others: Sequence[str]) -> str | None:
    """A bus that ends in [1] and [0], if the other side's ports are only numbered."""
    if not all(re.fullmatch(r"[ilo][0-9]+(_[0-9]+)?", name) for name in others):
        return None
    return next((low[:-3] for high, low in pairwise(names) if low.endswith("[0]") and high == f"{low[:-3]}[1]"), None)


def _about_cores(source: Ported, other: Ported, states: NDArray[np.intp], labels: tuple[str, str]) -> str:
    remark = "; combinational cores were compared, with next states paired by their latch"
    ours, theirs = source.latches, other.latches
    if ours and theirs:
        for name, latch, place in zip(source.input_names[-len(ours) :], ours, states, strict=True):
            here, there = latch.initial or 0, theirs[place].initial or 0  # as --cycles starts them
            if here != there:
                starts = f"{name} starts at {here} in {labels[0]} but at {there} in {labels[1]}"
                return f"{remark}; their initial values differ: {starts}"
    return remark


def about_undefined(*sides: object) -> str:
    """To follow a verdict on Verilog."""
    places = list(dict.fromkeys(place for side in sides for place in getattr(side, "undefined", ())))
    others = f" and {counted(len(places) - 1, 'other place')}" * (len(places) > 1)
    return f"; this takes what is undefined at {places[0]}{others} as 0" if places else ""


def _about_time(source: Ported, other: Ported, labels: tuple[str, str]) -> str:
    for side, label in zip((source, other), labels, strict=True):
        if side.latches:
            return f"; the combinational core of {label} was compared, with next states paired like other outputs"
        if cycles := getattr(side, "cycles", None):
            return f"; this covers {counted(cycles, 'clock cycle')} from the initial values"
    return ""
