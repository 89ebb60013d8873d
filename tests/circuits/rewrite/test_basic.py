import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuits import CircuitBuilder, Op, evaluate, evaluate_signals
from circuits.rewrite import expand, to_aig
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.support.circuits import all_inputs, random_circuit

INPUTS = all_inputs(8)
sources = st.integers(0, 10**6).map(
    lambda seed: random_circuit(seed, inputs=8, fanin=(4, 16)[seed % 2], weight=(1, 3, 40)[seed % 3])
)


def signals(circuit):
    columns = evaluate_signals(circuit, INPUTS).T
    return {name: column.tobytes() for name, column in zip(circuit.names, columns, strict=True) if name}


def assert_same_ports(circuit, source):
    assert (circuit.input_names, circuit.output_names) == (source.input_names, source.output_names)
    assert (evaluate(circuit, INPUTS) == evaluate(source, INPUTS)).all()


@pytest.mark.parametrize("ops", [{Op.THRESHOLD}, {Op.COVER}, {Op.THRESHOLD, Op.COVER, Op.XOR, Op.XNOR}])
@given(source=sources)
def test_expand_removes_what_is_asked_and_keeps_every_signal(ops, source):
    circuit = expand(source, ops)
    assert_same_ports(circuit, source)
    assert signals(circuit) == signals(source)
    for op, width in zip(circuit.ops, np.diff(circuit.offsets), strict=True):
        assert op not in ops or (op in (Op.XOR, Op.XNOR) and width == 2)
    for op in {Op.THRESHOLD, Op.COVER} - ops:
        assert (circuit.ops == op).sum() == (source.ops == op).sum()


def test_a_threshold_that_is_an_and_or_an_or_is_one_gate():
    builder = CircuitBuilder()
    x = builder.inputs("x", 9)
    builder.outputs("y", [builder.threshold(x, 18, weights=[2] * 9), builder.threshold(x, 1)])
    circuit = expand(builder.build(), {Op.THRESHOLD})
    assert circuit.ops[9:].tolist() == [Op.AND, Op.OR]
    assert not (circuit.fanins & 1).any()


@given(sources)
def test_an_aig_has_only_two_input_ands(source):
    circuit = to_aig(source)
    assert_same_ports(circuit, source)
    assert signals(circuit).items() <= signals(source).items()
    shapes = list(zip(circuit.ops[8:].tolist(), np.diff(circuit.offsets)[8:].tolist(), strict=True))
    assert set(shapes[:1]) <= {(Op.FALSE, 0), (Op.AND, 2)}
    assert set(shapes[1:]) <= {(Op.AND, 2)}


@pytest.mark.parametrize("rewrite", [to_aig, lambda circuit: expand(circuit, {Op.THRESHOLD})])
def test_the_limit_holds(rewrite):
    builder = CircuitBuilder()
    builder.output("y", builder.threshold(builder.inputs("x", 99), 50))
    circuit = builder.build()
    with pytest.raises(InputError, match="--limit gates=N"), size_limits(gates=200):
        rewrite(circuit)


def test_a_threshold_of_two_inputs_need_not_be_an_or():
    builder = CircuitBuilder()
    builder.output("y", builder.threshold(builder.inputs("x", 2), 2, weights=[2, 1]))
    assert evaluate(to_aig(builder.build()), all_inputs(2)).ravel().tolist() == [False, False, True, True]
