"""Which inputs a circuit's check tries: all of them, if that takes about a second.

The time is estimated from sizes and never read from a clock, so that a check tries the same inputs on every machine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from circuits import Circuit, Op
from pausecomp.basics.progress import announce_time
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.exported import ExportedCircuit
from pausecomp.sources.ports import Bits
from pausecomp.sources.sampling import FEWEST_SAMPLES, inputs_between, usual_count
from pausecomp.tools.checker.report import CheckOptions

Checked = CircuitModel | ExportedCircuit
UNREPLAYED_SECONDS = 60  # bounds the default number of samples where each input is run by itself

# In nanoseconds on one core. All but the first are for one input.
PATIENCE = 2.5e9
INPUT = 5  # listing a bit, and packing it for both sides
OUTPUT = 8  # unpacking a bit from both sides, and comparing
MODEL_WIRE = 0.01  # in a replay
SOURCE_STEP = 0.03  # one operation of direct evaluation
CALLING = 3000  # a short Python function, with its arguments and results


@dataclass(frozen=True)
class Coverage:
    method: str
    summary: str
    count: int
    inputs: Callable[[slice], Bits]
    replayed: bool  # whether a batch costs little more than one input


def choose(model: Checked, request: CheckOptions, oracle: float, sample: Callable[[int, int], Bits]) -> Coverage:
    """`oracle` is what the expected outputs of one input cost, and `sample(count, seed)` draws some inputs."""
    width, (wires, seconds) = len(model.input_names), model.pace(request.engine)
    replayed = wires is not None
    if wires is not None:
        seconds = (INPUT * width + OUTPUT * len(model.output_names) + MODEL_WIRE * wires) / 1e9
    seconds += oracle / 1e9
    if request.samples:
        count = request.samples
    elif replayed:
        count = 1 << width if width < 64 and seconds * 2**width <= PATIENCE / 1e9 else usual_count(width)
    else:
        count = min(usual_count(width), max(FEWEST_SAMPLES, int(UNREPLAYED_SECONDS / max(seconds, 1e-9))))
    announce_time(seconds * min(count, 2**width), f"checking {min(count, 2**width):,} inputs")
    if width < count.bit_length():
        return Coverage("all", f"all {1 << width:,} inputs", 1 << width, partial(inputs_between, width), replayed)
    summary = f"{count:,} of the 2^{width} inputs (boundary, biased and uniform ones, seed {request.seed})"
    return Coverage("sampled", summary, count, sample(count, request.seed).__getitem__, replayed)


def evaluating(circuit: Circuit) -> float:
    """A cover takes a step for each letter of its cubes, and a threshold about four for each 1 in its weights."""
    letters = sum(sum(map(len, circuit.covers[k].cubes)) for k in circuit.params[circuit.ops == Op.COVER].tolist())
    weighted = np.repeat(circuit.ops == Op.THRESHOLD, np.diff(circuit.offsets))
    return SOURCE_STEP * (circuit.num_wires + letters + 4 * int(np.bitwise_count(circuit.weights[weighted]).sum()))
