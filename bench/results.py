"""Makes docs/results.md, its figures and the rows behind them.

    python bench/results.py [RUN...] [--resume]

Without names, every run is measured again. Each claim on the page is computed from the rows or checked against them,
and a claim that fails stops the script before the page is written.
"""

import argparse
import csv
import io
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from textwrap import fill
from typing import Any

from pausecomp.basics import files
from pausecomp.basics.options import GOALS, LAYOUTS
from pausecomp.cli import main as pausecomp
from pausecomp.experiments.sweeps.cells import Row
from pausecomp.experiments.sweeps.tables import field_of

DOCS = Path(__file__).resolve().parents[1] / "docs"
CIRCUIT = "array-multiplier:8"
HARD = "'{equal,majority,squaring,permutations}:2..16' permutations:2..16,form=tree"
SMALL, SHALLOW = (f"--optimize {goal} --effort 0" for goal in ("size", "depth"))
NETLISTS = "ripple-adder:32 adder:32 array-multiplier:8 popcount:32"

# A command of pausecomp, and the options of its figure if it has one.
RUNS = {
    "synthesis": (f"sweep {NETLISTS} --layout gates --lut 4 --optimize none,depth,size", ""),
    "layouts": (
        f"frontier {CIRCUIT} --precision constant --radix 2 --effort 1",
        "--axes extra_tokens,width --axes layers,width",
    ),
    "radix": (f"frontier {CIRCUIT} --layout gates --lut 4 --optimize size", ""),
    "one-digit": ("sweep array-multiplier:4..16 --layout gates --radix 4096 --optimize size", ""),
    "tradeoff": (f"sweep '{{parity,majority}}:8..256' --precision constant,log {SHALLOW}", "--panels layers,bits"),
    "parity": ("sweep parity:4..64,depth=3", ""),
    "majority": ("sweep majority:4..128 --precision fixed:2.1", ""),
    "majority-scan": ("sweep majority:16..128 --scan", ""),
    "or": ("sweep or:2..256 --layout wires,gates --precision fixed:2.1 --accumulate stepwise,exact", ""),
    "hard": (f"sweep {HARD} --optimize none,depth --effort 0", "--panels layers,bits"),
    "hard-chain": (f"sweep {HARD} --layout chain {SMALL}", ""),
    "serial": ("sweep data/serial_adder.v data/serial_parity.v --layout recurrent --lut 3", ""),
    "unrolled": (
        f"sweep data/serial_adder.v data/serial_parity.v --cycles 8,64,512 --layout chain --lut 3 {SMALL}",
        "",
    ),
    "arithmetics": ("sweep dyck --precision float32,float64,log,constant", ""),
    "dyck": ("sweep dyck --scan --lengths 1024 --precision 'fixed:7.{4,6,8},bfloat16,float16'", ""),
}


def measure(name: str, resume: bool) -> None:
    """The rows are kept without their timings, so that they change only when the models do."""
    (command, figure), path = RUNS[name], DOCS / "results" / f"{name}.csv"
    arguments = [*shlex.split(command), "--jobs", "0", "-o", str(path), *([] if resume else ["--overwrite"])]
    arguments += ["--plot", str(DOCS / "images" / f"results-{name}.png"), *figure.split()] if figure else []
    if status := pausecomp(arguments):
        sys.exit(status)
    header, *lines = csv.reader(path.read_text(encoding="utf-8").splitlines())
    untimed = (["" if h.endswith("_seconds") else text for h, text in zip(header, line, strict=True)] for line in lines)
    csv.writer(kept := io.StringIO(), lineterminator="\n").writerows([header, *untimed])
    files.write_bytes(path, kept.getvalue().encode())


def rows(name: str, **where: object) -> list[Row]:
    """Those of a run's saved rows that have the given values; there must be some."""
    with open(DOCS / "results" / f"{name}.csv", encoding="utf-8", newline="") as file:
        every = [{column: field_of(column, text) for column, text in row.items()} for row in csv.DictReader(file)]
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


def table(header: Sequence[object], lines: Iterable[Sequence[object]]) -> str:
    body = [[f"{value:,}" if isinstance(value, int) else str(value) for value in line] for line in lines]
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [map(str, header), ["---", *["--:"] * (len(header) - 1)], *body]
    )


def evidence(*names: str, figure: str = "") -> str:
    """The first run's figure, and for each run a link to its rows and the command that made them."""
    lines = [f"![{figure}](images/results-{names[0]}.png)\n"] if figure else []
    for name in names:
        command, options = RUNS[name]
        plot = f" --plot {name}.png {options}" if options else ""
        lines.append(f"- [Rows](results/{name}.csv): `pausecomp {command}{plot}`")
    return "\n".join(lines)


def proved(*names: str) -> None:
    claim(only((row for name in names for row in rows(name)), "verdict") == "proved", f"all of {names} is proved")


def span(members: Sequence[Row], column: str) -> str:
    least, most = (pick(row[column] for row in members) for pick in (min, max))
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def prose(text: str) -> str:
    return fill(" ".join(text.split()), 120, break_long_words=False, break_on_hyphens=False)


def synthesis() -> list[str]:
    proved("synthesis")
    lines = []
    for source in NETLISTS.split():
        written, shallow, small = (rows("synthesis", source=source, optimize=goal)[0] for goal in (None, *GOALS))
        claim(shallow["layers"] <= written["layers"], "--optimize depth is never deeper")
        claim(small["pause_tokens"] <= written["pause_tokens"], "--optimize size is never larger")
        lines.append([f"`{source}`", *(f"{r['layers']} / {r['pause_tokens']:,}" for r in (written, shallow, small))])
    (version,) = {row["abc"] for row in rows("synthesis")} - {None}
    return [
        "## The function, not the netlist",
        prose(f"""A netlist's cost says as much about its author as about its function. The first two rows below are
            the same function, and [logic synthesis](synthesis.md) brings them close together. Each cell gives the
            layers and the pause tokens in `gates` with K = {only(rows("synthesis"), "lut")}. The rewrites on this page
            are those of ABC {version}."""),
        table(["source", "as written", "for depth", "for size"], lines),
        evidence("synthesis"),
        prose("""Synthesis is a search, and a longer one finds more. [Its page](synthesis.md#beside-the-epfl-records)
            sets our depth and size on ten circuits of the EPFL suite beside the records."""),
    ]


def layouts() -> list[str]:
    proved("layouts")
    best = {name: min(rows("layouts", layout=name), key=lambda row: row["parameters"]) for name in LAYOUTS}
    wires, gates, _, wide = best.values()
    columns = ("pause_tokens", "generated_tokens", "layers", "width", "parameters")
    lines = ([f"`{name}`", row["lut"] or "–", *(row[column] for column in columns)] for name, row in best.items())
    claim(only(rows("layouts", layout="chain"), "layers") == 1, "a chain of thought takes one layer")
    claim(wide["pause_tokens"] == wide["generated_tokens"] == 0, "wide adds no token")
    claim(wires["width"] == min(row["width"] for row in rows("layouts")), "wires is the narrowest")
    return [
        "## Pauses, chain of thought or width",
        prose(f"""The frontier of an 8-bit array multiplier, held at {only(rows("layouts"), "bits")} bits, has
            {len(rows("layouts"))} models, of which {sum(bool(row["optimize"]) for row in rows("layouts"))} come from
            synthesis. The table has each [layout's](construction.md) smallest. A pause for each
            wire gives the narrowest model. A pause for each lookup table of K inputs needs
            {wires["pause_tokens"] / gates["pause_tokens"]:.1f} times fewer. Decoding the tables needs one layer. With
            no extra token at all, the circuit moves into the weights, and the model has
            {wide["parameters"] / gates["parameters"]:.1f} times the parameters of `gates`."""),
        table(["layout", "K", "pause tokens", "generated tokens", "layers", "width", "parameters"], lines),
        evidence("layouts", figure="The multiplier's width against its extra tokens and its layers, by layout"),
    ]


def table_size() -> list[str]:
    deepest_first = sorted(rows("layouts", layout="gates"), key=lambda row: (row["lut"], -row["layers"]))
    gates = list({row["lut"]: row for row in deepest_first}.values())
    claim(all(a["layers"] >= b["layers"] and a["width"] < b["width"] for a, b in pairwise(gates)), "K trades them")
    first, last = gates[0], gates[-1]
    columns = ("layers", "width", "pause_tokens", "parameters")
    return [
        "## Depth against width: the table size",
        prose(f"""A larger table covers more levels of the circuit, but its token holds 2^K entries and K addresses.
            From K = {first["lut"]} to {last["lut"]}, the multiplier in `gates` gets
            {first["layers"] / last["layers"]:.1f} times shallower and {last["width"] / first["width"]:.1f} times wider.
            These are the shallowest of the blue points above for each K."""),
        table(["K", *(row["lut"] for row in gates)], ([c.replace("_", " "), *(r[c] for r in gates)] for c in columns)),
    ]


def radix() -> list[str]:
    proved("radix", "one-digit")
    steps, growing = sorted(rows("radix"), key=lambda row: row["bits"]), rows("one-digit")
    claim(all(a["width"] >= b["width"] for a, b in pairwise(steps)), "bits buy width")
    claim(all(abs(row["bits"] - 2 * row["tokens"].bit_length()) <= 2 for row in growing), "bits are 2 log tokens")
    return [
        "## Width against bits: the radix",
        prose(f"""Addresses in a larger base R have fewer digits, and the format must hold the square of one. This is
            the multiplier in `gates` with K = 4, at {only(steps, "layers")} layers and {only(steps, "pause_tokens")}
            pauses:"""),
        table(
            ["R", *(r["radix"] for r in steps)], ([c, *(r[c] for r in steps)] for c in ("bits", "width", "parameters"))
        ),
        prose(f"""With a single digit the width is constant, and the bits are about 2 log₂ of the number of tokens.
            Multipliers of {span(growing, "n")} bits all have width {only(growing, "width")}, with
            {span(growing, "tokens")} tokens in {span(growing, "bits")} bits."""),
        evidence("radix", "one-digit"),
    ]


def depth_against_bits() -> list[str]:
    proved("tradeoff", "parity", "majority-scan")
    lines = []
    for family in ("parity", "majority"):
        constant, log = (rows("tradeoff", family=family, requested=name) for name in ("constant", "log"))
        claim(all(row["bits"] == 2 * log2(row) for row in log), "the bits are 2 log n")
        claim(only(log, "layers") <= constant[0]["layers"] < constant[-1]["layers"], "few bits cost depth")
        for row in (constant[-1], log[-1]):
            lines.append([f"`{row['source']}`", row["requested"], row["bits"], row["layers"], row["pause_tokens"]])
    held, scan = rows("parity"), rows("majority-scan")
    factors = [b["pause_tokens"] / a["pause_tokens"] for a, b in pairwise(held)]
    claim(all(a < b for a, b in pairwise(factors)), "the growth speeds up")
    right, *wrong = rows("majority")
    claim((right["verdict"], only(wrong, "verdict")) == ("proved", "wrong"), "only the least majority fits 4 bits")
    claim(all(row["bits"] == 2 * log2(row) - 2 == row["bound_bits"] - 2 for row in scan), "the bound is 2 bits over")
    return [
        "## Depth against bits",
        prose(f"""Parity and majority are not in AC0, so something must grow with n. Held at
            {only(rows("tradeoff", requested="constant"), "bits")} bits, their `wires` models get deeper, even when
            optimised for depth. With 2 log₂ n bits, the depth is constant. Grey curves are theory, not fits."""),
        table(["source", "precision", "bits", "layers", "pause tokens"], lines),
        evidence("tradeoff", figure="Layers and bits of parity and majority, at constant and logarithmic precision"),
        prose(f"""Parity can keep both {only(held, "bits")} bits and {only(held, "layers")} layers, and then pays in
            pauses: doubling n from {span(held, "n")} multiplies them by
            {", ".join(f"{factor:.1f}" for factor in factors)}, up to {held[-1]["pause_tokens"]:,}. Majority as one gate
            in {only(wrong, "bits")} bits is right at n = {right["n"]} and wrong beyond, with an accuracy of
            {wrong[-1]["accuracy"]:.0%} at n = {wrong[-1]["n"]}. For n = {span(scan, "n")}, the least format in which
            those weights are right has 2 log₂ n − 2 bits, two fewer than the compiler's bound asks for."""),
        evidence("parity", "majority", "majority-scan"),
        *normaliser(),
    ]


def normaliser() -> list[str]:
    stepwise, exact = (rows("or", layout="wires", accumulate=mode) for mode in ("stepwise", "exact"))
    first = rows("or", layout="wires", accumulate="exact", verdict="wrong")[0]["n"]
    claim(only(stepwise + rows("or", layout="gates"), "verdict") == "proved", "stepwise OR and gates are proved")
    claim(all((row["verdict"] == "wrong") == (row["n"] >= first) for row in exact), "exact OR stays wrong")
    return [
        prose(f"""In `wires`, constant precision rests on a softmax whose denominator saturates, so that one true input
            among n keeps a weight above 0. In {only(rows("or"), "bits")} bits, OR is proved up to
            n = {stepwise[-1]["n"]:,} under `stepwise` accumulation, and is wrong from n = {first} under `exact`. In
            `gates` every attention weight is 0 or 1, and OR is proved under both, at a depth that grows as log n."""),
        evidence("or"),
    ]


def hard_cases() -> list[str]:
    proved("hard", "hard-chain")
    # How many layers a doubling of n adds, compared with the doubling before: none, the same, or twice as many.
    families = {
        "equal": ("AC0", 0),
        "majority": ("TC0", 0),
        "permutations:form=tree": ("NC1-complete", 1),
        "permutations": ("NC1-complete", 2),
        "squaring": ("believed serial", 2),
    }
    lines = []
    for family, (kind, growth) in families.items():
        paused, shallow = (rows("hard", family=family, optimize=goal) for goal in (None, "depth"))
        added = [b["layers"] - a["layers"] for a, b in pairwise(paused)]
        claim(all(b == growth * a and bool(b) == bool(growth) for a, b in pairwise(added)), f"{family} grows so")
        spans = [span(paused, "layers"), *(span(shallow, column) for column in ("layers", "pause_tokens", "bits"))]
        lines.append([f"`{family}`", kind, *spans, span(rows("hard-chain", family=family), "generated_tokens")])
    squaring = rows("hard", family="squaring", optimize="depth")
    inputs = squaring[0]["tokens"] - squaring[0]["pause_tokens"]
    chains = rows("hard-chain")
    return [
        "## Where pauses suffice, and where they do not",
        prose(f"""Pauses add parallel work, and no serial steps. They carry AC0 at constant depth and bits, and TC0 at
            constant depth. Composing n [permutations](families.md#serial-problems) of five elements takes depth
            whatever the pauses, unless TC0 = NC1: linear in n one after another, and logarithmic in a tree. Repeated
            squaring is linear as it is written. Its modulus has only {inputs} bits here, so synthesis tabulates the
            whole function in {only(squaring, "layers")} layers, which says nothing of large moduli.
            Decoding does all five in {only(chains, "layers")} layer and
            {only(chains, "bits")} bits, and pays in steps. For n from {span(chains, "n")}:"""),
        table(["family", "class", "layers as written", "optimised", "pause tokens", "bits", "steps in `chain`"], lines),
        evidence("hard", "hard-chain", figure="Layers and bits against n for easy and for serial problems"),
    ]


def every_length() -> list[str]:
    proved("serial", "unrolled")
    lines = []
    for serial in rows("serial"):
        name, unrolled = f"`{serial['source']}`", rows("unrolled", source=serial["source"])
        claim(serial["parameters"] < unrolled[0]["parameters"] < unrolled[-1]["parameters"], "unrolling costs more")
        lines.append([name, "any", f"{serial['generated_tokens']} a cycle", serial["width"], serial["parameters"]])
        lines += [["", row["cycles"], row["generated_tokens"], row["width"], row["parameters"]] for row in unrolled]
    return [
        "## One model for every length",
        prose(f"""Every model above is for one n. The layout [`recurrent`](recurrent.md) keeps a design's state
            in its own tokens, so one model adds numbers of any length, a bit in each cycle, and another gives the
            parity of any number of bits.
            Each has {only(rows("serial"), "layers")} layer and {only(rows("serial"), "bits")} bits, and is proved for
            all cycles. Below each is the same design unrolled in `chain`, whose width and position table grow with the
            length."""),
        table(["design", "cycles", "generated tokens", "width", "parameters"], lines),
        evidence("serial", "unrolled"),
    ]


def arithmetics() -> list[str]:
    every, failed = rows("arithmetics"), rows("dyck")
    claim(
        all(row["verdict"] == ("proved" if row["requested"] == "constant" else "tested") for row in every),
        "only constant precision is proved",
    )
    claim(all((row["max_length"] is None) == (row["verdict"] == "proved") for row in every), "proved is unlimited")
    claim(only(failed, "verdict") == "wrong", "each small format fails")
    claim(all(row["failing_length"] > row["max_length"] for row in failed), "no word within max_length fails")
    fixed, floats = rows("dyck", accumulate="exact"), rows("dyck", accumulate=None)
    claim(all(r["failing_length"] == 2 << int(r["precision"].split(".")[1]) for r in fixed), "2^(S+1) fails first")
    lines = (
        [
            f"`{row['requested']}`" + f", for {row['n']:,} symbols" * (row["requested"] == "log"),
            *(f"`{row['precision']}`", row["bits"], row["layers"], row["width"]),
            "any" if row["max_length"] is None else row["max_length"],
            "yes" if row["verdict"] == "proved" else "no",
        ]
        for row in every
    )
    return [
        "## Dyck-1 in three arithmetics",
        prose("""A [program's model](programs.md) in floats, or in O(log n) bits of fixed point, is right up to a safe
            length that an error bound gives, and is only tested. In constant precision it rounds whole numbers down,
            and is proved from its weights for words of every length. These are the family `dyck`, which is also a
            language model."""),
        table(["`--precision`", "format", "bits", "layers", "width", "safe length", "proved"], lines),
        prose(f"""The bound is cautious. With S fraction bits, the shortest failing word found has 2^(S+1) symbols:
            {fixed[-1]["failing_length"]} in `{fixed[-1]["precision"]}`, whose safe length is {fixed[-1]["max_length"]}.
            {" and ".join(f"`{row['precision']}` fails at {row['failing_length']}" for row in floats)}."""),
        evidence("arithmetics", "dyck"),
    ]


def page() -> str:
    introduction = prose("""What a circuit or a program costs as a transformer, and what can be traded for what. These
        are sizes of pausecomp's constructions, and no lower bounds. Unless the text says otherwise, each model is
        proved from its weights for all inputs. `python bench/results.py` writes this page, its figures and its rows,
        and checks each measured claim against the rows; [sweeps](sweeps.md#rows) explains their columns.""")
    sections = (synthesis, layouts, table_size, radix, depth_against_bits, hard_cases, every_length, arithmetics)
    return "\n\n".join(["# Results", introduction, *(part for section in sections for part in section())]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--resume", action="store_true", help="keep the rows that are there")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(RUNS):
        parser.error(f"there is no run called {unknown.pop()}")
    os.chdir(DOCS.parent)  # the commands name files from there
    for name in arguments.runs or RUNS:
        measure(name, arguments.resume)
    files.write_bytes(DOCS / "results.md", page().encode())


if __name__ == "__main__":
    main()
