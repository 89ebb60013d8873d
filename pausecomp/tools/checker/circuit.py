"""A circuit's model against direct evaluation."""

import warnings
from collections.abc import Callable

import numpy as np

from circuits import Circuit, evaluate, evaluate_signals
from pausecomp import engines
from pausecomp.basics import files
from pausecomp.basics.errors import Notice
from pausecomp.basics.progress import progress_bar
from pausecomp.basics.text import counted
from pausecomp.models.circuit import CircuitModel
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.pairing import pair_ports
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.sources.sampling import every_input, sample_inputs
from pausecomp.tools.checker.report import Failure, Finding, Request

SAMPLES = 2048
SAMPLED_BITS = 1 << 27  # a very wide circuit gets fewer samples
EXHAUSTIVE = 16  # up to so many input bits, all inputs are tried unless a number of samples is given
DENSE_SCORES = 3 * 10**8  # about a minute of dense attention, which bounds the default number of samples
FEWEST_SAMPLES = 16
ENGINES = {"sparse": 4096, "dense": 1, "traced": 1 << 16}  # the first batch of each


def against_source(circuit: Circuit, model: CircuitModel, request: Request) -> Finding:
    circuit, samples, engine = _in_order_of(model, circuit), request.samples, request.engine
    if samples is None and _runs_densely(model, engine):
        samples = _affordable(circuit, model)
    inputs, method, summary = choose_inputs(circuit, samples, request.seed)

    def where(row: int, output: str) -> str:
        return _first_wrong_signal(circuit, model, inputs[row]) or f"output {output}"

    outcome = _compare(model, inputs, lambda rows: evaluate(circuit, inputs[rows]), engine, where)
    return Finding(method, summary, *outcome)


def against_vectors(model: CircuitModel, path: files.PathLike, request: Request) -> Finding:
    inputs, expected, lines = read_vectors(path, model)

    def where(row: int, output: str) -> str:
        return f"output {output} ({lines.where(row)})"

    outcome = _compare(model, inputs, lambda rows: expected[rows], request.engine, where)
    return Finding("vectors", f"the {counted(len(inputs), 'vector')} of {path}", *outcome)


def choose_inputs(circuit: Circuit, samples: int | None, seed: int) -> tuple[Bits, str, str]:
    """The inputs, the method, and a phrase that describes them."""
    width = circuit.num_inputs
    if width <= (EXHAUSTIVE if samples is None else samples.bit_length() - 1):
        return every_input(width), "all", f"all {1 << width:,} inputs"
    count = samples or max(FEWEST_SAMPLES, min(SAMPLES, SAMPLED_BITS // width))
    summary = f"{count:,} of the 2^{width} inputs (boundary, biased and uniform ones, seed {seed})"
    return sample_inputs(circuit, count, seed), "sampled", summary


def _runs_densely(model: CircuitModel, engine: str) -> bool:
    return engine == "dense" or (engine == "sparse" and engines.static_structure(model.transformer, ()) is None)


def _affordable(circuit: Circuit, model: CircuitModel) -> int | None:
    """How many inputs dense attention gets through in good time, or None if that is all that it would be given."""
    transformer = model.transformer
    scores = transformer.scores(transformer.length(circuit.num_inputs))
    count = max(FEWEST_SAMPLES, DENSE_SCORES // max(scores, 1))
    usual = 1 << circuit.num_inputs if circuit.num_inputs <= EXHAUSTIVE else SAMPLES
    return count if count < usual else None


def _in_order_of(model: CircuitModel, circuit: Circuit) -> Circuit:
    """The circuit with its ports paired to the model's, as `prove` pairs them."""
    if (model.input_names, model.output_names) == (circuit.input_names, circuit.output_names):
        return circuit
    pairing = pair_ports(model, circuit, ("the model", circuit.name))
    if not pairing.keeps_order:
        message = f"{circuit.name} lists its ports in another order; they are matched {pairing.how}"
        warnings.warn(f"{message}, and bits are shown in the model's order", Notice, stacklevel=4)
    return pairing.aligned(circuit)


def _compare(
    model: CircuitModel, inputs: Bits, answers: Callable[[slice], Bits], engine: str, where: Callable[[int, str], str]
) -> tuple[int, Failure | None]:
    """How many inputs were run, and the first that fails. Batches grow, so that a broken model is found out early."""
    first_batch = ENGINES["dense" if _runs_densely(model, engine) else engine]
    done, step = 0, first_batch
    with progress_bar(model.name, "input", len(inputs)) as advance:
        while done < len(inputs):
            rows = slice(done, done + step)
            values, pending = model.readout(inputs[rows], engine)
            expected = answers(rows)
            wrong = pending | (values != expected)
            if wrong.any():
                row, output = np.argwhere(wrong)[0]
                actual = "".join(np.where(pending[row], "?", np.where(values[row], "1", "0")))
                given, wanted = (bit_strings(array[[row]])[0] for array in (inputs[rows], expected))
                return done + len(values), Failure(given, wanted, actual, where(done + row, model.output_names[output]))
            done, step = done + len(values), min(4 * step, 64 * first_batch)
            advance(len(values))
    return done, None


def _first_wrong_signal(circuit: Circuit, model: CircuitModel, bits: Bits) -> str | None:
    """Of the source's signals that have a place in the model, the earliest that ends up wrong."""
    layout, truth = model.layout, evaluate_signals(circuit, bits[None])[0]
    places = {vertex: place for vertex in range(len(truth)) if (place := model.find(circuit.label(vertex)))}
    literals = layout.signals[[layout.signal_numbers[circuit.label(vertex)] for vertex in places]]
    (values,), (pending,) = model.held(bits, literals >> 1)
    wrong = []
    for (vertex, place), value, waits in zip(places.items(), values.tolist(), pending, strict=True):
        actual = value if place.polarity > 0 else 1 - value
        if waits or (actual > 0.5) != truth[vertex]:
            state = "still pending" if waits else f"{actual:g}"
            wrong.append((place.layer, vertex, f"(token {place.token}) is {state}, not {int(truth[vertex])}"))
    if not wrong:
        return None
    _, vertex, problem = min(wrong)
    return f"signal {circuit.label(vertex)} {problem}"
