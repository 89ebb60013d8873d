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
    transformer, structure, readings = model.transformer, machine.structure, model.layout.readings(model.transformer)
    positions, count = readings.positions.tolist(), len(model.output_names)
    cases = [(position, state) for position in positions for state in machine.row(position)[0]]
    vectors = structure.vectors([position for position, _ in cases], [state for _, state in cases])
    logits = dict(zip(cases, transformer.logits(vectors.to(structure.device)).tolist(), strict=True))

    def holds(test: int) -> list[bool]:
        rows = ([*logits[positions[test], s], transformer.arithmetic.one // 2] for s in machine.row(positions[test])[0])
        return [row[readings.rows[test]] > row[readings.against[test]] for row in rows]

    for name, test in zip(model.output_names, range(count, len(positions)), strict=False):
        if any(holds(test)):
            raise Unsupported(f"its output {name} may still be pending after the last layer")
    return [(name, machine.where(positions[test], holds(test))) for test, name in enumerate(model.output_names)]


def _names(model: CircuitModel, machine: SymbolicMachine, numbered: Iterable[int]) -> dict[int, tuple[str, int]]:
    """For each node that a named signal's token ends up holding, the name and whether it is of the negation."""
    states, channel = machine.structure.states, model.transformer.channels.index("value")
    values: dict[int, int] = {}
    names: dict[int, tuple[str, int]] = {}
    for name, place in _named_places(model, numbered):
        palette, masks = machine.row(place.token or 0)
        if len(palette) == 2:
            for state in set(palette) - values.keys():
                values[state] = int(states.vectors([state])[0, channel])
            literal = int(masks[0]) ^ (values[palette[1]] < values[palette[0]]) ^ (place.polarity < 0)
            names.setdefault(literal >> 1, (name, literal & 1))
    return names


def _named_places(model: CircuitModel, numbered: Iterable[int]) -> Iterator[tuple[str, Location]]:
    layout = model.layout
    for signal in chain((signal for signal, name in enumerate(layout.names) if name), numbered):
        is_root = signal < len(layout.roots) and layout.roots[signal]
        if is_root and (place := layout.place(int(layout.signals[signal]), model.transformer.depth)):
            yield layout.signal_name(signal), place
