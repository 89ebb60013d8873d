"""A spreadsheet with a row for each clock cycle, as a testbench writes it, cut into runs from the initial state.

cycle,clk,rst,din,dout          The header names the ports of one cycle. The clock is passed over.
0,1,1,36,0
1,1,0,129,0
0,1,1,9,0                       Another run begins where `cycle` starts again, where a column `run` changes,
                                or after a repeated header.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import counted
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sheets import Block, Header, Sheet

_CLOCK = re.compile(r"(?i).*cl(oc)?k.*|ck")
_BESIDE_PORTS = re.compile(f"{_CLOCK.pattern}|run|cycle")


@dataclass(frozen=True, eq=False)
class Runs:
    filename: str
    ports: tuple[Ports, Ports]  # the inputs and the outputs of one cycle
    sides: list[Bits]  # (runs, cycles, ports): the inputs, and for vectors the outputs; false after a run's end
    lines: NDArray[np.int64]  # (runs, cycles): the line of each row, and 0 after a run's end

    @property
    def summary(self) -> str:
        cycles = counted(int(np.count_nonzero(self.lines)), "cycle")
        return cycles if len(self.lines) == 1 else f"{cycles}, in {len(self.lines):,} runs,"

    def inputs(self) -> list[Bits]:
        """(cycles, inputs) for each run, without what was filled in."""
        return [run[lines > 0] for run, lines in zip(self.sides[0], self.lines, strict=True)]

    def by_row(self, outputs: Bits) -> Bits:
        """(rows, outputs of one cycle), from the outputs of each run, cycle after cycle."""
        return outputs.reshape(*self.lines.shape, len(self.ports[1].names))[self.lines > 0]

    def after_the_end(self, runs: slice) -> Bits:
        """(runs, outputs of every cycle): those for which the file has no row."""
        return np.repeat(self.lines[runs] == 0, len(self.ports[1].names), axis=1)

    def place(self, run: int, output: int) -> str:
        """Where the file has one of a run's outputs, which are numbered cycle after cycle."""
        cycle, port = divmod(output, len(self.ports[1].names))
        return f"output {self.ports[1].names[port]} in cycle {cycle} ({self.filename}:{self.lines[run, cycle]})"

    def named(self, output: int, inputs: str, expected: str, actual: str) -> tuple[str, str, str]:
        """Of a run's bit strings, in which `?` is unknown, the named values in the cycle of one output."""
        cycle = output // len(self.ports[1].names)

        def in_cycle(ports: Ports, text: str) -> str:
            letters = np.array(list(text[cycle * len(ports.names) :][: len(ports.names)]), dtype=str)
            return ports.named(letters == "1", letters == "?")

        return in_cycle(self.ports[0], inputs), in_cycle(self.ports[1], expected), in_cycle(self.ports[1], actual)


def read_runs(sheet: Sheet, header: Header, ports: tuple[Ports, Ports], sides: int, cycles: int | None = None) -> Runs:
    """Every run is filled up to the number of `cycles`, or without one to the length of the longest."""
    blocks = list(sheet.by_ports(header, ports, sides, _BESIDE_PORTS))
    lines = np.fromiter(chain.from_iterable(block.lines for block in blocks), dtype=np.int64)
    starts = _starts(sheet, blocks, lines)
    lengths = np.diff(starts, append=len(lines))
    longest = int(lengths.max(initial=0))
    if cycles is not None and longest > cycles:
        raise InputError(
            f"{sheet.name}:{lines[starts[lengths.argmax()] + cycles]}: this run has {longest:,} cycles, but the model "
            f"holds {cycles:,}; compile with --cycles {longest}, or tell several runs apart in a column called run"
        )
    cycles, widths = cycles or longest, [len(side.names) for side in ports[:sides]]
    check_limit("numbers", len(starts) * cycles * sum(widths), f"{sheet.name}: filling its runs up to one length")
    is_row = np.arange(cycles) < lengths[:, None]

    def in_runs(parts: Iterable[np.ndarray], dtype: type, *width: int) -> np.ndarray:
        array: np.ndarray = np.zeros((*is_row.shape, *width), dtype=dtype)
        array[is_row] = np.concatenate([np.empty((0, *width), dtype=dtype), *parts])
        return array

    _note_clock(sheet, header, blocks)
    bits = [in_runs((block.sides[side] for block in blocks), bool, width) for side, width in enumerate(widths)]
    return Runs(sheet.name, ports, bits, in_runs([lines], np.int64))


def _starts(sheet: Sheet, blocks: Sequence[Block], lines: NDArray[np.int64]) -> NDArray[np.intp]:
    """The first row of each run."""
    starts = {0, *np.searchsorted(lines, sheet.repeated_headers).tolist()}
    labels = [(row, label) for row, label in enumerate(_column(blocks, "run")) if label]
    starts |= {row for (_, before), (row, label) in pairwise(labels) if label != before}
    counts = _column(blocks, "cycle")
    for row, (before, count) in enumerate(pairwise(counts), 1):
        if count == counts[0] != before:
            starts.add(row)
        elif row not in starts and (before + count).isdecimal() and float(count or 0) != float(before or 0) + 1:
            problem = f"cycle {count:.20} follows cycle {before:.20}"
            raise InputError(f"{sheet.name}:{lines[row]}: {problem}; give a row for every cycle, in order")
    return np.array(sorted(starts - {len(lines)}), dtype=np.intp)


def _column(blocks: Sequence[Block], name: str) -> list[str]:
    """The cells under a title that is no port, if there is such a column."""
    columns = (cells for block in blocks for title, cells in block.others.items() if title.lower() == name)
    return list(map(str.strip, chain.from_iterable(columns)))


def _note_clock(sheet: Sheet, header: Header, blocks: Sequence[Block]) -> None:
    for title in filter(_CLOCK.fullmatch, blocks[0].others if blocks else ()):
        if {"0", "1"} <= set(map(str.strip, blocks[0].others[title])):
            remedy = "if the rows are half cycles, keep only those just before the active edge"
            sheet.note(header.line, f"{title:.60} is passed over, and each row is a whole cycle; {remedy}")
