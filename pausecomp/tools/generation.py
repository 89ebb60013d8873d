"""Samples words from a language model's own logits (Yang and Chiang, section 8)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from logic import Word, read_word, spell
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import Options, whole_number
from pausecomp.basics.progress import announce_memory, progress_bar
from pausecomp.compiler import model_of, with_transformer
from pausecomp.engines.stream import Stream
from pausecomp.models.base import Model
from pausecomp.models.program import BOS, ProgramModel, weights_of_next
from pausecomp.sources import Source

MAX_SYMBOLS = 1000
BATCH = 256  # words written side by side
PROMPT_CHUNK = 4096
PER_SAMPLE = 200  # a sample takes as much memory as this many symbols
Ending = Literal["eos", "dead end", "cut off"]


@dataclass(frozen=True)
class Sample:
    """`word` includes the prompt. At a dead end the model allows nothing, not even EOS."""

    word: str
    ending: Ending

    def __bool__(self) -> bool:
        """Whether the model finished the word."""
        return self.ending == "eos"


def generate(
    source: Source | Model,
    *,
    prompt: Word = "",
    count: int = 1,
    seed: int = 0,
    max_symbols: int | None = None,
    device: str | None = None,
    **options: Any,
) -> list[Sample]:
    """Continue the prompt `count` times, each time by at most `max_symbols` symbols at constant cost per symbol.

    By default that is 1,000, or fewer if the model is not exact that far.
    """
    count, seed = whole_number("count", count), whole_number("seed", seed)
    chosen = Options.of(options)
    model, allow_inexact = with_transformer(model_of(source, chosen, device)), chosen.allow_inexact
    if not isinstance(model, ProgramModel) or not model.language_model:
        raise InputError(f'{model.name} is not a language model; compile a program with lines like `next "a" := P`')
    model.require_untouched("generate from")
    start = read_word(prompt, model.alphabet)
    if max_symbols is None:
        room = MAX_SYMBOLS if model.max_length is None or allow_inexact else model.max_length - len(start)
        max_symbols = min(MAX_SYMBOLS, room) if room > 0 else MAX_SYMBOLS
    max_symbols = whole_number("max_symbols", max_symbols)
    longest = len(start) + max_symbols
    what = f"generating {count:,} words of up to {longest:,} symbols"
    check_limit("numbers", count * (longest + PER_SAMPLE), what, "ask for fewer or shorter ones")
    model.check_length(longest, allow_inexact)
    spelled = 1 + max(map(len, model.alphabet))
    announce_memory(count * (longest * spelled + PER_SAMPLE), what)
    samples: list[Sample] = []
    with progress_bar(model.name, "symbol", count * max_symbols) as advance:
        for first in range(0, count, BATCH):
            batch = _continuations(model, start, min(BATCH, count - first), max_symbols, (seed, first), advance)
            samples += [Sample(spell(np.concatenate([start, codes]), model.alphabet), end) for codes, end in batch]
    return samples


@torch.no_grad()
def _continuations(
    model: ProgramModel,
    prompt: NDArray[np.int32],
    count: int,
    max_symbols: int,
    seed: tuple[int, int],
    advance: Callable[[int], object],
) -> Iterator[tuple[NDArray[np.int32], Ending]]:
    transformer, eos = model.transformer, len(model.alphabet)
    device, stream = transformer.embedding.device, Stream(transformer)
    # A word that has ended is fed BOS from then on, and its logits are ignored.
    token_of = torch.tensor([transformer.tokens.index(token) for token in (*model.alphabet, BOS)], device=device)
    for chunk in model.tokenize([prompt]).to(device).split(max(1, PROMPT_CHUNK // count), dim=1):
        state = stream.feed(chunk.expand(count, -1))[:, -1]
    random = np.random.default_rng(seed)
    written: list[NDArray[np.int64]] = []
    dead, lengths, going = np.zeros(count, np.bool_), np.zeros(count, np.int64), np.ones(count, np.bool_)
    while True:
        logits = transformer.logits(state)[:, len(model.output_names) :]
        totals = weights_of_next(transformer.arithmetic, logits).cumsum(-1)
        # A row of zeros gives a number past EOS.
        codes = (totals <= random.random((count, 1)) * totals[:, -1:]).sum(-1)
        dead |= going & (codes > eos)
        going &= codes < eos
        if not going.any() or len(written) == max_symbols:
            break
        lengths += going
        written.append(np.where(going, codes, eos))
        state = stream.feed(token_of[torch.from_numpy(written[-1])[:, None]])[:, -1]
        advance(count)
    advance(count * (max_symbols - len(written)))
    table = np.array(written, np.int32).reshape(len(written), count)
    for index in range(count):
        yield table[: lengths[index], index], "cut off" if going[index] else "dead end" if dead[index] else "eos"
