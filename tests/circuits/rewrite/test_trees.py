import numpy as np
import pytest

from circuits import CircuitBuilder, Op, evaluate
from circuits.rewrite import expand, merge_trees
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import size_limits
from tests.support.circuits import EVERY, SIMPLE, all_inputs, random_circuit


@pytest.mark.parametrize("kinds", [EVERY, SIMPLE, ("xor", "xnor", "not_", "and_")])
def test_the_function_stays_and_nothing_gets_deeper(kinds):
    rows = all_inputs(5)
    for seed in range(100):
        circuit = random_circuit(seed, gates=16, kinds=kinds, fanin=3)
        plain = expand(circuit, [Op.COVER])
        small, shallow = (merge_trees(circuit, for_depth=for_depth) for for_depth in (False, True))
        assert np.array_equal(evaluate(small, rows), evaluate(circuit, rows)), seed
        assert np.array_equal(evaluate(shallow, rows), evaluate(circuit, rows)), seed
        assert shallow.depth <= small.depth <= plain.depth and small.num_wires <= plain.num_wires, seed


def prefixes(count, join):
    builder = CircuitBuilder()
    first, *others = builder.inputs("x", count)
    wires = [first]
    for wire in others:
        wires.append(join(builder, wires[-1], wire))
    return builder, wires[1:]


@pytest.mark.parametrize("join", [CircuitBuilder.and_, CircuitBuilder.xnor, lambda b, x, y: b.not_(b.nor(x, y))])
def test_a_shared_gate_is_absorbed_only_for_depth(join):
    builder, wires = prefixes(9, join)
    builder.output("last", wires[-1])
    assert merge_trees(builder.build(), for_depth=False).num_gates == 1
    builder.outputs("y", wires)
    small, shallow = (merge_trees(builder.build(), for_depth=for_depth) for for_depth in (False, True))
    assert (small.depth, small.num_wires, shallow.depth, shallow.num_wires) == (8, 16, 1, sum(range(2, 10)))


def test_a_path_with_levels_to_spare_gets_no_more_wires():
    builder, wires = prefixes(4, CircuitBuilder.and_)
    builder.outputs("y", wires)
    deep = builder.input("deep")
    for k in range(3):
        deep = builder.threshold([deep, *builder.inputs(f"v{k}", 2)], 2)
    builder.output("z", deep)
    assert merge_trees(builder.build(), for_depth=True).num_wires == builder.build().num_wires


def test_growth_is_limited():
    builder, wires = prefixes(100, CircuitBuilder.or_)
    builder.outputs("y", wires)
    circuit = builder.build()
    with size_limits(gates=1000), pytest.raises(LimitError, match="trees merged"):
        merge_trees(circuit, for_depth=True)
