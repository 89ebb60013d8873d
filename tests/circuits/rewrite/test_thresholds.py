import random
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuits import CircuitBuilder, Op, evaluate, evaluate_signals
from circuits.evaluate import evaluate_literals
from circuits.rewrite import normalize, thresholds, to_thresholds
from pausecomp.basics.errors import InputError
from tests.support.circuits import SIMPLE, all_inputs, by_definition, random_circuit

FITS = {
    "four bits": lambda weights, threshold: threshold <= 3,
    "only ORs": lambda weights, threshold: threshold == 1,
    "narrow": lambda weights, threshold: len(weights) <= 3,
    "holes": lambda weights, threshold: len(weights) != 4 and threshold != 2,
    "nothing": lambda weights, threshold: False,
}
OPTIONS = [{}, {"xor": "levels"}, {"keep_all": True}, *({"fits": fits} for fits in FITS.values())]
seeds = st.integers(0, 10**6)


def gates(circuit):
    for vertex in np.flatnonzero(circuit.ops == Op.THRESHOLD):
        wires = circuit.wires(vertex)
        yield tuple(circuit.fanins[wires].tolist()), tuple(circuit.weights[wires].tolist()), int(circuit.params[vertex])


def single(kind, n, *args, **options):
    builder = CircuitBuilder()
    wires = builder.inputs("x", n)
    builder.output("y", builder.threshold(wires, *args, **options) if args else getattr(builder, kind)(*wires))
    return builder.build()


def of_every_weight(n):
    return np.random.default_rng(0).permuted(np.tri(n + 1, n, -1, dtype=bool), axis=1)


@pytest.mark.parametrize("options", OPTIONS)
@given(seed=seeds)
def test_every_signal_is_kept_by_gates_in_normal_form_that_fit(options, seed):
    source = random_circuit(seed, inputs=8, fanin=(4, 14)[seed % 2], weight=(1, 3, 40)[seed % 3])
    lowered = to_thresholds(source, **options)
    circuit, inputs = lowered.circuit, all_inputs(8)
    assert (evaluate_literals(circuit, inputs, lowered.literals) == evaluate_signals(source, inputs)).all()
    assert (evaluate(circuit, inputs) == evaluate(source, inputs)).all()
    assert (circuit.input_names, circuit.output_names) == (source.input_names, source.output_names)
    assert set(circuit.ops) <= {Op.INPUT, Op.FALSE, Op.TRUE, Op.THRESHOLD}
    assert len(lowered.origin) == len(circuit.ops)
    assert (lowered.origin[lowered.literals[lowered.own] >> 1] == np.flatnonzero(lowered.own)).all()
    assert lowered.own.all() or not options.get("keep_all")
    for literals, weights, threshold in gates(circuit):
        assert normalize(literals, weights, threshold)[1:3] == (weights, threshold)
        assert len(weights) <= 2 or "fits" not in options or options["fits"](tuple(sorted(weights)), threshold)


@pytest.mark.parametrize("options", OPTIONS[:5])
@pytest.mark.parametrize("seed", range(6))
def test_forcing_a_vertex_is_forcing_its_source_signal(options, seed):
    source = random_circuit(seed, inputs=3, gates=10, fanin=3 + seed)
    lowered = to_thresholds(source, **options)
    named = replace(lowered.circuit, names=tuple(map(str, range(len(lowered.circuit.ops)))))
    for vertex in np.flatnonzero(lowered.own):
        target, negated = divmod(int(lowered.literals[vertex]), 2)
        for row in all_inputs(3):
            for value in (0, 1):
                expected = by_definition(source, row, {source.names[vertex]: value})
                assert by_definition(named, row, {str(target): value ^ negated}) == expected


def test_equal_source_gates_and_equal_helpers_do_not_share_a_vertex():
    builder = CircuitBuilder()
    x = builder.inputs("x", 7)
    for _ in range(2):
        builder.and_(*x[:2]), builder.cover(x[:2], ["11"]), builder.cover(x[:2], ["11", "00"]), builder.threshold(x, 4)
    lowered = to_thresholds(builder.build(), fits=FITS["four bits"])
    assert lowered.own.all()
    assert not set(lowered.literals[7:] >> 1) & set(lowered.circuit.fanins >> 1)


@given(seeds)
def test_and_or_not_circuits_never_grow(seed):
    source = random_circuit(seed, gates=30, kinds=SIMPLE)
    circuit = to_thresholds(source).circuit
    assert circuit.depth <= source.depth
    assert circuit.num_gates <= source.num_gates
    assert circuit.num_wires <= source.num_wires
    assert all(threshold == 1 for _, _, threshold in gates(circuit))


@pytest.mark.parametrize(
    ("kind", "n", "options", "depth"),
    [
        ("xor", 64, {}, 12),
        ("xnor", 65, {"xor": "levels"}, 2),
        ("xor", 6, {"fits": FITS["four bits"]}, 2),
        ("xor", 216, {"fits": FITS["four bits"]}, 6),
        ("xor", 200, {"fits": lambda weights, threshold: threshold <= 25}, 4),
        ("and_", 81, {"fits": FITS["narrow"]}, 4),
        ("or_", 4, {"fits": FITS["holes"]}, 2),
        ("nor", 1600, {"fits": lambda weights, threshold: len(weights) <= 40}, 2),
    ],
)
def test_wide_gates_are_as_shallow_as_allowed(kind, n, options, depth):
    source = single(kind, n)
    circuit, inputs = to_thresholds(source, **options).circuit, of_every_weight(n)
    assert circuit.depth == depth
    assert (evaluate(circuit, inputs) == evaluate(source, inputs)).all()


def test_a_large_majority_has_logarithmic_depth_and_linear_size():
    circuit = to_thresholds(single("threshold", 1001, 501), fits=FITS["four bits"]).circuit
    assert circuit.depth <= 30
    assert circuit.num_wires <= 13 * 1001
    assert evaluate(circuit, of_every_weight(1001))[:, 0].tolist() == [False] * 501 + [True] * 501


@pytest.mark.parametrize("fits", FITS.values())
@pytest.mark.parametrize("seed", range(3))
def test_huge_weights_are_exact_at_the_boundary(fits, seed):
    rng = random.Random(seed)
    weights = [rng.randrange(-(2**57), 2**57) for _ in range(9)]
    inputs = all_inputs(9)
    sums = inputs @ np.array(weights)
    for threshold in (int(sums[100]), int(sums[100]) + 1):
        circuit = to_thresholds(single("threshold", 9, threshold, weights=weights), fits=fits).circuit
        assert (evaluate(circuit, inputs)[:, 0] == (sums >= threshold)).all()
        assert circuit.depth <= 40


@pytest.mark.parametrize("n", [7, 8, 13, 200])
def test_thresholds_of_one_sum_share_its_adders(n):
    builder = CircuitBuilder()
    x = builder.inputs("x", n)
    builder.outputs("y", [builder.threshold(x, count + 1) for count in range(n)])
    circuit = to_thresholds(builder.build(), fits=FITS["only ORs"]).circuit
    assert (evaluate(circuit, of_every_weight(n)) == np.tri(n + 1, n, -1)).all()
    assert circuit.num_wires <= 50 * n


def test_fits_is_asked_once_for_each_shape():
    asked = []
    to_thresholds(single("threshold", 99, 50), fits=lambda *shape: asked.append(shape) or shape[1] <= 3)
    assert len(asked) == len(set(asked)) > 1


@pytest.mark.parametrize("options", [{"xor": "levels"}, {"fits": lambda weights, threshold: True}])
def test_two_levels_too_large_are_refused(options):
    with pytest.raises(InputError, match=r"XOR of 5,000 inputs.*25,005,000.*--limit gates=N"):
        to_thresholds(single("xor", 5000), **options)


def test_an_empty_circuit():
    assert to_thresholds(CircuitBuilder().build()).circuit.num_gates == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_circuit_of_two_input_gates_is_lowered_at_once_as_it_would_be_gate_by_gate(monkeypatch, seed):
    rng, builder = random.Random(seed), CircuitBuilder()
    wires = [*builder.inputs("x", 3), builder.constant(seed % 2 == 0)]
    for _ in range(12):
        gate = getattr(builder, rng.choice(["and_", "nand", "or_", "nor"]))
        wires.append(gate(*(rng.choice([wire, ~wire]) for wire in rng.sample(wires, 2))))
    builder.outputs("y", [wires[-1], ~wires[-2], ~wires[0], wires[3]])
    source = builder.build()
    assert thresholds._is_like_an_aig(source)
    at_once = to_thresholds(source)
    monkeypatch.setattr(thresholds, "_is_like_an_aig", lambda _: False)
    np.testing.assert_equal(asdict(at_once), asdict(to_thresholds(source)))
