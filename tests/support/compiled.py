"""Compiled programs, and their comparison with direct evaluation."""

import numpy as np

import logic
from pausecomp.compiler import compile
from tests.support.paths import DATA


def example(name):
    return logic.parse((DATA / f"{name}.crasp").read_text(encoding="utf-8"), f"{name}.crasp")


def compiled(program, **options):
    """`program` is a Program or its text."""
    return compile(logic.parse(program) if isinstance(program, str) else program, **options)


def random_words(program, count, length, seed=0):
    """Each word has its own symbol frequencies, and the first few repeat one symbol: counts are then at their ends."""
    rng, size = np.random.default_rng(seed), len(program.alphabet)
    words = np.stack([rng.choice(size, length, p=rng.dirichlet([1] * size)) for _ in range(count)])
    words[:size] = np.arange(size)[:count, None]
    return words


def assert_agrees(model, program, words, engine="sparse", force=None):
    """At every position of every word, and on the empty word."""
    for word, found in zip(words, model.run(words, engine, positions=True), strict=True):
        (expected,) = logic.evaluate_nodes([program.accept], program.alphabet, np.asarray(word)[None], force)
        np.testing.assert_array_equal(found[:, 0], expected[0, 1:])
    assert model.run("", engine)[0, 0] == logic.evaluate(program, [""], force)[0]
