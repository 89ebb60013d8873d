"""Every tool on programs and regular expressions, each at a small size and at ten times that.

    python -m bench.languages [NAME...]

It gives processor time, so that the ratio of the two sizes means something on a busy machine too. The last table is a
circuit's data set with hints, written to .npz.
"""

import random
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import pausecomp
from bench.common import duration, figure, table


def word_list(size: int) -> str:
    chance = random.Random(3)
    return "regex:" + "|".join("".join(chance.choices("abcdefgh", k=chance.randint(3, 7))) for _ in range(size))


SOURCES: dict[str, Callable[[int], str]] = {
    "blocks": "blocks:{}".format,
    "shuffle": "shuffle:{}".format,
    "nested": lambda size: "regex:" + "(a" * size + "b)*" * size,
    "words": word_list,
}
SIZES = (3, 30)


def spent(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def times(source: str) -> dict[str, float]:
    program = pausecomp.read(source)
    model, whole = pausecomp.compile(program), pausecomp.compile(program, precision="constant")
    words = list(np.random.default_rng(0).integers(len(program.alphabet), size=(100, 100)))
    jobs = {
        "compile": lambda: pausecomp.compile(source),
        "run": lambda: model.run(words),
        "check": lambda: require(pausecomp.check(program, model)),
        "prove": lambda: require(pausecomp.prove(program, whole, time_limit=600)),
        "decompile": lambda: pausecomp.decompile(whole),
        "dataset": lambda: pausecomp.dataset(program),
    }
    if program.next:
        jobs["generate"] = lambda: pausecomp.generate(model, count=100)
    return {name: spent(job) for name, job in jobs.items()}


def require(outcome: object) -> None:
    if not outcome:
        raise SystemExit(str(outcome))


def rows(names: list[str]) -> Iterator[list[str]]:
    for name in names:
        small, large = (times(SOURCES[name](size)) for size in SIZES)
        for job in small:
            yield [name, job, duration(small[job]), duration(large[job]), figure(large[job] / small[job])]


def hints(folder: Path) -> Iterator[list[str]]:
    for samples in (1000, 10_000):
        options = {"samples": samples, "hints": True}
        seconds = spent(lambda: pausecomp.dataset("random-ac0:64,depth=8,size=1000", folder / "d.npz", **options))  # noqa: B023
        yield [f"{samples:,}", duration(seconds), figure((folder / "d.npz").stat().st_size / 1e6)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    times("dyck")  # so that no row pays for imports
    table("Programs", ["source", "job", *(f"size {n}" for n in SIZES), "ratio"], rows(sys.argv[1:] or [*SOURCES]))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            table("Hints for 1,000 gates", ["rows", "time", "MB"], hints(Path(scratch)))
