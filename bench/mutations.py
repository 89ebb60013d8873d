"""Is the prover sound? Change one number of a small model, and hold the verdict against exhaustive dense execution.

    python bench/mutations.py [--changes 100] [--seed 0] [--layout LAYOUT ...]

Prints a Markdown table, and exits with 1 if a verdict is contradicted or, in some layout, over a tenth of the changes
to nonzero entries are undecided.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from circuits import Circuit, evaluate
from pausecomp import compiler, sources
from pausecomp.basics.errors import Unsupported
from pausecomp.decompiler.circuit import extract
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.sources.sampling import every_input
from pausecomp.tools.prover import prove

# An output depends on every gate of each.
MODELS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "wires": [
        ("ripple-adder:2", {}),
        ("mux:4", {"precision": "fixed:3.3"}),
        ("compare:2", {"rounding": "even"}),
        ("majority:5", {}),
        ("exact:5,2", {"precision": "constant"}),
        ("parity:4", {"precision": "log"}),
        ("popcount:3", {"accumulate": "exact"}),
        ("sort:4", {"rounding": "floor"}),
    ],
    "gates": [
        ("ripple-adder:2", {}),
        ("compare:2", {"lut": 2, "rounding": "even", "radix": 4}),
        ("majority:5", {"lut": 3, "accumulate": "exact"}),
        ("mux:4", {"lut": 3, "precision": "fixed:3.3", "rounding": "floor"}),
    ],
    "chain": [
        ("ripple-adder:2", {}),
        ("compare:2", {"lut": 2, "rounding": "floor", "radix": 4}),
        ("parity:5", {"lut": 3, "accumulate": "exact"}),
        ("mux:4", {"lut": 3, "precision": "fixed:3.3", "rounding": "even"}),
    ],
    "wide": [
        ("ripple-adder:2", {}),
        ("compare:2", {"lut": 3, "rounding": "even"}),
        ("majority:5", {}),
        ("mux:4", {"precision": "fixed:3.3"}),
    ],
}
COLUMNS = ("changes", "function altered", "proved", "refuted", "undecided", "not extracted", "contradicted")
MOST_UNDECIDED = 0.1


@dataclass(frozen=True)
class Change:
    tensor: str
    index: tuple[int, ...]
    old: int
    new: int


def draw(model: Model, rng: random.Random) -> Change:
    """Half of the changes are to the position table. Most entries are 0, but three changes in four are to others."""
    in_table, nonzero = rng.random() < 0.5 and model.transformer.positions is not None, rng.random() < 0.75
    tensors = dict(model.transformer.named_parameters())
    entries = {
        name: ((tensor != 0) == nonzero).nonzero()
        for name, tensor in tensors.items()
        if (name == "positions") == in_table
    }
    (name,) = rng.choices(list(entries), [len(found) for found in entries.values()])
    index = tuple(entries[name][rng.randrange(len(entries[name]))].tolist())
    arithmetic = model.transformer.arithmetic
    old, one, largest = int(tensors[name][index]), int(arithmetic.one), int(arithmetic.largest)
    values = (0, -old, 2 * old, old + 1, old - 1, old + one, old - one, rng.randint(-largest, largest))
    return Change(name, index, old, rng.choice([new for new in values if new != old and abs(new) <= largest]))


@contextmanager
def changed(model: Model, change: Change) -> Iterator[None]:
    tensor = model.transformer.get_parameter(change.tensor)
    tensor[change.index] = change.new
    try:
        yield
    finally:
        tensor[change.index] = change.old


def judge(source: Circuit, model: CircuitModel) -> list[str]:
    """The columns in which this model counts."""
    rows = every_input(source.num_inputs)
    values, pending = model.readout(rows, "dense")
    wrong = (pending | (values != evaluate(source, rows))).any(axis=1)
    proof = prove(source, model)
    found = {
        "changes": True,
        "function altered": wrong.any(),
        {"different": "refuted"}.get(proof.verdict, proof.verdict): True,
        "contradicted": proof.verdict == "proved" and wrong.any(),
    }
    if proof.counterexample is not None:
        found["contradicted"] = not wrong[int(proof.counterexample, 2)]
    # A wrong circuit would still give the right verdict on a broken model, so it is checked in its own right.
    try:
        found["contradicted"] |= pending.any() | np.any(evaluate(extract(model), rows) != values)
    except Unsupported:
        found["not extracted"] = True
    return [column for column, holds in found.items() if holds]


def study(layout: str, changes: int, seed: int) -> dict[str, Counter[str]]:
    """Counts for the entries that were "nonzero" and "zero", over `changes` changes to each model."""
    rng, counts = random.Random(seed), {"nonzero": Counter[str](), "zero": Counter[str]()}
    for name, options in MODELS[layout]:
        source = sources.read(name)
        model = compiler.compile(source, layout=layout, **options)
        assert isinstance(source, Circuit) and isinstance(model, CircuitModel)
        for _ in range(changes):
            change = draw(model, rng)
            with changed(model, change):
                columns = judge(source, model)
            counts["nonzero" if change.old else "zero"].update(columns)
            if "contradicted" in columns:
                print(f"contradicted: {name} in {layout} {options} {change}", file=sys.stderr)
    return counts


def fails(counts: dict[str, Counter[str]]) -> bool:
    nonzero = counts["nonzero"]
    too_many = nonzero["undecided"] > MOST_UNDECIDED * nonzero["changes"]
    return too_many or any(row["contradicted"] for row in counts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--changes", type=int, default=100, help="to each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--layout", nargs="+", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(f"| layout | entry was | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}")
    failed = False
    for layout in arguments.layout:
        counts = study(layout, arguments.changes, arguments.seed)
        for entry, row in counts.items():
            print(f"| `{layout}` | {entry} | {' | '.join(f'{row[column]:,}' for column in COLUMNS)} |", flush=True)
        failed |= fails(counts)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
