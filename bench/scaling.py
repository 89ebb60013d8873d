"""How time and memory grow with a circuit's size and a word's length. Each circuit is measured in a new process."""

import json
import random
import resource
import sys
from collections.abc import Iterator

import numpy as np
from common import ROOT, duration, figure, process, seconds, table

import pausecomp
from circuits import Circuit, Op
from circuits.assembler import Assembler
from logic.sampling import edge_words

SIZES = (10**3, 10**4, 10**5, 10**6)
BATCH = 256


def layered(gates: int, width: int) -> Circuit:
    """Layers of NAND gates, each reading two random gates of the layer before."""
    rng, target = random.Random(0), Assembler()
    layer = [target.input(f"x{index}") for index in range(64)]
    for _ in range(gates // width):
        layer = [target.gate(Op.NAND, rng.sample(layer, 2)) for _ in range(width)]
    for index, literal in enumerate(layer[:8]):
        target.output(f"y{index}", literal)
    return target.build()


def chain(gates: int) -> Circuit:
    """Six gates in two levels swap two signals or not, as an input says, so that no signal becomes constant."""
    rng, target = random.Random(0), Assembler()
    inputs = [target.input(f"x{index}") for index in range(64)]
    a, b = inputs[:2]
    for _ in range(gates // 6):
        swap = rng.choice(inputs[2:])
        a, b = (
            target.gate(Op.OR, [target.gate(Op.AND, (x, swap ^ 1)), target.gate(Op.AND, (y, swap))])
            for x, y in ((a, b), (b, a))
        )
    target.output("a", a)
    target.output("b", b)
    return target.build()


def measure(shape: str, gates: int) -> list[float]:
    """Compile time, the time of a first run on the sparse engine, and the growth of peak memory in MB."""
    inputs = np.random.default_rng(0).random((BATCH, 64)) < 0.5
    pausecomp.compile(chain(60)).run(inputs)  # imports and torch's own set-up
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    circuit, results = chain(gates) if shape == "deep" else layered(gates, gates // 10), []
    compiling = seconds(lambda: results.append(pausecomp.compile(circuit)))
    running = seconds(lambda: results.append(results[0].run(inputs)))
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / (1e6 if sys.platform == "darwin" else 1e3)
    assert (results[1] == pausecomp.evaluate(circuit, inputs)).all()
    return [compiling, running, growth]


def with_ratio(text: str, value: float, before: float | None) -> str:
    return f"{text} ({figure(value / before)}×)" if before else text


def circuits() -> Iterator[list[str]]:
    for shape in ("deep", "wide"):
        previous: list = [None] * 3
        for gates in SIZES:
            runs = [json.loads(process([sys.executable, __file__, shape, gates])[2]) for _ in range(3)]
            values = np.min(runs, axis=0).tolist()
            texts = duration(values[0]), duration(values[1]), f"{figure(values[2])} MB"
            yield [shape, f"{gates:,}", *map(with_ratio, texts, values, previous)]
            previous = values


def words() -> Iterator[list[str]]:
    program = pausecomp.read(ROOT / "data" / "dyck1.crasp")
    for precision in ("float64", "float32", "log"):
        model, previous = pausecomp.compile(program, precision=precision, max_length=2**20), None
        cells = [model.info()["precision"], str(model.info()["layers"])]
        for length in (10**4, 10**5, 10**6):
            batch = edge_words(program, length, 2)
            assert (model.run(batch) == pausecomp.evaluate(program, batch)).all()
            time = seconds(lambda model=model, batch=batch: model.run(batch[:1]), 3)
            cells.append(with_ratio(duration(time), time, previous))
            previous = time
        yield cells


def main() -> None:
    header = ("shape", "gates", "compile", f"first run, sparse, {BATCH} inputs", "added peak memory")
    table("Circuits", header, circuits())
    table("Dyck-1, one word, sparse engine", ("format", "layers", "length 10^4", "10^5", "10^6"), words())


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2])))) if sys.argv[1:] else main()
