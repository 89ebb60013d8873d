"""Seeded random RTL, and Icarus Verilog as its oracle, which steps the text cycle by cycle.

`python -m tests.circuits.formats.rtl.random_rtl FIRST LAST` tries a range of seeds.
"""

import random
import re
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import pausecomp
from pausecomp.sources.ports import Ports
from tests.circuits.formats.tools import run


class Design(NamedTuple):
    """The module `top`, with the widths of its ports. If it has a `clk`, that is not among them."""

    text: str
    inputs: dict[str, int]  # an element of an array, such as u[1], counts as a port
    outputs: dict[str, int]
    files: dict[str, str] = {}  # those that end in .v are its libraries  # noqa: RUF012


def wires(design):
    """The bench's side of each port. An array has the range that the design gives it."""
    ports = {name.partition("[")[0]: (width, "[" in name) for name, width in (design.inputs | design.outputs).items()}
    for name, (width, is_array) in ports.items():
        indices = re.search(rf"\b{name} (\[.*?\])", design.text)[1] if is_array else ""
        yield name, f"wire [{width}:1] {name} {indices};"


def by_icarus(design, runs, folder, libraries):
    """A run is a list of each cycle's inputs. Each run has an instance of its own, which starts afresh."""
    clocked, resting, declared = "clk" in design.text, int("negedge clk" in design.text), dict(wires(design))
    lines, total = [], sum(design.inputs.values())
    for number, cycles in enumerate(runs):
        lines += [f"module bench{number}; reg clk = {resting}; reg [{total}:1] given;", *declared.values()]
        lines += [f"assign {{{', '.join(design.inputs)}}} = given;"]
        lines += [f"top tested({', '.join(f'.{x}({x})' for x in [*declared, *['clk'] * clocked])}); initial begin"]
        show = f'$display("shown {number}{" %0d" * len(design.outputs)}", {", ".join(design.outputs)});'
        for values in cycles:
            given = ", ".join(f"{design.inputs[name]}'d{value}" for name, value in values.items())
            lines += [f"#1 given = {{{given}}}; #1 {show} clk = ~clk; #1 clk = ~clk;"]
        lines += ["end endmodule"]
    (folder / "bench.sv").write_text("\n".join(lines), encoding="utf-8")
    run("iverilog", "-g2012", "-o", "bench.vvp", "design.sv", *libraries, "bench.sv", folder=folder)
    shown = [[] for _ in runs]
    for line in re.findall(r"(?m)^shown (.*)", run("vvp", "bench.vvp", folder=folder)):
        number, *values = (int(word) if word.isdigit() else word for word in line.split())
        shown[number].append(dict(zip(design.outputs, values, strict=True)))
    return shown


def assert_agrees_with_icarus(design, folder, cycles=None):
    rng = random.Random(0)

    def values():
        edgy = {name: [0, 1, 2 ** (width - 1), 2**width - 1] for name, width in design.inputs.items()}
        return {x: rng.choice(edgy[x]) if rng.random() < 0.3 else rng.getrandbits(design.inputs[x]) for x in edgy}

    def unrolled(run):
        return {f"{name}_{cycle}": value for cycle, values in enumerate(run) for name, value in values.items()}

    for name, text in {"design.sv": design.text, **design.files}.items():
        (folder / name).write_text(text, encoding="utf-8")
    libraries = [folder / name for name in design.files if name.endswith(".v")]
    circuit = pausecomp.read(folder / "design.sv", cycles=cycles, library=libraries)
    runs = [[values() for _ in range(cycles or 200)] for _ in range(12 if cycles else 1)]
    wanted = by_icarus(design, runs, folder, libraries)
    inputs, wanted = (list(map(unrolled, runs)), map(unrolled, wanted)) if cycles else (runs[0], wanted[0])
    found = Ports.out_of(circuit).values(pausecomp.evaluate(circuit, inputs))
    for given, ours, theirs in zip(inputs, found, wanted, strict=True):
        wrong = {name: (ours[name], value) for name, value in theirs.items() if ours[name] != value}
        assert not wrong, f"{wrong} on {given}\n{design.text}"


INPUTS = {"a": 5, "b": 4, "c": 1, "s": 4, "t": 3, "up": 4, "u[1]": 2, "u[2]": 2, "u[3]": 2}
HEADER = """input [4:0] a, input [6:3] b, input c, input signed [3:0] s, input signed [2:0] t, input [2:5] up,
  input wire [1:0] u [1:3]"""
LEAVES = ["a", "b", "c", "s", "s", "t", "t", "a[3:1]", "b[4]", "s[2:0]", "a[b[4:3]]", "a[t[1:0]+:2]", "K", "up"]
LEAVES += ["up[3:4]", "u1", "u3", "`STEP", "inner"]
INDICES = ["t", "t[1:0]", "a[2:0]", "a[1:0] + 1", "s", "s - 2", "up + 0", "a[1:0] - 2"]
CONSTANTS = ["2'b10", "4'h9", "3'sd5", "-4'sd3", "1'b1"]
INFIXES = "+ + - - * & | ^ ~^ && || == != < <= > >=".split()  # noqa: SIM905
# Icarus has x where we have 0, so whatever may be undefined goes through this.
# It also lets a second index run over into the next row, against the standard, so there it gets a guard.
KNOWN = """`ifdef SYNTHESIS
`define INSIDE(j)
`define ELSE
`else
`define INSIDE(j) (j) == 1 || (j) == 2 ?
`define ELSE : 0
`endif
function automatic [3:0] known(input [3:0] v);
  integer n; for (n = 0; n < 4; n = n + 1) known[n] = v[n] === 1'b1;
endfunction"""


def leaf(rng, leaves):
    index, other = rng.choice(INDICES), rng.choice(INDICES)
    risky = [
        f"rom[{index}]",
        f"`INSIDE({other}) grid[{index}][{other}] `ELSE",
        f"b[{index}]",
        f"up[{index}]",
        f"rom[{index}][{other}]",
    ]
    risky += [f"{rng.choice(['a', 'b', 'up'])}[{index} {rng.choice('+-')}: 3]", f"a[3:0] {rng.choice('/%')} b"]
    return f"known({rng.choice(risky)})" if rng.random() < 0.15 else rng.choice(leaves)


def expression(rng, depth, leaves):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(CONSTANTS) if rng.random() < 0.15 else leaf(rng, leaves)
    x, y, z = (expression(rng, depth - 1, leaves) for _ in range(3))
    forms = {
        f"({x} {rng.choice(INFIXES)} {y})": 8,
        f"({x} {rng.choice(['<<', '>>', '>>>', '>>>'])} {rng.choice(['t', 'c', 'b[4:3]', '1'])})": 3,
        f"{rng.choice(['~', '-', '!', '&', '|', '^', '$signed', '$unsigned'])}({x})": 3,
        f"({x} ? {y} : {z})": 2,
        f"{{{x}, {y}}}": 1,
        f"$signed({rng.choice(leaves)} {rng.choice('/%')} $signed({{{rng.choice(leaves)}, 1'b1}}))": 0.5,
        f"({rng.choice(leaves)} ** b[4:3])": 0.3,
    }
    return rng.choices(list(forms), list(forms.values()))[0]


def statement(rng, depth, target, sign, leaves):
    """Assigns to `target`, or on some paths leaves it alone."""
    if depth == 0:
        select = rng.choice(["", "", "", "[1:0]", f"[{rng.choice(INDICES)}]", "[a[2:0] +: 2]"])
        return f"{target}{select} {sign} {expression(rng, 2, leaves)};"
    x, y, z = (statement(rng, depth - 1, target, sign, leaves) for _ in range(3))
    test, counter, block = expression(rng, 1, leaves), f"k{depth}", f"block{rng.getrandbits(30)}"
    return rng.choice(
        [
            f"begin if ({test}) {x} end",
            f"if ({test}) begin {x} end else {y}",
            f"if ({test}) begin {x} end else if (a[1]) begin {y} end else if (b > a) {z}",
            f"begin {x} {y} end",
            f"case (t[1:0]) 0, 3: {x} 1: {y} default: {z} endcase",
            f"case (b[4:3]) 0, 3: {x} 2: {y} 1: {z} endcase",
            f"casez (b) 4'b1???: {x} 4'b?1?0: {y} 4'b??11: {z} endcase",
            f"for ({counter} = 0; {counter} < b[4:3] && a[{counter}]; {counter} = {counter} + 1) {x}",
            f"begin : {block} {x} if ({test}) disable {block}; {y} end",
        ]
    )


def _design(rng, clock, outputs, body):
    """The macros of the top's file and of a header steer a module in a library. There are tables with holes in them."""
    kind = "wire" if clock else "reg"
    ranges = {name: rng.choice([f"[{width - 1}:0]", f"[0:{width - 1}]"]) for name, width in outputs.items()}
    ports = "".join(f", output {kind} {ranges[name]} {name}" for name in outputs)
    low, words = rng.randrange(3), [f"{rng.getrandbits(4):x}" for _ in range(5)]
    lines = [
        f"`define {rng.choice(['FAST', 'SLOW'])}\n`define BITS {rng.randint(2, 5)}",
        '`include "step.vh"',
        f"module top #(parameter signed [2:0] K = -2) ({clock}{HEADER}{ports}, output wire [2:0] v [1:0]);",
        "wire [1:0] u1 = u[1], u3 = u[3]; wire [`BITS-1:0] inner; integer i, k1, k2;",
        f"part one({rng.choice(['a + b', '~b', '(a + b) >> 1', 's * t', 'c ? a : b', 't + b'])}, inner);",
        "assign v[0] = u[2] + c, v[1] = inner;",
        KNOWN,
        f"reg [3:0] rom {rng.choice([f'[{low}:{low + 5}]', f'[{low + 5}:{low}]'])}; reg [2:0] grid [0:2][1:2];",
        f'initial begin rom[{low + 5}] = 7; $readmemh("rom.hex", rom, {low}, {low + 5}); end',
        "initial for (i = 1; i < 6; i = i + 1) grid[i / 2][1 + i % 2] = i + 2;",
        *body,
        "endmodule\n",
    ]
    files = {
        "step.vh": f"`define STEP 3'd{rng.randrange(8)}\n",
        "rom.hex": f"@{low + 3} {words[0]} // the last first\n@{low} {words[1]} {words[2]}\n",
        "part.v": "module part(input [5:0] p, output [`BITS-1:0] r);\n"
        "`ifdef FAST\nassign r = (p >> 2) + `STEP;\n`else\nassign r = (p >> 1) - `STEP;\n`endif\nendmodule\n",
    }
    return Design("\n".join(lines), INPUTS, outputs | {"v[0]": 3, "v[1]": 3}, files)


def combinational(seed, size=12):
    rng, body = random.Random(seed), []
    outputs = {f"y{number}": rng.choice([2, 3, 6, 9]) for number in range(size)}
    for name, width in outputs.items():
        branches = statement(rng, 2, "work", "=", [*LEAVES, "work"]) if rng.random() < 0.3 else ""
        steps = f"reg [{width - 1}:0] work; work = {expression(rng, 3, LEAVES)}; {branches} {name} = work;"
        body.append(f"always @(a, b, c, s, t, up, u1, u3, inner) begin : for_{name} {steps} end")
    return _design(rng, "", outputs, body)


def clocked(seed, size=4):
    """Registers with initial values, enables and resets of each kind, and memories that are written out of range."""
    rng = random.Random(seed)
    edge, registers = rng.choice(["posedge clk", "negedge clk"]), [f"r{number}" for number in range(size)]
    leaves = [*LEAVES, *registers * 3, *(f"known(memory[{index}])" for index in rng.sample(INDICES, 3))]
    body = [f"reg {rng.choice(['', 'signed'])} [{rng.randint(1, 4)}:0] {x};" for x in registers]
    body += [f"initial {x} {rng.choice(['=', '<='])} {rng.randrange(32)};" for x in registers]
    first, second, third, fourth = (rng.choice(INDICES) for _ in range(4))
    body += [
        f"reg [2:0] memory {rng.choice(['[0:3]', '[4:2]', '[-2:2]'])}; initial memory[2] = 5;",
        f"always @({edge}) begin if (b[3]) memory[{first}] <= {expression(rng, 1, leaves)};",
        f"  if (c) memory[{second}][1:0] <= a; if (`INSIDE({fourth}) 1 `ELSE) grid[{third}][{fourth}] <= s; end",
        "wire reset = a[2:1] == 2, nreset = b != 8;",  # each from one bus, so without a glitch
    ]
    for name in registers:
        trigger, test = rng.choice([("", "reset"), (" or posedge reset", "reset"), (" or negedge nreset", "!nreset")])
        update = statement(rng, rng.randrange(3), name, "<=", leaves)
        body.append(f"always @({edge}{trigger}) if ({test}) {name} <= {rng.randrange(32)}; else {update}")
    body += [f"reg [4:0] seen = 0; always @({edge}) seen <= {expression(rng, 2, leaves)};"]
    body += [f"assign y = {{{', '.join(registers)}}}, z = seen;"]
    return _design(rng, "input clk, ", {"y": 5 * size, "z": 5}, body)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        for make, cycles in ((combinational, None), (clocked, 6)):
            with tempfile.TemporaryDirectory() as folder:
                assert_agrees_with_icarus(make(seed), Path(folder), cycles)
        print(seed, "agrees", flush=True)
