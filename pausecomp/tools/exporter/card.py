"""The model card: what the export is, and an example that runs with nothing but transformers."""

import re
from html import escape

from pausecomp.basics.text import counted
from pausecomp.tools.exporter.checkpoint import Checkpoint
from pausecomp.tools.exporter.trial import DRAWS, MARGIN, NOISES, NOISY_INPUTS, Findings

_CARD = """\
---
library_name: transformers
tags: [pausecomp, compiled-transformer, interpretability]
---

# {name}

A `{architectures[0]}` that pausecomp compiled from {source}.
It has {size} in {dtype}, and needs no remote code.
`pausecomp.json` names its channels and tokens, and holds the causal graph, with the place of each signal.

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
{answer}
```

## Limits

{limits}
- When it was exported, it was run on sample inputs in each type. {types}.
  Do not load it in a type in which it is not right, and do not quantise it.
- {noise}
- In TransformerLens, pass `dtype=torch.{dtype}` and leave the weights unprocessed. It replaces the
  tokenizer's added tokens, so check that `to_tokens` gives the tokenizer's ids, or pass those.{warning}
"""
LOGITS = "with torch.no_grad():\n    logits = model(**inputs).logits[0]\n"
_INEXACT = (
    "\n\n**This model may give wrong answers: it was built with `--allow-inexact`, or its weights were changed.**"
)


def model_card(name: str, checkpoint: Checkpoint, example: str, found: Findings) -> str:
    blanks = {"name": _as_text(name), "example": example, "warning": "" if checkpoint.facts["exact"] else _INEXACT}
    blanks |= {"types": about_types(found.right_in).capitalize(), "noise": _about_noise(found.weight_noise)}
    size = f"{counted(checkpoint.shape.layers, 'layer')} of width {checkpoint.shape.width:,}"
    return _CARD.format(**checkpoint.config, **checkpoint.card, **blanks, size=size)


def about_types(right_in: dict[str, bool]) -> str:
    """As in "it is right in float32 and float16, and wrong in bfloat16"."""
    groups = {"right": [t for t in right_in if right_in[t]], "wrong": [t for t in right_in if not right_in[t]]}
    listed = {verdict: " and ".join(", ".join(types).rsplit(", ", 1)) for verdict, types in groups.items() if types}
    return "it is " + ", and ".join(f"{verdict} in {types}" for verdict, types in listed.items())


def _about_noise(noise: float | None) -> str:
    if noise is None:
        measured = "It was not measured under weight noise; assume that any noise breaks it."
    elif noise:
        measured = (
            f"It survives Gaussian noise of σ = {noise:.0e} on every weight. That is the largest power of ten for which"
            f"\n  {DRAWS} draws of {MARGIN}σ changed no answer, on up to {NOISY_INPUTS} inputs."
        )
    else:
        measured = f"It survives no weight noise: even σ = {MARGIN * NOISES[-1]:.0e} changed an answer."
    return (
        f"{measured}\n"
        "  A step of training can be far larger. `pausecomp check SOURCE --model FOLDER` tests the weights as they are."
    )


def _as_text(name: str) -> str:
    """One line, in which nothing is Markdown or HTML."""
    printable = name if name.isprintable() else repr(name)[1:-1]
    return escape(re.sub(r"[\\`*_\[\]#!|~$:@]", r"\\\g<0>", printable), quote=False)
