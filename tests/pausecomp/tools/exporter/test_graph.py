"""The graph of pausecomp.json, against patches that hooks make in stock transformers."""

import random
from contextlib import ExitStack

import networkx as nx
import numpy as np
import pytest

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.options import LAYOUTS
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support.circuits import all_inputs, by_definition, random_circuit

pytest.importorskip("transformers")
pytestmark = pytest.mark.parametrize("layout", LAYOUTS)

INPUTS = all_inputs(4)


def patched(stock, node, layers, bit):
    """The outputs on every input, with the node set to a bit in the hidden states of those layers."""

    def hook():
        seen = 0  # with the cache, a call has only the new tokens

        def patch(_, __, states):
            nonlocal seen
            states, slot = states.clone(), node["position"] - seen
            for place in (node, *node["copies"]) if 0 <= slot < states.shape[1] else ():
                states[:, slot, stock.about["channels"].index(place["channel"])] = bit ^ (place["polarity"] < 0)
            seen += states.shape[1]
            return states

        return patch

    parts = stock.model.transformer
    with ExitStack() as stack:
        for layer in layers:
            stack.enter_context((parts.h[layer - 1] if layer else parts.drop).register_forward_hook(hook()))
        return np.array(stock.outputs(INPUTS))


def reached(stock, name, layer):
    """The outputs that the graph lets a single patch reach."""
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
    wires = rng.sample(list(builder.inputs("x", 4)), 4)
    while len(wires) > 2:
        gate = rng.choice([builder.and_, builder.or_, builder.nand, builder.nor])
        wires = [gate(wires[0], wires[1]), *wires[2:]]
    builder.outputs("y", wires)
    return builder.build()


@pytest.mark.parametrize("forest", [True, False])
def test_it_predicts_which_single_patches_change_an_output(layout, forest, tmp_path):
    circuit = random_forest(len(layout)) if forest else random_circuit(8, inputs=4, gates=8)
    pausecomp.export(circuit, tmp_path, layout=layout, keep_all=True)
    stock, effects = Stock(tmp_path), 0
    graph, clean = stock.about["graph"], np.array([by_definition(circuit, row) for row in INPUTS])
    for node in graph["nodes"]:
        timed = graph["delay"] and node["name"] not in stock.about["inputs"]
        for layer in range(0, stock.model.config.n_layer + 1, graph["delay"]) if timed else [node["layer"]]:
            differs = np.any([patched(stock, node, [layer], bit) != clean for bit in (0, 1)], (0, 1))
            changed, predicted = set(np.array(stock.about["outputs"])[differs]), reached(stock, node["name"], layer)
            assert bool(predicted) == (layer in node["read_layers"])
            assert changed == predicted if forest else changed <= predicted  # elsewhere another wire can mask it
            effects += bool(changed)
    assert effects >= 5


def test_a_patch_in_all_its_read_layers_holds_a_signal_of_the_source(layout, tmp_path):
    circuit = random_circuit(8, inputs=4, gates=8)
    pausecomp.export(circuit, tmp_path, layout=layout, keep_all=True)
    stock, effects = Stock(tmp_path), 0
    nodes = {node["name"]: node for node in stock.about["graph"]["nodes"]}
    graph = nx.DiGraph((edge["source"], edge["target"]) for edge in stock.about["graph"]["edges"])
    graph.add_nodes_from(nodes)
    clean = np.array([by_definition(circuit, row) for row in INPUTS])
    for name in nodes.keys() & set(circuit.names):
        below = {output for each in {name} | nx.descendants(graph, name) for output in nodes[each]["outputs"]}
        for bit in (0, 1):
            forced = [by_definition(circuit, row, {name: bit}) for row in INPUTS]
            expected = np.where([output in below for output in stock.about["outputs"]], forced, clean)
            assert patched(stock, nodes[name], nodes[name]["read_layers"], bit).tolist() == expected.tolist()
            effects += (expected != clean).any()
    assert effects >= 8
