"""The model card: what the export is, and an example that runs with nothing but transformers."""

import re
from html import escape
from typing import Any

from pausecomp.tools.exporter.checkpoint import Checkpoint

_CARD = """\
---
library_name: transformers
tags: [pausecomp, compiled-transformer, interpretability]
---

# {name}

A `{architecture}` that pausecomp compiled from {source}.
It has {n_layer:,} layers of width {n_embd:,} in {dtype}, and needs no remote code.
`pausecomp.json` names its channels and tokens, and says where each signal of the source lives.

{usage}

## Example

Run this in the model's folder.

```python
import json

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

model = AutoModelForCausalLM.from_pretrained(".")
tokenizer = AutoTokenizer.from_pretrained(".")
with open("pausecomp.json", encoding="utf-8") as file:
    about = json.load(file)

inputs = tokenizer({example!r}, return_tensors="pt")
with torch.no_grad():
    logits = model(**inputs).logits[0]
{answer}
```

## Limits

{limits}
"""

_CIRCUIT = {
    "source": "a Boolean circuit",
    "usage": "The input is the circuit's bits (token ids 0 and 1) and then {pause_tokens:,} pause tokens (id 2), which "
    "the tokenizer adds.\nAt each of the `output_positions`, the larger of the logits of 0 and 1 is that output.",
    "answer": 'print("".join(str(bit) for bit in logits[about["output_positions"], :2].argmax(-1).tolist()))',
    "limits": "The circuit is in the position table, so a sequence must have exactly {length:,} tokens.",
}
_PROGRAM = {
    "source": "a K_t[#] / C-RASP program",
    "usage": "The input is BOS, which the tokenizer adds, and then a word.\n"
    "The word is accepted if, at its last token, the logit of the accept token is above that of the reject token.\n"
    "Earlier tokens judge its prefixes.",
    "answer": 'print((logits[-1, about["accept_token_ids"]] > logits[-1, about["reject_token_ids"]]).tolist())',
    "limits": "The position table holds words of up to {max_length:,} symbols.\n"
    "A bound on rounding errors in stock kernels shows the compiled weights exact {promise}.",
}
_SAMPLING = """

# It is a language model too. A word that has no EOS was cut off.
words = model.generate(**tokenizer("", return_tensors="pt"), max_new_tokens={new_tokens}, num_return_sequences=8)
for ids in words:
    if tokenizer.eos_token_id in ids:
        print(repr(tokenizer.decode(ids, skip_special_tokens=True)))"""
_PRECISION = "\nDo not load it in a narrower type than {dtype}, and do not quantise it."
_INEXACT = "\n\n**This model was built with `--allow-inexact`, and may give wrong answers.**"


def model_card(name: str, checkpoint: Checkpoint, example: str, exact: bool) -> str:
    facts: dict[str, Any] = checkpoint.config | checkpoint.facts
    parts = dict(_PROGRAM if "alphabet" in facts else _CIRCUIT)
    if "alphabet" in facts:
        facts["promise"] = f"up to length {facts['safe_length']:,}" if facts["safe_length"] >= 0 else "at no length"
        facts["new_tokens"] = min(facts["max_length"], 32)
        parts["answer"] += _SAMPLING if facts["language_model"] and facts["max_length"] else ""
    parts["limits"] += _PRECISION + ("" if exact else _INEXACT)
    filled = {key: text.format(**facts) for key, text in parts.items()}
    return _CARD.format(**facts, **filled, name=_as_text(name), architecture=facts["architectures"][0], example=example)


def _as_text(name: str) -> str:
    """One line, in which nothing is Markdown or HTML."""
    printable = name if name.isprintable() else repr(name)[1:-1]
    return escape(re.sub(r"[\\`*_\[\]#!|~$:@]", r"\\\g<0>", printable), quote=False)
