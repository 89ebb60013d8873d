"""Theorem 7.1 on random transformers: decompile, print, parse, compile again, and compare all three.

    python bench/decompile.py [--models 60] [--seed 0] [--length 2000]

Prints a Markdown table, and exits with 1 if anything disagrees. The model is run by the dense engine. The three are
compared on the empty word, on all words up to length 8, and after every symbol of some long random words.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import logic
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import ROUNDINGS
from pausecomp.compiler import compile
from pausecomp.compiler.custom import from_tensors
from pausecomp.decompiler.program import extract
from pausecomp.models.program import ProgramModel

SHORT, LONG_WORDS = 8, 4
STATES = 20_000  # below the default, so that the programs are small enough to compile again
Codes = NDArray[np.int32]


def random_model(seed: int, layers: int) -> ProgramModel:
    """Dense Gaussian weights. Models with two layers are narrower and coarser, since their states multiply."""
    chance = np.random.default_rng([seed, layers])
    alphabet = "a b c" if chance.random() < 0.25 else "a b"
    normed = chance.random() < 0.5
    width = int(chance.integers(2, 5 if layers == 1 else 4)) + normed
    fraction_bits = int(chance.integers(2, 4) if layers == 1 else chance.integers(1, 3))

    def normal(scale: float, *shape: int) -> NDArray[np.float64]:
        return chance.normal(0, scale, shape).clip(-1.5, 1.5)

    tensors: dict[str, Any] = {"embedding": normal(1, len(alphabet.split()) + 1, width)}
    if periodic := chance.random() < 0.4:
        period = int(chance.integers(2, 5))
        angles = 2 * np.pi * np.arange(period)[:, None] / period + np.pi / 2 * np.arange(width)
        tensors["positions"] = 0.5 * np.sin(angles)
    for layer in (f"layers.{number}" for number in range(layers)):
        for head in range(1 + (chance.random() < 0.3)):
            tensors |= {f"{layer}.heads.{head}.{part}": normal(0.7, 2, width) for part in ("query", "key")}
            tensors[f"{layer}.heads.{head}.value"] = normal(0.5, width, width)
            if head and chance.random() < 0.5:
                tensors[f"{layer}.heads.{head}.offset"] = int(chance.integers(0, 4))
        for part, shape in (("hidden", (3, width)), ("output", (width, 3))):
            tensors |= {f"{layer}.{part}.weight": normal(0.6, *shape), f"{layer}.{part}.bias": normal(0.3, shape[0])}
        for norm in (f"{layer}.norms.{number}" for number in range(2 * normed)):
            tensors |= {f"{norm}.gain": 1 + normal(0.15, width), f"{norm}.bias": normal(0.2, width)}
    tensors["readout.weight"] = normal(1, 1, width)
    return from_tensors(
        tensors,
        alphabet=alphabet,
        precision=f"fixed:{chance.integers(1, 4)}.{fraction_bits}",
        rounding=str(chance.choice(ROUNDINGS)),
        periodic=periodic,
        name=f"random_{layers}_{seed}",
    )


def short_words(symbols: int, length: int = SHORT) -> Codes:
    """Every word of the length, and so every shorter one as a prefix."""
    return np.array(list(itertools.product(range(symbols), repeat=length)), np.int32)


def long_words(symbols: int, length: int, count: int = LONG_WORDS) -> Codes:
    """Each is made of four stretches with their own symbol frequencies, so that the means keep moving."""
    chance = np.random.default_rng(length)
    stretches = [chance.choice(symbols, length // 4, p=chance.dirichlet([1] * symbols)) for _ in range(4 * count)]
    return np.array(stretches, np.int32).reshape(count, -1)


def answers(source: ProgramModel | logic.Program, words: Codes, engine: str = "dense") -> NDArray[np.bool_]:
    """Acceptance of every prefix, the empty one too: (words, length + 1)."""
    if isinstance(source, logic.Program):
        return logic.evaluate_nodes([source.accept], source.alphabet, words)[0]
    later = np.stack(source.run(list(words), engine, positions=True))[..., 0]
    return np.hstack([source.run([""], engine).repeat(len(words), 0), later])


def really_varies(model: ProgramModel) -> bool:
    """Among words of length 8 with the same last symbol, each answer is given at least a tenth of the time."""
    symbols = len(model.alphabet)
    shares = answers(model, short_words(symbols))[:, -1].reshape(-1, symbols).mean(0)
    return bool((abs(shares - 0.5) <= 0.4).any())


def varying_models(layers: int, first_seed: int = 0) -> Iterator[ProgramModel]:
    return filter(really_varies, (random_model(seed, layers) for seed in itertools.count(first_seed)))


@dataclass(frozen=True)
class Result:
    lines: int
    characters: int
    layers: int
    width: int
    max_length: int
    program_agrees: bool
    recompiled_agrees: bool
    varies_late: bool


def round_trip(model: ProgramModel, length: int) -> Result:
    text = logic.format_program(extract(model), "crasp")
    program = logic.parse(text)
    again = compile(program)
    assert isinstance(again, ProgramModel) and again.max_length is not None
    symbols = len(model.alphabet)
    batches = [(words, answers(model, words)) for words in (short_words(symbols), long_words(symbols, length))]
    late = batches[1][1][:, length // 2 :]
    return Result(
        lines=len(program.lines),
        characters=len(text),
        layers=again.transformer.depth,
        width=again.transformer.width,
        max_length=again.max_length,
        program_agrees=all((answers(program, words) == wanted).all() for words, wanted in batches),
        recompiled_agrees=all((answers(again, words, "sparse") == wanted).all() for words, wanted in batches),
        varies_late=bool(late.any() and not late.all()),
    )


def _row(layers: int, results: list[Result], refused: int) -> str:
    def spread(field: str) -> str:
        values = [getattr(result, field) for result in results]
        return f"{int(np.median(values)):,} / {max(values):,}"

    counts = (
        sum(getattr(r, field) for r in results) for field in ("varies_late", "program_agrees", "recompiled_agrees")
    )
    cells = [layers, len(results), refused, *counts, *map(spread, ("lines", "characters", "layers", "width"))]
    return f"| {' | '.join(map(str, cells))} | {min(result.max_length for result in results):,} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=int, default=60, help="half of them with one layer, and half with two")
    parser.add_argument("--seed", type=int, default=0, help="the first one")
    parser.add_argument("--length", type=int, default=2000, help="of the long words")
    options = parser.parse_args()
    print(
        "| layers | models | refused | vary on long words | program agrees | recompiled agrees "
        "| lines (median / most) | characters | recompiled layers | recompiled width | least max_length |"
    )
    print("|---" * 11 + "|")
    agreed = True
    for layers in (1, 2):
        results, refused, models = list[Result](), 0, varying_models(layers, options.seed)
        while len(results) < (options.models + 1) // 2:
            model = next(models)
            try:
                with size_limits(states=STATES):
                    results.append(round_trip(model, options.length))
                print(model.name, results[-1], file=sys.stderr)
            except LimitError as error:
                refused += 1
                print(error, file=sys.stderr)
        print(_row(layers, results, refused), flush=True)
        agreed &= all(result.program_agrees and result.recompiled_agrees for result in results)
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
