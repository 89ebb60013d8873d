"""An export's folder as a model. Its answers are those of stock transformers on the folder's weights, as they are now.

Unless a digest shows that these are still the exported ones, it claims nothing. It has no `Transformer`, and whatever
needs one is refused.
"""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from circuits import Latch
from logic import read_alphabet
from pausecomp.basics import files
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import ENGINES, check_flags, choose
from pausecomp.models.base import Model
from pausecomp.models.circuit import CircuitModel
from pausecomp.models.program import ProgramModel, Words
from pausecomp.models.protocol import PAUSE
from pausecomp.models.stock import Stock
from pausecomp.sources.ports import Bits, Ports

DESCRIPTION, FORMAT, VERSION = "pausecomp.json", "pausecomp export", 2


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
    except (ValueError, TypeError, LookupError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{folder}: {DESCRIPTION} does not fit the model ({cause}); export it again") from None


class Exported(Model):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        nn.Module.__init__(self)  # the other bases want a transformer
        self.stock, self.name, self._edits = stock, str(about["name"]), ()
        self._digest, self._was_exact = about.get("digest"), about.get("exact") is True  # version 1 has no digest

    @property
    def altered(self) -> bool:
        return self._digest is not None and self._digest != self.stock.digest()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(
            f"{self.name} is an export, which can only be run and checked; give its source or a model file instead"
        )

    transformer = layout = property(_refuse)
    locate = graph = force = require_untouched = _refuse

    def sequences(self, inputs: Any) -> Tensor:
        """All the token ids of a run."""
        return self.tokenize(inputs)

    def decisions(self, logits: Tensor) -> Tensor:
        """(batch, positions, tokens) logits of `sequences` give every choice that an answer rests on."""
        raise NotImplementedError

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
            "precision": self.stock.precision,
        }


class ExportedCircuit(Exported, CircuitModel):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(stock, about)
        self._names = _names(about["inputs"]), _names(about["outputs"])
        self._ports = Ports(self.input_names)
        self.latches = tuple(Latch(initial) for initial in about.get("latches", ()))
        outputs, length = len(self.output_names), stock.shape.positions
        self._pauses, self._steps = about["pause_tokens"], about.get("generated_tokens", 0)
        self._prompt = length - sum(_numbers([self._pauses, self._steps], (2,), length + 1).tolist())
        if self._prompt not in (len(self.input_names), max(len(self.input_names), 1)) or 0 < self._steps < outputs:
            raise ValueError(f"its tokens are not the model's {length:,}")
        self._positions = _numbers(about["output_positions"], (outputs,), length)[:, None]
        self._ids = _numbers(about.get("output_token_ids", [[0, 1]] * outputs), (outputs, 2), stock.shape.tokens)
        self._layout_name = str(about.get("layout", "wires"))

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._names[0]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self._names[1]

    def tokenize(self, inputs: Any) -> Tensor:
        bits = torch.tensor(self._ports.read(inputs)).long()
        return nn.functional.pad(bits, (0, self._prompt - bits.shape[1]))

    def sequences(self, inputs: Any) -> Tensor:
        tokens = self.tokenize(inputs)
        if self._steps:
            return self.stock.generate(tokens, self._steps)
        return nn.functional.pad(tokens, (0, self._pauses), value=PAUSE)

    def decisions(self, logits: Tensor) -> Tensor:
        """The tokens that are generated, or else for each output 0, 1, or PAUSE where there is no answer."""
        if self._steps:
            return logits[:, -self._steps - 1 : -1].argmax(-1)
        pairs = logits[:, self._positions, self._ids]
        rival = logits[:, self._positions[:, 0], PAUSE] if self._pauses else -torch.inf
        return torch.where(pairs.amax(-1) >= rival, pairs.argmax(-1), PAUSE)

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[Bits, Bits]:
        choose("the engine", engine, ENGINES)
        bits = self._ports.read(inputs)
        chosen = torch.empty(0, len(self.output_names))
        if len(bits):
            ids = self.sequences(bits)
            chosen = ids[:, ids.shape[1] - chosen.shape[1] :] if self._steps else self.decisions(self.stock.logits(ids))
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
        return Ports(self.output_names).values(values) if named else values

    def _facts(self) -> dict[str, Any]:
        return {
            "layout": self._layout_name,
            "inputs": len(self.input_names),
            "outputs": len(self.output_names),
            "tokens": self.stock.shape.positions,
            "pause_tokens": self._pauses,
            "generated_tokens": self._steps,
        }


class ExportedProgram(Exported, ProgramModel):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(stock, about)
        self.alphabet, self.output_names = read_alphabet(_names(about["alphabet"])), _names(about["outputs"])
        self.language_model, self.compiled, self.signals = bool(about["language_model"]), None, {}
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

    def next_weights(self, words: Words) -> NDArray[np.float64]:
        """(words, length + 1, symbols + 1): exp(logit) of each symbol and then EOS, after each prefix."""
        return self.stock.logits(self.tokenize(words))[..., self._next_ids].exp().double().numpy()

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
