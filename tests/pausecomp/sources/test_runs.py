"""Spreadsheets with a row for each cycle, against a Python model of an accumulator."""

import random

import pytest

import pausecomp
from pausecomp.basics.errors import InputError
from tests.support.cli import pausecomp as cli
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

# q is the sum of all earlier d, modulo 4. y is the opposite of e_0, whose name ends like that of a cycle.
DESIGN = """.inputs clk d[0] d[1] e_0\n.outputs q[0] q[1] y
.latch n0 q[0] re clk 0\n.latch n1 q[1] re clk 0
.names q[0] d[0] n0\n10 1\n01 1\n.names q[0] d[0] c\n11 1
.names q[1] d[1] c n1\n100 1\n010 1\n001 1\n111 1\n.names e_0 y\n0 1
"""
HEADER = "d,e_0,q,y"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "sum.safetensors"
    pausecomp.compile(pausecomp.parse(DESIGN, cycles=6)).save(path)
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trace(cycles, seed=0):
    rng, total, rows = random.Random(seed), 0, []
    for _ in range(cycles):
        d, e = rng.randrange(1, 4), rng.randrange(2)
        rows.append(f"{d},{e},{total},{1 - e}")
        total = (total + d) % 4
    return rows


def save(*lines):
    with open("t.csv", "w") as file:
        file.write("\n".join(lines))


def pages(title, cell):
    """One run, with the header again after its third row."""
    rows = [f"{cell.format(k)},{row}" for k, row in enumerate(trace(6))]
    return [f"{title},{HEADER}", *rows[:3], f"{title},{HEADER}", *rows[3:]]


RUNS = [trace(5, 1), trace(6, 2), trace(2, 3)]
SHEETS = {
    "one whole run": ([HEADER, *trace(6)], "6 cycles of"),
    "a short run": ([HEADER, *trace(3)], "3 cycles of"),
    "a clock": ([f"CLK,{HEADER}", *(f"1,{row}" for row in trace(6))], "6 cycles of"),
    "repeated headers": ([line for run in RUNS for line in (HEADER, *run)], "13 cycles, in 3 runs, of"),
    "runs": ([f"Run,{HEADER}", *(f"#{k},{row}" for k, run in enumerate(RUNS) for row in run)], "in 3 runs"),
    "cycles": ([f"cycle,{HEADER}", *(f"{k},{row}" for run in RUNS for k, row in enumerate(run, 1))], "in 3 runs"),
    "times": ([f"time,{HEADER}", *(f"{k}0,{row}" for run in RUNS for k, row in enumerate(run, 1))], "in 3 runs"),
    "pages by cycle": (pages("cycle", "{}"), "6 cycles of"),
    "pages by time": (pages("Time", "{}5 ns"), "6 cycles of"),
    "pages of a run": (pages("run", "first"), "6 cycles of"),
}


@pytest.mark.parametrize(("lines", "summary"), SHEETS.values(), ids=SHEETS)
def test_a_row_for_each_cycle(lines, summary, model):
    save(*lines)
    checked, ran = cli("check --vectors t.csv", model), cli("run --inputs t.csv --named", model)
    assert (checked.status, checked.err, ran.err) == (0, "", "") and summary in checked.out
    assert ran.out.split() == ["q={},y={}".format(*line.split(",")[-2:]) for line in lines if HEADER not in line]


def test_a_failure_names_its_cycle_and_its_port(model):
    rows = trace(6, 2)
    d, e, q, y = rows[4].split(",")
    rows[4] = f"{d},{e},{int(q) ^ 2},{y}"
    save(HEADER, *trace(3), "", HEADER, *rows)
    report = pausecomp.check(model, vectors="t.csv")
    assert report.failure.where == "output q[1] in cycle 4 (t.csv:11)"
    assert f"d={d},e_0={e} gives q={q},y={y}, not q={int(q) ^ 2},y={y}" in str(report)


def test_a_row_for_each_run_is_still_read():
    save("enable_0,enable_1,wrap_0,wrap_1", "1,1,0,0", "0,1,0,0", "0,0,0,0")
    assert "3 vectors" in pausecomp.check(DATA / "counter3.bench", vectors="t.csv", cycles=2).summary


def test_a_design_without_inputs():
    toggle = pausecomp.parse(".outputs q\n.latch n q 0\n.names q n\n0 1\n", cycles=4)
    for last, passed in (("1", True), ("0", False)):
        save("clock,q", "1,0", "1,1", "1,0", f"1,{last}")
        assert pausecomp.check(toggle, vectors="t.csv").passed == passed


def test_a_clock_that_moves_gets_a_notice(model):
    save(f"clk,{HEADER}", *(f"{cycle % 2},{row}" for cycle, row in enumerate(trace(6))))
    result = cli("check --vectors t.csv", model)
    assert result.status == 0 and "each row is a whole cycle" in result.err


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER, *trace(7)], "t.csv:8: this run has 7 cycles, but the model holds 6; compile with --cycles 7"),
        (["cycle,d,e_0,q,y", "0,1,1,0,0", "2,1,1,1,0"], "t.csv:3: cycle 2 follows cycle 0"),
        (["d,q,y", "1,0,0"], "in the header, no value for e_0"),
        ([HEADER], "there are no vectors"),
        ([HEADER, "1,1,x,X"], "every output is x"),
        ([HEADER, "x,1,0,0"], "'x' is no value for d"),
        ([f"clk,{HEADER}", *(f"{edge},{row}" for row in trace(3) for edge in "01")], "must be a whole cycle"),
    ],
)
def test_refusals(lines, message, model):
    save(*lines)
    result = cli("check --vectors t.csv", model)
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize("how", ["--cycles 3", "--layout recurrent"])
def test_a_trace_as_a_simulator_prints_it(how, tmp_path):
    (tmp_path / "m.v").write_text(
        "module m(input clk, input [3:0] d, output reg [3:0] q, output y); always @(posedge clk) q <= d; "
        "assign y = d[0]; endmodule"
    )
    save("time clk d q y", "   4 0  3  x 1", "  14 0 0xa 0b0x11 0", "  24 0  1 0xa 1")
    checked = cli(f"check m.v {how} --vectors t.csv")
    assert checked.status == 0 and "t.csv:2: an output that is x is not compared; the file has 2 such" in checked.err
    save("d,q,y", "3,x,0")
    assert "d=3 gives q=0,y=1, not q=?,y=0" in cli(f"check m.v {how} --vectors t.csv").out


def test_half_cycles_are_seen_in_a_clock_of_any_name():
    design = pausecomp.parse(DESIGN.replace("clk", "phi"))
    save(f"phi,{HEADER}", *(f"{edge},{row}" for row in trace(3) for edge in "01"))
    with pytest.raises(InputError, match="phi is both 0 and 1"):
        pausecomp.check(design, vectors="t.csv", layout="recurrent")


@pytest.mark.parametrize("how", ["--cycles 2", "--layout recurrent"])
def test_an_ascending_bus_keeps_its_order_in_every_cycle(how, tmp_path):
    (tmp_path / "m.sv").write_text(
        "module m(input clk, input [0:1] u [0:0], output reg [0:2] q = 1); always @(posedge clk) q <= u[0]; endmodule"
    )
    save("u[0],q", "2,1", "0,2")
    assert cli(f"check m.sv {how} --vectors t.csv").status == 0
    assert cli(f"run m.sv {how} u[0]_0=1,u[0]_1=0 --named").out == "q_0=1,q_1=1\n"
