import random
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import evaluate_signals
from circuits.rewrite import to_tables
from pausecomp.basics.errors import Unsupported
from pausecomp.basics.options import ACCUMULATIONS, ROUNDINGS
from pausecomp.decompiler.circuit import extract
from tests.support.circuits import SIMPLE, all_inputs, by_definition, random_circuit
from tests.support.paths import shared
from tests.support.transformers import damage


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["auto", "constant", "log"]),
    st.sampled_from(ROUNDINGS),
    st.sampled_from(ACCUMULATIONS),
)
def test_the_extracted_circuit_is_the_source(seed, precision, rounding, accumulate):
    circuit, inputs = random_circuit(seed, fanin=5, weight=20), all_inputs(5)
    model = pausecomp.compile(circuit, precision=precision, rounding=rounding, accumulate=accumulate)
    extracted = extract(model)
    assert (extracted.input_names, extracted.output_names) == (circuit.input_names, circuit.output_names)
    assert [by_definition(extracted, row) for row in inputs] == [by_definition(circuit, row) for row in inputs]


@given(st.integers(0, 10**6))
def test_names_stay_on_gates_with_the_same_function(seed):
    circuit, inputs = random_circuit(seed, kinds=SIMPLE), all_inputs(5)
    extracted = extract(pausecomp.compile(circuit))
    ours, theirs = (dict(zip(each.names, signals(each, inputs), strict=True)) for each in (circuit, extracted))
    assert all(ours[name] == values for name, values in theirs.items() if name)
    assert extracted.num_gates <= circuit.num_gates


def signals(circuit, inputs):
    return evaluate_signals(circuit, inputs).T.tolist()


def test_changed_weights_change_the_extracted_circuit_as_they_change_the_model():
    inputs, changed = all_inputs(4), 0
    for seed in range(80):
        circuit = random_circuit(seed % 5, inputs=4, gates=4, kinds=("and_", "nor", "threshold"), outputs=4)
        model = pausecomp.compile(circuit)
        before = pausecomp.evaluate(extract(model), inputs)
        damage(model.transformer, random.Random(seed))
        try:
            extracted = pausecomp.evaluate(extract(model), inputs)
        except Unsupported:
            continue
        assert (extracted == model.run(inputs, "dense")).all()
        changed += (extracted != before).any()
    assert changed >= 10


@pytest.mark.parametrize("layout", ["gates", "chain", "wide"])
def test_a_table_comes_back_as_one_gate(layout):
    """In `wide` a table can be held on two rails, which are one signal and not two."""
    circuit = pausecomp.read("array-multiplier:4")
    tables = to_tables(circuit, 5, any_depth=layout == "chain")
    assert extract(pausecomp.compile(circuit, layout=layout, lut=5)).num_gates == len(tables.leaves)


def test_floats_are_refused():
    with pytest.raises(Unsupported, match="compile it in fixed point"):
        extract(pausecomp.compile("or:2", precision="float32"))


@pytest.mark.skipif(not shutil.which("berkeley-abc"), reason="berkeley-abc is not installed")
@pytest.mark.parametrize("path", shared("corpus/iscas85/c880.bench", "corpus/iscas85/c6288.bench"))
def test_abc_finds_the_decompiled_benchmarks_equivalent(path, tmp_path):
    pausecomp.convert(extract(pausecomp.compile(path)), tmp_path / "back.blif")
    shutil.copy(path, tmp_path / "original.bench")
    command = ["berkeley-abc", "-q", "cec original.bench back.blif"]
    assert "Networks are equivalent" in subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
