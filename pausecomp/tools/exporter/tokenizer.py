"""A stock tokenizer that reads inputs as pausecomp does, and adds a circuit's pauses or a word's BOS."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from pausecomp.models.protocol import PAUSE, Protocol
from pausecomp.tools.exporter.checkpoint import Checkpoint, Spelling, fresh_names
from pausecomp.tools.exporter.vocabulary import EOS

PIECES = "<[^<>]*>|."  # a circuit's tokens


def tokenizer_files(checkpoint: Checkpoint) -> dict[str, Any]:
    """The JSON of each file, by name."""
    from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

    tokens, (rewrites, pieces, first, roles, fused) = checkpoint.tokens, checkpoint.spelling
    # Tools probe a tokenizer with any text, so it needs an unknown token. The model has none, and refuses its id.
    (unknown,) = fresh_names(["<unk>"], tokens)
    tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate([*tokens, unknown])}, unknown))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Replace(Regex(old), new) for old, new in rewrites])
    letters = pre_tokenizers.Split(Regex(pieces), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), letters])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="first $A", special_tokens=[{"id": "first", "ids": first, "tokens": [tokens[n] for n in first]}]
    )
    if fused:
        tokenizer.decoder = decoders.Fuse()
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],  # both classes would embed token_type_ids as tokens
        "model_max_length": checkpoint.shape.positions,
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": True,
        "unk_token": unknown,
        "pad_token": unknown,  # for circuits, whose inputs have one length; a pause would be masked as padding
        **roles,
    }
    return {"tokenizer.json": json.loads(tokenizer.to_str()), "tokenizer_config.json": config}


def of_words(tokens: Sequence[str], alphabet: Sequence[str], bos: int, roles: dict[str, str]) -> Spelling:
    """Between blanks stands one token, or else letters. A word that happens to spell `<bos>` is still a word."""
    known, fused = set(alphabet), all(len(symbol) == 1 for symbol in alphabet)
    whole = [rf"\A{_escaped(token)}\z" for token in tokens if token in known or not known.issuperset(token)]
    return Spelling([(r"\A\s*ε\s*\z", "")], "|".join([*whole, "."]), [bos], roles, fused)


def of_prompts(
    tokens: Sequence[str], protocol: Protocol, offsets: list[int], ignored: str, continued: bool = False
) -> Spelling:
    """A text is the whole prompt, less what matches `ignored`. If it may be `continued`, any tokens can follow.

    Pauses are written into the text, since tools such as TransformerLens drop a tokenizer's added tokens.
    """
    ids, slots = [*protocol.prompt.tolist(), *[PAUSE] * protocol.pause_tokens], set(protocol.slots.tolist())
    ids = [number + offset for number, offset in zip(ids, offsets, strict=False)]
    choices = ["|".join(map(_escaped, tokens[first : first + 1 + (place in slots)])) for place, first in enumerate(ids)]
    given = groupby(choices[protocol.carried : len(protocol.prompt)])
    prompt = "".join(_repeated(choice, len(list(alike))) for choice, alike in given)
    roles = {"eos_token": EOS} if EOS in tokens else {}
    if protocol.carried is not None:  # the state is given only in the first cycle, and may be any
        state = (f"(?:{_escaped(tokens[k])}|{_escaped(tokens[k + 1])})" for k in offsets[: protocol.carried])
        prompt = f"(?:{''.join(state)})?{prompt}"
    elif not slots:  # no rewrite applies to an empty text
        return Spelling([(ignored, ""), (rf"\A{prompt}", "")], PIECES, ids, roles)
    # The unknown token stands inside: at an end, tools would take it for BOS or EOS.
    unknown, pauses = f"{tokens[0]} ? {tokens[0]}", "".join(tokens[number] for number in ids[len(protocol.prompt) :])
    rewrites = [(ignored, ""), (rf"\A(?!{prompt}{'(?:<[^<>]*>)*' * continued}\z).+", unknown), (r"(?<=.)\z", pauses)]
    return Spelling(rewrites, PIECES, [], roles)


def _repeated(pattern: str, times: int) -> str:
    thousands, rest = divmod(times, 1000)  # a count in a regular expression is bounded
    return f"(?:(?:{pattern}){{1000}}){{{thousands}}}" * (thousands > 0) + f"(?:{pattern}){{{rest}}}"


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(letter):x}}}" for letter in text)
