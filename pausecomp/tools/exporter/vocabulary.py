"""A Llama's tokens. Each belongs to one position, and reads as the name of its signal and a value.

A half adder in `chain` has the tokens below, and EOS. In `gates`, its two pauses are `<sum=?>` and `<carry=?>`, and the
outputs' tokens are only ever predicted.

    <a=0> <a=1>   <b=0> <b=1>   <sum=0> <sum=1>   <carry=0> <carry=1>
"""

from dataclasses import dataclass
from urllib.parse import quote

import torch
from torch import Tensor

from pausecomp.models.circuit import CircuitModel
from pausecomp.models.protocol import PAUSE

EOS, PENDING = "<eos>", "<pending>"
RESERVED = "<>#%\\ "  # what delimits a token, numbers it or escapes; llama.cpp's tools read escapes after a backslash


@dataclass(frozen=True)
class Vocabulary:
    """A token that no run holds, such as EOS, has the place and the number of the last one that does."""

    tokens: list[str]
    places: Tensor  # (tokens,): the position of each
    numbers: Tensor  # (tokens,): the model's own token that it is there
    offsets: Tensor  # (positions,): what to add to the model's own token, for its id there
    speaks: Tensor  # (positions,): whether the token that follows is generated
    output_ids: list[list[int]]
    watched: Tensor  # (1 or positions, some): the tokens whose logits give the model's readout


def of(model: CircuitModel) -> Vocabulary:
    protocol, decodes = model.protocol, model.transformer.decodes
    length, outputs = protocol.length, len(model.output_names)
    own = [*protocol.prompt.tolist(), *[0 if decodes else PAUSE] * protocol.added]
    # Where nothing is generated, the outputs' tokens count as places after the last. Ports get their names first.
    answering = (protocol.answers.positions + 1).tolist() if decodes else list(range(length, length + outputs))
    own += [0] * (0 if decodes else outputs)
    wanted = dict(zip([*protocol.slots.tolist(), *answering], [*model.input_names, *model.output_names], strict=True))
    wanted |= {t.position: t.signal or t.kind.lower() for t in model.tokens() if t.position not in wanted}
    names, taken = {}, set()
    for place, name in wanted.items():
        key = name, own[place] == PAUSE
        names[place] = _as_text(name) + f"#{place}" * (key in taken)
        taken.add(key)

    pairs = [(place, number) for place, held in enumerate(own) for number in ((0, 1) if held < PAUSE else (held,))]
    offsets = {place: token - number for token, (place, number) in enumerate(pairs)}
    tokens = [f"<{names[place]}={'?' if number == PAUSE else number}>" for place, number in pairs]
    tokens += [PENDING] * (protocol.pending is not None) + [EOS]
    held = [pair for pair in pairs if pair[0] < length]
    places, numbers = torch.tensor(held + held[-1:] * (len(tokens) - len(held))).T
    first = torch.tensor([offsets[place] for place in range(length)])
    speaks = torch.from_numpy(protocol.generated(2 * length)[length:]).roll(-1)  # as in any cycle but the first
    watched = first.roll(-1)[:, None] + torch.arange(2) if decodes else torch.arange(len(held), len(tokens) - 1)[None]
    output_ids = [[offsets[place], offsets[place] + 1] for place in answering]
    return Vocabulary(tokens, places, numbers, first, speaks, output_ids, watched)


def _as_text(name: str) -> str:
    """With the percent escapes of a URL for whatever could end a token, or would not survive being typed."""
    return "".join(c if c.isprintable() and c not in RESERVED else quote(c, "", errors="surrogatepass") for c in name)
