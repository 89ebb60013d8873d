"""What holds of an export in every layout."""

import random

import pytest
import torch

import pausecomp
from circuits import CircuitBuilder
from pausecomp.models.layouts import LAYOUTS
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support.circuits import all_inputs, by_definition, random_circuit

pytest.importorskip("transformers")
pytestmark = pytest.mark.parametrize("layout", LAYOUTS)

INPUTS = all_inputs(5)


def exported(circuit, folder, layout, **options):
    pausecomp.export(circuit, folder, layout=layout, **options)
    return Stock(folder)


def test_text_gives_the_outputs(layout, tmp_path):
    circuit = random_circuit(3)
    stock = exported(circuit, tmp_path, layout)
    texts = ["".join(str(int(bit)) for bit in row) for row in INPUTS]
    inputs = stock.tokenizer(texts, padding=True, return_tensors="pt")
    expected = [by_definition(circuit, row) for row in INPUTS]
    assert stock.answers(inputs).tolist() == expected == pausecomp.load(tmp_path).run(INPUTS).tolist()
    assert len(stock.model(**inputs, output_attentions=True).attentions) == stock.model.config.n_layer
    # Tools that drop a tokenizer's added tokens, or that decode and encode again, keep the pauses.
    ids = inputs.input_ids[9].tolist()
    assert stock.tokenizer.encode(texts[9], add_special_tokens=False) == ids
    assert stock.tokenizer.encode(stock.tokenizer.decode(ids)) == ids
    assert stock.tokenizer.pad_token_id not in inputs.input_ids
    for text in ("1011", "101101", "10112"):
        with pytest.raises(IndexError):
            stock.model(**stock.tokenizer(text, return_tensors="pt"))


def test_other_tables_and_radices(layout, tmp_path):
    circuit = random_circuit(4)
    for options in ({"lut": 2, "radix": 3}, {"lut": 5, "radix": 64, "precision": "float64"}):
        stock = exported(circuit, tmp_path, layout, **options | ({"radix": None} if layout == "wide" else {}))
        assert stock.outputs(INPUTS) == [by_definition(circuit, row) for row in INPUTS]


def test_a_circuit_without_inputs(layout, tmp_path):
    stock = exported(pausecomp.parse(".model m\n.outputs y z\n.names y\n1\n.names z\n.end"), tmp_path, layout)
    assert stock.answers(stock.tokenizer("", return_tensors="pt")).tolist() == [[1, 0]]


def test_check_notices_damage(layout, tmp_path):
    stock = exported("equal:2", tmp_path, layout)
    assert pausecomp.check("equal:2", tmp_path)
    stock.model.transformer.h[-1].mlp.c_proj.weight.data.mul_(0)
    stock.model.save_pretrained(tmp_path)
    assert not pausecomp.check("equal:2", tmp_path)


def changed_by_flipping(stock, node, layer):
    """The outputs that change on some input if the node is flipped in the hidden states of one layer."""
    channels = [stock.about["channels"].index(place["channel"]) for place in (node, *node["copies"])]
    seen = 0

    def flip(_, __, states):
        nonlocal seen
        states, slot = states.clone(), node["position"] - seen
        if 0 <= slot < states.shape[1]:
            states[:, slot, channels] = 1 - states[:, slot, channels]
        seen += states.shape[1]
        return states

    clean = torch.tensor(stock.outputs(INPUTS))
    parts = stock.model.transformer
    with (parts.h[layer - 1] if layer else parts.drop).register_forward_hook(flip):
        changed = (torch.tensor(stock.outputs(INPUTS)) != clean).any(0)
    return {name for name, differs in zip(stock.about["outputs"], changed, strict=True) if differs}


def reached(stock, name, layer):
    """The outputs that the graph lets a patch reach."""
    graph = stock.about["graph"]
    node = next(node for node in graph["nodes"] if node["name"] == name)
    timed = graph["delay"] and name not in stock.about["inputs"]
    found = set(node["outputs"]) if not timed or layer == stock.model.config.n_layer else set()
    for edge in graph["edges"]:
        if edge["source"] == name:
            later = [layer + graph["delay"]] if timed or not graph["delay"] else range(stock.model.config.n_layer + 1)
            found = found.union(*(reached(stock, edge["target"], next_layer) for next_layer in later))
    return found


def random_forest(seed):
    """Two formulas that read each input once, so that every gate matters to its output on some input."""
    rng, builder = random.Random(seed), CircuitBuilder("forest")
    wires = rng.sample(list(builder.inputs("x", 5)), 5)
    while len(wires) > 2:
        gate = rng.choice([builder.and_, builder.or_, builder.nand, builder.nor])
        wires = [gate(wires[0], wires[1]), *wires[2:]] if len(wires) > 3 else [wires[0], gate(*wires[1:])]
    builder.outputs("y", wires)
    return builder.build()


@pytest.mark.parametrize("forest", [True, False])
def test_the_graph_predicts_which_single_patches_change_an_output(layout, forest, tmp_path):
    circuit = random_forest(len(layout)) if forest else random_circuit(len(layout), gates=5)
    stock = exported(circuit, tmp_path, layout, keep_all=True)
    graph, effects = stock.about["graph"], 0
    for node in graph["nodes"]:
        timed = graph["delay"] and node["name"] not in stock.about["inputs"]
        for layer in range(0, stock.model.config.n_layer + 1, graph["delay"]) if timed else [node["layer"]]:
            changed, predicted = changed_by_flipping(stock, node, layer), reached(stock, node["name"], layer)
            assert bool(predicted) == (layer in node["read_layers"])
            assert changed == predicted if forest else changed <= predicted  # elsewhere another wire can mask it
            effects += bool(changed)
    assert effects >= 5
