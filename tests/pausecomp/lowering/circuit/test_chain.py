import numpy as np
import pytest

import pausecomp
from circuits import CircuitBuilder, evaluate
from circuits.rewrite import to_tables
from tests.support.circuits import all_inputs, random_circuit


def steps(source, **options):
    return pausecomp.compile(source, layout="chain", **options).info()["generated_tokens"]


def test_an_output_that_nothing_else_reads_is_not_copied():
    adder = pausecomp.read("ripple-adder:64")
    assert steps(adder, lut=3) == len(to_tables(adder, 3, any_depth=True).leaves) <= 2 * 64


@pytest.mark.parametrize(("order", "copies"), [("pqr", 0), ("qpr", 1), ("prq", 2), ("pqrp", 1), ("pqra", 1)])
def test_a_table_waits_for_its_turn_if_only_later_outputs_read_it(order, copies):
    """r reads q, which reads p. If q has to come early, so has p."""
    builder = CircuitBuilder()
    a, b, c, d = builder.inputs("x", 4)
    wires = {"a": a, "p": a ^ b}
    wires["q"] = wires["p"] ^ c
    wires["r"] = wires["q"] ^ d
    builder.outputs("y", [wires[name] for name in order])
    model = pausecomp.compile(builder.build(), layout="chain", lut=2)
    assert model.info()["generated_tokens"] == 3 + copies
    assert model.info()["circuit_depth"] == 3


@pytest.mark.parametrize("seed", range(12))
def test_the_text_ends_with_the_outputs(seed):
    circuit, rows = random_circuit(seed, gates=10, outputs=9), all_inputs(5)
    model = pausecomp.compile(circuit, layout="chain", lut=2 + seed % 3, keep_all=seed % 4 == 0)
    text = model.trace(rows).values[:, 0, -9:, model.transformer.channels.index("value")]
    assert np.array_equal(np.asarray(text) > 0.5, evaluate(circuit, rows))


def test_depth_is_given_up_for_fewer_steps():
    adder = pausecomp.read("adder:32")
    assert steps(adder, lut=6) < 0.9 * len(to_tables(adder, 6).leaves)
    for seed in range(30):
        circuit, size = random_circuit(seed, gates=30), 2 + seed % 5
        assert len(to_tables(circuit, size, any_depth=True).leaves) <= len(to_tables(circuit, size).leaves)
