"""What is particular to exporting a circuit: its description, its card and the inputs of its trial."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from circuits import Circuit, evaluate
from pausecomp.basics.options import Options
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.layouts.base import PAUSE
from pausecomp.sources.ports import Bits, bit_strings
from pausecomp.sources.sampling import boundary_pairs, every_input, random_inputs, sample_inputs
from pausecomp.tools.exporter import gpt2
from pausecomp.tools.exporter.checkpoint import Checkpoint, Manual, Spelling

POOL = 16  # inputs between which to look for a flip


def convert(model: CircuitModel, precision: str, options: Options) -> tuple[Checkpoint, Manual]:
    checkpoint, facts = gpt2.convert(model, precision), _facts(model)
    card = {
        "source": "a Boolean circuit",
        "usage": f"The input is the circuit's bits (token ids 0 and 1) and then {facts['pause_tokens']:,} pause tokens "
        "(id 2), which the tokenizer adds.\n"
        "At each of the `output_positions`, the larger of the logits of 0 and 1 is that output.",
        "answer": 'print("".join(str(bit) for bit in logits[about["output_positions"], :2].argmax(-1).tolist()))',
        "limits": f"The circuit is in the position table, so a sequence must have exactly {facts['length']:,} tokens.",
    }
    spelling = Spelling(["0", "1"], "_", "$A added", [PAUSE] * facts["pause_tokens"], {})
    return checkpoint, Manual(model.info()["exact"], facts, card, spelling)


def _facts(model: CircuitModel) -> dict[str, Any]:
    assert model.transformer.read_at is not None
    tokens = model.tokens()
    names = [alias for name, node in model.graph().nodes.items() for alias in (name, *node["aliases"])]
    places = {name: place for name in names if (place := model.find(name))}
    return {
        "inputs": list(model.input_names),
        "outputs": list(model.output_names),
        "length": len(tokens),
        "pause_token_id": PAUSE,
        "pause_tokens": len(tokens) - len(model.input_names),
        "output_positions": model.transformer.read_at.tolist(),
        "positions": [f"{token.kind} {token.signal}" for token in tokens],
        "signals": {
            name: {"position": place.token, "channel": place.channel, "layer": place.layer, "polarity": place.polarity}
            for name, place in places.items()
        },
    }


def trial_inputs(model: CircuitModel, sources: Sequence[Circuit], count: int, positions: int) -> list[str]:
    width, rng = len(model.input_names), np.random.default_rng(0)
    if width < count.bit_length():
        return list(bit_strings(every_input(width)))
    if not sources:
        return list(bit_strings(random_inputs(width, count, rng)))
    pool = sample_inputs(sources[0], max(count, POOL), 0)
    across_a_flip = np.concatenate(boundary_pairs(sources[0], pool, 1, rng))
    return list(bit_strings(np.concatenate([across_a_flip, pool])[:count]))


def example(model: CircuitModel, inputs: Sequence[str]) -> str:
    return inputs[len(inputs) // 2]


def wrong_answers(model: CircuitModel, sources: Sequence[Circuit], tokens: Tensor, readout: Tensor) -> Bits:
    assert model.transformer.read_at is not None
    answers = readout[:, model.transformer.read_at.cpu(), 0] > 0.5
    return answers.numpy() != evaluate(sources[0], tokens.numpy().astype(bool))
