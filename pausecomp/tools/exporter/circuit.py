"""What is particular to exporting a circuit: its description, its card and the inputs of its trial."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, evaluate
from pausecomp.basics.errors import InexactError
from pausecomp.basics.options import Options
from pausecomp.compiler import build
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import STOCK_FORMATS
from pausecomp.models.protocol import BITS, PAUSE
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.sources.sampling import boundary_pairs, every_input, random_inputs, sample_inputs
from pausecomp.tools.exporter import gpt2, graph
from pausecomp.tools.exporter.card import LOGITS
from pausecomp.tools.exporter.checkpoint import Checkpoint, Manual, Spelling

POOL = 16  # inputs between which to look for a flip
FLOAT64_REMEDY = "--layout gates, which has no large weights"


def compile_for_stock(sources: Sequence[Circuit], options: Options) -> Model:
    """In the stock format that was asked for, or else in float32 if that is exact."""
    chosen = replace(options, lowering=options.circuit_lowering) if options.precision == "log" else options
    if chosen.precision not in STOCK_FORMATS:
        with suppress(InexactError):
            return build(sources, replace(chosen, precision="float32", allow_inexact=False))
        chosen = replace(chosen, precision="float64")
    try:
        return build(sources, chosen)
    except InexactError as error:  # here auto goes no further than float64
        wider = "--precision float64, " if chosen.precision == "float32" else ""
        raise InexactError(str(error).replace("--precision auto, ", wider)) from None


def convert(model: CircuitModel, precision: str, options: Options) -> tuple[Checkpoint, Manual]:
    checkpoint, facts = gpt2.convert(model, precision), _facts(model)
    return checkpoint, Manual(model.info()["exact"], facts, _card(checkpoint, facts), _spelling(model))


def _spelling(model: CircuitModel) -> Spelling:
    """The pauses are written into the text, since tools such as TransformerLens drop a tokenizer's added tokens."""
    layout = model.layout
    if not layout.inputs:  # no rewrite applies to an empty text
        return Spelling(
            BITS, [(r"[_\s]", "")], [*model.protocol.prompt.tolist(), *[PAUSE] * model.protocol.pause_tokens], {}
        )
    thousands, rest = divmod(layout.inputs, 1000)  # a count in a regular expression is bounded
    every_bit = f"(?:[01]{{1000}}){{{thousands}}}[01]{{{rest}}}"
    rewrites = [
        (r"[_\s]|<pause>", ""),
        (rf"\A(?!{every_bit}\z).+", "0 ? 0"),  # an unknown token, inside: at an end tools would take it for BOS or EOS
        (r"(?<=[01])\z", " <pause>" * layout.protocol.pause_tokens),
    ]
    return Spelling(BITS, rewrites, [], {})


def _card(checkpoint: Checkpoint, facts: dict[str, Any]) -> dict[str, str]:
    usage = f"The input is the circuit's {len(facts['inputs']):,} bits (token ids 0 and 1)"
    if steps := facts["generated_tokens"]:
        usage += f".\nGreedy decoding adds {steps:,} tokens, and the last {len(facts['outputs']):,} are the outputs."
        answer = 'answer = model.generate(**inputs)[0, -len(about["outputs"]) :]'
    elif "output_token_ids" in facts:
        usage += ".\nOf each output's two `output_token_ids`, the one with the larger last logit is its value."
        answer = LOGITS + 'answer = logits[-1, torch.tensor(about["output_token_ids"])].argmax(-1)'
    else:
        usage += (
            f" and then {facts['pause_tokens']:,} pause tokens (id 2), which the tokenizer adds.\n"
            "At each of the `output_positions`, the larger of the logits of 0 and 1 is that output."
        )
        answer = LOGITS + 'answer = logits[about["output_positions"], :2].argmax(-1)'
    eager = "is the default here" if "attn_implementation" in checkpoint.config else "takes much more memory"
    return {
        "source": f"a Boolean circuit, in the layout `{facts['layout']}`",
        "usage": usage,
        "answer": answer + '\nprint("".join(str(bit) for bit in answer.tolist()))',
        "limits": f"- It needs exactly {len(facts['inputs']):,} bits. The tokenizer gives any other text an unknown "
        "token, on which the model raises\n  an `IndexError`. Token ids are not checked: too few bits give "
        "confident logits that mean nothing.\n"
        "- Inputs have one length and need no padding. The pad token has no embedding; do not use the pause for it.\n"
        f'- `output_attentions=True` needs `attn_implementation="eager"` in `from_pretrained`, which {eager}.',
    }


def _facts(model: CircuitModel) -> dict[str, Any]:
    layout, tokens, pairs = model.layout, model.tokens(), gpt2.output_token_ids(model)
    read_at = model.protocol.answers.positions
    names = [alias for name, node in model.graph().nodes.items() for alias in (name, *node["aliases"])]
    places = {name: place for name in names if (place := model.find(name))}
    return {
        "layout": layout.name,
        "inputs": list(model.input_names),
        "outputs": list(model.output_names),
        "latches": [latch.initial for latch in model.latches],
        "length": len(tokens),
        "pause_token_id": model.transformer.pause,
        "pause_tokens": layout.protocol.pause_tokens,
        "generated_tokens": layout.protocol.generated_tokens,
        "output_positions": read_at.tolist(),
        **({} if pairs is None else {"output_token_ids": pairs}),
        "positions": [f"{token.kind} {token.signal}" for token in tokens],
        "signals": {
            name: {"position": place.token, "channel": place.channel, "layer": place.layer, "polarity": place.polarity}
            for name, place in places.items()
        },
        "graph": graph.of_circuit(model),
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


def wrong_answers(model: CircuitModel, sources: Sequence[Circuit], inputs: list[str], decided: NDArray) -> Bits:
    expected = evaluate(sources[0], Ports(model.input_names).read(inputs))
    return decided[:, decided.shape[1] - expected.shape[1] :] != expected
