"""Answers probes and readings by tracing, and keeps the latest histories and tapes for the next call."""

import threading
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import Unsupported
from pausecomp.core.arithmetic import Float
from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import Edit, Probe, Readings
from pausecomp.engines.replay.budget import Budget, NotWorthIt
from pausecomp.engines.replay.history import FREE, History
from pausecomp.engines.replay.loop import Loop
from pausecomp.engines.replay.planner import Planner
from pausecomp.engines.replay.recording import Recorder
from pausecomp.engines.replay.structure import Structure
from pausecomp.engines.replay.tape import Bits, Tape
from pausecomp.engines.replay.timelines import Ints
from pausecomp.engines.snapshot import Snapshot

T = TypeVar("T")
Tokens = NDArray[np.integer]
Needs = tuple[NDArray[np.integer], NDArray[np.integer]]  # times, and the position that is needed at each

KEPT = 6  # histories and tapes
# Tracing for a run may cost about what running it by another route would. The unit is a row of a table.
FREE_ROWS = 1 << 19
ROWS_A_STATE = 2000  # for each token of each input, and for each weight of a network that is not 0
MANY_SOURCES = 16  # of one token in one layer
FLOAT_BATCH = 64  # the batch that the budget of a float model is always set for


class _Refusal(NamedTuple):
    cause: str
    holds_up_to: float  # rows that a run may spend


class _Latest:
    """A cache of the `most` recent results. A refusal is kept too, and raised again."""

    def __init__(self, most: int) -> None:
        self._most, self._kept = most, dict[Hashable, Any]()

    def get(self, key: Hashable, work_out: Callable[[], T], rows: float = inf) -> T:
        """`rows` is the budget. What ran out of its budget is tried again only with more than twice as much."""
        found = self._kept.pop(key, None)
        if found is None or (isinstance(found, _Refusal) and rows > found.holds_up_to):
            try:
                found = work_out()
            except NotWorthIt as refusal:
                if rows == inf:
                    raise
                found = _Refusal(str(refusal), 2 * rows)
            except Unsupported as refusal:
                found = _Refusal(str(refusal), inf)
        self._kept[key] = found
        if len(self._kept) > self._most:
            del self._kept[next(iter(self._kept))]
        if isinstance(found, _Refusal):
            raise (Unsupported if found.holds_up_to == inf else NotWorthIt)(found.cause)
        return found


class Tracer:
    """Its methods raise `Unsupported` where the weights do not trace into a circuit. One thread traces at a time."""

    def __init__(self, structure: Structure) -> None:
        self.structure, self.lock = structure, threading.RLock()
        self._planners: dict[bool, Planner] = {}
        self._latest = _Latest(KEPT)

    def read(self, tokens: Tokens, readings: Readings, cuts: Sequence[int], edits: Sequence[Edit]) -> list[Bits]:
        """The tests between each two cuts. A part after the first takes no memory if all its tests are always false."""
        values = _values(tokens)
        history, tapes = self._tapes(tokens, values, readings, cuts, edits)
        bits = _inputs(history, tokens, values)
        return [
            np.ndarray((len(bits), stop - start), bool, b"\0", strides=(0, 0)) if tape is None else tape.replay(bits)
            for tape, (start, stop) in zip(tapes, pairwise(cuts), strict=True)
        ]

    def loop(self, tokens: Tokens, readings: Readings, edits: Sequence[Edit], states: int) -> Loop:
        """For the tests on prompts of this shape, which are bits. The last `states` tests give the next state."""
        _, (tape,) = self._tapes(tokens, 2, readings, (0, len(readings.rows)), edits)
        assert tape is not None
        with self.lock:
            return self._latest.get(tape, lambda: Loop(tape, states))

    def _tapes(
        self, tokens: Tokens, values: int, readings: Readings, cuts: Sequence[int], edits: Sequence[Edit]
    ) -> tuple[History, list[Tape | None]]:
        def work_out() -> tuple[History, list[Tape | None]]:
            planner = self.planner(edits)
            needs = np.full(len(readings.positions), planner.timing.end), readings.positions
            history = self._for_batch(planner, tokens, values, edits, needs)
            parts = np.split(history.read(readings), cuts[1:-1])
            return history, [Tape(history, part) if part.any() or not k else None for k, part in enumerate(parts)]

        asked = readings.positions.tobytes(), readings.rows.tobytes(), readings.against.tobytes()
        with self.lock:
            return self._latest.get((tokens.shape[1], values, *edits, *asked, *cuts), work_out)

    def record(
        self,
        transformer: Transformer,
        tokens: Tokens,
        probes: Sequence[Probe],
        edits: Sequence[Edit],
        alone: bool = False,
    ) -> list[Tensor]:
        """With `alone`, one input is traced with its tokens as constants, which works where tables grow too large."""
        values, planner = _values(tokens), self.planner([*probes, *edits])
        recorder = Recorder(transformer, planner, probes, transformer.length(tokens.shape[1]))
        # Between a head and its network, a sum of many bits has many values, and each would need gates of its own.
        exact = not isinstance(self.structure.calculator.arithmetic, Float)
        alone |= exact and len(tokens) == 1 and planner.timing.split and self.structure.most_sources > MANY_SOURCES
        with self.lock:
            if alone:
                history = self.history(planner, tokens[0].astype(np.int32), values, edits, recorder.needs)
                bits = np.zeros((1, 0), dtype=bool)
            else:
                history = self._for_batch(planner, tokens, values, edits, recorder.needs)
                bits = _inputs(history, tokens, values)
            literals = recorder.literals(history)
            tape = self._latest.get((history, literals.tobytes()), lambda: Tape(history, literals))
        return recorder.results(tape, bits)

    def planner(self, items: Sequence[Probe | Edit] = ()) -> Planner:
        split = any(item.stage == "attention" for item in items)
        return self._planners.get(split) or self._planners.setdefault(split, Planner(self.structure, split))

    def history(
        self,
        planner: Planner,
        tokens: Ints,
        values: int,
        edits: Sequence[Edit],
        needs: Needs,
        budget: Budget | None = None,
    ) -> History:
        """The caller holds the lock for as long as it uses the result."""
        planner.budget = budget = budget or Budget()
        last_needed = self.last_needed(planner, *needs)
        key = planner, tokens.tobytes(), values, *edits, last_needed.tobytes()
        return self._latest.get(key, lambda: History(planner, tokens, values, edits, last_needed), budget.rows)

    def _for_batch(self, planner: Planner, tokens: Tokens, values: int, edits: Sequence[Edit], needs: Needs) -> History:
        """In floats the routes can differ in the last place, so neither the batch nor earlier calls may choose one."""
        floats = isinstance(self.structure.calculator.arithmetic, Float)
        weights = sum(len(layer.hidden.rows) for layer in self.structure.layers)
        states = (FLOAT_BATCH if floats else len(tokens)) * self.structure.length
        budget = Budget(FREE_ROWS + ROWS_A_STATE * (states + weights), renewed=floats)
        return self.history(planner, np.full(tokens.shape[1], FREE, dtype=np.int32), values, edits, needs, budget)

    def last_needed(self, planner: Planner, times: NDArray[np.integer], positions: NDArray[np.integer]) -> Ints:
        """The last time at which each token is needed, or nothing if there are loops or decoding, where all are.

        It matters in `wide`, where every token would compute the whole circuit, although only the last one is read.
        """
        structure, timing = self.structure, planner.timing
        if structure.decodes or timing.depth > timing.layers:
            return np.zeros(0, dtype=np.int32)
        last_needed = np.zeros(structure.length, dtype=np.int32)
        np.maximum.at(last_needed, positions, times)
        for layer in reversed(range(timing.layers)):
            if structure.first_start[layer] >= 0:
                before, (queries, keys, _) = timing.time(layer), structure.attention(layer)
                sources = keys[last_needed[queries] > before]
                last_needed[sources] = np.maximum(last_needed[sources], before)
        beyond_one_token = int(last_needed.sum()) - timing.end - 4 * structure.length
        if beyond_one_token * structure.width > 1 << 14:
            raise NotWorthIt("too many of its tokens are asked for")
        return last_needed


def tracer(transformer: Transformer, snapshot: Snapshot, edits: Sequence[Edit] = ()) -> Tracer:
    """Raises `Unsupported` unless attention is sparse and the same for every input, and the edits leave it so."""
    if transformer.pause is None and not transformer.decodes and transformer.read_at is None:
        raise Unsupported("its length is not fixed")
    if any(edit.times is not None for edit in edits):
        raise Unsupported("an edit depends on a channel")
    plain, variants = snapshot.remember(Tracer, lambda: (_Latest(1), _Latest(1)))
    with snapshot.lock:
        found = plain.get((), lambda: Tracer(Structure(transformer)))
        edited = frozenset(edit.channel for edit in edits if found.structure.is_upset_by(edit))
        return variants.get(edited, lambda: Tracer(Structure(transformer, edited))) if edited else found


def _values(tokens: Tokens) -> int:
    """How many tokens, from the start of the vocabulary, the batch can have in any place."""
    return 2 if tokens.dtype == bool else max(2, int(tokens.max(initial=0)) + 1)


def _inputs(history: History, tokens: Tokens, values: int) -> Bits:
    if values > 2:
        bits = (tokens[..., None] == np.arange(1, values)).reshape(len(tokens), -1)
    else:
        bits = tokens.view(bool) if tokens.itemsize == 1 else tokens.astype(bool)
    return np.column_stack([bits, *history.patches.inputs]) if history.patches.inputs else bits
