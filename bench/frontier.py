"""The processor time of `frontier`, ABC included, on random circuits of 1,000 and 10,000 gates or on given files.

    python bench/frontier.py [SOURCE...] [--gates N...] [--all] [--beside CHECKOUT]

Each run is a new process with --jobs 0. --beside also times the command of another checkout, such as a release's.
"""

import argparse
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import PAUSECOMP, ROOT, duration, table


def random_netlist(gates: int, folder: str) -> Path:
    """Each gate reads two of the 200 signals before it, and the last 32 are the outputs."""
    rng, lines = random.Random(gates), [f"INPUT(g{k})" for k in range(64)]
    lines += [f"OUTPUT(g{k})" for k in range(32 + gates, 64 + gates)]
    for k in range(64, 64 + gates):
        a, b = rng.sample(range(max(k - 200, 0), k), 2)
        lines.append(f"g{k} = {rng.choice(['AND', 'OR', 'NAND', 'NOR', 'XOR'])}(g{a}, g{b})")
    (path := Path(folder) / f"random{gates}.bench").write_text("\n".join(lines))
    return path


def timed(checkout: Path, *arguments: object) -> tuple[float, int]:
    """The seconds, and the number of models that were listed."""
    start, command = sum(os.times()[2:4]), [*PAUSECOMP, "frontier", *map(str, arguments), "--jobs", "0"]
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return sum(os.times()[2:4]) - start, done.stdout.count(" proved ")


def rows(sources: list[Path], every: bool, beside: Path | None) -> Iterator[list[object]]:
    for source in sources:
        runs = [("the short list", ROOT, [])] + [("--all", ROOT, ["--all"])] * every
        for name, checkout, options in runs + ([(str(beside), beside, [])] if beside else []):
            seconds, models = timed(checkout, source.resolve(), *options)
            yield [source.name, name, models, duration(seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, metavar="SOURCE")
    parser.add_argument("--gates", nargs="+", type=int, default=[1000, 10_000], help="sizes of the random circuits")
    parser.add_argument("--all", action="store_true", help="also time the whole frontier")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = given.sources or [random_netlist(gates, folder) for gates in given.gates]
        table("The frontier", ["circuit", "run", "models", "time"], rows(sources, given.all, given.beside))


if __name__ == "__main__":
    main()
