"""Each layout is exact or refused, and as small as docs/construction.md says."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.errors import InexactError, InputError, Notice
from pausecomp.basics.options import ACCUMULATIONS, FLOATS, LAYOUTS, LOWERINGS, ROUNDINGS, Options
from pausecomp.lowering.circuit import Planner
from tests.support.circuits import all_inputs, bits, by_definition, random_circuit
from tests.support.paths import ROOT, shared, vectors

layouts = pytest.mark.parametrize("layout", LAYOUTS)
fixed = st.builds("fixed:{}.{}".format, st.integers(1, 7), st.integers(0, 5))
options = st.fixed_dictionaries(
    {
        "precision": st.sampled_from(["auto", "log", "constant", *FLOATS]) | fixed,
        "lut": st.sampled_from([None, None, 2, 3, 5]),
        "radix": st.sampled_from([None, 3, 8, 1000]),
        "lowering": st.sampled_from([None, *LOWERINGS]),
        "rounding": st.sampled_from(ROUNDINGS),
        "accumulate": st.sampled_from(ACCUMULATIONS),
        "keep_all": st.booleans(),
    }
)


def assert_exact(circuit, model, engine="dense"):
    inputs = all_inputs(circuit.num_inputs)
    assert model.run(inputs, engine).tolist() == [by_definition(circuit, row) for row in inputs]


def sizes(source, **chosen):
    return Planner(pausecomp.read(source)).plan(Options(**chosen)).sizes


@layouts
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 4), options)
def test_every_combination_is_exact_or_refused_and_as_large_as_planned(layout, seed, inputs, chosen):
    circuit = random_circuit(seed, inputs=inputs, gates=6, fanin=6, outputs=4)
    try:
        blueprint = Planner(circuit).plan(Options(layout=layout, **chosen))
    except InexactError as error:
        assert chosen["precision"] not in ("auto", "log")
        assert "--precision auto" in str(error)
        return
    model = blueprint.build()
    assert blueprint.sizes == model.info()
    assert_exact(circuit, model)


@layouts
def test_outputs_of_every_kind_and_circuits_without_inputs_or_outputs(layout):
    every, constant, silent = CircuitBuilder(), CircuitBuilder(), CircuitBuilder()
    a, b, _ = every.inputs("x", 3)
    both, true = a & b, every.constant(True)
    every.outputs("y", [a, ~a, ~b, both, ~both, both, true, ~true, a & true])
    constant.outputs("y", [one := constant.constant(True), ~one, constant.nor(~one, ~one)])
    silent.input("x")
    for circuit in (builder.build() for builder in (every, constant, silent)):
        for engine in ("sparse", "dense"):
            assert_exact(circuit, pausecomp.compile(circuit, layout=layout), engine)


@pytest.mark.parametrize("layout", ["gates", "chain", "wide"])
@pytest.mark.parametrize("lut", [2, 8])
def test_tables_of_any_size_need_only_two_bits(layout, lut):
    circuit = random_circuit(3, inputs=1 if layout == "wide" else 8, gates=20, fanin=8)
    assert_exact(circuit, pausecomp.compile(circuit, layout=layout, lut=lut, precision="fixed:1.0"), "sparse")


@layouts
def test_counts_of_many_inputs(layout):
    ones = np.arange(41) < np.arange(42)[:, None]
    for family, expected in (("majority:41", np.arange(42) > 20), ("parity:41", np.arange(42) % 2 == 1)):
        for precision in ("auto", "constant"):
            model = pausecomp.compile(family, layout=layout, precision=precision)
            assert (model.run(ones)[:, 0] == expected).all()
            assert model.info()["bits"] == 4 or (precision == "auto" and layout in ("wires", "wide"))


def test_the_sizes_of_each_layout():
    wires, gates, chain, wide = (sizes("multiplier:6", layout=layout, lut=4) for layout in LAYOUTS)
    tables, depth, digits = gates["pause_tokens"], gates["circuit_depth"], (gates["tokens"] - 1).bit_length()
    assert (gates["layers"], gates["heads"], gates["width"]) == (depth, 4, 5 * digits + 16 + 8 + 4)
    assert (chain["layers"], chain["pause_tokens"], chain["tokens"]) == (1, 0, 12 + chain["generated_tokens"])
    assert chain["generated_tokens"] < tables  # it is mapped for the fewest tables, at any depth
    assert (wide["layers"], wide["tokens"], wide["generated_tokens"]) == (depth + 1, 12, 0)
    assert depth < wires["layers"] <= 4 * depth and wires["pause_tokens"] > tables


def test_a_chain_ends_with_its_answer():
    model = pausecomp.compile("ripple-adder:3", layout="chain")
    written = model.trace(all_inputs(6), layers=0, channels="value", engine="dense").values[:, 0, :, 0]
    assert (written[:, -len(model.output_names) :] == pausecomp.evaluate("ripple-adder:3", all_inputs(6))).all()


@pytest.mark.parametrize("layout", ["wires", "gates", "chain"])
def test_a_radix_trades_width_for_bits(layout):
    by_radix = [sizes("multiplier:8", layout=layout, radix=radix) for radix in (2, 32, 10**9)]
    assert by_radix[0]["width"] > by_radix[1]["width"] > by_radix[2]["width"]
    assert by_radix[0]["bits"] < by_radix[1]["bits"] < by_radix[2]["bits"]
    assert sizes("and:9", layout=layout, radix=10**9)["width"] == by_radix[2]["width"]
    with pytest.raises(InexactError, match=r"fixed:2\.1 is not exact: .* base 32.* a smaller --radix"):
        sizes("multiplier:8", layout=layout, radix=32, precision="constant")


@layouts
@pytest.mark.parametrize("precision", ["fixed:0.3", "fixed:1.5"])
def test_a_hopeless_format_is_built_only_on_request(layout, precision):
    with pytest.raises(InexactError, match="--allow-inexact"):
        pausecomp.compile("majority:9", layout=layout, precision=precision)
    with pytest.warns(Notice, match="wrong answers"):
        model = pausecomp.compile("majority:9", layout=layout, precision=precision, allow_inexact=True)
    assert not model.info()["exact"]
    with contextlib.suppress(InexactError):
        model.run("0" * 9)


def test_options_out_of_range_or_without_effect():
    for chosen, message in (
        ({"lut": 9}, "from 2 to 8"),
        ({"radix": 1}, "2 or more"),
        ({"layout": "tall"}, "wires, gates"),
    ):
        with pytest.raises(InputError, match=message):
            pausecomp.compile("or:2", **chosen)
    for source, chosen in (("or:2", {"layout": "wide", "radix": 8}), ("or:2", {"layout": "chain", "lowering": "fit"})):
        with pytest.warns(Notice, match="changes nothing"):
            pausecomp.compile(source, **chosen)
    with pytest.warns(Notice, match="--layout applies only to circuits"):
        pausecomp.compile("dyck", layout="chain")


def test_a_planner_that_is_used_again_plans_as_a_new_one_does():
    circuit = pausecomp.read("majority:21")
    planner = Planner(circuit)
    for precision in ("fixed:2.1", "fixed:4.3", "float32", "fixed:3.2", "fixed:2.1"):
        for layout in ("wires", "wide"):
            chosen = Options(layout=layout, precision=precision, lowering="fit")
            assert planner.plan(chosen).sizes == Planner(circuit).plan(chosen).sizes


def test_a_small_circuit_is_compiled_and_run_without_numba():
    script = f"""if True:
        import sys, pausecomp
        for layout in {LAYOUTS}:
            pausecomp.compile("data/adder4.bench", layout=layout).run("0" * 9)
        print("numba" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "False"


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("path", shared("corpus/*/*.vectors"))
def test_corpus_in_four_bits(path):
    circuit = pausecomp.read(path.with_suffix(""))
    if circuit.num_wires > 10_000:
        pytest.skip("bench/corpus.py runs the largest files")
    inputs, outputs = zip(*vectors(path.with_suffix("")), strict=True)
    for layout in LAYOUTS if circuit.num_wires < 500 else ["wires"]:
        model = pausecomp.compile(circuit, layout=layout)
        assert model.info()["bits"] == 4
        assert (model.run(inputs) == bits(outputs)).all()


@pytest.mark.parametrize("path", shared("corpus/iscas85/c6288.bench"))
def test_a_multiplier_in_few_tokens(path):
    planner = Planner(pausecomp.read(path))
    gates, chain = (planner.plan(Options(layout=layout)).sizes for layout in ("gates", "chain"))
    assert gates["pause_tokens"] <= 560 and gates["layers"] <= 26
    assert chain["generated_tokens"] <= 600
