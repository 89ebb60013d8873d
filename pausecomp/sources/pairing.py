"""Pairs the ports of a source with those of the other side: by name if the names agree, otherwise by order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit
from pausecomp.basics.errors import InputError
from pausecomp.sources.ports import Bits


class Ported(Protocol):
    """A circuit or a circuit's model."""

    @property
    def input_names(self) -> tuple[str, ...]: ...

    @property
    def output_names(self) -> tuple[str, ...]: ...


@dataclass(frozen=True, eq=False)
class Pairing:
    inputs: NDArray[np.intp]  # for each input of the other side, the source's
    outputs: NDArray[np.intp]  # for each output of the source, the other side's
    how: str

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
        )

    def for_other(self, rows: Bits) -> Bits:
        """Inputs of the source, as the other side takes them."""
        return rows[:, self.inputs]


def pair_ports(source: Ported, other: Ported, labels: tuple[str, str]) -> Pairing:
    sizes = [(len(side.input_names), len(side.output_names)) for side in (source, other)]
    if sizes[0] != sizes[1]:
        raise InputError(
            f"{labels[0]} has {sizes[0][0]} inputs and {sizes[0][1]} outputs, but {labels[1]} has {sizes[1][0]} and "
            f"{sizes[1][1]}; give two with the same ports"
        )
    inputs, first = _places(other.input_names, source.input_names)
    outputs, second = _places(source.output_names, other.output_names)
    return Pairing(inputs, outputs, first if first == second else f"inputs {first}, outputs {second}")


def _places(names: Sequence[str], among: Sequence[str]) -> tuple[NDArray[np.intp], str]:
    """Where each name is in the other list. A name that is repeated pairs off in order."""
    places = np.arange(len(names))
    if sorted(names) != sorted(among):
        return places, "by order"
    places[sorted(range(len(names)), key=names.__getitem__)] = sorted(range(len(among)), key=among.__getitem__)
    return places, "by name"
