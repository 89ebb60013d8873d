"""What Yosys and ABC make of one design is read, and proved equal to it."""

import re
import shlex

import pytest

import pausecomp
from circuits.formats import yosys
from pausecomp.basics.errors import InputError
from tests.circuits.formats.tools import needs, read, refusal, run, table, tabulate
from tests.support.paths import ROOT

pytestmark = [needs("yosys"), needs("berkeley-abc"), pytest.mark.filterwarnings("ignore::UserWarning")]

DESIGN = """
module step #(parameter W = 1) (input [W-1:0] p, q, input minus, output [W-1:0] r);
  assign r = minus ? p - q : p + q;
endmodule
module top(input clk, clear, reset, enable, input [1:0] d, output reg [1:0] total, output reg less, output one);
  wire [1:0] next;
  step #(2) u(total, d, less, next);
  always @(posedge clk) if (clear) total <= 1; else if (enable) total <= next;
  always @(posedge clk, posedge reset) if (reset) less <= 0; else less <= $signed(total) < $signed(d);
  assign one = 1;
endmodule
"""
LIBERTY = """library (cells) {
  cell (BUF) { area: 1; pin (A) { direction: input; } pin (Y) { direction: output; function: "A"; } }
  cell (INV) { area: 1; pin (A) { direction: input; } pin (Y) { direction: output; function: "!A"; } }
  cell (NAND) {
    area: 2; pin (A) { direction: input; } pin (B) { direction: input; }
    pin (Y) { direction: output; function: "!(A&B)"; }
  }
  cell (NOR) {
    area: 2; pin (A) { direction: input; } pin (B) { direction: input; }
    pin (Y) { direction: output; function: "!(A|B)"; }
  }
  cell (DFF) {
    area: 6; ff (IQ, IQN) { clocked_on: "CK"; next_state: "D"; }
    pin (CK) { direction: input; clock: true; } pin (D) { direction: input; }
    pin (Q) { direction: output; function: "IQ"; }
  }
}
"""
YOSYS = """
read_verilog design.v; hierarchy -top top; proc; opt_clean; write_json words.json; write_blif words.blif;
synth; write_verilog nested.v; flatten; write_verilog -noexpr cells.v; write_blif -impltf -noalias cells.blif;
async2sync; dffunmap; design -save plain; aigmap; opt_clean; write_aiger -symbols gates.aig; write_json -aig gates.json;
design -load plain; dfflibmap -liberty cells.lib; abc -liberty cells.lib; opt_clean; write_verilog mapped.v;
write_blif -gates mapped.blif; write_rtlil other.il; write_edif other.edif; design -load plain; write_smt2 other.smt2
"""
ABC = "read design.blif; strash; dc2; write_verilog abc.v; if -K 3; write_blif abc.blif; write_bench abc.bench"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    (folder / "design.v").write_text(DESIGN)
    (folder / "cells.lib").write_text(LIBERTY)
    (documented,) = re.findall(r"(?m)^yosys -p .*", (ROOT / "docs/formats.md").read_text(encoding="utf-8"))
    run(*shlex.split(documented), folder=folder)
    run("yosys", "-p", " ".join(YOSYS.split()), folder=folder)
    run("berkeley-abc", "-c", ABC, folder=folder)
    return folder, pausecomp.read(folder / "design.v")


@pytest.mark.parametrize(
    "name",
    ["words.json", "cells.v", "cells.blif", "gates.json", "mapped.v", "mapped.blif", "abc.v"],
)
def test_a_netlist_is_proved_equal_to_its_design(name, written, either_yosys):
    folder, design = written
    library = folder / "cells.lib" if name.startswith("mapped") else None
    assert pausecomp.prove(design, against=folder / name, cycles=4, library=library)


@pytest.mark.parametrize("name", ["design.blif", "nested.v", "gates.aig", "abc.blif", "abc.bench"])
def test_these_need_no_yosys(name, written, monkeypatch):
    folder, design = written
    monkeypatch.setattr(yosys, "find_yosys", lambda: None)
    assert pausecomp.prove(design, against=folder / name, cycles=4)


def test_cores_are_paired_by_the_names_of_their_registers(written):
    folder, design = written
    proof = pausecomp.prove(design, against=folder / "cells.blif")
    assert (proof.verdict, proof.ports) == ("proved", "by name")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("words.blif", "have Yosys run synth before it writes the file"),
        ("mapped.v", "with --library"),
        *((f"other.{kind}", "this is no circuit file that can be read") for kind in ("il", "edif", "smt2")),
    ],
)
def test_the_others_are_refused_with_a_remedy(name, message, written):
    with pytest.raises(InputError, match=message):
        pausecomp.read(written[0] / name)


def test_json_lists_a_bus_from_its_lowest_bit(written):
    text = (written[0] / "words.json").read_text()
    assert read(text, "").input_names[:6] == ("clk", "clear", "reset", "enable", "d[0]", "d[1]")
    for spelled in ("größe", "gr\\u00f6\\u00dfe", "gr\\uFFFFFFC3\\uFFFFFFB6\\uFFFFFFC3\\uFFFFFF9Fe"):
        assert read(text.replace('"enable"', f'"{spelled}"'), "").input_names[3] == "größe"
    assert "damaged or truncated" in refusal(text[: len(text) // 2], "")


def test_without_yosys_the_message_says_how_to_get_it(written, monkeypatch):
    monkeypatch.setattr(yosys, "find_yosys", lambda: None)
    assert 'pip install ".[hdl]", or put yosys on the PATH' in refusal((written[0] / "words.json").read_text(), "")


def test_a_tri_state_cell_is_no_buffer(either_yosys, tmp_path):
    (library := tmp_path / "a; shell ls.lib").write_text(
        LIBERTY.replace(
            "  cell (INV)",
            """cell (TBUF) { pin (A) { direction: input; } pin (E) { direction: input; }
                pin (Y) { direction: output; function: "A"; three_state: "!E"; } }
            cell (INV)""",
        )
    )
    header = "module m(input a, b, s, output y);"
    assert table(read(f"{header} INV n(.A(s), .Y(y)); endmodule", ".v", library=library)) == [[1], [0]] * 4
    alone = f"{header} TBUF p(.A(a), .E(s), .Y(y)); endmodule"
    fault = "a z value reaches" if either_yosys == "pyosys" else "cannot read a tri-state cell"
    assert fault in refusal(alone, ".v", library=library)
    if either_yosys == "pyosys":
        both = alone.replace("endmodule", "TBUF q(.A(b), .E(!s), .Y(y)); endmodule")
        assert table(read(both, ".v", library=library)) == tabulate(lambda a, b, s: [a if s else b], 3)


def test_a_latch_without_a_clock_beside_a_cell(either_yosys):
    text = ".model m\n.inputs a\n.outputs q\n.subckt $_XOR_ A=a B=q Y=d\n.latch d q 1\n.end\n"
    assert [(latch.initial, latch.clock) for latch in read(text, ".blif").latches] == [(1, "")]
