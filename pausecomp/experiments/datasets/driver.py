"""Checks a request for a data set, draws it and writes it."""

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from circuits import Circuit
from circuits.sequential import unroll
from logic import Program
from pausecomp import sources
from pausecomp.basics.errors import InputError, LimitError, NotDefinable, Notice
from pausecomp.basics.files import PathLike, check_output
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options, check_flags, flags, whole_number
from pausecomp.experiments.datasets import bits, conditions, saving, splits, words
from pausecomp.experiments.datasets.saving import Arrays
from pausecomp.sources import regular

DEFAULT_LENGTHS = "1..50"


def dataset(
    source: sources.Source,
    output: PathLike | None = None,
    *,
    samples: int = 1000,
    seed: int = 0,
    lengths: int | str | Iterable[int] | None = None,
    hints: bool = False,
    uniform: bool = False,
    replace: bool = False,
    split: str | Iterable[float] | Mapping[str, float] | None = None,
    **options: Any,
) -> Arrays:
    """Inputs and their labels: balanced and with near misses, or `uniform`. Gives what an .npz file holds.

    Inputs are distinct, unless `replace` lets them repeat. `lengths` is for programs: `"1..50"`, `range(1, 51)` or a
    list. With `hints` or a `layout`, there are also token sequences and targets, for the model that the compile
    `options` give. docs/datasets.md lists the arrays.
    """
    check_flags(hints=hints, uniform=uniform, replace=replace)
    chosen = Options.of(options)
    samples, seed = whole_number("the number of samples", samples, 1), whole_number("the seed", seed)
    shares = None if split is None else splits.read_shares(split)
    sequences = bool(hints or chosen.layout or chosen.budget)
    if output is not None:
        check_output(output, [source, chosen.library])
    extras = {"hints": hints, "token sequences": sequences, "a split": split is not None}
    write = None if output is None else saving.writer(output, [name for name, asked in extras.items() if asked])
    parsed, rng = _read(source, chosen), np.random.default_rng(seed)
    if isinstance(parsed, Circuit):
        if lengths is not None:
            remedy = "give --cycles N in place of" if chosen.is_recurrent else "leave out"
            raise InputError(f"{parsed.name} is a circuit, whose inputs have one length; {remedy} --lengths")
        arrays = bits.draw(_unrolled(parsed, chosen) if chosen.is_recurrent else parsed, samples, uniform, replace, rng)
        if sequences:
            from pausecomp.experiments.datasets.supervision import supervise  # it needs torch

            arrays |= supervise(parsed, arrays, hints, chosen)
        else:
            _note_unused(chosen, "without --layout or --hints")
    else:
        _note_unused(chosen, "for a program's data set")
        listed = _lengths(DEFAULT_LENGTHS if lengths is None else lengths)
        arrays = words.draw(parsed, listed, samples, uniform, replace, rng)
        arrays |= conditions.scores(parsed, arrays)
        arrays |= words.hints(parsed, arrays["inputs"], arrays["lengths"]) if hints else {}
    _note_shortfalls(parsed.name, arrays["labels"], samples, balanced=not uniform)
    if shares:
        strata = [arrays[name] for name in ("near_miss", "lengths") if name in arrays]
        strata.append(arrays["labels"].max(1, initial=0))
        arrays["split"] = splits.deal(shares, arrays["inputs"], strata)
    if write is not None:
        write(arrays)
    return arrays


def _read(source: sources.Source, options: Options) -> Circuit | Program:
    """A regular expression that has no program is labelled by its automaton."""
    try:
        return sources.read_as(source, options)
    except (NotDefinable, LimitError):
        if regular.expression_in(source) is None:
            raise
        return regular.undecided(source, options.alphabet)


def _unrolled(design: Circuit, options: Options) -> Circuit:
    if options.cycles is None:
        raise InputError(f"{design.name}: a recurrent model runs any number of cycles; say how many, with --cycles N")
    return unroll(design, options.cycles)


def _lengths(given: Any) -> list[int]:
    """In order, and each once."""
    if isinstance(given, range):
        spans = [given]
    else:
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        spans = [_span(text) for item in items for text in str(item).split(",")]
    check_limit("cases", sum(map(len, spans)), "this list of lengths", "give fewer")
    lengths = sorted({length for span in spans for length in span})
    if not lengths or lengths[0] < 0:
        raise InputError(f"{given!r:.40} holds no lengths, or negative ones; write a range such as 1..50")
    return lengths


def _span(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,15})\s*(?:(?:\.\.|-)\s*([0-9]{1,15})\s*)?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise InputError(f"{text!r:.40} is not a length or a range; write --lengths 20, or 1..50, or 10,20,51..100")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _note_unused(options: Options, where: str) -> None:
    if unused := dict.fromkeys(options.without_reading().keywords, True):
        warnings.warn(f"no model is compiled {where}, so {flags(unused)} changes nothing", Notice, stacklevel=3)


def _note_shortfalls(name: str, labels: Any, samples: int, balanced: bool) -> None:
    if len(labels) < samples:
        warnings.warn(
            f"{name}: {samples:,} distinct inputs were asked for, but only {len(labels):,} found", Notice, stacklevel=3
        )
    elif balanced and labels.shape[1] == 1 and abs(2 * (ones := int(labels.sum())) - samples) > 1:
        rare, found = ("1", ones) if 2 * ones < samples else ("0", samples - ones)
        message = (
            f"{name}: not balanced: label {rare} is on {found:,} of the {samples:,} inputs, and no more were found"
            + "; --replace would repeat them" * (found > 0)
        )
        warnings.warn(message, Notice, stacklevel=3)
