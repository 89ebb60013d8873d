"""How the time to read a circuit file grows with its size: `python bench/readers.py`.

Each file holds the same random circuit of two-input ANDs, or in a PLA a random table of as many cubes.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from circuits import Circuit, CircuitBuilder
from circuits.formats import parse, write

SIZES = (10**4, 10**5, 10**6)
INPUTS, OUTPUTS = 32, 8
WINDOW = 1000  # fan-ins come from this many signals back, so the depth grows with the size


def random_ands(gates: int) -> Circuit:
    rng, builder = random.Random(0), CircuitBuilder("random")
    wires = builder.inputs("x", INPUTS)
    for _ in range(gates):
        first, second = rng.sample(range(max(len(wires) - WINDOW, 0), len(wires)), 2)
        wires.append(builder.and_(wires[first], wires[second]))
    builder.outputs("y", wires[-OUTPUTS:])
    return builder.build()


def shuffled_bench(circuit: Circuit) -> bytes:
    lines = write(circuit, ".bench").splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    return b"".join(lines)


def random_pla(circuit: Circuit) -> bytes:
    rng = random.Random(0)
    cubes = [
        f"{''.join(rng.choices('01--------', k=INPUTS))} {1 << rng.randrange(OUTPUTS):0{OUTPUTS}b}\n"
        for _ in range(circuit.num_gates)
    ]
    return f".i {INPUTS}\n.o {OUTPUTS}\n{''.join(cubes)}.e\n".encode()


FILES: dict[str, Callable[[Circuit], bytes]] = {
    **{extension: partial(write, extension=extension) for extension in (".aig", ".aag", ".bench", ".blif", ".v")},
    ".bench, lines shuffled": shuffled_bench,
    ".pla": random_pla,
}


def seconds_to_read(data: bytes, repeats: int) -> float:
    """The least processor time of several readings."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        parse(data)
        times.append(time.process_time() - start)
    return min(times)


def main(sizes: tuple[int, ...] = SIZES) -> None:
    circuits = [random_ands(size) for size in sizes]
    header = ["file", *(f"{size:,} gates" for size in sizes), "ten times the gates takes", "MB/s, largest"]
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for name, make in FILES.items():
        files = [make(circuit) for circuit in circuits]
        times = [seconds_to_read(data, repeats=1 if data is files[-1] else 3) for data in files]
        growth = ", ".join(f"{after / before:.1f}×" for before, after in pairwise(times))
        cells = [name, *(f"{seconds:.3f} s" for seconds in times), growth, f"{len(files[-1]) / times[-1] / 1e6:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
