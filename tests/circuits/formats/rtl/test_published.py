"""Designs that are not ours: two processors as they are published, and the files of ../shared/rtl."""

import random
import shlex
from pathlib import Path

import pytest

import pausecomp
from tests.circuits.formats.rtl import random_rtl
from tests.circuits.formats.tools import needs
from tests.support import cli
from tests.support.paths import shared

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

PICORV32 = Path(pytest.importorskip("pythondata_cpu_picorv32").data_location) / "picorv32.v"
SERV = Path(pytest.importorskip("pythondata_cpu_serv").data_location) / "rtl"

# Both run this loop: x1 = 0; then x2 = [256], x1 = (x1 + x2) ^ (x2 << 3), [256] = x1.
PROGRAM = "00000093 10002103 002080b3 00311113 0020c0b3 10102023 fedff06f 00000013"
SYSTEM = """
module top(input clk, input [7:0] din, output reg [7:0] dout = 0);
  reg [31:0] rom [0:7]; initial $readmemh("program.hex", rom);
  reg [2:0] age = 0; wire rst = age < 4; always @(posedge clk) age <= age + rst;
  wire [31:0] address, data; wire write; always @(posedge clk) if (!rst && write) dout <= data;
  {}
endmodule
"""
AROUND_PICORV32 = """wire valid; wire [3:0] strobe; assign write = valid && strobe;
  picorv32 #(.ENABLE_COUNTERS(0), .ENABLE_REGS_16_31(0)) core(.clk(clk), .resetn(!rst), .mem_valid(valid),
    .mem_ready(1'b1), .mem_addr(address), .mem_wdata(data), .mem_wstrb(strobe), .irq(0),
    .mem_rdata(address[8] ? din : rom[address[4:2]]));"""
AROUND_SERV = """wire fetch, access, we; reg fetched = 0, accessed = 0; assign write = access && we;
  always @(posedge clk) {fetched, accessed} <= rst ? 0 : {fetch && !fetched, access && !accessed};
  serv_rf_top #(.WITH_CSR(0)) core(.clk(clk), .i_rst(rst), .i_timer_irq(1'b0), .o_ibus_adr(address), .o_ibus_cyc(fetch),
    .i_ibus_rdt(rom[address[4:2]]), .i_ibus_ack(fetched), .o_dbus_dat(data), .o_dbus_we(we), .o_dbus_cyc(access),
    .i_dbus_rdt({24'b0, din}), .i_dbus_ack(accessed), .i_ext_rd(0), .i_ext_ready(1'b0));"""


@needs("iverilog")
@pytest.mark.parametrize(
    ("around", "library", "cycles"),
    [(AROUND_PICORV32, PICORV32, 200), (AROUND_SERV, SERV, 1200)],
    ids=["picorv32", "SERV"],
)
def test_a_processor_runs_a_program_as_under_icarus_and_is_proved(around, library, cycles, tmp_path):
    design, rng = random_rtl.Design(SYSTEM.replace("{}", around), {"din": 8}, {"dout": 8}), random.Random(0)
    (tmp_path / "design.sv").write_text(design.text)
    (tmp_path / "program.hex").write_text(PROGRAM)
    run = [{"din": rng.randrange(256)} for _ in range(cycles)]
    (wanted,) = random_rtl.by_icarus(design, [run], tmp_path, sorted(library.glob("*.v")) or [library])
    assert len({cycle["dout"] for cycle in wanted}) > 3
    circuit = pausecomp.read(tmp_path / "design.sv", library=library)
    model = pausecomp.compile(circuit, layout="recurrent")
    assert model.run([run], named=True) == [wanted]
    assert pausecomp.prove(circuit, model)


def test_serv_is_proved_from_its_own_file():
    assert pausecomp.prove(SERV / "serv_rf_top.v", library=SERV)


def source_of(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    options = Path(f"{path.stem}.options")
    return [path.stem, *shlex.split(options.read_text(encoding="utf-8") if options.exists() else "")]


@pytest.mark.parametrize("listing", shared("rtl/*v.vectors", "rtl/*v.csv"))
def test_a_shared_file_matches_its_vectors(listing, monkeypatch):
    checked = cli.pausecomp("check --vectors", listing, *source_of(listing, monkeypatch))
    assert checked.status == 0, checked


@pytest.mark.parametrize("error", shared("rtl/*.error"))
def test_a_shared_mistake_is_refused(error, monkeypatch):
    source = source_of(error, monkeypatch)
    if error.stem == "pulled_up.v":  # it may be read instead, as Icarus does
        assert cli.pausecomp("run", *source, "00", "01", "10", "11").out.split() == ["1", "0", "0", "0"]
    else:
        refused = cli.pausecomp("info", *source)
        assert (refused.status, error.read_text(encoding="utf-8").strip() in refused.err.partition(": ")[2]) == (
            2,
            True,
        )


@pytest.mark.parametrize("design", shared("rtl/index_sum.sv"))
def test_an_unused_function_changes_nothing(design):
    assert pausecomp.prove(design, against=design.with_name("index_sum_slang.sv"))


@pytest.mark.parametrize("design", shared("rtl/cpu.v"))
def test_the_shared_processor_is_proved(design):
    assert pausecomp.prove(design, library=PICORV32)
