"""The circuit that a fixed-point model computes, from its weights and arithmetic alone: the gates of its trace."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, Cover, Op
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.limits import check_limit
from pausecomp.core.arithmetic import Fixed
from pausecomp.engines import replay
from pausecomp.engines.replay.gates import AtLeast, Function, all_rows, cofactors, rows_with
from pausecomp.engines.snapshot import snapshot
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.recurrent import RecurrentModel

Ints = NDArray[np.integer]


class _Form(NamedTuple):
    """How a function, or its negation, is written as a gate of a `Circuit`."""

    op: int
    param: int = 0
    negates_fanins: bool = False


def extract(model: CircuitModel, numbered: Iterable[int] = ()) -> Circuit:
    """Raises `Unsupported` for floats, and for weights that lack the structure of a circuit.

    Gates take the names of the source's signals. Those in `numbered` that have none are called `@` and their number.
    """
    model.require_untouched("decompile")
    transformer, layout = model.transformer, model.layout
    if not isinstance(transformer.arithmetic, Fixed):
        raise Unsupported(
            f"{model.name} is in {transformer.arithmetic.name}, whose rounding has no exact specification; "
            "compile it in fixed point"
        )
    readings, signals = model.protocol.readings, _placed_signals(model, numbered)
    vertices = layout.signals[signals] >> 1
    layers, positions = layout.last_layer(vertices, transformer.depth), layout.position(vertices)
    number = {name: index for index, name in enumerate(transformer.channels)}
    channels = np.array([number[layout.channel(vertex)] for vertex in vertices.tolist()], dtype=np.int64)
    needs = np.append(layers, np.full_like(readings.rows, transformer.depth)), np.append(positions, readings.positions)
    tokens = model.protocol.prompt.astype(np.int32)
    tokens[model.protocol.slots] = replay.FREE
    try:
        tracer = replay.tracer(transformer, snapshot(transformer))
        with tracer.lock:
            history = tracer.history(tracer.planner(), tokens, 2, (), needs)
            outputs, pending = np.split(history.read(readings), [len(model.output_names)])
            if pending.any():
                name = model.output_names[np.flatnonzero(pending)[0]]
                raise Unsupported(f"its output {name} may still be pending after the last layer")
            held = history.bits(layers, positions, channels)
            names = [layout.signal_name(signal) for signal in signals.tolist()]
            return _circuit(model, history, outputs, names, held ^ (layout.signals[signals] & 1))
    except Unsupported as error:
        raise Unsupported(f"no circuit can be extracted from {model.name}: {error}; use check to test it") from None


def extract_design(model: RecurrentModel) -> Circuit:
    """The core, with latches that start as the prompt has them. They and the clock keep the source's names."""
    model.require_untouched("decompile")
    try:
        core = model.core()
    except Unsupported as error:
        raise Unsupported(f"no circuit can be extracted from {model.name}: {error}; use check to test it") from None
    starts = model.protocol.prompt[core.protocol.slots[len(model.input_names) :]].tolist()
    latches = (replace(latch, initial=start) for latch, start in zip(core.latches, starts, strict=True))
    return replace(extract(core), latches=tuple(latches), clocked=True)


def _placed_signals(model: CircuitModel, numbered: Iterable[int]) -> Ints:
    """The signals with a name or in `numbered` that the model has a place for, the named ones first."""
    layout, others = model.layout, np.fromiter(numbered, dtype=np.int64)
    named = np.flatnonzero(np.fromiter(map(bool, layout.names), dtype=bool, count=len(layout.names)))
    signals = np.append(named, others[others < len(layout.names)])
    signals = signals[layout.roots[signals] & (layout.signals[signals] >= 2 * layout.inputs)]
    return signals[layout.layer(layout.signals[signals] >> 1) <= model.transformer.depth]


def _circuit(model: CircuitModel, history: replay.History, outputs: Ints, names: list[str], named: Ints) -> Circuit:
    """What the outputs depend on. A node with a name is built as the literal that has the name."""
    kept, first_gate = history.cone(outputs), 1 + history.inputs
    kept[1:first_gate] = True
    nodes, first = np.unique(named >> 1, return_index=True)
    first = first[(nodes >= first_gate) & kept[nodes]]
    negated, labels = np.zeros(len(kept), dtype=np.int32), np.full(len(kept), "", dtype=object)
    negated[named[first] >> 1], labels[named[first] >> 1] = named[first] & 1, np.array(names, dtype=object)[first]
    order = np.flatnonzero(kept)
    ports = 1 + model.protocol.slots.argsort().argsort()  # the trace numbers its inputs by their places in the prompt
    labels[ports], order[int(kept[0]) : first_gate - 1 + int(kept[0])] = model.input_names, ports
    if kept[0]:  # false is a gate here, so it follows the inputs
        order[:first_gate] = np.roll(order[:first_gate], -1)
    image = np.zeros(len(kept), dtype=np.int32)
    image[order] = 2 * np.arange(len(order))
    image ^= negated
    gates, leaves = order[order >= first_gate], order[order < first_gate]
    function_of, offsets, arguments = history.gates_at(gates)
    check_limit("gates", max(len(order), len(arguments)), model.name)
    fanins, sizes = image[arguments >> 1] ^ (arguments & 1), np.diff(offsets)

    functions, covers = history.planner.functions.items, dict[Cover, int]()
    all_negated = np.diff(np.append(0, np.cumsum(fanins & 1))[offsets]) == sizes
    cases, case_of = np.unique(4 * function_of + 2 * negated[gates] + all_negated, return_inverse=True)
    forms = [_form(functions[case >> 2], bool(case & 2), bool(case & 1), covers) for case in cases.tolist()]
    ops, params, flips = np.array(forms, dtype=np.int64).reshape(-1, 3)[case_of].T
    weights = np.ones(len(fanins), dtype=np.int64)
    for gate in np.flatnonzero(ops == Op.THRESHOLD).tolist():
        weights[offsets[gate] : offsets[gate + 1]] = functions[function_of[gate]][0]
    return Circuit(
        name=model.name,
        ops=np.append(np.where(leaves, Op.INPUT, Op.FALSE), ops).astype(np.uint8),
        offsets=np.append(np.zeros_like(leaves), offsets),
        fanins=fanins ^ flips.astype(np.int32).repeat(sizes),
        weights=weights,
        params=np.append(np.zeros_like(leaves), params),
        covers=tuple(covers),
        names=tuple(labels[order]),
        outputs=image[outputs >> 1] ^ (outputs & 1),
        output_names=model.output_names,
        ascending=model.ascending,
    )


def _form(function: Function, negated: bool, all_negated: bool, covers: dict[Cover, int]) -> _Form:
    """`all_negated` says that the gate reads only negations, so that an OR is better written as a NAND."""
    if isinstance(function, AtLeast):
        if function.is_or:
            return _Form(((Op.OR, Op.NOR), (Op.NAND, Op.AND))[all_negated][negated], 0, all_negated)
        threshold = sum(function.weights) - function.threshold + 1 if negated else function.threshold
        return _Form(Op.THRESHOLD, threshold, negated)
    arity, truth = function.arity, function.truth ^ all_rows(function.arity) * negated
    odd = sum((row.bit_count() & 1) << row for row in range(1 << arity))
    if truth in (odd, odd ^ all_rows(arity)):
        return _Form(Op.XOR if truth == odd else Op.XNOR)
    return _Form(Op.COVER, covers.setdefault(Cover(tuple(_cubes(truth, truth, arity, arity)[0])), len(covers)))


def _cubes(least: int, most: int, left: int, arity: int) -> tuple[list[str], int]:
    """Minato's irredundant cover between two truth tables, over the first `left` arguments; and the cover's table.

    The lowering has its own, since a proof must not rest on that one.
    """
    if not least or most == all_rows(arity):
        return (["-" * left], most) if least else ([], 0)
    (least_0, least_1), (most_0, most_1) = cofactors(least, left - 1, arity), cofactors(most, left - 1, arity)
    with_0, table_0 = _cubes(least_0 & ~most_1, most_0, left - 1, arity)
    with_1, table_1 = _cubes(least_1 & ~most_0, most_1, left - 1, arity)
    without, table = _cubes(least_0 & ~table_0 | least_1 & ~table_1, most_0 & most_1, left - 1, arity)
    cubes = [cube + end for part, end in ((with_0, "0"), (with_1, "1"), (without, "-")) for cube in part]
    ones = rows_with(left - 1, arity)
    return cubes, table | table_0 & ~ones | table_1 & ones
