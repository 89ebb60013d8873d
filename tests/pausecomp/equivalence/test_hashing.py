import random
from dataclasses import replace

import numpy as np
import pytest

from circuits import CircuitBuilder, evaluate
from circuits.rewrite import to_tables, to_thresholds
from pausecomp.basics.kernels import Kernel
from pausecomp.equivalence.hashing import equal_outputs
from tests.support.circuits import EVERY, SIMPLE, all_inputs, random_circuit
from tests.support.pairs import LOWERINGS, mutated


@pytest.fixture(params=["interpreted", "compiled"])
def form(request, monkeypatch):
    """Only the interpreted form notices an index out of range."""
    monkeypatch.setattr(Kernel, "for_job", lambda kernel, _: getattr(kernel, request.param))


def with_outputs(circuit, literals):
    return replace(circuit, outputs=np.array(literals, dtype=np.int32), output_names=("y",) * len(literals))


def test_literals_that_hash_alike_are_the_same_function(form):
    """Every literal of one circuit against every vertex of a changed form of it."""
    shown = 0
    for seed in range(120):
        rng = random.Random(seed)
        inputs, fanin = rng.choice([2, 4, 9]), rng.choice([2, 3, 8, 12])
        first = random_circuit(seed, inputs, gates=8, fanin=fanin, weight=rng.choice([1, 3]))
        second = mutated(rng.choice([LOWERINGS["plain"], lambda same: same])(first), seed)
        ours, theirs = np.indices((2 * len(first.ops), len(second.ops))).reshape(2, -1)
        sides = with_outputs(first, ours), with_outputs(second, 2 * theirs)
        equal = equal_outputs(*sides)
        values = [evaluate(with_outputs(side, side.outputs[equal]), all_inputs(inputs)) for side in sides]
        assert np.array_equal(*values), seed
        shown += equal.sum() - inputs
    assert shown > 600


@pytest.mark.parametrize("seed", range(10))
def test_covers_and_xors_meet_their_ands_and_ors(seed):
    kinds = (*SIMPLE, "xor", "xnor", "cover")
    source = random_circuit(seed, inputs=200, gates=12, kinds=kinds, fanin=2 + seed % 2)
    assert equal_outputs(source, to_thresholds(source).circuit).all()
    tables = to_tables(random_circuit(seed, inputs=12, gates=30, kinds=EVERY), 2 + seed % 7).circuit
    assert equal_outputs(tables, to_thresholds(tables).circuit).all()


def test_a_table_meets_itself_in_any_order_and_without_the_inputs_that_do_not_matter(form):
    def build(gate):
        builder = CircuitBuilder()
        wires = builder.inputs("x", 12)
        builder.output("y", builder.and_(gate(builder, *wires[:4]), *wires[1:]))
        return builder.build()

    majority = build(lambda builder, a, b, c, d: builder.threshold([a, ~b, c], 2))
    cover = build(
        lambda builder, a, b, c, d: builder.cover([d, c, b, a], ["001-", "101-", "-0-0", "--10"], value=False)
    )
    other = build(lambda builder, a, b, c, d: builder.threshold([a, b, c], 2))
    assert equal_outputs(majority, cover).all() and not equal_outputs(other, cover).any()


def test_tables_meet_although_other_cubes_show_that_two_of_them_are_equal(form):
    """The second cover unites the first with the OR, whose reader is already in the pool."""

    def build(cubes):
        builder = CircuitBuilder()
        a, b, c, d = builder.inputs("x", 4)
        builder.output("whole", builder.cover([a, b, c], cubes))
        builder.output("reader", builder.and_(builder.or_(builder.and_(a, b), c), d))
        return builder.build()

    assert equal_outputs(build(["11-", "0-1", "101"]), build(["11-", "--1"])).all()
    assert equal_outputs(build(["11-", "0-1", "101"]), build(["1--", "--1"])).tolist() == [False, True]
