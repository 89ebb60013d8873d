import random

import pytest

from circuits import Op
from circuits.formats import parse_expression
from pausecomp.basics.errors import InputError
from tests.circuits.formats.tools import needs, read, refusal, simulate, table, tabulate

NAND = "module nand2(input p, q, output r); assign r = ~(p & q); endmodule\n"


def module(body, rest=""):
    """The body is on line 2."""
    return f"module top(a, b, c, y); output y; input c, b, a;\n{body}\nendmodule\n{rest}"


EXPRESSIONS = [
    ("a | b & c", lambda a, b, c: a | (b & c)),
    ("a ^ b & c", lambda a, b, c: a ^ (b & c)),
    ("a | b ^ c", lambda a, b, c: a | (b ^ c)),
    ("~a & b | !c", lambda a, b, c: (b and not a) or not c),
    ("a ~^ b ^~ c", lambda a, b, c: a ^ b ^ c),
    ("~(a ^ b ^ c)", lambda a, b, c: not a ^ b ^ c),
    ("a && b | c", lambda a, b, c: a and (b or c)),
    ("a || b && c", lambda a, b, c: a or (b and c)),
    ("a & b == c", lambda a, b, c: a and b == c),
    ("a ? b : c ? 1'b0 : 1'b1", lambda a, b, c: b if a else not c),
    ("a ? b ? 0 : 1 : c", lambda a, b, c: not b if a else c),
    ("&{a, b} | ~|{2{c}}", lambda a, b, c: (a and b) or not c),
    ("{a, b, c} != 3'o5", lambda a, b, c: (a, b, c) != (1, 0, 1)),
]


@pytest.mark.parametrize(("text", "function"), EXPRESSIONS)
def test_precedence_in_a_module_and_alone(text, function):
    wanted = tabulate(lambda *row: [function(*row)], 3)
    assert table(read(module(f"assign y = {text};"), ".v")) == wanted
    assert table(parse_expression(text)) == wanted


@pytest.mark.parametrize(
    ("body", "function"),
    [
        ("nand g1(t, a, b), (u, t, c); xnor #(1, 2) (y, t, u, a);", lambda a, b, c: not a ^ (a & b or c)),
        ("not (t, u, a); buf #1.5 (v, w, b); or (y, u, v, 1'b0);", lambda a, b, c: b or not a),
        ("wire y; wire t = a & b, u = ~t; assign #1 v = u, y = v;", lambda a, b, c: not a & b),
        ("supply1 high; supply0 low; assign y = a & high | low;", lambda a, b, c: a),
        ("wire [0:2] w = {a, b, c}; assign y = w[0] & ~w[2];", lambda a, b, c: a and not c),
        ("wire [5:3] w; assign {w[3], w[5:4]} = {a, b, c}; assign y = w[4];", lambda a, b, c: c),
        ("wire [1:0] w = ~a; assign y = w[1];", lambda a, b, c: 1),
        ("wire signed [1:0] w = {a, b}; wire [2:0] v = w[1:0], u = {w}; assign y = ^{u, v[2], w};", lambda a, b, c: 0),
        ("wire [1:0] w = a; assign y = a[0] & !w[1];", lambda a, b, c: a),
        ("assign y = {a, b};", lambda a, b, c: b),
        ("wire [1:0] w = {1'bx, a}; assign y = w[0];", lambda a, b, c: a),
        ("wire [1:0] w = {a, b}; wire \\w[1] = c; assign y = \\w [1] & ~\\w[1]\n;", lambda a, b, c: a and not c),
        ("wire \\wire = \\a ; assign y = \\wire ;", lambda a, b, c: a),
        ('(* src = "*) ; \\" //" *) /* not (y, a);\n*/ buf (y, b); // */', lambda a, b, c: b),
    ],
)
def test_statements(body, function):
    assert table(read(module(body), ".v")) == tabulate(lambda *row: [function(*row)], 3)


def test_ports_follow_the_header_and_buses_run_from_left_to_right():
    text = "`timescale 1ns / 10ps\nmodule m(output wire [0:1] y, input [2:1] a, b); assign y = a & ~b; endmodule"
    circuit = read(text, ".v")
    assert circuit.ascending == ("y",)
    assert (circuit.input_names, circuit.output_names) == (("a[2]", "a[1]", "b[2]", "b[1]"), ("y[0]", "y[1]"))
    assert table(circuit) == tabulate(lambda a2, a1, b2, b1: [a2 and not b2, a1 and not b1], 4)


@pytest.mark.filterwarnings("ignore:.*spare.q")
@pytest.mark.parametrize("top_first", [True, False])
def test_hierarchy(top_first):
    top = module("nand2 u(.r(t), .q(b), .p(~a)), v(t, c, y); nand2 spare(.p(a), .q(), .r());")
    circuit = read(top + NAND if top_first else NAND + top, ".v")
    assert (circuit.name, set(circuit.names) - {""}) == ("top", {"a", "b", "c", "t", "y", "u.p"})
    assert table(circuit) == tabulate(lambda a, b, c: [(b and not a) or not c], 3)


def test_connections_pair_bits_from_the_right():
    inner = "module pass(input [0:1] p, output [5:4] q); assign q = p; endmodule\n"
    text = inner + "module m(input [2:0] a, output [2:0] y, output z); pass u(a, y), v(a[2], z); endmodule"
    assert table(read(text, ".v")) == tabulate(lambda a2, a1, a0: [0, a1, a0, a2], 3)


@pytest.mark.filterwarnings("ignore:.*narrower than its port")
@pytest.mark.parametrize(("value", "top"), [("~0", 1), ("~'h0", 0), ("~a", 0), ("a ? ~1 : ~2", 1), ("~0 | a", 0)])
def test_only_a_signed_value_fills_a_wide_port(value, top):
    inner = "module high(input [39:0] p, output q); assign q = p[39]; endmodule\n"
    assert table(read(f"{inner}module m(input a, output y); high u({value}, y); endmodule", ".v")) == [[top], [top]]


def test_a_chain_of_one_operator_is_one_gate():
    assert read(module("assign y = ~(a & ~b & c);"), ".v").ops[3:].tolist() == [Op.NAND]


def test_nothing_recurses():
    assert table(parse_expression("~(" * 3001 + "a" + ")" * 3001)) == [[1], [0]]
    assert table(parse_expression("a ? b : " * 3000 + "a")) == [[0], [0], [0], [1]]
    chain = "".join(f"module m{k}(input a, output y); m{k + 1} u(~a, y); endmodule\n" for k in range(1501))
    assert table(read(chain + "module m1501(input a, output y); buf (y, a); endmodule", ".v")) == [[1], [0]]


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["a", "b", "c", "a[1]", "a[2:1]", "b[4]", "2'b10", "4'h9", "1'b1", "3'd5"])
    x, y, z = (random_expression(rng, depth - 1) for _ in range(3))
    infix = f"{x} {rng.choice(['&', '|', '^', '~^', '&&', '||', '==', '!='])} {y}"
    prefix = f"{rng.choice(['~', '~', '!', '&', '|', '^', '~&', '~|', '~^'])}({x})"
    return rng.choice([infix, infix, f"({infix})", prefix, f"{x} ? {y} : {z}", f"{{{x}, {y}}}", f"{{2{{{x}}}}}"])


def assigned(number, value, width):
    return f"assign y = {value}; endmodule\n"


def connected(number, value, width):
    inner = f"module pass{number}(input [{width}:1] i, output [{width}:1] o); assign o = i; endmodule\n"
    return f"pass{number} u({value}, y); endmodule\n{inner}"


@needs("iverilog")
@pytest.mark.filterwarnings("ignore:.*narrower than its port")
@pytest.mark.parametrize("use", [assigned, connected])
def test_random_expressions_agree_with_icarus(tmp_path, use):
    rng = random.Random(0)
    widths = [rng.choice([1, 1, 2, 5, 9]) for _ in range(300)]
    designs = [
        f"module m{k}(input [2:0] a, input [3:4] b, input c, output [{width}:1] y);\n"
        + use(k, random_expression(rng, 1 + k % 4), width)
        for k, width in enumerate(widths)
    ]
    tops = [(f"m{k}", [3, 2, 1], [width]) for k, width in enumerate(widths)]
    for design, wanted in zip(designs, simulate(tmp_path, "".join(designs), tops), strict=True):
        assert table(read(design, ".v")) == wanted, design


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assign y = a ? b : 1'bz;", "a z value reaches the output 'y'"),
        ("NAND2_X1 u(.A(a), .B(b), .ZN(y));", "the module 'NAND2_X1' is not defined"),
        ("top u(a, b, c, y);", "the module 'top' contains itself"),
        ("assign y = a & ghost;", "'ghost' is used but nothing drives it"),
        ("assign y = a; not (y, b);", "'y' has two drivers"),
        ("assign y = b, a = b;", "'a' has two drivers"),
        ("assign y = t & a, t = ~y;", "depends on itself"),
        ("assign y = t, t = y;", "depends on itself"),
        ("wire [3:0] w; assign y = w[0:1];", "is reversed"),
        ("wire [1:0] w; and (y, a, w);", "is a bus"),
        ("input d;", "'d' does not match any port"),
        ("and (y);", "at least one input"),
        ("assign ~y = a;", "not assignable"),
        ("assign y = 2'b12;", "expected binary digit"),
        ("assign y = {b{a}};", "non-constant variable"),
        ("assign y = (a & b;", "expected ')'"),
        ("/* assign y = a;", "this comment never ends"),
        ("assign #( /* y = a;", "this comment never ends"),
    ],
)
def test_refusals(body, message):
    text = refusal(module(body), ".v")
    assert text.startswith("f.v:2: ")
    assert message in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (module("nand2 u(a, b, y, c);", NAND), "4 given, expected 3"),
        (module("nand2 u(.p(a), .s(b));", NAND), "port 's' does not exist in 'nand2'"),
        (module("nand2 u(.p(a), .p(b));", NAND), "duplicate connection for port 'p'"),
        (module("nand2 u(a, .q(b));", NAND), "mixing ordered and named"),
        (module("nand2 u(a, , y);", NAND), "'u.q' is used but nothing drives it"),
        (module("buf (y, a);", NAND), "'top' or 'nand2', so the top is ambiguous"),
        (NAND + NAND.replace("&", "|"), "f.v:2: the module 'nand2' is defined twice"),
        ("module m(a, y); input [2:0] a; wire [1:0] a; output y; endmodule", "dimensions"),
        ("module m(a); endmodule", "port 'a' has no I/O member declaration"),
        ("module m(a, a, y); input a; output y; endmodule", "'a' is listed twice"),
        (NAND.removesuffix("endmodule\n"), "truncated"),
    ],
)
def test_refusals_of_modules(text, message):
    assert message in refusal(text, ".v")


def test_the_ports_of_an_expression():
    circuit = parse_expression("out & x[1] | ^x[2:0] & wire")
    assert (circuit.input_names, circuit.output_names) == (("out", "x[1]", "x[2]", "x[0]", "wire"), ("out_",))
    assert table(circuit) == tabulate(lambda out, x1, x2, x0, wire: [out & x1 | (x0 ^ x1 ^ x2) & wire], 5)
    assert table(parse_expression("~0")) == [[1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "truncated"),
        ("a &", "truncated"),
        ("a and b", "'and' is out of place"),
        ("a + b", "'+'"),
        ("x[1:0]", "2 bits"),
    ],
)
def test_refusals_of_expressions(text, message):
    with pytest.raises(InputError) as caught:
        parse_expression(text)
    assert str(caught.value).startswith("--expr:1: ")
    assert message in str(caught.value)
