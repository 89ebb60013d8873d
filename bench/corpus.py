"""Every benchmark of a corpus, the largest too, in each layout: run against its vectors, and then proved.

Names each file that fails on standard error, and then exits with 1.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from common import duration, table

import pausecomp
from pausecomp.basics.options import LAYOUTS

SUITES = ("sequential", "quirks", "mcnc", "iscas85", "epfl")
HEADER = ("layout", "suite", "files", "match", "proved", "bits", "tokens", "time to prove", "longest")


class Result(NamedTuple):
    matches: bool
    proved: bool
    bits: int
    tokens: int
    seconds: float  # of the processor, for the proof
    name: str


def measure(path: Path, layout: str) -> Result:
    circuit = pausecomp.read(path)
    model = pausecomp.compile(circuit, layout=layout)
    start = time.process_time()
    proof = pausecomp.prove(circuit, model, time_limit=600)
    seconds = time.process_time() - start
    report, facts = pausecomp.check(model, vectors=f"{path}.vectors"), model.info()
    if not (proof and report):
        print(f"{path} in {layout}:\n{report}\n{proof}", file=sys.stderr)
    return Result(bool(report), bool(proof), facts["bits"], facts["tokens"], seconds, path.name)


def summary(results: list[Result]) -> tuple[object, ...]:
    matches, proved, bits, tokens, seconds, names = zip(*results, strict=True)
    times = duration(sum(seconds)), f"{duration(max(seconds))}, {names[seconds.index(max(seconds))]}"
    return len(results), sum(matches), sum(proved), max(bits), f"{sum(tokens):,}", *times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help=f"a folder with {'/, '.join(SUITES)}/")
    parser.add_argument("--layout", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--suite", nargs="+", choices=SUITES, help="by default all, but ISCAS-85 alone in wide")
    arguments = parser.parse_args()
    if arguments.corpus is None:
        return 0
    warnings.simplefilter("ignore", UserWarning)  # files with latches
    pausecomp.prove("adder:8")  # imports
    every: list[Result] = []

    def row(layout: str, suite: str) -> tuple[object, ...]:
        paths = [vectors.with_suffix("") for vectors in sorted((arguments.corpus / suite).glob("*.vectors"))]
        if not paths:
            parser.error(f"there are no .vectors files in {arguments.corpus / suite}")
        every.extend(results := [measure(path, layout) for path in paths])
        return layout, suite, *summary(results)

    def suites(layout: str) -> tuple[str, ...]:
        return arguments.suite or (("iscas85",) if layout == "wide" else SUITES)

    table("Benchmarks", HEADER, (row(layout, suite) for layout in arguments.layout for suite in suites(layout)))
    return int(not all(result.matches and result.proved for result in every))


if __name__ == "__main__":
    sys.exit(main())
