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
    pausecomp.export(circuit, folder, **options, **({} if layout == "wires" else {"layout": layout}))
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
