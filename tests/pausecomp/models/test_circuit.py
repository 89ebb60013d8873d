import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import evaluate_signals
from pausecomp.basics.errors import InputError, LimitError
from tests.support.circuits import all_inputs, by_definition, random_circuit

seeds = st.integers(0, 10**6)
INPUTS = all_inputs(5)
NETLIST = """
INPUT(a)
INPUT(b)
INPUT(c)
OUTPUT(y)
both = AND(a, b)
not_both = NOT(both)
y = OR(not_both, c)
dead = AND(y, a)
"""


@pytest.fixture
def model():
    return pausecomp.compile(pausecomp.parse(NETLIST))


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_every_signal_is_where_locate_says_from_its_first_layer_on(seed, keep_all):
    circuit = random_circuit(seed)
    model = pausecomp.compile(circuit, keep_all=keep_all)
    trace, truth = model.trace(INPUTS, channels=["value", "pending"]), evaluate_signals(circuit, INPUTS)
    for vertex, name in enumerate(circuit.names):
        place = model.locate(name) if keep_all else model.find(name)
        if place:
            held = truth[:, vertex] ^ (place.polarity < 0)
            assert (trace[:, place.token, place.channel][:, place.layer :] == held[:, None]).all()
            assert not trace[place.layer, place.token, "pending"].any()
            assert not place.layer or trace[place.layer - 1, place.token, "pending"].all()


@settings(max_examples=15)
@given(seeds, st.sampled_from(["auto", "constant", "float32"]), st.booleans(), st.data())
def test_forcing_gives_the_source_with_those_signals_forced(seed, precision, keep_all, data):
    circuit = random_circuit(seed, outputs=6)
    model = pausecomp.compile(circuit, precision=precision, keep_all=keep_all)
    names = circuit.names if keep_all else [name for name in circuit.names if name in model.graph()]
    forced = data.draw(st.dictionaries(st.sampled_from(names), st.integers(0, 1), min_size=1, max_size=3))
    engine = "dense" if seed % 8 == 0 else "sparse"
    assert model.force(forced).run(INPUTS, engine).tolist() == [by_definition(circuit, row, forced) for row in INPUTS]
    assert model.run(INPUTS).tolist() == [by_definition(circuit, row) for row in INPUTS]


def test_what_cannot_be_forced_or_found_says_why(model):
    with pytest.raises(InputError, match=r"not_both was folded into both .* --keep-all"):
        model.force({"not_both": 1})
    with pytest.raises(InputError, match=r"no output depends on dead.* --keep-all"):
        model.locate("dead")
    with pytest.raises(InputError, match="did you mean both"):
        model.locate("bath")
    with pytest.raises(InputError, match="0 or 1"):
        model.force({"both": 2})
    with pytest.raises(InputError, match="only an output port"):
        pausecomp.compile("or:2").force({"y": 1})


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_a_patch_acts_once(model, engine):
    both = model.locate("both")
    assert model.run("110", engine).tolist() == [[False]]
    assert model.patch(both.layer, both.token, "value", value=0).run("110", engine).tolist() == [[True]]
    assert model.patch(both.layer - 2, both.token, "value", value=0).run("110", engine).tolist() == [[False]]
    swapped = model.patch(both.layer, both.token, donor=["000", "110"])
    assert swapped.run(["110", "000"], engine).tolist() == [[True], [False]]


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_a_patch_of_several_layers_holds_a_gate_that_one_layer_does_not(engine):
    gates = "g = AND(a, b)\nh = OR(g, c)\nk = AND(h, d)\ny = AND(k, g)"  # y reads g late, and through h early
    model = pausecomp.compile(
        pausecomp.parse(f"INPUT(a)\nINPUT(b)\nINPUT(c)\nINPUT(d)\nOUTPUT(y)\n{gates}"), keep_all=True
    )
    place = model.locate("g")
    layers, where = list(range(place.layer, model.transformer.depth + 1)), (place.token, place.channel)
    for change in ({"value": int(place.polarity > 0)}, {"donor": "1100"}):
        assert model.patch(layers, *where, **change).run("0001", engine).tolist() == [[True]]
        assert not any(model.patch(layer, *where, **change).run("0001", engine).any() for layer in layers)


def test_a_patched_view_cannot_be_mistaken_for_its_model(model, tmp_path):
    view = model.force({"a": 1})
    for action in (
        lambda: view.save(tmp_path / "m"),
        lambda: view(torch.zeros(1, 3)),
    ):
        with pytest.raises(InputError, match="patched or forced view"):
            action()
    with pytest.raises(InputError, match=r"cannot hold 0\.3"):
        model.patch(1, 0, "value", value=0.3)


def test_attention_follows_the_wires_on_both_engines(model):
    sparse, dense = (model.trace("101", attention=True, engine=engine).attention for engine in ("sparse", "dense"))
    assert all(torch.equal(sparse[layer].to_dense(), dense[layer].to_dense()) for layer in dense)
    graph, copying = model.graph(), sparse[1].to_dense()[0, 0]
    for source, _, arg in graph.edges(data="token"):
        assert copying[arg].nonzero().tolist() == [[graph.nodes[source]["token"]]]


def test_selectors_bound_a_trace(model):
    with pausecomp.size_limits(numbers=100):
        assert model.trace("101", layers=-1, tokens=[0, 2], channels="value").values.tolist() == [[[[1], [1]]]]
        with pytest.raises(LimitError, match="select fewer"):
            model.trace("101")


def test_the_causal_graph(model):
    graph = model.graph()
    assert nx.ancestors(graph, "y") == {"a", "b", "c", "both"}
    assert graph.nodes["both"]["aliases"] == ["not_both"]
    assert graph.nodes["y"]["outputs"] == ["y"]
    assert [graph.edges[name, "y"]["negated"] for name in ("both", "c")] == [True, False]


def test_a_program_has_a_flat_graph_too(tmp_path):
    model = pausecomp.compile("dyck")
    nx.write_graphml(model.graph(flat=True), tmp_path / "graph.xml")
    written = nx.read_graphml(tmp_path / "graph.xml")
    assert set(written.edges) == set(model.graph().edges)
    for name, node in model.graph().nodes.items():
        assert written.nodes[name] == {key: value for key, value in node.items() if value is not None}


def test_a_float_model_trains_and_the_sparse_engine_follows():
    model = pausecomp.compile("or:2", precision="float32").to("cpu")
    tokens, optimiser = model.tokenize(all_inputs(2)), torch.optim.Adam(model.transformer.readout.parameters(), lr=0.1)
    nor = torch.tensor([1.0, 0, 0, 0])
    model.run("00")
    for _ in range(60):
        model.zero_grad()
        (model(tokens)[:, 0, 0] - nor).square().sum().backward()
        optimiser.step()
    assert all(parameter.grad is not None for parameter in model.parameters())
    assert model.run(all_inputs(2))[:, 0].tolist() == nor.bool().tolist()


def test_names_stay_text_in_a_notebook():
    builder = pausecomp.CircuitBuilder("<script>")
    builder.output("y", builder.input("x"))
    assert "&lt;script&gt;" in pausecomp.compile(builder.build())._repr_html_()


def test_inputs_in_every_form(model):
    forms = ["110", ["1_1 0"], "a=1, B=0b1, c=0", {"a": 1, "b": True, "c": 0}, [1, 1, 0], np.array([[1.0, 1, 0]])]
    assert all(model.tokenize(form).tolist() == [[1, 1, 0]] for form in [*forms, torch.tensor([[1, 1, 0]])])


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_arrays_in_any_memory(engine):
    model, bits = pausecomp.compile("majority:3"), np.array([[0, 0, 1], [1, 1, 0], [1, 0, 0]], dtype=np.uint8)
    views = bits[:1][::-1], bits.view(bool)[:, ::-1], np.broadcast_to(bits[1], (2, 3)), (bits * 128).view(bool)
    for view in views:
        assert (model.run(view, engine) == pausecomp.evaluate("majority:3", view.astype(np.uint8) != 0)).all()


def test_constant_outputs_can_be_written_to():
    builder = pausecomp.CircuitBuilder()
    builder.output("y", builder.threshold(builder.inputs("x", 2), 3))
    outputs = pausecomp.compile(builder.build()).run(["00", "11"])
    outputs[0] = True
    assert outputs.tolist() == [[True], [False]]


@pytest.mark.parametrize("array", [np.array([0, 1]), torch.tensor([0, 1])])
def test_an_array_is_no_value_to_force_or_patch(array):
    model = pausecomp.compile("or:2")
    with pytest.raises(InputError, match="not an array"):
        model.force({"x[0]": array})
    with pytest.raises(InputError, match="is not a number"):
        model.patch(1, value=array)
