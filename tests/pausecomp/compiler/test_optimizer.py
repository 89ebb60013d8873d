import warnings
from dataclasses import replace

import numpy as np
import pytest

import pausecomp
from circuits import CircuitBuilder, evaluate
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import InputError, LimitError, Notice
from pausecomp.basics.options import Options
from pausecomp.compiler import optimizer, planner_for
from pausecomp.compiler.search import search
from tests.support import cli
from tests.support.abc import needs_abc, stand_in, without_abc
from tests.support.circuits import all_inputs, random_circuit
from tests.support.clocked import by_cycles, random_design, random_runs
from tests.support.paths import DATA, shared

pytestmark = [needs_abc, pytest.mark.filterwarnings("ignore:.*found nothing better")]

TARGETS = [("wires", None), ("wires", 3), ("gates", 2), ("gates", 5), ("chain", 4), ("wide", None), ("wide", 8)]


def cost(model, goal):
    facts = model.info()
    size = facts["pause_tokens"] + facts["generated_tokens"] or facts["parameters"] * (facts["layout"] == "wide")
    return (facts["layers"], size) if goal == "depth" else (size,)


def quickly(source, goal="size", **options):
    return pausecomp.compile(source, optimize=goal, effort=0, **options)


def assert_as_written(model, source, **options):
    plain = pausecomp.compile(source, **options)
    assert model.info() == plain.info() and model.tokens() == plain.tokens()


@pytest.mark.parametrize("seed", range(2 * len(TARGETS)))
def test_the_function_and_the_ports_stay_and_nothing_gets_worse(seed):
    (layout, lut), goal = TARGETS[seed // 2], ("depth", "size")[seed % 2]
    circuit, rows = random_circuit(seed, inputs=7, gates=40, outputs=12), all_inputs(7)
    options = {"layout": layout, "lut": lut, "precision": "constant" if seed % 3 == 1 else "auto"}
    model = quickly(circuit, goal, **options)
    assert np.array_equal(model.run(rows), evaluate(circuit, rows))
    assert (model.input_names, model.output_names) == (circuit.input_names, circuit.output_names)
    assert cost(model, goal) <= cost(pausecomp.compile(circuit, **options), goal)


@pytest.mark.parametrize(
    ("source", "goal", "options", "most"),
    [
        ("ripple-adder:16", "depth", {"layout": "gates", "lut": 6}, 4),
        ("ripple-adder:16", "depth", {}, 16),
        ("adder:16", "size", {"layout": "chain"}, 100),
        ("popcount:32", "size", {"layout": "gates"}, 100),
        ("majority:64", "size", {"layout": "chain", "lut": 2}, 350),
    ],
)
def test_a_saved_model_is_smaller_and_is_proved_without_abc(source, goal, options, most, tmp_path, monkeypatch):
    quickly(source, goal, **options).save(path := tmp_path / "model.safetensors")
    without_abc(monkeypatch, tmp_path)
    model = pausecomp.load(path)
    assert cost(model, goal)[0] <= most < cost(pausecomp.compile(source, **options), goal)[0]
    assert (model.info()["optimize"], model.info()["abc"][:4]) == (goal, "1.01")
    assert pausecomp.prove(source, path)
    right = pausecomp.read(source)
    assert pausecomp.prove(replace(right, outputs=right.outputs ^ 1), path).verdict == "different"


def test_the_same_options_give_the_same_file_whatever_the_folder_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        assert cli.pausecomp(f"compile adder:2 --layout chain --optimize size -o {name}.safetensors").status == 0
        (tmp_path / "abc.rc").write_text("alias mfs2 quit\n")
    assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()


def test_thresholds_are_kept_unless_splitting_is_cheaper():
    with pytest.warns(Notice, match="nothing better"):
        assert_as_written(quickly("majority:9", "depth"), "majority:9")
    builder = CircuitBuilder()
    wire, *others = builder.inputs("x", 21)
    for other in others[:10]:
        wire = wire & other
    builder.output("y", builder.threshold([wire, *others[10:]], 6))
    model = quickly(builder.build(), "depth")
    assert (model.info()["layers"], model.info()["optimize"], model.info()["abc"]) == (4, "depth", None)
    assert pausecomp.prove(builder.build(), model)


@pytest.mark.parametrize("seed", range(4))
def test_a_clocked_design_keeps_its_latches(seed):
    design = random_design(seed, inputs=2, latches=5)
    model, runs = quickly(design, layout="recurrent", lut=2), random_runs(design, 8, 12)
    assert model.run(runs).tolist() == by_cycles(design, runs) and pausecomp.prove(design, model)


def test_only_ports_keep_their_names():
    model = quickly(DATA / "adder4.bench", "depth")
    assert model.info()["abc"] and model.locate("cout")
    with pytest.raises(InputError, match="--optimize keeps only the names of ports"):
        model.locate("carry1")
    assert pausecomp.explain(DATA / "adder4.bench", "101101101", model=model)


def test_no_name_reaches_abc():
    builder = CircuitBuilder("x; quit")
    a, b, c = (builder.input(name) for name in ("a b", "\n.end", "é; quit"))
    builder.output("a b", (a & b) | (a & ~b & c) | (a & ~c))
    model = quickly(builder.build(), layout="gates", lut=2)
    assert (model.info()["pause_tokens"], model.input_names, model.output_names) == (
        0,
        ("a b", "\n.end", "é; quit"),
        ("a b",),
    )


# Every output is cleared; or just the first is wrong, where all 16 inputs are 1.
ZEROS = """
ports = lambda letter, count: [f"{letter}{k}" for k in range(count)]
for path in write:
    lines = [".model m", ".inputs " + " ".join(ports("i", 16)), ".outputs " + " ".join(ports("o", 9))]
    path.write_text("\\n".join([*lines, *(f".names {port}" for port in ports("o", 9)), ".end\\n"]))
"""
RARELY = """
import re
real()
for path in filter(pathlib.Path.exists, write):
    head, body = path.read_text().split(".names", 1)
    inputs = head.replace("\\\\", " ").split(".inputs")[1].split(".outputs")[0].split()
    first = head.split(".outputs")[1].split()[0]
    body = re.sub(rf"\\b{first}\\b", "right", body).replace(".end", "")
    body += "".join(f".names {' '.join(inputs[4 * k : 4 * k + 4])} t{k}\\n1111 1\\n" for k in range(4))
    path.write_text(f"{head}.names{body}.names t0 t1 t2 t3 t\\n1111 1\\n.names right t {first}\\n10 1\\n01 1\\n.end\\n")
"""


@pytest.mark.parametrize(
    ("body", "layout", "note"),
    [
        (ZEROS, "gates", "differs from the source, so it was not used"),
        (ZEROS, "wires", "differs from the source, so it was not used"),
        (RARELY, "chain", "differs from the source, so it was not used"),
        ("for path in write: path.write_bytes(bytes(range(256)))", "gates", "ABC gave no circuit"),
        (
            "for path in write: path.write_text('.model m\\n.inputs a\\n.outputs a\\n.end')",
            "wide",
            "ABC gave no circuit",
        ),
        ("os.abort()", "gates", "ABC gave no circuit"),
    ],
    ids=["zeros", "zeros in wires", "rarely wrong", "no text", "other ports", "crash"],
)
def test_a_wrong_abc_is_caught(body, layout, note, tmp_path, monkeypatch):
    stand_in(monkeypatch, tmp_path, body)
    with pytest.warns(Notice, match=note):
        model = quickly("adder:8", layout=layout)
    assert model.info()["abc"] is None and pausecomp.prove("adder:8", model)


def test_a_result_that_is_not_proved_is_not_used(monkeypatch):
    monkeypatch.setattr(optimizer, "QUICK_PROOF_WORK", 1)
    monkeypatch.setattr(optimizer, "PROOF_WORK_A_GATE", 0)
    with pytest.warns(Notice, match="could not be proved equal to the source, so it was not used") as notes:
        assert_as_written(quickly("adder:16", layout="gates"), "adder:16", layout="gates")
    assert "proved nothing better than the source" in str(notes[-1].message)


def test_abc_runs_under_the_limits_and_a_search_goes_on_without_it(tmp_path, monkeypatch):
    stand_in(monkeypatch, tmp_path, "bytearray(1 << 31)")
    with pausecomp.size_limits(yosys_bytes=1 << 30):
        with pytest.raises(LimitError, match=r"ABC needs more than .* --limit yosys_bytes"):
            quickly("adder:4", layout="gates")
        options = Options(layout="gates", lut=3)
        assert "ABC needs more" in search(planner_for(pausecomp.read("adder:4"), options), [options]).remark


def test_without_abc(tmp_path, monkeypatch):
    without_abc(monkeypatch, tmp_path)
    status, _, err = cli.pausecomp("info adder:4 --optimize size")
    assert status == 2 and 'needs ABC; in a clone of pausecomp, run pip install ".[hdl]"' in err
    status, _, err = cli.pausecomp("info adder:4 --layout chain --lut 3 --budget layers=1")
    assert (status, err.count("ABC is missing")) == (0, 1)
    assert "ABC" not in cli.pausecomp("info adder:4 --layout chain --lut 3 --budget layers=1 --optimize none").err


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("or:2 --optimize size --keep-all", 2, "give only one of them"),
        ("or:2 --optimize speed", 2, "depth"),
        ("or:2 --optimize size --effort -1", 2, "--effort must be a whole number"),
        ("or:2 --effort 3", 0, "changes nothing without --optimize"),
        ("dyck --optimize size", 0, "applies only to circuits"),
    ],
)
def test_options_that_do_not_fit(options, status, message):
    result = cli.pausecomp(f"info {options}")
    assert result.status == status and message in result.err


def test_a_search_tries_each_goal_and_its_options_build_the_same_model():
    source, given = pausecomp.read("ripple-adder:8"), Options(lut=4, precision="constant", radix=2, layout="gates")
    found = search(planner_for(source, given), [given]).candidates
    best = min(found, key=lambda one: one.costs["layers"])
    assert (best.options.optimize, best.options.effort, found[0].options.optimize, found[0].abc) == (
        "depth",
        0,
        None,
        None,
    )
    facts = pausecomp.compile(source, **best.options.keywords).info()
    assert ({cost: facts[cost] for cost in COSTS}, facts["abc"]) == (best.costs, best.abc)


def test_a_budget_is_met_wherever_optimize_meets_it():
    options = {"layout": "chain", "lut": 4, "radix": 2, "precision": "constant"}
    (least,) = cost(pausecomp.compile("popcount:9", optimize="size", **options), "size")
    assert (least,) < cost(quickly("popcount:9", **options), "size")
    with pytest.warns(Notice, match="within the budget, .* --optimize size \\("):
        assert cost(pausecomp.compile("popcount:9", budget={"steps": least}, **options), "size") == (least,)


@pytest.mark.parametrize("path", shared("corpus/epfl/router.aig", "corpus/mcnc/inc.pla"))
def test_benchmarks_keep_their_outputs(path):
    with warnings.catch_warnings(action="error"):
        model = quickly(path, "depth", layout="gates", lut=6)
    assert pausecomp.check(model, vectors=f"{path}.vectors") and pausecomp.prove(path, model)
