"""A model that runs for any number of clock cycles, against the stepping oracle, vectors or a reference."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from circuits import Circuit
from circuits.clocked import Stepping, without_clock
from pausecomp.basics import options
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import announce_time, progress_bar
from pausecomp.basics.text import counted
from pausecomp.models.clocked import Clocked
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.pairing import pair_cycles
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.sources.sampling import every_input
from pausecomp.sources.sequences import random_sequences, read_sequences
from pausecomp.tools.checker.circuit import note_order, shown
from pausecomp.tools.checker.reference import PythonReference
from pausecomp.tools.checker.report import CheckOptions, Failure, Finding

ENGINES = options.ENGINES
RUNS, FEWEST_RUNS, FEWEST_CYCLES, MOST_CYCLES = 1024, 16, 16, 256
ORACLE_GATES = 1 << 21  # a gate counts in each cycle; this is some seconds of direct evaluation
GATES_AN_OUTPUT, SECONDS_A_GATE = 10, 1.5e-6  # costs in one cycle, for the usual number of runs
REFERENCE_RUNS, REFERENCE_CYCLES = 64, 4096  # of a class, and of the one run of a function
UNREPLAYED_TOKENS = 4096  # in a run, where each is a call of the network

Answers = Callable[[slice], tuple[Bits, Bits | None]]  # in these cycles: the right outputs, and which are left open


def against_source(design: Circuit, model: Clocked, request: CheckOptions) -> Finding:
    design = without_clock(design, model.clock)
    pairing = pair_cycles(design, model, (design.name, "the model"), request.pair_by)
    note_order(design.name, pairing)
    gates = len(design.ops) + GATES_AN_OUTPUT * len(model.output_names)
    method, summary, bits = _drawn(model, request, RUNS, min(max(ORACLE_GATES // gates, FEWEST_CYCLES), MOST_CYCLES))
    announce_time(SECONDS_A_GATE * gates * bits.shape[1] * (1 + len(bits) / RUNS) / 2, f"checking {summary}")
    oracle, inputs, outputs = Stepping(design, len(bits)), pairing.inputs.argsort(), pairing.outputs.argsort()

    def answers(chosen: slice) -> tuple[Bits, None]:
        return oracle.advance(bits[:, chosen, inputs])[..., outputs], None

    return Finding(method, summary + pairing.remark, len(bits), _compare(model, bits, answers, request.engine))


def against_vectors(model: Clocked, given: Any, request: CheckOptions) -> Finding:
    vectors = read_vectors(model, given)
    outputs = read_sequences(Ports.out_of(model), vectors.expected, None, lambda row: f"{vectors.where(row)}: output")
    inputs = read_sequences(Ports.into(model), vectors.inputs, outputs.bits.shape[1], vectors.where)
    bits, expected, runs = inputs.bits, outputs.bits, vectors.runs
    if not model.input_names:  # only the outputs can say how long each run is
        bits = expected[..., :0]
    elif inputs.lengths != outputs.lengths:
        row = next((k for k, (a, b) in enumerate(zip(inputs.lengths, outputs.lengths, strict=False)) if a != b), 0)
        raise InputError(f"{vectors.where(row)}: the inputs and the outputs are not for the same number of cycles")
    if not expected.size:
        raise InputError("these vectors have no cycles, so there is nothing to check")
    is_over = np.arange(bits.shape[1]) >= np.c_[outputs.lengths]
    left_open = runs.left_open if runs else np.broadcast_to(is_over[..., None], expected.shape)

    def answers(chosen: slice) -> tuple[Bits, Bits]:
        return expected[:, chosen], left_open[:, chosen]

    def where(run: int, cycle: int) -> str:
        return (
            f"{runs.filename}:{runs.lines[run, cycle]}" if runs else vectors.where(cycle if outputs.by_cycle else run)
        )

    return Finding("vectors", vectors.summary, len(bits), _compare(model, bits, answers, request.engine, where))


def against_reference(_: Circuit | None, model: Clocked, reference: Any, request: CheckOptions) -> Finding:
    """Each run gets a new instance of a class. Anything else cannot be reset, so it is called in one long run."""
    is_class = inspect.isclass(reference)
    if not is_class and (request.samples or 1) > 1:
        raise InputError("a function keeps its state, so it serves one run; give a class, or leave out samples")
    sizes = (REFERENCE_RUNS, MOST_CYCLES) if is_class else (1, REFERENCE_CYCLES)
    method, summary, bits = _drawn(model, request, *sizes)
    ports = Ports.into(model), Ports.out_of(model)
    oracles = [PythonReference(reference() if is_class else reference, *ports) for _ in bits]

    def answers(chosen: slice) -> tuple[Bits, Bits]:
        expected, left_open = zip(
            *(oracle(run[chosen]) for oracle, run in zip(oracles, bits, strict=True)), strict=True
        )
        return np.stack(expected), np.stack(left_open)

    failure, name = _compare(model, bits, answers, request.engine), getattr(reference, "__name__", "the reference")
    if not any(oracle.has_answered for oracle in oracles):
        raise InputError(f"{name} left every output open, so nothing was checked; return numbers")
    return Finding(method, f"{summary}, against {name}", len(bits), failure)


def _drawn(model: Clocked, request: CheckOptions, runs: int, cycles: int) -> tuple[str, str, Bits]:
    """The method, its summary and the inputs. The request goes before so many `runs` and `cycles`."""
    if request.engine != "sparse" or not model.replays():
        runs, cycles = min(runs, FEWEST_RUNS), max(min(cycles, UNREPLAYED_TOKENS // model.protocol.length), 2)
    runs, cycles, width = request.samples or runs, request.cycles or model.cycles or cycles, len(model.input_names)
    count = 1 << width * cycles if width * cycles < runs.bit_length() else runs
    size = count * cycles * max(width, 1)
    check_limit("numbers", size, f"checking {counted(count, 'run')} of {cycles:,} cycles", "take fewer")
    if width * cycles < runs.bit_length():
        bits = (every_input(width * cycles) if width else np.zeros(0, bool)).reshape(count, cycles, width)
        return "all", f"{f'all {len(bits):,} runs' if width else 'the one run'} of {counted(cycles, 'cycle')}", bits
    summary = f"{counted(runs, 'random run')} of {counted(cycles, 'cycle')} (seed {request.seed})"
    return "sampled", summary, random_sequences(runs, cycles, width, np.random.default_rng(request.seed))


def _compare(
    model: Clocked, bits: Bits, answers: Answers, engine: str, where: Callable[[int, int], str] | None = None
) -> Failure | None:
    """The failure in the earliest cycle. The steps grow, so that a broken model is found out early."""
    simulation, step = model.start(len(bits), engine), 4
    with progress_bar(model.name, "cycle", bits.shape[1]) as advance:
        while (start := simulation.cycle) < bits.shape[1]:
            chosen = slice(start, start + step)
            values, (expected, left_open) = simulation.advance(bits[:, chosen]), answers(chosen)
            wrong = values != expected if left_open is None else (values != expected) & ~left_open
            for cycle, run in np.argwhere(wrong.any(2).T)[:1].tolist() if wrong.any() else ():
                outputs, at = Ports.out_of(model), start + cycle
                wanted = shown(outputs, expected[run, cycle], None if left_open is None else left_open[run, cycle])
                found, given = shown(outputs, values[run, cycle], None), Ports.into(model).named(bits[run, at])
                place = f"output {model.output_names[wrong[run, cycle].argmax()]} in cycle {at}"
                place += f" ({where(run, at)})" if where else ""
                (so_far,) = bit_strings(bits[run, : at + 1].reshape(1, -1))
                return Failure(so_far, wanted[0], found[0], place, given, wanted[1], found[1], cycle=at)
            advance(values.shape[1])
            step = min(2 * step, max(start // 8, 16))
    return None
