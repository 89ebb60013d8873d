"""From published RTL to gates, beside Yosys: `python bench/rtl.py`. It needs the extras `hdl` and `dev`.

Yosys gets the shortest script that ends in gates, with no optimisation. Both times are processor time, and include the
start of a child process.
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pythondata_cpu_picorv32
import pythondata_cpu_serv

import pausecomp

PICORV32, SERV = Path(pythondata_cpu_picorv32.data_location), Path(pythondata_cpu_serv.data_location)
SERVING = [SERV / "serving/serving.v", *sorted(SERV.glob("serving/*_*.v")), *sorted(SERV.glob("rtl/*.v"))]
DESIGNS = {
    "serv_rf_top": [SERV / "rtl/serv_rf_top.v", *sorted(set(SERV.glob("rtl/*.v")) - {SERV / "rtl/serv_rf_top.v"})],
    "picorv32": [PICORV32 / "picorv32.v"],
    "serving": SERVING,  # SERV with 8 KiB of memory
}


def seconds(work: Callable[[], object]) -> float:
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def by_yosys(top: str, paths: list[Path]) -> None:
    reading = " ".join(f'"{path}"' for path in paths)
    script = (
        f"read_verilog -defer {reading}; hierarchy -top {top}; proc; flatten; memory; techmap; write_blif {os.devnull}"
    )
    code = "import sys; from pyosys import libyosys; list(map(libyosys.run_pass, sys.argv[1].split('; ')))"
    subprocess.run([sys.executable, "-c", code, script], check=True, capture_output=True)


def main() -> None:
    warnings.simplefilter("ignore")
    print("| design | gates | pausecomp | Yosys | ratio |\n|---|---|---|---|---|")
    for top, paths in DESIGNS.items():
        read = partial(pausecomp.read, paths[0], top=top, library=paths[1:])
        gates, ours, theirs = read().num_gates, seconds(read), seconds(partial(by_yosys, top, paths))
        print(f"| `{top}` | {gates:,} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
