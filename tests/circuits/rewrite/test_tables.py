import itertools
import random

import numpy as np
import pytest

from circuits import CircuitBuilder, evaluate, evaluate_signals
from circuits.rewrite import as_tables, disjoint_cubes, irredundant_cubes, to_tables
from pausecomp.basics.kernels import Kernel
from pausecomp.sources import read
from tests.support.circuits import all_inputs, by_definition, random_circuit
from tests.support.paths import shared


def vertex_values(tables, rows, held=None):
    """Looks each table up, with one vertex held at a value."""
    values = np.zeros((len(rows), len(tables.levels)), dtype=int)
    values[:, : tables.inputs] = rows
    for vertex in range(len(tables.levels)):
        if (table := vertex - tables.inputs) >= 0:
            entries = values[:, tables.leaves[table]] @ (1 << np.arange(tables.leaves.shape[1]))
            values[:, vertex] = tables.truth[table, entries]
        if held and held[0] == vertex:
            values[:, vertex] = held[1]
    return values


def at(values, literals):
    return values[:, literals >> 1] ^ literals & 1


@pytest.mark.parametrize("seed", range(112))
def test_tables_compute_the_outputs_and_the_signals_that_they_claim(seed):
    size, keep_all = 2 + seed % 7, seed % 4 == 0
    source, rows = random_circuit(seed, gates=14, fanin=2 + seed % 6), all_inputs(5)
    tables = to_tables(source, size, keep_all=keep_all)
    values, signals, found = vertex_values(tables, rows), evaluate_signals(source, rows), tables.literals >= 0
    assert (at(values, tables.outputs) == evaluate(source, rows)).all()
    assert (at(values, tables.literals[found]) == signals[:, found]).all()
    assert (evaluate_signals(tables.circuit, rows) == values).all()
    for vertex, name in enumerate(tables.circuit.names):
        assert not name or (values[:, vertex] == signals[:, source.names.index(name)]).all()
    assert (tables.circuit.levels == tables.levels).all() and (np.diff(tables.levels) >= 0).all()
    assert tables.own.all() or not keep_all
    negated = tables.outputs[(tables.outputs & 1 == 1) & (tables.outputs >= 2 * tables.inputs)]
    assert np.isin(negated ^ 1, tables.outputs).all()


@pytest.mark.parametrize("seed", range(40))
def test_holding_a_signal_s_own_table_is_holding_the_signal(seed):
    source, rows = random_circuit(seed, inputs=3, gates=16, fanin=3, outputs=6), all_inputs(3)
    tables = to_tables(source, 2 + seed % 3, keep_all=seed % 4 == 0)
    for vertex in np.flatnonzero(tables.own):
        literal, value = tables.literals[vertex], (seed + vertex) % 2
        outputs = at(vertex_values(tables, rows, (literal >> 1, value ^ literal & 1)), tables.outputs)
        assert outputs.tolist() == [by_definition(source, row, {source.names[vertex]: value}) for row in rows]


def test_a_circuit_without_inputs_is_a_constant_table():
    builder = CircuitBuilder("one")
    builder.outputs("y", [builder.constant(True)])
    tables = to_tables(builder.build(), 4)
    assert tables.truth.all() and tables.widths.tolist() == [0] and tables.outputs.tolist() == [0]


@pytest.mark.parametrize(("source", "size", "count", "depth"), [("parity:256", 4, 85, 4), ("and:36", 6, 13, 3)])
def test_a_tree_takes_few_tables(source, size, count, depth):
    tables = to_tables(read(source), size)
    assert len(tables.leaves) <= count and tables.levels.max() <= depth


def test_tables_that_differ_in_the_order_of_their_leaves_are_one_table():
    builder = CircuitBuilder()
    orders = itertools.permutations(builder.inputs("x", 4))
    builder.outputs("y", [(a & ~b | c) & d for a, b, c, d in orders])
    tables = to_tables(builder.build(), 4)
    assert len(tables.truth) == 24 and len(np.unique(tables.truth, axis=0)) == 1


def test_compiled_and_interpreted_kernels_choose_the_same_tables(monkeypatch):
    source, results = random_circuit(1, inputs=9, gates=80, outputs=9), []
    for form in ("interpreted", "compiled"):
        monkeypatch.setattr(Kernel, "for_job", lambda kernel, _, form=form: getattr(kernel, form))
        tables = to_tables(source, 7)
        results.append((tables.leaves.tolist(), tables.truth.tolist()))
    assert results[0] == results[1]


# Tables and levels of ABC's `strash; if -K`, by K.
ABC = {
    "c432": {4: (85, 15), 6: (59, 10)},
    "c880": {4: (122, 9), 6: (97, 6)},
    "c6288": {4: (517, 25), 6: (516, 16)},
    "c7552": {4: (628, 8), 6: (468, 6)},
    "sin": {4: (1915, 69), 6: (1458, 42)},
}


@pytest.mark.parametrize("path", shared(*(f"corpus/*/{name}.{'aig' if name == 'sin' else 'bench'}" for name in ABC)))
def test_the_mapping_is_as_shallow_as_abc_s_and_nearly_as_small(path):
    for size, (count, depth) in ABC[path.stem].items():
        tables = to_tables(read(path), size)
        assert tables.levels.max() <= depth and len(tables.leaves) <= 1.15 * count


def matches(cubes, width):
    """(cubes, rows)"""
    rows = [format(row, f"0{width}b")[::-1] for row in range(1 << width)]
    found = [[all(s in ("-", bit) for s, bit in zip(cube, row, strict=False)) for row in rows] for cube in cubes]
    return np.array(found, dtype=bool).reshape(len(cubes), len(rows))


@pytest.mark.parametrize("seed", range(42))
def test_cubes_cover_a_table(seed):
    rng, width = random.Random(seed), seed % 7
    density = rng.random()
    truth = np.array([rng.random() < density for _ in range(1 << width)])
    assert (matches(disjoint_cubes(truth), width).sum(0) == truth).all()
    cubes = irredundant_cubes(truth)
    matched = matches(cubes, width)
    assert (matched.any(0) == truth).all()
    assert (matched & (matched.sum(0) == 1)).any(1).all()
    wider = [cube[:k] + "-" + cube[k + 1 :] for cube in cubes for k in range(width) if cube[k] != "-"]
    assert (matches(wider, width) & ~truth).any(1).all()


def test_covers_are_taken_as_tables_one_for_one():
    rows = all_inputs(5)
    for seed in range(150):
        size = 2 + seed % 7
        circuit = random_circuit(seed, kinds=("cover",) * 5 + ("constant",), fanin=min(size, 4), outputs=6)
        tables, signals = as_tables(circuit, size), evaluate_signals(circuit, rows)
        values = np.hstack([rows, np.zeros((len(rows), len(tables.leaves)), dtype=bool)])
        for vertex, (leaves, truth) in enumerate(zip(tables.leaves, tables.truth, strict=True), 5):
            values[:, vertex] = truth[values[:, leaves] @ (1 << np.arange(size))]
        assert np.array_equal(values[:, tables.literals >> 1] ^ (tables.literals & 1 == 1), signals), seed
        assert np.array_equal(evaluate(tables.circuit, rows), evaluate(circuit, rows)), seed
        assert len(tables.leaves) <= circuit.num_gates and np.array_equal(tables.levels, tables.circuit.levels)


def test_buffers_inverters_and_repeats_are_no_tables():
    builder = CircuitBuilder()
    a, b = builder.inputs("x", 2)
    first, again = (builder.cover([a, b], ["10"]) for _ in range(2))
    builder.outputs("y", [builder.cover([first], ["0"]), builder.cover([again], ["1"]), builder.cover([a], ["1"])])
    tables = as_tables(builder.build(), 4)
    assert (len(tables.leaves), tables.outputs.tolist()) == (1, [5, 4, 0])
