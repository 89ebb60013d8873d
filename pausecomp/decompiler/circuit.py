"""The threshold circuit that a fixed-point pause-token transformer computes, from its weights and arithmetic alone."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import torch

from circuits import Circuit
from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic import Fixed
from pausecomp.decompiler.symbolic import SymbolicMachine
from pausecomp.engines.events.structure import analyse
from pausecomp.models.base import Location
from pausecomp.models.circuit import CircuitModel


@torch.no_grad()
def extract(model: CircuitModel, numbered: Iterable[int] = ()) -> Circuit:
    """Raises `Unsupported` for floats, and for weights that lack the structure of a circuit.

    Gates take the names of the source's signals. Those in `numbered` that have none are called `@` and their number.
    """
    model._require_untouched("decompile")
    transformer = model.transformer
    if not isinstance(transformer.arithmetic, Fixed):
        raise Unsupported(
            f"{model.name} is in {transformer.arithmetic.name}, whose rounding has no exact specification; "
            "compile it in fixed point"
        )
    transformer.validate()
    try:
        machine = SymbolicMachine(analyse(transformer), len(model.input_names))
        deque(machine.run(), maxlen=0)
        outputs = _outputs(model, machine)
    except Unsupported as error:
        raise Unsupported(f"no circuit can be extracted from {model.name}: {error}; use check to test it") from None
    return machine.graph.circuit(model.name, model.input_names, outputs, _names(model, machine, numbered))


def _outputs(model: CircuitModel, machine: SymbolicMachine) -> list[tuple[str, int]]:
    assert model.transformer.read_at is not None
    positions, structure = model.transformer.read_at.tolist(), machine.structure
    cases = [(position, state) for position in positions for state in machine.row(position)[0]]
    vectors = structure.vectors([position for position, _ in cases], [state for _, state in cases])
    flags = dict(zip(cases, model._flags(vectors.to(structure.device)).tolist(), strict=True))
    outputs = []
    for name, position in zip(model.output_names, positions, strict=True):
        values, pending = zip(*(flags[position, state] for state in machine.row(position)[0]), strict=True)
        if any(pending):
            raise Unsupported(f"its output {name} may still be pending after the last layer")
        outputs.append((name, machine.where(position, values)))
    return outputs


def _names(model: CircuitModel, machine: SymbolicMachine, numbered: Iterable[int]) -> dict[int, tuple[str, int]]:
    """For each node that a named signal's token ends up holding, the name and whether it is of the negation."""
    states, channel = machine.structure.states, model.transformer.channels.index("value")
    values: dict[int, int] = {}
    names: dict[int, tuple[str, int]] = {}
    for name, place in chain(model._named_tokens(), _numbered_tokens(model, numbered)):
        palette, masks = machine.row(place.token or 0)
        if len(palette) == 2:
            for state in set(palette) - values.keys():
                values[state] = int(states.vectors([state])[0, channel])
            literal = int(masks[0]) ^ (values[palette[1]] < values[palette[0]]) ^ (place.polarity < 0)
            names.setdefault(literal >> 1, (name, literal & 1))
    return names


def _numbered_tokens(model: CircuitModel, signals: Iterable[int]) -> Iterator[tuple[str, Location]]:
    layout = model._layout
    for signal in signals:
        if signal < len(layout.own) and layout.own[signal] and (place := model._place(int(layout.signals[signal]))):
            yield layout.signal_name(signal), place
