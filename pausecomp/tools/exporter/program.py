"""What is particular to exporting a program: its length, its description, its card and the words of its trial."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logic import Program, evaluate_nodes, spell
from logic.sampling import edge_words
from pausecomp.basics.errors import InexactError, Notice, Unsupported
from pausecomp.basics.options import Options
from pausecomp.compiler import build
from pausecomp.models.program import STOCK_FORMATS, ProgramModel
from pausecomp.sources.ports import Bits
from pausecomp.tools.exporter import graph, openai
from pausecomp.tools.exporter.addresses import with_addresses
from pausecomp.tools.exporter.card import LOGITS
from pausecomp.tools.exporter.checkpoint import Checkpoint, Target

DEFAULT_LENGTH = 1024  # of the longest word; the stock class holds a mask of its square for every layer
EXAMPLE_LENGTH = 12
MOST_WORDS = 16
LIGHTER = "smaller weights or a smaller --max-length"
_SAMPLING = """

# It is a language model too. A word that has no EOS was cut off.
words = model.generate(**tokenizer("", return_tensors="pt"), max_new_tokens={}, num_return_sequences=8)
for ids in words:
    if tokenizer.eos_token_id in ids:
        print(repr(tokenizer.decode(ids, skip_special_tokens=True)))"""


def compile_for_stock(sources: Sequence[Program], options: Options) -> ProgramModel:
    chosen = options if options.precision in STOCK_FORMATS else replace(options, precision="float64")
    model = build(sources, chosen)
    assert isinstance(model, ProgramModel)
    return with_addresses(model, sources, chosen, DEFAULT_LENGTH if chosen.max_length is None else chosen.max_length)


def convert(model: ProgramModel, target: Target, options: Options) -> Checkpoint:
    precision = target.precision
    if model.compiled is None:
        raise Unsupported(
            f"{model.name} was built from tensors, so nothing is known of its rounding in stock kernels; "
            "export takes compiled models, trained or not"
        )
    # A 16-bit model is widened, and the export is checked against its own run, so that must be exact too.
    safe = min(model.compiled.stock_lengths[precision], model.compiled.max_length or 0)
    length = options.max_length
    if length is None:
        length = min(safe, DEFAULT_LENGTH) if safe > 0 else DEFAULT_LENGTH
    checkpoint = openai.convert(model, precision, length)
    promise = f"up to length {safe:,}" if safe >= 0 else "at no length"
    if length > safe:
        problem = f"{model.name}: in stock {precision} kernels it is known to be exact {'only ' * (safe >= 0)}{promise}"
        if not options.allow_inexact:
            remedies = ["its source with --precision float64"] * (precision != "float64")
            remedies += ["a smaller --max-length"] * (safe > 0)
            raise InexactError(f"{problem}, not at {length:,}; use {', or '.join([*remedies, '--allow-inexact'])}")
        warnings.warn(f"{problem}, not at {length:,}", Notice, stacklevel=3)
    if model.altered:  # the bound was for the weights as they were
        safe, promise = -1, "at no length"
    facts = {"exact": length <= safe, **checkpoint.facts, **_facts(model), "max_length": length, "safe_length": safe}
    card = {
        "source": "a K_t[#] / C-RASP program",
        "usage": "The input is BOS, which the tokenizer adds, and then a word.\n"
        "The word is accepted if, at its last token, the logit of the accept token is above that of the reject token.\n"
        "Earlier tokens judge its prefixes.",
        "answer": LOGITS
        + 'print((logits[-1, about["accept_token_ids"]] > logits[-1, about["reject_token_ids"]]).tolist())'
        + (_SAMPLING.format(min(length, 32)) if model.language_model and length else ""),
        "limits": f"- The position table holds words of up to {length:,} symbols. A bound on rounding errors in stock "
        f"kernels shows\n  these weights exact {promise}.\n"
        '- Pad a batch on the right to read logits, and on the left (`padding_side="left"`) for `generate`.',
    }
    return replace(checkpoint, facts=facts, card=card)


def _facts(model: ProgramModel) -> dict[str, Any]:
    first, outputs = len(model.transformer.tokens) + 1, range(len(model.output_names))
    places = {name: model.locate(name) for name, signal in model.signals.items() if signal.sites}
    return {
        "alphabet": list(model.alphabet),
        "outputs": list(model.output_names),
        "language_model": model.language_model,
        "output_positions": [-1],
        "reject_token_ids": [first + 2 * output for output in outputs],
        "accept_token_ids": [first + 2 * output + 1 for output in outputs],
        "signals": {
            name: {
                "kind": "boolean" if model.signals[name].boolean else "count",
                **{key: getattr(place, key) for key in ("channel", "layer", "stage", "polarity")},
            }
            for name, place in places.items()
        },
        "graph": graph.of_program(model),
    }


def trial_inputs(model: ProgramModel, sources: Sequence[Program], count: int, positions: int) -> list[str]:
    """Words that fill the position table. Every prefix of a word is judged too, so short words need no turn."""
    length, count = positions - 1, min(count, MOST_WORDS)
    words = [
        spell([model.alphabet.index(source.alphabet[code]) for code in word], model.alphabet)
        for source in (sources if length else ())
        for word in edge_words(source, length, max(count - 1, 2), 0)
        if len(word) <= length
    ]
    drawn = np.random.default_rng(0).integers(0, len(model.alphabet), (max(count - len(words), 1), length))
    return list(dict.fromkeys([*words, *(spell(word, model.alphabet) for word in drawn)]))


def example(model: ProgramModel, inputs: Sequence[str]) -> str:
    return spell(model.tokenize(inputs[:1])[0, 1 : EXAMPLE_LENGTH + 1].tolist(), model.alphabet)


def wrong_answers(model: ProgramModel, sources: Sequence[Program], inputs: list[str], decided: NDArray) -> Bits:
    expected = evaluate_nodes([each.accept for each in sources], model.alphabet, model.tokenize(inputs).numpy()[:, 1:])
    return decided != np.stack(expected, -1)
