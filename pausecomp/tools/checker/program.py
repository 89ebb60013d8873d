"""A program's model against direct evaluation: its answer at every position, and a language model's next symbols."""

import warnings
from dataclasses import astuple
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from logic import EOS, Program, evaluate, evaluate_lines, evaluate_nodes, spell
from logic.sampling import edge_words, short_words
from logic.words import Codes
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.engines import Probe
from pausecomp.models.exported import ExportedProgram
from pausecomp.models.program import ProgramModel
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.tools.checker.report import CheckOptions, Failure, Finding
from pausecomp.tools.generation import weights_of_next

SHORT_WORDS = 4096
EDGE_WORDS = {50: 48, 1024: 16, 16_384: 6}  # how many of each length
ENGINES = {"sparse": 2**20, "dense": 1024}  # the longest word for each


def against_source(program: Program, model: ProgramModel, request: CheckOptions) -> Finding:
    samples, seed, engine, length, beyond = astuple(request)
    bound = model.max_length
    longest = ENGINES[engine] if beyond or bound is None else max(0, min(bound, ENGINES[engine]))
    if isinstance(model, ExportedProgram):
        longest = min(model.longest, max(ENGINES["dense"], length or 0))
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


def against_vectors(model: ProgramModel, given: Any, request: CheckOptions) -> Finding:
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


def against_reference(_: Program | None, model: ProgramModel, function: Any, request: CheckOptions) -> Finding:
    raise InputError(f"a reference takes a circuit's ports, but {model.name} is a program; give vectors= instead")


def first_failure(program: Program, model: ProgramModel, codes: Codes, engine: str, beyond: bool) -> Failure | None:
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
        where = _first_wrong_line(program, model, word, words[row, :position], engine) or f"position {position}"
        return Failure(spell(word, program.alphabet), str(bit), str(1 - bit), where)
    if not rules or not model.language_model or len(model.output_names) > 1:
        return None

    symbols, by_symbol = (*model.alphabet, EOS), dict(zip(rules, allowed, strict=True))
    wanted = np.stack([by_symbol.get(symbol, np.zeros_like(truth)) for symbol in symbols], axis=-1)
    offered = _next_symbols(model, words, engine)
    if (offered != wanted).any():
        row, position, _ = np.argwhere(offered != wanted)[0]
        ours, theirs = (" ".join(np.compress(each[row, position], symbols)) or "nothing" for each in (wanted, offered))
        return Failure(spell(codes[row, :position], program.alphabet), ours, theirs, "the symbols allowed next")
    return None


def output_of(program: Program, model: ProgramModel) -> int:
    if len(model.output_names) == 1:
        return 0
    if program.name not in model.output_names:
        raise InputError(f"the model's outputs are {', '.join(model.output_names)}; give the source of one of them")
    return model.output_names.index(program.name)


def _next_symbols(model: ProgramModel, words: Codes, engine: str) -> Bits:
    """(words, length + 1, symbols + 1): what has a weight after each prefix."""
    if isinstance(model, ExportedProgram):
        return model.next_weights(words) > 0
    transformer = model.transformer
    probe = Probe(transformer.depth, None, lambda x: transformer.logits(x)[..., len(model.output_names) :])
    return weights_of_next(transformer.arithmetic, model.record(model.tokenize(words), [probe], engine)[0]) > 0


def _first_wrong_line(
    program: Program, model: ProgramModel, word: Codes, as_model_reads_it: Codes, engine: str
) -> str | None:
    """Of the Boolean lines that have a channel, the one that is wrong first."""
    truth = evaluate_lines(program, word)
    places = {
        name: model.locate(name)
        for name in truth
        if (signal := model.signals.get(name)) and signal.boolean and signal.sites
    }
    probes = [
        Probe(place.layer, None, itemgetter((..., [model.transformer.channels.index(place.channel)])), place.stage)
        for place in places.values()
    ]
    recorded = model.record(model.tokenize([as_model_reads_it]), probes, engine) if probes else []
    wrong = []
    for order, ((name, place), values) in enumerate(zip(places.items(), recorded, strict=True)):
        held = (values[0, :, 0] * place.polarity > 0).numpy()
        wrong += [(int(position), order, name) for position in np.flatnonzero(held != truth[name])[:1]]
    return f"line {min(wrong)[2]} at position {min(wrong)[0]}" if wrong else None
