"""How a model that runs for any number of clock cycles is asked. A compiled one and its export share this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import check_flags, whole_number
from pausecomp.engines.cycles import Stepper
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sequences import read_sequences


class Clocked(ABC):
    """Its ports are those of one cycle, without the clock and the latches."""

    name: Any
    input_names: Any
    output_names: Any
    latches: Any
    protocol: Any
    clock = ""  # its name in the source, if that gave one
    cycles: int | None = None  # how long a run is where no inputs say so

    @abstractmethod
    def stepper(self, runs: int, engine: str) -> Stepper:
        """So many runs, at the initial state."""

    @abstractmethod
    def replays(self) -> bool:
        """Whether the default engine replays its cycles, so that they cost next to nothing."""

    def tokenize(self, inputs: Any) -> Tensor:
        """The initial state, and then the tokens that are given in each cycle."""
        given = self.protocol.given(read_sequences(Ports.into(self), inputs, self.cycles).of_one_length)
        count, cycles, _ = given.shape
        state = np.tile(self.protocol.prompt[: self.protocol.carried], (count, 1))
        return torch.from_numpy(np.hstack([state, given.reshape(count, cycles * given.shape[2])]).astype(np.uint8))

    def run(self, inputs: Any, engine: str = "sparse", *, named: bool = False) -> Any:
        """The outputs, (runs, cycles, outputs), or `named` as a list of dictionaries for each run.

        Runs that differ in their number of cycles give a list of arrays.
        """
        check_flags(named=named)
        runs = read_sequences(Ports.into(self), inputs, self.cycles)
        values = runs.cut(self.start(len(runs.bits), engine).advance(runs.bits))
        return list(map(Ports.out_of(self).values, values)) if named else values

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[Any, Any]:
        """The outputs, and whether each is pending, which none ever is."""
        values = self.run(inputs, engine)
        return values, np.zeros_like(values) if isinstance(values, np.ndarray) else [*map(np.zeros_like, values)]

    def start(self, runs: int = 1, engine: str = "sparse") -> "Simulation":
        """Runs at the initial state, to be taken on a cycle at a time."""
        runs = whole_number("the number of runs", runs)
        check_limit("numbers", runs * self.protocol.length, f"a cycle of {runs:,} runs", "take fewer at a time")
        return Simulation(self, runs, engine)


class Simulation:
    """Runs in progress. `cycle` counts those that are over."""

    def __init__(self, model: Clocked, runs: int, engine: str) -> None:
        self._inputs, self._outputs, self._protocol = Ports.into(model), Ports.out_of(model), model.protocol
        self._stepper, self.runs, self.cycle = model.stepper(runs, engine), runs, 0

    def step(self, inputs: Any = None, /, **values: Any) -> Any:
        """One cycle's outputs, as they are before its edge.

        Keywords or a dictionary give a dictionary, and a list of dictionaries gives a list, with one for each run. Bit
        strings or an array give an array (runs, outputs).
        """
        if inputs is not None and values:
            raise InputError("give the inputs either as keywords or as one argument")
        inputs = values if inputs is None else inputs
        bits = self._inputs.read(
            inputs, lambda run: f"run number {run + 1}, " * (self.runs > 1) + f"cycle {self.cycle}"
        )
        if len(bits) != self.runs:
            raise InputError(f"there are {self.runs:,} runs but {len(bits):,} inputs; give one for each")
        found = self.advance(bits[:, None])[:, 0]
        if isinstance(inputs, Mapping):
            return self._outputs.values(found)[0]
        is_named = isinstance(inputs, list) and any(isinstance(one, Mapping) for one in inputs[:1])
        return self._outputs.values(found) if is_named else found

    def advance(self, bits: Bits) -> Bits:
        """Several cycles: (runs, cycles, inputs) gives (runs, cycles, outputs)."""
        bits = read_sequences(self._inputs, bits, None).of_one_length
        if len(bits) != self.runs:
            raise InputError(f"there are {self.runs:,} runs but inputs for {len(bits):,}")
        size = self.runs * bits.shape[1] * len(self._outputs.names)
        check_limit("numbers", size, "the outputs of these runs", "take fewer cycles at a time, with start and advance")
        found = self._stepper.advance(self._protocol.given(bits))
        self.cycle += bits.shape[1]
        return found
