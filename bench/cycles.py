"""A processor in the layout `recurrent`, beside Icarus Verilog and Verilator on the same inputs.

Each simulator must give the checksum of the outputs that the model gives. Compiling the design is timed for none.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pythondata_cpu_picorv32
import torch
from common import ROOT, duration, figure, seconds, table

import pausecomp

CORE = Path(pythondata_cpu_picorv32.data_location, "picorv32.v")
CYCLES, RUNS, RESET_CYCLES = 50_000, 1024, 4
TESTBENCH = """
module bench;
  reg clk = 0;
  reg [8:0] given [0:{last}], now;
  reg [31:0] checksum = 0;
  wire [7:0] out;
  integer cycle, cycles;
  {top} under_test (clk, now[8], now[7:0], out);
  initial begin
    $readmemb("{inputs}", given);
    if ($value$plusargs("cycles=%d", cycles))
      for (cycle = 0; cycle < cycles; cycle = cycle + 1) begin
        now = given[cycle];
        #1 if (^out !== 1'bx) checksum = checksum + out;
        clk = 1;
        #1 clk = 0;
      end
    $display("%0d", checksum);
  end
endmodule
"""
HARNESS = """
#include <chrono>
#include <fstream>
#include <iostream>
#include <vector>
#include "Vtop.h"
int main() {{
  std::vector<int> given;
  std::ifstream file("{inputs}");
  for (std::string line; file >> line;) given.push_back(std::stoi(line, nullptr, 2));
  double least = 1e9;
  unsigned checksum;
  for (int repeat = 0; repeat < 20; repeat++) {{
    Vtop top;
    checksum = 0;
    auto start = std::chrono::steady_clock::now();
    for (int now : given) {{
      top.clk = 0, top.rst = now >> 8, top.{data} = now & 255;
      top.eval();
      checksum += top.{out};
      top.clk = 1;
      top.eval();
    }}
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }}
  std::cout << checksum << " " << least;
}}
"""


def inputs(runs: int, cycles: int) -> np.ndarray:
    bits = np.random.default_rng(0).integers(0, 2, (runs, cycles, 9), dtype=np.uint8).view(bool)
    bits[:, :, 0] = np.arange(cycles) < RESET_CYCLES
    return bits


def said(*command: object, folder: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True).stdout


def icarus(design: Path, scratch: Path, checksum: int) -> float:
    """Seconds a cycle: the time of a run, less that of a run of no cycles."""
    text = TESTBENCH.format(last=CYCLES - 1, top=design.stem, inputs=scratch / "inputs")
    (scratch / "bench.v").write_text(text)
    said("iverilog", "-s", "bench", "-o", scratch / "bench", scratch / "bench.v", design, CORE, folder=design.parent)

    def run(cycles: int) -> str:
        return said("vvp", "-n", scratch / "bench", f"+cycles={cycles}", folder=design.parent)

    assert int(run(CYCLES).split()[-1]) == checksum
    return (seconds(lambda: run(CYCLES), 3) - seconds(lambda: run(0), 3)) / CYCLES


def verilator(design: Path, scratch: Path, checksum: int, data: str, out: str) -> float:
    (scratch / "main.cpp").write_text(HARNESS.format(inputs=scratch / "inputs", data=data, out=out))
    flags = "--cc --exe --build -O3 -Wno-fatal --x-assign 0 --x-initial 0 --prefix Vtop -MAKEFLAGS OPT_FAST=-O3"
    said("verilator", *flags.split(), "--top-module", design.stem, design, CORE, "main.cpp", folder=scratch)
    found, least = said(scratch / "obj_dir" / "Vtop", folder=design.parent).split()
    assert int(found) == checksum
    return float(least) / CYCLES


def ours(model: pausecomp.Model, runs: int, cycles: int, threads: int = 1) -> tuple[float, float]:
    """For each run and cycle: in a copy's first call, which traces it and compiles its tape, and in later ones."""
    torch.set_num_threads(threads)
    model, bits = deepcopy(model), inputs(runs, cycles)
    return seconds(lambda: model.run(bits)) / (runs * cycles), seconds(lambda: model.run(bits), 3) / (runs * cycles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    ports = "a module with the file's name, around picorv32, whose ports are clk, rst, a byte in and a byte out"
    parser.add_argument("--design", type=Path, default=ROOT / "bench" / "processor.v", help=ports)
    parser.add_argument("--optimize", choices=["size"])
    arguments = parser.parse_args()
    design = arguments.design.resolve()
    with warnings.catch_warnings(action="ignore"):
        model = pausecomp.compile(design, library=CORE, layout="recurrent", optimize=arguments.optimize)
    facts, (run,) = model.info(), inputs(1, CYCLES)
    data, out = (names[-1].partition("[")[0] for names in (model.input_names, model.output_names))
    checksum = sum(cycle[out] for cycle in model.run(run[None], named=True)[0])
    peers = {}
    with tempfile.TemporaryDirectory() as name:
        np.savetxt(Path(name, "inputs"), run, fmt="%d", delimiter="")
        if shutil.which("iverilog"):
            peers["Icarus"] = icarus(design, Path(name), checksum)
        if shutil.which("verilator"):
            peers["Verilator"] = verilator(design, Path(name), checksum, data, out)

    def row(job: str, *times: float) -> list[str]:
        cells = [
            f"{duration(time)}: {', '.join(f'{figure(peer / time)}×' for peer in peers.values())}" for time in times
        ]
        return [job, *[""] * (2 - len(cells)), *cells]

    model.run(inputs(RUNS, 100))  # so that the kernels are loaded
    jobs = {
        f"one run of {CYCLES:,} cycles": (1, CYCLES),
        f"{RUNS:,} runs of {CYCLES:,} cycles": (RUNS, CYCLES),
        "the same, on 2 threads": (RUNS, CYCLES, 2),
        "one run of 100,000 cycles": (1, 100_000),
        "one run of 1,000,000 cycles": (1, 1_000_000),
    }
    rows = [*(row(*peer) for peer in peers.items()), *(row(job, *ours(model, *sizes)) for job, sizes in jobs.items())]
    simulation = model.start()
    rows.append(
        row("`step` from Python", seconds(lambda: [simulation.step({"rst": 0, data: 1}) for _ in run[:999]], 3) / 999)
    )
    title = f"{design.name}: {facts['latches']:,} latches, {facts['tokens_a_cycle']:,} tokens a cycle"
    table(
        f"{title}; time for each run and cycle, and speed against {' and '.join(peers)}",
        ["job", "first call", "later"],
        rows,
    )


if __name__ == "__main__":
    main()
