"""The processor time of each tool on a model and on one ten times as large, and on cases that are hard for it."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import corpus_folder, duration, figure, table

import pausecomp
from pausecomp.basics.errors import Notice

WIDTHS = {"wires": (24, 76), "gates": (24, 76), "chain": (24, 76), "wide": (6, 19)}  # of two array multipliers
Job = Callable[[], object]
Row = tuple[str, ...]


def processor_time(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def circuit_jobs(width: int, layout: str) -> dict[str, Callable[[pausecomp.Model], object]]:
    """Each is given a new model, so its time includes tracing."""
    source = pausecomp.read(f"array-multiplier:{width}")
    inputs = np.random.default_rng(0).random((1024, 2 * width)) < 0.5
    other, last = replace(source, outputs=np.roll(source.outputs, 1)), layout == "wide"
    return {
        "`run`, 1,024 inputs": lambda model: model.run(inputs),
        "`check`": lambda model: pausecomp.check(source, model, samples=4096),
        "`check` that fails": lambda model: pausecomp.check(other, model, samples=4096),
        "`prove`": lambda model: pausecomp.prove(source, model),
        "`decompile`": pausecomp.decompile,
        "`trace`, last layer": lambda model: model.trace(inputs[:4], layers=-1, tokens=-1 if last else None),
        "`force`": lambda model: model.force({"a[3]": 1}).run(inputs),
        "`patch`, a donor each": lambda model: model.patch(1, -1, donor=inputs[63::-1]).readout(inputs[:64]),
    }


def growth() -> Iterator[Row]:
    cells: dict[str, list[str]] = {}
    for layout, widths in WIDTHS.items():
        small, large = (first_uses(width, layout) for width in widths)
        for name in large:
            cells.setdefault(name, []).append(f"{duration(large[name])} ({figure(large[name] / small[name])}×)")
    return ((name, *row) for name, row in cells.items())


def first_uses(width: int, layout: str) -> dict[str, float]:
    """The least of two times, so that none pays for loading a kernel."""

    def once(job: Callable[[pausecomp.Model], object]) -> float:
        model = pausecomp.compile(f"array-multiplier:{width}", layout=layout)
        return processor_time(lambda: job(model))

    return {name: min(once(job), once(job)) for name, job in circuit_jobs(width, layout).items()}


def threshold(weights: list[int], least: int) -> pausecomp.Circuit:
    builder = pausecomp.CircuitBuilder("threshold")
    builder.output("y", builder.threshold(builder.inputs("x", len(weights)), least, weights=weights))
    return builder.build()


def random_pla(cubes: int) -> pausecomp.Circuit:
    rng = np.random.default_rng(0)
    lines = ["".join([*rng.choice(list("01-"), 32), " ", *rng.choice(list("01"), 8)]) for _ in range(cubes)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "cubes.pla").write_text("\n".join([".i 32", ".o 8", *lines, ".e"]))
        return pausecomp.read(path)


def force_each(source: Path, layout: str) -> bool:
    model, inputs = pausecomp.compile(source, layout=layout, keep_all=True), np.eye(32, dtype=bool)
    return all(model.force({name: 1}).run(inputs).size for name in model.layout.names if name)


def hard_cases(corpus: Path | None) -> Iterator[Row]:
    cubes, rng = random_pla(2000), np.random.default_rng(0)
    many = threshold((rng.integers(1, 1000, 1000) * rng.choice([1, -1], 1000)).tolist(), 7)
    comparator = threshold([sign << place for sign in (1, -1) for place in range(32)], 1)
    cases: dict[str, tuple[Callable[[str], object], str, str]] = {
        "`prove` a PLA of 2,000 cubes": (lambda layout: pausecomp.prove(cubes, layout=layout), "gates", "wires"),
        "`check` a threshold of 1,000 weights": (lambda layout: pausecomp.check(many, layout=layout), "wide", "wires"),
        "`prove` a 32-bit comparator, as one threshold": (
            lambda layout: pausecomp.prove(comparator, layout=layout),
            "wide",
            "wires",
        ),
    }
    if corpus:
        c6288 = corpus / "iscas85" / "c6288.bench"
        cases["force each signal of c6288 in turn"] = lambda layout: force_each(c6288, layout), "wide", "chain"
    for name, (job, *layouts) in cases.items():
        passed: list[object] = []
        times = [processor_time(lambda x=x, job=job, passed=passed: passed.append(job(x))) for x in layouts]
        assert all(passed), name
        yield name, *(f"{duration(each)} in `{layout}`" for each, layout in zip(times, layouts, strict=True))


def main() -> None:
    corpus = corpus_folder(__doc__)
    warnings.simplefilter("error", Notice)  # a fall back to dense attention would take days
    for layout in ("wires", "gates"):  # so that no row pays for loading the kernels
        assert pausecomp.check("array-multiplier:64", layout=layout)
        assert pausecomp.prove("array-multiplier:64", layout=layout)
    table("Hard cases, with compiling", ("job", "time", "beside"), hard_cases(corpus))
    table("Tools", ("job", *(f"`{layout}`" for layout in WIDTHS)), growth())


if __name__ == "__main__":
    main()
