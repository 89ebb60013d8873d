import pytest

from pausecomp.basics.errors import Notice
from tests.circuits.formats.tools import read, refusal, table, tabulate

PORTS = ".model top\n.inputs a b\n.inputs c\n.outputs y\n"
NAND = ".end\n.model nand\n.inputs p q\n.outputs r\n.names p q a\n11 1\n.names a r\n0 1\n.end\n"


@pytest.mark.parametrize(
    ("body", "function"),
    [
        (".names a b c y\n11- 1\n0-1 1\n.end", lambda a, b, c: b if a else c),
        (".names a b y\n10 0\n01 0", lambda a, b, c: a == b),
        (".names a a y\n10 1", lambda a, b, c: 0),
        (".names y", lambda a, b, c: 0),
        (".names a b y", lambda a, b, c: 0),
        (".names y\n1", lambda a, b, c: 1),
        (".names y\n 0", lambda a, b, c: 0),
        (".names a b y\n-- 1", lambda a, b, c: 1),
        (".names a b y\n-- 0", lambda a, b, c: 0),
        (".names a \\\n b c \\\ny # all\n1\\\n10 \\\n1", lambda a, b, c: a and b and not c),
        (
            ".names $and$f.v:3$1_Y y\n0 1\n.names a 1GAT(0) $and$f.v:3$1_Y\n11 1\n.conn c 1GAT(0)",
            lambda a, b, c: 1 - a * c,
        ),
        (".area 3\n.default_input_arrival 0 0\n.names b y\n1 1\n.cname x\n.attr src 1\n.param w 2", lambda a, b, c: b),
        (".names a y\n1 1\n.exdc\n.inputs a b\n.outputs y\n.names b y\n1 1\n.end", lambda a, b, c: a),
        (".NAMES a y\n0 1\n.END", lambda a, b, c: not a),
        (f".subckt nand r=y q=t p=c\n.subckt nand p=a q=b r=t\n{NAND}", lambda a, b, c: a & b or not c),
        (f".subckt nand p=a q=b\n.names c y\n1 1\n{NAND}", lambda a, b, c: c),
    ],
)
def test_models(body, function):
    assert table(read(PORTS + body, ".blif")) == tabulate(lambda *row: [function(*row)], 3)


def test_the_top_is_the_first_model_unless_another_instantiates_it():
    inner, spare = NAND.removeprefix(".end\n"), ".model spare\n.outputs z\n.names z\n.end\n"
    top = f"{PORTS}.subckt nand p=a q=c r=y\n.end\n"
    assert table(read(inner + top, ".blif")) == tabulate(lambda a, b, c: [not a & c], 3)
    assert read(spare + inner + top, ".blif").name == "spare"
    assert "'top' or 'spare', so the top is ambiguous" in refusal(inner + top + spare, ".blif")


def test_what_yosys_may_leave_undefined():
    assert table(read(f"{PORTS}.names $true $false a y\n101 1", ".blif")) == tabulate(lambda a, b, c: [a], 3)
    assert "'box' is not defined" in refusal(f"{PORTS}.subckt box r=y\n.model box\n.outputs r\n.blackbox", ".blif")


def test_a_wide_cover_stays_a_cover():
    names = " ".join(f"x{k}" for k in range(300))
    circuit = read(f".inputs {names}\n.outputs y\n.names {names} y\n{'1' * 300} 1\n{'0' * 300} 1", ".blif")
    assert (circuit.num_gates, circuit.covers[0].cubes) == (1, ("1" * 300, "0" * 300))


def test_signals_inside_an_instance_are_named_by_their_path():
    circuit = read(f"{PORTS}.subckt nand p=a q=b r=y\n{NAND}", ".blif")
    assert (circuit.name, circuit.names) == ("top", ("a", "b", "c", "nand_0.a", "y"))


@pytest.mark.parametrize("options", ["", "2", "re clock", "fe NIL 3"])
def test_latches_give_the_combinational_core(options):
    with pytest.warns(Notice, match="1 latch,"):
        circuit = read(f".latch d q {options}\n.inputs a\n.outputs q\n.names a q d\n10 1", ".blif")
    assert (circuit.input_names, circuit.output_names) == (("a", "q"), ("q", "d"))
    assert table(circuit) == tabulate(lambda a, q: [q, a and not q], 2)


def test_a_latch_inside_an_instance():
    with pytest.warns(Notice):
        circuit = read(f"{PORTS}.subckt ff d=b q=y\n.model ff\n.inputs d\n.outputs q\n.latch d q", ".blif")
    assert table(circuit) == tabulate(lambda a, b, c, q: [q, b], 4)


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        (".names a ghost y\n11 1", 5, "'ghost' is used but nothing drives it"),
        (".names a y\n1 1\n.names b y\n1 1", 7, "'y' has two drivers"),
        (".names y t\n1 1\n.conn t y", 5, "'t' depends on itself"),
        (".names a b y\n11 1\n00 0", 7, "the cover of 'y' mixes"),
        (".names a b y\n111 1\n.end", 6, "of 'y' is wrong"),
        (".names a b y\n1x 1\n.end", 6, "of 'y' is wrong"),
        (".names a b y\n11 -\n.end", 6, "of 'y' is wrong"),
        (".names a b y\n11 1\n0", 7, "of 'y' is truncated"),
        (".names", 5, "truncated"),
        (".latch a y 4\n.end", 5, "cannot read '.latch a y 4'"),
        (".outputs z\nw", 6, "'w' follows .outputs"),
        (".gate nand2 A=a B=b O=y", 5, "'nand2' is not defined in this file; give its file with --library"),
        *((f"{word}\n.end", 5, word) for word in (".mlatch", ".table", ".search", ".start_kiss", ".other")),
        (".subckt top a=a", 5, "'top' contains itself"),
        (f".subckt nand p=a s=b r=y\n{NAND}", 5, "'s=b' is no free port of the model 'nand'"),
        (f".subckt nand p=a p=b r=y\n{NAND}", 5, "'p=b' is no free port"),
        (f".subckt nand p=a r=y\n{NAND}", 10, "'nand_0.q' is used but nothing drives it"),
        (".end\n.model top", 6, "'top' is defined twice"),
        (".end\n.names y", 6, "comes after .end"),
    ],
)
def test_refusals(body, line, message):
    text = refusal(PORTS + body, ".blif")
    assert text.startswith(f"f.blif:{line}: ")
    assert message in text


def test_text_before_the_first_directive_is_refused():
    assert "f.blif:1: cannot read '11 1'" in refusal("11 1\n" + PORTS, ".blif")
