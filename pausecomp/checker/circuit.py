"""A circuit's model against direct evaluation."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from circuits import Circuit, evaluate, evaluate_signals
from pausecomp import files
from pausecomp.checker.report import Failure, Finding
from pausecomp.inputs import read_vectors
from pausecomp.models.circuit import CircuitModel
from pausecomp.ports import Bits, bit_strings
from pausecomp.sampling import every_input, sample_inputs

SAMPLES = 2048
SAMPLED_BITS = 1 << 27  # a very wide circuit gets fewer samples
EXHAUSTIVE = 16  # up to so many input bits, all inputs are tried unless a number of samples is given
FIRST_BATCH = {"dense": 4, "sparse": 4096, "traced": 1 << 16}


def against_source(circuit: Circuit, model: CircuitModel, samples: int | None, seed: int, engine: str) -> Finding:
    inputs, method, summary = choose_inputs(circuit, samples, seed)

    def where(row: int, output: str) -> str:
        return _first_wrong_signal(circuit, model, inputs[row]) or f"output {output}"

    return Finding(method, summary, *_compare(model, inputs, evaluate(circuit, inputs), engine, where))


def against_vectors(model: CircuitModel, path: files.PathLike, engine: str) -> Finding:
    inputs, expected, lines = read_vectors(path, model)
    outcome = _compare(model, inputs, expected, engine, lambda row, output: f"output {output} ({lines.where(row)})")
    return Finding("vectors", f"the {len(inputs):,} vectors of {path}", *outcome)


def choose_inputs(circuit: Circuit, samples: int | None, seed: int) -> tuple[Bits, str, str]:
    """The inputs, the method, and a phrase that describes them."""
    width = circuit.num_inputs
    if width <= (EXHAUSTIVE if samples is None else samples.bit_length() - 1):
        return every_input(width), "all", f"all {1 << width:,} inputs"
    count = samples or max(16, min(SAMPLES, SAMPLED_BITS // width))
    summary = f"{count:,} of the 2^{width} inputs (boundary, biased and uniform ones, seed {seed})"
    return sample_inputs(circuit, count, seed), "sampled", summary


def _compare(
    model: CircuitModel, inputs: Bits, expected: Bits, engine: str, where: Callable[[int, str], str]
) -> tuple[int, Failure | None]:
    """How many inputs were run, and the first that fails. Batches grow, so that a broken model is found out early."""
    done, step = 0, FIRST_BATCH[engine]
    with tqdm(total=len(inputs), desc=model.name, unit="input", disable=None, leave=False, delay=2) as progress:
        while done < len(inputs):
            values, pending = model.readout(inputs[done : done + step], engine)
            wrong = pending | (values != expected[done : done + step])
            if wrong.any():
                row, output = np.argwhere(wrong)[0]
                actual = "".join(np.where(pending[row], "?", np.where(values[row], "1", "0")))
                given, wanted = (bit_strings(array[None, done + row])[0] for array in (inputs, expected))
                return done + len(values), Failure(given, wanted, actual, where(done + row, model.output_names[output]))
            done, step = done + len(values), min(4 * step, 64 * FIRST_BATCH[engine])
            progress.update(len(values))
    return done, None


def _first_wrong_signal(circuit: Circuit, model: CircuitModel, bits: Bits) -> str | None:
    """Of the source's signals that the model has a token for, the earliest whose token ends up wrong."""
    final = model.trace(bits, layers=-1, channels=["value", "pending"]).values[0, 0]
    wrong = []
    for vertex, expected in enumerate(evaluate_signals(circuit, bits[None])[0].tolist()):
        if place := model.find(circuit.label(vertex)):
            value, pending = final[place.token]
            actual = value if place.polarity > 0 else 1 - value
            if pending > 0.5 or (actual > 0.5) != expected:
                state = "still pending" if pending > 0.5 else f"{actual:g}"
                wrong.append((place.layer, vertex, f"(token {place.token}) is {state}, not {expected:d}"))
    return f"signal {circuit.label(min(wrong)[1])} {min(wrong)[2]}" if wrong else None
