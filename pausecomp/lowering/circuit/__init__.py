"""Circuit to pause-token transformer, after London and Kanade. See docs/construction.md.

The passes: rewrite as threshold gates, give each vertex a polarity, tune the gain for the format, write the weights.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from circuits import Circuit
from circuits.rewrite import to_thresholds
from circuits.rewrite.expander import Fits
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import Options
from pausecomp.core import arithmetic
from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Transformer
from pausecomp.core.weights import Weights
from pausecomp.lowering.circuit import layers, precision
from pausecomp.lowering.circuit.positions import position_table
from pausecomp.lowering.circuit.precision import COPY, Threshold, Tuning
from pausecomp.lowering.circuit.vertices import Vertices, arrange
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts.base import PAUSE

MANY_TOKENS = 4_000_000  # from here on, the user is told what to expect
BYTES_A_TOKEN = 400  # of memory in a sparse run, as bench/scaling.py measures it


@dataclass(frozen=True)
class _Lowered:
    vertices: Vertices
    gates: list[Threshold]  # the distinct ones
    gate_of: NDArray[np.intp]  # (vertices,): a place in `gates`
    heaviest: int


def lower(circuit: Circuit, options: Options) -> CircuitModel:
    if not len(circuit.ops):
        raise InputError(f"{circuit.name} has no inputs and no gates, so there is nothing to compile")
    lowering = options.circuit_lowering
    modes = options.rounding, options.accumulate or "stepwise"
    if options.precision in ("auto", "log") and lowering != "fit":
        lowered = _rewrite(circuit, options, lowering)
        if tuning := precision.fewest_bits(lowered.gates, lowered.heaviest, *modes):
            return _model(circuit, lowered, tuning, options)
        widest = arithmetic.named("fixed:31.31", *modes)
        return _inexact(circuit, lowered, widest, options, "no fixed-point format is exact")

    name = "fixed:2.1" if options.precision in ("auto", "log", "constant") else options.precision
    chosen = arithmetic.named(name, *modes)
    attempts = _fitted(circuit, options, chosen) if lowering == "fit" else [_rewrite(circuit, options, lowering)]
    for lowered in attempts:
        if tuning := precision.tune(chosen, lowered.gates, lowered.heaviest):
            return _model(circuit, lowered, tuning, options)
    return _inexact(circuit, lowered, chosen, options, f"{name} is not exact")


def _rewrite(circuit: Circuit, options: Options, lowering: str, fits: Fits | None = None) -> _Lowered:
    thresholds = to_thresholds(
        circuit,
        xor="tree" if lowering == "plain" else "levels",
        fits=fits,
        keep_all=options.keep_all,
    )
    vertices = arrange(circuit, thresholds)
    # To the gate layer, inputs and constants are copies of themselves.
    fanins = np.maximum(np.diff(vertices.layout.offsets), 1)
    steps, step_of = np.unique(np.maximum(vertices.thresholds, 1), return_inverse=True)
    codes, gate_of = np.unique(fanins * len(steps) + step_of, return_inverse=True)
    gates = [Threshold(code // len(steps), int(steps[code % len(steps)])) for code in codes.tolist()]
    return _Lowered(vertices, gates, gate_of, int(vertices.weights.max(initial=1)))


def _fitted(circuit: Circuit, options: Options, chosen: Arithmetic) -> Iterator[_Lowered]:
    """Ever more careful lowerings, because gates that each fit alone may have no gain in common."""

    def beside(other: Threshold, largest_threshold: float) -> _Lowered:
        def fits(weights: tuple[int, ...], threshold: int) -> bool:
            gates = [Threshold(len(weights), threshold), other]
            return threshold <= largest_threshold and precision.tune(chosen, gates, weights[-1]) is not None

        return _rewrite(circuit, options, "fit", fits)

    yield (first := beside(COPY, np.inf))
    yield beside(Threshold(max(gate.fanin for gate in first.gates), 1), np.inf)
    yield beside(COPY, 1)


def _inexact(circuit: Circuit, lowered: _Lowered, chosen: Arithmetic, options: Options, verdict: str) -> CircuitModel:
    tuning, failed = precision.best_effort(chosen, lowered.gates, lowered.heaviest)
    remedies = ["--precision auto"] if options.precision not in ("auto", "log") else []
    cause = precision.obstacle(chosen)
    if cause is None:
        gate = max(failed, key=lambda gate: (gate.threshold, gate.fanin))
        vertex = np.flatnonzero(lowered.gate_of == lowered.gates.index(gate))[-1]
        origin = lowered.vertices.layout.origin[vertex]
        driven = (circuit.output_names[k] for k in np.flatnonzero(circuit.outputs >> 1 == origin))
        signal = circuit.names[origin] or next(driven, circuit.label(origin))
        cause = (
            f"gate {signal} must tell a sum of {gate.threshold - 1:,} from {gate.threshold:,} "
            f"over {gate.fanin:,} inputs"
        )
        remedies += ["--lowering fit"] if options.lowering != "fit" else []
    problem = f"{circuit.name}: {verdict}: {cause}"
    if not options.allow_inexact:
        raise InexactError(f"{problem}; use {', '.join(remedies)}{' or ' if remedies else ''}--allow-inexact")
    warnings.warn(f"{problem}; the model may give wrong answers", Notice, stacklevel=4)
    return _model(circuit, lowered, tuning, options, exact=False)


def _model(circuit: Circuit, lowered: _Lowered, tuning: Tuning, options: Options, exact: bool = True) -> CircuitModel:
    layout, outputs = lowered.vertices.layout, lowered.vertices.layout.outputs
    if layout.length >= MANY_TOKENS:
        cost = f"minutes and about {layout.length * BYTES_A_TOKEN / 1e9:.0f} GB of memory"
        warnings.warn(f"{circuit.name} has {layout.length:,} tokens; a run takes {cost}", Notice, stacklevel=4)
    weights = Weights(tuning.arithmetic, layers.channels((layout.vertices - 1).bit_length()))
    transformer = Transformer(
        tuning.arithmetic,
        channels=weights.channels,
        tokens=layout.vocabulary,
        embedding=weights.matrix([{}, {"value": 1}, {}]),
        positions=position_table(weights, tuning, lowered.vertices, lowered.gates, lowered.gate_of),
        layers=[layers.copy_layer(weights, tuning), layers.gate_layer(weights, tuning)],
        repeats=int((layout.levels if options.keep_all else layout.levels[outputs]).max(initial=1)),
        readout=weights.linear([{"value": 1}, {"pending": 1}]),
        pause=PAUSE,
        read_at=torch.from_numpy(layout.position(outputs)),
    )
    return CircuitModel(transformer, circuit.name, layout, exact)
