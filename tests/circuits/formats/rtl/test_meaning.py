"""What each construct computes, against a formula, and what is refused."""

import warnings

import pytest

import pausecomp
from tests.circuits.formats.rtl.small_module import assert_computes, module
from tests.circuits.formats.tools import read, refusal, table

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")


def signed(number):
    return number - 4 * (number > 1)


DEFINED = {
    "assign y = 2'sd2 ** a;": lambda a, b: (-2) ** a,
    "assign y = ($signed(a) | 2'sd1) ** $signed(b);": lambda a, b: int(signed(a | 1) ** signed(b)),
    "assign y = 8'sd3 ** $signed(b);": lambda a, b: int(3 ** signed(b)),
    "reg [7:0] w[0:7]; initial foreach (w[k]) w[k] = k; assign y = w[a + b];": lambda a, b: (a + b) % 4,
    "logic [1:0] t[3:0]; assign t = '{0: a, 3: b, default: 1}, y = {t[3], t[1], t[0]};": lambda a, b: 16 * b + 4 + a,
    "logic [1:0] t[4]; assign t = '{2{a, b}}, y = {t[3], t[0]};": lambda a, b: 4 * b + a,
    "localparam logic [3:0] T[3:0] = '{9, 7, 5, 3}; assign y = T[a];": lambda a, b: 3 + 2 * a,
    "struct {logic [1:0] p, q[2];} v; assign v = '{p: a, q: '{b, 3}}, y = {v.p, v.q[0]};": lambda a, b: 4 * a + b,
    "struct packed {logic [1:0] p; logic [5:0] q;} v; always_comb begin v = 0; v.q[a] = 1; v.p = b; y = v; end": (
        lambda a, b: 64 * b + 2**a
    ),
    "union packed {logic [3:0] p; logic [1:0][1:0] q;} v; assign v.p = {a, b}, y = v.q[1];": lambda a, b: a,
    "assign y = {<<2{a, b}};": lambda a, b: 64 * b + 16 * a,
    "assign y = $countones({a, b}) + 8 * $onehot(a) + 16 * $onehot0(b);": (
        lambda a, b: a.bit_count() + b.bit_count() + 8 * (a in (1, 2)) + 16 * (b < 3)
    ),
    "assign y = {a inside {[1:2]}, b inside {2'b1?}};": lambda a, b: 2 * (a in (1, 2)) + (b > 1),
    "always_comb case (a) inside 0, [2:3]: y = 1; default: y = 2; endcase": lambda a, b: 1 + (a == 1),
    "always_comb begin y = 9; foreach (a[i]) if (a[i]) begin y = i; break; end end": lambda a, b: [9, 0, 1, 1][a],
    "always_comb begin y = 0; for (int i = 0; i < 4; i++) begin if (i == b) continue; y += i; end end": (
        lambda a, b: 6 - b
    ),
    "always_comb begin y = 1; repeat (a) y <<= 1; end": lambda a, b: 2**a,
    "always_comb begin y = 0; do y++; while (y < a); end": lambda a, b: max(a, 1),
    "function automatic int f(int n); return n < 2 ? 1 : n * f(n - 1); endfunction assign y = f(4) + a;": (
        lambda a, b: 24 + a
    ),
    "function f(p); if (p) return 0; y[1] = 1; f = 1; endfunction "
    "always_comb begin y = 0; y[0] = a[0] && f(b[0]); end": (lambda a, b: 3 * (a % 2 and not b % 2)),
    "task t(inout [3:0] p, output [3:0] q); q = p; p++; endtask always @* begin y = a; t(y[3:0], y[7:4]); end": (
        lambda a, b: 17 * a + 1
    ),
    "interface i; logic [1:0] d, e; modport s(input d, output e); endinterface "
    "module s(i.s p); assign p.e = ~p.d; endmodule @@ i w(); s u(w); assign w.d = a, y = w.e;": lambda a, b: 3 - a,
    "module s(inout w, input e, d); assign w = e ? d : 1'bz; endmodule @@ "
    "wire w; s u(w, a[0], b[0]); bufif0 (w, b[1], a[0]); assign y = w;": lambda a, b: b % 2 if a % 2 else b // 2,
    "tri1 w; assign w = a[0] ? 0 : 'z, w = b[0] ? 0 : 'z, y = w;": lambda a, b: not (a | b) % 2,
    "wand w; wor v; assign w = a[0], w = a[1], v = b[0], v = b[1], y = {w, v};": lambda a, b: 2 * (a == 3) + (b > 0),
    "always @* begin y = 5; (* full_case *) case (a) 0: y = 1; endcase end": lambda a, b: 5 if a else 1,
    "always @* begin y = 0; case (a) 2'b1x: y = 1; endcase y[4] = a !== 2'b1x; end": lambda a, b: 16,
    "always @* case ({a[0], b, a[0]}) 0, 1, 2, 3, 4, 5, 6, 7: y = 1; default: y = 7; endcase": (
        lambda a, b: 7 if a % 2 else 1
    ),
    "always_comb if (a < b) y = 1; else if (a > b) y = 2; else if (a == b) y = 3;": lambda a, b: (
        3 - 2 * (a < b) - (a > b)
    ),
    "integer i; always @* for (i = 0; i < 2; i++) y[i] = a[i]; always @* for (i = 2; i < 8; i++) y[i] = b[0];": (
        lambda a, b: a + 252 * (b % 2)
    ),
    "reg [7:0] r[4]; initial for (int i = 0; i < 4; i++) r[i] = $rtoi(2.5 * i); assign y = r[a];": lambda a, b: (
        5 * a // 2
    ),
    'localparam string S = "fast"; assign y = S == "fast" ? a : b;': lambda a, b: a,
    'assign y = "unique case (" >> 96;': lambda a, b: ord("u"),
    "localparam N = 0; wire [0:3] u = {a, b}; always @* if (N > 0) y = a[N-1:0]; else y = u[N:N+1];": lambda a, b: a,
    "enum {P, Q} e = Q; localparam N = 0; assign y = N ? a[N-1:0] : e;": lambda a, b: 1,
    "wire [3:0] t[2] = '{a, b}; assign '{y[3:0], y[7:4]} = t;": lambda a, b: a + 16 * b,
    "and g[1:0] (y[1:0], a, b); assign y[7:2] = 0;": lambda a, b: a & b,
    "module s #(P = 1) (output signed [1:0] o); assign o = P; endmodule @@ s u(y); defparam u.P = 2;": lambda a, b: -2,
    "module s(input [1:0] i); wire [1:0] n = ~i; endmodule @@ s u(a); assign y = u.n;": lambda a, b: 3 - a,
    'string s; always @* begin s = "a"; y = a; $display(s); if (b == 3) $finish; end': lambda a, b: a,
    "/* synopsys translate_off */ assign y = b; /* synopsys translate_on */ assign y = a;": lambda a, b: a,
    "`ifdef SYNTHESIS assign y = a; `else assign y = b; `endif": lambda a, b: a,
    "always @* case (a[0]) 0: y = 1; 1: y = b; default: y = 'x; endcase": lambda a, b: b if a % 2 else 1,
    "always @* begin y = 4; if (a) y += a; else if (y++ > 9) y = 0; end": lambda a, b: 4 + (a or 1),
    "always @* begin y = 0; for (int k = 0; k < 70; k++) y = y + a[k % 2]; end": lambda a, b: 35 * a.bit_count(),
    "assign y = $signed(a) * $signed(b) + $signed(a) - 3;": lambda a, b: signed(a) * (signed(b) + 1) - 3,
    "assign y = b == 0 ? 9 : a / b;": lambda a, b: a // b if b else 9,
    "assign y = 5_000_000_000 / 1_000_000_000 + (-2147483648 < 0) * a;": lambda a, b: 5 + a,
    "assign #5000000000 y = a + (3000000000 > 0);": lambda a, b: a + 1,
    "always @* casex ({a, 1'bx}) 3'b011: y = 1; {b, 1'b1}: y = 2; default: y = 3; endcase": (
        lambda a, b: 1 if a == 1 else 2 if a == b else 3
    ),
    "assign y = $clog2({a, b});": lambda a, b: max(4 * a + b - 1, 0).bit_length(),
    "function int f(real r); return 2 * r; endfunction assign y = a + f(2.6);": lambda a, b: a + 5,
    "localparam logic [1:0] T[2] = '{1, 2}; assign y = {a, b} inside {T};": lambda a, b: a == 0 and b in (1, 2),
    "always_comb {<<2{y[3:0], y[7:4]}} = {a, b, 4'd1};": lambda a, b: 4 + 64 * b + 16 * a,
    "task automatic t(ref logic [7:0] r); r += b; endtask always_comb begin y = a; t(y); end": lambda a, b: a + b,
    "module s #(N = 0) (input [1:0] i, output logic [3:0] o); "
    "always @* if (N > 0) o = {{N - 1{1'b1}}, i[0 +: N]}; else o = i | {N{1'b1}}; endmodule @@ "
    "s u(a, y[3:0]); s #2 v(b, y[7:4]);": lambda a, b: a + 16 * (4 + b),
    "module s #(P = 1, parameter [1:0] Q = 2) (output [7:0] o); parameter R = 0; assign o = P + Q + R; endmodule @@ "
    "s #(.Q(7), .R(8)) u(.o(y),);": lambda a, b: 12,
    "/* synthesis translate_off */ wire p; /* synopsys translate_on */ assign y = a + b; "
    "/* synthesis translate_off */ wire q; /* synthesis translate_on */": lambda a, b: a + b,
    "assign y = {4'bz, 2'd1, a}, y = {b, b, 4'bz};": lambda a, b: 80 * b + 4 + a,
    "module s; reg [7:0] r; initial r = 1; endmodule @@ initial u.r = 9; s u(); assign y = u.r;": lambda a, b: 9,
    "module s #(P = 1) (output [7:0] o); parameter Q = 0; assign o = P - Q; endmodule @@ s #(5, 2) u(y);": (
        lambda a, b: 3
    ),
    "`resetall always @* begin y = a; case (b) endcase end `protect": lambda a, b: a,
    "function int f(int p); for (int i = 0; i < 2; i++) begin int t; if (i == 0) t = 1; t = 3 * t + p; f = t; end "
    "endfunction assign y = f(a);": lambda a, b: 9 + 4 * a,
    "function int f(p); static int t[2] = '{4, 7}; return t[p]; endfunction assign y = f(a[0]);": (
        lambda a, b: 4 + 3 * (a % 2)
    ),
    "always_comb begin automatic int i = 0; y = 0; y[2 * i++ +: 2] += a; y[2 * i++]++; y += 16 * i; end": (
        lambda a, b: 36 + a
    ),
    "always_comb begin y = 0; forever begin y++; if (y > a || y > 8) break; end end": lambda a, b: a + 1,
    "bit [1:0] t; always_comb begin t = 2'bz1; casez (a) t: y = 1; default: y = 2; endcase end": (
        lambda a, b: 1 + (a != 1)
    ),
    "localparam P = 2'b1x; assign y = $isunknown(P) ? a : b + $isunknown(a);": lambda a, b: a,
    "localparam P = 1'bz; always_comb case (P) 1'bz: y = a; default: y = b; endcase": lambda a, b: a,
    "wire [1:0] p = 2'b1?; always_comb casez (a) p: y = 1; default: y = 2; endcase": lambda a, b: 1 + (a < 2),
    "assign y = {a == 6e3 / 3000, a != 1.5, a < 1.5, 2.0 <= b, $signed(b) > -1.5, 1e30 > a, a + b >= 3.0};": (
        lambda a, b: 64 * (a == 2) + 32 + 16 * (a < 2) + 8 * (b > 1) + 4 * (b != 2) + 2 + ((a + b) % 4 == 3)
    ),
    "struct {logic [3:0] p = 3, q = 5;} v[2]; assign y = {v[a[0]].p, v[1].q};": lambda a, b: 0x35,
    "always_comb begin automatic struct {bit [3:0] p = 3, q = 5;} v; v.p = a; y = {v.p, v.q}; end": (
        lambda a, b: 16 * a + 5
    ),
    "always_comb begin y = 0; case (a) y++, y++: y += 8; y++: y += 16; endcase end": lambda a, b: [9, 10, 19, 3][a],
    "always_comb begin y = 0; for (int i = a; i < 8; i++) y[i] = 1; end": lambda a, b: 256 - 2**a,
    "always_comb begin y = 0; while (y < 40) begin if (a == 1 && y == 9 * b) break; y++; end end": (
        lambda a, b: 9 * b if a == 1 else 40
    ),
    "localparam real R = 0.25, Z = 0; assign y = R ? (Z ? 9 : a) : b;": lambda a, b: a,
    "function int f(p); int n = 9, seen = 0; seen++; n = p; f = n; endfunction assign y = f(a[0]);": lambda a, b: a % 2,
    "real r, half = 0.5; reg [7:0] t[4]; initial foreach (t[k]) begin r = k * half; r = r - 2; t[k] = r; end "
    "assign y = t[a];": lambda a, b: [-2, -2, -1, -1][a],
    "assign y = a == 0 ? 5e3 / 2e3 : a == 1 ? $signed(b) : 7;": lambda a, b: [3, signed(b), 7, 7][a],
    "typedef enum bit [1:0] {P = 2, Q = 0, R = 3, S = 1} e; e v; assign v = e'(a), y = {v.next, v.prev(2)};": (
        lambda a, b: [4 * 3 + 1, 4 * 2 + 0, 4 * 0 + 3, 4 * 1 + 2][a]
    ),
    'initial begin $dumpvars; #1 $display("on"); end assign y = a;': lambda a, b: a,
    "reg [7:0] p, q; initial begin #0 p = 3; #0 q = p + 1; end assign y = a + q;": lambda a, b: a + 4,
    "wire [7:0] t[-2:1] = '{9, 8, 7, 6}; assign y = t[a - 2];": lambda a, b: 9 - a,
    "always_comb begin y = 0; y[a - 1 +: 2] = b; end": lambda a, b: b << a >> 1,
    "function int f(int p); y[p] = 1; f = p; endfunction function int g(int p); g = p * p; endfunction "
    "always_comb begin automatic int i = 2; y = 0; i += f(0) + f(1); y[7:2] = g(2) + g(i++) + g(i) + g(a); end": (
        lambda a, b: 3 + 4 * (29 + a * a)
    ),
    "function int f(int p); int n = 5; n += p; return n; endfunction localparam P = f(2), Q = f(3); "
    "assign y = 16 * P + Q + a;": lambda a, b: 0x78 + a,
    "function int f(real p); int n = 5; return n; endfunction assign y = f(1.5) + a;": lambda a, b: 5 + a,
    "`define NONE(v) !|v\nassign y = {!!a, ! &b, `NONE({a, b}), &~a[!|b +: 1], -~-(a) + 2'd1, ~~2'd1};": lambda a, b: (
        128 * (a > 0) + 64 * (b < 3) + 32 * (a + b == 0) + 16 * (not a >> (b == 0) & 1) + 4 * ((2 - a) % 4) + 1
    ),
    "reg [7:0] p; initial #0 p = 3; initial p = 1; assign y = a + p;": lambda a, b: a + 3,
    'int k; initial begin k = 2; void\'($value$plusargs("k=%d", k)); end assign y = a + k;': lambda a, b: a + 2,
}
UNDEFINED = {
    "assign y = a[0] ? 8'b1x1x : 8'b0;": lambda a, b: 10 * (a % 2),
    "assign y = 9 / b + 16 * (a % b);": lambda a, b: 9 // b + 16 * (a % b) if b else 0,
    "wire [2:0] t = 7; assign y = t[a +: 2];": lambda a, b: [3, 3, 1, 0][a],
    "reg [7:0] w[0:3]; initial w[1] = 5; assign y = w[a];": lambda a, b: 5 * (a == 1),
    "reg [7:0] w[0:1][0:1]; initial w = '{'{1, 2}, '{3, 4}}; assign y = w[a][b];": (
        lambda a, b: (1 + 2 * a + b) * (a < 2 and b < 2)
    ),
    "reg [7:0] w[0:3]; initial w = '{1, 2, 3, 4}; assign y = w[$signed(a)] + w[b + 1];": (
        lambda a, b: (a + 1) * (a < 2) + (b + 2) * (b < 3)
    ),
    "always @* (* full_case *) case (a) 0: y = 1; 1: y = 2; endcase": lambda a, b: (a + 1) * (a < 2),
    "always @* case (a) /* synopsys full_case */ 1: y = b; endcase": lambda a, b: b * (a == 1),
    "always_comb unique if (a == 0) y = 1; else if (a == 1) y = 2;": lambda a, b: (a + 1) * (a < 2),
    "function int f(p); int n; return n + p; endfunction assign y = f(a[0]);": lambda a, b: a % 2,
    "localparam ON = 0; reg r; always @(posedge a[0]) if (ON) r <= b; assign y = r;": (lambda a, b: 0),
    "tri0 w; assign w = a[0] ? b[0] : 'z, w = a[1] ? b[1] : 'z, y = w;": lambda a, b: a > 0 and a & b == a,
}


@pytest.mark.parametrize("body", [*DEFINED, *UNDEFINED])
def test_values(body):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        circuit = read(module(body), ".sv")
    assert_computes(circuit, (DEFINED | UNDEFINED)[body])
    assert circuit.undefined == ("f.sv:2",) * (body in UNDEFINED)
    assert [str(notice.message)[-11:] for notice in notices] == ["from f.sv:2"] * (body in UNDEFINED)


def test_one_notice_lists_just_the_places_that_can_be_seen():
    body = (
        "wire [7:0] p = a / b;\nwire [7:0] masked = 'x, unused = 'x;\nassign y = p ^ masked & {8{a < b && a > b}} ^"
        "\n'x;"
    )
    with pytest.warns(match=r"from f.sv:2, 5$"):
        circuit = read(module(body), ".sv")
    remark = "this takes what is undefined at f.sv:2 and 1 other place as 0"
    assert remark in str(pausecomp.prove(circuit))
    assert remark in str(pausecomp.prove(circuit, against=circuit))
    assert str(pausecomp.check(circuit)).count(remark) == 1
    assert remark in str(pausecomp.check(circuit, vectors=[("0000", "00000000")]))


RESET = "always @(posedge a[0] or posedge a[1])"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("reg held; always @* if (a[0]) held = a[1]; assign y = held;", "the signal 'held' is a latch"),
        ("always @* if (a[0]) y = b; else y = y;", "is a latch"),
        ("always @* if (a[0]) (* full_case *) case (b) 0: y = 1; endcase", "is a latch"),
        ("reg on; always @* if (!a[0]) on = a[1]; wire g = a[0] & on; always @(posedge g) y <= b;", "the clock of 'y["),
        ("wire clck; always @(posedge clck) y <= b;", "'clck' is used but nothing drives it"),
        ("logic [7:0] g; assign g[6:0] = a, y = g;", "'g[7]' is used but nothing drives it"),
        ("wire t[0:1]; assign t[0] = a, y = t[b[0]];", "'t[1]' is used but nothing drives it"),
        ("assign y = a + 1; assign y = a - 1;", "the signal 'y[7]' has two drivers"),
        ("always @(posedge a[0]) y <= b; always @(posedge a[0]) y <= a;", "has two drivers"),
        ("assign a = b + 1, y = a;", "'a[1]' has two drivers"),
        (
            "reg w[2]; always @(posedge a[0]) w[b] <= 0; always @(posedge a[1]) w[b] <= 1; assign y = w[0];",
            "two clocks",
        ),
        ("wire [1:0] t = a + t; assign y = t[0];", "'t[0]' depends on itself"),
        ("always @* y = a[0] ? b : 'z;", "a z value reaches the output"),
        ("wire w; assign w = a[0] ? b[0] : 'z, w = a[1] ? b[1] : 'z, y = w;", "a z value reaches the output 'y[0]'"),
        ("wire w = a[0] ? b[0] : 'z; assign y = w === 1'bz;", "only a simulator"),
        (f"{RESET} if (!a[1]) y <= 0; else y <= b;", "while its asynchronous reset is active"),
        (f"{RESET} begin y <= b; if (a[1]) y[0] <= 0; end", "'y[1]' takes data"),
        (f"{RESET} y <= b;", "does not test as a reset"),
        (
            "wire r = y == 5; always @(posedge a[0], posedge r) if (r) y <= 0; else y <= y + 1;",
            "own asynchronous reset",
        ),
        (f"{RESET} if (a[1]) y <= y + 1; else y <= 0;", "while its asynchronous reset is active"),
        ("always @(posedge a[0]) y <= @(posedge a[1]) b;", "an assignment that waits"),
        ("always @(posedge a[0] or b) y <= b;", "not that of a flip-flop"),
        ("always begin @(posedge a[0]) y <= b; end", "does not begin with a plain @"),
        ("always @(posedge a[0]) begin y <= 0; @(posedge a[0]) y <= b; end", "cannot be made into gates"),
        ("reg g = a; assign y = g;", "'g' has an initial value that is no constant"),
        ("initial #5 y = 1;", "choose the design with --top"),
        ("initial $finish; assign y = a;", "stops the design as it starts"),
        ("function f(p); f <= p; endfunction always @(posedge a[0]) y <= f(b);", "a <= to its own variable"),
        ("function int f(p); int n = 0; n += p; f = n; endfunction assign y = f(a[0]);", "n is static"),
        ("function f(p); bit n = p; f = n; endfunction assign y = f(1);", "write `function automatic`"),
        ("function f(p); reg n; f = n; n = p; endfunction always @(posedge a[0]) y <= f(b);", "n is static"),
        ("task t; int n = 0; n++; y = n; endtask always @* t;", "sets it only once; make it automatic"),
        ("clocking k @(posedge a[0]); endclocking always @(k) y <= b;", "does not begin with a plain @"),
        ("real r; always @* begin r = 1; if (a) r = 2; y = r; end", "only a simulator"),
        ("int i; initial begin i = 0; y = 0.5 * i++; end", "an assignment inside"),
        ("tri1 w; assign (pull0, pull1) w = a[0]; assign y = w;", "a drive strength"),
        ("function f(p); static bit n = 0; n ^= p; f = n; endfunction assign y = f(a[0]);", "n is static"),
        ("logic [1:0] t[2]; always_comb begin t = '{a, b}; t.reverse(); y = t[0]; end", "the method reverse"),
        ("localparam I = 2; always_comb case (I) 2.0: y = a; default: y = b; endcase", "a case on a string or a real"),
        ('localparam string S = "ab"; always_comb foreach (S[i]) y = S[i];', "without a fixed size"),
        ("always_comb forever y = a;", "without a constant bound"),
        ("assign y = $random;", "only a simulator"),
        ('string s; always @* begin s = "ab"; y = s == "ab"; end', "only a simulator"),
        ('import "DPI-C" function int f(int x); assign y = f(a);', "the call of f"),
        ("assign (weak1, weak0) y = a;", "a drive strength"),
        ("wire t = 1; wire t = 0; assign y = t + 1;", "redefinition of 't'"),
        ("wire [3:0] t; wire [7:0] t; assign t = a, y = t + 1;", "redefinition of 't'"),
        ("module s #(P = 1) (output o); assign o = P; endmodule @@ s #(.Q(0)) u(y);", "'Q' does not exist"),
        ("module s #(P = 1) (output o); assign o = P; endmodule @@ s u(y); defparam u.P = 0, u.P = 1;", "already"),
        ("assign y = a[0:1] + 1;", "reversed"),
        ("localparam N = 0; assign y = a[0 +: N];", "this select has no bits"),
        ("wire w; always @* w = a[0]; assign y = w;", "declare it as a reg"),
        ("always @(posedge a[0] iff b or posedge a[1]) y <= 0;", "only on a lone clock"),
        (f"reg r; {RESET} if (!a[1]) r <= 0; else r <= b; assign y = r & !a[1];", "'r' takes data"),
        ("missing #(2) u(a, y);", "give its file or folder with --library"),
        ("assign y = `WIDTH;", "set it with --define"),
        ('`include "absent.vh"', "give its folder with --include"),
        ("assign y = a + ;", "(says slang); correct the design"),
    ],
)
def test_refusals(body, message):
    said = refusal(module(body), ".sv")
    assert said.startswith("f.sv:2: ")
    assert message in said


@pytest.mark.parametrize(
    ("block", "plain"),
    [
        ("@(posedge c) if (c) q <= d;", "@(posedge c) q <= d;"),
        (
            "@(posedge c, negedge r) if (n) q <= 0; else q <= d; wire n = !r;",
            "@(posedge c, negedge r) q <= r ? d : 0;",
        ),
        ("@(posedge c iff r) q <= d;", "@(posedge c) if (r) q <= d;"),
        ("@(posedge c) begin t = q; q = d; if (r) q <= t; end", "@(posedge c) if (!r) q <= d;"),
        ("@(posedge r, posedge c) if (r) q <= 0; else if (c) q <= d;", "@(posedge c, posedge r) q <= r ? 0 : d;"),
        ("@(posedge c, posedge r) begin t = d; q <= r ? 0 : t; end", "@(posedge c, posedge r) q <= r ? 0 : d;"),
    ],
)
def test_other_ways_to_write_a_flip_flop(block, plain):
    text = "module m(input c, r, d, output reg q); reg t; always {} endmodule"
    assert pausecomp.prove(read(text.format(block), ".sv"), against=read(text.format(plain), ".sv")).verdict == "proved"


@pytest.mark.parametrize(
    ("body", "plain"),
    [
        ("task t; reg n = 1; n ^= d; q <= n; endtask always @(posedge c) t;", "begin k ^= d; q <= k; end"),
        ("task t(output o); if (r) o = d; endtask always @(posedge c) t(q);", "if (r) q <= d;"),
        ("task t(output o); o <= d; endtask always @(posedge c) t(q);", "begin z <= d; q <= z; end"),
        ("wire off = 0; always @(posedge off) k <= d; always @(posedge c) q <= k ^ d;", "q <= !d;"),
        ("task automatic t; reg n = 1; n ^= d; q <= n; endtask always @(posedge c) t;", "q <= !d;"),
        (
            "reg w[1]; assign q = w[0]; always @(posedge c) if (r) w[0] <= d; always @(posedge c) w[0] = 1;",
            "q <= r ? d : 1;",
        ),
    ],
)
def test_what_is_kept_from_cycle_to_cycle(body, plain):
    text = "module m(input c, r, d, output logic q); reg k = 1, z; {} endmodule"
    ours, theirs = (read(text.format(one), ".sv") for one in (body, f"always @(posedge c) {plain}"))
    assert pausecomp.prove(ours, against=theirs, cycles=4).verdict == "proved"


@pytest.mark.parametrize("order", [1, -1])
def test_a_port_of_a_memory_that_never_writes_may_have_any_clock(order):
    text = "module m(input c, idle, p, d, output q); reg w[2]; wire off = 0; assign q = w[!p]; {} endmodule"
    ports = ["always @(posedge c) w[p] <= d;", "always @(posedge idle) if (off) w[d] <= p;"]
    both, one = (read(text.format(blocks), ".sv") for blocks in (" ".join(ports[::order]), ports[0]))
    assert pausecomp.prove(both, against=one).verdict == "proved"


@pytest.mark.parametrize("value", ["3_000_000_000", "+3000000000", "3e9"])
def test_ways_to_write_a_large_parameter(value, tmp_path):
    (tmp_path / "m.sv").write_text(module("parameter P = 0; localparam int Q = P / 1000000000; assign y = Q + a;"))
    assert_computes(pausecomp.read(tmp_path / "m.sv", parameter=f"P={value}"), lambda a, b: 3 + a)


def test_a_negated_index_with_a_size_stays_unsigned_in_a_plain_netlist():
    assert (
        table(read("module m(input [1:-1] t, output y); assign y = t[-1'b1]; endmodule", ".v")) == [[0]] * 4 + [[1]] * 4
    )


def test_the_default_of_an_input_is_no_driver_in_a_plain_netlist():
    inner = "module s(input i = 1'b1, j = 1'b0, output o); assign o = i & j; endmodule"
    assert table(read(f"{inner} module m(input a, output y); s u(.j(a), .o(y)); endmodule", ".sv")) == [[0], [1]]


def test_the_name_of_the_top_may_hold_a_dot():
    assert read("module \\c17.iscas (input a, output y); assign y = a + 1; endmodule", ".v").name == "c17.iscas"


CLOCKED = "module m(input clk, other, on, d, output reg q); wire g = clk & {}; always @({}) q <= d; endmodule"


@pytest.mark.parametrize(
    ("gate", "edge", "verdict"),
    [
        ("!(!on)", "posedge g", "proved"),
        ("!on", "posedge g", "different"),
        ("on", "negedge g", "different"),
        ("on", "posedge other", "different"),
    ],
)
def test_cores_are_equal_only_if_their_clocks_are(gate, edge, verdict):
    proof = pausecomp.prove(
        read(CLOCKED.format("on", "posedge g"), ".v"), against=read(CLOCKED.format(gate, edge), ".v")
    )
    assert (proof.verdict, "the clock of q is" in str(proof)) == (verdict, verdict == "different")


@pytest.mark.parametrize(
    ("edge", "verdict"),
    [("negedge n", "proved"), ("negedge clk", "different"), ("posedge n", "different"), ("posedge c", "different")],
)
def test_unrolled_designs_are_equal_only_if_their_clocks_are(edge, verdict):
    text = "module m(input clk, c, d, output reg q); wire n = !clk; always @({}) q <= d; endmodule"
    ours, theirs = (read(text.format(one), ".v") for one in ("posedge clk", edge))
    proofs = [pausecomp.prove(ours, against=theirs), pausecomp.prove(ours, against=theirs, cycles=2)]
    proofs.append(pausecomp.prove(pausecomp.read(ours, cycles=2), against=pausecomp.read(theirs, cycles=2)))
    assert [proof.verdict for proof in proofs] == [verdict] * 3
