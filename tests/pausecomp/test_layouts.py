"""The contract: every tool works on every layout. The oracle is the source, evaluated by definition."""

import json
import re

import click
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import evaluate_signals
from pausecomp.basics.errors import InputError
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.options import LAYOUTS
from pausecomp.cli import group
from tests.support import toy
from tests.support.circuits import all_inputs, by_definition, random_circuit
from tests.support.cli import pausecomp as command
from tests.support.paths import DATA

seeds = st.integers(0, 10**6)
luts = st.sampled_from([None, 3])
INPUTS = all_inputs(5)
ADDER = DATA / "adder4.bench"


@pytest.fixture(scope="module", params=[*LAYOUTS, "toy"])
def layout(request):
    """The toy gets its line in the table of layouts. The commands have already copied the names from there."""
    context = click.Context(group)
    commands = [group.get_command(context, name) for name in group.list_commands(context)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TRAITS, "toy", toy.TRAITS)
        for option in (option for found in commands for option in found.params):
            if option.name == "layout" and isinstance(option.type, click.Choice):
                patch.setattr(option.type, "choices", tuple(TRAITS))
        yield request.param


def truth(circuit, forced=None):
    return [by_definition(circuit, row, forced) for row in all_inputs(circuit.num_inputs)]


def is_own(model, name):
    return model.layout.own[model.layout.signal_numbers[name]] and model.find(name)


@settings(max_examples=6)
@given(seeds, luts)
def test_run_check_prove_and_decompile(layout, seed, lut):
    circuit = random_circuit(seed, outputs=5)
    model = pausecomp.compile(circuit, layout=layout, lut=lut)
    assert model.run(INPUTS).tolist() == model.run(INPUTS, "dense").tolist() == truth(circuit)
    assert pausecomp.check(circuit, model=model)
    assert pausecomp.prove(circuit, model=model).verdict == "proved"
    assert truth(pausecomp.decompile(model)) == truth(circuit)


def test_a_model_of_another_circuit_is_found_out_at_its_first_wrong_signal(layout):
    netlist = "INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\ninner = {}(a, b)\ny = XOR(inner, c)"
    source, other = (pausecomp.parse(netlist.format(gate)) for gate in ("AND", "OR"))
    model = pausecomp.compile(other, layout=layout, keep_all=True)
    assert re.match(
        rf"signal inner .*token {model.locate('inner').token}\b", pausecomp.check(source, model).failure.where
    )
    assert pausecomp.prove(source, model=model).counterexample[:2] in ("01", "10")
    assert pausecomp.explain(source, "100", model).disagreement.startswith("signal inner ")


@pytest.mark.filterwarnings("ignore:.*latches")
def test_a_model_comes_back_from_its_file(layout, tmp_path):
    model = pausecomp.compile(DATA / "counter3.bench", layout=layout, lut=3)
    model.save(tmp_path / "first")
    loaded = pausecomp.load(tmp_path / "first")
    assert (loaded.info(), loaded.tokens(), loaded.latches) == (model.info(), model.tokens(), model.latches)
    assert loaded.info()["layout"] == layout and loaded.info()["exact"] and len(loaded.latches) == 3
    assert nx.utils.graphs_equal(loaded.graph(), model.graph())
    assert pausecomp.prove(DATA / "counter3.bench", model=loaded).verdict == "proved"
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_an_edited_position_table_is_noticed_and_claims_nothing(layout):
    model = pausecomp.compile(ADDER, layout=layout)
    row = model.transformer.positions.data[0].numpy()  # which torch's version counter does not see
    assert model.info()["exact"]
    row[0] ^= 1
    assert model.altered and not model.info()["exact"]
    row[0] ^= 1
    assert model.info()["exact"]


def test_the_commands_take_the_options(layout, tmp_path):
    options, path = f"--layout {layout} --lut 3" + " --radix 4" * (layout != "wide"), tmp_path / "m.safetensors"
    assert command(f"compile {ADDER} {options} -o", path).status == 0
    facts = json.loads(command("info --json", path).out)
    assert (facts["layout"], facts["lut"], facts["radix"]) == (layout, 3, None if layout == "wide" else 4)
    assert command(f"run {ADDER} 101110011 {options}").out == command("run", path, "101110011").out == "11101\n"
    assert command("decompile", path, "-o", tmp_path / "back.bench").status == 0
    assert truth(pausecomp.read(tmp_path / "back.bench")) == truth(pausecomp.read(ADDER))
    assert command(f"check {ADDER} {options}").status == command(f"prove {ADDER} {options}").status == 0


def test_tokens_and_sizes_agree(layout):
    model = pausecomp.compile(ADDER, layout=layout)
    facts, tokens = model.info(), model.tokens()
    assert [token.position for token in tokens] == list(range(facts["tokens"]))
    assert facts["tokens"] == model.tokenize("0" * 9).shape[1] + facts["pause_tokens"] + facts["generated_tokens"]
    assert [tokens[slot][1:3] for slot in model.protocol.slots] == [("Inp", name) for name in model.input_names]
    assert {token.kind for token in tokens} <= set(model.layout.kinds)
    assert model.trace("0" * 9).values.shape == (1, facts["layers"] + 1, facts["tokens"], facts["width"])
    assert json.loads(command(f"info {ADDER} --layout {layout} --json")[1]) == facts
    assert len(command(f"tokens {ADDER} --layout {layout}")[1].splitlines()) == 1 + facts["tokens"]


@settings(max_examples=6)
@given(seeds, luts, st.booleans())
def test_every_signal_is_where_locate_and_the_graph_say(layout, seed, lut, keep_all):
    circuit = random_circuit(seed)
    model = pausecomp.compile(circuit, layout=layout, lut=lut, keep_all=keep_all)
    trace, graph, expected = model.trace(INPUTS), model.graph(), evaluate_signals(circuit, INPUTS)
    for vertex, name in enumerate(circuit.names):
        if place := model.locate(name) if keep_all else model.find(name):
            assert (trace[place.layer, place.token, place.channel] == expected[:, vertex] ^ (place.polarity < 0)).all()
        if place and name in graph:
            node = graph.nodes[name]
            assert (node["token"], node["channel"], node["layer"]) == (place.token, place.channel, place.layer)
            span = trace[:, place.token, place.channel][:, place.layer : node["last_layer"] + 1]
            assert (span == span[:, :1]).all()
    for port, name in enumerate(model.output_names):
        place = model.locate(name)
        held = trace[place.layer, place.token, place.channel]
        assert ((held if place.polarity > 0 else 1 - held) == model.run(INPUTS)[:, port]).all()


@settings(max_examples=10)
@given(seeds, luts, st.booleans(), st.sampled_from(["sparse", "dense"]), st.data())
def test_forcing_gives_the_source_with_those_signals_forced(layout, seed, lut, keep_all, engine, data):
    circuit = random_circuit(seed, outputs=6, fanin=6)
    model = pausecomp.compile(circuit, layout=layout, lut=lut, keep_all=keep_all)
    names = [name for name in circuit.names if keep_all or is_own(model, name)]
    forced = data.draw(st.dictionaries(st.sampled_from(names), st.integers(0, 1), min_size=1, max_size=3))
    assert model.force(forced).run(INPUTS, engine).tolist() == truth(circuit, forced)


def test_a_signal_that_a_table_has_swallowed_is_refused(layout):
    gates = "inner = AND(a, b)\nshared = OR(inner, c)\ny = XOR(shared, a)"
    circuit = pausecomp.parse(f"INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(shared)\nOUTPUT(y)\n{gates}")
    model = pausecomp.compile(circuit, layout=layout, lut=3)
    with pytest.raises(InputError, match=r"inner lies inside a table.*--keep-all"):
        model.locate("inner")
    with pytest.raises(InputError, match=r"shared is computed again inside a table.*--keep-all"):
        model.force({"shared": 1})


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_a_patch_where_a_signal_lives_reaches_the_outputs(layout, engine):
    circuit = pausecomp.parse("INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\nboth = AND(a, b)\ny = OR(both, c)")
    model = pausecomp.compile(circuit, layout=layout, keep_all=True)
    place = model.locate("both")
    where = place.layer, place.token, place.channel
    assert model.patch(*where, value=int(place.polarity > 0)).run("000", engine).tolist() == [[True]]
    assert model.patch(*where, donor=["000", "110"]).run(["110", "000"], engine).tolist() == [[False], [True]]


def test_the_graph_is_the_circuit_and_can_be_written_as_graphml(layout, tmp_path):
    circuit = pausecomp.read(ADDER)
    model = pausecomp.compile(circuit, layout=layout, keep_all=True)
    graph = model.graph()
    for vertex, name in enumerate(circuit.names):
        assert {circuit.names[fanin >> 1] for fanin in circuit.fanins[circuit.wires(vertex)]} <= nx.ancestors(
            graph, name
        )
    assert all(wire.keys() == {"token", "negated"} for _, _, wire in graph.edges(data=True))
    nx.write_graphml(model.graph(flat=True), tmp_path / "graph.xml")
    written = nx.read_graphml(tmp_path / "graph.xml")
    assert set(written.edges) == set(graph.edges)
    assert {name: json.loads(ports) for name, ports in written.nodes(data="outputs")} == dict(
        graph.nodes(data="outputs")
    )


def test_a_float_model_is_differentiable(layout):
    model = pausecomp.compile("and:2", layout=layout, precision="float32")
    model(model.tokenize(all_inputs(2))).sum().backward()
    assert torch.isfinite(model.transformer.positions.grad).all()


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_an_export_gives_the_same_answers(layout, architecture, tmp_path):
    circuit = random_circuit(3, gates=6, outputs=3)
    assert pausecomp.export(circuit, tmp_path / "export", layout=layout, architecture=architecture)
    assert pausecomp.load(tmp_path / "export").run(INPUTS).tolist() == truth(circuit)


def test_explain_shows_the_run(layout):
    explanation = pausecomp.explain(ADDER, "a=13,b=9,cin=1", layout=layout)
    assert explanation.disagreement is None
    outputs = [explanation.actual[name] for name in pausecomp.read(ADDER).output_names]
    assert sum(bit << place for place, bit in enumerate(outputs)) == 23


def test_targets_are_the_values_of_the_tokens(layout):
    circuit = pausecomp.read(ADDER)
    arrays = pausecomp.dataset(circuit, samples=20, hints=True, layout=layout)
    model, signals = pausecomp.compile(circuit, layout=layout), evaluate_signals(circuit, arrays["inputs"])
    prompts, shift = model.tokenize(arrays["inputs"]).numpy(), model.info()["generated_tokens"] > 0
    assert arrays["token_ids"].shape == (20, model.info()["tokens"])
    assert np.array_equal(arrays["token_ids"][:, : prompts.shape[1]], prompts)
    named = [token for token in model.tokens()[prompts.shape[1] :] if token.signal in circuit.names]
    assert named or layout == "wide"
    for token in named:
        assert (arrays["targets"][:, token.position - shift] == signals[:, circuit.names.index(token.signal)]).all()


def test_a_sweep_measures_and_proves(layout):
    (row,) = pausecomp.sweep(ADDER, layout=layout, precision="auto", jobs=0)
    facts = pausecomp.compile(ADDER, layout=layout).info()
    assert row["verdict"] == "proved"
    assert all(row[size] == facts[size] for size in ("layout", "layers", "width", "pause_tokens", "generated_tokens"))
