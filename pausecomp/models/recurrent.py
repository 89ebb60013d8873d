"""A clocked design as one transformer for any number of cycles, which holds the state in its own tokens."""

from dataclasses import replace
from typing import Any

import numpy as np

from pausecomp import engines
from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.core.transformer import Transformer
from pausecomp.engines import cycles
from pausecomp.engines.period import one_period
from pausecomp.models.circuit import CircuitModel, Making
from pausecomp.models.clocked import Clocked
from pausecomp.models.layouts.recurrent import RecurrentLayout
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sequences import read_sequences


class RecurrentModel(Clocked, CircuitModel):
    layout: RecurrentLayout

    def __init__(
        self, transformer: Transformer, name: str, layout: RecurrentLayout, exact: bool, making: Making
    ) -> None:
        super().__init__(transformer, name, layout, exact, making)
        self.latches = ()  # none of its ports is one
        self.clock = next((latch.clock for latch in making.latches), "")

    protocol = CircuitModel.protocol

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.layout.names[: self.layout.inputs - self.layout.latches]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.layout.output_names[: self.layout.shown]

    def stepper(self, runs: int, engine: str) -> cycles.Stepper:
        return cycles.start(self.transformer, self._initial(runs), self.protocol.answers, self._edits, engine)

    def run(self, inputs: Any, engine: str = "sparse", *, named: bool = False) -> Any:
        if not all(edit.repeats for edit in self._edits):
            engines.checked(self.transformer, self.tokenize(inputs), self._edits, engine)
        return super().run(inputs, engine, named=named)

    def replays(self, inputs: Any = None) -> bool:
        return isinstance(self.stepper(1, "sparse"), cycles.Replayed)

    def core(self) -> CircuitModel:
        """One cycle as a combinational model over the same weights, with the latches as its last inputs and outputs.

        Raises `Unsupported` unless the weights show that every cycle is like this one.
        """
        if self.protocol is not self.layout.protocol or not all(edit.repeats for edit in self._edits):
            raise Unsupported("it is read at other tokens than it was compiled for, or patched in single cycles")
        making, exact = replace(self.making, cycles=None), self.info()["exact"]
        return CircuitModel(one_period(self.transformer), self.name, self.layout.core, exact, making)._with(self._edits)

    def core_inputs(self, inputs: Any, engine: str = "sparse") -> Bits:
        """(runs, cycles, inputs and latches): each cycle's inputs, and the state that the model has at its start."""
        bits, core = read_sequences(Ports.into(self), inputs, self.cycles).bits, self.layout.core.protocol
        first, tests = self._initial(len(bits)), cycles.carried_on(self.transformer)
        stepper = cycles.start(self.transformer, first, tests, self._edits, engine)
        states = np.concatenate([first[:, None], stepper.advance(self.protocol.given(bits[:, :-1]))], axis=1)
        return np.concatenate([bits, states[:, : bits.shape[1], core.slots[bits.shape[2] :]]], axis=2)

    def _initial(self, runs: int) -> Bits:
        return np.tile(self.protocol.prompt[: self.layout.latches].astype(bool), (runs, 1))

    def held(self, *arguments: Any, **keywords: Any) -> Any:
        raise InputError(f"{self.name} has a value of each signal in every cycle; use trace, or ask its core")
