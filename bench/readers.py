"""How the time to read a circuit file grows with its size: `python bench/readers.py`.

Each file holds the same random circuit of two-input ANDs, or a random table with as many cubes, or ten times as many
bits. The Verilog for slang has a parameter, which is all that sends it there; it has only the smallest size. Beside the
largest files stands the time that `berkeley-abc` takes to read them, less its start. To time another version of
pausecomp, put that on PYTHONPATH.
"""

import os
import random
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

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


def ands(circuit: Circuit) -> list[tuple[int, int, int]]:
    """The two fan-ins of each gate, and the gate."""
    pairs = (circuit.fanins >> 1).reshape(-1, 2).tolist()
    return [(first, second, gate) for gate, (first, second) in enumerate(pairs, INPUTS)]


def bristol(circuit: Circuit) -> bytes:
    header = f"{circuit.num_gates} {len(circuit.ops)}\n1 {INPUTS}\n1 {OUTPUTS}\n\n"
    return (header + "".join("2 1 {} {} {} AND\n".format(*gate) for gate in ands(circuit))).encode()


def equations(circuit: Circuit) -> bytes:
    inputs, outputs = (" ".join(f"n{k}" for k in ports) for ports in (range(INPUTS), circuit.outputs >> 1))
    gates = "".join(f"n{gate} = n{first} * n{second};\n" for first, second, gate in ands(circuit))
    return f"INORDER = {inputs};\nOUTORDER = {outputs};\n{gates}".encode()


def random_truth(circuit: Circuit) -> bytes:
    rng, rows = random.Random(0), 2**10
    return "".join(f"{rng.getrandbits(rows):0{rows}b}\n" for _ in range(10 * circuit.num_gates // rows)).encode()


def for_slang(circuit: Circuit) -> bytes:
    return write(circuit, ".v").replace(b"endmodule", b"parameter UNUSED = 0; endmodule")


THROUGH_SLANG = ".v, through slang"
FILES: dict[str, Callable[[Circuit], bytes]] = {
    **{extension: partial(write, extension=extension) for extension in (".aig", ".aag", ".bench", ".blif", ".v")},
    ".bench, lines shuffled": shuffled_bench,
    ".pla": random_pla,
    ".bristol": bristol,
    ".eqn": equations,
    ".truth": random_truth,
    THROUGH_SLANG: for_slang,
}


def processor_time() -> float:
    """That of child processes too."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def seconds_to_read(data: bytes, name: str, repeats: int) -> float:
    """The least processor time of several readings."""
    times = []
    for _ in range(repeats):
        start = processor_time()
        parse(data, "random" + name.partition(",")[0])
        times.append(processor_time() - start)
    return min(times)


def seconds_in_abc(data: bytes, name: str) -> float | None:
    if not (abc := shutil.which("berkeley-abc")) or name not in (".aig", ".bench", ".blif", ".v", ".eqn"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"random{name}").write_bytes(data)
        times = [processor_time()]
        for script in ("echo", f"read random{name}"):
            subprocess.run([abc, "-s", "-q", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)
            times.append(processor_time())
    starting, reading = (after - before for before, after in pairwise(times))
    return reading - starting


def main(sizes: tuple[int, ...] = SIZES) -> None:
    warnings.simplefilter("ignore")
    circuits = [random_ands(size) for size in sizes]
    header = ["file", *(f"{size:,} gates" for size in sizes), "ten times the gates takes", "ABC, largest"]
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for name, make in FILES.items():
        files = [make(circuit) for circuit in circuits[: 1 if name == THROUGH_SLANG else None]]
        times = [seconds_to_read(data, name, repeats=1 if data is files[-1] else 3) for data in files]
        growth = ", ".join(f"{after / before:.1f}×" for before, after in pairwise(times))
        shown = [f"{seconds:.3f} s" for seconds in times] + [""] * (len(sizes) - len(times))
        abc = seconds_in_abc(files[-1], name)
        peer = "" if abc is None else f"{abc:.2f} s, {abc / times[-1]:.1f}× ours"
        print(f"| {' | '.join([name, *shown, growth, peer])} |", flush=True)


if __name__ == "__main__":
    main()
