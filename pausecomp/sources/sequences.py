"""The inputs of a clocked design over several cycles, in the forms that users give them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import counted
from pausecomp.sources.ports import Bits, Ports, Where, assignments, in_numpy

_CYCLE = re.compile(r"_([0-9]{1,9})(\[-?[0-9]+\])?\Z")


@dataclass(frozen=True)
class Sequences:
    bits: Bits  # (runs, cycles, inputs); a shorter run is filled up with zeros
    lengths: list[int]  # the cycles of each
    by_cycle: bool = False  # whether an item was given for each cycle, and not for each run

    @property
    def is_ragged(self) -> bool:
        return min(self.lengths, default=0) < max(self.lengths, default=0)

    @property
    def of_one_length(self) -> Bits:
        if self.is_ragged:
            raise InputError("these runs differ in their number of cycles; give them one at a time")
        return self.bits

    def cut(self, results: Bits) -> Any:
        """(runs, cycles, ...) results, without what was filled in: a list of arrays, if the runs differ in length."""
        return [run[:end] for run, end in zip(results, self.lengths, strict=True)] if self.is_ragged else results

    def as_given(self, results: Bits) -> Iterator[tuple[int | None, Bits]]:
        """The results in blocks, with a row for each item that was given. Where that is a run, also its cycles."""
        for length, group in groupby(self.cut(results), len):
            runs = np.array(list(group))
            yield (None, runs.reshape(-1, runs.shape[2])) if self.by_cycle else (length, runs.reshape(len(runs), -1))


def read_sequences(ports: Ports, given: Any, cycles: int | None, where: Where | None = None) -> Sequences:
    """From an array (runs, cycles, inputs), or from a run or a list of runs. Without ports, `cycles` is its length.

    A run is a list of cycles, a bit string that holds cycle after cycle, or values named as in `a_0=3,a_1=5`.
    """
    if isinstance(given, Sequences):  # as a spreadsheet was read
        return given
    given = in_numpy(given)
    if isinstance(given, np.ndarray) and given.dtype.kind not in "UO":
        if given.ndim != 3 or given.shape[2] != len(ports.names):
            shape = f"(runs, cycles, {len(ports.names)})"
            raise InputError(f"the inputs have the shape {given.shape}; give a 0/1 array of shape {shape}")
        bits = ports.read(given.reshape(given.shape[0] * given.shape[1], given.shape[2])).reshape(given.shape)
        return Sequences(bits, [given.shape[1]] * len(given))
    items = [given] if isinstance(given, str | Mapping) or not isinstance(given, Iterable) else list(given)
    if items and _is_cycle(ports, items[0]) and (ports.names or len(items) > 1 or cycles is None):
        return Sequences(ports.read(items, where or "cycle {}".format)[None], [len(items)], by_cycle=True)
    runs = [_run(ports, item, cycles, where(k) if where else f"run number {k + 1}") for k, item in enumerate(items)]
    lengths = [len(run) for run in runs]
    check_limit("numbers", len(runs) * max(lengths, default=0), "filling up these runs to the longest", "give fewer")
    bits = np.zeros((len(runs), max(lengths, default=0), len(ports.names)), dtype=bool)
    for row, run in zip(bits, runs, strict=True):
        row[: len(run)] = run
    return Sequences(bits, lengths)


def _is_cycle(ports: Ports, item: Any) -> bool:
    """Whether these are named values whose names have no number of a cycle."""
    names = _names(item)
    return names is not None and all(ports.bus(name) or not _CYCLE.search(str(name)) for name in names)


def _names(item: Any) -> list[str] | None:
    if isinstance(item, str):
        return [name for name, _ in assignments(item)] if "=" in item else None
    return list(item) if isinstance(item, Mapping) else None


def _run(ports: Ports, item: Any, cycles: int | None, run: str) -> Bits:
    """(cycles, inputs)."""
    width = len(ports.names)
    if not isinstance(item, str | Mapping):
        rows: Any = list(item) if isinstance(item, Iterable) and not hasattr(item, "ndim") else item
        if not isinstance(rows, Iterable) or any(np.isscalar(row) and not isinstance(row, str) for row in rows):
            raise InputError(f"{run} is {item!r:.60}; give the inputs of each of its cycles, or a bit string")
        return ports.read(rows, lambda cycle: f"{run}, cycle {cycle}")
    if not width:
        if cycles is None:
            raise InputError("this design has no inputs, so they cannot say how long to run; give --cycles N")
        check_limit("numbers", cycles, "this run", "take fewer cycles")
        return ports.read(item, lambda _: run).repeat(cycles, axis=0)
    if (names := _names(item)) is not None:
        count = 1 + max((int(match[1]) for name in names if (match := _CYCLE.search(str(name)))), default=0)
        # Every cycle needs a name, so the first one that has none is enough to report.
        return ports.over(min(count, len(names) + 1)).read(item, lambda _: run).reshape(-1, width)
    digits = re.sub(r"[\s_]+", "", str(item))
    if bad := re.search(r"[^01]", digits):
        raise InputError(f"{run}: {bad[0]!r} is not a bit; use 0 and 1, or named values")
    if not digits or len(digits) % width:
        problem = f"{run}: each cycle takes {counted(width, 'bit')}, but there are {len(digits):,} in all"
        raise InputError(f"{problem}; the ports are {ports.listing}")
    return np.frombuffer(digits.encode(), dtype=np.uint8).reshape(-1, width) == ord("1")


def random_sequences(runs: int, cycles: int, width: int, rng: np.random.Generator) -> Bits:
    """(runs, cycles, width). In most runs some inputs are nearly always 0 or 1, so that a reset can rest."""
    check_limit("numbers", runs * cycles * width, f"drawing {runs:,} runs of {cycles:,} cycles", "take fewer samples")
    rare = np.float32(1 / max(cycles, 2)) ** rng.random((runs, 1, width), dtype=np.float32)
    shares = np.choose(rng.integers(0, 3, rare.shape), [np.float32(0.5), rare / 2, 1 - rare / 2])
    shares[: runs // 8] = 0.5
    bits = np.empty((runs, cycles, width), dtype=bool)
    for row, share in zip(bits, shares, strict=True):
        row[:] = rng.random((cycles, width), dtype=np.float32) < share
    bits[:, :1] = rng.random((runs, min(cycles, 1), width)) < 0.5  # where a reset is most use
    return bits
