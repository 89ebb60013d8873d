"""A file gives the same circuit, or the same message, whether its statements are stamped or read one by one."""

import random
import re
import warnings
from dataclasses import fields
from unittest import mock

import numpy as np
import pytest

from circuits import Op
from circuits.formats import rtl, stamps, words, write
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.circuits.formats.tools import read
from tests.support.circuits import random_circuit
from tests.support.paths import shared

VERILOG = r"""module top(a, b, c, \d.e , y, z);
  input [3:0] a; input b, c, \d.e ; output [1:0] y; output z;
  wire p, q, \r&s , \a[1] ; wire [1:0] both;
  assign z = q; assign p = a[0] & ~b, q = (p | \d.e ) ^ a[3];
  assign \r&s = b ? c : a[2]; assign \a[1] = b && !c; assign \t = \r&s & &c;
  nand #1 g1 (u, p, q, \a[1] ), (v, u, t); not (w, x, v); // then; assign w = b;
  /* not; this; assign z = b; */ (* keep = "a;b" *) assign both = {w, x};
  assign y[0] = both[1] | 1'b0; assign y[1] = ~(both[0] ~^ a[1]);
  half h (.i(b), .o(k)); assign l = k;
endmodule
module half(input i, output o); assign m = ~i; assign o = m; endmodule
"""
BLIF = """.model top\n.inputs a b 10 c\\d\n.outputs y z
.names a b p\n11 1\n.names p 10 q # one\n1- 0\n-1 0\n.names $true c\\d \\\nr\n11 1
.latch r s 1\n.names s q\ty\n\n01 1\n.subckt half i=y o=z\n.names one\n1\n.exdc\n.names a y\n1 1\n.end
.model half\n.inputs i\n.outputs o\n.names i t\n0 1\n.names t o\n1 1\n.end
"""
BENCH = """INPUT(a)\nINPUT(é)\nINPUT(ü)\nINPUT(or)\nOUTPUT(y)\ny = xor(q,r , s) # sum\n\np = AND(a, é)\nq = AND(a, ü)
r = LUT 0x6 (p, or)\ns = THRESHOLD(2*p, a) >= 2\nt = DFF(u)\nu = MUX(a, p, t)\nv = vdd\nw = GT(v, u)\n"""
EQUATIONS = "INORDER = a b;\nOUTORDER = y z;\np = a * !b + 1; # so; on\nq = !(p ^ a)\n * b;\ny = q; z = y + 0;\n"
SAMPLES = {".v": VERILOG, ".blif": BLIF, ".bench": BENCH, ".eqn": EQUATIONS}


def outcome(text, extension, stamping):
    """All that reading gives, and how many runs were stamped."""
    with (
        mock.patch.object(words, "pays_off", lambda _: stamping),
        mock.patch.object(stamps, "SHORTEST_RUN", 1),
        mock.patch.object(stamps.Run, "stamp", autospec=True, side_effect=stamps.Run.stamp) as stamp,
        mock.patch.object(rtl, "read", side_effect=InputError("left to the other reader")),
        warnings.catch_warnings(record=True) as notices,
    ):
        warnings.simplefilter("always")
        try:
            circuit = read(text, extension, mux="first")
        except InputError as error:
            return str(error), stamp.call_count
    found = {field.name: getattr(circuit, field.name) for field in fields(circuit)}
    found["params"] = [
        circuit.covers[p] if op == Op.COVER else p for op, p in zip(circuit.ops, circuit.params, strict=True)
    ]
    found["covers"] = set(circuit.covers)
    plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in found.items()}
    return (plain, [str(notice.message) for notice in notices]), stamp.call_count


def agree(text, extension):
    (stamped, runs), (plain, none) = (outcome(text, extension, stamping) for stamping in (True, False))
    assert stamped == plain and not none, text
    return runs, not isinstance(plain, str)


@pytest.mark.parametrize("extension", SAMPLES)
def test_awkward_files_and_their_damaged_copies(extension):
    runs, is_read = agree(SAMPLES[extension], extension)
    assert runs > 1 or extension == ".eqn"
    assert runs and is_read
    rng, pieces = random.Random(extension), re.findall(r"\w+|\W", SAMPLES[extension])
    readable = 0
    for _ in range(60):
        damaged = pieces.copy()
        damaged[rng.randrange(len(pieces))] = rng.choice(["", rng.choice(pieces), rng.choice(pieces) + " "])
        readable += agree("".join(damaged), extension)[1]
    assert 5 < readable < 55


@pytest.mark.parametrize("extension", [".v", ".blif", ".bench"])
def test_random_circuits(extension):
    for seed in range(5):
        assert all(agree(write(random_circuit(seed, gates=30), extension), extension))


@pytest.mark.parametrize("path", [*shared("corpus/quirks/*.v"), *shared("corpus/quirks/*.blif")])
def test_quirky_files(path):
    agree(path.read_bytes(), path.suffix)


def test_a_bus_that_is_declared_in_an_unusual_way():
    text = "module m(a, y); input [1/**/:/**/0] a; output [1:/**/0] y; assign p = a; assign y = p; endmodule"
    assert outcome(text, ".v", stamping=True) == ("left to the other reader", 1)


def test_copies_of_a_stamp_do_not_escape_the_limit():
    text = "module m(input a, output y);" + "".join(f"assign n{k} = ^{{900{{a}}}};" for k in range(9)) + "endmodule"
    with size_limits(gates=2000):
        assert "as far as this," in outcome(text, ".v", stamping=True)[0]


def test_equal_words_get_equal_numbers():
    rng = random.Random(0)
    written = ["".join(rng.choices("ab", k=rng.randint(1, 12))) for _ in range(3000)]
    text = "".join(word + rng.choice([" ", ",", ", \n"]) for word in written)[:-1].rstrip(", ")
    found = words.split(text.encode(), ",")
    assert found.spellings == list(dict.fromkeys(written))
    assert [found.spellings[number] for number in found.numbers] == written
    assert [text[start:end] for start, end in zip(found.starts, found.ends, strict=True)] == written
