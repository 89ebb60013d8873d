"""Runs a transformer that takes turns, period by period, in memory that does not grow with their number."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp import engines
from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.basics.options import ENGINES, choose
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Past, Transformer
from pausecomp.engines import replay
from pausecomp.engines.period import one_period
from pausecomp.engines.probes import Edit, Observer, Probe, Readings
from pausecomp.engines.snapshot import snapshot

Bits = NDArray[np.bool_]
USUAL_CYCLES = 64  # tracing a period may cost as much as running so many


class Stepper(ABC):
    """Some runs in progress. Its tokens are 0 and 1."""

    @abstractmethod
    def advance(self, given: Bits) -> Bits:
        """(runs, periods, given tokens) gives (runs, periods, tests)."""


def start(transformer: Transformer, first: Bits, readings: Readings, edits: Sequence[Edit], engine: str) -> Stepper:
    """`first` is (runs, carried tokens), and opens the first period. The readings' positions are places in a period."""
    choose("the engine", engine, ENGINES)
    if engine == "sparse":
        with suppress(Unsupported):
            return Replayed(transformer, first, readings, edits)
    return _Dense(transformer, first, readings, edits, chosen=engine == "dense")


def carried_on(transformer: Transformer) -> Readings:
    """For each token that is carried into the next period, the test that holds if it is 1."""
    assert transformer.turn is not None and transformer.positions is not None
    places = len(transformer.positions) - 1 + np.arange(transformer.turn[0])
    return Readings(places, np.ones_like(places), np.zeros_like(places))


class Replayed(Stepper):
    """One period is traced into a tape, whose last outputs are its first inputs in the next."""

    def __init__(self, transformer: Transformer, first: Bits, readings: Readings, edits: Sequence[Edit]) -> None:
        assert transformer.turn is not None
        if len(transformer.tokens) != 2 or not all(edit.repeats for edit in edits):
            raise Unsupported("its periods are not all alike")
        period, tests = one_period(transformer), readings.followed_by(carried_on(transformer))
        tracer = replay.tracer(period, snapshot(period), edits)
        prompts = np.broadcast_to(0, (max(len(first), USUAL_CYCLES), transformer.turn[1]))
        self._loop = tracer.loop(prompts, tests, edits, transformer.turn[0])
        self._state = self._loop.start(first)

    def advance(self, given: Bits) -> Bits:
        return self._loop.advance(self._state, given)


class _Dense(Stepper):
    def __init__(
        self, transformer: Transformer, first: Bits, readings: Readings, edits: Sequence[Edit], chosen: bool
    ) -> None:
        snapshot(transformer)  # which validates it
        self._transformer, self._readings, self._edits, self._chosen = transformer, readings, edits, chosen
        self._waiting, self._position = torch.tensor(first), 0
        self._past: Past = defaultdict(list)

    @torch.no_grad()
    def advance(self, given: Bits) -> Bits:
        transformer, readings, (runs, periods, _) = self._transformer, self._readings, given.shape
        assert transformer.turn is not None and transformer.positions is not None
        period, carried = len(transformer.positions), transformer.turn[0]
        if donors := {len(edit.value) for edit in self._edits} - {1, runs}:
            raise InputError(f"the patch has {donors.pop()} donors for {runs} runs; give one, or one each")
        engines.announce_dense(transformer, period * periods, runs, self._chosen)
        found, hook = (
            np.empty((runs, periods, len(readings.rows)), bool),
            Observer(transformer.arithmetic, (), self._edits),
        )
        for number in range(periods):
            tokens, opening = torch.cat([self._waiting, torch.tensor(given[:, number])], 1), self._waiting.shape[1]
            end = self._position + opening + period
            x = transformer.take_turn(tokens, self._position, end, self._past, hook)[:, opening:]
            found[:, number] = readings.hold(
                transformer.arithmetic, transformer.logits(x), readings.positions - carried
            )
            self._waiting, self._position = self._waiting[:, :0], end
        return found


def record(transformer: Transformer, tokens: Tensor, probes: Sequence[Probe], edits: Sequence[Edit]) -> list[Tensor]:
    """As `engines.run`. Once the carried tokens of each period are known, the periods are one batch of `one_period`."""
    assert transformer.turn is not None and transformer.positions is not None
    (carried, stop), period, length = transformer.turn, len(transformer.positions), transformer.length(tokens.shape[1])
    bits, tests = tokens.cpu().numpy().astype(bool), carried_on(transformer)
    first, given = bits[:, :carried], bits[:, carried:].reshape(len(bits), -1, stop - carried)
    later = Replayed(transformer, first, tests, edits).advance(given[:, :-1])
    prompts, recorded = np.concatenate([np.concatenate([first[:, None], later], 1), given], 2), []
    for probe in probes:
        positions = np.arange(length) if probe.positions is None else probe.positions.numpy()
        if probe.layer and (positions < carried).any() and not isinstance(transformer.arithmetic, Fixed):
            raise Unsupported("the first tokens of a run have nothing to attend to")
        numbers = np.maximum(positions - carried, 0) // period  # a carried token belongs to the period that made it
        (periods, row), (places, column) = (
            np.unique(x, return_inverse=True) for x in (numbers, positions - numbers * period)
        )
        batch = torch.from_numpy(prompts[:, periods].reshape(-1, stop).view(np.uint8))
        (x,) = engines.run(one_period(transformer), batch, [replace(probe, positions=torch.from_numpy(places))], edits)
        recorded.append(x.unflatten(0, (len(bits), len(periods)))[:, row, column])
    return recorded
