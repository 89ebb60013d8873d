"""The child process: its limits, and that no text of the user's becomes a command."""

import pytest

import pausecomp
from pausecomp.basics.errors import InputError, LimitError, Notice
from tests.circuits.formats.tools import read, refusal, table

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

ADD = "module m #(parameter K = 1) (input a, output y); assign y = a + K; endmodule\n"


@pytest.fixture(autouse=True)
def without_a_child():
    """Here it is wanted."""


def test_notices_and_the_use_of_options_come_back():
    with pytest.warns(Notice) as notices:
        pausecomp.parse(ADD.replace("a + K", "K / a"), parameter="K=1")
    assert [str(notice.message)[:34] for notice in notices] == ["circuit: what Verilog leaves undef"]


def test_long_paths_and_long_expressions():
    chain = "always @* begin y = 0; for (int k = 0; k < 6000; k++) y = (y ^ a) & b; end"
    text = f"module m(input a, b, output reg y, output z); {chain} assign z = {' + '.join('a' * 901)}; endmodule"
    assert table(read(text, ".sv")) == [[0, 0], [0, 0], [0, 1], [0, 1]]


def test_file_names_stay_text(tmp_path):
    """Each name, taken for a script, would fail to read or leave a file in this folder."""
    (folder := tmp_path / 'a "b" !c;').mkdir()
    design, library = folder / "a; shell ls.v", folder / "-b #[*]; write_json made.v"
    design.write_text("module top(input a, output y); m u(a, y); endmodule")
    library.write_text(ADD)
    assert table(pausecomp.read(design, library=library)) == [[1], [0]]
    assert sorted(folder.iterdir()) == sorted([design, library])


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("top", "m; write_json {}", "there is no module"),
        ("parameter", "K 1 m; write_json {};=1", "has no parameter"),
        ("parameter", "K=1\nwrite_json {}", "is no value"),
    ],
)
def test_options_stay_text(option, value, message, tmp_path):
    assert message in refusal(ADD, ".v", **{option: value.format(tmp_path / "made")})
    assert not list(tmp_path.iterdir())


def test_a_module_whose_name_is_a_command_can_be_the_top():
    name = "m;!false;#"
    assert table(read(ADD.replace("module m", f"module \\{name}") + ADD, ".v", top=name, parameter="K=2")) == [[0], [1]]


ENDLESS = "module m(output reg y); integer k; always @* for (k = 0; k < 1; k = k * 2) y = 0; endmodule"
HUGE = "module m(input a, output y); reg [999999:0] t [0:9999]; always @* t[a] = a + 1; assign y = t[a]; endmodule"
WIDE = "module m(input [2999:0] a, output y); assign y = ^(a * a); endmodule"


@pytest.mark.parametrize(
    ("text", "limit"), [(ENDLESS, {"yosys_seconds": 1}), (HUGE, {"gates": 10**6}), (WIDE, {"yosys_bytes": 350_000_000})]
)
def test_limits(text, limit):
    with pausecomp.size_limits(**limit), pytest.raises(LimitError, match=f"--limit {next(iter(limit))}=N"):
        read(text, ".v")


def test_an_error_names_the_file_that_has_it(tmp_path):
    (library := tmp_path / "cells.v").write_text("module m(input a, output y);\n\nassign y = ;\nendmodule\n")
    with pytest.raises(InputError, match=r"cells\.v:3: "):
        read("module top(input a, output y); m u(a, y); endmodule", ".v", library=library)


def test_a_loop_that_a_signal_keeps_going_is_refused():
    text = "module m(input a, output reg y); always @* begin y = 0;\nwhile (a) y = 1; end endmodule"
    assert refusal(text, ".v").startswith("f.v:2: whether this loop goes on still depends on a signal")


@pytest.mark.parametrize("operator", "*/%")
def test_a_huge_operator_is_refused_before_it_is_built(operator):
    text = f"module m(input [9999:0] a, b, output [9999:0] y); assign y = a {operator} b; endmodule"
    with pausecomp.size_limits(yosys_seconds=5), pytest.raises(LimitError, match="--limit gates=N"):
        read(text, ".v")


def test_a_huge_memory_is_refused_before_it_is_built():
    text = "module m(input c, input [19:0] a, output y); reg [7:0] t [1 << 20]; always @(posedge c) t[a] <= a;"
    with pausecomp.size_limits(yosys_seconds=3), pytest.raises(LimitError, match="--limit gates=N"):
        read(text + " assign y = t[a]; endmodule", ".sv")
