"""Seeded random RTL, and Icarus Verilog as its oracle, which steps the text cycle by cycle."""

import random
import re
from typing import NamedTuple

import pausecomp
from tests.circuits.buses import bus_values
from tests.circuits.formats.tools import run


class Design(NamedTuple):
    """The module `top`, with the widths of its ports. If it has a `clk`, that is not among them."""

    text: str
    inputs: dict[str, int]
    outputs: dict[str, int]


def by_icarus(design, runs, folder):
    """A run is a list of each cycle's inputs. Each run has an instance of its own, which starts afresh."""
    clocked, resting = "clk" in design.text, int("negedge clk" in design.text)
    lines = [design.text]
    for number, cycles in enumerate(runs):
        ports = [*design.inputs, *design.outputs, *["clk"] * clocked]
        lines += [f"module bench{number}; reg clk = {resting};"]
        lines += [f"reg [{width}:1] {name};" for name, width in design.inputs.items()]
        lines += [f"wire [{width}:1] {name};" for name, width in design.outputs.items()]
        lines += [f"top tested({', '.join(f'.{name}({name})' for name in ports)}); initial begin"]
        show = f'$display("shown {number}{" %0d" * len(design.outputs)}", {", ".join(design.outputs)});'
        for values in cycles:
            settings = " ".join(f"{name} = {design.inputs[name]}'d{value};" for name, value in values.items())
            lines += [f"#1 {settings} #1 {show} clk = ~clk; #1 clk = ~clk;"]
        lines += ["end endmodule"]
    (folder / "bench.sv").write_text("\n".join(lines), encoding="utf-8")
    run("iverilog", "-g2012", "-o", "bench.vvp", "bench.sv", folder=folder)
    shown = [[] for _ in runs]
    for line in re.findall(r"(?m)^shown (.*)", run("vvp", "bench.vvp", folder=folder)):
        number, *values = map(int, line.split())
        shown[number].append(dict(zip(design.outputs, values, strict=True)))
    return shown


def assert_agrees_with_icarus(design, folder, cycles=None, extension=".v"):
    rng = random.Random(0)

    def values():
        edgy = {name: [0, 1, 2 ** (width - 1), 2**width - 1] for name, width in design.inputs.items()}
        return {x: rng.choice(edgy[x]) if rng.random() < 0.3 else rng.getrandbits(design.inputs[x]) for x in edgy}

    def unrolled(run):
        return {f"{name}_{cycle}": value for cycle, values in enumerate(run) for name, value in values.items()}

    (path := folder / f"design{extension}").write_text(design.text, encoding="utf-8")
    circuit = pausecomp.read(path, cycles=cycles)
    runs = [[values() for _ in range(cycles or 200)] for _ in range(12 if cycles else 1)]
    wanted = by_icarus(design, runs, folder)
    inputs, wanted = (map(unrolled, runs), map(unrolled, wanted)) if cycles else (runs[0], wanted[0])
    found = bus_values(circuit.output_names, pausecomp.evaluate(circuit, list(inputs)))
    assert list(found) == list(wanted), design.text


INPUTS = {"a": 5, "b": 4, "c": 1, "s": 4, "t": 3}
HEADER = "input [4:0] a, input [6:3] b, input c, input signed [3:0] s, input signed [2:0] t"
LEAVES = ["a", "b", "c", "s", "s", "t", "t", "a[3:1]", "b[4]", "s[2:0]", "a[b[4:3]]", "a[t[1:0]+:2]", "K"]
CONSTANTS = ["2'b10", "4'h9", "3'sd5", "-4'sd3", "1'b1"]
INFIXES = "+ + - - * & | ^ ~^ && || == != < <= > >=".split()  # noqa: SIM905


def expression(rng, depth, leaves):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(CONSTANTS if rng.random() < 0.15 else leaves)
    x, y, z = (expression(rng, depth - 1, leaves) for _ in range(3))
    forms = {
        f"({x} {rng.choice(INFIXES)} {y})": 8,
        f"({x} {rng.choice(['<<', '>>', '>>>', '>>>'])} {rng.choice(['t', 'c', 'b[4:3]', '1'])})": 3,
        f"{rng.choice(['~', '-', '!', '&', '|', '^', '$signed', '$unsigned'])}({x})": 3,
        f"({x} ? {y} : {z})": 2,
        f"{{{x}, {y}}}": 1,
        f"$signed({rng.choice(leaves)} {rng.choice('/%')} $signed({{{rng.choice(leaves)}, 1'b1}}))": 0.5,
    }
    return rng.choices(list(forms), list(forms.values()))[0]


def statement(rng, depth, target, sign, leaves):
    """Assigns to `target`, or on some paths leaves it alone."""
    if depth == 0:
        return f"{target}{rng.choice(['', '', '', '[1:0]'])} {sign} {expression(rng, 2, leaves)};"
    x, y, z = (statement(rng, depth - 1, target, sign, leaves) for _ in range(3))
    test = expression(rng, 1, leaves)
    return rng.choice(
        [
            f"begin if ({test}) {x} end",
            f"if ({test}) begin {x} end else {y}",
            f"begin {x} {y} end",
            f"case (t[1:0]) 0, 3: {x} 1: {y} default: {z} endcase",
            f"casez (b) 4'b1???: {x} 4'b?1?0: {y} 4'b??11: {z} endcase",
        ]
    )


def _module(clock, outputs, body):
    ports = "".join(f", output {'wire' if clock else 'reg'} [{width - 1}:0] {name}" for name, width in outputs.items())
    header = f"module top #(parameter signed [2:0] K = -2) ({clock}{HEADER}{ports});"
    return Design("\n".join([header, *body, "endmodule\n"]), INPUTS, outputs)


def combinational(seed, size=12):
    rng, body = random.Random(seed), []
    outputs = {f"y{number}": rng.choice([2, 3, 6, 9]) for number in range(size)}
    for name in outputs:
        branches = statement(rng, 2, name, "=", [*LEAVES, name]) if rng.random() < 0.3 else ""
        body.append(f"always @(a, b, c, s, t) begin {name} = {expression(rng, 3, LEAVES)}; {branches} end")
    return _module("", outputs, body)


def clocked(seed, size=4):
    """Registers with initial values, enables and resets of each kind, and a memory."""
    rng = random.Random(seed)
    edge, registers = rng.choice(["posedge clk", "negedge clk"]), [f"r{number}" for number in range(size)]
    leaves = [*LEAVES, *registers * 3, "memory[a[1:0]]"]
    body = [f"reg {rng.choice(['', 'signed'])} [{rng.randint(1, 4)}:0] {x} = {rng.randrange(32)};" for x in registers]
    body += [
        "reg [2:0] memory [0:3]; integer k; initial for (k = 0; k < 4; k = k + 1) memory[k] = 3 * k + 1;",
        f"always @({edge}) if (b[3]) memory[t[1:0]] <= {expression(rng, 1, leaves)};",
        "wire reset = c & a[0], nreset = a[4] | b[6];",
    ]
    for name in registers:
        trigger, test = rng.choice([("", "reset"), (" or posedge reset", "reset"), (" or negedge nreset", "!nreset")])
        update = statement(rng, rng.randrange(3), name, "<=", leaves)
        body.append(f"always @({edge}{trigger}) if ({test}) {name} <= {rng.randrange(32)}; else {update}")
    body += [f"assign y = {{{', '.join(registers)}}}, z = {expression(rng, 2, leaves)};"]
    return _module("input clk, ", {"y": 5 * size, "z": 5}, body)
