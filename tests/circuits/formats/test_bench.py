import random

import pytest

from pausecomp.basics.errors import Notice
from tests.circuits.formats.tools import read, refusal, table, tabulate

PORTS = "INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\n"


@pytest.mark.parametrize(
    ("gate", "function"),
    [
        ("AND(a, b, c)", lambda a, b, c: a & b & c),
        ("nand(a,b)", lambda a, b, c: not a & b),
        ("Or ( a , c )", lambda a, b, c: a | c),
        ("NOR(a, b, c) # none", lambda a, b, c: not a | b | c),
        ("AND(b)", lambda a, b, c: b),
        ("XOR(a, b, c)", lambda a, b, c: a ^ b ^ c),
        ("XOR(a, b, a)", lambda a, b, c: b),
        ("XNOR(a, b, c)", lambda a, b, c: not a ^ b ^ c),
        ("NXOR(a, b)", lambda a, b, c: a == b),
        ("NOT(c)", lambda a, b, c: not c),
        ("BUF(a)", lambda a, b, c: a),
        ("BUFF(b)", lambda a, b, c: b),
        ("GT(a, b)", lambda a, b, c: a > b),
        ("LT(a, b)", lambda a, b, c: a < b),
        ("GEQ(a, c)", lambda a, b, c: a >= c),
        ("LEQ(c, b)", lambda a, b, c: c <= b),
        ("LIFF(a, b)", lambda a, b, c: a),
        ("RIFF(a, b)", lambda a, b, c: b),
        ("LNOT(a, b)", lambda a, b, c: not a),
        ("RNOT(a, b)", lambda a, b, c: not b),
        ("IFF(c)", lambda a, b, c: c),
        ("ALWAYS_TRUE()", lambda a, b, c: 1),
        ("ALWAYS_FALSE(a, b)", lambda a, b, c: 0),
        ("gnd", lambda a, b, c: 0),
        ("VDD", lambda a, b, c: 1),
        ("LUT 0x2 ( a, b )", lambda a, b, c: a and not b),
        ("LUT 0x1 (a, b, c)", lambda a, b, c: not a | b | c),
        ("LUT 0xFE(a, b, c)", lambda a, b, c: a | b | c),
        ("LUT 0x0 (a)", lambda a, b, c: 0),
        ("LUT 0x3 (a)", lambda a, b, c: 1),
        ("LUT 0x1 ()", lambda a, b, c: 1),
        ("LUT 0xd8 (a, b, c)", lambda a, b, c: b if a else c),
        ("LUT 0xe4 (a, b, c)", lambda a, b, c: c if a else b),
        ("THRESHOLD(a, b, c) >= 2", lambda a, b, c: a + b + c >= 2),
        ("threshold(2*a,-3 * b,+1*c)>=-1", lambda a, b, c: 2 * a - 3 * b + c >= -1),
        ("THRESHOLD(a, a, 0*b) >= 2", lambda a, b, c: a),
        ("THRESHOLD() >= 0", lambda a, b, c: 1),
    ],
)
def test_gates(gate, function):
    assert table(read(f"{PORTS}y = {gate}", ".bench")) == tabulate(lambda *row: [function(*row)], 3)


def test_the_option_says_what_a_mux_picks():
    text = f"{PORTS}y = mux(a, b, c)"
    assert table(read(text, ".bench", mux="first")) == tabulate(lambda a, b, c: [b if a else c], 3)
    assert table(read(text, ".bench", mux="last")) == tabulate(lambda a, b, c: [c if a else b], 3)
    assert "--mux first" in refusal(text, ".bench")


def test_an_undriven_signal_that_reaches_nothing_is_dropped():
    dead = f"{PORTS}t = AND(a, ghost)\nu = NOT(t)\ny = OR(a, b)\n"
    with pytest.warns(Notice, match="f.bench:5: the signal 'ghost' is used but nothing drives it"):
        assert read(dead, ".bench").names == ("a", "b", "c", "y")
    assert "f.bench:5: the signal 'ghost' is used but nothing drives it" in refusal(f"{dead}q = DFF(u)", ".bench")


def test_ports_keep_their_order_and_may_repeat_or_go_unused():
    circuit = read("OUTPUT(y)\nINPUT(b)\nOUTPUT(a)\ny = NOT(a)\nINPUT(a)\nOUTPUT(y)\n", ".bench")
    assert (circuit.input_names, circuit.output_names) == (("b", "a"), ("y", "a", "y"))
    assert table(circuit) == tabulate(lambda b, a: [not a, a, not a], 2)


def test_names_may_be_numbers_or_look_like_keywords():
    text = "INPUT(007)\nINPUT(7)\nOUTPUT(INPUTS_OK)\nINPUTS_OK = AND(a[0].$, gnd)\na[0].$ = NOT(7)\ngnd = BUF(007)"
    assert table(read(text, ".bench")) == tabulate(lambda first, second: [first and not second], 2)


def test_flip_flops_give_the_combinational_core():
    with pytest.warns(Notice, match="f.bench: has 2 latches"):
        circuit = read("q = DFF(d)\nINPUT(a)\nr = dff(q)\nOUTPUT(r)\nd = XOR(a, q)", ".bench")
    assert (circuit.input_names, circuit.output_names) == (("a", "q", "r"), ("r", "d", "q"))
    assert table(circuit) == tabulate(lambda a, q, r: [r, a ^ q, q], 3)


def test_a_deep_chain_in_any_order():
    lines = ["INPUT(n0)", "OUTPUT(n5001)", *(f"n{k + 1} = NOT(n{k})" for k in range(5001))]
    for order in (lines[::-1], random.Random(0).sample(lines, len(lines))):
        circuit = read("\n".join(order), ".bench")
        assert (circuit.depth, table(circuit)) == (5001, [[1], [0]])


@pytest.mark.parametrize(
    ("gates", "line", "message"),
    [
        ("y = AND(a, ghost)", 5, "'ghost' is used but nothing drives it"),
        ("z = NOT(a)", 4, "'y' is used but nothing drives it"),
        ("y = NOT(A)", 5, "'A' is used"),
        ("y = NOT(a)\ny = NOT(b)", 6, "'y' has two drivers, here and on line 5"),
        ("y = NOT(a)\nb = NOT(a)", 6, "'b' has two drivers"),
        ("y = NOT(a)\nINPUT(a)", 6, "'a' has two drivers"),
        ("y = AND(a, p)\np = NOT(q)\nq = NOT(p)", 6, "'p' depends on itself"),
        ("y = AND(a, y)", 5, "'y' depends on itself"),
        ("y = Maj(a, b, c)", 5, "unknown gate type 'Maj'"),
        ("y = mux(a, b, c)", 5, "mux(s, a, b) is ambiguous"),
        ("y = NOT(a, b)", 5, "NOT takes one argument, but 'y' has 2"),
        ("y = DFF(a, b)", 5, "DFF takes one argument"),
        ("y = gnd(a)", 5, "gnd takes no arguments"),
        ("y = AND()", 5, "lacks an argument"),
        ("y = AND(a b)", 5, "or a comma"),
        ("y = AND(a,", 5, "truncated"),
        ("y = AND(a, b) >= 1", 5, "cannot read"),
        ("y = LUT(a, b)", 5, "cannot read"),
        ("y = LUT 0x1f (a, b)", 5, "at most 2^2 bits"),
        ("y = LUT 0xg (a, b)", 5, "write a hex number"),
        ("y = THRESHOLD(a, b)", 5, "cannot read the threshold gate 'y'"),
        ("y = THRESHOLD(a,, b) >= 1", 5, "cannot read the threshold gate 'y'"),
        ("y = THRESHOLD(a) >= 0.5", 5, "write a whole number"),
        (f"y = THRESHOLD({2**62}*a) >= 1", 5, "reach 2^62"),
        pytest.param(f"y = THRESHOLD(a) >= {'9' * 5000}", 5, "5,000 digits", id="long number"),
        ("y = AND(a, \x1b[2J)", 5, r"'\x1b[2J'"),
    ],
)
def test_refusals(gates, line, message):
    text = refusal(PORTS + gates, ".bench")
    assert text.startswith(f"f.bench:{line}: ")
    assert message in text


def test_a_latch_as_abc_writes_it():
    text = "INPUT(a)\nOUTPUT(q)\nq = DFFRSE( d, gnd, gnd, gnd, gnd )\nd = LUT 0x6 ( a, q )\n"
    with pytest.warns(Notice, match="1 latch"):
        assert table(read(text, ".bench")) == tabulate(lambda a, q: [q, a ^ q], 2)
    assert "f.bench:3: the DFFRSE 'q' has control inputs" in refusal(text.replace("d, gnd", "d, a"), ".bench")
