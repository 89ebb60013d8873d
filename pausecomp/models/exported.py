"""An export's folder, to run and check. Its answers are those of stock transformers on the weights as they are now.

It is a stock network, and what pausecomp.json says of how to ask and read that. Unless a digest shows that the weights
are still the exported ones, it claims nothing.
"""

import json
import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from circuits import Latch
from logic import read_alphabet
from pausecomp.basics import files
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import ENGINES, check_flags, choose
from pausecomp.models.base import Pace, Runnable
from pausecomp.models.program import WordModel
from pausecomp.models.protocol import PAUSE, Protocol, answers_at, only_bits
from pausecomp.models.stock import WORK_A_SECOND, Stock
from pausecomp.sources.ports import Bits, Ports

DESCRIPTION, FORMAT, VERSION = "pausecomp.json", "pausecomp export", 3


def load(folder: files.PathLike) -> "Exported":
    path = Path(folder, DESCRIPTION)
    if not path.is_file():
        remedy = "name an export; if it was saved from one, copy that file over"
        raise InputError(f"{folder} is a folder without {DESCRIPTION}; {remedy}")
    text = files.read_text(path)
    try:
        about = json.loads(text)
        ours, newer = about["format"] == FORMAT, about["version"] > VERSION
    except (ValueError, TypeError, LookupError, RecursionError):
        ours = newer = False
    if not ours:
        raise InputError(f"{path} is damaged, or does not describe an export; export the model again")
    if newer:
        raise InputError(f"{path}: format version {about['version']} is newer than this pausecomp reads; upgrade it")
    model = open_export(folder, about)
    if model.altered:
        problem = f"{folder} is not as it was exported: its weights or its config.json were changed"
        warnings.warn(f"{problem}; it runs as it is, and may give wrong answers", Notice, stacklevel=3)
    elif about.get("exact") is False:
        warnings.warn(f"{folder} was not exact when it was exported, and may give wrong answers", Notice, stacklevel=3)
    return model


def open_export(folder: files.PathLike, about: dict[str, Any]) -> "Exported":
    stock = Stock(Path(folder))
    try:
        return {"circuit": ExportedCircuit, "program": ExportedProgram}[about["kind"]](stock, about)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{folder}: {DESCRIPTION} does not fit the model ({cause}); export it again") from None


class Exported(Runnable):
    engine = "transformers"

    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(str(about["name"]))
        self.stock, self.output_names = stock, _names(about["outputs"])
        self._digest, self._was_exact = about.get("digest"), about.get("exact") is True  # version 1 has no digest

    @property
    def altered(self) -> bool:
        return self._digest is not None and self._digest != self.stock.digest()

    @property
    def precision(self) -> str:
        return self.stock.precision

    def sequences(self, inputs: Any) -> Tensor:
        """All the token ids of a run."""
        return self.tokenize(inputs)

    @abstractmethod
    def decisions(self, logits: Tensor) -> Tensor:
        """(batch, positions, tokens) logits of `sequences` give every choice that an answer rests on."""

    def first_wrong(self, given: Any, truth: Mapping[str, Any], engine: str) -> str | None:
        return None  # only its outputs are looked at

    def forward(self, tokens: Tensor) -> Tensor:
        return self.stock.network(tokens).logits

    def _widest_type(self) -> torch.dtype:
        return self.stock.network.dtype

    def info(self) -> dict[str, Any]:
        shape = self.stock.shape
        return {
            "name": self.name,
            "kind": self.kind,
            **self._facts(),
            "exact": self._was_exact and self._digest == self.stock.digest(),
            "architecture": type(self.stock.network).__name__,
            "layers": shape.layers,
            "heads": shape.heads,
            "width": shape.width,
            "parameters": sum(tensor.numel() for tensor in self.parameters()),
            "precision": self.precision,
        }


class ExportedCircuit(Exported):
    kind = "circuit"

    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(stock, about)
        about = about if about["version"] >= 3 else _with_protocol(about)
        self.input_names, self.protocol = _names(about["inputs"]), Protocol.read(about["protocol"])
        self.latches = tuple(Latch(initial) for initial in about.get("latches", ()))
        self.ascending = _names(about.get("ascending", []))
        self._ports, self._layout_name = Ports.into(self), str(about.get("layout", "wires"))
        protocol, outputs, tokens = self.protocol, len(self.output_names), stock.shape.tokens
        sizes = len(self.input_names), outputs, stock.shape.positions
        if (len(protocol.slots), len(protocol.answers.rows), protocol.length) != sizes:
            raise ValueError(f"its ports and tokens are not those of a model of {stock.shape.positions:,} positions")
        _numbers(protocol.prompt.tolist(), (-1,), tokens)
        self._positions = torch.from_numpy(protocol.answers.positions)
        self._ids = _numbers(about["output_token_ids"], (outputs, 2), tokens)

    def tokenize(self, inputs: Any) -> Tensor:
        return torch.tensor(self.protocol.ask(self._ports.read(inputs))).long()

    def sequences(self, inputs: Any) -> Tensor:
        if steps := self.protocol.generated_tokens:
            return self.stock.generate(self.tokenize(inputs), steps)
        return nn.functional.pad(self.tokenize(inputs), (0, self.protocol.pause_tokens), value=PAUSE)

    def decisions(self, logits: Tensor) -> Tensor:
        """The tokens that are generated, or else for each output 0, 1, or PAUSE where there is no answer."""
        if steps := self.protocol.generated_tokens:
            return logits[:, -steps - 1 : -1].argmax(-1)
        pairs = logits[:, self._positions[:, None], self._ids]
        rival = -torch.inf if self.protocol.pending is None else logits[:, self._positions, PAUSE]
        return torch.where(pairs.amax(-1) >= rival, pairs.argmax(-1), PAUSE)

    def pace(self, engine: str) -> Pace:
        return Pace(None, self.stock.shape.work / WORK_A_SECOND)

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[Bits, Bits]:
        choose("the engine", engine, ENGINES)
        bits = self._ports.read(inputs)
        chosen = torch.empty(0, len(self.output_names))
        if len(bits):
            ids = self.sequences(bits)
            decodes = self.protocol.generated_tokens
            chosen = ids[:, self._positions + 1] if decodes else self.decisions(self.stock.logits(ids))
        return (chosen == 1).numpy(), (chosen > 1).numpy()

    def run(self, inputs: Any, engine: str = "sparse", *, named: bool = False) -> Any:
        check_flags(named=named)
        values, pending = self.readout(inputs, engine)
        if pending.any():
            row, output = np.argwhere(pending)[0]
            raise InexactError(
                f"on input number {row + 1}, {self.name} answers neither 0 nor 1 for {self.output_names[output]}; "
                "its weights were changed or are not exact, so export it again"
            )
        return Ports.out_of(self).values(values) if named else values

    def _facts(self) -> dict[str, Any]:
        return {
            "layout": self._layout_name,
            "inputs": len(self.input_names),
            "outputs": len(self.output_names),
            "tokens": self.protocol.length,
            "pause_tokens": self.protocol.pause_tokens,
            "generated_tokens": self.protocol.generated_tokens,
        }


def _with_protocol(about: dict[str, Any]) -> dict[str, Any]:
    """Before version 3, a prompt was the input bits, and only `wide` had ids of its own for the outputs."""
    pauses, steps = about["pause_tokens"], about.get("generated_tokens", 0)
    (prompt, slots), answers = only_bits(len(about["inputs"])), answers_at(about["output_positions"], 0)
    protocol = Protocol(prompt, slots, "decoding" if steps else "nothing", steps, answers)
    if pauses:
        protocol = Protocol(prompt[: len(slots)], slots, "pauses", pauses, answers, pending=1)
    return {"output_token_ids": [[0, 1]] * len(answers.rows), **about, "protocol": protocol.described()}


class ExportedProgram(Exported, WordModel):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(stock, about)
        self.alphabet, self.language_model = read_alphabet(_names(about["alphabet"])), bool(about["language_model"])
        self.longest, tokens = stock.shape.positions - 1, stock.shape.tokens
        verdicts = [about["reject_token_ids"], about["accept_token_ids"]]
        self._reject, self._accept = _numbers(verdicts, (2, len(self.output_names)), tokens)
        self._bos, eos = _numbers([about["bos_token_id"], about["eos_token_id"]], (2,), tokens).tolist()
        # Those of the alphabet, and then EOS.
        self._next_ids = _numbers([*map(about["tokens"].index, self.alphabet), eos], (len(self.alphabet) + 1,), tokens)

    def _tokens(self, words: Sequence[Any]) -> Tensor:
        self.check_length(length := max(map(len, words), default=0))
        tokens = torch.full((len(words), 1 + length), self._bos)
        for row, word in zip(tokens, words, strict=True):
            row[1 : len(word) + 1] = self._next_ids[word.tolist()]
        return tokens

    def decisions(self, logits: Tensor) -> Tensor:
        """Each output at each position."""
        return logits[..., self._accept] > logits[..., self._reject]

    def _outputs_at(self, positions: Tensor | None, tokens: Tensor, rows: list[int], engine: str) -> Tensor:
        choose("the engine", engine, ENGINES)
        found = self.decisions(self.stock.logits(tokens))
        return found if positions is None else found[:, positions]

    def next_weights(self, words: Any, engine: str) -> NDArray[np.float64]:
        return self.stock.logits(self.tokenize(words))[..., self._next_ids].exp().double().numpy()

    def reach(self, allow_inexact: bool) -> int | None:
        return self.longest

    def check_length(self, length: int, allow_inexact: bool = False) -> None:
        if length > self.longest:
            raise InputError(
                f"the export of {self.name} has room for {self.longest:,} symbols, and {length:,} were asked for; "
                f"export it with --max-length {length}"
            )

    def _facts(self) -> dict[str, Any]:
        return {
            "alphabet": list(self.alphabet),
            "outputs": len(self.output_names),
            "language_model": self.language_model,
            "positions": self.stock.shape.positions,
            "max_length": None,
        }


def _names(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        raise ValueError(f"{given!r:.40} is not a list of names")
    return tuple(given)


def _numbers(given: Any, shape: tuple[int, ...], end: int) -> Tensor:
    array = np.array(given, dtype=object).reshape(shape)
    if not all(type(number) is int and 0 <= number < end for number in array.flat):
        raise ValueError(f"{given!r:.40} must be whole numbers below {end:,}")
    return torch.from_numpy(array.astype(np.int64))
