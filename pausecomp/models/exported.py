"""An export's folder, to run and check. Its answers are those of stock transformers on the weights as they are now.

It is a stock network, and what pausecomp.json says of how to ask and read that. Unless a digest shows that the weights
are still the exported ones, it claims nothing.
"""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from circuits import Latch
from logic import read_alphabet, spell
from pausecomp.basics import files
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import ENGINES, check_flags, choose
from pausecomp.basics.progress import progress_bar
from pausecomp.engines.cycles import Stepper
from pausecomp.models import prompts
from pausecomp.models.base import Pace, Runnable
from pausecomp.models.clocked import Clocked
from pausecomp.models.program import WordModel
from pausecomp.models.prompts import NEITHER, names_in, numbers_in
from pausecomp.models.stock import WINDOWS, WORK_A_SECOND, Stock
from pausecomp.sources.ports import Bits, Ports

MANY_STEPS = 10_000  # each is a call of the network, which takes about a millisecond


def load(folder: files.PathLike) -> "Exported":
    about = prompts.description(folder)
    model = open_export(folder, about)
    if model.altered:
        problem = f"{folder} is not as it was exported: its weights or its config.json were changed"
        warnings.warn(f"{problem}; it runs as it is, and may give wrong answers", Notice, stacklevel=3)
    elif about.get("exact") is False:
        warnings.warn(f"{folder} was not exact when it was exported, and may give wrong answers", Notice, stacklevel=3)
    return model


def open_export(folder: files.PathLike, about: dict[str, Any], precision: str = "auto") -> "Exported":
    stock = Stock(Path(folder), precision)
    try:
        if about["kind"] == "circuit" and about["protocol"]["carried"] is not None:
            return ExportedClocked(stock, about)
        return {"circuit": ExportedCircuit, "program": ExportedProgram}[about["kind"]](stock, about)
    except prompts.MISFITS as error:
        raise prompts.misfit(folder, error) from None


class Exported(Runnable):
    engine = "transformers"

    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(str(about["name"]))
        self.stock, self.output_names = stock, names_in(about["outputs"])
        self._digest, self._was_exact = about.get("digest"), about.get("exact") is True  # version 1 has no digest

    @property
    def altered(self) -> bool:
        return self._digest is not None and self._digest != self.stock.digest()

    @property
    def precision(self) -> str:
        return self.stock.precision

    def ids(self, tokens: Tensor) -> Tensor:
        """The stock ids of the compiled model's (batch, n) tokens."""
        return tokens

    @abstractmethod
    def prompt(self, inputs: Any) -> list[str]:
        """The text that the tokenizer takes, for each input."""

    @abstractmethod
    def decisions(self, states: Tensor) -> Tensor:
        """The last hidden states of whole runs give every choice that an answer rests on."""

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


class ExportedCircuit(prompts.Prompts, Exported):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        Exported.__init__(self, stock, about)
        prompts.Prompts.__init__(self, about)
        self._layout_name = str(about.get("layout", "wires"))
        self.latches, shape = tuple(Latch(initial) for initial in about.get("latches", ())), stock.shape
        # A Llama that decodes has one more position, for EOS.
        spare = shape.positions - self.protocol.length * (1 if self.protocol.carried is None else WINDOWS)
        if len(self.tokens) != shape.tokens or spare not in (0, 1):
            raise ValueError(f"its tokens are not the model's {shape.tokens:,}, at {shape.positions:,} positions")
        self._positions, outputs = torch.from_numpy(self.protocol.answers.positions), len(self.output_names)
        self._ids = numbers_in(about["output_token_ids"], (outputs, 2), shape.tokens)
        if self.protocol.pending is not None:  # a third token, which outvotes both while the output is not final
            pending = numbers_in(about["pending_token_id"], (), shape.tokens)
            self._ids = nn.functional.pad(self._ids, (0, 1), value=int(pending))
        if self.protocol.follows == "decoding":  # an answer is the token after its position
            numbers_in(self._positions.tolist(), (outputs,), self.protocol.length - 1)

    def tokenize(self, inputs: Any) -> Tensor:
        return self.ids(self.asked(inputs))

    def decisions(self, states: Tensor) -> Tensor:
        """For each generated token, or else for each output: 0, 1, or NEITHER."""
        if self.protocol.follows == "decoding":
            steps = torch.from_numpy(np.flatnonzero(self.protocol.generated(states.shape[1])))
            return self.bits(self.stock.likeliest(states[:, steps - 1]), steps)
        logits = self.stock.logits(states[:, self._positions], self._ids)
        return logits.argmax(-1).masked_fill(logits.isnan().any(-1), NEITHER)

    def pace(self, engine: str) -> Pace:
        return Pace(None, self.stock.shape.work / WORK_A_SECOND)

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[Bits, Bits]:
        choose("the engine", engine, ENGINES)
        given, protocol = self.given(inputs), self.protocol
        ids = self.ids(nn.functional.pad(given, (0, protocol.generated_tokens)))
        if not len(ids):
            chosen = torch.empty(0, len(self.output_names))
        elif protocol.follows == "decoding":
            ids = self.stock.decode(ids, given.shape[1], {})
            chosen = self.bits(ids[:, self._positions + 1], self._positions + 1)
        else:
            chosen = self.stock.read(ids, self.decisions)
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


class ExportedClocked(Clocked, ExportedCircuit):
    def tokenize(self, inputs: Any) -> Tensor:
        tokens, protocol = super().tokenize(inputs), self.protocol
        places = np.resize(np.arange(protocol.carried, len(protocol.prompt)), tokens.shape[1] - protocol.carried)
        return tokens + self.offsets[np.append(np.arange(protocol.carried), places)]

    def stepper(self, runs: int, engine: str) -> Stepper:
        choose("the engine", engine, ENGINES)
        return _Cycles(self, runs)

    def replays(self) -> bool:
        return False


class _Cycles(Stepper):
    """Runs go on through the stock cache, which keeps only the window."""

    def __init__(self, model: ExportedClocked, runs: int) -> None:
        self._model, self._caches = model, dict[int, Any]()
        self._unread = model.ids(torch.from_numpy(model.protocol.prompt[: model.protocol.carried]).expand(runs, -1))

    def advance(self, given: Bits) -> Bits:
        (runs, cycles, _), model, protocol = given.shape, self._model, self._model.protocol
        places, steps = torch.from_numpy(protocol.answers.positions + 1), protocol.generated_tokens
        if cycles * steps > MANY_STEPS:
            warnings.warn(f"transformers will decode {cycles * steps:,} tokens, one by one", Notice, stacklevel=2)
        found = torch.zeros(runs, cycles, len(places), dtype=torch.uint8)
        offsets = model.offsets[protocol.carried : len(protocol.prompt)]
        with progress_bar(model.name, "cycle", cycles) as advance:
            for cycle in range(cycles if runs else 0):
                known = torch.cat([self._unread, torch.tensor(given[:, cycle]) + offsets], 1)
                ids = model.stock.decode(nn.functional.pad(known, (0, steps)), known.shape[1], self._caches)
                found[:, cycle] = model.bits(ids[:, known.shape[1] - len(protocol.prompt) + places], places)
                self._unread = ids[:, -1:]
                advance(1)
        if (found == NEITHER).any():
            raise InexactError(f"{model.name} answers neither 0 nor 1; its weights were changed, so export it again")
        return found.bool().numpy()


class ExportedProgram(Exported, WordModel):
    def __init__(self, stock: Stock, about: dict[str, Any]) -> None:
        super().__init__(stock, about)
        self.alphabet, self.language_model = read_alphabet(names_in(about["alphabet"])), bool(about["language_model"])
        self.longest, tokens = stock.shape.positions - 1, stock.shape.tokens
        verdicts = [about["reject_token_ids"], about["accept_token_ids"]]
        self._reject, self._accept = numbers_in(verdicts, (2, len(self.output_names)), tokens)
        self._bos, eos = numbers_in([about["bos_token_id"], about["eos_token_id"]], (2,), tokens).tolist()
        # Those of the alphabet, and then EOS.
        self._next_ids = numbers_in(
            [*map(about["tokens"].index, self.alphabet), eos], (len(self.alphabet) + 1,), tokens
        )

    def prompt(self, inputs: Any) -> list[str]:
        return [spell(word, self.alphabet) for word in self._read(inputs)]

    def decisions(self, states: Tensor) -> Tensor:
        """Each output at each position."""
        logits = self.stock.logits(states)
        return logits[..., self._accept] > logits[..., self._reject]

    def _outputs_at(self, positions: Tensor | None, tokens: Tensor, rows: list[int], engine: str) -> Tensor:
        choose("the engine", engine, ENGINES)
        found = self.stock.read(tokens, self.decisions)
        return found if positions is None else found[:, positions]

    def next_weights(self, words: Any, engine: str) -> NDArray[np.float64]:
        return self.stock.read(self.tokenize(words), self.stock.logits)[..., self._next_ids].exp().double().numpy()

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
