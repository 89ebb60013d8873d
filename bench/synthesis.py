"""The depth and size that --optimize reaches on the EPFL suite, in the layout gates, beside the suite's records.

Each model is saved, and its file is proved against the benchmark. Exits with 1 if one is not proved.
"""

import argparse
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from common import duration, table

import pausecomp
from circuits import Circuit
from circuits.synthesis import find_abc

# The fewest levels and the fewest 6-input tables, from best_results in github.com/lsils/benchmarks.
RECORDS = {
    "adder": (5, 129),
    "arbiter": (5, 261),
    "bar": (4, 512),
    "cavlc": (3, 49),
    "ctrl": (2, 25),
    "i2c": (3, 175),
    "int2float": (3, 18),
    "max": (6, 511),
    "priority": (4, 92),
    "router": (3, 18),
}
COSTS = {"depth": "layers", "size": "pause_tokens"}


def processor_time() -> float:
    """Of this process and of ABC."""
    return sum(os.times()[:4])


def optimized(circuit: Circuit, goal: str, effort: int) -> tuple[int, float]:
    """The cost that was reached, and the seconds to compile."""
    start = processor_time()
    model = pausecomp.compile(circuit, layout="gates", lut=6, optimize=goal, effort=effort)
    seconds = processor_time() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.safetensors")
        if not (proof := pausecomp.prove(circuit, path)):
            sys.exit(f"{circuit.name} for {goal}: {proof}")
    return model.info()[COSTS[goal]], seconds


def rows(folder: Path, goal: str, names: list[str], effort: int) -> Iterator[list[object]]:
    ratios = []
    for name in names:
        circuit, record = pausecomp.read(folder / f"{name}.aig"), RECORDS[name][goal == "size"]
        written = pausecomp.compile(circuit, layout="gates", lut=6).info()[COSTS[goal]]
        best, seconds = optimized(circuit, goal, effort)
        ratios.append((written / record, best / record))
        yield [name, written, best, record, duration(seconds)]
    yield ["over the record", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)), "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a folder with epfl/")
    parser.add_argument("--effort", type=int, default=1)
    parser.add_argument("--goal", choices=COSTS, action="append", help="both by default")
    parser.add_argument("--circuit", choices=RECORDS, action="append", help="all ten by default")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"ABC {abc.version if (abc := find_abc()) else 'is missing'}, --effort {given.effort}")
    for goal in given.goal or COSTS:
        header = "circuit", "as written", f"--optimize {goal}", "record", "processor time"
        table(COSTS[goal], header, rows(given.corpus / "epfl", goal, given.circuit or list(RECORDS), given.effort))


if __name__ == "__main__":
    main()
