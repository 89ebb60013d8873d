"""A spreadsheet with a row for each clock cycle, as a testbench writes it, cut into runs from the initial state.

cycle,clk,rst,din,dout          The header names the ports of one cycle. The clock is passed over.
0,1,1,36,x                      An output that is x is not compared.
1,1,0,129,0
0,1,1,9,x                       Another run begins where `cycle` or `time` starts again, or where `run` changes.
                                Without such columns, it begins after a repeated header.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import counted
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sheets import Block, Header, Sheet

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")  # at the start of a time, which may have a unit


@dataclass(frozen=True, eq=False)
class Runs:
    filename: str
    ports: tuple[Ports, Ports]  # the inputs and the outputs of one cycle
    sides: list[Bits]  # (runs, cycles, ports): the inputs, and for vectors the outputs; false after a run's end
    lines: NDArray[np.int64]  # (runs, cycles): the line of each row, and 0 after a run's end
    left_open: Bits  # for vectors, (runs, cycles, outputs): those that are x, or lie after a run's end

    @property
    def summary(self) -> str:
        cycles = counted(int(np.count_nonzero(self.lines)), "cycle")
        return cycles if len(self.lines) == 1 else f"{cycles}, in {len(self.lines):,} runs,"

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
    blocks = list(sheet.by_ports(header, ports, sides, trace=True))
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

    def in_runs(parts: Iterable[Any], filling: np.generic, *width: int) -> np.ndarray:
        array = np.full((*is_row.shape, *width), filling)
        array[is_row] = np.concatenate([np.full((0, *width), filling), *parts])
        return array

    bits = [in_runs((block.sides[side] for block in blocks), np.False_, width) for side, width in enumerate(widths)]
    _refuse_half_cycles(sheet, header, blocks, bits[0][is_row])
    left_open = in_runs((block.unknown for block in blocks), np.True_, widths[1]) if sides > 1 else bits[0][..., :0]
    if left_open.size and left_open.all():
        raise InputError(f"{sheet.name}: every output is x, so there is nothing to check; reset the design first")
    if len(unknown := lines[left_open[is_row].any(1)]):
        sheet.note(unknown[0], f"an output that is x is not compared; the file has {counted(len(unknown), 'such row')}")
    return Runs(sheet.name, ports, bits, in_runs([lines], np.int64(0)), left_open)


def _starts(sheet: Sheet, blocks: Sequence[Block], lines: NDArray[np.int64]) -> NDArray[np.intp]:
    """The first row of each run."""
    labels = [(row, label) for row, label in enumerate(_column(blocks, "run")) if label]
    starts = {0} | {row for (_, before), (row, label) in pairwise(labels) if label != before}
    counts = _column(blocks, "cycle")
    times = counts or _column(blocks, "time")
    starts |= {row for row, (before, time) in enumerate(pairwise(times), 1) if "" != time == times[0] != before}
    # A testbench may print its header again on every page, and the time then goes on.
    for row in np.searchsorted(lines, sheet.repeated_headers).tolist() if not labels else ():
        around = [float(number[0]) for time in times[row - 1 : row + 1] if (number := _NUMBER.match(time))]
        if len(around) < 2 or around[1] <= around[0]:
            starts.add(row)
    for row, (before, count) in enumerate(pairwise(counts), 1):
        if row not in starts and (before + count).isdecimal() and float(count or 0) != float(before or 0) + 1:
            problem = f"cycle {count:.20} follows cycle {before:.20}"
            raise InputError(f"{sheet.name}:{lines[row]}: {problem}; give a row for every cycle, in order")
    return np.array(sorted(starts - {len(lines)}), dtype=np.intp)


def _column(blocks: Sequence[Block], name: str) -> list[str]:
    """The cells under a title that is no port, in any letter case. There are none if there is no such column."""
    for title in (title for block in blocks[:1] for title in block.others if title.lower() == name.lower()):
        return [cell.strip() for block in blocks for cell in block.others[title]]
    return []


def _refuse_half_cycles(sheet: Sheet, header: Header, blocks: Sequence[Block], inputs: Bits) -> None:
    """$monitor prints a row at each edge. That shows in a clock that moves, with the inputs held across one edge."""
    remedy = "if the rows are half cycles, keep only those just before the active edge"
    for title in filter(sheet.is_clock, blocks[0].others if blocks else ()):
        if not {"0", "1"} <= set(cells := _column(blocks, title)):
            continue
        edges, changes = np.diff(np.equal(cells, "1").astype(int)), (inputs[1:] != inputs[:-1]).any(1)
        if any(not changes[edges == edge].any() for edge in (1, -1) if edge in edges):
            problem = f"{sheet.name}:{header.line}: {title:.60} is both 0 and 1, but each row must be a whole cycle"
            raise InputError(f"{problem}; {remedy}, and otherwise delete that column")
        sheet.note(header.line, f"{title:.60} is passed over, and each row is a whole cycle; {remedy}")
