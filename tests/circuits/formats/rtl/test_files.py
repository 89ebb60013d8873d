"""A design in several files: macros, includes, folders and tables."""

import pytest

import pausecomp
from pausecomp.basics.errors import InputError, Notice
from tests.circuits.formats.rtl.small_module import assert_computes, module
from tests.support import cli

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

TOP = "module top(output [7:0] y); {} endmodule\n"
PART = "module part(output [7:0] y); assign y = {}; endmodule\n"
USER = TOP.format("part u(y);")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


def value(**options):
    """Of the design in rtl/top.v."""
    return int("".join(str(int(bit)) for bit in pausecomp.evaluate("rtl/top.v", [""], **options)[0]), 2)


SWITCH = PART.format("`ifdef ON `ON `else 1 `endif")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"rtl/top.v": "`define ON 7\n" + USER, "p.v": SWITCH}, {"library": "p.v"}),
        ({"rtl/top.v": USER, "p.v": SWITCH}, {"library": "p.v", "define": "ON=3+4"}),
        ({"rtl/top.v": USER, "p.v": PART.format("6 + `ON")}, {"library": "p.v", "define": "ON"}),
        ({"rtl/top.v": USER, "p.v": SWITCH, "h.v": "`define ON 7"}, {"library": ["p.v", "h.v"]}),
        ({"rtl/top.v": TOP.format("assign y = `K;"), "p.v": "`define K 7\n" + SWITCH}, {"library": "p.v"}),
        ({"rtl/top.v": USER + PART.format("3 + 4"), "p.v": SWITCH}, {"library": "p.v"}),
        (
            {
                "rtl/top.v": "`default_nettype none\n" + USER,
                "p.v": PART.format("k; assign k = 1, j = k").replace("= k;", "= 6 + k;"),
            },
            {"library": "p.v"},
        ),
        ({"rtl/top.v": TOP.format("wire [2:0] bit = 3, do = 4; assign y = bit + do;")}, {}),
        (
            {"rtl/top.v": TOP.format("assign y = 3 + 4;") + "module bench; top t(); absent u(nothing); endmodule"},
            {"top": "top"},
        ),
        (
            {"rtl/top.v": USER, "rtl/any.v": PART.format("3 + 4"), "rtl/bench.v": "module bench; not Verilog"},
            {"library": "rtl"},
        ),
        ({"rtl/top.v": USER, "rtl/part.v": PART.format(7), "rtl/old.v": PART.format(1)}, {"library": "rtl"}),
        (
            {
                "rtl/top.v": USER,
                "rtl/a.v": PART.format("p::K"),
                "rtl/z.sv": "package p; localparam K = `K; endpackage",
                "rtl/k.v": "`define K 7",
            },
            {"library": "rtl"},
        ),
    ],
    ids=[
        "macro of the top",
        "define",
        "bare define",
        "header",
        "macro of a library",
        "replaced",
        "nettype",
        "keywords",
        "bench",
        "folder",
        "by its name",
        "package",
    ],
)
def test_files_come_together(files, options, write):
    write(files)
    assert value(**options) == 7


@pytest.mark.parametrize(
    ("use", "text"),
    [('assign y = `include "{}"\n;', "{}"), ('reg [7:0] m[1]; initial $readmemh("{}", m); assign y = m[0];', "{}")],
    ids=["include", "readmemh"],
)
def test_where_a_file_is_looked_for(use, text, write):
    write(
        {
            "rtl/top.v": USER,
            "lib/part.v": PART.replace("assign y = {};", "{}").format(use.format("k")),
            "inc/unused": "",
        }
    )
    for number, folder in enumerate([".", "rtl", "inc", "lib"]):
        write({f"{folder}/k": text.format(number)})
        assert value(library="lib/part.v", include="inc") == number
    write({"rtl/top.v": TOP.format(use.format("../inc/k"))})
    assert value() == 2


def test_a_folder_with_two_candidates_is_refused_and_is_not_overwritten(write):
    write({"rtl/top.v": USER, "rtl/a.v": PART.format(1), "rtl/b.v": PART.format(2)})
    with pytest.raises(InputError, match=r"a\.v and .*b\.v both define 'part'"):
        value(library="rtl")
    with pytest.raises(InputError, match=r"b\.v:1: the module 'part' is defined twice"):
        value(library=["rtl/a.v", "rtl/b.v"])
    assert "would be lost" in cli.pausecomp("convert rtl/top.v --library rtl -o rtl/a.v").err


def test_the_command_line(write):
    write(
        {
            "top.v": '`include "k.vh"\n' + TOP.format("assign y = `K + `J;").replace("(", "(input a, "),
            "inc/k.vh": "`define K 4",
        }
    )
    assert cli.pausecomp("run top.v a=0 --named --include inc --define J=3").out == "y=7\n"
    assert "--define takes NAME or NAME=VALUE" in cli.pausecomp("run top.v 0 --define 3J").err
    assert "no such folder for --include" in cli.pausecomp("run top.v 0 --include absent").err


def rom(shape, load):
    return f"module top(input [1:0] a, output [3:0] y); reg [3:0] m {shape};\n{load} assign y = m[a]; endmodule"


@pytest.mark.parametrize(
    ("design", "table", "words"),
    [
        (rom("[0:3]", 'initial $readmemh("t", m);'), "@2 c D @0 a/* 1\n */ 0_b // 2", [10, 11, 12, 13]),
        (rom("[3:0]", 'initial $readmemh("t", m);'), "\ufeff1\r\n2\r\nx\r\n".encode("utf-16-le"), [1, 2, 0, 0]),
        (rom("[0:3]", 'initial $readmemb("t", m, 3, 1);'), "1 10 1x1", [0, 5, 2, 1]),
        (rom("[0:3]", 'initial begin m = \'{4{9}}; $readmemh("t", m, 1); m[2] = 7; end'), "1 2", [9, 1, 7, 9]),
        (
            rom("[1:0][0:1]", 'initial $readmemh("t", m);').replace("m[a]", "m[a[1]][a[0]]"),
            "@1 3 4 @0 1 2",
            [1, 2, 3, 4],
        ),
        (
            rom(
                "[0:3]", 'parameter [63:0] F = "t", G = ""; initial if (G != "") $readmemh(G, m); else $readmemh(F, m);'
            ),
            "5",
            [5, 0, 0, 0],
        ),
    ],
    ids=["sections", "as saved on Windows", "backwards", "over a fill", "two dimensions", "parameter"],
)
def test_tables(design, table, words, write):
    write({"top.sv": design, "t": table})
    found = pausecomp.evaluate("top.sv", ["00", "01", "10", "11"])
    assert (found @ [8, 4, 2, 1]).tolist() == words


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("1\n0x2", "t:2: '0x2'"),
        ("1,2", "t:1: '1,2' is no word"),
        ("1f", "no word of 4 bits"),
        ("@4 1", "'@4' is outside"),
        ("1 /* 2", "no word"),
        (None, "top.v:2: there is no file 't'"),
    ],
)
def test_junk_is_no_table(table, message, write):
    write({"top.v": rom("[0:3]", 'initial $readmemh("t", m);'), "t" if table else "other": table or ""})
    with pytest.raises(InputError, match=message):
        pausecomp.read("top.v")


def test_words_beyond_the_end_get_a_notice(write):
    write({"top.v": rom("[0:3]", 'initial $readmemh("t", m);'), "t": "1 2 3 4\n5 6"})
    with pytest.warns(Notice, match="t:2: this word is beyond the last address"):
        assert pausecomp.evaluate("top.v", "11").tolist() == [[0, 1, 0, 0]]


def test_a_file_that_only_includes_others_is_a_design(write):
    write({"rtl/top.v": '`timescale 1ns/1ps\n`include "a.v"\n`include "b.v"\n', "a.v": PART.format(5), "b.v": USER})
    assert value() == 5


def test_repairs_reach_included_files_and_the_tops_parameters(tmp_path):
    (tmp_path / "big.vh").write_bytes(b"// \xe9\n`define BIG 6000000000\n")
    (tmp_path / "m.v").write_text(
        '`include "big.vh"\nmodule m #(parameter P = 1) (input [1:0] a, b, output [7:0] y);\n'
        "parameter Q = 0; assign y = `BIG / 1000000000 + P * a + Q * b; endmodule"
    )
    assert_computes(pausecomp.read(tmp_path / "m.v", parameter="Q=3"), lambda a, b: 6 + a + 3 * b)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_included_file_is_read_like_any_other(encoding, tmp_path):
    skipped = "// synopsys translate_off\n`define K 1\n// {} translate_on\n"
    text = f"`define K 2\n{skipped.format('synthesis')}`define K 7\n{skipped.format('synopsys')}"
    (tmp_path / "k.vh").write_text(text, encoding=encoding)
    (tmp_path / "m.sv").write_text(module('`include "k.vh"\n@@ parameter real P = 0; assign y = `K + a + $rtoi(2*P);'))
    assert_computes(pausecomp.read(tmp_path / "m.sv", parameter={"P": 1.5}), lambda a, b: 10 + a)


def test_macros_from_an_include_are_not_sought_elsewhere(tmp_path):
    texts = {
        "big.v": "`ifndef SIZES\n`define SIZES\n`define K 100\n`define FAST\n`endif",
        "small.v": "`ifndef SIZES\n`define SIZES\n`define K 1\n`endif",
        "s.v": "`ifndef K\n`define K 50\n`endif\nmodule s(output [7:0] o); assign o = `K; endmodule",
        "names.vh": "wire [7:0] bit = `K;",
        "m.v": '`include "small.v"\nmodule m(input [1:0] a, b, output [7:0] y); `include "names.vh"\n'
        "wire [7:0] o; s u(o); assign y = `ifdef FAST b `else a `endif + o; endmodule",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(match="big.v: this file is not read, so `FAST is not defined"):
        assert_computes(pausecomp.read(tmp_path / "m.v", library=tmp_path), lambda a, b: a + 1)
    (tmp_path / "m.v").write_text("module m(output [7:0] y); assign y = `K + 1; endmodule")
    with pytest.raises(ValueError, match="both define"):
        pausecomp.read(tmp_path / "m.v", library=tmp_path)


def test_a_package_is_replaced_or_refused_like_a_module(tmp_path):
    package = "package p; localparam K = {}; endpackage"
    for number in (1, 2):
        (tmp_path / f"{number}.sv").write_text(package.format(number))
    (tmp_path / "m.sv").write_text(module(package.format(7) + "@@ assign y = p::K + a;"))
    assert_computes(pausecomp.read(tmp_path / "m.sv", library=tmp_path / "1.sv"), lambda a, b: 7 + a)
    (tmp_path / "m.sv").write_text(module("assign y = p::K + a;"))
    with pytest.raises(ValueError, match="the package 'p' is defined twice"):
        pausecomp.read(tmp_path / "m.sv", library=[tmp_path / "1.sv", tmp_path / "2.sv"])


def test_a_lone_package_is_not_taken_for_a_program(tmp_path):
    (tmp_path / "p.sv").write_text('package p;\nlocalparam MODE = "fast";\nendpackage')
    with pytest.raises(ValueError, match="no module to be the top"):
        pausecomp.read(tmp_path / "p.sv")
