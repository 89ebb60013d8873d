"""Time per input of the sparse engine, beside dense torch and ABC's simulator, and the time to start."""

import random
import re
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
from common import PAUSECOMP, ROOT, corpus_folder, duration, figure, process, seconds, table

import pausecomp
from logic.sampling import edge_words

DYCK = ROOT / "data" / "dyck1.crasp"
Row = tuple[str, ...]


def random_bits(count: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, width)) < 0.5


def per_input(source: object, inputs: np.ndarray, engine: str, repeats: int = 5, **options: object) -> float:
    """The first run, which checks the answers and traces the model, is timed only if it is the only one."""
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
        yield compared("c6288", "`wires`, batch 1,024", per_input(c6288, inputs, "sparse", 200), dense, slow)
    words, options = dyck_words(16, 16_384), {"precision": "float32", "max_length": 16_384}
    slow = per_input(DYCK, words[:1], "dense", 0, **options)
    yield compared("Dyck-1, length 16,384", "float64, batch 16", per_input(DYCK, words, "sparse"), dense, slow)


def against_abc(corpus: Path | None) -> Iterator[Row]:
    """`&sim` needs a latch, and runs frames × words × 32 inputs. It makes its own inputs and returns no outputs."""
    package = find_spec("pyosys")
    abc = shutil.which("yosys-abc", path=package.submodule_search_locations[0] if package else None)
    if not corpus or not abc:
        return
    import torch

    path, inputs = corpus / "epfl" / "multiplier.aig", random_bits(65_536, 128)
    printed = process([abc, "-q", f'read "{path}"; addflop; strash; &get' + "; &sim -F 256 -W 128" * 9])[2]
    theirs = min(map(float, re.findall(r"Time =\s*([0-9.]+) sec", printed))) / 2**20
    threads = torch.get_num_threads()
    for layout, count in (("wires", threads), ("gates", threads), ("chain", threads), ("wires", 1)):
        torch.set_num_threads(count)
        ours = per_input(path, inputs, "sparse", 20, layout=layout)
        yield compared("EPFL multiplier", f"`{layout}`, batch 65,536, threads: {count}", ours, "ABC's `&sim`", theirs)
    torch.set_num_threads(threads)


def nand_circuit(gates: int, inputs: int = 16) -> pausecomp.Circuit:
    rng, builder = random.Random(0), pausecomp.CircuitBuilder("nand")
    wires = builder.inputs("x", inputs)
    for _ in range(gates):
        wires.append(builder.nand(*rng.sample(wires[-32:], 2)))
    builder.outputs("y", wires[-8:])
    return builder.build()


def small_jobs(corpus: Path | None) -> Iterator[Row]:
    jobs = [
        ("200 random NAND gates", nand_circuit(200), random_bits(1024, 16)),
        ("Dyck-1, length 1,024", DYCK, dyck_words(1024, 1024)),
    ]
    if corpus:
        jobs.append(("EPFL multiplier", corpus / "epfl" / "multiplier.aig", random_bits(1024, 128)))
    for name, source, inputs in jobs:
        batched, alone = per_input(source, inputs, "sparse"), per_input(source, inputs[:1], "sparse", 200)
        yield name, duration(batched), duration(alone)


def forcing(corpus: Path) -> float:
    """The median time to make a view of c6288 with another gate forced, and to run 64 inputs through it."""
    model, inputs = pausecomp.compile(corpus / "iscas85" / "c6288.bench", keep_all=True), random_bits(64, 32)
    gates = random.Random(0).sample(sorted(set(model.graph()) - set(model.input_names)), 50)
    return median(seconds(lambda gate=gate: model.force({gate: 1}).run(inputs)) for gate in gates)


def whole_jobs(corpus: Path | None) -> Iterator[Row]:
    commands = {
        "`import torch` alone": [sys.executable, "-c", "import torch"],
        "`run` on `data/adder4.bench`": [*PAUSECOMP, "run", ROOT / "data" / "adder4.bench", "a=13,b=9,cin=1"],
        "`--help`": [*PAUSECOMP, "--help"],
    }
    for name, command in commands.items():
        time, memory, _ = min(process(command) for _ in range(5))
        yield name, duration(time), f"{figure(memory)} MB"
    for command in ("check", "prove") if corpus else ():
        time, memory, _ = min(process([*PAUSECOMP, command, corpus / "epfl" / "hyp.aig"]) for _ in range(2))
        yield f"`{command}` on EPFL hyp", duration(time), f"{figure(memory)} MB"


def main() -> None:
    corpus = corpus_folder(__doc__)
    # A child's peak memory counts that of its parent, so these come before this process has imported torch.
    table("Whole commands", ("command", "time", "peak memory"), whole_jobs(corpus))
    header = ("job", "sparse engine", "per input", "against", "per input", "ours is")
    table("Batches", header, (row for rows in (against_abc, against_dense) for row in rows(corpus)))
    table("Small jobs", ("job", "per input, batch 1,024", "one input"), small_jobs(corpus))
    if corpus:
        print(f"\nA new forced view of c6288 and 64 inputs through it take {duration(forcing(corpus))}.")


if __name__ == "__main__":
    main()
