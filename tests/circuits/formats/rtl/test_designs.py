"""Behavioural Verilog: what it computes, what its ports are, and what is refused."""

import pytest

import pausecomp
from circuits import evaluate_signals
from pausecomp.basics.errors import Notice
from tests.circuits.formats.rtl import random_rtl
from tests.circuits.formats.tools import needs, read, refusal, table, tabulate
from tests.support.circuits import all_inputs

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")


@needs("iverilog")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("make", "cycles"), [(random_rtl.combinational, None), (random_rtl.clocked, 6)])
def test_random_rtl_agrees_with_icarus(make, cycles, seed, tmp_path):
    random_rtl.assert_agrees_with_icarus(make(seed), tmp_path, cycles)


IDIOMS = """
`define SUM(p, q) ((p) + (q))
module hold #(parameter W = 1, START = 0) (input c, input [W-1:0] d, output reg [W-1:0] q = START);
  always @(posedge c) q <= d;
endmodule
module top(input clk, input [3:0] a, b, output logic [7:0] u, v, w, output [7:0] x, y, z);
  typedef enum logic [1:0] {IDLE, BUSY, DONE} state_t;
  state_t state = IDLE;
  always_ff @(posedge clk) unique case (state) IDLE: if (a[0]) state <= BUSY; BUSY: state <= DONE; endcase
  always_comb case (a[1:0]) 0: u = state; 1: u = `SUM(a, b); 2: u = a ** b[1:0]; 3: u = 1; default: u = 'x; endcase
  always @* begin
    v = 0; v[a] = 1; v[b -: 2] = a[3:2];
    (* parallel_case *) case (1'b1) a[0]: v[7] = 0; a[1]: v[6] = 1; endcase
  end
  reg [3:0] scratch;
  always @* begin w = 0; if (a[0]) begin scratch = b + 1; w = scratch; end end
  reg [7:0] rom [1:16];
  initial for (int k = 1; k < 17; k++) rom[k] = k * k;
  wire [3:0] chain = a ^ chain >> 1;
  hold #(.W(8), .START(9)) sum(.c(clk), .d(x + rom[b + 1] + chain), .q(x));
  wire clear = a == 1, set = a == 8;
  reg [7:0] forced = 3;
  always @(posedge clk, posedge clear, posedge set)
    if (clear) forced <= 0; else if (set) forced <= 255; else forced <= b;
  wire [0:3] up = b;
  assign y = forced, z = {up[a[1:0]], up[a[0] +: 2], up[1:3]};
endmodule
"""


@needs("iverilog")
def test_idioms_agree_with_icarus(tmp_path):
    design = random_rtl.Design(IDIOMS, {"a": 4, "b": 4}, dict.fromkeys("uvwxyz", 8))
    random_rtl.assert_agrees_with_icarus(design, tmp_path, cycles=10)


def test_ports_and_latches_keep_the_files_order():
    text = """module m(z, \\a[0] , up, clk, down, y);
        input clk, \\a[0] ; input [2:1] down; input [0:1] up; output y; output reg [1:0] z = 1; reg first;
        always @(posedge clk) {z, first} <= up + down;
        assign y = first & \\a[0] ;
    endmodule"""
    with pytest.warns(Notice) as notices:
        circuit = read(text, ".v")
    assert circuit.input_names == ("a[0]", "up[0]", "up[1]", "clk", "down[2]", "down[1]", "first", "z[1]", "z[0]")
    assert circuit.output_names == ("z[1]", "z[0]", "y", "first_next", "z_next[1]", "z_next[0]")
    assert [(latch.initial, latch.clock) for latch in circuit.latches] == [(None, "clk"), (0, "clk"), (1, "clk")]
    said = " ".join(str(notice.message) for notice in notices)
    assert all(part in said for part in ("combinational core",))


def test_top_parameters_and_other_files(tmp_path):
    (tmp_path / "step.vh").write_text("`define STEP 1\n")
    (tmp_path / "add.v").write_text("module add(input [7:0] p, q, output [7:0] r); assign r = p + q; endmodule")
    (tmp_path / "all.v").write_text("""`include "step.vh"
        module bench; initial begin #1 $finish; end m tested(); endmodule
        module m #(parameter W = 8, K = 0, MODE = "down") (input [W-1:0] a, output [W-1:0] y);
          add u(a, MODE == "u; p" ? K + `STEP : 0, y);
        endmodule""")
    settings = {"W": 2, "K": "-4'sd2", "MODE": '"u; p"'}
    circuit = pausecomp.read(tmp_path / "all.v", top="m", parameter=settings, library=tmp_path / "add.v")
    assert table(circuit) == tabulate(lambda high, low: divmod((2 * high + low - 1) % 4, 2), 2)


def test_a_module_is_no_top_wherever_it_is_instantiated():
    leaves = "".join(f"module {x} #(parameter K = 0) (input a, output y); assign y = ~a; endmodule\n" for x in "pq")
    top = "module m(input [1:0] a, output [1:0] y); p u[1:0](a, y); generate if (0) q #(1) v(); endgenerate endmodule"
    assert table(read(leaves + top, ".v")) == tabulate(lambda high, low: [not high, not low], 2)
    assert "the top is ambiguous" in refusal(leaves + top.replace("q #(1) v();", "/* q v(); */ begin end"), ".v")


DUAL = """module top(input clk, input [1:0] a, b, input [2:0] d, output [2:0] y, z);
  reg [2:0] word [0:3]; initial for (int k = 0; k < 4; k++) word[k] = k;
  always @(posedge clk) if (d[0]) word[a] <= d;
  always @(posedge clk) if (a != b) word[b] <= ~d;
  assign y = word[a ^ b];
  reg [2:0] mixed; initial mixed <= 5;
  always @(posedge clk) begin mixed = mixed + 1; if (d[1]) mixed <= a; end
  wire [2:0] q; count u(clk, q); assign z = q + mixed; initial u.q = 6;
endmodule
module count(input c, output reg [2:0] q);
  always @(posedge c) q <= q + 1;
endmodule
"""


@needs("iverilog")
def test_memories_and_initial_values_agree_with_icarus(tmp_path):
    random_rtl.assert_agrees_with_icarus(
        random_rtl.Design(DUAL, {"a": 2, "b": 2, "d": 3}, {"y": 3, "z": 3}), tmp_path, 8
    )


def test_array_ports_keep_their_indices():
    circuit = read(
        "module m(input r [0:1], input [0:1] u [2:1], output y); assign y = r[0] + u[2][1]; endmodule", ".sv"
    )
    assert circuit.input_names == ("r[0]", "r[1]", "u[2][0]", "u[2][1]", "u[1][0]", "u[1][1]")
    assert table(circuit) == tabulate(lambda *bits: [bits[0] ^ bits[3]], 6)


def test_named_signals_have_gates_of_their_own():
    text = "module m(input a, b, output y); wire n = ~a, both = a + 0 & b, either = a | b;"
    circuit = read(f"{text} assign y = n ^ both ^ either; endmodule", ".v")
    values = dict(zip(circuit.names, evaluate_signals(circuit, all_inputs(2)).T.astype(int).tolist(), strict=True))
    assert [values[name] for name in ("n", "both", "either")] == [[1, 1, 0, 0], [0, 0, 0, 1], [0, 1, 1, 1]]


RECENT = """
package sizes; localparam int K = 3; endpackage
module m(z, a, clk, one, y);
  import sizes::*;
  parameter W = 1;
  input clk; input [0:0] one; input [W:1] a; output logic y = 1; output z;
  function automatic logic listed(logic [W:1] value); return value inside {0, K}; endfunction
  assign z = listed(a) & one;
  always_ff @(posedge clk) begin y <= z; assert (a != 2) else $error("two"); end
endmodule
"""


def test_system_verilog_in_a_file_that_ends_in_v():
    circuit = read(RECENT, ".v", parameter="W=2")
    assert circuit.input_names == ("a[2]", "a[1]", "clk", "one[0]", "y")
    assert (circuit.output_names, circuit.latches[0].initial) == (("z", "y", "y_next"), 1)
    assert table(circuit) == tabulate(lambda a2, a1, clk, one, y: [z := a2 == a1 and one, y, z], 5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (RECENT, {"parameter": "K=2"}, "'m' has no parameter 'K'; set 'W'"),
        (RECENT, {"top": "n"}, "there is no module 'n'; give --top 'm'"),
        (RECENT.replace("& one", "& two"), {}, "f.v:8: use of undeclared identifier 'two'"),
    ],
    ids=["parameter", "top", "mistake"],
)
def test_refusals_of_options(text, options, message):
    assert message in refusal(text, ".v", **options)
