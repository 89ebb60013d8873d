"""A stock tokenizer that reads inputs as pausecomp does, and adds a circuit's pauses or a word's BOS."""

import json
from typing import Any

from pausecomp.tools.exporter.checkpoint import Checkpoint, Spelling, fresh_names


def tokenizer_files(checkpoint: Checkpoint, spelling: Spelling) -> dict[str, Any]:
    """The JSON of each file, by name."""
    from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

    tokens, (symbols, rewrites, first, roles) = checkpoint.tokens, spelling
    # Tools probe a tokenizer with any text, so it needs an unknown token. The model has none, and refuses its id.
    (unknown,) = fresh_names(["<unk>"], tokens)
    tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate([*tokens, unknown])}, unknown))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Replace(Regex(old), new) for old, new in rewrites])
    # Between blanks stands one token, or else letters. A word that happens to spell `<bos>` is still a word.
    known = set(symbols)
    whole = [rf"\A{_escaped(token)}\z" for token in tokens if token in known or not known.issuperset(token)]
    letters = pre_tokenizers.Split(Regex("|".join([*whole, "."])), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), letters])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="first $A", special_tokens=[{"id": "first", "ids": first, "tokens": [tokens[n] for n in first]}]
    )
    if all(len(symbol) == 1 for symbol in symbols):
        tokenizer.decoder = decoders.Fuse()
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],  # both classes would embed token_type_ids as tokens
        "model_max_length": checkpoint.config["n_positions"],
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": True,
        "unk_token": unknown,
        "pad_token": unknown,  # for circuits, whose inputs have one length; a pause would be masked as padding
        **roles,
    }
    return {"tokenizer.json": json.loads(tokenizer.to_str()), "tokenizer_config.json": config}


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(letter):x}}}" for letter in text)
