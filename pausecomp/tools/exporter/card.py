"""The model card: what the export is, and an example that runs with nothing but transformers."""

import re
from html import escape

from pausecomp.tools.exporter.checkpoint import Checkpoint, Manual

_CARD = """\
---
library_name: transformers
tags: [pausecomp, compiled-transformer, interpretability]
---

# {name}

A `{architectures[0]}` that pausecomp compiled from {source}.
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
Do not load it in a narrower type than {dtype}, and do not quantise it.{warning}
"""
_INEXACT = "\n\n**This model was built with `--allow-inexact`, and may give wrong answers.**"


def model_card(name: str, checkpoint: Checkpoint, manual: Manual, example: str) -> str:
    blanks = {"name": _as_text(name), "example": example, "warning": "" if manual.exact else _INEXACT}
    return _CARD.format(**checkpoint.config, **manual.card, **blanks)


def _as_text(name: str) -> str:
    """One line, in which nothing is Markdown or HTML."""
    printable = name if name.isprintable() else repr(name)[1:-1]
    return escape(re.sub(r"[\\`*_\[\]#!|~$:@]", r"\\\g<0>", printable), quote=False)
