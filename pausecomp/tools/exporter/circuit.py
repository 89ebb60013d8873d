"""What is particular to exporting a circuit: its description, its card and the inputs of its trial."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits import Circuit, evaluate
from circuits.clocked import Stepping
from pausecomp.basics.errors import InexactError, TooNarrow
from pausecomp.basics.options import Options
from pausecomp.compiler import build
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.clocked import Clocked
from pausecomp.models.program import STOCK_FORMATS
from pausecomp.models.stock import WINDOWS
from pausecomp.sources.ports import Bits, Ports, bit_strings
from pausecomp.sources.sampling import boundary_pairs, every_input, random_inputs, sample_inputs
from pausecomp.sources.sequences import read_sequences
from pausecomp.tools.exporter import gpt2, graph, llama
from pausecomp.tools.exporter.card import LOGITS
from pausecomp.tools.exporter.checkpoint import LIGHT_WEIGHTS, Architecture, Checkpoint, Target

POOL = 16  # inputs between which to look for a flip
LIGHTER = LIGHT_WEIGHTS
ARCHITECTURES: dict[str, Architecture] = {"gpt2": gpt2.convert, "llama": llama.convert}
_CYCLES = """ and then the next state.
That is one clock cycle, and the first prompt starts with the initial state, as in the example. For each later cycle,
append only its inputs, and decode as many tokens again. Positions count from the start of the cycle"""
_READOUT = """\
for position, pair in zip(about["output_positions"], about["output_token_ids"]):
    print(logits[position, pair].argmax().item(), end="")
print()"""


def compile_for_stock(sources: Sequence[Circuit], options: Options) -> Model:
    """In the stock format that was asked for, or else in float32 if that is exact."""
    chosen = replace(options, lowering=options.circuit_lowering) if options.precision == "log" else options
    if chosen.precision not in STOCK_FORMATS:
        with suppress(InexactError):
            return build(sources, replace(chosen, precision="float32", allow_inexact=False))
        chosen = replace(chosen, precision="float64")
    try:
        return build(sources, chosen)
    except TooNarrow as error:  # a wider format means float64 here
        problem, _, *remedies = error.args
        raise TooNarrow(problem, "float64" if chosen.precision == "float32" else None, *remedies) from None


def convert(model: CircuitModel, target: Target, options: Options) -> Checkpoint:
    checkpoint = ARCHITECTURES[target.architecture or "gpt2"](model, target)
    return replace(checkpoint, facts=_facts(model) | checkpoint.facts, card=_card(model, checkpoint))


def _card(model: CircuitModel, checkpoint: Checkpoint) -> dict[str, str]:
    usage, answer = f"The prompt is {checkpoint.card['prompt']}", LOGITS + _READOUT
    if steps := model.protocol.generated_tokens:
        usage += f".\nGreedy decoding adds {steps:,} tokens, which end with the outputs"
        usage += _CYCLES if isinstance(model, Clocked) else ""
        answer = 'inputs = {"input_ids": model.generate(**inputs)}\n' + answer
    elif pauses := model.protocol.pause_tokens:
        usage += f".\nThe tokenizer adds {pauses:,} pause tokens"
    eager = "is the default here" if "attn_implementation" in checkpoint.config else "takes much more memory"
    return {
        "source": f"a Boolean circuit, in the layout `{model.layout.name}`",
        "usage": f"{usage}.\nAn output is the larger logit of its `output_token_ids`, at its `output_positions`.",
        "answer": answer,
        "limits": f"- It needs all {len(model.input_names):,} inputs, in order. The tokenizer gives any other text an "
        "unknown token, on which the model raises\n  an `IndexError`. Token ids are not checked: too few give "
        "confident logits that mean nothing.\n"
        "- Inputs have one length and need no padding. The pad token has no embedding; do not use the pause for it.\n"
        f'- `output_attentions=True` needs `attn_implementation="eager"` in `from_pretrained`, which {eager}.',
    }


def _facts(model: CircuitModel) -> dict[str, Any]:
    protocol = model.protocol
    names = [alias for name, node in model.graph().nodes.items() for alias in (name, *node["aliases"])]
    places = {name: place for name in names if (place := model.find(name))}
    return {
        "exact": model.info()["exact"],
        "layout": model.layout.name,
        "inputs": list(model.input_names),
        "outputs": list(model.output_names),
        "ascending": list(model.ascending),
        "latches": [latch.initial for latch in model.latches],
        "cycles": model.cycles,
        **({"clock": model.clock} if isinstance(model, Clocked) else {}),
        "doubtful_order": model.doubtful_order,
        "protocol": protocol.described(),
        "length": protocol.length,
        "pause_tokens": protocol.pause_tokens,
        "generated_tokens": protocol.generated_tokens,
        "output_positions": protocol.answers.positions.tolist(),
        "positions": [f"{token.kind} {token.signal}" for token in model.tokens()],
        "signals": {
            name: {"position": place.token, "channel": place.channel, "layer": place.layer, "polarity": place.polarity}
            for name, place in places.items()
        },
        "graph": graph.of_circuit(model),
    }


def trial_inputs(model: CircuitModel, sources: Sequence[Circuit], count: int, positions: int) -> list[Any]:
    """Bit strings, or for a recurrent model a tuple of them for each run."""
    width, rng = len(model.input_names), np.random.default_rng(0)
    if isinstance(model, Clocked):
        return list(dict.fromkeys(tuple(bit_strings(random_inputs(width, WINDOWS, rng))) for _ in range(count)))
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
    protocol, ports = model.protocol, Ports(model.input_names)
    if isinstance(model, Clocked):
        expected = Stepping(sources[0], len(inputs)).advance(read_sequences(ports, inputs, None).bits)
    else:
        expected = evaluate(sources[0], ports.read(inputs))[:, None]
    if protocol.follows == "decoding":  # the decisions are all generated tokens, of which the outputs are some
        length = expected.shape[1] * protocol.length
        is_output = np.isin(np.arange(length) % protocol.length, protocol.answers.positions + 1)
        decided = decided[:, is_output[protocol.generated(length)]]
    return decided.reshape(expected.shape) != expected
