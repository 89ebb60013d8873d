import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice
from pausecomp.basics.options import ACCUMULATIONS, FLOATS, LOWERINGS, ROUNDINGS
from tests.support.circuits import SIMPLE, all_inputs, by_definition, random_circuit

seeds = st.integers(0, 10**6)
modes = st.fixed_dictionaries({"rounding": st.sampled_from(ROUNDINGS), "accumulate": st.sampled_from(ACCUMULATIONS)})


def assert_exact(circuit, model, engine="sparse"):
    inputs = all_inputs(circuit.num_inputs)
    assert model.run(inputs, engine).tolist() == [by_definition(circuit, row) for row in inputs]


def every_count(n):
    """Row k has k ones."""
    return np.arange(n) < np.arange(n + 1)[:, None]


@settings(max_examples=60)
@given(seeds, st.sampled_from(["auto", "constant", "log"]), modes, st.booleans(), st.sampled_from([3, 40]))
def test_random_circuits(seed, precision, mode, keep_all, weight):
    circuit = random_circuit(seed, fanin=6, weight=weight)
    model = pausecomp.compile(circuit, precision=precision, keep_all=keep_all, **mode)
    assert model.info()["bits"] == 4 or precision != "constant"
    assert_exact(circuit, model)


@settings(max_examples=100)
@given(seeds, st.integers(0, 7), st.integers(0, 7), st.sampled_from(LOWERINGS), modes)
def test_any_format_is_exact_or_refused(seed, integer_bits, fraction_bits, lowering, mode):
    circuit, precision = random_circuit(seed, inputs=6, gates=8, fanin=8), f"fixed:{integer_bits}.{fraction_bits or 1}"
    try:
        model = pausecomp.compile(circuit, precision=precision, lowering=lowering, **mode)
    except InexactError as error:
        assert precision in str(error)
        assert lowering != "fit" or integer_bits < 3
    else:
        assert_exact(circuit, model)


@settings(max_examples=20)
@given(seeds, st.sampled_from(FLOATS), st.sampled_from(["sparse", "dense"]))
def test_floats(seed, precision, engine):
    circuit = random_circuit(seed, inputs=4, gates=8, weight=30)
    assert_exact(circuit, pausecomp.compile(circuit, precision=precision, lowering="fit"), engine)


@pytest.mark.parametrize("precision", FLOATS[:3])
def test_float_noise_does_not_grow_with_depth(precision):
    builder = CircuitBuilder()
    a, b, c = builder.inputs("x", 3)
    for _ in range(60):
        a, b, c = b, c, builder.threshold([a, ~b, c], 2) if precision != "bfloat16" else builder.nand(a, b, c)
    builder.outputs("y", [a, b, c])
    assert_exact(builder.build(), pausecomp.compile(builder.build(), precision=precision), "dense")


@pytest.mark.parametrize("precision", ["fixed:1.0", "fixed:2.1", *(f"fixed:{p}.{p}" for p in range(2, 9))])
def test_and_and_or_of_ten_thousand(precision):
    hot = np.zeros((5, 10_000), dtype=bool)
    hot[[1, 2, 3], [0, 4321, -1]] = hot[4] = True
    assert pausecomp.compile("or:10000", precision=precision).run(hot)[:, 0].tolist() == [0, 1, 1, 1, 1]
    assert pausecomp.compile("and:10000", precision=precision).run(~hot)[:, 0].tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("family", "n", "definition", "layers"),
    [("parity", 256, lambda ones: ones % 2 == 1, 4), ("majority", 1001, lambda ones: ones > 500, 2)],
)
def test_bits_trade_against_depth(family, n, definition, layers):
    inputs, expected = every_count(n), definition(np.arange(n + 1))
    shallow, small = (pausecomp.compile(f"{family}:{n}", precision=precision) for precision in ("log", "constant"))
    assert shallow.info()["layers"] <= layers < small.info()["layers"] <= 12 * math.log2(n)
    assert small.info()["bits"] == 4 < shallow.info()["bits"] <= 2 * math.log2(n) + 1
    assert (shallow.run(inputs)[:, 0] == expected).all()
    assert (small.run(inputs)[:, 0] == expected).all()


def test_a_wide_majority_in_float32():
    model = pausecomp.compile("majority:1001", precision="float32")
    assert model.run(every_count(1001)[500:502], "dense")[:, 0].tolist() == [False, True]


def test_addition_has_constant_depth_in_four_bits():
    small, large = (pausecomp.compile(f"adder:{n}").info() for n in (8, 64))
    assert (small["layers"], small["bits"]) == (large["layers"], 4)


@given(seeds)
def test_sizes_of_and_or_not_circuits(seed):
    circuit = random_circuit(seed, gates=30, kinds=SIMPLE, outputs=1)
    facts = pausecomp.compile(circuit).info()
    assert facts["precision"] == "fixed:2.1"
    assert facts["layers"] <= 2 * max(circuit.depth, 1)
    assert facts["pause_tokens"] <= circuit.num_wires + circuit.num_gates
    assert facts["width"] <= 2 * math.ceil(math.log2(len(circuit.ops))) + 12


def test_outputs_of_every_kind_cost_no_layer():
    builder = CircuitBuilder()
    a, b = builder.inputs("x", 2)
    both, true = a & b, builder.constant(True)
    builder.outputs("y", [a, ~a, ~b, both, ~both, both, true, ~true])
    model = pausecomp.compile(builder.build())
    assert model.info()["layers"] == 2
    assert_exact(builder.build(), model, "dense")


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_circuits_without_inputs_or_outputs(engine):
    constant, silent = CircuitBuilder(), CircuitBuilder()
    constant.output("y", constant.constant(True))
    silent.input("x")
    assert pausecomp.compile(constant.build()).run([""], engine).tolist() == [[True]]
    assert pausecomp.compile(silent.build()).run(["0", "1"], engine).shape == (2, 0)
    assert pausecomp.compile("or:2").run([], engine).shape == (0, 1)
    with pytest.raises(InputError, match="nothing to compile"):
        pausecomp.compile(CircuitBuilder().build())


def test_more_bits_can_be_worse_and_the_refusal_names_the_gate():
    circuit = pausecomp.parse("INPUT(a)\nINPUT(b)\nINPUT(c)\nINPUT(d)\nOUTPUT(wide)\nwide = OR(a, b, c, d)")
    with pytest.raises(InexactError, match=r"fixed:3\.1 is not exact: gate wide .* --lowering fit or --allow-inexact"):
        pausecomp.compile(circuit, precision="fixed:3.1")
    assert_exact(circuit, pausecomp.compile(circuit, precision="fixed:3.1", lowering="fit"))
    with pytest.warns(Notice, match="wrong answers"):
        broken = pausecomp.compile(circuit, precision="fixed:3.1", allow_inexact=True)
    assert not broken.info()["exact"]
    assert not broken.run("1111").any()


def test_a_float_format_that_is_too_noisy_is_built_only_on_request():
    with pytest.raises(InexactError, match="--allow-inexact"):
        pausecomp.compile("majority:601", precision="bfloat16")
    with pytest.warns(Notice):
        assert not pausecomp.compile("majority:601", precision="bfloat16", allow_inexact=True).info()["exact"]


def test_too_few_loops_show_as_pending_and_never_as_a_wrong_bit():
    model = pausecomp.compile("ripple-adder:3")
    model.transformer.repeats -= 1
    with pytest.raises(InexactError, match="still pending"):
        model.run("000000")


def test_the_position_table_has_a_limit():
    with pausecomp.size_limits(numbers=5000), pytest.raises(LimitError, match="position table"):
        pausecomp.compile("or:200")
