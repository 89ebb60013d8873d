"""A program's model against direct evaluation: its answer at every position, and a language model's next symbols."""

import warnings
from itertools import groupby
from typing import Any

import numpy as np

from logic import EOS, Program, evaluate, evaluate_lines, evaluate_nodes, spell
from logic.sampling import edge_words, short_words
from logic.words import Codes
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.models.program import WordModel
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.ports import bit_strings
from pausecomp.tools.checker.report import CheckOptions, Failure, Finding

SHORT_WORDS = 4096
EDGE_WORDS = {50: 48, 1024: 16, 16_384: 6}  # how many of each length
ENGINES = {"sparse": 2**20, "dense": 1024}  # the longest word for each


def against_source(program: Program, model: WordModel, request: CheckOptions) -> Finding:
    samples, seed, engine = request.samples, request.seed, request.engine
    length, beyond = request.length, request.beyond
    longest = ENGINES.get(model.engine or engine, max(ENGINES["dense"], length or 0))
    if (reach := model.reach(beyond)) is not None:
        longest = max(0, min(reach, longest))
    check_limit("numbers", 200 * (samples or 0), "listing this many words", "take fewer samples")
    short = [word for word in short_words(program.alphabet, samples or SHORT_WORDS) if len(word) <= longest]
    counts = {min(n, longest): count for n, count in reversed({**EDGE_WORDS, length or 0: 4}.items())}
    long = [word for n, count in counts.items() if n > len(short[-1]) for word in edge_words(program, n, count, seed)]
    words = sorted(short + long, key=len)
    accepted = evaluate(program, words)
    among_long = int(evaluate(program, long).sum())
    summary = (
        f"all {len(short):,} words up to length {len(short[-1]):,} ({int(accepted.sum()) - among_long:,} accepted)"
        f" and {len(long)} edge words up to length {len(words[-1]):,} "
        f"({among_long} accepted, {len(long) - among_long} rejected, seed {seed})"
    )
    model.check_length(len(words[-1]), beyond)
    done, failure = 0, None
    with (
        progress_bar(model.name, "symbol", sum(map(len, words))) as advance,
        warnings.catch_warnings(action="ignore", category=Notice),  # it was just given, for the longest word
    ):
        for size, alike in groupby(words, len):
            batch = np.stack(list(alike))
            done, failure = done + len(batch), first_failure(program, model, batch, engine, beyond)
            advance(size * len(batch))
            if failure:
                break
    return Finding("sampled", summary, done, failure, int(accepted.sum()), int((~accepted).sum()))


def against_vectors(model: WordModel, given: Any, request: CheckOptions) -> Finding:
    vectors = read_vectors(model, given)
    words, expected = vectors.inputs, vectors.expected
    actual, failure = model.run(words, request.engine, allow_inexact=request.beyond), None
    if (actual != expected).any():
        row, output = np.argwhere(actual != expected)[0]
        wanted, found = bit_strings(np.stack([expected[row], actual[row]]))
        where = f"output {model.output_names[output]} ({vectors.where(row)})"
        failure = Failure(spell(words[row], model.alphabet), wanted, found, where)
    accepted = int(expected.all(1).sum())
    return Finding("vectors", vectors.summary, len(words), failure, accepted, len(words) - accepted)


def against_reference(_: Program | None, model: WordModel, function: Any, request: CheckOptions) -> Finding:
    raise InputError(f"a reference takes a circuit's ports, but {model.name} is a program; give vectors= instead")


def first_failure(program: Program, model: WordModel, codes: Codes, engine: str, beyond: bool) -> Failure | None:
    """codes: (words, length), in the program's alphabet."""
    words = np.array([model.alphabet.index(symbol) for symbol in program.alphabet], dtype=np.int32)[codes]
    column, rules = output_of(program, model), {rule.name: rule.node for rule in program.next}
    truth, *allowed = evaluate_nodes([program.accept, *rules.values()], program.alphabet, codes)
    if codes.shape[1]:
        expected, actual = truth[:, 1:], np.stack(model.run(words, engine, positions=True, allow_inexact=beyond))
    else:
        expected, actual = truth, model.run(words, engine, allow_inexact=beyond)[:, None]
    if (wrong := actual[..., column] != expected).any():
        row, place = np.argwhere(wrong)[0]
        position = min(place + 1, codes.shape[1])
        word, bit = codes[row, :position], int(expected[row, place])
        where = model.first_wrong(words[row, :position], evaluate_lines(program, word), engine)
        return Failure(spell(word, program.alphabet), str(bit), str(1 - bit), where or f"position {position}")
    if not rules or not model.language_model or len(model.output_names) > 1:
        return None

    symbols, by_symbol = (*model.alphabet, EOS), dict(zip(rules, allowed, strict=True))
    wanted = np.stack([by_symbol.get(symbol, np.zeros_like(truth)) for symbol in symbols], axis=-1)
    offered = model.next_weights(words, engine) > 0
    if (offered != wanted).any():
        row, position, _ = np.argwhere(offered != wanted)[0]
        ours, theirs = (" ".join(np.compress(each[row, position], symbols)) or "nothing" for each in (wanted, offered))
        return Failure(spell(codes[row, :position], program.alphabet), ours, theirs, "the symbols allowed next")
    return None


def output_of(program: Program, model: WordModel) -> int:
    if len(model.output_names) == 1:
        return 0
    if program.name not in model.output_names:
        raise InputError(f"the model's outputs are {', '.join(model.output_names)}; give the source of one of them")
    return model.output_names.index(program.name)
