import functools
import operator
import random
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuits import CircuitBuilder, evaluate, evaluate_signals
from circuits.eda import from_pyeda, minimize
from circuits.families import FAMILIES
from pausecomp.basics.errors import InputError, Notice
from tests.support.circuits import all_inputs, random_circuit

eda = pytest.importorskip("pyeda.inter")
X = list(eda.exprvars("x", 4))
seeds = st.integers(0, 10**6)


def random_expression(seed):
    rng = random.Random(seed)
    pool = [*X, ~X[0], ~X[2], eda.expr(0), eda.expr(1)]
    operators = [(eda.And, 3), (eda.Or, 2), (eda.Xor, 3), (eda.Equal, 3), (eda.Not, 1), (eda.Implies, 2), (eda.ITE, 3)]
    for combine, arity in rng.choices(operators, k=6):
        pool.append(combine(pool[-1], *rng.choices(pool, k=arity - 1), simplify=False))
    return pool[-1]


def table_of(function, variables):
    points = (dict(zip(variables, map(int, row), strict=True)) for row in all_inputs(len(variables)))
    return [function.restrict(point).simplify().is_one() for point in points]


def columns(circuit):
    return evaluate(circuit, all_inputs(circuit.num_inputs)).T.tolist()


def one_cover(cubes):
    builder = CircuitBuilder()
    builder.output("y", builder.cover(builder.inputs("x", len(cubes[0])), cubes))
    return builder.build()


@given(seeds)
def test_expressions_tables_and_bdds_agree_with_pyeda(seed):
    function = random_expression(seed)
    simple = function.simplify()
    circuit = from_pyeda([function, eda.expr2truthtable(simple), eda.expr2bdd(simple)], inputs=X)
    assert circuit.output_names == ("y[0]", "y[1]", "y[2]")
    assert columns(circuit) == [table_of(function, X)] * 3


def test_ports():
    a, wide = eda.exprvar("a"), eda.exprvars("w", 11)
    circuit = from_pyeda({"p": wide[10] & wide[2], "q": ~a, "r": eda.bddvar("a"), "s": eda.ttvar("a")}, name="c")
    assert (circuit.name, circuit.input_names, circuit.output_names) == ("c", ("a", "w[2]", "w[10]"), tuple("pqrs"))
    assert [column[::4] for column in columns(circuit)[1:]] == [[True, False], [False, True], [False, True]]
    assert from_pyeda(a).output_names == ("y",)
    assert len(from_pyeda(eda.exprvars("m", 2, 3)).outputs) == 6


def test_a_table_keeps_its_order_and_uses_its_dont_cares():
    circuit = from_pyeda(eda.truthtable([X[3], X[1], X[2]], "0-010-0-"))
    assert circuit.input_names == ("x[3]", "x[1]", "x[2]")
    assert circuit.covers[0].cubes == ("1--",)


def test_deep_and_shared_functions_stay_small():
    function = X[0]
    for _ in range(1501):
        function = eda.ITE(X[1], eda.Not(function, simplify=False), function, simplify=False)
    circuit = from_pyeda(function)
    assert (circuit.num_gates, columns(circuit)) == (1501, [[False, True, True, False]])
    diagram = functools.reduce(operator.xor, eda.bddvars("deep", 10))
    circuit = from_pyeda(diagram)
    assert circuit.num_gates == 19 + 2  # its nodes and the two constants, not its 1,024 paths
    assert columns(circuit) == [(all_inputs(10).sum(axis=1) % 2 == 1).tolist()]


@pytest.mark.parametrize(("name", "function"), [("onehot", eda.OneHot), ("achilles", eda.AchillesHeel)])
def test_the_families_named_after_pyedas_functions_are_those(name, function):
    assert columns(FAMILIES[name].build(4)) == [table_of(function(*X), X)]


@pytest.mark.parametrize(
    ("functions", "inputs", "message"),
    [("a & b", None, "is a str"), ([1], None, "is a int"), (X[0], X[1:], r"lacks.*x\[0\]"), (X[0], X + X, "twice")],
)
def test_refusals(functions, inputs, message):
    with pytest.raises(InputError, match=message):
        from_pyeda(functions, inputs=inputs)


@given(seeds)
def test_minimize_keeps_every_signal(seed):
    source = random_circuit(seed, kinds=("cover", "cover", "xor"))
    circuit = minimize(source)
    assert circuit.names == source.names
    assert (evaluate_signals(circuit, all_inputs(5)) == evaluate_signals(source, all_inputs(5))).all()


@given(st.integers(0, 7).flatmap(lambda n: st.lists(st.text("01-", min_size=n, max_size=n), min_size=1, max_size=40)))
def test_minimize_leaves_no_cube_to_spare(cubes):
    circuit = minimize(one_cover(cubes))
    assert columns(circuit) == columns(one_cover(cubes))
    kept = circuit.covers[0].cubes
    for spare in range(len(kept) if len(kept) > 1 else 0):
        assert columns(one_cover(kept[:spare] + kept[spare + 1 :])) != columns(circuit)


def test_a_cover_with_a_huge_complement_is_kept_with_a_notice():
    source = one_cover(["---" * term + "111" + "---" * (29 - term) for term in range(30)])
    with pytest.warns(Notice, match="1 of 1 .* not minimised"):
        assert minimize(source).covers == source.covers


def test_a_table_too_large_to_minimise_is_still_right():
    with pytest.warns(Notice, match="13 inputs"):
        circuit = FAMILIES["table"].build("e" * 2048)
    assert columns(circuit) == [all_inputs(13)[:, :2].any(axis=1).tolist()]


def test_without_pyeda_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyeda.boolalg.espresso", None)
    with pytest.raises(InputError, match=r'pip install "\.\[eda\]"'):
        minimize(one_cover(["1"]))
