"""How long `check --vectors` and `run --inputs --named` take on many rows, and in how much memory.

    python bench/sheets.py [--rows N] [--beside FOLDER]

The design is `adder:32`. FOLDER holds another version of pausecomp, which is then timed on the same files.
"""

import argparse
import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from common import PAUSECOMP, ROOT, figure, table

WIDTH = 32
FORMS: dict[str, tuple[str, Callable[[int, int], str]]] = {
    "CSV of numbers": ("a,b,y\n", lambda a, b: f"{a},{b},{a + b}\n"),
    "CSV of hexadecimal numbers": ("a,b,y\n", lambda a, b: f"{a:#x},{b:#x},{a + b:#x}\n"),
    "CSV of bit strings": ("input,output\n", lambda a, b: f"{bits(a)}{bits(b)},{bits(a + b, WIDTH + 1)}\n"),
    "bit strings": ("", lambda a, b: f"{bits(a)}{bits(b)} {bits(a + b, WIDTH + 1)}\n"),
    "named values": ("", lambda a, b: f"a={a},b={b} y={a + b}\n"),
}


def bits(number: int, width: int = WIDTH) -> str:
    return f"{number:0{width}b}"[::-1]


def cost(arguments: list[str], home: Path) -> tuple[float, float]:
    """The processor time and the peak memory in MB of a command of the pausecomp in `home`."""
    environment = {**os.environ, "PYTHONPATH": str(home), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*PAUSECOMP, *arguments], cwd=home, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def measure(rows: int, homes: list[Path], folder: Path) -> Iterator[list[str]]:
    path, source = folder / "rows.txt", f"adder:{WIDTH}"
    for home in homes:  # so that the kernels are compiled
        cost(["check", source, "--samples", str(rows)], home)
    for form, (header, line) in FORMS.items():
        rng = random.Random(0)
        with open(path, "w") as file:
            file.write(header)
            file.writelines(line(rng.getrandbits(WIDTH), rng.getrandbits(WIDTH)) for _ in range(rows))
        commands = {"check --vectors": ["check", source, "--vectors", str(path)]}
        if header:
            commands["run --inputs --named"] = ["run", source, "--inputs", str(path), "--named"]
        for name, arguments in commands.items():
            (seconds, memory), *others = (cost(arguments, home) for home in homes)
            ratios = [
                f"{figure(time / seconds)}× the time, {figure(peak / memory)}× the memory" for time, peak in others
            ]
            yield [name, form, f"{figure(seconds)} s", f"{figure(memory)} MB", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--beside", type=Path, action="append", default=[])
    given = parser.parse_args()
    header = ["command", "file", "processor time", "memory", *(f"{home} takes" for home in given.beside)]
    with tempfile.TemporaryDirectory() as folder:
        table(f"{given.rows:,} rows", header, measure(given.rows, [ROOT, *given.beside], Path(folder)))


if __name__ == "__main__":
    main()
