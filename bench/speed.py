"""Time per input of each engine, beside dense torch and ABC's simulator, and the time to start."""

import random
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import PAUSECOMP, ROOT, corpus_folder, duration, figure, process, seconds, table

import pausecomp
from logic.sampling import edge_words

DYCK = ROOT / "data" / "dyck1.crasp"
Row = tuple[str, ...]


def random_bits(count: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, width)) < 0.5


def per_input(source: object, inputs: np.ndarray, engine: str, repeats: int = 5, **options: object) -> float:
    """The first run, which checks the answers and finds the attention pattern, is timed only if it is the only one."""
    model, answers = pausecomp.compile(source, **options), []
    first = seconds(lambda: answers.append(model.run(inputs, engine)))
    assert (answers[0] == pausecomp.evaluate(source, inputs)).all()
    return (seconds(lambda: model.run(inputs, engine), repeats) if repeats else first) / len(inputs)


def compared(job: str, ours: str, our_time: float, other: str, other_time: float) -> Row:
    ratio = f"{figure(max(our_time, other_time) / min(our_time, other_time))}×"
    verdict = f"{ratio} {'faster' if our_time < other_time else 'slower'}"
    return job, ours, duration(our_time), other, duration(other_time), verdict


def dyck_words(count: int, length: int) -> np.ndarray:
    words = [word for word in edge_words(pausecomp.read(DYCK), length, 16) if len(word) == length]
    return np.stack([words[index % len(words)] for index in range(count)])


def against_dense(corpus: Path | None) -> Iterator[Row]:
    dense = "dense, float32, batch 1"
    if corpus:
        c6288, inputs = corpus / "iscas85" / "c6288.bench", random_bits(1024, 32)
        slow = per_input(c6288, inputs[:1], "dense", 0, precision="float32")
        yield compared("c6288", "sparse, 4 bits, batch 1,024", per_input(c6288, inputs, "sparse"), dense, slow)
    words, options = dyck_words(16, 16_384), {"precision": "float32", "max_length": 16_384}
    slow = per_input(DYCK, words[:1], "dense", 0, **options)
    yield compared("Dyck-1, length 16,384", "sparse, float64, batch 16", per_input(DYCK, words, "sparse"), dense, slow)


def against_abc(corpus: Path | None) -> Iterator[Row]:
    if not corpus or not shutil.which("berkeley-abc"):
        return
    path, inputs = corpus / "epfl" / "multiplier.aig", random_bits(65_536, 128)
    printed = process(["berkeley-abc", "-q", f'read "{path}"' + "; sim -m -F 1 -W 2048" * 9])[2]
    abc = min(map(float, re.findall(r"Time =\s*([0-9.]+) sec", printed))) / len(inputs)
    for engine in ("sparse", "traced"):
        yield compared("multiplier", f"{engine}, 4 bits, batch 65,536", per_input(path, inputs, engine), "ABC", abc)


def nand_circuit(gates: int, inputs: int = 16) -> pausecomp.Circuit:
    rng, builder = random.Random(0), pausecomp.CircuitBuilder("nand")
    wires = builder.inputs("x", inputs)
    for _ in range(gates):
        wires.append(builder.nand(*rng.sample(wires[-32:], 2)))
    builder.outputs("y", wires[-8:])
    return builder.build()


def small_jobs() -> Iterator[Row]:
    jobs = [
        ("200 NAND gates", nand_circuit(200), random_bits(1024, 16)),
        ("Dyck-1, length 1,024", DYCK, dyck_words(1024, 1024)),
    ]
    for name, source, inputs in jobs:
        facts = pausecomp.compile(source).info()
        stored = f"{facts['weights'] + facts['position_parameters']:,}"
        batched, alone = per_input(source, inputs, "sparse"), per_input(source, inputs[:1], "sparse", 20)
        yield name, facts["precision"], stored, duration(batched), duration(alone)


def whole_jobs(corpus: Path | None) -> Iterator[Row]:
    commands = {
        "`import torch` alone": [sys.executable, "-c", "import torch"],
        "`run` on `data/adder4.bench`": [*PAUSECOMP, "run", ROOT / "data" / "adder4.bench", "a=13,b=9,cin=1"],
        "`--help`": [*PAUSECOMP, "--help"],
    }
    for name, command in commands.items():
        time, memory, _ = min(process(command) for _ in range(5))
        yield name, duration(time), f"{figure(memory)} MB"
    if corpus:
        time, memory, _ = process([*PAUSECOMP, "check", corpus / "epfl" / "hyp.aig"])
        yield "`check` on hyp, sparse, 2,048 inputs", duration(time), f"{figure(memory)} MB"


def main() -> None:
    corpus = corpus_folder(__doc__)
    # A child's peak memory counts that of its parent, so these come before this process has imported torch.
    table("Whole commands", ("command", "time", "peak memory"), whole_jobs(corpus))
    header = ("job", "engine", "per input", "against", "per input", "ours is")
    table("Engines", header, (row for rows in (against_dense, against_abc) for row in rows(corpus)))
    table("Small jobs, sparse engine", ("job", "format", "stored numbers", "batch 1,024", "batch 1"), small_jobs())
    if corpus:
        model = pausecomp.compile(corpus / "epfl" / "multiplier.aig")
        time = seconds(lambda: pausecomp.decompile(model))
        print(f"\nExtracting the multiplier's circuit for `traced` takes {duration(time)}.")


if __name__ == "__main__":
    main()
