"""Makes docs/results.md, its figures and the rows behind them.

    python bench/results.py [--corpus FOLDER] [--resume]

The folder holds iscas85/*.bench and epfl/*.aig; without it, their rows stay as they are. Each claim on the page is
computed from the rows or checked against them, and a claim that fails stops the run before the page is written.
"""

import argparse
import contextlib
import csv
import json
import platform
import shlex
import sys
from collections.abc import Iterable, Sequence
from glob import glob
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from textwrap import fill
from typing import Any

from pausecomp.basics import files
from pausecomp.cli import main as pausecomp
from pausecomp.experiments.sweeps.cells import COLUMNS, Row

DOCS = Path(__file__).resolve().parents[1] / "docs"
FORMATS = "fixed:{2.1,3.2,4.3,5.4,6.5}"

# The arguments of `pausecomp sweep`, and the panels of its figure.
SWEEPS = {
    "ac0": ("'{or,equal,mux}:4..1024' '{compare,adder}:4..64'", "tokens,layers,width,bits"),
    "tradeoff": ("'{parity,majority}:8..256' --precision constant,log", "tokens,layers,width,bits"),
    "frontier": (f"'{{parity,majority}}:64' --lowering fit --precision '{FORMATS}'", "frontier"),
    "parity": ("'parity:4..64,{depth=3,depth=4,form=threshold}'", "tokens,bits"),
    "majority": (f"majority:4..128 --precision '{FORMATS}'", "errors,accuracy"),
    "majority-scan": ("majority:4..512 --scan", ""),
    "or": ("or:2..1024 --precision fixed:2.1 --accumulate stepwise,exact", ""),
    "or-scan": ("or:2..1024 --scan --accumulate stepwise,exact", "bits"),
    "dyck": ("dyck --scan --lengths 16384 --precision 'fixed:7.{4..12..2},bfloat16,float16,float32,float64'", "length"),
    "dyck-scan": ("dyck --scan --lengths 16,64,256,1024", ""),
    "corpus": ("iscas85/*.bench epfl/*.aig --samples 256 --jobs 1", ""),
}


def measure(name: str, resume: bool) -> None:
    text, panels = SWEEPS[name]
    arguments = [path for word in shlex.split(text) for path in (sorted(glob(word)) if "*" in word else [word])]
    arguments += ["-o", str(DOCS / "results" / f"{name}.csv"), *([] if resume else ["--overwrite"])]
    arguments += ["--plot", str(DOCS / "images" / f"results-{name}.png"), "--panels", panels] if panels else []
    if status := pausecomp(["sweep", *arguments]):
        sys.exit(status)


def describe_machine() -> None:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    facts = {"processor": processor, "python": platform.python_version(), "torch": version("torch").partition("+")[0]}
    files.write_bytes(DOCS / "results" / "machine.json", f"{json.dumps(facts)}\n".encode())


def rows(name: str, **where: object) -> list[Row]:
    """Those of a sweep's saved rows that have the given values; there must be some."""
    with open(DOCS / "results" / f"{name}.csv", encoding="utf-8", newline="") as file:
        every = [
            {
                key: COLUMNS[key](text) if text and COLUMNS[key] is not bool else text or None
                for key, text in row.items()
            }
            for row in csv.DictReader(file)
        ]
    chosen = [row for row in every if all(row[key] == value for key, value in where.items())]
    claim(bool(chosen), f"{name} has rows with {where}")
    return chosen


def claim(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"the rows do not show that {what}; find out why, or change the page")


def only(chosen: Iterable[Row], column: str) -> Any:
    """The value that all these rows share."""
    values = {row[column] for row in chosen}
    claim(len(values) == 1, f"{column} is the same throughout (it is {values})")
    return values.pop()


def log2(row: Row) -> int:
    return int(row["n"]).bit_length() - 1


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    body = [[f"{value:,}" if isinstance(value, int) else str(value) for value in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---", *["--:"] * (len(header) - 1)], *body])


def evidence(name: str, description: str = "") -> str:
    """The figure, the command that made it, and a link to its rows."""
    text, panels = SWEEPS[name]
    figure = f"![{description}](images/results-{name}.png)\n\n" if panels else ""
    plot = f" --plot {name}.png --panels {panels}" if panels else ""
    return f"{figure}[Rows](results/{name}.csv): `pausecomp sweep {text} -o {name}.csv{plot}`"


def prose(text: str) -> str:
    return fill(" ".join(text.split()), 120, break_long_words=False, break_on_hyphens=False)


def ac0() -> list[str]:
    every, lines = rows("ac0", verdict="proved"), []
    claim(every == rows("ac0"), "every AC0 model is proved")
    for family in dict.fromkeys(row["family"] for row in every):
        first, *_, last = members = rows("ac0", family=family)
        spans = [f"{first[key]:,} to {last[key]:,}" for key in ("n", "width", "pause_tokens")]
        lines.append([f"`{family}`", spans[0], only(members, "bits"), only(members, "layers"), *spans[1:]])
    pairs = [(a, b) for a, b in pairwise(every) if a["family"] == b["family"]]
    claim(all(b["n"] == 2 * a["n"] for a, b in pairs), "n doubles")
    steps = [b["width"] - a["width"] for a, b in pairs]
    claim(0 < min(steps) <= max(steps) <= 4, "width grows as log n")
    return [
        "## AC0: constant precision and depth",
        prose(f"""All {len(every)} models are proved, all in `{only(every, "precision")}`, which has
            {only(every, "bits")} bits. Within a family the number of layers never changes. Each doubling of n adds
            {min(steps)} to {max(steps)} channels, so the width grows as log n. The circuit's size goes into pause
            tokens."""),
        table(["family", "n", "bits", "layers", "width", "pause tokens"], lines),
        evidence("ac0", "Pause tokens, layers, width and bits of five AC0 families against n"),
    ]


def tradeoff() -> list[str]:
    every, lines = rows("tradeoff"), []
    claim(only(every + rows("frontier") + rows("parity"), "verdict") == "proved", "every model is proved")
    for family in ("parity", "majority"):
        constant, log = (rows("tradeoff", family=family, requested=name) for name in ("constant", "log"))
        claim(all(row["bits"] == 2 * log2(row) for row in log), "the bits are 2 log n")
        claim(only(log, "layers") < constant[0]["layers"] < constant[-1]["layers"], "few bits cost depth")
        for row in (constant[-1], log[-1]):
            lines.append([f"`{row['source']}`", row["requested"], row["bits"], row["layers"], row["pause_tokens"]])
    parity, majority = (rows("tradeoff", family=family, requested="log") for family in ("parity", "majority"))
    claim(all(row["pause_tokens"] == (row["n"] + 1) ** 2 for row in parity), "parity takes (n + 1)² pauses")
    claim(all(row["pause_tokens"] == row["n"] + 1 for row in majority), "majority takes n + 1 pauses")
    held = rows("parity", family="parity:depth=3")
    factors = [b["pause_tokens"] / a["pause_tokens"] for a, b in pairwise(held)]
    claim(all(a < b for a, b in pairwise(factors)), "the growth speeds up")
    *split, whole = rows("frontier", family="majority")
    return [
        "## Parity and majority: bits, depth and pause tokens",
        prose(f"""Neither function is in AC0, so something must grow with n. Held at
            {only(rows("tradeoff", requested="constant"), "bits")} bits, the models get deeper. With 2 log₂ n bits,
            parity stays at {only(parity, "layers")} layers with (n + 1)² pause tokens, and majority at
            {only(majority, "layers")} layers with n + 1. Every model in this section is proved."""),
        table(["source", "precision", "bits", "layers", "pause tokens"], lines),
        evidence("tradeoff", "Resources of parity and majority against n, at constant and at logarithmic precision"),
        prose(f"""Parity can keep both {only(held, "bits")} bits and {only(held, "layers")} layers, as ANDs and ORs of
            depth 3, and then pays in pause tokens. Doubling n from {held[0]["n"]} to {held[-1]["n"]} multiplies them
            by {", ".join(f"{factor:.1f}" for factor in factors)}, up to {held[-1]["pause_tokens"]:,}. For a power of
            n, that factor would settle."""),
        evidence("parity", "Pause tokens and bits of parity at three fixed depths"),
        prose(f"""Between the extremes, `--lowering fit` adapts the circuit to the format. For majority of {whole["n"]}
            it finds no middle way: {only(split, "layers")} layers with {split[0]["bits"]} to {split[-1]["bits"]} bits,
            and {whole["layers"]} with {whole["bits"]}."""),
        evidence("frontier", "Layers against pause tokens, marked with bits, for parity and majority"),
    ]


def majority_held() -> list[str]:
    four, scan = rows("majority", bits=4), rows("majority-scan", verdict="proved")
    right = [row for row in four if row["verdict"] == "proved"][-1]
    wrong = [row for row in four if row["n"] > right["n"]]
    claim(only(wrong, "verdict") == "wrong" and abs(wrong[-1]["accuracy"] - 0.5) < 0.05, "4 bits end at a coin toss")
    claim(all(a["bits"] < b["bits"] for a, b in pairwise(scan)), "the least format grows with n")
    claim(scan == rows("majority-scan"), "every least format is proved")
    spare = sorted({row["bound_bits"] - row["bits"] for row in scan})
    return [
        "## Majority when the depth is held",
        prose(f"""As one gate, majority has {only(rows("majority") + scan, "layers")} layers. With 4 bits it is proved
            at n = {right["n"]} and wrong at every larger n tried. Its accuracy is {wrong[0]["accuracy"]:.0%} at
            n = {wrong[0]["n"]} and {wrong[-1]["accuracy"]:.0%} at n = {wrong[-1]["n"]}, about that of a coin."""),
        evidence("majority", "Accuracy of a single majority gate against n and against bits"),
        prose(f"""The scan finds the least format in which these weights are right, and each is proved. The compiler's
            bound asks for {" or ".join(map(str, spare))} more bits than that."""),
        scan_table("n", scan),
        evidence("majority-scan"),
    ]


def scan_table(size: str, scan: Sequence[Row]) -> str:
    lines = ([r["n"], f"`{r['precision']}`", r["bits"], f"`{r['bound_precision']}`", r["bound_bits"]] for r in scan)
    return table([size, "least format", "bits", "compiler's bound", "bits"], lines)


def accumulation() -> list[str]:
    stepwise, exact = (rows("or", accumulate=mode) for mode in ("stepwise", "exact"))
    least_stepwise, least_exact = (rows("or-scan", accumulate=mode) for mode in ("stepwise", "exact"))
    first = rows("or", accumulate="exact", verdict="wrong")[0]["n"]
    claim(only(stepwise + rows("or-scan"), "verdict") == "proved", "stepwise OR and the least formats are proved")
    claim(all((row["verdict"] == "wrong") == (row["n"] >= first) for row in exact), "exact OR stays wrong")
    claim(all(row["bits"] == log2(row) + 2 for row in least_exact), "exact OR needs log n + 2 bits")
    return [
        "## OR: constant precision rests on the saturating normaliser",
        prose(f"""Under `stepwise` accumulation the softmax's denominator stops at the format's largest number, so one
            true input among n keeps a weight above 0. OR is proved in `{only(rows("or"), "precision")}` for every n
            tried, up to {stepwise[-1]["n"]:,}, and the scan proves it even in `{only(least_stepwise, "precision")}`,
            with {only(least_stepwise, "bits")} bits. Under `exact` accumulation the denominator is n. Then the same
            {only(exact, "bits")} bits are wrong from n = {first} on, and the least format that works has log₂ n + 2
            bits: {least_exact[-1]["bits"]} at n = {least_exact[-1]["n"]:,}."""),
        evidence("or-scan", "The fewest bits for OR against n, under stepwise and exact accumulation"),
        evidence("or"),
    ]


def dyck() -> list[str]:
    every, scan = rows("dyck"), rows("dyck-scan")
    failed, fixed = rows("dyck", verdict="wrong"), rows("dyck", accumulate="exact")
    claim(all(row["failing_length"] > row["max_length"] for row in failed), "no word within max_length fails")
    claim(all(r["failing_length"] == 2 << int(r["precision"].split(".")[1]) for r in fixed), "2^(S+1) fails first")
    claim(only(scan, "verdict") == "tested" and all(r["bits"] == log2(r) + 4 for r in scan), "log N + 4 bits do")
    lines = [
        [
            f"`{r['precision']}`",
            r["bits"],
            "none" if r["max_length"] < 0 else r["max_length"],
            r["failing_length"] or "–",
        ]
        for r in every
    ]
    spare = sorted({row["bound_bits"] - row["bits"] for row in scan})
    return [
        "## Dyck-1: usable length against format",
        prose(f"""No word within a model's `max_length` failed. That length comes from an error bound, and the first
            failure lies well beyond it: in fixed point with S fraction bits, at 2^(S+1) symbols. Words of up to
            {only(every, "n"):,} symbols were searched; a dash says that none failed, which is not a proof."""),
        table(["format", "bits", "`max_length`", "shortest failing word found"], lines),
        evidence("dyck", "For each format, the promised length and the shortest failing word of Dyck-1"),
        prose(f"""The least format in which no word of up to N symbols was found to fail has log₂ N + 4 bits. The
            compiler's bound asks for {" or ".join(map(str, spare))} more."""),
        scan_table("N", scan),
        evidence("dyck-scan"),
    ]


def corpus() -> list[str]:
    if not (DOCS / "results" / "corpus.csv").exists():
        return []
    every, machine = rows("corpus"), json.loads((DOCS / "results" / "machine.json").read_text(encoding="utf-8"))
    claim(all(row["verdict"] in ("proved", "tested") for row in every), "no benchmark is wrong or refused")
    proved, largest = sum(row["verdict"] == "proved" for row in every), max(every, key=lambda row: row["tokens"])
    lines = [
        [
            f"`{row['source']}`",
            *(row[key] for key in ("source_size", "tokens", "layers", "width")),
            *(f"{row[f'{step}_seconds'] or 0:.2f}" for step in ("compile", "run", "prove")),
            row["verdict"],
        ]
        for row in sorted(every, key=lambda row: (row["source"].startswith("epfl"), row["tokens"]))
    ]
    return [
        "## ISCAS-85 and EPFL as transformers",
        prose(f"""Of these {len(every)} circuits, {proved} are proved equal to their models on all inputs. Every model
            has {only(every, "bits")} bits. The largest, that of `{Path(largest["source"]).stem}`, has
            {largest["tokens"]:,} tokens and {largest["layers"]:,} layers, and a width of only {largest["width"]}. Times
            are in seconds, on one core of this processor: {machine["processor"]}, with Python {machine["python"]} and
            torch {machine["torch"]}. A run is of up to {max(row["samples"] for row in every)} inputs, and includes
            finding the attention pattern."""),
        table(["circuit", "gates", "tokens", "layers", "width", "compile", "run", "prove", "verdict"], lines),
        evidence("corpus"),
        prose("""The circuits are those of F. Brglez and H. Fujiwara (ISCAS 1985), and of L. Amarù, P.-E. Gaillardon
            and G. De Micheli (the EPFL Combinational Benchmark Suite, IWLS 2015). They are not in this repository."""),
    ]


def page() -> str:
    introduction = prose("""`python bench/results.py --corpus FOLDER` writes this page, its figures and its rows, and
        checks each measured claim against the rows. The folder holds `iscas85/*.bench` and `epfl/*.aig`.
        [Sweeps and data sets](sweeps.md) explains the columns. "Proved" is the prover's verdict on the weights, for all
        inputs. The figures describe these constructions, and are not lower bounds for all transformers. Grey curves
        are theory, not fits.""")
    sections = (ac0, tradeoff, majority_held, accumulation, dyck, corpus)
    return "\n\n".join(["# Results", introduction, *(part for section in sections for part in section())]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", metavar="FOLDER", type=Path)
    parser.add_argument("--resume", action="store_true", help="keep the rows that are there")
    arguments = parser.parse_args()
    if arguments.corpus and not all(any(arguments.corpus.glob(p)) for p in ("iscas85/*.bench", "epfl/*.aig")):
        parser.error(f"{arguments.corpus} must hold iscas85/*.bench and epfl/*.aig")
    for folder in ("results", "images"):
        (DOCS / folder).mkdir(parents=True, exist_ok=True)
    for name in SWEEPS:
        if name != "corpus":
            measure(name, arguments.resume)
        elif arguments.corpus:
            with contextlib.chdir(arguments.corpus):  # so that the rows do not name the folder
                measure(name, arguments.resume)
            describe_machine()
    files.write_bytes(DOCS / "results.md", page().encode())


if __name__ == "__main__":
    main()
