import inspect
import itertools

import numpy as np
import pytest

from circuits import Op, evaluate
from circuits.assembler import Assembler
from circuits.families import FAMILIES
from circuits.rewrite import to_thresholds
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.circuits.buses import bus_values
from tests.support.circuits import all_inputs


def build(name, *args, **options):
    return FAMILIES[name].build(*args, **options)


def sample(width):
    """All inputs if few; else one of each weight, runs of ones, single ones and zeros, and equal or opposite halves."""
    if width <= 10:
        return all_inputs(width)
    rng = np.random.default_rng(width)
    step = width // 64 + 1
    runs, single = np.tri(width + 1, width, -1, dtype=bool), np.eye(width, dtype=bool)[::step]
    half = rng.random((len(single), width // 2)) < 0.5
    twins = [np.hstack([half, other, half[:, : width % 2]]) for other in (half, ~half)]
    special = [runs[::step], single, *twins, *(rows ^ single for rows in twins)]
    return np.vstack([rng.permuted(runs[::step], axis=1), *special, *(~rows for rows in special)])


def assert_computes(circuit, definition):
    inputs = sample(circuit.num_inputs)
    results = [buses["y"] for buses in bus_values(circuit.output_names, evaluate(circuit, inputs))]
    assert results == [definition(**buses) for buses in bus_values(circuit.input_names, inputs)]


def blocks(x, n, width):
    return [[x >> place & 1 for place in range(first, min(first + width, n))] for first in range(0, n, width)]


DEFINITIONS = {
    "and": lambda n, x: x == 2**n - 1,
    "or": lambda n, x: x > 0,
    "equal": lambda n, a, b: a == b,
    "compare": lambda n, a, b: a > b,
    "adder": lambda n, a, b: a + b,
    "ripple-adder": lambda n, a, b: a + b,
    "mux": lambda n, x, s=0: x >> s & 1,
    "onehot": lambda n, x: x.bit_count() == 1,
    "achilles": lambda n, x: all(map(any, blocks(x, n, 2))),
    "majority": lambda n, x: 2 * x.bit_count() > n,
    "parity": lambda n, x: x.bit_count() % 2,
    "mod": lambda n, x: x.bit_count() % 3 == 0,
    "popcount": lambda n, x: x.bit_count(),
    "sort": lambda n, x: 2**n - 2 ** (n - x.bit_count()),
    "sum": lambda n, **buses: sum(buses.values()),
    "multiplier": lambda n, a, b: a * b,
    "array-multiplier": lambda n, a, b: a * b,
    "inner-product": lambda n, a, b: (a & b).bit_count() % 2,
    "squaring": lambda n, x: pow(x, 2**n, 59),
}
SIZED = [name for name in FAMILIES if name != "table"]


def arguments(name, n):
    return (n, n // 2) if name in ("threshold", "exact") else (n,)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 8, 13, 32])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_family_matches_its_definition(name, n):
    assert_computes(build(name, n), lambda **buses: DEFINITIONS[name](n, **buses))


@pytest.mark.parametrize("n", [1, 2, 7, 20])
def test_counting_with_parameters(n):
    for k in (0, 1, n // 2, n, n + 1, 10**30):
        assert_computes(build("threshold", n, k), lambda x, k=k: x.bit_count() >= k)
        assert_computes(build("exact", n, k), lambda x, k=k: x.bit_count() == k)
    for m, r in [(2, 0), (2, 1), (3, 2), (5, 1), (7, 0), (30, 0), (30, 7), (30, 29)]:
        assert_computes(build("mod", n, m, r), lambda x, m=m, r=r: x.bit_count() % m == r)


@pytest.mark.parametrize(("n", "bits"), [(1, 9), (2, 40), (3, 1), (3, 3), (7, 11), (9, 1), (33, 8), (70, 9)])
def test_sums_of_other_shapes(n, bits):
    circuit = build("sum", n, bits)
    assert (circuit.num_inputs, len(circuit.outputs)) == (n * bits, (n * (2**bits - 1)).bit_length())
    assert_computes(circuit, lambda **buses: sum(buses.values()))


@pytest.mark.parametrize(("n", "width"), [(1, 1), (1, 4), (3, 3), (4, 1), (6, 3)])
def test_tribes(n, width):
    assert_computes(build("tribes", n, width), lambda x: any(map(all, blocks(x, n * width, width))))


@pytest.mark.parametrize("n", [1, 3, 11, 100])
def test_tribes_is_nearly_balanced_by_default(n):
    width = build("tribes", n).num_inputs // n
    assert 0.3 < (1 - 2**-width) ** n < 0.7


@pytest.mark.parametrize(("n", "depth"), [(1, 1), (1, 4), (2, 1), (2, 3), (3, 2), (3, 4)])
def test_sipser(n, depth):
    circuit, inputs = build("sipser", n, depth), sample(n**depth)
    expected = inputs
    for level in range(depth):
        expected = (np.all, np.any)[level % 2](expected.reshape(len(inputs), -1, n), axis=2)
    assert (evaluate(circuit, inputs) == expected).all()
    assert circuit.depth == depth


@pytest.mark.parametrize("n", [1, 2, 3, 5, 8, 9, 17, 30])
@pytest.mark.parametrize(
    "shape", [{"form": "threshold"}, {"form": "tree"}, {"depth": 3}, {"depth": 4}, {"depth": 5}, {"depth": 10**9}]
)
def test_every_shape_of_parity(n, shape):
    assert_computes(build("parity", n, **shape), lambda x: x.bit_count() % 2)


@pytest.mark.parametrize(("n", "depth"), [(2, 2), (10, 2), (3, 3), (36, 3), (5, 4), (64, 4), (9, 5), (100, 6)])
def test_parity_of_a_given_depth_has_that_depth_in_ands_and_ors(n, depth):
    circuit = build("parity", n, depth)
    assert circuit.depth == to_thresholds(circuit).circuit.depth == depth
    assert set(circuit.ops) == {Op.INPUT, Op.AND, Op.OR}
    assert (circuit.fanins[circuit.fanins & 1 == 1] < 2 * n).all()
    assert circuit.num_gates <= 2 * n * 2 ** np.ceil(n ** (1 / (depth - 1)))
    assert_computes(circuit, lambda x: x.bit_count() % 2)


def test_the_depths_of_parity():
    shapes = [{}, {"form": "threshold"}, {"form": "tree"}]
    assert [build("parity", 64, **shape).depth for shape in shapes] == [1, 2, 6]


@pytest.mark.parametrize("name", [name for name in SIZED if FAMILIES[name].depth.isdigit()])
def test_a_constant_depth_is_as_listed(name):
    depths = [to_thresholds(build(name, *arguments(name, n))).circuit.depth for n in (1, 2, 3, 8, 16, 33)]
    assert depths[-3] == depths[-2] == depths[-1] == max(depths) == int(FAMILIES[name].depth)


def test_lookahead_keeps_its_depth_where_ripple_does_not():
    depths = [to_thresholds(build(name, n)).circuit.depth for name in ("adder", "ripple-adder") for n in (8, 64)]
    assert depths[0] == depths[1] < depths[2] < depths[3] / 4


@pytest.mark.parametrize("name", ["adder", "ripple-adder", "multiplier", "array-multiplier"])
@pytest.mark.parametrize("n", [1, 3])
def test_arithmetic_ports(name, n):
    circuit = build(name, n)
    assert circuit.input_names == tuple(f"{bus}[{bit}]" for bus in "ab" for bit in range(n))
    assert circuit.output_names == tuple(f"y[{bit}]" for bit in range(n + 1 if "adder" in name else 2 * n))


@pytest.mark.parametrize("name", [name for name in SIZED if FAMILIES[name].kind == "AC0"])
def test_ac0_families_lower_to_ands_and_ors(name):
    assert to_thresholds(build(name, 9)).circuit.params.max() == 1


@pytest.mark.parametrize(("name", "ops"), [("dnf", (Op.AND, Op.OR)), ("cnf", (Op.OR, Op.AND))])
@pytest.mark.parametrize(("n", "k"), [(1, 3), (5, 5), (20, 4)])
def test_normal_forms_have_k_different_variables_in_each_term(name, ops, n, k):
    circuit = build(name, n, k, 7)
    assert circuit.ops[n:].tolist() == [ops[0]] * 7 + [ops[1]]
    assert all(len(set(circuit.fanins[circuit.wires(n + term)] >> 1)) == min(k, n) for term in range(7))
    assert circuit.fanins[circuit.wires(n + 7)].tolist() == list(range(2 * n, 2 * n + 14, 2))
    assert circuit.outputs.tolist() == [2 * (n + 7)]


@pytest.mark.parametrize("name", ["random-ac0", "random-tc0"])
def test_random_layers_have_the_shape_asked_for_and_do_not_die_out(name):
    circuit = build(name, 10, depth=6, size=100, fanin=4)
    assert np.bincount(circuit.levels).tolist() == [10, 17, 17, 17, 17, 16, 16]
    assert (circuit.num_wires, len(circuit.outputs), circuit.depth) == (400, 16, 6)
    assert len(np.unique(evaluate(circuit, all_inputs(10)), axis=0)) > 2


@pytest.mark.parametrize("name", ["dnf", "cnf", "random-ac0", "random-tc0"])
def test_the_seed_decides(name):
    first, again, other = (build(name, 12, seed=seed).fanins.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("args", "n", "number"),
    [
        (("8",), 2, 8),
        (("0xE8",), 3, 0xE8),
        (("2", 1), 1, 2),
        (("0000",), 4, 0),
        (("ff",), 3, 255),
        (("1e3", 4), 4, 483),
    ],
)
def test_table(args, n, number):
    pytest.importorskip("pyeda")
    circuit = build("table", *args)
    assert circuit.num_inputs == n
    assert_computes(circuit, lambda x: number >> x & 1)


def test_a_table_is_minimised():
    pytest.importorskip("pyeda")
    assert build("table", "e8").covers[0].cubes == ("-11", "1-1", "11-")


def composed(**numbers):
    listed, images = list(itertools.permutations(range(5))), range(5)
    for number in numbers.values():
        images = [listed[number if number < 120 else 0][image] for image in images]
    return listed.index(tuple(images))


@pytest.mark.parametrize("n", [1, 2, 3, 8, 11])
@pytest.mark.parametrize("form", ["serial", "tree"])
def test_permutations(form, n):
    circuit = build("permutations", n, form)
    assert_computes(circuit, composed)
    assert circuit.depth == 2 * (n - 1 if form == "serial" else (n - 1).bit_length()) + 5


@pytest.mark.parametrize("p", [2, 3, 4, 13, 16, 251])
def test_squaring(p):
    assert_computes(build("squaring", 5, p), lambda x: pow(x, 32, p))


CASES = [
    *((name, arguments(name, n), {}) for name in SIZED for n in (1, 2, 3, 7, 18)),
    *(("parity", (n, depth), {}) for n in (1, 2, 9) for depth in (2, 3, 4)),
    *(("parity", (n,), {"form": form}) for n in (1, 9) for form in ("tree", "threshold")),
    *(("sum", shape, {}) for shape in [(2, 70), (3, 70), (70, 2)]),
    ("adder", (130,), {}),
    ("random-ac0", (2, 3, 50, 40), {}),
]


@pytest.mark.parametrize(("name", "args", "options"), CASES)
def test_the_size_is_checked_before_building_and_not_far_too_high(name, args, options, monkeypatch):
    circuit = build(name, *args, **options)
    size = max(circuit.num_wires, len(circuit.ops))
    with size_limits(gates=4 * size + 100):
        build(name, *args, **options)
    monkeypatch.delattr(Assembler, "gate")
    if size > 1:  # no limit is below 1
        with pytest.raises(InputError, match="--limit gates=N"), size_limits(gates=size - 1):
            build(name, *args, **options)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *((name, arguments(name, n)) for name in SIZED for n in (10**8, 10**400)),
        ("parity", (4096, 2)),
        ("parity", (10**7, 2)),
        ("parity", (10**7, 4)),
        ("sipser", (2, 10**12)),
        ("sipser", (1, 10**12)),
        ("sum", (2, 10**12)),
        ("random-ac0", (2, 10**12)),
        ("table", ("8", 10**12)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_huge_circuit_is_refused(name, args):
    with pytest.raises(InputError, match="--limit gates=N"):
        build(name, *args)


@pytest.mark.parametrize("name", SIZED)
def test_every_number_is_checked(name):
    parameters = inspect.signature(FAMILIES[name].build).parameters
    good = dict(zip(parameters, arguments(name, 4), strict=False))
    for parameter in parameters.keys() - {"form"}:
        for value in (-1,) if parameter in ("k", "r", "seed") else (-1, 0):
            with pytest.raises(InputError, match=f"^{name}: .*{parameter} is {value}"):
                FAMILIES[name].member({**good, parameter: value})


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("parity", (4, 1), "at least 2"),
        ("parity", (4, 3, "tree"), "either depth or form"),
        ("parity", (4, None, "bush"), "no form"),
        ("permutations", (4, "bush"), "no form"),
        ("mod", (4, 3, 3), "from 0 to"),
        ("random-ac0", (4, 5, 3), "cannot fill"),
        ("table", ("xyz",), "not hexadecimal"),
        ("table", ("",), "not hexadecimal"),
        ("table", ("٨",), "not hexadecimal"),
        ("table", ("123",), "not a whole table"),
        ("table", ("8", 1), "raise n"),
    ],
)
def test_bad_arguments(name, args, message):
    with pytest.raises(InputError, match=message):
        build(name, *args)


def test_a_name_holds_every_argument():
    assert build("random-tc0", 4, weight=9).name == "random-tc0:4,depth=3,size=12,fanin=7,seed=0,weight=9"
