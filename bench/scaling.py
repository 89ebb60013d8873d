"""How time and memory grow with a circuit's size and a word's length. Each circuit is measured in a new process."""

import json
import resource
import sys
from collections.abc import Iterator

import numpy as np
from common import ROOT, duration, figure, process, seconds, table

import pausecomp
from circuits import Circuit, Op
from logic.sampling import edge_words

SIZES = (10**4, 10**5, 10**6, 10**7)
INPUTS, BATCH = 64, 256


def two_input_gates(name: str, ops: np.ndarray, fanins: np.ndarray, outputs: np.ndarray) -> Circuit:
    """After 64 inputs. `fanins` has two literals for each gate. Arrays, since a builder would take minutes."""
    names = tuple(f"x{index}" for index in range(INPUTS)) + ("",) * len(ops)
    return Circuit(
        name=name,
        ops=np.append(np.full(INPUTS, Op.INPUT), ops).astype(np.uint8),
        offsets=np.append(np.zeros(INPUTS, np.int64), np.arange(0, fanins.size + 1, 2)),
        fanins=fanins.ravel().astype(np.int32),
        weights=np.ones(fanins.size, np.int64),
        params=np.zeros(len(names), np.int64),
        covers=(),
        names=names,
        outputs=(2 * outputs).astype(np.int32),
        output_names=tuple(f"y{index}" for index in range(len(outputs))),
    )


def wide(gates: int) -> Circuit:
    """Ten levels of NAND gates, each reading two random gates of the level before."""
    rng, width = np.random.default_rng(0), gates // 10
    levels = [(0, INPUTS), *((INPUTS + level * width, width) for level in range(9))]
    pairs = []
    for start, size in levels:
        first = rng.integers(size, size=width)
        pairs.append(start + np.column_stack([first, (first + rng.integers(1, size, size=width)) % size]))
    return two_input_gates("wide", np.full(gates, Op.NAND), 2 * np.concatenate(pairs), INPUTS + gates - np.arange(1, 9))


def deep(gates: int) -> Circuit:
    """Six gates in two levels swap two signals or not, as an input says, so that no signal becomes constant."""
    stages = gates // 6
    swap, first = 2 * np.random.default_rng(0).integers(2, INPUTS, size=stages), 2 * (INPUTS + 6 * np.arange(stages))
    a, b = np.append(0, first[:-1] + 8), np.append(2, first[:-1] + 10)
    fanins = np.column_stack([a, swap ^ 1, b, swap, b, swap ^ 1, a, swap, first, first + 2, first + 4, first + 6])
    ops = np.tile([Op.AND] * 4 + [Op.OR] * 2, stages)
    return two_input_gates("deep", ops, fanins, first[-1] // 2 + np.array([4, 5]))


def measure(shape: str, gates: int) -> list[float]:
    """Compile time, the time of a first run on the sparse engine, and the process's peak memory in MB."""
    inputs = np.random.default_rng(0).random((BATCH, INPUTS)) < 0.5
    pausecomp.compile(deep(50_000)).run(inputs)  # imports, and numba's loading, which would flatter the ratios
    circuit, results = {"deep": deep, "wide": wide}[shape](gates), []
    compiling = seconds(lambda: results.append(pausecomp.compile(circuit)))
    running = seconds(lambda: results.append(results[0].run(inputs)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    assert (results.pop() == pausecomp.evaluate(circuit, inputs)).all()
    return [compiling, running, peak]


def with_ratio(text: str, value: float, before: float | None) -> str:
    return f"{text} ({figure(value / before)}×)" if before else text


def circuits() -> Iterator[list[str]]:
    for shape in ("deep", "wide"):
        previous: list = [None] * 3
        for gates in SIZES:
            runs = [json.loads(process([sys.executable, __file__, shape, gates])[2]) for _ in range(2)]
            values = np.min(runs, axis=0).tolist()
            texts = duration(values[0]), duration(values[1]), f"{figure(values[2])} MB"
            yield [shape, f"{gates:,}", *map(with_ratio, texts, values, previous)]
            previous = values


def words() -> Iterator[list[str]]:
    program = pausecomp.read(ROOT / "data" / "dyck1.crasp")
    for precision in ("float64", "float32", "log", "constant"):
        bound = {} if precision == "constant" else {"max_length": 2**20}
        model, previous = pausecomp.compile(program, precision=precision, **bound), None
        cells = [model.info()["precision"], str(model.info()["layers"])]
        for length in (10**4, 10**5, 10**6):
            batch = edge_words(program, length, 2)
            assert (model.run(batch) == pausecomp.evaluate(program, batch)).all()
            time = seconds(lambda model=model, batch=batch: model.run(batch[:1]), 3)
            cells.append(with_ratio(duration(time), time, previous))
            previous = time
        yield cells


def main() -> None:
    header = ("shape", "gates", "compile", f"first run, sparse, {BATCH} inputs", "peak memory")
    table("Circuits", header, circuits())
    table("Dyck-1, one word, sparse engine", ("format", "layers", "length 10^4", "10^5", "10^6"), words())


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2])))) if sys.argv[1:] else main()
