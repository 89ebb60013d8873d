import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pausecomp
from circuits import CircuitBuilder, evaluate, evaluate_signals
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.support.circuits import all_inputs, by_definition, random_circuit


@given(st.integers(0, 10**6), st.sampled_from([3, 2**40]))
def test_evaluation_follows_the_definitions(seed, weight):
    circuit, inputs = random_circuit(seed, inputs=4, fanin=6, weight=weight), all_inputs(4)
    assert evaluate(circuit, inputs).tolist() == [by_definition(circuit, row) for row in inputs]


def test_ports_keep_their_order_when_an_input_follows_a_gate():
    builder = CircuitBuilder()
    a = builder.input("a")
    not_a = builder.not_(a, name="not_a")
    builder.output("y", not_a & builder.input("b"))
    circuit = builder.build()
    assert (circuit.input_names, circuit.depth, circuit.num_gates) == (("a", "b"), 2, 2)
    assert evaluate_signals(circuit, [[0, 1], [1, 1]]).tolist() == [[0, 1, 1, 1], [1, 1, 0, 0]]


def test_a_batch_larger_than_one_pass():
    builder = CircuitBuilder()
    builder.output("y", builder.xor(*builder.inputs("x", 3)))
    inputs = np.random.default_rng(0).integers(0, 2, (70_001, 3))
    assert (evaluate(builder.build(), inputs)[:, 0] == inputs.sum(1) % 2).all()


def test_a_circuit_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        random_circuit(0).fanins[0] = 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, a: a and a, "no truth value"),
        (lambda b, a: b.input("a"), "defined twice"),
        (lambda b, a: a & CircuitBuilder().input("z"), "wire of this builder"),
        (lambda b, a: b.threshold([a], 1, weights=[0.5]), "integers"),
        (lambda b, a: b.threshold([a], 1, weights=[1, 2]), "2 weights"),
        (lambda b, a: b.threshold([a], 1, weights=[2**62]), "2\\^62"),
        (lambda b, a: b.cover([a, a, a], ["1x1"]), "one of 0, 1 and -"),
        (lambda b, a: b.inputs("x", 100), "limit of 10"),
        (lambda b, a: evaluate(b.build(), [[2]]), "0/1 array"),
    ],
)
def test_misuse_is_refused(misuse, message):
    with size_limits(gates=10):
        builder = CircuitBuilder()
    with pytest.raises(InputError, match=message):
        misuse(builder, builder.input("a"))


def _built():
    builder = CircuitBuilder()
    builder.output("y", builder.and_(*builder.inputs("x", 8)))
    return builder.build()


def _from_graph():
    with size_limits(gates=100):
        graph = pausecomp.to_networkx(_built())
    return pausecomp.from_networkx(graph)


def _from_pyeda():
    expr = pytest.importorskip("pyeda.boolalg.expr")
    return pausecomp.from_pyeda(expr.expr(" & ".join("abcdefgh")))


@pytest.mark.parametrize("make", [_built, _from_graph, _from_pyeda])
def test_size_limits_bind_every_way_to_make_a_circuit(make):
    with size_limits(gates=4), pytest.raises(InputError, match="limit of 4;"):
        make()
    assert make().num_inputs == 8
