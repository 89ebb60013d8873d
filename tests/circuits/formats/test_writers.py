"""Written files are read back by our readers, and by ABC, Icarus Verilog and Graphviz."""

import dataclasses
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuits import CircuitBuilder, Op, evaluate
from circuits.formats import WRITABLE, parse, write
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from pausecomp.sources.pairing import pair_ports
from tests.circuits.formats.tools import needs, run, simulate, table
from tests.support.circuits import EVERY, SIMPLE, all_inputs, by_definition, random_circuit

NETLISTS = [extension for extension in WRITABLE if extension != ".dot"]
WITHOUT_THRESHOLDS = tuple(kind for kind in EVERY if kind != "threshold")
HOSTILE = [
    "a b", "a_b", "a#b", 'say "hi"', "it's", "end\\", "\\start", "two\nlines", "cr\rlf", "\t", " edge ", "</script>",
    "module", "wire", "logic", "INPUT", "OUTPUT(y)", "INPUTS_OK", "gnd", ".names", ".end", "c", "aag 1", "x=y", "a,b",
    "2*a", "-1", "007", "n7", "n8", "n9", "größe", "\x00", "\ud800", "\u2028", "a//b", "/*", "(*", "`define", "$f",
    "a;b", "a[0]", "a", "not_a", "a_1", "&lt;", "\\N", "1'b0", "\x1a", "y" * 300,
]  # fmt: skip


def hostile_circuit(seed, kinds=EVERY, pool=HOSTILE):
    """A random circuit whose names are hostile, repeated or absent."""
    rng, circuit = random.Random(seed), random_circuit(seed, inputs=4, kinds=kinds, outputs=6)
    pool = rng.choices(pool, k=10)
    names = rng.choices(pool, k=4) + rng.choices([*pool, "", "", "", ""], k=circuit.num_gates)
    outputs = [rng.choice([names[literal >> 1] or "y", rng.choice(pool)]) for literal in circuit.outputs]
    return dataclasses.replace(circuit, name=rng.choice(pool), names=tuple(names), output_names=tuple(outputs))


def awkward_circuit():
    """Outputs that are inputs, constants or repeats, and gates of no or one fan-in."""
    builder = CircuitBuilder("awkward")
    a, b, _ = builder.input("a"), builder.input("b"), builder.input("unused")
    y = builder.nand(a, b, a, name="y")
    for name, wire in [("y", y), ("a", a), ("y", y), ("same", y), ("not_y", ~y), ("not_b", ~b), ("copy", b)]:
        builder.output(name, wire)
    gates = [builder.and_, builder.nand, builder.or_, builder.nor, builder.xor, builder.xnor]
    builder.outputs("empty", [gate() for gate in gates] + [builder.cover([a], []), builder.cover([a, b], ["1-", "--"])])
    builder.outputs("single", [gate(~a) for gate in gates])
    builder.outputs("constant", [builder.constant(True), ~builder.constant(True)])
    return builder.build()


def expected(circuit):
    return [list(map(int, by_definition(circuit, row))) for row in all_inputs(circuit.num_inputs)]


def round_trip(circuit, extension):
    return parse(write(circuit, extension), "no extension")


@pytest.mark.parametrize("extension", NETLISTS)
@given(seed=st.integers(0, 10**6))
def test_round_trip_keeps_function_and_names(extension, seed):
    circuit = random_circuit(seed)
    back = round_trip(circuit, extension)
    assert table(back) == expected(circuit)
    assert (back.input_names, back.output_names) == (circuit.input_names, circuit.output_names)


@pytest.mark.parametrize("extension", [".bench", ".blif", ".v"])
def test_gates_keep_their_names(extension):
    for seed in range(20):
        circuit = random_circuit(seed, kinds=SIMPLE)
        assert set(circuit.names) <= set(round_trip(circuit, extension).names)


@pytest.mark.parametrize("extension", NETLISTS)
@given(seed=st.integers(0, 10**6), pool=st.just(HOSTILE) | st.lists(st.text(min_size=1, max_size=4), min_size=1))
def test_hostile_names_do_not_collide(extension, seed, pool):
    circuit = hostile_circuit(seed, pool=pool)
    back = round_trip(circuit, extension)
    assert table(back) == expected(circuit)
    assert len(set(back.input_names)) == circuit.num_inputs


@pytest.mark.parametrize("extension", NETLISTS)
def test_awkward_outputs(extension):
    circuit = awkward_circuit()
    back = round_trip(circuit, extension)
    assert table(back) == expected(circuit)
    assert back.output_names[:3] == ("y", "a_1" if extension == ".v" else "a", "y" if ".b" in extension else "y_1")
    assert back.output_names[3:] == circuit.output_names[3:]


@pytest.mark.parametrize("extension", NETLISTS)
def test_circuit_without_inputs(extension):
    builder = CircuitBuilder()
    builder.outputs("y", [builder.constant(True), builder.constant(False)])
    assert table(round_trip(builder.build(), extension)) == [[1, 0]]


def test_a_name_that_needs_no_change_keeps_it():
    builder = CircuitBuilder()
    builder.output("y", builder.input("a b") & builder.input("a_b"))
    assert round_trip(builder.build(), ".bench").input_names == ("a_b_1", "a_b")


@pytest.mark.parametrize("extension", [".bench", ".v"])
def test_simple_thresholds_are_written_as_simple_gates(extension):
    builder = CircuitBuilder()
    x = builder.inputs("x", 3)
    cases = {"AND": ([2, 3, 2], 6), "OR": ([5, 3, 4], 3), "NAND": ([-1] * 3, -2), "NOR": ([-2, -1, -1], 0)}
    for name, (weights, at_least) in (cases | {"TRUE": ([1, 1, 1], 0), "FALSE": ([1, 1, 1], 4)}).items():
        builder.output(name, builder.threshold(x, at_least, weights=weights))
    back = round_trip(builder.build(), extension)
    assert [Op(op).name for op in back.ops[3:]] == list(back.output_names)
    assert table(back) == expected(builder.build())


def test_bench_keeps_true_thresholds():
    builder = CircuitBuilder()
    a, b, c = (builder.input(name) for name in ("a", "b", "2*c"))
    builder.output("y", builder.threshold([a, ~b, c], 3, weights=[2, 2, 1]))
    assert b"y = THRESHOLD(2*a, -2*b, 1*2*c) >= 1\n" in write(builder.build(), ".bench")


def test_binary_aiger_with_long_differences():
    builder = CircuitBuilder()
    x = builder.inputs("x", 20_000)
    builder.outputs("y", [x[0] & ~x[-1], x[1] & x[100]])
    inputs = np.random.default_rng(0).random((32, 20_000)) < 0.5
    wanted = np.stack([inputs[:, 0] & ~inputs[:, -1], inputs[:, 1] & inputs[:, 100]], axis=1)
    assert np.array_equal(evaluate(round_trip(builder.build(), ".AIG"), inputs), wanted)


def test_refusals():
    builder = CircuitBuilder()
    builder.output("y", builder.threshold(builder.inputs("x", 101), 51))
    with pytest.raises(InputError, match=r"'\.edif'; use one of \.bench"):
        write(builder.build(), ".edif")
    with pytest.raises(InputError, match="--limit gates"), size_limits(gates=300):
        write(builder.build(), ".blif")


def reference(circuit):
    """A PLA of the circuit's truth table, which owes nothing to the writers."""
    rows = zip(all_inputs(circuit.num_inputs).astype(int), expected(circuit), strict=True)
    cubes = [f"{''.join(map(str, inputs))} {''.join(map(str, outputs))}\n" for inputs, outputs in rows]
    return f".i {circuit.num_inputs}\n.o {len(circuit.outputs)}\n{''.join(cubes)}.e\n"


@needs("berkeley-abc")
@pytest.mark.parametrize("extension", [".bench", ".blif", ".aig", ".v"])
def test_abc_finds_them_equivalent(extension, tmp_path):
    kinds = WITHOUT_THRESHOLDS if extension == ".bench" else EVERY
    circuits = [awkward_circuit(), *(random_circuit(seed, kinds=kinds) for seed in range(20))]
    if extension != ".v":  # ABC misreads some escaped names, which Icarus checks below
        circuits += [hostile_circuit(seed, kinds) for seed in range(30)]
    for number, circuit in enumerate(circuits):
        (tmp_path / f"c{number}{extension}").write_bytes(write(circuit, extension))
        (tmp_path / f"c{number}.pla").write_text(reference(circuit))
    script = "; ".join(f"cec -n c{number}.pla c{number}{extension}" for number in range(len(circuits)))
    report = run("berkeley-abc", "-c", script, folder=tmp_path)
    assert report.count("Networks are equivalent") == len(circuits), report


def wide_circuit():
    builder, rng = CircuitBuilder(), random.Random(0)
    x = builder.inputs("x", 13)
    many = [~wire if k % 13 == 4 else wire for k, wire in enumerate(x * 12)]
    builder.outputs("y", [gate(*many) for gate in (builder.and_, builder.nand, builder.or_, builder.nor)])
    cubes = ["".join(rng.choices("01-", k=13)) for _ in range(14)]
    builder.outputs("z", [builder.cover(x, cubes), builder.cover(many[1:14], cubes, value=False)])
    return builder.build()


def test_wide_gates_are_split_in_blif():
    back = round_trip(wide_circuit(), ".blif")
    assert np.diff(back.offsets).max() == 12
    assert table(back) == table(wide_circuit())


@needs("yosys")
def test_yosys_reads_the_blif(tmp_path):
    circuits = [wide_circuit(), *map(random_circuit, range(10))]
    for number, circuit in enumerate(circuits):
        (tmp_path / f"{number}.blif").write_bytes(write(circuit, ".blif"))
    steps = "design -reset; read_blif {0}.blif; write_blif back{0}.blif"
    run("yosys", "-q", "-p", "; ".join(map(steps.format, range(len(circuits)))), folder=tmp_path)
    for number, circuit in enumerate(circuits):
        back = parse((tmp_path / f"back{number}.blif").read_bytes())
        assert table(pair_ports(circuit, back, ("ours", "Yosys's")).aligned(back)) == table(circuit)


@needs("iverilog")
def test_icarus_simulates_them(tmp_path):
    circuits = [awkward_circuit(), *map(random_circuit, range(10)), *map(hostile_circuit, range(40))]
    circuits = [dataclasses.replace(circuit, name=f"m{number}") for number, circuit in enumerate(circuits)]
    design = "".join(write(circuit, ".v").decode() for circuit in circuits)
    tops = [(circuit.name, [1] * circuit.num_inputs, [1] * len(circuit.outputs)) for circuit in circuits]
    assert simulate(tmp_path, design, tops) == list(map(expected, circuits))


@needs("dot")
def test_graphviz_shows_every_name_as_text(tmp_path):
    builder = CircuitBuilder('"} \\')
    names = [name for name in HOSTILE if name.isprintable() and len(name) < 100]
    wires = [builder.input(name) for name in dict.fromkeys(names + HOSTILE)]
    builder.output("y", ~builder.threshold(wires[:3], 3, weights=[2, 2, 1]))
    builder.output("z", builder.cover(wires[:4], [f"{row:04b}" for row in range(10)]))
    (tmp_path / "c.dot").write_bytes(write(builder.build(), ".dot"))
    graph = json.loads(run("dot", "-Tjson", "c.dot", folder=tmp_path))
    shown = [[step["text"] for step in node["_ldraw_"] if "text" in step] for node in graph["objects"]]
    assert shown[: len(names)] == [[name] for name in names]
    assert len(shown) == len(wires) + 4
    assert [edge.get("arrowhead") for edge in graph["edges"]].count("odot") == 1


def test_dot_text():
    builder = CircuitBuilder("tiny")
    a, b = builder.input('a"'), builder.input("</b>")
    builder.output("y", builder.and_(a, ~b, name="g"))
    text = write(builder.build(), ".dot").decode()
    for piece in ['label="a\\""', 'label="&lt;/b&gt;"', 'label="g\\nAND"', "v1 -> v2 [arrowhead=odot];", "v2 -> o0;"]:
        assert piece in text
