"""Are the proofs of programs sound, and are constant-precision models right on very long words?

    python -m bench.programs [--trials 300] [--seed 0] [--time-limit 10] [--longest 10000000]

Prints Markdown tables, and exits with 1 if a verdict is contradicted or an answer is wrong.
"""

import argparse
import random
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import torch

import logic
import pausecomp
from bench import mutations
from bench.common import ROOT, duration, table
from logic import Kind, Line, Node, Program, syntax
from logic.words import Codes
from pausecomp.tools.checker.program import first_failure
from pausecomp.tools.prover.proof import Proof
from tests.support.compiled import random_words
from tests.support.programs import random_program

EXAMPLES = ("dyck1_lm.crasp", "anbncn.crasp", "hello.crasp", "no_aaa.crasp", "no_crowd.crasp", "twice_as_many.foc")
COLUMNS = ("trials", "proved", "different", "undecided", "contradicted")
EVERY_WORD = {2: 13, 3: 8, 4: 6}  # the length, by the number of symbols
Differs = Callable[[Codes], bool]  # on some beginning of one of the words


def judge(proof: Proof, source: Program, differs: Differs) -> list[str]:
    """The columns in which a verdict counts. Only a long word can contradict a proof that short ones did not stop."""
    if proof.counterexample is not None:
        wrong = not differs(logic.read_word(proof.counterexample, source.alphabet)[None])
    else:
        symbols = len(source.alphabet)
        every = np.indices((symbols,) * EVERY_WORD[symbols], np.int32).reshape(EVERY_WORD[symbols], -1).T
        batches = (every[:1, :0], every, random_words(source, 32, 500).astype(np.int32))
        wrong = "a fault" in proof.reason or (bool(proof) and any(map(differs, batches)))
    return ["trials", proof.verdict, *["contradicted"] * wrong]


def changed_weight(seed: int, seconds: float) -> list[str]:
    """One number of a model is changed. Every other model is of a random program."""
    rng = random.Random(seed)
    source = (
        random_program(seed, rng.randint(1, 3)) if seed % 2 else pausecomp.read(ROOT / "data" / rng.choice(EXAMPLES))
    )
    model = pausecomp.compile(source, precision="constant")
    with mutations.changed(model, mutations.draw(model, rng)), warnings.catch_warnings(action="ignore"):
        proof = pausecomp.prove(source, model, time_limit=seconds)
        return judge(proof, source, lambda words: first_failure(source, model, words, "sparse", True) is not None)


def changed_node(seed: int, seconds: float) -> list[str]:
    """A random program against a copy with one node changed, which the words up to length 5 do not tell from it."""
    rng = random.Random(seed)
    while True:
        first = random_program(rng.getrandbits(32), rng.randint(1, 4))
        short = random_words(first, 400, 5)
        for second in (variant(first, rng) for _ in range(20)):
            if second.accept is not first.accept and not differ(first, second, short):
                proof = pausecomp.prove(first, against=second, time_limit=seconds)
                return judge(proof, first, lambda words: differ(first, second, words))  # noqa: B023


def differ(first: Program, second: Program, words: Codes) -> bool:
    return bool(np.not_equal(*logic.evaluate_nodes([first.accept, second.accept], first.alphabet, words)).any())


def variant(program: Program, rng: random.Random) -> Program:
    nodes = logic.walk([program.accept])
    chosen, new = rng.choice(nodes), dict[Node, Node]()
    for node in nodes:
        new[node] = syntax.make(node.kind, tuple(new[arg] for arg in node.args), node.value)
        if node is chosen:
            new[node] = _near(node, [other for other in new if other.is_formula], rng)
    return Program("variant", program.alphabet, (Line("accept", new[program.accept]),))


def _near(node: Node, formulas: list[Node], rng: random.Random) -> Node:
    if not node.is_formula:
        limit, one = syntax.constant(rng.randint(3, 40)), syntax.constant(1)
        return rng.choice([syntax.minimum(node, limit), syntax.weighted_sum([(1, node), (rng.choice([1, -1]), one)])])
    if node.kind is Kind.COMPARE and rng.random() < 0.5:
        return syntax.compare(node.args[0], rng.choice(syntax.RELATIONS), node.args[1])
    return rng.choice([syntax.and_, syntax.or_])(node, rng.choice(formulas))


def study(trial: Callable[[int, float], list[str]], seeds: range, seconds: float) -> Counter[str]:
    counts = Counter[str]()
    for seed in seeds:
        counts.update(columns := trial(seed, seconds))
        if "contradicted" in columns:
            print(f"contradicted: {trial.__name__}, seed {seed}", file=sys.stderr)
    return counts


def near_misses(name: str, length: int) -> Iterator[tuple[Codes, bool]]:
    """A word of the language, one that lacks a symbol, and one with the right counts in the wrong order."""
    symbols = 2 if name == "dyck1" else 3
    word = np.repeat(np.arange(symbols, dtype=np.int32), -(-length // symbols))
    yield from ((word, True), (word[1:], False), (np.roll(word, 1), False))


def long_words(name: str, length: int) -> tuple[bool, float]:
    """Whether all answers are right, and the processor time for each symbol."""
    model = pausecomp.compile(ROOT / "data" / f"{name}.crasp", precision="constant")
    model.run([np.zeros(1000, np.int32)])  # compiles the kernels
    started = time.process_time()
    right = [model.run([word])[0, 0] == accepted for word, accepted in near_misses(name, length)]
    return all(right), (time.process_time() - started) / len(right) / length


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag, default in {"--trials": 300, "--seed": 0, "--time-limit": 10, "--longest": 10**7}.items():
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(given.seed, given.seed + given.trials)
    counts = {trial.__name__: study(trial, seeds, given.time_limit) for trial in (changed_weight, changed_node)}
    table("Verdicts", ("", *COLUMNS), ([name, *(row[column] for column in COLUMNS)] for name, row in counts.items()))
    lengths = (given.longest // 100, given.longest // 10, given.longest)
    runs = {(name, length): long_words(name, length) for name in ("dyck1", "anbncn") for length in lengths}
    rows = ([name, f"{length:,}", right, duration(each)] for (name, length), (right, each) in runs.items())
    table("Near misses", ("program", "symbols", "right", "for each symbol"), rows)
    return int(any(row["contradicted"] for row in counts.values()) or not all(right for right, _ in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
